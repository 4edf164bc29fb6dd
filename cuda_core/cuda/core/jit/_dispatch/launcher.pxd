cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uint64_t

from cuda.core._handle cimport Handle
from cuda.core._launch.config cimport Geometry
from cuda.core.jit._dispatch.arguments cimport Call
from cuda.core.jit._dispatch.binding cimport Binder
from cuda.core.jit._dispatch.launch_plan cimport Plan

cdef enum:
    FULL_GRID = 128  # As in _warnings.


cdef class Launcher:
    # What each launch reads comes first, to share a cache line.
    cdef Plan recent
    cdef set constants  # The types of strings and functions among the arguments.
    cdef public Py_ssize_t _arity  # Of a call that needs no binding; -1 if all do.
    cdef public tuple _readers  # For each parameter, its ConstReader or None; or empty.
    cdef public object _hooks  # If it is not None, it runs every launch.
    cdef public bint _is_trial  # Its launches will be undone, so libraries hear of no write.

    cdef list plans
    cdef public Binder _binder
    cdef public bint _weak
    cdef bint has_warned
    cdef char has_warned_of_grid[FULL_GRID]

    # Returns the launch that is to run in place of this one, and may change the call's keys.
    # The CPU target has no context and no stream.
    cdef Launch redirect(self, Launch launch, Call* call, int device, Handle context, Handle stream)
    cdef Plan plan_for(self, Launch launch, Call* call, int device)


@cython.final
cdef class Launch:
    cdef void* entry
    cdef Launcher launcher
    cdef readonly object stream
    cdef int64_t tasks  # For `forall`; otherwise -1.
    cdef Geometry geometry


cdef uint64_t first_key(int device, bint is_large) noexcept
cdef Launch shapeless(Launcher launcher, object stream)
cdef Launch same_launch(Launch launch, Launcher launcher)
cdef object vectorcall(Launch launch, PyObject** args, size_t flagged_count, PyObject* names)
