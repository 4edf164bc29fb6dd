"""The types of tiles, and the C++ structs that hold them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Self

from cuda.core.jit._compiler.cpp.literals import c_type
from cuda.core.jit._compiler.lowering.values import Value, known_int
from cuda.core.jit._typing import numbers
from cuda.core.jit._typing.protocol import Part, Type
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar, Tuple

Shape = tuple[int, int]

WARP, STRIP, SQUARE = 32, 16, 8
#: Shared memory is handed out in these, since a swizzle repeats with the address.
ALIGNMENT = 1024
#: A thread has 255 registers, and what does not fit in them is slow to compile as well as to run.
MOST_ELEMENTS = 512


class Held(Type):
    """One thread's part of a tile: ``cc_tile``."""

    dtype: Scalar
    shape: Shape
    warps: int
    _is_machine = True

    def __new__(cls, dtype: Scalar, shape: Shape, warps: int) -> Self:
        name = f"cc_tile<{c_type(dtype)}, {shape[0]}, {shape[1]}, {warps}>"
        return cls._intern(name, dtype=dtype, shape=shape, warps=warps)

    @property
    def _c_name(self) -> str:
        return self.name

    @property
    def rows(self) -> int:
        return 1 if self.shape[0] == 1 else 2 * -(-self.shape[0] // (STRIP * self.warps))

    @property
    def columns(self) -> int:
        return max(self.shape[1] // 4, 1)

    @property
    def is_ragged(self) -> bool:
        """Whether some warps have rows that are not in the tile."""
        return self.shape[0] > 1 and self.shape[0] % (STRIP * self.warps) != 0


class Staged(Type):
    """The address of a tile in shared memory: ``cc_staged``."""

    dtype: Scalar
    shape: Shape
    _is_machine = True

    def __new__(cls, dtype: Scalar, shape: Shape) -> Self:
        name = f"cc_staged<{c_type(dtype)}, {shape[0]}, {shape[1]}>"
        return cls._intern(name, dtype=dtype, shape=shape)

    @property
    def _c_name(self) -> str:
        return self.name

    @property
    def span(self) -> int:
        """The bytes in a row of one panel."""
        row = self.shape[1] * self.dtype.itemsize
        return min(row & -row, 128)

    @property
    def size(self) -> int:
        return aligned(self.shape[0] * self.shape[1] * self.dtype.itemsize)


def aligned(size: int) -> int:
    return size + -size % ALIGNMENT


class Tile(Type):
    """A tile. If it ``is_flipped``, what is stored is its transpose.

    One that ``is_tf32`` stands for its stored numbers less their last 13 bits.
    """

    stored: Held | Staged
    warps: int
    is_flipped: bool
    is_tf32: bool

    def __new__(
        cls, stored: Held | Staged, warps: int, is_flipped: bool = False, is_tf32: bool = False
    ) -> Self:
        height, width = flipped(stored.shape, is_flipped)
        name = f"tile({'tf32' if is_tf32 else stored.dtype}, {height} x {width})"
        return cls._intern(name, stored=stored, warps=warps, is_flipped=is_flipped, is_tf32=is_tf32)

    @property
    def dtype(self) -> Scalar:
        return self.stored.dtype

    @property
    def shape(self) -> Shape:
        return flipped(self.stored.shape, self.is_flipped)

    def copy(self, **changes: object) -> Tile:
        return Tile(**{**self._fields, **changes})

    def _parts(self) -> Iterable[Part]:
        return [Part("value", self.stored)]

    def _join(self, other: Type) -> Type | None:
        if not isinstance(other, Tile) or other.shape != self.shape:
            return None
        joined = in_registers(numbers.common(self.dtype, other.dtype), self.shape, self.warps)
        return joined.copy(is_tf32=self.is_tf32 and other.is_tf32)


def flipped(shape: Shape, is_flipped: bool = True) -> Shape:
    return (shape[1], shape[0]) if is_flipped else shape


def in_registers(dtype: Scalar, shape: Shape, warps: int) -> Tile:
    return Tile(Held(dtype.strong, shape, warps), warps)


def require_room(held: Held) -> None:
    """Refuse a tile of which a thread would hold too much."""
    if held.rows * held.columns <= MOST_ELEMENTS:
        return
    height, width = held.shape
    width = min(width, 2 * MOST_ELEMENTS)
    height = min(height, MOST_ELEMENTS // max(width // 4, 1) // 2 * STRIP * held.warps)
    raise TypingError(
        f"a tile of shape {held.shape} would give each of {WARP * held.warps} threads "
        f"{held.rows * held.columns} elements, and the limit is {MOST_ELEMENTS}: the nearest "
        f"shape that works is {(height, width)}"
    )


def nearest(extent: int, multiple: int) -> int:
    return max((extent + multiple // 2) // multiple, 1) * multiple


def known_shape(value: Value, can_be_vector: bool = True) -> Shape:
    """Return a tile's shape, or refuse it."""
    if not isinstance(value.type, Tuple) or len(value.items) != 2:
        raise TypingError(
            f"a tile's shape is a tuple of two integers, got {value.type}: a vector is (1, N) or "
            "(M, 1)"
        )
    height, width = (known_int(item, "a tile's shape") for item in value.items)
    works = tuple(n if n == 1 and can_be_vector else nearest(n, SQUARE) for n in (height, width))
    if works != (height, width):
        rule = "1 or a multiple" if can_be_vector else "a multiple"
        raise TypingError(
            f"each extent of this tile must be {rule} of {SQUARE}, got {(height, width)}: the "
            f"nearest shape that works is {works}. A tile may reach past the edge of an array"
        )
    return height, width


def element_type(t: Type) -> Scalar:
    if not isinstance(t, Scalar) or t.kind not in "biuf":
        raise TypingError(f"a tile holds real numbers or booleans, got {t}")
    return t.strong


def tile_type(value: Value, what: str) -> Tile:
    if not isinstance(value.type, Tile):
        raise TypingError(f"{what} takes a tile, got {value.type}")
    return value.type
