"""``cuda.block`` and ``cuda.warp``: reduce, scan and sort, by all of the threads together."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from cuda.core.jit import _language as cuda
from cuda.core.jit import types
from cuda.core.jit._compiler.ir import Atom, Const
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import PROPERTIES, rule
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    Value,
    boolean,
    can_be_unsigned,
    index,
    known_int,
    make_tuple,
    scalar,
    static,
)
from cuda.core.jit._compiler.rules import collective_steps as steps
from cuda.core.jit._compiler.rules.exchange import WARP, own, require_numbers
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar, int32, int64, uint32, uint64

_FALSE, _TRUE = boolean(False), boolean(True)
_WARP_BITS = scalar(index(steps.STEPS))


def _greatest(t: Any) -> Any:
    return math.inf if t.kind == "f" else True if t.kind == "b" else t.maxval


def _least(t: Any) -> Any:
    return -math.inf if t.kind == "f" else False if t.kind == "b" else t.minval


#: Each operator that we know: its identity for a type, and the kinds for which it commutes exactly.
_KNOWN: dict[Any, tuple[Callable[[Scalar], Any], str]] = {
    operator.add: (lambda t: 0, "biufc"),
    operator.mul: (lambda t: 1, "biuf"),
    operator.or_: (lambda t: 0, "biu"),
    operator.xor: (lambda t: 0, "biu"),
    operator.and_: (lambda t: -1 if t.kind == "i" else _greatest(t), "biu"),
    min: (_greatest, "biu"),
    max: (_least, "biu"),
}
_NOT_ASSOCIATIVE = [
    getattr(operator, prefix + name)
    for name in ("sub", "truediv", "floordiv", "mod", "pow", "lshift", "rshift")
    for prefix in ("", "i")
] + [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne, pow]


class _Group:
    """The threads of one call."""

    def __init__(self, b: Builder, scope: cuda.Name, verb: str, value: Value) -> None:
        self._b, self._scope, self._name = b, scope, repr(getattr(scope, verb))
        require_numbers(value, self._name)
        rank: Atom = index(0)
        size: Atom = index(1)
        for axis in "zyx":
            place, extent = (
                b.cast(PROPERTIES[getattr(register, axis)](b).atom, int64)
                for register in (cuda.threadIdx, cuda.blockDim)
            )
            rank, size = b.add(b.mul(rank, extent), place), b.mul(size, extent)
        self.rank, self.size = scalar(rank), scalar(size)
        #: Threads scan by shuffles in segments of two to this power.
        self.bits = self.run(steps.segment_bits) if scope is cuda.block else _WARP_BITS
        if scope is cuda.warp:
            mask = b.number(self.call(steps.mask_of, self.run(steps.lanes_of)), uint32)
            found = b.op(oc.COLLECTIVES["ballot_sync"], int32, mask, _TRUE.atom)
            self.require_all(b.test(b.cast(found, uint32), "==", mask))

    def require_all(self, have_come: Atom) -> None:
        self._b.check(
            have_come,
            RuntimeError,
            f"every thread of the {self._scope.__name__} must call {self._name}, and some have "
            "returned or gone another way: give those a value that does not count",
        )

    def call(self, func: Callable, *args: Value) -> Value:
        return operations.call(self._b, static(func), list(args), {})

    def run(self, step: Callable, *args: Value) -> Value:
        return self.call(step, self.rank, self.size, *args)

    def running_totals(self, total: Value, op: Value) -> Value:
        have_come, table = self.run(steps.scan_segments, self.bits, total, op).items
        self.require_all(have_come.atom)
        return table


def _facts(op: Value, value: Value) -> tuple[Value, bool]:
    """Return the operator's identity if it is known, and whether it is known to commute."""
    func = op.type.value if isinstance(op.type, types.Constant) else None
    if any(func is other for other in _NOT_ASSOCIATIVE):
        raise TypingError(
            f"a collective groups its values in a tree, so its operator must be associative, and "
            f"{op.type.value.__name__} is not"
        )
    for other, (identity, commutes) in _KNOWN.items():
        if func is other and value.kind in commutes + "f":
            t = value.type
            return Value(
                t, (Const(t.strong, t._format.encode(identity(t))),)
            ), value.kind in commutes
    return NONE, False


