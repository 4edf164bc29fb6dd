"""The functions that make arrays: on the device, and in host memory that it can reach."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from cuda.core import Buffer, LegacyPinnedMemoryResource, MemoryResource
from cuda.core.jit import _copying, _layout, config
from cuda.core.jit._devices import call_driver
from cuda.core.jit._storage import Memory, SetUp
from cuda.core.jit.devicearray import (
    HOST,
    DeviceNDArray,
    DeviceRecord,
    ManagedNDArray,
    MappedNDArray,
    as_array,
    as_dtype,
    host_memory,
    wrap,
)

_PINNED, _MANAGED = (3, 0), (13, 0)  # As DLPack names them.
_ATTACH_GLOBAL, _ATTACH_HOST = 1, 2
_REGISTER_PORTABLE_MAPPED = 3


def _described(shape: Any, dtype: Any, strides: Any, order: str) -> tuple[Any, Any, np.dtype]:
    shape, dtype = _layout.as_shape(shape), as_dtype(dtype)
    if strides is None:
        return shape, _layout.dense_strides(shape, dtype.itemsize, order), dtype
    return shape, _layout.as_ints(strides), dtype


def _like(ary: Any) -> tuple[Any, Any, None, str]:
    if not isinstance(getattr(ary, "dtype", None), np.dtype) or not hasattr(ary, "strides"):
        ary = as_array(ary)
    return ary.shape, ary.dtype, None, _layout.order_of(ary)


def device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: str = "C", stream: Any = 0
) -> DeviceNDArray:
    """Return a device array whose elements are not set."""
    return DeviceNDArray(*_described(shape, dtype, strides, order), stream)


def device_array_like(ary: Any, stream: Any = 0) -> DeviceNDArray:
    """Return a device array with the shape, dtype and order of `ary`."""
    return device_array(*_like(ary), stream)


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Any = None) -> Any:
    """Copy a host array, record or sequence to the device, and return the result.

    What is already on the device is not copied. `to` is a device array to copy into, and
    ``copy=False`` only allocates. With no `stream`, the copy is done when this returns.
    """
    if to is None:
        source = as_array(obj)
        if not isinstance(source, np.ndarray):
            return source
        if isinstance(obj, np.void):
            to = DeviceRecord(obj.dtype, stream)
        else:
            to = device_array_like(source, stream)
        obj = source
    if copy:
        to.copy_to_device(obj, stream)
    return to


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
    return wrap(obj)


def from_cuda_array_interface(
    desc: dict[str, Any], owner: object = None, sync: bool = True
) -> DeviceNDArray:
    """Return a device array for a ``__cuda_array_interface__`` dict, and keep `owner` alive."""
    if not isinstance(desc, dict):
        raise TypeError(f"expected the dict of a CUDA array interface, got {type(desc).__name__}")
    return wrap(owner, desc)


class _Managed(MemoryResource):
    def __init__(self, flags: int) -> None:
        self._flags = flags

    def allocate(self, size: int, *, stream: Any = None) -> Buffer:
        return Buffer.from_handle(call_driver("cuMemAllocManaged", size, self._flags), size, self)

    def deallocate(self, ptr: Any, size: int, *, stream: Any = None) -> None:
        call_driver("cuMemFree", ptr)


def _host_reachable(resource: Any, place: tuple[int, int], *description: Any) -> DeviceNDArray:
    shape, strides, dtype = _described(*description)
    before, size = _layout.span(shape, strides, dtype.itemsize)
    if config.target == "cpu":
        memory, address = host_memory(size)
    else:
        with SetUp():
            buffer = resource.allocate(size or 1)
        memory, address = Memory(buffer, place), int(buffer.handle)
    array = DeviceNDArray.__new__(DeviceNDArray)
    array._lay_out(memory, address + before, shape, strides, dtype)
    return array


def _shared_with_host(kind: type[MappedNDArray], array: DeviceNDArray) -> Any:
    view = _copying.host_view(array).view(kind)
    view._whole = array
    return view


def pinned_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: str = "C"
) -> np.ndarray:
    """Return a NumPy array in page-locked memory, which copies on a stream need not wait for."""
    resource = LegacyPinnedMemoryResource()
    return _copying.host_view(_host_reachable(resource, _PINNED, shape, dtype, strides, order))


def pinned_array_like(ary: Any) -> np.ndarray:
    """Return a `pinned_array` with the shape, dtype and order of `ary`."""
    return pinned_array(*_like(ary))


def mapped_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: str = "C",
    stream: Any = 0,
    portable: bool = False,
    wc: bool = False,
) -> MappedNDArray:
    """Return a NumPy array in page-locked memory that kernels, on any device, use in place."""
    array = _host_reachable(LegacyPinnedMemoryResource(), _PINNED, shape, dtype, strides, order)
    return _shared_with_host(MappedNDArray, array)


def mapped_array_like(
    ary: Any, stream: Any = 0, portable: bool = False, wc: bool = False
) -> MappedNDArray:
    """Return a `mapped_array` with the shape, dtype and order of `ary`."""
    return mapped_array(*_like(ary))


def managed_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: str = "C",
    stream: Any = 0,
    attach_global: bool = True,
) -> ManagedNDArray:
    """Return a NumPy array in managed memory, which kernels use in place."""
    resource = _Managed(_ATTACH_GLOBAL if attach_global else _ATTACH_HOST)
    array = _host_reachable(resource, _MANAGED, shape, dtype, strides, order)
    return _shared_with_host(ManagedNDArray, array)


@contextlib.contextmanager
def _registered(array: np.ndarray) -> Iterator[DeviceNDArray]:
    if not isinstance(array, np.ndarray) or not array.flags.forc:
        raise TypeError("only contiguous NumPy arrays can be pinned or mapped")
    address, place = array.ctypes.data, HOST
    with contextlib.ExitStack() as stack:
        if config.target == "cuda":
            place = _PINNED
            if array.size:
                call_driver("cuMemHostRegister", address, array.nbytes, _REGISTER_PORTABLE_MAPPED)
                stack.callback(call_driver, "cuMemHostUnregister", address)
                stack.callback(call_driver, "cuCtxSynchronize")
                address = int(call_driver("cuMemHostGetDevicePointer", address, 0))
        view = DeviceNDArray.__new__(DeviceNDArray)
        layout = array.shape, array.strides, as_dtype(array.dtype)
        view._lay_out(Memory(array, place), address, *layout, not array.flags.writeable)
        yield view


@contextlib.contextmanager
def mapped(*arrays: np.ndarray, stream: Any = 0) -> Iterator[Any]:
    """Map NumPy arrays for the block. It gives a device array over one, or a list for several."""
    with contextlib.ExitStack() as stack:
        views = [stack.enter_context(_registered(array)).bind(stream) for array in arrays]
        yield views[0] if len(views) == 1 else views


@contextlib.contextmanager
def pinned(*arrays: np.ndarray) -> Iterator[None]:
    """Page-lock NumPy arrays for the block."""
    with mapped(*arrays):
        yield
