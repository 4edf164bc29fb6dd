"""Argument checks that many modules share."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from enum import Enum
from typing import Any, TypeVar

T = TypeVar("T")
E = TypeVar("E", bound=Enum)


def as_options(kind: type[T], options: object) -> T:
    """Return `options` as a `kind`. It may be one, a dict of its fields, or None."""
    if isinstance(options, kind):
        return options
    if options is None:
        return kind()
    if isinstance(options, Mapping):
        return kind(**options)
    raise TypeError(f"options must be a {kind.__name__} or a dict, got {type(options).__name__}")


def is_integer(value: object) -> bool:
    """Say whether `value` is a Python or NumPy integer. A bool is not."""
    if type(value).__name__ in ("bool", "bool_"):
        return False
    try:
        operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        return False
    return True


def as_int(value: Any, what: str, low: int = 0, high: int = 2**31 - 1) -> int:
    """Return `value` as an int from `low` to `high`."""
    if not is_integer(value):
        raise TypeError(f"{what} must be an integer, got {type(value).__name__}")
    number = operator.index(value)
    if not low <= number <= high:
        raise ValueError(f"{what} must be from {low} to {high}, got {number}")
    return number


def is_bindings_object(value: object) -> bool:
    """Say whether `value` comes from cuda-bindings, without importing that."""
    return type(value).__module__.startswith("cuda.bindings")


def as_address(value: Any, what: str) -> int:
    """Return the address in an integer or in a handle of cuda-bindings."""
    if is_bindings_object(value) and hasattr(value, "__int__"):
        value = int(value)
    return as_int(value, what, 0, 2**64 - 1)


def as_pointer(ptr: Any) -> int:
    """Return the address in a ``DevicePointerType``."""
    return 0 if ptr is None else as_address(ptr, "ptr")


def as_member(kind: type[E], value: object, what: str) -> E:
    """Return the member of a string enum that `value` names, in any letter case."""
    choices = ", ".join(repr(member.value) for member in kind)
    if not isinstance(value, str):
        raise TypeError(f"{what} must be one of {choices}, got {type(value).__name__}")
    for member in kind:
        if member.value.lower() == value.lower():
            return member
    raise ValueError(f"{what} must be one of {choices}, got {value!r}")


def expect(value: object, kind: type[T], what: str) -> T:
    """Return `value` if it is a `kind`."""
    if not isinstance(value, kind):
        raise TypeError(f"{what} must be of type {kind.__name__}, got {type(value).__name__}")
    return value
