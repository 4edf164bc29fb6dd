"""Checks Python arguments against a kernel's parameter sizes, and packs them."""

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.ref cimport Py_INCREF
from libc.math cimport isinf
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport malloc
from libc.string cimport memcpy

from cuda.core._exchange.arrays cimport (
    DLPACK,
    NO_STREAM,
    NOT_AN_ARRAY,
    ArrayInfo,
    CurrentStream,
    Protocol,
    as_tuple,
    is_c_contiguous,
    is_f_contiguous,
    protocol_of,
    read_array,
    read_source,
    source_of,
)
from cuda.core._exchange.dlpack cimport DL_CUDA, DL_CUDA_MANAGED
from cuda.core._memory.buffer cimport Buffer, anchor
from cuda.core._stream cimport LEGACY_STREAM, PER_THREAD_STREAM
from cuda.core._utils.cpython cimport is_short_int, short_int, unlikely

import ctypes
import struct
import sys

from cuda.core._exchange.pointers import address_in
from cuda.core._utils.checks import is_bindings_object

cdef enum Kind:
    UNKNOWN
    INTEGER
    REAL
    COMPLEX
    SCALAR  # A NumPy scalar that is none of the above, such as a record.
    C_VALUE
    ARRAY
    OWN  # An object of this package, such as a tensor map, with a _kernel_argument method.

cdef enum:
    MAX_KNOWN_TYPES = 256

cdef dict kinds = {}
cdef object last_array_class = None
cdef dict REAL_FORMATS = {2: "=e", 4: "=f", 8: "=d"}
cdef dict C_INTEGER_SIZES = {
    getattr(ctypes, f"c_{sign}{name}"): ctypes.sizeof(getattr(ctypes, f"c_{name}"))
    for sign in ("", "u")
    for name in ("short", "int", "long", "longlong")
}
cdef tuple C_TYPES = (
    ctypes._SimpleCData,
    ctypes.Structure,
    ctypes.Union,
    ctypes.Array,
    ctypes._Pointer,
    ctypes._CFuncPtr,
)


# What packing one launch's arrays shares.
cdef struct Ordering:
    uintptr_t consumer
    CurrentStream memo


cdef int pack(
    Packed* packed, Kernel kernel, PyObject** args, Py_ssize_t count, Handle context, Handle stream
) except -1:
    cdef Py_ssize_t index = 0
    cdef void* slot
    cdef size_t size
    cdef char* values = packed.inline_values
    cdef Ordering ordering
    ordering.consumer = packed.producer = NO_STREAM
    ordering.memo.protocol = NOT_AN_ARRAY
    packed.heap = packed.more_producers = packed.unordered = NULL
    packed.held = packed.inline_held
    packed.held_count = 0
    packed.pointers = packed.inline_pointers
    if unlikely(kernel._parameters == NULL):
        kernel.on(context.device)
    if count != kernel._count:
        raise TypeError(f"{kernel._name} takes {kernel._count} arguments, but {count} were given")
    if unlikely(count > INLINE_COUNT or kernel._bytes > INLINE_BYTES):
        packed.heap = malloc(2 * count * sizeof(void*) + kernel._bytes)
        if packed.heap == NULL:
            raise MemoryError
        packed.pointers = <void**>packed.heap
        packed.held = <PyObject**>(packed.pointers + count)
        values = <char*>(packed.held + count)
    if stream is not None:
        ordering.consumer = stream.raw or LEGACY_STREAM
    try:
        while index < count:
            slot = packed.pointers[index] = values + kernel._parameters[index].offset
            size = kernel._parameters[index].size
            if not store_usual(args[index], slot, size, packed):
                store(<object>args[index], slot, size, context, &ordering, packed)
            index += 1
    finally:  # An except clause would cost each launch the saving of the thread's exception.
        if index < count:
            name_argument(sys.exception(), index, kernel)
    return 0


cdef int name_argument(object error, Py_ssize_t index, Kernel kernel) except -1:
    if isinstance(error, (TypeError, ValueError, OverflowError, BufferError, RuntimeError)):
        if len(error.args) == 1:
            error.args = (f"argument {index} of {kernel._name} (counted from 0): {error}",)
    return 0


cdef inline void hold(Packed* packed, object needed) noexcept:
    Py_INCREF(needed)
    packed.held[packed.held_count] = <PyObject*>needed
    packed.held_count += 1


cdef list producers_of(const Packed* packed):
    first = [] if packed.producer == NO_STREAM else [(packed.producer, packed.producer_device)]
    return first if packed.more_producers == NULL else [*first, *<set>packed.more_producers]


cdef list held_by(const Packed* packed):
    return [<object>packed.held[index] for index in range(packed.held_count)]


