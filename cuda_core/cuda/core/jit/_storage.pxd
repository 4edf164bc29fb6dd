cimport cython
from libc.stdint cimport int64_t, uint64_t, uintptr_t

from cuda.core._exchange.arrays cimport ArrayInfo
from cuda.core._handle cimport Handle

cdef enum:
    ANY_DEVICE = -1  # Mapped and managed memory, and empty arrays.
    CPU = -2  # The CPU target.

# One word says all that the type of an argument depends on. From the top: the address of an
# object that stays alive (47 bits), a count (12), and a Tag (4).
cdef enum Tag:
    ARRAY  # The object is its dtype. The count holds rank, layout and alignment.
    RECORD
    SCALAR
    PYTHON_NUMBER
    TUPLE  # The object is its class, and the count is its length.
    CONSTANT  # The object is its type.


cdef inline uint64_t make_key(Tag tag, const void* subject, uint64_t count) noexcept:
    return <uint64_t><uintptr_t>subject << 16 | count << 4 | <uint64_t>tag


# The bytes that one stream has touched, and those that it has written.
@cython.final
cdef class Use:
    cdef Handle stream
    cdef uintptr_t low, high, written_low, written_high
    cdef uint64_t seen  # Memory.writes, when this stream last caught up with the others.
    cdef bint is_birth  # The memory exists only after the work now in this stream.


@cython.final
cdef class Memory:
    cdef readonly object owner
    cdef readonly int device
    cdef readonly uint64_t writes
    cdef object record  # The error record of the last kernel to write here that can raise.
    cdef readonly tuple dl_device
    cdef Handle pooled  # Set if the memory is freed in stream order.
    cdef size_t size
    cdef bint has_current_stream  # The owner's library has one, as PyTorch and CuPy do.
    cdef uintptr_t fixed_home  # The stream that the owner's array interface named.
    cdef dict uses
    cdef Use sole  # Set while only one stream has used the memory.

    # The stream on which the memory's own library expects it to be ready, or NO_STREAM.
    cdef uintptr_t home(self) except? 0
    cdef int use(self, Handle stream, uintptr_t low, uintptr_t high, bint writes) except -1
    cdef Use catch_up(self, Handle stream, uintptr_t low, uintptr_t high, bint writes)


cdef class Strided:
    cdef readonly Memory _memory
    cdef readonly uintptr_t _ptr
    cdef readonly bint _readonly
    cdef readonly tuple shape, strides
    cdef object element
    cdef readonly int ndim
    cdef readonly int64_t size
    cdef uintptr_t low, high
    cdef uint64_t key
    cdef int64_t* extents  # The shape, then the strides.
    cdef object __weakref__


cdef uint64_t array_key(Tag tag, const ArrayInfo* info) noexcept
cdef object array_type(uint64_t key)
