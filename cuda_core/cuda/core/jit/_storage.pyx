"""The memory behind device arrays, and the order of the streams that use it."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport PyObject
from cuda.bindings.cydriver cimport CUevent, CUresult, CUstream, CUstreamCaptureMode
from libc.stdint cimport UINTPTR_MAX
from libc.string cimport memcpy, memmove

from cuda.core._capture cimport keep_in_capture
from cuda.core._context cimport context_on, current_context, primary_context
from cuda.core._event cimport Event, new_event
from cuda.core._exchange.arrays cimport (
    CUDA_INTERFACE,
    CUPY,
    EXCHANGE_TABLE,
    HOST_INTERFACE,
    NO_STREAM,
    Protocol,
    as_tuple,
    is_c_contiguous,
    is_f_contiguous,
    protocol_of,
    read_array,
)
from cuda.core._exchange.dlpack cimport DL_CPU, DL_CUDA, consumer_of, export
from cuda.core._handle cimport enter, is_capturing, is_exiting, leave, new_handle, raw_context
from cuda.core._memory.buffer cimport Buffer, free_on
from cuda.core._stream cimport (
    LEGACY_STREAM,
    PER_THREAD_STREAM,
    Stream,
    default_stream,
    order_streams,
    raw_stream,
    stream_context,
    stream_handle,
    wrap_stream,
)
from cuda.core._utils cimport driver as drv
from cuda.core._wait cimport wait_for_stream

import collections
from types import SimpleNamespace
from typing import Any

import numpy as np

from cuda.core import LEGACY_DEFAULT_STREAM, CUDAError, Device
from cuda.core.jit import types


cdef extern from *:
    int trailing_zeros "__builtin_ctzll"(uint64_t)

cdef enum:
    MAX_STREAMS = 32  # For one allocation. Past it, the oldest is merged into the newest.

CPU_TARGET: int = CPU

cdef Handle LEGACY = (<Stream>LEGACY_DEFAULT_STREAM)._h
cdef dict dtypes = {}  # Keys hold their addresses, so they live for ever.
# Other libraries' memory that our work may still be using, each with the event that ends it.
cdef object retiring = collections.deque()
# For each device, a stream that waits for our work on streams that are not kept.
cdef dict traces = {}


cpdef Handle active_context():
    """Return this thread's context. If it has none, the first device's becomes current."""
    cdef Handle context = current_context()
    if context is None:
        context = primary_context(0)
        drv.check(drv.cuCtxSetCurrent(raw_context(context)))
    return context


def device_in_use() -> int | None:
    """Return this thread's device, if it has one. This starts neither driver nor context."""
    cdef Handle context = current_context() if drv.is_started() else None
    return None if context is None else context.device


cpdef Handle given_stream(object stream):
    """Return the stream that a `stream=` argument names, or None for 0 and None."""
    if stream is None or (type(stream) is int and stream == 0):
        return None
    if isinstance(stream, int):
        raise TypeError(f"expected a stream or 0, got {stream}: use cuda.external_stream(address)")
    cdef Handle handle = stream_handle(stream)
    return handle if handle.raw else LEGACY


def share_stream(Stream target not None: Stream, source: object) -> None:
    """Make a new Stream of a subclass stand for `source`."""
    target._h = (<Stream>source)._h if isinstance(source, Stream) else stream_handle(source)


def is_captured(stream: object) -> bool:
    """Say whether work on this stream goes into a graph."""
    cdef Handle handle = given_stream(stream)
    return handle is not None and is_capturing(raw_stream(handle))


@cython.final
cdef class SetUp:
    """``with SetUp(device):`` works on that device, without spoiling a capture under way."""

    cdef Handle context
    cdef int pushed
    cdef CUstreamCaptureMode mode

    def __init__(self, device: int = -1) -> None:
        self.context = active_context() if device < 0 else context_on(device)

    def __enter__(self) -> int:
        self.pushed = enter(self.context)
        self.mode = CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        drv.cuThreadExchangeStreamCaptureMode(&self.mode)
        return self.context.device

    def __exit__(self, *exception: object) -> None:
        drv.cuThreadExchangeStreamCaptureMode(&self.mode)
        leave(self.pushed)


