"""Copies to, from and between device arrays, of any layout."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cuda.core.jit._arrays import shapes
from cuda.core.jit._runtime import faults
from cuda.core.jit._targets.selection import target_of
from cuda.core.utils.strides import broadcast

if TYPE_CHECKING:
    from cuda.core.jit._arrays.device import DeviceNDArrayBase as Array


def _common_order(a: Any, b: Any) -> bool:
    return any(shapes.is_dense(a, order) and shapes.is_dense(b, order) for order in "CF")


def _wait(array: Array, stream: Any) -> None:
    target_of(array._memory.device).finish(array, stream)
    faults.deliver(array._memory.fault)


def to_host(array: Array, host: np.ndarray, stream: Any, wait: bool) -> None:
    """Copy into a host array whose shape differs at most by axes of length 1."""
    host = host if host.shape == array.shape else np.asarray(host).reshape(array.shape)
    order = shapes.order_of(array)
    place = target_of(array._memory.device)
    if _common_order(array, host):
        place.transfer(array, host, False, stream)
    elif shapes.is_dense(array, order):
        between = np.empty(array.shape, array.dtype, order)  # type: ignore[call-overload]
        place.transfer(array, between, False, stream)
        place.finish(array, stream)
        host[...] = between
    else:
        dense = array._like(shapes.order_of(host), stream)
        place.copy_strided(dense, array, stream)
        to_host(dense, host, stream, wait=False)
    if wait:
        _wait(array, stream)


def assign(target: Array, source: Any, stream: Any, wait: bool) -> None:
    """Do ``target[...] = source``. `wait` applies only to a source on the host."""
    if target._readonly:
        raise ValueError("the device array is read-only")
    place = target_of(target._memory.device)
    target._memory.note_write()
    if not isinstance(source, np.ndarray):
        if source.dtype == target.dtype and target_of(source._memory.device) is place:
            _between_devices(target, source, stream)
            return
        source = source.copy_to_host().astype(target.dtype, copy=False)
    order = shapes.order_of(target)
    source = np.asarray(source, order=order)  # type: ignore[call-overload]
    if source.shape == target.shape and shapes.is_dense(target, order):
        place.transfer(target, source, True, stream)
    else:
        uploaded = target._like(order, stream, source.shape)
        place.transfer(uploaded, source, True, stream)
        _between_devices(target, uploaded, stream)
    if wait:
        _wait(target, stream)


def _between_devices(target: Array, source: Array, stream: Any) -> None:
    spread = source._view(0, target.shape, broadcast(source.shape, source.strides, target.shape))
    (low, high), (source_low, source_high) = target._bounds, source._bounds
    is_apart = high <= source_low or source_high <= low
    place = target_of(target._memory.device)
    is_near = target._memory.device in (source._memory.device, place.any_device)
    if is_apart and _common_order(target, spread):
        place.transfer(target, spread, True, stream)
    elif is_apart and is_near:
        place.copy_strided(target, spread, stream)
    elif is_near:
        between = source._like("C", stream)
        _between_devices(between, source, stream)
        _between_devices(target, between, stream)
    else:
        assign(target, source.copy_to_host(), stream, wait=False)
