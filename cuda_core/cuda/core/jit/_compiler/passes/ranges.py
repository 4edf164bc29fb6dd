"""Range analysis: finds an interval for every integer, and uses it where that changes no result.

It drops the check for a negative index, and checks that cannot fail; lets C++ use its own signed
operators, division and loops; and marks the 64-bit arithmetic that fits in 32 bits.
"""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.interface import SMALL
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering.structs import user_class
from cuda.core.jit._compiler.passes import intervals
from cuda.core.jit._compiler.passes.intervals import FULL, Interval, hull, meet, within

_INT32 = FULL[types.int32]
_WIDE = frozenset({types.int64, types.uint64})
_WRAPPING = (oc.ADD, oc.SUB, oc.MUL, oc.NEG)
_NEED_EXACT = (oc.FLOORDIV, oc.MOD, oc.SHL, oc.SHR)
_FACT_DEPTH = 24
#: Past this many slots in a loop, only those that it carries are followed along each jump.
_MOST_FOLLOWED = 64

#: What is known of a slot: its interval, and the Op that gave it, with its operands' versions.
_Known = tuple[Interval, Any]
_Path = dict[ir.Slot, _Known]


def use_ranges(
    functions: list[ir.Function], small: bool = False, small_arrays: bool = False
) -> None:
    """``small`` promises a small launch, and ``small_arrays`` that no array at all is larger."""
    passed: dict[ir.Slot, Interval] = {}
    for param in functions[-1].params if small else ():
        if param.type in FULL and param.role != "stride":
            passed[param] = meet(FULL[param.type], (0 if param.role == "shape" else -SMALL, SMALL))
    for function in reversed(functions):
        analysis = _Analysis(function, passed, small_arrays)
        analysis.block(function.body)
        for slot, interval in analysis.assigned.items():
            slot.narrow = slot.type in _WIDE and within(interval, _INT32)
        analysis.rewrite(function.body)
        # An index that is widened only to be passed to a method costs its loop half as much again.
        if function is not functions[-1] and not function.recursive and _is_method(function):
            for param in passed.keys() & function.params:
                param.narrow = param.type in _WIDE and within(passed[param], _INT32)


def _is_method(function: ir.Function) -> bool:
    return any(map(user_class, function.arg_types))


def _has_atomic(block: ir.Block) -> bool:
    return any(isinstance(stmt, ir.Op) and stmt.opcode.is_atomic for stmt in ir.walk(block))


