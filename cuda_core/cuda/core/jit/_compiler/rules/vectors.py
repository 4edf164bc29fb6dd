"""Vector types, such as ``cuda.float32x3``, which are named tuples."""

from __future__ import annotations

import functools
from collections import namedtuple
from functools import partial

from cuda.core.jit import _language as cuda
from cuda.core.jit import types
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import function
from cuda.core.jit._compiler.lowering.values import Value, make_tuple, scalar
from cuda.core.jit.errors import TypingError


class _Vector:
    """Marks the named tuples whose operators work element by element."""


@functools.cache
def vector_class(name: str, count: int) -> type:
    """Return the named tuple for a vector type."""
    return type(name, (namedtuple(name, list("xyzw"[:count])), _Vector), {})


def is_vector(value: Value) -> bool:
    return isinstance(value.type, types.Tuple) and issubclass(value.type.cls or tuple, _Vector)


def _vector(name: cuda.Name, b: Builder, /, *parts: Value) -> Value:
    element, count = cuda.VECTORS[name]
    items = [
        x for part in parts for x in (part.items if isinstance(part.type, types.Tuple) else [part])
    ]
    if len(items) != count:
        raise TypingError(f"{name.__name__} takes {count} numbers, got {len(items)}")
    t = getattr(types, element)
    return make_tuple([scalar(b.number(x, t)) for x in items], vector_class(name.__name__, count))


for _name in cuda.VECTORS:
    function(_name)(partial(_vector, _name))
