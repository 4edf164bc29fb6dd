"""The math and cmath modules, and NumPy's elementwise functions."""
# ruff: noqa: SIM905

from __future__ import annotations

import cmath
import functools
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from cuda.core.jit import _language, types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler import opcodes as oc
from cuda.core.jit._compiler.frontend import promotion
from cuda.core.jit._compiler.frontend.builder import Builder, rounded
from cuda.core.jit._compiler.frontend.values import Value, boolean, index, make_tuple, scalar
from cuda.core.jit._compiler.rules import builtins, elementwise, operators
from cuda.core.jit._compiler.rules.builtins import number
from cuda.core.jit._compiler.rules.registry import Rule, function, method, rule_of
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar, float16, float32, float64, int32

#: The C library's functions of one argument and of two, and their names in math and in NumPy.
_UNARY = {
    **{n: (n, n) for n in "sin cos tan sinh cosh tanh exp exp2 expm1 sqrt cbrt fabs".split()},
    **{n: (n, n) for n in "log log2 log10 log1p".split()},
    **{n: (n, "arc" + n[1:]) for n in "asin acos atan asinh acosh atanh".split()},
    **{n: (n, "") for n in ("erf", "erfc", "lgamma")},
    "tgamma": ("gamma", ""),
    "rint": ("", "rint"),
}
_BINARY = {
    **{n: (n, n) for n in ("hypot", "copysign", "nextafter")},
    "atan2": ("atan2", "arctan2"),
    "fmod": ("fmod", ""),
    "remainder": ("remainder", ""),
}
_COMPLEX = (
    "exp log log10 log2 sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh".split()
)
_FAST = {"sin", "cos", "tan", "exp", "exp10", "log", "log2", "log10"}
#: Those that give a float16 for a float16. As in numba, the others give a float32.
_KEEP_HALF = {*"sin cos tanh exp exp2 log log2 log10 sqrt fabs floor ceil trunc fma".split()}
#: Those whose result is exact, and so the same on the host.
_FOLDED: dict[str, Callable] = {
    "sqrt": math.sqrt,
    "fabs": abs,
    "copysign": math.copysign,
    "floor": lambda x: float(np.floor(x)),
    "ceil": lambda x: float(np.ceil(x)),
    "trunc": lambda x: float(np.trunc(x)),
    "log2": lambda x: math.log2(x) if math.frexp(x)[0] == 0.5 else None,
}

_LDEXP = ir.Opcode("ldexp", "ldexp{f}({0}, {1})")
_FREXP = ir.Opcode("frexp", "{out0} = frexp{f}({0}, &{out1})")
_MODF = ir.Opcode("modf", "{out0} = modf{f}({0}, &{out1})")
_GCD = ir.Opcode("gcd", "cc_gcd({0}, {1})", fold=math.gcd)


@functools.cache
def _opcode(name: str, arity: int, fast: bool) -> ir.Opcode:
    args = ", ".join(f"{{{i}}}" for i in range(arity))
    return ir.Opcode(
        "fast_" * fast + name, f"{'__' * fast}{name}{{f}}({args})", fold=_FOLDED.get(name)
    )


def _float_type(b: Builder, name: str, values: tuple[Value, ...]) -> Scalar:
    given = [number(b, value, name, "biuf").type for value in values]
    t = promotion.inexact(functools.reduce(promotion.common, given))
    return float32 if t is float16 and name not in _KEEP_HALF else t


def real_function(name: str, b: Builder, *values: Value) -> Value:
    """Call a function of the C library, in the type that the arguments have in common."""
    t = _float_type(b, name, values)
    fast = bool(b.options.fastmath) and t is float32 and name in _FAST
    values = tuple(number(b, value, name) for value in values)
    return operators.compute(b, _opcode(name, len(values), fast), t, *values)


def _as_complex(b: Builder, name: str, z: Value) -> Value:
    return rule_of(complex)(b, number(b, z, name))


def _complex_function(name: str, b: Builder, z: Value, /) -> Value:
    z = _as_complex(b, name, z)
    return operators.compute(b, ir.Opcode(name, f"cc_c{name}({{0}})"), z.type, z)


def _literal(x: Value, value: float) -> Value:
    """Return a constant of the same type as ``x``."""
    return Value(x.type, (ir.Const(x.atom.type, rounded(x.atom.type, value)),))


