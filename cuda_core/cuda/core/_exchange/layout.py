"""Shape, strides and item size, and the changes to them that move no data."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

from cuda.core._exchange.strides import (
    broadcast,
    byte_bounds,
    dense_strides,
    index,
    is_contiguous,
    reshape,
)
from cuda.core._utils.checks import SizeError, as_int, as_whole, expect, is_integer

_LIMIT = 2**63 - 1
_MAX_NDIM = 64

Axis = tuple[int, int]  # An extent, and a stride in bytes.


def _integers(values: Any, what: str, low: int = -_LIMIT) -> tuple[int, ...]:
    if not isinstance(values, Sequence):
        raise TypeError(f"{what} must be a tuple of integers, got {type(values).__name__}")
    if len(values) > _MAX_NDIM:
        raise ValueError(f"{what} has {len(values)} axes, and the limit is {_MAX_NDIM}")
    return tuple(as_whole(value, f"each item of {what}", low, _LIMIT) for value in values)


def _axis(value: Any, ndim: int, what: str = "axis") -> int:
    if ndim == 0:
        raise ValueError(f"{what} {value} is out of range: the layout has no axes")
    return as_int(value, what, -ndim, ndim - 1) % ndim


def _distinct_axes(values: Any, ndim: int, what: str) -> list[int]:
    axes = [_axis(value, ndim, f"each item of {what}") for value in _integers(values, what)]
    if len(set(axes)) != len(axes):
        raise ValueError(f"{what} names an axis twice: {values}")
    return axes


def _permutation(values: Any, ndim: int, what: str) -> list[int]:
    axes = _distinct_axes(values, ndim, what)
    if len(axes) != ndim:
        raise ValueError(f"{what} must name each of the {ndim} axes, got {values}")
    return axes


def _whole(count: int, itemsize: int, what: str) -> int:
    if count % itemsize:
        raise ValueError(f"{what} of {count} bytes is not whole elements of {itemsize} bytes")
    return count // itemsize


def unchecked_layout(
    shape: tuple[int, ...], steps: tuple[int, ...] | None, itemsize: int, offset: int = 0
) -> StridedLayout:
    """Make a layout from values known to be sound, with strides and offset in bytes."""
    layout = object.__new__(StridedLayout)
    layout._shape, layout._steps, layout._itemsize, layout._offset = shape, steps, itemsize, offset
    return layout


class StridedLayout:
    """How elements lie in memory. It never changes: each method returns another.

    `strides` count elements, or bytes with `divide_strides`. None means C order.
    """

    __slots__ = ("_itemsize", "_offset", "_shape", "_steps")

    def __init__(
        self,
        shape: Sequence[int],
        strides: Sequence[int] | None,
        itemsize: int,
        divide_strides: bool = False,
    ) -> None:
        self._itemsize = size = as_whole(itemsize, "itemsize", 1)
        self._shape = _integers(shape, "shape", 0)
        self._offset = 0
        self._steps: tuple[int, ...] | None = None
        if strides is not None:
            steps = _integers(strides, "strides")
            if len(steps) != self.ndim:
                raise ValueError(f"shape {self._shape} and strides {steps} differ in length")
            if divide_strides:
                steps = tuple(_whole(step, size, "a stride") for step in steps)
            self._steps = tuple(step * size for step in steps)
        self._check_range()

    @classmethod
    def dense(
        cls, shape: Sequence[int], itemsize: int, stride_order: str | Sequence[int] = "C"
    ) -> StridedLayout:
        """Make a layout with no gaps, in order "C", "F", or that of the axes, slowest first."""
        plain = cls(shape, None, itemsize)
        if not isinstance(stride_order, str):
            stride_order = _permutation(stride_order, plain.ndim, "stride_order")
        elif stride_order not in ("C", "F"):
            raise ValueError(f"stride_order must be 'C', 'F' or axes, got {stride_order!r}")
        steps = dense_strides(plain.shape, plain.itemsize, stride_order)
        return plain._with(zip(plain.shape, steps, strict=True))

    @classmethod
    def dense_like(
        cls, other: StridedLayout, stride_order: str | Sequence[int] = "K"
    ) -> StridedLayout:
        """Make a `dense` layout of the same shape. "K" keeps the order of the strides."""
        expect(other, StridedLayout, "other")
        if isinstance(stride_order, str):
            flags = {"K": other.is_dense, "C": other.is_contiguous_c, "F": other.is_contiguous_f}
            if flags.get(stride_order) and not other._offset:
                return other
            if stride_order == "K":
                stride_order = other.stride_order
        return cls.dense(other.shape, other.itemsize, stride_order)

    def to_dense(self, stride_order: str | Sequence[int] = "K") -> StridedLayout:
        """The same as `dense_like`."""
        return self.dense_like(self, stride_order)

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each axis."""
        return self._shape

    @property
    def itemsize(self) -> int:
        """The bytes in an element."""
        return self._itemsize

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._shape)

    @property
    def volume(self) -> int:
        """The number of elements."""
        return math.prod(self._shape)

    @property
    def strides(self) -> tuple[int, ...] | None:
        """The strides in elements; None if the source gave none."""
        if self._steps is None:
            return None
        return tuple(_whole(step, self._itemsize, "a stride") for step in self._steps)

    @property
    def strides_in_bytes(self) -> tuple[int, ...] | None:
        """The strides in bytes; None if the source gave none."""
        return self._steps

    @property
    def byte_steps(self) -> tuple[int, ...]:
        """The strides in bytes, also when the source gave none."""
        if self._steps is not None:
            return self._steps
        return tuple(self._itemsize * math.prod(self._shape[n + 1 :]) for n in range(self.ndim))

    @property
    def stride_order(self) -> tuple[int, ...]:
        """The axes, from the longest stride to the shortest."""
        keys = [(-abs(step), -extent) for extent, step in self._axes()]
        return tuple(sorted(range(self.ndim), key=keys.__getitem__))

    @property
    def slice_offset(self) -> int:
        """How many elements slicing has moved the first one by."""
        return _whole(self._offset, self._itemsize, "an offset")

    @property
    def slice_offset_in_bytes(self) -> int:
        """How many bytes slicing has moved the first element by."""
        return self._offset

    @property
    def byte_bounds(self) -> tuple[int, int]:
        """The first byte used and the one past the last, from the first element."""
        return byte_bounds(self._shape, self.byte_steps, self._itemsize)

    @property
    def offset_bounds(self) -> tuple[int, int]:
        """The lowest and highest element offset, with the slice offset; (0, -1) if empty."""
        if not self.volume:
            return 0, -1
        low, end = (_whole(self._offset + n, self._itemsize, "an offset") for n in self.byte_bounds)
        return low, end - 1

    @property
    def min_offset(self) -> int:
        """The first of `offset_bounds`."""
        return self.offset_bounds[0]

    @property
    def max_offset(self) -> int:
        """The second of `offset_bounds`."""
        return self.offset_bounds[1]

    def required_size_in_bytes(self) -> int:
        """Return the size of an allocation that holds every element."""
        low, end = (self._offset + bound for bound in self.byte_bounds)
        if low < 0:
            raise ValueError(f"no allocation fits a layout that starts at byte {low}: use to_dense")
        return end if self.volume else 0

    @property
    def is_contiguous_c(self) -> bool:
        """Whether there are no gaps, and the last axis changes fastest."""
        return self._steps is None or is_contiguous(self._shape, self._steps, self._itemsize, "C")

    @property
    def is_contiguous_f(self) -> bool:
        """Whether there are no gaps, and the first axis changes fastest."""
        return is_contiguous(self._shape, self.byte_steps, self._itemsize, "F")

    @property
    def is_contiguous_any(self) -> bool:
        """Whether some order of the axes is contiguous."""
        return is_contiguous(self._shape, self.byte_steps, self._itemsize, self.stride_order)

    @property
    def is_dense(self) -> bool:
        """Whether the layout is contiguous and has no slice offset."""
        return not self._offset and self.is_contiguous_any

    @property
    def is_unique(self) -> bool:
        """True only if no two elements share memory. Interleaved axes give False even so."""
        reach = self._itemsize
        for step, extent in sorted((abs(step), extent) for extent, step in self._axes()):
            if extent > 1 and step < reach:
                return not self.volume
            reach += (extent - 1) * step
        return True

    def sliced(self, slices: int | slice | tuple[int | slice, ...]) -> StridedLayout:
        """Index as NumPy does with integers and slices. ``layout[...]`` does the same."""
        keys = slices if isinstance(slices, tuple) else (slices,)
        if len(keys) > self.ndim:
            raise ValueError(f"got {len(keys)} indices for {self.ndim} axes")
        for key in keys:
            if not isinstance(key, slice) and not is_integer(key):
                raise TypeError(f"an index must be an integer or a slice, got {key!r}")
        try:
            offset, shape, steps = index(self._shape, self.byte_steps, keys)
        except IndexError as error:
            raise ValueError(str(error)) from None
        # Here a slice's step scales the stride also of an axis that is left with one element.
        jumps = [int(key.step or 1) for key in keys if isinstance(key, slice)]
        axes = itertools.zip_longest(shape, steps, jumps, fillvalue=1)
        scaled = [(extent, step * jump if extent == 1 else step) for extent, step, jump in axes]
        return self._with(scaled, self._offset + offset)

    __getitem__ = sliced
    __iter__ = None  # Or Python would iterate by indexing.

    def permuted(self, axis_order: Sequence[int]) -> StridedLayout:
        """Put the axes in another order."""
        axes = self._axes()
        return self._with(axes[n] for n in _permutation(axis_order, self.ndim, "axis_order"))

    def reshaped(self, shape: Sequence[int]) -> StridedLayout:
        """Give the elements, read in C order, another shape. One extent may be -1."""
        runs = self.squeezed().flattened()
        innermost = runs.byte_steps[-1]  # Trailing axes of extent 1 get this stride.
        extents, steps = reshape(
            runs.shape, runs.byte_steps, innermost, _integers(shape, "shape", -1)
        )
        if steps is None:
            raise ValueError(f"no strides give {self} the shape {extents}: copy it")
        return self._with(zip(extents, steps, strict=True))

    def flattened_axis_mask(self) -> int:
        """Return a mask in which bit n says that axis n can merge into axis n - 1."""
        axes = self._axes()
        return sum(
            1 << n
            for n in range(1, self.ndim)
            if not self.volume or axes[n - 1][1] == axes[n][0] * axes[n][1]
        )

    def flattened(
        self, start_axis: int = 0, end_axis: int = -1, mask: int | None = None
    ) -> StridedLayout:
        """Merge the axes that can be: from `start_axis` to `end_axis`, or those in `mask`."""
        if not self.ndim:
            return self._with([(1, self._itemsize)])
        if mask is None:
            first = _axis(start_axis, self.ndim, "start_axis")
            last = _axis(end_axis, self.ndim, "end_axis")
            mask = sum(1 << n for n in range(first + 1, last + 1))
        merging = as_int(mask, "mask", -(2**64), 2**64) & self.flattened_axis_mask()
        axes: list[Axis] = []
        for n, (extent, step) in enumerate(self._axes()):
            outer = axes.pop()[0] if merging >> n & 1 else 1
            axes.append((outer * extent, step))
        return self._with(axes)

    def squeezed(self) -> StridedLayout:
        """Drop the axes of extent 1. An empty layout gets the shape (0,)."""
        return self._with([a for a in self._axes() if a[0] != 1] if self.volume else [(0, 0)])

    def unsqueezed(self, axis: int | Sequence[int]) -> StridedLayout:
        """Add axes of extent 1, at these places in the result."""
        given = _integers((axis,) if is_integer(axis) else axis, "axis")
        if not given:
            return self
        ndim = self.ndim + len(given)
        added, old = _distinct_axes(given, ndim, "axis"), self._axes()
        axes, step = [], old[-1][1] if old else self._itemsize
        for n in reversed(range(ndim)):
            axes.append((1, step) if n in added else old.pop())
            step = math.prod(axes[-1])
        return self._with(reversed(axes))

    def broadcast_to(self, shape: Sequence[int]) -> StridedLayout:
        """Repeat along new leading axes, and axes of extent 1, by giving them a stride of 0."""
        extents = _integers(shape, "shape", 0)
        if len(extents) < self.ndim:
            raise ValueError(f"cannot broadcast {self._shape} to {extents}")
        steps = broadcast(self._shape, self.byte_steps, extents)
        return self._with(zip(extents, steps, strict=True))

    def repacked(
        self, itemsize: int, data_ptr: int = 0, axis: int = -1, keep_dim: bool = True
    ) -> StridedLayout:
        """Split or join elements along a contiguous axis, to give them another size.

        Joined elements must be aligned, counting from `data_ptr`. Without `keep_dim`, an axis
        that joining leaves with one element is dropped.
        """
        size = as_int(itemsize, "itemsize", 1)
        if size == self._itemsize:
            return self
        axes, n = self._axes(), _axis(axis, self.ndim)
        extent, step = axes.pop(n)
        if step != self._itemsize or not extent:
            raise ValueError(f"axis {n} of {self} must have a stride of 1 and an extent above 0")
        if max(size, step) % min(size, step):
            raise ValueError(f"elements of {step} bytes cannot be split or joined into {size}")
        if size > step:
            _whole(data_ptr, size, "a data_ptr")
            _whole(self._offset, size, "a slice offset")
            for _, other in axes:
                _whole(other, size, "a stride")
        extent = _whole(extent * step, size, "an axis")
        if keep_dim or extent != 1:
            axes.insert(n, (extent, size))
        return self._with(axes, itemsize=size)

    def max_compatible_itemsize(
        self, max_itemsize: int = 16, data_ptr: int = 0, axis: int = -1
    ) -> int:
        """Return the largest divisor of `max_itemsize` that `repacked` can reach."""
        limit = as_int(max_itemsize, "max_itemsize", self._itemsize)
        axes = self._axes()
        extent, step = axes.pop(_axis(axis, self.ndim))
        if step != self._itemsize or not extent:
            return self._itemsize
        others = (other for _, other in axes)
        size = math.gcd(limit, data_ptr, self._offset, extent * step, *others)
        return size if size % step == 0 else math.gcd(size, step)

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, StridedLayout) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        offset = f", slice_offset_in_bytes={self._offset}" if self._offset else ""
        return (
            f"StridedLayout(shape={self._shape}, strides_in_bytes={self._steps}, "
            f"itemsize={self._itemsize}{offset})"
        )

    def _key(self) -> tuple[Any, ...]:
        return self._shape, self._steps, self._itemsize, self._offset

    def _axes(self) -> list[Axis]:
        return list(zip(self._shape, self.byte_steps, strict=True))

    def _with(
        self, axes: Iterable[Axis], offset: int | None = None, itemsize: int = 0
    ) -> StridedLayout:
        listed = list(axes)
        shape = _integers([extent for extent, _ in listed], "shape")
        steps = tuple(step if all(shape) else 0 for _, step in listed)
        start = self._offset if offset is None else offset
        layout = unchecked_layout(shape, steps, itemsize or self._itemsize, start)
        layout._check_range()
        return layout

    def _check_range(self) -> None:
        if max(self.volume * self._itemsize, *map(abs, self.byte_steps), 0) > _LIMIT:
            raise SizeError(f"{self} is too large: sizes and strides must be under 2**63 bytes")
