"""``x @ y``: on the quickest path that the architecture and the operands allow."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler.cpp.literals import c_type
from cuda.core.jit._compiler.ir import Atom
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import rule
from cuda.core.jit._compiler.lowering.values import Value
from cuda.core.jit.errors import TypingError
from cuda.core.jit.tiles import _instructions as instructions
from cuda.core.jit.tiles import _steps as steps
from cuda.core.jit.tiles._instructions import PTX_TYPES, STEP_BYTES
from cuda.core.jit.tiles._steps import Machine, Path, Room, Step
from cuda.core.jit.tiles._types import (
    STRIP,
    Held,
    Staged,
    Tile,
    flipped,
    in_registers,
    nearest,
    require_room,
    tile_type,
)
from cuda.core.jit.types import Scalar, Type, float32, float64, int32

_FLOAT8 = {types.float8_e4m3fn, types.float8_e5m2}
_GROUP_WARPS, _MOST_GROUP_COLUMNS = 4, 256


def tf32(b: Builder, tile: Value) -> Value:
    t = tile_type(tile, "tiles.tf32")
    if t.dtype is not float32:
        raise TypingError(f"tiles.tf32 takes a tile of float32, got {t}: use .astype(float32)")
    return Value(t.copy(is_tf32=True), tile.atoms)


def _total_type(x: Tile, y: Tile) -> Scalar:
    pair = {x.dtype, y.dtype}
    if pair <= {types.int8, types.uint8}:
        return int32
    if pair <= _FLOAT8 or (len(pair) == 1 and x.dtype in PTX_TYPES and x.is_tf32 == y.is_tf32):
        return float32
    if pair == {float64}:
        return float64
    raise TypingError(
        f"cannot multiply {x} by {y}: both must be float16, bfloat16, float8, tf32, float32, "
        "float64 or 8-bit integers. Use .astype() or tiles.tf32()"
    )


def _require_shapes(x: Tile, y: Tile) -> None:
    (height, depth), (other, width) = x.shape, y.shape
    if depth != other:
        raise TypingError(
            f"cannot multiply {x} by {y}: the first has {depth} columns, the second {other} rows"
        )
    multiples = STRIP, max(STEP_BYTES // x.dtype.itemsize, 8), 8
    m, k, n = map(nearest, (height, depth, width), multiples)
    if (m, k, n) != (height, depth, width):
        raise TypingError(
            f"cannot multiply {x} by {y}: M, K and N must be multiples of {multiples}. The nearest "
            f"shapes that work are {(m, k)} and {(k, n)}"
        )


class _Operand(NamedTuple):
    """An operand as the instructions get it: in registers if `staged` is None."""

    text: str
    staged: Staged | None
    is_k_major: bool = True
    is_scratch: bool = False


def _operand(t: Tile, position: int, can_be_held: bool, scratch: str) -> _Operand:
    # K is the left operand's second axis, and the right one's first.
    is_k_major = t.is_flipped == bool(position)
    if isinstance(t.stored, Staged):
        return _Operand(f"cc_as_operand<{int(is_k_major)}>({{{position}}})", t.stored, is_k_major)
    if can_be_held and is_k_major and t.dtype.itemsize == 2:
        return _Operand(f"cc_as_held({{{position}}})", None)
    text = f"cc_as_operand<1>(cc_stage<{int(not is_k_major)}>({{{position}}}, {scratch}))"
    return _Operand(text, Staged(t.dtype, flipped(t.stored.shape, not is_k_major)), True, True)


def _has_tensor_cores(machine: Machine, x: Tile) -> bool:
    if machine.path is Path.LOOPS or x.dtype not in PTX_TYPES:
        return False
    if x.dtype in _FLOAT8:
        return machine.architecture is not None and machine.architecture >= (8, 9)
    return x.dtype is not float32 or x.is_tf32


def _suits_group(total: Held, operands: list[_Operand], size: int) -> bool:
    width = total.shape[1]
    if total.is_ragged or total.warps % _GROUP_WARPS or width > _MOST_GROUP_COLUMNS:
        return False
    if total.dtype is int32 and width > 24 and width % 16:
        return False
    # Only 16-bit numbers can be transposed on their way, and no unswizzled layout is used.
    return all(
        x.staged is None or (x.staged.span >= 32 and (x.is_k_major or size == 2)) for x in operands
    )


def _widening(t: Tile, total: Scalar) -> str:
    function = "cc_tf32" if t.is_tf32 else t.dtype._format.conversions[1] or c_type(total)
    return f"[]({c_type(t.dtype)} x) {{{{ return {function}(x); }}}}"


@dataclass(eq=False)
class Product:
    """The plan of a product. Its step takes the operands, any scratch memory, and any addend.

    One that `is_async` has only been started when its step ends.
    """

    operands: list[_Operand]
    call: str  # in which $adds stands for whether there is an addend
    needs: list[str]
    total: Held
    size: int  # of an operand's elements
    is_group: bool
    addend: int | None = None  # its position among the step's operands

    @property
    def uses_scratch(self) -> bool:
        return any(operand.is_scratch for operand in self.operands)

    @property
    def is_async(self) -> bool:
        return self.is_group and not self.uses_scratch

    def text(self) -> str:
        # A total that starts undefined costs no instructions, and wgmma need not read it.
        start = "" if self.is_group else " = {{}}"
        start = start if self.addend is None else f" = {{{self.addend}}}"
        lines = [f"{self.total} total{start}"]
        lines += [f"const auto {n} = {x.text}" for n, x in zip("ab", self.operands, strict=True)]
        call = self.call.replace("$adds", str(int(self.addend is not None)))
        if self.uses_scratch:
            settle = ["cc_settle(total)"] if self.is_group else []
            lines += ["cc_tile_sync()", call, *settle, "cc_tile_sync()"]
        else:
            lines += [call] if self.is_group else [call, "cc_proxy_fence()"]
        return f"{{{{ {'; '.join(lines)}; {{out0}} = total; }}}}"


def _plan(machine: Machine, x: Tile, y: Tile, total: Held) -> Product:
    is_tensor = _has_tensor_cores(machine, x)
    left = _operand(x, 0, is_tensor, "{2}")
    taken = left.staged.size if left.staged and left.is_scratch else 0
    operands = [left, right := _operand(y, 1, False, f"{{2}} + {taken}")]
    depth, size = x.shape[1], x.dtype.itemsize
    if not is_tensor:
        widenings = ", ".join(_widening(t, total.dtype) for t in (x, y))
        call = f"cc_loop_product<{depth}>(total, a, b, {widenings})"
        return Product(operands, call, [], total, size, False)
    count = depth * size // STEP_BYTES
    is_group = machine.path is Path.GROUP and _suits_group(total, operands, size)
    if is_group:
        major = left.is_k_major if left.staged else None
        made = instructions.group_product(x.dtype, y.dtype, total.shape[1], major, right.is_k_major)
        call = f"cc_group_product<{made.name}, {count}, $adds>(total, a, b)"
    else:
        made = instructions.warp_product(x.dtype, y.dtype)
        call = f"cc_warp_product<{made.name}, {count}>(total, a, b)"
    return Product(operands, call, ["products.h", made.definition], total, size, is_group)


def _emit(b: Builder, plan: Product, args: list[Atom]) -> Value:
    step = Step(plan.text, needs=plan.needs, plan=plan)
    total = steps.emit(b, "product", step, plan.total, *args)
    return Value(Tile(plan.total, plan.total.warps), (total,))


def _multiply(b: Builder, x: Value, y: Value, /) -> Value:
    left, right = tile_type(x, "@ with a tile"), tile_type(y, "@ with a tile")
    dtype, machine = _total_type(left, right), steps.machine(b)
    _require_shapes(left, right)
    total: Any = in_registers(dtype, (left.shape[0], right.shape[1]), machine.warps).stored
    require_room(total)
    plan, args = _plan(machine, left, right, total), [x.atom, y.atom]
    if plan.uses_scratch:
        tiles = [x.staged for x in plan.operands if x.staged and x.is_scratch]
        args.append(steps.room(b, Room(tiles)))
    return _emit(b, plan, args)


def _accumulate(b: Builder, x: Value, y: Value, /) -> Any:
    """Lower the sum of a tile and the product that was just built as one step.

    The product alone is then unread, and the scheduler drops it.
    """
    last = b.block[-1] if b.block else None
    plan = last and steps.plan_of(last, Product)
    if not last or not plan or plan.addend is not None:
        return NotImplemented
    plain = Tile(plan.total, plan.total.warps)
    for product, addend in ((y, x), (x, y)):
        is_last = last.dests == [product.atom] and addend.atom is not product.atom
        if is_last and product.type is plain and addend.type is plain:
            return _emit(b, replace(plan, addend=len(last.args)), [*last.args, addend.atom])
    return NotImplemented


def register_operators() -> None:
    """These must be newer than the elementwise rules."""
    for classes in ([Tile], [Type, Tile]):
        rule(operator.matmul, np.matmul, np.dot, on=classes)(_multiply)
    rule(operator.add, on=[Tile, Tile])(_accumulate)
