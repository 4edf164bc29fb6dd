cimport cython

ctypedef object (*Getter)(object obj, void* closure)


@cython.final
cdef class Attribute:
    cdef object kind  # The class of the last object that was read.
    cdef Getter getter  # Its C function for the attribute, or NULL.
    cdef void* closure
    cdef str name
    cdef tuple default  # Empty if the attribute must exist.

    cdef object look_up(self, object obj)


cdef inline object value_of(Attribute attribute, object obj):
    if type(obj) is attribute.kind and attribute.getter != NULL:
        return attribute.getter(obj, attribute.closure)
    return attribute.look_up(obj)
