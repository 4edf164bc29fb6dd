from cuda.bindings.cydriver cimport CUstream
from libc.stdint cimport uintptr_t

from cuda.core._event cimport Event
from cuda.core._handle cimport Handle

cdef enum:
    LEGACY_STREAM = 1
    PER_THREAD_STREAM = 2


cdef class Stream:
    cdef readonly Handle _h
    cdef Py_hash_t _hash  # Once closed, what it was while open.
    cdef object __weakref__


# By address, the streams that exist for as long as their Handle does. The values are weak.
cdef object lasting

cpdef Stream wrap_stream(Handle handle)
cpdef Stream new_stream(Handle context, object options)
cpdef Stream default_stream()

# The open handle of a Stream, a GraphBuilder or any library's stream.
cpdef Handle stream_handle(object stream)
# The context that work on the stream runs in. For a default stream it is the current one.
cpdef Handle stream_context(Handle stream)

# Makes `consumer` wait for the work now in `producer`, without blocking the host. If `producer`
# is a default stream, it is that of `device` (-1: of the current context).
cpdef int order_streams(uintptr_t producer, int device, uintptr_t consumer) except -1
# Makes a library's stream, of `device`, wait for the work now in ours, unless a graph parts them.
# `captured` is whether ours is capturing.
cdef int hand_back(
    Handle context, uintptr_t stream, bint captured, uintptr_t producer, int device
) except -1
# An event of `context` to order streams with, which may be put back once they have been.
cdef Event take_event(Handle context)
cdef void put_event(Event event) noexcept


cdef inline Handle own_handle(object stream):
    """Do stream_handle() at once for an open stream whose context is known; else return None."""
    if isinstance(stream, Stream) and (<Stream>stream)._h is not None:
        if (<Stream>stream)._h.context is not None:
            return (<Stream>stream)._h
    return None


cdef inline CUstream raw_stream(Handle stream) noexcept nogil:
    return <CUstream>stream.raw
