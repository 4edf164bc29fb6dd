from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import Any, Generic, Literal, Protocol, Self, SupportsIndex, TypeAlias, overload

import numpy as np
from typing_extensions import TypeVar

_T_co = TypeVar("_T_co", covariant=True, default=Any)

Number: TypeAlias = complex | np.number[Any] | np.bool_
Index: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...]
_Axis: TypeAlias = SupportsIndex | slice | EllipsisType | None
_Operand: TypeAlias = Number | Array[Any]

class _Flags:
    c_contiguous: bool
    f_contiguous: bool
    contiguous: bool

class _Address:
    data: int

class _Flat(Generic[_T_co]):
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[_T_co]: ...
    def __getitem__(self, index: SupportsIndex, /) -> _T_co: ...
    def __setitem__(self, index: SupportsIndex, value: object, /) -> None: ...

class _InKernel(Generic[_T_co]):
    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each axis."""
    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next, along each axis."""
    @property
    def size(self) -> int:
        """The number of elements."""
    @property
    def ndim(self) -> int:
        """The number of axes, as a constant."""
    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements, as a constant."""
    @property
    def itemsize(self) -> int:
        """The bytes of one element."""
    @property
    def nbytes(self) -> int:
        """The bytes of all the elements."""
    @property
    def flat(self) -> _Flat[_T_co]:
        """The elements in C order, under one index."""
    @property
    def flags(self) -> _Flags:
        """Whether the elements are contiguous."""
    @property
    def ctypes(self) -> _Address:
        """Its ``data`` is the address of the first element."""
    @property
    def real(self) -> Array[float]:
        """A view of the real parts."""
    @property
    def imag(self) -> Array[float]:
        """A view of the imaginary parts."""
    @property
    def T(self) -> Self:
        """A view with the axes reversed."""
    def transpose(self, *axes: Index) -> Self:
        """Return a view with the axes in this order."""
    def reshape(self, *shape: Index) -> Self:
        """Return a view with another shape."""
    def ravel(self) -> Self:
        """Return the elements along one axis."""
    def flatten(self) -> Self:
        """Return a copy along one axis. It allocates."""
    def copy(self) -> Self:
        """Return a copy. It allocates."""
    def view(self, dtype: object) -> Array[Any]:
        """Return the same bytes as elements of another type."""
    def astype(self, dtype: object) -> Array[Any]:
        """Return a copy with elements of another type. It allocates."""
    def fill(self, value: object) -> None:
        """Set every element."""
    @overload
    def sum(self, axis: None = None, dtype: object = None) -> _T_co:
        """Return the sum of the elements."""
    @overload
    def sum(self, axis: int, dtype: object = None) -> Self: ...
    @overload
    def prod(self, axis: None = None, dtype: object = None) -> _T_co:
        """Return the product of the elements."""
    @overload
    def prod(self, axis: int, dtype: object = None) -> Self: ...
    @overload
    def min(self, axis: None = None) -> _T_co:
        """Return the least element."""
    @overload
    def min(self, axis: int) -> Self: ...
    @overload
    def max(self, axis: None = None) -> _T_co:
        """Return the greatest element."""
    @overload
    def max(self, axis: int) -> Self: ...
    @overload
    def mean(self, axis: None = None, dtype: object = None) -> float:
        """Return the mean of the elements."""
    @overload
    def mean(self, axis: int, dtype: object = None) -> Array[float]: ...
    @overload
    def var(self, axis: None = None, dtype: object = None) -> float:
        """Return the variance of the elements."""
    @overload
    def var(self, axis: int, dtype: object = None) -> Array[float]: ...
    @overload
    def std(self, axis: None = None, dtype: object = None) -> float:
        """Return the standard deviation of the elements."""
    @overload
    def std(self, axis: int, dtype: object = None) -> Array[float]: ...
    @overload
    def argmin(self, axis: None = None) -> int:
        """Return the flat index of the least element."""
    @overload
    def argmin(self, axis: int) -> Array[int]: ...
    @overload
    def argmax(self, axis: None = None) -> int:
        """Return the flat index of the greatest element."""
    @overload
    def argmax(self, axis: int) -> Array[int]: ...
    @overload
    def any(self, axis: None = None) -> bool:
        """Say whether some element is true."""
    @overload
    def any(self, axis: int) -> Array[bool]: ...
    @overload
    def all(self, axis: None = None) -> bool:
        """Say whether every element is true."""
    @overload
    def all(self, axis: int) -> Array[bool]: ...
    def item(self) -> _T_co:
        """Return the only element."""
    def dot(self, other: Array[Any], /) -> _T_co:
        """Return the inner product of two vectors."""
    def searchsorted(self, v: Number, side: Literal["left", "right"] = "left") -> int:
        """Return where the number belongs among the sorted elements."""
    def cumsum(self) -> Self:
        """Return the running sums. It allocates."""
    def round(self, decimals: int = 0) -> Self:
        """Return the elements rounded. It allocates."""
    def clip(self, min: _Operand | None, max: _Operand | None) -> Self:
        """Return the elements brought within limits. It allocates."""
    def conjugate(self) -> Self:
        """Return the complex conjugates. It allocates."""
    conj = conjugate
    def __contains__(self, value: object, /) -> bool: ...
    @overload
    def __getitem__(self, index: Index, /) -> _T_co: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, index: _Axis | tuple[_Axis, ...], /) -> Self: ...
    @overload
    def __getitem__(self, field: str, /) -> Array[Any]: ...
    def __setitem__(self, index: _Axis | tuple[_Axis, ...] | str, value: object, /) -> None: ...
    def __neg__(self) -> Self: ...
    def __abs__(self) -> Self: ...
    def __invert__(self) -> Self: ...
    def __add__(self, other: _Operand, /) -> Self: ...
    def __lt__(self, other: _Operand, /) -> Array[bool]: ...
    def __eq__(self, other: _Operand, /) -> Array[bool]: ...  # type: ignore[override]
    def __ne__(self, other: _Operand, /) -> Array[bool]: ...  # type: ignore[override]
    __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = __add__
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = __add__
    __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __add__
    __le__ = __gt__ = __ge__ = __lt__

# No library's array has all that one has in a kernel: a tensor's `size` is a method. Checkers
# require only the members of bases that are protocols, so this offers much and asks for little.
class Array(_InKernel[_T_co], Protocol[_T_co]):  # type: ignore[misc]
    """An array in a kernel: ``Array[float]``, or ``Array`` for any elements.

    A launch can pass it a device array, a NumPy array, or a tensor of any library with DLPack.
    """

    def __dlpack_device__(self) -> Sequence[object]: ...
    # mypy finds only these when it matches an Array with another protocol, as for `len`.
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[_T_co]: ...
    def __array__(self) -> np.ndarray[Any, np.dtype[Any]]: ...

class _OfABlock:
    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns, as constants."""
    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements, as a constant."""
    @property
    def ndim(self) -> int:
        """The number of axes: 2."""
    @property
    def T(self) -> Tile:
        """The tile transposed."""
    def astype(self, dtype: object) -> Tile:
        """Return the tile with elements of another type."""
    @overload
    def sum(self, axis: None = None) -> float:
        """Return the sum: a number, or with `keepdims` a tile."""
    @overload
    def sum(self, axis: int | None = None, *, keepdims: Literal[True]) -> Tile: ...
    @overload
    def max(self, axis: None = None) -> float:
        """Return the greatest element: a number, or with `keepdims` a tile."""
    @overload
    def max(self, axis: int | None = None, *, keepdims: Literal[True]) -> Tile: ...
    @overload
    def min(self, axis: None = None) -> float:
        """Return the least element: a number, or with `keepdims` a tile."""
    @overload
    def min(self, axis: int | None = None, *, keepdims: Literal[True]) -> Tile: ...
    def __neg__(self) -> Tile: ...
    def __add__(self, other: Tile | Number, /) -> Tile: ...
    def __eq__(self, other: Tile | Number, /) -> Tile: ...  # type: ignore[override]
    def __ne__(self, other: Tile | Number, /) -> Tile: ...  # type: ignore[override]
    __abs__ = __invert__ = __neg__
    __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = __add__
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = __add__
    __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __add__
    __lt__ = __le__ = __gt__ = __ge__ = __add__

# To a checker, NumPy's functions give NumPy's arrays, so those must count as tiles.
class Tile(_OfABlock, Protocol):  # type: ignore[misc]
    """A two-dimensional value that a whole block holds."""

    def __matmul__(self, other: Any, /) -> Tile: ...
    def __array__(self) -> np.ndarray[Any, np.dtype[Any]]: ...
