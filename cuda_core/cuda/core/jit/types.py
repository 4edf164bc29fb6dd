"""The types of values in kernels, under numba's names.

``float32[:, ::1]`` is an array type, and ``void(float32[:], int64)`` is a signature. Types are
interned: two that are equal are the same object.
"""

from __future__ import annotations

import enum
import math
import threading
import weakref
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

MAX_DIMENSIONS = 32
_MAX_LEAVES = 2**16

_interned: weakref.WeakValueDictionary[tuple, Any] = weakref.WeakValueDictionary()
_interning = threading.Lock()


class Type:
    """Base of all types."""

    name: str
    _fields: dict[str, Any]
    #: How many values it holds through all levels, and how many levels of tuples there are.
    _leaves, _depth = 1, 0

    @classmethod
    def _intern(cls, name: str, key: object = None, /, **fields: Any) -> Self:
        """Return the one instance with these fields, which are the constructor's arguments."""
        key = (cls, *fields.values()) if key is None else (cls, key)
        found = _interned.get(key)
        if found is None:
            made = object.__new__(cls)
            vars(made).update(fields, name=name, _fields=fields)
            with _interning:
                found = _interned.setdefault(key, made)
        return found

    def __reduce__(self) -> tuple:
        return type(self), tuple(self._fields.values())

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *args: Any) -> Any:
        from cuda.core.jit._typing.typeof import as_type

        return Signature(self, tuple(as_type(arg) for arg in args))

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> Array:
        axes = axes if isinstance(axes, tuple) else (axes,)
        if not all(isinstance(a, slice) and a in (slice(None), np.s_[::1]) for a in axes):
            raise TypeError(f"each axis of an array type is ':' or '::1', got {axes!r}")
        dense = [i for i, axis in enumerate(axes) if axis.step]
        if dense not in ([], [0], [len(axes) - 1]):
            raise TypeError("only the first or the last axis of an array type can be '::1'")
        return Array(self, len(axes), "A" if not dense else "C" if axes[-1].step else "F")

    # Without this, iterating over a type would call __getitem__ with 0, 1, ...
    __iter__ = None


class Scalar(Type):
    """A number or a boolean. ``kind`` is NumPy's: one of b, i, u, f, c.

    A weak type is that of a Python number under ``literals="weak"``.
    """

    dtype: np.dtype
    weak: bool
    kind: str
    itemsize: int
    bitwidth: int
    strong: Scalar
    _codes: tuple[str, ...] = ()

    def __new__(cls, dtype: Any, weak: bool = False) -> Self:
        dtype = np.dtype(dtype)
        if dtype.str[1:] not in cls._codes or not dtype.isnative:
            raise TypeError(f"{dtype} is no {cls.__name__} type of kernels: use from_dtype()")
        self = cls._intern("weak " * weak + dtype.name, dtype=dtype, weak=weak)
        self.kind, self.itemsize, self.bitwidth = dtype.kind, dtype.itemsize, 8 * dtype.itemsize
        self.strong = cls(dtype) if weak else self
        return self

    @property
    def alignment(self) -> int:
        return self.dtype.alignment

    def __call__(self, *args: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], int | float | complex | np.generic | np.ndarray):
            return self.dtype.type(args[0])
        return super().__call__(*args)


class Boolean(Scalar):
    """The type of True and False."""

    _codes = ("b1",)


class Number(Scalar):
    """Base of the numeric types."""


class Integer(Number):
    """A signed or unsigned integer of 8 to 64 bits."""

    _codes = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")

    @property
    def signed(self) -> bool:
        return self.kind == "i"

    @property
    def minval(self) -> int:
        return -(1 << self.bitwidth - 1) if self.kind == "i" else 0

    @property
    def maxval(self) -> int:
        return (1 << self.bitwidth - (self.kind == "i")) - 1


class Float(Number):
    """An IEEE 754 number of 16, 32 or 64 bits."""

    _codes = ("f2", "f4", "f8")


class Complex(Number):
    """A pair of float32 or of float64."""

    _codes = ("c8", "c16")

    @property
    def underlying_float(self) -> Float:
        return Float(f"f{self.itemsize // 2}", self.weak)


