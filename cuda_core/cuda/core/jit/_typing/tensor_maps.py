"""The type of a tensor map, and what a kernel says of one that the launcher is to make."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, Self

from cuda.core.jit._typing.compounds import CPointer, none
from cuda.core.jit._typing.numbers import Scalar
from cuda.core.jit._typing.protocol import NEVER, SAFE, Aggregate, Part, Type

#: The size and the alignment of a ``CUtensorMap``.
MAP_BYTES, MAP_ALIGNMENT = 128, 64
#: A launch reads a descriptor as this many of the widest scalars, and then its array.
MAP_PIECES = MAP_BYTES // 16
#: The object model's descriptor class, once a launch has seen one.
DESCRIPTOR_CLASSES: set[type] = set()


class TensorMap(Aggregate):
    """How Hopper's tensor memory accelerator finds the tiles of an array.

    A value is the address of the map, and that of the array, by which writes to it are known.
    """

    types = (CPointer(none), CPointer(none))
    _is_internal, _leaves = True, 2

    def __new__(cls) -> Self:
        return cls._intern("tensor_map")

    def _with_types(self, types: Iterable[Type]) -> Self:
        return self

    def _cost_as(self, wanted: Type) -> int:
        return SAFE if wanted is self.types[0] else NEVER

    def _parts(self) -> Iterable[Part]:
        return Part("tensor_map", self.types[0]), Part("item", self.types[1], MAP_PIECES)


class Tiling(NamedTuple):
    """How to tile an array. The axes of ``box`` are the array's, or those of its transpose."""

    element: Scalar
    box: tuple[int, ...]
    swizzle: int  # in bytes, or 0
    is_transposed: bool


tensor_map = TensorMap()
