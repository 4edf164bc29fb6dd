"""Where memory lives, who may reach it, and what a device offers, as the driver spells them."""

from __future__ import annotations

import ctypes
import functools
from typing import TYPE_CHECKING, Any, NamedTuple

from cuda.core._context import context_on, device_ordinal
from cuda.core._device_properties import DeviceProperties
from cuda.core._handle import Handle, Scope
from cuda.core._memory.host import Host
from cuda.core._utils import forward
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import ArgumentError
from cuda.core._utils.cuda12 import OLDEST_DRIVER
from cuda.core._utils.cuda_utils import CUDAError, driver_error

if TYPE_CHECKING:
    from cuda.core._device import Device

NOWHERE, DEVICE, HOST, HOST_NUMA, HOST_NUMA_CURRENT = range(5)  # CUmemLocationType
PINNED, MANAGED = 1, 2  # CUmemAllocationType. Device memory counts as pinned.
NO_ACCESS, READ, READ_WRITE = 0, 1, 3  # CUmemAccess_flags
LAST_DEFAULT_STREAM = 2  # The addresses up to this one name default streams.


class Place(NamedTuple):
    """A ``CUmemLocation``. The id is a device's ordinal or a NUMA node."""

    kind: int
    id: int = 0

    def struct(self, into: Any = None) -> Any:
        """Return the driver's struct, or fill in one that is a member of another."""
        location = cu.CUmemLocation() if into is None else into
        location.type, location.id = cu.CUmemLocationType(self.kind), self.id
        return location

    def public(self) -> Device | Host | None:
        """Return the object by which users know the place."""
        if self.kind == DEVICE:
            return device_at(self.id)
        if self.kind == HOST_NUMA:
            return Host(self.id)
        return {HOST: Host(), HOST_NUMA_CURRENT: Host.numa_current()}.get(self.kind)


def device_at(ordinal: int) -> Device:
    """Return the Device that has this ordinal."""
    return forward.Device(ordinal)


def place_of(location: object, what: str = "location") -> Place:
    """Return the place that a Device or a Host names."""
    if isinstance(location, Host):
        if location.numa_id is not None:
            return Place(HOST_NUMA, location.numa_id)
        return Place(HOST_NUMA_CURRENT if location.is_numa_current else HOST)
    if location is None:
        raise ArgumentError(f"{what} is required: pass a Device or a Host")
    if not hasattr(type(location), "compute_capability"):
        raise ArgumentError(f"{what} must be a Device or a Host, got {type(location).__name__}")
    return Place(DEVICE, device_ordinal(location))


def access_list(grants: dict[Place, int]) -> tuple[list[Any], int]:
    """Return the last two arguments of the driver's calls that set access."""
    entries = [cu.CUmemAccessDesc() for _ in grants]
    for entry, (place, flags) in zip(entries, grants.items(), strict=True):
        place.struct(entry.location)
        entry.flags = cu.CUmemAccess_flags(flags)
    return entries, len(entries)


def is_created(stream: Handle) -> bool:
    """Say whether a stream is neither a default one nor one that may have been destroyed."""
    return stream.raw > LAST_DEFAULT_STREAM and not stream.is_borrowed


def scope_on(device: int) -> Scope:
    """Return a scope with a context on `device`; for -1, on the current device or the first."""
    return Scope(context_on(device if device >= 0 else device_ordinal(None)))


def require(device: int, name: str, feature: str, cure: str = "") -> None:
    """Raise RuntimeError unless the device has an attribute that `feature` needs."""
    if not getattr(DeviceProperties(device), name.lower()):
        problem = f"device {device} does not support {feature}"
        raise RuntimeError(f"{problem} (CU_DEVICE_ATTRIBUTE_{name} is 0). {cure}".rstrip())


def nearest_numa_node() -> int:
    """Return the NUMA node closest to the current device; 0 on a machine without NUMA."""
    return max(DeviceProperties(device_ordinal(None)).host_numa_id, 0)


@functools.cache
def _entry_point(name: str) -> Any:
    address = cu.cuGetProcAddress(name.encode(), OLDEST_DRIVER, 0)[0]
    if not address:
        raise CUDAError(f"this needs a newer NVIDIA driver, one that has {name}")
    return ctypes.CFUNCTYPE(ctypes.c_int)(int(address))


def call_directly(name: str, *arguments: Any) -> None:
    """Call the driver with ctypes values, where cuda-bindings cannot express the call."""
    if status := _entry_point(name)(*arguments):
        raise driver_error(status)
