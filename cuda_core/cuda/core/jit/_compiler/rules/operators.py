"""Python's operators."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._typing import promotion
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import constant, evaluate
from cuda.core.jit._compiler.lowering.values import (
    LIST,
    Value,
    boolean,
    bundle,
    known_dtype,
    known_int,
    make_tuple,
    scalar,
    static,
)
from cuda.core.jit._compiler.rules import elementwise, enums, indexing, sequences, text
from cuda.core.jit._compiler.lowering import registry
from cuda.core.jit._typing.subclasses import overridden
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar, float16, float32, float64, int64, uint64

PYTHON: dict[str, Callable] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"//": operator.floordiv, "%": operator.mod, "**": operator.pow, "@": operator.matmul},
    **{"<<": operator.lshift, ">>": operator.rshift},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{sign: getattr(operator, opcode.name) for sign, opcode in oc.COMPARISONS.items()},
}
PYTHON_UNARY: dict[str, Callable] = {"+": operator.pos, "-": operator.neg, "~": operator.invert}

_OPCODES = {
    **{"+": oc.ADD, "-": oc.SUB, "*": oc.MUL, "/": oc.DIV, "//": oc.FLOORDIV, "%": oc.MOD},
    **{"<<": oc.SHL, ">>": oc.SHR, "&": oc.AND, "|": oc.OR, "^": oc.XOR},
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}

_FAST_DIV = ir.Opcode(
    "fast_div",
    "__fdividef({0}, {1})",
    fold=operator.truediv,
    signature="float32 float32 -> float32",
)
_POWER = ir.Opcode(
    "pow", "pow{f}({0}, {1})", fold=lambda x, y: float(x**y), signature="real real -> real"
)
# A GPU's pow is slow, and 9.0 ** 0.5 is not quite 3 there.
_ROOT = ir.Opcode("root", "cc_root({0})", fold=lambda x: float(x**0.5), signature="real -> real")
_FAST_POWER = ir.Opcode("fast_pow", "__powf({0}, {1})", signature="float32 float32 -> float32")
_COMPLEX_POWER = ir.Opcode("pow", "cc_cpow({0}, {1})", signature="complex complex -> complex")
_REAL_POWER = ir.Opcode("powi", "cc_powi({0}, {1})", signature="inexact word -> inexact")
_INTEGER_POWER = ir.Opcode(
    "powi",
    "cc_ipow({0}, {1})",
    fold=lambda x, n: pow(x, n, 2**64) if n >= 0 else None,
    signature="word word2 -> word",
)
_REAL_FLOORDIV = ir.Opcode(
    "floordiv", "cc_ffloordiv({0}, {1})", fold=operator.floordiv, signature="real real -> real"
)
_REAL_MOD = ir.Opcode("mod", "cc_fmod({0}, {1})", fold=operator.mod, signature="real real -> real")


def fold_literals(sign: str, numbers: list[Any]) -> Any:
    """Return what Python gives for an operator on literals, or None."""
    if None in numbers or any(isinstance(n, int) and n.bit_length() > 2048 for n in numbers):
        return None
    if sign in ("**", "<<") and isinstance(numbers[1], int) and numbers[1] > 1100:
        return None
    try:
        return (PYTHON if len(numbers) == 2 else PYTHON_UNARY)[sign](*numbers)
    except (ArithmeticError, TypeError, ValueError):
        return None


def _mismatch(sign: str, *operands: Value) -> TypingError:
    given = " and ".join(str(operand.type) for operand in operands)
    hint = max(operand.hint for operand in operands)
    return TypingError(f"the operator {sign} cannot take {given}{hint}")


def _require_inherited(sign: str, *operands: Value) -> None:
    """Refuse an operator that a named tuple's class defines for itself."""
    names = [PYTHON[other].__name__ for other in (oc.COMPARISONS if sign in _MIRRORED else [sign])]
    methods = {f"__{side}{name.rstrip('_')}__" for name in names for side in ("", "r", "i")}
    for t in (operand.type for operand in operands):
        if isinstance(t, types.Tuple) and t.cls and methods & overridden(t.cls, tuple):
            raise TypingError(
                f"{sign} is not that of a tuple for a {t.cls.__name__}, and kernels do not run its "
                "own: compute with the fields"
            )


