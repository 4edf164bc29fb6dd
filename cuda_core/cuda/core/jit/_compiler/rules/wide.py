"""``load_vector`` and ``store_vector``: neighbouring elements in one access of up to 16 bytes.

Whether that access is possible is tested when the kernel runs, and otherwise each element moves
alone. Both paths deal in words, which are taken apart only after they meet: a GPU waits for a load
where its result is first used, and so can have several under way.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cuda.core.jit import _language as cuda
from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import Atom, Const
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import sequences
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import function
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    Value,
    View,
    boolean,
    index,
    known_int,
    make_tuple,
    scalar,
    zero,
)
from cuda.core.jit._compiler.rules import memory
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar, int64

_UNSIGNED = {t.itemsize: t for t in (types.uint8, types.uint16, types.uint32, types.uint64)}
_KINDS = "biufcmM"
_FALSE = boolean(False)


def _elements(name: str, array: Value) -> tuple[View, Scalar]:
    t = array.type
    element: Any = getattr(t, "dtype", None)
    if not isinstance(t, types.Array) or not t.ndim or getattr(element, "kind", "-") not in _KINDS:
        hint = ": make one with cuda.carray" if isinstance(t, types.CPointer) else ""
        raise TypingError(f"{name} takes an array of numbers with an axis or more, got {t}{hint}")
    return View.of(array), element


class _Run:
    """Some neighbours along an array's last axis. Unless ``masked``, all must be inside it."""

    def __init__(self, b: Builder, name: str, view: View, key: Value, count: int, masked: bool):
        self.b, self.view, self.count, self.masked = b, view, count, masked
        size = view.type.dtype.itemsize
        if not 0 < count * size <= oc.WIDEST:
            raise TypingError(
                f"{name} moves 1 to {oc.WIDEST // size} elements of {view.type.dtype}, which is "
                f"up to {oc.WIDEST} bytes, got {count}: make several calls"
            )
        self.bytes = count * size
        self.can_be_wide = count > 1 and not count & (count - 1)
        keys = key.items if isinstance(key.type, types.Tuple) and not key.is_list else [key]
        if len(keys) != view.type.ndim:
            raise TypingError(
                f"{name} needs an integer for each axis of {view.type}, got {key.type}"
            )
        self.first = [self._position(name, axis, each) for axis, each in enumerate(keys)]

    def _position(self, name: str, axis: int, key: Value) -> Atom:
        b, extent = self.b, self.view.shape[axis]
        position = given = b.as_index(key)
        if self.masked:
            return position
        if b.present(key).kind == "i":
            position = b.op(oc.WRAP, int64, given, extent)
        count = self.count if axis == self.view.type.ndim - 1 else 1
        what = f"{name}: index " if count == 1 else f"{name}: a run of {count} from index "
        b.check(
            self._fits(position, count, extent),
            IndexError,
            *(what, given, f" is out of bounds for axis {axis} with size ", extent),
        )
        return position

    def _fits(self, position: Atom, count: int, extent: Atom) -> Atom:
        last = self.b.add(extent, index(-count))
        return self.b.all(self.b.test(position, ">=", 0), self.b.test(position, "<=", last))

    def _is_inside(self, first: Sequence[Atom], count: int) -> Atom:
        counts = [1] * (len(first) - 1) + [count]
        return self.b.all(*map(self._fits, first, counts, self.view.shape) if self.masked else ())

    def _when(self, truth: Atom) -> contextlib.AbstractContextManager[None]:
        is_certain = isinstance(truth, Const) and truth.value
        return contextlib.nullcontext() if is_certain else self.b.when(truth)

    def each(self, visit: Callable[[int, list[Atom]], object]) -> None:
        """Call ``visit`` with the number and the indices of each element that is in the array."""
        b = self.b
        for number in range(self.count):
            last = b.op(oc.ADD, int64, self.first[-1], index(number), exact=not self.masked)
            indices = [*self.first[:-1], last]
            with self._when(self._is_inside(indices, 1)):
                visit(number, indices)

    @contextlib.contextmanager
    def wide_or_else(self, access: Callable[[Atom], object]) -> Iterator[None]:
        """Give ``access`` the address if one access will do. Otherwise run what is built inside."""
        b, view = self.b, self.view
        is_wide = b.variable(_FALSE.atom)
        is_dense = b.test(b.strides(view)[-1], "==", view.type.dtype.itemsize)
        with self._when(b.all(is_dense, self._is_inside(self.first, self.count))):
            pointer = memory.offset(b, *memory.locate(b, view, self.first))
            b.assign(is_wide, b.op(oc.is_aligned(self.bytes), types.boolean, pointer))
            with b.when(is_wide):
                access(pointer)
        with b.when(b.negate(is_wide)):
            yield


