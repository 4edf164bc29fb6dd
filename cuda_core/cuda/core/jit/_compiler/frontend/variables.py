"""What each name holds at the current point, and how paths that meet agree on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.limits import LimitError
from cuda.core.jit._compiler.lowering import probes
from cuda.core.jit._compiler.lowering.builder import Builder, PathEnds
from cuda.core.jit._compiler.lowering.unit import Unit
from cuda.core.jit._compiler.lowering.values import Value, join_values, machine_types, named_slots
from cuda.core.jit._typing import numbers
from cuda.core.jit._typing.compounds import OWNER
from cuda.core.jit._typing.protocol import Conflict, layout
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import CPointer, Scalar, Type, int64, uint64


@dataclass(eq=False, slots=True, repr=False)
class Edge:
    """A path on its way to a join. Conversions go at the end of ``block``, then ``jump``."""

    block: ir.Block
    line: int
    values: dict[str, Value | None]
    result: Value | None = None
    jump: ir.Stmt | None = None


class Variables(Builder):
    def __init__(self, unit: Unit, function: ir.Function) -> None:
        super().__init__(unit, function)
        #: A name's atoms are constants, parameters, or the slots of that name and type.
        self.env: dict[str, Value | None] = {}
        self.slots: dict[tuple[str, Type], tuple[ir.Slot, ...]] = {}
        #: An error only ends its path: it may be gone when a loop or a recursion is typed again.
        self.errors: list[TypingError] = []
        #: Names that were signed on one path and a uint64 on another, with the type to follow.
        self.clashed: dict[str, Type] = {}
        self._unassigned: dict[TypingError, str] = {}
        self._folded: set[str] = set()  # what is assigned under constant conditions

    def read_unassigned(self, name: str) -> NoReturn:
        """End a path on which Python would raise. Programs hold such paths, and never take them."""
        error = TypingError(f"the variable {name!r} is read before it is assigned")
        self._unassigned[error] = name
        self.throw(UnboundLocalError, error.reason)
        raise error

    def lasting_errors(self) -> list[TypingError]:
        """Return the errors, less those about a variable that some other path assigns."""
        assigned = {name for name, _ in self.slots} | self._folded
        return [e for e in self.errors if self._unassigned.get(e) not in assigned]

    def slots_of(self, name: str, t: Type) -> tuple[ir.Slot, ...]:
        if (name, t) not in self.slots:
            self.slots[name, t] = tuple(named_slots(name, t))
        return self.slots[name, t]

    def store(self, name: str, value: Value, keep: Sequence[bool] | None = None) -> Value:
        """Copy a value to the name's slots, but for the atoms to ``keep`` (or else constants)."""
        if self.unit.labels:
            probes.name_arrays(self, value, name)
        slots = self.slots_of(name, value.type)
        moved = {id(a) for a, s in zip(value.atoms, slots, strict=True) if a is not s}
        if not moved.isdisjoint(map(id, slots)):
            value = self.snapshot(value)
        atoms = list(value.atoms)
        for position, slot in enumerate(slots):
            atom = atoms[position]
            if not (keep[position] if keep else isinstance(atom, ir.Const)):
                if atom is not slot:
                    self.assign(slot, atom)
                atoms[position] = slot
            if self.unit.shows_variables and not keep and isinstance(slot.type, Scalar | CPointer):
                self.emit(oc.show(slot.name, slot.type), [], atoms[position])
        return Value(value.type, tuple(atoms))

    def drop(self, old: Value | None, new: Value | None) -> None:
        """Release the arrays that a name held in slots which its new value does not use."""
        for atom in old.atoms if old else ():
            held = atom.type is OWNER and isinstance(atom, ir.Slot)
            if held and atom not in self.function.params and not (new and atom in new.atoms):
                self.emit(oc.RELEASE, [], atom)

    def attempt(self, build: Callable[[], object]) -> bool:
        """Build one path, and say whether control reaches its end."""
        try:
            build()
            return True
        except PathEnds:
            return False
        except TypingError as error:
            error.frames.append(self.function.source.frame(self.line))
            if isinstance(error, LimitError):
                raise Fatal(error) from None
            self.errors.append(error)
            return False

    def edge(self, names: Iterable[str], jump: ir.Stmt | None = None) -> Edge:
        return Edge(self.block, self.line, {n: self.env.get(n) for n in names}, jump=jump)

    def branch(
        self,
        truth: ir.Atom,
        arms: tuple[Callable[[], Value | None], Callable[[], Value | None]],
        assigned: Sequence[str] = (),
        live: Sequence[str] = (),
    ) -> Value | None:
        """Build an if with two arms, join the names that are live, and return the arms' value."""
        if isinstance(truth, ir.Const):
            self._folded.update(assigned)
            return arms[not truth.value]()
        stmt = ir.If(self.line, [], [truth], ([], []))
        self.block.append(stmt)
        before = {name: self.env.get(name) for name in assigned}
        edges: list[Edge] = []
        for block, arm in zip(stmt.blocks, arms, strict=True):

            def build(arm: Callable[[], Value | None] = arm) -> None:
                result = arm()
                edges.append(self.edge(live))
                edges[-1].result = result

            with self.inside(block):
                self.attempt(build)
            self.env.update(before)
            self.line = stmt.line
        self.join(edges, live)
        results = [edge.result for edge in edges if edge.result]
        if len(results) < 2:
            return results[0] if results else None
        t = join_values(results)
        if isinstance(t, Conflict):
            raise TypingError(f"this expression is {t}")
        slots = tuple(self.temporary(part) for part in machine_types(t))
        for edge, result in zip(edges, results, strict=True):
            with self.inside(edge.block):
                for slot, atom in zip(slots, self.convert(result, t, True).atoms, strict=True):
                    self.assign(slot, atom)
        return Value(t, slots)

    def joined_type(self, name: str, values: Sequence[Value]) -> Type:
        t = join_values(values)
        if isinstance(t, Conflict) and any(value.type is uint64 for value in values):
            self.clashed[name] = uint64
        elif t is int64 and any(value.type in numbers.NEVER_WRAPPED for value in values):
            self.clashed.setdefault(name, numbers.WITH_LITERAL)
        return t

    def join(self, edges: Sequence[Edge], names: Iterable[str]) -> None:
        """Go on from where these paths meet."""
        if not edges:
            raise PathEnds
        for name in names:
            values = [edge.values[name] for edge in edges]
            first = values[0]
            if all(value is first for value in values):
                self.env[name] = first
                continue
            defined = [value for value in values if value]
            t = self.joined_type(name, defined)
            keep = [False] * len(layout(t))
            if all(value and value.type is t for value in values):
                columns = zip(*(value.atoms for value in defined), strict=True)
                keep = [all(ir.same(atom, column[0]) for atom in column) for column in columns]
            for edge in edges:
                self.env[name] = self.settle(edge, name, t, keep) or self.env.get(name)
        for edge in edges:
            if edge.jump:
                edge.block.append(edge.jump)

    def settle(self, edge: Edge, name: str, t: Type, keep: Sequence[bool] = ()) -> Value | None:
        """At the end of the edge, put the name's value in the slots for type ``t``."""
        old = edge.values[name]
        if old is None or isinstance(t, Conflict):
            return old and Value(t)
        line, self.line = self.line, edge.line
        with self.inside(edge.block):
            new = self.store(name, self.convert(old, t, True), keep or [False] * len(layout(t)))
            self.drop(old, new)
        self.line = line
        return new


class Fatal(BaseException):
    """Carries a LimitError past the handlers that would only end a path."""

    def __init__(self, error: LimitError) -> None:
        self.error = error
