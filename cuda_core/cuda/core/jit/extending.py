"""Adds functions, types, operators and kinds of argument to the kernel language.

A registration lasts as long as the process, and applies to kernels that are compiled after it.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from cuda.core.jit._language import overloads
from cuda.core.jit._typing import structs
from cuda.core.jit._typing.protocol import Type
from cuda.core.jit._typing.structs import StructType
from cuda.core.jit._typing.typeof import CONVERTERS

__all__ = [
    "StructType",
    "overload",
    "overload_attribute",
    "overload_method",
    "register_argument",
    "register_struct",
]

_F = TypeVar("_F", bound=Callable[..., Any])
_C = TypeVar("_C", bound=type)

#: A launch reads these before it looks for a converter.
_TAKEN_AS_THEY_ARE = (int, float, complex, str, tuple, enum.Enum, np.generic, type, Type)


def _decorator(make: Callable[[Any], None]) -> Callable[[_F], _F]:
    def register(function: _F) -> _F:
        if not callable(function):
            raise TypeError(f"expected a function to decorate, got {function!r:.80}")
        make(function)
        return function

    return register


def overload(function: Callable[..., Any]) -> Callable[[_F], _F]:
    """Say what a call of `function` does in kernels. For an operator, give ``operator``'s function.

    The decorated function gets the type of each argument. It returns what to call with the
    arguments themselves: a Python function, a device function or an intrinsic. If it returns None
    or raises, the overload before it is tried.
    """
    if not callable(function):
        raise TypeError(f"expected a function such as operator.add, got {function!r:.80}")
    return _decorator(lambda choose: overloads.add(overloads.Overload(choose, function)))


def _member(owner: Any, name: str, is_method: bool) -> Callable[[_F], _F]:
    is_class = isinstance(owner, type) and (
        issubclass(owner, Type | enum.Enum) or structs.is_struct_class(owner) or _is_named(owner)
    )
    if not (is_class or isinstance(owner, Type)):
        raise TypeError(
            "expected a type such as float32, a class of types such as types.Array, or the class "
            f"of a struct, a named tuple or an enum, got {owner!r:.80}"
        )
    if not (isinstance(name, str) and name.isidentifier()):
        raise TypeError(f"expected the name of an attribute, got {name!r:.80}")
    return _decorator(lambda f: overloads.add(overloads.Overload(f, owner, name, is_method)))


def _is_named(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def overload_method(owner: Any, name: str) -> Callable[[_F], _F]:
    """As :func:`overload`, for a method. The object is the first argument.

    `owner` is a type such as ``float32``, a class of types such as ``types.Array``, or the class
    of a struct, a named tuple or an enum.
    """
    return _member(owner, name, is_method=True)


def overload_attribute(owner: Any, name: str) -> Callable[[_F], _F]:
    """As :func:`overload_method`, for an attribute that can be read."""
    return _member(owner, name, is_method=False)


def _require_new(cls: Any) -> None:
    if not isinstance(cls, type):
        raise TypeError(f"expected a class, got {cls!r:.80}")
    is_ours = cls.__module__.startswith("cuda.core.jit.")
    if issubclass(cls, _TAKEN_AS_THEY_ARE) or cls.__module__ in ("builtins", "numpy") or is_ours:
        raise TypeError(f"kernels have their own rules for {cls.__name__}: wrap it in a class")


def register_struct(cls: _C, fields: Iterable[str]) -> _C:
    """Let kernels take, make and return objects of exactly this class, as they do a dataclass's.

    `fields` names the attributes that are an object's state. Its ``__init__``, methods, properties
    and operators are compiled as device functions. Returns `cls`.
    """
    _require_new(cls)
    names = tuple(fields) if isinstance(fields, Iterable) and not isinstance(fields, str) else None
    if names is None or not all(isinstance(name, str) and name.isidentifier() for name in names):
        raise TypeError(f"expected the names of the fields, like ['x', 'y'], got {fields!r:.80}")
    if len(set(names)) < len(names):
        raise ValueError(f"each field must be named once, got {names}")
    if structs.is_struct_class(cls) and structs.field_names(cls) != names:
        raise ValueError(f"{cls.__name__} has the fields {structs.field_names(cls)} already")
    structs.require_struct(cls, names)
    structs.REGISTERED[cls] = names
    return cls


def register_argument(cls: type) -> Callable[[_F], _F]:
    """Let kernels take objects of exactly this class, as arguments, fields and globals.

    The decorated function gets such an object at each launch, maybe more than once, and returns
    what the kernel gets in its place: an array, a number, a struct, or a tuple of those.
    """
    _require_new(cls)
    return _decorator(lambda convert: CONVERTERS.__setitem__(cls, convert))
