"""Handles by which another process opens a device array's memory."""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from cuda.core.jit._runtime import storage
from cuda.core.jit._runtime.storage import Memory, Strided
from cuda.core.jit._targets.devices import current_context
from cuda.core.jit._targets.pointers import MemoryPointer, array_over
from cuda.core.jit._targets.protocol import Target
from cuda.core.jit._targets.selection import current_target, target_of
from cuda.core.utils.strides import dense_strides

FORMAT_VERSION = 1

_HANDLE_BYTES = 64
_ALIGNMENT = 256  # What the driver gives.


class RawHandle(bytes):
    """The 64 bytes of a ``CUipcMemHandle``."""

    @property
    def reserved(self) -> bytes:
        """The same, under the name that the driver's structure has for them."""
        return bytes(self)


def _as_raw(handle: Any) -> RawHandle:
    given = getattr(handle, "reserved", handle)
    if isinstance(given, int | str) or not np.iterable(given):
        raise TypeError(f"an IPC handle is {_HANDLE_BYTES} bytes, got {type(handle).__name__}")
    raw = RawHandle(byte % 256 for byte in given)  # ctypes gives signed ones.
    if len(raw) != _HANDLE_BYTES:
        raise ValueError(f"an IPC handle is {_HANDLE_BYTES} bytes, got {len(raw)}")
    return raw


def _bytes_of(memory: Memory, address: int, size: int) -> Strided:
    block = Strided()
    block._lay_out(memory, address, (size,), (1,), np.dtype(np.uint8))
    return block


def _move_to_shareable(array: Strided, target: Target) -> None:
    """Move an array and its views out of the pool, whose memory the driver will not export."""
    if not (views := storage.movable_views(array)):
        return
    low, high = min(view._bounds[0] for view in views), max(view._bounds[1] for view in views)
    padding = low % _ALIGNMENT
    with target.using(array._memory.device):
        memory, address = target.sharing().allocate(padding + high - low)
    source = _bytes_of(array._memory, low, high - low)
    target.transfer(_bytes_of(memory, address + padding, high - low), source, True, 0)
    storage.move(views, memory, address + padding - low)


def export(memory: Any) -> IpcHandle:
    """Return the handle of an array's ``gpu_data`` or a MemoryPointer, once it is written."""
    if not getattr(memory, "__cuda_memory__", False):
        raise TypeError(f"expected the gpu_data of a device array, got {type(memory).__name__}")
    if not memory.size:
        raise ValueError("an empty array has no memory to share")
    array = array_over(memory, memory.size, 1, np.uint8)
    target = target_of(array._memory.device)
    _move_to_shareable(array, target)
    target.finish(array, 0)
    with target.using(array._memory.device):
        raw, offset = target.sharing().export(array._memory, array._ptr)
        source = {"uuid": target.uuid(target.current_device())}
    return IpcHandle(memory, raw, memory.size, source, offset)


