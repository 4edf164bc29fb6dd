"""Every type under each of numba's names, for signatures and for the public module."""

from __future__ import annotations

# ruff: noqa: F401
from cuda.core.jit._typing import numbers
from cuda.core.jit._typing.compounds import (
    MAX_DIMENSIONS,
    Array,
    Constant,
    CPointer,
    EnumMember,
    NamedTuple,
    NoneType,
    Optional,
    Record,
    Tuple,
    UniTuple,
    from_dtype,
    none,
)
from cuda.core.jit._typing.elements import CharSeq, NPDatetime, NPTimedelta, UnicodeCharSeq
from cuda.core.jit._typing.numbers import (
    Boolean,
    Complex,
    Float,
    Integer,
    Number,
    Scalar,
    weak_complex,
    weak_float,
    weak_int,
)
from cuda.core.jit._typing.protocol import Signature, Type
from cuda.core.jit._typing.tensor_maps import TensorMap, tensor_map

boolean = bool_ = b1 = numbers.boolean
int8 = i1 = char = numbers.int8
int16 = i2 = short = numbers.int16
int32 = i4 = intc = numbers.int32
int64 = i8 = intp = int_ = long_ = longlong = ssize_t = numbers.int64
uint8 = u1 = byte = uchar = numbers.uint8
uint16 = u2 = ushort = numbers.uint16
uint32 = u4 = uintc = numbers.uint32
uint64 = u8 = uintp = uint = ulong = ulonglong = size_t = numbers.uint64
float16 = f2 = numbers.float16
float32 = f4 = numbers.float32
float64 = f8 = double = numbers.float64
bfloat16 = numbers.bfloat16
float8_e4m3fn = numbers.float8_e4m3fn
float8_e5m2 = numbers.float8_e5m2
float8_e8m0fnu = numbers.float8_e8m0fnu
complex64 = c8 = numbers.complex64
complex128 = c16 = numbers.complex128
void = none
voidptr = CPointer(void)
optional = Optional
