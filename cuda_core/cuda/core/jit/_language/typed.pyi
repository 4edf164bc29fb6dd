# Written by tools/make_stubs.py. Do not edit.
# mypy: disable-error-code="overload-overlap, override, misc"

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Self, SupportsIndex, TypeAlias, TypeVar, overload

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._language.arrays import Array, Index, Number

_T = TypeVar("_T")
_Real: TypeAlias = float | np.floating[Any] | np.integer[Any]
_Part: TypeAlias = _Real | tuple[_Real, ...]

class _Grid:
    def sync(self) -> None:
        """Wait for every thread of the grid."""

class _TensorMap:
    """A tensor map, for an intrinsic to take. It is false if the array can have none."""

class _Vector:
    def __neg__(self) -> Self: ...
    def __abs__(self) -> Self: ...
    def __invert__(self) -> Self: ...
    def __add__(self, other: _Vector | _Real, /) -> Self: ...
    __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = __add__
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __add__
    __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __add__

class _Vector1(_Vector, tuple[_T]):
    @overload
    def __new__(cls, x: _Real, /) -> Self: ...
    @overload
    def __new__(cls, first: tuple[_Real, ...], /, *rest: _Part) -> Self: ...
    @overload
    def __new__(cls, x: _Real, y: tuple[_Real, ...], /, *rest: _Part) -> Self: ...
    @overload
    def __new__(cls, x: _Real, y: _Real, z: tuple[_Real, ...], /) -> Self: ...
    @property
    def x(self) -> _T: ...

class _Vector2(_Vector, tuple[_T, _T]):
    @overload
    def __new__(cls, x: _Real, y: _Real, /) -> Self: ...
    @overload
    def __new__(cls, first: tuple[_Real, ...], /, *rest: _Part) -> Self: ...
    @overload
    def __new__(cls, x: _Real, y: tuple[_Real, ...], /, *rest: _Part) -> Self: ...
    @overload
    def __new__(cls, x: _Real, y: _Real, z: tuple[_Real, ...], /) -> Self: ...
    @property
    def x(self) -> _T: ...
    @property
    def y(self) -> _T: ...

class _Vector3(_Vector, tuple[_T, _T, _T]):
    @overload
    def __new__(cls, x: _Real, y: _Real, z: _Real, /) -> Self: ...
    @overload
    def __new__(cls, first: tuple[_Real, ...], /, *rest: _Part) -> Self: ...
    @overload
    def __new__(cls, x: _Real, y: tuple[_Real, ...], /, *rest: _Part) -> Self: ...
    @overload
    def __new__(cls, x: _Real, y: _Real, z: tuple[_Real, ...], /) -> Self: ...
    @property
    def x(self) -> _T: ...
    @property
    def y(self) -> _T: ...
    @property
    def z(self) -> _T: ...

class _Vector4(_Vector, tuple[_T, _T, _T, _T]):
    @overload
    def __new__(cls, x: _Real, y: _Real, z: _Real, w: _Real, /) -> Self: ...
    @overload
    def __new__(cls, first: tuple[_Real, ...], /, *rest: _Part) -> Self: ...
    @overload
    def __new__(cls, x: _Real, y: tuple[_Real, ...], /, *rest: _Part) -> Self: ...
    @overload
    def __new__(cls, x: _Real, y: _Real, z: tuple[_Real, ...], /) -> Self: ...
    @property
    def x(self) -> _T: ...
    @property
    def y(self) -> _T: ...
    @property
    def z(self) -> _T: ...
    @property
    def w(self) -> _T: ...

class _threadIdx:
    """The thread's position in its block, as int32."""
    @property
    def x(self) -> int:
        """The thread's position in its block, as int32."""
    @property
    def y(self) -> int:
        """The thread's position in its block, as int32."""
    @property
    def z(self) -> int:
        """The thread's position in its block, as int32."""

threadIdx: _threadIdx
"""The thread's position in its block, as int32."""

