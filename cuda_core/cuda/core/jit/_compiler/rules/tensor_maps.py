"""Tensor maps: those that the launcher makes for an array argument, and what any map can do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from cuda.core.jit import _language as cuda
from cuda.core.jit import types
from cuda.core.jit._compiler.ir import Atom, Slot
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import Hook, function, rule
from cuda.core.jit._compiler.lowering.values import NONE, Value, View, known_int, scalar
from cuda.core.jit._typing.tensor_maps import Tiling
from cuda.core.jit.errors import TypingError

_FIRST_ARCHITECTURE = 9, 0
_MAX_RANK, _MAX_BOX, _ROW_UNIT = 5, 256, 16
_SWIZZLES = 0, 32, 64, 128


def _parameter(b: Builder, view: View) -> Slot | None:
    """Return the address of the view, if it is the whole of an argument of the kernel."""
    params, atoms = b.unit.outermost.params if b.unit.outermost else [], list(view.value.atoms)
    if view.data not in params:
        return None
    start = params.index(view.data)
    own, following = params[start : start + len(atoms)], params[start + len(atoms) :][:1]
    has_more_axes = any(param.role in ("shape", "stride") for param in following)
    return params[start] if own == atoms and not has_more_axes else None


def _checked(t: types.Array, box: Sequence[int], swizzle: int, is_transposed: bool) -> Tiling:
    element = t.dtype
    if not isinstance(element, types.Scalar) or element.itemsize not in (1, 2, 4, 8):
        raise TypingError(f"a tensor map takes numbers of 1, 2, 4 or 8 bytes, got {element}")
    if not 1 <= t.ndim <= _MAX_RANK:
        raise TypingError(f"a tensor map has 1 to {_MAX_RANK} axes, got {t}")
    if len(box) != t.ndim or not all(1 <= extent <= _MAX_BOX for extent in box):
        raise TypingError(
            f"the box of {t} needs {t.ndim} extents from 1 to {_MAX_BOX}, got {tuple(box)}"
        )
    if swizzle not in _SWIZZLES:
        raise TypingError(f"swizzle is one of {_SWIZZLES} bytes, got {swizzle}")
    row = box[-1] * element.itemsize
    if row % _ROW_UNIT or row > swizzle > 0:
        limit = f", up to the swizzle's {swizzle}" if swizzle else ""
        raise TypingError(
            f"a row of the box must be a multiple of {_ROW_UNIT} bytes{limit}, and has {row}"
        )
    return Tiling(element, tuple(box), swizzle, is_transposed)


def map_address(
    b: Builder, view: View, box: Sequence[int], swizzle: int = 0, is_transposed: bool = False
) -> Atom | None:
    """Return the address of a map that the launcher makes, as a uint64: 0 if the array allows none.

    Return None if the view is not an argument of the kernel. This does not count as a write.
    """
    tiling = _checked(view.type, box, swizzle, is_transposed)
    data = _parameter(b, view)
    return None if data is None else b.op(oc.made_map(data, tiling), types.uint64)


@function(cuda.make_tensor_map)
def _make(
    b: Builder, array: Value, box: Value, swizzle: Value | None = None, *, transposed: Value = NONE
) -> Value:
    view = View.of(array)
    extents = box.items if isinstance(box.type, types.Tuple) else [box]
    address = map_address(
        b,
        view,
        [known_int(extent, "the box of a tensor map") for extent in extents],
        known_int(swizzle, "swizzle") if swizzle else 0,
        transposed is not NONE and bool(known_int(transposed, "transposed")),
    )
    if address is None:
        raise TypingError(
            "make_tensor_map takes an argument of the kernel, in the kernel itself, and not a view "
            "of one: slice it on the host, and give a device function the map"
        )
    if (b.unit.architecture() or (0, 0)) < _FIRST_ARCHITECTURE:
        return NONE
    atoms = (b.op(oc.CAST, types.voidptr, atom) for atom in (address, view.data))
    return Value(types.tensor_map, tuple(atoms))


@rule(Hook.CONVERT, on=[types.TensorMap])
def _as_pointer(b: Builder, tensor_map: Value, t: types.Type, implicit: bool) -> Any:
    if t is not types.voidptr:
        return NotImplemented
    return scalar(b.op(oc.MAP_POINTER, t, *tensor_map.atoms))


@rule(bool, on=[types.TensorMap])
def _exists(b: Builder, tensor_map: Value, /) -> Value:
    return scalar(b.negate(b.op(oc.IS_NULL, types.boolean, tensor_map.atom)))
