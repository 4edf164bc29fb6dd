"""What names memory to another process, and how it is pickled."""

from __future__ import annotations

import ctypes
import operator
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self
from uuid import UUID

from cuda.core._memory.places import scope_on
from cuda.core._stream import default_stream
from cuda.core._utils.checks import is_integer
from cuda.core._utils.pickling import check_version
from cuda.core.typing import VirtualMemoryHandleType

if TYPE_CHECKING:
    from cuda.core._memory.buffer import Buffer, MemoryResource

# Pickles start with this version, and name the restore functions, which must keep their names.
FORMAT = 1
NOT_SHARED, POSIX_FD, WIN32_KMT, FABRIC = 0, 1, 4, 8  # CUmemAllocationHandleType
OPAQUE_BYTES = 64  # The size of a fabric handle, and of a pool's exported pointer.


def opaque_bytes(struct: Any) -> bytes:
    """Return the content of one of the driver's opaque structs."""
    return ctypes.string_at(struct.getPtr(), OPAQUE_BYTES)


class _MadeByResources:
    def __init__(self, *args: object, **kwargs: object) -> None:
        name = type(self).__name__
        raise RuntimeError(f"{name} objects cannot be instantiated directly: a resource gives them")


class IPCAllocationHandle(_MadeByResources):
    """A file descriptor that names a pool, or a piece of virtual memory. It closes when dropped.

    ``multiprocessing`` can send it to another process; plain ``pickle`` cannot.
    """

    _close_file = staticmethod(os.close)  # At exit, this outlives the module's globals.
    _fd = -1
    _uuid: UUID | None = None

    @classmethod
    def _owning(cls, fd: int, uuid: UUID | None = None) -> Self:
        register_handles()
        handle = cls.__new__(cls)
        handle._fd, handle._uuid = fd, uuid
        os.set_inheritable(fd, False)  # A child that inherited it would pin the memory.
        return handle

    @classmethod
    def _from(cls, given: Any) -> IPCAllocationHandle:
        """Return a handle as it is, and a plain file descriptor as a duplicate."""
        if not isinstance(given, IPCAllocationHandle):
            return cls._owning(os.dup(operator.index(given)))
        if given.is_closed:
            raise RuntimeError("IPCAllocationHandle has been closed")
        return given

    def close(self) -> None:
        """Close the file descriptor."""
        # pop() lets only one thread close it.
        if (fd := vars(self).pop("_fd", -1)) >= 0:
            self._close_file(fd)

    __del__ = close

    @property
    def handle(self) -> int:
        """The file descriptor; -1 once closed."""
        return self._fd

    @property
    def is_closed(self) -> bool:
        """Whether `close` was called."""
        return self._fd < 0

    @property
    def uuid(self) -> UUID | None:
        """The identifier of the pool, if it is known."""
        return self._uuid

    def __int__(self) -> int:
        if self.is_closed:
            raise ValueError("the IPCAllocationHandle is closed, so it has no file descriptor")
        return self._fd

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("pickle cannot carry a file descriptor: send it through multiprocessing")


def register_handles() -> None:
    """Let multiprocessing send handles. A send that has already begun does not see this."""
    from multiprocessing.reduction import ForkingPickler

    ForkingPickler.register(IPCAllocationHandle, _send_handle)


def _send_handle(handle: IPCAllocationHandle) -> tuple[Any, ...]:
    from multiprocessing import context, reduction

    fd = IPCAllocationHandle._from(handle).handle
    if (starting := context.get_spawning_popen()) is not None:
        # A new process inherits its arguments' descriptors only after they have been pickled.
        vars(starting).setdefault("_cuda_core_handles", []).append(handle)
    return restore_handle, (FORMAT, reduction.DupFd(fd), handle.uuid)


def restore_handle(version: int, sent: Any, uuid: UUID | None) -> IPCAllocationHandle:
    """Unpickle an IPCAllocationHandle."""
    check_version(version, FORMAT, "IPCAllocationHandle")
    return IPCAllocationHandle._owning(sent.detach(), uuid)


class IPCBufferDescriptor(_MadeByResources):
    """Names a buffer to another process, which passes it to `Buffer.from_ipc_descriptor`."""

    _payload = b""
    _size = 0

    @classmethod
    def _of(cls, payload: bytes, size: int) -> Self:
        descriptor = cls.__new__(cls)
        descriptor._payload, descriptor._size = payload, size
        return descriptor

    @property
    def size(self) -> int:
        """The buffer's size in bytes."""
        return self._size

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_descriptor, (FORMAT, IPCBufferDescriptor, self._payload, self._size)