class _blockIdx:
    """The block's position in the grid, as int32."""
    @property
    def x(self) -> int:
        """The block's position in the grid, as int32."""
    @property
    def y(self) -> int:
        """The block's position in the grid, as int32."""
    @property
    def z(self) -> int:
        """The block's position in the grid, as int32."""

blockIdx: _blockIdx
"""The block's position in the grid, as int32."""

class _blockDim:
    """The threads in a block, as int32."""
    @property
    def x(self) -> int:
        """The threads in a block, as int32."""
    @property
    def y(self) -> int:
        """The threads in a block, as int32."""
    @property
    def z(self) -> int:
        """The threads in a block, as int32."""

blockDim: _blockDim
"""The threads in a block, as int32."""

class _gridDim:
    """The blocks in the grid, as int32."""
    @property
    def x(self) -> int:
        """The blocks in the grid, as int32."""
    @property
    def y(self) -> int:
        """The blocks in the grid, as int32."""
    @property
    def z(self) -> int:
        """The blocks in the grid, as int32."""

gridDim: _gridDim
"""The blocks in the grid, as int32."""
laneid: int
"""The thread's position in its warp."""
warpsize: int
"""The threads in a warp: 32."""
compute_capability: tuple[int, int]
"""The GPU's (major, minor), as a constant; (0, 0) on the CPU target."""

@overload
def grid(ndim: Literal[1]) -> int:
    """grid(ndim): the thread's position in the grid; a tuple if ndim is 2 or 3."""

@overload
def grid(ndim: Literal[2]) -> tuple[int, int]:
    """grid(ndim): the thread's position in the grid; a tuple if ndim is 2 or 3."""

@overload
def grid(ndim: Literal[3]) -> tuple[int, int, int]:
    """grid(ndim): the thread's position in the grid; a tuple if ndim is 2 or 3."""

@overload
def gridsize(ndim: Literal[1]) -> int:
    """gridsize(ndim): the threads in the grid; a tuple if ndim is 2 or 3."""

@overload
def gridsize(ndim: Literal[2]) -> tuple[int, int]:
    """gridsize(ndim): the threads in the grid; a tuple if ndim is 2 or 3."""

@overload
def gridsize(ndim: Literal[3]) -> tuple[int, int, int]:
    """gridsize(ndim): the threads in the grid; a tuple if ndim is 2 or 3."""

class _shared:
    """shared.array(shape, dtype): one array a block; shape 0 is dynamic."""
    @overload
    @staticmethod
    def array(
        shape: Index, dtype: types.Boolean | type[bool], alignment: int | None = None
    ) -> Array[bool]:
        """Declare one array a block. The shape is a constant; 0 is dynamic memory."""
    @overload
    @staticmethod
    def array(
        shape: Index,
        dtype: types.Integer | type[int] | type[np.integer[Any]],
        alignment: int | None = None,
    ) -> Array[int]:
        """Declare one array a block. The shape is a constant; 0 is dynamic memory."""
    @overload
    @staticmethod
    def array(
        shape: Index,
        dtype: types.Float | type[float] | type[np.floating[Any]],
        alignment: int | None = None,
    ) -> Array[float]:
        """Declare one array a block. The shape is a constant; 0 is dynamic memory."""
    @overload
    @staticmethod
    def array(
        shape: Index,
        dtype: types.Complex | type[complex] | type[np.complexfloating[Any, Any]],
        alignment: int | None = None,
    ) -> Array[complex]:
        """Declare one array a block. The shape is a constant; 0 is dynamic memory."""
    @overload
    @staticmethod
    def array(
        shape: Index, dtype: types.Type | np.dtype[Any] | type | str, alignment: int | None = None
    ) -> Array[Any]:
        """Declare one array a block. The shape is a constant; 0 is dynamic memory."""

shared: _shared
"""shared.array(shape, dtype): one array a block; shape 0 is dynamic."""

