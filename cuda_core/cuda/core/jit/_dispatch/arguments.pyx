"""Reads a launch's arguments into keys and slots, with no Python call for the usual kinds."""

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport Py_TYPE
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.math cimport INFINITY, copysign, fabs, ldexpl
from libc.stdint cimport int8_t, int16_t, int32_t
from libc.string cimport memcpy

from cuda.core._exchange.arrays cimport (
    CUPY,
    DLPACK,
    EXCHANGE_TABLE,
    HOST_INTERFACE,
    NO_STREAM,
    NOT_AN_ARRAY,
    ArrayInfo,
    Protocol,
    protocol_of,
    read_array,
)
from cuda.core._exchange.dlpack cimport DL_CPU, DL_CUDA
from cuda.core._utils.cpython cimport is_short_int, items_of, likely, short_int
from cuda.core.jit._dispatch.binding cimport ConstReader
from cuda.core.jit._runtime.storage cimport (
    ANY_DEVICE,
    ARRAY,
    CONSTANT,
    CPU,
    PYTHON_NUMBER,
    RECORD,
    SCALAR,
    TUPLE,
    Strided,
    Tag,
    array_key,
    array_type,
    largest_offset,
    make_key,
)

import sys
from typing import Any, NamedTuple

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler import SMALL
from cuda.core.jit._runtime.storage import out_of_reach
from cuda.core.jit._typing.formats import BY_DLPACK
from cuda.core.jit._typing.structs import is_struct
from cuda.core.jit._typing.tensor_maps import DESCRIPTOR_CLASSES, MAP_PIECES
from cuda.core.jit._typing.typeof import (
    ARRAY_READERS,
    CONVERTERS,
    MAX_TUPLE_DEPTH,
    STRUCTS,
    UNPACKED,
    aggregate_type,
    typeof,
    unpacked,
)


cdef extern from "Python.h":
    int PyFloat_Pack2(double, char*, int little_endian) except -1
    double PyFloat_Unpack2(const char*, int little_endian) except? -1

cdef enum:
    MAX_ARRAY_SLOTS = 129
    HALF_OVERFLOW = 65520

cdef object BOOL = types.boolean, UINT = types.uint64
cdef object INT = types.weak_int, FLOAT = types.weak_float, COMPLEX = types.weak_complex
cdef int64_t small = SMALL
cdef dict unpackers = UNPACKED, converters = CONVERTERS, structs = STRUCTS
cdef object ABSENT = object()
cdef set descriptor_classes = DESCRIPTOR_CLASSES
cdef int map_pieces = MAP_PIECES
cdef object PIECE = types.complex128
cdef Call* spare = NULL
cdef object last_own_class = None
cdef object last_library_class = None  # Of the last array that PyTorch or CuPy made.
cdef object NUMPY_INTEGER = np.integer, NUMPY_SCALAR = np.generic
cdef str READ_OTHERWISE = "?bhilqBHILQefdFDUV"  # NumPy's numbers, strings and records.
cdef dict PYTHON_CLASSES = {"i": int, "u": int, "f": float, "c": complex}
cdef dict NUMPY_SCALARS = {
    np.dtype(code).type: types.from_dtype(code) for code in "?bhilqBHILQefdFD"
}


# The slots that hold no argument, for parameters that need them.
FIXED_SLOTS: dict[str, int] = {
    "absent": ZERO,
    "present": ONE,
    "error": ERROR,
    "error_tag": ERROR_TAG,
    "heap": HEAP,
    "stack": STACK,
}


class Place(NamedTuple):
    """Where an argument, or an item of a tuple, is in a launch's slots and among its arrays."""

    type: types.Type
    slot: int
    array: int


cdef inline int64_t* add(Call* call, uint64_t key, int slots) noexcept:
    call.keys[call.key_count] = key
    call.key_count += 1
    call.slot_count += slots
    return call.slots + call.slot_count - slots


cdef inline int64_t* add_scalar(Call* call, Tag tag, object kind) noexcept:
    cdef int64_t* slots = add(call, make_key(tag, <void*>kind, 0), 2)
    slots[0] = slots[1] = 0
    return slots


