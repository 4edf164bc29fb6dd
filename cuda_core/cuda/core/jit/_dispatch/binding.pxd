cimport cython
from cpython.ref cimport PyObject

cdef enum:
    MAX_BOUND = 128  # The calls of a function with more parameters are bound in Python.


@cython.final
cdef class Binder:
    cdef dict positions
    cdef tuple defaults
    cdef Py_ssize_t positional

    # Fills `bound` with borrowed references, and returns how many; -1 if Python must do it.
    cdef Py_ssize_t bind(
        self, PyObject** args, Py_ssize_t count, PyObject* names, PyObject** bound
    ) except -2


@cython.final
cdef class ConstReader:
    cdef object type_of
    cdef dict known
    cdef object last, last_type  # The latest argument, which spares most launches a call.

    # Returns the argument's type, which `held` keeps alive.
    cdef object read(self, object value, set held)
