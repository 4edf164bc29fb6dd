"""The types of numbers, and which type results when two of them meet."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from cuda.core.jit._typing.formats import Format, MLFloat, format_of
from cuda.core.jit._typing.protocol import (
    EXACT,
    NEVER,
    SAFE,
    TRUNCATES,
    UNSAFE,
    WIDER,
    Part,
    Signature,
    Type,
    join,
)
from cuda.core.jit.errors import TypingError

_OTHER_KIND = 20  # what changing the kind adds to a cost: more than the size of any number


class Scalar(Type):
    """A number, a boolean, a time or a string. ``kind`` is its format's, such as b, i, u, f or c.

    A weak type is that of a Python number under ``literals="weak"``.
    """

    weak: bool
    kind: str
    itemsize: int
    bitwidth: int
    strong: Scalar
    _format: Format
    _computes_in: Scalar  # itself, unless its format is only stored
    _kinds = ""
    _is_number = True  # If not, only its own rules convert it and compute with it.

    def __new__(cls, dtype: Any, weak: bool = False) -> Self:
        row = format_of(dtype)
        if row is None or row.kind not in cls._kinds:
            raise TypeError(f"{dtype} is no {cls.__name__} type of kernels: use from_dtype()")
        self = cls._intern("weak " * weak + row.name, _spec=row.key, weak=weak)
        self.kind, self.itemsize, self.bitwidth = row.kind, row.itemsize, 8 * row.itemsize
        self.strong, self._format, self._is_machine = cls(dtype) if weak else self, row, not weak
        self._computes_in = self if row.computes_in is None else cls(row.computes_in)
        return self

    @functools.cached_property
    def dtype(self) -> np.dtype:
        return self._format.dtype

    @property
    def alignment(self) -> int:
        return self._format.alignment

    def __call__(self, *args: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], int | float | complex | np.generic | np.ndarray):
            if not self._is_number:  # NumPy's class knows neither the unit nor the width.
                return np.asarray(args[0]).astype(self.dtype)[()]
            return self.dtype.type(args[0])
        return super().__call__(*args)

    def _parts(self) -> Iterable[Part]:
        return [] if self._is_machine else [Part("value", self.strong)]

    def _join(self, other: Type) -> Type | None:
        if not isinstance(other, Scalar) or not other._is_number:
            return None
        found = common(self, other)
        return found if found.kind != "f" or "f" in (self.kind, other.kind) else None

    def _cost_as(self, wanted: Type) -> int:
        """Of conversions that keep the value the narrowest is best, and of others the widest."""
        if not isinstance(wanted, Scalar) or not wanted._is_number:
            return NEVER
        if self.kind == "c" and wanted.kind != "c":
            return NEVER
        if self._format is wanted._format:
            return EXACT
        if _holds(wanted, self):
            return (WIDER if self.kind == wanted.kind else SAFE) + wanted.itemsize
        loss = TRUNCATES if self.kind == "f" and wanted.kind in "biu" else UNSAFE
        return loss + _OTHER_KIND * (1 + (self.kind != wanted.kind)) - wanted.itemsize


class Boolean(Scalar):
    """The type of True and False."""

    _kinds = "b"

    if TYPE_CHECKING:

        @overload
        def __call__(self, value: complex | np.generic, /) -> bool: ...
        @overload
        def __call__(self, *args: Type) -> Signature: ...
        def __call__(self, *args: Any) -> Any: ...


class Number(Scalar):
    """Base of the numeric types."""


class Integer(Number):
    """A signed or unsigned integer of 8 to 64 bits."""

    _kinds = "iu"

    if TYPE_CHECKING:

        @overload
        def __call__(self, value: complex | np.generic, /) -> int: ...
        @overload
        def __call__(self, *args: Type) -> Signature: ...
        def __call__(self, *args: Any) -> Any: ...

    @property
    def signed(self) -> bool:
        return self.kind == "i"

    @property
    def minval(self) -> int:
        return -(1 << self.bitwidth - 1) if self.kind == "i" else 0

    @property
    def maxval(self) -> int:
        return (1 << self.bitwidth - (self.kind == "i")) - 1


class Float(Number):
    """An IEEE 754 number of 16, 32 or 64 bits, a bfloat16 or a float8."""

    _kinds = "f"

    if TYPE_CHECKING:

        @overload
        def __call__(self, value: complex | np.generic, /) -> float: ...
        @overload
        def __call__(self, *args: Type) -> Signature: ...
        def __call__(self, *args: Any) -> Any: ...

    def _key(self) -> object:
        return "__nv_bfloat16" if self.name == "bfloat16" else self.name


class Complex(Number):
    """A pair of float32 or of float64."""

    _kinds = "c"

    if TYPE_CHECKING:

        @overload
        def __call__(self, value: complex | np.generic, /) -> complex: ...
        @overload
        def __call__(self, *args: Type) -> Signature: ...
        def __call__(self, *args: Any) -> Any: ...

    @property
    def underlying_float(self) -> Float:
        return Float(f"f{self.itemsize // 2}", self.weak)


CLASSES: dict[str, type[Scalar]] = {
    "b": Boolean,
    "i": Integer,
    "u": Integer,
    "f": Float,
    "c": Complex,
}


@functools.cache
def scalar_type(row: Format) -> Scalar:
    """Return the type that has this format."""
    return Scalar.__new__(CLASSES[row.kind], row.key)


def scalar_of(dtype: np.dtype) -> Scalar:
    """Return the type of a dtype that is known to have a format."""
    return scalar_type(format_of(dtype))


def _require_numbers(*given: Scalar) -> None:
    for t in given:
        if not t._is_number:
            raise TypingError(f"expected a number, got {t}")


boolean = Boolean("?")
int8, int16, int32, int64 = map(Integer, ("i1", "i2", "i4", "i8"))
uint8, uint16, uint32, uint64 = map(Integer, ("u1", "u2", "u4", "u8"))
float16, float32, float64 = map(Float, ("f2", "f4", "f8"))
bfloat16, float8_e4m3fn, float8_e5m2, float8_e8m0fnu = map(
    Float, ("bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu")
)
complex64, complex128 = map(Complex, ("c8", "c16"))
weak_int = Integer("i8", weak=True)
weak_float = Float("f8", weak=True)
weak_complex = Complex("c16", weak=True)


_WEAK = {"i": weak_int, "f": weak_float, "c": weak_complex}


class Widened(Integer):
    """A uint64 that the user did not ask for: arithmetic on narrower unsigned integers gave it.

    It is held unsigned so that a product above 2**63 is exact, but it may go negative.
    """

    def __new__(cls, origin: str) -> Self:
        self = cls._intern(uint64.name, origin=origin)
        for name in ("dtype", "weak", "kind", "itemsize", "bitwidth", "strong", "_format"):
            setattr(self, name, getattr(uint64, name))
        self._computes_in = self
        return self


#: From unsigned operands alone. It is a uint64 in numba too.
UNSIGNED = Widened("unsigned operands")
#: A literal took part, which makes it signed in numba: so is any difference that it is part of.
WITH_LITERAL = Widened("a literal")
#: A difference of UNSIGNED values, which wraps as in numba. A literal makes it signed again.
WRAPPED = Widened("a difference")
#: Those that are certain to hold what Python computes.
NEVER_WRAPPED = (UNSIGNED, WITH_LITERAL)


def _both_unsigned(a: Scalar, b: Scalar) -> Scalar:
    if uint64 in (a, b):
        return uint64
    if WRAPPED in (a, b):
        return int64 if WITH_LITERAL in (a, b) else WRAPPED
    return WITH_LITERAL if WITH_LITERAL in (a, b) else UNSIGNED


def difference(t: Scalar) -> Scalar:
    """Return the type of a - b, given that of a + b."""
    return WRAPPED if t is UNSIGNED else int64 if t is WITH_LITERAL else t


def weakened(t: Scalar, weak: bool) -> Scalar:
    """Return the weak form of ``t`` if that is asked for and there is one."""
    return type(t)(t.dtype, True) if weak and t.kind in _WEAK else t


@functools.cache
def common(a: Scalar, b: Scalar) -> Scalar:
    """Return the smallest type that holds both; a weak one gives way to a strong float."""
    if not (a._is_number and b._is_number):
        if not isinstance(found := join(a, b), Scalar):
            raise TypingError(f"{a} and {b} have no common type")
        return found
    if a.weak and b.weak:
        return weakened(common(a.strong, b.strong), True)
    if (isinstance(a, Widened) or isinstance(b, Widened)) and {a.kind, b.kind} <= set("biu"):
        return int64 if "i" in (a.kind, b.kind) else _both_unsigned(a, b)
    weak, other = (a, b) if a.weak else (b, a)
    if weak.weak and other.kind in "fc":
        return common(other, complex64) if weak.kind == "c" else other
    if weak.weak and other.kind == "b":
        return weak
    for narrow, other in ((a, b), (b, a)):
        if is_ml_float(narrow) and _holds(narrow, other):
            return narrow
    return scalar_of(np.promote_types(*_known_to_numpy(a, b)))


@functools.cache
def arithmetic(a: Scalar, b: Scalar) -> Scalar:
    """Return the type of a + b."""
    _require_numbers(a, b)
    if a.kind in "biu" and b.kind in "biu":
        if a.kind == b.kind == "u":
            return _both_unsigned(a, b)
        return weakened(int64, all(t.weak or t.kind == "b" for t in (a, b)) and (a.weak or b.weak))
    if {a, b} == {float16, uint8}:
        return float32
    for narrow, other in ((a, b), (b, a)):
        # As in ml_dtypes, although a float8 cannot hold each such integer.
        if is_ml_float(narrow) and other.kind in "biu" and other.itemsize == 1:
            return narrow
    return common(a, b)


def inexact(t: Scalar) -> Scalar:
    """Return the type of math.sqrt(x)."""
    _require_numbers(t)
    return t if t.kind in "fc" else weakened(float64, t.weak)


def ufunc(*given: Scalar) -> Scalar:
    """Return the type in which NumPy functions and array expressions take their arguments."""
    _require_numbers(*given)
    if any(map(is_ml_float, given)):  # numba has no rule for these, so NumPy's holds.
        return functools.reduce(arithmetic, given)
    floats = [t for t in given if t.kind in "fc" and not t.weak]
    if floats:
        given = tuple(t for t in given if t.kind in "fc")
    return functools.reduce(common, given)


def _known_to_numpy(a: Scalar, b: Scalar) -> list[np.dtype]:
    """Return the two dtypes. One that is not NumPy's own meets another as what it computes in."""
    return [t.dtype if _is_numpys(t) or a is b else t._computes_in.dtype for t in (a, b)]


def _is_numpys(t: Scalar) -> bool:
    return not is_ml_float(t) and t.dtype.kind == t.kind


def is_ml_float(t: object) -> bool:
    """Say whether this is the type bfloat16 or that of a float8."""
    return isinstance(getattr(t, "_format", None), MLFloat)


def _holds(wide: Scalar, narrow: Scalar) -> bool:
    """Say whether converting to ``wide`` is safe, in NumPy's sense."""
    if wide is narrow or wide is bfloat16:
        return wide is narrow or narrow.itemsize == 1
    if is_ml_float(wide):
        return narrow is boolean and wide is not float8_e8m0fnu
    return np.can_cast(float32.dtype if is_ml_float(narrow) else narrow.dtype, wide.dtype)
