cimport cython
from cuda.bindings.cydriver cimport CUstreamCaptureMode
from libc.stdint cimport uintptr_t

from cuda.core._handle cimport Handle


@cython.final
cdef class SetUp:
    cdef Handle context
    cdef int pushed
    cdef CUstreamCaptureMode mode


cpdef Handle active_context()
# The stream that a `stream=` argument names; None for 0 and None.
cpdef Handle given_stream(object stream)
# Order work on `stream`, of `context`, after a library's stream; and then that one after the work.
cdef int take_over(Handle context, Handle stream, uintptr_t producer) except -1
cdef int give_over(Handle context, Handle stream, bint captured, uintptr_t producer) except -1
