"""The base of the sets that stand for something in the driver."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, MutableSet
from typing import Any, TypeVar

T = TypeVar("T")


class LiveSet(MutableSet[T]):
    """A set that asks for its members each time. Its operators, such as ``|``, give plain sets."""

    @abstractmethod
    def _members(self) -> list[T]: ...

    @classmethod
    def _from_iterable(cls, values: Iterable[Any]) -> set[Any]:
        return set(values)

    def __contains__(self, value: object) -> bool:
        return value in self._members()

    def __iter__(self) -> Iterator[T]:
        return iter(self._members())

    def __len__(self) -> int:
        return len(self._members())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({set(self)})"