class _local:
    """local.array(shape, dtype): one array a thread."""
    @overload
    @staticmethod
    def array(
        shape: Index, dtype: types.Boolean | type[bool], alignment: int | None = None
    ) -> Array[bool]:
        """Declare one array a thread. The shape is a constant."""
    @overload
    @staticmethod
    def array(
        shape: Index,
        dtype: types.Integer | type[int] | type[np.integer[Any]],
        alignment: int | None = None,
    ) -> Array[int]:
        """Declare one array a thread. The shape is a constant."""
    @overload
    @staticmethod
    def array(
        shape: Index,
        dtype: types.Float | type[float] | type[np.floating[Any]],
        alignment: int | None = None,
    ) -> Array[float]:
        """Declare one array a thread. The shape is a constant."""
    @overload
    @staticmethod
    def array(
        shape: Index,
        dtype: types.Complex | type[complex] | type[np.complexfloating[Any, Any]],
        alignment: int | None = None,
    ) -> Array[complex]:
        """Declare one array a thread. The shape is a constant."""
    @overload
    @staticmethod
    def array(
        shape: Index, dtype: types.Type | np.dtype[Any] | type | str, alignment: int | None = None
    ) -> Array[Any]:
        """Declare one array a thread. The shape is a constant."""

local: _local
"""local.array(shape, dtype): one array a thread."""

class _const:
    """const.array_like(array): a read-only copy of a host array."""
    @staticmethod
    def array_like(ndarray: Array[_T]) -> Array[_T]:
        """const.array_like(array): a read-only copy of a host array."""

const: _const
"""const.array_like(array): a read-only copy of a host array."""

class _atomic:
    """atomic.add(array, index, value) and its kin: update an element and return its old value."""
    @staticmethod
    def add(array: Array[_T], index: Index, value: Number, /) -> _T:
        """Update an element with add and `value`, atomically. Return the old."""
    @staticmethod
    def sub(array: Array[_T], index: Index, value: Number, /) -> _T:
        """Update an element with sub and `value`, atomically. Return the old."""
    @staticmethod
    def and_(array: Array[_T], index: Index, value: Number, /) -> _T:
        """Update an element with and and `value`, atomically. Return the old."""
    @staticmethod
    def or_(array: Array[_T], index: Index, value: Number, /) -> _T:
        """Update an element with or and `value`, atomically. Return the old."""
    @staticmethod
    def xor(array: Array[_T], index: Index, value: Number, /) -> _T:
        """Update an element with xor and `value`, atomically. Return the old."""
    @staticmethod
    def inc(array: Array[_T], index: Index, value: Number, /) -> _T:
        """Add 1, or store 0 if the element is at least `value`. Return what it held."""
    @staticmethod
    def dec(array: Array[_T], index: Index, value: Number, /) -> _T:
        """Take 1, or store `value` if it is 0 or above that. Return what it held."""
    @staticmethod
    def exch(array: Array[_T], index: Index, value: Number, /) -> _T:
        """Store `value` atomically. Return what the element held."""
    @staticmethod
    def max(array: Array[_T], index: Index, value: Number, /) -> _T:
        """Update an element with max and `value`, atomically. Return the old."""
    @staticmethod
    def min(array: Array[_T], index: Index, value: Number, /) -> _T:
        """Update an element with min and `value`, atomically. Return the old."""
    @staticmethod
    def nanmax(array: Array[_T], index: Index, value: Number, /) -> _T:
        """Update an element with nanmax and `value`, atomically. Return the old."""
    @staticmethod
    def nanmin(array: Array[_T], index: Index, value: Number, /) -> _T:
        """Update an element with nanmin and `value`, atomically. Return the old."""
    @staticmethod
    def cas(ary: Array[_T], idx: Index, old: Number, val: Number) -> _T:
        """Store `val` if the element is `old`. Return what it held."""
    @staticmethod
    def compare_and_swap(ary: Array[_T], old: Number, val: Number) -> _T:
        """Store `val` if the element is `old`. Return what it held."""

