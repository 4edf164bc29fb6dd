"""Python's operators, subscripts, attributes and calls. Each is what the rules say."""

from __future__ import annotations

import builtins
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import registry
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import Hook, Method, Rule, rule
from cuda.core.jit._compiler.lowering.values import Bundle, Value, bundle, scalar
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Type

BINARY: dict[str, Callable] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"//": operator.floordiv, "%": operator.mod, "**": operator.pow, "@": operator.matmul},
    **{"<<": operator.lshift, ">>": operator.rshift},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{sign: getattr(operator, opcode.name) for sign, opcode in oc.COMPARISONS.items()},
}
UNARY: dict[str, Callable] = {"+": operator.pos, "-": operator.neg, "~": operator.invert}

_IN_PLACE = {
    sign: getattr(operator, f"i{function.__name__.rstrip('_')}")
    for sign, function in BINARY.items()
    if sign not in oc.COMPARISONS
}


class NoAttribute(TypingError):
    """What ``hasattr`` answers with False."""


def fold_literals(sign: str, numbers: list[Any]) -> Any:
    """Return what Python gives for an operator on literals, or None."""
    if None in numbers or any(isinstance(n, int) and n.bit_length() > 2048 for n in numbers):
        return None
    if sign in ("**", "<<") and isinstance(numbers[1], int) and numbers[1] > 1100:
        return None
    try:
        return (BINARY if len(numbers) == 2 else UNARY)[sign](*numbers)
    except (ArithmeticError, TypeError, ValueError):
        return None


def mismatch(sign: str, *operands: Value) -> TypingError:
    given = " and ".join(str(operand.type) for operand in operands)
    hint = max(operand.hint for operand in operands)
    return TypingError(f"the operator {sign} cannot take {given}{hint}")


def binary_rule(signs: Iterable[str], *on: Sequence[Any]) -> Callable[[Rule], Rule]:
    """Register a rule that takes an operator's sign and its operands, for each pair of classes."""

    def register(lower: Rule) -> Rule:
        for sign, classes in itertools.product(signs, on):
            rule(BINARY[sign], on=classes)(_with_sign(lower, sign))
        return lower

    return register


def in_place_rule(*on: Any) -> Callable[[Rule], Rule]:
    """The same for ``+=`` and its kin. It gives the value that the left side has afterwards."""

    def register(lower: Rule) -> Rule:
        for sign, key in _IN_PLACE.items():
            rule(key, on=on)(_with_sign(lower, sign))
        return lower

    return register


def _with_sign(lower: Rule, sign: str) -> Rule:
    return lambda b, x, y, /: lower(b, sign, x, y)


def _operate(b: Builder, key: object, sign: str, *operands: Value) -> Value:
    result = registry.attempt(b, key, *operands)
    if result is NotImplemented:
        raise mismatch(sign, *operands)
    return result


def unary(b: Builder, sign: str, x: Value) -> Value:
    return _operate(b, UNARY[sign], sign, x)


def binary(b: Builder, sign: str, x: Value, y: Value) -> Value:
    if sign in BINARY:
        return _operate(b, BINARY[sign], sign, x, y)
    if sign.startswith("is"):
        result = _operate(b, operator.is_, "is", x, y)
    else:
        result = _operate(b, operator.contains, "in", y, x)
    return scalar(b.negate(result.atom)) if "not" in sign else result


def augmented(b: Builder, sign: str, x: Value, y: Value) -> Value:
    """Return the value of ``x`` after ``x += y`` or its kin."""
    return _operate(b, _IN_PLACE[sign], f"{sign}=", b.not_none(x), y)


in_place_rule()(binary)


def getitem(b: Builder, base: Value, key: Value) -> Value:
    result = registry.attempt(b, operator.getitem, base, key)
    if result is NotImplemented:
        raise TypingError(f"a value of type {base.type} cannot be indexed")
    return result


def setitem(b: Builder, base: Value, key: Value, value: Value) -> None:
    if registry.attempt(b, operator.setitem, base, key, value) is NotImplemented:
        raise TypingError(f"a value of type {base.type} cannot be indexed")


def registered_attribute(t: Type, name: str) -> Rule | Method | None:
    found = (registry.ATTRIBUTES.get((owner, name)) for owner in _owners(t))
    return next(filter(None, found), None)


def _owners(t: Type) -> Sequence[object]:
    return [t.tag] if isinstance(t, Bundle) else type(t).__mro__


@rule(Hook.GET_ATTRIBUTE)
def _from_the_table(b: Builder, value: Value, name: str) -> Any:
    if (found := registered_attribute(value.type, name)) is None:
        return NotImplemented
    return bundle(found, value) if isinstance(found, Method) else found(b, value)


def get_attribute(b: Builder, value: Value, name: str) -> Value:
    result = registry.attempt(b, Hook.GET_ATTRIBUTE, value, name)
    if result is NotImplemented:
        raise no_attribute(value.type, name)
    return result


def no_attribute(t: Type, name: str, others: Iterable[str] = ()) -> NoAttribute:
    import difflib

    known = [known for owner, known in registry.ATTRIBUTES if owner in _owners(t)]
    close = difflib.get_close_matches(name, [*known, *others], 1)
    hint = f"; did you mean {close[0]!r}?" if close else ""
    return NoAttribute(f"{t} has no attribute {name!r} in kernels{hint}")


def set_attribute(b: Builder, target: Value, name: str, value: Value) -> None:
    if registry.attempt(b, Hook.SET_ATTRIBUTE, target, name, value) is NotImplemented:
        raise TypingError(f"cannot assign to the attribute {name!r} of {target.type}")


def call(b: Builder, function: Value, args: list[Value], keywords: dict[str, Value]) -> Value:
    t = function.type
    if isinstance(t, types.Constant) and id(t.value) in registry.RULES:
        return registry.apply(b, t.value, *args, **keywords)
    if isinstance(t, Bundle) and isinstance(t.tag, Method):
        return registry.apply(b, t.tag, *function.items, *args, **keywords)
    if isinstance(t, types.Optional):
        return call(b, b.not_none(function), args, keywords)
    result = registry.attempt(b, Hook.CALL, function, args, keywords)
    if result is not NotImplemented:
        return result
    if not callable(obj := getattr(t, "value", None)):
        raise TypingError(f"a value of type {t} cannot be called")
    name, module = getattr(obj, "__name__", type(obj).__name__), getattr(obj, "__module__", None)
    is_builtin = not module or getattr(builtins, name, None) is obj
    raise TypingError(f"kernels cannot call {name if is_builtin else f'{module}.{name}'}")
