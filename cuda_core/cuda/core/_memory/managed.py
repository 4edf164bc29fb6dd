"""Managed memory, which the driver moves to whichever processor touches it."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias, cast

from cuda.core._context import device_count, device_ordinal
from cuda.core._memory import places
from cuda.core._memory.batch import discard_batch, discard_prefetch_batch, managed_extent
from cuda.core._memory.buffer import Buffer, MemoryResource, adopt_memory
from cuda.core._memory.driver_pools import current_pool, new_pool
from cuda.core._memory.host import Host
from cuda.core._memory.places import (
    DEVICE,
    HOST,
    HOST_NUMA,
    MANAGED,
    NOWHERE,
    Place,
    place_of,
    scope_on,
)
from cuda.core._memory.pooled import PooledResource
from cuda.core._stream import stream_handle
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import as_member, as_options, as_whole
from cuda.core._utils.features import require_cuda
from cuda.core._utils.live_set import LiveSet
from cuda.core._utils.pickling import Options
from cuda.core.typing import DevicePointerType, IsStreamType, ManagedMemoryLocationType

if TYPE_CHECKING:
    from cuda.core._device import Device

Location: TypeAlias = "Device | Host"

_CPU, _NO_DEVICE = -1, -2  # As the driver spells them among ordinals.
_LOCATION_TYPES = {
    DEVICE: ManagedMemoryLocationType.DEVICE,
    HOST: ManagedMemoryLocationType.HOST,
    HOST_NUMA: ManagedMemoryLocationType.HOST_NUMA,
}


@dataclass
class ManagedMemoryResourceOptions(Options):
    """How to make a new pool of managed memory.

    Attributes:
        preferred_location: With no type: a device's ordinal, -1 for the host, or None for no
            preference. For "device", an ordinal. For "host", None. For "host_numa", a node, or
            None for that nearest to the current device.
        preferred_location_type: "device", "host", "host_numa" or None.
    """

    preferred_location: int | None = None
    preferred_location_type: ManagedMemoryLocationType | str | None = None


def _preferred_place(options: ManagedMemoryResourceOptions) -> Place:
    number, kind = options.preferred_location, options.preferred_location_type
    if kind is None:
        if number is None:
            return Place(NOWHERE)
        if as_whole(number, "preferred_location", _CPU) == _CPU:
            return Place(HOST)
        kind = "device"
    kind = as_member(ManagedMemoryLocationType, kind, "preferred_location_type")
    if kind == "host":
        if number is not None:
            raise ValueError(f"preferred_location must be None for the type 'host', got {number}")
        return Place(HOST)
    if kind == "host_numa":
        node = places.nearest_numa_node() if number is None else number
        return Place(HOST_NUMA, as_whole(node, "preferred_location"))
    if number is None:
        raise ValueError("preferred_location must be a device ordinal for the type 'device'")
    return Place(DEVICE, device_ordinal(as_whole(number, "preferred_location")))


class ManagedMemoryResource(PooledResource):
    """Managed memory, allocated and freed in stream order. It cannot go to other processes.

    Without `options` it uses the process's current pool; with them it makes one of its own.
    Its `device_id` is that of the device that the memory prefers, or -1. Needs CUDA 13.
    """

    _place = Place(NOWHERE)

    def __init__(
        self, options: ManagedMemoryResourceOptions | dict[str, Any] | None = None
    ) -> None:
        self._place = place = _preferred_place(as_options(ManagedMemoryResourceOptions, options))
        require_cuda((13, 0), "ManagedMemoryResource")
        device = place.id if place.kind == DEVICE else device_ordinal(None)
        places.require(device, "CONCURRENT_MANAGED_ACCESS", "pools of managed memory")
        with scope_on(device):
            pool = current_pool(place, MANAGED) if options is None else new_pool(place, MANAGED)
        self._device_id = pool.device = place.id if place.kind == DEVICE else -1
        super().__init__(pool, is_owned=options is not None, buffer_type=ManagedBuffer)

    if TYPE_CHECKING:

        def allocate(self, size: int, *, stream: IsStreamType) -> ManagedBuffer: ...

    @property
    def preferred_location(self) -> tuple[ManagedMemoryLocationType, int | None] | None:
        """The type of place that the memory prefers, with its ordinal or node; None if none."""
        kind, number = self._place
        if kind == NOWHERE:
            return None
        return _LOCATION_TYPES[kind], None if kind == HOST else number

    @property
    def is_host_accessible(self) -> bool:
        """True."""
        return True

    @property
    def is_managed(self) -> bool:
        """True."""
        return True


class ManagedBuffer(Buffer):
    """A buffer of managed memory, with advice on where it should be. Each read asks the driver."""

    @classmethod
    def from_handle(
        cls,
        ptr: DevicePointerType,
        size: int,
        mr: MemoryResource | None = None,
        owner: object = None,
        *,
        stream: IsStreamType | None = None,
    ) -> Self:
        """Wrap managed memory that is already allocated. See `Buffer.from_handle`."""
        return cast(Self, adopt_memory(cls, ptr, size, mr, owner, stream))

    def _ask(self, name: str, count: int = 1, if_empty: int = 0) -> list[int]:
        address, size, _held = managed_extent(self)
        answer = (ctypes.c_int * count)(*[if_empty] * count)
        attribute = int(getattr(cu.CUmem_range_attribute, f"CU_MEM_RANGE_ATTRIBUTE_{name}"))
        if size:
            # cuda-bindings refuses the attributes that tell NUMA nodes apart.
            room, *extent = map(ctypes.c_size_t, (ctypes.sizeof(answer), address, size))
            with scope_on(-1):
                places.call_directly("cuMemRangeGetAttribute", answer, room, attribute, *extent)
        return list(answer)

    def _ask_place(self, name: str) -> Location | None:
        return Place(*self._ask(f"{name}_TYPE"), *self._ask(f"{name}_ID")).public()

    def _advise(self, name: str, place: Place | None = None) -> None:
        address, size, _held = managed_extent(self)
        advice = getattr(cu.CUmem_advise, f"CU_MEM_ADVISE_{name}")
        if size:
            with scope_on(-1):
                cu.cuMemAdvise(address, size, advice, (place or Place(HOST)).struct())

    @property
    def read_mostly(self) -> bool:
        """Whether each processor that reads the memory gets a copy of its own."""
        return bool(self._ask("READ_MOSTLY")[0])

    @read_mostly.setter
    def read_mostly(self, value: bool) -> None:
        self._advise("SET_READ_MOSTLY" if value else "UNSET_READ_MOSTLY")

    @property
    def preferred_location(self) -> Location | None:
        """Where the memory stays when it can; None for no preference."""
        return self._ask_place("PREFERRED_LOCATION")

    @preferred_location.setter
    def preferred_location(self, location: Location | None) -> None:
        if location is None:
            self._advise("UNSET_PREFERRED_LOCATION")
        else:
            self._advise("SET_PREFERRED_LOCATION", place_of(location))

    @property
    def accessed_by(self) -> AccessedBySetProxy:
        """Those who keep the memory mapped wherever it is. Change the set, or assign to it."""
        managed_extent(self)
        return AccessedBySetProxy(self)

    @accessed_by.setter
    def accessed_by(self, locations: Iterable[Location]) -> None:
        wanted, present = set(map(_accessor, locations)), set(map(_accessor, self.accessed_by))
        for place in present - wanted:
            self._advise("UNSET_ACCESSED_BY", place)
        for place in wanted - present:
            self._advise("SET_ACCESSED_BY", place)

    @property
    def last_prefetch_location(self) -> Location | None:
        """Where all of the memory was last asked to go; None if there is no one such place."""
        return self._ask_place("LAST_PREFETCH_LOCATION")

    def prefetch(self, location: Location, *, stream: IsStreamType) -> None:
        """Move the memory to `location`."""
        place, queue = place_of(location), stream_handle(stream)
        address, size, _held = managed_extent(self)
        if size:
            cu.cuMemPrefetchAsync(address, size, place.struct(), 0, queue.raw)

    def discard(self, *, stream: IsStreamType) -> None:
        """Give up the contents, so that they are never migrated. Needs CUDA 13."""
        discard_batch(stream, [self])

    def discard_prefetch(self, location: Location, *, stream: IsStreamType) -> None:
        """Give up the contents, and make room for new ones at `location`. Needs CUDA 13."""
        discard_prefetch_batch(stream, [self], [location])


def _accessor(location: object) -> Place:
    place = place_of(location)
    if place.kind not in (DEVICE, HOST):
        raise ValueError(f"accessed_by takes a Device or Host(), not a NUMA node: got {location}")
    return place


class AccessedBySetProxy(LiveSet[Location]):
    """The Devices, and ``Host()``, that keep a managed buffer mapped: a live set."""

    def __init__(self, buffer: ManagedBuffer) -> None:
        self._buffer = buffer

    def _members(self) -> list[Location]:
        ordinals = self._buffer._ask("ACCESSED_BY", device_count() + 1, _NO_DEVICE)
        return [Host() if n == _CPU else places.device_at(n) for n in ordinals if n != _NO_DEVICE]

    def add(self, location: Location) -> None:
        """Keep the buffer mapped for `location`."""
        self._buffer._advise("SET_ACCESSED_BY", _accessor(location))

    def discard(self, location: Location) -> None:
        """Undo `add`."""
        if location in self:
            self._buffer._advise("UNSET_ACCESSED_BY", _accessor(location))