cdef bint is_kept(Handle stream) noexcept:
    """A stream that we know only by its address may have been destroyed since."""
    return stream.raw <= PER_THREAD_STREAM or (
        stream.context is not None or stream.parent is not None
    )


cdef inline uintptr_t identity(Handle stream) noexcept:
    """Tell streams apart. The address of one that is not kept may come to mean another."""
    return stream.raw if is_kept(stream) else <uintptr_t><PyObject*>stream


cdef int follow(Handle earlier, int device, Handle stream) except -1:
    """Make `stream` wait for what an earlier user of some memory has been given."""
    cdef Event event
    cdef Handle context
    if is_kept(earlier):
        if not is_capturing(raw_stream(earlier)):
            order_streams(earlier.raw, device, stream.raw)
    elif not is_capturing(raw_stream(stream)):
        context = stream_context(stream)
        if (trace := traces.get(context.device)) is not None:
            order_streams((<Stream>trace)._h.raw, -1, stream.raw)
        # A DLPack consumer's work has left no trace.
        event = new_event(context, None)
        drv.check(drv.cuCtxRecordEvent(raw_context(context), <CUevent>event._h.raw))
        drv.check(drv.cuStreamWaitEvent(raw_stream(stream), <CUevent>event._h.raw, 0))
    return 0


cdef int leave_trace(Handle stream) except -1:
    if is_kept(stream) or is_capturing(raw_stream(stream)):
        return 0
    cdef int device = stream_context(stream).device
    if device not in traces:
        traces.setdefault(device, Device(device).create_stream())
    return order_streams(stream.raw, -1, (<Stream>traces[device])._h.raw)


cdef bint must_order(Handle stream, uintptr_t home) noexcept:
    # While a blocking stream is being captured, any use of the legacy stream spoils that.
    return home not in (NO_STREAM, stream.raw) and not (
        home == LEGACY_STREAM and is_capturing(<CUstream>home)
    )


cdef int take_over(Handle stream, uintptr_t home, int device) except -1:
    return order_streams(home, device, stream.raw) if must_order(stream, home) else 0


cdef int hand_back(Handle stream, uintptr_t home) except -1:
    if must_order(stream, home) and (
        is_capturing(<CUstream>home) == is_capturing(raw_stream(stream))
    ):
        order_streams(stream.raw, -1, home)
    return 0


def release_finished() -> None:
    """Let go of other libraries' memory that our work is done with."""
    for _ in range(len(retiring)):
        try:
            oldest = retiring.popleft()
        except IndexError:  # Another thread took it.
            return
        if not oldest[0].is_done:
            retiring.appendleft(oldest)
            return


@cython.final
cdef class Use:
    """What one stream has done with some memory."""

    def __cinit__(self) -> None:
        self.low = self.written_low = UINTPTR_MAX


cdef inline void widen(Use use, uintptr_t low, uintptr_t high, bint writes) noexcept:
    use.low, use.high = min(use.low, low), max(use.high, high)
    if writes:
        use.written_low, use.written_high = min(use.written_low, low), max(use.written_high, high)


