"""Python's operators on vector types, element by element, with the types that arrays would give."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import rule, rule_of
from cuda.core.jit._compiler.lowering.values import Value, make_tuple, scalar
from cuda.core.jit._compiler.rules import arithmetic
from cuda.core.jit._compiler.rules.vectors import is_vector, vector_class
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar, Tuple

_SIGNS = operations.BINARY.keys() - oc.COMPARISONS.keys() - {"@"}


def _vector(items: Iterable[Value]) -> Value:
    items = [scalar(item.atom) for item in items]
    return make_tuple(items, vector_class(f"{items[0].type}x{len(items)}", len(items)))


@operations.binary_rule(_SIGNS, [Tuple, Tuple | Scalar], [Scalar, Tuple])
def _binary(b: Builder, sign: str, x: Value, y: Value) -> Any:
    lengths = {len(value.type) for value in (x, y) if is_vector(value)}
    if not lengths:
        return NotImplemented
    if len(lengths) > 1 or not all(is_vector(value) or value.kind != "-" for value in (x, y)):
        raise TypingError(
            f"{sign} takes two vectors of one length, or a vector and a number, got {x.type} and "
            f"{y.type}"
        )
    count = lengths.pop()
    columns = (value.items if is_vector(value) else [value] * count for value in (x, y))
    return _vector(map(functools.partial(arithmetic.on_elements, b, sign), *columns))


def _unary(function: Callable, b: Builder, x: Value, /) -> Any:
    if not is_vector(x):
        return NotImplemented
    compute = rule_of(function)
    return _vector(arithmetic.keeping_width(b, compute(b, item), item) for item in x.items)


for _function in (*operations.UNARY.values(), abs, operator.abs):
    rule(_function, on=[Tuple])(functools.partial(_unary, _function))
