"""Page-locked host memory from a stream-ordered pool."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

from cuda.core._context import device_ordinal
from cuda.core._memory.driver_pools import current_pool, new_pool, set_access
from cuda.core._memory.ipc import IPCAllocationHandle
from cuda.core._memory.places import (
    HOST,
    HOST_NUMA,
    PINNED,
    READ_WRITE,
    Place,
    nearest_numa_node,
    require,
)
from cuda.core._memory.pooled import ShareablePool
from cuda.core._utils.checks import as_options, as_whole
from cuda.core._utils.features import has_cuda
from cuda.core._utils.pickling import Options

_NEEDS = {HOST: "HOST_MEMORY_POOLS_SUPPORTED", HOST_NUMA: "HOST_NUMA_MEMORY_POOLS_SUPPORTED"}


@dataclass
class PinnedMemoryResourceOptions(Options):
    """How to make a new pool of pinned memory.

    Attributes:
        ipc_enabled: The pool and its buffers can be sent to other processes.
        max_size: The most bytes that the pool may hold; 0 leaves that to the driver.
        numa_id: The NUMA node. By default the system chooses; a shared pool must have one, and
            takes that nearest to the current device.
    """

    ipc_enabled: bool = False
    max_size: int = 0
    numa_id: int | None = None


def _anywhere() -> Place:
    """Before CUDA 13, a pool of host memory must name a node."""
    return Place(HOST) if has_cuda((13, 0)) else Place(HOST_NUMA, nearest_numa_node())


class PinnedMemoryResource(ShareablePool):
    """Pinned host memory, allocated and freed in stream order.

    Kernels reach it from the device that is current when the resource is made. Without
    `options` it uses the process's current pool; with them it makes one of its own.
    """

    _numa_id = -1

    def __init__(self, options: PinnedMemoryResourceOptions | dict[str, Any] | None = None) -> None:
        chosen = as_options(PinnedMemoryResourceOptions, options)
        if chosen.numa_id is not None:
            self._numa_id = as_whole(chosen.numa_id, "numa_id")
        elif chosen.ipc_enabled:
            self._numa_id = nearest_numa_node()
        place = _anywhere() if self._numa_id < 0 else Place(HOST_NUMA, self._numa_id)
        device = device_ordinal(None)
        require(device, _NEEDS[place.kind], "host memory pools", "Use LegacyPinnedMemoryResource.")
        if options is None:
            pool = current_pool(place, PINNED)
        else:
            pool = new_pool(place, PINNED, chosen.ipc_enabled, chosen.max_size)
        set_access(pool, {device: READ_WRITE})
        super().__init__(pool, is_owned=options is not None)
        if chosen.ipc_enabled:
            self._export_pool()

    @classmethod
    def from_allocation_handle(cls, alloc_handle: int | IPCAllocationHandle) -> Self:
        """Map another process's pool. The caller still owns, and closes, `alloc_handle`."""
        return cls._import_pool(alloc_handle, -1, device_ordinal(None))

    @property
    def numa_id(self) -> int:
        """The NUMA node that the memory is on, or -1 if the system chooses."""
        return self._numa_id
