"""Follows pointers back to where they come from: a parameter, or declared storage."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from dataclasses import dataclass, field

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler import opcodes as oc
from cuda.core.jit._compiler.rules.memory import WRITES_FIRST
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import CPointer, boolean, voidptr


@dataclass
class _Summary:
    """The origins, parameters or Storage, that a function may write, and that it may return."""

    written: set[object] = field(default_factory=set)
    returned: dict[int, set[object]] = field(default_factory=dict)
    #: Operations that fault in some spaces, each with the only origins that its pointer can have.
    demands: set[tuple[ir.Function, ir.Op, frozenset[object]]] = field(default_factory=set)


def _pointers(atoms: list) -> list:
    return [atom for atom in atoms if isinstance(atom.type, CPointer)]


def _summarise(function: ir.Function, summaries: dict[ir.Function, _Summary]) -> _Summary:
    feeds: dict[ir.Atom, list[ir.Atom]] = defaultdict(list)  # a slot, and what it is made from
    written: list[ir.Atom] = []
    returned: dict[int, list[ir.Atom]] = defaultdict(list)
    demands: list[tuple[ir.Function, ir.Op, list[ir.Atom]]] = []
    for stmt in ir.walk(function.body):
        given = _pointers(stmt.args)
        if not given:
            continue
        if isinstance(stmt, ir.Return):
            for position, arg in enumerate(stmt.args):
                returned[position] += _pointers([arg])
        elif isinstance(stmt, ir.Call):
            summary = summaries.get(stmt.callee, _Summary())
            passed = dict(zip(stmt.callee.params, stmt.args, strict=False))
            written += [arg for param, arg in passed.items() if param in summary.written]
            for position, origins in summary.returned.items():
                feeds[stmt.dests[position]] += [a for p, a in passed.items() if p in origins]
                others = origins.difference(stmt.callee.params)
                feeds[stmt.dests[position]] += [ir.Const(voidptr, other) for other in others]
            for owner, op, only in summary.demands:
                demands.append((owner, op, [a for p, a in passed.items() if p in only]))
        elif isinstance(stmt, ir.Op):
            if stmt.opcode.faults_in:
                demands.append((function, stmt, given[:1]))
            made = _pointers(stmt.dests)
            for dest in made:
                feeds[dest] += given
            # Once an address has become an integer, anything may happen to it.
            escapes = stmt.opcode is oc.CAST and not made and stmt.dests[0].type is not boolean
            if escapes or stmt.opcode.effect is ir.Effect.WRITE:
                written += given[:1] if stmt.opcode in WRITES_FIRST else given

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
    return _Summary(origins_of(written), results, open_demands)


def written_parameters(functions: list[ir.Function]) -> set[object]:
    """Return the parameters of the last function through which it may write.

    Refuses an operation whose pointer is certain to be into a space where it faults.
    """
    summaries: dict[ir.Function, _Summary] = {}
    while True:
        before = dict(summaries)
        for function in functions:
            summaries[function] = _summarise(function, summaries)
        if summaries == before or not any(function.recursive for function in functions):
            return summaries[functions[-1]].written


def hoist_returned_locals(functions: list[ir.Function]) -> None:
    """Let a function return its cuda.local.array: each call site supplies the memory."""
    if not any(isinstance(t, CPointer) for function in functions for t in function.results):
        return
    summaries: dict[ir.Function, _Summary] = {}
    hoisted: dict[ir.Function, dict[ir.Storage, ir.Slot]] = {}
    for function in functions:
        for stmt in ir.walk(function.body):
            for storage, param in hoisted.get(getattr(stmt, "callee", None), {}).items():  # type: ignore[arg-type]
                stmt.args.append(ir.Const(param.type, dataclasses.replace(storage)))
        returned = set().union(*_summarise(function, summaries).returned.values())
        params = hoisted[function] = {}
        for stmt in ir.walk(function.body):
            for position, arg in enumerate(stmt.args):
                if not isinstance(arg, ir.Const) or not isinstance(arg.value, ir.Storage):
                    continue
                storage = arg.value
                if storage.space == "local" and storage in returned:
                    stmt.args[position] = params.setdefault(storage, ir.Slot(arg.type, "result"))
        if params and (function.recursive or function is functions[-1]):
            error = TypingError("this function cannot return a cuda.local.array: use np.empty")
            error.frames.append(function.source.frame(function.source.node.lineno))
            raise error
        function.params += params.values()
        summaries[function] = _summarise(function, summaries)
