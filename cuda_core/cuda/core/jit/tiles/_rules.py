"""Joins the public functions to the rules that lower them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping

# The newest rule is tried first, so the language's own must be there before these.
import cuda.core.jit._compiler.pipeline  # noqa: F401
from cuda.core.jit._compiler.lowering import registry
from cuda.core.jit.tiles import _access, _elementwise, _products, _reductions, _schedule, _steps
from cuda.core.jit.tiles import _streams as streams

_RULES: dict[str, registry.Rule] = {
    "zeros": _elementwise.zeros,
    "full": _elementwise.full,
    "indices": _elementwise.indices,
    "where": _elementwise.where,
    "map": _elementwise.map_function,
    "elements": _elementwise.elements,
    "load": _access.load,
    "store": _access.store,
    "over": _access.over,
    "rows": streams.rows,
    "columns": streams.columns,
    "stream": streams.stream,
    "tf32": _products.tf32,
    **{name: functools.partial(_reductions.reduce, name) for name in ("sum", "max", "min")},
}


def register(functions: Mapping[str, Callable]) -> None:
    _steps.passes.append(_schedule.schedule_tiles)
    _products.register_operators()
    for name, function in functions.items():
        registry.function(function)(_RULES[name])
