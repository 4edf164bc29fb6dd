"""Stand-ins for ``cuda.load_vector`` and ``cuda.store_vector``, an element at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fuzzer.oracle import numbers
from fuzzer.oracle.arrays import Array


def _row(array: Array, index: Any) -> tuple[Array, int]:
    return (array[index[0]], int(index[1])) if isinstance(index, tuple) else (array, int(index))


def load_vector(array: Array, index: Any, count: int, fill: Any = None) -> tuple[Any, ...]:
    row, first = _row(array, index)
    if fill is None:
        return tuple(row[first + k] for k in range(count))
    filler = numbers.exact(numbers.convert(fill, row.data.dtype))
    return tuple(row[i] if 0 <= i < len(row) else filler for i in range(first, first + count))


def store_vector(array: Array, index: Any, values: Sequence[Any], clip: bool = False) -> None:
    row, first = _row(array, index)
    for position, value in enumerate(values, first):
        if not clip or 0 <= position < len(row):
            row[position] = value
