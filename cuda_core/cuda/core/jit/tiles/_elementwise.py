"""Tiles element by element: each thread runs the language's own rules on its share."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import Atom, Slot
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations, registry
from cuda.core.jit._compiler.lowering.builder import Builder, PathEnds
from cuda.core.jit._compiler.lowering.registry import Hook, attribute, method, rule
from cuda.core.jit._compiler.lowering.sequences import Items
from cuda.core.jit._compiler.lowering.values import (
    Bundle,
    Value,
    boolean,
    bundle,
    index,
    known_dtype,
    make_tuple,
    scalar,
    static,
)
from cuda.core.jit._compiler.rules import arithmetic
from cuda.core.jit._compiler.rules.memory import number
from cuda.core.jit._typing import numbers
from cuda.core.jit.errors import TypingError
from cuda.core.jit.tiles import _steps as steps
from cuda.core.jit.tiles._steps import Path, Room, Step
from cuda.core.jit.tiles._types import (
    STRIP,
    Held,
    Shape,
    Staged,
    Tile,
    element_type,
    in_registers,
    known_shape,
    require_room,
    tile_type,
)
from cuda.core.jit.types import Scalar, Type, float32, float64, int32, int64


class Place:
    """One of a thread's elements: the `i`th of its rows, and the `j`th of its columns."""

    def __init__(self, b: Builder, held: Held, i: Atom, j: Atom) -> None:
        self._b, self._held, self.i, self.j = b, held, i, j

    def _position(self, axis: str, own: Atom, extent: int) -> Atom:
        text = f"{self._held}::{axis}({{0}})"
        return self._b.cast(
            steps.compute(self._b, axis, text, int32, own, bounds=(0, extent)), int64
        )

    def row(self) -> Atom:
        return self._position("row", self.i, self._held.shape[0] + STRIP * self._held.warps)

    def column(self) -> Atom:
        return self._position("column", self.j, self._held.shape[1])

    def of(self, tile: Value) -> Value:
        """Return the element here of a tile in registers, which may be broadcast."""
        t, args = tile.type.dtype, (tile.atom, self.i, self.j)
        return scalar(steps.compute(self._b, "get", "{0}.get({1}, {2})", t, *args))


@contextlib.contextmanager
def _unrolled(b: Builder, count: int) -> Iterator[Atom]:
    outer = b.block
    with b.counting(index(count)) as counter:
        outer[-1].is_unrolled = True  # type: ignore[attr-defined]
        yield counter


@contextlib.contextmanager
def each_place(b: Builder, held: Held) -> Iterator[Place]:
    """Repeat what is built inside for each element that the thread has."""
    with contextlib.ExitStack() as nest:
        i = nest.enter_context(_unrolled(b, held.rows))
        if held.is_ragged:
            nest.enter_context(
                b.when(steps.compute(b, "has", f"{held}::has({{0}})", types.boolean, i))
            )
        yield Place(b, held, i, nest.enter_context(_unrolled(b, held.columns)))


def is_owner(b: Builder, held: Held) -> Atom:
    """Say whether this thread speaks for its elements, which in a vector others have too."""
    if 1 not in held.shape:
        return boolean(True).atom
    return steps.compute(b, "is_owner", f"{held}::is_owner()", types.boolean)


def fill(b: Builder, tile: Slot, element: Callable[[Place], Atom]) -> None:
    """Set each element of a tile that is clear."""
    with each_place(b, tile.type) as place:
        _set(b, tile, place, element(place))


def _set(b: Builder, tile: Slot, place: Place, value: Atom) -> None:
    step = Step("{out0}.set({1}, {2}, {3})", steps.Sharing.OWN)
    args = tile, place.i, place.j, value
    b.block.append(steps.operation(b.line, "set", step, [tile], args, ir.Effect.NONE))


def cleared(b: Builder, held: Held, *uniform: Atom) -> Slot:
    """Return a new tile of zeros. All threads must agree on the `uniform` numbers."""
    require_room(held)
    return steps.emit(b, "clear", Step("{out0}.clear()"), held, *uniform, effect=ir.Effect.NONE)


def build(b: Builder, shape: Shape, element: Callable[[Place], Value], *uniform: Atom) -> Value:
    """Return the tile of what `element` gives at each place."""
    warps, loops = steps.machine(b).warps, ir.Block()
    with b.inside(loops), each_place(b, Held(int32, shape, warps)) as place:
        value = b.present(element(place))
        t = in_registers(element_type(value.type), shape, warps)
        inner = b.block
    tile = cleared(b, t.stored, *uniform)  # type: ignore[arg-type]
    with b.inside(inner):
        _set(b, tile, place, value.atom)
    b.block += loops
    return Value(t, (tile,))


