"""Assignment from views that may share memory with its target. It acts as if they were read first.

Which views share memory is often known only when the kernel runs, so the code asks then. A pass
removes the question where two pointers cannot lead to the same memory.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Hashable, Sequence

from cuda.core.jit import types
from cuda.core.jit._compiler import opcodes as oc
from cuda.core.jit._compiler.frontend.builder import Builder
from cuda.core.jit._compiler.frontend.values import Value, View, index, make_tuple, scalar
from cuda.core.jit._compiler.ir import Atom, Const
from cuda.core.jit._compiler.rules import memory
from cuda.core.jit.types import boolean, int64

_TANGLED = "the source of this assignment overlaps its target: assign from a .copy()"
_FALSE = Const(boolean, False)


def assign(
    b: Builder, key: Hashable, compute: Callable[..., Value], target: View, *operands: Value | None
) -> None:
    """Store ``compute`` of the operands' elements in the target. None stands for the target.

    Assignments with one ``key`` and the same types share their code.
    """
    given = [operand for operand in operands if operand]
    sources = [View.of(x) for x in given if isinstance(x.type, types.Array)]
    places = tuple(operand is None for operand in operands)
    fit = tuple(memory.has_shape(source, target.shape) for source in sources)

    def build(doubts: Value, target: Value, *given: Value) -> None:
        def store(views: Sequence[View], indices: Sequence[Atom]) -> None:
            arrays, others = iter(views[1:]), iter(given)
            items = [
                memory.load(b, views[0] if x is target else next(arrays), indices)
                if isinstance(x.type, types.Array)
                else x
                for x in (target if is_target else next(others) for is_target in places)
            ]
            memory.store(b, views[0], indices, compute(*items))

        whole, *views = (View.of(x) for x in (target, *given) if isinstance(x.type, types.Array))
        views = [
            dataclasses.replace(view, shape=whole.shape)
            if fits
            else memory.stretch(b, view, whole.shape)
            for view, fits in zip(views, fit, strict=True)
        ]
        _visit_safely(b, [whole, *views], doubts.atoms, store)

    doubts = make_tuple(
        scalar(b.op(oc.MAY_ALIAS, boolean, target.data, source.data)) for source in sources
    )
    values = [doubts, *map(_borrowed, (target.value, *given))]
    is_long = not all(isinstance(extent, Const) for extent in target.shape)
    b.outline("assign", (key, places, fit), build, values, is_long)


def _borrowed(value: Value) -> Value:
    if not isinstance(value.type, types.Array):
        return value
    return dataclasses.replace(View.of(value), type=value.type.copy(owned=False)).value


def _visit_safely(
    b: Builder,
    views: list[View],
    doubts: Sequence[Atom],
    visit: Callable[[Sequence[View], Sequence[Atom]], None],
) -> None:
    """Visit each index so that no element is overwritten before it is read, without a copy.

    If the addresses of the target and of a source rise together, an element that moves down can
    only land on one that came before it, and the other way round. So one pass upward does those
    that move down, and one pass downward does the rest. Views that overlap in any other way raise
    ValueError.
    """
    target, *sources = views
    tangled = [b.variable(_FALSE) for _ in sources]
    for flag, doubt, source in zip(tangled, doubts, sources, strict=True):
        with b.when(doubt):
            b.assign(
                flag, b.all(_spans_meet(b, target, source), b.negate(_coincide(b, target, source)))
            )
    with b.when(b.any(*tangled)):
        ordered = _in_memory_order(b, views)
        rising = [_rises_with(b, ordered[0], source) for source in ordered[1:]]

        def is_in_the_way(flag: Atom, rises: Atom) -> Atom:
            return b.all(flag, b.any(b.negate(rises), *(f for f in tangled if f is not flag)))

        for flag, rises, source in zip(tangled, rising, sources, strict=True):
            with b.when(is_in_the_way(flag, rises)):
                b.assign(flag, _share_elements(b, target, source))
        b.check(b.negate(b.any(*map(is_in_the_way, tangled, rising))), ValueError, _TANGLED)
        with b.when(b.any(*tangled)):
            _two_passes(b, ordered, tangled, visit)
    with b.when(b.negate(b.any(*tangled))), memory.each_index(b, target.shape) as indices:
        visit(views, indices)


def _two_passes(
    b: Builder,
    views: list[View],
    tangled: Sequence[Atom],
    visit: Callable[[Sequence[View], Sequence[Atom]], None],
) -> None:
    shape = views[0].shape
    with b.counting(index(2)) as turn, memory.each_index(b, shape, is_rare=True) as counts:
        downward = b.cast(turn, boolean)
        indices = [
            b.select(downward, b.op(oc.SUB, int64, _last(b, extent), count, exact=True), count)
            for extent, count in zip(shape, counts, strict=True)
        ]
        to, *places = (memory.offset(b, *memory.locate(b, view, indices)) for view in views)
        moves_up = [b.test(b.op(oc.DISTANCE, int64, to, place), ">", 0) for place in places]
        with b.when(b.test(b.any(*map(b.all, tangled, moves_up)), "==", downward)):
            visit(views, indices)


def _last(b: Builder, extent: Atom) -> Atom:
    return b.add(extent, index(-1))


def _span(b: Builder, view: View) -> tuple[Atom, Atom]:
    """Return the offsets of the first byte of a view that has elements, and past its last."""
    size = index(view.type.dtype.itemsize)
    if view.type.layout != "A":
        return index(0), b.mul(*view.shape, size)
    low: Atom = index(0)
    high: Atom = size
    for extent, stride in zip(view.shape, view.strides, strict=True):
        reach = b.mul(stride, _last(b, extent))
        low = b.add(low, b.op(oc.MIN, int64, reach, index(0)))
        high = b.add(high, b.op(oc.MAX, int64, reach, index(0)))
    return low, high


def _spans_meet(b: Builder, target: View, source: View) -> Atom:
    gap = b.op(oc.DISTANCE, int64, source.data, target.data)
    (low, high), (start, stop) = _span(b, target), _span(b, source)
    return b.all(
        b.test(b.add(gap, start), "<", high),
        b.test(low, "<", b.add(gap, stop)),
        *(b.test(extent, ">", 0) for extent in target.shape),
    )


def _coincide(b: Builder, target: View, source: View) -> Atom:
    """Say whether each element of the source is the one of the target that it is assigned to."""
    if target.type.dtype.itemsize != source.type.dtype.itemsize:
        return _FALSE
    axes = zip(target.shape, b.strides(target), b.strides(source), strict=True)
    same = [b.any(b.test(extent, "==", 1), b.test(p, "==", q)) for extent, p, q in axes]
    return b.all(b.test(b.op(oc.DISTANCE, int64, source.data, target.data), "==", 0), *same)


def _sorted_axes(b: Builder, axes: list[list[Atom]]) -> list[list[Atom]]:
    """Sort axes, each an extent and some strides, so that the first of those falls."""
    for end in range(len(axes) - 1, 0, -1):
        for at in range(end):
            upper, lower = axes[at : at + 2]
            swap = functools.partial(b.select, b.test(upper[1], "<", lower[1]))
            axes[at : at + 2] = list(map(swap, lower, upper)), list(map(swap, upper, lower))
    return axes


def _in_memory_order(b: Builder, views: list[View]) -> list[View]:
    """Reverse and exchange the axes of all the views alike, until the first's addresses rise."""
    axes = []
    shifts: list[Atom] = [index(0)] * len(views)
    for extent, *strides in zip(views[0].shape, *map(b.strides, views), strict=True):
        falls = b.test(strides[0], "<", 0)
        back = b.select(falls, _last(b, extent), index(0))
        shifts = [b.add(shift, b.mul(back, n)) for shift, n in zip(shifts, strides, strict=True)]
        axes.append([extent, *(b.select(falls, b.mul(n, index(-1)), n) for n in strides)])
    shape, *columns = list(zip(*_sorted_axes(b, axes), strict=True)) or [()] * (len(views) + 1)
    return [
        dataclasses.replace(
            view.reshaped(shape, "A", strides),
            data=memory.offset(b, view.data, shift, view.data.type),
        )
        for view, strides, shift in zip(views, columns, shifts, strict=True)
    ]


