"""The types that are no numbers: arrays and their kin, tuples, optionals and constants."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeGuard

import numpy as np

from cuda.core.jit._typing import numba_objects
from cuda.core.jit._typing.formats import MAX_STRING_BYTES, format_of, format_of_class
from cuda.core.jit._typing.numbers import Integer, Scalar, boolean, int64, scalar_type
from cuda.core.jit._typing.protocol import (
    EXACT,
    NEVER,
    SAFE,
    UNSAFE,
    WIDER,
    Aggregate,
    Conflict,
    Part,
    Type,
    cost,
    join,
    map_items,
    total_cost,
)
from cuda.core.jit.errors import TypingError

MAX_DIMENSIONS = 32
_MAX_LEAVES = 2**16

#: The class of a tuple type that stands for a list.
LIST = type("list", (tuple,), {"_fields": ()})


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

    def _key(self) -> object:
        return numba_objects.element_name(self.dtype)

    def _parts(self) -> Iterable[Part]:
        return [Part("data", CPointer(Record(self.dtype)))]

    def _join(self, other: Type) -> Type | None:
        return Record(self.dtype, aligned=False) if self._cost_as(other) == EXACT else None

    def _cost_as(self, wanted: Type) -> int:
        return EXACT if isinstance(wanted, Record) and wanted.dtype == self.dtype else NEVER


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

    def _key(self) -> object:
        return self.dtype, self.ndim, self.layout, not self.readonly, self.aligned

    def _parts(self) -> Iterable[Part]:
        yield Part("data", CPointer(self.dtype))
        for role in ("shape", "stride") if self.layout == "A" else ("shape",):
            yield from (Part(role, int64, axis) for axis in range(self.ndim))
        if self.owned:
            yield Part("owner", OWNER)

    def _is_like(self, other: Type) -> TypeGuard[Array]:
        return isinstance(other, Array) and (other.dtype, other.ndim) == (self.dtype, self.ndim)

    def _join(self, other: Type) -> Type | None:
        if not self._is_like(other):
            return None
        return self.copy(
            layout=self.layout if self.layout == other.layout else "A",
            readonly=self.readonly or other.readonly,
            aligned=self.aligned and other.aligned,
            owned=self.owned or other.owned,
        )

    def _cost_as(self, wanted: Type) -> int:
        if not self._is_like(wanted) or wanted.layout not in ("A", self.layout):
            return NEVER
        return EXACT if wanted.layout == self.layout else WIDER


class Tuple(Aggregate):
    """A tuple with a type for each item. ``cls`` is the class of a named tuple."""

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

    def _key(self) -> object:
        if len(set(self.types)) == 1:
            return *filter(None, [self.cls]), self.types[0], len(self)
        return (self.cls, self.types) if self.cls else self.types

    def _with_types(self, types: Iterable[Type]) -> Tuple:
        return Tuple(types, self.cls)

    def _is_like(self, other: Type) -> TypeGuard[Tuple]:
        if not isinstance(other, Tuple) or len(other) != len(self):
            return False
        return other.cls is self.cls or {self.cls, other.cls} == {None, LIST}

    def _join(self, other: Type) -> Type | None:
        # A list on one path makes it a list, which is the one that allows less.
        return None if getattr(other, "cls", None) and not self.cls else super()._join(other)

    def _cost_as(self, wanted: Type) -> int:
        return total_cost(self.types, wanted.types) if isinstance(wanted, Tuple) else NEVER


def UniTuple(dtype: Type, count: int) -> Tuple:
    """Return the type of a tuple of ``count`` items of one type."""
    if not isinstance(count, int) or not 0 <= count <= 4096:
        raise TypeError(f"a tuple type has 0 to 4096 items, got {count!r}")
    return Tuple([dtype] * count)


def NamedTuple(types: Any, cls: type) -> Tuple:
    """Return the type of the named tuple ``cls`` with items of these types."""
    return Tuple(types, cls)


#: By NVVM's number for each. That of a cluster is the shared memory of any of its blocks.
_ADDRESS_SPACES = {1: "global", 3: "shared", 4: "constant", 5: "local", 7: "cluster"}


class CPointer(Type):
    """A C pointer. It can be indexed, and has no length.

    With ``addrspace`` it points only into "global", "shared", "cluster", "constant" or "local"
    memory.
    """

    dtype: Type
    addrspace: str | None = None
    _is_machine = True

    def __new__(cls, dtype: Type, addrspace: str | int | None = None) -> Self:
        if not isinstance(dtype, Scalar | Record | CPointer | NoneType):
            raise TypeError(f"a pointer points to a number, a record or a pointer, got {dtype!r}")
        name = "void*" if isinstance(dtype, NoneType) else f"{dtype}*"
        if addrspace is None:
            return cls._intern(name, dtype=dtype)
        space = _ADDRESS_SPACES.get(addrspace) if type(addrspace) is int else addrspace
        if space not in _ADDRESS_SPACES.values():
            known = ", ".join(map(repr, _ADDRESS_SPACES.values()))
            raise ValueError(f"addrspace is one of {known}, got {addrspace!r}")
        return cls._intern(f"{name} in {space}", dtype=dtype, addrspace=space)

    def _join(self, other: Type) -> Type | None:
        is_like = isinstance(other, CPointer) and other.dtype is self.dtype
        return CPointer(self.dtype) if is_like else None

    def _key(self) -> object:
        return self.name if self.dtype is none else (self.dtype, self.addrspace)

    def _cost_from(self, given: Type) -> int:
        spaces = getattr(given, "addrspace", None), self.addrspace
        if all(spaces) and spaces[0] != spaces[1] and spaces != ("shared", "cluster"):
            return NEVER
        if isinstance(given, Array | CPointer):
            return SAFE if self.dtype in (given.dtype, none) else NEVER
        is_address = given is none or (isinstance(given, Integer) and given.itemsize == 8)
        return 2 * UNSAFE - 1 if is_address else NEVER  # after any number that it could be


class NoneType(Type):
    """The type of None, and the result of a function that returns nothing."""

    def __new__(cls) -> Self:
        return cls._intern("none")

    def _join(self, other: Type) -> Type:
        return other if isinstance(other, Optional) else Optional(other)


class Optional(Type):
    """A value of ``type``, or None."""

    type: Type

    def __new__(cls, type: Type) -> Self:
        if not isinstance(type, Type):
            raise TypeError(f"expected a type, got {type!r}")
        self = cls._intern(f"Optional({type})", type=type)
        self._leaves, self._depth = type._leaves, type._depth
        return self

    def _key(self) -> object:
        return self.type

    def _parts(self) -> Iterable[Part]:
        return Part("present", boolean), Part("value", self.type)

    def _join(self, other: Type) -> Type | None:
        other = other.type if isinstance(other, Optional) else other
        inner = self.type if other is none else join(self.type, other)
        return None if isinstance(inner, Conflict) else Optional(inner)

    def _cost_as(self, wanted: Type) -> int:
        return cost(self.type, wanted)

    def _cost_from(self, given: Type) -> int:
        return WIDER + (EXACT if given is none else cost(given, self.type))


class EnumMember(Type):
    """A member of the enumeration ``cls``, whose values all have the type ``dtype``."""

    cls: Any
    dtype: Scalar

    def __new__(member_class, cls: type, dtype: Scalar) -> Self:
        if not isinstance(cls, enum.EnumType) or not isinstance(dtype, Scalar):
            raise TypeError(f"expected an enumeration and a number type, got {cls!r} and {dtype!r}")
        return member_class._intern(f"Enum<{dtype}>({cls.__name__})", cls=cls, dtype=dtype)

    def _key(self) -> object:
        return self.cls, self.dtype

    def _parts(self) -> Iterable[Part]:
        return [Part("value", self.dtype)]

    def _join(self, other: Type) -> Type | None:
        return None if as_number(self) is self else self.dtype._join(as_number(other))

    def _cost_as(self, wanted: Type) -> int:
        return NEVER if as_number(self) is self else WIDER + cost(self.dtype, wanted)


class Constant(Type):
    """One Python object that is known when compiling: a string, dtype, function, module..."""

    value: Any

    def __new__(cls, value: object) -> Self:
        if isinstance(value, str):
            return cls._intern(f"str {value[:40]!r}", (type(value), value), value=value)
        name = repr(value) if isinstance(value, Type) else getattr(value, "__name__", "")
        name = value._name_ if isinstance(value, enum.Enum) else name
        return cls._intern(f"{type(value).__name__} {name}".strip(), id(value), value=value)

    def _key(self) -> object:
        return self.value if isinstance(self.value, Type | str) else id(self.value)

    def _cost_as(self, wanted: Type) -> int:
        """A class such as ``np.int32`` and its dtype can be passed for each other."""
        named = _named_element(self)
        return EXACT if named is not None and named is _named_element(wanted) else NEVER


def _named_element(t: Type) -> Type | None:
    value = getattr(t, "value", None)
    if isinstance(value, type):
        row = format_of_class(value)
        return scalar_type(row) if row else None
    return value if isinstance(value, Type) else None


class _Owner(Type):
    _is_machine = True

    def __new__(cls) -> Self:
        return cls._intern("owner")


#: A counted reference to an allocation, or null.
OWNER = _Owner()


none = NoneType()


def from_dtype(dtype: Any) -> Scalar | Record:
    """Return the type of the elements of an array with this NumPy dtype."""
    if isinstance(dtype, Scalar):
        return dtype.strong
    if row := format_of(dtype):
        return scalar_type(row)
    dtype = np.dtype(dtype)
    if dtype.names and dtype.itemsize and not dtype.hasobject:
        return Record(dtype)
    raise TypeError(
        f"kernels cannot use the dtype {dtype}: convert the data to booleans, integers, floats, "
        f"complex numbers, times or strings of 1 to {MAX_STRING_BYTES} bytes, in native byte "
        "order, or to records of those"
    )


def as_number(t: Type) -> Type:
    """Return the type of its value for a member of an IntEnum or its kin; any other as it is."""
    is_number = isinstance(t, EnumMember) and t.cls._member_type_ is not object
    return t.dtype if is_number else t  # type: ignore[attr-defined]


def declarable(t: Type) -> Type:
    """Return the type as a signature would give it."""
    if isinstance(t, Tuple):
        return Tuple(map(declarable, t.types), None if t.cls is LIST else t.cls)
    return t.strong if isinstance(t, Scalar) else as_number(t)


def as_foreign(t: Type) -> Type:
    """Return the type that a value has to and from C++: any array has strides and an owner."""
    return map_items(t, lambda t: t.copy(layout="A", owned=True) if isinstance(t, Array) else t)


def foreign_items(t: Type) -> Iterator[Type]:
    """Yield the type of each C parameter that an argument of this type takes."""
    if isinstance(t, Aggregate) and not t._is_internal:
        for item in t.types:
            yield from foreign_items(item)
    elif isinstance(t, Scalar | CPointer | Record | Array | EnumMember):
        yield t
    elif t is not none:
        raise TypingError(f"a value of type {t} cannot be passed to or from CUDA C++")
