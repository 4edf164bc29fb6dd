cimport cython
from cpython.ref cimport PyObject
from cuda.bindings.cydriver cimport CUstreamCaptureMode
from libc.stdint cimport uintptr_t

from cuda.core._handle cimport Handle
from cuda.core._stream cimport PER_THREAD_STREAM


@cython.final
cdef class SetUp:
    cdef Handle context
    cdef int pushed
    cdef CUstreamCaptureMode mode


cpdef Handle active_context()
# The stream that a `stream=` argument names; None for 0 and None.
cpdef Handle given_stream(object stream)
# Make our stream wait for a library's, and then that one for ours, without spoiling a capture.
cdef int take_over(Handle stream, uintptr_t home, int device) except -1
cdef int hand_back(Handle stream, uintptr_t home) except -1
# Call after queueing work on our arrays, so that it can be waited for if its stream is destroyed.
cdef int leave_trace(Handle stream) except -1
cdef int follow(Handle earlier, int device, Handle stream) except -1


cdef inline bint is_kept(Handle stream) noexcept:
    """A stream that we know only by its address may have been destroyed since."""
    return stream.raw <= PER_THREAD_STREAM or (
        stream.context is not None or stream.parent is not None
    )


cdef inline uintptr_t identity(Handle stream) noexcept:
    """Tell streams apart. The address of one that is not kept may come to mean another."""
    return stream.raw if is_kept(stream) else <uintptr_t><PyObject*>stream
