"""NumPy's arrays, with elements that are read as exact Python numbers."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fuzzer.oracle import numbers


def wrap(value: Any) -> Any:
    """Return the oracle's form of what NumPy gave."""
    if isinstance(value, np.ndarray):
        return Array(value)
    if type(value) is tuple:
        return tuple(map(wrap, value))
    return numbers.exact(value) if isinstance(value, np.generic) else value


def unwrap(value: Any) -> Any:
    if isinstance(value, Array):
        return value.data
    if isinstance(value, tuple | list):
        return tuple(map(unwrap, value))
    if isinstance(value, bool):
        return int(value)  # NumPy would take it for a mask
    return getattr(value, "dtype", value) if callable(value) else value


def from_numpy(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: wrap(function(*map(unwrap, args)))


class Array:
    #: How many assignments have read memory that they wrote, which a kernel may refuse to do.
    overlaps = 0

    def __init__(self, data: np.ndarray) -> None:
        self.data = data

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.data, name)
        return from_numpy(found) if callable(found) else wrap(found)

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        return wrap(self.data[unwrap(key)])

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(value, Array):
            self[key].note_overlap(value)
            # NumPy itself misses some overlaps of one dimension.
            self.data[unwrap(key)] = value.data.astype(self.data.dtype)
        elif isinstance(value, tuple):
            self.data[unwrap(key)] = [numbers.convert(item, self.data.dtype) for item in value]
        else:
            self.data[unwrap(key)] = numbers.convert(value, self.data.dtype)

    def note_overlap(self, *sources: Any) -> None:
        arrays = [source for source in sources if isinstance(source, Array)]
        Array.overlaps += any(np.shares_memory(self.data, array.data) for array in arrays)

    @property
    def flat(self) -> list[Any]:
        return list(map(numbers.exact, self.data.flat))

    def fill(self, value: Any) -> None:
        self[...] = value

    def sum(self) -> Any:
        zero = numbers.exact(self.data.dtype.type(0))
        return functools.reduce(functools.partial(numbers.binary, operator.add), self.flat, zero)

    def combine(self, apply: Callable[[Any, Any], Any], other: Any) -> Array:
        """Return an array of this dtype. In an integer one the results wrap, as in NumPy."""
        dtype = self.data.dtype
        right = other.data.astype(object) if isinstance(other, Array) else np.array(other, object)
        results = apply(self.data.astype(object), right)
        items = [numbers.convert(item, dtype) for item in results.flat]
        return Array(np.array(items, dtype).reshape(results.shape))
