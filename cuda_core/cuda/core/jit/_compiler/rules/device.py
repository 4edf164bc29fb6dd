"""CUDA's own names: thread positions, memory spaces, barriers, warps and bits."""
# ruff: noqa: SIM905

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from functools import partial

from cuda.core.jit import _language as cuda
from cuda.core.jit import types
from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.interface import SMALL_GRID, ArrayKind
from cuda.core.jit._compiler.ir import Atom, Const, Opcode
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import probes
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import PROPERTIES, function, method
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    NotConstant,
    Value,
    View,
    bundle,
    index,
    join_values,
    known_dtype,
    known_int,
    make_tuple,
    scalar,
)
from cuda.core.jit._compiler.rules import indexing, memory
from cuda.core.jit._compiler.rules.builtins import absolute
from cuda.core.jit._compiler.rules.memory import number
from cuda.core.jit._refusals import ConstantValueError
from cuda.core.jit._typing import numbers
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import CPointer, boolean, int32, int64, uint32, uint64

_CONSTANT_MEMORY_BYTES = 48 * 2**10  # of 64 KiB: linked code may want some too

#: The greatest extent of a block and of a grid, on every GPU that CUDA 13 supports.
_BLOCK = {"x": 1024, "y": 1024, "z": 64}
_GRID = {"x": 2**31 - 1, "y": 65535, "z": 65535}

_REGISTERS = {
    getattr(group, axis): oc.position(name, (1, most) if counts else (0, most - 1))
    for group, extents, counts in (
        (cuda.threadIdx, _BLOCK, False),
        (cuda.blockDim, _BLOCK, True),
        (cuda.blockIdx, _GRID, False),
        (cuda.gridDim, _GRID, True),
    )
    for axis, most in extents.items()
    for name in [f"{group.__name__}.{axis}"]
}
_REGISTERS[cuda.laneid] = oc.LANEID

_IN_SMALL_LAUNCHES = _REGISTERS | {
    name: dataclasses.replace(_REGISTERS[name], bounds=bounds)
    for name, bounds in ((cuda.blockIdx.x, (0, SMALL_GRID - 1)), (cuda.gridDim.x, (1, SMALL_GRID)))
}


def _read(b: Builder, register: cuda.Name) -> Atom:
    return b.op((_IN_SMALL_LAUNCHES if b.unit.small else _REGISTERS)[register], int32)


for _name in _REGISTERS:
    PROPERTIES[_name] = partial(lambda name, b: b.integer(_read(b, name)), _name)
PROPERTIES[cuda.warpsize] = lambda b: b.integer(Const(int32, 32))


def _constant(b: Builder, number: int) -> Value:
    return b.integer(index(number))


PROPERTIES[cuda.block.size] = lambda b: _constant(b, math.prod(b.unit.block_shape()))
PROPERTIES[cuda.block.shape] = lambda b: make_tuple(_constant(b, n) for n in b.unit.block_shape())
PROPERTIES[cuda.compute_capability] = lambda b: make_tuple(
    _constant(b, n) for n in b.unit.architecture() or (0, 0)
)


def _register(b: Builder, group: cuda.Name, axis: str) -> Atom:
    return b.cast(_read(b, getattr(group, axis)), int64)


def _each_axis(b: Builder, ndim: Value, compute: Callable[[str], Atom]) -> Value:
    count = known_int(ndim, "the number of dimensions")
    if count not in (1, 2, 3):
        raise TypingError(f"a grid has 1, 2 or 3 dimensions, got {count}")
    values = [b.integer(compute(axis)) for axis in "xyz"[:count]]
    return values[0] if count == 1 else make_tuple(values)


@function(cuda.grid)
def _grid(b: Builder, ndim: Value) -> Value:
    def position(axis: str) -> Atom:
        start = b.mul(_register(b, cuda.blockIdx, axis), _register(b, cuda.blockDim, axis))
        return b.add(start, _register(b, cuda.threadIdx, axis))

    return _each_axis(b, ndim, position)


@function(cuda.gridsize)
def _gridsize(b: Builder, ndim: Value) -> Value:
    return _each_axis(
        b, ndim, lambda a: b.mul(_register(b, cuda.gridDim, a), _register(b, cuda.blockDim, a))
    )


# Memory spaces


def _is_chosen_at_launch(extent: Value) -> bool:
    if isinstance(extent.type, types.Constant):
        return extent.type.value is cuda.blockDim
    return extent.kind in "iu" and extent.known is None


