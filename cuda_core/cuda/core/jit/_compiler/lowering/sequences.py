"""What can be looped over or unpacked: it has a length, and an item at each position."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cuda.core.jit import types
from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.ir import Atom, Const
from cuda.core.jit._compiler.lowering import operations, registry
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import Hook
from cuda.core.jit._compiler.lowering.values import (
    NotConstant,
    Value,
    boolean,
    bundle,
    has_bundles,
    index,
    map_bundles,
    scalar,
)
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import int64

#: Tags an iterator that has several users, and so can only be indexed, if that.
SHARED = "iterator"
#: The tags of bundles that have a position in Python. The rules add them.
ITERATORS: set[object] = set()


@dataclass(eq=False, repr=False)
class Items:
    length: Atom
    get: Callable[[Atom], Value]
    mixed: bool = False  # the items' types differ, so a position must be a constant

    @property
    def count(self) -> int:
        if not isinstance(self.length, Const):
            raise NotConstant("the number of items must be a constant here")
        if self.length.value > limits.TUPLE_VALUES:
            raise limits.LimitError(f"cannot unroll more than {limits.TUPLE_VALUES} items")
        return self.length.value


class Generator(abc.ABC):
    """Tags the bundle of a generator expression, which holds its first iterable."""

    @abc.abstractmethod
    def expand(self, generator: Value) -> list[Value]:
        """Return all the items, whose number must be a constant."""

    @abc.abstractmethod
    def search(self, generator: Value, test: Callable[[Value], Atom]) -> Atom:
        """As ``search`` below, for iterables whose lengths are constants."""

    @abc.abstractmethod
    def mapped(self, generator: Value) -> Value:
        """Return the same as a bundle of a function and an iterable, tagged ``map``."""


def as_generator(value: Value) -> Generator | None:
    tag = getattr(value.type, "tag", None)
    return tag if isinstance(tag, Generator) else None


def shared(value: Value) -> Value:
    """Mark the iterators in a value that has several users. Kernels keep no position for them."""
    if not has_bundles(value.type):
        return value

    def mark(found: Value) -> Value:
        tag = found.type.tag
        if as_generator(found) or tag in ITERATORS:
            return bundle(SHARED, found)
        return found if tag is SHARED else bundle(tag, *map_bundles(found.items, mark))

    return map_bundles([value], mark)[0]


def counted_range(value: Value) -> tuple[Atom, ...] | None:
    """Return the start, stop and step of a range that the IR's own loop can count."""
    if value.tagged(range) and value.atom.type is int64:
        return value.atoms
    return None


def sequence(b: Builder, value: Value) -> Items:
    if generator := as_generator(value):
        value = generator.mapped(value)
    if value.tagged(SHARED):
        raise TypingError(
            f"this {value.items[0].type} may have been used before, and kernels cannot resume an "
            "iterator: make a new one for each use"
        )
    items = registry.attempt(b, Hook.ITEMS, value)
    if items is NotImplemented:
        raise TypingError(f"a value of type {value.type} has no items")
    return items


def is_short(b: Builder, value: Value) -> bool:
    """Say whether the items are best taken one by one while compiling."""
    is_generator = as_generator(value) is not None
    if not is_generator and isinstance(value.type, types.Tuple):
        return True
    with b.inside([]):
        if is_generator and as_generator(value.items[0]):
            return is_short(b, value.items[0])
        items = sequence(b, value.items[0] if is_generator else value)
    is_known = isinstance(items.length, Const) and items.length.value <= limits.TUPLE_VALUES
    return items.mixed or (is_generator and is_known)


def each(b: Builder, value: Value) -> Iterator[Value]:
    """Yield the items, whose number must be a constant. Each is read only when it is taken."""
    items = sequence(b, value)
    return (items.get(index(position)) for position in range(items.count))


def search(b: Builder, value: Value, test: Callable[[Value], Atom]) -> Atom:
    """Say whether an item passes the test. None is taken after the first that does."""
    if isinstance(value.type, types.Tuple):
        return b.any(*map(test, value.items))
    if (generator := as_generator(value)) and is_short(b, value):
        return generator.search(value, test)
    items, found = sequence(b, value), b.variable(boolean(False).atom)
    if items.mixed:
        for position in range(items.count):
            with b.when(b.negate(found)):
                b.assign(found, test(items.get(index(position))))
        return found
    with b.counting(items.length) as counter:
        b.assign(found, test(items.get(counter)))
    loop = b.block[-1]
    assert isinstance(loop, ir.For)
    with b.inside(loop.blocks[0]), b.when(found):
        b.block.append(ir.Break(b.line, target=loop))
    return found


def has(b: Builder, value: Value, item: Value) -> Value:
    """Return ``item in value``."""
    return scalar(search(b, value, lambda other: b.truth(operations.binary(b, "==", item, other))))


def unpack(b: Builder, value: Value, expected: int | None = None) -> list[Value]:
    """Return all the items. If their number is not a constant, check that it is ``expected``."""
    if (generator := as_generator(value)) and (expected is None or is_short(b, value)):
        return generator.expand(value)
    items = sequence(b, value)
    if expected is None or isinstance(items.length, Const):
        expected = items.count
    b.check(
        b.test(items.length, "==", expected),
        ValueError,
        *("cannot unpack ", items.length, f" values into {expected} names"),
    )
    return [items.get(index(position)) for position in range(expected)]
