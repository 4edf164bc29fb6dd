"""Finds which references may be to one object, and which objects a function writes.

Where a reference may lead is a set of *origins*, as a bit mask: the host, each object that the
function is given, and for each statement that makes objects, its latest ones and its earlier ones.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import structs
from cuda.core.jit._compiler.lowering.structs import ObjectType
from cuda.core.jit._compiler.passes.returned_locals import LivePointers
from cuda.core.jit._compiler.rules.structs import unknown_identity, unseen_write
from cuda.core.jit._typing.protocol import Leaf, layout
from cuda.core.jit._typing.structs import MAX_VALUES
from cuda.core.jit.errors import TypingError

#: From a reference to an atom of its object's fields, and on through those that are references.
Path = tuple[int, ...]
#: The origins of an object, under the empty path, and of each that it reaches.
Origins = dict[Path, int]
State = dict[ir.Slot, Origins]

_HOST = 1


def is_reference(atom: ir.Atom) -> bool:
    return isinstance(atom.type, ObjectType)


def operation(stmt: ir.Stmt) -> str | None:
    """Return the name of what the statement does with an object, if it is such an operation."""
    is_ours = isinstance(stmt, ir.Op) and stmt.opcode.family == structs.FAMILY
    return stmt.opcode.name if is_ours else None  # type: ignore[attr-defined]


def cells(t: ObjectType) -> dict[Path, Leaf]:
    """Return all the atoms that a reference reaches, and the reference itself."""
    if "_cells" not in vars(t):
        found: dict[Path, Leaf] = {(): Leaf(t)}
        for position, leaf in enumerate(leaf for held in t.types for leaf in layout(held)):
            inner = cells(leaf.type) if isinstance(leaf.type, ObjectType) else {(): leaf}
            found.update({(position, *path): cell for path, cell in inner.items()})
            if len(found) > 2 * MAX_VALUES:
                raise limits.LimitError(f"a {t} holds over {MAX_VALUES} values: use an array")
        vars(t)["_cells"] = found
    return vars(t)["_cells"]


def places(t: ObjectType) -> dict[Path, ObjectType]:
    """Return the objects that a reference reaches."""
    return {path: cell.type for path, cell in cells(t).items() if isinstance(cell.type, ObjectType)}


def _below(origins: Origins, start: Path) -> Origins:
    return {path[len(start) :]: m for path, m in origins.items() if path[: len(start)] == start}


def _union(first: Origins, second: Origins) -> Origins:
    return (
        first if first is second else second | {p: m | second.get(p, 0) for p, m in first.items()}
    )


def _meet(first: State | None, second: State | None) -> State | None:
    if first is None or second is None:
        return second if first is None else first
    return second | {slot: _union(own, second.get(slot, own)) for slot, own in first.items()}


class LiveReferences(LivePointers):
    def among(self, atoms: list) -> list:
        return list(filter(is_reference, atoms))


@dataclass
class Summary:
    """What a call does, in the origins of the function that is called."""

    #: For each given object and each atom of it that may be written, what it may then refer to.
    written: dict[tuple[int, int], Origins] = field(default_factory=dict)
    results: dict[int, Origins] = field(default_factory=dict)
    #: The origins of the two sides of each ``is``, and their class.
    compared: set[tuple[int, int, type]] = field(default_factory=set)
    makes_objects: bool = False


@dataclass
class Given:
    """An object that a function is given, and a slot that refers to it throughout."""

    position: int  # of the parameter
    path: Path
    slot: ir.Slot


class Aliases:
    """The analysis of one function. ``analyses`` has those of the functions that it calls."""

    def __init__(self, function: ir.Function, analyses: dict[ir.Function, Aliases]) -> None:
        self.function, self.analyses, self.summary = function, analyses, Summary()
        self.given = [
            Given(position, path, ir.Slot(t, param.name) if path else param)
            for position, param in enumerate(function.params)
            if is_reference(param)
            for path, t in places(param.type).items()
        ]
        self._any_given = (2 << len(self.given)) - 2
        self._held = {given.slot for given in self.given}
        self.liveness = LiveReferences()
        self.liveness.block(function.body, 0)
        #: What is live before each write and each call.
        self.before: dict[ir.Stmt, State] = {}
        self._latest: dict[ir.Stmt, int] = {}
        self._heads: dict[ir.Stmt, State | None] = {}
        self._exits: dict[ir.Stmt, State | None] = {}
        self._leaving: State | None = None

    def run(self) -> bool:
        """Follow the function's flow, and say whether its summary has changed."""
        old = self.summary
        self._next = Summary(*map(copy.copy, vars(old).values()))
        roots: dict[int, Origins] = {}
        for number, given in enumerate(self.given):
            roots.setdefault(given.position, {})[given.path] = 2 << number
        start = {given.slot: _below(roots[given.position], given.path) for given in self.given}
        self._block(self.function.body, start)
        for number, position in self._next.written:
            final = (self._leaving or {}).get(self.given[number].slot, {})
            self._next.written[number, position] = _below(final, (position,))
        self.summary = self._next
        return self.summary != old

    def is_live_around_a_loop(self, slot: ir.Slot) -> bool:
        return slot in self._held or self._is_among(slot, self._around_loops)

    @functools.cached_property
    def _around_loops(self) -> int:
        return functools.reduce(int.__or__, self.liveness.heads.values(), 0)

    def _is_among(self, slot: ir.Slot, live: int) -> bool:
        return slot in self.liveness.bits and bool(live >> self.liveness.bits[slot] & 1)

    def aliases(self, state: State, target: int, t: ObjectType) -> Iterator[tuple[ir.Slot, Path]]:
        """Yield each place that may refer to an object of this type from these origins."""
        if target & self._any_given:  # A caller may pass one object twice.
            target |= self._any_given
        for slot, origins in state.items():
            for path, mask in origins.items():
                if mask & target and cells(slot.type)[path].type is t:
                    yield slot, path

    def _block(self, block: ir.Block, state: State | None) -> State | None:
        """Return the state after the block, or None if it is never left at its end."""
        for stmt in block:
            if state is None:
                break
            match stmt:
                case ir.If():
                    state = _meet(*[self._block(arm, dict(state)) for arm in stmt.blocks])
                case ir.Loop() | ir.For():
                    state = self._loop(stmt, state)
                case ir.Jump():
                    ends = self._exits if isinstance(stmt, ir.Break) else self._heads
                    ends[stmt.target], state = _meet(ends.get(stmt.target), state), None
                case ir.Return():
                    self._return(stmt, state)
                    state = None
                case ir.Call():
                    state = self._call(stmt, state)
                case ir.Op():
                    state = self._operate(stmt, state)
        return state

    def _loop(self, loop: ir.Stmt, state: State) -> State | None:
        head, self._heads[loop] = None, _meet(self._heads.get(loop), state)
        while head != self._heads[loop]:
            head = self._heads[loop]
            end = self._block(loop.blocks[0], dict(head or {}))
            self._heads[loop] = _meet(self._heads[loop], end)
        after = self._block(loop.blocks[1], dict(head or {})) if loop.blocks[1:] else None
        found = _meet(after, self._exits.get(loop))
        return found and dict(found)

    def _return(self, stmt: ir.Return, state: State) -> None:
        self._leaving = _meet(self._leaving, {slot: state[slot] for slot in self._held})
        for position, atom in enumerate(stmt.args):
            if is_reference(atom):
                earlier = self._next.results.get(position, {})
                self._next.results[position] = _union(earlier, _of(state, atom))

    def _live(self, stmt: ir.Stmt, state: State) -> State:
        live = self.liveness.before[stmt]
        return {s: o for s, o in state.items() if s in self._held or self._is_among(s, live)}

    def _age(self, stmt: ir.Stmt, state: State) -> tuple[State, int]:
        """Return the state as the statement makes new objects, and the origin of those."""
        self._next.makes_objects = True
        latest = self._latest.setdefault(stmt, 2 << len(self.given) + 2 * len(self._latest))

        def aged(mask: int) -> int:
            return mask ^ latest | latest << 1 if mask & latest else mask

        return {s: {p: aged(m) for p, m in o.items()} for s, o in state.items()}, latest

    def _operate(self, op: ir.Op, state: State) -> State:
        name = operation(op)
        if name in (structs.NEW, structs.COPY_OF_HOST):
            state, latest = self._age(op, self._live(op, state))
            made: Origins = {(): latest if name == structs.NEW else _HOST}
            for position, atom in enumerate(op.args):
                made |= {(position, *path): m for path, m in _of(state, atom).items()}
            state[op.dests[0]] = made
        elif name == structs.GET:
            source = _of(state, op.args[0])
            for position, dest in enumerate(op.dests, op.opcode.detail):
                if is_reference(dest):
                    state[dest] = _below(source, (position,))
        elif name == structs.SET:
            self.before[op] = state = self._live(op, state)
            target, *atoms = op.args
            for position, atom in enumerate(atoms, op.opcode.detail):
                mask, value = _of(state, target).get((), 0), _of(state, atom)
                state = self._write(op, state, mask, target.type, position, value)
            state = dict(state)
        elif name == structs.SAME:
            first, second = (_of(state, arg).get((), 0) for arg in op.args)
            self._compare(op, first, second, op.args[0].type.cls)
        elif op.opcode in (oc.COPY, oc.SELECT) and is_reference(op.dests[0]):
            state[op.dests[0]] = functools.reduce(_union, [_of(state, arg) for arg in op.args])
        return state

    def _refusal(self, stmt: ir.Stmt, error: TypingError) -> TypingError:
        error.frames.append(self.function.source.frame(stmt.line))
        return error

    def _compare(self, stmt: ir.Stmt, first: int, second: int, cls: type) -> None:
        if first & second & _HOST:
            raise self._refusal(stmt, unknown_identity(cls))
        outside = self._any_given | _HOST
        self._next.compared.add((first & outside, second & outside, cls))

    def _write(
        self, stmt: ir.Stmt, state: State, target: int, t: ObjectType, position: int, value: Origins
    ) -> State:
        if target & _HOST:
            raise self._refusal(stmt, unseen_write(t.cls))
        for number in _bits(target & self._any_given):
            self._next.written.setdefault((number - 1, position), {})
        changed = dict(state)
        for slot, start in self.aliases(state, target, t) if value else ():
            reached = {(*start, position, *path): mask for path, mask in value.items()}
            changed[slot] = _union(changed[slot], reached)
        return changed

    def _call(self, call: ir.Call, state: State) -> State:
        callee, latest = self.analyses[call.callee], 0
        state = self._live(call, state)
        if callee.summary.makes_objects:
            state, latest = self._age(call, state)
        self.before[call] = state
        passed = [_of(state, call.args[g.position]).get(g.path, 0) for g in callee.given]

        def translated(mask: int) -> int:
            found = mask & _HOST | (latest if mask >> len(passed) + 1 else 0)
            for number in _bits(mask & callee._any_given):
                found |= passed[number - 1]
            return found

        def here(origins: Origins) -> Origins:
            return {path: translated(mask) for path, mask in origins.items()}

        for first, second, cls in callee.summary.compared:
            self._compare(call, translated(first), translated(second), cls)
        for (number, position), value in list(callee.summary.written.items()):
            t = callee.given[number].slot.type
            state = self._write(call, state, passed[number], t, position, here(value))
        results = callee.summary.results.items()
        return state | {call.dests[position]: here(origins) for position, origins in results}


def _of(state: State, atom: ir.Atom) -> Origins:
    return state.get(atom, {})  # type: ignore[arg-type]


def _bits(mask: int) -> Iterable[int]:
    return (number for number in range(mask.bit_length()) if mask >> number & 1)


def analyse(functions: list[ir.Function]) -> dict[ir.Function, Aliases]:
    """Return the analysis of each function. They come in ``call_order``."""
    analyses: dict[ir.Function, Aliases] = {}
    for function in functions:
        analyses[function] = Aliases(function, analyses)
    recurses = any(function.recursive for function in functions)
    while sum(analysis.run() for analysis in analyses.values()) and recurses:
        pass
    return analyses