def unary(b: Builder, sign: str, x: Value) -> Value:
    x = b.not_none(x)
    if sign == "~" and enums.is_flag(x):
        return enums.invert(b, x)
    if x.tagged(bytes):
        raise _mismatch(sign, x)
    x = b.present(x)
    if isinstance(x.type, types.Array):
        return elementwise.apply(b, lambda item: keeping_width(b, unary(b, sign, item), item), x)
    if x.kind == "-" or (sign == "~" and x.kind in "fc"):
        raise _mismatch(sign, x)
    if sign == "~" and x.kind == "b":
        return scalar(b.negate(x.atom))
    t = promotion.arithmetic(x.type, x.type)
    if sign == "+":
        return b.convert(x, t)
    if x.kind == "u" and x.type.itemsize == 8:
        t = promotion.difference(t)
    result = compute(b, oc.NEG if sign == "-" else oc.INVERT, t, x)
    # An unsigned integer wraps at its own width, as in numba and NumPy, and is widened after.
    return b.convert(b.convert(result, x.type), t) if x.kind == "u" else result


def compute(b: Builder, opcode: ir.Opcode, t: Scalar, *operands: Value) -> Value:
    """Convert the operands to ``t`` and apply an operation. float16 goes through float32."""
    atoms = [b.number(operand, t, implicit=True) for operand in operands]
    if t is float16:
        atoms = [b.cast(atom, float32) for atom in atoms]
    return Value(t, (b.cast(b.op(opcode, atoms[0].type, *atoms), t),))


def binary(b: Builder, sign: str, x: Value, y: Value) -> Value:
    if sign in ("is", "is not", "in", "not in"):
        truth = _identical(b, x, y) if sign[:2] == "is" else _contains(b, y, x)
        return scalar(b.negate(truth) if "not" in sign else truth)
    if not (isinstance(x.type, Scalar) and isinstance(y.type, Scalar)):
        if sign in ("==", "!=") and types.none in (x.type, y.type):
            return binary(b, "is" if sign == "==" else "is not", x, y)
        x, y = b.not_none(x), b.not_none(y)
        _require_inherited(sign, x, y)
        if sign in oc.COMPARISONS and types.Constant in (type(x.type), type(y.type)):
            return _compare_objects(b, sign, x, y)
        if result := enums.binary(b, sign, x, y):
            return result
        if x.tagged(bytes) or y.tagged(bytes):
            raise _mismatch(sign, x, y)
        x, y = b.present(x), b.present(y)
    if sign == "@":
        return registry.rule_of(operator.matmul)(b, x, y)
    if isinstance(x.type, Scalar) and isinstance(y.type, Scalar):
        return _on_numbers(b, sign, x, y)
    if isinstance(x.type, types.Array) or isinstance(y.type, types.Array):
        return elementwise.apply(b, lambda p, q: on_elements(b, sign, p, q), x, y)
    if types.Tuple in (type(x.type), type(y.type)) and (result := _on_tuples(b, sign, x, y)):
        return result
    if sign == "%" and text.is_text(x):
        return text.percent(b, x, y)
    if sign == "+" and text.is_text(x) and text.is_text(y):
        return text.concatenate([x, y])
    raise _mismatch(sign, x, y)


