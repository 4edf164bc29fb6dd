# The DLPack 1.3 ABI, and export through it.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t

cdef enum:
    DL_CPU = 1
    DL_CUDA = 2
    DL_CUDA_HOST = 3
    DL_CUDA_MANAGED = 13
    DL_READ_ONLY = 1

cdef struct DLDevice:
    int32_t device_type
    int32_t device_id

cdef struct DLDataType:
    uint8_t code
    uint8_t bits
    uint16_t lanes

cdef struct DLTensor:
    void* data
    DLDevice device
    int32_t ndim
    DLDataType dtype
    int64_t* shape
    int64_t* strides
    uint64_t byte_offset

cdef struct DLManagedTensor:
    DLTensor dl_tensor
    void* manager_ctx
    void (*deleter)(DLManagedTensor*) noexcept nogil

cdef struct DLManagedTensorVersioned:
    uint32_t major
    uint32_t minor
    void* manager_ctx
    void (*deleter)(DLManagedTensorVersioned*) noexcept nogil
    uint64_t flags
    DLTensor dl_tensor

ctypedef void (*SetError)(void* context, const char* kind, const char* message) noexcept

cdef struct DLPackExchangeAPI:
    uint32_t major
    uint32_t minor
    DLPackExchangeAPI* prev_api
    int (*managed_tensor_allocator)(DLTensor*, DLManagedTensorVersioned**, void*, SetError) noexcept
    int (*managed_tensor_from_py_object_no_sync)(void*, DLManagedTensorVersioned**) noexcept
    int (*managed_tensor_to_py_object_no_sync)(DLManagedTensorVersioned*, void**) noexcept
    int (*dltensor_from_py_object_no_sync)(void*, DLTensor*) noexcept
    int (*current_work_stream)(int32_t, int32_t, void**) noexcept

# The table of StridedMemoryView, which fills it. It names no stream of the view's source.
cdef DLPackExchangeAPI view_table

# Returns a capsule for `__dlpack__`. `dtype` is (code, bits); `strides` count elements, and None
# means C order; `held` stays alive until the consumer is done.
cpdef object export(
    uintptr_t ptr,
    tuple shape,
    tuple strides,
    tuple dtype,
    tuple device,
    bint readonly,
    object held,
    object max_version,
)
# DLPack's (code, bits) for a NumPy dtype, or BufferError.
cdef tuple dlpack_type(object dtype)
# Checks the other arguments of `__dlpack__`. Returns the stream to order, or -1 for none.
cpdef object consumer_of(object stream, tuple device, object dl_device, object copy)