@cython.final
cdef class Memory:
    """One allocation. A stream that uses it waits only for those whose use conflicts."""

    def __cinit__(self) -> None:
        self.uses = {}

    def __init__(self, owner: object, dl_device: tuple[int, int]) -> None:
        self.owner, self.dl_device = owner, dl_device
        self.device = {DL_CPU: CPU, DL_CUDA: dl_device[1]}.get(dl_device[0], ANY_DEVICE)

    @property
    def fault(self) -> Any:
        """The error record of the last kernel to write here that can raise, if any."""
        return self.record

    cdef uintptr_t home(self) except? 0:
        cdef ArrayInfo info
        if not self.has_current_stream:
            return self.fixed_home
        read_array(self.owner, protocol_of(self.owner), NO_STREAM, &info)
        return info.producer

    cdef int use(self, Handle stream, uintptr_t low, uintptr_t high, bint writes) except -1:
        cdef Use mine = self.sole
        if stream is not None and (mine is None or identity(mine.stream) != identity(stream)):
            mine = self.catch_up(stream, low, high, writes)
        self.writes += writes
        if mine is not None:
            widen(mine, low, high, writes)
            mine.seen = self.writes
        return 0

    cdef Use catch_up(self, Handle stream, uintptr_t low, uintptr_t high, bint writes):
        cdef Use other, mine = self.uses.get(identity(stream))
        cdef bint is_new = mine is None
        if not (is_new or writes) and mine.seen == self.writes:
            if mine.low <= low and high <= mine.high:
                return mine
        # Captured work runs later, on a stream that is not known yet, so it leaves no trace.
        cdef bint is_real = not is_capturing(raw_stream(stream))
        if is_new:
            mine = Use()
            mine.stream = stream
            if is_real:
                mine = self.uses.setdefault(identity(stream), mine)
        for other in list(self.uses.values()):
            if other is mine:
                continue
            superseded = writes and low <= other.low and other.high <= high
            superseded &= not other.is_birth or high - low >= self.size
            merged = is_real and (superseded or len(self.uses) > MAX_STREAMS)
            if (
                merged
                or (is_new and other.is_birth)
                or (low < other.written_high and other.written_low < high)
                or (writes and low < other.high and other.low < high)
            ):
                follow(other.stream, self.device, stream)
            if merged:
                widen(mine, other.low, other.high, False)
                widen(mine, other.written_low, other.written_high, True)
                mine.is_birth |= other.is_birth
                self.uses.pop(identity(other.stream), None)
        if is_real:
            self.sole = mine if len(self.uses) == 1 else None
        return mine

    def __del__(self) -> None:
        if not self.uses or is_exiting() or not drv.is_started():
            return
        if self.pooled is None and (self.has_current_stream or self.fixed_home):
            return  # Its library frees it on a stream that already waits for ours.
        if self.pooled is not None and self.sole is not None:
            if self.sole.stream is self.pooled.stream and is_kept(self.sole.stream):
                return
        try:
            with SetUp(self.device):
                release_in_order(self)
        except CUDAError:
            pass  # The context is lost, and the next call that uses it will say so.


cdef int release_in_order(Memory memory) except -1:
    cdef Use use
    cdef Handle last = LEGACY
    for use in memory.uses.values():
        if is_kept(use.stream):
            last = use.stream
            if is_capturing(raw_stream(last)):  # A free on this one waits for the capture's end.
                break
    for use in memory.uses.values():
        if use.stream is not last:
            follow(use.stream, memory.device, last)
    if memory.pooled is not None:
        return free_on(memory.pooled, last)
    release_finished()
    if not is_capturing(raw_stream(last)):
        retiring.append((wrap_stream(last).record(), memory.owner))
    return 0


def allocate(size_t size: int, stream: object) -> tuple[Memory, int]:
    """Return new memory on the stream's device, or the current one, and its address."""
    cdef Handle queue = given_stream(stream) or default_stream()._h
    cdef Buffer buffer
    with SetUp(-1 if queue.raw <= PER_THREAD_STREAM else stream_context(queue).device) as device:
        buffer = Device(device).allocate(size, stream=wrap_stream(queue))
    cdef Memory memory = Memory(buffer, (DL_CUDA, device))
    memory.pooled, memory.size = buffer._h, size
    memory.sole = memory.uses[identity(queue)] = Use()
    memory.sole.stream, memory.sole.is_birth = queue, True
    return memory, buffer._h.raw


cdef uint64_t array_key(Tag tag, const ArrayInfo* info) noexcept:
    cdef uint64_t layout = 0 if is_c_contiguous(info) else 1 if is_f_contiguous(info) else 2
    cdef uint64_t bits = info.ptr | info.itemsize | 8
    cdef int axis
    if layout == 2:
        for axis in range(info.ndim):
            if info.shape[axis] > 1:
                bits |= info.strides[axis]
    return make_key(tag, info.dtype, info.ndim << 4 | layout << 2 | trailing_zeros(bits))


