"""Which type results when two types meet."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler.lowering.values import LIST, Bundle, Conflict, Value
from cuda.core.jit._typing.typeof import as_number
from cuda.core.jit.types import Scalar, Type, float32, float64, int64, uint64

_WEAK = {"i": types.weak_int, "f": types.weak_float, "c": types.weak_complex}


class Widened(types.Integer):
    """A uint64 that the user did not ask for: arithmetic on narrower unsigned integers gave it.

    It is held unsigned so that a product above 2**63 is exact, but it may go negative.
    """

    def __new__(cls, origin: str) -> Self:
        self = cls._intern(uint64.name, origin=origin)
        vars(self).update(vars(uint64) | {"_fields": self._fields})
        return self


#: From unsigned operands alone. It is a uint64 in numba too.
UNSIGNED = Widened("unsigned operands")
#: A literal took part, which makes it signed in numba: so is any difference that it is part of.
WITH_LITERAL = Widened("a literal")
#: A difference of UNSIGNED values, which wraps as in numba. A literal makes it signed again.
WRAPPED = Widened("a difference")
#: Those that are certain to hold what Python computes.
EXACT = (UNSIGNED, WITH_LITERAL)


def _both_unsigned(a: Scalar, b: Scalar) -> Scalar:
    if uint64 in (a, b):
        return uint64
    if WRAPPED in (a, b):
        return int64 if WITH_LITERAL in (a, b) else WRAPPED
    return WITH_LITERAL if WITH_LITERAL in (a, b) else UNSIGNED


def difference(t: Scalar) -> Scalar:
    """Return the type of a - b, given that of a + b."""
    return WRAPPED if t is UNSIGNED else int64 if t is WITH_LITERAL else t


def declarable(t: Type) -> Type:
    """Return the type as a signature would give it."""
    if isinstance(t, types.Tuple):
        return types.Tuple(map(declarable, t.types), None if t.cls is LIST else t.cls)
    return t.strong if isinstance(t, Scalar) else as_number(t)


def weakened(t: Scalar, weak: bool) -> Scalar:
    """Return the weak form of ``t`` if that is asked for and there is one."""
    return type(t)(t.dtype, True) if weak and t.kind in _WEAK else t


@functools.cache
def common(a: Scalar, b: Scalar) -> Scalar:
    """Return the smallest type that holds both; a weak one gives way to a strong float."""
    if a.weak and b.weak:
        return weakened(common(a.strong, b.strong), True)
    if (isinstance(a, Widened) or isinstance(b, Widened)) and {a.kind, b.kind} <= set("biu"):
        return int64 if "i" in (a.kind, b.kind) else _both_unsigned(a, b)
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
            return _both_unsigned(a, b)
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
    if uint64 in found:
        follows: Scalar = uint64
    elif UNSIGNED in found or WITH_LITERAL in found:
        follows = WITH_LITERAL
    else:
        return found
    return [follows if can_be_unsigned(value) else value.type for value in values]


def join_values(values: Sequence[Value]) -> Type:
    """Return the type that holds each of the values, or a Conflict."""
    first = values[0].type
    if all(value.type is first for value in values):
        return first
    if isinstance(first, types.Tuple) and all(_alike(first, value.type) for value in values):
        columns = zip(*(value.items for value in values), strict=True)
        items = [join_values(column) for column in columns]
        if not any(isinstance(item, Conflict) for item in items):
            return types.Tuple(items, next(filter(None, (v.type.cls for v in values)), None))
    return functools.reduce(join, literal_types(values))


def _alike(a: types.Tuple, b: Type) -> bool:
    if not isinstance(b, types.Tuple) or len(a) != len(b):
        return False
    return a.cls is b.cls or {a.cls, b.cls} == {None, LIST}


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
                return types.Tuple(items, a.cls or b.cls)
        case Bundle(), Bundle() if a.tag is b.tag and len(a.types) == len(b.types):
            items = tuple(map(join, a.types, b.types))
            if not any(isinstance(item, Conflict) for item in items):
                return Bundle(a.tag, items)
        case (types.NoneType() | types.Optional(), _) | (_, types.NoneType() | types.Optional()):
            present = [t.type if isinstance(t, types.Optional) else t for t in (a, b)]
            inner = functools.reduce(join, [t for t in present if t is not types.none])
            if not isinstance(inner, Conflict):
                return types.Optional(inner)
        case _ if (as_number(a), as_number(b)) != (a, b):
            return join(as_number(a), as_number(b))
    return Conflict(a, b)