def augmented(b: Builder, sign: str, x: Value, y: Value) -> Value:
    """Return the value of ``x`` after ``x += y`` or its kin. An array is changed in place."""
    x = b.not_none(x)
    if x.is_list:
        raise TypingError(f"{sign}= changes a list, which kernels cannot do: use a tuple")
    if not isinstance(x.type, types.Array):
        return binary(b, sign, x, y)
    if sign == "@":
        raise _mismatch("@=", x, y)

    def update(old: Value, other: Value) -> Value:
        new = on_elements(b, sign, old, other)
        if new.kind in "fc" and old.kind in "biu":
            raise TypingError(f"{sign}= gives {new.type}, which {x.type} cannot hold")
        return new

    elementwise.apply(b, update, x, b.present(y), out=x, key=sign)
    return x


def _on_tuples(b: Builder, sign: str, x: Value, y: Value) -> Value | None:
    cls = LIST if x.is_list or y.is_list else None
    if sign == "*":
        items, count = (x, y) if isinstance(x.type, types.Tuple) else (y, x)
        times = min(known_int(count, "a tuple's multiplier"), limits.TUPLE_VALUES + 1)
        return make_tuple(sequences.shared(items).items * times, cls)
    if type(x.type) is not type(y.type):
        return None
    if sign == "+":
        return make_tuple(x.items + y.items, cls)
    if sign in oc.COMPARISONS and x.is_list != y.is_list:
        raise TypingError("a list never equals a tuple: convert it with tuple()")
    return scalar(_compare_tuples(b, sign, x.items, y.items)) if sign in oc.COMPARISONS else None


def _on_numbers(b: Builder, sign: str, x: Value, y: Value) -> Value:
    if sign in oc.COMPARISONS:
        return scalar(compare(b, sign, x, y))
    if sign == "**":
        return _power(b, x, y)
    t = promotion.arithmetic(*promotion.literal_types([x, y]))
    if sign in ("&", "|", "^", "<<", ">>"):
        if t.kind in "fc":
            raise _mismatch(sign, x, y)
        if sign in ("<<", ">>"):
            signed = promotion.weakened(int64, t.weak)
            t = promotion.arithmetic(x.type, x.type) if x.kind == "u" else signed
        elif sign == "&" and (x.type in promotion.EXACT or y.type in promotion.EXACT):
            t = promotion.WITH_LITERAL if t is int64 else t  # it cannot be negative
        elif x.kind == y.kind == "b":
            t = types.boolean
        return compute(b, _OPCODES[sign], t, x, y)
    opcode = _OPCODES[sign]
    if sign in ("/", "//", "%") and b.options.debug:
        b.check(b.truth(y), ZeroDivisionError, "division by zero")
    if sign == "/":
        t = promotion.inexact(t)
        opcode = _FAST_DIV if t is float32 and b.options.fastmath else opcode
    elif sign in ("//", "%") and t.kind in "fc":
        if t.kind == "c":
            raise _mismatch(sign, x, y)
        t = float32 if t is float16 else t
        opcode = _REAL_FLOORDIV if sign == "//" else _REAL_MOD
    elif sign in ("//", "%") and x.type in promotion.EXACT and y.kind == "i" and t is int64:
        return scalar(_divide_by_signed(b, sign, x.atom, b.cast(y.atom, int64)))
    elif sign == "-":
        t = promotion.difference(t)
    return compute(b, opcode, t, x, y)


def _divide_by_signed(b: Builder, sign: str, x: ir.Atom, y: ir.Atom) -> ir.Atom:
    """Return ``x // y`` or ``x % y`` as an int64, for a uint64 that may be above 2**63."""
    size = b.cast(b.op(oc.ABS, int64, y), uint64)
    quotient, rest = (b.cast(b.op(op, uint64, x, size), int64) for op in (oc.FLOORDIV, oc.MOD))
    is_negative, is_inexact = b.test(y, "<", 0), b.test(rest, "!=", 0)
    if sign == "%":
        return b.select(b.all(is_negative, is_inexact), b.op(oc.ADD, int64, rest, y), rest)
    rounded_up = b.op(oc.ADD, int64, quotient, b.cast(is_inexact, int64))
    return b.select(is_negative, b.op(oc.NEG, int64, rounded_up), quotient)


