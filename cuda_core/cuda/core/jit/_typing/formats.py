"""The formats of numbers. A row of the table is all that the compiler knows of one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Format(NamedTuple):
    """How numbers of one dtype are held.

    Attributes:
        kind: One of b, i, u, f, c, as in NumPy, which has "V" for a format that it does not define.
        computes_in: For a format that is only stored, the dtype of its arithmetic. In C++ it is a
            struct of its bits, and ``conversions`` names the functions to it and from it.
        source: C++ that defines those, unless the prelude does.
    """

    dtype: np.dtype
    kind: str
    c_name: str
    computes_in: np.dtype | None = None
    conversions: tuple[str, str] = ("", "")
    source: str = ""

    def encode(self, number: Any) -> Any:
        """Return the Python number that ``number`` becomes in this format."""
        return _ENCODERS[self.kind](self.dtype, number)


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

FORMATS: dict[np.dtype, Format] = {
    row.dtype: row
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
