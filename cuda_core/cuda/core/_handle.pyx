"""Every destruction: in which context it runs, when it must wait, and when it must not run."""

cimport cython
from cpython.ref cimport Py_DECREF, Py_INCREF, PyObject
from cuda.bindings.cydriver cimport (
    CUdeviceptr,
    CUstream_flags,
    CUstreamCaptureMode,
    CUstreamCaptureStatus,
)
from libc.stdlib cimport free, malloc

from cuda.core._utils cimport driver as drv

import atexit
import gc
import os
import threading
import warnings
from collections.abc import Callable

from cuda.core._utils.cuda_utils import CONTEXT_LOST, CUDAError, CUDAWarning


cdef extern from *:
    void* atomic_load "__atomic_load_n"(void**, int order) nogil
    void* atomic_exchange "__atomic_exchange_n"(void**, void*, int order) nogil
    bint compare_and_swap "__sync_bool_compare_and_swap"(void**, void*, void*) nogil
    int SEQUENTIAL "__ATOMIC_SEQ_CST"

cdef extern from *:
    """
    static thread_local uint64_t thread_number;
    """
    uint64_t thread_number

cdef extern from "<sched.h>":
    int sched_yield() nogil

cdef extern from "Python.h":
    ctypedef struct PyThreadState:
        PyThreadState* prev
        PyThreadState* next
    PyThreadState* PyThreadState_Get()


cdef struct Loan:
    PyObject* held
    void* next


cdef enum:
    # Past either, the host waits for the device, so that the memory can be used again.
    MAX_QUARANTINED_BYTES = 512 << 20
    MAX_QUARANTINED_COUNT = 4096

cdef bint exiting = False
cdef unsigned int generation = 0  # Counts forks: a parent's handles mean nothing in the child.
cdef int holds = 0
cdef int delays = 0
cdef list waiting = []
cdef void* returned = NULL  # A lock-free stack of Loans.
cdef dict quarantines = {}  # By the address of the context.
cdef int (*collect_more)() except -1
cdef uint64_t thread_count = 0

# The resource died with its context or with the driver, so there is nothing to report.
cdef frozenset ALREADY_GONE = CONTEXT_LOST | {
    <int>CUresult.CUDA_ERROR_DEINITIALIZED, <int>CUresult.CUDA_ERROR_CONTEXT_IS_DESTROYED
}


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Handle:
    """One native resource. It is destroyed when its last reference goes, before its parents.

    The garbage collector never clears a Handle, so that order holds in cycles too.
    """

    def __cinit__(self):
        self.device = -1
        self.generation = generation

    def __init__(
        self,
        raw: int,
        release: Callable[[int], object] | None = None,
        Handle context: Handle | None = None,
        parent: object = None,
    ) -> None:
        self.raw = raw
        self.release = release
        self.context = context
        self.parent = parent
        if context is not None:
            self.device = context.device

    def __dealloc__(self):
        if self.destroy == NULL and self.release is None:
            return
        if exiting or self.generation != generation:
            return
        try:
            if self.is_quick and self.stream is not None:  # A pool's memory.
                if self.is_lent or self.stream.is_borrowed:
                    quarantine_block(self)
                    return
            if self.intercept != NULL and self.intercept(self):
                return
            if not self.is_quick or holds or not dispose_quickly(self):
                dispose(self)
        except Exception as error:
            if not (isinstance(error, CUDAError) and error.status in ALREADY_GONE):
                warnings.warn(f"a resource could not be released: {error!r}", CUDAWarning)


cdef Handle new_handle(uintptr_t raw, Destroy destroy, Handle context):
    cdef Handle handle = Handle.__new__(Handle)
    handle.raw = raw
    handle.destroy = destroy
    handle.context = context
    if context is not None:
        handle.device = context.device
    return handle


cdef int dispose_quickly(Handle handle) except -1:
    """Do what dispose() would, with less, and return True; or else return False."""
    cdef CUstream stream = NULL
    cdef CUstreamCaptureMode mode = CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
    cdef CUresult status
    if not is_only_thread():
        return False
    if handle.stream is None:
        status = handle.destroy(handle.raw, stream)
    else:
        stream = <CUstream>handle.stream.raw
        if handle.stream.context is None or is_capturing(stream):
            return False
        drv.cuThreadExchangeStreamCaptureMode(&mode)
        status = handle.destroy(handle.raw, stream)
        drv.cuThreadExchangeStreamCaptureMode(&mode)
    drv.check(status)
    return True


