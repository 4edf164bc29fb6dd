"""Tiles: two-dimensional values that a whole block holds, and multiplies on the tensor cores.

These functions can only be called in kernels, by all of a block's threads together.
"""

from __future__ import annotations

from typing import Any, NoReturn

from cuda.core.jit.tiles import _rules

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

_Shape = tuple[int, int]
_Index = int | tuple[int, ...]


def _refuse(name: str) -> NoReturn:
    raise TypeError(f"tiles.{name} can only be used inside a function compiled by cuda.jit")


def zeros(shape: _Shape, dtype: Any) -> Any:
    """Return a tile of zeros."""
    _refuse("zeros")


def full(shape: _Shape, value: Any, dtype: Any) -> Any:
    """Return a tile in which each element is `value`."""
    _refuse("full")


def indices(shape: _Shape) -> Any:
    """Return the row numbers as an (M, 1) tile of int32, and the column numbers as a (1, N) one."""
    _refuse("indices")


def load(array: Any, origin: _Index, shape: _Shape, fill: Any = 0) -> Any:
    """Return the tile of an array's last two axes whose first element is at `origin`.

    What lies outside those axes is `fill`. A 1-D array gives a tile of shape (1, N) or (M, 1).
    """
    _refuse("load")


def store(array: Any, origin: _Index, tile: Any) -> None:
    """Convert a tile to the array's type and store it, less what lies outside the array."""
    _refuse("store")


def over(array: Any, shape: _Shape) -> Any:
    """Iterate over the origins of this block's share of the tiles that cover an array.

    The blocks along the grid's x axis share them, in an order that suits the L2 cache. `array` can
    also be a shape.
    """
    _refuse("over")


def rows(array: Any, top: _Index, shape: _Shape) -> Any:
    """Name, for `stream`, the tiles that cover the rows from `top`, from left to right.

    For an array of more than two axes, `top` is a tuple that starts with the others' indices.
    """
    _refuse("rows")


def columns(array: Any, left: _Index, shape: _Shape) -> Any:
    """Name, for `stream`, the tiles that cover the columns from `left`, from top to bottom.

    For an array of more than two axes, `left` is a tuple that starts with the others' indices.
    """
    _refuse("columns")


def stream(
    *sources: Any, start: int = 0, stop: int | None = None, stages: int | None = None
) -> Any:
    """Iterate over the tiles of `rows` and `columns` in step, loading them ahead of their use.

    The tiles begin at ``range(start, stop, step)``, where the step is their extent along the way.
    `stages` rounds are in shared memory at once: by default as many as fit, up to four.
    """
    _refuse("stream")


def where(condition: Any, x: Any, y: Any) -> Any:
    """Return `x` where the condition holds, and `y` elsewhere."""
    _refuse("where")


def sum(tile: Any, axis: int | None = None) -> Any:
    """Return the sums along an axis, which stays with extent 1; or with no axis, a number."""
    _refuse("sum")


def max(tile: Any, axis: int | None = None) -> Any:
    """Return the greatest elements, with the axis as for `sum`."""
    _refuse("max")


def min(tile: Any, axis: int | None = None) -> Any:
    """Return the least elements, with the axis as for `sum`."""
    _refuse("min")


def tf32(tile: Any) -> Any:
    """Return a float32 tile cut to ten bits of fraction, which the tensor cores can multiply."""
    _refuse("tf32")


def map(function: Any, *operands: Any) -> Any:
    """Return the tile of what a per-thread function gives for each element of the operands."""
    _refuse("map")


def elements(tile: Any) -> Any:
    """Iterate over this thread's share of a tile, as (row, column, value)."""
    _refuse("elements")


_rules.register({name: globals()[name] for name in __all__})
