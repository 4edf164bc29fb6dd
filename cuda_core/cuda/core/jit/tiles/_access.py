"""Loading and storing one tile, and sharing an array's tiles among the blocks."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from cuda.core.jit import _language, types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.cpp.literals import c_type
from cuda.core.jit._compiler.ir import Atom, Const, Slot
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import PROPERTIES, Hook, rule
from cuda.core.jit._compiler.lowering.sequences import Items
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    Bundle,
    Value,
    View,
    bundle,
    index,
    make_tuple,
    scalar,
)
from cuda.core.jit._compiler.rules import indexing, memory
from cuda.core.jit._compiler.rules.tensor_maps import map_address
from cuda.core.jit.errors import TypingError
from cuda.core.jit.tiles import _elementwise as elementwise
from cuda.core.jit.tiles import _steps as steps
from cuda.core.jit.tiles._elementwise import Place
from cuda.core.jit.tiles._steps import Access, Path, Room, Step
from cuda.core.jit.tiles._types import (
    STRIP,
    Held,
    Shape,
    Staged,
    element_type,
    in_registers,
    known_shape,
    tile_type,
)
from cuda.core.jit.types import int32, int64, uint64

_MOST_MAPPED_AXES = 5
#: The position of ``left`` among the members of a ``cc_window``.
LEFT_FIELD = 6
#: Blocks that run together go down this many rows before they go right, and so share operands.
_BAND = 2048


@dataclass(frozen=True)
class Window:
    """Where a tile starts in a plane of an array. `outer` has the indices of the other axes."""

    plane: View
    top: Atom
    left: Atom
    outer: tuple[Atom, ...] = ()

    @property
    def transposed(self) -> Window:
        plane = self.plane.reshaped(self.plane.shape[::-1], "C")
        return replace(self, plane=plane, top=self.left, left=self.top)

    @property
    def c_type(self) -> str:
        return f"cc_window<{c_type(self.plane.type.dtype)}, {2 + len(self.outer)}>"

    def fields(self, b: Builder, tensor_map: Atom | None = None) -> list[Atom]:
        """Return the members of its ``cc_window``."""
        outer = [b.cast(position, int32) for position in self.outer[::-1]]
        outer += [Const(int32, 0)] * _MOST_MAPPED_AXES
        plane, place = self.plane, (self.top, self.left, tensor_map or Const(uint64, 0))
        return [plane.data, *plane.shape, *b.strides(plane), *place, *outer[:3]]

    @contextlib.contextmanager
    def if_inside(self, b: Builder, row: Atom, column: Atom) -> Iterator[list[Atom]]:
        """Run what is built inside if this element of the tile is in the array, at its indices."""
        place = [b.op(oc.ADD, int64, *pair) for pair in ((self.top, row), (self.left, column))]
        tests = [b.test(position, ">=", 0) for position in place]
        tests += [b.test(p, "<", n) for p, n in zip(place, self.plane.shape, strict=True)]
        with b.when(b.all(*tests)):
            yield place

    def read(self, b: Builder, row: Atom, column: Atom, fill: Atom) -> Atom:
        value = b.variable(fill)
        with self.if_inside(b, row, column) as place:
            b.assign(value, memory.load(b, self.plane, place).atom)
        return value


def braced(c_name: str, first: int, count: int) -> str:
    """Return the spelling of a struct that is made of these operands."""
    return f"{c_name}{{{{{', '.join(f'{{{i}}}' for i in range(first, first + count))}}}}}"


def array_of(value: Value, what: str) -> View:
    if not isinstance(value.type, types.Array) or not value.type.ndim:
        raise TypingError(f"{what} takes an array with at least one axis, got {value.type}")
    element_type(value.type.dtype)
    return View.of(value)


def as_indices(origin: Value) -> list[Value]:
    return origin.items if isinstance(origin.type, types.Tuple) else [origin]


def window_of(b: Builder, view: View, origin: list[Value], shape: Shape) -> Window:
    ndim, strides = len(view.shape), b.strides(view)
    if len(origin) != ndim:
        raise TypingError(f"a tile's origin in {view.type} has {ndim} indices, got {len(origin)}")
    corner = [b.as_index(position, "a tile's origin") for position in origin[-2:]]
    if ndim == 1:
        if 1 not in shape:
            raise TypingError(
                f"a tile of {view.type} has the shape (1, N) or (M, 1), got {shape}: the nearest "
                f"that works is {(1, shape[1])}"
            )
        order = 1 if shape[0] == 1 else -1
        extents, strides = (index(1), *view.shape)[::order], (index(0), *strides)[::order]
        top, left = [index(0), *corner][::order]
        return Window(view.reshaped(extents, "A", strides), top, left)
    if ndim == 2:
        return Window(view, corner[0], corner[1])
    outer = tuple(
        indexing.position_of(b, position, view.shape[axis], axis, view.data)
        for axis, position in enumerate(origin[:-2])
    )
    data = memory.offset(b, *memory.locate(b, view, [*outer, index(0), index(0)]))
    plane = view.reshaped(view.shape[-2:], "C" if view.type.layout == "C" else "A", strides[-2:])
    return Window(replace(plane, data=data), corner[0], corner[1], outer)


def tensor_map(b: Builder, view: View, box: Staged, is_flipped: bool = False) -> Atom | None:
    """Return the address of a map that copies boxes of one panel's width, if there can be one."""
    ndim, size = len(view.shape), box.dtype.itemsize
    is_possible = 2 <= ndim <= _MOST_MAPPED_AXES and size <= 4 and box.span >= 32
    if not is_possible or not view.type.aligned or steps.machine(b).path is not Path.GROUP:
        return None
    if view.type.layout == "F" and not is_flipped:
        return None
    extents = (*[1] * (ndim - 2), box.shape[0], box.span // size)
    return map_address(b, view, extents, box.span, is_flipped)


def _is_quick(b: Builder, view: View, shape: Shape) -> bool:
    return steps.machine(b).path is not Path.LOOPS and view.type.aligned and 1 not in shape


def load(b: Builder, array: Value, origin: Value, shape: Value, fill: Value | None = None) -> Value:
    view, extents = array_of(array, "tiles.load"), known_shape(shape)
    window = window_of(b, view, as_indices(origin), extents)
    t = in_registers(element_type(view.type.dtype), extents, steps.machine(b).warps)
    outside = b.number(memory.number(b, fill or scalar(index(0)), "fill", "biuf"), t.dtype)

    def read(place: Place) -> Atom:
        return window.read(b, place.row(), place.column(), outside)

    with steps.accessing(b, Access(False), window.plane.data, window.top, window.left, outside):
        tile = elementwise.cleared(b, t.stored)  # type: ignore[arg-type]
        with contextlib.ExitStack() as unless_loaded:
            if _is_quick(b, view, extents):
                is_loaded = _load_pairs(b, tile, window)
                unless_loaded.enter_context(b.when(b.negate(is_loaded)))
            elementwise.fill(b, tile, read)
    return Value(t, (tile,))


def _load_pairs(b: Builder, tile: Slot, window: Window) -> Atom:
    fields, is_loaded = window.fields(b), Slot(types.boolean)
    text = f"{{out1}} = cc_load_pairs({{out0}}, {braced(window.c_type, 0, len(fields))})"
    step = Step(text, needs=["copies.h"])
    op = steps.operation(b.line, "load", step, [tile, is_loaded], fields, ir.Effect.READ)
    b.block.append(op)
    return is_loaded


@dataclass(eq=False)
class Staging(Room):
    """The buffers of a store. Those of the copy engine are in use until the next such store."""

    access: Access = field(kw_only=True)
    has_map: bool = False
    is_bulk: bool = False


def store(b: Builder, array: Value, origin: Value, tile: Value) -> Value:
    view, shape = array_of(array, "tiles.store"), tile_type(tile, "tiles.store").shape
    memory.require_writable(view)
    window = window_of(b, view, as_indices(origin), shape)
    tile = elementwise.held(b, elementwise.astype(b, tile, element_type(view.type.dtype)))
    t: Held = tile.type.stored
    strip, access = Staged(t.dtype, (STRIP, shape[1])), Access(True)
    with steps.accessing(b, access, window.plane.data, window.top, window.left):
        if _is_quick(b, view, shape) and strip.span >= 16 and view.type.layout != "F":
            address = tensor_map(b, view, strip) if shape[0] % STRIP == 0 else None
            buffers = Staged(t.dtype, (STRIP * t.warps, strip.span // t.dtype.itemsize))
            plan = Staging([buffers], access=access, has_map=address is not None)
            _store_staged(b, window.c_type, window.fields(b, address), tile.atom, plan)
        else:
            with (
                b.when(elementwise.is_owner(b, t)),
                elementwise.each_place(b, t) as place,
                window.if_inside(b, place.row(), place.column()) as indices,
            ):
                memory.store(b, window.plane, indices, place.of(tile))
    return NONE


def _store_staged(b: Builder, c_name: str, fields: list[Atom], tile: Atom, plan: Staging) -> None:
    count = len(fields)
    operands = f"{braced(c_name, 0, count)}, {{{count}}}, {{{count + 1}}}"
    unit = b.unit

    def spell() -> str:
        return f"cc_store_tile<{int(plan.is_bulk)}, {int(unit.needs_maps)}>({operands})"

    step = Step(spell, needs=["copies.h"])
    steps.emit(b, "store", step, None, *fields, tile, steps.room(b, plan))


class _Cover(NamedTuple):
    """Tags the result of ``tiles.over``."""

    shape: Shape
    is_of_array: bool

    def __str__(self) -> str:
        return "tiles.over"


def over(b: Builder, array: Value, shape: Value) -> Value:
    if isinstance(array.type, types.Array):
        extents = list(View.of(array).shape)
    else:
        given = array.items if isinstance(array.type, types.Tuple) else []
        extents = [b.op(oc.MAX, int64, b.as_index(n, "an extent"), index(0)) for n in given]
    if len(extents) < 2:
        raise TypingError(
            f"tiles.over takes an array or a shape with at least two axes, got {array.type}"
        )
    cover = _Cover(known_shape(shape), isinstance(array.type, types.Array))
    return bundle(cover, *map(scalar, extents))


def _divide(b: Builder, x: Atom, y: Atom) -> tuple[Atom, Atom]:
    return b.op(oc.FLOORDIV, int64, x, y, exact=True), b.op(oc.MOD, int64, x, y, exact=True)


def _difference(b: Builder, x: Atom, y: Atom) -> Atom:
    return b.op(oc.SUB, int64, x, y, exact=True)


def count_steps(b: Builder, start: Atom, stop: Atom, step: Atom) -> Atom:
    """Return the length of a range whose step is positive."""
    distance = b.op(oc.MAX, int64, b.op(oc.SUB, int64, stop, start), index(0))
    return _divide(b, b.add(distance, b.add(step, index(-1))), step)[0]


@contextlib.contextmanager
def _counting_tiles(b: Builder, cover: _Cover) -> Iterator[None]:
    """An array has no more tiles than elements, so a small launch counts them in 32 bits."""
    start = len(b.block)
    yield
    for op in b.block[start:]:
        assert isinstance(op, ir.Op)
        op.within_array = cover.is_of_array


@rule(Hook.ITEMS, on=[Bundle])
def _origins(b: Builder, value: Value) -> Any:
    tag = value.type.tag
    if not isinstance(tag, _Cover):
        return NotImplemented
    (height, width), (*outer, rows, columns) = map(index, tag.shape), value.atoms
    down, across = count_steps(b, index(0), rows, height), count_steps(b, index(0), columns, width)
    block, blocks = (
        b.cast(PROPERTIES[register.x](b).atom, int64)
        for register in (_language.blockIdx, _language.gridDim)
    )
    band = index(max(_BAND // tag.shape[0], 1))

    def get(position: Atom) -> Value:
        with _counting_tiles(b, tag):
            number = b.add(b.mul(position, blocks), block)
            *leading, number = indexing.unravel(b, number, [*outer, b.mul(down, across)])
            bands, number = _divide(b, number, b.mul(b.op(oc.MIN, int64, band, down), across))
            first = b.mul(bands, band)
            in_band = b.op(oc.MIN, int64, band, _difference(b, down, first))
            column, row = _divide(b, number, in_band)
            corner = b.mul(b.add(first, row), height), b.mul(column, width)
        return make_tuple(map(b.integer, (*leading, *corner)))

    with _counting_tiles(b, tag):
        count = count_steps(b, block, b.mul(*outer, down, across), blocks)
    return Items(count, get)
