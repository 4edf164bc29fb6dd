"""Questions about types and constants, which are answered while compiling."""

from __future__ import annotations

import functools
import numbers
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler.frontend.builder import Builder
from cuda.core.jit._compiler.frontend.constants import constant, python_object
from cuda.core.jit._compiler.frontend.values import Value, boolean, known_str, static
from cuda.core.jit._compiler.rules import attributes
from cuda.core.jit._compiler.rules.registry import function
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar


def on_host(func: Any, b: Builder, /, *args: Value) -> Value:
    try:
        objects = [python_object(arg) for arg in args]
        return constant(b, func(*(o.dtype if isinstance(o, Scalar) else o for o in objects)))
    except (KeyError, TypeError, ValueError):
        given = ", ".join(str(arg.type) for arg in args)
        raise TypingError(f"{func.__name__} cannot take ({given}) in a kernel") from None


for _func in (np.dtype, np.finfo, np.iinfo, np.issubdtype, np.promote_types, ord):
    function(_func)(functools.partial(on_host, _func))

_CLASSES = {"b": (bool, int), "i": (int,), "u": (int,), "f": (float,), "c": (complex,)}


@function(isinstance)
def _isinstance(b: Builder, x: Value, classes: Value, /) -> Value:
    if isinstance(classes.type, types.Tuple):
        return boolean(any(_isinstance(b, x, item).known for item in classes.items))
    cls = getattr(classes.type, "value", None)
    if isinstance(cls, types.Type):
        return boolean(cls is getattr(x.type, "strong", x.type))
    if not isinstance(cls, type):
        raise TypingError(f"isinstance needs a class or a type, got {classes.type}")
    own: tuple[type, ...] = (type(getattr(x.type, "value", None)),)
    if isinstance(x.type, Scalar):
        own = (*_CLASSES[x.kind], x.type.dtype.type, numbers.Number)
    elif isinstance(x.type, types.Array | types.Tuple):
        own = (np.ndarray if isinstance(x.type, types.Array) else x.type.cls or tuple,)
    elif x.atoms:
        own = (object,)
    return boolean(isinstance(x.type, cls) or any(issubclass(mine, cls) for mine in own))


function(np.isscalar)(lambda b, element: boolean(element.kind != "-"))


@function(getattr)
def _getattr(b: Builder, x: Value, name: Value, /) -> Value:
    return attributes.get_attribute(b, x, known_str(name, "an attribute's name"))


@function(hasattr)
def _hasattr(b: Builder, x: Value, name: Value, /) -> Value:
    wanted = known_str(name, "an attribute's name")
    try:
        with b.inside([]):
            attributes.get_attribute(b, x, wanted)
    except attributes.NoAttribute:
        return boolean(False)
    return boolean(True)


@function(type)
def _type(b: Builder, x: Value, /) -> Value:
    if not isinstance(x.type, Scalar):
        raise TypingError(f"type takes a number, got {x.type}")
    return static(x.type.strong)
