"""Host: the CPU's counterpart of Device, as a place for managed memory."""

from __future__ import annotations

import operator
from typing import Any

from cuda.core._utils.checks import is_integer
from cuda.core._utils.pickling import reduce_to_fields

_hosts: dict[tuple[int | None, bool], Host] = {}


class Host:
    """The host's memory: any of it, one NUMA node, or the node of the calling thread.

    Equal hosts are the same object.
    """

    __slots__ = ("__weakref__", "_is_numa_current", "_numa_id")
    _is_numa_current: bool
    _numa_id: int | None

    def __new__(cls, numa_id: int | None = None, *, is_numa_current: bool = False) -> Host:
        if numa_id is not None:
            if is_numa_current:
                raise ValueError("numa_id and is_numa_current are mutually exclusive")
            if not is_integer(numa_id) or not 0 <= operator.index(numa_id) < 2**31:
                raise ValueError(f"numa_id must be a non-negative int, got {numa_id!r}")
        host = super().__new__(cls)
        host._numa_id = None if numa_id is None else int(numa_id)
        host._is_numa_current = bool(is_numa_current)
        return _hosts.setdefault(host._key(), host)

    @classmethod
    def numa_current(cls) -> Host:
        """Return the NUMA node of whichever thread uses it."""
        return cls(is_numa_current=True)

    @property
    def numa_id(self) -> int | None:
        """The NUMA node, if a fixed one was named."""
        return self._numa_id

    @property
    def is_numa_current(self) -> bool:
        """Whether this came from `numa_current`."""
        return self._is_numa_current

    def _key(self) -> tuple[int | None, bool]:
        return self._numa_id, self._is_numa_current

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Host) else NotImplemented

    def __hash__(self) -> int:
        return hash((Host, self._key()))

    def __reduce__(self) -> tuple[Any, ...]:
        fields = {"numa_id": self._numa_id, "is_numa_current": self._is_numa_current}
        return reduce_to_fields(self, fields)

    def __repr__(self) -> str:
        if self._is_numa_current:
            return "Host.numa_current()"
        return "Host()" if self._numa_id is None else f"Host(numa_id={self._numa_id})"
