"""Which type results when two types meet."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler.frontend.values import Bundle, Conflict, Value
from cuda.core.jit.types import Scalar, Type, float32, float64, int64, uint64

_WEAK = {"i": types.weak_int, "f": types.weak_float, "c": types.weak_complex}


def weakened(t: Scalar, weak: bool) -> Scalar:
    """Return the weak form of ``t`` if that is asked for and there is one."""
    return type(t)(t.dtype, True) if weak and t.kind in _WEAK else t


@functools.cache
def common(a: Scalar, b: Scalar) -> Scalar:
    """Return the smallest type that holds both; a weak one gives way to a strong float."""
    if a.weak and b.weak:
        return weakened(common(a.strong, b.strong), True)
    weak, other = (a, b) if a.weak else (b, a)
    if weak.weak and other.kind in "fc":
        return common(other, types.complex64) if weak.kind == "c" else other
    if weak.weak and other.kind == "b":
        return weak
    return types.from_dtype(np.promote_types(a.dtype, b.dtype))  # type: ignore[return-value]


@functools.cache
def arithmetic(a: Scalar, b: Scalar) -> Scalar:
    """Return the type of a + b."""
    if a.kind in "biu" and b.kind in "biu":
        if a.kind == b.kind == "u":
            return uint64
        return weakened(int64, all(t.weak or t.kind == "b" for t in (a, b)) and (a.weak or b.weak))
    if {a, b} == {types.float16, types.uint8}:
        return float32
    return common(a, b)


def inexact(t: Scalar) -> Scalar:
    """Return the type of math.sqrt(x)."""
    return t if t.kind in "fc" else weakened(float64, t.weak)


def ufunc(*given: Scalar) -> Scalar:
    """Return the type in which NumPy functions and array expressions take their arguments."""
    floats = [t for t in given if t.kind in "fc" and not t.weak]
    if floats:
        given = tuple(t for t in given if t.kind in "fc")
    return functools.reduce(common, given)


def can_be_unsigned(value: Value) -> bool:
    return value.kind == "i" and value.known is not None and value.known >= 0


def literal_types(values: Sequence[Value]) -> list[Any]:
    """Return the values' types, where an integer literal that is not negative follows a uint64."""
    found = [value.type for value in values]
    if uint64 not in found:
        return found
    return [uint64 if can_be_unsigned(value) else value.type for value in values]


def join_values(values: Sequence[Value]) -> Type:
    """Return the type that holds each of the values, or a Conflict."""
    first = values[0].type
    if all(value.type is first for value in values):
        return first
    if isinstance(first, types.Tuple) and all(_alike(first, value.type) for value in values):
        columns = zip(*(value.items for value in values), strict=True)
        items = [join_values(column) for column in columns]
        if not any(isinstance(item, Conflict) for item in items):
            return types.Tuple(items, first.cls)
    return functools.reduce(join, literal_types(values))


def _alike(a: types.Tuple, b: Type) -> bool:
    return isinstance(b, types.Tuple) and (len(a), a.cls) == (len(b), b.cls)


def join(a: Type, b: Type) -> Type:
    """Return the type of a name that is ``a`` on one path and ``b`` on another, or a Conflict."""
    if a is b or isinstance(a, Conflict):
        return a
    match a, b:
        case _, Conflict():
            return b
        case Scalar(), Scalar():
            found = common(a, b)
            if found.kind != "f" or "f" in (a.kind, b.kind):
                return found
        case types.Array(), types.Array() if (a.dtype, a.ndim) == (b.dtype, b.ndim):
            return a.copy(
                layout=a.layout if a.layout == b.layout else "A",
                readonly=a.readonly or b.readonly,
                aligned=a.aligned and b.aligned,
                owned=a.owned or b.owned,
            )
        case types.Record(), types.Record() if a.dtype == b.dtype:
            return types.Record(a.dtype, aligned=False)
        case types.Tuple(), types.Tuple() if _alike(a, b):
            items = tuple(map(join, a.types, b.types))
            if not any(isinstance(item, Conflict) for item in items):
                return types.Tuple(items, a.cls)
        case Bundle(), Bundle() if a.tag is b.tag and len(a.types) == len(b.types):
            items = tuple(map(join, a.types, b.types))
            if not any(isinstance(item, Conflict) for item in items):
                return Bundle(a.tag, items)
        case (types.NoneType() | types.Optional(), _) | (_, types.NoneType() | types.Optional()):
            present = [t.type if isinstance(t, types.Optional) else t for t in (a, b)]
            inner = functools.reduce(join, [t for t in present if t is not types.none])
            if not isinstance(inner, Conflict):
                return types.Optional(inner)
    return Conflict(a, b)


def conversion_cost(given: Type, wanted: Type) -> int | None:
    """Rank passing ``given`` where ``wanted`` is declared: 0 if exact, None if impossible."""
    if given is wanted:
        return 0
    match given, wanted:
        case Scalar(), Scalar() if given.kind != "c" or wanted.kind == "c":
            if given.strong is wanted:
                return 0
            changes_kind = given.kind != wanted.kind
            if np.can_cast(given.dtype, wanted.dtype):
                return wanted.itemsize + 20 * changes_kind
            return 1000 - wanted.itemsize + 20 * changes_kind
        case types.Array(), types.Array():
            alike = (given.dtype, given.ndim) == (wanted.dtype, wanted.ndim)
            if alike and wanted.layout in ("A", given.layout):
                return int(wanted.layout != given.layout)
        case types.Array() | types.CPointer(), types.CPointer():
            if wanted.dtype in (given.dtype, types.none):
                return 1
        case types.Record(), types.Record() if given.dtype == wanted.dtype:
            return 0
        case types.Tuple(), types.Tuple() if len(given) == len(wanted):
            return total_cost(given.types, wanted.types)
        case types.NoneType(), types.Optional():
            return 1
        case types.Optional(), _:
            return conversion_cost(given.type, wanted)
        case _, types.Optional():
            return conversion_cost(given, wanted.type)
    return None


def total_cost(given: Sequence[Type], wanted: Sequence[Type]) -> int | None:
    costs = list(map(conversion_cost, given, wanted))
    if len(given) != len(wanted) or None in costs:
        return None
    return sum(filter(None, costs))
