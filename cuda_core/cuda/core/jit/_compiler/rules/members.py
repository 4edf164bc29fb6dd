"""What the class of a struct or a named tuple defines: methods, properties and constants."""

from __future__ import annotations

import functools
import inspect
from types import MethodType, WrapperDescriptorType
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler.lowering import operations, sequences
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import constant
from cuda.core.jit._compiler.lowering.registry import Hook, Method, rule
from cuda.core.jit._compiler.lowering.structs import Known, user_class
from cuda.core.jit._compiler.lowering.values import Bundle, Value, bundle, make_tuple, static
from cuda.core.jit._compiler.rules.structs import STRUCT, read_field
from cuda.core.jit._typing.structs import MISSING, UNDECLARED, field_names, is_struct_class, member
from cuda.core.jit.errors import TypingError

#: The types whose values may have a class of the user's.
INSTANCE = STRUCT | types.Tuple

#: Tags a function with its first argument.
BOUND = Method("of an object")
_REPLACE = Method("_replace")


def _has_rules(cls: object) -> bool:
    return is_struct_class(cls) or (
        isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")
    )


def _is_function(found: object) -> bool:
    return inspect.isfunction(found) or hasattr(found, "py_func")


def _is_named_tuples(found: object, *names: str) -> bool:
    """Say whether this is a method that every named tuple gets."""
    code = getattr(found, "__code__", None)
    return code is not None and code.co_qualname in [f"namedtuple.<locals>.{n}" for n in names]


def bind(b: Builder, value: Value, found: Any, name: str) -> Value:
    """Return what a member of its class is as an attribute of the value."""
    cls = user_class(value.type)
    if _is_named_tuples(found, "_replace"):
        return bundle(_REPLACE, value)
    if _is_function(found) or isinstance(found, WrapperDescriptorType):
        return bundle(BOUND, static(found), value)
    if type(found) is staticmethod:
        return constant(b, found.__func__)
    if type(found) is classmethod:
        return static(b.unit.read(cls, (found, name), lambda: found.__get__(None, cls)))
    if type(found) is property and found.fget:
        return operations.call(b, constant(b, found.fget), [value], {})
    if hasattr(type(found), "__get__"):
        raise TypingError(
            f"kernels do not run {cls.__name__}.{name}, which is a {type(found).__name__}: use a "
            "property or a method"
        )
    return constant(b, found)


def _member(b: Builder, cls: type, name: str) -> Any:
    return b.unit.read(cls, f"member {name}", lambda: member(cls, name))


@rule(BOUND)
def _call_method(b: Builder, function: Value, /, *args: Value, **keywords: Value) -> Value:
    return operations.call(b, function, list(args), keywords)


@rule(Hook.GET_ATTRIBUTE, on=[INSTANCE])
def _attribute(b: Builder, value: Value, name: str) -> Any:
    t, cls = value.type, user_class(value.type)
    if cls is None:
        return NotImplemented
    if name == "__class__":
        return static(cls)
    found = _member(b, cls, name)
    if isinstance(t, types.Tuple):
        is_field = type(found).__name__ == "_tuplegetter"
        if found is member(tuple, name) or is_field:
            return NotImplemented
    elif isinstance(t, Known):
        is_method = _is_function(found) and name not in getattr(t.value, "__dict__", ())
        if not is_method and not (type(found) is property and _has_device_arrays(t.value)):
            return NotImplemented
    elif name in field_names(cls):
        return read_field(b, value, name)
    if found is MISSING and (cls, name) in UNDECLARED:
        raise TypingError(
            f"{name!r} is no field of {cls.__name__}, so kernels do not get it: declare it, with "
            "field(init=False) if it is no argument"
        )
    if found is MISSING:
        raise operations.no_attribute(t, name, [*field_names(cls), *dir(cls)])
    return bind(b, value, found, name)


def _has_device_arrays(obj: Any, depth: int = 0) -> bool:
    """Say whether what a constant holds can change after the kernel is compiled."""
    if is_struct_class(type(obj)):
        obj = tuple(getattr(obj, name, None) for name in field_names(type(obj)))
    if isinstance(obj, tuple | list):
        return depth < 8 and any(_has_device_arrays(item, depth + 1) for item in obj)
    return bool(inspect.getattr_static(obj, "__cuda_array_interface__", None))


@rule(Hook.CALL, on=[types.Constant])
def _call_bound(b: Builder, function: Value, args: list[Value], keywords: dict[str, Value]) -> Any:
    """Call a class method, or a method that Python has bound to a struct."""
    bound = function.type.value
    if type(bound) is not MethodType:
        return NotImplemented
    owner: Any = bound.__self__
    if not (_has_rules(owner) or _has_rules(type(owner))):
        return NotImplemented
    if _is_named_tuples(bound.__func__, "_make") and len(args) == 1 and not keywords:
        return make_tuple(sequences.unpack(b, args[0], len(owner._fields)), owner)
    return operations.call(b, static(bound.__func__), [constant(b, owner), *args], keywords)


@rule(_REPLACE)
def _replace(b: Builder, value: Value, /, **changes: Value) -> Value:
    cls = value.type.cls
    if unknown := changes.keys() - set(cls._fields):
        raise TypingError(f"{cls.__name__} has no field {min(unknown)!r}: it has {cls._fields}")
    return make_tuple(map(changes.get, cls._fields, value.items), cls)


@rule(type, on=[INSTANCE])
def _type(b: Builder, value: Value, /) -> Any:
    return static(cls) if (cls := user_class(value.type)) else NotImplemented


@rule(isinstance, on=[STRUCT, types.Constant])
def _isinstance(b: Builder, value: Value, classes: Value, /) -> Any:
    wanted = classes.type.value
    if not isinstance(wanted, type):
        return NotImplemented
    try:
        return constant(b, issubclass(user_class(value.type), wanted))
    except TypeError as error:
        raise TypingError(f"isinstance cannot take {wanted.__name__}: {error}") from None


@rule(super, on=[types.Constant])
def _super(b: Builder, cls: Value, value: Value, /) -> Value:
    """The front end supplies the arguments of ``super()``."""
    own = getattr(value.type, "value", None) if user_class(value.type) is None else None
    actual: Any = user_class(value.type) or own
    if not _has_rules(actual) or cls.type.value not in actual.__mro__:
        raise TypingError(
            f"super() needs a struct of the class {cls.type}, got {value.type}. With slots=True "
            "the class is made anew, so write super(TheClass, self)"
        )
    return bundle(super, cls, value)


@rule(Hook.GET_ATTRIBUTE, on=[Bundle])
def _inherited(b: Builder, proxy: Value, name: str) -> Any:
    if not proxy.tagged(super):
        return NotImplemented
    after, value = proxy.items
    cls = user_class(value.type) or value.type.value
    if (found := member(cls, name, after.type.value)) is MISSING:
        raise operations.NoAttribute(f"no base of {after.type.value.__name__} has {name!r}")
    if user_class(value.type):
        return bind(b, value, found, name)
    from_class = functools.partial(getattr, super(after.type.value, cls), name)
    return constant(b, b.unit.read(cls, (found, name), from_class))


@rule(iter)
def _iter(b: Builder, iterable: Value, /) -> Value:
    """An ``__iter__`` returns this."""
    return bundle(iter, iterable)


@rule(Hook.ITEMS, on=[Bundle])
def _items(b: Builder, value: Value) -> Any:
    return sequences.sequence(b, value.items[0]) if value.tagged(iter) else NotImplemented


sequences.ITERATORS.add(iter)
