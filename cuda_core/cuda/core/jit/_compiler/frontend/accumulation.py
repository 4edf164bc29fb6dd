"""Finds a loop that sums or multiplies in float16, where a sum stops growing at 2,048 terms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit.types import Type


def is_short(t: Type) -> bool:
    return isinstance(t, types.Float) and t.itemsize <= 2


def warnings(name: str, slot: ir.Slot, loop: ir.Stmt) -> list[tuple[int, str]]:
    """Return a warning, with its line, if arithmetic on the variable gives its next value."""
    readers: dict[ir.Atom, list[ir.Stmt]] = defaultdict(list)
    writers: dict[ir.Atom, list[ir.Stmt]] = defaultdict(list)
    for stmt in ir.walk(loop.blocks[0]):
        for table, atoms in ((readers, stmt.args), (writers, stmt.dests)):
            for atom in atoms:
                table[atom].append(stmt)
    cycle = _reach([slot], readers, lambda s: s.dests) & _reach([slot], writers, lambda s: s.args)
    lines = [stmt.line for stmt in cycle if _rounds(stmt)]
    message = (
        f"this loop accumulates {name!r} in {slot.type}, because it starts as a literal and "
        "literals='weak': start it at np.float32(0) or the like"
    )
    return [(min(lines), message)] if lines else []


def _rounds(stmt: ir.Stmt) -> bool:
    if isinstance(stmt, ir.Call):
        called = (s for function in ir.call_order(stmt.callee) for s in ir.walk(function.body))
        return any(isinstance(s, ir.Op) and _rounds(s) for s in called)
    return isinstance(stmt, ir.Op) and stmt.opcode.rounds


def _reach(
    start: Iterable[ir.Atom],
    statements: dict[ir.Atom, list[ir.Stmt]],
    onward: Callable[[ir.Stmt], Sequence[ir.Atom]],
) -> set[ir.Stmt]:
    found, work = set(), list(start)
    while work:
        for stmt in statements.pop(work.pop(), ()):
            found.add(stmt)
            work += onward(stmt)
    return found