cdef inline ArrayArgument* add_array(
    Call* call, uint64_t key, uintptr_t ptr, int ndim, const int64_t* shape, const int64_t* strides
) noexcept:
    cdef int64_t* slots = add(call, key, 1 + 2 * ndim)
    cdef int axis
    slots[0] = ptr
    for axis in range(ndim):
        slots[1 + axis], slots[1 + ndim + axis] = shape[axis], strides[axis]
    call.array_count += 1
    return call.arrays + call.array_count - 1


cdef inline int note_device(Call* call, int device, object array) except -1:
    if likely(device == call.device or call.types_only):
        return 0
    if likely(call.device == ANY_DEVICE and device != CPU):
        call.device = device
        return 0
    return check_devices(call, device, array)


cdef int check_devices(const Call* call, int device, object array) except -1:
    if CPU in (device, call.device):
        raise out_of_reach(array, device == CPU)
    if device != ANY_DEVICE:
        raise ValueError(
            f"the arrays are on devices {call.device} and {device}: copy them to one device"
        )
    return 0


cdef int note_producer(Call* call, uintptr_t producer, bint is_current) except -1:
    cdef int index
    if call.current == NO_STREAM and is_current:
        call.current = producer
    for index in range(call.producer_count):
        if call.producers[index] == producer:
            return 0
    if producer != NO_STREAM:
        if call.producer_count == MAX_PRODUCERS:
            raise ValueError(f"the arrays belong to more than {<int>MAX_PRODUCERS} streams")
        call.producers[call.producer_count] = producer
        call.producer_count += 1
    return 0


cdef int note_producer_of(Call* call, Memory memory) except -1:
    return note_producer(call, memory.producer(), memory.has_current_stream)


cdef inline int read_own(Call* call, Strided array) except -1:
    if array._memory is None:
        raise TypeError("this device array was never initialised")
    note_device(call, array._memory.device, array)
    if array._memory.source is not None or array._memory.named_producer is not None:
        note_producer_of(call, array._memory)
    cdef ArrayArgument* argument = add_array(
        call, array.key, array._ptr, array.ndim, array.extents, array.extents + array.ndim
    )
    argument[0] = ArrayArgument(<PyObject*>array, NULL, array._readonly)
    call.is_large |= array.largest > small
    call.has_own = True
    return 0


cdef PyObject* name_for_dtype(const ArrayInfo* info, object array) except NULL:
    """Without ml_dtypes a narrow float has no dtype, but its name stands for one in the key."""
    row = BY_DLPACK.get((info.dl_dtype.code, info.dl_dtype.bits))
    if row is None:
        dtype = getattr(array, "dtype", "of this array")
        raise TypeError(f"kernels cannot use the dtype {dtype}")
    return <PyObject*>row.name


cdef int read_foreign(Call* call, object array, Protocol protocol) except -1:
    cdef ArrayInfo info
    read_array(array, protocol, NO_STREAM, &info, &call.memo)
    if info.dtype == NULL:
        info.dtype = name_for_dtype(&info, array)
    cdef int kind = info.device.device_type
    note_device(
        call,
        CPU if kind == DL_CPU else info.device.device_id if kind == DL_CUDA else ANY_DEVICE,
        array,
    )
    note_producer(call, info.producer, True)
    cdef Tag tag = RECORD if protocol == HOST_INTERFACE and isinstance(array, np.void) else ARRAY
    cdef ArrayArgument* argument = add_array(
        call, array_key(tag, &info), info.ptr, info.ndim, info.shape, info.strides
    )
    argument[0] = ArrayArgument(NULL, NULL, info.readonly)
    if info.is_tensor:
        argument.tensor = <PyObject*>array
    call.is_large |= largest_offset(&info) > small
    return 0


cdef int read_int(Call* call, object value) except -1:
    cdef int overflow
    cdef int64_t bits = PyLong_AsLongLongAndOverflow(value, &overflow)
    if overflow:
        typeof(value)  # It says why, unless the value fits in a uint64.
        bits = <int64_t><uint64_t>value
    call.is_large |= overflow != 0 or not -small <= bits <= small
    add_scalar(call, PYTHON_NUMBER, UINT if overflow else INT)[0] = bits
    return 0


