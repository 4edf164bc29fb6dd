"""Questions about types and constants, which are answered while compiling."""

from __future__ import annotations

import enum
import functools
from numbers import Number
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import constant, evaluate
from cuda.core.jit._compiler.lowering.registry import function, rule
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    Bundle,
    Value,
    boolean,
    known_str,
    scalar,
    static,
)
from cuda.core.jit._typing.compounds import LIST
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar


def _call(func: Any, *objects: Any) -> Any:
    return func(*(o.dtype if isinstance(o, Scalar | types.Record) else o for o in objects))


def on_host(func: Any, b: Builder, /, *args: Value) -> Value:
    try:
        return constant(b, evaluate(b, _call, static(func), *args))
    except (KeyError, TypeError, ValueError):
        given = ", ".join(str(arg.type) for arg in args)
        raise TypingError(f"{func.__name__} cannot take ({given}) in a kernel") from None


for _func in (np.dtype, np.finfo, np.iinfo, np.issubdtype, np.promote_types, ord):
    function(_func)(functools.partial(on_host, _func))

_CLASSES = {"b": (bool, int), "i": (int,), "u": (int,), "f": (float,), "c": (complex,)}
_CLASS_OF = {types.Array: np.ndarray, types.Record: np.void, types.NoneType: type(None)}


def _classes(t: types.Type) -> tuple[type, ...]:
    """Return the classes that a value of this type counts as an instance of."""
    match t:
        case Scalar():
            return (*_CLASSES[t.kind], t.dtype.type, Number) if t._is_number else (t.dtype.type,)
        case types.Tuple(cls=cls):
            return (list if cls is LIST else cls or tuple,)
        case types.EnumMember(cls=cls) | Bundle(tag=type() as cls):
            return (cls,)
        case types.Constant(value=Scalar() | types.Record() as element):
            return type(element), type(element.dtype)
        case types.Constant(value=obj):
            return (type(obj),)
    return (_CLASS_OF.get(type(t), object),)


@rule(isinstance)
def _isinstance(b: Builder, x: Value, classes: Value, /) -> Value:
    if isinstance(x.type, types.Optional):
        cases = (Value(x.type.type, x.atoms[1:]), NONE)
        return scalar(b.select(x.atom, *(_isinstance(b, case, classes).atom for case in cases)))
    if isinstance(classes.type, types.Tuple):
        return boolean(any(_isinstance(b, x, item).known for item in classes.items))
    cls = getattr(classes.type, "value", None)
    if isinstance(cls, types.Type):
        return boolean(cls is getattr(x.numeric.type, "strong", x.type))
    if not isinstance(cls, type):
        raise TypingError(f"isinstance needs a class or a type, got {classes.type}")
    if getattr(cls, "_is_protocol", False) and not getattr(cls, "_is_runtime_protocol", False):
        raise TypingError(f"{cls.__name__} is only for annotations: give isinstance a class")
    own = _classes(x.type)
    if isinstance(x.type, cls) or any(issubclass(mine, cls) for mine in own):
        return boolean(True)
    # An instance of a subclass that changes nothing has the type of its base.
    bases = tuple(base for base in own if base in (int, float, complex, tuple, list, np.ndarray))
    is_told_apart = cls is bool or cls.__module__ == "numpy" or hasattr(cls, "_fields")
    if issubclass(cls, bases) and not is_told_apart and not isinstance(cls, enum.EnumType):
        raise TypingError(f"kernels cannot tell whether this {x.type} was a {cls.__name__}")
    return boolean(False)


function(np.isscalar)(lambda b, element: boolean(element.kind != "-"))


@rule(getattr)
def _getattr(b: Builder, x: Value, name: Value, /) -> Value:
    return operations.get_attribute(b, x, known_str(name, "an attribute's name"))


@rule(hasattr)
def _hasattr(b: Builder, x: Value, name: Value, /) -> Value:
    wanted = known_str(name, "an attribute's name")
    try:
        with b.inside([]):
            operations.get_attribute(b, x, wanted)
    except operations.NoAttribute:
        return boolean(False)
    return boolean(True)


@rule(type)
def _type(b: Builder, x: Value, /) -> Value:
    x = b.not_none(x)
    if isinstance(x.type, types.EnumMember):
        return static(x.type.cls)
    if not isinstance(x.type, Scalar):
        raise TypingError(f"type takes a number, got {x.type}")
    return static(x.type.strong)