atomic: _atomic
"""atomic.add(array, index, value) and its kin: update an element and return its old value."""

class _block:
    """block.reduce(value, op) and its kin: by a whole block. Its size and shape are constants."""
    @staticmethod
    def reduce(value: _T, op: Callable[[_T, _T], _T]) -> _T:
        """Give every thread of the block all the values, combined by `op`."""
    @staticmethod
    def scan(
        value: _T, op: Callable[[_T, _T], _T], exclusive: bool = False, initial: _T | None = None
    ) -> _T:
        """Give each thread of the block the values up to its own, combined by `op`."""
    @staticmethod
    def sort(value: _T, *, key: Callable[[_T], object] | None = None, reverse: bool = False) -> _T:
        """Give thread t of the block the t-th smallest value."""
    @property
    def size(self) -> int:
        """The size of the block in threads, as a constant."""
    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of the block in threads, as a constant."""

block: _block
"""block.reduce(value, op) and its kin: by a whole block. Its size and shape are constants."""

class _warp:
    """warp.reduce(value, op) and its kin: by a whole warp."""
    @staticmethod
    def reduce(value: _T, op: Callable[[_T, _T], _T]) -> _T:
        """Give every thread of the warp all the values, combined by `op`."""
    @staticmethod
    def scan(
        value: _T, op: Callable[[_T, _T], _T], exclusive: bool = False, initial: _T | None = None
    ) -> _T:
        """Give each thread of the warp the values up to its own, combined by `op`."""
    @staticmethod
    def sort(value: _T, *, key: Callable[[_T], object] | None = None, reverse: bool = False) -> _T:
        """Give thread t of the warp the t-th smallest value."""

warp: _warp
"""warp.reduce(value, op) and its kin: by a whole warp."""

class _cluster:
    """The blocks that run together, under jit(cluster=...). map(shared, rank) is another's array."""
    @property
    def rank(self) -> int:
        """The block's number in its cluster."""
    @property
    def size(self) -> int:
        """The size of the cluster in blocks, as a constant."""
    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of the cluster in blocks, as a constant."""
    @staticmethod
    def sync() -> None:
        """Wait for every thread of the cluster."""
    @staticmethod
    def map(array: Array[_T], rank: SupportsIndex) -> Array[_T]:
        """Return the shared array as the block of that rank has it."""

cluster: _cluster
"""The blocks that run together, under jit(cluster=...). map(shared, rank) is another's array."""

class _cg:
    """cg.this_grid().sync() waits for every thread of the grid."""
    @staticmethod
    def this_grid() -> _Grid:
        """cg.this_grid().sync() waits for every thread of the grid."""

cg: _cg
"""cg.this_grid().sync() waits for every thread of the grid."""