cdef inline bint store_usual(PyObject* value, void* slot, size_t size, Packed* packed) noexcept:
    """Do store(), and return True, for an int or a Buffer that needs no more checks."""
    cdef int64_t number
    if is_short_int(<object>value):
        number = short_int(<object>value)
        if size == sizeof(int32_t):
            memcpy(slot, &number, sizeof(int32_t))
        elif size == sizeof(int64_t):
            memcpy(slot, &number, sizeof(int64_t))
        return size in (sizeof(int32_t), sizeof(int64_t))
    if type(<object>value) is not Buffer or size != sizeof(uintptr_t):
        return False
    cdef PyObject* memory = <PyObject*>(<Buffer>value)._h
    if <object>memory is None or (<Buffer>value)._owner is not None:
        return False
    if not (<Buffer>value)._on_device:
        return False
    hold(packed, <object>memory)
    memcpy(slot, &(<Handle>memory).raw, sizeof(uintptr_t))
    return True


cdef int store(
    object value, void* slot, size_t size, Handle context, Ordering* ordering, Packed* packed
) except -1:
    global last_array_class
    cdef Kind kind
    if type(value) is last_array_class:
        return store_array(value, slot, size, context, ordering, packed)
    if isinstance(value, Buffer):
        hold(packed, anchor(<Buffer>value))
        return store_pointer(buffer_address(<Buffer>value), slot, size, "a Buffer")
    if type(value) is int:
        return store_integer(value, slot, size)
    if type(value) is float:
        return store_real(value, slot, size)
    if value is None:
        return store_pointer(0, slot, size, "None")

    kind = kind_of(value)
    if kind == ARRAY:
        last_array_class = type(value)
        return store_array(value, slot, size, context, ordering, packed)
    if kind == INTEGER:
        return store_integer(int(value), slot, size)
    if kind == REAL:
        return store_real(value, slot, size)
    if kind == COMPLEX:
        return store_complex(value, slot, size)
    if kind == SCALAR:
        return store_bytes(value.tobytes(), slot, size, value)
    if kind == C_VALUE:
        if is_wider_integer(value, size):
            return store_integer(value.value, slot, size)
        return store_bytes(value, slot, size, value)
    if kind == OWN:
        content, needed = value._kernel_argument()
        if type(needed) is Handle and needed.device != context.device:
            raise ValueError(f"it is on device {needed.device}, and the launch on {context.device}")
        hold(packed, needed)
        return store_bytes(content, slot, size, value)
    raise TypeError(
        f"the argument is of unsupported type {type(value).__name__}. Pass a number, a Buffer, a "
        "device array, or a struct as a NumPy record or a ctypes.Structure"
    )


cdef bint is_wider_integer(object value, size_t size) except -1:
    """Programs pass a c_size_t for an int, since only its low bytes are read."""
    return size < C_INTEGER_SIZES.get(type(value), 0)


cdef Kind kind_of(object value) except? UNKNOWN:
    known = kinds.get(type(value))
    if known is not None:
        return known
    cdef Kind kind = classify(value)
    if kind != UNKNOWN:
        if len(kinds) >= MAX_KNOWN_TYPES:
            kinds.clear()
        kinds[type(value)] = kind
    return kind


cdef Kind classify(object value) except? UNKNOWN:
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(value, numpy.generic):
        by_kind = {"b": INTEGER, "i": INTEGER, "u": INTEGER, "f": REAL, "c": COMPLEX}
        # ml_dtypes' scalars call themselves floats too, but only their bytes are right.
        is_plain = isinstance(value, (numpy.number, numpy.bool_))
        return by_kind.get(value.dtype.kind, SCALAR) if is_plain else SCALAR
    for types, kind in ((int, INTEGER), (float, REAL), (complex, COMPLEX), (C_TYPES, C_VALUE)):
        if isinstance(value, types):
            return kind
    if hasattr(type(value), "_kernel_argument"):
        return OWN
    if is_bindings_object(value) and hasattr(value, "__int__"):
        return INTEGER
    return UNKNOWN if protocol_of(value) == NOT_AN_ARRAY else ARRAY


cdef int store_pointer(uintptr_t address, void* slot, size_t size, str what) except -1:
    if size != sizeof(address):
        raise TypeError(f"{what} is passed as a pointer of 8 bytes, but the parameter has {size}")
    memcpy(slot, &address, sizeof(address))
    return 0


cdef uintptr_t buffer_address(Buffer buffer) except? 0:
    # Without a resource it is a raw address, which is the caller's to get right.
    if not buffer._on_device and buffer._resource is not None:
        if not buffer.is_device_accessible:
            raise TypeError("the device cannot reach this Buffer: copy it into a device Buffer")
        buffer._on_device = True
    return buffer._h.raw


cdef int store_integer(object value, void* slot, size_t size) except -1:
    """The driver does not say whether a parameter is signed, so either range will do."""
    cdef int overflow
    cdef long long number = PyLong_AsLongLongAndOverflow(value, &overflow)
    if size not in (1, 2, 4, 8, 16):
        raise TypeError(f"an integer cannot fill a parameter of {size} bytes")
    if not overflow and (
        size == 8 or (size < 8 and -(1LL << (8 * size - 1)) <= number < 1LL << (8 * size))
    ):
        memcpy(slot, &number, size)  # Every CUDA host is little-endian.
        return 0
    try:
        content = value.to_bytes(size, "little", signed=value < 0)
    except OverflowError:
        raise OverflowError(f"{value} does not fit in a parameter of {size} bytes") from None
    return store_bytes(content, slot, size, value)


