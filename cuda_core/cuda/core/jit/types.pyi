# Written by tools/make_stubs.py. Do not edit.
"""The types of values in kernels, under numba's names.

``float32[:, ::1]`` is an array type, and ``void(float32[:], int64)`` is a signature. Types are
interned: two that are equal are the same object."""

from cuda.core.jit._typing.compounds import MAX_DIMENSIONS as MAX_DIMENSIONS
from cuda.core.jit._typing.compounds import Array as Array
from cuda.core.jit._typing.compounds import Constant as Constant
from cuda.core.jit._typing.compounds import CPointer as CPointer
from cuda.core.jit._typing.compounds import EnumMember as EnumMember
from cuda.core.jit._typing.compounds import NamedTuple as NamedTuple
from cuda.core.jit._typing.compounds import NoneType as NoneType
from cuda.core.jit._typing.compounds import Optional as Optional
from cuda.core.jit._typing.compounds import Optional as optional
from cuda.core.jit._typing.compounds import Record as Record
from cuda.core.jit._typing.compounds import Tuple as Tuple
from cuda.core.jit._typing.compounds import UniTuple as UniTuple
from cuda.core.jit._typing.compounds import from_dtype as from_dtype
from cuda.core.jit._typing.elements import CharSeq as CharSeq
from cuda.core.jit._typing.elements import NPDatetime as NPDatetime
from cuda.core.jit._typing.elements import NPTimedelta as NPTimedelta
from cuda.core.jit._typing.elements import UnicodeCharSeq as UnicodeCharSeq
from cuda.core.jit._typing.numbers import Boolean as Boolean
from cuda.core.jit._typing.numbers import Complex as Complex
from cuda.core.jit._typing.numbers import Float as Float
from cuda.core.jit._typing.numbers import Integer as Integer
from cuda.core.jit._typing.numbers import Number as Number
from cuda.core.jit._typing.numbers import Scalar as Scalar
from cuda.core.jit._typing.protocol import Signature as Signature
from cuda.core.jit._typing.protocol import Type as Type
from cuda.core.jit._typing.tensor_maps import TensorMap as TensorMap