def _operand(b: Builder, value: Value, op: Value = NONE) -> Value:
    """Return the collective's own copy. Only an operator of the user's can take a None."""
    func = op.type.value if isinstance(op.type, types.Constant) else None
    if any(func is other for other in _KNOWN):
        value = b.present(value)
    return operations.call(b, static(own), [value], {})


def _reduce(scope: cuda.Name, b: Builder, value: Value, op: Value) -> Value:
    value = _operand(b, value, op)
    _, commutes = _facts(op, value)
    group = _Group(b, scope, "reduce", value)
    if scope is cuda.warp:
        return group.run(steps.warp_reduce, value, op, boolean(commutes))
    total = group.run(steps.segment_scan, group.bits, value, op)
    return group.run(steps.block_reduce, group.bits, group.running_totals(total, op))


def _scan(
    scope: cuda.Name,
    b: Builder,
    value: Value,
    op: Value,
    exclusive: Value = _FALSE,
    initial: Value = NONE,
) -> Value:
    value, initial = _operand(b, value, op), _operand(b, b.not_none(initial), op)
    first, _ = _facts(op, value)
    group = _Group(b, scope, "scan", value)
    if initial.type is not types.none:
        if value.type is uint64 and can_be_unsigned(initial):
            initial = b.convert(initial, uint64)
        number = group.rank
        if scope is cuda.warp:
            number = scalar(b.op(oc.AND, int64, number.atom, index(WARP - 1)))
        first, value = initial, group.call(steps.starting_with, number, value, op, initial)
    is_exclusive = known_int(b.present(exclusive), "exclusive")
    if is_exclusive and first is NONE:
        raise TypingError(
            "the first thread of an exclusive scan has no values before it, and this operator "
            f"has no known identity for {value.type}: give initial="
        )
    value = group.run(steps.segment_scan, group.bits, value, op)
    if scope is cuda.warp:
        return group.run(steps.shifted, group.bits, value, first) if is_exclusive else value
    running = group.running_totals(value, op)
    if is_exclusive:
        return group.run(steps.block_scan_exclusive, group.bits, running, value, op, first)
    return group.run(steps.block_scan, group.bits, running, value, op)


def _sort(
    scope: cuda.Name, b: Builder, value: Value, *, key: Value = NONE, reverse: Value = _FALSE
) -> Value:
    has_key = key.type is not types.none
    value = _operand(b, value if has_key else b.not_none(value))
    group = _Group(b, scope, "sort", value)
    sort, gather = steps.warp_sort, steps.warp_gather
    if scope is cuda.block:
        sort, gather = steps.block_sort, steps.block_gather
        count = b.op(oc.COLLECTIVES["syncthreads_count"], int32, _TRUE.atom)
        group.require_all(b.test(b.cast(count, int64), "==", group.size.atom))
    by = operations.call(b, key, [value], {}) if has_key else value
    before = static(steps.less_with_nan_last if by.kind == "f" else steps.less)
    how = static(sort), before, scalar(b.truth(reverse))
    if not has_key and isinstance(value.type, Scalar):  # Equal numbers need no order of their own.
        return group.run(steps.sort_values, value, *how)
    pair = make_tuple([by, scalar(b.cast(group.rank.atom, int32))])
    by, source = group.run(steps.sort_keys, pair, *how).items
    return group.run(gather, value, source) if has_key else by


_RULES: dict[str, Callable[..., Value]] = {"reduce": _reduce, "scan": _scan, "sort": _sort}
for _scope in (cuda.block, cuda.warp):
    for _verb, _rule in _RULES.items():
        rule(getattr(_scope, _verb))(partial(_rule, _scope))
