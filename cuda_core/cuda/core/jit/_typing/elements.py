"""The scalars that are no numbers: NumPy's times, and its strings of a fixed width."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from cuda.core.jit._typing import numbers
from cuda.core.jit._typing.formats import MAX_STRING_BYTES
from cuda.core.jit._typing.numbers import Scalar
from cuda.core.jit._typing.protocol import NEVER, WIDER, Type


class Time(Scalar):
    """A count of some unit in 64 bits, of which the least is NaT."""

    _is_number = False

    def __new__(cls, unit: str) -> Self:
        if not isinstance(unit, str):
            raise TypeError(f"a unit of time is a string such as 'D' or 'ns', got {unit!r}")
        return super().__new__(cls, f"{cls._kinds}8[{unit or 'generic'}]")

    def __reduce__(self) -> tuple:
        return type(self), (self.unit,)

    @property
    def unit(self) -> str:
        """NumPy's name for it, such as "s" or "15m"; "" if it has none."""
        return self.name.partition("[")[2].removesuffix("]")

    def _key(self) -> object:
        return self.name if self.unit else f"{self.name}[]"

    def _join(self, other: Type) -> Type | None:
        if type(other) is not type(self):
            return None
        try:
            return numbers.scalar_of(np.promote_types(self.dtype, other.dtype))
        except (TypeError, OverflowError):
            return None

    def _cost_as(self, wanted: Type) -> int:
        return WIDER if self._join(wanted) is wanted else NEVER


class NPDatetime(Time):
    """A ``np.datetime64`` with this unit, such as ``NPDatetime("D")``."""

    _kinds = "M"


class NPTimedelta(Time):
    """A ``np.timedelta64`` with this unit, such as ``NPTimedelta("ms")``."""

    _kinds = "m"


class Characters(Scalar):
    """Up to ``count`` characters, with zeros after the last. It is a value, as a number is."""

    _is_number = False

    def __new__(cls, count: int) -> Self:
        most = MAX_STRING_BYTES // np.dtype(f"{cls._kinds}1").itemsize
        if not isinstance(count, int | np.integer) or not 0 < count <= most:
            raise TypeError(f"a {cls.__name__} holds 1 to {most} characters, got {count!r}")
        return super().__new__(cls, f"{cls._kinds}{int(count)}")

    def __reduce__(self) -> tuple:
        return type(self), (self.count,)

    @property
    def count(self) -> int:
        """The most characters that it holds."""
        return self.itemsize // self.alignment

    def _key(self) -> object:
        return self.count

    def _join(self, other: Type) -> Type | None:
        if isinstance(other, type(self)):
            return max(self, other, key=lambda t: t.count)
        text: Any = getattr(other, "value", None)
        if self.kind == "U" and isinstance(text, str) and not text.endswith("\0"):
            fits = len(text) * self.alignment <= MAX_STRING_BYTES
            return type(self)(max(self.count, len(text))) if fits else None
        return None

    def _cost_as(self, wanted: Type) -> int:
        is_wider = isinstance(wanted, type(self)) and wanted.count > self.count
        return WIDER if is_wider else NEVER


class CharSeq(Characters):
    """An element of an array of bytes: ``CharSeq(8)`` is NumPy's "S8"."""

    _kinds = "S"


class UnicodeCharSeq(Characters):
    """An element of an array of text: ``UnicodeCharSeq(8)`` is NumPy's "U8"."""

    _kinds = "U"


numbers.CLASSES.update(M=NPDatetime, m=NPTimedelta, S=CharSeq, U=UnicodeCharSeq)
