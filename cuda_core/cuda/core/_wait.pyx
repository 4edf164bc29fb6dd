"""Waiting for the GPU in a way that Ctrl-C can interrupt.

The driver's own waits ignore signals. So the main thread, the only one that Python gives signals
to, polls until the work is done; the driver's wait then returns at once, and flushes printf.
"""

from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport PyThread_get_thread_ident
from cuda.bindings.cydriver cimport CUresult
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec
from posix.unistd cimport usleep

from cuda.core._handle cimport collect, enter, leave, raw_context
from cuda.core._utils cimport driver as drv

import os
import threading

ctypedef CUresult (*Query)(void*) noexcept nogil

cdef double SIGNAL_INTERVAL = 0.05  # Seconds. The first interval spins, as the driver does.
cdef int NAP_MICROSECONDS = 50
cdef unsigned long main_thread = threading.main_thread().ident


cdef double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + time.tv_nsec * 1e-9


cdef int poll(Query query, void* raw, bint spin) except -1:
    cdef double deadline
    cdef CUresult status = CUresult.CUDA_ERROR_NOT_READY
    if <unsigned long>PyThread_get_thread_ident() != main_thread:
        return 0
    while status == CUresult.CUDA_ERROR_NOT_READY:
        PyErr_CheckSignals()
        with nogil:
            deadline = now() + SIGNAL_INTERVAL
            status = query(raw)
            while status == CUresult.CUDA_ERROR_NOT_READY and now() < deadline:
                if not spin:
                    usleep(NAP_MICROSECONDS)
                status = query(raw)
        spin = False
    return drv.check(status)


cdef int finish(CUresult status) except -1:
    drv.check(status)
    return collect()


cdef int wait_for_event(CUevent event, bint spin) except -1:
    cdef CUresult status
    poll(<Query>drv.cuEventQuery, event, spin)
    with nogil:
        status = drv.cuEventSynchronize(event)
    return finish(status)


cdef int wait_for_stream(CUstream stream) except -1:
    cdef CUresult status
    poll(<Query>drv.cuStreamQuery, stream, True)
    with nogil:
        status = drv.cuStreamSynchronize(stream)
    return finish(status)


cdef int wait_for_context(Handle context, CUevent spare) except -1:
    cdef CUresult status
    raw = raw_context(context)
    with nogil:
        status = drv.cuCtxRecordEvent(raw, spare)
    drv.check(status)
    poll(<Query>drv.cuEventQuery, spare, True)
    cdef int pushed = enter(context)
    with nogil:
        status = drv.cuCtxSynchronize()
        leave(pushed)
    return finish(status)


def _after_fork() -> None:
    global main_thread
    main_thread = threading.get_ident()


os.register_at_fork(after_in_child=_after_fork)
