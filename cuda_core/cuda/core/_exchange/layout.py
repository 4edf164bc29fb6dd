"""Shape, strides and item size."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from cuda.core._utils.checks import as_int

_LIMIT = 2**63 - 1
_MAX_NDIM = 64


def _extents(values: Any, what: str, low: int) -> tuple[int, ...]:
    if not isinstance(values, Sequence):
        raise TypeError(f"{what} must be a tuple of integers, got {type(values).__name__}")
    if len(values) > _MAX_NDIM:
        raise ValueError(f"{what} has {len(values)} axes, and the limit is {_MAX_NDIM}")
    return tuple(as_int(value, f"each item of {what}", low, _LIMIT) for value in values)


@dataclass(frozen=True, slots=True)
class StridedLayout:
    """How elements lie in memory. Strides of None mean C order."""

    shape: tuple[int, ...]
    strides_in_bytes: tuple[int, ...] | None
    itemsize: int

    @classmethod
    def checked(cls, shape: Any, strides: Any, itemsize: Any) -> StridedLayout:
        """Make a layout from a user's values, with `strides` counted in elements."""
        size = as_int(itemsize, "itemsize", 1)
        extents = _extents(shape, "shape", 0)
        if strides is None:
            return cls(extents, None, size)
        steps = _extents(strides, "strides", -_LIMIT)
        if len(steps) != len(extents):
            raise ValueError(f"shape {extents} and strides {steps} differ in length")
        return cls(extents, tuple(step * size for step in steps), size)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def volume(self) -> int:
        return math.prod(self.shape)

    @property
    def strides(self) -> tuple[int, ...] | None:
        """The strides, counted in elements."""
        if self.strides_in_bytes is None:
            return None
        if any(step % self.itemsize for step in self.strides_in_bytes):
            raise ValueError(
                f"strides of {self.strides_in_bytes} bytes are not whole "
                f"elements of {self.itemsize} bytes"
            )
        return tuple(step // self.itemsize for step in self.strides_in_bytes)

    @property
    def byte_steps(self) -> tuple[int, ...]:
        """The strides in bytes, also when the source gave none."""
        if self.strides_in_bytes is not None:
            return self.strides_in_bytes
        return tuple(self.itemsize * math.prod(self.shape[n + 1 :]) for n in range(self.ndim))

    @property
    def byte_bounds(self) -> tuple[int, int]:
        """The first byte used and the one past the last, from the first element."""
        if not self.volume:
            return 0, 0
        reaches = [(extent - 1) * step for extent, step in self._axes()]
        low = sum(reach for reach in reaches if reach < 0)
        return low, sum(reaches) - low + self.itemsize

    @property
    def is_contiguous_c(self) -> bool:
        return self.strides_in_bytes is None or self._is_dense(reversed(self._axes()))

    @property
    def is_contiguous_f(self) -> bool:
        return self._is_dense(self._axes())

    @property
    def is_contiguous_any(self) -> bool:
        """Whether some order of the axes is contiguous."""
        return self._is_dense(sorted(self._axes(), key=lambda axis: axis[1]))

    def _axes(self) -> list[tuple[int, int]]:
        return list(zip(self.shape, self.byte_steps, strict=True))

    def _is_dense(self, innermost_first: Iterable[tuple[int, int]]) -> bool:
        expected = self.itemsize
        for extent, step in innermost_first:
            if extent != 1 and step != expected:
                return self.volume == 0
            expected *= extent
        return True
