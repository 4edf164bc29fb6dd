"""Applies a computation to each element of arrays, with NumPy's broadcasting."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from cuda.core.jit import types
from cuda.core.jit._compiler.frontend.builder import Builder
from cuda.core.jit._compiler.frontend.values import Value, View, index
from cuda.core.jit._compiler.ir import Atom
from cuda.core.jit._compiler.rules import memory, overlap
from cuda.core.jit.errors import TypingError


def _broadcast(b: Builder, views: Sequence[View]) -> list[Atom]:
    shape: list[Atom] = []
    for axis in range(-max(len(view.shape) for view in views), 0):
        extents = [view.shape[axis] for view in views if len(view.shape) >= -axis]
        result = extents[0]
        for extent in extents[1:]:
            result = b.select(b.test(result, "==", 1), extent, result)
        shape.append(result)
    return shape


def apply(
    b: Builder,
    compute: Callable[..., Value],
    *operands: Value,
    out: Value | None = None,
    key: Hashable = None,
) -> Value:
    """Store ``compute`` of the operands' elements in ``out``, or else in a new array.

    With ``out``, ``compute`` may use nothing but its arguments, and ``key`` says what it does.
    """
    views = {i: View.of(x) for i, x in enumerate(operands) if isinstance(x.type, types.Array)}
    if out and any(operands[position] is not out for position in views):
        _assign(b, compute, operands, out, key or compute)
        return out
    shape = list(View.of(out).shape) if out else _broadcast(b, list(views.values()))
    views = {position: memory.stretch(b, view, shape) for position, view in views.items()}

    def element(indices: Sequence[Atom]) -> Value:
        items = [
            memory.load(b, views[i], indices) if i in views else x for i, x in enumerate(operands)
        ]
        return compute(*items)

    if out:
        target = View.of(out)
    elif not shape:
        return element(())
    else:
        with b.inside([]):
            t = element([index(0)] * len(shape)).type
        if not isinstance(t, types.Scalar | types.Record):
            raise TypingError(f"an array cannot hold {t}")
        target = memory.allocate(b, t, shape)
    with memory.each_index(b, shape) as indices:
        memory.store(b, target, indices, element(indices))
    return target.value


def unchanged(item: Value) -> Value:
    return item


def copy_into(b: Builder, target: View, source: View) -> None:
    """Assign an array to one that is new, and so shares no memory with it."""
    source = memory.stretch(b, source, target.shape)
    with memory.each_index(b, target.shape) as indices:
        memory.store(b, target, indices, memory.load(b, source, indices))


def _looks_like_part_of(b: Builder, source: View, target: View) -> bool:
    """Say whether the text shows that two views are of one array, and a copy can be made."""
    can_copy = b.options.nrt and isinstance(source.type.dtype, types.Scalar)
    return bool(can_copy) and b.origin(source.data) is b.origin(target.data)


def _assign(
    b: Builder, compute: Callable[..., Value], operands: Sequence[Value], out: Value, key: Hashable
) -> None:
    target = View.of(out)
    memory.require_writable(target)
    prepared: list[Value | None] = []
    has_shifted = False  # Without a copy, one operand can overlap the target, in the same order.
    for operand in operands:
        if operand is not out and isinstance(operand.type, types.Array):
            view = View.of(operand)
            if view.shape and _looks_like_part_of(b, view, target):
                is_reordered = (view.data in b.reordered) != (target.data in b.reordered)
                if is_reordered or len(view.shape) < len(target.shape) or has_shifted:
                    view = View.of(apply(b, unchanged, operand))
                else:
                    has_shifted = True
            is_number = not view.shape and isinstance(view.type.dtype, types.Scalar)
            operand = memory.load(b, view, ()) if is_number else view.value
        prepared.append(None if operand is out else operand)
    overlap.assign(b, key, compute, target, *prepared)
