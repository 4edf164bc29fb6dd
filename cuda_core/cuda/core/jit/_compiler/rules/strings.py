"""Elements of arrays of bytes and of text. As in NumPy, the zeros at the end are no part of one."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import Atom, Const, Opcode
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import checked
from cuda.core.jit._compiler.lowering.registry import ATTRIBUTES, Hook, Method, rule
from cuda.core.jit._compiler.lowering.sequences import Items
from cuda.core.jit._compiler.lowering.values import Bundle, Value, View, index, scalar
from cuda.core.jit._compiler.rules import indexing
from cuda.core.jit._typing.elements import Characters
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar, int64

_LENGTH = Opcode("string_length", "string -> int64", bounds=(0, 2**30), family="helper")
_ORDER = Opcode("string_order", "string string2 -> int64", family="helper")
_FIND = Opcode("string_find", "string string2 int64 int64 int64 -> int64", family="helper")
_CONSTANTS = types.Constant | Bundle
_COMPARISONS = "equal == not_equal != less < less_equal <= greater > greater_equal >=".split()  # noqa: SIM905
_UFUNCS = dict(zip(_COMPARISONS[::2], _COMPARISONS[1::2], strict=True), add="+")


def _known(x: Value) -> str | bytes | None:
    """Return what a constant string or constant bytes hold."""
    if not x.tagged(bytes):
        text = getattr(x.type, "value", None)
        return text if isinstance(text, str) else None
    view = View.of(x.items[0])
    storage, size = (getattr(atom, "value", None) for atom in (view.data, *view.shape))
    if not isinstance(storage, ir.Storage) or size is None or view.type.layout != "C":
        raise TypingError("bytes that meet an array's element must be a whole constant")
    return storage.data[:size]


def _operand(x: Value, like: Value) -> Value | None:
    """Return a string that is of the same kind as ``like`` as an element, and None for others."""
    text = _known(x)
    if text is None:
        return x if x.kind == like.kind else None
    if isinstance(text, bytes) != (like.kind == "S"):
        return None
    if text[-1:] in ("\0", b"\0"):
        raise TypingError(f"an array's element cannot end in a zero, as {text[-20:]!r} does")
    return scalar(Const(checked(type(like.type), len(text) or 1), text))


def _operands(name: str, x: Value, y: Value) -> tuple[Value, Value]:
    like = x if isinstance(x.type, Characters) else y
    first, second = _operand(x, like), _operand(y, like)
    if first is None or second is None:
        raise TypingError(
            f"{name} cannot take {x.type} and {y.type}: text goes with text, and bytes with bytes"
        )
    return first, second


def _length(b: Builder, s: Value) -> Atom:
    return index(len(s.known)) if s.known is not None else b.op(_LENGTH, int64, s.atom)


def _part(
    b: Builder, t: Characters, s: Value, start: Atom, count: Atom, rest: Atom | None = None
) -> Value:
    """Return ``s[start : start + count] + rest``, as much of it as the type holds."""
    args = [s.atom, start, count, rest or Const(type(t)(1), t._format.from_bits(0))]
    signature = tuple(arg.type for arg in args), (t,)
    opcode = Opcode(f"string_part<{t._format.c_name}>", signature, family="helper")
    return scalar(b.op(opcode, t, *args))


@rule(Hook.CAST, on=[Characters])
@rule(Hook.CAST, on=[_CONSTANTS | Scalar, Characters])
def _cast(b: Builder, x: Value, like: Value, /) -> Any:
    t = like.type
    if t is types.boolean:
        return scalar(b.test(_length(b, x), "!=", 0))
    if (text := _known(x)) is not None:
        try:
            return scalar(Const(t, np.array(text, t.dtype).item()))
        except UnicodeError:
            raise TypingError(f"only ASCII converts to {t} from {text[:40]!r}") from None
    return _part(b, t, x, index(0), index(t.count)) if x.kind == t.kind else NotImplemented


@operations.binary_rule(
    operations.BINARY, [Characters, _CONSTANTS | Scalar], [_CONSTANTS | Scalar, Characters]
)
def _binary(b: Builder, sign: str, x: Value, y: Value) -> Value:
    if sign != "+" and sign not in oc.COMPARISONS:
        raise operations.mismatch(sign, x, y)
    x, y = _operands(f"the operator {sign}", x, y)
    if sign == "+":
        t = checked(type(x.type), x.type.count + y.type.count)
        return _part(b, t, x, index(0), _length(b, x), y.atom)
    return scalar(b.test(b.op(_ORDER, int64, x.atom, y.atom), sign, 0))


@rule(Hook.UFUNC, on=[Characters])
@rule(Hook.UFUNC, on=[_CONSTANTS, Characters])
def _ufunc(b: Builder, *operands: Value, ufunc: Any) -> Any:
    sign = _UFUNCS.get(ufunc.__name__)
    return _binary(b, sign, *operands) if sign else NotImplemented


# Characters

rule(len, on=[Characters])(lambda b, s, /: b.integer(_length(b, s)))


def _code(b: Builder, character: Value) -> Value:
    unsigned = types.uint8 if character.kind == "S" else types.uint32
    return b.integer(b.cast(b.op(oc.BITCAST, unsigned, character.atom), int64))


def _whole(b: Builder, part: Value, count: Atom) -> Value:
    """Return a part of a string. It raises if it would be shorter than it is in Python."""
    message = "this part of the string ends in a zero, which kernels cannot hold"
    b.check(b.test(_length(b, part), "==", count), ValueError, message)
    return part


def _character(b: Builder, s: Value, position: Atom) -> Value:
    one = _part(b, type(s.type)(1), s, position, index(1))
    return _code(b, one) if s.kind == "S" else _whole(b, one, index(1))


@rule(ord, on=[Characters])
def _ord(b: Builder, s: Value, /) -> Value:
    if s.type.count > 1:
        b.check(b.test(_length(b, s), "==", 1), TypeError, "ord() takes one character")
    return _code(b, b.convert(s, type(s.type)(1)))


rule(Hook.ITEMS, on=[Characters])(lambda b, s: Items(_length(b, s), partial(_character, b, s)))


@rule(operator.getitem, on=[Characters])
def _getitem(b: Builder, s: Value, key: Value, /) -> Value:
    length = _length(b, s)
    if key.tagged(slice):
        start, count, step = indexing.slice_bounds(b, key, length)
        if not ir.same(step, index(1)):
            raise TypingError(f"a slice of {s.type} cannot have a step")
        return _whole(b, _part(b, s.type, s, start, count), count)
    position = b.op(oc.WRAP, int64, b.as_index(key), length)
    is_inside = b.all(b.test(position, ">=", 0), b.test(position, "<", length))
    b.check(is_inside, IndexError, "string index out of range")
    return _character(b, s, position)


# Searching


def _search(where: str, b: Builder, s: Value, part: Value, /) -> Value:
    if where != "find" and isinstance(part.type, types.Tuple) and not part.is_list:
        return scalar(b.any(*(_search(where, b, s, item).atom for item in part.items)))
    s, part = _operands(where, s, part)
    count = _length(b, part)
    last = b.op(oc.SUB, int64, _length(b, s), count)
    first = b.op(oc.MAX, int64, last, index(0)) if where == "endswith" else index(0)
    last = b.op(oc.MIN, int64, last, index(0)) if where == "startswith" else last
    found = b.op(_FIND, int64, s.atom, part.atom, count, first, last)
    return b.integer(found) if where == "find" else scalar(b.test(found, ">=", 0))


for _name in ("find", "startswith", "endswith"):
    # Unlike registry.method, this leaves constant bytes as they are.
    rule(ATTRIBUTES.setdefault((Characters, _name), Method(_name)))(partial(_search, _name))


@rule(operator.contains, on=[Characters])
@rule(operator.contains, on=[_CONSTANTS, Characters])
def _contains(b: Builder, s: Value, part: Value, /) -> Any:
    if not isinstance(s.type, Characters) and _known(s) is None:
        return NotImplemented
    return scalar(b.test(_search("find", b, s, part).atom, ">=", 0))
