"""Python's operators on numbers."""

from __future__ import annotations

import functools
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import rule
from cuda.core.jit._compiler.lowering.values import (
    Value,
    boolean,
    literal_types,
    scalar,
)
from cuda.core.jit._typing import numbers
from cuda.core.jit.types import Scalar, float32, float64, int64, uint64

_OPCODES = {
    **{"+": oc.ADD, "-": oc.SUB, "*": oc.MUL, "/": oc.DIV, "//": oc.FLOORDIV, "%": oc.MOD},
    **{"<<": oc.SHL, ">>": oc.SHR, "&": oc.AND, "|": oc.OR, "^": oc.XOR},
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def _unary(sign: str, b: Builder, x: Value, /) -> Any:
    if sign == "~" and x.kind in "fc":
        return NotImplemented
    if sign == "~" and x.kind == "b":
        return scalar(b.negate(x.atom))
    t = numbers.arithmetic(x.type, x.type)
    if sign == "+":
        return b.convert(x, t)
    if x.kind == "u" and x.type.itemsize == 8:
        t = numbers.difference(t)
    result = compute(b, oc.NEG if sign == "-" else oc.INVERT, t, x)
    # An unsigned integer wraps at its own width, as in numba and NumPy, and is widened after.
    return b.convert(b.convert(result, x.type), t) if x.kind == "u" else result


for _sign, _key in operations.UNARY.items():
    rule(_key, on=[Scalar])(functools.partial(_unary, _sign))


def compute(b: Builder, opcode: ir.Opcode, t: Scalar, *operands: Value) -> Value:
    """Convert the operands to ``t`` and apply an operation. It runs in what ``t`` computes in."""
    atoms = [b.number(operand, t, implicit=True) for operand in operands]
    if t._computes_in is not t:
        if native := oc.native(opcode, t.name):
            return Value(t, (b.op(native, t, *atoms),))
        atoms = [b.cast(atom, t._computes_in) for atom in atoms]
    return Value(t, (b.cast(b.op(opcode, atoms[0].type, *atoms), t),))


@operations.binary_rule(operations.BINARY.keys() - {"@"}, [Scalar, Scalar])
def _on_numbers(b: Builder, sign: str, x: Value, y: Value) -> Value:
    if sign in oc.COMPARISONS:
        return scalar(compare(b, sign, x, y))
    if sign == "**":
        return _power(b, x, y)
    t = numbers.arithmetic(*literal_types([x, y]))
    if sign in ("&", "|", "^", "<<", ">>"):
        if t.kind in "fc":
            raise operations.mismatch(sign, x, y)
        if sign in ("<<", ">>"):
            signed = numbers.weakened(int64, t.weak)
            t = numbers.arithmetic(x.type, x.type) if x.kind == "u" else signed
        elif sign == "&" and (x.type in numbers.NEVER_WRAPPED or y.type in numbers.NEVER_WRAPPED):
            t = numbers.WITH_LITERAL if t is int64 else t  # it cannot be negative
        elif x.kind == y.kind == "b":
            t = types.boolean
        return compute(b, _OPCODES[sign], t, x, y)
    opcode = _OPCODES[sign]
    if sign in ("/", "//", "%") and b.options.debug:
        b.check(b.truth(y), ZeroDivisionError, "division by zero")
    if sign == "/":
        t = numbers.inexact(t)
        opcode = oc.FAST_DIV if t is float32 and b.options.fastmath else opcode
    elif sign in ("//", "%") and t.kind in "fc":
        if t.kind == "c":
            raise operations.mismatch(sign, x, y)
        t = t._computes_in
        opcode = oc.REAL_FLOORDIV if sign == "//" else oc.REAL_MOD
    elif sign in ("//", "%") and x.type in numbers.NEVER_WRAPPED and y.kind == "i" and t is int64:
        return scalar(_divide_by_signed(b, sign, x.atom, b.cast(y.atom, int64)))
    elif sign == "-":
        t = numbers.difference(t)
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
    t = numbers.arithmetic(*literal_types([x, y]))
    exponent = y.known
    if y.kind in "biu":
        if x.kind in "biu" and (exponent is None or exponent >= 0):
            if exponent is None or exponent > 16:
                base = b.cast(x.atom, t)
                power = b.cast(y.atom, uint64 if y.kind == "u" else int64)
                return Value(t, (b.op(oc.INTEGER_POWER, base.type, base, power),))
        elif x.kind == "f" and not x.type.weak:
            t = x.type
        t = numbers.inexact(t) if exponent is not None and exponent < 0 else t
    t = t._computes_in
    x = b.convert(x, t, True)
    if exponent == 2 or (y.kind in "biu" and exponent is not None and abs(exponent) <= 16):
        return _small_power(b, x, int(exponent.real))
    if exponent == 0.5 and t.kind == "f":
        return compute(b, oc.ROOT, t, x)
    if y.kind in "biu":
        power = b.cast(y.atom, uint64 if y.kind == "u" else int64)
        return Value(t, (b.op(oc.REPEATED_PRODUCT, t.strong, x.atom, power),))
    fast = t is float32 and bool(b.options.fastmath)
    return compute(
        b, oc.COMPLEX_POWER if t.kind == "c" else oc.real_function("pow", 2, fast), t, x, y
    )


def _small_power(b: Builder, x: Value, exponent: int) -> Value:
    if exponent <= 0:
        one = b.convert(boolean(True), x.type)
        return compute(b, oc.DIV, x.type, one, _small_power(b, x, -exponent)) if exponent else one
    if exponent == 1:
        return x
    half = _small_power(b, x, exponent // 2)
    square = compute(b, oc.MUL, x.type, half, half)
    return compute(b, oc.MUL, x.type, square, x) if exponent % 2 else square


def are_numbers(*values: Value) -> bool:
    """Say whether none of the values is a time or a string."""
    return not any(value.kind in "mMSU" for value in values)


def compare(b: Builder, sign: str, x: Value, y: Value) -> ir.Atom:
    if not are_numbers(x, y):
        return operations.binary(b, sign, x, y).atom
    first, second = (uint64 if isinstance(t, numbers.Widened) else t for t in literal_types([x, y]))
    t = numbers.arithmetic(first, second)
    if t.kind == "c" and sign not in ("==", "!="):
        raise operations.mismatch(sign, x, y)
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
    if native := oc.native(oc.COMPARISONS[sign], t.name):
        return b.op(native, types.boolean, *atoms)
    atoms = [b.cast(atom, t._computes_in) for atom in atoms]
    return b.test(atoms[0], sign, atoms[1])


# In array expressions and NumPy's functions, integers keep their width.


def keeping_width(b: Builder, result: Value, operand: Value) -> Value:
    has_width = result.kind in "iu" and not isinstance(operand.type, numbers.Widened)
    return b.convert(result, operand.type) if has_width else result


def on_elements(b: Builder, sign: str, x: Value, y: Value) -> Value:
    """Apply an operator to two numbers as NumPy does to the elements of arrays."""
    if not are_numbers(x, y):
        return operations.binary(b, sign, x, y)
    if "-" in (x.kind, y.kind):
        raise operations.mismatch(sign, x, y)
    if sign in oc.COMPARISONS:
        return _on_numbers(b, sign, x, y)
    t = numbers.ufunc(*literal_types([x, y]))
    x = b.convert(x, t, True)
    whole_power = sign == "**" and y.kind in "biu"
    result = _on_numbers(b, sign, x, y if whole_power else b.convert(y, t, True))
    return keeping_width(b, result, x)
