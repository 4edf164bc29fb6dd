"""Large copies between a GPU and pageable memory, by several threads through pinned buffers.

The driver does the same on one thread, whose ``memcpy`` and page faults set the rate.

The threads are native, and end with the copy. Python's would wait for the GIL at each chunk, could
outlive a KeyboardInterrupt, and would turn off what `is_only_thread` allows.
"""

cimport cython
from cuda.bindings.cydriver cimport CUcontext, CUevent, CUresult, CUstream, CUstreamCaptureMode
from libc.stdint cimport uintptr_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from cuda.core._capture cimport is_copied_later
from cuda.core._context cimport is_primary, required_context
from cuda.core._event cimport Event, new_event
from cuda.core._handle cimport Handle, is_capturing, raw_context
from cuda.core._stream cimport Stream, new_stream, raw_stream, wrap_stream
from cuda.core._utils cimport driver as drv

import os

from cuda.core import CUDAError, Device, LegacyPinnedMemoryResource


cdef extern from *:
    size_t fetch_and_add "__sync_fetch_and_add"(size_t*, size_t) nogil

cdef extern from "<pthread.h>" nogil:
    ctypedef unsigned long pthread_t
    int pthread_create(pthread_t*, void* attributes, void* (*run)(void*) noexcept nogil, void*)
    int pthread_join(pthread_t, void** result)

#: The bytes of a pinned buffer. A thread has two: it works on one while the GPU has the other.
CHUNK: int = 2 << 20
#: For one copy, counting the thread that asks for it.
MAX_THREADS: int = 8
#: To the host and from it. Into pages that are mapped already, the driver beats two threads.
MIN_THREADS: tuple[int, int] = (4, 2)
#: Pinning is slower than copying, so it waits until a device's large copies add up to this.
#: A first copy of this size gains more than the pinning costs.
PIN_AFTER: int = 512 << 20

stagings: dict[int, object] = {}  # By device.


cdef struct Copy:
    uintptr_t on_device
    char* on_host
    size_t size
    bint inward
    size_t chunk
    size_t claimed  # The bytes that some thread has taken on.
    CUcontext context
    CUstream stream


cdef struct Slot:
    char* buffer
    CUevent event  # It follows the GPU's last use of the buffer.
    size_t start  # The part of the copy that the buffer is for.
    size_t size


cdef struct Lane:  # What one thread works with.
    Slot slots[2]
    Copy* copy
    pthread_t thread
    CUresult status


cdef bint claim(Copy* copy, Slot* slot) noexcept nogil:
    """Give the slot the next chunk, if there is one. So a thread that is held up does less."""
    slot.start = fetch_and_add(&copy.claimed, copy.chunk)
    slot.size = min(copy.chunk, copy.size - slot.start) if slot.start < copy.size else 0
    return slot.size != 0


cdef CUresult submit(Copy* copy, Slot* slot) noexcept nogil:
    cdef uintptr_t here = copy.on_device + slot.start, there = <uintptr_t>slot.buffer
    cdef uintptr_t target = here if copy.inward else there, source = there if copy.inward else here
    cdef CUresult status = drv.cuMemcpyAsync(target, source, slot.size, copy.stream)
    return status if status else drv.cuEventRecord(slot.event, copy.stream)


cdef CUresult upload(Copy* copy, Slot* slot, Slot* other) noexcept nogil:
    cdef CUresult status = CUresult.CUDA_SUCCESS
    while not status and claim(copy, slot):
        status = drv.cuEventSynchronize(slot.event)
        if not status:
            memcpy(slot.buffer, copy.on_host + slot.start, slot.size)
            status = submit(copy, slot)
        slot, other = other, slot
    return status


cdef CUresult download(Copy* copy, Slot* slot, Slot* other) noexcept nogil:
    cdef CUresult status = submit(copy, slot) if claim(copy, slot) else CUresult.CUDA_SUCCESS
    while not status and slot.size:
        if claim(copy, other):
            status = submit(copy, other)
        if not status:
            status = drv.cuEventSynchronize(slot.event)
        if not status:
            memcpy(copy.on_host + slot.start, slot.buffer, slot.size)
        slot, other = other, slot
    return status


cdef CUresult work(Lane* lane) noexcept nogil:
    if lane.copy.inward:
        return upload(lane.copy, &lane.slots[0], &lane.slots[1])
    return download(lane.copy, &lane.slots[0], &lane.slots[1])


