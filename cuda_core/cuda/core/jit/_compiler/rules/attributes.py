"""Attributes: of modules and other constants, of records and named tuples, and from the tables."""

from __future__ import annotations

import contextlib

from cuda.core.jit import types
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import constant
from cuda.core.jit._compiler.lowering.values import (
    Bundle,
    NotConstant,
    Value,
    bundle,
    python_object,
    static,
)
from cuda.core.jit._compiler.rules import enums, indexing
from cuda.core.jit._compiler.lowering import registry
from cuda.core.jit.errors import TypingError

_MISSING = object()


class NoAttribute(TypingError):
    """What ``hasattr`` answers with False."""


def _fields(t: types.Type) -> tuple[str, ...]:
    element = t.dtype if isinstance(t, types.Array) else t
    if isinstance(element, types.Record):
        return element.dtype.names or ()
    return t.cls._fields if isinstance(t, types.Tuple) and t.cls else ()


def _is_inherited(cls: type, name: str) -> bool:
    """Say whether a named tuple's attribute is a field or the tuple's, and not the class's own."""
    definer = next((own for own in cls.__mro__ if name in vars(own)), tuple)
    return definer is tuple or name in vars(definer).get("_fields", ())


def _of_member(b: Builder, member: Value, name: str) -> Value:
    if name in ("value", "_value_"):
        return b.present(member) if member.numeric is not member else enums.value_of(member)
    definer = next((own for own in member.type.cls.__mro__ if name in vars(own)), None)
    if definer in (int, float, complex):
        return get_attribute(b, member.numeric, name)
    with contextlib.suppress(KeyError):
        return get_attribute(b, static(python_object(member)), name)
    raise NotConstant(f"only a constant member of {member.type.cls.__name__} has {name!r}")


def get_attribute(b: Builder, value: Value, name: str) -> Value:
    value = b.not_none(value)
    if enums.is_member(value):
        return _of_member(b, value, name)
    value = b.present(value)
    t = value.type
    if isinstance(t, types.Tuple) and t.cls and not _is_inherited(t.cls, name):
        raise TypingError(
            f"kernels do not run {t.cls.__name__}.{name}: use a function, or a global"
        )
    owner = t.tag if isinstance(t, Bundle) else types.Scalar if value.kind != "-" else type(t)
    if isinstance(t, types.Tuple) and name in _fields(t):
        return value.items[_fields(t).index(name)]
    if (owner, name) in registry.ATTRIBUTES:
        return registry.ATTRIBUTES[owner, name](b, value)
    if (owner, name) in registry.METHODS:
        return bundle(registry.METHODS[owner, name], value)
    if name in _fields(t):
        return indexing.getitem(b, value, static(name))
    known = [n for o, n in (*registry.ATTRIBUTES, *registry.METHODS) if o is owner] + [*_fields(t)]
    if isinstance(t, types.Constant):
        obj = t.value
        if isinstance(obj, types.Scalar | types.Record) and name != "dtype":
            obj = obj.dtype  # a.dtype.itemsize, a.dtype.type and so on
        if name == "from_buffer" and type(obj).__name__ == "FFI":
            return bundle(registry.METHODS["FFI", name])
        found = b.unit.read(obj, "." + name, lambda: getattr(obj, name, _MISSING))
        if found is not _MISSING:
            return constant(b, found)
        known = dir(obj)
    import difflib

    close = difflib.get_close_matches(name, known, 1)
    hint = f"; did you mean {close[0]!r}?" if close else ""
    raise NoAttribute(f"{t} has no attribute {name!r} in kernels{hint}")


def set_attribute(b: Builder, target: Value, name: str, value: Value) -> None:
    target = b.present(target)
    if isinstance(target.type, types.Tuple) or name not in _fields(target.type):
        raise TypingError(f"cannot assign to the attribute {name!r} of {target.type}")
    indexing.setitem(b, target, static(name), value)