def _to_float(b: Builder, name: str, x: Value) -> Value:
    return b.convert(number(b, x, name), _float_type(b, name, (x,)))


def _rounding(name: str, b: Builder, x: Value, /) -> Value:
    return x if x.kind in "biu" else real_function(name, b, x)


def _scale(factor: float, b: Builder, x: Value, /) -> Value:
    x = _to_float(b, "an angle's conversion", x)
    return operators.binary(b, "*", x, _literal(x, factor))


def _classify(name: str, b: Builder, x: Value, /) -> Value:
    x = number(b, x, name)
    if x.kind == "c":
        parts = [_classify(name, b, scalar(part)).atom for part in b.parts(x.atom)]
        return scalar((b.all if name == "isfinite" else b.any)(*parts))
    if x.kind != "f":
        return boolean(name == "isfinite")
    atom = b.cast(x.atom, float32) if x.type is float16 else x.atom
    if name == "isnan":
        return scalar(b.test(atom, "!=", atom))
    size = builtins.absolute(b, scalar(atom)).atom
    return scalar(b.test(size, "==" if name == "isinf" else "<", math.inf))


def _logarithm(log: Rule, b: Builder, x: Value, base: Value | None = None, /) -> Value:
    return operators.binary(b, "/", log(b, x), log(b, base)) if base else log(b, x)


for _name, (_in_math, _) in _UNARY.items():
    if _in_math:
        function(getattr(math, _in_math))(partial(lambda n, b, x, /: real_function(n, b, x), _name))
for _name, (_in_math, _) in _BINARY.items():
    function(getattr(math, _in_math))(
        partial(lambda n, b, x, y, /: real_function(n, b, x, y), _name)
    )
for _name in _COMPLEX:
    if hasattr(cmath, _name):
        function(getattr(cmath, _name))(partial(_complex_function, _name))
for _name in ("floor", "ceil", "trunc"):
    function(getattr(math, _name))(partial(_rounding, _name))
for _name in ("isnan", "isinf", "isfinite"):
    function(getattr(math, _name), getattr(cmath, _name))(partial(_classify, _name))
function(math.log)(partial(_logarithm, partial(real_function, "log")))
function(cmath.log)(partial(_logarithm, partial(_complex_function, "log")))
function(math.degrees)(partial(_scale, 180 / math.pi))
function(math.radians)(partial(_scale, math.pi / 180))
function(_language.cbrt)(rule_of(math.cbrt))


@function(math.hypot)
def _hypot(b: Builder, first: Value, /, *rest: Value) -> Value:
    start = first if rest else real_function("fabs", b, first)
    return functools.reduce(partial(real_function, "hypot", b), rest, start)


@function(_language.fma, getattr(math, "fma", _language.fma))
def _fma(b: Builder, x: Value, y: Value, z: Value, /) -> Value:
    return real_function("fma", b, x, y, z)


@function(math.pow)
def _pow(b: Builder, x: Value, y: Value, /) -> Value:
    t = x.type if x.kind == "f" and y.type is int32 else _float_type(b, "pow", (x, y))
    return operators.binary(
        b, "**", b.convert(x, t, True), y if y.kind != "f" else b.convert(y, t, True)
    )


@function(math.ldexp)
def _ldexp(b: Builder, x: Value, exponent: Value, /) -> Value:
    x = _to_float(b, "ldexp", x)
    power = b.op(oc.MAX, types.int64, b.as_index(exponent, "the exponent"), index(-9999))
    power = b.cast(b.op(oc.MIN, types.int64, power, index(9999)), int32)
    return Value(x.type, (b.op(_LDEXP, x.atom.type, x.atom, power),))


def _split(opcode: ir.Opcode, b: Builder, x: Value, /) -> Value:
    atom = _to_float(b, opcode.name, x).atom
    parts = [ir.Slot(atom.type), ir.Slot(int32 if opcode is _FREXP else atom.type)]
    b.emit(opcode, parts, atom)
    return make_tuple(map(scalar, parts))


function(math.frexp)(partial(_split, _FREXP))
function(math.modf)(partial(_split, _MODF))


@function(math.gcd)
def _gcd(b: Builder, x: Value, y: Value, /) -> Value:
    given = [number(b, value, "gcd", "biu") for value in (x, y)]
    return operators.compute(b, _GCD, promotion.arithmetic(*promotion.literal_types(given)), *given)


