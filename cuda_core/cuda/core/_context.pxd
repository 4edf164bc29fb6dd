from cuda.bindings.cydriver cimport CUcontext

from cuda.core._handle cimport Handle


cdef class Context:
    cdef readonly Handle _h
    cdef Py_hash_t _hash  # Once closed, what it was while open.
    cdef object __weakref__


cpdef Context wrap_context(Handle handle)

cpdef int device_count() except -1
# The ordinal in an int or a Device; for None, that of the current context, or else 0.
cpdef int device_ordinal(object device) except -1

cpdef Handle primary_context(int device)
cdef bint is_primary(Handle context) noexcept
cdef Handle find_context(CUcontext raw)
cpdef Handle current_context()  # None if there is none.
cpdef Handle required_context()
# The current context if it is on this device, else the device's primary one.
cpdef Handle context_on(int device)
