"""Shapes and strides: what indexing and reshaping do to them."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

Ints = tuple[int, ...]

_TOO_LARGE = 2**62  # Below it, no offset overflows in 64 bits.


def as_ints(given: Any) -> Ints:
    """Return one integer, or several, as a tuple."""
    is_one = isinstance(given, int) or not np.iterable(given)
    return (operator.index(given),) if is_one else tuple(map(operator.index, given))


def as_shape(shape: Any) -> Ints:
    """Return a user's shape, one integer or several, as a tuple."""
    try:
        extents = as_ints(shape)
    except TypeError:
        raise TypeError(f"a shape is an integer or a tuple of them, got {shape!r}") from None
    if extents and min(extents) < 0:
        raise ValueError(f"a shape has no negative extent, got {extents}")
    return extents


def as_strides(strides: Any, shape: Ints) -> Ints:
    """Return a user's strides for an array of this shape, as a tuple."""
    found = as_ints(strides)
    if len(found) != len(shape):
        raise ValueError(f"the shape {shape} and the strides {found} differ in length")
    return found


def dense_strides(shape: Ints, itemsize: int, order: str = "C") -> Ints:
    """Return the strides of an array without gaps."""
    if order == "F":
        return dense_strides(shape[::-1], itemsize)[::-1]
    if order != "C":
        raise ValueError(f'order must be "C" or "F", got {order!r}')
    strides = []
    for extent in reversed(shape):
        strides.append(itemsize)
        itemsize *= extent or 1
    return tuple(strides[::-1])


def is_dense(array: Any, order: str) -> bool:
    """Say whether a host or device array has no gaps, and is in this order."""
    dense = dense_strides(array.shape, array.dtype.itemsize, order)
    if array.strides == dense or not array.size:
        return True
    return all(n == 1 or a == b for n, a, b in zip(array.shape, array.strides, dense, strict=True))


def order_of(array: Any) -> str:
    """Return the order that a copy of the array should have."""
    return "F" if array.ndim > 1 and is_dense(array, "F") and not is_dense(array, "C") else "C"


def strides_like(array: Any) -> Ints:
    """Return the strides of an array without gaps whose axes are in the same order in memory."""
    if is_dense(array, order := order_of(array)):
        return dense_strides(array.shape, array.dtype.itemsize, order)
    axes = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
    strides = dense_strides(tuple(array.shape[axis] for axis in axes), array.dtype.itemsize)
    return tuple(strides[axes.index(axis)] for axis in range(array.ndim))


def span(shape: Ints, strides: Ints, itemsize: int) -> tuple[int, int]:
    """Return the bytes before the first element, and the bytes in all, of a new array."""
    before = after = 0
    for extent, stride in zip(shape, strides, strict=True):
        if stride < 0:
            before -= (extent - 1) * stride
        else:
            after += (extent - 1) * stride
    if max((before + after + itemsize, math.prod(shape), *shape)) >= _TOO_LARGE:
        raise MemoryError(f"an array of shape {shape} is too large for any device")
    return (0, 0) if 0 in shape else (before, before + after + itemsize)


def index(shape: Ints, strides: Ints, key: Any) -> tuple[int, Ints, Ints, bool]:
    """Return the offset, shape and strides that `key` selects, and whether it is one element."""
    keys = list(key) if isinstance(key, tuple) else [key]
    for item in keys:
        is_integer = hasattr(item, "__index__") and not isinstance(item, bool) and not np.ndim(item)
        if not (is_integer or item is None or item is ... or isinstance(item, slice)):
            raise IndexError(
                f"a device array takes integers, slices, None and ... as indices, got "
                f"{type(item).__name__}: select in a kernel, or copy_to_host() first"
            )
    rest = len(shape) - sum(item is not None and item is not ... for item in keys)
    if rest < 0 or keys.count(...) > 1:
        raise IndexError(f"too many indices for an array of shape {shape}")
    has_ellipsis = ... in keys
    at = keys.index(...) if has_ellipsis else len(keys)
    keys[at : at + 1] = [slice(None)] * rest
    offset, axes, selected = 0, enumerate(zip(shape, strides, strict=True)), []
    for item in keys:
        if item is None:
            selected.append((1, 0))
            continue
        axis, (extent, stride) = next(axes)
        if isinstance(item, slice):
            steps = range(extent)[item]
            offset += steps.start * stride if steps else 0
            selected.append((len(steps), stride * steps.step if len(steps) > 1 else stride))
        elif -extent <= operator.index(item) < extent:
            offset += operator.index(item) % extent * stride
        else:
            raise IndexError(f"index {item} is out of bounds for axis {axis} with size {extent}")
    extents, jumps = tuple(n for n, _ in selected), tuple(step for _, step in selected)
    return offset, extents, jumps, not selected and not has_ellipsis


def reshaped(size: int, shape: tuple[Any, ...]) -> Ints:
    """Return `shape` with its -1, if it has one, worked out."""
    shape = tuple(map(operator.index, shape))
    known = math.prod(extent for extent in shape if extent != -1)
    if shape.count(-1) == 1 and known > 0:
        shape = tuple(size // known if extent == -1 else extent for extent in shape)
    if math.prod(shape) != size or any(extent < 0 for extent in shape):
        raise ValueError(f"cannot reshape an array of size {size} into shape {shape}")
    return shape


def restrided(array: Any, shape: Ints, order: str) -> Ints | None:
    """Return the strides of a view that has the same elements in this shape, if there is one."""
    strides = dense_strides(shape, array.dtype.itemsize, order)
    if is_dense(array, order):
        return strides
    fastest_first = slice(None, None, -1 if order == "C" else 1)
    axes = zip(array.shape[fastest_first], array.strides[fastest_first], strict=True)
    unused = (axis for axis in axes if axis[0] > 1)
    left, step, found = 1, array.dtype.itemsize, []  # A run of elements that are `step` apart.
    for extent in shape[fastest_first]:
        while left % extent:
            count, stride = next(unused)
            if left == 1:
                step = stride
            elif stride != step * left:
                return None
            left *= count
        found.append(step)
        left, step = left // extent, step * extent
    return tuple(found[fastest_first])