cdef object array_type(uint64_t key):
    cdef int count = key >> 4 & 0xFFF
    element = types.from_dtype(<object><PyObject*><uintptr_t>(key >> 16))
    aligned = 1 << (count & 3) >= element.alignment
    if key & 15 == RECORD:
        return types.Record(element.dtype, aligned)
    return types.Array(element, count >> 4, "CFA"[count >> 2 & 3], aligned=aligned)


cdef class Strided:
    """Elements in some Memory: the part of a device array that a launch reads."""

    def __dealloc__(self):
        PyMem_Free(self.extents)

    def _lay_out(
        self,
        Memory memory not None: Memory,
        uintptr_t ptr: int,
        tuple shape not None: tuple[int, ...],
        tuple strides not None: tuple[int, ...],
        dtype: np.dtype,
        bint readonly: bool = False,
        bint is_record: bool = False,
    ) -> None:
        cdef ArrayInfo info
        cdef int axis
        if self._memory is not None:
            raise RuntimeError("this device array is already initialised")
        if len(shape) > types.MAX_DIMENSIONS or len(strides) != len(shape):
            raise ValueError(
                f"expected up to {types.MAX_DIMENSIONS} extents and as many strides, "
                f"got {shape} and {strides}"
            )
        interned = dtypes.setdefault(dtype, dtype)
        info.ptr, info.ndim, info.size = ptr, len(shape), 1
        info.dtype, info.itemsize = <PyObject*>interned, dtype.itemsize
        self.low, self.high = ptr, ptr + info.itemsize
        for axis in range(info.ndim):
            info.shape[axis], info.strides[axis] = shape[axis], strides[axis]
            info.size *= info.shape[axis]
            self.low += min(0, (info.shape[axis] - 1) * info.strides[axis])
            self.high += max(0, (info.shape[axis] - 1) * info.strides[axis])
        if info.size == 0:
            self.low = self.high = ptr
        self.extents = <int64_t*>PyMem_Malloc(2 * info.ndim * sizeof(int64_t))
        if self.extents == NULL:
            raise MemoryError
        memcpy(self.extents, info.shape, info.ndim * sizeof(int64_t))
        memcpy(self.extents + info.ndim, info.strides, info.ndim * sizeof(int64_t))
        self.key = array_key(RECORD if is_record else ARRAY, &info)
        self._ptr, self.shape, self.strides, self.element = ptr, shape, strides, dtype
        self.ndim, self.size, self._readonly, self._memory = info.ndim, info.size, readonly, memory

    @property
    def dtype(self) -> Any:
        """The NumPy dtype of the elements."""
        return self.element

    @property
    def _bounds(self) -> tuple[int, int]:
        return self.low, self.high


def adopt(Strided array not None: Strided, obj: object, interface: Any, on_cpu: bool) -> None:
    """Lay a new array out over another library's `obj`, or over an `interface` that it owns."""
    cdef ArrayInfo info
    cdef Protocol protocol = protocol_of(obj) if interface is None else CUDA_INTERFACE
    cdef bint is_live = protocol in (EXCHANGE_TABLE, CUPY)
    source = obj if interface is None else SimpleNamespace(__cuda_array_interface__=interface)
    if on_cpu and protocol == CUDA_INTERFACE:
        source = SimpleNamespace(__array_interface__=source.__cuda_array_interface__)
        protocol = HOST_INTERFACE
    elif not on_cpu and not is_live:
        active_context()
    held = read_array(source, protocol, NO_STREAM if on_cpu else LEGACY_STREAM, &info)
    if (info.device.device_type == DL_CPU) != on_cpu:
        raise TypeError(
            f"this {type(obj).__name__} is in {'GPU' if on_cpu else 'host'} memory, which the "
            f"{'CPU target' if on_cpu else 'GPU'} cannot reach: copy it there first"
        )
    if info.dtype == NULL:
        raise TypeError("NumPy has no such dtype. For bfloat16 and float8: pip install ml_dtypes")
    cdef Memory memory = Memory(
        obj if is_live else (obj, held), (info.device.device_type, info.device.device_id)
    )
    shape, strides = as_tuple(info.shape, info.ndim), as_tuple(info.strides, info.ndim)
    array._lay_out(memory, info.ptr, shape, strides, <object>info.dtype, info.readonly)
    if not on_cpu:
        memory.has_current_stream = is_live
        if protocol == CUDA_INTERFACE:
            memory.fixed_home = info.producer
        elif not is_live:  # A DLPack producer has made the legacy stream wait.
            memory.use(LEGACY, array.low, array.high, True)


