"""Finds the lines that do what is slow on a GPU, for a report. It changes nothing."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.interface import Frame
from cuda.core.jit._compiler.ir import opcodes as oc

_PACKAGE = Path(types.__file__).parent
_DOUBLE = (types.float64, types.complex128)
_MOVES = (
    oc.COPY,
    oc.SELECT,
    oc.COMPLEX,
    oc.REAL,
    oc.IMAG,
    oc.CAST,
    oc.WIDEN,
    oc.BITCAST,
    oc.TO_ODD,
)


def allocates(op: ir.Op) -> bool:
    return op.opcode is oc.ALLOCATE


def computes_in_float64(op: ir.Op) -> bool:
    """To load, store or convert one does not count: a float32 kernel does that to its arguments."""
    computes = op.opcode.is_atomic or (
        op.opcode.effect is ir.Effect.NONE and op.opcode not in _MOVES
    )
    return computes and any(atom.type in _DOUBLE for atom in (*op.args, *op.dests))


def lines_that(functions: list[ir.Function], does: Callable[[ir.Op], bool]) -> list[Frame]:
    """Return the user's lines with such an operation. Our own functions count at their calls."""
    found: dict[ir.Function, set[Frame]] = {}
    for function in functions:  # Each comes after those that it calls.
        found[function] = {
            function.source.frame(stmt.line)
            for stmt in ir.walk(function.body)
            if (isinstance(stmt, ir.Op) and does(stmt))
            or (isinstance(stmt, ir.Call) and found.get(stmt.callee) and _is_ours(stmt.callee))
        }
    shown = [function for function in functions[:-1] if not _is_ours(function)] + functions[-1:]
    return sorted({frame for function in shown for frame in found[function]})


def _is_ours(function: ir.Function) -> bool:
    return function.is_outlined or Path(function.source.file).is_relative_to(_PACKAGE)
