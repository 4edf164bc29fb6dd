"""Applies a computation to each element of arrays, with NumPy's broadcasting."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler import opcodes as oc
from cuda.core.jit._compiler.frontend.builder import Builder
from cuda.core.jit._compiler.frontend.values import Value, View, index
from cuda.core.jit._compiler.ir import Atom, Const
from cuda.core.jit._compiler.rules import memory
from cuda.core.jit.errors import TypingError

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
    backwards: Atom = Const(types.boolean, False)
    for position, view in views.items():
        if (
            target
            and operands[position] is not out
            and b.origin(view.data) is b.origin(target.data)
        ):
            views[position], backwards = _untangle(b, view, target)
    shape = list(target.shape) if target else _broadcast(b, list(views.values()))
    views = {position: _stretch(b, view, shape) for position, view in views.items()}

    def element(indices: Sequence[Atom]) -> Value:
        return compute(
            *[
                memory.load(b, views[i], indices) if i in views else x
                for i, x in enumerate(operands)
            ]
        )

    if target is None:
        if not shape:
            return element(())
        with b.inside([]):
            t = element([index(0)] * len(shape)).type
        if not isinstance(t, types.Scalar | types.Record):
            raise TypingError(f"an array cannot hold {t}")
        target = memory.allocate(b, t, shape)
    with memory.each_index(b, shape) as indices:
        if isinstance(backwards, ir.Slot):
            last = [b.add(extent, index(-1)) for extent in shape]
            mirrored = [
                b.op(oc.SUB, types.int64, n, i, exact=True)
                for n, i in zip(last, indices, strict=True)
            ]
            indices = [b.select(backwards, *pair) for pair in zip(mirrored, indices, strict=True)]
        memory.store(b, target, indices, element(indices))
    return target.value


def _untangle(b: Builder, source: View, target: View) -> tuple[View, Atom]:
    """Deal with two views of one array: return what to read, and whether to go backwards.

    A shift is safe in one direction, as in memmove. A reversal or a transposition is not safe in
    either, and needs a copy.
    """
    if (source.data in b.reordered) != (target.data in b.reordered) or len(source.shape) < len(
        target.shape
    ):
        return View.of(apply(b, lambda x: x, source.value)), Const(types.boolean, False)
    above = b.op(_ABOVE, types.boolean, target.data, source.data)
    return source, b.negate(above) if target.data in b.reordered else above