cdef int dispose(Handle handle) except -1:
    cdef CUstream stream = <CUstream>(0 if handle.stream is None else reach(handle.stream))
    cdef CUstreamCaptureMode mode = CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
    cdef CUresult status
    cdef bint must_drain = handle.is_lent
    cdef int is_ordered = handle.destroy != NULL and stream != NULL
    if stream != NULL and handle.stream.is_borrowed:
        # A user's resource still gets the stream that it asked for, but we do not touch it.
        stream, must_drain = CU_STREAM_LEGACY, must_drain or is_ordered
    cdef int pushed = enter(handle.context)
    # In its default mode, a thread that frees something spoils other threads' captures.
    drv.cuThreadExchangeStreamCaptureMode(&mode)
    try:
        if must_drain and not holds and handle.context is not None and not handle.in_graph:
            drain(handle.context)
        if not handle.in_graph and (holds or (stream != NULL and is_capturing(stream))):
            postpone(handle)
        elif handle.release is not None:
            handle.release(handle.raw)
        else:
            delay_captures(is_ordered)
            with nogil:
                status = handle.destroy(handle.raw, stream)
            delay_captures(-is_ordered)
            drv.check(status)
    finally:
        drv.cuThreadExchangeStreamCaptureMode(&mode)
        leave(pushed)
    return 0


cdef int postpone(Handle dying) except -1:
    cdef Handle heir = new_handle(dying.raw, dying.destroy, dying.context)
    heir.release = dying.release
    heir.stream = dying.stream
    heir.parent = dying.parent
    heir.is_lent = dying.is_lent
    waiting.append(heir)
    return watch_collections()


cpdef int drain(Handle context) except -1:
    """Wait for all the work in a context, without spoiling a capture under way.

    Every wait that the driver offers for a context spoils its captures, and nothing tells whether
    another library has one. The wait that is implied in freeing plain memory leaves them alone.
    """
    cdef CUdeviceptr block
    cdef CUresult status
    with Scope(context):
        with nogil:
            status = drv.cuMemAlloc(&block, 1)
            if status == CUresult.CUDA_SUCCESS:
                status = drv.cuMemFree(block)
            elif status == CUresult.CUDA_ERROR_OUT_OF_MEMORY:
                status = drv.cuMemAllocHost(<void**>&block, 1)
                if status == CUresult.CUDA_SUCCESS:
                    status = drv.cuMemFreeHost(<void*>block)
    return drv.check(status)


@cython.final
cdef class Quarantine:
    """What was dropped in one context while streams that we cannot name may be using it."""

    cdef Handle context
    cdef list blocks  # A pool's memory, which needs a stream to be freed on.
    cdef list held
    cdef size_t size


cdef Quarantine quarantine_of(Handle context):
    cdef Quarantine found = quarantines.get(context.raw)
    if found is None:
        found = Quarantine.__new__(Quarantine)
        found.context, found.blocks, found.held = context, [], []
        found = quarantines.setdefault(context.raw, found)
    return found


cdef int limit(Quarantine found) except -1:
    count = len(found.blocks) + len(found.held)
    if not holds and (found.size > MAX_QUARANTINED_BYTES or count > MAX_QUARANTINED_COUNT):
        release_quarantine(found.context)
    return 0


cdef int quarantine(Handle context, object held, size_t size) except -1:
    cdef Quarantine found = quarantine_of(context)
    found.held.append(held)
    found.size += size
    return limit(found)


cdef int quarantine_block(Handle dying) except -1:
    cdef Handle heir = new_handle(dying.raw, dying.destroy, dying.context)
    heir.parent = dying.parent
    cdef Quarantine found = quarantine_of(dying.context)
    found.blocks.append(heir)
    found.size += dying.size
    heir = None  # Or it would outlive the stream that frees it.
    return limit(found)


cdef object take_quarantine(Handle context):
    return quarantines.pop(context.raw, None) if quarantines else None


cdef int restore_quarantine(object taken) except -1:
    cdef Quarantine found, old = taken
    if old is not None:
        found = quarantine_of(old.context)
        found.blocks += old.blocks
        found.held += old.held
        found.size += old.size
    return 0


cdef CUresult destroy_stream(uintptr_t raw, CUstream unused) noexcept nogil:
    return drv.cuStreamDestroy(<CUstream>raw)


cdef int end_quarantine(object taken) except -1:
    cdef Quarantine ended = taken
    cdef CUstream raw
    cdef CUresult status
    if ended is None or not ended.blocks:
        return 0
    # A pool gives back only memory whose free the host has waited for, so that stream must be idle.
    with Scope(ended.context):
        drv.check(drv.cuStreamCreateWithPriority(&raw, CUstream_flags.CU_STREAM_NON_BLOCKING, 0))
        stream = new_handle(<uintptr_t>raw, destroy_stream, ended.context)
        while ended.blocks:
            block = ended.blocks.pop()
            block.stream = stream
            block = None
        with nogil:
            status = drv.cuStreamSynchronize(raw)
    return drv.check(status)


