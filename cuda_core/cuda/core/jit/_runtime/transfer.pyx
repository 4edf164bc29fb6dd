"""Moves the bytes of a GPU's array, or lends them to another library, in stream order."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cuda.bindings.cydriver cimport CUresult
from libc.stdint cimport uintptr_t

from cuda.core._capture cimport is_copied_later, keep_in_capture, keep_until_done
from cuda.core._exchange.arrays cimport NO_STREAM
from cuda.core._exchange.dlpack cimport consumer_of, dlpack_type, export
from cuda.core._handle cimport Handle, is_capturing, is_exiting, new_handle
from cuda.core._stream cimport (
    PER_THREAD_STREAM,
    default_stream,
    raw_stream,
    stream_context,
    wrap_stream,
)
from cuda.core._tracking cimport find_lasting, follow_context, mark_progress, remember, remembered
from cuda.core._utils cimport driver as drv
from cuda.core._wait cimport wait_for_stream
from cuda.core.jit._runtime.ordering cimport SetUp, give_over, given_stream, take_over
from cuda.core.jit._runtime.storage cimport ANY_DEVICE, Strided, Use

from collections.abc import Callable
from typing import Any

from cuda.core.utils import copy_strided

#: From this many bytes, a copy from or to the host is worth starting threads for.
LARGE_COPY: int = 32 << 20


cdef Handle queue_for(Strided array, object stream):
    if array._memory is None:
        raise RuntimeError("this device array was never initialised")
    return remembered(given_stream(stream) or default_stream()._h)


def bound_stream(Strided array not None: Strided, stream: object) -> Any:
    """Return the stream that an array was bound to, or 0 if its owner may have destroyed it.

    The default stream then waits for whatever was queued there.
    """
    if getattr(stream, "is_closed", False):
        return 0
    cdef Handle queue = given_stream(stream)
    if queue is None or queue.context is not None:
        return stream
    if (found := find_lasting(queue.raw, queue.parent)) is not None:
        return wrap_stream(found)
    queue = default_stream()._h
    with SetUp(array._memory.device):
        follow_context(stream_context(queue), queue.raw)
    return 0


cdef uintptr_t acquire(Strided array, Handle stream, bint writes) except? 0:
    """Order `stream` after earlier users. Return the stream to hand the array back to."""
    cdef uintptr_t producer = array._memory.producer()
    if producer != NO_STREAM:
        take_over(stream_context(stream), stream, producer)
    array._memory.use(stream, array.low, array.high, writes)
    return producer


cdef int release(Strided array, Handle stream, bint captured, uintptr_t producer) except -1:
    """Order the array's own library after the work now in `stream`."""
    if captured:
        array._memory.is_movable = False
    if producer != NO_STREAM:
        give_over(stream_context(stream), stream, captured, producer)
    if array._memory.needs_host_wait(stream) and not captured:
        wait_for_stream(raw_stream(stream))
    return 0


cdef bint copy_by_threads(Strided array, uintptr_t host, bint inward, Handle stream) except -1:
    """Do a large copy from or to pageable memory. Return False for any other."""
    cdef size_t size = array.high - array.low
    if size < LARGE_COPY or array._memory.device == ANY_DEVICE:
        return False
    if is_exiting():  # Importing may no longer work.
        return False
    from cuda.core.jit._runtime.pageable import try_copy

    if stream.is_borrowed:  # It now stands for earlier users, even if Ctrl-C ends the wait for it.
        mark_progress(stream)
    return try_copy(array.low, host, size, inward, stream)


cdef uintptr_t address_of(object host) except? 0:
    """Return ``host.ctypes.data``, which is slow to ask for."""
    cdef Py_buffer view
    PyObject_GetBuffer(host, &view, PyBUF_STRIDES)  # With no format, which dates do not have.
    cdef uintptr_t address = <uintptr_t>view.buf
    PyBuffer_Release(&view)
    return address


