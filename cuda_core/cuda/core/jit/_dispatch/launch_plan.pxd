cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcmp

from cuda.core._handle cimport Handle
from cuda.core._launch.config cimport Geometry
from cuda.core.jit._dispatch.arguments cimport Call, Conversion


@cython.final
cdef class Plan:
    # What each launch reads comes first, to share cache lines.
    cdef object code
    cdef uint64_t* keys
    cdef int* slots  # Of each parameter.
    cdef bint* writes  # For each array.
    cdef int key_count, parameter_count
    cdef bint is_for_one_block, converts
    cdef bint is_plain  # The code takes the arguments and the geometry, and needs nothing else.
    cdef unsigned int block[3]  # Of the launch that it was made for.

    cdef object heap, stack, best_block, make_maps, held
    cdef list captured, conversion_messages, recoders, written
    cdef uint64_t error_tag
    cdef bint is_cooperative, needs_maps, waits
    cdef unsigned int cluster[3]
    cdef unsigned int reserved_shared
    cdef list parameters
    cdef Py_ssize_t parameter_bytes
    cdef Conversion* conversions

    # Makes it the plan for launches like this one.
    cdef int serve(self, const Call* call, const Geometry* shape) except -1
    # Gives each scalar the type that the signature declares.
    cdef int convert_scalars(self, Call* call) except -1
    # Checks the arguments, and fills the slots that hold none.
    cdef int complete(self, Call* call, Handle stream) except -1
    # Turns a grid of blocks into one of clusters.
    cdef int count_in_clusters(self, Geometry* shape) except -1


cdef inline bint suits(Plan plan, const Call* call, const Geometry* shape) noexcept:
    cdef int index
    if plan.key_count != call.key_count:
        return False
    for index in range(call.key_count):
        if plan.keys[index] != call.keys[index]:
            return False
    return not plan.is_for_one_block or memcmp(plan.block, shape.block, sizeof(plan.block)) == 0
