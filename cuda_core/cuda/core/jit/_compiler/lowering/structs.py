"""The forms that a struct takes in a kernel, and its fields in each.

Nothing can tell a struct from its copy until a field is written or ``is`` is asked. So a struct is
a value, as a tuple is, until the kernel turns out to do one of those to its class. From then on
that class's structs are *objects*: each is one reference, and ``passes/objects.py`` puts its fields
back into slots.

The objects that one call makes, and all that share a variable or a field with them, have one type.
A field's type must hold all that is ever assigned to it. Whenever the front end learns more about
that, what it is building is a draft, and it starts again when it reaches the end.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.values import (
    Value,
    can_be_unsigned,
    has_bundles,
    join_values,
    machine_types,
    named_slots,
    with_items,
)
from cuda.core.jit._typing.compounds import LIST
from cuda.core.jit._typing.protocol import Aggregate, Conflict, cost, join
from cuda.core.jit._typing.structs import StructType, field_names
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Type

#: The family of the opcodes below. The detail of a field's is the position of its first atom.
FAMILY = "object"
NEW, COPY_OF_HOST, GET, SET, SAME = "new", "copy_of_host", "get_field", "set_field", "same_object"


class _Unset(Type):
    """A field that has no value yet. As a variable is, it is zero on a path that assigns none."""

    def __new__(cls) -> Self:
        return cls._intern("unset")

    def _join(self, other: Type) -> Type:
        return other


UNSET = Value(_Unset())


class Unfinished(StructType):
    """The ``self`` of a constructor, which gives that variable a new value at each write."""


class Known(types.Constant):
    """A struct that is known while compiling, such as a global. It is read in Python if it can be.

    ``fields`` gives it as a value, for where it meets other structs.
    """

    fields: Callable[[Builder], Value]
    _builder: Builder

    @classmethod
    def of(cls, b: Builder, obj: object, fields: Callable[[Builder], Value]) -> Known:
        def make() -> Known:
            made = cls._intern(type(obj).__name__, object(), value=obj)
            made.fields, made._builder = fields, b
            return made

        return b.unit.read(obj, (Known, b.weak), make)

    @functools.cached_property
    def as_struct(self) -> Any:
        with self._builder.inside([]):
            return self.fields(self._builder).type

    def _join(self, other: Type) -> Type | None:
        if class_of(other) is not type(self.value):
            return None
        found = join(self.as_struct, other)
        return None if isinstance(found, Conflict) else found

    def _cost_as(self, wanted: Type) -> int:
        is_wanted = class_of(wanted) is type(self.value)
        return self.as_struct._cost_as(wanted) if is_wanted else super()._cost_as(wanted)


class ObjectType(Type):
    """A reference to an object. Unlike other types it belongs to one compilation, and changes."""

    _is_machine = True

    cls: Any
    number: int
    #: For each field, a value that stands for all that it is given.
    held: list[Value]
    merged_into: ObjectType | None = None

    def __new__(object_class, cls: type, number: int) -> Self:
        self = object_class._intern(cls.__name__, object(), cls=cls, number=number)
        self.held = [UNSET] * len(field_names(cls))
        return self

    @property
    def current(self) -> ObjectType:
        return self.merged_into.current if self.merged_into else self

    @property
    def types(self) -> list[Type]:
        return [map_types(value.type, _current) for value in self.current.held]

    def _join(self, other: Type) -> Type | None:
        if class_of(other) is not self.cls or isinstance(other, Unfinished):
            return None
        both = [t.current for t in (self, other) if isinstance(t, ObjectType)]
        return min(both, key=lambda t: t.number)

    def _cost_as(self, wanted: Type) -> int:
        return cost(StructType(self.cls, self.types), wanted)


def _current(t: Type) -> Type:
    return t.current if isinstance(t, ObjectType) else t


def class_of(t: Type) -> Any:
    """Return the class of a struct, in any of its forms, or else None."""
    if isinstance(t, Known):
        return type(t.value)
    return t.cls if isinstance(t, StructType | ObjectType) else None


def user_class(t: Type) -> Any:
    """Return the class of a struct or of a named tuple, or else None."""
    if isinstance(t, types.Tuple):
        return None if t.cls is LIST else t.cls
    return class_of(t)


def map_types(t: Type, change: Callable[[Type], Type]) -> Type:
    """Return the type with each changed that is neither an aggregate nor an Optional."""
    if isinstance(t, types.Optional):
        return types.Optional(map_types(t.type, change))
    if isinstance(t, Aggregate):
        return t._with_types([map_types(item, change) for item in t.types])
    return change(t)


def without_references(t: Type) -> Type:
    """Return the type that a value has when its objects are copied."""

    def copied(t: Type) -> Type:
        if isinstance(t, ObjectType):
            return StructType(t.cls, map(without_references, t.types))
        return without_references(t.as_struct) if isinstance(t, Known) else t

    return map_types(t, copied)


def types_within(t: Type) -> Iterator[Type]:
    """Yield the type, and once each that a value of it holds or refers to."""
    seen, work = set(), [t]
    while work:
        if (t := _current(work.pop())) not in seen:
            seen.add(t)
            yield t
            if isinstance(t, Aggregate | ObjectType):
                work += t.types
            elif isinstance(t, types.Optional):
                work.append(t.type)


class Heap:
    """What a compilation has learnt about its objects."""

    def __init__(self) -> None:
        self.by_reference: set[type] = set()
        #: Classes whose constructors let other code see ``self``, which so must be an object.
        self.built_in_place: set[type] = set()
        self.types: dict[tuple, ObjectType] = {}

    @classmethod
    def of(cls, b: Builder) -> Heap:
        return b.unit.read(cls, "heap", cls)


def require_undeclared(b: Builder, declared: Iterable[Type | None]) -> None:
    """Refuse a device function's signature that would copy an object."""
    for t in (inner for outer in declared if outer is not None for inner in types_within(outer)):
        if isinstance(t, StructType) and t.cls in Heap.of(b).by_reference:
            raise TypingError(
                f"the kernel writes to a {t.cls.__name__}, so a signature cannot declare one: "
                "leave the signature out, or make the dataclass frozen"
            )


