"""Subscripts of arrays, records and pointers, and the fields of records as attributes."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import Atom, Const
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations, probes
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import constant
from cuda.core.jit._compiler.lowering.registry import Hook, rule
from cuda.core.jit._compiler.lowering.sequences import SHARED
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    Bundle,
    Value,
    View,
    index,
    known_int,
    known_str,
    scalar,
    static,
)
from cuda.core.jit._compiler.rules import elementwise, memory
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import int64

#: Tags the result of ``a.flat``.
FLAT = np.flatiter
_INDEXED = types.Array | types.Record | types.CPointer | Bundle


def _is_indexed(base: Value) -> bool:
    return not isinstance(base.type, Bundle) or base.tagged(FLAT) or base.tagged(SHARED)


@rule(operator.getitem, on=[_INDEXED])
def _getitem(b: Builder, base: Value, key: Value, /) -> Any:
    if not _is_indexed(base):
        return NotImplemented
    view, indices = _select(b, base, key)
    return view.value if indices is None else memory.load(b, view, indices)


@rule(operator.setitem, on=[_INDEXED])
def _setitem(b: Builder, base: Value, key: Value, value: Value, /) -> Any:
    if not _is_indexed(base):
        return NotImplemented
    view, indices = _select(b, base, key)
    if indices is None:
        fill(b, view, value)
    else:
        memory.store(b, view, indices, value)
    return NONE


def _field_names(t: types.Array | types.Record) -> tuple[str, ...]:
    element = t if isinstance(t, types.Record) else t.dtype
    return (element.dtype.names or ()) if isinstance(element, types.Record) else ()


@rule(Hook.GET_ATTRIBUTE, on=[types.Array | types.Record])
def _get_field(b: Builder, records: Value, name: str) -> Any:
    names = _field_names(records.type)
    if not names or operations.registered_attribute(records.type, name):
        return NotImplemented
    if name not in names:
        raise operations.no_attribute(records.type, name, names)
    return _getitem(b, records, static(name))


@rule(Hook.SET_ATTRIBUTE, on=[types.Array | types.Record])
def _set_field(b: Builder, records: Value, name: str, value: Value) -> Any:
    is_field = name in _field_names(records.type)
    return _setitem(b, records, static(name), value) if is_field else NotImplemented


def fill(b: Builder, view: View, value: Value) -> None:
    """Assign a number, a tuple or an array to all of a view."""
    memory.require_writable(view)
    value = memory.as_element(b, value, view.type.dtype)
    if not isinstance(value.type, types.Tuple):
        elementwise.apply(b, elementwise.unchanged, value, out=view.value)
        return
    items, inner, depth = value.items, value, 0
    while isinstance(inner.type, types.Tuple) and inner.items:
        inner, depth = inner.items[0], depth + 1
    depth = max(depth + getattr(inner.type, "ndim", 0), 1)
    if depth > len(view.shape):
        raise TypingError(f"cannot assign {value.type} to {view.type}")
    if depth < len(view.shape):
        with b.counting(view.shape[0]) as row:
            fill(b, row_of(b, view, row), value)
        return
    size = view.shape[0]
    b.check(
        b.test(size, "==", len(items)),
        ValueError,
        f"cannot assign {len(items)} values to ",
        size,
        " places",
    )
    for position, item in enumerate(items):
        if depth == 1:
            memory.store(b, view, [index(position)], item)
        else:
            fill(b, row_of(b, view, index(position)), item)


def row_of(b: Builder, view: View, position: Atom) -> View:
    """Return ``view[position]`` as a view, for a position that is in range."""
    data = memory.offset(
        b, *memory.locate(b, view, [position] + [index(0)] * (len(view.shape) - 1))
    )
    order = "C" if view.type.layout == "C" else "A"
    return dataclasses.replace(view.reshaped(view.shape[1:], order, b.strides(view)[1:]), data=data)


def element_pointer(b: Builder, base: Value, key: Value) -> tuple[View, Atom]:
    """Return the address of the element that ``key`` selects, for an atomic or a cache hint."""
    view, indices = _select(b, base, key)
    if indices is None:
        raise TypingError(
            f"an element of {base.type} needs an integer for each axis, got {key.type}"
        )
    if not view.type.aligned:
        raise TypingError(f"this needs aligned elements, got {base.type}")
    b.unit.needs_real_heap |= view.type.owned
    return view, memory.offset(b, *memory.locate(b, view, indices))


def unravel(b: Builder, position: Atom, shape: Sequence[Atom]) -> list[Atom]:
    """Return the indices of the element at this position in C order."""
    indices: list[Atom] = []
    for extent in shape[:0:-1]:
        indices.append(b.op(oc.MOD, int64, position, extent, exact=True))
        position = b.op(oc.FLOORDIV, int64, position, extent, exact=True)
    return [position, *indices[::-1]][: len(shape)]


def _select(b: Builder, base: Value, key: Value) -> tuple[View, Sequence[Atom] | None]:
    """Return a view and the indices of one element of it, or just the view that is meant."""
    base, key = base.items[0] if base.tagged(SHARED) else base, key.numeric
    t = base.type
    if isinstance(t, types.CPointer) and isinstance(t.dtype, types.Scalar | types.Record):
        data = b.convert(base, types.CPointer(t.dtype)).atom
        return View(types.Array(t.dtype, 1, "C"), data, (index(0),)), [b.as_index(key)]
    if base.tagged(FLAT):
        view = View.of(base.items[0])
        return view, unravel(b, position_of(b, key, b.mul(*view.shape), 0, view.data), view.shape)
    if isinstance(t, types.Record):
        names = t.dtype.names or ()
        if key.kind in "iu" and -len(names) <= known_int(key, "a field's number") < len(names):
            name = names[key.known]
        else:
            name = known_str(key, "a field's name")
        view = memory.field(b, memory.record_view(base), name)
        return view, None if view.shape else ()
    if not isinstance(t, types.Array):
        raise TypingError(f"a value of type {t} cannot be indexed")
    view = View.of(base)
    if isinstance(t.dtype, types.Record) and isinstance(getattr(key.type, "value", None), str):
        return memory.field(b, view, key.type.value), None
    keys = key.items if isinstance(key.type, types.Tuple) else [key]
    if key.is_list or any(k.kind == "b" for k in keys):
        cure = "use a tuple for one index an axis" if key.is_list else "use int() for 0 or 1"
        raise TypingError(f"kernels cannot select elements by a {key.type} as NumPy does: {cure}")
    ellipses = [i for i, k in enumerate(keys) if getattr(k.type, "value", None) is Ellipsis]
    used = sum(k.type is not types.none for k in keys) - len(ellipses)
    if used > t.ndim or len(ellipses) > 1:
        raise TypingError(f"{used} indices are too many for {t}")
    if len(keys) == used == t.ndim and not any(k.tagged(slice) for k in keys):
        return view, [
            position_of(b, k, view.shape[axis], axis, view.data) for axis, k in enumerate(keys)
        ]
    gap = slice(ellipses[0], ellipses[0] + 1) if ellipses else slice(len(keys), None)
    keys[gap] = [constant(b, slice(None))] * (t.ndim - used)
    return _subview(b, view, keys), None


def position_of(b: Builder, key: Value, extent: Atom, axis: int, data: Atom | None = None) -> Atom:
    if isinstance(key.type, types.Array) and key.type.ndim == 0:
        key = memory.load(b, View.of(key), ())
    given = position = b.as_index(key)
    if key.kind not in "ub" and not (isinstance(given, Const) and given.value >= 0):
        position = b.op(oc.WRAP, int64, given, extent)
    if b.options.boundscheck or b.unit.labels is not None:
        holds = b.all(b.test(position, ">=", 0), b.test(position, "<", extent))
        require_in_bounds(b, holds, data, given, axis, extent)
    return position


def require_in_bounds(
    b: Builder, holds: Atom, data: Atom | None, given: Atom, axis: int, extent: Atom
) -> None:
    """Raise IndexError if the function asks for that, and otherwise leave it to the checker."""
    if b.options.boundscheck:
        message = "index ", given, f" is out of bounds for axis {axis} with size ", extent
        b.check(holds, IndexError, *message)
    else:
        probes.require_in_bounds(b, holds, data, given, axis, extent)


def _subview(b: Builder, view: View, keys: list[Value]) -> View:
    starts: list[Atom] = []
    shape: list[Atom] = []
    strides: list[Atom] = []
    pattern = ""  # for each axis: integer, whole, dense part, or other
    reverses = False
    old_strides = b.strides(view)
    for key in keys:
        axis = len(starts)
        if key.type is types.none:
            shape.append(index(1))
            strides.append(index(0))
        elif key.tagged(slice):
            start, count, step = slice_bounds(b, key, view.shape[axis])
            starts.append(start)
            shape.append(count)
            strides.append(b.mul(old_strides[axis], step))
            dense = ir.same(step, index(1))
            pattern += "w" if dense and count is view.shape[axis] else "d" if dense else "o"
            reverses |= isinstance(step, Const) and step.value < 0
        else:
            starts.append(position_of(b, key, view.shape[axis], axis, view.data))
            pattern += "i"
    if len(shape) > types.MAX_DIMENSIONS:
        raise TypingError(f"an array has at most {types.MAX_DIMENSIONS} dimensions")
    order = view.type.layout
    if (pattern[::-1] if order == "F" else pattern).lstrip("i").rstrip("w") not in ("", "d"):
        order = "A"
    data = memory.offset(b, *memory.locate(b, view, starts))
    if reverses != (view.data in b.reordered):
        data = b.reorder(data)
    return dataclasses.replace(view.reshaped(shape, order, strides), data=data)


def slice_bounds(b: Builder, key: Value, extent: Atom) -> tuple[Atom, Atom, Atom]:
    """Return the first index, the number of indices and the step, as Python clips them."""

    def bound(value: Value) -> Atom:
        if value.type is types.uint64:
            value = scalar(b.op(oc.MIN, value.type, value.atom, Const(value.type, int64.maxval)))
        return b.as_index(value, "a bound of a slice")

    start, stop, stride = key.items
    step = index(1) if stride.type is types.none else bound(stride)
    b.check(b.test(step, "!=", 0), ValueError, "slice step cannot be zero")
    if start.type is stop.type is types.none and ir.same(step, index(1)):
        return index(0), extent, step
    down = b.test(step, "<", 0)
    low = b.select(down, index(-1), index(0))
    high = b.add(extent, low)

    def clip(value: Value, default: Atom) -> Atom:
        if value.type is types.none:
            return default
        position = b.op(oc.MAX, int64, b.op(oc.WRAP, int64, bound(value), extent), low)
        return b.op(oc.MIN, int64, position, high)

    first = clip(start, b.select(down, high, low))
    last = clip(stop, b.select(down, low, high))
    return first, b.op(oc.EXTENT, int64, range_length(b, first, last, step)), step


def range_length(b: Builder, start: Atom, stop: Atom, step: Atom) -> Atom:
    """Return len(range(start, stop, step)), for a step that is not zero."""
    t, unsigned = start.type, types.uint64
    down = b.test(step, "<", 0) if t is int64 else Const(types.boolean, False)
    low, high = b.select(down, stop, start), b.select(down, start, stop)
    count = b.op(oc.SUB, t, b.op(oc.MAX, t, high, low), low)
    if not (isinstance(step, Const) and abs(step.value) == 1):
        one, size = (
            Const(unsigned, 1),
            b.cast(b.select(down, b.op(oc.NEG, t, step), step), unsigned),
        )
        steps = b.op(
            oc.FLOORDIV, unsigned, b.op(oc.SUB, unsigned, b.cast(count, unsigned), one), size
        )
        count = b.select(
            b.test(low, "<", high), b.op(oc.ADD, unsigned, steps, one), Const(unsigned, 0)
        )
    return b.cast(count, int64)
