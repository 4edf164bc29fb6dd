cimport cython
from cuda.bindings.cydriver cimport CUkernel

from cuda.core._handle cimport Handle


cdef struct Parameter:
    size_t offset
    size_t size


# A kernel on one device: linked, loaded, and with its attributes set.
@cython.final
cdef class Placement:
    cdef CUkernel raw
    cdef Handle handle
    cdef int device
    cdef int static_shared


@cython.final
cdef class Kernel:
    cdef Placement _recent  # The last that on() gave.
    cdef object _find  # Called with a device; returns the kernel's Handle there.
    cdef readonly str _name
    cdef list _placements  # By device.
    cdef dict _settings  # Attribute values for devices still to come.
    cdef object _lock
    # Valid after the first placement.
    cdef Parameter* _parameters
    cdef Py_ssize_t _count
    cdef size_t _bytes
    cdef object __weakref__

    cdef Placement on(self, int device)
    cdef Placement place_on(self, int device)
    # Lets a launch use that much dynamic shared memory, opting in past 48 KiB.
    cdef int allow_shared(self, Placement placement, unsigned int size) except -1


# The parser behind every carveout setting. Returns -1 to 100.
cpdef int parse_carveout(object value) except -2


cdef inline bint was_last_on(Kernel kernel, int device) noexcept:
    return kernel._recent is not None and kernel._recent.device == device
