"""The dataclasses that programs use. Their numbers stay small: the oracle does not watch them."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field, replace
from typing import Any

MODULUS = 101


@dataclass(order=True)
class Cell:
    x: int
    y: int = 3

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, Cell):
            return NotImplemented
        return Cell((self.x + other.y) % MODULUS, other.x)

    def __rmul__(self, times: int) -> Cell:
        return Cell(self.x * times % MODULUS, self.y)

    @property
    def total(self) -> int:
        return self.x * MODULUS + self.y

    def bump(self) -> int:
        self.x = (self.x + 7) % MODULUS
        return self.x

    def absorb(self, other: Cell) -> Cell:
        self.x = (self.x + other.y + 1) % MODULUS
        other.y = (other.y + self.x) % MODULUS
        self.y = (self.y + other.x + other.y) % MODULUS
        return other


@dataclass(slots=True)
class Box:
    first: Cell
    second: Cell = field(default_factory=lambda: Cell(5))
    spare: Cell | None = None
    count: int = field(init=False)

    def __post_init__(self) -> None:
        self.count = self.first.x

    def turn(self) -> Cell:
        self.first.bump()
        self.spare, self.first, self.second = self.first, self.second, self.first + self.second
        self.count += 1
        self.first.y = self.spare.x
        return self.spare


@dataclass(frozen=True)
class Fixed:
    box: Box
    n: int


NAMES = {"Cell": Cell, "Box": Box, "Fixed": Fixed, "copy": copy, "replace": replace}
