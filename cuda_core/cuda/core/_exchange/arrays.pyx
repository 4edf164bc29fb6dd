"""Reads pointer, layout, dtype and stream from any library's array."""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid, PyCapsule_SetName
from cuda.bindings.cydriver cimport CUstream

from cuda.core._exchange.attributes cimport Attribute, value_of
from cuda.core._exchange.dlpack cimport (
    DL_CPU,
    DL_CUDA,
    DL_CUDA_HOST,
    DL_CUDA_MANAGED,
    DL_READ_ONLY,
    DLManagedTensor,
    DLManagedTensorVersioned,
    DLPackExchangeAPI,
    DLTensor,
    view_table,
)
from cuda.core._exchange.pytorch cimport (
    bump_version,
    check_memory,
    describe_quickly,
    is_lazy,
    overrides_dispatch,
)
from cuda.core._handle cimport is_capturing, is_exiting
from cuda.core._stream cimport LEGACY_STREAM
from cuda.core._utils.driver cimport raise_pending

import sys

from cuda.core._exchange import dtypes
from cuda.core._exchange.pointers import locate
from cuda.core._utils.checks import as_int


cdef extern from *:
    bint multiply_overflows "__builtin_mul_overflow"(int64_t, int64_t, int64_t*)

cdef enum:
    MAX_KNOWN_TYPES = 256


@cython.final
cdef class Producer:
    """What is known of one array class."""

    cdef Protocol protocol
    cdef DLPackExchangeAPI* table
    cdef bint is_torch, is_jax, is_view
    cdef bint may_lack_memory


cdef dict producers = {}
cdef object last_kind = None  # A launch's arrays are mostly of one class.
cdef Producer last_producer = None
cdef dict interned_dtypes = {}
cdef PyObject* dlpack_dtypes[16][17]  # By code and size in bytes.
cdef object cupy_stream = None
cdef PyObject* cupy_dtype = NULL  # That of the last CuPy array, and its size.
cdef int64_t cupy_itemsize = 0
cdef Attribute DATA = Attribute("data"), DTYPE = Attribute("dtype")
cdef Attribute NDIM = Attribute("ndim"), SIZE = Attribute("size"), SHAPE = Attribute("shape")
cdef Attribute STRIDES = Attribute("strides"), IS_CONTIGUOUS = Attribute("_c_contiguous", False)
cdef Attribute POINTER = Attribute("ptr"), DEVICE = Attribute("device_id")


cdef inline Producer producer_for(object kind):
    return last_producer if kind is last_kind else find_producer(kind)


cdef Producer find_producer(object kind):
    global last_kind, last_producer
    cdef Producer producer = producers.get(kind)
    if producer is None:
        if len(producers) >= MAX_KNOWN_TYPES:
            producers.clear()
        producer = producers[kind] = study(kind)
    last_kind, last_producer = kind, producer
    return producer


cdef DLPackExchangeAPI* table_of(object kind) except? NULL:
    cdef DLPackExchangeAPI* table = NULL
    capsule = getattr(kind, "__dlpack_c_exchange_api__", None)
    if PyCapsule_IsValid(capsule, "dlpack_exchange_api"):
        table = <DLPackExchangeAPI*>PyCapsule_GetPointer(capsule, "dlpack_exchange_api")
    while table != NULL and table.major != 1:
        table = table.prev_api
    return table


cdef bint is_usable(const DLPackExchangeAPI* table, object kind) except -1:
    """Any entry may be null. With no stream to follow, only __dlpack__ can order the work."""
    if table == NULL or table == &view_table:
        return False
    return (table.current_work_stream != NULL or not hasattr(kind, "__dlpack__")) and (
        table.dltensor_from_py_object_no_sync != NULL
        or table.managed_tensor_from_py_object_no_sync != NULL
    )


