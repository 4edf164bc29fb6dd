"""The math and cmath modules."""
# ruff: noqa: SIM905

from __future__ import annotations

import cmath
import functools
import math
from functools import partial

from cuda.core.jit import _language, types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import Rule, function, rule_of
from cuda.core.jit._compiler.lowering.values import (
    Value,
    boolean,
    index,
    literal_types,
    make_tuple,
    scalar,
)
from cuda.core.jit._compiler.rules import arithmetic, builtins
from cuda.core.jit._compiler.rules.memory import number
from cuda.core.jit._typing import numbers
from cuda.core.jit.types import Scalar, bfloat16, float16, float32, int32

#: The C library's functions of one argument and of two, and their names in math and in NumPy.
UNARY = {
    **{n: (n, n) for n in "sin cos tan sinh cosh tanh exp exp2 expm1 sqrt cbrt fabs".split()},
    **{n: (n, n) for n in "log log2 log10 log1p".split()},
    **{n: (n, "arc" + n[1:]) for n in "asin acos atan asinh acosh atanh".split()},
    **{n: (n, "") for n in ("erf", "erfc", "lgamma")},
    "tgamma": ("gamma", ""),
    "rint": ("", "rint"),
}
BINARY = {
    **{n: (n, n) for n in ("hypot", "copysign", "nextafter")},
    "atan2": ("atan2", "arctan2"),
    "fmod": ("fmod", ""),
    "remainder": ("remainder", ""),
}
COMPLEX = (
    "exp log log10 log2 sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh".split()
)
_FAST = {"sin", "cos", "tan", "exp", "exp10", "log", "log2", "log10"}
#: Those that give a float of 16 bits for one. As in numba, the others give a float32.
_KEEP_HALF: dict[Scalar, set[str]] = {
    bfloat16: {*"sin cos tanh exp exp2 log log10 sqrt floor ceil trunc fma".split()}
}
_KEEP_HALF[float16] = _KEEP_HALF[bfloat16] | {"log2", "fabs"}


def _float_type(b: Builder, name: str, values: tuple[Value, ...]) -> Scalar:
    given = [number(b, value, name, "biuf").type for value in values]
    t = numbers.inexact(functools.reduce(numbers.common, given))
    return t if name in _KEEP_HALF.get(t, ()) else t._computes_in


def real_function(name: str, b: Builder, *values: Value) -> Value:
    """Call a function of the C library, in the type that the arguments have in common."""
    t = _float_type(b, name, values)
    fast = bool(b.options.fastmath) and t is float32 and name in _FAST
    values = tuple(number(b, value, name) for value in values)
    if name == "tanh" and t is float32 and b.options.fastmath:
        return arithmetic.compute(b, oc.FAST_TANH, t, *values)
    return arithmetic.compute(b, oc.real_function(name, len(values), fast), t, *values)


def _as_complex(b: Builder, name: str, z: Value) -> Value:
    return rule_of(complex)(b, number(b, z, name))


def complex_function(name: str, b: Builder, z: Value, /) -> Value:
    z = _as_complex(b, name, z)
    return arithmetic.compute(b, oc.complex_function(name), z.type, z)


def constant_like(x: Value, value: float) -> Value:
    """Return a constant of the same type as ``x``."""
    return Value(x.type, (ir.Const(x.atom.type, x.atom.type._format.encode(value)),))


def to_float(b: Builder, name: str, x: Value) -> Value:
    return b.convert(number(b, x, name), _float_type(b, name, (x,)))


def rounding(name: str, b: Builder, x: Value, /) -> Value:
    return x if x.kind in "biu" else real_function(name, b, x)


def scale(factor: float, b: Builder, x: Value, /) -> Value:
    x = to_float(b, "an angle's conversion", x)
    return operations.binary(b, "*", x, constant_like(x, factor))


def classify(name: str, b: Builder, x: Value, /) -> Value:
    x = number(b, x, name)
    if x.kind == "c":
        parts = [classify(name, b, scalar(part)).atom for part in b.parts(x.atom)]
        return scalar((b.all if name == "isfinite" else b.any)(*parts))
    if x.kind != "f":
        return boolean(name == "isfinite")
    atom = b.cast(x.atom, x.type._computes_in)
    if name == "isnan":
        return scalar(b.test(atom, "!=", atom))
    size = builtins.absolute(b, scalar(atom)).atom
    return scalar(b.test(size, "==" if name == "isinf" else "<", math.inf))


