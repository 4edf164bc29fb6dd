"""Device: the entry point, which makes streams, events and memory."""

from cuda.bindings.cydriver cimport CUevent

from cuda.core._context cimport (
    Context,
    current_context,
    device_count,
    device_ordinal,
    primary_context,
    wrap_context,
)
from cuda.core._event cimport new_event
from cuda.core._handle cimport Handle, leave, opened, raw_context
from cuda.core._memory.pool cimport MemoryPool
from cuda.core._stream cimport default_stream, new_stream, stream_handle, wrap_stream
from cuda.core._utils cimport driver as drv
from cuda.core._wait cimport wait_for_context

import threading
import uuid
from typing import TYPE_CHECKING, Any, Self

from cuda.core._device_properties import DeviceProperties
from cuda.core._event import Event, EventOptions
from cuda.core._memory.buffer import Buffer, MemoryResource
from cuda.core._memory.device import default_resource
from cuda.core._stream import Stream, StreamOptions
from cuda.core._utils import forward
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import expect
from cuda.core._utils.cuda_utils import ComputeCapability
from cuda.core._utils.pickling import check_version
from cuda.core.typing import IsStreamType

if TYPE_CHECKING:
    from cuda.core._device_resources import DeviceResources
    from cuda.core._green import ContextOptions
    from cuda.core.graph import GraphBuilder
    from cuda.core.system import Device as SystemDevice
    from cuda.core.texture import (
        MipmappedArray,
        MipmappedArrayOptions,
        OpaqueArray,
        OpaqueArrayOptions,
        ResourceDescriptor,
        SurfaceObject,
        TextureObject,
        TextureObjectOptions,
    )

cdef object per_thread = threading.local()
cdef int TEXT_BYTES = 256
cdef int PICKLE_VERSION = 1