def _rises(b: Builder, shape: Sequence[Atom], strides: Sequence[Atom]) -> Atom:
    """Say whether each element lies above the one before it."""
    inner: Atom = index(0)
    truths = []
    for extent, stride in zip(shape[::-1], strides[::-1], strict=True):
        truths.append(b.any(b.test(extent, "==", 1), b.test(stride, ">", inner)))
        inner = b.add(inner, b.mul(stride, _last(b, extent)))
    return b.all(*truths)


def _rises_with(b: Builder, target: View, source: View) -> Atom:
    if target.type.dtype.itemsize != source.type.dtype.itemsize:
        return _FALSE
    return b.all(*(_rises(b, view.shape, view.strides) for view in (target, source)))


def _share_elements(b: Builder, target: View, source: View) -> Atom:
    """Say whether a byte of the source is in the target. Interleaved views may share none."""
    to_size, size = target.type.dtype.itemsize, source.type.dtype.itemsize

    def build(gap: Value, *tuples: Value) -> Atom:
        to_shape, to_strides, shape, strides = (value.atoms for value in tuples)
        steps = [b.op(oc.ABS, int64, stride) for stride in to_strides]
        axes = _sorted_axes(b, [list(axis) for axis in zip(to_shape, steps, strict=True)])
        # If the target's own axes are interleaved, division cannot find its elements.
        found = b.variable(b.negate(_rises(b, [n for n, _ in axes], [step for _, step in axes])))
        with memory.each_index(b, shape, is_rare=True) as indices:
            end = functools.reduce(b.add, map(b.mul, indices, strides), gap.atom)
            rest = end = b.add(end, index(size - 1))
            for extent, step in axes:
                count = b.op(oc.MIN, int64, b.op(oc.FLOORDIV, int64, rest, step), _last(b, extent))
                rest = b.op(oc.SUB, int64, rest, b.mul(count, step))
            hits = b.all(b.test(end, ">=", 0), b.test(rest, "<", size - 1 + to_size))
            b.assign(found, b.any(found, hits))
        return b.all(found, *(b.test(extent, ">", 0) for extent in to_shape))

    gap = b.op(
        oc.SUB, int64, b.op(oc.DISTANCE, int64, source.data, target.data), _span(b, target)[0]
    )
    parts = [part for view in (target, source) for part in (view.shape, b.strides(view))]
    values = [scalar(gap), *(make_tuple(map(scalar, part)) for part in parts)]
    return b.outline("share_elements", (to_size, size), build, values, is_long=True, is_rare=True)[
        0
    ]
