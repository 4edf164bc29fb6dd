"""The shapes, strides, orders and indices that users give for device arrays."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from cuda.core.utils.strides import byte_bounds, dense_strides, is_contiguous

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


def as_order(order: Any) -> str:
    """Return a user's order."""
    if order not in ("C", "F"):
        raise ValueError(f'order must be "C" or "F", got {order!r}')
    return order


def as_key(key: Any) -> tuple[Any, ...]:
    """Return a user's index as a tuple, if a view can stand for what it selects."""
    items = key if isinstance(key, tuple) else (key,)
    for item in items:
        if isinstance(item, slice) or item is None or item is ... or type(item) is int:
            continue
        if not hasattr(item, "__index__") or isinstance(item, bool) or np.ndim(item):
            raise IndexError(
                f"a device array takes integers, slices, None and ... as indices, got "
                f"{type(item).__name__}: select in a kernel, or copy_to_host() first"
            )
    return items


def is_dense(array: Any, order: str) -> bool:
    """Say whether a host or device array has no gaps, and is in this order."""
    return is_contiguous(array.shape, array.strides, array.dtype.itemsize, order)


def order_of(array: Any) -> str:
    """Return the order that a copy of the array should have."""
    return "F" if array.ndim > 1 and is_dense(array, "F") and not is_dense(array, "C") else "C"


def strides_like(array: Any) -> Ints:
    """Return the strides of an array without gaps whose axes are in the same order in memory."""
    if is_dense(array, order := order_of(array)):
        return dense_strides(array.shape, array.dtype.itemsize, order)
    axes = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
    return dense_strides(array.shape, array.dtype.itemsize, axes)


def span(shape: Ints, strides: Ints, itemsize: int) -> tuple[int, int]:
    """Return the bytes before the first element, and the bytes in all, of a new array."""
    low, high = byte_bounds(shape, strides, itemsize)
    if max((high - low, math.prod(shape), *shape)) >= _TOO_LARGE:
        raise MemoryError(f"an array of shape {shape} is too large for any device")
    return -low, high - low