class VirtualMemoryDescriptor(IPCBufferDescriptor):
    """Names each piece of physical memory behind a `VirtualMemoryBuffer`, in address order."""

    _handle_type: VirtualMemoryHandleType
    _handles: tuple[Any, ...] = ()
    _sizes: tuple[int, ...] = ()
    _owner_uuid: str | None = None

    @classmethod
    def _of(  # type: ignore[override]
        cls, handles: Iterable[Any], sizes: Iterable[Any], size: Any, owner_uuid: str | None = None
    ) -> Self:
        handles, sizes = tuple(handles), tuple(sizes)
        if len(handles) != len(sizes):
            raise ValueError(f"got {len(handles)} handles and {len(sizes)} sizes")
        if not all(is_integer(each) and 0 < each < 2**63 for each in sizes):
            raise ValueError(f"each allocation size must be a positive integer, got {sizes}")
        descriptor = cls.__new__(cls)
        descriptor._sizes = tuple(map(int, sizes))
        total = sum(descriptor._sizes)
        if size is not None and not (is_integer(size) and 0 <= size <= total):
            raise ValueError(f"size must be from 0 to {total}, the sum of the sizes, got {size!r}")
        descriptor._size = total if size is None else int(size)
        descriptor._handles = tuple(map(cls._checked, handles))
        descriptor._owner_uuid = owner_uuid
        return descriptor

    @staticmethod
    def _checked(handle: Any) -> Any:
        raise NotImplementedError

    @property
    def handle_type(self) -> VirtualMemoryHandleType:
        """The handle type that the importing resource must have."""
        return self._handle_type

    @property
    def handles(self) -> tuple[Any, ...]:
        """One handle for each piece: an `IPCAllocationHandle`, or a fabric handle's 64 bytes."""
        return self._handles

    @property
    def sizes(self) -> tuple[int, ...]:
        """The size of each piece."""
        return self._sizes

    def __reduce__(self) -> tuple[Any, ...]:
        fields = self._handles, self._sizes, self._size, self._owner_uuid
        return restore_descriptor, (FORMAT, type(self), *fields)


class VirtualMemoryFdBufferDescriptor(VirtualMemoryDescriptor):
    """Holds file descriptors, which keep the physical memory alive for as long as it does."""

    _handle_type = VirtualMemoryHandleType.POSIX_FD

    @staticmethod
    def _checked(handle: Any) -> IPCAllocationHandle:
        return IPCAllocationHandle._from(handle)

    @classmethod
    def from_fds(
        cls,
        fds: Iterable[int | IPCAllocationHandle],
        sizes: Iterable[int],
        *,
        size: int | None = None,
    ) -> Self:
        """Rebuild a descriptor that came by your own transport. Each int is duplicated."""
        return cls._of(fds, sizes, size)

    @property
    def fds(self) -> tuple[int, ...]:
        """The file descriptors, which are valid only while this object lives."""
        return tuple(map(int, self._handles))


class VirtualMemoryFabricBufferDescriptor(VirtualMemoryDescriptor):
    """Plain data, which keeps nothing alive: the exporter must hold its buffer until imported."""

    _handle_type = VirtualMemoryHandleType.FABRIC

    @staticmethod
    def _checked(handle: Any) -> bytes:
        if not isinstance(handle, bytes) or len(handle) != OPAQUE_BYTES:
            raise ValueError(f"each fabric handle must be {OPAQUE_BYTES} bytes, got {handle!r}")
        return handle

    @classmethod
    def from_handles(
        cls,
        handles: Iterable[bytes],
        sizes: Iterable[int],
        *,
        size: int | None = None,
        owner_uuid: str | None = None,
    ) -> Self:
        """Rebuild a descriptor that came by your own transport."""
        return cls._of(handles, sizes, size, owner_uuid)

    @property
    def owner_uuid(self) -> str | None:
        """The UUID of the exporter's device, if it was given."""
        return self._owner_uuid

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, VirtualMemoryFabricBufferDescriptor):
            return NotImplemented
        return (self.handles, self.sizes, self.size) == (other.handles, other.sizes, other.size)

    def __hash__(self) -> int:
        return hash((self.handles, self.sizes, self.size))


def restore_descriptor(version: int, kind: Any, *fields: Any) -> IPCBufferDescriptor:
    """Unpickle a descriptor."""
    check_version(version, FORMAT, "descriptor")
    return kind._of(*fields)


def restore_buffer(version: int, mr: MemoryResource, descriptor: IPCBufferDescriptor) -> Buffer:
    """Unpickle a Buffer. A new process does so before it can make a context current."""
    check_version(version, FORMAT, "Buffer")
    with scope_on(mr.device_id):
        return mr._import(descriptor, default_stream())
