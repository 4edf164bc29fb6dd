"""Virtual memory: buffers that can grow without a copy."""

from __future__ import annotations

import dataclasses
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, SupportsInt, cast

from cuda.core._context import context_on, device_ordinal, running_contexts
from cuda.core._handle import Handle, Scope, drain
from cuda.core._memory import ipc, mappings
from cuda.core._memory.buffer import Buffer, MemoryResource, adopt_memory, as_size, captures
from cuda.core._memory.mappings import Mapping
from cuda.core._memory.peers import ordinal_of
from cuda.core._memory.places import DEVICE, LAST_DEFAULT_STREAM, Place, device_at, is_created
from cuda.core._memory.virtual_options import Recipe, VirtualMemoryResourceOptions
from cuda.core._stream import LEGACY_DEFAULT_STREAM, stream_handle, wrap_stream
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import as_options, as_pointer
from cuda.core._utils.pickling import check_version
from cuda.core.typing import DevicePointerType, IsStreamType

if TYPE_CHECKING:
    from cuda.core._device import Device

__all__ = ["VirtualMemoryBuffer", "VirtualMemoryResource", "VirtualMemoryResourceOptions"]

_DESCRIPTORS: dict[Any, type[ipc.VirtualMemoryDescriptor]] = {
    "posix_fd": ipc.VirtualMemoryFdBufferDescriptor,
    "fabric": ipc.VirtualMemoryFabricBufferDescriptor,
}
_NOT_SHAREABLE = (
    "Memory resource is not IPC-enabled: virtual memory is shared only from a device, with the "
    "handle_type 'posix_fd' or 'fabric'"
)


class VirtualMemoryBuffer(Buffer):
    """A buffer of virtual memory, which it may share with those grown from it."""

    _is_imported = False

    def _memory(self) -> Handle:
        if (memory := self._h) is None:
            raise RuntimeError("Buffer has been closed")
        return memory

    def _mappings(self) -> tuple[Mapping, ...]:
        return cast(tuple[Mapping, ...], self._memory().parent)

    def close(self, stream: IsStreamType | None = None) -> None:
        """Wait for `stream` and for the devices that reach the memory, and let go of it."""
        if (memory := self._h) is not None:
            queue = memory.stream if stream is None else stream_handle(stream)
            if queue is not None and is_created(queue) and captures(queue):
                raise RuntimeError(
                    "virtual memory cannot be unmapped on a capturing stream: end the capture "
                    "first, or close the buffer on another stream"
                )
        super().close(stream)

    @property
    def ipc_descriptor(self) -> ipc.IPCBufferDescriptor:
        """A new descriptor for another process. One that holds files keeps the memory alive."""
        return super().ipc_descriptor

    @property
    def is_mapped(self) -> bool:
        """Whether any of the memory was imported from another process."""
        return self._is_imported


class _Waiter:
    """A buffer's deallocator. It only waits: the mappings go when no buffer holds them."""

    def __init__(self, is_device_accessible: bool, grantees: Iterable[Place]) -> None:
        self.is_device_accessible = is_device_accessible
        self._devices = {place.id for place in grantees if place.kind == DEVICE}

    def deallocate(self, ptr: int, size: int, *, stream: IsStreamType | None) -> None:
        if not ptr:
            return
        try:
            if stream is not None and is_created(queue := stream_handle(stream)):
                wrap_stream(queue).sync()
        finally:
            # Unmapping waits for nothing, and work on any stream that came after it would fault.
            for context in running_contexts(self._devices):
                drain(context)