cdef Producer study(object kind):
    global cupy_stream
    cdef Producer producer = Producer.__new__(Producer)
    cdef DLPackExchangeAPI* table = table_of(kind)
    producer.is_view = hasattr(kind, "_viewed_array")
    producer.is_jax = str(kind.__module__).partition(".")[0] in ("jax", "jaxlib")
    producer.is_torch = issubclass(kind, getattr(sys.modules.get("torch"), "Tensor", ()))
    producer.may_lack_memory = producer.is_torch and overrides_dispatch(kind)
    if is_usable(table, kind):
        producer.protocol, producer.table = EXCHANGE_TABLE, table
    elif producer.is_torch:
        pass  # It depends on where each tensor is.
    elif issubclass(kind, getattr(sys.modules.get("cupy"), "ndarray", ())):
        producer.protocol = CUPY
        cupy_stream = sys.modules["cupy"].cuda.get_current_stream
    elif issubclass(kind, getattr(sys.modules.get("numpy"), "ndarray", ())):
        producer.protocol = HOST_INTERFACE  # Unlike its DLPack, this covers records.
    elif hasattr(kind, "__dlpack__"):
        producer.protocol = DLPACK
    return producer


cdef Protocol protocol_of(object obj) except? NOT_AN_ARRAY:
    if type(obj) is last_kind and last_producer.protocol != NOT_AN_ARRAY:
        return last_producer.protocol
    return find_protocol(obj)


cdef Protocol find_protocol(object obj) except? NOT_AN_ARRAY:
    cdef Producer producer = producer_for(type(obj))
    if producer.protocol != NOT_AN_ARRAY or isinstance(obj, type):
        return producer.protocol
    if producer.is_torch:
        check_memory(obj)
        return EXCHANGE_TABLE if obj.is_cuda else DLPACK
    if hasattr(obj, "__dlpack__"):
        return DLPACK
    if hasattr(type(obj), "__cuda_array_interface__") or hasattr(obj, "__cuda_array_interface__"):
        return CUDA_INTERFACE
    return HOST_INTERFACE if hasattr(obj, "__array_interface__") else NOT_AN_ARRAY


cdef object read_array(
    object obj, Protocol protocol, uintptr_t consumer, ArrayInfo* info, CurrentStream* memo=NULL
):
    info.readonly = info.is_tensor = False
    info.dl_dtype = DLDataType(0, 0, 0)
    info.producer = NO_STREAM
    if protocol == EXCHANGE_TABLE:
        return read_table(obj, info, memo)
    if protocol == CUPY:
        read_cupy(obj, info, memo)
    elif protocol == DLPACK:
        return read_dlpack(obj, consumer, info)
    elif protocol == NOT_AN_ARRAY:
        raise BufferError(f"{type(obj).__name__} offers neither DLPack nor an array interface")
    else:
        read_interface(obj, protocol == CUDA_INTERFACE, info)
    return obj


cdef inline int finish_layout(ArrayInfo* info) except -1:
    """Check the shape, count the elements, and fill in C-order strides if none were given."""
    cdef int axis
    cdef int64_t step = info.itemsize
    info.size = 1
    for axis in range(info.ndim - 1, -1, -1):
        if not info.has_strides:
            info.strides[axis] = step
        if info.shape[axis] < 0 or multiply_overflows(step, max(info.shape[axis], 1), &step):
            raise BufferError(f"the array's shape {as_tuple(info.shape, info.ndim)} is impossible")
        info.size *= info.shape[axis]
    if info.ptr == 0 and info.size:
        raise BufferError(f"the array has {info.size} elements but a null pointer")
    return 0


