"""NumPy's elementwise functions, and cuda.fp16, which is made of them."""
# ruff: noqa: SIM905

from __future__ import annotations

import functools
import math
from functools import partial
from typing import Any

import numpy as np

from cuda.core.jit import _language, types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import Hook, Rule, attempt, function, method, rule_of
from cuda.core.jit._compiler.lowering.values import Value, literal_types, scalar
from cuda.core.jit._compiler.rules import arithmetic, builtins, complex_order, elementwise
from cuda.core.jit._compiler.rules.mathematics import (
    BINARY,
    COMPLEX,
    UNARY,
    classify,
    complex_function,
    constant_like,
    fma,
    gcd,
    ldexp,
    phase,
    power,
    real_function,
    rounding,
    scale,
    to_float,
)
from cuda.core.jit._compiler.rules.memory import number
from cuda.core.jit._typing import numbers
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import float16, float32, float64


def _on_others(b: Builder, ufunc: Any, *items: Value) -> Value:
    """Apply a NumPy function to elements of which one is a time or a string."""
    result = attempt(b, Hook.UFUNC, *items, ufunc=ufunc)
    if result is NotImplemented:
        given = ", ".join(str(item.type) for item in items)
        raise TypingError(f"np.{ufunc.__name__} cannot take ({given})")
    return result


def _ufunc(
    ufunc: Any, arity: int, rule: Rule, b: Builder, /, *args: Value, out: Value | None = None
) -> Value:
    """Apply a rule for numbers to numbers or to arrays."""
    if len(args) == arity + 1 and out is None:
        *rest, out = args
        args = tuple(rest)
    if len(args) != arity:
        raise TypingError(f"this NumPy function takes {arity} arguments, got {len(args)}")

    def compute(*items: Value) -> Value:
        if not arithmetic.are_numbers(*items):
            return _where(b, *items) if ufunc is np.where else _on_others(b, ufunc, *items)
        given = [number(b, item, "this NumPy function") for item in items]
        if ufunc.__name__ in complex_order.RULES and any(item.kind == "c" for item in given):
            return complex_order.RULES[ufunc.__name__](b, *_alike(b, *given))
        result = rule(b, *given)
        if result.type is float32 and any(numbers.is_ml_float(item.type) for item in given):
            # ml_dtypes computes in float32 too, and then goes back.
            t = functools.reduce(numbers.arithmetic, [item.type for item in given])
            return b.convert(result, t) if numbers.is_ml_float(t) else result
        return result

    if out or any(isinstance(arg.type, types.Array) for arg in args):
        return elementwise.apply(b, compute, *args, out=out)
    return compute(*args)


def _numpy_float(name: str, b: Builder, *values: Value) -> Value:
    t = numbers.ufunc(*(value.type for value in values))
    if t.kind == "c" and name in COMPLEX:
        return complex_function(name, b, *values)
    if name == "nextafter" and t is float16:
        return Value(
            t, (b.op(oc.HALF_NEXTAFTER, t, *(b.number(value, t, True) for value in values)),)
        )
    if name == "nextafter" and numbers.is_ml_float(t):
        raise TypingError(f"np.nextafter cannot take {t}: step its bits, from .view()")
    if t.kind != "c":
        t = float32 if t.itemsize <= 2 else numbers.inexact(t)
    return real_function(name, b, *(b.convert(value, t, True) for value in values))


def _alike(b: Builder, *values: Value) -> list[Value]:
    t = numbers.ufunc(*literal_types(values))
    return [b.convert(value, t, True) for value in values]


def propagating(opcode: ir.Opcode, b: Builder, x: Value, y: Value) -> Value:
    """Return the lesser or the greater of two numbers; if one is NaN, that one."""
    if not arithmetic.are_numbers(x, y):
        return _on_others(b, np.minimum if opcode is oc.MIN else np.maximum, x, y)
    x, y = _alike(b, x, y)
    result = builtins.extreme(b, opcode, x, y)
    for value in (x, y):
        nan = classify("isnan", b, value).atom
        result = Value(result.type, (b.select(nan, value.atom, result.atom),))
    return result


