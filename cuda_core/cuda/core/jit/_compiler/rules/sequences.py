"""What can be looped over or unpacked: it has a length, and an item at each position."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from cuda.core.jit import _language, types
from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.frontend import calls
from cuda.core.jit._compiler.lowering.builder import Builder, PathEnds
from cuda.core.jit._compiler.lowering.values import (
    NotConstant,
    Value,
    View,
    boolean,
    bundle,
    has_bundles,
    index,
    make_tuple,
    map_bundles,
)
from cuda.core.jit._compiler.ir import Atom, Const
from cuda.core.jit._compiler.rules import indexing, memory
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import int64


@dataclass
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


def _generator(value: Value) -> Generator | None:
    tag = getattr(value.type, "tag", None)
    return tag if isinstance(tag, Generator) else None


def shared(value: Value) -> Value:
    """Mark the iterators in a value that has several users. Kernels keep no position for them."""
    if not has_bundles(value.type):
        return value

    def mark(found: Value) -> Value:
        tag = found.type.tag
        if _generator(found) or (tag in _ITERATORS and tag not in _RESTARTED):
            return bundle(indexing.SHARED, found)
        return found if tag is indexing.SHARED else bundle(tag, *map_bundles(found.items, mark))

    return map_bundles([value], mark)[0]


def counted_range(value: Value) -> tuple[Atom, ...] | None:
    """Return the start, stop and step of a range that the IR's own loop can count."""
    if value.tagged(range) and value.atom.type is int64:
        return value.atoms
    return None


def flat(b: Builder, array: Value) -> Items:
    """Return the elements of an array in C order."""
    view = View.of(array)
    size = b.mul(*view.shape)
    if view.type.layout == "C":
        view = view.reshaped([size], "C")
    return Items(size, lambda i: memory.load(b, view, indexing.unravel(b, i, view.shape)))


def sequence(b: Builder, value: Value) -> Items:
    value = b.present(value)
    t = value.type
    if isinstance(t, types.Tuple):
        items = value.items
        return Items(
            index(len(items)), lambda i: indexing.choose(b, items, i), len(set(t.types)) != 1
        )
    if isinstance(t, types.Array) and t.ndim:
        view = View.of(value)
        if t.ndim == 1:
            return flat(b, value)
        return Items(view.shape[0], lambda i: indexing.row_of(b, view, i).value)
    if generator := _generator(value):
        value = generator.mapped(value)
    tag = getattr(value.type, "tag", None)
    if tag in _ITERATORS:
        return _ITERATORS[tag](b, *value.items)
    if tag is indexing.SHARED:
        raise TypingError(
            f"this {value.items[0].type} may have been used before, and kernels cannot resume an "
            "iterator: make a new one for each use"
        )
    raise TypingError(f"a value of type {t} has no items")


def is_short(b: Builder, value: Value) -> bool:
    """Say whether the items are best taken one by one while compiling."""
    is_generator = _generator(value) is not None
    if not is_generator and isinstance(value.type, types.Tuple):
        return True
    with b.inside([]):
        if is_generator and _generator(value.items[0]):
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
    if (generator := _generator(value)) and is_short(b, value):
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


def unpack(b: Builder, value: Value, expected: int | None = None) -> list[Value]:
    """Return all the items. If their number is not a constant, check that it is ``expected``."""
    if (generator := _generator(value)) and (expected is None or is_short(b, value)):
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


def _range(b: Builder, start: Value, stop: Value, step: Value) -> Items:
    t = start.atom.type

    def get(position: Atom) -> Value:
        atom = b.op(oc.ADD, t, start.atom, b.op(oc.MUL, t, b.cast(position, t), step.atom))
        return Value(start.type, (atom,))

    return Items(indexing.range_length(b, start.atom, stop.atom, step.atom), get)


def _enumerate(b: Builder, iterable: Value, start: Value) -> Items:
    items = sequence(b, iterable)

    def get(position: Atom) -> Value:
        return make_tuple(
            [b.integer(b.op(oc.ADD, int64, position, start.atom)), items.get(position)]
        )

    return Items(items.length, get, items.mixed)


def _zip(b: Builder, *iterables: Value) -> Items:
    columns = [sequence(b, iterable) for iterable in iterables]
    length = columns[0].length if columns else index(0)
    for column in columns[1:]:
        length = b.op(oc.MIN, int64, length, column.length)
    mixed = not columns or any(column.mixed for column in columns)
    return Items(length, lambda i: make_tuple([column.get(i) for column in columns]), mixed)


def _reversed(b: Builder, iterable: Value) -> Items:
    if _generator(iterable) or iterable.tagged(map):
        raise TypingError("a generator cannot be reversed: use a list comprehension")
    items = sequence(b, iterable)
    last = b.add(items.length, index(-1))
    return Items(
        items.length, lambda i: items.get(b.op(oc.SUB, int64, last, i, exact=True)), items.mixed
    )


def _map(b: Builder, function: Value, iterable: Value) -> Items:
    items = sequence(b, iterable)

    def get(position: Atom) -> Value:
        try:
            return calls.call(b, function, [items.get(position)], {})
        except PathEnds:
            raise TypingError("every item of this generator raises an exception") from None

    return Items(items.length, get, items.mixed)


def _unrolled(b: Builder, iterable: Value) -> Items:
    items = sequence(b, iterable)
    return Items(items.length, items.get, mixed=True)


def _ndindex(b: Builder, *extents: Value) -> Items:
    shape = [b.op(oc.MAX, int64, b.as_index(extent), index(0)) for extent in extents]
    return Items(b.mul(*shape), lambda i: make_tuple(map(b.integer, indexing.unravel(b, i, shape))))


def _ndenumerate(b: Builder, array: Value) -> Items:
    places, items = _ndindex(b, *map(b.integer, View.of(array).shape)), flat(b, array)
    return Items(items.length, lambda i: make_tuple([places.get(i), items.get(i)]))


_ITERATORS: dict[object, Callable[..., Items]] = {
    range: _range,
    enumerate: _enumerate,
    zip: _zip,
    map: _map,
    reversed: _reversed,
    _language.literal_unroll: _unrolled,
    indexing.FLAT: flat,
    np.ndindex: _ndindex,
    np.ndenumerate: _ndenumerate,
}
#: Those that are no iterators: each loop over one starts at its first item.
_RESTARTED = (range, _language.literal_unroll)