class VirtualMemoryResource(MemoryResource):
    """Memory whose addresses are reserved apart from its backing, so that it can grow.

    Allocation is immediate. Releasing a buffer waits for the work on each device that reaches it.

    Attributes:
        device: The device that the memory is on; None if it is on the host.
        config: The options.
    """

    device: Device | None
    config: VirtualMemoryResourceOptions

    def __init__(
        self,
        device_id: SupportsInt,
        config: VirtualMemoryResourceOptions | dict[str, Any] | None = None,
    ) -> None:
        self._ordinal = device_ordinal(device_id)
        self.config = as_options(VirtualMemoryResourceOptions, config)
        self._recipe()
        self.device = None if self.is_host_accessible else device_at(self._ordinal)
        ipc.register_handles()  # A buffer makes its handles only while it is being sent.

    def _recipe(self) -> Recipe:
        return Recipe(self.config, self._ordinal)

    @contextmanager
    def _scope(self) -> Iterator[None]:
        try:
            with Scope(None if self.is_host_accessible else context_on(self._ordinal)):
                yield
        except Exception as error:
            # The traceback's frames would hold the memory of a half-made buffer.
            traceback.clear_frames(error.__traceback__)
            raise

    def _wrap(
        self, mapped: tuple[Mapping, ...], size: int, stream: IsStreamType | None
    ) -> VirtualMemoryBuffer:
        if stream is None or stream_handle(stream).raw <= LAST_DEFAULT_STREAM:
            stream = None if self.is_host_accessible else LEGACY_DEFAULT_STREAM
        address = mapped[0].handle.raw if mapped else 0
        grantees = (place for mapping in mapped for place in mapping.piece.grants)
        waiter = _Waiter(not self.is_host_accessible, grantees)
        made = adopt_memory(VirtualMemoryBuffer, address, size, self, None, stream, waiter)
        buffer = cast(VirtualMemoryBuffer, made)
        buffer._h.parent = mapped
        buffer._h.device = self.device_id
        buffer._is_imported = any(mapping.piece.is_imported for mapping in mapped)
        return buffer

    def _grow(
        self, mapped: tuple[Mapping, ...], size: int, recipe: Recipe, stream: IsStreamType | None
    ) -> VirtualMemoryBuffer:
        capacity = sum(mapping.piece.size for mapping in mapped)
        if size > capacity:
            unit = recipe.unit()
            extra = as_size((size - capacity + unit - 1) // unit * unit)
            mapped = mappings.extend(mapped, mappings.new_piece(extra, recipe), recipe)
            capacity += extra
        return self._wrap(mapped, capacity, stream)

    def allocate(self, size: int, *, stream: IsStreamType | None = None) -> VirtualMemoryBuffer:
        """Return a buffer, usable at once, of `size` bytes rounded up to the granularity."""
        count = as_size(size)
        if stream is not None:
            stream_handle(stream)
        with self._scope():
            return self._grow((), count, self._recipe(), stream)

    def modify_allocation(
        self,
        buf: Buffer,
        new_size: int,
        config: VirtualMemoryResourceOptions | dict[str, Any] | None = None,
    ) -> VirtualMemoryBuffer:
        """Return a new buffer of at least `new_size` bytes that starts with the memory of `buf`.

        It has the same address if the addresses after `buf` are free. Either way `buf` stays
        open, and the two share memory. `config` applies only to what is added.
        """
        if isinstance(buf, Buffer) and buf.is_closed:
            raise RuntimeError("Buffer has been closed")
        if not isinstance(buf, VirtualMemoryBuffer) or buf.memory_resource is not self:
            raise TypeError(f"buf must be a buffer that this resource made, got {buf!r}")
        count, queue = as_size(new_size), buf._memory().stream
        recipe = own = self._recipe()
        if config is not None:
            recipe = Recipe(as_options(VirtualMemoryResourceOptions, config), self._ordinal)
            if (recipe.place, recipe.handle_type) != (own.place, own.handle_type):
                raise ValueError(
                    "config must have the resource's location_type, handle_type and numa_id"
                )
        stream = wrap_stream(queue) if queue is not None and is_created(queue) else None
        with self._scope():
            if count <= buf.size:
                return self._wrap(buf._mappings(), buf.size, stream)
            return self._grow(buf._mappings(), count, recipe, stream)

    def deallocate(
        self, ptr: DevicePointerType, size: int, *, stream: IsStreamType | None = None
    ) -> None:
        """Unmap and free one reservation that was made elsewhere, after waiting as `close` does.

        Buffers from `allocate` never come here.
        """
        address, count = as_pointer(ptr), as_size(size)
        with self._scope():
            queue = None if stream is None else wrap_stream(stream_handle(stream))
            waiter = _Waiter(not self.is_host_accessible, self._recipe().grants)
            waiter.deallocate(address, count, stream=queue)
            if address:
                cu.cuMemUnmap(address, count)
                cu.cuMemAddressFree(address, count)

    def _export(self, buffer: Buffer) -> ipc.IPCBufferDescriptor:
        if not self.is_ipc_enabled:
            raise RuntimeError(_NOT_SHAREABLE)
        if not isinstance(buffer, VirtualMemoryBuffer):
            raise TypeError("only a buffer that this resource made can be shared")
        if buffer.is_mapped:
            raise RuntimeError(
                "memory imported from another process cannot be exported again: forward the "
                "descriptor that it came from, or copy it into a buffer of your own"
            )
        pieces, kind = [each.piece for each in buffer._mappings()], self._recipe().handle_type
        with self._scope():
            handles = [mappings.export_piece(piece, kind) for piece in pieces]
        sizes, owner = [piece.size for piece in pieces], device_at(self._ordinal).uuid
        return _DESCRIPTORS[self.config.handle_type]._of(handles, sizes, buffer.size, owner)

    def _import(self, descriptor: ipc.IPCBufferDescriptor, stream: IsStreamType) -> Buffer:
        if not isinstance(descriptor, ipc.VirtualMemoryDescriptor):
            raise TypeError("this descriptor is of a pool's buffer: pass that pool's resource")
        if not self.is_ipc_enabled:
            raise RuntimeError(_NOT_SHAREABLE)
        if descriptor.handle_type != self.config.handle_type:
            raise ValueError(
                f"the descriptor has handle_type '{descriptor.handle_type}', and the resource "
                f"'{self.config.handle_type}'"
            )
        with self._scope():
            return self._wrap(_map_shared(descriptor, self._recipe()), descriptor.size, stream)

    @property
    def is_ipc_enabled(self) -> bool:
        """Whether buffers can be sent to other processes."""
        return not self.is_host_accessible and self.config.handle_type in _DESCRIPTORS

    @property
    def device_id(self) -> int:
        """The device that the memory is on, or -1."""
        return -1 if self.is_host_accessible else self._ordinal

    @property
    def is_device_accessible(self) -> bool:
        """Whether the memory is on a device, or `peers` lets one reach it."""
        return not self.is_host_accessible or bool(self.config.peers and self.config.peer_access)

    @property
    def is_host_accessible(self) -> bool:
        """Whether the memory is on the host."""
        return self.config.location_type != "device"

    def __reduce__(self) -> tuple[Any, ...]:
        # Ordinals differ between processes, and a Device is pickled by its UUID.
        peers = [device_at(ordinal_of(peer)) for peer in self.config.peers]
        config = dataclasses.replace(self.config, peers=())
        return restore_resource, (ipc.FORMAT, type(self), device_at(self._ordinal), config, peers)


def _map_shared(descriptor: ipc.VirtualMemoryDescriptor, recipe: Recipe) -> tuple[Mapping, ...]:
    shared = zip(descriptor.handles, descriptor.sizes, strict=True)
    return mappings.map_all([mappings.import_piece(*each, recipe) for each in shared], recipe)


def restore_resource(
    version: int, kind: Any, device: SupportsInt, config: VirtualMemoryResourceOptions, peers: Any
) -> VirtualMemoryResource:
    """Unpickle a VirtualMemoryResource."""
    check_version(version, ipc.FORMAT, "VirtualMemoryResource")
    return kind(device, dataclasses.replace(config, peers=map(int, peers)))
