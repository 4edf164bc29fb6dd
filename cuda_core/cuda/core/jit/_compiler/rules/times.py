"""datetime64 and timedelta64. NumPy says which operands go together, and in which unit."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler.ir import Atom, Const, Opcode
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import Hook, rule
from cuda.core.jit._compiler.lowering.values import Value, boolean, index, scalar
from cuda.core.jit._typing import numbers
from cuda.core.jit._typing.elements import Time
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar, float64, int64

_NAT = index(int64.minval)
_DAYS_BEFORE_MONTH = Opcode("days_before_month", "int64 -> int64", family="helper")
_MONTH_OF_DAY = Opcode("month_of_day", "int64 -> int64", family="helper")

#: The length of each unit. Those of the calendar have none in seconds.
_MONTHS = {"Y": Fraction(12), "M": Fraction(1)}
_SECONDS = {
    **dict(zip("WDhms", map(Fraction, (604800, 86400, 3600, 60, 1)), strict=True)),
    **{f"{prefix}s": Fraction(1, 1000**n) for n, prefix in enumerate("munpfa", 1)},
}


def _retyped(b: Builder, atom: Atom, t: Scalar) -> Atom:
    """Return a time's count as an int64, or such a count as a time."""
    if atom.type is t or isinstance(atom, Const):
        return atom if atom.type is t else Const(t, atom.value)  # type: ignore[union-attr]
    return b.op(oc.BITCAST, t, atom)


def _count(b: Builder, x: Value) -> Atom:
    return _retyped(b, x.atom, int64) if x.kind in "mM" else x.atom


def _has_nat(b: Builder, *values: Value) -> Atom:
    return b.any(*(b.test(_count(b, x), "==", _NAT) for x in values if x.kind in "mM"))


# Units


def _scaled(b: Builder, count: Atom, ratio: Fraction) -> Atom:
    """Multiply, and round down."""
    if max(ratio.numerator, ratio.denominator) > int64.maxval:
        raise TypingError("one unit of time is more than 2**63 of the other: go through a third")
    for opcode, factor in ((oc.MUL, ratio.numerator), (oc.FLOORDIV, ratio.denominator)):
        count = count if factor == 1 else b.op(opcode, int64, count, index(factor))
    return count


def _length(t: Time) -> tuple[Fraction, bool]:
    """Return the length of the unit, and whether that is in months."""
    unit, multiple = np.datetime_data(t.dtype)
    return (_MONTHS | _SECONDS)[unit] * multiple, unit in _MONTHS


def _in_unit(b: Builder, count: Atom, given: Time, wanted: Time) -> Atom:
    (length, is_months), (goal, wants_months) = _length(given), _length(wanted)
    if is_months == wants_months:
        return _scaled(b, count, length / goal)
    if given.kind == "m":
        raise TypingError(f"cannot convert {given} to {wanted}: months and years vary in length")
    if is_months:
        days = b.op(_DAYS_BEFORE_MONTH, int64, _scaled(b, count, length))
        return _scaled(b, days, _SECONDS["D"] / goal)
    months = b.op(_MONTH_OF_DAY, int64, _scaled(b, count, length / _SECONDS["D"]))
    return _scaled(b, months, 1 / goal)


@rule(Hook.CAST, on=[Time])
@rule(Hook.CAST, on=[Scalar | types.Constant, Time])
def _cast(b: Builder, x: Value, like: Value, /) -> Any:
    t = like.type
    if isinstance(text := getattr(x.type, "value", None), str):
        try:
            return scalar(Const(t, int(np.array(text, t.dtype).view("i8"))))
        except (ValueError, TypeError, OverflowError) as error:
            raise TypingError(f"cannot read {text[:80]!r} as a {t}: {error}") from None
    if x.kind in "biu":
        return scalar(_retyped(b, b.cast(x.atom, int64), t))
    if t.kind in "biu":
        return Value(t, (b.cast(_count(b, x), t),))
    if x.kind == "m" and t.kind == "f":
        raise TypingError(f"cannot convert {x.type} to {t}: divide it by np.timedelta64(1, unit)")
    if x.kind != t.kind or (x.type.unit and not t.unit):
        return NotImplemented
    count = _count(b, x)
    if x.type.unit:
        count = b.select(_has_nat(b, x), _NAT, _in_unit(b, count, x.type, t))
    return scalar(_retyped(b, count, t))


# NumPy's functions, of operands that have the types of its loop


def _time(b: Builder, t: Scalar, count: Atom, is_nat: Atom) -> Value:
    return scalar(_retyped(b, b.select(is_nat, _NAT, count), t))


def _plain(opcode: Opcode, b: Builder, t: Scalar, *operands: Value) -> Value:
    counts = [_count(b, x) for x in operands]
    if len(counts) == 1 or all(x.kind != "f" for x in operands):
        return _time(b, t, b.op(opcode, int64, *counts), _has_nat(b, *operands))
    exact = b.op(opcode, float64, *(b.cast(count, float64) for count in counts))
    # This is false for a NaN too.
    fits = b.test(b.op(oc.real_function("fabs"), float64, exact), "<", 2.0**63)
    return _time(b, t, b.cast(exact, int64), b.any(_has_nat(b, *operands), b.negate(fits)))


