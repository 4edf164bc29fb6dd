"""What the pooled resources have in common, such as sharing with other processes."""

from __future__ import annotations

import ctypes
import threading
from typing import Any, Self
from uuid import UUID, uuid4
from weakref import WeakKeyDictionary, WeakValueDictionary

from cuda.core._handle import Handle, Scope
from cuda.core._memory import ipc
from cuda.core._memory.attributes import PoolAttributes
from cuda.core._memory.buffer import NOT_SHAREABLE, Buffer, wrap_memory
from cuda.core._memory.driver_pools import set_access
from cuda.core._memory.ipc import IPCAllocationHandle, IPCBufferDescriptor
from cuda.core._memory.placed import PlacedResource
from cuda.core._memory.places import (
    READ_WRITE,
    device_at,
)
from cuda.core._memory.pool import MemoryPool
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import expect, is_integer
from cuda.core._utils.pickling import check_version
from cuda.core.typing import IsStreamType

_registry: WeakValueDictionary[UUID, ShareablePool] = WeakValueDictionary()
_exporters: WeakValueDictionary[UUID, ShareablePool] = WeakValueDictionary()
_importing = threading.RLock()


class PooledResource(PlacedResource, MemoryPool):
    """What device, pinned and managed pools have in common."""

    _allocation_handle: IPCAllocationHandle | None = None
    _attributes: PoolAttributes | None = None
    _uuid: UUID | None = None

    def close(self) -> None:
        """Let go of the pool. One that this resource made is destroyed once its buffers are gone.

        The device's default resource stays open, since all users of the device share it.
        """
        super().close()
        handle = self._allocation_handle
        self._allocation_handle = self._attributes = self._uuid = None
        if handle is not None:
            handle.close()

    @property
    def attributes(self) -> PoolAttributes:
        """The pool's counters and settings."""
        pool = self._pool()
        if self._attributes is None:
            self._attributes = PoolAttributes(pool)
        return self._attributes

    @property
    def is_ipc_enabled(self) -> bool:
        """Whether the pool and its buffers can be sent to other processes."""
        return self._allocation_handle is not None

    @property
    def uuid(self) -> UUID | None:
        """What identifies a shared pool in every process; None if it has no identifier."""
        return self._uuid


