cimport cython

from cuda.core._handle cimport Handle


@cython.final
cdef class Event:
    cdef readonly Handle _h
    cdef Py_hash_t _hash  # Once closed, what it was while open.
    cdef unsigned int _flags
    cdef object _descriptor
    cdef object __weakref__


# `options` is an EventOptions, a dict or None.
cdef Event new_event(Handle context, object options)
