"""Values as the front end sees them: a type, and the atoms that hold its parts."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from cuda.core.jit import types
from cuda.core.jit._compiler import limits
from cuda.core.jit._compiler.ir import NULL, OWNER, Atom, Const, Slot
from cuda.core.jit._typing.typeof import as_dtype, as_number
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Type, int64


class Bundle(Type):
    """A range, slice, iterator, bound method or inner function: a tag, and some values."""

    tag: Any
    types: tuple[Type, ...]

    def __new__(cls, tag: Any, types: tuple[Type, ...]) -> Self:
        self = cls._intern(getattr(tag, "__name__", str(tag)), tag=tag, types=types)
        self._leaves = sum(t._leaves for t in types) or 1
        return self


#: The class of a tuple type that stands for a list.
LIST = type("list", (tuple,), {"_fields": ()})


class Conflict(Type):
    """What a name holds after paths that gave it types with no common one. Reading it fails."""

    first: Type
    second: Type

    def __new__(cls, first: Type, second: Type) -> Self:
        return cls._intern(
            f"{first} on one path and {second} on another", first=first, second=second
        )


def layout(t: Type) -> tuple[tuple[str, Type], ...]:
    """Return a name suffix and a machine type for each part of a value of this type."""
    cached = t.__dict__.get("_layout")
    if cached is None:
        cached = t.__dict__["_layout"] = tuple(_layout(t))
    return cached


def _layout(t: Type) -> Iterable[tuple[str, Type]]:
    match t:
        case types.Scalar():
            yield "", t.strong
        case types.CPointer():
            yield "", t
        case types.EnumMember():
            yield "", t.dtype
        case types.Record():
            yield "", types.CPointer(types.Record(t.dtype))
        case types.Array():
            yield "", types.CPointer(t.dtype)
            yield from ((f".shape{axis}", int64) for axis in range(t.ndim))
            if t.layout == "A":
                yield from ((f".stride{axis}", int64) for axis in range(t.ndim))
            if t.owned:
                yield ".owner", OWNER
        case types.Optional():
            yield ".present", types.boolean
            yield from layout(t.type)
        case types.Tuple() | Bundle():
            for position, item in enumerate(t.types):
                yield from ((f".{position}{suffix}", part) for suffix, part in layout(item))


@dataclass(slots=True, eq=False)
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
        """The values in a tuple or bundle."""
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
    return Const(t, t.dtype.type(0).item() if isinstance(t, types.Scalar) else 0)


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


def bundle(tag: object, *items: Value) -> Value:
    t = Bundle(tag, tuple(item.type for item in items))
    if t._leaves > limits.BUNDLE_VALUES:
        raise limits.LimitError(f"this {t} holds more than {limits.BUNDLE_VALUES} values")
    return Value(t, tuple(atom for item in items for atom in item.atoms))


def as_parameter(name: str, argument: Value) -> tuple[list[Slot], Value]:
    """Return a parameter's slots, and its value inside the function, with the numbers known."""
    slots = [Slot(part, name + suffix) for suffix, part in layout(argument.type)]
    given = zip(argument.atoms or slots, slots, strict=True)
    return slots, Value(argument.type, tuple(a if _is_number(a) else slot for a, slot in given))


def fingerprint(value: Value) -> tuple[object, ...]:
    """Return what is equal for two values that have one type and the same known numbers."""
    return value.type, *(repr(a.value) if _is_number(a) else None for a in value.atoms)  # type: ignore[union-attr]


def _is_number(atom: Atom) -> bool:
    return isinstance(atom, Const) and isinstance(atom.type, types.Scalar)


def has_bundles(t: Type) -> bool:
    if isinstance(t, types.Tuple):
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
        return (
            change(value) if isinstance(t, Bundle) else make_tuple(map(visit, value.items), t.cls)
        )

    return list(map(visit, values))


@dataclass(slots=True, frozen=True)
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
    return value.known


def known_dtype(value: Value) -> types.Scalar | types.Record:
    """Return the element type named by a type, or by anything that NumPy takes as a dtype."""
    try:
        return as_dtype(python_object(value))
    except (KeyError, TypeError):
        raise TypingError(
            f"expected a dtype such as float32 or a.dtype, got {value.type}"
        ) from None
