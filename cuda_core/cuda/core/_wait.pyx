"""Waiting for the GPU in a way that Ctrl-C can interrupt.

The driver's own waits ignore signals. So the main thread, the only one that Python gives signals
to, polls until the work is done; the driver's wait then returns at once, and flushes printf.
"""

from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport PyThread_get_thread_ident
from cuda.bindings.cydriver cimport CUresult
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec
from posix.unistd cimport usleep

from cuda.core._handle cimport (
    collect,
    end_quarantine,
    enter,
    leave,
    raw_context,
    restore_quarantine,
    take_quarantine,
)
from cuda.core._utils cimport driver as drv

import os
import threading

from cuda.core._utils.cuda_utils import driver_error

ctypedef CUresult (*Query)(void*) noexcept nogil

cdef double SIGNAL_INTERVAL = 0.05  # Seconds. The first interval spins, as the driver does.
cdef int NAP_MICROSECONDS = 50
cdef unsigned long main_thread = threading.main_thread().ident

# The device of each conditional body that is being captured. A wait for that device would spoil
# the body and the graph around it together, which the driver cannot recover from.
open_bodies: dict[object, int] = {}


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
    dropped = take_quarantine(context)
    try:
        synchronize(context, spare)
    except BaseException:
        restore_quarantine(dropped)
        raise
    return end_quarantine(dropped)


cdef int synchronize(Handle context, CUevent spare) except -1:
    cdef CUresult status
    raw = raw_context(context)
    if open_bodies and context.device in open_bodies.values():
        raise driver_error(
            <int>CUresult.CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "The device cannot be waited for while a conditional body is being built: call "
            "end_building() first. The graph is unharmed.",
        )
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
