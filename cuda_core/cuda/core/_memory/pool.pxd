from cuda.core._handle cimport Handle
from cuda.core._memory.buffer cimport MemoryResource


cdef class MemoryPool(MemoryResource):
    cdef public Handle _h
    cdef bint _is_owned
    cdef type _buffer_type