class _fp16:
    """Arithmetic in float16."""
    @staticmethod
    def hadd(a: _Real, b: _Real, /) -> float:
        """Compute add in float16."""
    @staticmethod
    def hsub(a: _Real, b: _Real, /) -> float:
        """Compute sub in float16."""
    @staticmethod
    def hmul(a: _Real, b: _Real, /) -> float:
        """Compute mul in float16."""
    @staticmethod
    def hdiv(a: _Real, b: _Real, /) -> float:
        """Compute div in float16."""
    @staticmethod
    def hfma(a: _Real, b: _Real, c: _Real, /) -> float:
        """Compute fma in float16."""
    @staticmethod
    def hneg(x: _Real, /) -> float:
        """Compute neg in float16."""
    @staticmethod
    def habs(x: _Real, /) -> float:
        """Compute abs in float16."""
    @staticmethod
    def hsin(x: _Real, /) -> float:
        """Compute sin in float16."""
    @staticmethod
    def hcos(x: _Real, /) -> float:
        """Compute cos in float16."""
    @staticmethod
    def hlog(x: _Real, /) -> float:
        """Compute log in float16."""
    @staticmethod
    def hlog2(x: _Real, /) -> float:
        """Compute log2 in float16."""
    @staticmethod
    def hlog10(x: _Real, /) -> float:
        """Compute log10 in float16."""
    @staticmethod
    def hexp(x: _Real, /) -> float:
        """Compute exp in float16."""
    @staticmethod
    def hexp2(x: _Real, /) -> float:
        """Compute exp2 in float16."""
    @staticmethod
    def hexp10(x: _Real, /) -> float:
        """Compute exp10 in float16."""
    @staticmethod
    def hsqrt(x: _Real, /) -> float:
        """Compute sqrt in float16."""
    @staticmethod
    def hrsqrt(x: _Real, /) -> float:
        """Compute rsqrt in float16."""
    @staticmethod
    def hfloor(x: _Real, /) -> float:
        """Compute floor in float16."""
    @staticmethod
    def hceil(x: _Real, /) -> float:
        """Compute ceil in float16."""
    @staticmethod
    def hrcp(x: _Real, /) -> float:
        """Compute rcp in float16."""
    @staticmethod
    def hrint(x: _Real, /) -> float:
        """Compute rint in float16."""
    @staticmethod
    def htrunc(x: _Real, /) -> float:
        """Compute trunc in float16."""
    @staticmethod
    def heq(a: _Real, b: _Real, /) -> bool:
        """Compute eq in float16."""
    @staticmethod
    def hne(a: _Real, b: _Real, /) -> bool:
        """Compute ne in float16."""
    @staticmethod
    def hge(a: _Real, b: _Real, /) -> bool:
        """Compute ge in float16."""
    @staticmethod
    def hgt(a: _Real, b: _Real, /) -> bool:
        """Compute gt in float16."""
    @staticmethod
    def hle(a: _Real, b: _Real, /) -> bool:
        """Compute le in float16."""
    @staticmethod
    def hlt(a: _Real, b: _Real, /) -> bool:
        """Compute lt in float16."""
    @staticmethod
    def hmax(a: _Real, b: _Real, /) -> float:
        """Compute max in float16."""
    @staticmethod
    def hmin(a: _Real, b: _Real, /) -> float:
        """Compute min in float16."""
    @staticmethod
    def htanh(x: _Real, /) -> float:
        """Compute tanh in float16."""
    @staticmethod
    def htanh_approx(x: _Real, /) -> float:
        """Compute tanh_approx in float16."""

fp16: _fp16
"""Arithmetic in float16."""

def syncthreads() -> None:
    """Wait for the block's other threads."""

def syncthreads_count(predicate: Number) -> int:
    """A barrier that counts the true predicates."""

def syncthreads_and(predicate: Number) -> int:
    """A barrier that gives 1 if every predicate is true."""

def syncthreads_or(predicate: Number) -> int:
    """A barrier that gives 1 if any predicate is true."""

def syncwarp(mask: SupportsIndex = 0xFFFFFFFF) -> None:
    """syncwarp(mask=0xFFFFFFFF): wait for these lanes."""

def threadfence() -> None:
    """Order this thread's memory accesses, as the device sees them."""

def threadfence_block() -> None:
    """The same as threadfence, for the block."""

def threadfence_system() -> None:
    """The same as threadfence, for the host too."""

def nanosleep(ns: SupportsIndex) -> None:
    """nanosleep(ns): pause for about that long."""

def shfl_sync(mask: SupportsIndex, value: _T, src_lane: SupportsIndex, /) -> _T:
    """shfl_sync(mask, value, src_lane): that lane's value."""

def shfl_up_sync(mask: SupportsIndex, value: _T, delta: SupportsIndex, /) -> _T:
    """shfl_up_sync(mask, value, delta): a lower lane's value."""

def shfl_down_sync(mask: SupportsIndex, value: _T, delta: SupportsIndex, /) -> _T:
    """shfl_down_sync(mask, value, delta): a higher lane's."""

def shfl_xor_sync(mask: SupportsIndex, value: _T, lane_mask: SupportsIndex, /) -> _T:
    """shfl_xor_sync(mask, value, lane_mask): another lane's."""