@function(cmath.phase)
def _phase(b: Builder, z: Value, /) -> Value:
    z = _as_complex(b, "phase", z)
    return real_function("atan2", b, builtins.imaginary_part(b, z), builtins.real_part(b, z))


@function(cmath.polar)
def _polar(b: Builder, z: Value, /) -> Value:
    return make_tuple([builtins.absolute(b, _as_complex(b, "polar", z)), _phase(b, z)])


@function(cmath.rect)
def _rect(b: Builder, r: Value, phi: Value, /) -> Value:
    parts = [operators.binary(b, "*", r, real_function(name, b, phi)) for name in ("cos", "sin")]
    return rule_of(complex)(b, *parts)


# NumPy


def _ufunc(arity: int, rule: Rule, b: Builder, /, *args: Value, out: Value | None = None) -> Value:
    """Apply a rule for numbers to numbers or to arrays."""
    if len(args) == arity + 1 and out is None:
        *rest, out = args
        args = tuple(rest)
    if len(args) != arity:
        raise TypingError(f"this NumPy function takes {arity} arguments, got {len(args)}")

    def compute(*items: Value) -> Value:
        return rule(b, *[number(b, item, "this NumPy function") for item in items])

    if out or any(isinstance(arg.type, types.Array) for arg in args):
        return elementwise.apply(b, compute, *args, out=out)
    return compute(*args)


def _numpy_float(name: str, b: Builder, *values: Value) -> Value:
    t = promotion.ufunc(*(value.type for value in values))
    if t.kind == "c" and name in _COMPLEX:
        return _complex_function(name, b, *values)
    if t.kind != "c":
        t = float32 if t.itemsize <= 2 else promotion.inexact(t)
    return real_function(name, b, *(b.convert(value, t, True) for value in values))


def _alike(b: Builder, *values: Value) -> list[Value]:
    t = promotion.ufunc(*promotion.literal_types(values))
    return [b.convert(value, t, True) for value in values]


def propagating(opcode: ir.Opcode, b: Builder, x: Value, y: Value) -> Value:
    """Return the lesser or the greater of two numbers; if one is NaN, that one."""
    x, y = _alike(b, x, y)
    result = builtins.extreme(b, opcode, x, y)
    for value in (x, y):
        nan = _classify("isnan", b, value).atom
        result = Value(result.type, (b.select(nan, value.atom, result.atom),))
    return result


def _where(b: Builder, test: Value, x: Value, y: Value) -> Value:
    t = promotion.common(*promotion.literal_types([x, y]))
    return Value(t, (b.select(b.truth(test), b.number(x, t, True), b.number(y, t, True)),))


def _sign(b: Builder, x: Value) -> Value:
    x = number(b, x, "sign", "iuf")
    below = _where(b, operators.binary(b, "<", x, _literal(x, 0)), _literal(x, -1), x)
    return _where(b, operators.binary(b, ">", x, _literal(x, 0)), _literal(x, 1), below)


def _sinc(b: Builder, x: Value) -> Value:
    x = _to_float(b, "sinc", x)
    angle = _scale(math.pi, b, x)
    ratio = operators.compute(b, oc.DIV, x.type, real_function("sin", b, angle), angle)
    return _where(b, x, ratio, _literal(x, 1))


def _signbit(b: Builder, x: Value) -> Value:
    x = _to_float(b, "signbit", x)
    return operators.binary(b, "<", real_function("copysign", b, _literal(x, 1), x), _literal(x, 0))


def _fmod(b: Builder, x: Value, y: Value) -> Value:
    x, y = _alike(b, x, y)
    if x.kind in "fc":
        return real_function("fmod", b, x, y)
    floored = operators.on_elements(b, "%", x, y)
    negative = [operators.compare(b, "<", value, _literal(value, 0)) for value in (x, y)]
    differ = b.test(negative[0], "!=", negative[1])
    return _where(
        b,
        scalar(b.all(differ, b.truth(floored))),
        operators.on_elements(b, "-", floored, y),
        floored,
    )


def _round(b: Builder, x: Value, decimals: Value | None = None) -> Value:
    def compute(item: Value) -> Value:
        if decimals is None:
            return _rounding("rint", b, item)
        return b.convert(rule_of(round)(b, item, decimals), item.type)

    return elementwise.apply(b, compute, x) if isinstance(x.type, types.Array) else compute(x)


