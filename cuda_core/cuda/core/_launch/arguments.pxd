from cpython.ref cimport PyObject

from cuda.core._handle cimport Handle
from cuda.core._kernel cimport Kernel

cdef enum:
    INLINE_BYTES = 4096
    INLINE_COUNT = 128

# A kernel's parameter block. Nearly all fit inline, so that a launch allocates nothing.
cdef struct Packed:
    void** pointers  # As cuLaunchKernel takes them.
    PyObject** held  # References that keep the arguments' memory valid until release().
    Py_ssize_t held_count
    void* heap
    PyObject* inline_held[INLINE_COUNT]
    void* inline_pointers[INLINE_COUNT]
    char inline_values[INLINE_BYTES]

# Checks and converts `args`. Arrays must be reachable from `context`, and `stream` (unless None)
# is made to wait for their producers. `held` (unless None) gains held_by(packed).
# Call release() afterwards, also after an error.
cdef int pack(
    Packed* packed, Kernel kernel, tuple args, Handle context, Handle stream, list held
) except -1
cdef list held_by(const Packed* packed)
cdef void release(Packed* packed) noexcept