def _where(b: Builder, test: Value, x: Value, y: Value) -> Value:
    if "-" in (x.kind, y.kind):
        raise TypingError(f"np.where cannot choose between {x.type} and {y.type}")
    t = numbers.common(*literal_types([x, y]))
    return Value(t, (b.select(b.truth(test), b.number(x, t, True), b.number(y, t, True)),))


def _sign(b: Builder, x: Value) -> Value:
    x = number(b, x, "sign", "iuf")
    below = _where(b, operations.binary(b, "<", x, constant_like(x, 0)), constant_like(x, -1), x)
    return _where(b, operations.binary(b, ">", x, constant_like(x, 0)), constant_like(x, 1), below)


def _no_time(b: Builder, x: Value) -> Value:
    raise TypingError(f"np.isnat takes a datetime64 or a timedelta64, got {x.type}")


def _sinc(b: Builder, x: Value) -> Value:
    x = to_float(b, "sinc", x)
    angle = scale(math.pi, b, x)
    ratio = arithmetic.compute(b, oc.DIV, x.type, real_function("sin", b, angle), angle)
    return _where(b, x, ratio, constant_like(x, 1))


def _signbit(b: Builder, x: Value) -> Value:
    x = to_float(b, "signbit", x)
    return operations.binary(
        b, "<", real_function("copysign", b, constant_like(x, 1), x), constant_like(x, 0)
    )


def _fmod(b: Builder, x: Value, y: Value) -> Value:
    x, y = _alike(b, x, y)
    if x.kind in "fc":
        return real_function("fmod", b, x, y)
    floored = arithmetic.on_elements(b, "%", x, y)
    negative = [arithmetic.compare(b, "<", value, constant_like(value, 0)) for value in (x, y)]
    differ = b.test(negative[0], "!=", negative[1])
    return _where(
        b,
        scalar(b.all(differ, b.truth(floored))),
        arithmetic.on_elements(b, "-", floored, y),
        floored,
    )


def _round(b: Builder, x: Value, decimals: Value | None = None) -> Value:
    def compute(item: Value) -> Value:
        if decimals is None:
            return rounding("rint", b, item)
        return b.convert(rule_of(round)(b, item, decimals), item.type)

    return elementwise.apply(b, compute, x) if isinstance(x.type, types.Array) else compute(x)


def _clip(b: Builder, x: Value, low: Value, high: Value) -> Value:
    for ufunc, bound in ((np.maximum, low), (np.minimum, high)):
        if bound.type is not types.none:
            x = rule_of(ufunc)(b, x, bound)
    return x


function(np.round, np.around)(method(types.Array, "round")(_round))
function(np.clip)(method(types.Array, "clip")(_clip))
function(np.where)(partial(_ufunc, np.where, 3, _where))

