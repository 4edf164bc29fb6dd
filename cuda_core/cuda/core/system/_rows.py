"""The kinds of row of which this package's classes are tables, and their conversions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NoReturn, Self, TypeVar, overload

from cuda.core._utils.checks import UNSET, as_member, as_whole, changes_state
from cuda.core._utils.cuda_utils import warn
from cuda.core.system._library import nvml
from cuda.core.system.typing import _Coded

T = TypeVar("T")
C = TypeVar("C", bound=_Coded)
Pair = tuple[int, int]


class Unpickled:
    """The base of what cannot change once it is made, and means nothing in another process."""

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        name = type(self).__name__
        raise TypeError(f"a {name} cannot be pickled: send the Device, or the values that you read")


class Live(Unpickled):
    """A device or a part of one, which asks NVML each time that it is read."""

    _key: tuple[int, ...] = UNSET  # How each call begins: the handle, then any fan, link or clock.

    def __init__(self, *key: int) -> None:
        self._key = key

    @property
    def _handle(self) -> int:
        return self._key[0]

    def _call(self, function: str, *arguments: object) -> Any:
        key = self._key
        return getattr(nvml, function)(*key, *arguments)


class Snapshot(Unpickled):
    """What one call of NVML filled in."""

    _struct: Any = UNSET

    def __init__(self, struct: Any) -> None:
        self._struct = struct

    def __repr__(self) -> str:
        rows = [name for name, row in vars(type(self)).items() if isinstance(row, Member)]
        return f"{type(self).__name__}({', '.join(f'{x}={getattr(self, x)!r}' for x in rows)})"


class Snapshots(Unpickled, Sequence[T]):
    """Several that one call filled in."""

    _items: tuple[T, ...] = UNSET

    def __init__(self, items: Iterable[T]) -> None:
        self._items = tuple(items)

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[T]: ...
    def __getitem__(self, index: int | slice) -> T | Sequence[T]:
        return self._items[index]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self._items)})"


class Row(Generic[T]):
    """A read-only property: where its value comes from, the conversion, and the docstring."""

    def __init__(self, source: str, convert: Callable[[Any], T], doc: str) -> None:
        self._source, self._convert, self.__doc__ = source, convert, doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def _read(self, instance: Any) -> Any:
        raise NotImplementedError

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type) -> T: ...
    def __get__(self, instance: object, owner: type | None = None) -> Self | T:
        return self if instance is None else self._convert(self._read(instance))

    def __set__(self, instance: object, value: NoReturn) -> None:
        raise AttributeError(f"{type(instance).__name__}.{self._name} is read-only")


class Member(Row[T]):
    """A member of a `Snapshot`'s struct."""

    def _read(self, instance: Snapshot) -> Any:
        return getattr(instance._struct, self._source)


class Query(Row[T]):
    """The result of a function of NVML, given the key of a `Live`, then any `arguments`."""

    def __init__(self, source: str, convert: Callable[[Any], T], doc: str, *arguments: int) -> None:
        super().__init__(source, convert, doc)
        self._arguments = arguments

    def _read(self, instance: Live) -> Any:
        return instance._call(self._source, *self._arguments)


@changes_state
class Setting(Query[T]):
    """A `Query` that can be assigned to. That changes the card, for every process."""

    def __init__(
        self,
        source: str,
        convert: Callable[[Any], T],
        doc: str,
        *,
        setter: str,
        highest: int = 1,
    ) -> None:
        super().__init__(source, convert, f"{doc} Setting it needs root.")
        self._setter, self._highest = setter, highest

    def __set__(self, instance: object, value: T) -> None:
        assert isinstance(instance, Live)
        number = as_whole(value, self._name, 0, self._highest)
        # A setter that returns a status has stored the value, but may not have applied it.
        if status := instance._call(self._setter, number):
            warn(f"{self._name} is set, but waits for a reset: {nvml.error_string(status)}")


def unsigned(value: object, what: str) -> int:
    """Return an argument as NVML's ``unsigned int``."""
    return as_whole(value, what, 0, 2**32 - 1)


def pair(values: Any) -> Pair:
    return int(values[0]), int(values[1])


def code_of(kind: type[_Coded], value: object, what: str) -> int:
    """Return NVML's number for a member of an enum, or for its string."""
    return as_member(kind, value, what)._code


def mask_of(kind: type[_Coded], values: object, what: str) -> int:
    """Return NVML's mask for one member of an enum, or for several."""
    given = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return sum({code_of(kind, value, what) for value in given})


def optional(kind: type[C]) -> Callable[[int], C | None]:
    """Return a conversion of NVML's number to its member, or to None."""
    return {member._code: member for member in kind}.get


def named(kind: type[C], otherwise: C | None = None) -> Callable[[int], C]:
    """Return a conversion of NVML's number to its member."""
    find = optional(kind)

    def convert(code: int) -> C:
        if (member := find(code) or otherwise) is None:
            raise ValueError(f"NVML gave {code}, which is no {kind.__name__}: upgrade cuda-core")
        return member

    return convert


def flags(kind: type[C]) -> Callable[[int], list[C]]:
    """Return a conversion of NVML's mask to the members that it holds."""

    def convert(mask: int) -> list[C]:
        found = [member for member in kind if member._code & mask]
        if unknown := mask - sum(member._code for member in found):
            warn(f"NVML gave flags {unknown:#x}, which {kind.__name__} lacks: upgrade cuda-core")
        return found

    return convert
