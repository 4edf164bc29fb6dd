"""Library functions that are written in the kernel language itself. None of them allocates."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import function, method
from cuda.core.jit._compiler.lowering.values import Value, static


def _compiled_as(register: Callable) -> Callable:
    """Pass ``register`` a rule that calls the decorated function."""

    def decorate(func: Callable) -> Callable:
        @register
        def rule(b: Builder, /, *args: Value, **keywords: Value) -> Value:
            return operations.call(b, static(func), list(args), keywords)

        return func

    return decorate


def _before(x: Any, y: Any) -> bool:
    """Say whether ``x`` is sorted before ``y``. NaN comes last."""
    return x < y or (y != y and x == x)


def lesser(x: Any, y: Any) -> Any:
    """Return ``min`` of two tuples or structs."""
    return y if y < x else x


def greater(x: Any, y: Any) -> Any:
    return y if y > x else x


@_compiled_as(function(np.searchsorted))
@_compiled_as(method(types.Array, "searchsorted"))
def searchsorted(a: Any, v: Any, side: str = "left") -> int:
    if side not in ("left", "right"):
        raise ValueError("side is 'left' or 'right'")
    low, high = 0, len(a)
    while low < high:
        middle = (low + high) >> 1
        if _before(a[middle], v) if side == "left" else not _before(v, a[middle]):
            low = middle + 1
        else:
            high = middle
    return low


@_compiled_as(function(np.digitize))
def digitize(x: Any, bins: Any, right: bool = False) -> int:
    falling = len(bins) > 0 and bins[0] > bins[-1]
    rising = bins[::-1] if falling else bins
    place = searchsorted(rising, x) if right else searchsorted(rising, x, "right")
    return len(bins) - place if falling else place


@_compiled_as(function(np.average))
def average(a: Any, *, weights: Any = None) -> Any:
    if weights is None:
        return np.mean(a)
    if weights.shape != a.shape:
        raise ValueError("the weights must have the shape of the array")
    total = a.dtype.type(0)
    for value, weight in zip(a.flat, weights.flat):  # noqa: B905
        total += value * weight
    return total / weights.sum()


@_compiled_as(method(types.Tuple, "index"))
def index(items: Any, value: Any, /) -> int:
    for position, item in enumerate(items):
        if item == value:
            return position
    raise ValueError("tuple.index(x): x not in tuple")
