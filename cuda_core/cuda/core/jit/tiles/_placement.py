"""Lays out shared memory, and chooses how many stages each stream has.

Rooms are stacked: what is used only after a stream's loop shares memory with its ring.
"""

from __future__ import annotations

import dataclasses
import itertools
from typing import Any, NamedTuple

from cuda.core.jit._compiler import ir, limits
from cuda.core.jit.errors import TypingError
from cuda.core.jit.tiles import _steps as steps
from cuda.core.jit.tiles._access import Staging
from cuda.core.jit.tiles._agreement import refusal
from cuda.core.jit.tiles._pipelines import Pipelines
from cuda.core.jit.tiles._steps import Machine, Room
from cuda.core.jit.tiles._streams import MOST_STAGES, USUAL_STAGES, Ring
from cuda.core.jit.tiles._types import ALIGNMENT, Staged, aligned, flipped, nearest

_CONTROL_BYTES = 32  # for each stage of a ring
_BULK_BUFFER_BYTES = 4096  # for each warp


class _Use(NamedTuple):
    room: Any
    function: ir.Function
    op: ir.Op


class _Layout:
    def __init__(
        self, warps: int, functions: list[ir.Function], pipelines: dict[ir.Function, Pipelines]
    ) -> None:
        self._warps, self._functions, self._pipelines = warps, functions, pipelines
        self.uses = [
            _Use(room, function, stmt)  # type: ignore[arg-type]
            for function in functions
            for stmt in ir.walk(function.body)
            if (room := steps.plan_of(stmt, Room))
        ]
        self.rings = [use.room for use in self.uses if isinstance(use.room, Ring)]
        self.stores = [use.room for use in self.uses if isinstance(use.room, Staging)]

    def choose(self, usual: int, most: int, stores_in_bulk: bool) -> int:
        """Place the rooms, and return the bytes that they take."""
        start = 0
        for ring in self.rings:
            is_free = ring.is_ahead and not ring.access.is_ordered
            ring.stages = min(ring.wanted_stages or usual, most) if is_free else 1
            ring.is_bulk, ring.control = is_free and ring.has_maps, start
            start += _CONTROL_BYTES * ring.stages if ring.is_bulk else 0
        start = aligned(start)
        for store in self.stores:
            store.is_bulk = stores_in_bulk and store.has_map and not store.access.is_ordered
            store.offset = start
        if any(store.is_bulk for store in self.stores):
            start += _BULK_BUFFER_BYTES * self._warps
        floors = dict.fromkeys(self._functions, start)
        return max(self._stack(f, f.body, floors[f], floors) for f in reversed(self._functions))

    def _stack(
        self, function: ir.Function, block: ir.Block, top: int, floors: dict[ir.Function, int]
    ) -> int:
        peak = top
        for stmt in block:
            room = steps.plan_of(stmt, Room)
            if room and not (isinstance(room, Staging) and room.is_bulk):
                room.offset, peak = top, max(peak, top + room.size)
                top += room.size if isinstance(room, Ring) else 0
            elif isinstance(stmt, ir.Call):
                floors[stmt.callee] = max(floors[stmt.callee], top)
            for inner in stmt.blocks:
                peak = max(peak, self._stack(function, inner, top, floors))
            top -= sum(each.ring.size for each in self._pipelines[function].get(stmt, ()))
        return peak


def _users_bytes(functions: list[ir.Function]) -> int:
    """Return no less than the shared memory that the kernel has besides."""
    constants = (arg for f in functions for s in ir.walk(f.body) for arg in s.args)
    values = {getattr(arg, "value", None) for arg in constants if isinstance(arg, ir.Const)}
    arrays = [x for x in values if isinstance(x, ir.Storage) and x.space == "shared"]
    return sum(array.size + array.alignment for array in arrays)


def _smaller(room: Room, budget: int) -> list[tuple[int, int]]:
    """Return the room's shapes, with their greatest extents halved until they fit."""
    tiles = list(room.tiles)
    while sum(tile.size for tile in tiles) > budget:
        most = max(extent for tile in tiles for extent in tile.shape)
        if most <= 32:
            break
        halved = [[nearest(n // 2, 32) if n == most else n for n in t.shape] for t in tiles]
        tiles = [Staged(t.dtype, (m, n)) for t, (m, n) in zip(tiles, halved, strict=True)]
    return [flipped(tile.shape, flip) for tile, flip in itertools.zip_longest(tiles, room.flips)]


def _too_large(layout: _Layout, machine: Machine, limit: int) -> TypingError:
    needed = layout.choose(1, MOST_STAGES, False)
    room, function, op = max(layout.uses, key=lambda use: use.room.size)
    fitting = (n for n in range(MOST_STAGES, 0, -1) if layout.choose(1, n, False) <= limit)
    if stages := next(fitting, None):
        cure = f"the nearest that works is stages={stages}"
    else:
        excess = layout.choose(1, 1, False) - limit
        shapes = " and ".join(map(str, _smaller(room, room.size - excess)))
        cure = f"the nearest that works here is {shapes}"
        cure += ", with stages=1" if isinstance(room, Ring) else ""
    where = "sm_{}{}".format(*machine.architecture) if machine.architecture else "the CPU target"
    reason = f"the tiles need {needed} bytes of shared memory, and {where} has {limit} for them"
    return refusal(function, op.line, f"{reason}: {cure}")


def place_rooms(
    unit: Any,
    machine: Machine,
    functions: list[ir.Function],
    pipelines: dict[ir.Function, Pipelines],
    is_synchronised: bool,
) -> bool:
    """Give each room its address. Return whether any store goes through the copy engine."""
    layout = _Layout(machine.warps, functions, pipelines)
    if not layout.uses:
        return False
    for function in functions:
        if function.recursive and any(pipelines[inner] for inner in ir.call_order(function)):
            raise refusal(
                function, function.source.first_line, "a recursive function cannot use a stream"
            )
    limit = limits.shared_bytes(machine.architecture) - aligned(_users_bytes(functions)) - ALIGNMENT
    # Other threads could not tell when the copy engine's stores have ended.
    ways = [False] if is_synchronised else [True, False]
    for usual, in_bulk in itertools.product(range(USUAL_STAGES, 0, -1), ways):
        if (size := layout.choose(usual, MOST_STAGES, in_bulk)) <= limit:
            break
    else:
        raise _too_large(layout, machine, limit)
    start = unit.reserve_shared(size, ALIGNMENT)
    for *_, op in layout.uses:
        op.args = [start]
        op.opcode = dataclasses.replace(op.opcode, signature=ir.signature_of(op.args, op.dests))
    return any(store.is_bulk for store in layout.stores)
