"""The base of the resources whose memory is all in one place."""

from cuda.core._memory.buffer import MemoryResource


class PlacedResource(MemoryResource):
    """A resource whose memory is on one device, or for -1 is pinned on the host."""

    _device_id = -1

    @property
    def device_id(self) -> int:
        """The device that the memory is on, or -1."""
        return self._device_id

    @property
    def is_device_accessible(self) -> bool:
        """Whether kernels can reach the memory."""
        return True

    @property
    def is_host_accessible(self) -> bool:
        """Whether the CPU can reach the memory."""
        return self._device_id < 0
