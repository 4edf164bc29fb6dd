"""One launch of a tuned kernel, as the launcher has read it."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from cuda.core.jit import types
from cuda.core.jit._dispatch.arguments import Place
from cuda.core.jit._dispatch.launcher import Launch
from cuda.core.jit._tuning.space import Configuration, size_class
from cuda.core.jit._typing.protocol import Aggregate


class Case(NamedTuple):
    """The launcher's view of the arguments. Those that are left to the tuner are ANY."""

    launch: Launch
    args: tuple[Any, ...]  # with device copies in place of host arrays
    argtypes: tuple[types.Type, ...]
    places: dict[tuple[int, ...], Place]
    slots: list[int]
    arrays: list[tuple[Any, bool]]  # each array if it is one of ours, and if it is read-only
    device: int
    is_large: bool
    stream: Any
    is_captured: bool

    def _places_of(self, positions: Collection[int]) -> Iterator[Place]:
        return (place for path, place in self.places.items() if path[0] in positions)

    def extents(self, positions: Collection[int]) -> list[int]:
        """Return the slots of the extents of the arrays in some arguments."""
        return [
            place.slot + 1 + axis
            for place in self._places_of(positions)
            if isinstance(place.type, types.Array)
            for axis in range(place.type.ndim)
        ]

    def integers(self, positions: Collection[int]) -> list[int]:
        """Return the slots of the integers in some arguments."""
        return [p.slot for p in self._places_of(positions) if isinstance(p.type, types.Integer)]

    def values(self, positions: Collection[int]) -> list[int]:
        """Return the slots of all that is in some arguments, but for the arrays' addresses."""
        found: list[int] = []
        for kind, slot, _ in self._places_of(positions):
            if isinstance(kind, types.Array):
                found += range(slot + 1, slot + 1 + 2 * kind.ndim)
            elif not isinstance(kind, Aggregate | types.Constant | types.NoneType | types.Record):
                found += [slot, slot + 1]
        return found

    def shape_class(self) -> tuple[Any, ...]:
        """Return what counts of the shape that stands between the brackets."""
        tasks, grid, block, shared = self.launch._shape
        return size_class(math.prod(grid) if grid else tasks), block, shared


class Variant(NamedTuple):
    """A configuration for one case."""

    configuration: Configuration
    args: tuple[Any, ...]
    argtypes: tuple[types.Type, ...]
    shape: tuple[Any, ...] | None  # (grid, block, shared bytes), if a function gave it

    def launch_of(self, kernel: Any, case: Case) -> Launch:
        """Return the launch of a dispatcher, on the case's stream."""
        if self.shape is not None:
            grid, block, shared = self.shape
        else:
            tasks, grid, block, shared = case.launch._shape
            if grid is None:
                return kernel.forall(tasks, block[0] if block else 0, case.stream, shared)
        return kernel[grid, block, case.stream, shared]


class Decision(NamedTuple):
    """What the launcher is to do, and how it knows the next launch that is like this one."""

    constants: tuple[types.Type, ...]  # in place of each ANY
    launch: Launch | None  # if a function gave the shape
    by_class: list[int]  # the slots whose size class counts
    by_value: list[int]  # and the others, whose value does
    is_final: bool  # False for a guess
    held: object  # what the keys refer to