b1: Boolean
"""The type bool. Call it to cast, or index it for the type of an array."""
bfloat16: Float
"""The type bfloat16. Call it to cast, or index it for the type of an array."""
bool_: Boolean
"""The type bool. Call it to cast, or index it for the type of an array."""
boolean: Boolean
"""The type bool. Call it to cast, or index it for the type of an array."""
byte: Integer
"""The type uint8. Call it to cast, or index it for the type of an array."""
c16: Complex
"""The type complex128. Call it to cast, or index it for the type of an array."""
c8: Complex
"""The type complex64. Call it to cast, or index it for the type of an array."""
char: Integer
"""The type int8. Call it to cast, or index it for the type of an array."""
complex128: Complex
"""The type complex128. Call it to cast, or index it for the type of an array."""
complex64: Complex
"""The type complex64. Call it to cast, or index it for the type of an array."""
double: Float
"""The type float64. Call it to cast, or index it for the type of an array."""
f2: Float
"""The type float16. Call it to cast, or index it for the type of an array."""
f4: Float
"""The type float32. Call it to cast, or index it for the type of an array."""
f8: Float
"""The type float64. Call it to cast, or index it for the type of an array."""
float16: Float
"""The type float16. Call it to cast, or index it for the type of an array."""
float32: Float
"""The type float32. Call it to cast, or index it for the type of an array."""
float64: Float
"""The type float64. Call it to cast, or index it for the type of an array."""
float8_e4m3fn: Float
"""The type float8_e4m3fn. Call it to cast, or index it for the type of an array."""
float8_e5m2: Float
"""The type float8_e5m2. Call it to cast, or index it for the type of an array."""
float8_e8m0fnu: Float
"""The type float8_e8m0fnu. Call it to cast, or index it for the type of an array."""
i1: Integer
"""The type int8. Call it to cast, or index it for the type of an array."""
i2: Integer
"""The type int16. Call it to cast, or index it for the type of an array."""
i4: Integer
"""The type int32. Call it to cast, or index it for the type of an array."""
i8: Integer
"""The type int64. Call it to cast, or index it for the type of an array."""
int16: Integer
"""The type int16. Call it to cast, or index it for the type of an array."""
int32: Integer
"""The type int32. Call it to cast, or index it for the type of an array."""
int64: Integer
"""The type int64. Call it to cast, or index it for the type of an array."""
int8: Integer
"""The type int8. Call it to cast, or index it for the type of an array."""
int_: Integer
"""The type int64. Call it to cast, or index it for the type of an array."""
intc: Integer
"""The type int32. Call it to cast, or index it for the type of an array."""
intp: Integer
"""The type int64. Call it to cast, or index it for the type of an array."""
long_: Integer
"""The type int64. Call it to cast, or index it for the type of an array."""
longlong: Integer
"""The type int64. Call it to cast, or index it for the type of an array."""
none: NoneType
"""The type none."""
short: Integer
"""The type int16. Call it to cast, or index it for the type of an array."""
size_t: Integer
"""The type uint64. Call it to cast, or index it for the type of an array."""
ssize_t: Integer
"""The type int64. Call it to cast, or index it for the type of an array."""
tensor_map: TensorMap
"""The type tensor_map."""
u1: Integer
"""The type uint8. Call it to cast, or index it for the type of an array."""
u2: Integer
"""The type uint16. Call it to cast, or index it for the type of an array."""
u4: Integer
"""The type uint32. Call it to cast, or index it for the type of an array."""
u8: Integer
"""The type uint64. Call it to cast, or index it for the type of an array."""
uchar: Integer
"""The type uint8. Call it to cast, or index it for the type of an array."""
uint: Integer
"""The type uint64. Call it to cast, or index it for the type of an array."""
uint16: Integer
"""The type uint16. Call it to cast, or index it for the type of an array."""
uint32: Integer
"""The type uint32. Call it to cast, or index it for the type of an array."""
uint64: Integer
"""The type uint64. Call it to cast, or index it for the type of an array."""
uint8: Integer
"""The type uint8. Call it to cast, or index it for the type of an array."""
uintc: Integer
"""The type uint32. Call it to cast, or index it for the type of an array."""
uintp: Integer
"""The type uint64. Call it to cast, or index it for the type of an array."""
ulong: Integer
"""The type uint64. Call it to cast, or index it for the type of an array."""
ulonglong: Integer
"""The type uint64. Call it to cast, or index it for the type of an array."""
ushort: Integer
"""The type uint16. Call it to cast, or index it for the type of an array."""
void: NoneType
"""The type none."""
voidptr: CPointer
"""The type void*."""
weak_complex: Complex
"""The type weak complex128. Call it to cast, or index it for the type of an array."""
weak_float: Float
"""The type weak float64. Call it to cast, or index it for the type of an array."""
weak_int: Integer
"""The type weak int64. Call it to cast, or index it for the type of an array."""
__all__ = [
    "Array",
    "Boolean",
    "CPointer",
    "CharSeq",
    "Complex",
    "Constant",
    "EnumMember",
    "Float",
    "Integer",
    "NPDatetime",
    "NPTimedelta",
    "NamedTuple",
    "NoneType",
    "Number",
    "Optional",
    "Record",
    "Scalar",
    "Signature",
    "TensorMap",
    "Tuple",
    "Type",
    "UniTuple",
    "UnicodeCharSeq",
    "b1",
    "bfloat16",
    "bool_",
    "boolean",
    "byte",
    "c8",
    "c16",
    "char",
    "complex64",
    "complex128",
    "double",
    "f2",
    "f4",
    "f8",
    "float8_e4m3fn",
    "float8_e5m2",
    "float8_e8m0fnu",
    "float16",
    "float32",
    "float64",
    "from_dtype",
    "i1",
    "i2",
    "i4",
    "i8",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_",
    "intc",
    "intp",
    "long_",
    "longlong",
    "none",
    "optional",
    "short",
    "size_t",
    "ssize_t",
    "tensor_map",
    "u1",
    "u2",
    "u4",
    "u8",
    "uchar",
    "uint",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "uintc",
    "uintp",
    "ulong",
    "ulonglong",
    "ushort",
    "void",
    "voidptr",
    "weak_complex",
    "weak_float",
    "weak_int",
]