def _power(b: Builder, x: Value, y: Value) -> Value:
    t = promotion.arithmetic(*promotion.literal_types([x, y]))
    exponent = y.known
    if y.kind in "biu":
        if x.kind in "biu" and (exponent is None or exponent >= 0):
            if exponent is None or exponent > 16:
                base = b.cast(x.atom, t)
                power = b.cast(y.atom, uint64 if y.kind == "u" else int64)
                return Value(t, (b.op(_INTEGER_POWER, base.type, base, power),))
        elif x.kind == "f" and not x.type.weak:
            t = x.type
        t = promotion.inexact(t) if exponent is not None and exponent < 0 else t
    t = float32 if t is float16 else t
    x = b.convert(x, t, True)
    if exponent == 2 or (y.kind in "biu" and exponent is not None and abs(exponent) <= 16):
        return _small_power(b, x, int(exponent.real))
    if exponent == 0.5 and t.kind == "f":
        return compute(b, _ROOT, t, x)
    if y.kind in "biu":
        power = b.cast(y.atom, uint64 if y.kind == "u" else int64)
        return Value(t, (b.op(_REAL_POWER, t.strong, x.atom, power),))
    fast = t is float32 and b.options.fastmath
    return compute(b, _COMPLEX_POWER if t.kind == "c" else _FAST_POWER if fast else _POWER, t, x, y)


