"""Device memory from a stream-ordered pool."""

from __future__ import annotations

from typing import SupportsInt

from cuda.core._context import device_ordinal
from cuda.core._handle import Handle, Scope
from cuda.core._memory.pool import MemoryPool
from cuda.core._utils.bindings import cu


def _keep_freed_memory(pool: int) -> None:
    """By default a pool empties itself at each synchronise, which makes allocation slow."""
    threshold = cu.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
    if int(cu.cuMemPoolGetAttribute(pool, threshold)) == 0:
        cu.cuMemPoolSetAttribute(pool, threshold, cu.cuuint64_t(2**64 - 1))


class DeviceMemoryResource(MemoryPool):
    """Device memory from the device's current pool. It keeps freed memory until `trim`."""

    def __init__(self, device_id: SupportsInt) -> None:
        self._device_id = device_ordinal(device_id)
        with Scope():
            pool = Handle(int(cu.cuDeviceGetMemPool(self._device_id)))
            _keep_freed_memory(pool.raw)
        pool.device = self._device_id
        super().__init__(pool, is_owned=False)

    @property
    def device_id(self) -> int:
        """The device that the memory is on."""
        return self._device_id

    @property
    def is_device_accessible(self) -> bool:
        """True."""
        return True

    @property
    def is_host_accessible(self) -> bool:
        """False."""
        return False
