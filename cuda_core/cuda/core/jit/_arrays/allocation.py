"""The functions that make device arrays: new ones, copies, and views of other libraries'."""

from __future__ import annotations

import math
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any, overload

import numpy as np

from cuda.core.jit._arrays import shapes
from cuda.core.jit._arrays.device import (
    DeviceNDArray,
    DeviceRecord,
    MappedNDArray,
    as_array,
    as_dtype,
    is_cuda_ndarray,
    wrap,
)
from cuda.core.utils.strides import dense_strides

#: Whether launches are left out, because PyTorch only asks for the shapes of a function's results.
is_dry_run = ContextVar("is_dry_run", default=False)


def described(shape: Any, dtype: Any, strides: Any, order: str) -> tuple[Any, Any, np.dtype]:
    """Return the shape, strides and dtype that the arguments of `device_array` stand for."""
    shape, dtype = shapes.as_shape(shape), as_dtype(dtype)
    if strides is None:
        return shape, dense_strides(shape, dtype.itemsize, shapes.as_order(order)), dtype
    return shape, shapes.as_strides(strides, shape), dtype


def like(ary: Any) -> tuple[Any, Any, Any, str]:
    """Return the arguments of `described` for a dense array that resembles `ary`."""
    if not isinstance(getattr(ary, "dtype", None), np.dtype) or not hasattr(ary, "strides"):
        ary = as_array(ary)
    return ary.shape, ary.dtype, shapes.strides_like(ary), "C"


def device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: str = "C", stream: Any = 0
) -> DeviceNDArray:
    """Return a device array whose elements are not set."""
    return DeviceNDArray(*described(shape, dtype, strides, order), stream)


def device_array_like(ary: Any, stream: Any = 0) -> DeviceNDArray:
    """Return a device array with the shape, dtype and order of `ary`."""
    return device_array(*like(ary), stream)


@overload
def to_device(  # type: ignore[overload-overlap]
    obj: np.void, stream: Any = 0, copy: bool = True, to: DeviceRecord | None = None
) -> DeviceRecord: ...
@overload
def to_device(obj: object, stream: Any = 0, copy: bool = True, to: Any = None) -> DeviceNDArray: ...
def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Any = None) -> Any:
    """Copy a host array, record or sequence to the device, and return the result.

    What is already on the device is not copied. `to` is a device array to copy into, and
    ``copy=False`` only allocates. With no `stream`, the copy is done when this returns.
    """
    if to is None:
        source = as_array(obj)
        if not isinstance(source, np.ndarray):
            return as_cuda_array(obj) if source is not obj else obj
        if isinstance(obj, np.void):
            to = DeviceRecord(obj.dtype, stream)
        else:
            to = device_array(source.shape, source.dtype, None, shapes.order_of(source), stream)
        obj = source
    elif not is_cuda_ndarray(to):
        raise TypeError(f"to must be a device array, got {type(to).__name__}")
    if copy:
        to.copy_to_device(obj, stream)
    return to


def auto_device(
    obj: Any, stream: Any = 0, copy: bool = True, user_explicit: bool = False
) -> tuple[Any, bool]:
    """Return ``to_device(obj)``, and whether that is new memory."""
    return to_device(obj, stream, copy), isinstance(as_array(obj), np.ndarray)


def is_cuda_array(obj: object) -> bool:
    """Say whether `obj` offers the CUDA array interface."""
    return isinstance(obj, DeviceNDArray) or hasattr(obj, "__cuda_array_interface__")


def as_cuda_array(obj: Any, sync: bool = True) -> DeviceNDArray:
    """Return a device array over the memory of another library's array, and keep that alive.

    Streams are always ordered, and never by waiting on the host, so `sync` changes nothing.
    """
    if isinstance(obj, DeviceNDArray):
        return obj.bind(obj.stream)
    if isinstance(obj, MappedNDArray) and (view := obj._on_device()) is not None:
        return view
    if not hasattr(obj, "__dlpack__") and not is_cuda_array(obj):
        raise TypeError(f"{type(obj).__name__} offers neither DLPack nor the CUDA array interface")
    if is_dry_run.get():  # It has no memory, but a launch's shape may be computed from it.
        outline: Any = SimpleNamespace(shape=obj.shape, ndim=obj.ndim, size=math.prod(obj.shape))
        return outline
    return wrap(obj)


def from_cuda_array_interface(
    desc: dict[str, Any], owner: object = None, sync: bool = True
) -> DeviceNDArray:
    """Return a device array for a ``__cuda_array_interface__`` dict, and keep `owner` alive."""
    if not isinstance(desc, dict):
        raise TypeError(f"expected the dict of a CUDA array interface, got {type(desc).__name__}")
    return wrap(owner, desc)
