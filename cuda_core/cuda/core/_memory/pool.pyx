"""Allocation from a stream-ordered pool: the base of the pooled memory resources."""

from cuda.bindings.cydriver cimport (
    CUdeviceptr,
    CUmemoryPool,
    CUresult,
    CUstreamCaptureMode,
)

from cuda.core._context cimport context_on
from cuda.core._handle cimport collect, is_capturing, is_only_thread, new_handle, opened
from cuda.core._memory.buffer cimport Buffer, as_size, free_on, wrap_memory
from cuda.core._memory.spare cimport MAX_SPARE_BYTES, free_async, add_spare, take_spare
from cuda.core._stream cimport new_stream, raw_stream, stream_handle
from cuda.core._utils cimport driver as drv

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from cuda.core._handle import Scope
from cuda.core._memory.spare import free_spares
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import as_pointer
from cuda.core._utils.cuda_utils import CUDAError, driver_error
from cuda.core.typing import DevicePointerType, IsStreamType

# What each pool was limited to, which the driver does not say.
max_sizes: WeakKeyDictionary[Handle, int] = WeakKeyDictionary()


cdef class MemoryPool(MemoryResource):
    """A resource that allocates from a ``CUmemoryPool``."""

    def __init__(
        self,
        Handle pool not None: Handle,
        bint is_owned: bool,
        buffer_type: type[Buffer] = Buffer,
        bint is_mapped: bool = False,
    ) -> None:
        if not issubclass(buffer_type, Buffer):
            raise TypeError(f"buffer_type must be a subclass of Buffer, got {buffer_type}")
        self._is_mapped = is_mapped
        self._is_owned = is_owned
        self._buffer_type = buffer_type
        self._h = pool

    def allocate(self, size: int, *, stream: IsStreamType) -> Buffer:
        """Return a buffer of `size` bytes, usable in the order of `stream` and freed on it."""
        return self.take(size, stream)

    cdef Buffer take(self, object size, object stream):
        cdef Handle pool = opened(self._h, "the memory resource")
        cdef Handle queue = stream_handle(stream)
        cdef size_t count = as_size(size)
        if self._is_mapped:
            raise TypeError(
                "Cannot allocate from a mapped IPC-enabled memory resource: only the process that "
                "made the pool can"
            )
        cdef Handle memory = new_memory(pool, queue)
        collect()
        if not is_capturing(raw_stream(queue)):
            if self._is_default and 0 < count <= MAX_SPARE_BYTES and queue.context is not None:
                allocate_small(memory, pool, count, queue)
            else:
                allocate(memory, pool, count, queue)
        elif self._is_default:
            allocate_outside_capture(memory, pool, count)
        else:
            raise RuntimeError(
                "a pool cannot perform memory operations on a capturing stream (consider using "
                "GraphMemoryResource). Device.allocate() gives memory that lives outside the graph"
            )
        cdef Buffer buffer = wrap_memory(self._buffer_type, memory, count, self)
        buffer._on_device = True
        return buffer

    def _pool(self) -> Handle:
        return opened(self._h, "the memory resource")

    def _adopt(self, find: Callable[[], int], stream: IsStreamType) -> Handle:
        """Own the address that `find` returns, calling it only once nothing else can fail."""
        cdef Handle memory = new_memory(self._pool(), stream_handle(stream))
        with Scope(memory.context):
            memory.raw = find()
        memory.destroy = free_async
        return memory

    def deallocate(self, ptr: DevicePointerType, size: int, *, stream: IsStreamType) -> None:
        """Free memory of this pool that no Buffer owns, after the work now in `stream`."""
        cdef Handle queue = stream_handle(stream)
        if address := as_pointer(ptr):
            cu.cuMemFreeAsync(address, queue.raw)

    def trim(self, min_bytes_to_keep: int = 0) -> None:
        """Give unused memory back to the system, until the pool holds no more than this."""
        pool = self._pool()
        free_spares()
        with Scope():
            cu.cuMemPoolTrimTo(pool.raw, as_size(min_bytes_to_keep))

    def close(self) -> None:
        """Let go of the pool. One that this resource made is destroyed once its buffers are gone.

        The device's default resource stays open, since all users of the device share it.
        """
        if not self._is_default:
            self._h = None
            self._is_owned = False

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

    @property
    def is_mapped(self) -> bool:
        """Whether this is another process's pool, which can import buffers but not allocate."""
        return self._is_mapped


cdef Handle new_memory(Handle pool, Handle stream):
    cdef Handle memory = new_handle(0, NULL, None)
    memory.device = pool.device
    memory.parent = pool
    free_on(memory, stream)
    return memory


cdef int allocate_small(Handle memory, Handle pool, size_t size, Handle stream) except -1:
    memory.raw = take_spare(pool, stream, size)
    if memory.raw == 0:
        allocate(memory, pool, size, stream)
    memory.destroy = free_async
    memory.is_quick = True
    memory.intercept = add_spare
    memory.size = size
    return 0


cdef int allocate(Handle memory, Handle pool, size_t size, Handle stream) except -1:
    cdef CUdeviceptr raw
    cdef CUmemoryPool source = <CUmemoryPool>pool.raw
    cdef CUstreamCaptureMode mode = CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
    cdef CUresult status
    if size == 0:
        return 0
    # In its default mode, a thread that allocates spoils the capture of any other stream.
    drv.cuThreadExchangeStreamCaptureMode(&mode)
    if is_only_thread():
        status = drv.cuMemAllocFromPoolAsync(&raw, size, source, raw_stream(stream))
    else:
        with nogil:
            status = drv.cuMemAllocFromPoolAsync(&raw, size, source, raw_stream(stream))
    drv.cuThreadExchangeStreamCaptureMode(&mode)
    if status == CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        if free_spares():
            return allocate(memory, pool, size, stream)
        raise pool_exhausted(size, pool)
    drv.check(status)
    memory.raw = raw
    memory.destroy = free_async
    memory.is_quick = True
    return 0


cdef int allocate_outside_capture(Handle memory, Handle pool, size_t size) except -1:
    """Allocate for real: on a capturing stream the memory would exist only during a replay."""
    with Scope(memory.context):
        side = new_stream(memory.context, None)
        allocate(memory, pool, size, side._h)
        side.sync()
    return 0


cdef object pool_exhausted(size_t size, Handle pool):
    # What the pool hoards would otherwise count as used, and be denied to other processes.
    with Scope(), suppress(CUDAError):
        cu.cuMemPoolTrimTo(pool.raw, 0)
    note = f"The pool's max_size is {max_sizes[pool]} bytes." if max_sizes.get(pool) else ""
    return out_of_memory(size, None if pool.device < 0 else context_on(pool.device), note)


def out_of_memory(size: int, Handle context: Handle | None, note: str = "") -> CUDAError:
    """Return the error for a request that found no room in `context`, or else on the host."""
    if context is None:
        pages = os.sysconf("SC_AVPHYS_PAGES"), os.sysconf("SC_PHYS_PAGES")
        free, total = [count * os.sysconf("SC_PAGE_SIZE") for count in pages]
    else:
        with Scope(context):
            free, total = cu.cuMemGetInfo()
    place = "the host" if context is None else "the device"
    detail = f"Asked for {size} bytes; {place} has {free} of {total} bytes free. {note}"
    return driver_error(<int>CUresult.CUDA_ERROR_OUT_OF_MEMORY, detail.rstrip())
