"""Allocation from a stream-ordered pool: the base of the pooled memory resources."""

from cuda.bindings.cydriver cimport CUdeviceptr, CUmemoryPool, CUresult, CUstream
from libc.stdint cimport uintptr_t

from cuda.core._handle cimport collect, is_capturing, new_handle, opened
from cuda.core._memory.buffer cimport Buffer, as_size, free_on, wrap_memory
from cuda.core._stream cimport new_stream, raw_stream, stream_handle
from cuda.core._utils cimport driver as drv

from typing import Any

from cuda.core._handle import Scope
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import as_address
from cuda.core._utils.cuda_utils import CUDAError, driver_error
from cuda.core.typing import DevicePointerType, IsStreamType


cdef class MemoryPool(MemoryResource):
    """A resource that allocates from a ``CUmemoryPool``."""

    def __init__(
        self, Handle pool: Handle, bint is_owned: bool, buffer_type: type[Buffer] = Buffer
    ) -> None:
        self._h = pool
        self._is_owned = is_owned
        self._buffer_type = buffer_type

    def allocate(self, size: int, *, stream: IsStreamType) -> Buffer:
        """Return a buffer of `size` bytes, usable in the order of `stream` and freed on it."""
        cdef Handle pool = opened(self._h, "the memory resource")
        cdef Handle queue = stream_handle(stream)
        cdef size_t count = as_size(size)
        cdef Handle memory = new_handle(0, NULL, None)
        memory.device = pool.device
        memory.parent = pool
        free_on(memory, queue)
        collect()
        if count and is_capturing(raw_stream(queue)):
            allocate_outside_capture(memory, pool, count)
        elif count:
            allocate(memory, pool, count, queue)
        cdef Buffer buffer = wrap_memory(self._buffer_type or Buffer, memory, count, self)
        buffer._on_device = True
        return buffer

    def deallocate(self, ptr: DevicePointerType, size: int, *, stream: IsStreamType) -> None:
        """Free memory of this pool that no Buffer owns, after the work now in `stream`."""
        cdef Handle queue = stream_handle(stream)
        address = 0 if ptr is None else as_address(ptr, "ptr")
        if address:
            cu.cuMemFreeAsync(address, queue.raw)

    def trim(self, min_bytes_to_keep: int = 0) -> None:
        """Give unused memory back to the system, until the pool holds no more than this."""
        pool = opened(self._h, "the memory resource")
        cu.cuMemPoolTrimTo(pool.raw, as_size(min_bytes_to_keep))

    def close(self) -> None:
        """Destroy the pool once its buffers are gone. A pool that is not owned stays open."""
        if self._is_owned:
            self._h = None

    @property
    def handle(self) -> Any:
        """The ``CUmemoryPool``; null once closed."""
        return cu.CUmemoryPool(0 if self._h is None else self._h.raw)

    @property
    def is_closed(self) -> bool:
        """Whether `close` let go of the pool."""
        return self._h is None

    @property
    def is_handle_owned(self) -> bool:
        """Whether this resource made the pool, and so destroys it."""
        return self._is_owned


cdef CUresult free_async(uintptr_t raw, CUstream stream) noexcept nogil:
    return drv.cuMemFreeAsync(raw, stream)


cdef int allocate(Handle memory, Handle pool, size_t size, Handle stream) except -1:
    cdef CUdeviceptr raw
    cdef CUresult status
    with nogil:
        status = drv.cuMemAllocFromPoolAsync(&raw, size, <CUmemoryPool>pool.raw, raw_stream(stream))
    if status == CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise out_of_memory(size, memory.context)
    drv.check(status)
    memory.raw = raw
    memory.destroy = free_async
    return 0


cdef int allocate_outside_capture(Handle memory, Handle pool, size_t size) except -1:
    """Allocate for real: on a capturing stream the memory would exist only during a replay."""
    with Scope(memory.context):
        side = new_stream(memory.context, None)
        allocate(memory, pool, size, side._h)
        side.sync()
    return 0


def out_of_memory(size: int, Handle context: Handle | None) -> CUDAError:
    """Return the error for a request of `size` bytes that found no room."""
    with Scope(context):
        free, total = cu.cuMemGetInfo()
    detail = f"Asked for {size} bytes; the device has {free} of {total} bytes free."
    return driver_error(<int>CUresult.CUDA_ERROR_OUT_OF_MEMORY, detail)
