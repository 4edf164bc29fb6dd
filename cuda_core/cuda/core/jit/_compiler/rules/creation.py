"""NumPy's functions that make a new array. They allocate, so they need NRT."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler.ir import Atom, Const, Storage
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import function, method
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    Value,
    View,
    boolean,
    index,
    known_dtype,
    known_str,
    make_tuple,
    scalar,
    static,
)
from cuda.core.jit._compiler.rules import arithmetic, indexing, memory, views
from cuda.core.jit._compiler.rules.mathematics import real_function
from cuda.core.jit._compiler.rules.memory import number
from cuda.core.jit._typing import numbers
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Array, Record, Scalar, float64, int64

_MOST_LAID_OUT = 128  # elements


def _element(dtype: Value, default: Scalar | Record) -> Scalar | Record:
    if dtype.type is types.none:
        return default.strong if isinstance(default, Scalar) else default
    return known_dtype(dtype)


def _new(
    fill: Value | None, b: Builder, shape: Value, dtype: Value = NONE, order: Value | None = None
) -> Value:
    layout = known_str(order, "order") if order else "C"
    if layout not in ("C", "F"):
        raise TypingError(f"order is 'C' or 'F', got {layout!r}")
    view = memory.allocate(b, _element(dtype, float64), views.extents(b, [shape]), layout)
    if fill:
        whole = (
            view
            if isinstance(fill.type, Array | types.Tuple)
            else view.reshaped([b.mul(*view.shape)], "C")
        )
        indexing.fill(b, whole, fill)
    return view.value


def _new_like(
    fill: Value | None, b: Builder, a: Value, dtype: Value = NONE, shape: Value = NONE
) -> Value:
    view = View.of(a)
    shape = make_tuple(map(scalar, view.shape)) if shape.type is types.none else shape
    order = static("F" if view.type.layout == "F" else "C")
    return _new(fill, b, shape, static(_element(dtype, view.type.dtype)), order)


for _name, _fill in (("empty", None), ("zeros", boolean(False)), ("ones", boolean(True))):
    function(getattr(np, _name))(partial(_new, _fill))
    function(getattr(np, _name + "_like"))(partial(_new_like, _fill))


@function(np.full)
def _full(
    b: Builder, shape: Value, fill_value: Value, dtype: Value = NONE, order: Value | None = None
) -> Value:
    return _new(fill_value, b, shape, static(_element(dtype, _describe(b, fill_value)[0])), order)


@function(np.full_like)
def _full_like(
    b: Builder, a: Value, fill_value: Value, dtype: Value = NONE, shape: Value = NONE
) -> Value:
    return _new_like(fill_value, b, a, dtype, shape)


@function(np.eye)
def _eye(
    b: Builder, N: Value, M: Value = NONE, k: Value | None = None, dtype: Value = NONE
) -> Value:
    view = View.of(_new(None, b, make_tuple([N, N if M.type is types.none else M]), dtype))
    diagonal = b.as_index(k, "k") if k else index(0)
    with memory.each_index(b, view.shape) as (row, column):
        memory.store(
            b, view, (row, column), scalar(b.test(b.op(oc.SUB, int64, column, row), "==", diagonal))
        )
    return view.value


function(np.identity)(lambda b, n, dtype=NONE: _eye(b, n, dtype=dtype))


def _describe(b: Builder, value: Value) -> tuple[Scalar, list[Atom]]:
    """Return the element type and the shape of a number, an array or nested tuples."""
    if isinstance(value.type, Array) and isinstance(value.type.dtype, Scalar):
        return value.type.dtype, list(View.of(value).shape)
    if not isinstance(value.type, types.Tuple):
        return number(b, value, "an array's element").type, []
    if not value.items:
        return float64, [index(0)]
    (t, shape), *others = [_describe(b, item) for item in value.items]
    for other_type, other_shape in others:
        t = numbers.common(t, other_type)
        same = [b.test(p, "==", q) for p, q in zip(shape, other_shape, strict=False)]
        ragged = any(isinstance(truth, Const) and not truth.value for truth in same)
        if ragged or len(shape) != len(other_shape):
            raise TypingError(f"the rows of an array must have one shape, got {value.type}")
        b.check(b.all(*same), ValueError, "the rows of an array must have one shape")
    return t, [index(len(value.items)), *shape]


@function(np.array)
def _array(b: Builder, object: Value, dtype: Value = NONE) -> Value:
    if object.tagged(range):
        start, stop, step = object.items
        return _arange(b, start, stop, step, dtype)
    t, shape = _describe(b, object)
    view = memory.allocate(b, _element(dtype, t), shape)
    indexing.fill(b, view, object)
    return view.value


def laid_out(b: Builder, value: Value) -> View:
    """Return a number or a tuple as an array to read at once. That seldom needs NRT."""
    t, shape = _describe(b, value)
    extents = [extent.value for extent in shape if isinstance(extent, Const)]
    if len(extents) < len(shape) or math.prod(extents) > _MOST_LAID_OUT:
        return View.of(_array(b, value))
    t = t.strong
    storage = Storage("local", t, math.prod(extents), t.alignment)
    view = View(Array(t, len(shape), "C"), Const(types.CPointer(t), storage), tuple(shape))
    indexing.fill(b, view, value)
    return view


@function(np.asarray)
def _asarray(b: Builder, a: Value, dtype: Value = NONE) -> Value:
    if isinstance(a.type, Array) and _element(dtype, a.type.dtype) is a.type.dtype:
        return a
    return _array(b, a, dtype)


@function(np.ascontiguousarray)
def _contiguous(b: Builder, a: Value, dtype: Value = NONE) -> Value:
    return (_asarray if getattr(a.type, "layout", "") == "C" else _array)(b, a, dtype)


function(np.copy)(method(Array, "copy")(views.copied))
method(Array, "astype")(lambda b, a, dtype: _array(b, a, static(known_dtype(dtype))))


@function(np.arange)
def _arange(
    b: Builder, start: Value, stop: Value = NONE, step: Value = NONE, dtype: Value = NONE
) -> Value:
    if stop.type is types.none:
        start, stop = scalar(index(0)), start
    step = scalar(index(1)) if step.type is types.none else step
    given = [number(b, value, "arange", "biuf") for value in (start, stop, step)]
    t = float64 if any(value.kind == "f" for value in given) else int64
    first, last, stride = (b.cast(value.atom, t) for value in given)
    b.check(b.test(stride, "!=", 0), ValueError, "the step of arange cannot be zero")
    if t is int64:
        count = indexing.range_length(b, first, last, stride)
    else:
        steps = real_function(
            "ceil", b, scalar(b.op(oc.DIV, t, b.op(oc.SUB, t, last, first), stride))
        ).atom
        b.check(b.test(steps, "<", math.ldexp(1, 62)), ValueError, "arange has too many elements")
        count = b.cast(b.op(oc.MAX, t, steps, Const(t, 0.0)), int64)
    view = memory.allocate(b, _element(dtype, t), [count])
    with b.counting(count) as position:
        item = b.op(oc.ADD, t, first, b.op(oc.MUL, t, b.cast(position, t), stride))
        memory.store(b, view, [position], scalar(item))
    return view.value


@function(np.linspace)
def _linspace(
    b: Builder,
    start: Value,
    stop: Value,
    num: Value | None = None,
    endpoint: Value | None = None,
    dtype: Value = NONE,
) -> Value:
    t = numbers.common(
        numbers.common(number(b, start, "linspace").type, number(b, stop, "linspace").type),
        float64,
    )
    start, stop = b.convert(start, t), b.convert(stop, t)
    view = memory.allocate(b, _element(dtype, t), [b.as_index(num, "num") if num else index(50)])
    closed = b.truth(endpoint or boolean(True))
    gaps = b.op(oc.SUB, int64, view.shape[0], b.cast(closed, int64))
    divisor = scalar(b.op(oc.MAX, int64, gaps, index(1)))
    step = arithmetic.compute(b, oc.DIV, t, operations.binary(b, "-", stop, start), divisor)
    with b.counting(view.shape[0]) as position:
        item = operations.binary(b, "+", start, operations.binary(b, "*", scalar(position), step))
        is_last = b.all(closed, b.test(position, "==", divisor.atom))
        item = scalar(b.select(is_last, stop.atom, item.atom))
        whole = getattr(view.type.dtype, "kind", "-") in "iu"
        memory.store(b, view, [position], real_function("floor", b, item) if whole else item)
    return view.value
