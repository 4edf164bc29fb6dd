"""Writes the tensor cores' instructions, whose operands are too many for a template."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from cuda.core.jit import types
from cuda.core.jit.types import Scalar

#: What PTX calls each type that the tensor cores take.
PTX_TYPES: dict[Scalar, str] = {
    types.float16: "f16",
    types.bfloat16: "bf16",
    types.float32: "tf32",
    types.float8_e4m3fn: "e4m3",
    types.float8_e5m2: "e5m2",
    types.int8: "s8",
    types.uint8: "u8",
}
#: An instruction sums over this many bytes of each operand.
STEP_BYTES = 32


class Instruction(NamedTuple):
    """A C++ struct whose ``run`` is one instruction."""

    name: str
    definition: str


def _registers(numbers: Iterable[int]) -> str:
    return "{" + ", ".join(f"%{n}" for n in numbers) + "}"


def _operands(constraint: str, name: str, count: int) -> str:
    return ", ".join(f'"{constraint}"({name}[{i}])' for i in range(count))


def _total(t: Scalar) -> tuple[str, str, str]:
    """Return the accumulators' type in C++ and in PTX, and their constraint."""
    return ("f32", "f32", "+f") if t.kind == "f" else ("i32", "s32", "+r")


def _struct(name: str, parameters: str, statement: str) -> Instruction:
    body = f"static cc_inline void run({parameters}) {{\n  {statement}\n}}"
    return Instruction(name, f"struct {name} {{ {body} }};\n")


def warp_product(left: Scalar, right: Scalar) -> Instruction:
    """Return the mma.sync that adds to 16 x 8 accumulators."""
    (c_name, total, constraint), a, b = _total(left), PTX_TYPES[left], PTX_TYPES[right]
    name = f"mma.sync.aligned.m16n8k{STEP_BYTES // left.itemsize}.row.col.{total}.{a}.{b}.{total}"
    d = _registers(range(4))
    sources = f"{_registers(range(4, 8))}, {_registers(range(8, 10))}, {d}"
    operands = (
        f"{_operands(constraint, 'd', 4)} : {_operands('r', 'a', 4)}, {_operands('r', 'b', 2)}"
    )
    statement = f'asm volatile("{name} {d}, {sources};" : {operands});'
    if left.kind == "f" and left.itemsize == 1:
        # For sm_90, CUDA 12.4 builds this from two of float16, and writes the result before it
        # reads the addend. So there they get different registers.
        moves = " ".join(f"mov.f32 %{n}, sum{n};" for n in range(4))
        apart = f"{{ .reg .f32 sum<4>; {name} {{sum0, sum1, sum2, sum3}}, {sources}; {moves} }}"
        statement = (
            "#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 4\n"
            f'  asm volatile("{apart}" : {operands});\n#else\n  {statement}\n#endif'
        )
    return _struct(f"cc_mma_{a}_{b}", f"{c_name}* d, const u32* a, const u32* b", statement)


def group_product(
    left: Scalar, right: Scalar, width: int, left_k_major: bool | None, right_k_major: bool
) -> Instruction:
    """Return the wgmma for 64 x `width` accumulators. None means that `left` is in registers."""
    (c_name, total, constraint), a, b = _total(left), PTX_TYPES[left], PTX_TYPES[right]
    count = width // 2
    if left_k_major is None:
        parameter, inputs, after = "const u32* a", _operands("r", "a", 4), count + 4
        operand, majors = _registers(range(count, after)), [right_k_major]
    else:
        parameter, inputs, after = "u64 a", '"l"(a)', count + 1
        operand, majors = f"%{count}", [left_k_major, right_k_major]
    flips = [str(int(not k_major)) for k_major in majors]
    signs = ["1", "1"] if left.kind == "f" else []
    immediates = ", ".join(["p", *signs, *(flips if left.itemsize == 2 else [])])
    text = (
        f"{{ .reg .pred p; setp.ne.b32 p, %{after + 1}, 0; wgmma.mma_async.sync.aligned."
        f"m64n{width}k{STEP_BYTES // left.itemsize}.{total}.{a}.{b} "
        f"{_registers(range(count))}, {operand}, %{after}, {immediates}; }}"
    )
    outputs = _operands(constraint, "d", count)
    return _struct(
        f"cc_wgmma_{a}_{b}_{width}_{''.join(flips)}",
        f"{c_name}* d, {parameter}, u64 b, i32 adds",
        f'asm volatile("{text}" : {outputs} : {inputs}, "l"(b), "r"(adds));',
    )