class Record(Type):
    """An element of a NumPy structured array. A value of this type refers to the element."""

    dtype: np.dtype
    aligned: bool

    def __new__(cls, dtype: np.dtype, aligned: bool = True) -> Self:
        if not (isinstance(dtype, np.dtype) and dtype.names and dtype.itemsize) or dtype.hasobject:
            raise TypeError(f"expected a structured dtype that holds no objects, got {dtype!r}")
        name = "unaligned " * (not aligned) + f"Record({dtype})"
        return cls._intern(name, dtype=dtype, aligned=aligned)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def alignment(self) -> int:
        """What kernels assume of an aligned record's address. NumPy says 1 if it is packed."""
        fields = [self.dtype[name].base for name in self.dtype.names or ()]
        widest = max(Record(f).alignment if f.names else f.alignment for f in fields)
        return math.gcd(widest, self.itemsize)


class Array(Type):
    """An array whose layout is "C", "F" or "A" (any strides).

    ``aligned`` says that every element lies at a multiple of ``dtype.alignment``. ``owned``
    marks an array that may have been allocated in device code, and so is reference-counted.
    """

    dtype: Scalar | Record
    ndim: int
    layout: str
    readonly: bool
    aligned: bool
    owned: bool

    def __new__(
        cls,
        dtype: Type,
        ndim: int,
        layout: str,
        readonly: bool = False,
        aligned: bool = True,
        owned: bool = False,
    ) -> Self:
        if not isinstance(dtype, Scalar | Record):
            raise TypeError(f"an array holds numbers, booleans or records, got {dtype!r}")
        if not isinstance(ndim, int) or not 0 <= ndim <= MAX_DIMENSIONS:
            raise TypeError(f"an array has 0 to {MAX_DIMENSIONS} dimensions, got {ndim!r}")
        if layout not in ("C", "F", "A"):
            raise TypeError(f"an array's layout is 'C', 'F' or 'A', got {layout!r}")
        if ndim == 0 or (ndim == 1 and layout == "F"):
            layout = "C"
        dtype = dtype.strong if isinstance(dtype, Scalar) else dtype
        readonly, aligned, owned = bool(readonly), bool(aligned), bool(owned)
        marks = "readonly " * readonly + "unaligned " * (not aligned) + "owned " * owned
        return cls._intern(
            f"{marks}array({dtype}, {ndim}d, {layout})",
            dtype=dtype,
            ndim=ndim,
            layout=layout,
            readonly=readonly,
            aligned=aligned,
            owned=owned,
        )

    def copy(self, **changes: Any) -> Array:
        """Return this type with some of the constructor's arguments changed."""
        return Array(**{**self._fields, **changes})


class Tuple(Type):
    """A tuple with a type for each item. ``cls`` is the class of a named tuple."""

    types: tuple[Type, ...]
    cls: Any

    def __new__(tuple_class, types: Any, cls: type | None = None) -> Self:
        types = tuple(types)
        if not all(isinstance(item, Type) for item in types):
            raise TypeError(f"a tuple type is made of types, got {types!r}")
        if cls is not None and not (isinstance(cls, type) and hasattr(cls, "_fields")):
            raise TypeError(f"expected the class of a named tuple, got {cls!r}")
        leaves = sum(t._leaves for t in types)
        if leaves > _MAX_LEAVES:
            raise TypeError(f"a tuple type holds at most {_MAX_LEAVES} values, got {leaves}")
        name = f"{cls.__name__ if cls else 'Tuple'}({', '.join(t.name for t in types)})"
        self = tuple_class._intern(name, types=types, cls=cls)
        self._leaves, self._depth = leaves or 1, 1 + max((t._depth for t in types), default=0)
        return self

    def __len__(self) -> int:
        return len(self.types)


def UniTuple(dtype: Type, count: int) -> Tuple:
    """Return the type of a tuple of ``count`` items of one type."""
    if not isinstance(count, int) or not 0 <= count <= 4096:
        raise TypeError(f"a tuple type has 0 to 4096 items, got {count!r}")
    return Tuple([dtype] * count)


def NamedTuple(types: Any, cls: type) -> Tuple:
    """Return the type of the named tuple ``cls`` with items of these types."""
    return Tuple(types, cls)