class _Words:
    """The unsigned words that hold a run. A lane is an element, or half of a complex one."""

    def __init__(self, b: Builder, element: Scalar, size: int) -> None:
        self.b, self.element = b, element
        self.lane = element.underlying_float if isinstance(element, types.Complex) else element
        self.bits = _UNSIGNED[self.lane.itemsize]
        self.word = _UNSIGNED[min(max(self.lane.itemsize, 4), size)]
        self.count, self.lanes = (
            size // self.word.itemsize,
            self.word.itemsize // self.lane.itemsize,
        )
        self.computing = self.word if self.word.itemsize > 4 else types.uint32

    def _reinterpret(self, atom: Atom, t: Scalar) -> Atom:
        if types.boolean in (atom.type, t) or atom.type is t:
            return self.b.cast(atom, t)
        return self.b.op(oc.BITCAST, t, atom)

    def _shift(self, opcode: ir.Opcode, atom: Atom, lane: int) -> Atom:
        t, atom = self.computing, self.b.cast(atom, self.computing)
        amount = Const(t, lane * self.bits.bitwidth)
        return self.b.op(opcode, t, atom, amount, exact=True) if lane else atom

    def pack(self, elements: Sequence[Atom]) -> list[Atom]:
        b, lanes = self.b, list(elements)
        if self.lane is not self.element:
            lanes = [part for number in elements for part in b.parts(number)]
        bits = [self._reinterpret(lane, self.bits) for lane in lanes]
        placed = [self._shift(oc.SHL, x, number % self.lanes) for number, x in enumerate(bits)]
        join = functools.partial(b.op, oc.OR, self.computing)
        groups = (placed[i : i + self.lanes] for i in range(0, len(placed), self.lanes))
        return [b.cast(functools.reduce(join, group), self.word) for group in groups]

    def unpack(self, words: Sequence[Atom]) -> list[Atom]:
        b = self.b
        moved = [self._shift(oc.SHR, word, lane) for word in words for lane in range(self.lanes)]
        lanes = [self._reinterpret(b.cast(x, self.bits), self.lane) for x in moved]
        if self.lane is self.element:
            return lanes
        pairs = zip(lanes[::2], lanes[1::2], strict=True)
        return [b.op(oc.COMPLEX, self.element, *pair) for pair in pairs]


def _as_element(b: Builder, value: Value, element: Scalar, name: str) -> Atom:
    return b.cast(memory.number(b, value, name, _KINDS).atom, element)


def _load_each(run: _Run, filler: Atom) -> list[Atom]:
    b = run.b
    found = [b.variable(filler) for _ in range(run.count)]
    run.each(lambda number, at: b.assign(found[number], memory.load(b, run.view, at).atom))
    return list(found)


@function(cuda.load_vector)
def _load(b: Builder, array: Value, index: Value, count: Value = NONE, fill: Value = NONE) -> Value:
    view, element = _elements("load_vector", array)
    most, masked = oc.WIDEST // element.itemsize, fill.type is not types.none
    length = most if count.type is types.none else known_int(count, "the count of load_vector")
    run = _Run(b, "load_vector", view, index, length, masked)
    filler = _as_element(b, fill, element, "the fill of load_vector") if masked else zero(element)
    if not run.can_be_wide:
        return make_tuple(map(scalar, _load_each(run, filler)))
    words = _Words(b, element, run.bytes)
    held = [b.variable(zero(words.word)) for _ in range(words.count)]
    with run.wide_or_else(lambda pointer: b.emit(oc.load_wide(words.count), held, pointer)):
        for slot, word in zip(held, words.pack(_load_each(run, filler)), strict=True):
            b.assign(slot, word)
    return make_tuple(map(scalar, words.unpack(held)))


@function(cuda.store_vector)
def _store(b: Builder, array: Value, index: Value, values: Value, clip: Value = _FALSE) -> Value:
    view, element = _elements("store_vector", array)
    memory.require_writable(view)
    items = [_as_element(b, x, element, "store_vector") for x in sequences.unpack(b, values)]
    masked = bool(known_int(clip, "the clip of store_vector"))
    run = _Run(b, "store_vector", view, index, len(items), masked)

    def store_wide(pointer: Atom) -> None:
        words = _Words(b, element, run.bytes).pack(items)
        b.emit(oc.store_wide(len(words)), [], pointer, *words)

    with run.wide_or_else(store_wide) if run.can_be_wide else contextlib.nullcontext():
        run.each(lambda number, at: memory.store(b, view, at, scalar(items[number])))
    return NONE
