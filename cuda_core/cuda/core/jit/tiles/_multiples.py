"""Finds, for each integer of a function, a power of two that always divides it."""

from __future__ import annotations

from collections.abc import Callable

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit.types import Integer

#: No more is of use, and wrapping at any width keeps this much.
_MOST = 16
_KEEPING = {oc.COPY, oc.CAST, oc.ADD, oc.SUB, oc.NEG, oc.MIN, oc.MAX}


def known_multiples(function: ir.Function) -> Callable[[ir.Atom], int]:
    """Start from the best, and lower each slot to what all of its assignments allow."""
    statements = [stmt for stmt in ir.walk(function.body) if stmt.dests]
    found = {dest: _MOST for stmt in statements for dest in stmt.dests}

    def of(atom: ir.Atom) -> int:
        if not isinstance(atom.type, Integer):
            return 1
        if isinstance(atom, ir.Const):
            return (atom.value | _MOST) & -(atom.value | _MOST)
        return found.get(atom, 1)

    def given_by(stmt: ir.Stmt) -> int:
        if isinstance(stmt, ir.For):
            return min(of(stmt.args[0]), of(stmt.args[2]))
        opcode = getattr(stmt, "opcode", None)
        if opcode is oc.MUL:
            return of(stmt.args[0]) * of(stmt.args[1])
        return min(map(of, stmt.args)) if opcode in _KEEPING else 1

    has_changed = True
    while has_changed:
        has_changed = False
        for stmt in statements:
            multiple = given_by(stmt)
            for dest in stmt.dests:
                if multiple < found[dest]:
                    found[dest], has_changed = multiple, True
    return of