def _declare(space: str, b: Builder, shape: Value, dtype: Value, alignment: Value = NONE) -> Value:
    element = known_dtype(dtype)
    parts = shape.items if isinstance(shape.type, types.Tuple) else [shape]
    if space == "shared" and any(map(_is_chosen_at_launch, parts)):
        raise NotConstant(
            "the shape of a shared array must be a constant, which cuda.blockDim and arguments are "
            "not. Use dynamic shared memory: cuda.shared.array(0, dtype), with the bytes given at "
            "launch as kernel[grid, block, stream, nbytes]. Or use cuda.block.size, which is one"
        )
    extents = [known_int(part, f"the shape of a {space} array") for part in parts]
    aligned = (
        element.alignment if alignment.type is types.none else known_int(alignment, "alignment")
    )
    if not 0 < aligned <= 4096 or aligned & (aligned - 1):
        raise ConstantValueError(f"alignment must be a power of two up to 4096, got {aligned}")
    if min(extents, default=0) < 0 or len(extents) > types.MAX_DIMENSIONS:
        raise TypingError(f"a {space} array cannot have the shape {tuple(extents)}")
    storage = ir.Storage(space, element, math.prod(extents), max(aligned, element.alignment))
    storage.place = b.function.source.frame(b.line)
    most = limits.LOCAL_BYTES if space == "local" else limits.shared_bytes(None)
    if storage.size > most:
        cure = "np.empty" if space == "local" else "global memory"
        raise TypingError(
            f"a {space} array holds at most {most} bytes, got {storage.size}: use {cure}"
        )
    atoms: list[Atom] = list(map(index, extents))
    if space == "shared" and extents == [0]:
        storage.space = "dynamic"
        size = b.cast(b.op(oc.DYNAMIC_SHARED_BYTES, int32), int64)
        atoms = [b.op(oc.FLOORDIV, int64, size, index(element.itemsize))]
    t = types.Array(element, len(atoms), "C")
    view = View(t, Const(CPointer(element), storage), tuple(atoms))
    return probes.declare(b, view, ArrayKind[space.upper()]).value


function(cuda.shared.array)(partial(_declare, "shared"))
function(cuda.local.array)(partial(_declare, "local"))


@function(cuda.const.array_like)
def _constant_memory(b: Builder, ndarray: Value) -> Value:
    storage = b.origin(View.of(ndarray).data)
    # An argument, or what does not fit, stays where it is, which gives the same results.
    if not isinstance(storage, ir.Storage) or storage.space != "global":
        return ndarray
    if b.unit.constant_bytes + storage.size <= _CONSTANT_MEMORY_BYTES:
        storage.space = "constant"
        b.unit.constant_bytes += storage.size
    return ndarray


def _hinted(name: str, b: Builder, array: Value, key: Value, *value: Value) -> Value:
    """Load or store with a hint to the caches."""
    if len(value) != name.startswith("st"):
        raise TypingError(
            f"{name} takes an array, an index{' and a value' * name.startswith('st')}"
        )
    view, pointer = indexing.element_pointer(b, array, key)
    t = view.type.dtype
    if not isinstance(t, types.Scalar) or t.itemsize > 8 or t.kind in "cSU":
        raise TypingError(f"{name} cannot take elements of type {t}")
    bits = types.from_dtype(f"u{t.itemsize}")
    pointer = b.op(oc.CAST, CPointer(bits), pointer)
    opcode = oc.cache_hint(name, bool(value))
    if value:
        memory.require_writable(view)
        b.emit(opcode, [], pointer, b.op(oc.BITCAST, bits, b.number(value[0], t)))
        return NONE
    return scalar(b.op(oc.BITCAST, t, b.op(opcode, bits, pointer)))


for _hint in "ldca ldcg ldcs ldlu ldcv stcg stcs stwb stwt".split():
    function(getattr(cuda, _hint))(partial(_hinted, _hint))


# Barriers and warps


def _mask(b: Builder, mask: Value) -> Atom:
    return b.cast(number(b, mask, "a mask", "iu").atom, uint32)


def _statement(opcode: Opcode, b: Builder) -> Value:
    b.emit(opcode, [])
    return NONE


def _barrier(opcode: Opcode, b: Builder, predicate: Value) -> Value:
    return scalar(b.op(opcode, int32, b.truth(predicate)))


for _stem in ("syncthreads", "threadfence", "threadfence_block", "threadfence_system"):
    function(getattr(cuda, _stem))(partial(_statement, oc.COLLECTIVES[_stem]))
for _stem in ("syncthreads_count", "syncthreads_and", "syncthreads_or"):
    function(getattr(cuda, _stem))(partial(_barrier, oc.COLLECTIVES[_stem]))

function(cuda.cg.this_grid)(lambda b: bundle(cuda.cg))
method(cuda.cg, "sync")(lambda b, grid: _statement(oc.GRID_SYNC, b))


function(cuda.activemask)(lambda b: scalar(b.op(oc.COLLECTIVES["activemask"], uint32)))
function(cuda.lanemask_lt)(lambda b: scalar(b.op(oc.LANEMASK_LT, uint32)))


@function(cuda.syncwarp)
def _syncwarp(b: Builder, mask: Value | None = None) -> Value:
    b.emit(oc.COLLECTIVES["syncwarp"], [], _mask(b, mask) if mask else Const(uint32, uint32.maxval))
    return NONE