def _small_power(b: Builder, x: Value, exponent: int) -> Value:
    if exponent <= 0:
        one = b.convert(boolean(True), x.type)
        return compute(b, oc.DIV, x.type, one, _small_power(b, x, -exponent)) if exponent else one
    if exponent == 1:
        return x
    half = _small_power(b, x, exponent // 2)
    square = compute(b, oc.MUL, x.type, half, half)
    return compute(b, oc.MUL, x.type, square, x) if exponent % 2 else square


def compare(b: Builder, sign: str, x: Value, y: Value) -> ir.Atom:
    first, second = (
        uint64 if isinstance(t, promotion.Widened) else t for t in promotion.literal_types([x, y])
    )
    t = promotion.arithmetic(first, second)
    if t.kind == "c" and sign not in ("==", "!="):
        raise _mismatch(sign, x, y)
    if t.kind == "i" and uint64 in (first, second) and "i" in (first.kind, second.kind):
        if first is uint64:
            return compare(b, _MIRRORED[sign], y, x)
        unsigned = b.test(b.cast(x.atom, uint64), sign, y.atom)
        if sign in ("<", "<=", "!="):
            return b.any(b.test(x.atom, "<", 0), unsigned)
        return b.all(b.test(x.atom, ">=", 0), unsigned)
    if t.kind == "i" and uint64 in (first, second):
        t = uint64
    for narrow, other in ((x, y), (y, x)):
        # A constant that float32 holds exactly compares the same there, and saves float64 work.
        if narrow.type is float32 and t is float64 and other.known is not None:
            t = float32 if b.cast(other.atom, float32).value == other.known else t  # type: ignore[union-attr]
    atoms = [b.cast(value.atom, t, implicit=True) for value in (x, y)]
    if t is float16:
        atoms = [b.cast(atom, float32) for atom in atoms]
    return b.test(atoms[0], sign, atoms[1])


def _compare_tuples(b: Builder, sign: str, xs: list[Value], ys: list[Value]) -> ir.Atom:
    truth = boolean(PYTHON[sign](len(xs), len(ys))).atom
    for x, y in reversed(list(zip(xs, ys, strict=False))):
        truth = b.select(b.truth(binary(b, "==", x, y)), truth, b.truth(binary(b, sign, x, y)))
    return truth


def _compare_objects(b: Builder, sign: str, x: Value, y: Value) -> Value:
    """Compare two values of which one at least is a Python object."""
    objects = [value.type.value for value in (x, y) if isinstance(value.type, types.Constant)]
    if any(isinstance(o, types.Type) for o in objects):
        with contextlib.suppress(TypingError):
            x, y = static(known_dtype(x)), static(known_dtype(y))
    try:
        return constant(b, evaluate(b, PYTHON[sign], x, y))
    except KeyError:
        # Such an object equals no number, and nothing else that is made while a kernel runs.
        is_plain = type(objects[0]).__eq__ in (object.__eq__, str.__eq__)
        other = y.type if isinstance(x.type, types.Constant) else x.type
        if sign in ("==", "!=") and is_plain and isinstance(other, Scalar | types.EnumMember):
            return boolean(sign == "!=")
    except (TypeError, ValueError):
        pass
    raise _mismatch(sign, x, y)


def _identical(b: Builder, x: Value, y: Value) -> ir.Atom:
    if isinstance(y.type, types.Optional):
        x, y = y, x
    if isinstance(x.type, types.Optional) and not isinstance(y.type, types.Optional):
        if y.type is types.none:
            return b.negate(x.atom)
        return b.all(x.atom, _identical(b, Value(x.type.type, x.atoms[1:]), y))
    if (enums.is_member(x) or enums.is_member(y)) and not isinstance(x.type, types.Optional):
        return enums.identical(b, x, y)
    if x.kind == y.kind != "-":
        return compare(b, "==", x, y)
    if isinstance(x.type, types.Array) and x.type is y.type:
        return b.all(
            *(
                b.test(p, "==", q)
                for p, q in zip(x.atoms, y.atoms, strict=True)
                if p.type is not ir.OWNER
            )
        )
    if isinstance(x.type, types.Tuple) and x.type is y.type and not x.is_list:
        return b.all(*(_identical(b, p, q) for p, q in zip(x.items, y.items, strict=True)))
    if x.atoms and y.atoms and x.kind == y.kind:
        raise _mismatch("is", x, y)
    return boolean(x.type is y.type).atom


def _contains(b: Builder, container: Value, item: Value) -> ir.Atom:
    container = b.not_none(container)
    if enums.is_flag(container):
        return enums.contains(b, container, item)
    if container.tagged(range) and item.kind in "biu":
        start, stop, step = container.items
        if step.known == 1:
            return b.all(compare(b, "<=", start, item), compare(b, "<", item, stop))
    if container.tagged(set) or isinstance(container.type, types.Tuple):
        return b.any(*[b.truth(binary(b, "==", item, other)) for other in container.items])
    if isinstance(container.type, types.Constant):
        try:
            return boolean(evaluate(b, _has, container, item)).atom
        except (KeyError, TypeError):
            raise _mismatch("in", item, container) from None
    if isinstance(container.type, types.Array):
        container = bundle(indexing.FLAT, container)
    return sequences.search(b, container, lambda other: b.truth(binary(b, "==", item, other)))


def _has(container: Any, item: Any) -> bool:
    return item in container or (isinstance(item, Scalar) and item.dtype in container)


# In array expressions and NumPy's functions, integers keep their width.


def keeping_width(b: Builder, result: Value, operand: Value) -> Value:
    has_width = result.kind in "iu" and not isinstance(operand.type, promotion.Widened)
    return b.convert(result, operand.type) if has_width else result


def on_elements(b: Builder, sign: str, x: Value, y: Value) -> Value:
    """Apply an operator to two numbers as NumPy does to the elements of arrays."""
    if "-" in (x.kind, y.kind):
        raise _mismatch(sign, x, y)
    if sign in oc.COMPARISONS:
        return _on_numbers(b, sign, x, y)
    t = promotion.ufunc(*promotion.literal_types([x, y]))
    x = b.convert(x, t, True)
    whole_power = sign == "**" and y.kind in "biu"
    result = _on_numbers(b, sign, x, y if whole_power else b.convert(y, t, True))
    return keeping_width(b, result, x)
