from cuda.core._handle cimport Handle
from cuda.core._kernel cimport Kernel

cdef enum:
    INLINE_BYTES = 4096
    INLINE_COUNT = 128

# A kernel's parameter block. Nearly all fit inline, so that a launch allocates nothing.
cdef struct Packed:
    void** pointers  # As cuLaunchKernel takes them.
    void* heap
    void* inline_pointers[INLINE_COUNT]
    char inline_values[INLINE_BYTES]

# Checks and converts `args`. Arrays must be reachable from `context`, and `stream` (unless None)
# is made to wait for their producers. `held` gains what keeps their memory valid.
# Call release() afterwards, also after an error.
cdef int pack(
    Packed* packed, Kernel kernel, tuple args, Handle context, Handle stream, list held
) except -1
cdef void release(Packed* packed) noexcept
