"""Checks the rules of the IR. Tests run it after every pass.

Each statement is checked by itself. Then a walk along the flow of control finds the slots that are
defined on every path, and only those may be read:

- A temporary is defined once it is assigned.
- A named slot or an owner is defined from the start, as zero. A loop that assigns one makes it
  undefined for the next round, unless it is marked as carried, since passes rely on that mark.
- An owner is undefined once it is given up, until it is assigned again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.interface import RunTimeValue
from cuda.core.jit._compiler.ir import opcode_types
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._typing.compounds import OWNER

_WIDE = {types.int64, types.uint64}
_PYTHON_TYPES = {"b": bool, "i": int, "u": int, "f": float, "c": complex}
_PYTHON_TYPES |= {"m": int, "M": int, "S": bytes, "U": str}
_BLOCKS = {ir.If: 2, ir.Loop: 1, ir.For: 2}
_ENDINGS = {ir.Break, ir.Continue, ir.Return, ir.Raise}
_FORMS = ("up", "down", "counted", "any")
_GIVE_UP = (oc.RELEASE, oc.FORGET)

#: A set of slots is a bit mask. Where control cannot get to, no slot lacks a value.
_UNREACHABLE = -1


class InvalidIR(AssertionError):
    """The compiler has a bug."""


def verify_all(stage: str, functions: list[ir.Function]) -> None:
    """Raise InvalidIR if the functions, which are in call order, break a rule."""
    owners: dict[ir.Slot, ir.Function] = {}
    earlier: set[ir.Function] = set()
    for function in functions:
        checker = _Checker(function, stage)
        checker.run()
        for slot in checker.bits:
            if owners.setdefault(slot, function) is not function:
                checker.fail(f"shares {_name(slot)} with {owners[slot].source.name}")
        for call in checker.calls if stage != "front_end" else ():  # A pass marks recursion.
            is_recursive = call.callee.recursive and call.callee in functions
            if call.callee not in earlier and not is_recursive:
                checker.fail("comes before its callee, which is not marked recursive", call)
        earlier.add(function)


def _without(defined: int, slots: int) -> int:
    return defined if defined == _UNREACHABLE else defined & ~slots


def _name(slot: ir.Slot) -> str:
    return f"the slot {slot.name}" if slot.name else f"a temporary {slot.type}"


def _types(atoms: Iterable[ir.Atom]) -> tuple[types.Type, ...]:
    return tuple([atom.type for atom in atoms])


def _is_valid(constant: ir.Const) -> bool:
    t, value = constant.type, constant.value
    if isinstance(t, types.Integer):
        return type(value) is int and t.minval <= value <= t.maxval
    if isinstance(t, types.Scalar):
        return isinstance(value, _PYTHON_TYPES[t.kind])
    return value == 0 if t is OWNER else isinstance(value, int | ir.Storage)


def _run_time_values(args: Iterable[Any]) -> Iterator[RunTimeValue]:
    for arg in args:
        if isinstance(arg, RunTimeValue):
            yield arg
        elif isinstance(arg, list):
            yield from _run_time_values(arg)


#: The types that each kind of statement must have, from it and its function.
_SIGNATURES: dict[type, Callable[[Any, ir.Function], str | ir.Types]] = {
    ir.Op: lambda op, _: op.opcode.signature,
    ir.Call: lambda call, _: (_types(call.callee.params), tuple(call.callee.results)),
    ir.If: lambda *_: "boolean ->",
    ir.Loop: lambda *_: "->",
    ir.For: lambda *_: "int64 int64 int64 -> int64",
    ir.Break: lambda *_: "->",
    ir.Continue: lambda *_: "->",
    ir.Return: lambda _, function: (tuple(function.results), ()),
    ir.Raise: lambda stmt, _: "uint64 " * len(list(_run_time_values(stmt.site.args))) + "->",
}


@dataclass
class _Loop:
    """The slots that are defined on every way to a loop's next round, and on every way out."""

    repeat: int = _UNREACHABLE
    after: int = _UNREACHABLE