def _clip(b: Builder, x: Value, low: Value, high: Value) -> Value:
    for opcode, bound in ((oc.MAX, low), (oc.MIN, high)):
        if bound.type is not types.none:
            x = _ufunc(2, partial(propagating, opcode), b, x, bound)
    return x


function(np.round, np.around)(method(types.Array, "round")(_round))
function(np.clip)(method(types.Array, "clip")(_clip))
function(np.where)(partial(_ufunc, 3, _where))

_OPERATORS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "floor_divide": "//"},
    **{"remainder": "%", "power": "**", "left_shift": "<<", "right_shift": ">>"},
    **{"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "equal": "==", "not_equal": "!="},
    **{"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="},
}
_ONE_ARGUMENT: dict[str, Rule] = {
    **{numpy: partial(_numpy_float, c) for c, (_, numpy) in _UNARY.items() if numpy},
    **{name: partial(_rounding, name) for name in ("floor", "ceil", "trunc")},
    **{name: partial(_classify, name) for name in ("isnan", "isinf", "isfinite")},
    **dict.fromkeys(("degrees", "rad2deg"), partial(_scale, 180 / math.pi)),
    **dict.fromkeys(("radians", "deg2rad"), partial(_scale, math.pi / 180)),
    "absolute": builtins.absolute,
    "conjugate": builtins.conjugate,
    "real": builtins.real_part,
    "imag": builtins.imaginary_part,
    "angle": _phase,
    "sign": _sign,
    "sinc": _sinc,
    "signbit": _signbit,
    "positive": lambda b, x: x,
    "negative": lambda b, x: operators.keeping_width(b, operators.unary(b, "-", x), x),
    "invert": lambda b, x: operators.keeping_width(b, operators.unary(b, "~", x), x),
    "square": lambda b, x: operators.on_elements(b, "*", x, x),
    "reciprocal": lambda b, x: b.convert(operators.binary(b, "/", _literal(x, 1), x), x.type),
    "logical_not": lambda b, x: scalar(b.negate(b.truth(x))),
}
_TWO_ARGUMENTS: dict[str, Rule] = {
    **{numpy: partial(_numpy_float, c) for c, (_, numpy) in _BINARY.items() if numpy},
    **{
        name: partial(lambda sign, b, x, y: operators.on_elements(b, sign, x, y), sign)
        for name, sign in _OPERATORS.items()
    },
    "minimum": partial(propagating, oc.MIN),
    "maximum": partial(propagating, oc.MAX),
    "fmin": lambda b, x, y: builtins.extreme(b, oc.MIN, *_alike(b, x, y)),
    "fmax": lambda b, x, y: builtins.extreme(b, oc.MAX, *_alike(b, x, y)),
    "fmod": _fmod,
    "gcd": _gcd,
    "ldexp": _ldexp,
    "float_power": lambda b, x, y: _pow(b, b.convert(x, float64), y),
    "logical_and": lambda b, x, y: scalar(b.all(b.truth(x), b.truth(y))),
    "logical_or": lambda b, x, y: scalar(b.any(b.truth(x), b.truth(y))),
    "logical_xor": lambda b, x, y: scalar(b.test(b.truth(x), "!=", b.truth(y))),
}
for _arity, _table in ((1, _ONE_ARGUMENT), (2, _TWO_ARGUMENTS)):
    for _name, _rule in _table.items():
        function(getattr(np, _name))(partial(_ufunc, _arity, _rule))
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
        for name in "sin cos log log2 log10 exp exp2 sqrt floor ceil trunc".split()
    },
    **{
        name: partial(lambda sign, b, x, y: operators.binary(b, sign, x, y), sign)
        for name, sign in _HALF_OPERATORS.items()
    },
    "max": _TWO_ARGUMENTS["fmax"],
    "min": _TWO_ARGUMENTS["fmin"],
    "fma": _fma,
    "neg": _ONE_ARGUMENT["negative"],
    "abs": builtins.absolute,
    "rcp": _ONE_ARGUMENT["reciprocal"],
}
for _name in _HALF:
    function(getattr(_language.fp16, "h" + _name))(partial(_half, _name))
