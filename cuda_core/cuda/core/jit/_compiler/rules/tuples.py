"""Tuples, lists and named tuples."""

from __future__ import annotations

import functools
import operator
from typing import Any, NoReturn

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler import limits
from cuda.core.jit._compiler.ir import Atom, Const
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations, sequences
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import checked, constant, constant_array
from cuda.core.jit._compiler.lowering.registry import Hook, function, rule
from cuda.core.jit._compiler.lowering.sequences import Items
from cuda.core.jit._compiler.lowering.values import (
    NotConstant,
    Value,
    View,
    boolean,
    index,
    join_values,
    known_int,
    make_tuple,
    scalar,
)
from cuda.core.jit._compiler.rules import indexing, memory
from cuda.core.jit._typing.compounds import LIST
from cuda.core.jit._typing.protocol import Conflict
from cuda.core.jit._typing.subclasses import overridden
from cuda.core.jit._typing.typeof import tuple_class
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Tuple

#: Beyond this many constants, a table in memory is quicker than comparing the index with each.
_LONGEST_CHOICE = 8


def _require_inherited(sign: str, *operands: Value) -> None:
    """Refuse the tuple's operator where a named tuple's class has defined one of its kin."""
    names = [
        operations.BINARY[other].__name__
        for other in (oc.COMPARISONS if sign in oc.COMPARISONS else [sign])
    ]
    methods = {f"__{side}{name.rstrip('_')}__" for name in names for side in ("", "r", "i")}
    for t in (operand.type for operand in operands):
        if isinstance(t, types.Tuple) and t.cls and methods & overridden(t.cls, tuple):
            raise TypingError(
                f"{t.cls.__name__} has an operator like {sign} of its own, but none for these "
                "operands: define one, or compute with the fields"
            )


@operations.binary_rule("+", [Tuple, Tuple])
def _concatenate(b: Builder, sign: str, x: Value, y: Value) -> Value:
    _require_inherited(sign, x, y)
    return make_tuple(x.items + y.items, LIST if x.is_list or y.is_list else None)


@operations.binary_rule("*", [Tuple, types.Scalar], [types.Scalar, Tuple])
def _repeat(b: Builder, sign: str, x: Value, y: Value) -> Value:
    _require_inherited(sign, x, y)
    items, count = (x, y) if isinstance(x.type, Tuple) else (y, x)
    times = min(known_int(count, "a tuple's multiplier"), limits.TUPLE_VALUES + 1)
    return make_tuple(sequences.shared(items).items * times, LIST if items.is_list else None)


@operations.binary_rule(oc.COMPARISONS, [Tuple, Tuple])
def _compare(b: Builder, sign: str, x: Value, y: Value) -> Value:
    _require_inherited(sign, x, y)
    if x.is_list != y.is_list:
        raise TypingError("a list never equals a tuple: convert it with tuple()")
    truth = boolean(operations.BINARY[sign](len(x.type), len(y.type))).atom
    for pair in reversed(list(zip(x.items, y.items, strict=False))):
        equal, holds = (b.truth(operations.binary(b, s, *pair)) for s in ("==", sign))
        truth = b.select(equal, truth, holds)
    return scalar(truth)


@operations.in_place_rule(Tuple)
def _in_place(b: Builder, sign: str, x: Value, y: Value) -> Any:
    if x.is_list:
        raise TypingError(f"{sign}= changes a list, which kernels cannot do: use a tuple")
    return NotImplemented


rule(bool, on=[Tuple])(lambda b, x, /: boolean(len(x.type)))
rule(operator.contains, on=[Tuple])(sequences.has)


@rule(Hook.ITEMS, on=[Tuple])
def _items(b: Builder, value: Value) -> Items:
    items, is_mixed = value.items, len(set(value.type.types)) != 1
    return Items(index(len(items)), lambda i: _choose(b, items, i), is_mixed)


@rule(operator.setitem, on=[Tuple])
def _set_item(b: Builder, *_: Value) -> NoReturn:
    raise TypingError("tuples and lists cannot be changed in kernels: use cuda.local.array")


@rule(operator.getitem, on=[Tuple])
def _item(b: Builder, base: Value, key: Value, /) -> Value:
    items = base.items
    if key.tagged(slice):
        parts = [
            None if p.type is types.none else known_int(p, "a tuple's slice") for p in key.items
        ]
        if parts[2] == 0:
            raise TypingError("slice step cannot be zero")
        return make_tuple(items[slice(*parts)], LIST if base.is_list else None)
    position = b.as_index(key)
    if isinstance(position, Const) or not items:
        if not items or not -len(items) <= position.value < len(items):  # type: ignore[union-attr]
            raise TypingError(f"the index is out of range for {base.type}")
        return items[position.value]  # type: ignore[union-attr]
    position = indexing.position_of(b, key, index(len(items)), 0)
    if b.options.debug:
        is_inside = b.all(b.test(position, ">=", 0), b.test(position, "<", len(items)))
        b.check(is_inside, IndexError, f"{'list' if base.is_list else 'tuple'} index out of range")
    return _choose(b, items, position)


def _choose(b: Builder, items: list[Value], position: Atom) -> Value:
    """Return the item at a position that may not be known until the kernel runs."""
    if isinstance(position, Const):
        return items[position.value]
    t = join_values(items)
    if isinstance(t, Conflict):
        raise NotConstant(f"a tuple that holds {t.first} and {t.second} needs a constant index")
    items = [b.convert(item, t, True) for item in items]
    chosen = []
    for column in zip(*(item.atoms for item in items), strict=True):
        numbers = [
            a.value for a in column if isinstance(a, Const) and isinstance(a.type, types.Scalar)
        ]
        if len(numbers) == len(column) > _LONGEST_CHOICE:
            table = constant_array(b, np.array(numbers, column[0].type.dtype))
            chosen.append(memory.load(b, View.of(table), [position]).atom)
            continue
        result = column[-1]
        for number in range(len(column) - 2, -1, -1):
            result = b.select(b.test(position, "==", number), column[number], result)
        chosen.append(result)
    return Value(t, tuple(chosen))


def _collect(cls: type | None, b: Builder, items: Value | None = None, /) -> Value:
    return make_tuple(sequences.unpack(b, items) if items else [], cls)


function(tuple)(functools.partial(_collect, None))
function(list)(functools.partial(_collect, LIST))


@rule(Hook.GET_ATTRIBUTE, on=[Tuple])
def _field(b: Builder, value: Value, name: str) -> Any:
    if (cls := value.type.cls) is None:
        return NotImplemented
    if name in cls._fields:
        return value.items[cls._fields.index(name)]
    if operations.registered_attribute(value.type, name) is None:
        raise operations.no_attribute(value.type, name, cls._fields)
    return NotImplemented


@rule(Hook.CALL, on=[types.Constant])
def _construct(b: Builder, function: Value, args: list[Value], keywords: dict[str, Value]) -> Any:
    cls: Any = function.type.value
    if tuple not in getattr(cls, "__mro__", ()) or not hasattr(cls, "_fields"):
        return NotImplemented
    checked(tuple_class, cls)
    for own in cls.__mro__:
        if "_fields" in vars(own):
            break
        if vars(own).keys() & {"__new__", "__init__"}:
            raise TypingError(
                f"kernels do not run the constructor of {own.__name__}: use a function"
            )
    try:
        items: Any = cls(*args, **keywords)
    except TypeError as error:
        raise TypingError(f"wrong arguments for {cls.__name__}: {error}") from None
    return make_tuple([x if isinstance(x, Value) else constant(b, x) for x in items], cls)