def all_sync(mask: SupportsIndex, predicate: Number) -> bool:
    """all_sync(mask, predicate): is it true in every lane?"""

def any_sync(mask: SupportsIndex, predicate: Number) -> bool:
    """any_sync(mask, predicate): is it true in any lane?"""

def eq_sync(mask: SupportsIndex, predicate: Number) -> bool:
    """eq_sync(mask, predicate): is it the same in every lane?"""

def ballot_sync(mask: SupportsIndex, predicate: Number) -> int:
    """ballot_sync(mask, predicate): the lanes in which it is true."""

def match_any_sync(mask: SupportsIndex, value: _Real) -> int:
    """match_any_sync(mask, value): the lanes with this value."""

def match_all_sync(mask: SupportsIndex, value: _Real) -> tuple[int, bool]:
    """match_all_sync(mask, value): (mask or 0, all equal?)."""

def activemask() -> int:
    """The lanes that are running together."""

def lanemask_lt() -> int:
    """The lanes below this one."""

def popc(x: SupportsIndex) -> int:
    """popc(x): the number of set bits."""

def clz(x: SupportsIndex) -> int:
    """clz(x): the number of leading zero bits."""

def ffs(x: SupportsIndex) -> int:
    """ffs(x): the position of the lowest set bit, from 1; 0 if there is none."""

def brev(x: SupportsIndex) -> int:
    """brev(x): the 64 bits of a uint64, or else the low 32, in reverse order."""

def fma(a: _Real, b: _Real, c: _Real, /) -> float:
    """fma(a, b, c): a * b + c, rounded once."""

def cbrt(x: _Real, /) -> float:
    """cbrt(x): the cube root."""

def selp(test: Number, a: _T, b: _T, /) -> _T:
    """selp(test, a, b): a if test is true, else b, with no branch."""

@overload
def carray(ptr: object, shape: Index, dtype: types.Boolean | type[bool]) -> Array[bool]:
    """carray(pointer, shape, dtype=None): an array in C order at that address."""

@overload
def carray(
    ptr: object, shape: Index, dtype: types.Integer | type[int] | type[np.integer[Any]]
) -> Array[int]:
    """carray(pointer, shape, dtype=None): an array in C order at that address."""

@overload
def carray(
    ptr: object, shape: Index, dtype: types.Float | type[float] | type[np.floating[Any]]
) -> Array[float]:
    """carray(pointer, shape, dtype=None): an array in C order at that address."""

@overload
def carray(
    ptr: object,
    shape: Index,
    dtype: types.Complex | type[complex] | type[np.complexfloating[Any, Any]],
) -> Array[complex]:
    """carray(pointer, shape, dtype=None): an array in C order at that address."""

@overload
def carray(ptr: object, shape: Index, dtype: types.Type | np.dtype[Any] | type | str) -> Array[Any]:
    """carray(pointer, shape, dtype=None): an array in C order at that address."""

@overload
def carray(ptr: object, shape: Index, dtype: None = None) -> Array[Any]:
    """carray(pointer, shape, dtype=None): an array in C order at that address."""

@overload
def farray(ptr: object, shape: Index, dtype: types.Boolean | type[bool]) -> Array[bool]:
    """farray(pointer, shape, dtype=None): the same in Fortran order."""

@overload
def farray(
    ptr: object, shape: Index, dtype: types.Integer | type[int] | type[np.integer[Any]]
) -> Array[int]:
    """farray(pointer, shape, dtype=None): the same in Fortran order."""

@overload
def farray(
    ptr: object, shape: Index, dtype: types.Float | type[float] | type[np.floating[Any]]
) -> Array[float]:
    """farray(pointer, shape, dtype=None): the same in Fortran order."""

@overload
def farray(
    ptr: object,
    shape: Index,
    dtype: types.Complex | type[complex] | type[np.complexfloating[Any, Any]],
) -> Array[complex]:
    """farray(pointer, shape, dtype=None): the same in Fortran order."""