cdef inline bint read(Call* call, object value, set constants, int depth) except -1:
    """Read the kinds that most launches have, and pass on the rest."""
    cdef Protocol protocol
    if call.key_count == MAX_KEYS or call.slot_count > MAX_SLOTS - MAX_ARRAY_SLOTS:
        raise TypeError("there are too many values for a kernel's parameters: pass an array")
    if type(value) is last_own_class:
        read_own(call, <Strided>value)
    elif is_short_int(value):
        call.is_large |= not -small <= short_int(value) <= small
        add_scalar(call, PYTHON_NUMBER, INT)[0] = short_int(value)
    elif type(value) is float:
        (<double*>add_scalar(call, PYTHON_NUMBER, FLOAT))[0] = PyFloat_AS_DOUBLE(value)
    elif type(value) is last_library_class and (protocol := protocol_of(value)) != DLPACK:
        read_foreign(call, value, protocol)
    else:
        return read_other(call, value, constants, depth)
    return True


cdef bint read_other(Call* call, object value, set constants, int depth) except -1:
    global last_library_class, last_own_class
    cdef Py_buffer view
    cdef Protocol protocol
    if type(value) is int:
        read_int(call, value)
    elif isinstance(value, Strided):
        last_own_class = type(value)
        read_own(call, <Strided>value)
    elif type(value) is bool:
        add_scalar(call, SCALAR, BOOL)[0] = value is True
    elif isinstance(value, tuple):
        if depth >= MAX_TUPLE_DEPTH:
            raise TypeError(f"tuples are nested more than {MAX_TUPLE_DEPTH} deep")
        add(call, make_key(TUPLE, Py_TYPE(value), len(<tuple>value) & 0xFFF), 0)
        for item in <tuple>value:
            if not read(call, item, constants, depth + 1):
                return False
    elif (kind := NUMPY_SCALARS.get(type(value))) is not None:
        PyObject_GetBuffer(value, &view, PyBUF_SIMPLE)
        memcpy(add_scalar(call, SCALAR, kind), view.buf, view.len)
        PyBuffer_Release(&view)
        if isinstance(value, NUMPY_INTEGER):
            call.is_large |= not -small <= int(value) <= small
    elif type(value) in unpackers or type(value) in converters:
        return read_unpacked(call, value, constants, depth)
    elif (protocol := protocol_of(value)) in (EXCHANGE_TABLE, CUPY):
        last_library_class = type(value)
        read_foreign(call, value, protocol)
    elif isinstance(value, NUMPY_SCALAR) and value.dtype.char not in READ_OTHERWISE:
        constants.add(kind := typeof(value))
        data = value.tobytes()
        memcpy(add_scalar(call, SCALAR, kind), <const char*>data, min(len(data), 16))
    elif protocol != NOT_AN_ARRAY and not isinstance(value, str):
        if not call.types_only:
            return False
        read_foreign(call, value, protocol)
    else:
        return read_rare(call, value, constants, depth)
    return True


cdef object read_map(Call* call, object descriptor):
    """Read the bytes of a tensor map that is as it was last launched, and return its array."""
    cdef tuple known = getattr(descriptor, "_last_launched", None)
    if known is None or known[0] is not descriptor._state:
        return None
    if call.key_count + 1 + map_pieces >= MAX_KEYS:
        return None
    cdef const char* content = (<tuple>known[0])[0]
    cdef int piece
    carrier = unpackers[type(descriptor)]
    add(call, make_key(TUPLE, <void*>carrier, map_pieces + 1), 0)
    for piece in range(map_pieces):
        memcpy(add_scalar(call, SCALAR, PIECE), content + 16 * piece, 16)
    (<list>call.held).append(known)
    return known[1]


