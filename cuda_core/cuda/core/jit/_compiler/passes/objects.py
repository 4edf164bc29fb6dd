"""Puts the fields of objects into slots, so that they live in registers as other values do.

A reference becomes a number that tells its object from others, and a copy of all that it reaches.
A write goes to every live copy: at once where that is the reference written through, and after a
comparison of the numbers where it may be the same object. A function returns the fields that it
may have written of the objects that it was given, and its caller writes them in turn.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import Atom, Slot
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import structs
from cuda.core.jit._compiler.lowering.structs import ObjectType
from cuda.core.jit._compiler.lowering.values import index, zero
from cuda.core.jit._compiler.passes.object_aliases import (
    Aliases,
    Path,
    State,
    analyse,
    cells,
    is_reference,
    operation,
)
from cuda.core.jit.types import Type, boolean, int64


def flatten_objects(functions: list[ir.Function]) -> None:
    analyses = analyse(functions)
    rewriters = {function: _Rewriter(analysis) for function, analysis in analyses.items()}
    for rewriter in rewriters.values():
        rewriter.rewrite(rewriters)


def _flat(t: Type) -> list[Type]:
    """Return the types of the slots that stand for one of this type."""
    if not isinstance(t, ObjectType):
        return [t]
    return [int64 if isinstance(cell.type, ObjectType) else cell.type for cell in cells(t).values()]


class _Rewriter:
    def __init__(self, aliases: Aliases) -> None:
        self.aliases, self.function = aliases, aliases.function
        self.copies: dict[Atom, dict[Path, Atom]] = {}
        self.block: ir.Block = []
        self.line = self.function.source.first_line
        #: The number of the next object. Objects that never meet may share one.
        self.counter = Slot(int64, "objects", carried=True)
        crossing = [*(param.type for param in self.function.params), *self.function.results]
        shows_objects = any(isinstance(t, ObjectType) for t in crossing)
        self.shares_counter = shows_objects and aliases.summary.makes_objects
        #: The atoms of given objects that it returns after its results.
        self.written = sorted(aliases.summary.written)

    def rewrite(self, others: dict[ir.Function, _Rewriter]) -> None:
        function, self.others = self.function, others
        self.enter()
        function.body = self.block + self.rewritten(function.body)
        function.results = [part for t in function.results for part in _flat(t)]
        function.results += [atom.type for atom in self.handed_back()]

    def enter(self) -> None:
        """Replace the parameters, and copy them to slots that can be assigned."""
        old, params = self.function.params, []
        for param in old:
            if is_reference(param):
                given = [Slot(s.type, s.name, s.role) for s in self.slots(param)]
                self.copy(self.atoms(param), given)
                params += given
            else:
                params.append(param)
        for held in self.aliases.given:
            if held.path:
                self.copy(self.atoms(held.slot), self.atoms(old[held.position], held.path))
        if self.shares_counter:
            params.append(Slot(int64, "objects"))
        if self.aliases.summary.makes_objects:
            self.copy([self.counter], [params[-1] if self.shares_counter else index(1)])
        self.function.params = params

    def handed_back(self) -> list[Atom]:
        given = self.aliases.given
        fields = [a for number, at in self.written for a in self.atoms(given[number].slot, (at,))]
        return fields + [self.counter] * self.shares_counter

    def copy_of(self, reference: Atom) -> dict[Path, Atom]:
        if reference not in self.copies:
            found: dict[Path, Atom] = {}
            t = reference.type
            for (path, cell), part in zip(cells(t).items(), _flat(t), strict=True):
                if isinstance(reference, Slot):
                    name = ".".join([reference.name or "object", *map(str, path)])
                    is_carried = self.aliases.is_live_around_a_loop(reference)
                    found[path] = Slot(part, name, cell.role, carried=is_carried)
                else:  # It stands in for None.
                    found[path] = zero(part)
            self.copies[reference] = found
        return self.copies[reference]

    def atoms(self, atom: Atom, start: Path = ()) -> list[Atom]:
        """Return what stands for an atom, or for the part of an object at this path."""
        if not is_reference(atom):
            return [atom]
        return [a for path, a in self.copy_of(atom).items() if path[: len(start)] == start]

    def all_atoms(self, atoms: Iterable[Atom]) -> list[Atom]:
        return [part for atom in atoms for part in self.atoms(atom)]

    def slots(self, *slots: Slot) -> list[Slot]:
        return self.all_atoms(slots)  # type: ignore[return-value]

    def op(self, opcode: ir.Opcode, dest: Slot, *args: Atom) -> Slot:
        self.block.append(ir.Op(self.line, [dest], list(args), opcode=opcode))
        return dest

    def copies_of(self, dests: Sequence[Atom], sources: Sequence[Atom]) -> Iterator[ir.Stmt]:
        for dest, source in zip(dests, sources, strict=True):
            assert isinstance(dest, Slot)
            yield ir.Op(self.line, [dest], [source], opcode=oc.COPY)

    def copy(self, dests: Sequence[Atom], sources: Sequence[Atom]) -> None:
        self.block += self.copies_of(dests, sources)

    def rewritten(self, block: ir.Block) -> ir.Block:
        outer, self.block = self.block, []
        for stmt in block:
            self.line = stmt.line
            if isinstance(stmt, ir.Call):
                self.call(stmt)
            elif isinstance(stmt, ir.Op) and any(map(is_reference, [*stmt.args, *stmt.dests])):
                self.operate(stmt)
            else:
                if isinstance(stmt, ir.Return):
                    stmt.args = self.all_atoms(stmt.args) + self.handed_back()
                for inner in stmt.blocks:
                    inner[:] = self.rewritten(inner)
                self.block.append(stmt)
        made, self.block = self.block, outer
        return made

    def operate(self, op: ir.Op) -> None:
        name, dests, start = operation(op), self.slots(*op.dests), op.opcode.detail
        if name in (structs.NEW, structs.COPY_OF_HOST):
            self.copy(dests, [self.counter, *self.all_atoms(op.args)])
            self.op(oc.ADD, self.counter, self.counter, index(1))
        elif name == structs.GET:
            for position, dest in enumerate(op.dests, start):
                self.copy(self.atoms(dest), self.atoms(op.args[0], (position,)))
        elif name == structs.SET:
            target, *atoms = op.args
            values = {position: self.atoms(a) for position, a in enumerate(atoms, start)}
            self.write(self.state(op), target, (), self.atoms(target)[0], values, is_intact=True)
        elif name == structs.SAME:
            self.op(oc.EQ, dests[0], *(self.atoms(arg)[0] for arg in op.args))
        elif op.opcode is oc.SELECT:
            truth, *choices = op.args
            arms = tuple(list(self.copies_of(dests, self.atoms(choice))) for choice in choices)
            self.block.append(ir.If(self.line, [], [truth], arms))
        else:
            assert op.opcode is oc.COPY, f"{op.opcode.name} cannot take an object"
            self.copy(dests, self.atoms(op.args[0]))

    def state(self, stmt: ir.Stmt) -> State:
        return self.aliases.before.get(stmt, {})

    def write(
        self,
        state: State,
        root: Atom,
        path: Path,
        number: Atom,
        values: dict[int, list[Atom]],
        is_intact: bool,
    ) -> None:
        """Write to the object that had this place, which it still has if ``is_intact``."""
        origins = state.get(root, {}).get(path, 0)  # type: ignore[arg-type]
        sources = [atom for atoms in values.values() for atom in atoms]
        for slot, place in self.aliases.aliases(state, origins, cells(root.type)[path].type):
            dests = [atom for position in values for atom in self.atoms(slot, (*place, position))]
            if is_intact and slot is root and place == path:
                self.copy(dests, sources)
            else:
                same = self.op(oc.EQ, Slot(boolean), self.copy_of(slot)[place], number)
                arms = list(self.copies_of(dests, sources)), list[ir.Stmt]()
                self.block.append(ir.If(self.line, [], [same], arms))

    def call(self, call: ir.Call) -> None:
        callee, args, results = self.others[call.callee], call.args, call.dests
        given = callee.aliases.given
        changes: dict[int, dict[int, list[Atom]]] = {}
        returned: list[Slot] = []
        for number, position in callee.written:
            dests = [Slot(a.type) for a in callee.atoms(given[number].slot, (position,))]
            changes.setdefault(number, {})[position] = list(dests)
            returned += dests
        # One of the writes may put another object in the place of one that is yet to be written.
        numbers = {
            n: self.op(oc.COPY, Slot(int64), self.copy_of(args[given[n].position])[given[n].path])
            for n in changes
        }
        counter = [self.counter] * callee.shares_counter
        call.args = self.all_atoms(args) + counter
        call.dests = self.slots(*results) + returned + counter
        self.block.append(call)
        if call.callee.result_type is None:
            return
        moves_objects = any(callee.aliases.summary.written.values())
        for number, values in changes.items():
            root, path = args[given[number].position], given[number].path
            is_intact = not path or not moves_objects
            self.write(self.state(call), root, path, numbers[number], values, is_intact)
