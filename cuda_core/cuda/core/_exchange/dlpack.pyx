"""Export through DLPack."""

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid, PyCapsule_New
from cpython.ref cimport Py_DECREF, Py_INCREF, PyObject
from libc.stdlib cimport calloc, free

from cuda.core._handle cimport is_exiting
from cuda.core._stream cimport LEGACY_STREAM

from collections.abc import Iterable

from cuda.core._exchange import dtypes
from cuda.core._utils.checks import as_int


cdef union Managed:
    DLManagedTensor plain
    DLManagedTensorVersioned versioned


# One allocation: the tensor, then its shape and strides.
cdef struct Exported:
    Managed managed
    PyObject* held


cdef void delete(void* exported) noexcept nogil:
    if not is_exiting():
        with gil:
            Py_DECREF(<object>(<Exported*>exported).held)
        free(exported)


cdef void delete_plain(DLManagedTensor* tensor) noexcept nogil:
    delete(tensor)


cdef void delete_versioned(DLManagedTensorVersioned* tensor) noexcept nogil:
    delete(tensor)


cdef void delete_if_unused(object capsule) noexcept:
    # A consumer that takes the tensor renames the capsule.
    if PyCapsule_IsValid(capsule, "dltensor"):
        delete(PyCapsule_GetPointer(capsule, "dltensor"))
    elif PyCapsule_IsValid(capsule, "dltensor_versioned"):
        delete(PyCapsule_GetPointer(capsule, "dltensor_versioned"))


cpdef object export(
    uintptr_t ptr,
    tuple shape,
    tuple strides,
    tuple dtype,
    tuple device,
    bint readonly,
    object held,
    object max_version,
):
    """Return a capsule for `__dlpack__`."""
    if max_version is not None and (not isinstance(max_version, tuple) or len(max_version) != 2):
        raise BufferError(f"max_version must be (major, minor), got {max_version!r}")
    cdef bint versioned = max_version is not None and max_version[0] >= 1
    if readonly and not versioned:
        raise BufferError("read-only memory needs DLPack 1.0: pass max_version=(1, 0)")

    cdef DLTensor tensor
    cdef int axis, ndim = len(shape)
    tensor.data = <void*>ptr
    tensor.device = DLDevice(device[0], device[1])
    tensor.ndim = ndim
    tensor.dtype = DLDataType(dtype[0], dtype[1], 1)
    tensor.byte_offset = 0
    cdef Exported* exported = <Exported*>calloc(1, sizeof(Exported) + 2 * ndim * sizeof(int64_t))
    if exported == NULL:
        raise MemoryError
    tensor.shape = <int64_t*>(exported + 1)
    tensor.strides = tensor.shape + ndim
    cdef int64_t dense = 1
    try:
        for axis in reversed(range(ndim)):
            tensor.shape[axis] = shape[axis]
            tensor.strides[axis] = dense if strides is None else strides[axis]
            dense *= tensor.shape[axis]
    except BaseException:
        free(exported)
        raise

    Py_INCREF(held)
    exported.held = <PyObject*>held
    if versioned:
        exported.managed.versioned = DLManagedTensorVersioned(
            1, 3, exported, delete_versioned, DL_READ_ONLY if readonly else 0, tensor
        )
        return PyCapsule_New(exported, "dltensor_versioned", delete_if_unused)
    exported.managed.plain = DLManagedTensor(tensor, exported, delete_plain)
    return PyCapsule_New(exported, "dltensor", delete_if_unused)


cdef tuple dlpack_type(object dtype):
    return dtypes.to_dlpack(dtype)


cpdef object consumer_of(object stream, tuple device, object dl_device, object copy):
    """Check the arguments of `__dlpack__`. Return the stream to order, or -1 for none."""
    if copy:
        raise BufferError("copy=True is not supported: this export shares the memory")
    if dl_device is not None and not (isinstance(dl_device, Iterable) and (*dl_device,) == device):
        raise BufferError(f"the memory is on DLPack device {device}, not on {dl_device!r}")
    if stream is None:
        return LEGACY_STREAM if device[0] == DL_CUDA else -1
    stream = as_int(stream, "stream", -1, 2**64 - 1)
    return -1 if device[0] == DL_CPU else stream or LEGACY_STREAM
