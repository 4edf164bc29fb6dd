"""Copies to, from and between device arrays, of any layout."""

from __future__ import annotations

import functools
import math
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._arrays import shapes
from cuda.core.jit._language import grid, gridsize
from cuda.core.jit._runtime import faults
from cuda.core.jit._runtime.storage import CPU_TARGET
from cuda.core.jit._runtime.streams import check_on_cpu
from cuda.core.jit._runtime.transfer import finish, transfer
from cuda.core.utils.strides import broadcast

if TYPE_CHECKING:
    from cuda.core.jit._arrays.device import DeviceNDArrayBase as Array

_MAX_THREADS = 2**22


def host_view(array: Array) -> np.ndarray:
    """Return a NumPy view of an array that the host can reach."""
    interface = {
        "version": 3,
        "shape": array.shape,
        "strides": array.strides,
        "typestr": f"V{array.dtype.itemsize}",
        "data": (array._ptr or 1, array._readonly),  # NumPy would allocate for a null address.
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array)).view(array.dtype)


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


def copy_strided(target: Array, source: Array, stream: Any) -> None:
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


def _as_words(array: Array, word: int) -> Array:
    """Return a view with the same first address and bounds, in words, to pass as a pointer."""
    low, high = array._bounds
    before, after = (array._ptr - low) // word, (high - array._ptr) // word
    return array._view(0, (before + 1, after), (-word, word), np.dtype(f"u{word}"))


def _common_order(a: Any, b: Any) -> bool:
    return any(shapes.is_dense(a, order) and shapes.is_dense(b, order) for order in "CF")


def _wait(array: Array, stream: Any) -> None:
    finish(array, stream)
    faults.deliver(array._memory.fault)


def to_host(array: Array, host: np.ndarray, stream: Any, wait: bool) -> None:
    """Copy into a host array whose shape differs at most by axes of length 1."""
    host = host if host.shape == array.shape else np.asarray(host).reshape(array.shape)
    order = shapes.order_of(array)
    if array._memory.device == CPU_TARGET:
        check_on_cpu(stream)
        host[...] = host_view(array)
    elif _common_order(array, host):
        transfer(array, host, False, stream)
    elif shapes.is_dense(array, order):
        between = np.empty(array.shape, array.dtype, order)  # type: ignore[call-overload]
        transfer(array, between, False, stream)
        finish(array, stream)
        host[...] = between
    else:
        dense = array._like(shapes.order_of(host), stream)
        copy_strided(dense, array, stream)
        to_host(dense, host, stream, wait=False)
    if wait:
        _wait(array, stream)


def assign(target: Array, source: Any, stream: Any, wait: bool) -> None:
    """Do ``target[...] = source``. `wait` applies only to a source on the host."""
    if target._readonly:
        raise ValueError("the device array is read-only")
    if target._memory.device == CPU_TARGET:
        check_on_cpu(stream)
    target._memory.note_write()
    if not isinstance(source, np.ndarray):
        places = {target._memory.device, source._memory.device}
        if source.dtype == target.dtype and (len(places) == 1 or CPU_TARGET not in places):
            _between_devices(target, source, stream)
            return
        source = source.copy_to_host().astype(target.dtype)
    if target._memory.device == CPU_TARGET:
        host_view(target)[...] = source
    else:
        order = shapes.order_of(target)
        source = np.asarray(source, order=order)  # type: ignore[call-overload]
        if source.shape == target.shape and shapes.is_dense(target, order):
            transfer(target, source, True, stream)
        else:
            uploaded = target._like(order, stream, source.shape)
            transfer(uploaded, source, True, stream)
            _between_devices(target, uploaded, stream)
    if wait:
        _wait(target, stream)


def _between_devices(target: Array, source: Array, stream: Any) -> None:
    spread = source._view(0, target.shape, broadcast(source.shape, source.strides, target.shape))
    (low, high), (source_low, source_high) = target._bounds, source._bounds
    is_apart = high <= source_low or source_high <= low
    is_near = source._memory.device == target._memory.device
    if target._memory.device == CPU_TARGET:
        host_view(target)[...] = host_view(spread)
    elif is_apart and _common_order(target, spread):
        transfer(target, spread, True, stream)
    elif is_apart and is_near:
        copy_strided(target, spread, stream)
    elif is_near:
        between = source._like("C", stream)
        _between_devices(between, source, stream)
        _between_devices(target, between, stream)
    else:
        assign(target, source.copy_to_host(), stream, wait=False)
