from cpython.ref cimport PyObject
from libc.stdint cimport uintptr_t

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
    uintptr_t producer  # Another library's stream that the launch was made to wait for, or 0.
    int producer_device
    PyObject* more_producers  # A set of (stream, device), or NULL.
    PyObject* unordered  # A list of what arrays with no stream to hand back to need, or NULL.
    PyObject* inline_held[INLINE_COUNT]
    void* inline_pointers[INLINE_COUNT]
    char inline_values[INLINE_BYTES]

# Checks and converts `args`. Arrays must be reachable from `context`, and `stream` (unless None)
# is made to wait for their producers. `held` (unless None) gains held_by(packed).
# Call release() afterwards, also after an error.
cdef int pack(
    Packed* packed, Kernel kernel, tuple args, Handle context, Handle stream, list held
) except -1
# Once the work is queued, makes the producers' later work wait for it.
cdef int hand_back_arrays(Packed* packed, Handle context, Handle stream, bint captured) except -1
cdef list held_by(const Packed* packed)
cdef void release(Packed* packed) noexcept
