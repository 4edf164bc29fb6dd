"""Moves a device array's bytes, or lends them to another library, in stream order."""

from cuda.bindings.cydriver cimport CUresult
from libc.stdint cimport uintptr_t
from libc.string cimport memmove

from cuda.core._capture cimport keep_in_capture
from cuda.core._exchange.arrays cimport NO_STREAM
from cuda.core._exchange.dlpack cimport consumer_of, export
from cuda.core._handle cimport Handle, new_handle
from cuda.core._stream cimport default_stream, raw_stream, wrap_stream
from cuda.core._utils cimport driver as drv
from cuda.core._wait cimport wait_for_stream
from cuda.core.jit._ordering cimport SetUp, given_stream, hand_back, leave_trace, take_over
from cuda.core.jit._storage cimport CPU, Strided

from typing import Any

from cuda.core.jit._storage import release_finished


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