class CPointer(Type):
    """A C pointer. It can be indexed, and has no length."""

    dtype: Type

    def __new__(cls, dtype: Type) -> Self:
        if not isinstance(dtype, Scalar | Record | CPointer | NoneType):
            raise TypeError(f"a pointer points to a number, a record or a pointer, got {dtype!r}")
        return cls._intern("void*" if isinstance(dtype, NoneType) else f"{dtype}*", dtype=dtype)


class NoneType(Type):
    """The type of None, and the result of a function that returns nothing."""

    def __new__(cls) -> Self:
        return cls._intern("none")


class Optional(Type):
    """A value of ``type``, or None."""

    type: Type

    def __new__(cls, type: Type) -> Self:
        if not isinstance(type, Type):
            raise TypeError(f"expected a type, got {type!r}")
        self = cls._intern(f"Optional({type})", type=type)
        self._leaves, self._depth = type._leaves, type._depth
        return self


class EnumMember(Type):
    """A member of the enumeration ``cls``, whose values all have the type ``dtype``."""

    cls: Any
    dtype: Scalar

    def __new__(member_class, cls: type, dtype: Scalar) -> Self:
        if not isinstance(cls, enum.EnumType) or not isinstance(dtype, Scalar):
            raise TypeError(f"expected an enumeration and a number type, got {cls!r} and {dtype!r}")
        return member_class._intern(f"Enum<{dtype}>({cls.__name__})", cls=cls, dtype=dtype)


class Constant(Type):
    """One Python object that is known when compiling: a string, dtype, function, module..."""

    value: Any

    def __new__(cls, value: object) -> Self:
        if isinstance(value, str):
            return cls._intern(f"str {value[:40]!r}", (type(value), value), value=value)
        name = repr(value) if isinstance(value, Type) else getattr(value, "__name__", "")
        name = value._name_ if isinstance(value, enum.Enum) else name
        return cls._intern(f"{type(value).__name__} {name}".strip(), id(value), value=value)


@dataclass(frozen=True)
class Signature:
    """The types of a function's arguments, and of its result (None if it is to be inferred)."""

    return_type: Type | None
    args: tuple[Type, ...]

    def __repr__(self) -> str:
        result = "" if self.return_type is None else self.return_type
        return f"{result}({', '.join(map(repr, self.args))})"


boolean = bool_ = b1 = Boolean("?")
int8 = i1 = char = Integer("i1")
int16 = i2 = short = Integer("i2")
int32 = i4 = intc = Integer("i4")
int64 = i8 = intp = int_ = long_ = longlong = ssize_t = Integer("i8")
uint8 = u1 = byte = uchar = Integer("u1")
uint16 = u2 = ushort = Integer("u2")
uint32 = u4 = uintc = Integer("u4")
uint64 = u8 = uintp = uint = ulong = ulonglong = size_t = Integer("u8")
float16 = f2 = Float("f2")
float32 = f4 = Float("f4")
float64 = f8 = double = Float("f8")
complex64 = c8 = Complex("c8")
complex128 = c16 = Complex("c16")
void = none = NoneType()
voidptr = CPointer(void)
optional = Optional

weak_int = Integer("i8", weak=True)
weak_float = Float("f8", weak=True)
weak_complex = Complex("c16", weak=True)

_SCALARS: dict[np.dtype, Scalar] = {
    t.dtype: t for t in (b1, i1, i2, i4, i8, u1, u2, u4, u8, f2, f4, f8, c8, c16)
}


def from_dtype(dtype: Any) -> Scalar | Record:
    """Return the type of the elements of an array with this NumPy dtype."""
    dtype = np.dtype(dtype)
    if dtype in _SCALARS:
        return _SCALARS[dtype]
    if dtype.names and dtype.itemsize and not dtype.hasobject:
        return Record(dtype)
    raise TypeError(
        f"kernels cannot use the dtype {dtype}: convert the data to booleans, integers, floats "
        "or complex numbers in native byte order, or to records of those"
    )


__all__ = [
    name
    for name, value in list(globals().items())
    if name[0] != "_" and getattr(value, "__module__", "") == __name__
]
