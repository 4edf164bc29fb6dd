"""Objects that are known while compiling: modules, dicts, strings, dtypes, None and bytes."""

from __future__ import annotations

import contextlib
import enum
import operator
from collections.abc import Mapping
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations, registry
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import constant, evaluate
from cuda.core.jit._compiler.lowering.registry import Hook, rule
from cuda.core.jit._compiler.lowering.values import (
    Bundle,
    NotConstant,
    Value,
    boolean,
    bundle,
    known_dtype,
    static,
)
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar, Type

_MISSING = object()
_OTHERS = types.Constant | types.Scalar | types.EnumMember | types.Tuple


@operations.binary_rule(oc.COMPARISONS, [types.Constant, _OTHERS], [_OTHERS, types.Constant])
def _compare(b: Builder, sign: str, x: Value, y: Value) -> Value:
    """Compare two values of which one at least is a Python object."""
    objects = [value.type.value for value in (x, y) if isinstance(value.type, types.Constant)]
    if any(isinstance(o, types.Type) for o in objects):
        with contextlib.suppress(TypingError):
            x, y = static(known_dtype(x)), static(known_dtype(y))
    try:
        return constant(b, evaluate(b, operations.BINARY[sign], x, y))
    except KeyError:
        # Such an object equals no number, and nothing else that is made while a kernel runs.
        is_plain = type(objects[0]).__eq__ in (object.__eq__, str.__eq__)
        other = y.type if isinstance(x.type, types.Constant) else x.type
        if sign in ("==", "!=") and is_plain and isinstance(other, Scalar | types.EnumMember):
            return boolean(sign == "!=")
    except (TypeError, ValueError):
        pass
    raise operations.mismatch(sign, x, y)


@operations.binary_rule(("==", "!="), [types.NoneType], [Type, types.NoneType])
def _compare_with_none(b: Builder, sign: str, x: Value, y: Value) -> Value:
    return operations.binary(b, "is" if sign == "==" else "is not", x, y)


@rule(bool, on=[types.Constant])
def _truth(b: Builder, x: Value, /) -> Any:
    with contextlib.suppress(TypeError, ValueError, RuntimeError):
        return boolean(evaluate(b, bool, x))
    return NotImplemented


@rule(operator.contains, on=[types.Constant])
def _contains(b: Builder, container: Value, item: Value, /) -> Value:
    try:
        return boolean(evaluate(b, _has, container, item))
    except (KeyError, TypeError):
        raise operations.mismatch("in", item, container) from None


def _has(container: Any, item: Any) -> bool:
    return item in container or (isinstance(item, types.Scalar) and item.dtype in container)


@rule(operator.getitem, on=[types.Constant])
def _item(b: Builder, base: Value, key: Value, /) -> Any:
    if not isinstance(base.type.value, str | Mapping | enum.EnumType):
        return NotImplemented
    try:
        item = evaluate(b, operator.getitem, base, key)
    except (LookupError, TypeError):
        raise NotConstant(f"{base.type} needs a constant key that it has, got {key.type}") from None
    return constant(b, item)


@rule(Hook.GET_ATTRIBUTE, on=[types.Constant])
def _attribute(b: Builder, value: Value, name: str) -> Value:
    obj = value.type.value
    if isinstance(obj, types.Scalar | types.Record) and name != "dtype":
        obj = obj.dtype  # a.dtype.itemsize, a.dtype.type and so on
    if name == "from_buffer" and type(obj).__name__ == "FFI":
        return bundle(registry.ATTRIBUTES["FFI", name])
    found = b.unit.read(obj, "." + name, lambda: getattr(obj, name, _MISSING))
    if found is _MISSING:
        raise operations.no_attribute(value.type, name, dir(obj))
    return constant(b, found)


# bytes are read as an array is, and have none of its operators.


@operations.binary_rule(operations.BINARY, [Bundle, Bundle | types.Scalar], [types.Scalar, Bundle])
def _refuse_bytes(b: Builder, sign: str, x: Value, y: Value) -> Any:
    if x.tagged(bytes) or y.tagged(bytes):
        raise operations.mismatch(sign, x, y)
    return NotImplemented


@rule(operator.getitem, on=[Bundle, Bundle])
def _slice_of_bytes(b: Builder, base: Value, key: Value, /) -> Any:
    if not base.tagged(bytes):
        return NotImplemented
    return bundle(bytes, operations.getitem(b, b.present(base), key))