cdef class _Device:
    """The C half of `Device`, since an extension type cannot choose what `__new__` returns."""

    cdef int _id
    cdef Handle _bound
    cdef object _resource
    cdef MemoryPool _pool  # The resource, while it is the device's own pool; else None.
    cdef object _properties

    def _bind(self, device_id: int) -> None:
        self._id = device_id

    cdef Handle bound(self):
        return primary_context(self._id) if self._bound is None else self._bound

    def set_current(self, ctx: Context | None = None) -> Context | None:
        """Make the device's primary context, or `ctx`, current on this thread.

        Given a `ctx`, return the context that was current, so that it can be put back.
        """
        cdef Handle context, previous = None
        if ctx is None:
            context = primary_context(self._id)
        else:
            context = opened((<Context>expect(ctx, Context, "ctx"))._h, "Context")
            previous = current_context()
        drv.check(drv.cuCtxSetCurrent(raw_context(context)))
        (<_Device>Device(context.device))._bound = context
        if context.device == self._id:
            self._bound = context
        return None if previous is None else wrap_context(previous)

    def __enter__(self) -> Self:
        """Make the device current, until the block ends."""
        drv.check(drv.cuCtxPushCurrent(raw_context(self.bound())))
        return self

    def __exit__(self, *exception: object) -> None:
        leave(True)

    def sync(self) -> None:
        """Wait until all the work in the device's context is done."""
        cdef Handle context = self.bound()
        cdef Handle spare = new_event(context, None)._h
        wait_for_context(context, <CUevent>spare.raw)

    def create_stream(
        self, obj: IsStreamType | None = None, options: StreamOptions | dict[str, Any] | None = None
    ) -> Stream:
        """Make a stream, or wrap `obj`, another library's stream, and keep it alive."""
        if obj is None:
            return new_stream(self.bound(), options)
        if options is not None:
            raise ValueError("obj and options cannot be both specified")
        return wrap_stream(stream_handle(obj))

    def create_event(self, options: EventOptions | dict[str, Any] | None = None) -> Event:
        """Make an event, to be recorded later."""
        event = new_event(self.bound(), options)
        if options is not None and event.is_ipc_enabled:
            raise TypeError("an IPC-enabled event must be made by Stream.record(options=...)")
        return event

    def create_graph_builder(self) -> GraphBuilder:
        """Make a builder that captures work into a graph, on a stream of its own."""
        return self.create_stream().create_graph_builder()

    def create_context(self, options: ContextOptions | dict[str, Any] | None = None) -> Context:
        """Make a green context, which runs on the part of the device that `options` names."""
        from cuda.core._green import create_context

        return create_context(self._id, options)

    def create_opaque_array(self, options: OpaqueArrayOptions | dict[str, Any]) -> OpaqueArray:
        """Allocate an array for textures and surfaces. Its elements are not initialised."""
        from cuda.core.texture._arrays import create_opaque_array

        return create_opaque_array(self.bound(), options)

    def create_mipmapped_array(
        self, options: MipmappedArrayOptions | dict[str, Any]
    ) -> MipmappedArray:
        """Allocate an array with mip levels. Its elements are not initialised."""
        from cuda.core.texture._arrays import create_mipmapped_array

        return create_mipmapped_array(self.bound(), options)

    def create_texture_object(
        self,
        *,
        resource: ResourceDescriptor,
        options: TextureObjectOptions | dict[str, Any] | None = None,
    ) -> TextureObject:
        """Make what kernels sample `resource` through. It must be on this device."""
        from cuda.core.texture._objects import create_texture_object

        return create_texture_object(self.bound(), resource, options)

    def create_surface_object(self, *, resource: ResourceDescriptor) -> SurfaceObject:
        """Make what kernels read and write an array through. It needs `is_surface_load_store`."""
        from cuda.core.texture._objects import create_surface_object

        return create_surface_object(self.bound(), resource)

    @property
    def resources(self) -> DeviceResources:
        """The multiprocessors and work queues that green contexts can share out."""
        from cuda.core._device_resources import resources_of

        return resources_of(self._id, None)

    def allocate(self, size: int, *, stream: IsStreamType) -> Buffer:
        """Allocate `size` bytes from `memory_resource`, in the order of `stream`."""
        if self._pool is not None:
            return self._pool.take(size, stream)
        return self.memory_resource.allocate(size, stream=stream)

    def can_access_peer(self, peer: Device | int) -> bool:
        """Say whether this device can be given access to the memory of `peer`."""
        other = device_ordinal(peer)
        return other == self._id or bool(cu.cuDeviceCanAccessPeer(self._id, other))

    def to_system_device(self) -> SystemDevice:
        """Return the same GPU as a `system.Device`, which tells its load, clocks and heat."""
        return forward.system_device(self.uuid)

    @property
    def memory_resource(self) -> MemoryResource:
        """What `allocate` uses; at first the device's pool."""
        if self._resource is None:
            self._resource = default_resource(self._id)
            self._pool = self._resource if isinstance(self._resource, MemoryPool) else None
        return self._resource

    @memory_resource.setter
    def memory_resource(self, resource: MemoryResource) -> None:
        self._resource = expect(resource, MemoryResource, "memory_resource")
        self._pool = None

    @property
    def default_stream(self) -> Stream:
        """The default stream of whichever context is current when it is used."""
        return default_stream()

    @property
    def context(self) -> Context:
        """The context last given to `set_current`, or else the primary one."""
        return wrap_context(self.bound())

    @property
    def device_id(self) -> int:
        """The ordinal."""
        return self._id

    @property
    def name(self) -> str:
        """The product name."""
        return as_text(cu.cuDeviceGetName(TEXT_BYTES, self._id))

    @property
    def pci_bus_id(self) -> str:
        """The PCI address, such as "0000:3B:00.0"."""
        return as_text(cu.cuDeviceGetPCIBusId(TEXT_BYTES, self._id))

    @property
    def uuid(self) -> str:
        """The identifier that stays the same in every process."""
        return str(uuid.UUID(bytes=bytes(cu.cuDeviceGetUuid(self._id).bytes)))

    @property
    def properties(self) -> DeviceProperties:
        """The device's limits and features."""
        if self._properties is None:
            self._properties = DeviceProperties(self._id)
        return self._properties

    @property
    def compute_capability(self) -> ComputeCapability:
        """The architecture's (major, minor)."""
        known = self.properties
        return ComputeCapability(known.compute_capability_major, known.compute_capability_minor)

    @property
    def arch(self) -> str:
        """The architecture's digits, such as "90"."""
        return "{}{}".format(*self.compute_capability)

    def __int__(self) -> int:
        return self._id

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Device):
            return NotImplemented
        return self._id == (<_Device>other)._id

    def __hash__(self) -> int:
        return hash((_Device, self._id))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (PICKLE_VERSION, self.uuid)

    def __repr__(self) -> str:
        return f"<Device {self._id} ({self.name})>"


class Device(_Device):
    """A GPU; by default the current one. Each thread has one object for each.

    Making one starts the driver, but no context. `set_current`, or ``with Device(n):``, makes it
    the device that the default stream, and other libraries, use.
    """

    __slots__ = ("__weakref__",)

    def __new__(cls, device_id: Device | int | None = None) -> Device:
        ordinal = device_ordinal(device_id)
        devices = per_thread.__dict__
        if ordinal not in devices:
            devices[ordinal] = _Device.__new__(cls)
            devices[ordinal]._bind(ordinal)
        return devices[ordinal]

    @classmethod
    def get_all_devices(cls) -> tuple[Device, ...]:
        """Return every visible device."""
        return tuple([cls(ordinal) for ordinal in range(device_count())])


cdef str as_text(bytes padded):
    return padded.partition(b"\0")[0].decode()


def _unpickle(version: int, *state: Any) -> Device:
    """Stored pickles name this function, so it must keep its name and module."""
    check_version(version, PICKLE_VERSION, "Device")
    return _with_uuid(*state)


def _with_uuid(wanted: str) -> Device:
    """Pickles that have no version name this one."""
    for device in Device.get_all_devices():
        if device.uuid == wanted:
            return device
    raise RuntimeError(f"the device with UUID {wanted} is not visible in this process")
