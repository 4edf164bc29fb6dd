# Written by tools/make_stubs.py. Do not edit.
"""Device: the entry point, which makes streams, events and memory."""

from typing import Any, Self

from cuda.core._context import Context
from cuda.core._device_properties import DeviceProperties
from cuda.core._device_resources import DeviceResources
from cuda.core._event import Event, EventOptions
from cuda.core._green import ContextOptions
from cuda.core._memory.buffer import Buffer, MemoryResource
from cuda.core._stream import Stream, StreamOptions
from cuda.core._utils.cuda_utils import ComputeCapability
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
from cuda.core.typing import IsStreamType

class _Device:
    """The C half of `Device`, since an extension type cannot choose what `__new__` returns."""

    memory_resource: MemoryResource
    "What `allocate` uses; at first the device's pool."

    def _bind(self, device_id: int) -> None: ...
    def set_current(self, ctx: Context | None = None) -> Context | None:
        """Make the device's primary context, or `ctx`, current on this thread.

        Given a `ctx`, return the context that was current, so that it can be put back.
        """

    def __enter__(self) -> Self:
        """Make the device current, until the block ends."""

    def __exit__(self, *exception: object) -> None: ...
    def sync(self) -> None:
        """Wait until all the work in the device's context is done."""

    def create_stream(
        self, obj: IsStreamType | None = None, options: StreamOptions | dict[str, Any] | None = None
    ) -> Stream:
        """Make a stream, or wrap `obj`, another library's stream, and keep it alive."""

    def create_event(self, options: EventOptions | dict[str, Any] | None = None) -> Event:
        """Make an event, to be recorded later."""

    def create_graph_builder(self) -> GraphBuilder:
        """Make a builder that captures work into a graph, on a stream of its own."""

    def create_context(self, options: ContextOptions | dict[str, Any] | None = None) -> Context:
        """Make a green context, which runs on the part of the device that `options` names."""

    def create_opaque_array(self, options: OpaqueArrayOptions | dict[str, Any]) -> OpaqueArray:
        """Allocate an array for textures and surfaces. Its elements are not initialised."""

    def create_mipmapped_array(
        self, options: MipmappedArrayOptions | dict[str, Any]
    ) -> MipmappedArray:
        """Allocate an array with mip levels. Its elements are not initialised."""

    def create_texture_object(
        self,
        *,
        resource: ResourceDescriptor,
        options: TextureObjectOptions | dict[str, Any] | None = None,
    ) -> TextureObject:
        """Make what kernels sample `resource` through. It must be on this device."""

    def create_surface_object(self, *, resource: ResourceDescriptor) -> SurfaceObject:
        """Make what kernels read and write an array through. It needs `is_surface_load_store`."""

    @property
    def resources(self) -> DeviceResources:
        """The multiprocessors and work queues that green contexts can share out."""

    def allocate(self, size: int, *, stream: IsStreamType) -> Buffer:
        """Allocate `size` bytes from `memory_resource`, in the order of `stream`."""

    def can_access_peer(self, peer: Device | int) -> bool:
        """Say whether this device can be given access to the memory of `peer`."""

    def to_system_device(self) -> SystemDevice:
        """Return the same GPU as a `system.Device`, which tells its load, clocks and heat."""

    @property
    def default_stream(self) -> Stream:
        """The default stream of whichever context is current when it is used."""

    @property
    def context(self) -> Context:
        """The context last given to `set_current`, or else the primary one."""

    @property
    def device_id(self) -> int:
        """The ordinal."""

    @property
    def name(self) -> str:
        """The product name."""

    @property
    def pci_bus_id(self) -> str:
        """The PCI address, such as "0000:3B:00.0"."""

    @property
    def uuid(self) -> str:
        """The identifier that stays the same in every process."""

    @property
    def properties(self) -> DeviceProperties:
        """The device's limits and features."""

    @property
    def compute_capability(self) -> ComputeCapability:
        """The architecture's (major, minor)."""

    @property
    def arch(self) -> str:
        """The architecture's digits, such as "90"."""

    def __int__(self) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def __reduce__(self) -> tuple[Any, ...]: ...
    def __repr__(self) -> str: ...

class Device(_Device):
    """A GPU; by default the current one. Each thread has one object for each.

    Making one starts the driver, but no context. `set_current`, or ``with Device(n):``, makes it
    the device that the default stream, and other libraries, use.
    """

    __slots__ = ("__weakref__",)

    def __new__(cls, device_id: Device | int | None = None) -> Device: ...
    @classmethod
    def get_all_devices(cls) -> tuple[Device, ...]:
        """Return every visible device."""

def _unpickle(version: int, *state: Any) -> Device:
    """Stored pickles name this function, so it must keep its name and module."""

def _with_uuid(wanted: str) -> Device:
    """Pickles that have no version name this one."""
