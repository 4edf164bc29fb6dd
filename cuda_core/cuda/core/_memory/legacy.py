"""Memory that is allocated and freed at once, not in stream order."""

from __future__ import annotations

from cuda.core._context import context_on, device_ordinal
from cuda.core._handle import Handle, Scope
from cuda.core._memory.buffer import Buffer, as_size, captures
from cuda.core._memory.placed import PlacedResource
from cuda.core._memory.places import is_created
from cuda.core._memory.pool import out_of_memory
from cuda.core._stream import stream_handle, wrap_stream
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import as_pointer
from cuda.core._utils.cuda_utils import CUDAOutOfMemoryError
from cuda.core.typing import DevicePointerType, IsStreamType


class _SynchronousResource(PlacedResource):
    """Allocates at once, and frees after waiting for the stream."""

    def _context(self) -> Handle:
        raise NotImplementedError

    def _allocate(self, size: int) -> int:
        raise NotImplementedError

    def _free(self, address: int) -> None:
        raise NotImplementedError

    def allocate(self, size: int, *, stream: IsStreamType | None = None) -> Buffer:
        """Return a buffer of `size` bytes, usable at once."""
        count = as_size(size)
        if stream is not None:
            stream_handle(stream)
        with Scope(self._context()):
            address = self._allocate(count) if count else 0
            try:
                return Buffer.from_handle(address, count, self)
            except BaseException:
                self.deallocate(address, count)
                raise

    def deallocate(
        self, ptr: DevicePointerType, size: int, *, stream: IsStreamType | None = None
    ) -> None:
        """Free memory from `allocate` that no Buffer owns, once `stream` is idle."""
        queue = None if stream is None else stream_handle(stream)
        if address := as_pointer(ptr):
            with Scope(self._context()):
                # The driver's free waits for the streams of this context itself.
                if queue is not None and is_created(queue) and not captures(queue):
                    wrap_stream(queue).sync()
                self._free(address)


class LegacyPinnedMemoryResource(_SynchronousResource):
    """Page-locked host memory, which copies reach asynchronously and kernels reach directly."""

    def _context(self) -> Handle:
        return context_on(device_ordinal(None))

    def _allocate(self, size: int) -> int:
        try:
            return int(cu.cuMemAllocHost(size))
        except CUDAOutOfMemoryError:
            raise out_of_memory(size, None) from None

    def _free(self, address: int) -> None:
        cu.cuMemFreeHost(address)


class PlainDeviceMemoryResource(_SynchronousResource):
    """The default for a device that has no memory pools."""

    def __init__(self, device_id: int) -> None:
        self._device_id = device_id

    def _context(self) -> Handle:
        return context_on(self._device_id)

    def _allocate(self, size: int) -> int:
        try:
            return int(cu.cuMemAlloc(size))
        except CUDAOutOfMemoryError:
            raise out_of_memory(size, self._context()) from None

    def _free(self, address: int) -> None:
        cu.cuMemFree(address)