cdef int store_real(object value, void* slot, size_t size) except -1:
    cdef double wide = value
    cdef float narrow = <float>wide
    if size == sizeof(wide):
        memcpy(slot, &wide, size)
    elif size == sizeof(narrow) and isinf(narrow) == isinf(wide):
        memcpy(slot, &narrow, size)
    elif size in (2, 4):
        store_bytes(narrowed(wide, size), slot, size, value)
    else:
        raise TypeError(f"a float cannot fill a parameter of {size} bytes")
    return 0


cdef bytes narrowed(double value, size_t size):
    try:
        return struct.pack(REAL_FORMATS[size], value)
    except OverflowError:
        raise OverflowError(f"{value} does not fit in a float of {size} bytes") from None


cdef int store_complex(object value, void* slot, size_t size) except -1:
    if size not in (8, 16):
        raise TypeError(f"a complex number cannot fill a parameter of {size} bytes")
    store_real(value.real, slot, size // 2)
    return store_real(value.imag, <char*>slot + size // 2, size // 2)


cdef int store_bytes(object content, void* slot, size_t size, object value) except -1:
    cdef Py_buffer view
    PyObject_GetBuffer(content, &view, PyBUF_SIMPLE)
    cdef size_t given = view.len
    if given == size:
        memcpy(slot, view.buf, size)
    PyBuffer_Release(&view)
    if given != size:
        raise TypeError(
            f"this {type(value).__name__} has {given} bytes, but the parameter has {size}. "
            "A struct must have C's padding: use numpy.dtype(..., align=True)"
        )
    return 0


cdef int store_array(
    object array, void* slot, size_t size, Handle context, Ordering* ordering, Packed* packed
) except -1:
    cdef ArrayInfo info
    cdef Protocol protocol = protocol_of(array)
    hold(packed, read_array(array, protocol, ordering.consumer, &info, &ordering.memo))
    cdef int device = info.device.device_id if info.device.device_type == DL_CUDA else -1
    if not is_c_contiguous(&info):
        raise ValueError(not_contiguous(&info))
    if device != context.device and info.device.device_type != DL_CUDA_MANAGED and info.size:
        info.ptr = address_in(context, info.ptr)
        if info.ptr == 0 and info.ndim == 0 and is_record(array):
            return store_bytes(array.tobytes(), slot, size, array)  # A record in a 0-d array.
        if info.ptr == 0:
            raise unreachable(array, device, context.device)
    store_pointer(info.ptr, slot, size, "an array")
    if ordering.consumer == NO_STREAM:
        return 0
    if protocol == DLPACK:
        read_source(array, &info, &ordering.memo)
    if info.producer == NO_STREAM:
        return 0 if is_ours(source_of(array)) else note_unordered(packed)
    if info.producer == ordering.consumer:
        if info.producer > PER_THREAD_STREAM or device == context.device:
            return 0
    return note_producer(packed, info.producer, device)


cdef bint is_ours(object source) except -1:
    """Our own memory, once exported, is not reused while a kernel may be using it."""
    return isinstance(source, Buffer) or hasattr(type(source), "__cuda_ndarray__")


cdef int note_producer(Packed* packed, uintptr_t producer, int device) except -1:
    if packed.producer == NO_STREAM:
        packed.producer, packed.producer_device = producer, device
    elif packed.producer != producer or packed.producer_device != device:
        if packed.more_producers == NULL:
            packed.more_producers = owned(set())
        (<set>packed.more_producers).add((producer, device))
    return 0


cdef int note_unordered(Packed* packed) except -1:
    """Hold the last array until the kernel has run, or its library could reuse the memory."""
    if packed.unordered == NULL:
        packed.unordered = owned([])
    (<list>packed.unordered).append(<object>packed.held[packed.held_count - 1])
    return 0


cdef inline PyObject* owned(object made) noexcept:
    Py_INCREF(made)
    return <PyObject*>made


cdef str not_contiguous(const ArrayInfo* info):
    cure = "its transpose, or a copy" if is_f_contiguous(info) else "a copy"
    return (
        f"the array is not C-contiguous (shape {as_tuple(info.shape, info.ndim)}, strides "
        f"{as_tuple(info.strides, info.ndim)} bytes), and the kernel gets only its pointer. "
        f"Pass {cure} from .contiguous() or ascontiguousarray()"
    )


cdef object unreachable(object array, int array_device, int device):
    if array_device >= 0:
        return ValueError(
            f"the array is on device {array_device}, which device {device} cannot reach: "
            "copy it, or enable peer access"
        )
    return TypeError(
        f"this {type(array).__name__} is in pageable host memory, which a kernel cannot reach. "
        "Copy it to the device first: buffer = device.allocate(array.nbytes, stream=stream); "
        "buffer.copy_from(array, stream=stream)"
    )


cdef bint is_record(object array) except -1:
    return bool(getattr(getattr(array, "dtype", None), "names", None))
