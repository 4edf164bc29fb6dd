"""Python's built-in functions, the operator module, and casts."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations, sequences
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import checked
from cuda.core.jit._compiler.lowering.registry import Hook, attribute, function, method, rule
from cuda.core.jit._compiler.lowering.sequences import SHARED
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    Value,
    boolean,
    bundle,
    index,
    join_values,
    known_dtype,
    known_str,
    literal_types,
    make_tuple,
    scalar,
    static,
)
from cuda.core.jit._compiler.rules import arithmetic, elementwise, indexing, library
from cuda.core.jit._compiler.rules.memory import number
from cuda.core.jit._compiler.rules.questions import on_host
from cuda.core.jit._typing import numbers
from cuda.core.jit._typing.formats import format_of_class
from cuda.core.jit._typing.protocol import Aggregate
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar, float64, int64, uint64

# Casts and constructors


@rule(Hook.CALL, on=[types.Constant])
def _construct(b: Builder, function: Value, args: list[Value], keywords: dict[str, Value]) -> Any:
    obj = function.type.value
    is_class = isinstance(obj, type) and issubclass(obj, np.generic)
    if not isinstance(obj, Scalar) and not (is_class and _has_format(obj)):
        return NotImplemented
    t = known_dtype(function)
    if is_class and np.dtype(obj).type is not obj:
        raise TypingError(f"kernels cannot call {obj.__name__}: call np.{t}")
    if keywords or len(args) > 2:
        raise TypingError(f"wrong arguments for {t}: it takes a number, by position")
    return _cast(t, b, *map(b.present, args))


def _has_format(cls: type) -> bool:
    return issubclass(cls, np.number) or any(map(format_of_class, cls.__mro__))


def _cast(t: Any, b: Builder, value: Value | None = None, imag: Value | None = None, /) -> Value:
    if value and isinstance(value.type, types.Array) and value.type.ndim:
        return elementwise.apply(b, lambda item: b.convert(item, t), value)
    if value and imag:
        value = _complex(b, value, imag)
    return b.convert(number(b, value or boolean(False), str(t), "biufcmMSU"), t)


def _time(cls: Any, b: Builder, value: Value, unit: Value = NONE, /) -> Value:
    if isinstance(value.type, types.Constant):
        return on_host(cls, b, value, *[unit] if unit is not NONE else [])
    if unit is NONE and value.kind == np.dtype(cls).kind:
        return value
    is_bare = unit is NONE and cls is np.timedelta64  # It takes the unit of what it meets.
    name = "generic" if is_bare else known_str(unit, f"the unit of this {cls.__name__}")
    return b.convert(value, checked(types.from_dtype, f"{cls.__name__}[{name}]"))


for _class in (np.datetime64, np.timedelta64):
    function(_class)(functools.partial(_time, _class))


@function(int)
def _int(b: Builder, x: Value | None = None, /) -> Value:
    x = number(b, x or boolean(False), "int", "biufmM")
    if x.type in numbers.NEVER_WRAPPED:
        return b.convert(x, numbers.WITH_LITERAL)
    return x if x.type is uint64 else b.integer(b.cast(x.atom, int64))


@function(float)
def _float(b: Builder, x: Value | None = None, /) -> Value:
    if x and isinstance(x.type, types.Constant):
        return on_host(float, b, x)
    x = number(b, x or boolean(False), "float", "biuf")
    is_kept = x.kind == "f" and not numbers.is_ml_float(x.type)
    return x if is_kept else b.convert(x, numbers.weakened(float64, b.weak))


@function(complex)
def _complex(b: Builder, real: Value | None = None, imag: Value | None = None) -> Value:
    real = number(b, real or boolean(False), "complex")
    if imag is None and real.kind == "c":
        return real
    imag = number(b, imag or boolean(False), "complex")
    part = numbers.inexact(numbers.common(real.type, imag.type))
    t = numbers.common(part, types.weak_complex)
    t = t if part.weak else t.strong
    if "c" in (real.kind, imag.kind):
        turned = arithmetic.compute(b, oc.MUL, t, imag, scalar(ir.Const(t.strong, 1j)))
        return arithmetic.compute(b, oc.ADD, t, real, turned)
    parts = [b.cast(x.atom, t.underlying_float, True) for x in (real, imag)]  # type: ignore[attr-defined]
    return Value(t, (b.op(oc.COMPLEX, t.strong, *parts),))


@rule(slice)
def _slice(b: Builder, first: Value, stop: Value | None = None, step: Value = NONE, /) -> Value:
    return bundle(slice, first, stop, step) if stop else bundle(slice, NONE, first, NONE)


@function(len)
def _len(b: Builder, x: Value, /) -> Value:
    if isinstance(x.type, types.Constant):
        return on_host(len, b, x)
    x = x.items[0] if x.tagged(SHARED) and x.items[0].tagged(indexing.FLAT) else x
    return b.integer(sequences.sequence(b, x).length)


# Numbers


@function(abs, operator.abs)
def absolute(b: Builder, x: Value, /) -> Value:
    if isinstance(x.type, types.Array):
        return elementwise.apply(b, lambda item: absolute(b, item), x)
    x = number(b, x, "abs")
    if x.kind == "c":
        t = x.type.underlying_float
        return Value(t, (b.op(oc.real_function("hypot", 2), t.strong, *b.parts(x.atom)),))
    return (
        x
        if x.kind in "bu"
        else arithmetic.compute(b, oc.real_function("fabs") if x.kind == "f" else oc.ABS, x.type, x)
    )


@function(round)
def _round(b: Builder, x: Value, /, ndigits: Value = NONE) -> Value:
    x = number(b, x, "round", "biuf")
    if ndigits.type is types.none:
        return _int(
            b, arithmetic.compute(b, oc.real_function("rint"), x.type, x) if x.kind == "f" else x
        )
    digits = b.as_index(ndigits, "ndigits")
    if x.kind == "f":
        return b.convert(scalar(b.op(oc.ROUND, float64, b.cast(x.atom, float64), digits)), x.type)
    x = _int(b, x)
    return Value(x.type, (b.op(oc.ROUND_INTEGER, x.atom.type, x.atom, digits),))


@function(divmod)
def _divmod(b: Builder, x: Value, y: Value, /) -> Value:
    return make_tuple([operations.binary(b, sign, x, y) for sign in ("//", "%")])


def extreme(b: Builder, opcode: ir.Opcode, x: Value, y: Value) -> Value:
    """Return the lesser or the greater of two numbers; if one is NaN, the other."""
    if not arithmetic.are_numbers(x, y):  # As Python does it, which keeps a NaT that comes first.
        is_second = arithmetic.compare(b, "<" if opcode is oc.MIN else ">", y, x)
        x, y = (b.convert(value, join_values([x, y])) for value in (x, y))
        return scalar(b.select(is_second, y.atom, x.atom))
    x, y = (number(b, value, opcode.name, "biuf") for value in (x, y))
    t = numbers.common(*literal_types([x, y]))
    exact, signed = (x, y) if x.type in numbers.NEVER_WRAPPED else (y, x)
    if t is int64 and exact.type in numbers.NEVER_WRAPPED and signed.kind == "i":
        # It may be above 2**63, so one of the two is first brought into the other's range.
        if opcode is oc.MAX:
            x, y, t = exact, extreme(b, oc.MAX, signed, scalar(index(0))), numbers.WITH_LITERAL
        else:
            x, y = extreme(b, oc.MIN, exact, scalar(index(int64.maxval))), signed
    return arithmetic.compute(b, opcode, t, x, y)


def _fold(b: Builder, iterable: Value, step: Any, start: Value | None, name: str) -> Value:
    """Combine the items in order, with ``step``."""
    if sequences.is_short(b, iterable):
        values = [*filter(None, [start]), *sequences.unpack(b, iterable)]
        if not values:
            raise TypingError(f"{name}() of an empty sequence")
        return functools.reduce(step, values)
    items, first = sequences.sequence(b, iterable), index(0 if start else 1)
    if start is None:
        b.check(b.test(items.length, ">", 0), ValueError, f"{name}() of an empty sequence")
        start = items.get(index(0))
    with b.inside([]):
        t = number(b, step(start, items.get(index(0))), name, "biufcmMSU").type
    total = b.variable(b.number(start, t))
    with b.counting(items.length, first) as position:
        b.assign(total, b.number(step(Value(t, (total,)), items.get(position)), t))
    return Value(t, (total,))


def _min_or_max(opcode: ir.Opcode, b: Builder, first: Value, /, *rest: Value) -> Value:
    iterable = make_tuple([first, *rest]) if rest else first

    def step(x: Value, y: Value) -> Value:
        if isinstance(x.type, Aggregate):
            choose = library.lesser if opcode is oc.MIN else library.greater
            return operations.call(b, static(choose), [x, y], {})
        return extreme(b, opcode, x, y)

    return _fold(b, iterable, step, None, opcode.name)


function(min)(functools.partial(_min_or_max, oc.MIN))
function(max)(functools.partial(_min_or_max, oc.MAX))


@function(sum)
def _sum(b: Builder, iterable: Value, /, start: Value | None = None) -> Value:
    # A weak zero, so that the sum of float32 values is a float32.
    zero = Value(types.weak_int, (index(0),))
    total = _fold(b, iterable, functools.partial(operations.binary, b, "+"), start or zero, "sum")
    is_weak = getattr(total.type, "weak", False)
    return Value(total.type.strong, total.atoms) if is_weak and not b.weak else total


@function(any)
def _any(b: Builder, iterable: Value, /) -> Value:
    return scalar(sequences.search(b, iterable, b.truth))


@function(all)
def _all(b: Builder, iterable: Value, /) -> Value:
    return scalar(b.negate(sequences.search(b, iterable, lambda item: b.negate(b.truth(item)))))


@attribute(Scalar, "real")
def real_part(b: Builder, x: Value) -> Value:
    return Value(x.type.underlying_float, b.parts(x.atom)[:1]) if x.kind == "c" else x


@attribute(Scalar, "imag")
def imaginary_part(b: Builder, x: Value) -> Value:
    if x.kind == "c":
        return Value(x.type.underlying_float, b.parts(x.atom)[1:])
    return b.convert(boolean(False), x.type)


@method(Scalar, "conjugate", "conj")
def conjugate(b: Builder, x: Value) -> Value:
    if x.kind != "c":
        return x
    real, imag = b.parts(x.atom)
    return Value(x.type, (b.op(oc.COMPLEX, x.atom.type, real, b.op(oc.NEG, imag.type, imag)),))


@method(Scalar, "view")
def _view(b: Builder, x: Value, dtype: Value) -> Value:
    t = known_dtype(dtype)
    if not isinstance(t, Scalar) or t.itemsize != x.type.itemsize:
        raise TypingError(f"cannot view {x.type} as {t}: their sizes differ")
    return scalar(b.op(oc.BITCAST, t, x.atom))


attribute(Scalar, "dtype")(lambda b, x: static(x.type.strong))
method(Scalar, "astype")(lambda b, x, dtype: b.convert(x, known_dtype(dtype)))
attribute(Scalar, "value")(lambda b, x: x)  # members of two IntEnums join as numbers
method(Scalar, "item")(lambda b, x: _float(b, x) if x.kind == "f" else x)


rule(pow)(lambda b, x, y, /: operations.binary(b, "**", x, y))
rule(operator.truth)(lambda b, x, /: scalar(b.truth(x)))
rule(operator.not_)(lambda b, x, /: scalar(b.negate(b.truth(x))))
function(operator.index)(lambda b, x, /: b.integer(b.as_index(x)))
