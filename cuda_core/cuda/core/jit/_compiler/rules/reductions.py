"""Sums, extremes and products of arrays, as NumPy's functions and as methods."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import function, method, rule_of
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    Value,
    View,
    boolean,
    index,
    known_dtype,
    known_int,
    scalar,
)
from cuda.core.jit._compiler.rules import (
    arithmetic,
    builtins,
    creation,
    iterators,
    mathematics,
    memory,
    ufuncs,
)
from cuda.core.jit._typing import numbers
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Array, Scalar

Reducer = Callable[..., Value]


def _numbers(b: Builder, a: Value) -> View:
    view = creation.laid_out(b, a) if isinstance(a.type, types.Tuple | Scalar) else View.of(a)
    if not isinstance(view.type.dtype, Scalar):
        raise TypingError(f"expected an array of numbers, got {a.type}")
    return view


def _accumulate(
    b: Builder,
    view: View,
    start: Value,
    step: Callable[[Value, Value], Value],
    skip_nan: bool = False,
) -> Value:
    if view.type.layout != "A":
        view = view.reshaped([b.mul(*view.shape)], "C")
    total = b.variable(start.atom)
    with memory.each_index(b, view.shape) as indices:
        item = memory.load(b, view, indices)
        keep = arithmetic.compare(b, "==", item, item) if skip_nan else boolean(True).atom
        b.assign(total, b.select(keep, b.number(step(scalar(total), item), total.type), total))
    return scalar(total)


def _count(b: Builder, view: View, skip_nan: bool) -> Value:
    if not skip_nan:
        return scalar(b.mul(*view.shape))
    return _accumulate(
        b, view, scalar(index(0)), lambda n, _: scalar(b.add(n.atom, index(1))), True
    )


def _first(b: Builder, view: View, name: str) -> Value:
    b.check(b.test(b.mul(*view.shape), ">", 0), ValueError, f"{name} of an empty array")
    return memory.load(b, view, [index(0)] * len(view.shape))


def _total(
    sign: str, b: Builder, view: View, t: Scalar | None = None, skip_nan: bool = False
) -> Value:
    element: Any = view.type.dtype
    t = t or (element if element.kind == "m" else numbers.arithmetic(element, element))
    wide = t if numbers.is_ml_float(t) else t._computes_in  # as NumPy has it
    start = b.convert(boolean(sign == "*"), wide)

    def step(total: Value, item: Value) -> Value:
        return operations.binary(b, sign, total, b.convert(item, wide))

    return b.convert(_accumulate(b, view, start, step, skip_nan), t)


def _mean(b: Builder, view: View, t: Scalar | None = None, skip_nan: bool = False) -> Value:
    if t is None and isinstance(view.type.dtype, types.NPTimedelta):
        return operations.binary(
            b, "/", _total("+", b, view, t, skip_nan), _count(b, view, skip_nan)
        )
    t = numbers.inexact(t or view.type.dtype)  # type: ignore[arg-type]
    wide = t._computes_in
    total = _total("+", b, view, t if numbers.is_ml_float(t) else wide, skip_nan)
    return b.convert(arithmetic.compute(b, oc.DIV, wide, total, _count(b, view, skip_nan)), t)


def _variance(b: Builder, view: View, t: Scalar | None = None, skip_nan: bool = False) -> Value:
    mean = _mean(b, view, t, skip_nan)

    def step(total: Value, item: Value) -> Value:
        distance = builtins.absolute(b, operations.binary(b, "-", item, mean))
        return operations.binary(b, "+", total, operations.binary(b, "*", distance, distance))

    real = builtins.real_part(b, mean).type
    total = _accumulate(b, view, b.convert(boolean(False), real), step, skip_nan)
    wide = real._computes_in if numbers.is_ml_float(real) else real  # The count may not fit.
    return b.convert(arithmetic.compute(b, oc.DIV, wide, total, _count(b, view, skip_nan)), real)


def _deviation(b: Builder, view: View, t: Scalar | None = None, skip_nan: bool = False) -> Value:
    return mathematics.real_function("sqrt", b, _variance(b, view, t, skip_nan))


def _extreme(choose: Callable[..., Value], name: str, b: Builder, view: View) -> Value:
    return _accumulate(b, view, _first(b, view, name), partial(choose, b))


def _position(sign: str, b: Builder, view: View) -> Value:
    """Return where the first extreme is; the first NaN counts as one."""
    best, where = b.variable(_first(b, view, "argmin or argmax").atom), b.variable(index(0))
    items = iterators.flat(b, view.value)
    with b.counting(items.length) as position:
        item, held = items.get(position), scalar(best)
        better = b.any(
            arithmetic.compare(b, sign, item, held), arithmetic.compare(b, "!=", item, item)
        )
        with b.when(b.all(better, arithmetic.compare(b, "==", held, held))):
            b.assign(best, item.atom)
            b.assign(where, position)
    return b.integer(where)


#: These take a dtype, and each has a form that passes over NaN.
_ARITHMETIC: dict[str, Reducer] = {
    "sum": partial(_total, "+"),
    "prod": partial(_total, "*"),
    "mean": _mean,
    "var": _variance,
    "std": _deviation,
}
_REDUCERS: dict[str, Reducer] = {
    **_ARITHMETIC,
    **{"nan" + name: partial(reducer, skip_nan=True) for name, reducer in _ARITHMETIC.items()},
    "min amin": partial(_extreme, partial(ufuncs.propagating, oc.MIN), "min"),
    "max amax": partial(_extreme, partial(ufuncs.propagating, oc.MAX), "max"),
    "nanmin": partial(_extreme, rule_of(np.fmin), "nanmin"),
    "nanmax": partial(_extreme, rule_of(np.fmax), "nanmax"),
    "argmin": partial(_position, "<"),
    "argmax": partial(_position, ">"),
    "any": lambda b, view: _accumulate(
        b, view, boolean(False), lambda x, y: scalar(b.any(x.atom, b.truth(y)))
    ),
    "all": lambda b, view: _accumulate(
        b, view, boolean(True), lambda x, y: scalar(b.all(x.atom, b.truth(y)))
    ),
    "count_nonzero": lambda b, view: _accumulate(
        b, view, scalar(index(0)), lambda x, y: operations.binary(b, "+", x, scalar(b.truth(y)))
    ),
}


def _reduce(
    name: str, reducer: Reducer, b: Builder, a: Value, axis: Value = NONE, dtype: Value = NONE
) -> Value:
    view = _numbers(b, a)
    if dtype.type is not types.none:
        if name.removeprefix("nan") not in _ARITHMETIC or not isinstance(
            known_dtype(dtype), Scalar
        ):
            raise TypingError(f"{name} cannot take the dtype {dtype.type}")
        reducer = partial(reducer, t=known_dtype(dtype))
    if axis.type is types.none:
        return reducer(b, view)
    along, ndim = known_int(axis, "axis"), view.type.ndim
    if not -ndim <= along < ndim:
        raise TypingError(f"{a.type} has no axis {along}")
    along %= ndim
    strides = b.strides(view)

    def line(indices: list) -> Value:
        data = memory.offset(
            b, *memory.locate(b, view, [*indices[:along], index(0), *indices[along:]])
        )
        one = view.reshaped([view.shape[along]], "A", [strides[along]])
        return reducer(b, dataclasses.replace(one, data=data))

    return _tabulate(b, [*view.shape[:along], *view.shape[along + 1 :]], line)


def _tabulate(b: Builder, shape: list, compute: Callable[[list], Value]) -> Value:
    """Return a new array of ``compute`` at each index; or, with no axes, the one value."""
    if not shape:
        return compute([])
    with b.inside([]):
        t = compute([index(0)] * len(shape)).type
    result = memory.allocate(b, t.strong, shape)
    with memory.each_index(b, shape) as indices:
        memory.store(b, result, indices, compute(indices))
    return result.value


for _names, _reducer in _REDUCERS.items():
    _name = _names.split()[0]
    _rule = partial(_reduce, _name, _reducer)
    function(*(getattr(np, name) for name in _names.split()))(_rule)
    if hasattr(np.ndarray, _name):
        method(Array, _name)(_rule)


@function(np.dot, np.matmul, operator.matmul)
@method(Array, "dot")
def _dot(b: Builder, x: Value, y: Value, /) -> Value:
    left, right = _numbers(b, x), _numbers(b, y)
    if not {left.type.ndim, right.type.ndim} <= {1, 2}:
        raise TypingError(f"a matrix product takes vectors and matrices, got {x.type} and {y.type}")
    inner, rows = left.shape[-1], left.type.ndim - 1
    b.check(
        b.test(inner, "==", right.shape[0]),
        ValueError,
        *("the inner extents of a matrix product differ: ", inner, " and ", right.shape[0]),
    )
    result = numbers.common(left.type.dtype, right.type.dtype)
    t = result._computes_in if numbers.is_ml_float(result) else result  # as in ml_dtypes

    def entry(indices: list) -> Value:
        total = b.variable(b.number(boolean(False), t))
        with b.counting(inner) as k:
            factors = (
                memory.load(b, left, [*indices[:rows], k]),
                memory.load(b, right, [k, *indices[rows:]]),
            )
            product = operations.binary(
                b, "*", *(x if t is result else b.convert(x, t) for x in factors)
            )
            b.assign(total, b.number(operations.binary(b, "+", scalar(total), product), t))
        return scalar(b.cast(total, result))

    return _tabulate(b, [*left.shape[:-1], *right.shape[1:]], entry)


@function(np.cumsum)
@method(Array, "cumsum")
def _cumsum(b: Builder, a: Value) -> Value:
    view = _numbers(b, a)
    items, t = iterators.flat(b, view.value), numbers.arithmetic(view.type.dtype, view.type.dtype)
    result, total = memory.allocate(b, t, [items.length]), b.variable(b.number(boolean(False), t))
    with b.counting(items.length) as position:
        b.assign(total, arithmetic.compute(b, oc.ADD, t, scalar(total), items.get(position)).atom)
        memory.store(b, result, [position], scalar(total))
    return result.value


@function(np.linalg.norm)
def _norm(b: Builder, x: Value) -> Value:
    view = _numbers(b, x)
    element: Any = view.type.dtype
    t = types.float64 if numbers.is_ml_float(element) else numbers.inexact(element)  # as in NumPy
    zero = builtins.real_part(b, b.convert(boolean(False), t))

    def step(total: Value, item: Value) -> Value:
        size = b.convert(builtins.absolute(b, item), total.type)
        return operations.binary(b, "+", total, operations.binary(b, "*", size, size))

    return mathematics.real_function("sqrt", b, _accumulate(b, view, zero, step))
