"""Clusters: blocks that run together, wait for each other, and reach each other's shared memory."""

from __future__ import annotations

import dataclasses
import math

from cuda.core.jit import _language as cuda
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import PROPERTIES, function
from cuda.core.jit._compiler.lowering.values import NONE, Value, View, index, make_tuple
from cuda.core.jit._compiler.rules.memory import number
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import CPointer, int32, int64


def _shape(b: Builder) -> tuple[int, ...]:
    if not (b.unit.outermost and b.unit.outermost.options.cluster):
        raise TypingError("cuda.cluster needs a kernel with clusters, such as @cuda.jit(cluster=2)")
    return b.unit.outermost.options.cluster


def _size(b: Builder) -> int:
    """With 1, no instruction for clusters is used, so that the kernel runs on any GPU."""
    return math.prod(_shape(b))


def _rank(b: Builder) -> Value:
    if (size := _size(b)) == 1:
        return b.integer(index(0))
    opcode = dataclasses.replace(oc.CLUSTER_RANK, bounds=(0, size - 1))
    return b.integer(b.cast(b.op(opcode, int32), int64))


PROPERTIES[cuda.cluster.rank] = _rank
PROPERTIES[cuda.cluster.size] = lambda b: b.integer(index(_size(b)))
PROPERTIES[cuda.cluster.shape] = lambda b: make_tuple(b.integer(index(n)) for n in _shape(b))


@function(cuda.cluster.sync)
def _sync(b: Builder) -> Value:
    b.emit(oc.CLUSTER_SYNC if _size(b) > 1 else oc.COLLECTIVES["syncthreads"], [])
    return NONE


@function(cuda.cluster.map)
def _map(b: Builder, array: Value, rank: Value) -> Value:
    view, size = View.of(array), _size(b)
    wanted = b.as_index(number(b, rank, "the rank of cluster.map", "iu"))
    b.check(
        b.all(b.test(wanted, ">=", 0), b.test(wanted, "<", size)),
        IndexError,
        *("there is no block of rank ", wanted, f" in a cluster of {size}"),
    )
    if size > 1:
        data = b.op(oc.CLUSTER_MAP, view.data.type, view.data, b.cast(wanted, int32))
    else:  # Only to have its space checked.
        shared = b.op(oc.CAST, CPointer(view.data.type.dtype, "shared"), view.data)
        data = b.op(oc.CAST, view.data.type, shared)
    b.origins[data] = b.origin(view.data)  # It may be this block's own.
    if view.data in b.reordered:
        b.reordered.add(data)
    return dataclasses.replace(view, data=data).value
