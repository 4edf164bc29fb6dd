"""What every type says of itself: its parts, how it joins with another, and what it converts to.

Types are interned: two that are equal are the same object. The protocol's names are private only
because the classes are public.
"""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeGuard

from cuda.core.jit._typing import numba_objects
from cuda.core.jit._typing.identity import Interned

#: The cost of a conversion. Any number of one class is milder than one of the next.
EXACT, WIDER, SAFE, UNSAFE, TRUNCATES, NEVER = 0, 1, 10**6, 10**12, 10**18, 10**24

_interned: weakref.WeakValueDictionary[tuple, Any] = weakref.WeakValueDictionary()
_interning = threading.Lock()


class Part(NamedTuple):
    """A value inside another. An aggregate's has the role "item", and a wrapped one "value"."""

    role: str
    type: Type
    number: int | None = None  # of the item, or of the axis


class Type(Interned):
    """Base of all types."""

    name: str
    _fields: dict[str, Any]
    #: How many values it holds through all levels, and how many levels of tuples there are.
    _leaves, _depth = 1, 0
    #: One slot of the IR holds it.
    _is_machine: bool = False

    @classmethod
    def _intern(cls, name: str, key: object = None, /, **fields: Any) -> Self:
        """Return the one instance with these fields, which are the constructor's arguments."""
        key = (cls, *fields.values()) if key is None else (cls, key)
        found = _interned.get(key)
        if found is None:
            made = Interned.__new__(cls)
            vars(made).update(fields, name=name, _fields=fields)
            with _interning:
                found = _interned.setdefault(key, made)
        return found

    def __reduce__(self) -> tuple:
        return type(self), tuple(self._fields.values())

    def __repr__(self) -> str:
        return self.name

    def _key(self) -> object:
        """Return what numba's object for this type hashes."""
        return self.name

    def _stands_for(self, other: object) -> bool:
        """Say whether the other is numba's object for this type."""
        if not numba_objects.is_numba_object(other):
            return False
        try:
            return hash(other) == hash(self) and as_type(other) is self
        except TypeError:
            return False

    def __call__(self, *args: Any) -> Signature:
        return Signature(self, tuple(map(as_type, args)))

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> Type:
        return as_type(ArraySpec(self, axes if isinstance(axes, tuple) else (axes,)))

    # Without this, iterating over a type would call __getitem__ with 0, 1, ...
    __iter__ = None

    def _parts(self) -> Iterable[Part]:
        """Return what a value is made of while a kernel runs."""
        return ()

    def _join(self, other: Type) -> Type | None:
        """Return a type that holds the values of both, or None to leave it to the other."""
        return None

    def _cost_as(self, wanted: Type) -> int:
        """Return the cost of passing a value where another type is declared."""
        return NEVER

    def _cost_from(self, given: Type) -> int:
        """Return the cost of taking a value of another type."""
        return NEVER


class Aggregate(Type):
    """A fixed number of values, each with a type. It joins, converts and is passed item by item."""

    types: tuple[Type, ...]
    #: It means something only to the compiler, and so cannot be passed to other code.
    _is_internal = False

    def _with_types(self, types: Iterable[Type]) -> Aggregate:
        """Return the type of the same thing with other items."""
        raise NotImplementedError

    def _is_like(self, other: Type) -> TypeGuard[Aggregate]:
        """Say whether the other differs at most in the types of its items."""
        return isinstance(other, type(self)) and len(other.types) == len(self.types)

    def _parts(self) -> Iterable[Part]:
        return [Part("item", item, position) for position, item in enumerate(self.types)]

    def _join(self, other: Type) -> Type | None:
        if not self._is_like(other):
            return None
        items = tuple(map(join, self.types, other.types))
        return None if any(isinstance(t, Conflict) for t in items) else self._with_types(items)

    def _cost_as(self, wanted: Type) -> int:
        return total_cost(self.types, wanted.types) if self._is_like(wanted) else NEVER


class Conflict(Type):
    """What a name holds after paths that gave it types with no common one. Reading it fails."""

    first: Type
    second: Type

    def __new__(cls, first: Type, second: Type) -> Self:
        return cls._intern(
            f"{first} on one path and {second} on another", first=first, second=second
        )


@dataclass(frozen=True)
class Signature:
    """The types of a function's arguments, and of its result (None if it is to be inferred)."""

    return_type: Type | None
    args: tuple[Type, ...]

    def __repr__(self) -> str:
        result = "" if self.return_type is None else self.return_type
        return f"{result}({', '.join(map(repr, self.args))})"

    def __eq__(self, other: Any) -> bool:
        if isinstance(other, Signature) or numba_objects.is_signature(other):
            return self.args == other.args and self.return_type == other.return_type
        return NotImplemented

    def __hash__(self) -> int:
        return hash((self.args, self.return_type))


class ArraySpec(NamedTuple):
    """What ``element[axes]`` says."""

    element: Type
    axes: tuple[slice, ...]


@functools.singledispatch
def as_type(spec: Any) -> Type:
    """Return the type that ``spec`` names: a type, ours or numba's, a dtype, or a string."""
    return spec


class Leaf(NamedTuple):
    """One machine value of a value."""

    type: Any
    suffix: str = ""  # for the name of its slot
    role: str = "value"
    path: tuple[int, ...] = ()  # to the item that has it, through nested aggregates
    axis: int = 0


def layout(t: Type) -> tuple[Leaf, ...]:
    """Return the machine values of a value of this type, in order."""
    found = vars(t).get("_layout")
    if found is None:
        leaves = (_inside(part, leaf) for part in t._parts() for leaf in layout(part.type))
        found = vars(t)["_layout"] = (Leaf(t),) if t._is_machine else tuple(leaves)
    return found


def _inside(part: Part, leaf: Leaf) -> Leaf:
    if part.role == "item":
        return leaf._replace(suffix=f".{part.number}{leaf.suffix}", path=(part.number, *leaf.path))  # type: ignore[arg-type]
    if part.role == "value":
        return leaf
    number = "" if part.number is None else part.number
    suffix = "" if part.role == "data" else f".{part.role}{number}"
    return Leaf(leaf.type, suffix, part.role, axis=part.number or 0)


def field_names(t: Aggregate) -> tuple[str, ...]:
    """Return the names of a struct's or a named tuple's items, and none for another aggregate."""
    return tuple(getattr(t, "fields", None) or getattr(getattr(t, "cls", None), "_fields", ()))


def map_items(t: Type, change: Callable[[Any], Type]) -> Any:
    """Return the type with each that is no aggregate changed, through all levels."""
    if isinstance(t, Aggregate):
        return t._with_types([map_items(item, change) for item in t.types])
    return change(t)


def join(a: Type, b: Type) -> Type:
    """Return the type of a name that is ``a`` on one path and ``b`` on another, or a Conflict."""
    if a is b or isinstance(a, Conflict):
        return a
    if isinstance(b, Conflict):
        return b
    found = a._join(b)
    found = b._join(a) if found is None else found
    return Conflict(a, b) if found is None else found


def cost(given: Type, wanted: Type) -> int:
    """Rank passing ``given`` where ``wanted`` is declared. From NEVER on, it cannot be done."""
    return EXACT if given is wanted else min(given._cost_as(wanted), wanted._cost_from(given))


def total_cost(given: Sequence[Type], wanted: Sequence[Type]) -> int:
    return sum(map(cost, given, wanted)) if len(given) == len(wanted) else NEVER