class IpcHandle:
    """Names `size` bytes of one process's device memory. Pickle it, and open it in another.

    It keeps the memory alive in the process that made it, which must outlast the other's use.
    """

    def __init__(
        self, base: object, handle: Any, size: int, source_info: Any = None, offset: int = 0
    ) -> None:
        if operator.index(size) < 0 or operator.index(offset) < 0:
            raise ValueError(f"size and offset are numbers of bytes, got {size} and {offset}")
        self.base, self.handle, self.size = base, _as_raw(handle), size
        self.source_info, self.offset = source_info, offset
        self._opened: tuple[Target, int, MemoryPointer] | None = None

    def _source_device(self, target: Target) -> int:
        wanted = self.source_info.get("uuid") if isinstance(self.source_info, dict) else None
        found = (n for n in range(target.device_count()) if target.uuid(n) == wanted)
        return next(found, target.current_device())

    def can_access_peer(self, context: Any) -> bool:
        """Say whether the device of `context` reaches the memory without a copy."""
        target, device = current_target(), _device_of(context)
        source = self._source_device(target)
        return source == device or target.sharing().can_reach(device, source)

    def _map(self, context: Any, device: int) -> MemoryPointer:
        if self._opened is not None:
            raise ValueError("this IPC handle is open in this process: close it first")
        target = current_target()
        with target.scope(device):
            owner, address, size = target.sharing().open(self.handle)
        if self.offset + self.size > size:
            raise ValueError(
                f"{self.size} bytes from offset {self.offset} lie outside the {size} shared"
            )
        pointer = MemoryPointer(context, address + self.offset, self.size, owner)
        self._opened = target, device, pointer
        return pointer

    def open_direct(self, context: Any) -> MemoryPointer:
        """Return the memory itself, so that writes are seen by both processes."""
        return self._map(context, _device_of(context))

    def open_staged(self, context: Any) -> MemoryPointer:
        """Return a copy of the memory, on the device of `context`."""
        target, device = current_target(), _device_of(context)
        source = self._source_device(target)
        with target.scope(source):
            mapped = array_over(self._map(None, source), self.size, 1, np.uint8)
        with target.scope(device):
            copy = context.memalloc(self.size)
            array_over(copy, self.size, 1, np.uint8).copy_to_device(mapped.copy_to_host())
        return copy

    def open(self, context: Any) -> MemoryPointer:
        """`open_direct` if the device can reach the memory, and otherwise `open_staged`."""
        return (self.open_direct if self.can_access_peer(context) else self.open_staged)(context)

    def open_array(self, context: Any, shape: Any, dtype: Any, strides: Any = None) -> Any:
        """`open`, and return a device array in the memory. By default it is C-contiguous."""
        shape, dtype = _described(shape, dtype)
        strides = dense_strides(shape, dtype.itemsize) if strides is None else strides
        return array_over(self.open(context), shape, strides, dtype)

    def close(self) -> None:
        """Wait for the device. The memory is unmapped once no array here uses it."""
        opened, self._opened = self._opened, None
        if opened is not None:
            opened[0].synchronize(opened[1])

    def __reduce__(self) -> tuple[Any, ...]:
        state = bytes(self.handle), self.size, self.source_info, self.offset
        return IpcHandle._unpickle, (FORMAT_VERSION, *state)

    @classmethod
    def _unpickle(cls, version: int, *state: Any) -> IpcHandle:
        _check_version(version)
        return cls(None, *state)


def _device_of(context: Any) -> int:
    if not hasattr(context, "memalloc"):
        raise TypeError(f"expected cuda.current_context(), got {type(context).__name__}")
    return context.device.id


def _described(shape: Any, dtype: Any) -> tuple[tuple[int, ...], np.dtype]:
    return tuple(map(operator.index, shape if np.iterable(shape) else [shape])), np.dtype(dtype)


class IpcArrayHandle:
    """A device array for another process. Pickle it; there, ``with handle as array:`` opens it."""

    def __init__(self, ipc_handle: IpcHandle, array_desc: dict[str, Any]) -> None:
        self._ipc_handle, self._array_desc = ipc_handle, array_desc

    def open(self) -> Any:
        """Return the array, on the current device."""
        return self._ipc_handle.open_array(current_context(), **self._array_desc)

    def close(self) -> None:
        """Wait for the device, so that the other process sees what was written."""
        self._ipc_handle.close()

    __enter__ = open

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return IpcArrayHandle._unpickle, (FORMAT_VERSION, self._ipc_handle, self._array_desc)

    @classmethod
    def _unpickle(cls, version: int, *state: Any) -> IpcArrayHandle:
        _check_version(version)
        return cls(*state)


@contextlib.contextmanager
def open_ipc_array(
    handle: Any, shape: Any, dtype: Any, strides: Any = None, offset: int = 0
) -> Iterator[Any]:
    """Give a device array in another process's memory, from the 64 bytes of its IPC handle."""
    shape, dtype = _described(shape, dtype)
    size = math.prod(shape) * dtype.itemsize
    if strides is not None and size:
        steps = zip(shape, strides, strict=True)
        size = sum((extent - 1) * stride for extent, stride in steps) + dtype.itemsize
    whole = IpcHandle(None, handle, size, offset=offset)
    with IpcArrayHandle(whole, {"shape": shape, "dtype": dtype, "strides": strides}) as array:
        yield array


def _check_version(version: int) -> None:
    if version != FORMAT_VERSION:
        raise ValueError(f"this IPC handle was pickled in format {version}: upgrade cuda-core")


# Pickles name the public module.
for _public in (IpcHandle, IpcArrayHandle, open_ipc_array):
    _public.__module__ = "cuda.core.jit"