class _Checker:
    def __init__(self, function: ir.Function, stage: str) -> None:
        self.function, self.stage = function, stage
        self.params = set(function.params)
        self.bits: dict[ir.Slot, int] = {}  # each one's position in a mask
        self.calls: list[ir.Call] = []
        self.seen: set[ir.Stmt] = set()
        self.loops: dict[ir.Stmt, _Loop] = {}
        self.assigned: dict[ir.Stmt, int] = {}  # by the rounds of each loop
        #: What each loop's rounds lose. Remembering it keeps nests from taking exponential time.
        self.lost: dict[ir.Stmt, int] = {}
        self.zeroed = 0  # the slots that have a value from the start
        self.carried = 0
        self.leaving = _UNREACHABLE  # the slots that every way to the exit block has

    def fail(self, rule: str, stmt: ir.Stmt | None = None) -> NoReturn:
        source = self.function.source
        file, line, name, _ = source.frame((stmt and stmt.line) or source.first_line)
        what = stmt.opcode.name if isinstance(stmt, ir.Op) else type(stmt).__name__
        where = f"{what} in {name}" if stmt else name
        raise InvalidIR(f"after {self.stage}, {where} ({file}:{line}): {rule}")

    def run(self) -> None:
        function = self.function
        if len(self.params) != len(function.params):
            self.fail("has a parameter twice")
        given = self.mask(function.params)
        self.statements(function.body)
        self.statements(function.exit)
        for stmt in function.exit:
            if not isinstance(stmt, ir.Op):
                self.fail("is in the exit block, which holds only operations", stmt)
        if self.flow(function.body, given | self.zeroed) != _UNREACHABLE:
            self.fail("can reach its end without a return")
        self.flow(function.exit, self.leaving)

    def mask(self, atoms: Iterable[ir.Atom]) -> int:
        found = 0
        for atom in atoms:
            if isinstance(atom, ir.Slot):
                found |= 1 << self.bits[atom] if atom in self.bits else self.register(atom)
        return found

    def register(self, slot: ir.Slot) -> int:
        if not opcode_types.is_machine_type(slot.type):
            self.fail(f"has a slot of {slot.type}, which is no machine type")
        if slot.narrow and slot.type not in _WIDE:
            self.fail(f"has a narrow slot of {slot.type}")
        bit = 1 << self.bits.setdefault(slot, len(self.bits))
        if slot.name or slot.type is OWNER:
            self.zeroed |= bit
        if slot.carried:
            self.carried |= bit
        return bit

    # Each statement by itself

    def statements(self, block: ir.Block) -> int:
        """Check the block's statements, and return the slots that they assign."""
        assigned = 0
        for stmt in block:
            self.statement(stmt)
            assigned |= self.mask(stmt.dests)
            if stmt.blocks:
                assigned |= self.compound(stmt)
            elif type(stmt) in _ENDINGS and stmt is not block[-1]:
                self.fail("is not the last of its block", stmt)
        return assigned

    def compound(self, stmt: ir.Stmt) -> int:
        masks = [self.statements(block) for block in stmt.blocks]
        if not isinstance(stmt, ir.If):
            self.assigned[stmt] = masks[0]
        if isinstance(stmt, ir.For):
            if stmt.form not in _FORMS:
                self.fail(f"has the form {stmt.form!r}", stmt)
            if masks[0] & self.mask([*stmt.dests, *stmt.args[1:]]):
                self.fail("has a body that assigns its counter, its stop or its step", stmt)
        return masks[0] | masks[-1]

    def statement(self, stmt: ir.Stmt) -> None:
        if stmt in self.seen:
            self.fail("appears twice", stmt)
        self.seen.add(stmt)
        if len(stmt.blocks) != _BLOCKS.get(type(stmt), 0):
            self.fail(f"has {len(stmt.blocks)} blocks", stmt)
        found = ir.signature_of(stmt.args, stmt.dests)
        signature = _SIGNATURES[type(stmt)](stmt, self.function)
        if not signature:
            self.fail("declares no signature: give its Opcode one", stmt)
        if not opcode_types.allows(signature, found):
            self.fail(f"has the types {_spell(found)}, and must have {_spell(signature)}", stmt)
        for arg in stmt.args:
            if isinstance(arg, ir.Slot):
                if arg not in self.bits:
                    self.register(arg)
            elif not _is_valid(arg):
                self.fail(f"has the constant {arg.value!r}, which is no {arg.type}", stmt)
        for dest in stmt.dests:
            if not isinstance(dest, ir.Slot) or stmt.dests.count(dest) > 1:
                self.fail("needs a slot of its own for each result", stmt)
            if dest in self.params:
                self.fail("assigns a parameter", stmt)
        if isinstance(stmt, ir.Call):
            self.calls.append(stmt)
        elif isinstance(stmt, ir.Op):
            if stmt.opcode in _GIVE_UP and stmt.args[0] in self.params:
                self.fail("gives up a parameter, which is only borrowed", stmt)
            if stmt.narrow and _WIDE.isdisjoint(found[0] + found[1]):
                self.fail("is narrow, and has no 64-bit integer", stmt)

    # The flow of control. Each method takes the slots that are defined, and returns those after.

    def flow(self, block: ir.Block, defined: int) -> int:
        for stmt in block:
            opcode = stmt.opcode if isinstance(stmt, ir.Op) else None
            if opcode in _GIVE_UP:
                # It is harmless to give up a null, but any other use of one has lost its array.
                defined = _without(defined, self.mask(stmt.args))
            elif missing := self.mask(stmt.args) & ~defined:
                self.undefined(stmt, missing)
            elif opcode is None:
                defined = self.control(stmt, defined)
            elif opcode is oc.GRID_SYNC:
                self.leaving &= defined  # it may raise
            else:
                defined |= self.mask(stmt.dests)
        return defined

    def undefined(self, stmt: ir.Stmt, missing: int) -> NoReturn:
        slot = next(slot for slot, bit in self.bits.items() if missing >> bit & 1)
        why = "some path does not assign"
        if slot.type is OWNER:
            why = "some path has given up, or a loop assigns and does not carry"
        elif slot.name:
            why = "a loop assigns and does not carry"
        self.fail(f"reads {_name(slot)}, which {why}", stmt)

    def control(self, stmt: ir.Stmt, defined: int) -> int:
        match stmt:
            case ir.If():
                return self.flow(stmt.blocks[0], defined) & self.flow(stmt.blocks[1], defined)
            case ir.Loop() | ir.For():
                return self.loop(stmt, defined)
            case ir.Jump() if stmt.target not in self.loops:
                self.fail("is outside its loop", stmt)
            case ir.Break():
                self.loops[stmt.target].after &= defined
            case ir.Continue():
                self.loops[stmt.target].repeat &= defined
            case ir.Call() if stmt.callee.result_type is not None:
                self.leaving &= defined  # it may raise
                return defined | self.mask(stmt.dests)
            case _:
                self.leaving &= defined
        return _UNREACHABLE

    def loop(self, stmt: ir.Loop | ir.For, defined: int) -> int:
        stale = self.assigned[stmt] & self.zeroed & ~self.carried
        while True:
            head = _without(defined, self.lost.setdefault(stmt, 0))
            loop = self.loops[stmt] = _Loop()
            end = self.flow(stmt.blocks[0], head | self.mask(stmt.dests))
            lost = head & ~_without(loop.repeat & end, stale)
            if not lost:
                break
            self.lost[stmt] |= lost
        del self.loops[stmt]
        if isinstance(stmt, ir.For):
            return loop.after & self.flow(stmt.blocks[1], head)
        return loop.after


def _spell(signature: str | ir.Types) -> str:
    if isinstance(signature, str):
        return f"'{signature}'"
    return "'" + " -> ".join(" ".join(map(str, side)) for side in signature).strip() + "'"
