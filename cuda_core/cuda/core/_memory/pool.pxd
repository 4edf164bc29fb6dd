from cuda.core._handle cimport Handle
from cuda.core._memory.buffer cimport Buffer, MemoryResource


cdef class MemoryPool(MemoryResource):
    cdef public Handle _h
    cdef bint _is_owned
    cdef type _buffer_type
    cdef readonly bint _is_mapped
    # Behind Device.allocate: it reuses small blocks, and allocates outside a capture.
    cdef public bint _is_default

    cdef Buffer take(self, object size, object stream)  # `allocate`, with no Python call.