_OPERATORS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "floor_divide": "//"},
    **{"remainder": "%", "power": "**", "left_shift": "<<", "right_shift": ">>"},
    **{"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "equal": "==", "not_equal": "!="},
    **{"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="},
}
_ONE_ARGUMENT: dict[str, Rule] = {
    **{numpy: partial(_numpy_float, c) for c, (_, numpy) in UNARY.items() if numpy},
    **{name: partial(rounding, name) for name in ("floor", "ceil", "trunc")},
    **{name: partial(classify, name) for name in ("isnan", "isinf", "isfinite")},
    **dict.fromkeys(("degrees", "rad2deg"), partial(scale, 180 / math.pi)),
    **dict.fromkeys(("radians", "deg2rad"), partial(scale, math.pi / 180)),
    "isnat": _no_time,
    "absolute": builtins.absolute,
    "conjugate": builtins.conjugate,
    "real": builtins.real_part,
    "imag": builtins.imaginary_part,
    "angle": phase,
    "sign": _sign,
    "sinc": _sinc,
    "signbit": _signbit,
    "positive": lambda b, x: x,
    "negative": lambda b, x: arithmetic.keeping_width(b, operations.unary(b, "-", x), x),
    "invert": lambda b, x: arithmetic.keeping_width(b, operations.unary(b, "~", x), x),
    "square": lambda b, x: arithmetic.on_elements(b, "*", x, x),
    "reciprocal": lambda b, x: b.convert(operations.binary(b, "/", constant_like(x, 1), x), x.type),
    "logical_not": lambda b, x: scalar(b.negate(b.truth(x))),
}
_TWO_ARGUMENTS: dict[str, Rule] = {
    **{numpy: partial(_numpy_float, c) for c, (_, numpy) in BINARY.items() if numpy},
    **{
        name: partial(lambda sign, b, x, y: arithmetic.on_elements(b, sign, x, y), sign)
        for name, sign in _OPERATORS.items()
    },
    "minimum": partial(propagating, oc.MIN),
    "maximum": partial(propagating, oc.MAX),
    "fmin": lambda b, x, y: builtins.extreme(b, oc.MIN, *_alike(b, x, y)),
    "fmax": lambda b, x, y: builtins.extreme(b, oc.MAX, *_alike(b, x, y)),
    "fmod": _fmod,
    "gcd": gcd,
    "ldexp": ldexp,
    "float_power": lambda b, x, y: power(b, b.convert(x, float64), y),
    "logical_and": lambda b, x, y: scalar(b.all(b.truth(x), b.truth(y))),
    "logical_or": lambda b, x, y: scalar(b.any(b.truth(x), b.truth(y))),
    "logical_xor": lambda b, x, y: scalar(b.test(b.truth(x), "!=", b.truth(y))),
}
for _arity, _table in ((1, _ONE_ARGUMENT), (2, _TWO_ARGUMENTS)):
    for _name, _rule in _table.items():
        function(getattr(np, _name))(partial(_ufunc, getattr(np, _name), _arity, _rule))
method(types.Array, "conj", "conjugate")(rule_of(np.conjugate))


# cuda.fp16


def _half(name: str, b: Builder, /, *values: Value) -> Value:
    rule = _HALF[name]
    arity = 3 if name == "fma" else 2 if name in (*_HALF_OPERATORS, "max", "min") else 1
    if len(values) != arity:
        raise TypingError(f"fp16.h{name} takes {arity} arguments, got {len(values)}")
    result = rule(b, *(b.convert(number(b, value, "fp16", "biuf"), float16) for value in values))
    return result if result.kind == "b" else b.convert(result, float16)


_HALF_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_HALF_OPERATORS |= {opcode.name: sign for sign, opcode in oc.COMPARISONS.items()}
_HALF: dict[str, Rule] = {
    **{name: partial(real_function, name) for name in ("exp10", "rsqrt", "rint")},
    **{
        name: rule_of(getattr(math, name))
        for name in "sin cos log log2 log10 exp exp2 sqrt floor ceil trunc tanh".split()
    },
    **{
        name: partial(lambda sign, b, x, y: operations.binary(b, sign, x, y), sign)
        for name, sign in _HALF_OPERATORS.items()
    },
    # Unlike Python's operator, CUDA's function is false for a NaN.
    "ne": lambda b, x, y: scalar(b.any(*(arithmetic.compare(b, sign, x, y) for sign in "<>"))),
    "tanh_approx": rule_of(math.tanh),
    "max": _TWO_ARGUMENTS["fmax"],
    "min": _TWO_ARGUMENTS["fmin"],
    "fma": fma,
    "neg": _ONE_ARGUMENT["negative"],
    "abs": builtins.absolute,
    "rcp": _ONE_ARGUMENT["reciprocal"],
}
for _name in _HALF:
    function(getattr(_language.fp16, "h" + _name))(partial(_half, _name))
