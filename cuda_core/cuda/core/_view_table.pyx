"""The DLPack exchange table of StridedMemoryView: what C code calls in place of ``__dlpack__``."""

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New, PyCapsule_SetName
from cpython.ref cimport Py_INCREF
from libc.stdint cimport int32_t, uintptr_t

from cuda.core._exchange.arrays cimport MAX_NDIM, as_tuple
from cuda.core._exchange.dlpack cimport (
    DL_CPU,
    DL_CUDA,
    DLManagedTensorVersioned,
    DLPackExchangeAPI,
    DLTensor,
    SetError,
    export,
    view_table,
)
from cuda.core._memory.buffer cimport anchor
from cuda.core._stream cimport LEGACY_STREAM, default_stream

import math

from cuda.core._memory.device import default_resource
from cuda.core._memory.places import scope_on

cdef enum:
    HOST_ALIGNMENT = 256  # What DLPack asks for.

cdef object view_class = None


def set_view_class(kind: type) -> None:
    """Name the class of views, whose own body needs the table."""
    global view_class
    view_class = kind


def exchange_table() -> object:
    """Fill the table, and return the capsule that publishes it."""
    cdef DLPackExchangeAPI* table = &view_table
    table.major, table.minor = 1, 3
    # The casts drop only `except -1`: failure is -1 with a Python exception set, as DLPack has it.
    (<void**>&table.managed_tensor_from_py_object_no_sync)[0] = <void*>to_managed
    (<void**>&table.managed_tensor_to_py_object_no_sync)[0] = <void*>from_managed
    (<void**>&table.dltensor_from_py_object_no_sync)[0] = <void*>describe
    table.managed_tensor_allocator = allocate
    table.current_work_stream = current_stream
    return PyCapsule_New(table, "dlpack_exchange_api", NULL)


cdef object as_view(void* pointer):
    if pointer == NULL or not isinstance(<object>pointer, view_class):
        raise TypeError("this exchange table takes only a StridedMemoryView")
    return <object>pointer


cdef DLManagedTensorVersioned* inside(object capsule) except NULL:
    return <DLManagedTensorVersioned*>PyCapsule_GetPointer(capsule, "dltensor_versioned")


cdef int take_from(object capsule, DLManagedTensorVersioned** out) except -1:
    out[0] = inside(capsule)
    return PyCapsule_SetName(capsule, "used_dltensor_versioned")


cdef int to_managed(void* view, DLManagedTensorVersioned** out) except -1:
    return take_from(as_view(view).__dlpack__(stream=-1, max_version=(1, 3)), out)


cdef int describe(void* view, DLTensor* out) except -1:
    capsule = as_view(view)._description()
    out[0] = inside(capsule).dl_tensor
    return 0


class _Offer:
    """Offers a tensor that C code has handed over."""

    def __init__(self, capsule: object, device: tuple[int, int]) -> None:
        self.capsule, self.device = capsule, device

    def __dlpack__(self, **options: object) -> object:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device


cdef int from_managed(DLManagedTensorVersioned* managed, void** out) except -1:
    if managed == NULL:
        raise ValueError("expected a DLManagedTensorVersioned, got a null pointer")
    device = managed.dl_tensor.device.device_type, managed.dl_tensor.device.device_id
    view = view_class.from_dlpack(
        _Offer(PyCapsule_New(managed, "dltensor_versioned", NULL), device), -1
    )
    view._forget_source()  # The offer can be taken only once.
    Py_INCREF(view)
    out[0] = <void*>view
    return 0


cdef object new_tensor(const DLTensor* like):
    if not 0 <= like.ndim <= MAX_NDIM or like.dtype.lanes != 1 or like.dtype.bits % 8:
        raise ValueError(f"expected up to {<int>MAX_NDIM} axes, and elements of whole bytes")
    shape = as_tuple(like.shape, like.ndim)
    if any([extent < 0 for extent in shape]):
        raise ValueError(f"the shape {shape} is impossible")
    size = math.prod(shape) * (like.dtype.bits // 8)
    device = like.device.device_type, like.device.device_id
    if like.device.device_type == DL_CPU:
        held = bytearray(size + HOST_ALIGNMENT)
        address = (<uintptr_t><char*>held + HOST_ALIGNMENT - 1) // HOST_ALIGNMENT * HOST_ALIGNMENT
    elif like.device.device_type == DL_CUDA:
        with scope_on(device[1]):
            buffer = default_resource(device[1]).allocate(size, stream=default_stream())
        buffer._h.is_lent = True
        address, held = buffer.handle, anchor(buffer)
    else:
        raise ValueError(f"only CUDA and CPU tensors can be allocated, not device type {device[0]}")
    dtype = like.dtype.code, like.dtype.bits
    return export(address, shape, None, dtype, device, False, held, (1, 3))


cdef int allocate(
    DLTensor* like, DLManagedTensorVersioned** out, void* context, SetError set_error
) noexcept with gil:
    try:
        return take_from(new_tensor(like), out)
    except Exception as error:
        out[0] = NULL
        kind = [cls for cls in type(error).__mro__ if cls.__module__ == "builtins"][0]
        name, message = kind.__name__.encode(), str(error).encode()
        if set_error != NULL:
            set_error(context, name, message)
        return -1


cdef int current_stream(int32_t device_type, int32_t device, void** out) noexcept with gil:
    cdef uintptr_t stream = default_stream()._h.raw
    out[0] = NULL if device_type == DL_CPU or stream == LEGACY_STREAM else <void*>stream
    return 0
