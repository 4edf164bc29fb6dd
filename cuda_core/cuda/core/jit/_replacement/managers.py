"""The memory manager that programs name to go back to numba's own, or derive theirs from."""

from __future__ import annotations

from cuda.core.jit._targets.devices import MemoryInfo
from cuda.core.jit._targets.managers import GetIpcHandleMixin, HostOnlyCUDAMemoryManager
from cuda.core.jit._targets.pointers import MemoryPointer


class DriverMemoryManager(GetIpcHandleMixin, HostOnlyCUDAMemoryManager):
    """Takes each allocation from the driver, with no pool."""

    def initialize(self) -> None:
        """Do nothing: the driver is ready once there is a context."""

    def memalloc(self, size: int) -> MemoryPointer:
        """Return `size` new bytes, which are freed when nothing refers to them."""
        return self.context._allocate(size)

    def get_memory_info(self) -> MemoryInfo:
        """Return the free and the total bytes, as the driver counts them."""
        return self.context._memory_info()

    @property
    def interface_version(self) -> int:
        """The version of the interface that this class follows."""
        return 1
