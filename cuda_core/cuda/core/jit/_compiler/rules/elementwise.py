"""Applies a computation to each element of arrays, with NumPy's broadcasting."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler import opcodes as oc
from cuda.core.jit._compiler.frontend.builder import Builder
from cuda.core.jit._compiler.frontend.values import Value, View, index
from cuda.core.jit._compiler.ir import Atom
from cuda.core.jit._compiler.rules import memory
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import boolean, int64

_ABOVE = ir.Opcode("above", "(const char*){0} > (const char*){1}")


def _broadcast(b: Builder, views: Sequence[View]) -> list[Atom]:
    shape: list[Atom] = []
    for axis in range(-max(len(view.shape) for view in views), 0):
        extents = [view.shape[axis] for view in views if len(view.shape) >= -axis]
        result = extents[0]
        for extent in extents[1:]:
            result = b.select(b.test(result, "==", 1), extent, result)
        shape.append(result)
    return shape


def _stretch(b: Builder, view: View, shape: Sequence[Atom]) -> View:
    """Return the view with this shape, checking that it can have it."""
    extra = len(shape) - len(view.shape)
    strides: list[Atom] = [index(0)] * extra
    if not extra and all(map(ir.same, view.shape, shape)):
        return view
    wanted = [index(1)] * -extra + list(shape[max(extra, 0) :])
    for extent, stride, goal in zip(view.shape, b.strides(view), wanted, strict=True):
        equal = b.test(extent, "==", goal)
        b.check(
            b.any(equal, b.test(extent, "==", 1)),
            ValueError,
            *("cannot broadcast an axis of size ", extent, " to size ", goal),
        )
        strides.append(b.select(equal, stride, index(0)))
    return view.reshaped(shape, "A", strides[max(-extra, 0) :])


def apply(
    b: Builder, compute: Callable[..., Value], *operands: Value, out: Value | None = None
) -> Value:
    """Store ``compute`` of the operands' elements in ``out``, or else in a new array."""
    views = {i: View.of(x) for i, x in enumerate(operands) if isinstance(x.type, types.Array)}
    target = View.of(out) if out else None
    tangled = None  # the operand that may overlap the target
    for position, view in views.items():
        if (
            target
            and operands[position] is not out
            and b.origin(view.data) is b.origin(target.data)
        ):
            reordered = (view.data in b.reordered) != (target.data in b.reordered)
            if reordered or len(view.shape) < len(target.shape) or tangled is not None:
                views[position] = View.of(apply(b, lambda x: x, view.value))
            elif target.shape:
                tangled = position
    shape = list(target.shape) if target else _broadcast(b, list(views.values()))
    views = {position: _stretch(b, view, shape) for position, view in views.items()}

    def element(indices: Sequence[Atom]) -> Value:
        items = [
            memory.load(b, views[i], indices) if i in views else x for i, x in enumerate(operands)
        ]
        return compute(*items)

    if target is None:
        if not shape:
            return element(())
        with b.inside([]):
            t = element([index(0)] * len(shape)).type
        if not isinstance(t, types.Scalar | types.Record):
            raise TypingError(f"an array cannot hold {t}")
        target = memory.allocate(b, t, shape)
    loop = (
        memory.each_index(b, shape)
        if tangled is None
        else _in_safe_order(b, target, views[tangled])
    )
    with loop as indices:
        memory.store(b, target, indices, element(indices))
    return target.value


@contextlib.contextmanager
def _in_safe_order(b: Builder, target: View, source: View) -> Iterator[list[Atom]]:
    """Visit each index so that no element is overwritten before it is read, without a copy.

    If the addresses of both views rise together, an element that moves down can only land on one
    that came before it, and the other way round. So one pass upward does those that move down, and
    one pass downward does the rest. Views that overlap in any other way raise ValueError.
    """
    axes = list(range(len(target.shape)))
    if target.type.layout == "F" or b.origin(target.data) in b.fortran:
        axes.reverse()
    last = [b.add(extent, index(-1)) for extent in target.shape]
    falling = [b.test(stride, "<", 0) for stride in b.strides(target)]
    rising, ends = [], []
    for view in (target, source):
        inner: Atom = index(0)
        low = high = inner
        for axis, stride in ((axis, b.strides(view)[axis]) for axis in reversed(axes)):
            step = b.select(falling[axis], b.mul(stride, index(-1)), stride)
            rising.append(b.any(b.test(last[axis], "==", 0), b.test(step, ">", inner)))
            inner, reach = b.add(inner, b.mul(step, last[axis])), b.mul(stride, last[axis])
            low = b.add(low, b.op(oc.MIN, int64, reach, index(0)))
            high = b.add(high, b.op(oc.MAX, int64, reach, index(0)))
        ends.append([memory.offset(b, view.data, at, view.data.type) for at in (low, high)])
    apart = [b.op(_ABOVE, boolean, first[0], second[1]) for first, second in (ends, ends[::-1])]
    b.check(
        b.any(b.all(*rising), *apart, b.test(b.mul(*target.shape), "==", 0)),
        ValueError,
        "the source of this assignment overlaps its target: assign from a .copy()",
    )
    with (
        b.counting(index(2)) as turn,
        memory.each_index(b, [target.shape[a] for a in axes]) as counts,
    ):
        downward, indices = b.cast(turn, boolean), list(counts)
        for axis, count in zip(axes, counts, strict=True):
            mirrored = b.op(oc.SUB, int64, last[axis], count, exact=True)
            indices[axis] = b.select(b.test(downward, "!=", falling[axis]), mirrored, count)
        places = [memory.offset(b, *memory.locate(b, view, indices)) for view in (target, source)]
        with b.when(b.test(b.op(_ABOVE, boolean, *places), "==", downward)):
            yield indices
