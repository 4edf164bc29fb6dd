from cuda.bindings.cydriver cimport CUevent, CUstream

from cuda.core._handle cimport Handle

# Each blocks without the GIL, and lets Ctrl-C through.
cdef int wait_for_event(CUevent event, bint spin) except -1
cdef int wait_for_stream(CUstream stream) except -1
# A context cannot be polled, so its work is recorded in `spare`, an event of that context.
cdef int wait_for_context(Handle context, CUevent spare) except -1