cdef bint read_unpacked(Call* call, object value, set constants, int depth) except -1:
    """Read a struct's fields, or what an object converts to. They must outlast the launch."""
    if call.held == NULL:
        held = []
        Py_INCREF(held)
        call.held = <PyObject*>held
    cdef tuple known = None if type(value) in converters else structs.get(type(value))
    cdef list fields = None if known is None else usual_fields(value, known)
    if fields is None and type(value) in descriptor_classes:
        if (array := read_map(call, value)) is not None:
            return read(call, array, constants, depth + 1)
    if fields is None or depth >= MAX_TUPLE_DEPTH:
        value = unpacked(value)
        (<list>call.held).append(value)
        return read(call, value, constants, depth)
    (<list>call.held).append(fields)
    add(call, make_key(TUPLE, <void*>known[0], len(fields) & 0xFFF), 0)
    for item in fields:
        if not read(call, item, constants, depth + 1):
            return False
    return True


cdef list usual_fields(object value, tuple known):
    """Return the fields, or None if the object has more or fewer attributes than those."""
    cdef tuple names = known[1]
    cdef list fields = []
    cdef dict own = value.__dict__ if known[2] else None
    if own is not None and len(own) != len(names):
        return None
    for name in names:
        field = getattr(value, name, ABSENT) if own is None else own.get(name, ABSENT)
        if field is ABSENT:
            return None
        fields.append(field)
    return fields


cdef bint read_rare(Call* call, object value, set constants, int depth) except -1:
    cdef double* parts
    if type(value) is complex:
        parts = <double*>add_scalar(call, PYTHON_NUMBER, COMPLEX)
        parts[0], parts[1] = value.real, value.imag
        return True
    if isinstance(value, list) or hasattr(value, "_copies"):
        return False
    if is_struct(value):  # The first of its class.
        return read_unpacked(call, value, constants, depth)
    kind = typeof(value)
    if isinstance(kind, types.Scalar):  # A subclass that changes nothing.
        return read(call, PYTHON_CLASSES[kind.kind](value), constants, depth)
    if type(value) in unpackers:  # Its class has just been loaded.
        return read_unpacked(call, value, constants, depth)
    constants.add(kind)
    if isinstance(kind, types.EnumMember):
        read(call, value._value_, constants, depth)
        call.keys[call.key_count - 1] = make_key(SCALAR, <void*>kind, 0)
    else:
        add(call, make_key(CONSTANT, <void*>kind, 0), 0)
    return True


cdef Call* new_call() except NULL:
    global spare
    cdef Call* call = spare if spare != NULL else <Call*>PyMem_Malloc(sizeof(Call))
    if call == NULL:
        raise MemoryError
    spare = NULL
    call.held = NULL
    return call


cdef void free_call(Call* call) noexcept:
    global spare
    Py_XDECREF(call.held)
    if spare == NULL:
        spare = call
    else:
        PyMem_Free(call)


cdef int read_const(Call* call, object value, ConstReader reader, set constants) except -1:
    if call.key_count == MAX_KEYS:
        raise TypeError("there are too many values for a kernel's parameters: pass an array")
    kind = reader.last_type if value is reader.last else reader.read(value, constants)
    add(call, make_key(CONSTANT, <void*>kind, 0), 0)
    return 0


cdef bint read_arguments(Call* call, set constants, tuple readers) except -1:
    cdef Py_ssize_t position = 0, reader_count = len(readers)
    cdef PyObject** given = items_of(readers)
    cdef PyObject* value
    cdef bint was_read = True
    call.key_count, call.slot_count, call.array_count, call.producer_count = 1, FIRST_ARGUMENT, 0, 0
    call.current, call.has_own = NO_STREAM, False
    call.slots[ZERO] = call.slots[ZERO + 1] = 0
    call.slots[ONE] = 1
    call.is_large = False
    call.memo.protocol = NOT_AN_ARRAY
    try:
        while was_read and position < call.arg_count:
            value = call.args[position]
            if position < reader_count and given[position] != <PyObject*>None:
                read_const(call, <object>value, <ConstReader>given[position], constants)
            else:
                was_read = read(call, <object>value, constants, 0)
            position += 1
    finally:  # An except clause would cost each launch the saving of the thread's exception.
        if was_read and position < call.arg_count:
            name_argument(sys.exception(), position)
    return was_read


cdef int name_argument(object error, Py_ssize_t position) except -1:
    if isinstance(error, (TypeError, OverflowError, BufferError)):
        raise type(error)(f"argument {position}: {error}") from None
    return 0