cdef int read_tensor(const DLTensor* tensor, ArrayInfo* info) except -1:
    cdef int axis
    cdef DLDataType dtype = tensor.dtype
    if tensor.device.device_type not in (DL_CPU, DL_CUDA, DL_CUDA_HOST, DL_CUDA_MANAGED):
        raise BufferError(f"DLPack device type {tensor.device.device_type} is not CUDA or the CPU")
    if not 0 <= tensor.ndim <= MAX_NDIM or (tensor.ndim and tensor.shape == NULL):
        raise BufferError(f"the DLPack tensor has no valid shape (ndim is {tensor.ndim})")
    if dtype.lanes != 1 or dtype.bits == 0 or dtype.bits % 8:
        raise BufferError(f"elements of {dtype.lanes} x {dtype.bits} bits are not supported")
    info.ptr = <uintptr_t>tensor.data + tensor.byte_offset
    info.device = tensor.device
    info.ndim = tensor.ndim
    info.itemsize = dtype.bits // 8
    info.dl_dtype = dtype
    info.dtype = dtype_for(dtype)
    info.has_strides = tensor.strides != NULL and tensor.ndim > 0
    for axis in range(tensor.ndim):
        info.shape[axis] = tensor.shape[axis]
        if info.has_strides:
            if multiply_overflows(tensor.strides[axis], info.itemsize, &info.strides[axis]):
                raise BufferError(f"a stride of {tensor.strides[axis]} elements is impossible")
    return finish_layout(info)


cdef PyObject* intern(object dtype) except NULL:
    dtype = interned_dtypes.setdefault(dtype, dtype)
    return <PyObject*>dtype


