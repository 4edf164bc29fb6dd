"""Reference counts for arrays that are allocated in device code.

Each owner slot that is not null holds one reference. Parameters are borrowed and results are
owned. ``insert_counts`` keeps to that literally, and the other passes here remove what it need
not have done. Counts need no atomics, since an array never leaves its thread.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import NULL
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._typing.compounds import OWNER

#: The largest array that is placed among a thread's locals, and how much of them a function gets.
LOCAL_ARRAY_BYTES = 1024
LOCAL_TOTAL_BYTES = 8192
#: How far past a copy to look for the release of its source.
_MOVE_WINDOW = 200


def _owners(atoms: list) -> list[ir.Slot]:
    return [atom for atom in atoms if atom.type is OWNER and isinstance(atom, ir.Slot)]


def _is(stmt: ir.Stmt, opcode: ir.Opcode) -> bool:
    return isinstance(stmt, ir.Op) and stmt.opcode is opcode


def _op(opcode: ir.Opcode, slot: ir.Atom, line: int) -> ir.Op:
    return ir.Op(line, [], [slot], opcode=opcode)


def _in_loops(function: ir.Function) -> set[ir.Stmt]:
    found: set[ir.Stmt] = set()
    for stmt in ir.walk(function.body):
        if stmt in found or isinstance(stmt, ir.Loop | ir.For):
            found.update(inner for block in stmt.blocks for inner in block)
    return found


def allocates(functions: list[ir.Function]) -> bool:
    """Say whether the code can get a reference that is not null."""
    return any(
        isinstance(stmt, ir.Op)
        and (stmt.opcode is oc.ALLOCATE or stmt.opcode.external)
        and _owners(stmt.dests)
        for function in functions
        for stmt in ir.walk(function.body)
    )


def make_small_arrays_local(functions: list[ir.Function]) -> None:
    """Turn an allocation of a small, constant size into a local array, unless it escapes."""
    for function in functions:
        statements = list(ir.walk(function.body))
        small = [s for s in statements if _is(s, oc.ALLOCATE) and isinstance(s.args[0], ir.Const)]
        if not small:
            continue
        sources: dict[ir.Slot, list[ir.Slot]] = defaultdict(list)
        leaving, carried = [], []
        for stmt in statements:
            for dest in _owners(stmt.dests):
                sources[dest] += _owners(stmt.args)
                if dest.carried:
                    carried.append(dest)
            if isinstance(stmt, ir.Return) or (isinstance(stmt, ir.Op) and stmt.opcode.external):
                leaving += _owners(stmt.args)
        escapes, outlives = set(_reach(leaving, sources)), set(_reach(carried, sources))
        repeated, room = _in_loops(function), LOCAL_TOTAL_BYTES
        sizes: dict[ir.Atom, int] = {}
        for stmt in small:
            owner, size = stmt.dests[0], stmt.args[0].value  # type: ignore[union-attr]
            # In a loop there is one place for the array, so the last one must be dead by now.
            shared = stmt in repeated and owner in outlives
            if 0 <= size <= min(LOCAL_ARRAY_BYTES, room) and owner not in escapes and not shared:
                sizes[owner], room = size, room - size
                stmt.opcode, stmt.args = oc.COPY, [NULL]  # type: ignore[attr-defined]
        for stmt in statements:
            if (
                isinstance(stmt, ir.Op)
                and stmt.opcode in (oc.IS_NULL, oc.DATA)
                and stmt.args[0] in sizes
            ):
                t, value = stmt.dests[0].type, False
                if stmt.opcode is oc.DATA:
                    value = ir.Storage(
                        "local", t.dtype, sizes[stmt.args[0]] // t.dtype.itemsize, 16
                    )  # type: ignore[assignment]
                stmt.opcode, stmt.args = oc.COPY, [ir.Const(t, value)]


def _reach(start: list[ir.Slot], edges: dict[ir.Slot, list[ir.Slot]]) -> Iterator[ir.Slot]:
    seen, work = set(), list(start)
    while work:
        slot = work.pop()
        if slot not in seen:
            seen.add(slot)
            work += edges.get(slot, ())
            yield slot


def borrow_views(functions: list[ir.Function]) -> None:
    """Where a slot only ever copies one that outlives it, use that one and count nothing."""
    for function in functions:
        writers: dict[ir.Slot, list[ir.Stmt]] = defaultdict(list)
        released: set[ir.Atom] = set()
        for stmt in ir.walk(function.body):
            for dest in _owners(stmt.dests):
                writers[dest].append(stmt)
            if _is(stmt, oc.RELEASE):
                released.add(stmt.args[0])
        if not writers:
            continue
        repeated = _in_loops(function)
        lenders: dict[Any, ir.Slot] = {}
        for slot, stmts in writers.items():
            given = {lenders.get(arg, arg) for stmt in stmts for arg in _owners(stmt.args)} - {slot}
            if len(given) != 1 or not all(_is(stmt, oc.COPY) for stmt in stmts):
                continue
            lender = given.pop()
            made = writers.get(lender, [])
            renewed = any(stmt in repeated for stmt in made)
            if (
                len(made) <= 1
                and lender not in released
                and not (renewed and (slot.carried or lender.carried))
            ):
                lenders[slot] = lender
        for slot in lenders:
            while lenders[slot] in lenders:
                lenders[slot] = lenders[lenders[slot]]
        for block in ir.all_blocks(function):
            block[:] = [
                stmt
                for stmt in block
                if not (_is(stmt, oc.COPY) and stmt.dests[0] in lenders)
                and not (_is(stmt, oc.RELEASE) and stmt.args[0] in lenders)
            ]
            for stmt in block:
                stmt.args = [lenders.get(arg, arg) for arg in stmt.args]


def drop_counts(functions: list[ir.Function]) -> None:
    """For code that never allocates: every owner is null."""
    for function in functions:
        for block in ir.all_blocks(function):
            block[:] = [stmt for stmt in block if not _is(stmt, oc.RELEASE)]


def insert_counts(functions: list[ir.Function]) -> None:
    for function in functions:
        held: dict[ir.Slot, None] = {}
        for block in ir.all_blocks(function):
            result: ir.Block = []
            for stmt in block:
                # The new reference is taken first, as it may be to the same array as the old.
                if _is(stmt, oc.COPY) or isinstance(stmt, ir.Return):
                    result += [_op(oc.RETAIN, arg, stmt.line) for arg in _owners(stmt.args)]
                for dest in _owners(stmt.dests):
                    held[dest] = None
                    result.append(_op(oc.RELEASE, dest, stmt.line))
                result.append(stmt)
            block[:] = result
        function.exit += [_op(oc.RELEASE, slot, 0) for slot in held]


def make_moves(functions: list[ir.Function]) -> None:
    """Where a reference is copied and then released, hand it over and leave the count alone."""
    for function in functions:
        for block in ir.all_blocks(function):
            gone: set[ir.Stmt] = set()
            after: dict[ir.Stmt, ir.Stmt] = {}
            for position, stmt in enumerate(block):
                if not _is(stmt, oc.RETAIN) or stmt.args[0] in function.params:
                    continue
                source, rest = stmt.args[0], block[position + 1 : position + _MOVE_WINDOW]
                user = next(s for s in rest if not _is(s, oc.RETAIN) and not _is(s, oc.RELEASE))
                if isinstance(user, ir.Return):
                    if user.args.count(source) == 1:
                        result = ir.Slot(OWNER)
                        user.args[user.args.index(source)] = result
                        block[position] = ir.Op(stmt.line, [result], [source], opcode=oc.COPY)
                        after[block[position]] = _op(oc.FORGET, source, stmt.line)
                    continue
                for later in rest[rest.index(user) + 1 :]:
                    if later.blocks or {source, *user.dests} & {*later.args, *later.dests}:
                        if _is(later, oc.RELEASE) and later.args[0] is source and later not in gone:
                            gone |= {stmt, later}
                            after[user] = _op(oc.FORGET, source, stmt.line)
                        break
            block[:] = [
                s for stmt in block if stmt not in gone for s in (stmt, after.get(stmt)) if s
            ]


def drop_null_counts(functions: list[ir.Function]) -> None:
    """Remove each retain and release of a slot that is certain to be null there."""
    for function in functions:
        if function.exit:
            flow = _NonNull()
            flow.block(function.body, flow.mask(function.params))
            flow.block(function.exit, flow.leaving)
            for block in ir.all_blocks(function):
                counts = (oc.RETAIN, oc.RELEASE, oc.FORGET)
                block[:] = [
                    s for s in block if s in flow.needed or getattr(s, "opcode", None) not in counts
                ]


class _NonNull:
    """Finds which owner slots may hold a reference. A set of them is a bit mask."""

    def __init__(self) -> None:
        self.bits: dict[ir.Slot, int] = {}
        self.needed: set[ir.Stmt] = set()
        self.leaving = 0
        self.heads: dict[ir.Stmt, int] = defaultdict(int)
        self.exits: dict[ir.Stmt, int] = defaultdict(int)

    def mask(self, atoms: list) -> int:
        return sum(1 << self.bits.setdefault(slot, len(self.bits)) for slot in set(_owners(atoms)))

    def block(self, block: ir.Block, held: int) -> int:
        for stmt in block:
            given, made = self.mask(stmt.args), self.mask(stmt.dests)
            match stmt:
                case ir.Op(opcode=oc.RETAIN | oc.RELEASE | oc.FORGET):
                    if held & given:
                        self.needed.add(stmt)
                    if stmt.opcode is not oc.RETAIN:
                        held &= ~given
                case ir.Op(opcode=oc.COPY):
                    held = held | made if held & given else held & ~made
                case ir.If():
                    held = self.block(stmt.blocks[0], held) | self.block(stmt.blocks[1], held)
                case ir.Loop() | ir.For():
                    self.heads[stmt] |= held
                    before = -1
                    while before != self.heads[stmt]:
                        before = self.heads[stmt]
                        held = self.block(stmt.blocks[0], before)
                        self.heads[stmt] |= held
                    held = self.block(stmt.blocks[1], before) if isinstance(stmt, ir.For) else 0
                    held |= self.exits[stmt]
                case ir.Jump():
                    (self.exits if isinstance(stmt, ir.Break) else self.heads)[stmt.target] |= held
                    return 0
                case ir.Return() | ir.Raise():
                    self.leaving |= held
                    return 0
                case _:
                    if isinstance(stmt, ir.Call) or _is(stmt, oc.GRID_SYNC):
                        self.leaving |= held  # it may raise
                    held |= made
        return held
