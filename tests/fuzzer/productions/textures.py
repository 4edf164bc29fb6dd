"""Fetches from textures that a kernel names, at coordinates on both sides of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from fuzzer.grammar import CORE, add
from fuzzer.kinds import INT

#: By name, the rows of a texture whose rows are layers, and its address mode.
_TEXTURES = {
    "CLAMPED": ([[7, -3, 0, 90], [1, 2, -128, 127]], "clamp"),
    "BORDERED": ([[5, 6, -7], [-1, 0, 44], [9, 8, 3]], "border"),
}


class _Model:
    def __init__(self, rows: list[list[int]], mode: str) -> None:
        self._rows, self._mode, self.width, self.layers = rows, mode, len(rows[0]), len(rows)

    def fetch(self, x: int, layer: int) -> int:
        if self._mode == "border" and not 0 <= x < self.width:
            return 0
        return self._rows[min(max(layer, 0), self.layers - 1)][min(max(x, 0), self.width - 1)]


def models() -> dict[str, Any]:
    """Return the textures as the oracle has them."""
    return {name: _Model(*described) for name, described in _TEXTURES.items()}


def named_in(source: str, cuda: Any) -> dict[str, Any]:
    """Return those that a kernel's source names, on the current target."""
    return {
        name: cuda.to_texture(np.array(rows, np.int8), layered=True, address_mode=mode)
        for name, (rows, mode) in _TEXTURES.items()
        if name in source
    }


add("texture", CORE, {"{CLAMPED BORDERED}": 2, "(CLAMPED if {bool} else BORDERED)": 1}, leaf=True)
add(
    INT,
    "textures",
    {
        "int({texture}.fetch(int({int} % 7) - 2, layer=int({int} % 5) - 1))": 4,
        "{texture}.{width layers}": 1,
    },
)
