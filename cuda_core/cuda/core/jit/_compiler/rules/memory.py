"""Reaching the elements of arrays and the fields of records, and allocating arrays."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.interface import ArrayKind
from cuda.core.jit._compiler.ir import Atom, Const
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import probes
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.values import Value, View, index, scalar
from cuda.core.jit._typing.compounds import OWNER
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import CPointer, Record, Scalar, int64


def offset(b: Builder, pointer: Atom, amount: Atom, target: CPointer | None = None) -> Atom:
    """Add elements to a pointer; or, if ``target`` is given, add bytes and change the type."""
    if isinstance(amount, Const) and amount.value == 0 and target in (None, pointer.type):
        return pointer
    moved = b.op(oc.BYTE_OFFSET if target else oc.OFFSET, target or pointer.type, pointer, amount)
    b.origins[moved] = b.origin(pointer)
    return moved


def locate(b: Builder, view: View, indices: Sequence[Atom]) -> tuple[Atom, Atom]:
    """Return a pointer, and how many elements past it the indexed one lies."""
    total: Atom = index(0)
    start, order = len(b.block), view.type.layout
    if order == "A":
        for position, stride in zip(indices, view.strides, strict=True):
            total = b.add(total, b.mul(position, stride))
    else:
        pairs = list(zip(indices, view.shape, strict=True))
        for position, extent in pairs if order == "C" else pairs[::-1]:
            total = b.add(b.mul(total, extent), position)
    for op in b.block[start:]:
        assert isinstance(op, ir.Op)
        op.within_array = True
    if order == "A":
        return offset(b, view.data, total, view.data.type), index(0)
    return view.data, total


def load(b: Builder, view: View, indices: Sequence[Atom]) -> Value:
    t = view.type.dtype
    pointer, distance = locate(b, view, indices)
    if isinstance(t, Record):
        record = Record(t.dtype, view.type.aligned)
        return Value(record, (offset(b, pointer, distance),))
    return scalar(b.op(oc.LOAD if view.type.aligned else oc.LOAD_UNALIGNED, t, pointer, distance))


def number(b: Builder, value: Value, name: str, kinds: str = "biufc") -> Value:
    """Return the value, which must be a number of one of these kinds."""
    value = b.present(value)
    if isinstance(value.type, types.Array) and value.type.ndim == 0:
        value = load(b, View.of(value), ())
    if value.kind not in kinds:
        wanted = (
            "an integer" if "f" not in kinds else "a number" if "c" in kinds else "a real number"
        )
        raise TypingError(f"{name} takes {wanted}, got {value.type}{value.hint}")
    return value


def require_writable(view: View) -> None:
    if view.type.readonly:
        raise TypingError(
            f"cannot write to {view.type}: an array captured from the host is a constant. "
            "Pass it as an argument"
        )


def as_element(b: Builder, value: Value, t: Scalar | Record) -> Value:
    """As ``Builder.present``, but constant text or bytes become a time or a string if ``t`` is."""
    is_text = isinstance(value.type, types.Constant) or value.tagged(bytes)
    is_number = not isinstance(t, Scalar) or t._is_number
    return b.convert(value, t) if is_text and not is_number else b.present(value)


def store(b: Builder, view: View, indices: Sequence[Atom], value: Value) -> None:
    require_writable(view)
    t = view.type.dtype
    value = as_element(b, value, t)
    if isinstance(value.type, types.Array) and value.type.ndim == 0:
        value = load(b, View.of(value), ())
    if isinstance(t, Scalar) and isinstance(value.type, Scalar):
        number = b.cast(value.atom, t)
        opcode = oc.STORE if view.type.aligned else oc.STORE_UNALIGNED
        b.emit(opcode, [], *locate(b, view, indices), number)
    elif isinstance(value.type, Record) and value.type.dtype == t.dtype:
        b.emit(oc.COPY_RECORD, [], offset(b, *locate(b, view, indices)), value.atom)
    else:
        raise TypingError(f"cannot store {value.type} in an element of type {t}{value.hint}")


def field(b: Builder, records: View, name: str) -> View:
    """Return the view of one field of an array of records."""
    record = records.type.dtype
    fields: Any = record.dtype.fields
    if name not in fields:
        raise TypingError(f"{record} has no field {name!r}")
    dtype, start = fields[name][:2]
    try:
        element = types.from_dtype(dtype.base)
    except TypeError as error:
        raise TypingError(f"the field {name!r}: {error}") from None
    aligned = records.type.aligned and not math.gcd(start, record.alignment) % element.alignment
    shape = (*records.shape, *map(index, dtype.shape))
    inner = [
        index(element.itemsize * math.prod(dtype.shape[axis + 1 :])) for axis in range(dtype.ndim)
    ]
    order = "A" if records.shape else "C"
    t = records.type.copy(dtype=element, ndim=len(shape), layout=order, aligned=aligned)
    data = offset(b, records.data, index(start), CPointer(element))
    return View(t, data, shape, (*b.strides(records), *inner), records.owner)


def has_shape(view: View, shape: Sequence[Atom]) -> bool:
    """Say whether the view is certain to have this shape."""
    return len(view.shape) == len(shape) and all(map(ir.same, view.shape, shape))


def stretch(b: Builder, view: View, shape: Sequence[Atom]) -> View:
    """Return the view with this shape, checking that it can have it."""
    extra = len(shape) - len(view.shape)
    strides: list[Atom] = [index(0)] * extra
    if has_shape(view, shape):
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


def record_view(record: Value) -> View:
    """Return a record as an array of no dimensions."""
    t = types.Array(Record(record.type.dtype), 0, "C", aligned=record.type.aligned)
    return View(t, record.atom, ())


@contextlib.contextmanager
def each_index(b: Builder, shape: Sequence[Atom], is_rare: bool = False) -> Iterator[list[Atom]]:
    """Repeat what is built inside for every index of that shape, in C order."""
    with contextlib.ExitStack() as loops:
        yield [loops.enter_context(b.counting(extent, is_rare=is_rare)) for extent in shape]


def allocate(b: Builder, element: Scalar | Record, shape: Sequence[Atom], order: str = "C") -> View:
    """Return a new array that is not initialised."""
    if not b.options.nrt:
        raise TypingError(
            "this allocates an array, and NRT is off. Turn it on with nrt=True, "
            "config.CUDA_ENABLE_NRT or CUDA_CORE_ENABLE_NRT=1, or use cuda.local.array"
        )
    if isinstance(element, Record):
        raise TypingError("kernels cannot allocate arrays of records: use cuda.local.array")
    if len(shape) > types.MAX_DIMENSIONS:
        raise TypingError(f"an array has at most {types.MAX_DIMENSIONS} dimensions")
    size: Atom = index(element.itemsize)
    for extent in shape:
        size = b.op(oc.CHECKED_PRODUCT, int64, size, extent)
    shown = [piece for extent in shape[:4] for piece in (", ", extent)][1:] + [", ..."] * (
        len(shape) > 4
    )
    b.check(
        b.test(size, ">=", 0),
        ValueError,
        *("cannot allocate an array of shape (", *shown, "): an extent is negative or too large"),
    )
    owner = b.temporary(OWNER)
    b.emit(oc.ALLOCATE, [owner], size)
    b.check(
        b.negate(b.op(oc.IS_NULL, types.boolean, owner)),
        MemoryError,
        *("the NRT heap has no room for ", size, " bytes: raise config.CUDA_NRT_HEAP_SIZE"),
    )
    t = types.Array(element, len(shape), order, owned=True)
    extents = tuple(b.op(oc.EXTENT, int64, extent) for extent in shape)
    view = View(t, b.op(oc.DATA, CPointer(t.dtype), owner), extents, (), owner)
    return probes.declare(b, view, ArrayKind.ALLOCATED)
