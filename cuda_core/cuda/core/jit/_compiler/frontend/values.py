"""Values as the front end sees them: a type, and the atoms that hold its parts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from cuda.core.jit import types
from cuda.core.jit._compiler import limits
from cuda.core.jit._compiler.ir import NULL, OWNER, Atom, Const
from cuda.core.jit._typeof import as_type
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


def known_dtype(value: Value) -> types.Scalar | types.Record:
    """Return the element type named by a type, a NumPy dtype or scalar class, or a string."""
    if isinstance(value.type, types.Constant):
        spec = value.type.value
        try:
            found = types.from_dtype(spec) if isinstance(spec, str) else as_type(spec)
        except (TypeError, ValueError, SyntaxError):
            found = types.none
        if isinstance(found, types.Scalar | types.Record):
            return found
    raise TypingError(f"expected a dtype such as float32 or a.dtype, got {value.type}")
