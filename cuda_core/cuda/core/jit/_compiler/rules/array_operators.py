"""Python's operators on arrays, element by element."""

from __future__ import annotations

import functools

from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import rule
from cuda.core.jit._compiler.lowering.values import Value
from cuda.core.jit._compiler.rules import arithmetic, elementwise
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Array, Scalar


@operations.binary_rule(operations.BINARY.keys() - {"@"}, [Array, Array | Scalar], [Scalar, Array])
def _binary(b: Builder, sign: str, x: Value, y: Value) -> Value:
    return elementwise.apply(b, functools.partial(arithmetic.on_elements, b, sign), x, y)


def _unary(sign: str, b: Builder, x: Value, /) -> Value:
    def compute(item: Value) -> Value:
        return arithmetic.keeping_width(b, operations.unary(b, sign, item), item)

    return elementwise.apply(b, compute, x)


for _sign, _key in operations.UNARY.items():
    rule(_key, on=[Array])(functools.partial(_unary, _sign))


@operations.in_place_rule(Array)
def _in_place(b: Builder, sign: str, x: Value, y: Value) -> Value:
    if sign == "@":
        raise operations.mismatch("@=", x, y)

    def update(old: Value, other: Value) -> Value:
        new = arithmetic.on_elements(b, sign, old, other)
        if new.kind in "fc" and old.kind in "biu":
            raise TypingError(f"{sign}= gives {new.type}, which {x.type} cannot hold")
        return new

    elementwise.apply(b, update, x, b.present(y), out=x, key=sign)
    return x
