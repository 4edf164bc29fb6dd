"""Lets a function return its cuda.local.array: the caller supplies memory that is not in use."""

from __future__ import annotations

import dataclasses
from collections import defaultdict

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.passes.pointers import (
    Summary,
    pointers_among,
    summarise,
    summarise_all,
)
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import CPointer, int64

_MOST_HELD = 63


def hoist_returned_locals(functions: list[ir.Function]) -> None:
    if not any(isinstance(t, CPointer) for function in functions for t in function.results):
        return
    summaries = summarise_all(functions) if any(f.recursive for f in functions) else {}
    hoisted: dict[ir.Function, dict[ir.Storage, ir.Slot]] = {}
    for function in functions:
        supplied: dict[ir.Stmt, list[ir.Const]] = {}
        for stmt in ir.walk(function.body):
            if isinstance(stmt, ir.Call) and (wanted := hoisted.get(stmt.callee)):
                supplied[stmt] = [
                    ir.Const(p.type, dataclasses.replace(s)) for s, p in wanted.items()
                ]
                stmt.args += supplied[stmt]
        summary = summarise(function, summaries)
        if supplied:
            _keep_earlier_results(function, supplied, summary)
        hoisted[function] = _make_parameters(function, set().union(*summary.returned.values()))
        if hoisted[function] and (function.recursive or function is functions[-1]):
            line = function.source.first_line
            raise _refusal("this function cannot return a cuda.local.array", function, line)
        summaries[function] = summarise(function, summaries)


def _refusal(reason: str, function: ir.Function, line: int) -> TypingError:
    error = TypingError(f"{reason}: use np.empty")
    error.frames.append(function.source.frame(line))
    return error


def _make_parameters(function: ir.Function, returned: set[object]) -> dict[ir.Storage, ir.Slot]:
    params: dict[ir.Storage, ir.Slot] = {}
    for stmt in ir.walk(function.body):
        for position, arg in enumerate(stmt.args):
            storage = arg.value if isinstance(arg, ir.Const) else None
            if isinstance(storage, ir.Storage) and storage.space == "local" and storage in returned:
                stmt.args[position] = params.setdefault(storage, ir.Slot(arg.type, "result"))
    function.params += params.values()
    return params


def _keep_earlier_results(
    function: ir.Function, supplied: dict[ir.Stmt, list[ir.Const]], summary: Summary
) -> None:
    """In a loop, a call may find its earlier results still in use: give it room for one more."""
    liveness = LivePointers()
    liveness.block(function.body, 0)
    holders: dict[object, list[ir.Slot]] = defaultdict(list)
    for slot in liveness.bits:
        for origin in summary.origins_of([slot]):
            holders[origin].append(slot)
    for block in ir.all_blocks(function):
        rewritten: ir.Block = []
        for stmt in block:
            for memory in supplied.get(stmt, ()):
                live = liveness.before[stmt]
                held = [slot for slot in holders[memory.value] if live & liveness.mask([slot])]
                if len(held) > _MOST_HELD:
                    reason = f"over {_MOST_HELD} variables hold local arrays from this call"
                    raise _refusal(reason, function, stmt.line)
                if held:
                    stmt.args[stmt.args.index(memory)] = _free_part(
                        rewritten, stmt.line, memory, held
                    )
            rewritten.append(stmt)
        block[:] = rewritten


def _free_part(block: ir.Block, line: int, memory: ir.Const, held: list[ir.Slot]) -> ir.Slot:
    """Enlarge the storage, and append code that finds a part of it that no pointer is in."""

    def op(opcode: ir.Opcode, t: object, *args: ir.Atom) -> ir.Slot:
        block.append(ir.Op(line, [ir.Slot(t)], list(args), opcode=opcode))
        return block[-1].dests[0]

    storage = memory.value
    part = ir.Const(int64, max(storage.size + -storage.size % storage.alignment, storage.alignment))
    storage.count = -(-part.value * (len(held) + 1) // storage.element.itemsize)
    used: ir.Atom = ir.Const(int64, 0)
    for slot in held:
        number = op(oc.FLOORDIV, int64, op(oc.DISTANCE, int64, slot, memory), part)
        used = op(oc.OR, int64, used, op(oc.SHL, int64, ir.Const(int64, 1), number))
    start = op(oc.MUL, int64, op(oc.LOWEST_CLEAR_BIT, int64, used), part)
    return op(oc.BYTE_OFFSET, memory.type, memory, start)


class LivePointers:
    """Finds the pointer slots that may be read after each call begins. A set is a bit mask."""

    def __init__(self) -> None:
        self.bits: dict[ir.Slot, int] = {}
        self.before: dict[ir.Stmt, int] = {}
        self.heads: dict[ir.Stmt, int] = defaultdict(int)
        self.exits: dict[ir.Stmt, int] = {}

    def among(self, atoms: list) -> list:
        return pointers_among(atoms)

    def mask(self, atoms: list) -> int:
        slots = {atom: None for atom in self.among(atoms) if isinstance(atom, ir.Slot)}
        return sum(1 << self.bits.setdefault(slot, len(self.bits)) for slot in slots)

    def block(self, block: ir.Block, live: int) -> int:
        """Return what is live before the block, given what is after it."""
        for stmt in reversed(block):
            match stmt:
                case ir.If():
                    live = self.block(stmt.blocks[0], live) | self.block(stmt.blocks[1], live)
                case ir.Loop() | ir.For():
                    self.exits[stmt] = live
                    if isinstance(stmt, ir.For):
                        self.heads[stmt] |= self.block(stmt.blocks[1], live)
                    live = -1
                    while live != self.heads[stmt]:
                        live = self.heads[stmt]
                        self.heads[stmt] |= self.block(stmt.blocks[0], live)
                case ir.Jump():
                    live = (self.exits if isinstance(stmt, ir.Break) else self.heads)[stmt.target]
                case ir.Return() | ir.Raise():
                    live = self.mask(stmt.args)
                case _:
                    live = self.before[stmt] = live & ~self.mask(stmt.dests) | self.mask(stmt.args)
        return live
