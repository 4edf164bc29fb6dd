"""Refuses a pointer that may lead out of the address space that its type or its use names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.passes.pointers import Summary
from cuda.core.jit.errors import TypingError

_Statements = Sequence[tuple[ir.Function, ir.Stmt]]
_WORDS = {"cluster": "another block's shared"}


def _wanted(op: ir.Stmt) -> str | None:
    """Return the space that the first operand must point into, if there is one."""
    if type(op) is not ir.Op:
        return None
    if op.opcode is oc.CAST:
        return getattr(op.dests[0].type, "addrspace", None)
    return "cluster" if op.opcode is oc.CLUSTER_MAP else None


class _Tracer:
    def __init__(
        self, statements: _Statements, summaries: dict[ir.Function, Summary], given: set[ir.Slot]
    ) -> None:
        self._summaries, self._given = summaries, given
        self._passed: dict[object, list[tuple[ir.Function, ir.Atom]]] = defaultdict(list)
        for function, stmt in statements:
            if isinstance(stmt, ir.Call):
                for param, arg in zip(stmt.callee.params, stmt.args, strict=True):
                    self._passed[param].append((function, arg))

    def spaces(self, function: ir.Function, pointer: ir.Atom) -> set[str]:
        """Return where it may point. One from C++ or from an integer is taken on trust."""
        found: set[str] = set()
        seen: set[object] = set()
        work = [(function, pointer)]
        while work:
            function, pointer = work.pop()
            for origin in self._summaries[function].origins_of([pointer]) - seen:
                seen.add(origin)
                work += self._passed.get(origin, ())
                if isinstance(origin, ir.Storage):
                    found.add("shared" if origin.space == "dynamic" else origin.space)
                elif origin in self._given or (isinstance(origin, int) and origin):
                    found.add("global")
        return found


def check_spaces(
    statements: _Statements, summaries: dict[ir.Function, Summary], given: Sequence[ir.Slot]
) -> None:
    """``given`` are the parameters of a kernel, which point into global memory."""
    demands = [(f, stmt, space) for f, stmt in statements if (space := _wanted(stmt))]
    tracer = _Tracer(statements if demands else (), summaries, set(given))
    for function, stmt, space in demands:
        allowed = {space, "shared"} if space == "cluster" else {space}
        if others := tracer.spaces(function, stmt.args[0]) - allowed:
            found = _WORDS.get(min(others), min(others))
            wanted = "shared" if space == "cluster" else space
            error = TypingError(f"expected an array in {wanted} memory, got one in {found} memory")
            error.frames.append(function.source.frame(stmt.line))
            raise error
