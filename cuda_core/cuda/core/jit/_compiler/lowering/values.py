"""Values as the front end sees them: a type, and the atoms that hold its parts."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeGuard

from cuda.core.jit import types
from cuda.core.jit._compiler import limits
from cuda.core.jit._compiler.ir import NULL, Atom, Const, Slot
from cuda.core.jit._typing import numbers
from cuda.core.jit._typing.compounds import LIST, as_number
from cuda.core.jit._typing.protocol import Aggregate, Conflict, join, layout
from cuda.core.jit._typing.signatures import as_dtype
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar, Type, int64, uint64


class Bundle(Aggregate):
    """A range, slice, iterator, bound method or inner function: a tag, and some values."""

    tag: Any
    _is_internal = True

    def __new__(cls, tag: Any, types: tuple[Type, ...]) -> Self:
        self = cls._intern(getattr(tag, "__name__", str(tag)), tag=tag, types=types)
        self._leaves = sum(t._leaves for t in types) or 1
        return self

    def _with_types(self, types: Iterable[Type]) -> Bundle:
        return Bundle(self.tag, tuple(types))

    def _is_like(self, other: Type) -> TypeGuard[Aggregate]:
        return super()._is_like(other) and getattr(other, "tag", None) is self.tag


@dataclass(slots=True, eq=False, repr=False)
class Value:
    type: Any
    atoms: tuple[Atom, ...] = ()

    @property
    def atom(self) -> Atom:
        return self.atoms[0]

    @property
    def kind(self) -> str:
        """NumPy's kind letter for a scalar, and "-" for anything else."""
        return self.type.kind if isinstance(self.type, types.Scalar) else "-"

    @property
    def known(self) -> Any:
        """The number, if this is a scalar that is known while compiling; else None."""
        if isinstance(self.type, types.Scalar) and isinstance(self.atoms[0], Const):
            return self.atoms[0].value
        return None

    @property
    def items(self) -> list[Value]:
        """The values in an aggregate."""
        found, start = [], 0
        for item in self.type.types:
            stop = start + len(layout(item))
            found.append(Value(item, self.atoms[start:stop]))
            start = stop
        return found

    def tagged(self, tag: object) -> bool:
        return isinstance(self.type, Bundle) and self.type.tag is tag

    @property
    def is_list(self) -> bool:
        return isinstance(self.type, types.Tuple) and self.type.cls is LIST

    @property
    def hint(self) -> str:
        """The end of a message that says why this is not a number, if there is a cure."""
        is_member = isinstance(self.type, types.EnumMember)
        is_member |= isinstance(getattr(self.type, "value", None), enum.Enum)
        return ": take the member's .value" if is_member else ""

    @property
    def numeric(self) -> Value:
        """The number that a member of an IntEnum is; any other value as it is."""
        t = as_number(self.type)
        return self if t is self.type else Value(t, self.atoms)


NONE = Value(types.none)


def scalar(atom: Atom) -> Value:
    return Value(atom.type, (atom,))


def index(number: int) -> Const:
    return Const(int64, number)


def boolean(truth: object) -> Value:
    return scalar(Const(types.boolean, bool(truth)))


def static(obj: object) -> Value:
    return Value(types.Constant(obj))


def zero(t: Type) -> Const:
    return Const(t, t._format.from_bits(0) if isinstance(t, types.Scalar) else 0)


def make_tuple(items: Iterable[Value], cls: type | None = None) -> Value:
    items = list(items)
    size = sum(item.type._leaves for item in items)
    depth = 1 + max((item.type._depth for item in items), default=0)
    if size > limits.TUPLE_VALUES or depth > limits.TUPLE_DEPTH:
        raise limits.LimitError(
            f"a tuple holds at most {limits.TUPLE_VALUES} values, at most {limits.TUPLE_DEPTH} "
            "levels deep: use an array"
        )
    t = types.Tuple([item.type for item in items], cls)
    return Value(t, tuple(atom for item in items for atom in item.atoms))


def with_items(t: Aggregate, items: Iterable[Value]) -> Value:
    """Return a value that is like those of this type, and has these items."""
    items = list(items)
    made = t._with_types([item.type for item in items])
    return Value(made, tuple(atom for item in items for atom in item.atoms))


def bundle(tag: object, *items: Value) -> Value:
    t = Bundle(tag, tuple(item.type for item in items))
    if t._leaves > limits.BUNDLE_VALUES:
        raise limits.LimitError(f"this {t} holds more than {limits.BUNDLE_VALUES} values")
    return Value(t, tuple(atom for item in items for atom in item.atoms))


def named_slots(name: str, t: Type) -> list[Slot]:
    """Return new slots for a variable or a parameter."""
    return [Slot(leaf.type, name + leaf.suffix, leaf.role) for leaf in layout(t)]


def machine_types(t: Type) -> list[Any]:
    return [leaf.type for leaf in layout(t)]


def as_parameter(name: str, argument: Value) -> tuple[list[Slot], Value]:
    """Return a parameter's slots, and its value inside the function, with the numbers known."""
    slots = named_slots(name, argument.type)
    given = zip(argument.atoms or slots, slots, strict=True)
    return slots, Value(argument.type, tuple(a if _is_number(a) else slot for a, slot in given))


