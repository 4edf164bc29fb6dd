"""Refuses a tile operation that only some threads may reach, or for which they may disagree.

On a GPU such a kernel would hang or compute garbage. The walk follows which slots may differ from
thread to thread, and whether control may.
"""

from __future__ import annotations

from dataclasses import dataclass

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit.errors import TypingError
from cuda.core.jit.tiles import _steps as steps
from cuda.core.jit.tiles._steps import Sharing
from cuda.core.jit.tiles._types import Held

_CURE = (
    "To share one thread's number, put it in a shared array, and read it after cuda.syncthreads()"
)
_BARRIERS = {opcode for name, opcode in oc.COLLECTIVES.items() if name.startswith("syncthreads")}
_OWN = {oc.LANEID, oc.LANEMASK_LT, oc.MATCH_ALL, oc.ALLOCATE, *oc.COLLECTIVES.values()}


def refusal(function: ir.Function, line: int, reason: str) -> TypingError:
    error = TypingError(reason)
    error.frames.append(function.source.frame(line))
    return error


def _is_own(op: ir.Op) -> bool:
    """Say whether threads may get different results from the same operands."""
    opcode = op.opcode
    if step := steps.step_of(op):
        return step.sharing is Sharing.OWN
    return opcode in _OWN or opcode.is_atomic or opcode.name.startswith("threadIdx")


@dataclass
class _Loop:
    is_split: bool = False  # threads may be in different rounds, or some may have left


class _Walk:
    def __init__(
        self, function: ir.Function, known: dict, own: set[ir.Atom], is_split: bool
    ) -> None:
        self.function, self.known, self.own = function, known, own
        self.has_left = is_split  # some threads may not be in the function
        self.loops: dict[ir.Stmt, _Loop] = {}
        #: The slots that differed at each jump. They still may where it lands.
        self.jumped: dict[ir.Stmt, set[ir.Atom]] = {}
        self.results: set[int] = set()

    def differs(self, atom: ir.Atom) -> bool:
        if isinstance(atom, ir.Const):
            return getattr(atom.value, "space", "") == "local"
        return atom in self.own

    def assign(self, slot: ir.Slot, differs: bool) -> None:
        is_own = differs and not isinstance(slot.type, Held)
        (self.own.add if is_own else self.own.discard)(slot)

    def block(self, block: ir.Block, is_branched: bool) -> None:
        for stmt in block:
            in_loops = any(loop.is_split for loop in self.loops.values())
            self.statement(stmt, is_branched or in_loops)

    def statement(self, stmt: ir.Stmt, is_branched: bool) -> None:
        differs = any(map(self.differs, stmt.args))
        match stmt:
            case ir.Op():
                self.operation(stmt, is_branched, differs)
            case ir.If():
                before = set(self.own)
                self.block(stmt.blocks[0], is_branched or differs)
                before, self.own = self.own, before
                self.block(stmt.blocks[1], is_branched or differs)
                self.own |= before
            case ir.Loop() | ir.For():
                self.loop(stmt, is_branched, differs)
            case ir.Jump():
                self.loops[stmt.target].is_split |= is_branched
                self.jumped.setdefault(stmt.target, set()).update(self.own)
            case ir.Return():
                self.has_left |= is_branched
                self.results |= {
                    i for i, x in enumerate(stmt.args) if is_branched or self.differs(x)
                }
            case ir.Call():
                results = self.call(stmt, is_branched or self.has_left)
                for position, dest in enumerate(stmt.dests):
                    self.assign(dest, is_branched or position in results)

    def operation(self, op: ir.Op, is_branched: bool, differs: bool) -> None:
        step = steps.step_of(op)
        if step and step.sharing is Sharing.BLOCK:
            if is_branched or self.has_left:
                raise refusal(
                    self.function,
                    op.line,
                    "all threads of a block must reach a tile operation together, and a condition "
                    "that differs between threads decides whether this one runs. Move it out of "
                    f"the branch or before the return. {_CURE}",
                )
            if differs:
                raise refusal(
                    self.function,
                    op.line,
                    "a tile operation takes the same arrays and numbers in all threads of a block, "
                    f"and here they may differ. {_CURE}",
                )
        is_own = (differs or _is_own(op)) and op.opcode not in _BARRIERS
        for dest in op.dests:
            self.assign(dest, is_branched or is_own)

    def loop(self, stmt: ir.Stmt, is_branched: bool, differs: bool) -> None:
        loop, before = self.loops.setdefault(stmt, _Loop(differs)), None
        while before != (before := (set(self.own), loop.is_split, self.has_left)):
            for counter in stmt.dests:
                self.assign(counter, is_branched or loop.is_split)
            self.block(stmt.blocks[0], is_branched)
            self.own |= before[0] | self.jumped.get(stmt, set())
        del self.loops[stmt]
        for block in stmt.blocks[1:]:
            self.block(block, is_branched or loop.is_split)
        self.own |= self.jumped.get(stmt, set())

    def call(self, call: ir.Call, is_split: bool) -> set[int]:
        """Return the positions of the results that may differ."""
        callee = call.callee
        own = {p for p, arg in zip(callee.params, call.args, strict=True) if self.differs(arg)}
        key = callee, frozenset(own), is_split
        if key not in self.known:
            self.known[key] = set(range(len(call.dests)))  # for a call from inside itself
            walk = _Walk(callee, self.known, set(own), is_split)
            try:
                walk.block(callee.body, False)
            except TypingError as error:
                error.frames.append(self.function.source.frame(call.line))
                raise
            self.known[key] = walk.results
        return self.known[key]


def require_agreement(kernel: ir.Function) -> None:
    _Walk(kernel, {}, set(), False).block(kernel.body, False)
