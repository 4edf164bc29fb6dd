"""Streams: loops over tiles that are loaded into shared memory ahead of their use."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from cuda.core.jit import _language, types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import Atom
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
    known_int,
    make_tuple,
    scalar,
)
from cuda.core.jit.errors import TypingError
from cuda.core.jit.tiles import _access as access
from cuda.core.jit.tiles import _steps as steps
from cuda.core.jit.tiles._access import Window
from cuda.core.jit.tiles._steps import Access, Path, Room, Sharing, Step
from cuda.core.jit.tiles._types import (
    SQUARE,
    WARP,
    Shape,
    Staged,
    Tile,
    element_type,
    flipped,
    known_shape,
)
from cuda.core.jit.types import Type, int64, uint32

MOST_STAGES, USUAL_STAGES = 16, 4
_MOST_BOX_ROWS = 256


class _Walk(NamedTuple):
    """Tags a source: its tiles have this shape, and follow each other along this axis."""

    shape: Shape
    axis: int

    def __str__(self) -> str:
        return f"tiles.{'rows' if self.axis else 'columns'}{self.shape}"

    def staged(self, view: View) -> Staged:
        return Staged(element_type(view.type.dtype), flipped(self.shape, _is_flipped(view)))


class _Stream(NamedTuple):
    stages: int | None

    def __str__(self) -> str:
        return "tiles.stream"


def _is_flipped(view: View) -> bool:
    """Say whether its tiles are stored transposed, so that rows are contiguous in both places."""
    return view.type.layout == "F" and view.type.ndim == 2


def _box_rows(tile: Staged) -> int:
    return next(n for n in range(_MOST_BOX_ROWS, 0, -SQUARE) if tile.shape[0] % n == 0)


def _source(axis: int, b: Builder, array: Value, position: Value, shape: Value) -> Value:
    name = f"tiles.{'rows' if axis else 'columns'}"
    view, walk = access.array_of(array, name), _Walk(known_shape(shape, False), axis)
    given, wanted = access.as_indices(position), view.type.ndim - 1
    if len(given) != wanted or not wanted:
        raise TypingError(
            f"{name} takes an array of two axes or more, and an index for each but one, got "
            f"{view.type} and {position.type}"
        )
    tile = walk.staged(view)
    box = Staged(tile.dtype, (_box_rows(tile), tile.shape[1]))
    address = access.tensor_map(b, view, box, _is_flipped(view))
    return bundle(walk, array, make_tuple(given), NONE if address is None else scalar(address))


def rows(b: Builder, array: Value, top: Value, shape: Value) -> Value:
    return _source(1, b, array, top, shape)


def columns(b: Builder, array: Value, left: Value, shape: Value) -> Value:
    return _source(0, b, array, left, shape)


def stream(
    b: Builder,
    *sources: Value,
    start: Value | None = None,
    stop: Value = NONE,
    stages: Value = NONE,
) -> Value:
    walks = [getattr(source.type, "tag", None) for source in sources]
    if not walks or not all(isinstance(walk, _Walk) for walk in walks):
        given = ", ".join(str(source.type) for source in sources)
        raise TypingError(
            f"tiles.stream takes results of tiles.rows and tiles.columns, got ({given})"
        )
    lengths = sorted({walk.shape[walk.axis] for walk in walks})  # type: ignore[union-attr]
    if len(lengths) > 1:
        raise TypingError(
            f"the tiles of a stream must advance by one step, and these advance by {lengths}: "
            "tiles.rows by their width, and tiles.columns by their height"
        )
    count = None if stages.type is types.none else known_int(stages, "stages")
    if count is not None and not 1 <= count <= MOST_STAGES:
        raise TypingError(f"a stream has 1 to {MOST_STAGES} stages, got {count}")
    ends = [View.of(x.items[0]).shape[x.type.tag.axis - 2] for x in sources]
    end = functools.reduce(functools.partial(b.op, oc.MAX, int64), ends)
    if stop.type is not types.none:
        end = b.op(oc.MIN, int64, end, b.as_index(stop, "stop"))
    first = b.as_index(start, "start") if start else index(0)
    return bundle(_Stream(count), scalar(first), scalar(end), *sources)


@dataclass(eq=False)
class Ring(Room):
    """A stream's memory. Unless it `is_ahead`, each round loads its own tiles with plain code."""

    access: Access = field(kw_only=True)
    wanted_stages: int | None = None
    is_ahead: bool = False
    has_maps: bool = False
    stages: int = 1
    is_bulk: bool = False
    is_only_bulk: bool = False  # it needs no other way, since each map and column is known to suit
    #: For each source, the position of its first column among the operands that open the ring.
    lefts: Sequence[int] = ()
    control: int = 0  # the offset of its barriers

    @property
    def size(self) -> int:
        return self.stages * super().size


class Open(NamedTuple):
    """The plan of the step before a stream's loop, whose result is the ring."""

    ring: Ring


class Take(NamedTuple):
    """The plan of the step that starts a round, from the ring and the round's number."""

    ring: Ring


class _RingType(Type):
    """``cc_ring``, whose arguments are known only once the scheduler has run."""

    spell: Callable[[], str]
    _is_machine = True

    def __new__(cls, spell: Callable[[], str]) -> Self:
        return cls._intern("ring", spell=spell)

    @property
    def _c_name(self) -> str:
        return self.spell()