def fingerprint(value: Value) -> tuple[object, ...]:
    """Return what is equal for two values that have one type and the same known numbers."""
    return value.type, *(repr(a.value) if _is_number(a) else None for a in value.atoms)  # type: ignore[union-attr]


def _is_number(atom: Atom) -> bool:
    return isinstance(atom, Const) and isinstance(atom.type, types.Scalar)


def has_bundles(t: Type) -> bool:
    if isinstance(t, Aggregate) and not isinstance(t, Bundle):
        if "_has_bundles" not in vars(t):
            vars(t)["_has_bundles"] = any(map(has_bundles, t.types))
        return vars(t)["_has_bundles"]
    return has_bundles(t.type) if isinstance(t, types.Optional) else isinstance(t, Bundle)


def map_bundles(values: Iterable[Value], change: Callable[[Value], Value]) -> list[Value]:
    """Return the values with each bundle changed that is one of them, or in a tuple of them."""

    def visit(value: Value) -> Value:
        t = value.type
        if not has_bundles(t):
            return value
        if isinstance(t, types.Optional):
            inner = visit(Value(t.type, value.atoms[1:]))
            return Value(types.Optional(inner.type), (value.atom, *inner.atoms))
        return change(value) if isinstance(t, Bundle) else with_items(t, map(visit, value.items))

    return list(map(visit, values))


@dataclass(slots=True, frozen=True, repr=False)
class View:
    """An array, taken apart. ``strides`` are in bytes, and only layout "A" stores them."""

    type: types.Array
    data: Atom
    shape: tuple[Atom, ...]
    strides: tuple[Atom, ...] = ()
    owner: Atom = NULL

    @classmethod
    def of(cls, value: Value) -> View:
        t, atoms = value.type, value.atoms
        if not isinstance(t, types.Array):
            raise TypingError(f"expected an array, got {t}")
        strides = atoms[1 + t.ndim : 1 + 2 * t.ndim] if t.layout == "A" else ()
        return cls(t, atoms[0], atoms[1 : 1 + t.ndim], strides, atoms[-1] if t.owned else NULL)

    @property
    def value(self) -> Value:
        strides = self.strides if self.type.layout == "A" else ()
        return Value(self.type, (self.data, *self.shape, *strides, *[self.owner] * self.type.owned))

    def reshaped(self, shape: Iterable[Atom], order: str, strides: Iterable[Atom] = ()) -> View:
        """Return a view of the same memory."""
        shape = tuple(shape)
        t = self.type.copy(ndim=len(shape), layout=order)
        return replace(self, type=t, shape=shape, strides=tuple(strides))


class NotConstant(TypingError):
    """A value must be known while compiling. A call may try again with its constant arguments."""


def known_int(value: Value, what: str) -> int:
    value = value.numeric
    if value.kind not in "iub":
        raise TypingError(f"{what} must be an integer, got {value.type}")
    if value.known is None:
        raise NotConstant(
            f"{what} must be a constant: a literal, global or closure value, or arithmetic on those"
        )
    return int(value.known)


def known_str(value: Value, what: str) -> str:
    if not isinstance(value.type, types.Constant) or not isinstance(value.type.value, str):
        raise TypingError(f"{what} must be a constant string, got {value.type}")
    return value.type.value


def python_object(value: Value) -> Any:
    """Return the Python object that a constant value stands for; KeyError if it is not constant."""
    t = value.type
    if isinstance(t, types.Constant):
        return t.value
    if isinstance(t, types.Tuple):
        return (list if value.is_list else tuple)(map(python_object, value.items))
    if isinstance(t, types.EnumMember):
        return t.cls(python_object(Value(t.dtype, value.atoms)))
    if t is not types.none and value.known is None:
        raise KeyError(t)
    return t._format.to_python(value.known) if value.atoms else None


def known_dtype(value: Value) -> types.Scalar | types.Record:
    """Return the element type named by a type, or by anything that NumPy takes as a dtype."""
    try:
        return as_dtype(python_object(value))
    except (KeyError, TypeError):
        raise TypingError(
            f"expected a dtype such as float32 or a.dtype, got {value.type}"
        ) from None


def can_be_unsigned(value: Value) -> bool:
    return value.kind == "i" and value.known is not None and value.known >= 0


def literal_types(values: Sequence[Value]) -> list[Any]:
    """Return the values' types, where an integer literal that is not negative follows a uint64."""
    found = [value.type for value in values]
    if uint64 in found:
        follows: Scalar = uint64
    elif numbers.UNSIGNED in found or numbers.WITH_LITERAL in found:
        follows = numbers.WITH_LITERAL
    else:
        return found
    return [follows if can_be_unsigned(value) else value.type for value in values]


def join_values(values: Sequence[Value]) -> Type:
    """Return the type that holds each of the values, or a Conflict."""
    first = values[0].type
    if all(value.type is first for value in values):
        return first
    if isinstance(first, Aggregate) and all(first._is_like(value.type) for value in values):
        columns = zip(*(value.items for value in values), strict=True)
        items = [join_values(column) for column in columns]
        if not any(isinstance(item, Conflict) for item in items):
            return functools.reduce(join, [value.type._with_types(items) for value in values])
    return functools.reduce(join, literal_types(values))
