"""Buffer, and the interface of the resources that allocate one."""

cimport cython
from cpython.buffer cimport (
    PyBUF_STRIDES,
    PyBuffer_IsContiguous,
    PyBuffer_Release,
    PyObject_CheckBuffer,
    PyObject_GetBuffer,
)
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cuda.bindings.cydriver cimport CUresult, CUstream
from libc.stdint cimport uintptr_t

from cuda.core._capture cimport is_copied_later, keep_in_capture, keep_until_done
from cuda.core._context cimport current_context
from cuda.core._exchange.dlpack cimport consumer_of, export
from cuda.core._handle cimport is_capturing, new_handle, opened, reach
from cuda.core._stream cimport (
    PER_THREAD_STREAM,
    default_stream,
    order_streams,
    raw_stream,
    stream_context,
    stream_handle,
    wrap_stream,
)
from cuda.core._tracking cimport follow_context, on_this_thread, remembered
from cuda.core._utils cimport driver as drv

import sys
from typing import TYPE_CHECKING, Any, Self

from cuda.core._exchange.pointers import Location, locate
from cuda.core._memory.ipc import FORMAT, IPCBufferDescriptor, restore_buffer
from cuda.core._utils.checks import as_pointer, as_whole, expect, is_integer
from cuda.core._utils.cuda_utils import CUDAError, driver_error
from cuda.core.typing import DevicePointerType, IsStreamType

if TYPE_CHECKING:
    from cuda.core._memory.batch import CopyOptions

cdef tuple INT8 = (0, 8)

NOT_SHAREABLE: str = (
    "Memory resource is not IPC-enabled: to share memory, allocate it from a "
    "DeviceMemoryResource or PinnedMemoryResource made with ipc_enabled=True"
)


class NoContextError(CUDAError, RuntimeError):
    """A default stream was given to order a release, and no context says which it is."""


cdef class MemoryResource:
    """Allocates and frees memory. Subclass it, in Python too, to bring your own allocator.

    `allocate` returns ``Buffer.from_handle(ptr, size, mr=self, stream=stream)``, and that
    buffer calls `deallocate` when it goes.
    """

    def allocate(self, size: int, *, stream: IsStreamType) -> Buffer:
        """Return a buffer of `size` bytes, usable in the order of `stream`."""
        raise TypeError(f"{type(self).__name__} must implement allocate")

    def deallocate(self, ptr: DevicePointerType, size: int, *, stream: IsStreamType) -> None:
        """Free memory from `allocate`, after the work now in `stream`."""
        raise TypeError(f"{type(self).__name__} must implement deallocate")

    @property
    def is_device_accessible(self) -> bool:
        """Whether kernels can reach the memory."""
        raise TypeError(f"{type(self).__name__} must implement is_device_accessible")

    @property
    def is_host_accessible(self) -> bool:
        """Whether the CPU can reach the memory."""
        raise TypeError(f"{type(self).__name__} must implement is_host_accessible")

    @property
    def is_managed(self) -> bool:
        """Whether the memory is CUDA managed memory."""
        return False

    @property
    def device_id(self) -> int:
        """The device that the memory is on, or -1."""
        raise TypeError(f"{type(self).__name__} must implement device_id")

    def _export(self, buffer: Buffer) -> IPCBufferDescriptor:
        raise RuntimeError(NOT_SHAREABLE)

    def _import(self, descriptor: IPCBufferDescriptor, stream: IsStreamType) -> Buffer:
        raise TypeError(f"a {type(self).__name__} cannot import memory from another process")


cdef class Deallocation:
    """The release of a Handle whose memory goes back through `MemoryResource.deallocate`."""

    cdef object resource
    cdef size_t size
    cdef Handle stream

    def __call__(self, ptr: int) -> None:
        stream = default_stream()
        if self.stream is not None:
            stream = wrap_stream(on_this_thread(self.stream))
        self.resource.deallocate(ptr, self.size, stream=stream)