class _Analysis:
    def __init__(
        self, function: ir.Function, passed: dict[ir.Slot, Interval], small_arrays: bool
    ) -> None:
        self.small_arrays = small_arrays
        self.passed = passed  # for each parameter, what the calls seen so far give it
        self.state: _Path = {}
        self.trail: list[tuple[ir.Slot, _Known | None]] = []  # to undo changes to the state
        self.versions: defaultdict[ir.Atom, int] = defaultdict(int)
        self.assigned: dict[ir.Slot, Interval] = {}
        #: For each statement, what its last visit found. By then every loop around it had settled.
        self.found: dict[ir.Stmt, Any] = {}
        self.ends: set[ir.Stmt] = set()  # control never passes these
        self.heads: dict[ir.Stmt, dict[ir.Slot, Interval]] = {}
        self.changing: dict[ir.Stmt, list[ir.Slot]] = {}
        self.jumps: dict[tuple[type, ir.Stmt], list[_Path]] = {}
        self.writes = Counter([dest for stmt in ir.walk(function.body) for dest in stmt.dests])
        for param in function.params:
            if param.type in FULL:
                interval = (0, intervals.MAX_EXTENT) if param.role == "shape" else FULL[param.type]
                if param in passed and not function.recursive:
                    interval = passed[param]
                self.state[param] = interval, None

    def get(self, atom: ir.Atom) -> Interval:
        if isinstance(atom, ir.Const):
            return int(atom.value), int(atom.value)
        known = self.state.get(atom)
        return known[0] if known else (0, 0) if atom.name else FULL[atom.type]

    def put(self, slot: ir.Slot, interval: Interval, fact: Any = None) -> None:
        self.trail.append((slot, self.state.get(slot)))
        self.state[slot] = interval, fact

    def define(self, slot: ir.Slot, interval: Interval, fact: Any = None) -> None:
        self.versions[slot] += 1
        earlier = self.assigned.get(slot)
        self.assigned[slot] = hull(earlier, interval) if earlier else interval
        self.put(slot, interval, fact)

    def undo(self, mark: int) -> _Path:
        """Go back to an earlier state, and return what had changed since."""
        changed = {slot: self.state[slot] for slot, _ in self.trail[mark:]}
        for slot, old in reversed(self.trail[mark:]):
            if old is None:
                del self.state[slot]
            else:
                self.state[slot] = old
        del self.trail[mark:]
        return changed

    def varies(self, slot: ir.Slot) -> bool:
        return slot.name is not None or self.writes[slot] > 1

    def join(self, paths: list[_Path]) -> bool:
        if len(paths) == 1:
            for slot, known in paths[0].items():
                self.put(slot, *known)
            return True
        for slot in {slot: None for path in paths for slot in path}:
            # A temporary that some paths never assign is not read after those.
            options = [
                p[slot][0] if slot in p else self.get(slot)
                for p in paths
                if slot in p or slot in self.state or slot.name
            ]
            fact = self.state[slot][1] if slot in self.state and not self.varies(slot) else None
            self.put(slot, functools.reduce(hull, options), fact)
        return bool(paths)

    def restrict(self, atom: ir.Atom, interval: Interval, depth: int = 0) -> bool:
        """Take it that the atom is in the interval, and follow that back. False if it cannot be."""
        interval = meet(before := self.get(atom), interval)
        if interval[0] > interval[1] or isinstance(atom, ir.Const) or interval == before:
            return interval[0] <= interval[1]
        fact = self.state.get(atom, (None, None))[1]
        self.put(atom, interval, fact)
        if fact is None or depth > _FACT_DEPTH:
            return True
        op, versions = fact
        args, opcode = op.args, op.opcode
        if versions != [self.versions[arg] for arg in args]:
            return True
        given: Any = ()
        if opcode in (oc.COPY, oc.CAST):
            given = [interval]
        elif interval[0] != interval[1]:
            pass
        elif opcode is oc.NOT:
            given = [(1 - interval[0],) * 2]
        elif opcode is (oc.BOTH if interval[0] else oc.EITHER):
            given = [interval, interval]
        elif opcode in oc.OPPOSITE:
            holds = opcode if interval[0] else oc.OPPOSITE[opcode]
            given = intervals.assuming(holds, *map(self.get, args))
        if given is None:
            return False
        return all(self.restrict(a, part, depth + 1) for a, part in zip(args, given, strict=False))

    # The walk. Each method says whether control goes on.

    def block(self, block: ir.Block) -> bool:
        for stmt in block:
            if isinstance(stmt, ir.Op):
                self.op(stmt)
            elif self.control(stmt):
                self.ends.discard(stmt)
            else:
                self.ends.add(stmt)
                return False
        return True

    def op(self, op: ir.Op) -> None:
        given = None
        if op.opcode in intervals.TRANSFER:
            given = [self.get(arg) for arg in op.args if arg.type in FULL]
            given = given if len(given) == len(op.args) else None
        for dest in op.dests:
            if full := FULL.get(dest.type):
                true = intervals.TRANSFER[op.opcode](*given) if given else op.opcode.bounds or full
                if op.within_array and self.small_arrays:
                    # Were the operands too large, the address would be outside the array.
                    op.narrow = True
                    true = meet(hull(true, (0, 0)), _INT32)
                fits = within(true, full)
                result = true if fits else meet(true, full) if op.exact else full
                result = result if result[0] <= result[1] else full
                fact = (op, [self.versions[arg] for arg in op.args]) if given and fits else None
                self.define(dest, result, fact)
                self.found[op] = given, result, fits
            elif given:
                self.found[op] = given, None, True

    def control(self, stmt: ir.Stmt) -> bool:
        match stmt:
            case ir.If():
                paths, reached = [], []
                for truth, block in zip((1, 0), stmt.blocks, strict=True):
                    mark = len(self.trail)
                    reached.append(self.restrict(stmt.args[0], (truth, truth)))
                    goes_on = reached[-1] and self.block(block)
                    changed = self.undo(mark)
                    if goes_on:
                        paths.append(changed)
                self.found[stmt] = reached
                return self.join(paths)
            case ir.Loop() | ir.For():
                return self.loop(stmt)
            case ir.Jump():
                self.jumps[type(stmt), stmt.target].append(self.snapshot(stmt.target))
            case ir.Call():
                for param, arg in zip(stmt.callee.params, stmt.args, strict=True):
                    if arg.type in FULL:
                        self.passed[param] = hull(
                            self.passed.get(param, self.get(arg)), self.get(arg)
                        )
                for dest in stmt.dests:
                    if dest.type in FULL:
                        self.define(dest, FULL[dest.type])
                return True
        return False

    def snapshot(self, loop: ir.Stmt) -> _Path:
        return {slot: (self.get(slot), None) for slot in self.changing[loop]}

    def loop(self, loop: ir.Loop | ir.For) -> bool:
        if loop not in self.heads:
            inner = [stmt for block in loop.blocks for stmt in ir.walk(block)]
            dests = {dest: None for stmt in inner for dest in stmt.dests}
            slots = [dest for dest in dests if dest.type in FULL and self.varies(dest)]
            # Any other slot is assigned in each round before it is read.
            carried = {s: None for s in slots if s.carried or (s.name is None and s in self.state)}
            self.heads[loop] = {s: self.get(s) if s in carried else FULL[s.type] for s in slots}
            self.changing[loop] = slots if len(slots) <= _MOST_FOLLOWED else list(carried)
        head = self.heads[loop]
        for slot, interval in head.items():
            head[slot] = hull(interval, self.get(slot))
        counter = self.count(loop) if isinstance(loop, ir.For) else None
        settled = False
        while not settled:
            exits = self.jumps[ir.Break, loop] = []
            repeats = self.jumps[ir.Continue, loop] = []
            for slot, interval in head.items():
                self.versions[slot] += 1
                self.put(slot, interval)
            mark = len(self.trail)
            if counter:
                self.define(loop.dests[0], counter)
            if self.block(loop.blocks[0]):
                repeats.append(self.snapshot(loop))
            self.undo(mark)
            settled = True
            for path in repeats:
                for slot, ((low, high), _) in path.items():
                    if not within((low, high), head[slot]):
                        head[slot] = intervals.widen(head[slot], (low, high), FULL[slot.type])
                        settled = False
        if counter:
            if self.block(loop.blocks[1]):
                exits.append(self.snapshot(loop))
            self.undo(mark)
        for slot in head:
            self.versions[slot] += 1
        return self.join(exits)

    def count(self, loop: ir.For) -> Interval:
        """Choose the loop's form, and return the interval of its counter."""
        start, stop, step = map(self.get, loop.args)
        values = hull(start, stop)
        loop.form, fits = "any", False
        if step[0] > 0:
            values = start[0], max(start[0], stop[1] - 1)
            fits = values[1] + step[1] <= types.int64.maxval
            # NVRTC overlaps the loads of several rounds only if it knows how many there are, and
            # it will not divide by a variable step to learn that if the loop has an atomic.
            needs_count = step[0] != step[1] and _has_atomic(loop.blocks[0])
            loop.form = "up" if fits and not needs_count else "counted"
        elif step[1] < 0:
            values = min(start[1], stop[0] + 1), start[1]
            fits = values[0] + step[0] >= types.int64.minval
            loop.form = "down" if fits else "any"
        # The C++ variable also holds the start, and the value one step past the end.
        held = hull(hull(start, stop), (values[0] + min(step[0], 0), values[1] + max(step[1], 0)))
        held = hull(held, step) if fits else FULL[types.int64]
        self.assigned[loop.dests[0]] = hull(self.assigned.get(loop.dests[0], held), held)
        return values

    # Using what was found

    def rewrite(self, block: ir.Block) -> None:
        result: ir.Block = []
        for stmt in block:
            for inner in stmt.blocks:
                self.rewrite(inner)
            found = self.found.get(stmt)
            if found and isinstance(stmt, ir.If) and not all(found):
                result += stmt.blocks[found[1]] if any(found) else []
            else:
                result.append(stmt)
            if found and isinstance(stmt, ir.Op):
                _simplify(stmt, *found)
            if stmt in self.ends:
                break
        block[:] = result


