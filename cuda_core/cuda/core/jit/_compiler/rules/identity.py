"""The operator ``is``."""

from __future__ import annotations

import operator

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import rule
from cuda.core.jit._compiler.lowering.values import Value, boolean, scalar
from cuda.core.jit._compiler.rules import arithmetic, enums
from cuda.core.jit._typing.compounds import OWNER


def _identical(b: Builder, x: Value, y: Value) -> ir.Atom:
    if isinstance(y.type, types.Optional):
        x, y = y, x
    if isinstance(x.type, types.Optional) and not isinstance(y.type, types.Optional):
        if y.type is types.none:
            return b.negate(x.atom)
        return b.all(x.atom, _identical(b, Value(x.type.type, x.atoms[1:]), y))
    if (enums.is_member(x) or enums.is_member(y)) and not isinstance(x.type, types.Optional):
        return enums.identical(b, x, y)
    if x.kind == y.kind != "-":
        return arithmetic.compare(b, "==", x, y)
    if isinstance(x.type, types.Array) and x.type is y.type:
        return b.all(
            *(
                b.test(p, "==", q)
                for p, q in zip(x.atoms, y.atoms, strict=True)
                if p.type is not OWNER
            )
        )
    if isinstance(x.type, types.Tuple) and x.type is y.type and not x.is_list:
        return b.all(*(_identical(b, p, q) for p, q in zip(x.items, y.items, strict=True)))
    if x.atoms and y.atoms and x.kind == y.kind:
        raise operations.mismatch("is", x, y)
    return boolean(x.type is y.type).atom


rule(operator.is_)(lambda b, x, y, /: scalar(_identical(b, x, y)))
