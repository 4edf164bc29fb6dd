"""The formats of scalars. A row of the table is all that the compiler knows of one."""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cuda.core.jit.errors import TypingError

#: A string is held in registers or on the stack, as a number is.
MAX_STRING_BYTES = 2**14


class Format:
    """How values of one dtype are held.

    Attributes:
        kind: NumPy's letter, but "f" for every float: NumPy has "V" for those that it lacks.
        computes_in: For a format that is only stored, the dtype of its arithmetic. In C++ it is a
            struct of its bits, and ``conversions`` names the functions to it and from it.
        source: C++ that defines those, unless the prelude does.
        key: What ``format_of`` finds it by.
    """

    def __init__(
        self,
        dtype: np.dtype,
        kind: str,
        c_name: str,
        computes_in: np.dtype | None = None,
        conversions: tuple[str, str] = ("", ""),
        source: str = "",
    ) -> None:
        self.key: Any = dtype
        self.name, self.itemsize, self.alignment = dtype.name, dtype.itemsize, dtype.alignment
        self.kind, self.c_name, self.computes_in = kind, c_name, computes_in
        self.conversions, self.source = conversions, source

    @property
    def dtype(self) -> np.dtype:
        return self.key

    def encode(self, number: Any) -> Any:
        """Return the Python number that ``number`` becomes in this format."""
        return _ENCODERS[self.kind](self.key, number)

    def to_python(self, constant: Any) -> Any:
        """Return the object that a constant of the IR stands for."""
        return constant

    def from_python(self, scalar: Any) -> Any:
        """Return the constant of the IR for a scalar of this format."""
        return self.dtype.type(scalar).item()

    def bits(self, number: Any) -> int:
        """Return the bytes of a number in this format, as an integer."""
        return int.from_bytes(np.array(number, self.dtype).tobytes(), "little")

    def from_bits(self, bits: int) -> Any:
        """Return the Python number that has these bytes."""
        return np.frombuffer(bits.to_bytes(self.itemsize, "little"), self.dtype)[0].item()


def _integer(dtype: np.dtype, number: Any) -> int:
    bits = 8 * dtype.itemsize
    least = -(1 << bits - 1) if dtype.kind == "i" else 0
    if isinstance(number, float):
        number = min(max(number, least), least + (1 << bits) - 1) if number == number else 0
    return (int(number) - least) % (1 << bits) + least


def _float(dtype: np.dtype, number: Any) -> float:
    if dtype.itemsize == 8:
        return float(number)
    with np.errstate(over="ignore"):
        return float(np.array(number).astype(dtype))


def _complex(dtype: np.dtype, number: Any) -> complex:
    part = np.dtype(f"f{dtype.itemsize // 2}")
    return complex(_float(part, number.real), _float(part, number.imag))


_ENCODERS: dict[str, Callable[[np.dtype, Any], Any]] = {
    "b": lambda _, number: bool(number),
    "i": _integer,
    "u": _integer,
    "f": _float,
    "c": _complex,
}


def rounded_to_odd(number: float) -> float:
    """Return the number as a float32: if it lies between two, the one whose last bit is set.

    Rounding that to a narrower format gives what rounding the number itself would.
    """
    near = _float(np.dtype("f4"), number)
    if near == number or near != near or np.float32(near).view("u4") & 1:
        return near
    return float(
        np.nextafter(np.float32(near), np.float32(math.inf if number > near else -math.inf))
    )


class MLFloat(Format):
    """A float that NumPy knows only through ml_dtypes. Only its ``dtype`` needs that package.

    ``largest`` is the code of the greatest finite number. The next code is infinity, unless it is
    ``nan``, and whatever is too large for the format becomes that.
    """

    def __init__(self, name: str, c_name: str, exponent: int, fraction: int, finite: bool) -> None:
        super().__init__(np.dtype(f"u{(exponent + fraction + 7) // 8}"), "f", f"cc_{c_name}")
        self.key = self.name = name
        self.computes_in, self.conversions = (
            np.dtype("f4"),
            (f"cc_to_{c_name}", f"cc_from_{c_name}"),
        )
        self.fraction, self.bias = fraction, (1 << exponent - 1) - 1
        self.sign = 1 << exponent + fraction
        self.largest = self.sign - 2 if finite else self.sign - (1 << fraction) - 1
        self.nan = self.largest + 1 + (0 if finite else 1 << fraction - 1)

    @property
    def dtype(self) -> np.dtype:
        try:
            return np.dtype(getattr(importlib.import_module("ml_dtypes"), self.name))
        except (ImportError, AttributeError):
            raise TypingError(
                f"NumPy has no dtype for {self.name} without a package: pip install -U ml_dtypes"
            ) from None

    def encode(self, number: Any) -> float:
        return self.from_bits(self.bits(number))

    def bits(self, number: Any) -> int:
        number = rounded_to_odd(number)
        size, sign = abs(number), self.sign if math.copysign(1, number) < 0 else 0
        if not math.isfinite(size):
            return sign | (self.largest + 1 if size == size else self.nan)
        # Subnormals have the least normal number's exponent. Rounding up can carry into that.
        exponent = math.frexp(max(size, 2.0 ** (1 - self.bias)))[1] - 1
        digits = round(math.ldexp(size, self.fraction - exponent))
        return sign | min(((exponent + self.bias - 1) << self.fraction) + digits, self.largest + 1)

    def from_bits(self, bits: int) -> float:
        code = bits % self.sign
        if code > self.largest:
            size = math.inf if code == self.largest + 1 != self.nan else math.nan
        else:
            steps = max(code >> self.fraction, 1) - 1
            digits = code - (steps << self.fraction)
            size = math.ldexp(digits, steps + 1 - self.bias - self.fraction)
        return -size if bits & self.sign else size


