"""Operators and built-in functions of structs and named tuples, by Python's own protocols."""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler.lowering import operations, sequences
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import Hook, apply, rule
from cuda.core.jit._compiler.lowering.structs import Known, user_class
from cuda.core.jit._compiler.lowering.values import (
    Value,
    boolean,
    make_tuple,
    python_object,
    scalar,
    static,
)
from cuda.core.jit._compiler.rules.members import INSTANCE, bind
from cuda.core.jit._compiler.rules.structs import STRUCT
from cuda.core.jit._typing.structs import MISSING, generator_of, is_generated, member
from cuda.core.jit.errors import TypingError

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_DECLINED = static(NotImplemented)
#: Functions that only call the special method of their name.
_FORWARDING: tuple[Callable, ...] = (
    *operations.UNARY.values(),
    *(operator.getitem, operator.setitem, operator.index, operator.abs),
    *(abs, round, int, float, complex, math.floor, math.ceil, math.trunc),
)


def _name(function: Callable, prefix: str = "") -> str:
    return f"__{prefix}{function.__name__.rstrip('_')}__"


_COMPARING = {_name(operations.BINARY[sign]): sign for sign in _MIRRORED}


def _own(value: Value, name: str) -> Any:
    """Return the special method that the value's class has from the user, or None."""
    cls = user_class(value.type)
    found = member(cls, name) if cls else None
    builtin = member(tuple if isinstance(value.type, types.Tuple) else object, name)
    return None if found is MISSING or found is builtin else found


def _try(b: Builder, name: str, value: Value, /, *args: Value, **keywords: Value) -> Any:
    """Call a special method. Decline if there is none, or if it does."""
    if (found := _own(value, name)) is None:
        return NotImplemented
    result = operations.call(b, bind(b, value, found, name), list(args), keywords)
    return NotImplemented if result.type is _DECLINED.type else result


def _is_for_python(*operands: Value) -> bool:
    """Say whether these are constants, a struct among them, so that Python can give the answer."""
    if not any(isinstance(operand.type, Known) for operand in operands):
        return False
    try:
        list(map(python_object, operands))
    except KeyError:
        return False
    return True


def _either(
    b: Builder, name: str, reflected: str, x: Value, y: Value, is_comparison: bool = False
) -> Any:
    """Ask the left operand and then the right, unless the right is of a subclass."""
    left, right = user_class(x.type), user_class(y.type)
    attempts = [(name, x, y)]
    # With an array on the left, NumPy would give each of its elements to the method.
    if (is_comparison or left is not right) and not isinstance(x.type, types.Array):
        is_subclass = left and right and right is not left and issubclass(right, left)
        is_first = is_subclass and (is_comparison or _own(y, reflected) is not _own(x, reflected))
        attempts.insert(0 if is_first else 1, (reflected, y, x))
    for attempt in attempts:
        ask = _try_unequal if attempt[0] == "__ne__" else _try
        if (result := ask(b, *attempt)) is not NotImplemented:
            return result
    return NotImplemented


def _try_unequal(b: Builder, name: str, x: Value, y: Value) -> Any:
    """A struct that has no ``__ne__`` negates its ``__eq__``."""
    if _own(x, name) or isinstance(x.type, types.Tuple):
        return _try(b, name, x, y)
    equal = _try(b, "__eq__", x, y)
    return equal if equal is NotImplemented else scalar(b.negate(b.truth(equal)))


@operations.binary_rule(operations.BINARY, [INSTANCE], [types.Type, INSTANCE])
def _binary(b: Builder, sign: str, x: Value, y: Value) -> Any:
    if not (user_class(x.type) or user_class(y.type)):
        return NotImplemented
    if any(isinstance(value.type, types.Optional) for value in (x, y)):
        return _with_optional(b, sign, x, y)
    key = operations.BINARY[sign]
    if sign not in _MIRRORED:
        return _either(b, _name(key), _name(key, "r"), x, y)
    if _is_for_python(x, y):
        return NotImplemented
    result = _either(b, _name(key), _name(operations.BINARY[_MIRRORED[sign]]), x, y, True)
    has_struct = any(isinstance(value.type, STRUCT) for value in (x, y))
    has_array = any(isinstance(value.type, types.Array) for value in (x, y))
    if result is NotImplemented and sign in ("==", "!=") and has_struct and not has_array:
        return operations.binary(b, "is" if sign == "==" else "is not", x, y)
    return result


def _with_optional(b: Builder, sign: str, x: Value, y: Value) -> Any:
    """A struct can be compared with None. Any other operator raises for it."""
    if sign not in ("==", "!=") or not any(isinstance(v.type, STRUCT) for v in (x, y)):
        return NotImplemented
    compare = _equal_or_none if sign == "==" else _unequal_or_none
    return operations.call(b, static(compare), [x, y], {})


def _equal_or_none(x: Any, y: Any) -> Any:
    return False if x is None or y is None else _present(x) == _present(y)


def _unequal_or_none(x: Any, y: Any) -> Any:
    return True if x is None or y is None else _present(x) != _present(y)


def _present(value: Any) -> Any:
    """Return a value that cannot be None, and whose type says so."""