def _logarithm(log: Rule, b: Builder, x: Value, base: Value | None = None, /) -> Value:
    return operations.binary(b, "/", log(b, x), log(b, base)) if base else log(b, x)


for _name, (_in_math, _) in UNARY.items():
    if _in_math:
        function(getattr(math, _in_math))(partial(lambda n, b, x, /: real_function(n, b, x), _name))
for _name, (_in_math, _) in BINARY.items():
    function(getattr(math, _in_math))(
        partial(lambda n, b, x, y, /: real_function(n, b, x, y), _name)
    )
for _name in COMPLEX:
    if hasattr(cmath, _name):
        function(getattr(cmath, _name))(partial(complex_function, _name))
for _name in ("floor", "ceil", "trunc"):
    function(getattr(math, _name))(partial(rounding, _name))
for _name in ("isnan", "isinf", "isfinite"):
    function(getattr(math, _name), getattr(cmath, _name))(partial(classify, _name))
function(math.log)(partial(_logarithm, partial(real_function, "log")))
function(cmath.log)(partial(_logarithm, partial(complex_function, "log")))
function(math.degrees)(partial(scale, 180 / math.pi))
function(math.radians)(partial(scale, math.pi / 180))
function(_language.cbrt)(rule_of(math.cbrt))


@function(math.hypot)
def _hypot(b: Builder, first: Value, /, *rest: Value) -> Value:
    start = first if rest else real_function("fabs", b, first)
    return functools.reduce(partial(real_function, "hypot", b), rest, start)


@function(_language.fma, getattr(math, "fma", _language.fma))
def fma(b: Builder, x: Value, y: Value, z: Value, /) -> Value:
    return real_function("fma", b, x, y, z)


@function(math.pow)
def power(b: Builder, x: Value, y: Value, /) -> Value:
    t = x.type if x.kind == "f" and y.type is int32 else _float_type(b, "pow", (x, y))
    # Repeated products lose a digit for each tenfold of the exponent. numba uses them for an int32.
    repeats = y.kind != "f" and (y.type is int32 or (y.known is not None and 0 <= y.known <= 16))
    return operations.binary(
        b, "**", b.convert(x, t, True), y if repeats else b.convert(y, t, True)
    )


@function(math.ldexp)
def ldexp(b: Builder, x: Value, exponent: Value, /) -> Value:
    x = to_float(b, "ldexp", x)
    power = b.op(oc.MAX, types.int64, b.as_index(exponent, "the exponent"), index(-9999))
    power = b.cast(b.op(oc.MIN, types.int64, power, index(9999)), int32)
    return Value(x.type, (b.op(oc.LDEXP, x.atom.type, x.atom, power),))


def _split(opcode: ir.Opcode, b: Builder, x: Value, /) -> Value:
    atom = to_float(b, opcode.name, x).atom
    parts = [ir.Slot(atom.type), ir.Slot(int32 if opcode is oc.FREXP else atom.type)]
    b.emit(opcode, parts, atom)
    return make_tuple(map(scalar, parts))


function(math.frexp)(partial(_split, oc.FREXP))
function(math.modf)(partial(_split, oc.MODF))


@function(math.gcd)
def gcd(b: Builder, x: Value, y: Value, /) -> Value:
    given = [number(b, value, "gcd", "biu") for value in (x, y)]
    return arithmetic.compute(b, oc.GCD, numbers.arithmetic(*literal_types(given)), *given)


@function(cmath.phase)
def phase(b: Builder, z: Value, /) -> Value:
    z = _as_complex(b, "phase", z)
    return real_function("atan2", b, builtins.imaginary_part(b, z), builtins.real_part(b, z))


@function(cmath.polar)
def _polar(b: Builder, z: Value, /) -> Value:
    return make_tuple([builtins.absolute(b, _as_complex(b, "polar", z)), phase(b, z)])


@function(cmath.rect)
def _rect(b: Builder, r: Value, phi: Value, /) -> Value:
    pair = rule_of(complex)(b, number(b, r, "rect", "biuf"), to_float(b, "rect", phi))
    return complex_function("rect", b, pair)