class _PowerOfTwo(MLFloat):
    """An exponent alone, which scales a block of other numbers. It has no sign and no zero."""

    def bits(self, number: Any) -> int:
        if not 0 < number < math.inf:
            return self.nan
        fraction, exponent = math.frexp(rounded_to_odd(number))
        return min(max(exponent - 1 + (fraction >= 0.75) + self.bias, 0), self.nan)

    def from_bits(self, bits: int) -> float:
        return math.nan if bits == self.nan else math.ldexp(1, bits - self.bias)


class _Time(Format):
    """A datetime64 or a timedelta64. Its constants are counts of its unit."""

    def __init__(self, dtype: np.dtype) -> None:
        super().__init__(dtype, dtype.kind, "i64")

    def encode(self, number: Any) -> int:
        return _integer(np.dtype("i8"), number)

    from_bits = encode  # type: ignore[assignment]

    def to_python(self, constant: Any) -> Any:
        return np.int64(constant).view(self.dtype)

    def from_python(self, scalar: Any) -> int:
        return int(scalar.view("i8"))


class _String(Format):
    """Bytes or text of a fixed width, under numba's name for it."""

    def __init__(self, dtype: np.dtype) -> None:
        count = dtype.itemsize // dtype.alignment
        c_name, name = ("cc_bytes", "char") if dtype.kind == "S" else ("cc_text", "unichr")
        super().__init__(dtype, dtype.kind, f"{c_name}<{count}>")
        self.name = f"[{name} x {count}]"


@functools.cache
def _made_for(dtype: np.dtype) -> Format | None:
    """Return the format of a dtype that has a unit or a width."""
    if dtype.kind in "mM":
        return _Time(dtype)
    return _String(dtype) if 0 < dtype.itemsize <= MAX_STRING_BYTES else None


FORMATS: dict[Any, Format] = {
    row.key: row
    for row in (
        Format(np.dtype("?"), "b", "bool"),
        *(Format(np.dtype(f"{k}{n}"), k, f"{k}{8 * n}") for k in "iu" for n in (1, 2, 4, 8)),
        Format(np.dtype("f2"), "f", "f16", np.dtype("f4"), ("cc_to_half", "cc_from_half")),
        Format(np.dtype("f4"), "f", "f32"),
        Format(np.dtype("f8"), "f", "f64"),
        Format(np.dtype("c8"), "c", "c64"),
        Format(np.dtype("c16"), "c", "c128"),
    )
}
#: By DLPack's type code and bits.
BY_DLPACK = {
    (4, 16): MLFloat("bfloat16", "bf16", 8, 7, finite=False),
    (7, 8): MLFloat("float8_e3m4", "e3m4", 3, 4, finite=False),
    (8, 8): MLFloat("float8_e4m3", "e4m3", 4, 3, finite=False),
    (10, 8): MLFloat("float8_e4m3fn", "e4m3fn", 4, 3, finite=True),
    (12, 8): MLFloat("float8_e5m2", "e5m2", 5, 2, finite=False),
    (14, 8): _PowerOfTwo("float8_e8m0fnu", "e8m0", 8, 0, finite=True),
}
ML_FLOATS = {row.name: row for row in BY_DLPACK.values()}


def format_of(spec: Any) -> Format | None:
    """Return the format of whatever NumPy takes as a dtype, or of an MLFloat's name."""
    if isinstance(spec, str) and spec in ML_FLOATS:
        return ML_FLOATS[spec]
    dtype = np.dtype(spec)
    if dtype.type.__module__ == "ml_dtypes" and dtype.isnative and dtype.name in ML_FLOATS:
        return ML_FLOATS[dtype.name]
    return _made_for(dtype) if dtype.kind in "mMSU" and dtype.isnative else FORMATS.get(dtype)


def format_of_class(cls: type) -> Format | None:
    """Return the format whose scalars are of exactly this class."""
    if cls.__module__ == "ml_dtypes":
        return ML_FLOATS.get(cls.__name__)
    return next((row for row in FORMATS.values() if row.dtype.type is cls), None)
