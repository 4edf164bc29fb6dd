"""Arithmetic on intervals of integers: what each operation gives, and what a test reveals."""

from __future__ import annotations

from collections.abc import Callable

from cuda.core.jit import types
from cuda.core.jit._compiler.ir import Opcode
from cuda.core.jit._compiler.ir import opcodes as oc

Interval = tuple[int, int]

#: No machine has the memory for a longer axis. It leaves room to add to an index.
MAX_EXTENT = 2**60
ANY: Interval = (-(2**64), 2**64)

FULL: dict[object, Interval] = {types.boolean: (0, 1)} | {
    t: (t.minval, t.maxval) for t in vars(types).values() if isinstance(t, types.Integer)
}


def within(inner: Interval, outer: Interval) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


# These two run for every operation, and min and max would take three times as long.
def hull(a: Interval, b: Interval) -> Interval:
    return a[0] if a[0] <= b[0] else b[0], a[1] if a[1] >= b[1] else b[1]


def meet(a: Interval, b: Interval) -> Interval:
    return a[0] if a[0] >= b[0] else b[0], a[1] if a[1] <= b[1] else b[1]


def widen(old: Interval, new: Interval, full: Interval) -> Interval:
    """Grow an interval to the next bound that matters, so that a loop settles in a few rounds."""
    low = next(bound for bound in (old[0], 0, -(2**31), full[0]) if bound <= min(old[0], new[0]))
    high = next(bound for bound in (old[1], 2**31 - 1, full[1]) if bound >= max(old[1], new[1]))
    return meet((low, high), full)


def _corners(compute: Callable[[int, int], int], a: Interval, b: Interval) -> Interval:
    values = [compute(x, y) for x in a for y in b]
    return min(values), max(values)


def _floordiv(a: Interval, b: Interval) -> Interval:
    if b[0] > 0:
        return _corners(int.__floordiv__, a, b)
    return hull(a, (0, 0)) if b[0] == 0 else ANY


def _mod(a: Interval, b: Interval) -> Interval:
    if b[0] < 0:
        return b[0], max(b[1], 0)
    most = max(b[1] - 1, 0)
    return 0, min(most, a[1]) if a[0] >= 0 else most


def _and(a: Interval, b: Interval) -> Interval:
    masks = [high for low, high in (a, b) if low >= 0]
    return (0, min(masks)) if masks else ANY


def _or(a: Interval, b: Interval) -> Interval:
    return (0, (1 << max(a[1], b[1]).bit_length()) - 1) if min(a[0], b[0]) >= 0 else ANY


def _shift(compute: Callable[[int, int], int]) -> Callable[[Interval, Interval], Interval]:
    return lambda a, n: _corners(compute, a, n) if within(n, (0, 63)) else ANY


def _wrap(i: Interval, n: Interval) -> Interval:
    wrapped = i[0] + n[0], min(i[1], -1) + n[1]
    return i if i[0] >= 0 else wrapped if i[1] < 0 else hull(wrapped, (0, i[1]))


def assuming(opcode: Opcode, a: Interval, b: Interval) -> tuple[Interval, Interval] | None:
    """Return what is left of the operands if the comparison holds, or None if it cannot."""
    if opcode in (oc.GT, oc.GE):
        found = assuming(oc.LT if opcode is oc.GT else oc.LE, b, a)
        return found and (found[1], found[0])
    if opcode is oc.EQ:
        a = b = meet(a, b)
    elif opcode is oc.NE:
        a, b = _without(a, b), _without(b, a)
    else:
        gap = opcode is oc.LT
        a, b = (a[0], min(a[1], b[1] - gap)), (max(b[0], a[0] + gap), b[1])
    return (a, b) if a[0] <= a[1] and b[0] <= b[1] else None


def _without(a: Interval, b: Interval) -> Interval:
    return (a[0] + (a[0] == b[0]), a[1] - (a[1] == b[0])) if b[0] == b[1] else a


def _comparison(opcode: Opcode) -> Callable[[Interval, Interval], Interval]:
    return lambda a, b: (
        int(not assuming(oc.OPPOSITE[opcode], a, b)),
        int(bool(assuming(opcode, a, b))),
    )


#: The mathematical result, which may not fit the type.
TRANSFER: dict[Opcode, Callable[..., Interval]] = {
    oc.COPY: lambda a: a,
    oc.CAST: lambda a: a,
    oc.EXTENT: lambda a: (min(max(a[0], 0), MAX_EXTENT), max(min(a[1], MAX_EXTENT), 0)),
    oc.SELECT: lambda test, a, b: a if test[0] else hull(a, b) if test[1] else b,
    oc.ADD: lambda a, b: (a[0] + b[0], a[1] + b[1]),
    oc.SUB: lambda a, b: (a[0] - b[1], a[1] - b[0]),
    oc.MUL: lambda a, b: _corners(int.__mul__, a, b),
    oc.NEG: lambda a: (-a[1], -a[0]),
    oc.FLOORDIV: _floordiv,
    oc.MOD: _mod,
    oc.SHL: _shift(int.__lshift__),
    oc.SHR: _shift(int.__rshift__),
    oc.AND: _and,
    oc.OR: _or,
    oc.XOR: _or,
    oc.MIN: lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
    oc.MAX: lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
    oc.ABS: lambda a: (max(a[0], -a[1], 0), max(a[1], -a[0])),
    oc.WRAP: _wrap,
    oc.NOT: lambda a: (1 - a[1], 1 - a[0]),
    oc.BOTH: lambda a, b: (a[0] & b[0], a[1] & b[1]),
    oc.EITHER: lambda a, b: (a[0] | b[0], a[1] | b[1]),
    **{opcode: _comparison(opcode) for opcode in oc.OPPOSITE},
}
