"""Members of enumerations whose values are numbers. A member of any other is a constant object."""

from __future__ import annotations

import contextlib
import enum
import operator
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler.ir import Atom, Const
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import constant
from cuda.core.jit._compiler.lowering.registry import Hook, rule
from cuda.core.jit._compiler.lowering.values import (
    NotConstant,
    Value,
    boolean,
    python_object,
    scalar,
    static,
)
from cuda.core.jit.errors import TypingError

_FLAG_OPERATORS = {"&": oc.AND, "|": oc.OR, "^": oc.XOR}


def is_member(value: Value) -> bool:
    return isinstance(value.type, types.EnumMember)


def is_flag(value: Value) -> bool:
    return is_member(value) and issubclass(value.type.cls, enum.Flag)


_OTHERS = types.EnumMember | types.Scalar | types.Tuple


@operations.binary_rule(operations.BINARY, [types.EnumMember, _OTHERS], [_OTHERS, types.EnumMember])
def _binary(b: Builder, sign: str, x: Value, y: Value) -> Any:
    """It declines where a member acts as its number, or has no such operator."""
    if is_flag(x) and x.type is y.type and sign in _FLAG_OPERATORS:
        return Value(x.type, (b.op(_FLAG_OPERATORS[sign], x.atom.type, x.atom, y.atom),))
    is_opaque = any(is_member(value) and value.numeric is value for value in (x, y))
    if sign not in ("==", "!=") or not is_opaque:
        return NotImplemented
    if x.type is y.type:
        return scalar(b.test(x.atom, sign, y.atom))
    if x.kind != "-" or y.kind != "-":
        member = x.type if is_member(x) else y.type
        message = f"a member of {member.cls.__name__} never equals a number: compare its .value"
        b.warnings.append((b.line, message))
    return boolean(sign == "!=")


def identical(b: Builder, x: Value, y: Value) -> Atom:
    if x.type is y.type:
        return b.test(x.atom, "==", y.atom)
    if "-" not in (x.numeric.kind, y.numeric.kind) and is_member(x) != is_member(y):
        # The number may be a member that has lost its class where two paths met.
        raise TypingError(f"'is' cannot tell {x.type} from {y.type}: use ==")
    return boolean(False).atom


@rule(bool, on=[types.EnumMember])
def _truth(b: Builder, member: Value, /) -> Value:
    is_value = is_flag(member) or member.numeric is not member
    return scalar(b.cast(member.atom, types.boolean)) if is_value else boolean(True)


@rule(operator.contains, on=[types.EnumMember])
def _contains(b: Builder, flags: Value, item: Value, /) -> Value:
    if item.type is not flags.type or not is_flag(flags):
        raise operations.mismatch("in", item, flags)
    return scalar(b.test(b.op(oc.AND, item.atom.type, flags.atom, item.atom), "==", item.atom))


@rule(operator.invert, on=[types.EnumMember])
def _invert(b: Builder, flags: Value, /) -> Any:
    """Return the flags of the class that are not set."""
    if not is_flag(flags):
        return NotImplemented
    if isinstance(flags.atom, Const):
        return constant(b, ~python_object(flags))
    t = flags.atom.type
    every = Const(t, (~flags.type.cls(0))._value_)
    known = b.test(b.op(oc.OR, t, flags.atom, every), "==", every)
    b.check(known, ValueError, "~ of a flag with bits that have no name: use ~ of its .value")
    return Value(flags.type, (b.op(oc.XOR, t, flags.atom, every),))


@rule(Hook.GET_ATTRIBUTE, on=[types.EnumMember])
def _attribute(b: Builder, member: Value, name: str) -> Value:
    if name in ("value", "_value_"):
        return (
            b.present(member)
            if member.numeric is not member
            else Value(member.type.dtype, member.atoms)
        )
    definer = next((own for own in member.type.cls.__mro__ if name in vars(own)), None)
    if definer in (int, float, complex):
        return operations.get_attribute(b, member.numeric, name)
    with contextlib.suppress(KeyError):
        return operations.get_attribute(b, static(python_object(member)), name)
    raise NotConstant(f"only a constant member of {member.type.cls.__name__} has {name!r}")
