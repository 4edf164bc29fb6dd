"""Structs: dataclasses, and classes whose fields were registered. A value is its fields."""

from __future__ import annotations

import abc
import dataclasses
import inspect
import operator
from collections.abc import Callable, Iterable
from types import MemberDescriptorType
from typing import Any, Self, TypeGuard

from cuda.core.jit._typing.protocol import Aggregate, Type

MISSING: Any = object()
MAX_VALUES = 4096

#: The fields of classes that are no dataclasses.
REGISTERED: dict[type, tuple[str, ...]] = {}
#: Attributes that arguments have had beside their fields. hasattr must not deny them.
UNDECLARED: set[tuple[type, str]] = set()

#: Special methods that change what making an object, or naming its attribute, means.
_INTERCEPTING = ("__new__", "__getattr__", "__getattribute__", "__setattr__", "__del__")
#: An object with one of these is an array or a device function, whatever else it is.
_OTHER_PROTOCOLS = ("__dlpack__", "__cuda_array_interface__", "__array_interface__", "py_func")
_HEAP_TYPE = 1 << 9


class StructType(Aggregate):
    """The type of a dataclass, or of a class given to :func:`register_struct`.

    Attributes:
        cls: The class.
        types: The type of each field, in the order of their declaration.
    """

    __module__ = "cuda.core.jit.extending"

    cls: Any

    def __new__(struct_class, cls: type, types: Iterable[Type]) -> Self:
        names, types = field_names(cls), tuple(types)
        if len(types) != len(names) or not all(isinstance(t, Type) for t in types):
            raise TypeError(f"expected a type for each of the fields {names}, got {types!r}")
        leaves = sum(t._leaves for t in types)
        if leaves > MAX_VALUES:
            raise TypeError(f"a struct holds at most {MAX_VALUES} values, got {leaves}")
        fields = ", ".join(f"{name}={t}" for name, t in zip(names, types, strict=True))
        self = struct_class._intern(f"{cls.__name__}({fields})", cls=cls, types=types)
        self._leaves, self._depth = leaves or 1, 1 + max((t._depth for t in types), default=0)
        return self

    @property
    def fields(self) -> dict[str, Type]:
        """The type of each field, by name."""
        return dict(zip(field_names(self.cls), self.types, strict=True))

    def _with_types(self, types: Iterable[Type]) -> StructType:
        return type(self)(self.cls, types)

    def _is_like(self, other: Type) -> TypeGuard[StructType]:
        return isinstance(other, StructType) and type(other) is type(self) and other.cls is self.cls


def is_struct_class(cls: object) -> bool:
    """Say whether the class declares fields. ``require_struct`` says if kernels can model it."""
    return isinstance(cls, type) and (cls in REGISTERED or dataclasses.is_dataclass(cls))


def is_struct(value: object) -> bool:
    """Say whether the object is passed as its fields."""
    cls = type(value)
    if cls in REGISTERED:
        return True
    is_plain = is_struct_class(cls) and _builtin_base(cls) is None
    return is_plain and not any(hasattr(value, name) for name in _OTHER_PROTOCOLS)


def field_names(cls: type) -> tuple[str, ...]:
    if not is_struct_class(cls):
        raise TypeError(f"expected a dataclass, or a class given to register_struct, got {cls!r}")
    if cls in REGISTERED:
        return REGISTERED[cls]
    return tuple(field.name for field in dataclasses.fields(cls))


def is_frozen(cls: type) -> bool:
    return is_generated(member(cls, "__setattr__"))


def member(cls: type, name: str, after: type | None = None) -> Any:
    """Return what the class, or the first of its bases to do so, defines; or MISSING."""
    bases = cls.__mro__[cls.__mro__.index(after) + 1 :] if after else cls.__mro__
    return next((vars(base)[name] for base in bases if name in vars(base)), MISSING)


def is_generated(function: object) -> bool:
    """Say whether ``@dataclass`` wrote this method."""
    return inspect.isfunction(function) and function.__code__.co_qualname.startswith("__create_fn_")


def generator_of(cls: type, function: Any) -> Any:
    """Return the base of ``cls`` that ``@dataclass`` wrote this method for, if there is one."""
    return next((c for c in cls.__mro__ if vars(c).get(function.__name__) is function), None)


def class_default(cls: type, name: str) -> Any:
    """Return what a field reads as until it is assigned, or MISSING."""
    found = member(cls, name)
    return MISSING if isinstance(found, MemberDescriptorType) else found


def _builtin_base(cls: type) -> type | None:
    return next((base for base in cls.__mro__[:-1] if not base.__flags__ & _HEAP_TYPE), None)


def require_struct(cls: type, names: Iterable[str]) -> None:
    """Raise TypeError unless an object of this class is these fields, and nothing more."""
    subject = f"kernels cannot use {cls.__name__} as a struct"
    if base := _builtin_base(cls):
        raise TypeError(f"{subject}, since it is also a {base.__name__}: make that a field")
    if member(type(cls), "__call__") is not member(abc.ABCMeta, "__call__"):
        raise TypeError(f"{subject}, since its metaclass has a __call__: use a plain class")
    for name in _INTERCEPTING:
        found = member(cls, name)
        if found is not member(object, name) and not is_generated(found):
            raise TypeError(f"{subject}, since they do not run its {name}: use a property")
    for name in names:
        if hasattr(type(class_default(cls, name)), "__set__"):
            raise TypeError(f"{subject}, since its field {name} is a descriptor: rename one")


def field_reader(cls: type) -> Callable[[Any], tuple[Any, ...]]:
    """Return a function that gives the fields of an object."""
    names = field_names(cls)
    require_struct(cls, names)
    declared, has_dict = frozenset(names), bool(cls.__dictoffset__)
    # For one name, attrgetter would give no tuple.
    get = operator.attrgetter(*names, "__class__", "__class__")
    count = len(names)

    def read(value: Any) -> tuple[Any, ...]:
        if has_dict and not declared.issuperset(value.__dict__):
            _require_nothing_hidden(cls, value.__dict__.keys() - declared)
        try:
            return get(value)[:count]
        except AttributeError as error:
            raise TypeError(f"this {cls.__name__} has no value for {error.name}: set it") from None

    return read


def _require_nothing_hidden(cls: type, names: Iterable[str]) -> None:
    """A kernel would read the class's attribute in place of the object's."""
    for name in names:
        UNDECLARED.add((cls, name))
        found = member(cls, name)
        if found is not MISSING and type(found).__name__ != "cached_property":
            raise TypeError(
                f"this {cls.__name__} has its own {name}, which is no field: declare it"
            )
