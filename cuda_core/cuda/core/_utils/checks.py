"""Argument checks that many modules share."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from enum import Enum
from typing import Any, TypeVar

from cuda.core._utils.cuda_utils import UnsupportedError

T = TypeVar("T")
E = TypeVar("E", bound=Enum)


class SizeError(ValueError, OverflowError):
    """An integer is out of range, such as a count of bytes that is negative."""


class LimitError(SizeError, UnsupportedError):
    """An integer that the driver would refuse, such as the ordinal of no device."""


class ArgumentError(TypeError, ValueError):
    """A wrong argument, where programs for NVIDIA's cuda.core catch the other of the two."""


class _Unset:
    """Stands for an attribute that a factory sets, in an object that no factory made."""

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self
        raise RuntimeError(
            f"this {owner.__name__} was never initialised: use the method that makes one, "
            "not __new__"
        )


UNSET: Any = _Unset()


def changes_state(member: T) -> T:
    """Mark a method, or a kind of settable property, as changing a card, the driver or a process.

    Tools that try every public name leave these out, unless the libraries are fakes.
    """
    member.changes_state = True  # type: ignore[attr-defined]
    return member


def as_options(kind: type[T], options: object) -> T:
    """Return `options` as a `kind`. It may be one, a dict of its fields, or None."""
    if isinstance(options, kind):
        return options
    if options is None:
        return kind()
    if isinstance(options, Mapping):
        return kind(**options)
    raise TypeError(f"options must be a {kind.__name__} or a dict, got {type(options).__name__}")


def is_bool(value: object) -> bool:
    """Say whether `value` is a Python or NumPy bool."""
    return type(value).__name__ in ("bool", "bool_")


def is_integer(value: object) -> bool:
    """Say whether `value` is a Python or NumPy integer. A bool is not."""
    if is_bool(value):
        return False
    try:
        operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        return False
    return True


def as_int(value: Any, what: str, low: int = 0, high: int = 2**31 - 1) -> int:
    """Return `value` as an int from `low` to `high`."""
    if not is_integer(value):
        raise ArgumentError(f"{what} must be an integer, got {type(value).__name__}")
    number = operator.index(value)
    if not low <= number <= high:
        raise SizeError(f"{what} must be from {low} to {high}, got {number}")
    return number


def whole(value: Any) -> Any:
    """Return as an int a bool, or a number with no fraction such as 1e6; anything else as it is."""
    if type(value) is int or not hasattr(value, "__int__") or getattr(value, "ndim", 0) != 0:
        return value
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        return value
    return value if hasattr(value, "__float__") and number != value else number


def as_whole(
    value: Any, what: str, low: int = 0, high: int = 2**31 - 1, error: type[SizeError] = SizeError
) -> int:
    """Do as `as_int`, but take any number that is `whole`, as NVIDIA's cuda.core mostly does."""
    try:
        return as_int(whole(value), what, low, high)
    except SizeError as refusal:
        raise error(*refusal.args) from None


def is_bindings_object(value: object) -> bool:
    """Say whether `value` comes from cuda-bindings, without importing that."""
    return type(value).__module__.startswith("cuda.bindings")


def as_address(value: Any, what: str) -> int:
    """Return the address in an integer, or in a pointer or handle that ``int()`` takes."""
    if hasattr(value, "__int__") and not hasattr(value, "__float__"):
        value = int(value)
    return as_int(value, what, 0, 2**64 - 1)


def as_pointer(ptr: Any) -> int:
    """Return the address in a ``DevicePointerType``."""
    return 0 if ptr is None else as_address(ptr, "ptr")


def as_member(kind: type[E], value: object, what: str) -> E:
    """Return the member of a string enum that `value` names, in any letter case."""
    if isinstance(value, str):
        for member in kind:
            if member.value.lower() == value.lower():
                return member
    choices = ", ".join(repr(member.value) for member in kind)
    if not isinstance(value, str):
        raise ArgumentError(f"{what} must be one of {choices}, got {type(value).__name__}")
    raise ValueError(f"{what} must be one of {choices}, got {value!r}")


def expect(value: object, kind: type[T], what: str) -> T:
    """Return `value` if it is a `kind`."""
    if not isinstance(value, kind):
        raise TypeError(f"{what} must be of type {kind.__name__}, got {type(value).__name__}")
    return value
