"""Follows pointers back to where they come from: a parameter, or declared storage."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import CPointer, boolean, voidptr

#: An origin of each pointer into the shared memory of another block.
ANOTHER_BLOCK = ir.Storage("cluster", boolean, 0, 1)


@dataclass(repr=False)
class Summary:
    """The origins, parameters or Storage, that a function may write, and that it may return."""

    written: set[object] = field(default_factory=set)
    returned: dict[int, set[object]] = field(default_factory=dict)
    #: Operations that fault in some spaces, each with the only origins that its pointer can have.
    demands: set[tuple[ir.Function, ir.Op, frozenset[object]]] = field(default_factory=set)
    #: Sets of origins between which some pointer chooses at run time.
    choices: set[frozenset[object]] = field(default_factory=set)
    origins_of: Callable[[list[ir.Atom]], set[object]] = field(default=set, compare=False)


def pointers_among(atoms: list) -> list:
    return [atom for atom in atoms if isinstance(atom.type, CPointer)]


def escapes(op: ir.Op) -> bool:
    """Say whether it makes an integer of an address, to which anything may then happen."""
    if op.opcode is not oc.CAST or not pointers_among(op.args):
        return False
    return not pointers_among(op.dests) and op.dests[0].type is not boolean


def written_through(op: ir.Op) -> list[ir.Atom]:
    """Return the pointers among its operands through which memory may be written."""
    if not escapes(op) and op.opcode.effect is not ir.Effect.WRITE:
        return []
    if (only := op.opcode.written_operands) is not None:
        return pointers_among([op.args[position] for position in only])
    return pointers_among(op.args)[: 1 if op.opcode.writes_only_first else None]


def summarise(function: ir.Function, summaries: dict[ir.Function, Summary]) -> Summary:
    feeds: dict[ir.Atom, list[ir.Atom]] = defaultdict(list)  # a slot, and what it is made from
    written: list[ir.Atom] = []
    returned: dict[int, list[ir.Atom]] = defaultdict(list)
    demands: list[tuple[ir.Function, ir.Op, list[ir.Atom]]] = []
    chosen: list[list[ir.Atom]] = []  # between these, in some callee
    for stmt in ir.walk(function.body):
        given = pointers_among(stmt.args)
        if not given:
            continue
        if isinstance(stmt, ir.Return):
            for position, arg in enumerate(stmt.args):
                returned[position] += pointers_among([arg])
        elif isinstance(stmt, ir.Call):
            summary = summaries.get(stmt.callee) or Summary()
            passed = dict(zip(stmt.callee.params, stmt.args, strict=False))
            written += [arg for param, arg in passed.items() if param in summary.written]
            for position, origins in summary.returned.items():
                feeds[stmt.dests[position]] += [a for p, a in passed.items() if p in origins]
                others = origins.difference(stmt.callee.params)
                feeds[stmt.dests[position]] += [ir.Const(voidptr, other) for other in others]
            for owner, op, only in summary.demands:
                demands.append((owner, op, [a for p, a in passed.items() if p in only]))
            for choice in summary.choices:
                chosen.append([a for p, a in passed.items() if p in choice])
                chosen[-1] += [ir.Const(voidptr, x) for x in choice.difference(stmt.callee.params)]
        elif isinstance(stmt, ir.Op):
            if stmt.opcode.faults_in:
                demands.append((function, stmt, given[:1]))
            for dest in pointers_among(stmt.dests):
                feeds[dest] += given
            if stmt.opcode is oc.CLUSTER_MAP:
                feeds[stmt.dests[0]].append(ir.Const(voidptr, ANOTHER_BLOCK))
            written += written_through(stmt)

    def origins_of(atoms: list[ir.Atom]) -> set[object]:
        """Return parameters and constants, and None for memory that came from anywhere else."""
        seen, work = set(), list(atoms)
        while work:
            atom = work.pop()
            if atom not in seen:
                seen.add(atom)
                work += feeds.get(atom, ())
        return {
            atom.value if isinstance(atom, ir.Const) else atom if atom in function.params else None
            for atom in seen
            if not feeds.get(atom)
        }

    open_demands = set()
    for owner, op, atoms in demands:
        origins = origins_of(atoms)
        params = frozenset(origins.intersection(function.params))
        spaces = [getattr(origin, "space", "") for origin in origins - params]
        if all(space in op.opcode.faults_in for space in spaces):
            if params:
                open_demands.add((owner, op, params))
            elif spaces:
                space = min(spaces).replace("dynamic", "shared")
                error = TypingError(f"a GPU cannot do this to a {space} array")
                error.frames.append(owner.source.frame(op.line))
                raise error

    results = {i: origins_of(atoms) for i, atoms in returned.items() if atoms}
    chosen += [[slot] for slot, sources in feeds.items() if len(sources) > 1]
    chosen += [atoms for atoms in returned.values() if len(atoms) > 1]
    groups = (frozenset(origins_of(group)) for group in _connected(chosen, feeds))
    choices = {origins for origins in groups if len(origins) > 1}
    return Summary(origins_of(written), results, open_demands, choices, origins_of)


def _connected(
    groups: list[list[ir.Atom]], feeds: dict[ir.Atom, list[ir.Atom]]
) -> Iterator[list[ir.Atom]]:
    """Yield the groups, grown by all that their pointers feed or are fed by, and then merged."""
    if not groups:
        return
    neighbours: dict[ir.Atom, list[ir.Atom]] = defaultdict(list)
    links = [(slot, source) for slot, sources in feeds.items() for source in sources]
    for one, other in itertools.chain(links, *map(itertools.pairwise, groups)):
        neighbours[one].append(other)
        neighbours[other].append(one)
    seen: set[ir.Atom] = set()
    for group in groups:
        found, work = [], list(group)
        while work:
            if (atom := work.pop()) not in seen:
                seen.add(atom)
                found.append(atom)
                work += neighbours[atom]
        yield found


def locals_among_other_memory(summaries: dict[ir.Function, Summary]) -> set[ir.Storage]:
    """Return each local array that some pointer may hold instead of memory of another kind."""
    found: set[ir.Storage] = set()
    for summary in summaries.values():
        for origins in summary.choices:
            local = {x for x in origins if isinstance(x, ir.Storage) and x.space == "local"}
            if local != origins:
                found |= local
    return found


def summarise_all(functions: list[ir.Function]) -> dict[ir.Function, Summary]:
    """Return the summary of each function, with what its recursive calls add.

    Refuses an operation whose pointer is certain to be into a space where it faults.
    """
    summaries: dict[ir.Function, Summary] = {}
    while True:
        before = dict(summaries)
        for function in functions:
            summaries[function] = summarise(function, summaries)
        if summaries == before or not any(function.recursive for function in functions):
            fixed = {x for each in summaries.values() for x in each.written if isinstance(x, int)}
            summaries[functions[-1]].written |= fixed  # The addresses of captured arrays.
            return summaries


def used_after_a_write(function: ir.Function, summary: Summary) -> set[object]:
    """Return the origins of the pointers that a thread may use once it has begun to write."""

    def writes(stmt: ir.Stmt) -> bool:
        if isinstance(stmt, ir.Op):
            return stmt.opcode.effect is ir.Effect.WRITE and bool(pointers_among(stmt.args))
        if isinstance(stmt, ir.Loop | ir.For):
            return any(writes(s) for s in ir.walk(stmt.blocks[0]) if not s.blocks)
        return isinstance(stmt, ir.Call) and bool(pointers_among(stmt.args))

    later = itertools.dropwhile(lambda stmt: not writes(stmt), ir.walk(function.body))
    used = (s for s in later if not isinstance(s, ir.Op) or s.opcode.effect)
    return summary.origins_of([arg for stmt in used for arg in pointers_among(stmt.args)])
