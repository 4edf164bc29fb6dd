"""The fields of structs, their identity, and converting between their forms."""

from __future__ import annotations

import copy
import dataclasses
import operator
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler.lowering import operations, structs
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import Hook, rule
from cuda.core.jit._compiler.lowering.structs import UNSET, Known, ObjectType, class_of
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    Value,
    boolean,
    known_str,
    machine_types,
    make_tuple,
    scalar,
    static,
    zero,
)
from cuda.core.jit._typing.structs import (
    MISSING,
    StructType,
    field_names,
    is_frozen,
    member,
)
from cuda.core.jit.errors import TypingError

STRUCT = StructType | ObjectType | Known


@rule(Hook.CONVERT, on=[STRUCT | type(UNSET.type)])
def _convert(b: Builder, value: Value, t: Any, implicit: bool) -> Any:
    if value.type is UNSET.type:
        return Value(t, tuple(map(zero, machine_types(t))))
    if class_of(t) is None:
        return NotImplemented
    if class_of(t) is not class_of(value.type) or isinstance(t, Known):
        raise TypingError(f"cannot convert {value.type} to {t}")
    if isinstance(t, ObjectType):
        return structs.as_object(b, value, t)
    if isinstance(value.type, StructType):
        return NotImplemented
    return b.convert(structs.as_value(b, value), t, implicit)


def read_field(b: Builder, struct: Value, name: str) -> Value:
    cls = class_of(struct.type)
    found = structs.field(b, struct, field_names(cls).index(name))
    if found.type is UNSET.type:
        raise operations.NoAttribute(f"{cls.__name__}.{name} is read before it is assigned")
    return found


def position_to_write(cls: type, name: str) -> int:
    if name not in (names := field_names(cls)):
        raise TypingError(
            f"{name!r} is no field of {cls.__name__}, and kernels cannot add one: declare it, with "
            "field(init=False) if it is no argument"
        )
    return names.index(name)


def require_mutable(cls: type, name: str) -> None:
    if is_frozen(cls):
        raise TypingError(
            f"cannot assign to {name!r}, since {cls.__name__} is frozen: make another, with "
            "dataclasses.replace"
        )


def unseen_write(cls: type) -> TypingError:
    return TypingError(
        f"this writes to a {cls.__name__} that came from the host, which would not see it: store "
        "into an array field, or write to a copy from dataclasses.replace or copy.copy"
    )


@rule(Hook.SET_ATTRIBUTE, on=[STRUCT])
def _set_attribute(b: Builder, struct: Value, name: str, value: Value) -> Value:
    require_mutable(class_of(struct.type), name)
    return _store(b, struct, name, value)


def _store(b: Builder, struct: Value, name: str, value: Value) -> Value:
    cls = class_of(struct.type)
    if isinstance(found := member(cls, name), property):
        if found.fset is None:
            raise TypingError(f"the property {cls.__name__}.{name} has no setter")
        operations.call(b, static(found.fset), [struct, value], {})
        return NONE
    position = position_to_write(cls, name)
    if isinstance(struct.type, ObjectType):
        structs.with_field(b, struct, position, value)
        return NONE
    structs.need_object(b, struct.type)
    if not b.unit.is_draft:
        raise unseen_write(cls)
    return NONE


@rule(setattr)
def _setattr(b: Builder, target: Value, name: Value, value: Value, /) -> Value:
    operations.set_attribute(b, target, known_str(name, "an attribute's name"), value)
    return NONE


@rule(object.__setattr__, on=[STRUCT])
def _set_even_if_frozen(b: Builder, struct: Value, name: Value, value: Value, /) -> Value:
    return _store(b, struct, known_str(name, "an attribute's name"), value)


rule(object.__init__, on=[STRUCT])(lambda b, struct, /: NONE)


def unknown_identity(cls: type) -> TypingError:
    return TypingError(
        f"kernels cannot tell whether two of the host's {cls.__name__} are one object: compare "
        "their fields"
    )


@rule(operator.is_, on=[STRUCT | types.Optional, STRUCT | types.Optional])
def _identical(b: Builder, x: Value, y: Value, /) -> Any:
    inner = [
        Value(v.type.type, v.atoms[1:]) if isinstance(v.type, types.Optional) else v for v in (x, y)
    ]
    first, second = (class_of(value.type) for value in inner)
    if not (first and second) or isinstance(x.type, Known) & isinstance(y.type, Known):
        return NotImplemented
    same = _same_struct(b, *inner) if first is second else boolean(False).atom
    here, there = (
        v.atom if isinstance(v.type, types.Optional) else boolean(True).atom for v in (x, y)
    )
    return scalar(b.select(b.all(here, there), same, b.test(here, "==", there)))


def _same_struct(b: Builder, x: Value, y: Value) -> Any:
    objects = [value.type for value in (x, y) if isinstance(value.type, ObjectType)]
    for value in (x, y):
        if not isinstance(value.type, ObjectType):
            structs.need_object(b, value.type)
    if objects:
        both = (v if v.type in objects else structs.as_object(b, v, objects[0]) for v in (x, y))
        return structs.same_object(b, *both)
    if not b.unit.is_draft:
        raise unknown_identity(class_of(x.type))
    return boolean(False).atom


def finished(b: Builder, cls: type, items: list[Value]) -> Value:
    """Return a new struct with these fields, in the form that its class has in this kernel."""
    if cls in structs.Heap.of(b).by_reference:
        return structs.new_object(b, cls, items, items)
    return structs.struct_value(cls, items)


@rule(copy.copy, on=[STRUCT])
def _copy(b: Builder, struct: Value, /) -> Value:
    cls = class_of(struct.type)
    if (own := member(cls, "__copy__")) is not MISSING:
        return operations.call(b, static(own), [struct], {})
    for name in ("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__"):
        found = member(cls, name)
        if found is not member(object, name) and found.__module__ != "dataclasses":
            raise TypingError(f"kernels do not run {cls.__name__}.{name}: give it a __copy__")
    return finished(b, cls, structs.as_value(b, struct).items)


@rule(dataclasses.replace, getattr(dataclasses, "_replace", dataclasses.replace), on=[STRUCT])
def _replace(b: Builder, struct: Value, /, **changes: Value) -> Any:
    if not dataclasses.is_dataclass(cls := class_of(struct.type)):
        return NotImplemented
    for field in dataclasses.fields(cls):
        if field.init and field.name not in changes:
            changes[field.name] = operations.get_attribute(b, struct, field.name)
        elif not field.init and field.name in changes:
            raise TypingError(f"replace cannot change {field.name}, which has init=False")
    return operations.call(b, static(cls), [], changes)


@rule(dataclasses.astuple, on=[STRUCT])
def _astuple(b: Builder, value: Value, /) -> Value:
    t = value.type
    if class_of(t):
        return make_tuple(_astuple(b, item) for item in structs.as_value(b, value).items)
    if isinstance(t, types.Tuple):
        return make_tuple([_astuple(b, item) for item in value.items], t.cls)
    if any(isinstance(x, STRUCT | types.Array | types.Record) for x in structs.types_within(t)):
        raise TypingError(f"astuple would copy a {t}: take the fields one by one")
    return value


if hasattr(copy, "replace"):

    @rule(copy.replace, on=[STRUCT | types.Tuple])
    def _replace_any(b: Builder, struct: Value, /, **changes: Value) -> Value:
        return operations.call(b, operations.get_attribute(b, struct, "__replace__"), [], changes)