@overload
def farray(ptr: object, shape: Index, dtype: types.Type | np.dtype[Any] | type | str) -> Array[Any]:
    """farray(pointer, shape, dtype=None): the same in Fortran order."""

@overload
def farray(ptr: object, shape: Index, dtype: None = None) -> Array[Any]:
    """farray(pointer, shape, dtype=None): the same in Fortran order."""

def literal_unroll(items: Iterable[_T], /) -> Iterable[_T]:
    """literal_unroll(items): for a loop over a mixed tuple."""

def ldca(array: Array[_T], index: Index, /) -> _T:
    """ldca(array, index): load, caching at all levels."""

def ldcg(array: Array[_T], index: Index, /) -> _T:
    """ldcg(array, index): load, caching in L2 only."""

def ldcs(array: Array[_T], index: Index, /) -> _T:
    """ldcs(array, index): load data that is read once."""

def ldlu(array: Array[_T], index: Index, /) -> _T:
    """ldlu(array, index): load for the last time."""

def ldcv(array: Array[_T], index: Index, /) -> _T:
    """ldcv(array, index): load again, ignoring cached copies."""

def stcg(array: Array[Any], index: Index, value: Number, /) -> None:
    """stcg(array, index, value): store, caching in L2 only."""

def stcs(array: Array[Any], index: Index, value: Number, /) -> None:
    """stcs(array, index, value): store data that is written once."""

def stwb(array: Array[Any], index: Index, value: Number, /) -> None:
    """stwb(array, index, value): store with write-back."""

def stwt(array: Array[Any], index: Index, value: Number, /) -> None:
    """stwt(array, index, value): store with write-through."""

def load_vector(
    array: Array[_T],
    index: Index,
    count: int | None = None,
    fill: Number | np.generic | None = None,
) -> tuple[_T, ...]:
    """load_vector(array, index, count=None, fill=None): up to 16 bytes, as a tuple."""

def store_vector(
    array: Array[Any], index: Index, values: Sequence[object] | Array[Any], clip: bool = False
) -> None:
    """store_vector(array, index, values, clip=False): store up to 16 bytes at once."""

def make_tensor_map(
    array: Array[Any], box: Index, swizzle: int = 0, *, transposed: bool = False
) -> _TensorMap | None:
    """make_tensor_map(argument, box, swizzle=0, transposed=False): false if there can be none."""

class int8x1(_Vector1[int]):
    """Makes a vector of int8, with fields x, y, z, w."""

char1 = int8x1

class int8x2(_Vector2[int]):
    """Makes a vector of int8, with fields x, y, z, w."""

char2 = int8x2

class int8x3(_Vector3[int]):
    """Makes a vector of int8, with fields x, y, z, w."""

char3 = int8x3

class int8x4(_Vector4[int]):
    """Makes a vector of int8, with fields x, y, z, w."""

char4 = int8x4

class int16x1(_Vector1[int]):
    """Makes a vector of int16, with fields x, y, z, w."""

short1 = int16x1

class int16x2(_Vector2[int]):
    """Makes a vector of int16, with fields x, y, z, w."""

short2 = int16x2

class int16x3(_Vector3[int]):
    """Makes a vector of int16, with fields x, y, z, w."""

short3 = int16x3

class int16x4(_Vector4[int]):
    """Makes a vector of int16, with fields x, y, z, w."""

short4 = int16x4

class int32x1(_Vector1[int]):
    """Makes a vector of int32, with fields x, y, z, w."""

int1 = int32x1

class int32x2(_Vector2[int]):
    """Makes a vector of int32, with fields x, y, z, w."""

int2 = int32x2

class int32x3(_Vector3[int]):
    """Makes a vector of int32, with fields x, y, z, w."""

int3 = int32x3

class int32x4(_Vector4[int]):
    """Makes a vector of int32, with fields x, y, z, w."""

int4 = int32x4