rule(_present)(lambda b, value, /: b.not_none(value))


@operations.in_place_rule(INSTANCE)
def _in_place(b: Builder, sign: str, x: Value, y: Value) -> Any:
    return _try(b, _name(operations.BINARY[sign], "i"), x, y)


@rule(divmod, on=[INSTANCE])
@rule(divmod, on=[types.Type, INSTANCE])
def _divmod(b: Builder, x: Value, y: Value, /) -> Any:
    if not (user_class(x.type) or user_class(y.type)):
        return NotImplemented
    if (result := _either(b, "__divmod__", "__rdivmod__", x, y)) is NotImplemented:
        raise operations.mismatch("divmod", x, y)
    return result


def _forward(function: Callable, b: Builder, value: Value, /, *args: Value, **named: Value) -> Any:
    is_looked_up = isinstance(getattr(value.type, "value", None), Mapping)
    if (function is float or is_looked_up) and _is_for_python(value, *args):
        return NotImplemented
    return _try(b, _name(function), value, *args, **named)


for _function in _FORWARDING:
    rule(_function, on=[INSTANCE])(functools.partial(_forward, _function))


@rule(len, on=[STRUCT])
def _length(b: Builder, value: Value, /) -> Any:
    if _is_for_python(value):
        return NotImplemented
    if (length := _try(b, "__len__", value)) is NotImplemented:
        raise TypingError(f"{value.type} has no __len__")
    return b.integer(b.as_index(length, "the result of __len__"))


@rule(bool, on=[STRUCT])
def _truth(b: Builder, value: Value, /) -> Any:
    if _is_for_python(value):
        return NotImplemented
    for name in ("__bool__", "__len__"):
        if (found := _try(b, name, value)) is not NotImplemented:
            return scalar(b.truth(found))
    return boolean(True)


@rule(bool, on=[types.Optional])
def _truth_of_optional(b: Builder, value: Value, /) -> Any:
    """The struct's own method must not run for None."""
    if not isinstance(value.type.type, STRUCT):
        return NotImplemented
    truth = b.variable(boolean(False).atom)
    with b.when(value.atom):
        b.assign(truth, b.truth(Value(value.type.type, value.atoms[1:])))
    return scalar(truth)


@rule(operator.contains, on=[STRUCT])
def _contains(b: Builder, container: Value, item: Value, /) -> Any:
    if _is_for_python(container, item):
        return NotImplemented
    found = _try(b, "__contains__", container, item)
    return sequences.has(b, container, item) if found is NotImplemented else scalar(b.truth(found))


@rule(Hook.ITEMS, on=[STRUCT])
def _items(b: Builder, value: Value) -> Any:
    if (iterator := _try(b, "__iter__", value)) is NotImplemented:
        raise TypingError(f"{value.type} has no items: give it an __iter__ that returns iter(...)")
    return sequences.sequence(b, b.snapshot(iterator))


@rule(Hook.CALL, on=[STRUCT])
def _call(b: Builder, value: Value, args: list[Value], keywords: dict[str, Value]) -> Any:
    return _try(b, "__call__", value, *args, **keywords)


@rule(Hook.CALL, on=[types.Constant])
def _compare_fields(b: Builder, function: Value, args: list[Value], _: dict[str, Value]) -> Any:
    """Do what the ``__eq__`` or the ordering that ``@dataclass`` wrote does."""
    method = function.type.value
    if not is_generated(method) or method.__name__ not in _COMPARING or len(args) != 2:
        return NotImplemented
    cls, other = (user_class(arg.type) for arg in args)
    if cls is not other:
        return _DECLINED
    names = [field.name for field in dataclasses.fields(generator_of(cls, method)) if field.compare]
    x, y = (make_tuple(operations.get_attribute(b, arg, name) for name in names) for arg in args)
    return operations.binary(b, _COMPARING[method.__name__], x, y)


def _least(best: Any, others: Any) -> Any:
    for item in others:
        if item < best:
            best = item
    return best


def _greatest(best: Any, others: Any) -> Any:
    for item in others:
        if item > best:
            best = item
    return best


def _extreme(choose: Callable, b: Builder, /, *args: Value, **keywords: Value) -> Any:
    items = list(args)
    if len(args) == 1:
        items = args[0].items if isinstance(args[0].type, types.Tuple) else []
    if keywords or not items or not user_class(items[0].type):
        return NotImplemented
    return operations.call(b, static(choose), [items[0], make_tuple(items[1:])], {})


rule(min, on=[INSTANCE])(functools.partial(_extreme, _least))
rule(max, on=[INSTANCE])(functools.partial(_extreme, _greatest))


def _unless_none(
    function: Callable, b: Builder, value: Value, /, *args: Value, **named: Value
) -> Any:
    """The rules for numbers would unwrap a struct that may be None, and then refuse it."""
    if not user_class(value.type.type):
        return NotImplemented
    return apply(b, function, b.not_none(value), *args, **named)


_UNWRAPPING: tuple[Callable, ...] = (*_FORWARDING, len, divmod, min, max)
for _function in _UNWRAPPING:
    rule(_function, on=[types.Optional])(functools.partial(_unless_none, _function))