def need_object(b: Builder, t: Type) -> None:
    """Note that a struct of this type should have been an object, if it can be one."""
    heap, cls = Heap.of(b), class_of(t)
    needed = [heap.by_reference, *[heap.built_in_place] * isinstance(t, Unfinished)]
    for classes in needed:
        b.unit.is_draft |= cls not in classes
        classes.add(cls)


def _emit(b: Builder, name: str, dests: list[ir.Slot], *args: ir.Atom, start: int = 0) -> None:
    effect = ir.Effect.READ if name in (GET, SAME) else ir.Effect.WRITE
    opcode = ir.Opcode(name, ir.signature_of(args, dests), effect, family=FAMILY, detail=start)
    b.unit.has_objects = True
    b.emit(opcode, dests, *args)


def _make_room(b: Builder, t: ObjectType, position: int, value: Value) -> None:
    """Widen a field's type until it holds this value too."""
    t, name = t.current, f"{t.cls.__name__}.{field_names(t.cls)[position]}"
    if has_bundles(value.type):
        raise TypingError(
            f"{name} cannot hold a {value.type}, since the kernel writes to such structs: pass it "
            "apart, or use a frozen dataclass"
        )
    if any(inner is t or isinstance(inner, Unfinished) for inner in types_within(value.type)):
        raise refers_to_itself(t.cls)
    old = Value(t.types[position], t.held[position].atoms)
    joined = value.type if old.type is UNSET.type else join_values([old, value])
    if isinstance(joined, Conflict):
        raise TypingError(
            f"{name} is given both {joined.first} and {joined.second}: cast to one type"
        )
    is_literal = can_be_unsigned(value) and (old.type is UNSET.type or can_be_unsigned(old))
    if is_literal and joined is value.type:  # It can still follow a uint64.
        t.held[position] = value
    elif value is not UNSET:
        t.held[position] = Value(joined, tuple(named_slots("", joined)))
    b.unit.is_draft |= joined is not old.type


def refers_to_itself(cls: type) -> TypingError:
    return TypingError(
        f"a {cls.__name__} here can refer to itself, or to a chain of its like, which has no fixed "
        "size: keep such nodes in an array, and link them by index"
    )


def _fitted(b: Builder, t: ObjectType, position: int, value: Value) -> tuple[ir.Atom, ...]:
    _make_room(b, t, position, value)
    return b.convert(value, t.types[position], True).atoms