class int64x1(_Vector1[int]):
    """Makes a vector of int64, with fields x, y, z, w."""

long1 = int64x1

class int64x2(_Vector2[int]):
    """Makes a vector of int64, with fields x, y, z, w."""

long2 = int64x2

class int64x3(_Vector3[int]):
    """Makes a vector of int64, with fields x, y, z, w."""

long3 = int64x3

class int64x4(_Vector4[int]):
    """Makes a vector of int64, with fields x, y, z, w."""

long4 = int64x4
longlong1 = int64x1
longlong2 = int64x2
longlong3 = int64x3
longlong4 = int64x4

class uint8x1(_Vector1[int]):
    """Makes a vector of uint8, with fields x, y, z, w."""

uchar1 = uint8x1

class uint8x2(_Vector2[int]):
    """Makes a vector of uint8, with fields x, y, z, w."""

uchar2 = uint8x2

class uint8x3(_Vector3[int]):
    """Makes a vector of uint8, with fields x, y, z, w."""

uchar3 = uint8x3

class uint8x4(_Vector4[int]):
    """Makes a vector of uint8, with fields x, y, z, w."""

uchar4 = uint8x4

class uint16x1(_Vector1[int]):
    """Makes a vector of uint16, with fields x, y, z, w."""

ushort1 = uint16x1

class uint16x2(_Vector2[int]):
    """Makes a vector of uint16, with fields x, y, z, w."""

ushort2 = uint16x2

class uint16x3(_Vector3[int]):
    """Makes a vector of uint16, with fields x, y, z, w."""

ushort3 = uint16x3

class uint16x4(_Vector4[int]):
    """Makes a vector of uint16, with fields x, y, z, w."""

ushort4 = uint16x4

class uint32x1(_Vector1[int]):
    """Makes a vector of uint32, with fields x, y, z, w."""

uint1 = uint32x1

class uint32x2(_Vector2[int]):
    """Makes a vector of uint32, with fields x, y, z, w."""

uint2 = uint32x2

class uint32x3(_Vector3[int]):
    """Makes a vector of uint32, with fields x, y, z, w."""

uint3 = uint32x3

class uint32x4(_Vector4[int]):
    """Makes a vector of uint32, with fields x, y, z, w."""

uint4 = uint32x4

class uint64x1(_Vector1[int]):
    """Makes a vector of uint64, with fields x, y, z, w."""

ulong1 = uint64x1

class uint64x2(_Vector2[int]):
    """Makes a vector of uint64, with fields x, y, z, w."""

ulong2 = uint64x2

class uint64x3(_Vector3[int]):
    """Makes a vector of uint64, with fields x, y, z, w."""

ulong3 = uint64x3

class uint64x4(_Vector4[int]):
    """Makes a vector of uint64, with fields x, y, z, w."""

ulong4 = uint64x4
ulonglong1 = uint64x1
ulonglong2 = uint64x2
ulonglong3 = uint64x3
ulonglong4 = uint64x4

class float32x1(_Vector1[float]):
    """Makes a vector of float32, with fields x, y, z, w."""

float1 = float32x1

class float32x2(_Vector2[float]):
    """Makes a vector of float32, with fields x, y, z, w."""

float2 = float32x2

class float32x3(_Vector3[float]):
    """Makes a vector of float32, with fields x, y, z, w."""

float3 = float32x3

class float32x4(_Vector4[float]):
    """Makes a vector of float32, with fields x, y, z, w."""

float4 = float32x4

class float64x1(_Vector1[float]):
    """Makes a vector of float64, with fields x, y, z, w."""

double1 = float64x1

class float64x2(_Vector2[float]):
    """Makes a vector of float64, with fields x, y, z, w."""

double2 = float64x2

class float64x3(_Vector3[float]):
    """Makes a vector of float64, with fields x, y, z, w."""

double3 = float64x3

class float64x4(_Vector4[float]):
    """Makes a vector of float64, with fields x, y, z, w."""

double4 = float64x4
