"""The annotations for arrays and tiles. What they say to type checkers is in ``arrays.pyi``."""

from typing import Protocol, TypeVar

_T_co = TypeVar("_T_co", covariant=True)


class Array(Protocol[_T_co]):
    """Annotates an array in a kernel: ``Array[float]``, or ``Array`` for any elements.

    It is for type checkers and editors. The compiler takes its types from the arguments.
    """

    __module__ = "cuda.core.jit"  # For pickles.


class Tile(Protocol):
    """Annotates a value of `tiles`, for type checkers and editors."""

    __module__ = "cuda.core.jit"
