"""Copies between strided arrays on a GPU."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._language import grid, gridsize

_MAX_THREADS = 2**22


def _copy_words(target: Any, source: Any, axes: Any, count: int) -> None:
    """The kernel. `axes` holds (extent, target step, source step), fastest first, in words."""
    for word in range(grid(1), count, gridsize(1)):
        rest, to, at = word, 0, 0
        for extent, target_step, source_step in axes:
            to += rest % extent * target_step
            at += rest % extent * source_step
            rest //= extent
        target[to] = source[at]


@functools.cache
def _kernel(word: int, rank: int) -> Any:
    from cuda.core.jit._dispatch.decorator import jit

    pointer = types.CPointer(types.from_dtype(f"u{word}"))
    axes = types.UniTuple(types.UniTuple(types.int64, 3), rank)
    return jit((pointer, pointer, axes, types.int64))(_copy_words)


def copy_strided(target: Any, source: Any, stream: Any) -> None:
    """Copy between arrays of one shape and dtype, which do not overlap, with a kernel."""
    size = target.dtype.itemsize
    word = math.gcd(8, size, target._ptr, source._ptr, *target.strides, *source.strides)
    axes = [(size // word, 1, 1)] + [
        (extent, to // word, at // word)
        for extent, to, at in zip(target.shape, target.strides, source.strides, strict=True)
    ]
    axes = sorted((a for a in axes if a[0] > 1), key=lambda axis: abs(axis[1])) or axes[:1]
    count = target.nbytes // word
    kernel = _kernel(word, len(axes)).forall(min(count, _MAX_THREADS), 256, stream)
    kernel(_as_words(target, word), _as_words(source, word), tuple(axes), count)


def _as_words(array: Any, word: int) -> Any:
    """Return a view with the same first address and bounds, in words, to pass as a pointer."""
    low, high = array._bounds
    before, after = (array._ptr - low) // word, (high - array._ptr) // word
    return array._view(0, (before + 1, after), (-word, word), np.dtype(f"u{word}"))
