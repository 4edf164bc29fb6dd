"""The arithmetic of shapes and strides. Strides and offsets are in bytes, as in NumPy."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

Ints = tuple[int, ...]


def _fastest_first(ndim: int, order: str | Sequence[int]) -> Sequence[int]:
    if order == "C":
        return range(ndim - 1, -1, -1)
    if order == "F":
        return range(ndim)
    if not isinstance(order, tuple | list) or sorted(order) != list(range(ndim)):
        raise ValueError(f'order must be "C", "F" or each of {ndim} axes once, got {order!r}')
    return order[::-1]


def dense_strides(shape: Ints, itemsize: int, order: str | Sequence[int] = "C") -> Ints:
    """Return the strides that leave no gaps. `order` is "C", "F", or the axes, slowest first."""
    strides, step = [0] * len(shape), itemsize
    for axis in _fastest_first(len(shape), order):
        strides[axis] = step
        step *= shape[axis] or 1
    return tuple(strides)


def is_contiguous(
    shape: Ints, strides: Ints, itemsize: int, order: str | Sequence[int] = "C"
) -> bool:
    """Say whether the elements lie without gaps in an order that `dense_strides` takes."""
    step = itemsize
    for axis in _fastest_first(len(shape), order):
        if strides[axis] != step and shape[axis] != 1:
            return 0 in shape
        step *= shape[axis]
    return True


def byte_bounds(shape: Ints, strides: Ints, itemsize: int) -> tuple[int, int]:
    """Return the offsets of the first byte used and the one past the last; (0, 0) if empty."""
    low, high = 0, itemsize
    for extent, stride in zip(shape, strides, strict=True):
        if stride < 0:
            low += (extent - 1) * stride
        else:
            high += (extent - 1) * stride
    return (0, 0) if 0 in shape else (low, high)


def _one_item_an_axis(shape: Ints, key: Any) -> list[Any]:
    """Return a key's items, with a whole slice for each axis that it leaves out."""
    items = list(key) if isinstance(key, tuple) else [key]
    ellipses = [at for at, item in enumerate(items) if item is ...]
    rest = len(shape) - sum(item is not None for item in items) + len(ellipses)
    if rest < 0 or len(ellipses) > 1:
        raise IndexError(f"too many indices for an array of shape {shape}")
    at = ellipses[0] if ellipses else len(items)
    items[at : at + 1] = [slice(None)] * rest
    return items


def index(shape: Ints, strides: Ints, key: Any) -> tuple[int, Ints, Ints]:
    """Return the offset, shape and strides that integers, slices, None and ``...`` select.

    An axis that is left with one element keeps its stride, since its step may be of any size.
    """
    offset, axis, extents, steps = 0, 0, [], []
    for item in _one_item_an_axis(shape, key):
        if item is None:
            extents.append(1)
            steps.append(0)
            continue
        extent, stride = shape[axis], strides[axis]
        if isinstance(item, slice):
            chosen = range(extent)[item]
            offset += chosen.start * stride if chosen else 0
            extents.append(len(chosen))
            steps.append(stride * chosen.step if len(chosen) > 1 else stride)
        elif isinstance(item, bool) or not hasattr(item, "__index__"):
            raise TypeError(f"an index is an integer, a slice, None or ..., got {item!r}")
        elif -extent <= operator.index(item) < extent:
            offset += operator.index(item) % extent * stride
        else:
            raise IndexError(f"index {item} is out of bounds for axis {axis} with size {extent}")
        axis += 1
    return offset, tuple(extents), tuple(steps)


def _completed(shape: Sequence[int], size: int) -> Ints:
    """Return `shape` with its -1, if it has one, worked out."""
    extents = tuple(map(operator.index, shape))
    known = math.prod(extent for extent in extents if extent != -1)
    if extents.count(-1) == 1 and known > 0:
        extents = tuple(size // known if extent == -1 else extent for extent in extents)
    if math.prod(extents) != size or any(extent < 0 for extent in extents):
        raise ValueError(f"cannot reshape an array of size {size} into shape {extents}")
    return extents


def reshape(
    shape: Ints, strides: Ints, itemsize: int, to: Sequence[int], order: str | Sequence[int] = "C"
) -> tuple[Ints, Ints | None]:
    """Return the shape `to`, with any -1 worked out, and strides that give the elements that shape.

    The elements are read in `order`, "C" or "F". The strides are None if only a copy will do.
    """
    to = _completed(to, math.prod(shape))
    if is_contiguous(shape, strides, itemsize, order):
        return to, dense_strides(to, itemsize, order)
    unused = (axis for axis in _fastest_first(len(shape), order) if shape[axis] > 1)
    found = [0] * len(to)
    left, step = 1, itemsize  # A run of elements that are `step` apart.
    for axis in _fastest_first(len(to), order):
        while left % to[axis]:
            old = next(unused)
            if left == 1:
                step = strides[old]
            elif strides[old] != step * left:
                return to, None
            left *= shape[old]
        found[axis] = step
        left, step = left // to[axis], step * to[axis]
    return to, tuple(found)


def broadcast(shape: Ints, strides: Ints, to: Ints) -> Ints:
    """Return the strides that repeat the elements to fill the shape `to`.

    As in an assignment, leading axes of one element may be dropped.
    """
    axes = [(1, 0)] * (len(to) - len(shape)) + list(zip(shape, strides, strict=True))
    while len(axes) > len(to) and axes[0][0] == 1:
        del axes[0]
    if len(axes) > len(to) or any(old not in (1, n) for (old, _), n in zip(axes, to, strict=True)):
        raise ValueError(f"cannot broadcast a value of shape {shape} to shape {to}")
    return tuple(stride if old == n else 0 for (old, stride), n in zip(axes, to, strict=True))