@function(cuda.nanosleep)
def _nanosleep(b: Builder, ns: Value) -> Value:
    b.emit(oc.COLLECTIVES["nanosleep"], [], b.number(ns, uint32))
    return NONE


def shuffle(b: Builder, name: str, mask: Value, value: Value, lane: Value) -> Value:
    opcode = oc.COLLECTIVES[name]
    members, other = _mask(b, mask), b.cast(b.as_index(lane, "a lane"), int32)

    def move(atom: Atom) -> Atom:
        t = atom.type
        if t.kind == "c":
            return b.op(oc.COMPLEX, t, *map(move, b.parts(atom)))
        wide = t if t.itemsize >= 4 else t._computes_in if t.kind == "f" else int32
        return b.cast(b.op(opcode, wide, members, b.cast(atom, wide), other), t)

    value = number(b, value, name)
    return Value(value.type, (move(value.atom),))


function(cuda.shfl_sync)(
    lambda b, mask, value, src_lane: shuffle(b, "shfl_sync", mask, value, src_lane)
)
function(cuda.shfl_up_sync)(
    lambda b, mask, value, delta: shuffle(b, "shfl_up_sync", mask, value, delta)
)
function(cuda.shfl_down_sync)(
    lambda b, mask, value, delta: shuffle(b, "shfl_down_sync", mask, value, delta)
)
function(cuda.shfl_xor_sync)(
    lambda b, mask, value, lane_mask: shuffle(b, "shfl_xor_sync", mask, value, lane_mask)
)


def _vote(name: str, t: types.Scalar, b: Builder, mask: Value, predicate: Value) -> Value:
    return scalar(b.op(oc.COLLECTIVES[name], t, _mask(b, mask), b.truth(predicate)))


function(cuda.all_sync)(partial(_vote, "all_sync", boolean))
function(cuda.any_sync)(partial(_vote, "any_sync", boolean))
function(cuda.eq_sync)(partial(_vote, "uni_sync", boolean))
function(cuda.ballot_sync)(partial(_vote, "ballot_sync", int32))


def _bits(b: Builder, value: Value, name: str, kinds: str = "biu") -> Atom:
    """Return the value's bits, with zeros above them, as a uint32 or a uint64."""
    value = number(b, value, name, kinds)
    t = value.type
    same_size = types.from_dtype(f"u{t.itemsize}")
    atom = b.op(oc.BITCAST if t.kind == "f" else oc.CAST, same_size, value.atom)
    return b.cast(atom, uint64 if t.itemsize == 8 else uint32)


@function(cuda.match_any_sync)
def _match_any(b: Builder, mask: Value, value: Value) -> Value:
    return scalar(
        b.op(
            oc.COLLECTIVES["match_any_sync"],
            int32,
            _mask(b, mask),
            _bits(b, value, "match_any_sync", "biuf"),
        )
    )


@function(cuda.match_all_sync)
def _match_all(b: Builder, mask: Value, value: Value) -> Value:
    lanes, same = ir.Slot(int32), ir.Slot(int32)
    b.emit(oc.MATCH_ALL, [lanes, same], _mask(b, mask), _bits(b, value, "match_all_sync", "biuf"))
    return make_tuple([scalar(lanes), scalar(b.cast(same, boolean))])


# Bits


def _bit_function(name: str, b: Builder, x: Value) -> Value:
    x = number(b, x, name, "biu")
    x = b.convert(x, types.int8) if x.kind == "b" else x
    if name == "brev" and x.type.strong is not uint64:
        x = b.convert(x, uint32)  # as in numba, where brev(i) >> (32 - bits) reverses an index
    bits, t = _bits(b, x, name), x.type.strong
    opcode = oc.bit_function(name, t.bitwidth)
    if name == "brev":
        return scalar(b.op(opcode, t, bits))
    count = b.op(opcode, int32, bits)
    if isinstance(x.type, numbers.Widened):
        t = numbers.WITH_LITERAL
    return b.convert(scalar(count), uint32 if name == "ffs" else t)


for _stem in ("popc", "clz", "ffs", "brev"):
    function(getattr(cuda, _stem))(partial(_bit_function, _stem))


@method(types.Scalar, "bit_count")
def _bit_count(b: Builder, x: Value) -> Value:
    return b.convert(_bit_function("popc", b, absolute(b, x)), x.type)


@function(cuda.selp)
def _selp(b: Builder, test: Value, x: Value, y: Value, /) -> Value:
    x, y = number(b, x, "selp"), number(b, y, "selp")
    t = join_values([x, y])
    if not isinstance(t, types.Scalar):
        raise TypingError(f"selp has no common type for {x.type} and {y.type}")
    return Value(t, (b.select(b.truth(test), b.number(x, t, True), b.number(y, t, True)),))
