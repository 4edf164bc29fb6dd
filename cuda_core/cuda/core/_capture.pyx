"""How queued work, and a graph of ours or another library's, keeps alive what it uses."""

from cuda.bindings.cydriver cimport (
    CUevent,
    CUevent_flags,
    CUgraph,
    CUhostFn,
    CUpointer_attribute,
    CUresult,
    CUstreamCaptureMode,
    CUuserObject,
    CUuserObject_flags,
)

from cuda.core._handle cimport also_collect, enter, give_back, is_capturing, leave, lend, new_handle
from cuda.core._utils cimport driver as drv

import collections
import os

from cuda.core._utils.bindings import cu

# By the address of a stream, what its work still uses: (the event that ends it, what is held).
cdef dict in_use = {}
cdef bint is_looking = False  # The garbage collector calls release_finished() at any point.


def keep_in_graph(uintptr_t graph: int, held: object) -> int:
    """Keep `held` alive as long as the graph, or any graph made from it, can run.

    Return the ``CUuserObject``, by which the graph can give `held` up early.
    """
    cdef CUuserObject anchor
    cdef void* loan = lend(held)
    cdef CUresult status
    with nogil:
        status = drv.cuUserObjectCreate(
            &anchor,
            loan,
            <CUhostFn>give_back,
            1,
            CUuserObject_flags.CU_USER_OBJECT_NO_DESTRUCTOR_SYNC,
        )
        if status == CUresult.CUDA_SUCCESS:
            status = drv.cuGraphRetainUserObject(<CUgraph>graph, anchor, 1, 0)
            drv.cuUserObjectRelease(anchor, 1)
        else:
            give_back(loan)
    drv.check(status)
    return <uintptr_t>anchor


cdef int keep_in_capture(CUstream stream, object held) except -1:
    if is_capturing(stream):
        graph = int(cu.cuStreamGetCaptureInfo(<uintptr_t>stream)[2] or 0)
        if graph:
            keep_in_graph(graph, held)
    return 0


cdef CUresult destroy_event(uintptr_t raw, CUstream unused) noexcept nogil:
    return drv.cuEventDestroy(<CUevent>raw)


cdef Handle event_after(Handle context, CUstream stream):
    cdef CUevent raw
    cdef CUresult status
    cdef int pushed = enter(context)
    try:
        drv.check(drv.cuEventCreate(&raw, CUevent_flags.CU_EVENT_DISABLE_TIMING))
        event = new_handle(<uintptr_t>raw, destroy_event, context)
        event.is_quick = True
        with nogil:
            status = drv.cuEventRecord(raw, stream)
        drv.check(status)
    finally:
        leave(pushed)
    return event


cdef int keep_until_done(Handle context, CUstream stream, object held) except -1:
    try:
        entry = event_after(context, stream), held
    except BaseException:
        with nogil:
            drv.cuStreamSynchronize(stream)
        raise
    release_finished()
    queue = in_use.get(<uintptr_t>stream) or collections.deque()
    queue.append(entry)
    in_use[<uintptr_t>stream] = queue
    return also_collect(release_finished)


cdef bint is_done(Handle event) noexcept:
    # In its default mode, a thread that asks spoils other threads' captures.
    cdef CUstreamCaptureMode mode = CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
    drv.cuThreadExchangeStreamCaptureMode(&mode)
    cdef CUresult status = drv.cuEventQuery(<CUevent>event.raw)
    drv.cuThreadExchangeStreamCaptureMode(&mode)
    return status == CUresult.CUDA_SUCCESS


cdef int release_finished() except -1:
    global is_looking
    if is_looking or not in_use:
        return 0
    finished = []  # Dropped on return, since a destructor may let another thread in.
    is_looking = True
    try:
        for stream, queue in list(in_use.items()):
            while queue and is_done(queue[0][0]):
                finished.append(queue.popleft())
            if not queue and in_use.get(stream) is queue:
                del in_use[stream]
    finally:
        is_looking = False
    return 0


cdef bint is_copied_later(uintptr_t host_address) except -1:
    cdef CUpointer_attribute wanted = CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE
    cdef unsigned int kind = 0  # Stays 0 for memory that the driver has never seen.
    cdef void* answer = &kind
    drv.check(drv.cuPointerGetAttributes(1, &wanted, &answer, host_address))
    return kind != 0


os.register_at_fork(after_in_child=in_use.clear)