class _Source(NamedTuple):
    """A source as it is stored, which may be the transpose of what the user named."""

    window: Window
    tile: Staged
    goes_down: bool
    is_flipped: bool
    tensor_map: Atom | None

    @classmethod
    def of(cls, b: Builder, source: Value, start: Value) -> _Source:
        walk, (array, position, address) = source.type.tag, source.items
        view, (*outer, across) = View.of(array), position.items
        corner = [across, start] if walk.axis else [start, across]
        window, is_flipped = (
            access.window_of(b, view, outer + corner, walk.shape),
            _is_flipped(view),
        )
        return cls(
            window.transposed if is_flipped else window,
            walk.staged(view),
            walk.axis == is_flipped,
            is_flipped,
            address.atom if address.atoms else None,
        )

    @property
    def c_type(self) -> str:
        facts = f"{int(self.goes_down)}, {_box_rows(self.tile)}"
        return f"cc_source<{self.tile}, {self.window.c_type}, {facts}>"


def _open_ring(b: Builder, ring: Ring, sources: Sequence[_Source], count: Atom) -> Atom:
    nested = sources[-1].c_type
    for source in sources[-2::-1]:
        nested = f"cc_sources<{source.c_type}, {nested}>"
    threads = WARP * steps.machine(b).warps

    def spell() -> str:
        ways = f"{int(ring.is_bulk)}, {int(ring.is_only_bulk)}"
        return f"cc_ring<{nested}, {ring.stages}, {threads}, {ways}>"

    fields = [atom for source in sources for atom in source.window.fields(b, source.tensor_map)]
    ring.lefts = range(1 + access.LEFT_FIELD, len(fields), len(fields) // len(sources))
    fields += [b.cast(count, uint32), steps.room(b, ring)]
    control = Step(lambda: f"{{0}} + {ring.control - ring.offset}", Sharing.SAME)
    fields.append(steps.emit(b, "control", control, uint32, fields[-1], effect=ir.Effect.NONE))
    text = f"{{out0}} = {access.braced('', 1, len(fields))}; {{out0}}.open()"
    step = Step(text, needs=["copies.h", "rings.h"], plan=Open(ring))
    with steps.accessing(b, ring.access):
        return steps.emit(b, "open", step, _RingType(spell), steps.NO_ARRAY, *fields)


def _fill(b: Builder, source: _Source, tile: Atom, step: Atom) -> None:
    """Load one round's tile with plain loads, which the checker and bounds checks can see."""
    (height, width), window = source.tile.shape, source.window
    if source.goes_down:
        window = replace(window, top=b.add(window.top, b.mul(step, index(height))))
    else:
        window = replace(window, left=b.add(window.left, b.mul(step, index(width))))
    thread = b.cast(PROPERTIES[_language.threadIdx.x](b).atom, int64)
    threads = index(WARP * steps.machine(b).warps)
    with b.counting(access.count_steps(b, thread, index(height * width), threads)) as turn:
        number = b.add(b.mul(turn, threads), thread)
        row, column = (b.op(op, int64, number, index(width)) for op in (oc.FLOORDIV, oc.MOD))
        value = window.read(b, row, column, b.cast(index(0), source.tile.dtype))
        put = Step("{0}.at<false>({1}, {2}) = {3}", Sharing.OWN)
        steps.emit(b, "put", put, None, tile, row, column, value)


@rule(Hook.ITEMS, on=[Bundle])
def _rounds(b: Builder, value: Value) -> Any:
    if isinstance(value.type.tag, _Walk):
        raise TypingError(f"to loop over {value.type}, give it to tiles.stream")
    if not isinstance(value.type.tag, _Stream):
        return NotImplemented
    start, end, *given = value.items
    walk, machine = given[0].type.tag, steps.machine(b)
    sources = [_Source.of(b, source, start) for source in given]
    count = access.count_steps(b, start.atom, end.atom, index(walk.shape[walk.axis]))
    is_aligned = all(source.window.plane.type.aligned for source in sources)
    reading = Access(False)
    ring = Ring(
        [source.tile for source in sources],
        flips=[source.is_flipped for source in sources],
        access=reading,
        wanted_stages=value.type.tag.stages,
        is_ahead=machine.path is not Path.LOOPS and is_aligned,
        has_maps=all(source.tensor_map is not None for source in sources),
    )
    if ring.is_ahead:
        opened = _open_ring(b, ring, sources, count)
    else:
        opened = steps.emit(b, "open", Step("{0}", plan=Open(ring)), uint32, steps.room(b, ring))

    def get(step: Atom) -> Value:
        text = "{0}.take({1})" if ring.is_ahead else "(cc_tile_sync(), {0})"
        address = steps.emit(b, "take", Step(text, plan=Take(ring)), uint32, opened, step)
        tiles, offset = [], 0
        for source in sources:
            text = f"{source.tile}{{{{{{0}} + {offset}}}}}"
            tile = steps.emit(b, "stage", Step(text), source.tile, address, effect=ir.Effect.NONE)
            tiles.append(Value(Tile(source.tile, machine.warps, source.is_flipped), (tile,)))
            offset += source.tile.size
        if not ring.is_ahead:
            corners = [x for w, *_ in sources for x in (w.plane.data, w.top, w.left)]
            with steps.accessing(b, reading, *corners):
                for source, filled in zip(sources, tiles, strict=True):
                    _fill(b, source, filled.atom, step)
            steps.emit(b, "sync", Step("cc_tile_sync()"), None)
        return tiles[0] if len(tiles) == 1 else make_tuple(tiles)

    return Items(count, get)
