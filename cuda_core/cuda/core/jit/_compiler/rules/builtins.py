"""Python's built-in functions, the operator module, and casts."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from cuda.core.jit import _language, types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._typing import promotion
from cuda.core.jit._compiler.lowering.builder import COMPLEX, Builder
from cuda.core.jit._compiler.lowering.constants import checked, constant
from cuda.core.jit._compiler.lowering.values import (
    LIST,
    NONE,
    Value,
    View,
    boolean,
    bundle,
    index,
    known_dtype,
    make_tuple,
    scalar,
    static,
)
from cuda.core.jit._compiler.rules import (
    elementwise,
    indexing,
    memory,
    operators,
    sequences,
)
from cuda.core.jit._compiler.rules.questions import on_host
from cuda.core.jit._compiler.lowering.registry import (
    FAMILIES,
    Rule,
    attribute,
    function,
    method,
    takes_optionals,
)
from cuda.core.jit._typing.typeof import tuple_class
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar, float64, int64, uint64

RINT = ir.Opcode("rint", "rint{f}({0})", fold=lambda x: float(np.rint(x)), signature="real -> real")
_FABS = ir.Opcode("fabs", "fabs{f}({0})", fold=abs, signature="real -> real")
_HYPOT = ir.Opcode("hypot", "hypot{f}({0}, {1})", signature="real real -> real")
_ROUND = ir.Opcode("round", "cc_round({0}, {1})", signature="float64 int64 -> float64")
_ROUND_INTEGER = ir.Opcode("round", "cc_round_integer({0}, {1})", signature="word int64 -> word")


def number(b: Builder, value: Value, name: str, kinds: str = "biufc") -> Value:
    """Return the value, which must be a number of one of these kinds."""
    value = b.present(value)
    if isinstance(value.type, types.Array) and value.type.ndim == 0:
        value = memory.load(b, View.of(value), ())
    if value.kind not in kinds:
        wanted = (
            "an integer" if "f" not in kinds else "a number" if "c" in kinds else "a real number"
        )
        raise TypingError(f"{name} takes {wanted}, got {value.type}{value.hint}")
    return value


# Casts and constructors


@FAMILIES.append
def _constructor(obj: Any) -> Rule | None:
    if isinstance(obj, Scalar) or (isinstance(obj, type) and issubclass(obj, np.number | np.bool_)):
        t = known_dtype(static(obj))
        if isinstance(obj, type) and obj.__module__ != "numpy":
            raise TypingError(f"kernels cannot call {obj.__name__}: call np.{t}")
        return functools.partial(_cast, t)
    if isinstance(obj, type) and issubclass(obj, tuple) and hasattr(obj, "_fields"):
        return takes_optionals(functools.partial(_named_tuple, obj))
    return None


def _cast(t: Any, b: Builder, value: Value | None = None, imag: Value | None = None, /) -> Value:
    if value and isinstance(value.type, types.Array) and value.type.ndim:
        return elementwise.apply(b, lambda item: b.convert(item, t), value)
    if value and imag:
        value = _complex(b, value, imag)
    return b.convert(number(b, value or boolean(False), str(t)), t)


def _named_tuple(cls: Any, b: Builder, /, *args: Value, **keywords: Value) -> Value:
    checked(tuple_class, cls)
    for own in cls.__mro__:
        if "_fields" in vars(own):
            break
        if vars(own).keys() & {"__new__", "__init__"}:
            raise TypingError(
                f"kernels do not run the constructor of {own.__name__}: use a function"
            )
    try:
        items = cls(*args, **keywords)
    except TypeError as error:
        raise TypingError(f"wrong arguments for {cls.__name__}: {error}") from None
    return make_tuple([x if isinstance(x, Value) else constant(b, x) for x in items], cls)


@function(int)
def _int(b: Builder, x: Value | None = None, /) -> Value:
    x = number(b, x or boolean(False), "int", "biuf")
    if x.type in promotion.EXACT:
        return b.convert(x, promotion.WITH_LITERAL)
    return x if x.type is uint64 else b.integer(b.cast(x.atom, int64))


@function(float)
def _float(b: Builder, x: Value | None = None, /) -> Value:
    if x and isinstance(x.type, types.Constant):
        return on_host(float, b, x)
    x = number(b, x or boolean(False), "float", "biuf")
    return x if x.kind == "f" else b.convert(x, promotion.weakened(float64, b.weak))


@function(bool, operator.truth)
@takes_optionals
def _bool(b: Builder, x: Value = NONE, /) -> Value:
    return scalar(b.truth(x))


@function(complex)
def _complex(b: Builder, real: Value | None = None, imag: Value | None = None) -> Value:
    real = number(b, real or boolean(False), "complex")
    if imag is None and real.kind == "c":
        return real
    imag = number(b, imag or boolean(False), "complex")
    part = promotion.inexact(promotion.common(real.type, imag.type))
    t = promotion.common(part, types.weak_complex)
    t = t if part.weak else t.strong
    if "c" in (real.kind, imag.kind):
        turned = operators.compute(b, oc.MUL, t, imag, scalar(ir.Const(t.strong, 1j)))
        return operators.compute(b, oc.ADD, t, real, turned)
    parts = [b.cast(x.atom, t.underlying_float, True) for x in (real, imag)]  # type: ignore[attr-defined]
    return Value(t, (b.op(COMPLEX, t.strong, *parts),))


def _collect(cls: type | None, b: Builder, items: Value | None = None, /) -> Value:
    return make_tuple(sequences.unpack(b, items) if items else [], cls)


function(tuple)(functools.partial(_collect, None))
function(list)(functools.partial(_collect, LIST))


@function(slice)
@takes_optionals
def _slice(b: Builder, first: Value, stop: Value | None = None, step: Value = NONE, /) -> Value:
    return bundle(slice, first, stop, step) if stop else bundle(slice, NONE, first, NONE)


# Iterators


@function(range)
def _range(
    b: Builder, first: Value, stop: Value | None = None, step: Value | None = None, /
) -> Value:
    parts = [first, stop] if stop else [scalar(index(0)), first]
    parts = [number(b, part, "range", "biuf") for part in (*parts, step or scalar(index(1)))]
    t = uint64 if set(promotion.literal_types(parts)) == {uint64} else int64
    parts = [b.convert(part, t) for part in parts]
    b.check(b.test(parts[2].atom, "!=", 0), ValueError, "range() arg 3 must not be zero")
    return bundle(range, *parts)


@function(enumerate)
def _enumerate(b: Builder, iterable: Value, start: Value | None = None) -> Value:
    return bundle(enumerate, iterable, scalar(b.as_index(start, "start") if start else index(0)))


@function(np.ndindex)
def _ndindex(b: Builder, *shape: Value) -> Value:
    whole = len(shape) == 1 and isinstance(shape[0].type, types.Tuple)
    return bundle(np.ndindex, *(shape[0].items if whole else shape))


function(zip)(lambda b, *iterables: bundle(zip, *iterables))
for _tag in (reversed, np.ndenumerate, _language.literal_unroll):
    function(_tag)(functools.partial(lambda tag, b, iterable, /: bundle(tag, iterable), _tag))
for _owner in (range, slice):
    for _position, _name in enumerate(("start", "stop", "step")):
        attribute(_owner, _name)(functools.partial(lambda i, b, x: x.items[i], _position))


@function(len)
def _len(b: Builder, x: Value, /) -> Value:
    if isinstance(x.type, types.Constant):
        return on_host(len, b, x)
    x = x.items[0] if x.tagged(indexing.SHARED) and x.items[0].tagged(indexing.FLAT) else x
    return b.integer(sequences.sequence(b, x).length)


# Numbers


@function(abs, operator.abs)
def absolute(b: Builder, x: Value, /) -> Value:
    if isinstance(x.type, types.Array):
        return elementwise.apply(b, lambda item: absolute(b, item), x)
    x = number(b, x, "abs")
    if x.kind == "c":
        t = x.type.underlying_float
        return Value(t, (b.op(_HYPOT, t.strong, *b.parts(x.atom)),))
    return (
        x if x.kind in "bu" else operators.compute(b, _FABS if x.kind == "f" else oc.ABS, x.type, x)
    )


@function(round)
def _round(b: Builder, x: Value, /, ndigits: Value = NONE) -> Value:
    x = number(b, x, "round", "biuf")
    if ndigits.type is types.none:
        return _int(b, operators.compute(b, RINT, x.type, x) if x.kind == "f" else x)
    digits = b.as_index(ndigits, "ndigits")
    if x.kind == "f":
        return b.convert(scalar(b.op(_ROUND, float64, b.cast(x.atom, float64), digits)), x.type)
    x = _int(b, x)
    return Value(x.type, (b.op(_ROUND_INTEGER, x.atom.type, x.atom, digits),))


@function(divmod)
def _divmod(b: Builder, x: Value, y: Value, /) -> Value:
    return make_tuple([operators.binary(b, sign, x, y) for sign in ("//", "%")])


def extreme(b: Builder, opcode: ir.Opcode, x: Value, y: Value) -> Value:
    """Return the lesser or the greater of two numbers; if one is NaN, the other."""
    x, y = (number(b, value, opcode.name, "biuf") for value in (x, y))
    t = promotion.common(*promotion.literal_types([x, y]))
    exact, signed = (x, y) if x.type in promotion.EXACT else (y, x)
    if t is int64 and exact.type in promotion.EXACT and signed.kind == "i":
        # It may be above 2**63, so one of the two is first brought into the other's range.
        if opcode is oc.MAX:
            x, y, t = exact, extreme(b, oc.MAX, signed, scalar(index(0))), promotion.WITH_LITERAL
        else:
            x, y = extreme(b, oc.MIN, exact, scalar(index(int64.maxval))), signed
    return operators.compute(b, opcode, t, x, y)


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
        t = number(b, step(start, items.get(index(0))), name).type
    total = b.variable(b.number(start, t))
    with b.counting(items.length, first) as position:
        b.assign(total, b.number(step(Value(t, (total,)), items.get(position)), t))
    return Value(t, (total,))


def _min_or_max(opcode: ir.Opcode, b: Builder, first: Value, /, *rest: Value) -> Value:
    iterable = make_tuple([first, *rest]) if rest else first
    return _fold(b, iterable, functools.partial(extreme, b, opcode), None, opcode.name)


function(min)(functools.partial(_min_or_max, oc.MIN))
function(max)(functools.partial(_min_or_max, oc.MAX))


@function(sum)
def _sum(b: Builder, iterable: Value, /, start: Value | None = None) -> Value:
    # A weak zero, so that the sum of float32 values is a float32.
    zero = Value(types.weak_int, (index(0),))
    total = _fold(b, iterable, functools.partial(operators.binary, b, "+"), start or zero, "sum")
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
    return Value(x.type, (b.op(COMPLEX, x.atom.type, real, b.op(oc.NEG, imag.type, imag)),))


@method(Scalar, "view")
def _view(b: Builder, x: Value, dtype: Value) -> Value:
    t = known_dtype(dtype)
    if not isinstance(t, Scalar) or t.itemsize != x.type.itemsize:
        raise TypingError(f"cannot view {x.type} as {t}: their sizes differ")
    return scalar(b.op(oc.BITCAST, t, x.atom))


attribute(Scalar, "dtype")(lambda b, x: static(x.type.strong))
method(Scalar, "astype")(lambda b, x, dtype: b.convert(x, known_dtype(dtype)))
attribute(Scalar, "value")(lambda b, x: x)  # members of two IntEnums join as numbers
method(Scalar, "item")(lambda b, x: x)


def _operator_rule(lower: Rule, sign: str) -> Rule:
    return takes_optionals(lambda b, x, y, /: lower(b, sign, x, y))


for _sign, _operator in operators.PYTHON.items():
    if _sign != "@":
        function(_operator, *[pow] * (_sign == "**"))(_operator_rule(operators.binary, _sign))
    if _in_place := getattr(operator, "i" + _operator.__name__.rstrip("_"), None):
        function(_in_place)(_operator_rule(operators.augmented, _sign))
for _sign, _operator in operators.PYTHON_UNARY.items():
    _rule = functools.partial(lambda sign, b, x, /: operators.unary(b, sign, x), _sign)
    function(_operator)(takes_optionals(_rule))
function(operator.not_)(takes_optionals(lambda b, x, /: scalar(b.negate(b.truth(x)))))
function(operator.index)(lambda b, x, /: b.integer(b.as_index(x)))
function(operator.contains)(
    takes_optionals(lambda b, items, x, /: operators.binary(b, "in", x, items))
)
function(operator.getitem)(indexing.getitem)


@function(operator.setitem)
def _setitem(b: Builder, base: Value, key: Value, value: Value, /) -> Value:
    indexing.setitem(b, base, key, value)
    return NONE