class ShareablePool(PooledResource):
    """A pool that other processes can map."""

    def _start_sharing(self, handle: IPCAllocationHandle) -> None:
        from multiprocessing.reduction import ForkingPickler

        ForkingPickler.register(type(self), _send_pool)
        self._allocation_handle, self._uuid = handle, handle.uuid
        # The driver maps an allocation once however often it is imported, and the first free
        # unmaps it. So all the buffers of one allocation must share a Handle.
        self._memories: WeakValueDictionary[bytes, Handle] = WeakValueDictionary()
        self._descriptors: WeakKeyDictionary[Handle, IPCBufferDescriptor] = WeakKeyDictionary()

    def _export_pool(self) -> None:
        pool, uuid = self._pool(), uuid4()
        with Scope():
            kind = cu.CUmemAllocationHandleType(ipc.POSIX_FD)
            fd = cu.cuMemPoolExportToShareableHandle(pool.raw, kind, 0)
        self._start_sharing(IPCAllocationHandle._owning(int(fd), uuid))
        _exporters[uuid] = self

    @classmethod
    def _import_pool(cls, given: Any, owner: int, user: int) -> Self:
        """Map a pool that lives on device `owner` (-1: the host), for device `user` to reach."""
        handle = IPCAllocationHandle._from(given)
        with _importing:
            if (known := _open_in(_registry, handle.uuid)) is not None:
                return expect(known, cls, "the resource that has this handle's UUID")
            # A duplicate, so that the caller's handle and this resource close independently.
            own = IPCAllocationHandle._from(handle.handle)
            with Scope():
                kind = cu.CUmemAllocationHandleType(ipc.POSIX_FD)
                raw = cu.cuMemPoolImportFromShareableHandle(own.handle, kind, 0)
            pool = Handle(int(raw), cu.cuMemPoolDestroy)
            set_access(pool, {user: READ_WRITE})
            resource = cls.__new__(cls)
            resource._device_id = pool.device = owner
            MemoryPool.__init__(resource, pool, is_owned=True, is_mapped=True)
            resource._start_sharing(own)
            return resource if handle.uuid is None else resource.register(handle.uuid)

    @property
    def allocation_handle(self) -> IPCAllocationHandle:
        """What another process passes to ``from_allocation_handle``. This resource owns it."""
        self._pool()
        if self._allocation_handle is None:
            raise RuntimeError(NOT_SHAREABLE)
        return self._allocation_handle

    def register(self, uuid: UUID) -> Self:
        """Make pickled buffers of the pool `uuid` open here. Return the resource that does so."""
        handle = self.allocation_handle
        with _importing:
            if (known := _open_in(_registry, expect(uuid, UUID, "uuid"))) is not None:
                return known  # type: ignore[return-value]
            if self._uuid not in (None, uuid):
                raise ValueError(f"the resource has UUID {self._uuid}, so it cannot take {uuid}")
            self._uuid = handle._uuid = uuid
            _registry[uuid] = self
        return self

    @staticmethod
    def from_registry(uuid: UUID) -> Any:
        """Return the resource that is registered under `uuid`."""
        if (known := _open_in(_registry, uuid)) is None:
            raise RuntimeError(
                f"Memory resource {uuid} was not found: send the resource through "
                "multiprocessing first, or register() it, and keep a reference to it"
            )
        return known

    def _export(self, buffer: Buffer) -> IPCBufferDescriptor:
        self._pool()
        if not self.is_ipc_enabled:
            raise RuntimeError(NOT_SHAREABLE)
        memory = buffer._h
        if memory not in self._descriptors:
            payload = bytes(ipc.OPAQUE_BYTES)  # An empty buffer has no allocation to name.
            if memory.raw:
                with Scope(memory.context):
                    payload = ipc.opaque_bytes(cu.cuMemPoolExportPointer(memory.raw))
                self._memories[payload] = memory
            self._descriptors.setdefault(memory, IPCBufferDescriptor._of(payload, buffer.size))
        known = self._descriptors[memory]
        if known.size != buffer.size:
            return IPCBufferDescriptor._of(known._payload, buffer.size)
        return known

    def _import(self, descriptor: IPCBufferDescriptor, stream: IsStreamType) -> Buffer:
        self._pool()
        if isinstance(descriptor, ipc.VirtualMemoryDescriptor):
            raise TypeError("this descriptor is of virtual memory: pass a VirtualMemoryResource")
        if not self.is_ipc_enabled:
            raise RuntimeError(NOT_SHAREABLE)
        payload, size = descriptor._payload, descriptor.size
        is_whole = isinstance(payload, bytes) and len(payload) == ipc.OPAQUE_BYTES
        if not is_whole or not is_integer(size) or size < 0:
            raise ValueError("the buffer descriptor is damaged")
        if size == 0 and not any(payload):
            return wrap_memory(Buffer, Handle(0), 0, self)
        with _importing:
            memory = self._memories.get(payload)
            if memory is None:
                memory = self._memories[payload] = self._adopt(lambda: self._map(payload), stream)
        with Scope(memory.context):
            attribute = cu.CUpointer_attribute.CU_POINTER_ATTRIBUTE_RANGE_SIZE
            extent = int(cu.cuPointerGetAttribute(attribute, memory.raw))
        if size > extent:
            raise ValueError(f"the descriptor's size, {size}, exceeds the allocation's, {extent}")
        self._descriptors.setdefault(memory, descriptor)
        return wrap_memory(Buffer, memory, size, self)

    def _map(self, payload: bytes) -> int:
        pool, exported = self._pool(), cu.CUmemPoolPtrExportData()
        ctypes.memmove(exported.getPtr(), payload, ipc.OPAQUE_BYTES)
        return int(cu.cuMemPoolImportPointer(pool.raw, exported))

    def __reduce__(self) -> tuple[Any, ...]:
        if self.allocation_handle.uuid is None:
            raise RuntimeError("the resource has no UUID to be found by: register() it first")
        return restore_pool, (ipc.FORMAT, self._uuid)


def _open_in(pools: WeakValueDictionary[UUID, ShareablePool], uuid: Any) -> ShareablePool | None:
    pool = pools.get(uuid)
    return None if pool is None or pool.is_closed else pool


def _send_pool(pool: ShareablePool) -> tuple[Any, ...]:
    devices = [device_at(pool.device_id)] if pool.device_id >= 0 else []
    return restore_pool, (ipc.FORMAT, pool.uuid, type(pool), *devices, pool.allocation_handle)


def restore_pool(version: int, uuid: UUID | None, kind: Any = None, *arguments: Any) -> Any:
    """Unpickle a pool. Only multiprocessing sends the `arguments` that map it."""
    check_version(version, ipc.FORMAT, "memory resource")
    if kind is None:
        return ShareablePool.from_registry(uuid)  # type: ignore[arg-type]
    return _open_in(_exporters, uuid) or kind.from_allocation_handle(*arguments)
