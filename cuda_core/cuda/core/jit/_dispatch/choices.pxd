cimport cython
from libc.stdint cimport int64_t, uint64_t

from cuda.core._launch.config cimport Geometry
from cuda.core.jit._dispatch.arguments cimport Call


@cython.final
cdef class Choice:
    cdef bytes sizes  # What `Watch.measure` gave.
    cdef bytes keys  # Those of the launch, with a value for each tuned parameter.
    cdef object launch  # The shape that the user's function gave, or None.
    cdef object held


@cython.final
cdef class Watch:
    cdef bytes keys
    cdef bytes slots  # Of int, each the number of a slot; negated if its exact value counts.
    cdef dict choices
    cdef Choice recent
    cdef object held

    cdef Py_ssize_t measure(self, Call* call, const Geometry* shape, int64_t tasks) noexcept


@cython.final
cdef class Choices:
    cdef dict watches
    cdef Watch recent
    cdef uint64_t open_key

    # Returns None if there is none yet. The call's first key must stand for the device.
    cdef Choice find(self, Call* call, const Geometry* shape, int64_t tasks)
    # Takes a Decision of the tuner's.
    cdef Choice add(self, Call* call, const Geometry* shape, int64_t tasks, object decision)
