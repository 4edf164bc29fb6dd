"""The options of virtual memory, and what they ask of the driver."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from cuda.core._memory import ipc, places
from cuda.core._memory.peers import ordinal_of
from cuda.core._memory.places import DEVICE, HOST, HOST_NUMA, PINNED, Place
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import ArgumentError, as_address, as_whole
from cuda.core._utils.features import require_cuda
from cuda.core._utils.pickling import Options
from cuda.core.typing import (
    VirtualMemoryAccessType,
    VirtualMemoryAllocationType,
    VirtualMemoryGranularityType,
    VirtualMemoryHandleType,
    VirtualMemoryLocationType,
)

_ACCESS = {"rw": places.READ_WRITE, "r": places.READ, None: places.NO_ACCESS}
# The driver's value for each choice of each option.
_CHOICES: dict[str, dict[Any, int]] = {
    "allocation_type": {"pinned": PINNED},
    "location_type": {"device": DEVICE, "host": HOST, "host_numa": HOST_NUMA},
    "handle_type": {
        None: ipc.NOT_SHARED,
        "posix_fd": ipc.POSIX_FD,
        "win32_kmt": ipc.WIN32_KMT,
        "fabric": ipc.FABRIC,
    },
    "granularity": {"minimum": 0, "recommended": 1},
    "self_access": _ACCESS,
    "peer_access": _ACCESS,
}
_NEEDS = {
    DEVICE: "VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED",
    HOST: "HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED",
    HOST_NUMA: "HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED",
}
FABRIC_NEEDS = "Fabric handles need an NVLink fabric and access to an IMEX channel."


@dataclass
class VirtualMemoryResourceOptions(Options):
    """How a `VirtualMemoryResource` backs and maps its memory.

    Attributes:
        allocation_type: Only "pinned". For managed memory, use `ManagedMemoryResource`.
        location_type: "device", "host" or "host_numa".
        handle_type: How buffers go to other processes: "posix_fd", "fabric", or None for not at
            all. The location "host" needs None.
        granularity: Round sizes up to the driver's "minimum" or "recommended" unit.
        gpu_direct_rdma: Let other devices on the bus, such as network cards, reach the memory.
        addr_hint: An address to ask for; 0 for any.
        addr_align: The address's alignment, a power of two. The default is the granularity.
        peers: Other devices that can reach the memory.
        self_access: What the memory's own device, or the host, may do: "rw", "r" or None.
        peer_access: What the peers may do.
        numa_id: The NUMA node. The location "host_numa" needs one, and no other takes one.
    """

    allocation_type: VirtualMemoryAllocationType | str = VirtualMemoryAllocationType.PINNED
    location_type: VirtualMemoryLocationType | str = VirtualMemoryLocationType.DEVICE
    handle_type: VirtualMemoryHandleType | str | None = VirtualMemoryHandleType.POSIX_FD
    granularity: VirtualMemoryGranularityType | str = VirtualMemoryGranularityType.RECOMMENDED
    gpu_direct_rdma: bool = False
    addr_hint: int | None = 0
    addr_align: int | None = None
    peers: Iterable[int] = ()
    self_access: VirtualMemoryAccessType | str | None = VirtualMemoryAccessType.READ_WRITE
    peer_access: VirtualMemoryAccessType | str | None = VirtualMemoryAccessType.READ_WRITE
    numa_id: int | None = None

    def __post_init__(self) -> None:
        self.peers = tuple(as_whole(peer, "each of peers", -(2**31)) for peer in self.peers)
        self._choice("allocation_type")

    def _choice(self, name: str) -> int:
        value, choices = getattr(self, name), _CHOICES[name]
        if value not in list(choices):
            raise ArgumentError(f"Unsupported {name}: {value!r} is not one of {list(choices)}")
        return choices[value]


class Recipe:
    """Options that have been checked against each other and against a device."""

    def __init__(self, options: VirtualMemoryResourceOptions, device: int) -> None:
        chosen = {name: options._choice(name) for name in _CHOICES}
        kind = chosen["location_type"]
        if (kind == HOST_NUMA) != (options.numa_id is not None):
            raise ValueError("location_type='host_numa' needs a numa_id, and no other takes one")
        if kind == HOST and options.handle_type is not None:
            raise ValueError("location_type='host' cannot be shared: pass handle_type=None")
        node = 0 if options.numa_id is None else as_whole(options.numa_id, "numa_id")
        self.place = Place(kind, device if kind == DEVICE else node)
        self.handle_type = chosen["handle_type"]
        self.hint = as_address(options.addr_hint or 0, "addr_hint")
        self.alignment = as_whole(options.addr_align or 0, "addr_align", 0, sys.maxsize)
        if self.alignment & (self.alignment - 1):
            raise ValueError(f"addr_align must be a power of two, got {self.alignment}")
        grants = {Place(DEVICE, ordinal_of(peer)): chosen["peer_access"] for peer in options.peers}
        grants[self.place] = chosen["self_access"]
        self.grants = {place: flags for place, flags in grants.items() if flags}
        self._granularity = chosen["granularity"]
        self._rdma = bool(options.gpu_direct_rdma)

        if kind == HOST:
            require_cuda((13, 0), "location_type='host', unlike 'host_numa',")
        places.require(device, _NEEDS[kind], f"virtual memory on the {options.location_type}")
        if self._rdma:
            places.require(device, "GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED", "GPUDirect RDMA")
        if self.handle_type == ipc.FABRIC:
            places.require(device, "HANDLE_TYPE_FABRIC_SUPPORTED", "fabric handles", FABRIC_NEEDS)

    def properties(self) -> Any:
        """Return the ``CUmemAllocationProp``."""
        struct = cu.CUmemAllocationProp()
        struct.type = cu.CUmemAllocationType(PINNED)
        struct.requestedHandleTypes = cu.CUmemAllocationHandleType(self.handle_type)
        struct.allocFlags.gpuDirectRDMACapable = int(self._rdma)
        self.place.struct(struct.location)
        return struct

    def unit(self, minimum: bool = False) -> int:
        """Return the granularity in bytes."""
        flag = cu.CUmemAllocationGranularity_flags(0 if minimum else self._granularity)
        return int(cu.cuMemGetAllocationGranularity(self.properties(), flag))