cdef void* work_on_new_thread(void* argument) noexcept nogil:
    cdef Lane* lane = <Lane*>argument
    # In its default mode, a thread that waits for an event spoils other threads' captures.
    cdef CUstreamCaptureMode mode = CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
    lane.status = drv.cuCtxSetCurrent(lane.copy.context)
    if not lane.status:
        lane.status = drv.cuThreadExchangeStreamCaptureMode(&mode)
    if not lane.status:
        lane.status = work(lane)
    return NULL


cdef CUresult share_out(Copy* copy, Lane* lanes, size_t count) noexcept nogil:
    """Do the copy on up to `count` threads. Even if it fails, nothing of it is left running."""
    cdef size_t i, started = 1
    for i in range(count):
        lanes[i].copy = copy
    while started < count:
        if pthread_create(&lanes[started].thread, NULL, work_on_new_thread, &lanes[started]):
            break  # The others take its share.
        started += 1
    cdef CUresult status = work(&lanes[0])
    for i in range(1, started):
        pthread_join(lanes[i].thread, NULL)
        status = status if status else lanes[i].status
    cdef CUresult waited = drv.cuStreamSynchronize(copy.stream)
    return status if status else waited


@cython.final
cdef class _Staging:
    """What the copies of one primary context use, one copy at a time."""

    cdef Handle context
    # Not the caller's stream: in another thread, the per-thread default stream is another stream,
    # and on the legacy one each chunk would wait for what other threads have queued meanwhile.
    cdef Stream stream
    cdef vector[Lane] lanes
    cdef list owned  # The lanes' buffers and events.
    cdef size_t chunk
    cdef size_t demand  # The bytes of the large copies so far.
    cdef bint is_needed
    cdef bint is_busy

    def __init__(self, Handle context: Handle) -> None:
        self.context, self.owned, self.chunk = context, [], CHUNK
        # A GPU that shares the host's page tables reads pageable memory in place.
        properties = Device(context.device).properties
        self.is_needed = not properties.pageable_memory_access_uses_host_page_tables

    cdef int add_lanes(self, size_t count) except -1:
        cdef Lane lane
        cdef Event event
        cdef int side
        if self.stream is None:
            self.stream = new_stream(self.context, None)
        pinned = LegacyPinnedMemoryResource().allocate(2 * count * self.chunk)
        cdef uintptr_t address = int(pinned.handle)
        events = [new_event(self.context, None) for _ in range(2 * count)]
        self.owned += [pinned, *events]
        while events:
            for side in range(2):
                event = events.pop()
                lane.slots[side] = Slot(<char*>address, <CUevent>event._h.raw, 0, 0)
                address += self.chunk
            self.lanes.push_back(lane)
        return 0

    cdef bint run(self, Copy* copy, size_t threads) except -1:
        cdef CUresult status
        if self.lanes.size() < threads and self.demand >= PIN_AFTER:
            try:
                self.add_lanes(threads - self.lanes.size())
            except CUDAError:
                self.demand = 0  # Trying again is put off, as the first try was.
        threads = min(threads, self.lanes.size())
        if threads == 0:
            return False
        copy.chunk, copy.claimed = self.chunk, 0
        copy.context, copy.stream = raw_context(self.context), raw_stream(self.stream._h)
        with nogil:
            status = share_out(copy, self.lanes.data(), threads)
        drv.check(status)
        return True


def try_copy(
    uintptr_t on_device: int,
    uintptr_t on_host: int,
    size_t size: int,
    bint inward: bool,
    Handle stream not None: Handle,
) -> bool:
    """Wait for `stream` and do the whole copy; or return False, if the driver should do it.

    The caller has set up the device that the memory is on.
    """
    cdef Handle context = required_context()
    cdef size_t threads = min(MAX_THREADS, len(os.sched_getaffinity(0)))
    # Pinned memory dies with its context, and only a primary one is sure to last.
    if threads < MIN_THREADS[inward] or not is_primary(context):
        return False
    if is_copied_later(on_host) or is_capturing(raw_stream(stream)):
        return False
    cdef _Staging staging = stagings.get(context.device)
    if staging is None:
        staging = stagings.setdefault(context.device, _Staging(context))
    staging.demand += size
    if not staging.is_needed or (staging.lanes.empty() and staging.demand < PIN_AFTER):
        return False
    # The driver too holds the host until the stream comes to a large copy. Unlike a wait for the
    # stream, an event is sure to follow what the legacy stream and blocking ones order.
    wrap_stream(stream).record().sync()
    if staging.is_busy:  # The other copy may be far longer than this one.
        return False
    cdef Copy copy
    copy.on_device, copy.on_host, copy.size, copy.inward = on_device, <char*>on_host, size, inward
    staging.is_busy = True
    try:
        return staging.run(&copy, threads)
    finally:
        staging.is_busy = False