def new_object(b: Builder, cls: type, items: Sequence[Value], given: Sequence[Value]) -> Value:
    """Return an object with these fields. The types of what it is made from tell it from others."""
    heap = Heap.of(b)
    shapes = [map_types(value.type, _without_identity) for value in given]
    key = (cls, b.site, *shapes)
    is_first = key not in heap.types
    if is_first:
        heap.types[key] = ObjectType(cls, len(heap.types))
    was_draft, t = b.unit.is_draft, heap.types[key].current
    for position, item in enumerate(items):
        _make_room(b, t, position, item)
    if is_first:  # Nothing has been built on its types yet.
        b.unit.is_draft = was_draft
    return _new(b, NEW, t, items)


def _without_identity(t: Type) -> Type:
    return types.Constant(t.cls) if isinstance(t, ObjectType) else t


def _new(b: Builder, name: str, t: ObjectType, items: Sequence[Value]) -> Value:
    atoms = [atom for i, item in enumerate(items) for atom in _fitted(b, t, i, item)]
    reference = ir.Slot(t.current)
    _emit(b, name, [reference], *atoms)
    return Value(t, (reference,))


def as_object(b: Builder, value: Value, t: ObjectType) -> Value:
    """Convert a struct to the type that a join has chosen."""
    given, t = value.type, t.current
    if not isinstance(given, ObjectType):
        return _new(b, COPY_OF_HOST, t, as_value(b, value).items)
    if (given := given.current) is not t:
        if given in types_within(t) or t in types_within(given):
            raise refers_to_itself(t.cls)
        for position, (held, held_type) in enumerate(zip(given.held, given.types, strict=True)):
            _make_room(b, t, position, held if held is UNSET else Value(held_type, held.atoms))
        given.merged_into, b.unit.is_draft = t, True
    return Value(t, value.atoms)


def as_value(b: Builder, value: Value) -> Value:
    """Return a struct's fields as they are now. The structs in those keep their form."""
    if isinstance(t := value.type, Known):
        return t.fields(b)
    if not isinstance(t, ObjectType):
        return value
    return struct_value(t.cls, [field(b, value, i) for i in range(len(t.held))])


def struct_value(cls: type, items: Sequence[Value], form: Any = StructType) -> Value:
    try:
        t = form(cls, [item.type for item in items])
    except TypeError as error:
        raise TypingError(f"{error}: use an array") from None
    return Value(t, tuple(atom for item in items for atom in item.atoms))


def _start(t: ObjectType, position: int) -> int:
    return sum(len(machine_types(earlier)) for earlier in t.types[:position])


def field(b: Builder, struct: Value, position: int) -> Value:
    if not isinstance(t := struct.type, ObjectType):
        return as_value(b, struct).items[position]
    held = t.types[position]
    dests = [b.temporary(part) for part in machine_types(held)]
    _emit(b, GET, dests, struct.atom, start=_start(t, position))
    return Value(held, tuple(dests))


def with_field(b: Builder, struct: Value, position: int, value: Value) -> Value:
    """Write to an object, or make another value. Return the struct that has the new field."""
    if isinstance(t := struct.type, ObjectType):
        atoms = _fitted(b, t, position, value)
        _emit(b, SET, [], struct.atom, *atoms, start=_start(t, position))
        return struct
    items = struct.items
    return with_items(t, [*items[:position], value, *items[position + 1 :]])


def same_object(b: Builder, x: Value, y: Value) -> ir.Atom:
    truth = ir.Slot(types.boolean)
    _emit(b, SAME, [truth], x.atom, y.atom)
    return truth


def contents(b: Builder, value: Value) -> list[ir.Atom]:
    """Return the value's atoms, with what each object holds in place of the reference to it."""
    found: list[ir.Atom] = []
    for atom in value.atoms:
        is_object = isinstance(atom.type, ObjectType)
        found += contents(b, as_value(b, Value(atom.type, (atom,)))) if is_object else [atom]
    return found


def from_contents(b: Builder, t: Type, atoms: Iterator[ir.Atom]) -> Value:
    """Return a value of this type from atoms that ``contents`` gave. Its objects are new."""
    if isinstance(t, ObjectType):
        return _new(b, NEW, t, [from_contents(b, held, atoms) for held in t.types])
    made = [
        from_contents(b, part, atoms).atom if isinstance(part, ObjectType) else next(atoms)
        for part in machine_types(t)
    ]
    return Value(t, tuple(made))
