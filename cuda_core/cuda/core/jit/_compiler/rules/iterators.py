"""The items of arrays, ranges and iterators, and the functions that make those."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from cuda.core.jit import _language, types
from cuda.core.jit._compiler.ir import Atom
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations, sequences
from cuda.core.jit._compiler.lowering.builder import Builder, PathEnds
from cuda.core.jit._compiler.lowering.registry import Hook, attribute, function, rule
from cuda.core.jit._compiler.lowering.sequences import Items
from cuda.core.jit._compiler.lowering.values import (
    Bundle,
    Value,
    View,
    bundle,
    index,
    literal_types,
    make_tuple,
    scalar,
)
from cuda.core.jit._compiler.rules import arithmetic, indexing, memory
from cuda.core.jit._compiler.rules.memory import number
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import int64, uint64


def flat(b: Builder, array: Value) -> Items:
    """Return the elements of an array in C order."""
    view = View.of(array)
    size = b.mul(*view.shape)
    if view.type.layout == "C":
        view = view.reshaped([size], "C")
    return Items(size, lambda i: memory.load(b, view, indexing.unravel(b, i, view.shape)))


@rule(Hook.ITEMS, on=[types.Array])
def _of_array(b: Builder, array: Value) -> Any:
    view = View.of(array)
    if len(view.shape) < 2:
        return flat(b, array) if view.shape else NotImplemented
    return Items(view.shape[0], lambda i: indexing.row_of(b, view, i).value)


@rule(Hook.ITEMS, on=[Bundle])
def _of_bundle(b: Builder, value: Value) -> Any:
    get = _BUNDLES.get(value.type.tag)
    return get(b, *value.items) if get else NotImplemented


@rule(operator.contains, on=[types.Array | Bundle])
def _contains(b: Builder, container: Value, item: Value, /) -> Value:
    if container.tagged(range) and item.kind in "biu" and container.items[2].known == 1:
        start, stop, _ = container.items
        bounds = arithmetic.compare(b, "<=", start, item), arithmetic.compare(b, "<", item, stop)
        return scalar(b.all(*bounds))
    if isinstance(container.type, types.Array):
        container = bundle(indexing.FLAT, container)
    elif container.tagged(set):
        container = make_tuple(container.items)
    return sequences.has(b, container, item)


def _range(b: Builder, start: Value, stop: Value, step: Value) -> Items:
    t = start.atom.type

    def get(position: Atom) -> Value:
        atom = b.op(oc.ADD, t, start.atom, b.op(oc.MUL, t, b.cast(position, t), step.atom))
        return Value(start.type, (atom,))

    return Items(indexing.range_length(b, start.atom, stop.atom, step.atom), get)


def _enumerate(b: Builder, iterable: Value, start: Value) -> Items:
    items = sequences.sequence(b, iterable)

    def get(position: Atom) -> Value:
        return make_tuple(
            [b.integer(b.op(oc.ADD, int64, position, start.atom)), items.get(position)]
        )

    return Items(items.length, get, items.mixed)


def _zip(b: Builder, *iterables: Value) -> Items:
    columns = [sequences.sequence(b, iterable) for iterable in iterables]
    length = columns[0].length if columns else index(0)
    for column in columns[1:]:
        length = b.op(oc.MIN, int64, length, column.length)
    mixed = not columns or any(column.mixed for column in columns)
    return Items(length, lambda i: make_tuple([column.get(i) for column in columns]), mixed)


def _reversed(b: Builder, iterable: Value) -> Items:
    if sequences.as_generator(iterable) or iterable.tagged(map):
        raise TypingError("a generator cannot be reversed: use a list comprehension")
    items = sequences.sequence(b, iterable)
    last = b.add(items.length, index(-1))
    return Items(
        items.length, lambda i: items.get(b.op(oc.SUB, int64, last, i, exact=True)), items.mixed
    )


def _map(b: Builder, function: Value, iterable: Value) -> Items:
    items = sequences.sequence(b, iterable)

    def get(position: Atom) -> Value:
        try:
            return operations.call(b, function, [items.get(position)], {})
        except PathEnds:
            raise TypingError("every item of this generator raises an exception") from None

    return Items(items.length, get, items.mixed)


def _unrolled(b: Builder, iterable: Value) -> Items:
    items = sequences.sequence(b, iterable)
    return Items(items.length, items.get, mixed=True)


def _ndindex(b: Builder, *extents: Value) -> Items:
    shape = [b.op(oc.MAX, int64, b.as_index(extent), index(0)) for extent in extents]
    return Items(b.mul(*shape), lambda i: make_tuple(map(b.integer, indexing.unravel(b, i, shape))))


def _ndenumerate(b: Builder, array: Value) -> Items:
    places, items = _ndindex(b, *map(b.integer, View.of(array).shape)), flat(b, array)
    return Items(items.length, lambda i: make_tuple([places.get(i), items.get(i)]))


_BUNDLES: dict[object, Callable[..., Items]] = {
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
# Those left out are no iterators: each loop over one starts at its first item.
sequences.ITERATORS.update(_BUNDLES.keys() - {range, _language.literal_unroll})


@function(range)
def _make_range(
    b: Builder, first: Value, stop: Value | None = None, step: Value | None = None, /
) -> Value:
    parts = [first, stop] if stop else [scalar(index(0)), first]
    parts = [number(b, part, "range", "biuf") for part in (*parts, step or scalar(index(1)))]
    t = uint64 if set(literal_types(parts)) == {uint64} else int64
    parts = [b.convert(part, t) for part in parts]
    b.check(b.test(parts[2].atom, "!=", 0), ValueError, "range() arg 3 must not be zero")
    return bundle(range, *parts)


@function(enumerate)
def _make_enumerate(b: Builder, iterable: Value, start: Value | None = None) -> Value:
    return bundle(enumerate, iterable, scalar(b.as_index(start, "start") if start else index(0)))


@function(np.ndindex)
def _make_ndindex(b: Builder, *shape: Value) -> Value:
    whole = len(shape) == 1 and isinstance(shape[0].type, types.Tuple)
    return bundle(np.ndindex, *(shape[0].items if whole else shape))


function(zip)(lambda b, *iterables: bundle(zip, *iterables))
for _tag in (reversed, np.ndenumerate, _language.literal_unroll):
    function(_tag)(functools.partial(lambda tag, b, iterable, /: bundle(tag, iterable), _tag))
for _owner in (range, slice):
    for _position, _name in enumerate(("start", "stop", "step")):
        attribute(_owner, _name)(functools.partial(lambda i, b, x: x.items[i], _position))
