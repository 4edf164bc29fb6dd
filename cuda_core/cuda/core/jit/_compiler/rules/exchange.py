"""Passing a whole value between threads, number by number, as collectives do."""

from __future__ import annotations

from collections import Counter
from functools import partial

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import Atom, Const
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import rule
from cuda.core.jit._compiler.lowering.structs import (
    ObjectType,
    contents,
    from_contents,
    types_within,
)
from cuda.core.jit._compiler.lowering.values import NONE, Value, bundle, machine_types, scalar
from cuda.core.jit._compiler.rules import device
from cuda.core.jit._language import Name
from cuda.core.jit.errors import TypingError

WARP, MAX_BLOCK = 32, 1024

from_lane = Name("from_lane", "from_lane(mask, value, lane): that lane's value.")
from_below = Name("from_below", "from_below(mask, value, delta): a lower lane's value.")
from_across = Name("from_across", "from_across(mask, value, bits): that of lane ^ bits.")
from_thread = Name("from_thread", "from_thread(value, rank, source): that thread's value.")
own = Name("own", "own(value): the value, with new copies of the structs that can be written.")
table_for = Name("table_for", "table_for(value): shared memory for a warp of such values.")
put = Name("put", "put(table, row, value): store a value in a table.")
get = Name("get", "get(table, row): load a value from a table.")


def require_numbers(value: Value, what: str) -> None:
    """Refuse a value that refers to memory, which may be one thread's own."""
    parts = (part for t in types_within(value.type) for part in machine_types(t))
    if not all(isinstance(part, types.Scalar | ObjectType) for part in parts):
        raise TypingError(
            f"{what} passes values between threads, and {value.type} refers to memory: give it "
            "the elements, or an index"
        )


@rule(own)
def _own(b: Builder, value: Value) -> Value:
    if not any(isinstance(atom.type, ObjectType) for atom in value.atoms):
        return value
    return from_contents(b, value.type, iter(contents(b, value)))


def _shuffle(name: str, b: Builder, mask: Value, value: Value, lane: Value) -> Value:
    require_numbers(value, "a collective")
    moved = [device.shuffle(b, name, mask, scalar(atom), lane).atom for atom in contents(b, value)]
    return from_contents(b, value.type, iter(moved))


rule(from_lane)(partial(_shuffle, "shfl_sync"))
rule(from_below)(partial(_shuffle, "shfl_up_sync"))
rule(from_across)(partial(_shuffle, "shfl_xor_sync"))


def _column(t: types.Scalar, rows: int) -> Const:
    return Const(types.CPointer(t), ir.Storage("shared", t, rows, t.alignment))


@rule(table_for)
def _table_for(b: Builder, value: Value) -> Value:
    require_numbers(value, "a collective")
    columns = [_column(atom.type, MAX_BLOCK // WARP) for atom in contents(b, value)]
    return bundle(value.type, *map(scalar, columns))


def _row_type(table: Value) -> types.Type:
    if not isinstance(t := getattr(table.type, "tag", None), types.Type):
        raise TypingError(f"expected what table_for gives, got {table.type}")
    return t


@rule(put)
def _put(b: Builder, table: Value, row: Value, value: Value) -> Value:
    atoms = contents(b, b.convert(value, _row_type(table)))
    for column, atom in zip(table.atoms, atoms, strict=True):
        b.emit(oc.STORE, [], column, b.as_index(row), atom)
    return NONE


@rule(get)
def _get(b: Builder, table: Value, row: Value) -> Value:
    t = _row_type(table)
    atoms = [b.op(oc.LOAD, column.type.dtype, column, b.as_index(row)) for column in table.atoms]
    return from_contents(b, t, iter(atoms))


def _scratch(b: Builder, t: types.Scalar) -> Atom:
    """Return the kernel's one column of this type. Shared memory belongs to one function."""
    return b.outline("scratch", t, partial(_column, t, MAX_BLOCK), [], is_long=False)[0]


@rule(from_thread)
def _from_thread(b: Builder, value: Value, rank: Value, source: Value) -> Value:
    """Numbers of one type take turns, so that a large value needs no more room than a small."""
    require_numbers(value, "a collective")
    taken: Counter[types.Scalar] = Counter()
    turns: dict[int, list[int]] = {}
    atoms = contents(b, value)
    for position, atom in enumerate(atoms):
        turns.setdefault(taken[atom.type], []).append(position)
        taken[atom.type] += 1
    scratch = {t: _scratch(b, t) for t in taken}
    for turn in turns.values():
        for i in turn:
            b.emit(oc.STORE, [], scratch[atoms[i].type], b.as_index(rank), atoms[i])
        b.emit(oc.COLLECTIVES["syncthreads"], [])
        for i in turn:
            atoms[i] = b.op(oc.LOAD, atoms[i].type, scratch[atoms[i].type], b.as_index(source))
        b.emit(oc.COLLECTIVES["syncthreads"], [])
    return from_contents(b, value.type, iter(atoms))
