"""numba's object for each of our types. Only a program that has imported numba gets them."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from cuda.core.jit._typing import names as types
from cuda.core.jit._typing.compounds import LIST, as_number
from cuda.core.jit._typing.numba_objects import is_numba_object


def numbas_types() -> Any:
    """Return numba's module of types if it is loaded, or numba-cuda's if that stands alone."""
    for name in ("numba.core.types", "numba.cuda.types"):
        if is_numba_object(getattr(module := sys.modules.get(name), "int64", None)):
            return module
    return None


def to_numba(t: types.Type) -> Any:
    """Return numba's type, or ours for what numba has no type for."""
    theirs = numbas_types()
    match t:
        case types.Scalar() if is_numba_object(found := getattr(theirs, t.dtype.name, None)):
            return found
        case types.Boolean():
            return theirs.boolean
        case types.Array() if is_numba_object(element := to_numba(t.dtype)):
            return theirs.Array(element, t.ndim, t.layout, readonly=t.readonly, aligned=t.aligned)
        case types.Tuple() if all(map(is_numba_object, items := list(map(to_numba, t.types)))):
            return theirs.BaseTuple.from_types(items, None if t.cls is LIST else t.cls)
        case types.NoneType():
            return theirs.none
        case types.Optional() if is_numba_object(inner := to_numba(t.type)):
            return theirs.Optional(inner)
        case types.CPointer():
            return theirs.voidptr if t is types.voidptr else theirs.CPointer(to_numba(t.dtype))
        case types.EnumMember():
            kind = theirs.EnumMember if as_number(t) is t else theirs.IntEnumMember
            return kind(t.cls, to_numba(t.dtype))
        case types.Constant():
            return _constant(t, theirs)
    return _from_dtype(t)


def _from_dtype(t: types.Type) -> Any:
    support = sys.modules.get("numba.np.numpy_support") or sys.modules.get(
        "numba.cuda.np.numpy_support"
    )
    is_known = isinstance(dtype := getattr(t, "dtype", None), np.dtype) and (
        dtype.names or dtype.kind in "mMSU"
    )
    return support.from_dtype(dtype) if support and is_known else t


def _constant(t: types.Constant, theirs: Any) -> Any:
    value = t.value
    if isinstance(value, str):
        return theirs.unicode_type
    if isinstance(value, type) and issubclass(value, np.number | np.bool_):
        return theirs.NumberClass(to_numba(types.from_dtype(value)))
    if isinstance(value, types.Type) and is_numba_object(inner := to_numba(value)):
        return theirs.DType(inner)
    return value if isinstance(value, theirs.Type) else t