@cython.freelist(16)
cdef class Buffer:
    """A range of memory. It is freed by `close`, or when the last reference goes."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("a Buffer cannot be made directly: use Device.allocate()")

    @staticmethod
    def from_handle(
        ptr: DevicePointerType,
        size: int,
        mr: MemoryResource | None = None,
        owner: object = None,
        *,
        stream: IsStreamType | None = None,
    ) -> Buffer:
        """Wrap memory that is already allocated.

        With `mr`, the buffer owns it, and calls ``mr.deallocate`` with `stream`. With `owner`,
        the buffer keeps that object alive. With neither, the caller keeps the memory valid.
        """
        return adopt_memory(Buffer, ptr, size, mr, owner, stream)

    @classmethod
    def from_ipc_descriptor(
        cls, mr: MemoryResource, ipc_descriptor: IPCBufferDescriptor, *, stream: IsStreamType
    ) -> Buffer:
        """Map a buffer of another process, to be released on `stream`.

        `mr` is this process's mapping of the exporter's pool, or a `VirtualMemoryResource` with
        the exporter's handle type. Take descriptors only from processes that you trust.
        """
        expect(ipc_descriptor, IPCBufferDescriptor, "ipc_descriptor")
        expect(mr, MemoryResource, "mr")
        return mr._import(ipc_descriptor, wrap_stream(stream_handle(stream)))

    @property
    def ipc_descriptor(self) -> IPCBufferDescriptor:
        """What another process passes to `from_ipc_descriptor`."""
        opened(self._h, "Buffer")
        if self._resource is None:
            raise RuntimeError(NOT_SHAREABLE)
        return self._resource._export(self)

    @property
    def is_mapped(self) -> bool:
        """Whether the memory was imported from another process."""
        return getattr(self._resource, "is_mapped", False) is True

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_buffer, (FORMAT, self._resource, self.ipc_descriptor)

    def close(self, stream: IsStreamType | None = None) -> None:
        """Free the memory after the work now in `stream`, by default the one it was made on."""
        if self._h is not None and stream is not None:
            self.set_deallocation_stream(stream)
        if self._h is not None:
            self._hash, self._h = hash(self._h.raw), None
        self._size = 0
        self._owner = self._resource = self._location = None

    def set_deallocation_stream(self, stream: IsStreamType) -> None:
        """Choose the stream that orders the release, without closing the buffer."""
        free_on(opened(self._h, "Buffer"), stream_handle(stream))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def copy_to(
        self, dst: Any = None, *, stream: IsStreamType, options: CopyOptions | None = None
    ) -> Any:
        """Copy into `dst`, of the same size, and return it.

        `dst` is a Buffer or a contiguous host array. By default it is a new buffer from the
        same resource. `options` cannot go with the legacy default stream or a capture.
        """
        if dst is None:
            opened(self._h, "Buffer")
            if self._resource is None:
                raise ValueError("this buffer has no memory resource to allocate from: pass dst")
            dst = self._resource.allocate(self._size, stream=stream)
        copy(dst, self, stream_handle(stream), options)
        return dst

    def copy_from(
        self, src: Any, *, stream: IsStreamType, options: CopyOptions | None = None
    ) -> None:
        """Copy from `src`: a Buffer or a contiguous host array of the same size."""
        copy(self, src, stream_handle(stream), options)

    def fill(self, value: Any, *, stream: IsStreamType) -> None:
        """Repeat a pattern: an int from 0 to 255, or 1, 2 or 4 bytes such as a NumPy scalar."""
        cdef Handle memory = opened(self._h, "Buffer"), queue = stream_handle(stream)
        cdef bytes pattern = as_pattern(value)
        cdef size_t width = len(pattern), count = self._size // width
        cdef unsigned int bits = int.from_bytes(pattern, sys.byteorder)
        cdef CUresult status
        if self._size % width or memory.raw % width:
            raise ValueError(
                f"a pattern of {width} bytes needs a size and an address that are multiples of "
                f"{width}, got {self._size} bytes at {memory.raw:#x}"
            )
        if count == 0:
            return
        with nogil:
            if width == 1:
                status = drv.cuMemsetD8Async(memory.raw, bits, count, raw_stream(queue))
            elif width == 2:
                status = drv.cuMemsetD16Async(memory.raw, bits, count, raw_stream(queue))
            else:
                status = drv.cuMemsetD32Async(memory.raw, bits, count, raw_stream(queue))
        drv.check(status)
        keep_in_capture(raw_stream(queue), (memory, self._owner))

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Export as int8. The consumer's stream waits for the one that the buffer was made on."""
        cdef Handle memory = opened(self._h, "Buffer")
        device = self.__dlpack_device__()
        consumer = consumer_of(stream, device, dl_device, copy)
        if consumer != -1 and memory.stream is not None:
            if not memory.stream.is_borrowed:
                order_streams(reach(memory.stream), memory.device, consumer)
            elif memory.stream.raw != consumer:
                follow_context(memory.context, consumer)
        memory.is_lent |= self.is_device_accessible
        held = anchor(self), self  # A graph's memory is freed with the Buffer, not the anchor.
        return export(memory.raw, (self._size,), None, INT8, device, False, held, max_version)

    def __dlpack_device__(self) -> tuple[int, int]:
        on_device, on_host = self.is_device_accessible, self.is_host_accessible
        if not on_device and not on_host:
            raise BufferError("neither the device nor the host can reach this buffer")
        device = -1 if on_host else self.device_id
        return Location(device, on_device, on_host, self.is_managed).dl_device

    @property
    def handle(self) -> int:
        """The address; 0 once closed."""
        return 0 if self._h is None else self._h.raw

    @property
    def size(self) -> int:
        """The size in bytes; 0 once closed."""
        return self._size

    @property
    def is_closed(self) -> bool:
        """Whether `close` was called."""
        return self._h is None

    @property
    def memory_resource(self) -> MemoryResource | None:
        """The resource that the memory goes back to, if any."""
        return self._resource

    @property
    def owner(self) -> object:
        """The object that was given to `from_handle` to keep alive, if any."""
        return self._owner

    @property
    def device_id(self) -> int:
        """The device that the memory is on, or -1."""
        return location(self).device_id

    @property
    def is_device_accessible(self) -> bool:
        """Whether kernels can reach the memory."""
        return location(self).is_device_accessible

    @property
    def is_host_accessible(self) -> bool:
        """Whether the CPU can reach the memory."""
        return location(self).is_host_accessible

    @property
    def is_managed(self) -> bool:
        """Whether the memory is CUDA managed memory."""
        if location(self).is_managed:
            return True
        # A user's resource need not say so, and only the driver can tell managed from pinned.
        if self._resource is None or not self.handle or not drv.is_started():
            return False
        is_shared = self.is_host_accessible and self.is_device_accessible
        return is_shared and locate(self.handle).is_managed

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Buffer):
            return NotImplemented
        if self._h is None or other.is_closed:
            return self is other
        return self.handle == other.handle and self.size == other.size

    def __hash__(self) -> int:
        return self._hash if self._h is None else hash(self._h.raw)

    def __repr__(self) -> str:
        state = "closed" if self._h is None else f"ptr={self._h.raw:#x} size={self._size}"
        return f"<{type(self).__name__} {state}>"