def _divide(b: Builder, t: Scalar, x: Value, y: Value) -> Value:
    if y.kind == "f":
        return _plain(oc.DIV, b, t, x, y)
    top, bottom = _count(b, x), _count(b, y)
    if y.kind == "m":
        ratio = b.op(oc.DIV, float64, b.cast(top, float64), b.cast(bottom, float64))
        return scalar(b.select(_has_nat(b, x, y), Const(float64, math.nan), ratio))
    # NumPy rounds this one toward zero, even for //.
    below = b.op(oc.FLOORDIV, int64, top, bottom)
    is_inexact = b.test(b.op(oc.MOD, int64, top, bottom), "!=", 0)
    count = b.op(oc.ADD, int64, below, b.cast(b.all(is_inexact, b.test(below, "<", 0)), int64))
    return _time(b, t, count, b.any(_has_nat(b, x), b.test(bottom, "==", 0)))


def _floored(opcode: Opcode, b: Builder, t: Scalar, x: Value, y: Value) -> Value:
    if y.kind != "m":
        return _divide(b, t, x, y)
    result = b.op(opcode, int64, _count(b, x), _count(b, y))
    is_void = b.any(_has_nat(b, x, y), b.test(_count(b, y), "==", 0))
    return (
        scalar(b.select(is_void, index(0), result)) if t is int64 else _time(b, t, result, is_void)
    )


def _compare(sign: str, b: Builder, t: Scalar, x: Value, y: Value) -> Value:
    holds, has_nat = b.test(_count(b, x), sign, _count(b, y)), _has_nat(b, x, y)
    return scalar(b.any(holds, has_nat) if sign == "!=" else b.all(holds, b.negate(has_nat)))


def _passing_over_nat(opcode: Opcode, b: Builder, t: Scalar, x: Value, y: Value) -> Value:
    both = _retyped(b, b.op(opcode, int64, _count(b, x), _count(b, y)), t)
    return scalar(b.select(_has_nat(b, x), y.atom, b.select(_has_nat(b, y), x.atom, both)))


def _sign(b: Builder, t: Scalar, x: Value) -> Value:
    sign = b.op(oc.MIN, int64, b.op(oc.MAX, int64, _count(b, x), index(-1)), index(1))
    if t.kind == "m":  # as before NumPy 2.5
        return scalar(_retyped(b, sign, t))
    return scalar(b.select(_has_nat(b, x), Const(t, math.nan), b.cast(sign, t)))


_COMPARISONS = {np.less: "<", np.less_equal: "<=", np.greater: ">", np.greater_equal: ">="}
_COMPARISONS |= {np.equal: "==", np.not_equal: "!="}
_UFUNCS: dict[Any, Callable[..., Value]] = {
    np.add: partial(_plain, oc.ADD),
    np.subtract: partial(_plain, oc.SUB),
    np.multiply: partial(_plain, oc.MUL),
    np.negative: partial(_plain, oc.NEG),
    np.absolute: partial(_plain, oc.ABS),
    np.minimum: partial(_plain, oc.MIN),
    np.maximum: partial(_plain, oc.MAX),
    np.fmin: partial(_passing_over_nat, oc.MIN),
    np.fmax: partial(_passing_over_nat, oc.MAX),
    np.divide: _divide,
    np.floor_divide: partial(_floored, oc.FLOORDIV),
    np.remainder: partial(_floored, oc.MOD),
    np.sign: _sign,
    np.positive: lambda b, t, x: x,
    np.isinf: lambda b, t, x: boolean(False),
    np.isfinite: lambda b, t, x: scalar(b.negate(_has_nat(b, x))),
    **dict.fromkeys((np.isnat, np.isnan), lambda b, t, x: scalar(_has_nat(b, x))),
    **{ufunc: partial(_compare, sign) for ufunc, sign in _COMPARISONS.items()},
}


@rule(Hook.UFUNC, on=[Time])
@rule(Hook.UFUNC, on=[Scalar, Time])
def _ufunc(b: Builder, *operands: Value, ufunc: Any) -> Any:
    if ufunc not in _UFUNCS or not all(x.kind in "biufmM" for x in operands):
        return NotImplemented
    try:
        loop = ufunc.resolve_dtypes((*(x.type._computes_in.dtype for x in operands), None))
    except (TypeError, OverflowError):
        return NotImplemented
    *wanted, result = map(numbers.scalar_of, loop)
    return _UFUNCS[ufunc](b, result, *map(b.convert, operands, wanted))


def _operator(sign: str, ufunc: Any, b: Builder, *operands: Value) -> Any:
    if not all(isinstance(x.type, Scalar) for x in operands):
        return NotImplemented
    result = _ufunc(b, *operands, ufunc=ufunc)
    if result is NotImplemented:  # The rule for numbers must not get them.
        raise operations.mismatch(sign, *operands)
    return result


_OPERATORS: dict[str, Any] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_OPERATORS |= {"//": np.floor_divide, "%": np.remainder}
_OPERATORS |= {sign: ufunc for ufunc, sign in _COMPARISONS.items()}
for _name, _key in operations.BINARY.items():
    for _classes in ([Time, Scalar], [Scalar, Time]):
        rule(_key, on=_classes)(partial(_operator, _name, _OPERATORS.get(_name)))
for _name, _key in operations.UNARY.items():
    _unary = {"+": np.positive, "-": np.negative}.get(_name)
    rule(_key, on=[Time])(partial(_operator, _name, _unary))
rule(abs, operator.abs, on=[Time])(partial(_operator, "abs", np.absolute))