def held(b: Builder, value: Value) -> Value:
    """Return a tile as one in registers that stores just its elements."""
    t: Tile = value.type
    result = in_registers(t.dtype, t.shape, t.warps)
    require_room(result.stored)  # type: ignore[arg-type]
    atom = value.atom
    if isinstance(t.stored, Staged):
        text = f"cc_fetch<{int(t.is_flipped)}>({{out0}}, {{0}}); cc_proxy_fence()"
        atom = steps.emit(b, "fetch", Step(text), result.stored, atom, effect=ir.Effect.READ)
    elif t.is_flipped:
        scratch = steps.room(b, Room([Staged(t.dtype, t.stored.shape)]))
        step = Step("cc_transpose({out0}, {0}, {1})")
        atom = steps.emit(b, "transpose", step, result.stored, atom, scratch)
    value = Value(result, (atom,))
    if not t.is_tf32:
        return value

    def cut(place: Place) -> Value:
        return scalar(steps.compute(b, "tf32", "cc_tf32({0})", float32, place.of(value).atom))

    return build(b, t.shape, cut)


def _broadcast(shapes: Sequence[Shape]) -> Shape:
    height, width = map(max, zip(*shapes, strict=True))
    if any(rows not in (1, height) or columns not in (1, width) for rows, columns in shapes):
        raise TypingError(f"cannot broadcast tiles of shapes {' and '.join(map(str, shapes))}")
    return height, width


def apply(b: Builder, function: Callable[..., Value], operands: Sequence[Value]) -> Value:
    """Return the tile of what a function of elements gives. A number stands for every element."""
    shape = _broadcast([x.type.shape for x in operands if isinstance(x.type, Tile)])
    given = [held(b, x) if isinstance(x.type, Tile) else x for x in operands]

    def element(place: Place) -> Value:
        return function(*(place.of(x) if isinstance(x.type, Tile) else x for x in given))

    return build(b, shape, element, *(x.atom for x in given if isinstance(x.type, Scalar)))


def _as_in_numpy(b: Builder, operands: Sequence[Value]) -> list[Value]:
    """Give each number that would be a plain one in Python the type of the tiles beside it."""
    dtypes = [x.type.dtype for x in operands if isinstance(x.type, Tile)]
    t = functools.reduce(numbers.common, dtypes) if dtypes else types.boolean

    def follow(x: Value) -> Value:
        if isinstance(x.type, Tile):
            return x
        if isinstance(x.type, types.Array):
            raise TypingError(f"a tile cannot be combined with {x.type}: use tiles.load")
        x = number(b, x, "an operation on tiles", "biuf")
        if t.kind == "f" and (x.kind in "iu" or x.type.strong is float64):
            return b.convert(x, t)
        if isinstance(t, types.Integer) and x.type.strong is int64 and x.known is not None:
            return b.convert(x, t if t.minval <= x.known <= t.maxval else int64)
        return b.convert(x, x.type.strong)

    return list(map(follow, operands))


def astype(b: Builder, tile: Value, dtype: Scalar) -> Value:
    t: Tile = tile.type
    if t.dtype is dtype:
        return Value(t, tile.atoms)
    is_pairs = t.dtype is float32 and dtype in (types.float16, types.bfloat16) and t.shape[1] > 1
    if is_pairs and steps.machine(b).path is not Path.LOOPS:
        result = in_registers(dtype, t.shape, t.warps)
        text = f"cc_narrow<{int(dtype is types.float16)}>({{out0}}, {{0}})"
        step = Step(text, needs=["products.h"])
        wide = held(b, tile).atom
        return Value(
            result, (steps.emit(b, "narrow", step, result.stored, wide, effect=ir.Effect.NONE),)
        )
    return apply(b, lambda x: b.convert(x, dtype), [tile])


# The public functions


def full(b: Builder, shape: Value, value: Value, dtype: Value) -> Value:
    element = b.convert(number(b, value, "tiles.full", "biuf"), element_type(known_dtype(dtype)))
    return build(b, known_shape(shape), lambda place: element, element.atom)


def zeros(b: Builder, shape: Value, dtype: Value) -> Value:
    t = in_registers(element_type(known_dtype(dtype)), known_shape(shape), steps.machine(b).warps)
    if t.dtype is types.float8_e8m0fnu:
        raise TypingError(f"{t.dtype} has no zero: use tiles.full")
    return Value(t, (cleared(b, t.stored),))  # type: ignore[arg-type]


def indices(b: Builder, shape: Value) -> Value:
    height, width = known_shape(shape)
    rows = build(b, (height, 1), lambda place: scalar(b.cast(place.row(), int32)))
    columns = build(b, (1, width), lambda place: scalar(b.cast(place.column(), int32)))
    return make_tuple([rows, columns])


def where(b: Builder, condition: Value, x: Value, y: Value) -> Value:
    if not any(isinstance(value.type, Tile) for value in (condition, x, y)):
        raise TypingError(f"tiles.where takes a tile, got {condition.type}, {x.type} and {y.type}")
    operands = [*_as_in_numpy(b, [condition]), *_as_in_numpy(b, [x, y])]
    return apply(b, functools.partial(registry.apply, b, np.where), operands)


