"""The types of the names that a checker cannot read off their definitions, for `jit_stubs`.

A key is a pattern for whole names. A value is the type of a property, or a function's signatures,
one a line. Names and docstrings come from the package.
"""

#: What the signatures of the kernel language refer to.
PREAMBLE = '''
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
'''

# For each kind of dtype, what its elements are to a checker.
_ELEMENTS = {
    "types.Boolean | type[bool]": "bool",
    "types.Integer | type[int] | type[np.integer[Any]]": "int",
    "types.Float | type[float] | type[np.floating[Any]]": "float",
    "types.Complex | type[complex] | type[np.complexfloating[Any, Any]]": "complex",
    "types.Type | np.dtype[Any] | type | str": "Any",
}


def _for_each_dtype(signature: str) -> str:
    return "\n".join(signature.format(*pair) for pair in _ELEMENTS.items())


LANGUAGE = {
    r"(threadIdx|blockIdx|blockDim|gridDim)\.[xyz]|laneid|warpsize": "int",
    r"block\.size|cluster\.(rank|size)": "int",
    r"cluster\.sync": "() -> None",
    r"cluster\.map": "(array: Array[_T], rank: SupportsIndex) -> Array[_T]",
    r"(block|cluster)\.shape": "tuple[int, int, int]",
    "compute_capability": "tuple[int, int]",
    "grid|gridsize": """
        (ndim: Literal[1]) -> int
        (ndim: Literal[2]) -> tuple[int, int]
        (ndim: Literal[3]) -> tuple[int, int, int]""",
    r"(shared|local)\.array": _for_each_dtype(
        "(shape: Index, dtype: {}, alignment: int | None = None) -> Array[{}]"
    ),
    r"const\.array_like": "(ndarray: Array[_T]) -> Array[_T]",
    "carray|farray": _for_each_dtype("(ptr: object, shape: Index, dtype: {}) -> Array[{}]")
    + "\n(ptr: object, shape: Index, dtype: None = None) -> Array[Any]",
    r"atomic\.cas": "(ary: Array[_T], idx: Index, old: Number, val: Number) -> _T",
    r"atomic\.compare_and_swap": "(ary: Array[_T], old: Number, val: Number) -> _T",
    r"atomic\.(add|sub|and_|or_|xor|inc|dec|exch|(nan)?(max|min))": (
        "(array: Array[_T], index: Index, value: Number, /) -> _T"
    ),
    r"(block|warp)\.reduce": "(value: _T, op: Callable[[_T, _T], _T]) -> _T",
    r"(block|warp)\.scan": (
        "(value: _T, op: Callable[[_T, _T], _T], exclusive: bool = False, "
        "initial: _T | None = None) -> _T"
    ),
    r"(block|warp)\.sort": (
        "(value: _T, *, key: Callable[[_T], object] | None = None, reverse: bool = False) -> _T"
    ),
    r"cg\.this_grid": "() -> _Grid",
    r"fp16\.h(eq|ne|ge|gt|le|lt)": "(a: _Real, b: _Real, /) -> bool",
    r"fp16\.h(add|sub|mul|div|max|min)": "(a: _Real, b: _Real, /) -> float",
    r"fp16\.hfma|fma": "(a: _Real, b: _Real, c: _Real, /) -> float",
    r"fp16\.h(neg|abs|sin|cos|(log|exp)(2|10)?|r?sqrt|floor|ceil|rcp|rint|trunc|tanh(_approx)?)"
    "|cbrt": "(x: _Real, /) -> float",
    "syncthreads|threadfence(_block|_system)?": "() -> None",
    "syncthreads_(count|and|or)": "(predicate: Number) -> int",
    "syncwarp": "(mask: SupportsIndex = 0xFFFFFFFF) -> None",
    "nanosleep": "(ns: SupportsIndex) -> None",
    "shfl_sync": "(mask: SupportsIndex, value: _T, src_lane: SupportsIndex, /) -> _T",
    "shfl_(up|down)_sync": "(mask: SupportsIndex, value: _T, delta: SupportsIndex, /) -> _T",
    "shfl_xor_sync": "(mask: SupportsIndex, value: _T, lane_mask: SupportsIndex, /) -> _T",
    "(all|any|eq)_sync": "(mask: SupportsIndex, predicate: Number) -> bool",
    "ballot_sync": "(mask: SupportsIndex, predicate: Number) -> int",
    "match_any_sync": "(mask: SupportsIndex, value: _Real) -> int",
    "match_all_sync": "(mask: SupportsIndex, value: _Real) -> tuple[int, bool]",
    "activemask|lanemask_lt": "() -> int",
    "popc|clz|ffs|brev": "(x: SupportsIndex) -> int",
    "selp": "(test: Number, a: _T, b: _T, /) -> _T",
    "literal_unroll": "(items: Iterable[_T], /) -> Iterable[_T]",
    "ld(ca|cg|cs|lu|cv)": "(array: Array[_T], index: Index, /) -> _T",
    "st(cg|cs|wb|wt)": "(array: Array[Any], index: Index, value: Number, /) -> None",
    "make_tensor_map": (
        "(array: Array[Any], box: Index, swizzle: int = 0, *, transposed: bool = False)"
        " -> _TensorMap | None"
    ),
    "load_vector": (
        "(array: Array[_T], index: Index, count: int | None = None, "
        "fill: Number | np.generic | None = None) -> tuple[_T, ...]"
    ),
    "store_vector": (
        "(array: Array[Any], index: Index, values: Sequence[object] | Array[Any], "
        "clip: bool = False) -> None"
    ),
}

