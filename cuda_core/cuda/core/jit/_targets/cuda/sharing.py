"""Memory that other processes can open, through the driver's IPC handles. See `Sharing`."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

from cuda.core import Buffer, CUDAError, MemoryResource
from cuda.core.jit._runtime.ordering import SetUp
from cuda.core.jit._runtime.storage import Memory
from cuda.core.utils import driver

_DLPACK_CUDA = 2
_HANDLE_BYTES = 64
_LAZY_PEER_ACCESS = 1
_NOT_EXPORTABLE = (1, 801)  # Invalid value, not supported.


class _Releasing(MemoryResource):
    """Only frees. As a Buffer's resource, it is not called during a capture or after a fork."""

    def __init__(self, release: Callable[[Any], object], device: int) -> None:
        self._release, self._device = release, device

    def deallocate(self, ptr: Any, size: int, *, stream: Any = None) -> None:
        with SetUp(self._device):
            self._release(ptr)


def _owned(address: Any, size: int, release: Callable[[Any], object], device: int) -> Buffer:
    try:
        return Buffer.from_handle(address, size, _Releasing(release, device))
    except BaseException:
        release(address)
        raise


def allocate(size: int) -> tuple[Memory, int]:
    with SetUp() as device:
        buffer = _owned(driver.cuMemAlloc(size), size, driver.cuMemFree, device)
    return Memory(buffer, (_DLPACK_CUDA, device)), int(buffer.handle)


def export(memory: Memory, address: int) -> tuple[bytes, int]:
    try:
        start, _ = driver.cuMemGetAddressRange(address)
        handle = driver.cuIpcGetMemHandle(start)
    except CUDAError as error:
        if error.status not in _NOT_EXPORTABLE:
            raise
        raise CUDAError(
            "the driver cannot export this array's memory, and it cannot be moved, since another "
            "library, a graph or the program has its address. Share array.copy(), or ask for the "
            f"handle before anything takes the address ({error})",
            status=error.status,
        ) from None
    return ctypes.string_at(handle.getPtr(), _HANDLE_BYTES), address - int(start)


def open(raw: bytes) -> tuple[Any, int, int]:
    handle = driver.CUipcMemHandle()
    ctypes.memmove(handle.getPtr(), bytes(raw), _HANDLE_BYTES)
    with SetUp() as device:
        address = driver.cuIpcOpenMemHandle(handle, _LAZY_PEER_ACCESS)
        buffer = _owned(address, 1, driver.cuIpcCloseMemHandle, device)
        start, size = driver.cuMemGetAddressRange(address)
    return buffer, int(address), int(start) + size - int(address)


def can_reach(device: int, peer: int) -> bool:
    return bool(driver.cuDeviceCanAccessPeer(device, peer))