cdef Handle queue_for(Strided array, object stream):
    if array._memory is None:
        raise RuntimeError("this device array was never initialised")
    return None if array._memory.device == CPU else given_stream(stream) or default_stream()._h


cdef uintptr_t acquire(Strided array, Handle stream, bint writes) except? 0:
    """Order `stream` after earlier users. Return the stream to hand the array back to."""
    cdef uintptr_t home = array._memory.home()
    take_over(stream, home, array._memory.device)
    array._memory.use(stream, array.low, array.high, writes)
    return home


def transfer(Strided array not None: Strided, other: Any, inward: bool, stream: object) -> None:
    """Copy the bytes of a dense array from or to a dense host or device array of its size."""
    cdef Handle queue = queue_for(array, stream)
    cdef Strided peer = other if isinstance(other, Strided) else None
    cdef size_t size = array.high - array.low
    cdef uintptr_t here = array.low, there = other.ctypes.data if peer is None else peer.low
    cdef uintptr_t target = here if inward else there, source = there if inward else here
    cdef uintptr_t home, peer_home = NO_STREAM
    cdef CUresult status
    if size == 0:
        return
    if queue is None:
        memmove(<void*>target, <void*>source, size)
        return
    with SetUp(array._memory.device):
        home = acquire(array, queue, inward)
        if peer is not None:
            peer_home = acquire(peer, queue, not inward)
        with nogil:
            status = drv.cuMemcpyAsync(target, source, size, raw_stream(queue))
        drv.check(status)
        keep_in_capture(raw_stream(queue), (array, other))
        hand_back(queue, home)
        hand_back(queue, peer_home)
        leave_trace(queue)


def finish(Strided array not None: Strided, stream: object) -> None:
    """Wait on the host for `stream`, and for every stream that writes to the array."""
    cdef Handle queue = queue_for(array, stream)
    if queue is not None:
        with SetUp(array._memory.device):
            acquire(array, queue, False)
            wait_for_stream(raw_stream(queue))
            release_finished()


def lend_on(Strided array not None: Strided, stream: object) -> int | None:
    """Make an array ready for another library on one stream, and return that stream's address."""
    cdef Handle queue = queue_for(array, stream)
    if queue is None:
        return None
    with SetUp(array._memory.device):
        acquire(array, queue, not array._readonly)
    return queue.raw


def to_dlpack(
    Strided array not None: Strided,
    code: tuple[int, int],
    stream: int | None,
    max_version: Any,
    dl_device: Any,
    copy: bool | None,
) -> object:
    """Return the capsule for ``__dlpack__``."""
    device, itemsize = array._memory.dl_device, array.dtype.itemsize
    if any([stride % itemsize for stride in array.strides]):
        raise BufferError(f"DLPack cannot describe strides of {array.strides} bytes")
    consumer = consumer_of(stream, device, dl_device, copy)
    if consumer != -1:
        lend_on(array, wrap_stream(new_handle(consumer, NULL, None)))
    elif stream is None:
        finish(array, None)
    steps = tuple([stride // itemsize for stride in array.strides])
    return export(array._ptr, array.shape, steps, code, device, array._readonly, array, max_version)