cpdef size_t as_size(object size) except? 0:
    """Return a count of bytes."""
    cdef int overflow
    cdef long long count = -1
    if type(size) is int:
        count = PyLong_AsLongLongAndOverflow(size, &overflow)
    return count if count >= 0 else as_whole(size, "size", 0, sys.maxsize)


cpdef Buffer wrap_memory(type kind, Handle handle, size_t size, object resource):
    """Return a Buffer, or the subclass `kind`, that holds `handle`."""
    cdef Buffer buffer = Buffer.__new__(Buffer) if kind is Buffer else Buffer.__new__(kind)
    buffer._h = handle
    buffer._size = handle.size = size
    buffer._resource = resource
    return buffer


def adopt_memory(
    kind: type[Buffer],
    ptr: DevicePointerType,
    size: int,
    mr: MemoryResource | None,
    owner: object,
    stream: IsStreamType | None,
    deallocator: object = None,
) -> Buffer:
    """Do the work of `from_handle`. The `deallocate` of `deallocator` replaces that of `mr`."""
    cdef Deallocation release
    if mr is not None and owner is not None:
        raise ValueError("owner and memory resource cannot be both specified together")
    if mr is None and stream is not None:
        raise ValueError("stream requires a memory resource (mr), whose deallocation it orders")
    cdef Handle memory = new_handle(as_pointer(ptr), NULL, None)
    cdef Buffer buffer = wrap_memory(kind, memory, as_size(size), mr)
    buffer._owner = owner
    if mr is not None:
        expect(mr, MemoryResource, "mr")
        queue = None if stream is None else stream_handle(stream)
        release = Deallocation.__new__(Deallocation)
        release.resource = mr if deallocator is None else deallocator
        release.size = buffer._size
        memory.release = release
        try:
            if queue is not None:
                free_on(memory, queue)
            elif drv.is_started():
                memory.context = current_context()
        except BaseException:
            disown(memory)  # The caller gets no buffer, so it still owns the memory.
            raise
    return buffer


def disown(Handle memory not None: Handle) -> None:
    """Make an adopted allocation's Handle forget to free it."""
    memory.release = None


def captures(Handle stream not None: Handle) -> bool:
    """Say whether work on the stream goes into a graph."""
    return is_capturing(raw_stream(stream))


cpdef object anchor(Buffer buffer):
    """Return an object that keeps the memory valid."""
    # The owner stays out of the Handle, so that the collector can see a cycle through it.
    cdef Handle memory = opened(buffer._h, "Buffer")
    return memory if buffer._owner is None else (memory, buffer._owner)


