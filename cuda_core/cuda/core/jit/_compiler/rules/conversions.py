"""Converting a value to the type that a join or a signature has chosen, and to a truth."""

from __future__ import annotations

from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler.ir import Const
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import Hook, attempt, rule
from cuda.core.jit._compiler.lowering.values import (
    Bundle,
    Value,
    View,
    boolean,
    machine_types,
    scalar,
    zero,
)
from cuda.core.jit._typing.protocol import NEVER, Aggregate, cost
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar


@rule(Hook.CONVERT)
def _convert(b: Builder, value: Value, t: Any, implicit: bool) -> Any:
    match given := value.type, t:
        case Scalar(), Scalar() if given._is_number and t._is_number:
            return Value(t, (b.cast(value.atom, t, implicit),))
        case _ if given is t:
            return value
        case (Scalar(), Scalar()) | (types.Constant() | Bundle(), Scalar(_is_number=False)):
            return attempt(b, Hook.CAST, value, Value(t))
        case types.NoneType(), types.Optional():
            return Value(t, tuple(map(zero, machine_types(t))))
        case types.Optional(), types.Optional():
            inner = b.convert(Value(given.type, value.atoms[1:]), t.type, implicit)
            return Value(t, (value.atom, *inner.atoms))
        case _, types.Optional():
            return Value(t, (Const(types.boolean, True), *b.convert(value, t.type, implicit).atoms))
        case Aggregate(), Aggregate() if type(given) is type(t) and len(given.types) == len(
            t.types
        ):
            pairs = zip(value.items, t.types, strict=True)
            items = [b.convert(item, wanted, implicit) for item, wanted in pairs]
            return Value(t, tuple(atom for item in items for atom in item.atoms))
        case _ if cost(given, t) >= NEVER:
            pass
        case types.Array(), types.Array():
            view = View.of(value)
            strides = b.strides(view) if t.layout == "A" else ()
            return View(t, view.data, view.shape, strides, view.owner).value
        case types.NoneType(), types.CPointer():
            return scalar(zero(t))
        case types.Array() | types.CPointer() | Scalar(), types.CPointer():
            b.unit.needs_real_heap |= t.addrspace == "global"
            return scalar(b.op(oc.CAST, t, value.atom))
        case (types.Record(), types.Record()) | (types.Constant(), types.Constant()):
            return Value(t, value.atoms)
    return NotImplemented


@rule(bool)
def _no_truth(b: Builder, x: Value | None = None, /) -> Value:
    if x is None:
        return boolean(False)
    hint = ": use .any(), .all() or .size" if isinstance(x.type, types.Array) else ""
    raise TypingError(f"a value of type {x.type} is neither true nor false{hint}")


rule(bool, on=[types.NoneType])(lambda b, x, /: boolean(False))
rule(bool, on=[Scalar])(lambda b, x, /: scalar(b.cast(x.atom, types.boolean)))


@rule(bool, on=[types.Optional])
def _truth_of_optional(b: Builder, x: Value, /) -> Value:
    return scalar(b.all(x.atom, b.truth(Value(x.type.type, x.atoms[1:]))))