cdef inline PyObject* dtype_for(DLDataType dtype) except? NULL:
    if dtype.code >= 16 or dtype.bits > 128:
        return NULL
    cdef PyObject** known = &dlpack_dtypes[dtype.code][dtype.bits // 8]
    if known[0] == NULL:
        known[0] = find_dtype(dtype)
    return <PyObject*>NULL if known[0] == <PyObject*>None else known[0]


cdef PyObject* find_dtype(DLDataType dtype) except NULL:
    try:
        return intern(dtypes.from_dlpack(dtype.code, dtype.bits))
    except NotImplementedError:
        return <PyObject*>None


cdef inline int find_stream(
    ArrayInfo* info, Protocol protocol, DLPackExchangeAPI* table, CurrentStream* memo
) except -1:
    """Set `info.producer` to the current stream of CuPy, PyTorch or the library with that table."""
    if memo != NULL and memo.protocol == protocol:
        if memo.library == table and memo.device == info.device.device_id:
            info.producer = memo.stream
            return 0
    return ask_for_stream(info, protocol, table, memo)


cdef int ask_for_stream(
    ArrayInfo* info, Protocol protocol, DLPackExchangeAPI* table, CurrentStream* memo
) except -1:
    cdef int device = info.device.device_id
    cdef void* stream = NULL
    if protocol == CUPY:
        stream = <void*><uintptr_t>cupy_stream(device).ptr
    elif table == NULL:
        stream = <void*><uintptr_t>sys.modules["torch"].cuda.current_stream(device).cuda_stream
    elif table.current_work_stream == NULL:
        return 0
    elif table.current_work_stream(DL_CUDA, device, &stream):
        raise_pending()
        raise BufferError("the array's library could not name its current stream")
    info.producer = <uintptr_t>stream or LEGACY_STREAM
    if memo != NULL:
        memo[0] = CurrentStream(protocol, table, device, info.producer)
    return 0


cdef object describe_by_table(object obj, DLPackExchangeAPI* table, ArrayInfo* info):
    cdef DLTensor tensor
    cdef DLManagedTensorVersioned* managed = NULL
    cdef Lease lease
    if table == NULL:
        return read_capsule(sys.modules["torch"].utils.dlpack.to_dlpack(obj), info)
    if table.dltensor_from_py_object_no_sync != NULL:
        if table.dltensor_from_py_object_no_sync(<void*>obj, &tensor) == 0:
            read_tensor(&tensor, info)
            return obj
    elif table.managed_tensor_from_py_object_no_sync(<void*>obj, &managed) == 0 and managed != NULL:
        lease = Lease.__new__(Lease)
        lease.versioned = managed
        read_versioned(managed, info)
        return lease
    raise_pending()
    raise BufferError(f"this {type(obj).__name__} could not be described through DLPack")


cdef object describe_tensor(object obj, Producer producer, ArrayInfo* info):
    if producer.may_lack_memory or is_lazy(obj):
        check_memory(obj)
    try:
        return describe_by_table(obj, producer.table, info)
    except Exception:
        check_memory(obj)
        raise


cdef inline object read_table(object obj, ArrayInfo* info, CurrentStream* memo):
    cdef Producer producer = producer_for(type(obj))
    cdef DLTensor tensor
    held = obj
    if not producer.is_torch:
        held = describe_by_table(obj, producer.table, info)
    elif not producer.may_lack_memory and describe_quickly(obj, &tensor):
        read_tensor(&tensor, info)
    else:
        held = describe_tensor(obj, producer, info)
    info.is_tensor = producer.is_torch
    if info.device.device_type == DL_CUDA:
        find_stream(info, EXCHANGE_TABLE, producer.table, memo)
    return held


cdef int read_extents(object shape, object strides, ArrayInfo* info) except -1:
    cdef int axis
    if len(shape) > MAX_NDIM or (strides is not None and len(strides) != len(shape)):
        raise BufferError(f"the shape {shape} and strides {strides} do not describe an array")
    info.ndim = len(shape)
    info.has_strides = strides is not None
    for axis in range(info.ndim):
        info.shape[axis] = shape[axis]
        if info.has_strides:
            info.strides[axis] = strides[axis]
    return finish_layout(info)


cdef int read_cupy(object obj, ArrayInfo* info, CurrentStream* memo) except -1:
    global cupy_dtype, cupy_itemsize
    data, dtype = value_of(DATA, obj), value_of(DTYPE, obj)
    info.ptr = value_of(POINTER, data)
    info.device = DLDevice(DL_CUDA, value_of(DEVICE, data))
    if <PyObject*>dtype != cupy_dtype:
        cupy_dtype, cupy_itemsize = intern(dtype), dtype.itemsize
    info.dtype, info.itemsize = cupy_dtype, cupy_itemsize
    find_stream(info, CUPY, NULL, memo)
    # CuPy is slow to make each tuple, and a launch does not care whether strides were given.
    if memo == NULL or not value_of(IS_CONTIGUOUS, obj):
        return read_extents(value_of(SHAPE, obj), value_of(STRIDES, obj), info)
    if <int>value_of(NDIM, obj) != 1:
        return read_extents(value_of(SHAPE, obj), None, info)
    info.ndim, info.shape[0], info.has_strides = 1, value_of(SIZE, obj), False
    return finish_layout(info)


cdef int read_interface(object obj, bint on_device, ArrayInfo* info) except -1:
    name = "__cuda_array_interface__" if on_device else "__array_interface__"
    interface = getattr(obj, name, None)
    if not isinstance(interface, dict):
        raise BufferError(f"{type(obj).__name__} has no {name} dict")
    try:
        if interface.get("mask") is not None:
            raise ValueError("masked arrays are not supported")
        ptr, info.readonly = interface["data"]
        info.ptr = as_int(ptr or 0, "its pointer", 0, 2**64 - 1)
        dtype = dtypes.from_interface(interface)
        if dtype.kind == "V" and type(obj).__module__ == "numpy":
            dtype = obj.dtype  # The interface loses alignment, and ml_dtypes' types.
        if dtype.hasobject:
            raise ValueError("its elements are Python objects")
        info.dtype = intern(dtype)
        info.itemsize = dtype.itemsize
        read_extents(interface["shape"], interface.get("strides"), info)
        if on_device and interface.get("stream") is not None:
            info.producer = as_int(interface["stream"], "its stream", 0, 2**64 - 1) or LEGACY_STREAM
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise BufferError(f"the {name} of {type(obj).__name__} is not usable: {error!r}") from error
    info.device = DLDevice(DL_CPU, 0)
    if on_device:
        info.device.device_type, info.device.device_id = locate(info.ptr).dl_device
    return 0


@cython.final
@cython.no_gc
cdef class Lease:
    """A DLPack tensor that was taken from its producer, and goes back with this object."""

    cdef DLManagedTensor* plain
    cdef DLManagedTensorVersioned* versioned

    def __dealloc__(self):
        if is_exiting():
            return
        if self.plain != NULL and self.plain.deleter != NULL:
            self.plain.deleter(self.plain)
        if self.versioned != NULL and self.versioned.deleter != NULL:
            self.versioned.deleter(self.versioned)


cdef object ask_for_capsule(object obj, uintptr_t consumer, ArrayInfo* info):
    if not hasattr(obj, "__dlpack__") or not hasattr(obj, "__dlpack_device__"):
        raise BufferError(f"{type(obj).__name__} lacks __dlpack__ or __dlpack_device__")
    device_type = obj.__dlpack_device__()[0]
    if device_type not in (DL_CUDA, DL_CUDA_MANAGED) or protocol_of(obj) == HOST_INTERFACE:
        stream = None
    elif consumer == NO_STREAM:
        # JAX takes -1 for an address. With None it waits on the host, which is safe.
        stream = None if producer_for(type(obj)).is_jax else -1
    elif is_capturing(<CUstream>consumer):
        # A producer's event would spoil the capture, so order through the legacy stream.
        stream = info.producer = LEGACY_STREAM
    else:
        stream = consumer
    try:
        return obj.__dlpack__(stream=stream, max_version=(1, 3))
    except TypeError:
        return obj.__dlpack__(stream=stream)


cdef object read_dlpack(object obj, uintptr_t consumer, ArrayInfo* info):
    return read_capsule(ask_for_capsule(obj, consumer, info), info)


cdef int read_versioned(const DLManagedTensorVersioned* managed, ArrayInfo* info) except -1:
    if managed.major != 1:
        raise BufferError(f"DLPack {managed.major} is not supported, only DLPack 1")
    info.readonly = managed.flags & DL_READ_ONLY
    return read_tensor(&managed.dl_tensor, info)


cdef Lease read_capsule(object capsule, ArrayInfo* info):
    cdef Lease lease = Lease.__new__(Lease)
    if PyCapsule_IsValid(capsule, "dltensor_versioned"):
        lease.versioned = <DLManagedTensorVersioned*>PyCapsule_GetPointer(
            capsule, "dltensor_versioned"
        )
        PyCapsule_SetName(capsule, "used_dltensor_versioned")
        read_versioned(lease.versioned, info)
    elif PyCapsule_IsValid(capsule, "dltensor"):
        lease.plain = <DLManagedTensor*>PyCapsule_GetPointer(capsule, "dltensor")
        PyCapsule_SetName(capsule, "used_dltensor")
        read_tensor(&lease.plain.dl_tensor, info)
    else:
        raise BufferError(f"__dlpack__ must return an unused DLPack capsule, got {capsule!r}")
    return lease


cdef object source_of(object obj):
    while producer_for(type(obj)).is_view and (viewed := obj._viewed_array) is not None:
        obj = viewed
    return obj


cdef bint read_source(object view, ArrayInfo* info, CurrentStream* memo=NULL) except -1:
    source = source_of(view)
    cdef Protocol protocol = NOT_AN_ARRAY if source is view else protocol_of(source)
    if protocol not in (EXCHANGE_TABLE, CUPY):
        return False
    read_array(source, protocol, NO_STREAM, info, memo)
    return info.producer != NO_STREAM


cpdef bint note_write(object obj) except -1:
    """Apply the rules of the array's library for a write. Return False if they forbid one."""
    obj = source_of(obj)
    cdef Producer producer = producer_for(type(obj))
    if producer.is_torch:
        bump_version(obj)
    return not producer.is_jax


cdef bint is_dense(const ArrayInfo* info, int first, int direction) noexcept:
    cdef int axis = first
    cdef int64_t step = info.itemsize
    while info.size and 0 <= axis < info.ndim:
        if info.shape[axis] != 1 and info.strides[axis] != step:
            return False
        step *= info.shape[axis]
        axis += direction
    return True


cdef bint is_c_contiguous(const ArrayInfo* info) noexcept:
    return is_dense(info, info.ndim - 1, -1)


cdef bint is_f_contiguous(const ArrayInfo* info) noexcept:
    return is_dense(info, 0, 1)


cdef tuple as_tuple(const int64_t* values, int count):
    return tuple([values[axis] for axis in range(count)])