def transfer(Strided array not None: Strided, other: Any, inward: bool, stream: object) -> None:
    """Copy the bytes of a dense array from or to a dense host or device array of its size."""
    cdef Handle queue = queue_for(array, stream)
    cdef Strided peer = other if isinstance(other, Strided) else None
    cdef size_t size = array.high - array.low
    cdef uintptr_t here = array.low, there = address_of(other) if peer is None else peer.low
    cdef uintptr_t target = here if inward else there, source = there if inward else here
    cdef uintptr_t producer, peer_producer = NO_STREAM
    cdef CUresult status
    if size == 0:
        return
    with SetUp(array._memory.device):
        producer = acquire(array, queue, inward)
        if peer is not None:
            peer_producer = acquire(peer, queue, not inward)
        if peer is not None or not copy_by_threads(array, there, inward, queue):
            with nogil:
                status = drv.cuMemcpyAsync(target, source, size, raw_stream(queue))
            drv.check(status)
        if queue.is_borrowed:
            mark_progress(queue)
        captured = is_capturing(raw_stream(queue))
        if captured:
            keep_in_capture(raw_stream(queue), (array, other))
        elif peer is None and is_copied_later(there):
            keep_until_done(stream_context(queue), raw_stream(queue), other)
        release(array, queue, captured, producer)
        if peer is not None:
            release(peer, queue, captured, peer_producer)


cdef Handle queue_for_kernel(Strided target, Strided source, object stream):
    """As for any launch, the default is the current stream of the arrays' library."""
    cdef Strided array
    if given_stream(stream) is None:
        for array in (target, source):
            if array._memory.has_current_stream and array._memory.producer() != NO_STREAM:
                return remember(array._memory.producer(), None)
    return queue_for(target, stream)


def transfer_strided(
    Strided target not None: Strided, Strided source not None: Strided, stream: object
) -> None:
    """Copy between arrays of one shape and dtype, which one device reaches and do not overlap."""
    cdef Handle queue = queue_for_kernel(target, source, stream)
    cdef bint is_on_host = target._memory.device == ANY_DEVICE
    cdef int place = source._memory.device if is_on_host else target._memory.device
    cdef int device = stream_context(queue).device if queue.raw > PER_THREAD_STREAM else place
    cdef uintptr_t target_producer, source_producer
    if place not in (ANY_DEVICE, device):
        raise ValueError(f"the arrays are on device {place}, and the stream on {device}")
    with SetUp(device):
        target_producer = acquire(target, queue, True)
        source_producer = acquire(source, queue, False)
        copy_strided(
            target._ptr,
            target.strides,
            source._ptr,
            source.strides,
            target.shape,
            target.dtype.itemsize,
            stream=wrap_stream(queue),
        )
        if queue.is_borrowed:
            mark_progress(queue)
        captured = is_capturing(raw_stream(queue))
        if captured:
            keep_in_capture(raw_stream(queue), (target, source))
        release(target, queue, captured, target_producer)
        release(source, queue, captured, source_producer)


def finish(Strided array not None: Strided, stream: object) -> None:
    """Wait on the host for `stream`, and for every stream that writes to the array."""
    cdef Handle queue = queue_for(array, stream)
    with SetUp(array._memory.device):
        acquire(array, queue, False)
        wait_for_stream(raw_stream(queue))


def lend_on(Strided array not None: Strided, stream: object) -> int | None:
    """Make an array ready for another library on one stream, and return that stream's address.

    An array that has no stream and was never written gives None, if there is nothing to wait for.
    """
    cdef bint is_ready = not stream and not array._memory.writes and array._memory.source is None
    cdef Handle queue = queue_for(array, stream)
    array._memory.is_lent = True
    with SetUp(array._memory.device):
        acquire(array, queue, not array._readonly)
        if is_ready:
            is_ready = not is_capturing(raw_stream(queue))
            is_ready = is_ready and drv.cuStreamQuery(raw_stream(queue)) == CUresult.CUDA_SUCCESS
    if (use := array._memory.uses.get(queue)) is not None:
        (<Use>use).is_shared = True
    return None if is_ready else queue.raw


def to_dlpack(
    Strided array not None: Strided,
    wait: Callable[[Any, Any], None],
    stream: int | None,
    max_version: Any,
    dl_device: Any,
    copy: bool | None,
) -> object:
    """Return the capsule for ``__dlpack__``. `wait` is the `finish` of the array's target."""
    code = dlpack_type(array.dtype)
    device, itemsize = array._memory.dl_device, array.dtype.itemsize
    if any([stride % itemsize for stride in array.strides]):
        raise BufferError(f"DLPack cannot describe strides of {array.strides} bytes")
    consumer = consumer_of(stream, device, dl_device, copy)
    if consumer != -1:
        lend_on(array, wrap_stream(new_handle(consumer, NULL, None)))
    elif stream is None:
        wait(array, None)
    array._memory.is_lent = True
    steps = tuple([stride // itemsize for stride in array.strides])
    return export(array._ptr, array.shape, steps, code, device, array._readonly, array, max_version)
