cimport cython
from cpython.ref cimport PyObject
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t, uintptr_t

from cuda.core._exchange.arrays cimport ArrayInfo
from cuda.core._handle cimport Handle

cdef enum:
    ANY_DEVICE = -1  # Mapped and managed memory, and empty arrays.
    CPU = -2  # The CPU target.

# One 64-bit key says all that the type of an argument depends on. From the top: the address of an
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
    cdef Handle stream  # As remembered() gives it.
    cdef uintptr_t low, high, written_low, written_high
    cdef uint64_t seen  # Memory.writes, when this stream last caught up with the others.
    cdef uintptr_t seen_low, seen_high  # The bytes for which it did.
    cdef bint is_shared  # Another library has queued work there too.
    cdef bint is_allocation  # The memory exists only after the work now in this stream.


@cython.final
cdef class Memory:
    # What each launch reads comes first, to share a cache line.
    cdef readonly int device
    cdef object source  # Another library's array that it came from, if any.
    cdef Handle named_producer  # The stream that the source's array interface named.
    cdef Handle borrowed_producer  # The same, if its owner may have destroyed it since.
    cdef Use sole  # Set while only one stream has used the memory.
    cdef readonly uint64_t writes

    cdef readonly object owner
    cdef object record  # The error record of the last kernel to write here that can raise.
    cdef readonly tuple dl_device
    cdef Handle pooled  # Set if the memory is freed in stream order.
    cdef size_t size
    cdef bint is_lent  # Another library may be using it, on any stream.
    cdef public bint is_movable  # It is ours, and no library, graph or user has its address.
    cdef bint has_current_stream  # The source's library has one, as PyTorch and CuPy do.
    cdef dict uses  # By stream.

    # The stream on which the memory's own library expects it to be ready, or NO_STREAM.
    cdef uintptr_t producer(self) except? 0
    # Orders a remembered stream after earlier users. None is the CPU target's.
    cdef int use(self, Handle stream, uintptr_t low, uintptr_t high, bint writes) except -1
    cdef Use catch_up(self, Handle stream, uintptr_t low, uintptr_t high, bint writes)
    # Whether only a wait on the host can put the owner's later work after ours on `stream`.
    cdef bint needs_host_wait(self, Handle stream) noexcept


cdef class Strided:
    # What each launch reads comes first, to share a cache line.
    cdef readonly Memory _memory
    cdef readonly uintptr_t _ptr
    cdef uint64_t key
    cdef int64_t* extents  # The shape, then the strides.
    cdef readonly int ndim
    cdef readonly bint _readonly
    cdef double largest  # As largest_offset() gives it.
    cdef uintptr_t low, high

    cdef readonly tuple shape, strides
    cdef object element
    cdef readonly int64_t size
    cdef object __weakref__


cdef inline void widen(Use use, uintptr_t low, uintptr_t high, bint writes) noexcept:
    use.low, use.high = min(use.low, low), max(use.high, high)
    if writes:
        use.written_low, use.written_high = min(use.written_low, low), max(use.written_high, high)


cdef inline bint is_only_on(Memory memory, Handle stream) noexcept:
    """Say whether no other stream has to do with the memory."""
    return (
        memory.sole is not None
        and memory.sole.stream is stream
        and memory.borrowed_producer is None
    )


cdef inline void use_again(Memory memory, uintptr_t low, uintptr_t high, bint writes) noexcept:
    """Do Memory.use() for the stream of which is_only_on() holds."""
    cdef PyObject* sole = <PyObject*>memory.sole
    memory.writes += writes
    (<Use>sole).seen = memory.writes
    widen(<Use>sole, low, high, writes)


cdef inline double largest_offset(const ArrayInfo* info) noexcept:
    """Return the most that an index, or a distance in bytes, can be within the array."""
    cdef double span = 0
    cdef int64_t longest = 0
    cdef int axis
    for axis in range(info.ndim):
        longest = max(longest, info.shape[axis])
        if info.shape[axis] > 1:
            span += (info.shape[axis] - 1) * fabs(<double>info.strides[axis])
    return max(span, <double>longest)


cdef uint64_t array_key(Tag tag, const ArrayInfo* info) noexcept
cdef object array_type(uint64_t key)
