"""Puts barriers around a tile's load or store if other code may touch the same array."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.passes.pointers import pointers_among
from cuda.core.jit.tiles import _steps as steps
from cuda.core.jit.tiles._steps import Access, Bound

_SYNCHRONISING = {oc.GRID_SYNC, *oc.COLLECTIVES.values()}


def _origins(functions: list[ir.Function]) -> dict[object, set[object]]:
    """Return, for each pointer, the parameters and constants that it may have been made from."""
    found: dict[object, set[object]] = defaultdict(set)
    flows: dict[object, list[object]] = defaultdict(list)
    for param in pointers_among(functions[-1].params):
        found[param].add(param)
    for function in functions:
        for stmt in ir.walk(function.body):
            given, made = pointers_among(stmt.args), pointers_among(stmt.dests)
            for arg in given:
                if isinstance(arg, ir.Const) and arg is not steps.NO_ARRAY:
                    found[arg].add(
                        "dynamic" if getattr(arg.value, "space", "") == "dynamic" else arg.value
                    )
                flows[arg] += [function] if isinstance(stmt, ir.Return) else made
            if isinstance(stmt, ir.Call):
                flows[stmt.callee] += made
                for arg, param in zip(stmt.args, stmt.callee.params, strict=True):
                    flows[arg].append(param)
            elif not given:
                for dest in made:
                    found[dest].add(None)
    work = list(found)
    while work:
        source = work.pop()
        for dest in flows.get(source, ()):
            if not found[source] <= found[dest]:
                found[dest] |= found[source]
                work.append(dest)
    return found


def _touches(functions: list[ir.Function]) -> Iterator[tuple[Access, list[ir.Atom]]]:
    """Yield the pointers that each access uses. Per-thread code counts as two accesses."""
    reads, writes = Access(False), Access(True)
    for function in functions:
        current = None
        for stmt in ir.walk(function.body):
            if bound := steps.plan_of(stmt, Bound):
                current = bound.access if bound.is_start else None
            if isinstance(stmt, ir.Op) and stmt.opcode.effect:
                own = writes if stmt.opcode.effect is ir.Effect.WRITE else reads
                yield current or own, pointers_among(stmt.args)


def _repeated(functions: list[ir.Function]) -> set[ir.Stmt]:
    """Return the statements that a thread may run more than once."""
    found = {stmt for function in functions[:-1] for stmt in ir.walk(function.body)}
    for stmt in ir.walk(functions[-1].body):
        if isinstance(stmt, ir.For | ir.Loop) and stmt not in found:
            found.update(ir.walk(stmt.blocks[0]))
    return found


def order_accesses(functions: list[ir.Function]) -> bool:
    """Replace the bounds of each access by barriers, or by nothing.

    Returns whether the kernel has barriers, fences or atomics of its own, by which it may order
    accesses to arrays that are one and the same only at launch.
    """
    origins = _origins(functions)
    users: dict[object, set[Access]] = defaultdict(set)
    for access, pointers in _touches(functions):
        for pointer in pointers:
            for origin in origins[pointer]:
                users[origin].add(access)
    for group in users.values():
        writers = [access for access in group if access.is_write]
        for access in group:
            access.is_ordered |= bool(writers) and len(group) > 1

    opcodes = [s.opcode for f in functions for s in ir.walk(f.body) if isinstance(s, ir.Op)]
    is_synchronised = any(
        opcode in _SYNCHRONISING
        or opcode.is_atomic
        or (opcode.family in ("intrinsic", "external") and opcode.effect is ir.Effect.WRITE)
        for opcode in opcodes
    )
    repeated = _repeated(functions)
    for function in functions:
        for block in ir.all_blocks(function):
            block[:] = [made for stmt in block for made in _in_place_of(stmt, stmt in repeated)]
    return is_synchronised


def _in_place_of(stmt: ir.Stmt, is_repeated: bool) -> list[ir.Stmt]:
    if not (bound := steps.plan_of(stmt, Bound)):
        return [stmt]
    barrier = ir.Op(stmt.line, opcode=oc.COLLECTIVES["syncthreads"])
    if bound.access.is_ordered:
        return [barrier]
    if not (bound.access.is_write and bound.is_start and is_repeated):
        return []
    # The tile may overlap one that another warp stored in an earlier round.
    return [steps.operation(stmt.line, "flush", steps.Step("cc_finish_stores()")), barrier]
