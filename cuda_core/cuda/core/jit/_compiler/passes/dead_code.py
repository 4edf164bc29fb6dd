"""Removes what nothing depends on, parameters included."""

from __future__ import annotations

from collections import defaultdict

from cuda.core.jit._compiler import ir

_ONLY_CHOOSE = (ir.If, ir.For)  # Each is needed only if something inside it is.


def remove_dead_code(functions: list[ir.Function]) -> None:
    used: dict[ir.Function, list[bool]] = {}
    for function in functions:
        for stmt in ir.walk(function.body):
            if isinstance(stmt, ir.Call) and stmt.callee in used:
                stmt.args = [
                    a for a, keep in zip(stmt.args, used[stmt.callee], strict=True) if keep
                ]
        read = _sweep(function)
        if not function.recursive:
            used[function] = [param in read for param in function.params]
            function.params = [param for param in function.params if param in read]


def _sweep(function: ir.Function) -> set[ir.Atom]:
    """Keep the statements with an effect, and all that they need. Return what those read."""
    blocks = ir.all_blocks(function)
    parents: dict[ir.Stmt, ir.Stmt] = {}
    writers: dict[ir.Atom, list[ir.Stmt]] = defaultdict(list)
    work: list[ir.Stmt] = []
    for block in blocks:
        for stmt in block:
            for dest in stmt.dests:
                writers[dest].append(stmt)
            for inner in stmt.blocks:
                parents.update(dict.fromkeys(inner, stmt))
            if isinstance(stmt, ir.Op):
                if stmt.opcode.effect is ir.Effect.WRITE or stmt.opcode.is_probe:
                    work.append(stmt)
            elif not isinstance(stmt, _ONLY_CHOOSE):
                work.append(stmt)
    needed: set[ir.Stmt] = set()
    read: set[ir.Atom] = set()
    while work:
        stmt = work.pop()
        if stmt not in needed:
            needed.add(stmt)
            if stmt in parents:
                work.append(parents[stmt])
            read.update(stmt.args)
            for arg in stmt.args:
                work += writers.pop(arg, ())
    for block in blocks:
        block[:] = [stmt for stmt in block if stmt in needed]
    return read
