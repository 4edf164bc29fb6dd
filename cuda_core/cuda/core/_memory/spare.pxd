from cuda.bindings.cydriver cimport CUresult, CUstream
from libc.stdint cimport uintptr_t

from cuda.core._handle cimport Handle

cdef enum:
    MAX_SPARE_BYTES = 65536

cdef CUresult free_async(uintptr_t raw, CUstream stream) noexcept nogil

# The `intercept` of a pool's memory, whose `parent` is the pool and whose `size` is set.
cdef bint add_spare(Handle memory) except -1
# The address of a block that was dropped on this stream, or 0. The stream must not be capturing.
cdef uintptr_t take_spare(Handle pool, Handle stream, size_t size) noexcept
