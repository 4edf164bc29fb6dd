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


@functools.cache
def _vector_class(name: str, count: int) -> type:
    """Return a named tuple that cannot be joined or repeated, which is not what + and * suggest."""
    absent = dict.fromkeys(("__add__", "__mul__", "__rmul__"))
    return type(name, (namedtuple(name, list("xyzw"[:count])),), absent)


def _vector(name: cuda.Name, b: Builder, /, *parts: Value) -> Value:
    element, count = cuda.VECTORS[name]
    items = [
        x for part in parts for x in (part.items if isinstance(part.type, types.Tuple) else [part])
    ]
    if len(items) != count:
        raise TypingError(f"{name.__name__} takes {count} numbers, got {len(items)}")
    t = getattr(types, element)
    return make_tuple([scalar(b.number(x, t)) for x in items], _vector_class(name.__name__, count))


for _name in cuda.VECTORS:
    function(_name)(partial(_vector, _name))
