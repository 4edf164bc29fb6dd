"""An array's attributes, and the functions that give another view of its memory."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from functools import partial

import numpy as np

from cuda.core.jit import _language, types
from cuda.core.jit._compiler.ir import Atom, Const
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import attribute, function, method
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    Value,
    View,
    bundle,
    index,
    known_dtype,
    known_int,
    make_tuple,
    scalar,
    static,
)
from cuda.core.jit._compiler.rules import elementwise, indexing, memory
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Array, CPointer, int64

_PROPERTIES = {
    "shape": lambda b, view: make_tuple(map(b.integer, view.shape)),
    "strides": lambda b, view: make_tuple(map(b.integer, b.strides(view))),
    "size": lambda b, view: b.integer(b.op(oc.EXTENT, int64, b.mul(*view.shape))),
    "ndim": lambda b, view: b.integer(index(view.type.ndim)),
    "itemsize": lambda b, view: b.integer(index(view.type.dtype.itemsize)),
    "nbytes": lambda b, view: b.integer(b.mul(*view.shape, index(view.type.dtype.itemsize))),
    "dtype": lambda b, view: static(view.type.dtype),
    "flat": lambda b, view: bundle(indexing.FLAT, view.value),
    "flags": lambda b, view: bundle("flags", view.value),
    "ctypes": lambda b, view: bundle("ctypes", view.value),
}


def _property(name: str, b: Builder, a: Value) -> Value:
    b.unit.reads_layout |= name in ("strides", "flags")
    return _PROPERTIES[name](b, View.of(a))


for _name in _PROPERTIES:
    attribute(Array, _name)(partial(_property, _name))
for _name in ("shape", "size", "ndim"):
    function(getattr(np, _name))(partial(_property, _name))

attribute("ctypes", "data")(lambda b, x: scalar(b.op(oc.CAST, types.uintp, x.atom)))
attribute("flags", "c_contiguous", "contiguous")(
    lambda b, x: scalar(is_dense(b, View.of(x.items[0])))
)
method("FFI", "from_buffer")(lambda b, array: scalar(View.of(array).data))


def is_dense(b: Builder, view: View) -> Atom:
    """Say whether the elements lie next to each other in C order."""
    expected = b.strides(view.reshaped(view.shape, "C"))
    if view.type.layout == "C":
        return Const(types.boolean, True)
    axes = zip(view.shape, b.strides(view), expected, strict=True)
    fits = [b.any(b.test(extent, "==", 1), b.test(has, "==", wants)) for extent, has, wants in axes]
    return b.any(b.all(*fits), b.test(b.mul(*view.shape), "==", 0))


def extents(b: Builder, shape: Sequence[Value]) -> list[Atom]:
    """Return a shape that is given as a tuple or as separate integers."""
    if len(shape) == 1 and isinstance(shape[0].type, types.Tuple):
        shape = shape[0].items
    if len(shape) > types.MAX_DIMENSIONS:
        raise TypingError(f"an array has at most {types.MAX_DIMENSIONS} dimensions")
    return [b.as_index(extent, "an extent") for extent in shape]


def copied(b: Builder, array: Value) -> Value:
    view = View.of(array)
    target = memory.allocate(b, view.type.dtype, view.shape)
    elementwise.copy_into(b, target, view)
    return target.value


@attribute(Array, "T")
@method(Array, "transpose")
@function(np.transpose)
def _transpose(b: Builder, a: Value, *axes: Value) -> Value:
    view = View.of(a)
    ndim = view.type.ndim
    order = [known_int(scalar(axis), "an axis") for axis in extents(b, axes)] or list(range(ndim))[
        ::-1
    ]
    if sorted(axis + ndim * (axis < 0) for axis in order) != list(range(ndim)):
        raise TypingError(f"the axes {tuple(order)} do not match {a.type}")
    order = [axis % ndim for axis in order]
    if order == sorted(order):
        return a
    flipped = (
        {"C": "F", "F": "C"}.get(view.type.layout, "A") if order[::-1] == sorted(order) else "A"
    )
    strides = b.strides(view)
    turned = view.reshaped(
        [view.shape[axis] for axis in order], flipped, [strides[axis] for axis in order]
    )
    return dataclasses.replace(turned, data=b.reorder(view.data)).value


attribute("flags", "f_contiguous")(
    lambda b, x: scalar(is_dense(b, View.of(_transpose(b, x.items[0]))))
)


@method(Array, "reshape")
@function(np.reshape)
def _reshape(b: Builder, a: Value, *shape: Value) -> Value:
    view = View.of(copied(b, a) if View.of(a).type.layout == "F" else a)
    size, wanted = b.mul(*view.shape), extents(b, shape)
    # As in NumPy, any negative extent stands for what is left, and there can be one.
    unknown = [b.test(extent, "<", 0) for extent in wanted]
    if sum(isinstance(truth, Const) and truth.value for truth in unknown) > 1:
        raise TypingError("only one extent of a shape can be -1")
    total: Atom = index(1)
    count: Atom = index(0)
    for extent, truth in zip(wanted, unknown, strict=True):
        total = b.op(oc.CHECKED_PRODUCT, int64, total, b.select(truth, index(1), extent))
        count = b.add(count, b.cast(truth, int64))
    divides = b.all(b.test(total, ">", 0), b.test(b.op(oc.MOD, int64, size, total), "==", 0))
    fits = b.select(b.any(*unknown), divides, b.test(total, "==", size))
    message = ("cannot reshape an array of size ", size, " to that shape")
    b.check(b.all(fits, b.test(count, "<=", 1)), ValueError, *message)
    rest = b.op(oc.FLOORDIV, int64, size, total)
    wanted = [b.select(truth, rest, n) for n, truth in zip(wanted, unknown, strict=True)]
    dense = view.reshaped([b.op(oc.EXTENT, int64, extent) for extent in wanted], "C")
    if view.type.ndim == 1 and view.type.layout == "A":
        steps = [b.mul(view.strides[0], *dense.shape[axis + 1 :]) for axis in range(len(wanted))]
        return view.reshaped(dense.shape, "A", steps).value
    b.check(is_dense(b, view), ValueError, "reshape needs a contiguous array: use .copy() first")
    return dense.value


@method(Array, "ravel")
@function(np.ravel)
def _ravel(b: Builder, a: Value) -> Value:
    b.unit.ravels = True
    return _flattened(b, a)


def _flattened(b: Builder, a: Value) -> Value:
    view = View.of(a)
    if view.type.ndim == 1 and view.type.layout == "A" and not b.options.nrt:
        # NumPy would copy it, so nothing may be written through it.
        return dataclasses.replace(view, type=view.type.copy(readonly=True)).value
    if view.type.layout == "A" and not b.options.nrt:
        b.check(is_dense(b, view), ValueError, "with NRT off, ravel needs a contiguous array")
    elif view.type.layout != "C":
        # A contiguous array gives a view and any other a copy, as in NumPy.
        dense = is_dense(b, view)
        t = Array(view.type.dtype, 1, "C", view.type.readonly, view.type.aligned, owned=True)
        data, owner = b.variable(view.data), b.variable(view.owner)
        with b.when(b.negate(dense)):
            copy = View.of(copied(b, a))
            b.assign(data, copy.data)
            b.assign(owner, copy.owner)
        return View(t, data, (b.mul(*view.shape),), (), owner).value
    return view.reshaped([b.mul(*view.shape)], "C").value


method(Array, "flatten")(lambda b, a: _flattened(b, copied(b, a)))


@method(Array, "view")
def _view(b: Builder, a: Value, dtype: Value) -> Value:
    view, element = View.of(a), known_dtype(dtype)
    old, new = view.type.dtype.itemsize, element.itemsize
    data = memory.offset(b, view.data, index(0), CPointer(element))
    shape, strides = list(view.shape), list(view.strides)
    if old != new:
        if not shape:
            raise TypingError(f"cannot view {a.type} as {element}: their sizes differ")
        axis = 0 if view.type.layout == "F" else -1
        size = b.mul(shape[axis], index(old))
        dense = b.test(b.strides(view)[axis], "==", old)
        whole = b.test(b.op(oc.MOD, int64, size, index(new)), "==", 0)
        b.check(
            b.all(dense, whole), ValueError, f"the array's last axis cannot be viewed as {element}"
        )
        shape[axis] = b.op(oc.FLOORDIV, int64, size, index(new))
        strides[-1:] = [index(new)]
    return View(view.type.copy(dtype=element), data, tuple(shape), tuple(strides), view.owner).value


def _at_pointer(order: str, b: Builder, ptr: Value, shape: Value, dtype: Value = NONE) -> Value:
    if not isinstance(ptr.type, CPointer):
        raise TypingError(f"expected a pointer, got {ptr.type}")
    element = known_dtype(static(ptr.type.dtype) if dtype.type is types.none else dtype)
    if ptr.type.dtype not in (element, types.none):
        raise TypingError(f"a {ptr.type} does not point to {element}")
    sizes, b.unit.has_unmeasured_arrays = extents(b, [shape]), True
    b.check(b.all(*(b.test(n, ">=", 0) for n in sizes)), ValueError, "an extent is negative")
    data = memory.offset(b, ptr.atom, index(0), CPointer(element))
    return View(Array(element, len(sizes), order), data, tuple(sizes)).value


function(_language.carray)(partial(_at_pointer, "C"))
function(_language.farray)(partial(_at_pointer, "F"))


def _part(position: int, b: Builder, a: Value) -> Value:
    view = View.of(a)
    if not isinstance(view.type.dtype, types.Complex):
        return (
            elementwise.apply(b, lambda x: b.convert(scalar(index(0)), x.type), a)
            if position
            else a
        )
    part = view.type.dtype.underlying_float
    data = memory.offset(b, view.data, index(position * part.itemsize), CPointer(part))
    return View(
        view.type.copy(dtype=part, layout="A"), data, view.shape, b.strides(view), view.owner
    ).value


attribute(Array, "real")(partial(_part, 0))
attribute(Array, "imag")(partial(_part, 1))


@method(Array, "fill")
def _fill(b: Builder, a: Value, value: Value) -> Value:
    indexing.fill(b, View.of(a), value)
    return NONE


@method(Array, "item")
def _item(b: Builder, a: Value) -> Value:
    view = View.of(a)
    b.check(b.test(b.mul(*view.shape), "==", 1), ValueError, "item() needs an array of one element")
    return memory.load(b, view, [index(0)] * view.type.ndim)
