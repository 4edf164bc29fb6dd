"""The kernel that copies between any two layouts."""

from __future__ import annotations

import ctypes
import functools
import math
from typing import Any, NamedTuple

from cuda.core._exchange.strides import Ints, dense_strides
from cuda.core._kernel import Kernel
from cuda.core._launch.config import LaunchConfig
from cuda.core._launch.launch import launch
from cuda.core._memory.buffer import Buffer
from cuda.core._stream import stream_context, stream_handle
from cuda.core._utils.checks import as_address
from cuda.core.typing import IsStreamType

_BLOCK, _MAX_GRID = 256, 1 << 16
_WORDS = {1: "char", 2: "short", 4: "int", 8: "long long", 16: "int4"}
_SOURCE = """
struct Axes { long long extent[RANK], to[RANK], from[RANK]; };

extern "C" __global__ void strided_copy(char* to, const char* from, INDEX count, Axes axes) {
    for (INDEX i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        long long target = 0, source = 0;
        INDEX rest = i;
        #pragma unroll
        for (int axis = RANK - 1; axis >= 0; --axis) {
            INDEX extent = axes.extent[axis], at = axis ? rest % extent : rest;
            target += (long long)at * axes.to[axis];
            source += (long long)at * axes.from[axis];
            rest /= extent;
        }
        *(WORD*)(to + target) = *(const WORD*)(from + source);
    }
}
"""


class Side(NamedTuple):
    """One end of a copy, as an array of bytes whose last axis runs through an element."""

    address: int
    shape: Ints
    steps: Ints
    owner: object = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def packed(self, address: int, owner: object) -> Side:
        """Return a side of the same shape, with no gaps."""
        return Side(address, self.shape, dense_strides(self.shape, 1), owner)

    @property
    def is_packed(self) -> bool:
        return self.steps == dense_strides(self.shape, 1)

    def pointer(self) -> Any:
        """Return the address; if it has an owner, as a Buffer, which a capture keeps alive."""
        if self.owner is None:
            return self.address
        return Buffer.from_handle(self.address, self.size, owner=self.owner)


def sides(
    dst: int, dst_strides: Ints, src: int, src_strides: Ints, shape: Ints, itemsize: int
) -> tuple[Side, Side]:
    """Order the axes as the destination's lie in memory, and merge those that both allow."""
    axes = []
    for extent, a, b in zip(shape, dst_strides, src_strides, strict=True):
        if a < 0:
            dst, src, a, b = dst + (extent - 1) * a, src + (extent - 1) * b, -a, -b
        if extent > 1:
            axes.append((a, b, extent))
    merged = [(1, 1, itemsize)]
    for a, b, extent in sorted(axes):
        inner_a, inner_b, inner = merged[-1]
        if (a, b) == (inner_a * inner, inner_b * inner):
            merged[-1] = inner_a, inner_b, inner * extent
        else:
            merged.append((a, b, extent))
    dst_steps, src_steps, extents = zip(*reversed(merged), strict=True)
    return Side(dst, extents, dst_steps), Side(src, extents, src_steps)


@functools.cache
def _kernel(device: int, word: int, rank: int, is_large: bool) -> Kernel:
    # The JIT imports this module, and loads the toolchain only when it compiles.
    from cuda.core._program import Program
    from cuda.core._toolchain import arch

    index = "unsigned long long" if is_large else "unsigned"
    source = f"using WORD = {_WORDS[word]}; using INDEX = {index}; constexpr int RANK = {rank};"
    program = Program(source + _SOURCE, "c++", {"arch": arch.of_device(device), "minimal": True})
    return program.compile("cubin").get_kernel("strided_copy")


def launch_copy(dst: Side, src: Side, stream: IsStreamType) -> None:
    """Copy between sides that do not overlap, in the widest words that both allow."""
    *outer, run = dst.shape
    word = math.gcd(16, run, dst.address, src.address, *dst.steps[:-1], *src.steps[:-1])
    columns = [outer, list(dst.steps[:-1]), list(src.steps[:-1])]
    if run > word or not outer:
        for column, value in zip(columns, (run // word, word, word), strict=True):
            column.append(value)
    count, rank = dst.size // word, len(outer)
    axes = (ctypes.c_longlong * (3 * rank))(*(value for column in columns for value in column))
    device = stream_context(stream_handle(stream)).device
    config = LaunchConfig(grid=min(-(-count // _BLOCK), _MAX_GRID), block=_BLOCK)
    kernel = _kernel(device, word, rank, count >= 2**31)
    launch(stream, config, kernel, dst.pointer(), src.pointer(), count, axes)


def copy_strided(
    dst: int,
    dst_strides: Ints,
    src: int,
    src_strides: Ints,
    shape: Ints,
    itemsize: int,
    *,
    stream: IsStreamType,
) -> None:
    """Queue one kernel that copies elements of `itemsize` bytes from one layout to another.

    `dst` and `src` are the addresses of the first elements, and strides are in bytes. This is for
    an array library that knows its memory: the stream's device must reach both arrays, they must
    not overlap, and they must outlive the copy and any graph that captures it.
    `StridedMemoryView.copy_from` sees to all of that.
    """
    dst, src = as_address(dst, "dst"), as_address(src, "src")
    if not len(shape) == len(dst_strides) == len(src_strides):
        raise ValueError(
            f"the shape {shape} and the strides {dst_strides} and {src_strides} differ in length"
        )
    if min((itemsize, *shape)) < 0:
        raise ValueError(f"no extent or itemsize may be negative, got {shape} and {itemsize}")
    if itemsize and all(shape):
        launch_copy(*sides(dst, dst_strides, src, src_strides, shape, itemsize), stream)
