"""Finds the loop of each stream, and refuses a use of one that its stages cannot serve."""

from __future__ import annotations

from dataclasses import dataclass

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit.tiles import _steps as steps
from cuda.core.jit.tiles._agreement import refusal
from cuda.core.jit.tiles._streams import Open, Ring, Take
from cuda.core.jit.tiles._types import Staged

_ORDER = "a stream gives its tiles in order, to a for loop: use it alone, or in enumerate or zip"
_STALE = (
    "this tile came from an earlier round of a stream, and its memory has been used again: to keep "
    "it, take a copy in that round, as in `kept = +tile`"
)


@dataclass(eq=False)
class Pipeline:
    """A stream in its loop."""

    ring: Ring
    opening: ir.Stmt
    take: ir.Stmt


Pipelines = dict[ir.Stmt, list[Pipeline]]


def find_pipelines(function: ir.Function) -> Pipelines:
    """Return the streams of each loop that has any."""
    found: Pipelines = {}
    takes = {s: plan.ring for s in ir.walk(function.body) if (plan := steps.plan_of(s, Take))}
    for block in ir.all_blocks(function):
        opened: dict[Ring, ir.Stmt] = {}
        for stmt in block:
            if plan := steps.plan_of(stmt, Open):
                opened[plan.ring] = stmt
            for inner in stmt.blocks[0] if isinstance(stmt, ir.For) else ():
                if takes.get(inner) in opened and inner.args[1] is stmt.dests[0]:
                    ring = takes.pop(inner)
                    found.setdefault(stmt, []).append(Pipeline(ring, opened.pop(ring), inner))
        for stmt in (*opened.values(),):
            raise refusal(function, stmt.line, _ORDER)
    for stmt in takes:
        raise refusal(function, stmt.line, _ORDER)
    if found:
        _follow_stages(function, function.body, found, set(), False)
    return found


def _follow_stages(
    function: ir.Function, block: ir.Block, loops: Pipelines, stale: set[ir.Atom], is_inside: bool
) -> None:
    """Refuse a read of a tile whose stage has been given up. `stale` has the slots of those."""
    for stmt in block:
        is_stale = not stale.isdisjoint(stmt.args)
        is_copy = isinstance(stmt, ir.Op) and stmt.opcode is oc.COPY
        leaves = is_inside and isinstance(stmt, ir.Return)
        if (is_stale and not is_copy) or (
            leaves and any(isinstance(x.type, Staged) for x in stmt.args)
        ):
            raise refusal(function, stmt.line, _STALE)
        (stale.update if is_stale else stale.difference_update)(stmt.dests)
        if stmt in loops:
            assigned = (dest for inner in ir.walk(stmt.blocks[0]) for dest in inner.dests)
            stale.update(slot for slot in assigned if isinstance(slot.type, Staged))
        before = set(stale)
        for position, inner in enumerate(stmt.blocks):
            repeats = position == 0 and not isinstance(stmt, ir.If)
            after = set(before)
            for _ in range(2 if repeats and stmt not in loops else 1):
                _follow_stages(function, inner, loops, after, is_inside or stmt in loops)
            if isinstance(stmt, ir.If) and position == 0:
                stale.clear()
            stale |= after
