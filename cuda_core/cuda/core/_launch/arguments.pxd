from cpython.ref cimport Py_XDECREF, PyObject
from libc.stdint cimport uintptr_t
from libc.stdlib cimport free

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
    uintptr_t producer  # Another library's stream that the launch must take turns with, or 0.
    int producer_device
    PyObject* more_producers  # A set of (stream, device), or NULL.
    PyObject* unordered  # A list of what arrays with no stream to hand back to need, or NULL.
    PyObject* inline_held[INLINE_COUNT]
    void* inline_pointers[INLINE_COUNT]
    char inline_values[INLINE_BYTES]

# Checks and converts `args`. Arrays must be reachable from `context`, and their producers are
# noted unless `stream` is None. Call release() afterwards, also after an error.
cdef int pack(
    Packed* packed, Kernel kernel, PyObject** args, Py_ssize_t count, Handle context, Handle stream
) except -1
cdef list producers_of(const Packed* packed)  # Each is (stream, device).
cdef list held_by(const Packed* packed)


cdef inline void release(Packed* packed) noexcept:
    cdef Py_ssize_t index
    for index in range(packed.held_count):
        Py_XDECREF(packed.held[index])
    Py_XDECREF(packed.more_producers)
    Py_XDECREF(packed.unordered)
    if packed.heap != NULL:
        free(packed.heap)
