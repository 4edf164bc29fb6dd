"""Members of enumerations whose values are numbers. A member of any other is a constant object."""

from __future__ import annotations

import enum

from cuda.core.jit import types
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import constant
from cuda.core.jit._compiler.lowering.values import Value, boolean, python_object, scalar
from cuda.core.jit._compiler.ir import Atom, Const
from cuda.core.jit.errors import TypingError

_FLAG_OPERATORS = {"&": oc.AND, "|": oc.OR, "^": oc.XOR}


def is_member(value: Value) -> bool:
    return isinstance(value.type, types.EnumMember)


def is_flag(value: Value) -> bool:
    return is_member(value) and issubclass(value.type.cls, enum.Flag)


def value_of(member: Value) -> Value:
    return Value(member.type.dtype, member.atoms)


def binary(b: Builder, sign: str, x: Value, y: Value) -> Value | None:
    """Return the result of an operator on a member, or None if it acts as its number or fails."""
    if is_flag(x) and x.type is y.type and sign in _FLAG_OPERATORS:
        return Value(x.type, (b.op(_FLAG_OPERATORS[sign], x.atom.type, x.atom, y.atom),))
    is_opaque = any(is_member(value) and value.numeric is value for value in (x, y))
    if sign not in ("==", "!=") or not is_opaque or types.Array in (type(x.type), type(y.type)):
        return None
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


def contains(b: Builder, flags: Value, item: Value) -> Atom:
    if item.type is not flags.type:
        raise TypingError(f"the operator in cannot take {item.type} and {flags.type}")
    return b.test(b.op(oc.AND, item.atom.type, flags.atom, item.atom), "==", item.atom)


def invert(b: Builder, flags: Value) -> Value:
    """Return the flags of the class that are not set."""
    if isinstance(flags.atom, Const):
        return constant(b, ~python_object(flags))
    t = flags.atom.type
    every = Const(t, (~flags.type.cls(0))._value_)
    known = b.test(b.op(oc.OR, t, flags.atom, every), "==", every)
    b.check(known, ValueError, "~ of a flag with bits that have no name: use ~ of its .value")
    return Value(flags.type, (b.op(oc.XOR, t, flags.atom, every),))
