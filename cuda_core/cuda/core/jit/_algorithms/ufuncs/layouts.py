"""How a kernel walks its operands: with how few axes, and how many elements at once."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cuda.core.jit._arrays.shapes import Ints
from cuda.core.utils.strides import dense_strides

_WIDEST = 16  # The bytes that load_vector can move.


def common_shape(name: str, shapes: Sequence[Ints]) -> Ints:
    """Return the shape that all these broadcast to."""
    if len(distinct := set(shapes) - {()}) < 2:
        return distinct.pop() if distinct else ()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        listed = ", ".join(map(str, shapes))
        raise ValueError(f"{name} cannot broadcast the shapes {listed} together") from None


def strides_of_result(shape: Ints, itemsize: int, inputs: Sequence[Any]) -> Ints:
    """Return dense strides: in the order of the inputs' axes if they agree, and else in C order."""
    whole = [
        x
        for x in inputs
        if len(shape) > 1 and getattr(x, "shape", ()) == shape and 0 not in x.strides
    ]
    orders = {_slowest_first(x.strides) for x in whole}
    return dense_strides(shape, itemsize, list(orders.pop()) if len(orders) == 1 else "C")


def _slowest_first(strides: Ints) -> Ints:
    return tuple(sorted(range(len(strides)), key=lambda axis: -abs(strides[axis])))


@functools.lru_cache(maxsize=1024)
def collapse(shape: Ints, strides: tuple[Ints, ...]) -> tuple[Ints, tuple[Ints, ...]]:
    """Return the same elements with the fewest axes, at least one, in the last operand's order."""
    extents: list[int] = []
    steps: list[Ints] = []  # For each new axis, every operand's stride.
    for axis in _slowest_first(strides[-1]) if strides else range(len(shape)):
        if shape[axis] == 1:
            continue
        step = tuple(operand[axis] for operand in strides)
        if steps and steps[-1] == tuple(stride * shape[axis] for stride in step):
            extents[-1], steps[-1] = extents[-1] * shape[axis], step
        else:
            extents.append(shape[axis])
            steps.append(step)
    if not extents:
        return (1,), ((0,),) * len(strides)
    return tuple(extents), tuple(zip(*steps, strict=True))


def run_length(arrays: Sequence[Any]) -> int:
    """Return how many neighbours along the last axis each of these can move in one access."""
    length = _WIDEST
    for array in arrays:
        size = array.dtype.itemsize
        if array.strides[-1] != size or array.dtype.names or array.dtype.kind in "SU":
            return 1
        length = min(length, math.gcd(_WIDEST, array._ptr, *array.strides[:-1]) // size)
    return max(length, 1)