def map_function(b: Builder, function: Value, *operands: Value) -> Value:
    if not any(isinstance(x.type, Tile) for x in operands):
        raise TypingError("tiles.map takes a function, and then at least one tile")

    def element(*items: Value) -> Value:
        try:
            return operations.call(b, function, list(items), {})
        except PathEnds:
            raise TypingError("the function of tiles.map raises for every element") from None

    return apply(b, element, operands)


def elements(b: Builder, tile: Value) -> Value:
    tile_type(tile, "tiles.elements")
    return bundle(elements, held(b, tile))


@rule(Hook.ITEMS, on=[Bundle])
def _own_elements(b: Builder, value: Value) -> Any:
    if not value.tagged(elements):
        return NotImplemented
    (tile,) = value.items
    t: Held = tile.type.stored
    rows: Atom = index(t.rows)
    if t.is_ragged:
        text = f"{t}::own_rows()"
        rows = b.cast(steps.compute(b, "own_rows", text, int32, bounds=(0, t.rows)), int64)

    def get(position: Atom) -> Value:
        i, j = (b.op(op, int64, position, index(t.columns)) for op in (oc.FLOORDIV, oc.MOD))
        place = Place(b, t, i, j)
        return make_tuple([b.integer(place.row()), b.integer(place.column()), place.of(tile)])

    return Items(b.select(is_owner(b, t), b.mul(rows, index(t.columns)), index(0)), get)


# Operators, functions and attributes

_OPERANDS = ([Tile], [Type, Tile])
#: From sm_80, one instruction does these with NumPy's rule for a NaN.
_EXTREMES = {np.maximum: "cc_extreme<true>", np.minimum: "cc_extreme<false>"}


@operations.binary_rule(operations.BINARY.keys() - {"@"}, *_OPERANDS)
def _binary(b: Builder, sign: str, x: Value, y: Value) -> Any:
    if types.none in (x.type, y.type):
        return NotImplemented
    return apply(b, functools.partial(arithmetic.on_elements, b, sign), _as_in_numpy(b, [x, y]))


def _function(key: Any, b: Builder, /, *operands: Value) -> Value:
    if isinstance(key, np.ufunc) and len(operands) > key.nin:
        raise TypingError("a tile cannot be changed, so this takes no output: assign its result")

    def element(*items: Value) -> Value:
        if key in _EXTREMES and [item.type for item in items] == [float32, float32]:
            text = f"{_EXTREMES[key]}::of({{0}}, {{1}})"
            return scalar(steps.compute(b, key.__name__, text, float32, *(x.atom for x in items)))
        return registry.apply(b, key, *items)

    return apply(b, element, _as_in_numpy(b, operands))


def _clip(b: Builder, x: Value, low: Value, high: Value) -> Value:
    for ufunc, bound in ((np.maximum, low), (np.minimum, high)):
        x = x if bound.type is types.none else _function(ufunc, b, x, bound)
    return x


def _where_of_numpy(b: Builder, *operands: Value, **keywords: Value) -> Any:
    has_tile = any(isinstance(x.type, Tile) for x in operands)
    return where(b, *operands) if has_tile and len(operands) == 3 else NotImplemented


for _key, _ in list(registry.RULES.values()):
    _is_math = getattr(math, getattr(_key, "__name__", ""), None) is _key
    if _is_math or _key is abs or (isinstance(_key, np.ufunc) and _key is not np.matmul):
        for _on in _OPERANDS:
            rule(_key, on=_on)(functools.partial(_function, _key))
for _key, _ufunc in (
    (operator.neg, np.negative),
    (operator.pos, np.positive),
    (operator.invert, np.invert),
):
    rule(_key, on=[Tile])(functools.partial(_function, _ufunc))
rule(np.clip, on=[Tile])(_clip)
rule(np.where)(_where_of_numpy)

attribute(Tile, "shape")(lambda b, x: make_tuple(b.integer(index(n)) for n in x.type.shape))
attribute(Tile, "dtype")(lambda b, x: static(x.type.dtype))
attribute(Tile, "ndim")(lambda b, x: b.integer(index(2)))
method(Tile, "astype")(lambda b, x, dtype: astype(b, x, element_type(known_dtype(dtype))))


@attribute(Tile, "T")
@rule(np.transpose, on=[Tile])
def _transposed(b: Builder, x: Value, /) -> Value:
    return Value(x.type.copy(is_flipped=not x.type.is_flipped), x.atoms)


@rule(Hook.CONVERT, on=[Tile])
def _convert(b: Builder, value: Value, t: Any, implicit: bool) -> Any:
    if not isinstance(t, Tile) or t is not value.type._join(t):
        return NotImplemented
    return Value(t, held(b, astype(b, value, t.dtype)).atoms)


@rule(bool, on=[Tile])
def _truth(b: Builder, x: Value, /) -> Value:
    raise TypingError(f"a {x.type} is neither true nor false: use tiles.where, or tiles.max")


@rule(operator.getitem, operator.setitem, on=[Tile])
def _subscript(b: Builder, x: Value, *rest: Value) -> Value:
    raise TypingError(
        f"a {x.type} is spread over the block's threads, so it cannot be indexed: use "
        "tiles.elements or tiles.map"
    )
