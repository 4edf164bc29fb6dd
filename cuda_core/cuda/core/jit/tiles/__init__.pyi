# Written by tools/make_stubs.py. Do not edit.
"""Tiles: two-dimensional values that a whole block holds, and multiplies on the tensor cores.

These functions can only be called in kernels, by all of a block's threads together."""

from collections.abc import Callable, Iterator
from typing import final, overload

from cuda.core.jit._language.arrays import Array, Number, Tile

@final
class _Source: ...

def columns(array: Array, left: int | tuple[int, ...], shape: tuple[int, int]) -> _Source:
    """Name, for `stream`, the tiles that cover the columns from `left`, from top to bottom.

    For an array of more than two axes, `left` is a tuple that starts with the others' indices."""

def elements(tile: Tile) -> Iterator[tuple[int, int, float]]:
    """Iterate over this thread's share of a tile, as (row, column, value)."""

def full(shape: tuple[int, int], value: Number, dtype: object) -> Tile:
    """Return a tile in which each element is `value`."""

def indices(shape: tuple[int, int]) -> tuple[Tile, Tile]:
    """Return the row numbers as an (M, 1) tile of int32, and the column numbers as a (1, N) one."""

def load(
    array: Array, origin: int | tuple[int, ...], shape: tuple[int, int], fill: Number = 0
) -> Tile:
    """Return the tile of an array's last two axes whose first element is at `origin`.

    What lies outside those axes is `fill`. A 1-D array gives a tile of shape (1, N) or (M, 1)."""

def map(function: Callable[..., Number], *operands: object) -> Tile:
    """Return the tile of what a per-thread function gives for each element of the operands."""

@overload
def max(tile: Tile, axis: None = None) -> float:
    """Return the greatest elements, with the axis as for `sum`."""

@overload
def max(tile: Tile, axis: int) -> Tile:
    """Return the greatest elements, with the axis as for `sum`."""

@overload
def min(tile: Tile, axis: None = None) -> float:
    """Return the least elements, with the axis as for `sum`."""

@overload
def min(tile: Tile, axis: int) -> Tile:
    """Return the least elements, with the axis as for `sum`."""

def over(array: Array | tuple[int, ...], shape: tuple[int, int]) -> Iterator[tuple[int, ...]]:
    """Iterate over the origins of this block's share of the tiles that cover an array.

    The blocks along the grid's x axis share them, in an order that suits the L2 cache. `array` can
    also be a shape."""

def rows(array: Array, top: int | tuple[int, ...], shape: tuple[int, int]) -> _Source:
    """Name, for `stream`, the tiles that cover the rows from `top`, from left to right.

    For an array of more than two axes, `top` is a tuple that starts with the others' indices."""

def store(array: Array, origin: int | tuple[int, ...], tile: Tile) -> None:
    """Convert a tile to the array's type and store it, less what lies outside the array."""

@overload
def stream(
    source: _Source, /, *, start: int = 0, stop: int | None = None, stages: int | None = None
) -> Iterator[Tile]:
    """Iterate over the tiles of `rows` and `columns` in step, loading them ahead of their use.

    The tiles begin at ``range(start, stop, step)``, where the step is their extent along the way.
    `stages` rounds are in shared memory at once: by default as many as fit, up to four."""

@overload
def stream(
    a: _Source,
    b: _Source,
    /,
    *more: _Source,
    start: int = 0,
    stop: int | None = None,
    stages: int | None = None,
) -> Iterator[tuple[Tile, ...]]:
    """Iterate over the tiles of `rows` and `columns` in step, loading them ahead of their use.

    The tiles begin at ``range(start, stop, step)``, where the step is their extent along the way.
    `stages` rounds are in shared memory at once: by default as many as fit, up to four."""

@overload
def sum(tile: Tile, axis: None = None) -> float:
    """Return the sums along an axis, which stays with extent 1; or with no axis, a number."""

@overload
def sum(tile: Tile, axis: int) -> Tile:
    """Return the sums along an axis, which stays with extent 1; or with no axis, a number."""

def tf32(tile: Tile) -> Tile:
    """Return a float32 tile cut to ten bits of fraction, which the tensor cores can multiply."""

def where(condition: Tile | Number, x: Tile | Number, y: Tile | Number) -> Tile:
    """Return `x` where the condition holds, and `y` elsewhere."""

def zeros(shape: tuple[int, int], dtype: object) -> Tile:
    """Return a tile of zeros."""

__all__ = [
    "columns",
    "elements",
    "full",
    "indices",
    "load",
    "map",
    "max",
    "min",
    "over",
    "rows",
    "store",
    "stream",
    "sum",
    "tf32",
    "where",
    "zeros",
]
