from cuda.bindings.cydriver cimport CUstream
from libc.stdint cimport uintptr_t

from cuda.core._handle cimport Handle


# If `stream` is capturing, keeps `held` alive as long as its graph, or any made from that, can run.
cdef int keep_in_capture(CUstream stream, object held) except -1
# Keeps `held` alive until the work now in `stream`, which is not capturing, is done.
cdef int keep_until_done(Handle context, CUstream stream, object held) except -1
# Whether this is page-locked or managed memory, which a copy goes on using after it has returned.
cdef bint is_copied_later(uintptr_t host_address) except -1
