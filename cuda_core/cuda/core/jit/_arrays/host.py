"""Arrays in host memory that the device can reach: pinned, mapped and managed."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from cuda.core import Buffer, CUDAError, LegacyPinnedMemoryResource, MemoryResource
from cuda.core.jit import config
from cuda.core.jit._arrays import copying, shapes
from cuda.core.jit._arrays.allocation import described, like
from cuda.core.jit._arrays.device import (
    HOST,
    DeviceNDArray,
    ManagedNDArray,
    MappedNDArray,
    as_dtype,
    host_memory,
)
from cuda.core.jit._runtime.devices import call_driver
from cuda.core.jit._runtime.ordering import SetUp
from cuda.core.jit._runtime.storage import Memory

_PINNED, _MANAGED = (3, 0), (13, 0)  # As DLPack names them.
_ATTACH_GLOBAL, _ATTACH_HOST = 1, 2
_REGISTER_PORTABLE_MAPPED, _REGISTER_READ_ONLY = 3, 8
_PAGES_REFUSED = (1, 304, 800, 801)  # Invalid value, operating system, not permitted or supported.


class _Managed(MemoryResource):
    def __init__(self, flags: int) -> None:
        self._flags = flags

    def allocate(self, size: int, *, stream: Any = None) -> Buffer:
        address = call_driver("cuMemAllocManaged", size, self._flags)
        try:
            return Buffer.from_handle(address, size, self)
        except BaseException:
            self.deallocate(address, size)
            raise

    def deallocate(self, ptr: Any, size: int, *, stream: Any = None) -> None:
        call_driver("cuMemFree", ptr)


def _host_reachable(resource: Any, place: tuple[int, int], *description: Any) -> DeviceNDArray:
    shape, strides, dtype = described(*description)
    before, size = shapes.span(shape, strides, dtype.itemsize)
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
    view = copying.host_view(array).view(kind)
    view._whole = array
    return view


def pinned_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: str = "C"
) -> np.ndarray:
    """Return a NumPy array in page-locked memory, which copies on a stream need not wait for."""
    resource = LegacyPinnedMemoryResource()
    return copying.host_view(_host_reachable(resource, _PINNED, shape, dtype, strides, order))


def pinned_array_like(ary: Any) -> np.ndarray:
    """Return a `pinned_array` with the shape, dtype and order of `ary`."""
    return pinned_array(*like(ary))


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
    return mapped_array(*like(ary))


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


def _register(array: np.ndarray) -> None:
    register = functools.partial(call_driver, "cuMemHostRegister", array.ctypes.data, array.nbytes)
    try:
        register(_REGISTER_PORTABLE_MAPPED)
    except CUDAError as error:
        # The flag is a last resort: the pages of a read-only view may hold writable arrays too.
        if array.flags.writeable or error.status not in _PAGES_REFUSED:
            raise
        register(_REGISTER_PORTABLE_MAPPED | _REGISTER_READ_ONLY)


@contextlib.contextmanager
def _registered(array: np.ndarray) -> Iterator[DeviceNDArray]:
    if not isinstance(array, np.ndarray) or not array.flags.forc:
        raise TypeError("only contiguous NumPy arrays can be pinned or mapped")
    address, place = array.ctypes.data, HOST
    with contextlib.ExitStack() as stack:
        if config.target == "cuda":
            place = _PINNED
            if array.size:
                _register(array)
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