cdef tuple arguments_of(const Call* call):
    return tuple([<object>call.args[index] for index in range(call.arg_count)])


cdef object describe_next(const Call* call, int* at, tuple path, dict places, bint weak):
    """Return the type of one value. `at` counts keys, slots and arrays."""
    cdef uint64_t key = call.keys[at[0]]
    cdef int tag = key & 15, count = key >> 4 & 0xFFF, slot = at[1], array = -1
    kind = <object><PyObject*><uintptr_t>(key >> 16)
    at[0] += 1
    if tag == TUPLE:
        items = [describe_next(call, at, (*path, index), places, weak) for index in range(count)]
        kind = aggregate_type(kind, items)
    elif tag in (ARRAY, RECORD):
        kind, array = array_type(key), at[2]
        at[1] += 1 + 2 * (count >> 4)
        at[2] += 1
    elif tag != CONSTANT:
        kind = kind if weak or tag == SCALAR else kind.strong
        at[1] += 2
    places[path] = Place(kind, slot, array)
    return kind


cdef tuple describe(const Call* call, bint weak):
    """Return the arguments' types, and the Place of each (argument, *path)."""
    cdef int[3] at = [1, FIRST_ARGUMENT, 0]
    argtypes, places = [], {}
    while at[0] < call.key_count:
        try:
            argtypes.append(describe_next(call, at, (len(argtypes),), places, weak))
        except TypeError as error:
            raise TypeError(f"argument {len(argtypes)}: {error}") from None
    return tuple(argtypes), places


def argument_types(tuple args not None: tuple[Any, ...], weak: bool) -> tuple[types.Type, ...]:
    """Return the types that a launch with these arguments compiles for."""
    constants = set()
    cdef Call* call = new_call()
    try:
        call.args, call.arg_count = items_of(args), len(args)
        call.device, call.types_only = ANY_DEVICE, True
        if not read_arguments(call, constants, ()):
            raise TypeError("expected arrays, numbers, None, or tuples of those")
        return describe(call, weak)[0]
    finally:
        free_call(call)


ARRAY_READERS.append(argument_types)


cdef long double load(const void* slot, char kind, int size) except? -1:
    if kind in b"bu":
        return (<uint64_t*>slot)[0]
    if kind == b"i":
        if size == 1:
            return (<int8_t*>slot)[0]
        if size == 2:
            return (<int16_t*>slot)[0]
        return <int64_t>(<int32_t*>slot)[0] if size == 4 else (<int64_t*>slot)[0]
    if size == 2:
        return PyFloat_Unpack2(<char*>slot, True)
    return <double>(<float*>slot)[0] if size == 4 else (<double*>slot)[0]


cdef int store_float(void* slot, int size, long double value) except -1:
    if size == 8:
        (<double*>slot)[0] = <double>value
    elif size == 4:
        (<float*>slot)[0] = <float>value
    elif fabs(<double>value) >= HALF_OVERFLOW:
        PyFloat_Pack2(copysign(INFINITY, <double>value), <char*>slot, True)
    else:
        PyFloat_Pack2(<double>value, <char*>slot, True)
    return 0


cdef bint convert(const Conversion* conversion, int64_t* slots) except -1:
    cdef int64_t* slot = slots + conversion.slot
    cdef int size = conversion.from_size // (2 if conversion.from_kind == b"c" else 1)
    cdef long double limit, imag = 0, real = load(slot, conversion.from_kind, size)
    if conversion.from_kind == b"c":
        imag = load(<char*>slot + size, b"f", size)
    size = conversion.to_size
    if conversion.to_kind == b"b":
        slot[0] = real != 0
    elif conversion.to_kind == b"f":
        store_float(slot, size, real)
    elif conversion.to_kind == b"c":
        store_float(slot, size // 2, real)
        store_float(<char*>slot + size // 2, size // 2, imag)
    else:
        limit = ldexpl(1, 8 * size - (conversion.to_kind == b"i"))
        if not (-limit if conversion.to_kind == b"i" else 0) <= real < limit:
            return False
        slot[0] = <int64_t>real if real < 0 else <int64_t><uint64_t>real
    return True
