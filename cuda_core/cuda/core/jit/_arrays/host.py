"""Arrays in host memory that the device can reach: pinned, mapped and managed."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from cuda.core import Buffer, LegacyPinnedMemoryResource, MemoryResource
from cuda.core.jit._arrays import shapes
from cuda.core.jit._arrays.allocation import described, like
from cuda.core.jit._arrays.device import (
    DeviceNDArray,
    ManagedNDArray,
    MappedNDArray,
    as_dtype,
)
from cuda.core.jit._runtime.ordering import SetUp
from cuda.core.jit._runtime.storage import host_view
from cuda.core.jit._targets.selection import current_target
from cuda.core.utils import driver

_PINNED, _MANAGED = (3, 0), (13, 0)  # As DLPack names them.
_ATTACH_GLOBAL, _ATTACH_HOST = 1, 2


class _Managed(MemoryResource):
    def __init__(self, flags: int) -> None:
        self._flags = flags

    def allocate(self, size: int, *, stream: Any = None) -> Buffer:
        address = driver.cuMemAllocManaged(size, self._flags)
        try:
            return Buffer.from_handle(address, size, self)
        except BaseException:
            self.deallocate(address, size)
            raise

    def deallocate(self, ptr: Any, size: int, *, stream: Any = None) -> None:
        with SetUp():
            driver.cuMemFree(ptr)


def _host_reachable(resource: Any, place: tuple[int, int], *description: Any) -> DeviceNDArray:
    shape, strides, dtype = described(*description)
    before, size = shapes.span(shape, strides, dtype.itemsize)
    memory, address = current_target().allocate_host(size, resource, place)
    array = DeviceNDArray.__new__(DeviceNDArray)
    array._lay_out(memory, address + before, shape, strides, dtype)
    return array


def _shared_with_host(kind: type[MappedNDArray], array: DeviceNDArray, stream: Any) -> Any:
    current_target().check_stream(stream)
    view = host_view(array).view(kind)
    view._whole = array.bind(stream or 0)
    return view


def pinned_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: str = "C"
) -> np.ndarray:
    """Return a NumPy array in page-locked memory, which copies on a stream need not wait for."""
    resource = LegacyPinnedMemoryResource()
    return host_view(_host_reachable(resource, _PINNED, shape, dtype, strides, order))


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
    return _shared_with_host(MappedNDArray, array, stream)


def mapped_array_like(
    ary: Any, stream: Any = 0, portable: bool = False, wc: bool = False
) -> MappedNDArray:
    """Return a `mapped_array` with the shape, dtype and order of `ary`."""
    return mapped_array(*like(ary), stream)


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
    return _shared_with_host(ManagedNDArray, array, stream)


@contextlib.contextmanager
def _registered(array: np.ndarray) -> Iterator[DeviceNDArray]:
    if not isinstance(array, np.ndarray) or not array.flags.forc:
        raise TypeError("only contiguous NumPy arrays can be pinned or mapped")
    with current_target().register(array) as (memory, address):
        view = DeviceNDArray.__new__(DeviceNDArray)
        layout = array.shape, array.strides, as_dtype(array.dtype)
        view._lay_out(memory, address, *layout, not array.flags.writeable)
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