cdef int release_quarantine(Handle context) except -1:
    taken = take_quarantine(context)
    try:
        drain(context)
    except BaseException:
        restore_quarantine(taken)
        raise
    return end_quarantine(taken)


def release_quarantines() -> bool:
    """Wait for the work that dropped memory is held for, and say whether there was any."""
    if exiting or holds:
        return False
    contexts = [(<Quarantine>found).context for found in list(quarantines.values())]
    for context in contexts:
        release_quarantine(context)
    return bool(contexts)


cdef int enter(Handle context) except -1:
    cdef CUcontext current = NULL
    if context is None:
        return False
    drv.check(drv.cuCtxGetCurrent(&current))
    if current == raw_context(context):
        return False
    drv.check(drv.cuCtxPushCurrent(raw_context(context)))
    return True


cdef void leave(int pushed) noexcept nogil:
    cdef CUcontext popped
    if pushed:
        drv.cuCtxPopCurrent(&popped)


@cython.final
cdef class Scope:
    """`with Scope(context):` runs set-up calls there, without spoiling a capture under way."""

    cdef Handle context
    cdef int pushed
    cdef CUstreamCaptureMode mode

    def __init__(self, Handle context: Handle | None = None) -> None:
        self.context = context

    def __enter__(self) -> None:
        drv.start()
        self.pushed = enter(self.context)
        self.mode = CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        drv.cuThreadExchangeStreamCaptureMode(&self.mode)

    def __exit__(self, *exception: object) -> None:
        drv.cuThreadExchangeStreamCaptureMode(&self.mode)
        leave(self.pushed)


cdef bint is_capturing(CUstream stream) noexcept nogil:
    cdef CUstreamCaptureStatus state = CUstreamCaptureStatus.CU_STREAM_CAPTURE_STATUS_NONE
    if drv.cuStreamIsCapturing(stream, &state) == CUresult.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
        return True  # The legacy stream, while a stream that synchronises with it captures.
    return state != CUstreamCaptureStatus.CU_STREAM_CAPTURE_STATUS_NONE


cdef bint is_only_thread() noexcept:
    cdef PyThreadState* state = PyThreadState_Get()
    return state.prev == NULL and state.next == NULL


cdef bint is_exiting() noexcept nogil:
    return exiting


cdef bint is_building_graph() noexcept:
    return holds > 0


cdef uint64_t this_thread() noexcept:
    global thread_count, thread_number
    if thread_number == 0:
        thread_count += 1
        thread_number = thread_count
    return thread_number


cdef void delay_captures(int change) noexcept:
    global delays
    delays += change


def hold_destruction() -> None:
    """Make all destruction wait. Call it before a capture begins. Calls nest."""
    global holds
    holds += 1
    while delays:
        with nogil:
            sched_yield()


def resume_destruction() -> None:
    """Undo one hold_destruction()."""
    global holds
    holds = max(holds - 1, 0)
    collect()


cdef void* lend(object held) except NULL:
    watch_collections()
    cdef Loan* loan = <Loan*>malloc(sizeof(Loan))
    if loan == NULL:
        raise MemoryError
    Py_INCREF(held)
    loan.held = <PyObject*>held
    return loan


cdef void give_back(void* loan) noexcept nogil:
    # The driver calls this on its own threads, where neither CUDA nor Python may be used.
    while True:
        (<Loan*>loan).next = atomic_load(&returned, SEQUENTIAL)
        if compare_and_swap(&returned, (<Loan*>loan).next, loan):
            return


cpdef int collect() except -1:
    """Drop what finished work was using, and retry postponed destructions."""
    drop_returned()
    return 0 if collect_more == NULL else collect_more()


cdef int drop_returned() except -1:
    global waiting
    cdef Loan* loan
    cdef void* rest = NULL
    if atomic_load(&returned, SEQUENTIAL) != NULL:
        rest = atomic_exchange(&returned, NULL, SEQUENTIAL)
    while rest != NULL:
        loan = <Loan*>rest
        rest = loan.next
        Py_DECREF(<object>loan.held)
        free(loan)
    if waiting and not holds:
        waiting = []
    return 0


cdef int also_collect(int (*step)() except -1) except -1:
    global collect_more
    collect_more = step
    return watch_collections()


def _on_collection(phase: str, info: object) -> None:
    if exiting:
        return
    if threading.get_ident() == threading.main_thread().ident:
        collect()
    else:
        drop_returned()  # This may be a host function, which must not ask the driver anything.


cdef int watch_collections() except -1:
    if _on_collection not in gc.callbacks:
        gc.callbacks.append(_on_collection)
    return 0


def _on_exit() -> None:
    global exiting
    exiting = True


def _after_fork() -> None:
    global generation, holds, delays
    generation += 1
    holds = delays = 0
    quarantines.clear()


atexit.register(_on_exit)
os.register_at_fork(after_in_child=_after_fork)
