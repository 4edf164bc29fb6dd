"""Puts a probe of the checker at each memory access, and at each place where threads meet.

It runs last, so a load that nothing depends on has gone. Bounds are not its concern: the rules
check those, before range analysis.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from cuda.core.jit import types
from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.interface import ArrayKind, ArrayLabel, Frame, Probes
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import probes
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.probes import probe
from cuda.core.jit._compiler.lowering.unit import Unit
from cuda.core.jit._compiler.lowering.values import Value, View, machine_types
from cuda.core.jit._compiler.passes import pointers
from cuda.core.jit._typing.protocol import Aggregate, field_names

_MOST_LINES = 2**16 - 1  # The shadow of an element keeps a line in 16 bits.
_OUR_FOLDER = str(Path(__file__).parents[2])
_INDEXED = {
    oc.LOAD: "read",
    oc.LOAD_UNALIGNED: "read",
    oc.STORE: "write",
    oc.STORE_UNALIGNED: "write",
}
_LAST_LINE = ir.Opcode("check_last_line", "-> int64", oc.WRITE, is_probe=True, family="probe")
_BARRIERS = ("syncthreads", "grid_sync", "cluster_sync")
_FENCES = {"threadfence_block": 0, "threadfence": 1, "threadfence_system": 1}


def declare_arguments(unit: Unit, entry: ir.Function) -> None:
    """Announce the kernel's arrays at its start. This must come before parameters are dropped."""
    b = Builder(unit, entry)
    written = pointers.summarise_all(ir.call_order(entry))[entry].written
    params = iter(entry.params)
    values = [Value(t, tuple(next(params) for _ in machine_types(t))) for t in entry.arg_types]
    work = [(value.atom.name.partition(".")[0], value) for value in values if value.atoms]  # type: ignore[union-attr]
    for name, value in work:
        if isinstance(t := value.type, Aggregate):
            fields = field_names(t)
            for position, item in enumerate(value.items):
                step = f".{fields[position]}" if fields else f"[{position}]"
                work.append((name + step, item))
        elif isinstance(t, types.Optional):
            work.append((name, Value(t.type, value.atoms[1:])))
        elif isinstance(t, types.Array):
            is_written = value.atom in written or any(not x or type(x) is int for x in written)
            kind = ArrayKind.WRITTEN_ARGUMENT if is_written else ArrayKind.READ_ARGUMENT
            probes.declare(b, View.of(value), kind, name)
    entry.body[:0] = b.block


def instrument(functions: Sequence[ir.Function], labels: Sequence[ArrayLabel]) -> Probes:
    """Add the probes. The kernel is the last function."""
    instrumenter = _Instrumenter()
    instrumenter.instrument(functions)
    return Probes(functions[-1].source.frame(), tuple(instrumenter.lines), tuple(labels))


class _Instrumenter:
    """Numbers the lines that its probes name, from 1."""

    def __init__(self) -> None:
        self.lines: dict[Frame, int] = {}
        self.waiting: set[ir.Function] = set()  # those with a barrier, or that call one

    def _waits(self, stmt: ir.Stmt) -> bool:
        if isinstance(stmt, ir.Op):
            return stmt.opcode.name.startswith(_BARRIERS)
        return isinstance(stmt, ir.Call) and stmt.callee in self.waiting

    def instrument(self, functions: Sequence[ir.Function]) -> None:
        for function in functions:  # Each comes after those that it calls.
            if any(map(self._waits, ir.walk(function.body))):
                self.waiting.add(function)
            read = {arg for stmt in ir.walk(function.body) for arg in stmt.args}
            for block in ir.all_blocks(function):
                is_kernel = function is functions[-1]
                block[:] = [
                    made for stmt in block for made in self._around(function, stmt, is_kernel, read)
                ]

    def _number(self, function: ir.Function, line: int) -> int:
        """Return 0 in code of our own, for which the user's call of it stands."""
        if _is_ours(function):
            return 0
        if len(self.lines) == _MOST_LINES:
            raise limits.LimitError(f"the checker follows at most {_MOST_LINES} lines")
        return self.lines.setdefault(function.source.frame(line), len(self.lines) + 1)

    def _around(
        self, function: ir.Function, stmt: ir.Stmt, is_kernel: bool, read: set[ir.Atom]
    ) -> Iterator[ir.Stmt]:
        if isinstance(stmt, ir.Op) and (stmt.opcode.effect or pointers.escapes(stmt)):
            yield from _around_op(stmt, self._number(function, stmt.line), read)
            return
        if isinstance(stmt, ir.Raise):
            yield probe(stmt.line, "raise")
        elif isinstance(stmt, ir.Call) and _is_ours(function):
            # The callee may be the user's, and its lines must not stand for what follows it here.
            line = ir.Slot(types.int64)
            yield ir.Op(stmt.line, [line], [], opcode=_LAST_LINE)
            yield from (stmt, probe(stmt.line, "at", line))
            return
        elif isinstance(stmt, ir.Call) and self._waits(stmt) and not _is_ours(stmt.callee):
            # One barrier that is reached through two calls is two barriers.
            enter = probe(stmt.line, "enter", self._number(function, stmt.line))
            yield from (enter, stmt, probe(stmt.line, "leave"))
            return
        elif isinstance(stmt, ir.Call) or (is_kernel and isinstance(stmt, ir.Return)):
            yield from _at(stmt, self._number(function, stmt.line))
        if is_kernel and isinstance(stmt, ir.Return) and stmt is not function.body[-1]:
            yield probe(stmt.line, "return_early")
        yield stmt


def _is_ours(function: ir.Function) -> bool:
    return function.is_outlined or function.source.file.startswith(_OUR_FOLDER)


def _at(stmt: ir.Stmt, number: int) -> list[ir.Stmt]:
    return [probe(stmt.line, "at", number)] if number else []


def _size(atoms: Sequence[ir.Atom]) -> int:
    return sum(atom.type.itemsize for atom in atoms)


def _around_op(op: ir.Op, number: int, read: set[ir.Atom]) -> list[ir.Stmt]:
    opcode, args = op.opcode, op.args

    def access(name: str, pointer: ir.Atom, size: int, *more: int) -> ir.Op:
        return probe(op.line, name, number, pointer, size, *more)

    if opcode in _INDEXED:
        place = ir.Slot(args[0].type)
        offset = ir.Op(op.line, [place], args[:2], opcode=oc.OFFSET)
        return [offset, access(_INDEXED[opcode], place, _size(op.dests or args[2:])), op]
    if opcode is oc.COPY_RECORD:
        size = args[0].type.dtype.itemsize
        return [access("copy", args[1], size), access("write", args[0], size), op]
    if opcode.is_atomic or opcode.name == "ldcv":
        size = _size(op.dests)
        before = [] if opcode.detail == "exch" else [access("has_value", args[0], size)]
        if not opcode.is_atomic:
            return [*before, op, access("volatile", args[0], size)]
        return [*before, op, access("atomic", args[0], size, op.dests[0] in read)]
    if opcode.is_plain_access:
        return [access("read" if op.dests else "write", args[0], _size(op.dests or args[1:])), op]
    if opcode.name in _FENCES:
        return [probe(op.line, "fence", _FENCES[opcode.name]), op]
    if opcode.is_probe:
        return [*_at(op, number), op]
    lent = [probe(op.line, "lend", pointer) for pointer in pointers.written_through(op)]
    return [*_at(op, number), *lent, op]