#: For members, which at run time share the docstring of their namespace.
MEMBER_DOCS = {
    r"(shared)\.array": "Declare one array a block. The shape is a constant; 0 is dynamic memory.",
    r"(local)\.array": "Declare one array a thread. The shape is a constant.",
    r"atomic\.(cas|compare_and_swap)": "Store `val` if the element is `old`. Return what it held.",
    r"atomic\.(inc)": "Add 1, or store 0 if the element is at least `value`. Return what it held.",
    r"atomic\.(dec)": "Take 1, or store `value` if it is 0 or above that. Return what it held.",
    r"atomic\.(exch)": "Store `value` atomically. Return what the element held.",
    r"atomic\.([a-z]+)_?": "Update an element with {} and `value`, atomically. Return the old.",
    r"(block|warp)\.reduce": "Give every thread of the {} all the values, combined by `op`.",
    r"(block|warp)\.scan": "Give each thread of the {} the values up to its own, combined by `op`.",
    r"(block|warp)\.sort": "Give thread t of the {} the t-th smallest value.",
    r"block\.(size|shape)": "The {} of the block in threads, as a constant.",
    r"cluster\.(size|shape)": "The {} of the cluster in blocks, as a constant.",
    r"cluster\.(rank)": "The block's number in its cluster.",
    r"cluster\.(sync)": "Wait for every thread of the cluster.",
    r"cluster\.(map)": "Return the shared array as the block of that rank has it.",
    r"fp16\.h(\w+)": "Compute {} in float16.",
}

TILES_PREAMBLE = """
from collections.abc import Callable, Iterator
from typing import final, overload
from cuda.core.jit._language.arrays import Array, Number, Tile

@final
class _Source: ...
"""
_STREAM = "start: int = 0, stop: int | None = None, stages: int | None = None"
_PLACE = "int | tuple[int, ...]"

TILES = {
    "zeros": "(shape: tuple[int, int], dtype: object) -> Tile",
    "full": "(shape: tuple[int, int], value: Number, dtype: object) -> Tile",
    "indices": "(shape: tuple[int, int]) -> tuple[Tile, Tile]",
    "load": f"(array: Array, origin: {_PLACE}, shape: tuple[int, int], fill: Number = 0) -> Tile",
    "store": f"(array: Array, origin: {_PLACE}, tile: Tile) -> None",
    "over": "(array: Array | tuple[int, ...], shape: tuple[int, int]) -> Iterator[tuple[int, ...]]",
    "rows": f"(array: Array, top: {_PLACE}, shape: tuple[int, int]) -> _Source",
    "columns": f"(array: Array, left: {_PLACE}, shape: tuple[int, int]) -> _Source",
    "stream": f"""
        (source: _Source, /, *, {_STREAM}) -> Iterator[Tile]
        (a: _Source, b: _Source, /, *more: _Source, {_STREAM}) -> Iterator[tuple[Tile, ...]]""",
    "where": "(condition: Tile | Number, x: Tile | Number, y: Tile | Number) -> Tile",
    "sum|max|min": """
        (tile: Tile, axis: None = None) -> float
        (tile: Tile, axis: int) -> Tile""",
    "tf32": "(tile: Tile) -> Tile",
    "map": "(function: Callable[..., Number], *operands: object) -> Tile",
    "elements": "(tile: Tile) -> Iterator[tuple[int, int, float]]",
}

#: The results of the functions of bf16 and fp8. The first pattern that matches counts.
NARROW_RESULTS = {
    "h(eq|ne|lt|le|gt|ge)u?|hisnan": "bool",
    r"hisinf|bfloat16(2|_to_|_as_)u?(int|short|ll|char)\w*|cvt_\w+_to_(fp8|e8m0)": "int",
    "cvt_e8m0_to_bf16raw": "bfloat16_raw",
    r"h\w+|\w+bfloat16(_r.)?|bfloat16(2float|_to_float32)|fp8_e\dm\d": "float",
}
