# One reader for every library's arrays.

from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uintptr_t

from cuda.core._exchange.dlpack cimport DLDataType, DLDevice

cdef enum:
    MAX_NDIM = 64
    NO_STREAM = 0  # The legacy stream is always spelled 1 here, so 0 is free.

cdef enum Protocol:
    NOT_AN_ARRAY
    EXCHANGE_TABLE  # DLPack's C table: no Python call. Also PyTorch from before it had one.
    CUPY
    DLPACK
    CUDA_INTERFACE
    HOST_INTERFACE

cdef struct ArrayInfo:
    uintptr_t ptr
    int ndim
    bint readonly
    bint has_strides  # Whether the source gave any. `strides` is filled either way.
    bint is_tensor  # PyTorch's, and read through EXCHANGE_TABLE.
    int64_t itemsize
    int64_t size  # In elements.
    DLDevice device
    DLDataType dl_dtype  # Zero bits unless the source spoke DLPack.
    PyObject* dtype  # A NumPy dtype that lives for ever; equal ones are identical. May be NULL.
    uintptr_t producer  # The stream that the reader must still wait for, or NO_STREAM.
    int64_t shape[MAX_NDIM]
    int64_t strides[MAX_NDIM]  # In bytes.

# Saves asking a library for its current stream again for each array of one launch.
# Start with `protocol` at NOT_AN_ARRAY.
cdef struct CurrentStream:
    Protocol protocol
    void* library  # Its table, if it has one.
    int device
    uintptr_t stream

# The fastest protocol that `obj` offers.
cdef Protocol protocol_of(object obj) except? NOT_AN_ARRAY

# Fills `info`, and returns an object to hold while the memory is used. A DLPACK producer orders
# `consumer` (or NO_STREAM) itself; for the others, pass `info.producer` to order_streams().
cdef object read_array(
    object obj, Protocol protocol, uintptr_t consumer, ArrayInfo* info, CurrentStream* memo=*
)

# What a view of ours was made from, by its `_viewed_array`; any other object itself.
cdef object source_of(object obj)
# Sets `info` from the array behind a view if its library has a current stream, and says if so.
cdef bint read_source(object view, ArrayInfo* info, CurrentStream* memo=*) except -1
# Applies the rules of the array's library for a write. Returns False if they forbid one.
cpdef bint note_write(object obj) except -1

cdef bint is_c_contiguous(const ArrayInfo* info) noexcept
cdef bint is_f_contiguous(const ArrayInfo* info) noexcept
cdef tuple as_tuple(const int64_t* values, int count)
