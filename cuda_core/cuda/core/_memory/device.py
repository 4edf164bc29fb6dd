"""Device memory from a stream-ordered pool."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self, SupportsInt

from cuda.core._context import device_ordinal
from cuda.core._device_properties import DeviceProperties
from cuda.core._memory.buffer import MemoryResource
from cuda.core._memory.driver_pools import device_pool, new_pool
from cuda.core._memory.ipc import POSIX_FD, IPCAllocationHandle
from cuda.core._memory.legacy import PlainDeviceMemoryResource
from cuda.core._memory.peers import Devices, PeerAccessibleBySetProxy, ordinal_of
from cuda.core._memory.places import DEVICE, PINNED, Place, require
from cuda.core._memory.pooled import ShareablePool
from cuda.core._utils.checks import as_options
from cuda.core._utils.pickling import Options


@dataclass
class DeviceMemoryResourceOptions(Options):
    """How to make a new pool of device memory.

    Attributes:
        ipc_enabled: The pool and its buffers can be sent to other processes.
        max_size: The most bytes that the pool may hold; 0 leaves that to the driver.
    """

    ipc_enabled: bool = False
    max_size: int = 0


class DeviceMemoryResource(ShareablePool):
    """Device memory, allocated and freed in stream order.

    Without `options` it uses the device's current pool, which then keeps freed memory until
    `trim`. With them it makes a pool of its own.
    """

    def __init__(
        self,
        device_id: SupportsInt,
        options: DeviceMemoryResourceOptions | dict[str, Any] | None = None,
    ) -> None:
        chosen = as_options(DeviceMemoryResourceOptions, options)
        self._device_id = device = device_ordinal(device_id)
        require(device, "MEMORY_POOLS_SUPPORTED", "memory pools", "Use Device.allocate().")
        handle_types = DeviceProperties(device).mempool_supported_handle_types
        if chosen.ipc_enabled and not handle_types & POSIX_FD:
            raise RuntimeError(f"IPC is not available: device {device} cannot export its pools")
        if options is None:
            pool = device_pool(device)
        else:
            pool = new_pool(Place(DEVICE, device), PINNED, chosen.ipc_enabled, chosen.max_size)
        pool.device = device
        super().__init__(pool, is_owned=options is not None)
        if chosen.ipc_enabled:
            self._export_pool()

    @classmethod
    def from_allocation_handle(
        cls, device_id: SupportsInt, alloc_handle: int | IPCAllocationHandle
    ) -> Self:
        """Map another process's pool. The caller still owns, and closes, `alloc_handle`."""
        device = device_ordinal(device_id)
        return cls._import_pool(alloc_handle, device, device)

    @property
    def peer_accessible_by(self) -> PeerAccessibleBySetProxy:
        """The other devices whose kernels can reach the pool. Change it, or assign to it."""
        self._pool()
        return PeerAccessibleBySetProxy(self)

    @peer_accessible_by.setter
    def peer_accessible_by(self, devices: Devices) -> None:
        PeerAccessibleBySetProxy(self)._become(set(map(ordinal_of, devices)))


def default_resource(device: int) -> MemoryResource:
    """Return what `Device.allocate` starts with. It works on a capturing stream too."""
    if not DeviceProperties(device).memory_pools_supported:
        return PlainDeviceMemoryResource(device)
    resource = DeviceMemoryResource(device)
    resource._is_default = True
    return resource
