"""Kernels as a user annotates them. This passes ``mypy --strict``, and runs."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, assert_type

import numpy as np
import numpy.typing as npt

from cuda.core import jit as cuda
from cuda.core.jit import bf16, float32, libdevice, random, tiles, void

T = TypeVar("T")
Floats = cuda.Array[float]


@dataclass
class Scaled:
    values: Floats
    factor: float


@cuda.jit(device=True, inline=True)
def either(first: bool, a: T, b: T) -> T:
    return a if first else b


@cuda.jit("f8(f8, f8)", device=True)
def larger(a: float, b: float) -> float:
    return max(a, b)


@cuda.jit
def norm(row: Floats) -> float:
    return math.sqrt(sum(x * x for x in row))


@cuda.jit(fastmath=True, launch_bounds=64)
def saxpy(a: float, x: Floats, y: Floats, repeat: cuda.Const[int] = 1) -> None:
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        for _ in cuda.literal_unroll(range(repeat)):
            y[i] += a * x[i]


@cuda.jit(void(float32[:, ::1], float32[:]))
def row_norms(matrix: Floats, out: Floats) -> None:
    row, column = cuda.grid(2)
    if column == 0 and row < matrix.shape[0]:
        out[row] = either(row >= 0, norm(matrix[row, :]), 0.0)


@cuda.jit
def statistics(x: Scaled, counts: cuda.Array[int], out: npt.NDArray[np.float64]) -> None:
    t = cuda.threadIdx.x
    tile = cuda.shared.array(32, cuda.float32)
    tile[t] = float32(x.values[t] * x.factor)
    cuda.syncthreads()
    cuda.atomic.add(counts, cuda.popc(t) % 2, 1)
    total = tile[t]
    for delta in (16, 8, 4, 2, 1):
        total += cuda.shfl_xor_sync(0xFFFFFFFF, total, delta)
    most = cuda.block.reduce(tile[t], larger)
    rank = cuda.warp.scan(1, operator.add, exclusive=True)
    least, _ = cuda.block.sort((tile[t], t), key=lambda pair: pair[0])
    v = cuda.float32x4(cuda.load_vector(tile, 0, 4)) * 2 + cuda.float4(1, 1, 1, 1)
    if rank == 0:
        cuda.store_vector(out, 0, (total, most))
        out[2:] = least, v.y, libdevice.frexp(8.0)[1], bf16.hadd(1.0, 2.0)


@cuda.jit
def sample(image: cuda.Texture[float], states: cuda.Array, out: cuda.Surface) -> None:
    x = cuda.grid(1)
    noise = random.xoroshiro128p_uniform_float32(states, x)
    out.write(image.fetch(x + 0.5) + math.floor(noise), x % out.width)


def softmax(scores: cuda.Tile) -> cuda.Tile:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / tiles.sum(weights, axis=1)


@cuda.autotune({"K": [16, 32]})
@cuda.jit
def attend(a: Floats, b: Floats, c: Floats, K: cuda.Const[int]) -> None:
    for top, left in tiles.over(c, (64, 64)):
        sums = tiles.zeros((64, 64), np.float32)
        for x, y in tiles.stream(tiles.rows(a, top, (64, K)), tiles.columns(b, left, (K, 64))):
            sums += x @ y.astype(a.dtype)
        sums = np.maximum(sums, 0)
        tiles.store(c, (top, left), softmax(tiles.where(sums > 1, 2 * sums.T, -math.inf)))


@cuda.vectorize(["f8(f8, f8)"])
def add(a: float, b: float) -> float:
    return a + b


@cuda.guvectorize(["void(f8[:], f8[:])"], "(n)->()")
def total(row: Floats, out: Floats) -> None:
    out[0] = row.sum()


def types_in_a_kernel(a: Floats, op: Callable[[int, int], int]) -> None:
    assert_type(cuda.grid(3), tuple[int, int, int])
    assert_type(cuda.blockDim.z + cuda.laneid + cuda.block.size, int)
    assert_type(cuda.local.array((2, 2), np.int32)[0, 1], int)
    assert_type(cuda.shared.array(0, cuda.bfloat16)[1:], Floats)
    assert_type(cuda.atomic.max(a, (0, 1), 2), float)
    assert_type(cuda.load_vector(a, 0), tuple[float, ...])
    assert_type(cuda.block.scan(1, op), int)
    assert_type(cuda.uint8(2.5), int)
    assert_type(cuda.int32x2(1, 2).y, int)
    assert_type(2 * cuda.float2(1, 2) * 2 - cuda.float2(1, 2), cuda.float32x2)
    assert_type(cuda.fp16.hlt(1.0, 2.0), bool)
    assert_type(libdevice.sincosf(1.0), tuple[float, float])
    assert_type(either(True, "a", "b"), str)
    assert_type((a * 2 + a).T.sum(axis=0), Floats)
    assert_type(len(a), int)
    for pair in enumerate(a):
        assert_type(pair, tuple[int, float])
    a[:] = np.sqrt(a) + np.sum(a) + np.dot(a, a)


class Tensor:
    """What matters of PyTorch's class."""

    def size(self) -> tuple[int, ...]:
        return (0,)

    def __len__(self) -> int:
        return 0

    def __iter__(self) -> Any: ...
    def __array__(self, dtype: Any = None) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]:
        return 2, 0


def arrays_of_any_library(
    tensor: Tensor,
    row: np.ndarray[tuple[int], np.dtype[np.float32]],
    matrix: np.ndarray[tuple[int, int], np.dtype[np.float16]],
) -> None:
    saxpy[1, 1](1, tensor, row)
    saxpy[1, 1](1, matrix, cuda.mapped_array(1))


def main() -> None:
    host = np.arange(32, dtype=np.float32)
    y = cuda.to_device(np.zeros_like(host))
    saxpy[1, 32](2.0, host, y)
    saxpy[(1, 1), [32], cuda.default_stream(), 0](1, x=cuda.to_device(host), y=y, repeat=2)
    saxpy.forall(32)(float32(1), host, y)
    assert (y.copy_to_host() == 5 * host).all()

    norms = cuda.device_array(1, np.float32)
    row_norms[1, (2, 2)](np.array([[3, 4]], np.float32), norms)
    assert norms[0] == 5

    counts, out = np.zeros(2, np.int32), np.zeros(6)
    statistics[1, 32](Scaled(host, 2.0), counts, out)
    assert counts.tolist() == [16, 16] and out.tolist() == [992, 62, 0, 5, 4, 3]

    surface = cuda.to_surface(np.zeros_like(host))
    sample[1, 32](cuda.to_texture(host), random.create_xoroshiro128p_states(32, seed=1), surface)
    assert (surface.copy_to_host() == host).all()
    assert total(add(np.ones((2, 3)), 1.0)).tolist() == [6, 6]


if __name__ == "__main__":
    main()
