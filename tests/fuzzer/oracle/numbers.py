"""Python's numbers, which remember just enough of a kernel's types to know when those matter."""

from __future__ import annotations

import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np


class Ambiguous(Exception):
    """A kernel need not give what Python gives for this input."""


class Unsigned(int):
    """Of 8 to 32 bits, or computed only from such values. A shift's count does not matter."""


class Uint64(int):
    """One that the program made, or that was computed from one."""


class LeastOfItsType(int):
    """A signed integer that ``abs``, which keeps the type, cannot make positive."""


class Half(float):
    """A float16, or what may be computed as one."""


def exact(number: np.generic) -> Any:
    """Return the Python number for a NumPy scalar."""
    dtype, value = number.dtype, number.item()
    if dtype.kind == "u":
        return Uint64(value) if dtype.itemsize == 8 else Unsigned(value)
    if dtype.kind == "i" and value == -(1 << 8 * dtype.itemsize - 1):
        return LeastOfItsType(value)
    return Half(value) if dtype == np.float16 else value


def convert(value: Any, dtype: Any) -> np.generic:
    """Cast, or convert for a store. An integer wraps, as in numba-cuda and NumPy's ``astype``."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return dtype.type(_float(value, dtype == np.float16))
    return np.uint64(int(value) % 2**64).astype(dtype)


def _float(value: Any, is_half: bool) -> float:
    """Return a float that is the same in any precision, and whether or not products are fused."""
    narrowest, limit = (np.float16, 2**15) if is_half else (np.float32, 2**40)
    if not abs(value) < limit or float(narrowest(float(value))) != value:
        raise Ambiguous("a float is rounded")
    return Half(value) if is_half else float(value)


def _within(value: int, least: int, limit: int) -> int:
    if not least <= value < limit:
        raise Ambiguous("an integer overflows" if value > 0 or least else "an unsigned one wraps")
    return value


def signed(value: int) -> int:
    return LeastOfItsType(value) if _within(value, -(2**63), 2**63) == -(2**63) else value


def binary(apply: Callable[[Any, Any], Any], x: Any, y: Any, is_reduced: bool = False) -> Any:
    """Apply an operator. ``is_reduced`` says that ``%``, ``//``, ``>>`` or ``&`` comes next."""
    if not isinstance(x, int | float) or not isinstance(y, int | float):
        return apply(x, y)
    is_shift = apply in (operator.lshift, operator.rshift)
    if (is_shift or apply is operator.pow) and not 0 <= y < 64:
        raise Ambiguous("a shift or a power is out of range")
    result = apply(x, y)
    if isinstance(result, float):
        for operand in (x, y):
            _float(operand, is_half=False)
        if apply(Fraction(x), Fraction(y)) != result:
            raise Ambiguous("a float is rounded")
        return _float(result, Half in (type(x), type(y)))
    if isinstance(result, bool):
        return result
    if type(x) is Uint64 or (type(y) is Uint64 and not is_shift):
        return Uint64(_within(result, 0, 2**64))
    if type(x) is Unsigned and (type(y) is Unsigned or is_shift):
        is_product = apply is operator.mul and is_reduced
        return Unsigned(_within(result, 0, 2**64 if is_product else 2**63))
    return signed(result)


def unary(apply: Callable[[Any], Any], x: Any) -> Any:
    if isinstance(x, float):
        return type(x)(apply(x))
    if isinstance(x, Unsigned | Uint64):
        return type(x)(_within(apply(x), 0, 2**64))
    if isinstance(x, bool) and apply is operator.invert:
        raise Ambiguous("~ of a boolean")
    if isinstance(x, LeastOfItsType) and apply is abs:
        raise Ambiguous("an integer overflows")
    return signed(apply(x)) if isinstance(x, int) else apply(x)