cpdef int free_on(Handle memory, Handle stream) except -1:
    """Make `stream` order the release of `memory`."""
    stream = remembered(stream)
    if stream.context is not None:
        memory.context = stream.context
    elif stream.raw > PER_THREAD_STREAM or current_context() is not None:
        memory.context = stream_context(stream)
    elif type(memory.release) is Deallocation and is_host_only(<Deallocation>memory.release):
        memory.context = None
    else:
        error = driver_error(<int>CUresult.CUDA_ERROR_INVALID_CONTEXT)
        raise NoContextError(error, status=error.status)
    memory.stream = stream
    if type(memory.release) is Deallocation:
        (<Deallocation>memory.release).stream = stream
    return 0


cdef bint is_host_only(Deallocation release) except -1:
    """Say whether the memory can be freed with no context."""
    return not release.resource.is_device_accessible


cdef object location(Buffer buffer):
    """Return the buffer's resource, or else what the driver knows of its address."""
    if buffer._resource is not None:
        return buffer._resource
    if buffer._location is None:
        buffer._location = locate(opened(buffer._h, "Buffer").raw)
    return buffer._location


def as_pattern(value: object) -> bytes:
    """Return the 1, 2 or 4 bytes that a fill repeats."""
    if PyObject_CheckBuffer(value):
        pattern = bytes(memoryview(value))
        if len(pattern) not in (1, 2, 4):
            raise ValueError(f"value must be 1, 2 or 4 bytes, got {len(pattern)}")
        return pattern
    if not is_integer(value) and not isinstance(value, bool):
        raise TypeError(f"value must be an int or 1, 2 or 4 bytes, got {type(value).__name__}")
    if not 0 <= value < 256:
        raise OverflowError(f"an int value must be from 0 to 255, got {value}")
    return bytes([value])


def extent_of(
    memory: Any, what: str, bint written: bool, refusal: type[ValueError] = ValueError
) -> tuple[int, int, object]:
    """Return the address and size of a Buffer or host array, and what keeps it valid."""
    if isinstance(memory, Buffer):
        return opened((<Buffer>memory)._h, "Buffer").raw, (<Buffer>memory)._size, anchor(memory)
    if not PyObject_CheckBuffer(memory):
        raise TypeError(f"{what} must be a Buffer or a host array, got {type(memory).__name__}")
    cdef HostMemory host = HostMemory(memory)
    if not PyBuffer_IsContiguous(&host.view, b"C"):
        raise ValueError(f"{what} must be C-contiguous: use numpy.ascontiguousarray()")
    if written and host.view.readonly:
        raise refusal(f"{what} is read-only")
    return <uintptr_t>host.view.buf, host.view.len, host


cdef class HostMemory:
    """Holds an object's buffer, so that it can be neither freed nor resized."""

    cdef Py_buffer view

    def __cinit__(self, source: object) -> None:
        # No format is asked for, since NumPy has none for dates or for ml_dtypes' types.
        PyObject_GetBuffer(source, &self.view, PyBUF_STRIDES)
        if getattr(getattr(source, "dtype", None), "hasobject", False):
            raise TypeError("an array of Python objects cannot be copied to or from a device")

    def __dealloc__(self):
        PyBuffer_Release(&self.view)


def hold_for_batch(Handle stream not None: Handle, anchors: list[object]) -> None:
    """Keep others' memory until a batch has run. It may use even pageable memory that late."""
    if foreign := [held for held in anchors if type(held) is not Handle]:
        keep_until_done(stream_context(stream), raw_stream(stream), foreign)


cdef int copy(object dst, object src, Handle stream, object options) except -1:
    cdef uintptr_t target, source
    cdef size_t size, target_size
    cdef CUstream queue = raw_stream(stream)
    cdef CUresult status
    target, target_size, held_target = extent_of(dst, "dst", True)
    source, size, held_source = extent_of(src, "src", False)
    if size != target_size:
        raise ValueError(f"buffer sizes mismatch: src has {size} bytes and dst has {target_size}")
    if options is not None:
        if not hasattr(type(options), "_copy_range"):
            raise TypeError(f"options must be of type CopyOptions, got {type(options).__name__}")
        options._copy_range(stream, target, source, size)
        if size:
            hold_for_batch(stream, [held_target, held_source])
        return 0
    if size == 0:
        return 0
    with nogil:
        status = drv.cuMemcpyAsync(target, source, size, queue)
    drv.check(status)
    return hold_for_copy(stream, target, held_target, source, held_source)


cpdef int hold_for_copy(
    Handle stream, uintptr_t target, object held_target, uintptr_t source, object held_source
) except -1:
    """Keep both sides of a copy that has just been queued, for as long as it needs them."""
    cdef CUstream queue = raw_stream(stream)
    if is_capturing(queue):
        return keep_in_capture(queue, (held_target, held_source))
    for address, held in (target, held_target), (source, held_source):
        # Our own memory is a Handle, and is freed in the order of its stream.
        if type(held) is not Handle and is_copied_later(address):
            keep_until_done(stream_context(stream), queue, held)
    return 0
