from cuda.core._handle cimport Handle


cdef class MemoryResource:
    cdef object __weakref__


cdef class Buffer:
    cdef readonly Handle _h  # `raw` is the address; `stream` orders the release.
    cdef object _owner
    cdef bint _on_device  # True if kernels are known to reach it; False if nobody has asked.
    cdef size_t _size
    cdef Py_hash_t _hash  # Once closed, what it was while open.
    cdef object _resource
    cdef object _location
    cdef object __weakref__


cpdef Buffer wrap_memory(type kind, Handle handle, size_t size, object resource)
# Holding the result keeps the memory valid, even after Buffer.close().
cpdef object anchor(Buffer buffer)
# Frees `memory` on `stream`. A default stream is bound to the context that is current now.
cpdef int free_on(Handle memory, Handle stream) except -1
cpdef size_t as_size(object size) except? 0
