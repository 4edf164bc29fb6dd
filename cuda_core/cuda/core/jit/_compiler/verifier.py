"""Checks the rules of the IR. Tests run it after every pass."""

from __future__ import annotations

from cuda.core.jit import types
from cuda.core.jit._compiler import ir, opcodes


class InvalidIR(AssertionError):
    """The compiler has a bug."""


def verify(function: ir.Function, stage: str) -> None:
    """Raise InvalidIR if ``function`` breaks a rule."""
    params = set(function.params)
    loops: list[ir.Stmt] = []

    def require(holds: object, rule: str, stmt: ir.Stmt) -> None:
        if not holds:
            file, line, name, _ = function.source.frame(stmt.line)
            what = stmt.opcode.name if isinstance(stmt, ir.Op) else type(stmt).__name__
            raise InvalidIR(f"after {stage}, {what} in {name} ({file}:{line}): {rule}")

    def check_types(stmt: ir.Stmt) -> None:
        given, made = [a.type for a in stmt.args], [d.type for d in stmt.dests]
        for t in given + made:
            machine = isinstance(t, types.CPointer) or t is ir.OWNER
            require(machine or getattr(t, "weak", True) is False, f"{t} is no machine type", stmt)
        match stmt:
            case ir.Op(opcode=opcode) if opcode in opcodes.UNIFORM:
                require(len({*given, *made}) == 1, f"mixes {given} and {made}", stmt)
            case ir.Op(opcode=opcode) if opcode in opcodes.COMPARISONS.values():
                require(given[0] is given[1] and made == [types.b1], f"compares {given}", stmt)
            case ir.Op(opcode=opcodes.LOAD):
                require(given[0].dtype is made[0], f"loads {made} through {given}", stmt)
            case ir.Op(opcode=opcodes.STORE):
                require(given[0].dtype is given[2], f"stores with {given}", stmt)
            case ir.Call(callee=callee):
                require(given == [p.type for p in callee.params], f"passes {given}", stmt)
                require(made == callee.results, f"expects {made}", stmt)
            case ir.If():
                require(given == [types.boolean], f"tests {given}", stmt)
            case ir.For():
                require(len({*given, *made}) == 1, f"counts with {given}", stmt)
            case ir.Return():
                require(given == function.results, f"returns {given}", stmt)
            case ir.Jump():
                require(any(loop is stmt.target for loop in loops), "is outside its loop", stmt)

    def check(block: ir.Block, assigned: set[ir.Slot]) -> None:
        for stmt in block:
            check_types(stmt)
            for arg in stmt.args:
                if isinstance(arg, ir.Slot) and arg.name is None and arg.type is not ir.OWNER:
                    require(arg in assigned, "reads a temporary that was never assigned", stmt)
            require(params.isdisjoint(stmt.dests), "assigns a parameter", stmt)
            if isinstance(stmt, ir.Jump | ir.Return | ir.Raise):
                require(stmt is block[-1], "is not the last of its block", stmt)
            assigned.update(stmt.dests)
            loops.append(stmt)
            for inner in stmt.blocks:
                check(inner, assigned)
            loops.pop()

    check(function.body, set(params))
    check(function.exit, set(params))


def verify_all(stage: str, functions: list[ir.Function]) -> None:
    """Verify each function. This is an observer for the pipeline."""
    for function in functions:
        verify(function, stage)