def _lesser(a: Interval, b: Interval) -> int | None:
    """Return the position of the operand that is never above the other, if there is one."""
    return 0 if a[1] <= b[0] else 1 if b[1] <= a[0] else None


def _simplify(op: ir.Op, given: list[Interval] | None, result: Interval | None, fits: bool) -> None:
    t = op.dests[0].type
    if given is None:
        return
    if result and result[0] == result[1]:
        op.opcode, op.args = (
            oc.COPY,
            [ir.Const(t, bool(result[0]) if t is types.boolean else int(result[0]))],
        )
        given = [result]
    elif op.opcode is oc.EXTENT or (op.opcode is oc.WRAP and given[0][0] >= 0):
        op.opcode, op.args, given = oc.COPY, op.args[:1], [result]  # type: ignore[list-item]
    elif op.opcode in (oc.MIN, oc.MAX) and (lesser := _lesser(*given)) is not None:
        chosen = lesser if op.opcode is oc.MIN else 1 - lesser
        op.opcode, op.args, given = oc.COPY, [op.args[chosen]], [given[chosen]]
    elif op.opcode in _WRAPPING:
        op.exact |= fits
    elif op.opcode in (oc.FLOORDIV, oc.MOD):
        low, high = given[1]
        op.exact |= given[0][0] >= 0 and low > 0
        if low == high > 0 and not low & (low - 1):
            op.opcode, amount = (
                (oc.AND, low - 1) if op.opcode is oc.MOD else (oc.SHR, low.bit_length() - 1)
            )
            op.args[1], given[1], op.exact = ir.Const(t, amount), (amount, amount), True
    elif op.opcode in (oc.SHL, oc.SHR):
        op.exact = within(given[1], (0, 63)) and (
            op.opcode is oc.SHR or (fits and given[0][0] >= 0)
        )
    if op.narrow or not fits or (op.opcode in _NEED_EXACT and not op.exact):
        return
    if op.opcode in (oc.SHL, oc.SHR) and given[1][1] >= 32:
        return
    if t in _WIDE or any(atom.type in _WIDE for atom in (*op.args, *op.dests)):
        op.narrow = within(functools.reduce(hull, given, result or (0, 0)), _INT32)
