"""NumPy's order of complex numbers: by the real parts, and then by the imaginary ones.

Only NumPy's functions have it. Python's operators refuse complex numbers.
"""

from __future__ import annotations

from functools import partial

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import Rule
from cuda.core.jit._compiler.lowering.values import Value, scalar
from cuda.core.jit._compiler.rules import arithmetic, builtins
from cuda.core.jit._compiler.rules.mathematics import classify


def _holds(sign: str, b: Builder, x: Value, y: Value) -> ir.Atom:
    real = [builtins.real_part(b, value) for value in (x, y)]
    imaginary = [builtins.imaginary_part(b, value) for value in (x, y)]
    has_nan = b.any(*(classify("isnan", b, part).atom for part in imaginary))
    by_real = b.all(arithmetic.compare(b, sign[0], *real), b.negate(has_nan))
    by_imaginary = b.all(
        arithmetic.compare(b, "==", *real), arithmetic.compare(b, sign, *imaginary)
    )
    return b.any(by_real, by_imaginary)


def _compare(sign: str, b: Builder, x: Value, y: Value) -> Value:
    return scalar(_holds(sign, b, x, y))


def _extreme(sign: str, keeps_nan: bool, b: Builder, x: Value, y: Value) -> Value:
    is_nan = classify("isnan", b, x if keeps_nan else y).atom
    return Value(x.type, (b.select(b.any(is_nan, _holds(sign, b, x, y)), x.atom, y.atom),))


#: Each takes two numbers of one complex type.
RULES: dict[str, Rule] = {
    "less": partial(_compare, "<"),
    "less_equal": partial(_compare, "<="),
    "greater": partial(_compare, ">"),
    "greater_equal": partial(_compare, ">="),
    "minimum": partial(_extreme, "<=", True),
    "maximum": partial(_extreme, ">=", True),
    "fmin": partial(_extreme, "<=", False),
    "fmax": partial(_extreme, ">=", False),
}
