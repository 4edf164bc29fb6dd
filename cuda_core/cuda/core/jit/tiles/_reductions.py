"""Sums and extremes of a tile's rows and columns."""

from __future__ import annotations

import functools

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import method, rule
from cuda.core.jit._compiler.lowering.values import NONE, Value, index, known_int, scalar
from cuda.core.jit.errors import TypingError
from cuda.core.jit.tiles import _steps as steps
from cuda.core.jit.tiles._elementwise import astype, held
from cuda.core.jit.tiles._steps import Room, Step
from cuda.core.jit.tiles._types import Staged, Tile, in_registers, tile_type
from cuda.core.jit.types import Scalar

_HOW = {"sum": "cc_summing", "max": "cc_extreme<true>", "min": "cc_extreme<false>"}


def _working_type(name: str, t: Scalar) -> Scalar:
    if t.kind == "f":
        return t._computes_in
    if name == "sum":
        return types.uint64 if t.kind == "u" else types.int64
    return t if t.itemsize >= 4 else types.int32


def _along(b: Builder, name: str, tile: Value, axis: int) -> Value:
    t: Tile = tile.type
    height, width = t.shape
    if t.shape[axis] == 1:
        return tile
    result = in_registers(t.dtype, (height, 1) if axis else (1, width), t.warps)
    if axis:
        step, args = Step(f"cc_reduce_rows<{_HOW[name]}>({{out0}}, {{0}})"), [tile.atom]
    else:
        step = Step(f"cc_reduce_columns<{_HOW[name]}>({{out0}}, {{0}}, {{1}})")
        args = [tile.atom, steps.room(b, Room([Staged(t.dtype, (t.warps, width))]))]
    return Value(result, (steps.emit(b, name, step, result.stored, *args),))


def reduce(name: str, b: Builder, tile: Value, axis: Value = NONE) -> Value:
    given = tile_type(tile, f"tiles.{name}").dtype
    axes = [1, 0] if axis.type is types.none else [known_int(axis, "axis")]
    if not -2 <= axes[0] < 2:
        raise TypingError(f"a tile has the axes 0 and 1, got {axes[0]}")
    total = held(b, astype(b, tile, _working_type(name, given)))
    for each in axes:
        total = _along(b, name, total, each % 2)
    if name != "sum":
        total = astype(b, total, given)
    if len(axes) == 1:
        return total
    step = Step("{0}.get(0, 0)")
    return scalar(steps.emit(b, "only", step, total.type.dtype, total.atom, effect=ir.Effect.NONE))


def _as_in_numpy(
    name: str, b: Builder, tile: Value, axis: Value = NONE, *, keepdims: Value | None = None
) -> Value:
    keeps_axes = bool(keepdims and known_int(keepdims, "keepdims"))
    if axis.type is types.none:
        if not keeps_axes:
            return reduce(name, b, tile)
        tile, axis = reduce(name, b, tile, scalar(index(1))), scalar(index(0))
    elif not keeps_axes:
        raise TypingError(
            f"a tile always has two axes: give keepdims=True, or use tiles.{name}(tile, axis)"
        )
    return reduce(name, b, tile, axis)


for _name in _HOW:
    _rule = functools.partial(_as_in_numpy, _name)
    method(Tile, _name)(_rule)
    rule(getattr(np, _name), on=[Tile])(_rule)
