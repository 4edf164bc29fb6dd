"""Products against float64, at odd sizes, strides and alignments, on every path."""

import os
from typing import NamedTuple

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2

from cuda.core import jit as cuda
from cuda.core.jit import tiles
from support.tiles import Placed, assert_product, exact, random, run

STRIDED = ["padded", "shifted", "spaced", "reversed"]


class Case(NamedTuple):
    left: type
    right: type
    result: type
    orders: str  # of the three arrays: C, F, or A for each way of being strided
    shape: tuple[int, int, int]  # M, N, K
    threads: int
    stages: int | None = None
    is_tf32: bool = False
    held: tuple[bool, bool] = (False, False)  # which operands go through registers


def product_kernel(case):
    (M, N, K), stages, is_tf32, (hold_x, hold_y) = case.shape, case.stages, case.is_tf32, case.held
    summed = {"i": np.int32}.get(np.dtype(case.result).kind, np.float32)
    summed = np.float64 if case.left is np.float64 else summed

    @cuda.jit
    def product(a, b, c):
        for top, left in tiles.over(c, (M, N)):
            total = tiles.zeros((M, N), summed)
            sources = tiles.rows(a, top, (M, K)), tiles.columns(b, left, (K, N))
            for x, y in tiles.stream(*sources, stages=stages):
                first, second = +x if hold_x else x, +y if hold_y else y
                if is_tf32:
                    total += tiles.tf32(first) @ tiles.tf32(second)
                else:
                    total += first @ second
            tiles.store(c, (top, left), total)

    return product


def check(case, seed):
    rng, kernel, (M, N, K) = np.random.default_rng(seed), product_kernel(case), case.shape
    # Sizes that the copy engine takes, and then any.
    sizes = [
        (M + 16, N + 16, 5 * K + 16),
        (M + 3, N - 3, K + 5),
        (3, N + 1, 2 * K - 1),
        (2, 2, 7 * K),
    ]
    for turn, (m, n, k) in enumerate(sizes):
        a, b = random(rng, (m, k), case.left), random(rng, (k, n), case.right)
        hows = [STRIDED[turn and rng.integers(4)] if x == "A" else x for x in case.orders]
        arrays = list(map(Placed, (a, b, np.zeros((m, n), case.result)), hows))
        run(kernel, 3 - turn % 3, case.threads, *arrays)
        assert_product(arrays[2].fetch(), exact(a, case.is_tf32), exact(b, case.is_tf32))


CASES = {
    "bfloat16": Case(bfloat16, bfloat16, bfloat16, "AAA", (128, 128, 64), 256),
    "float16": Case(np.float16, np.float16, np.float32, "FFC", (128, 24, 32), 128, 2),
    "float8": Case(float8_e4m3fn, float8_e5m2, np.float16, "CFF", (64, 32, 64), 128, 3),
    "one warp": Case(bfloat16, bfloat16, bfloat16, "AAA", (16, 32, 64), 32, 5),
    "int8": Case(np.int8, np.uint8, np.int32, "CCC", (48, 16, 32), 64, 1),
    "tf32": Case(np.float32, np.float32, np.float32, "CCA", (64, 16, 8), 128, None, True, (0, 1)),
}


@pytest.mark.parametrize("name", CASES)
def test_a_product(path, name):
    check(CASES[name], 1)


@pytest.mark.parametrize("stages", [2, 4])
def test_a_block_that_leaves_no_room_for_another_may_have_all_the_registers(stages):
    kernel = product_kernel(CASES["bfloat16"]._replace(stages=stages)).py_func
    signature = (cuda.bfloat16[:, ::1],) * 3
    ptx, _ = cuda.compile_ptx(cuda.jit(kernel, launch_bounds=256), signature, cc=(9, 0))
    assert (".minnctapersm 1" in ptx) == (stages == 4)


def random_case(rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    left, right = pick(
        *[(t, t) for t in (np.float16, bfloat16, bfloat16, np.float32, np.float32, np.float64)],
        (pick(float8_e4m3fn, float8_e5m2), pick(float8_e4m3fn, float8_e5m2)),
        (pick(np.int8, np.uint8), pick(np.int8, np.uint8)),
    )
    size, threads = np.dtype(left).itemsize, pick(32, 96, 128, 128, 128, 256, 256)
    result = np.int32 if np.dtype(left).kind in "iu" else pick(np.float32, bfloat16)
    height = pick(threads // 2, threads // 2, threads // 2, threads, 16, 48)
    shape = height, pick(8, 16, 24, 32, 48, 64, 128), pick(1, 2, 3, 4, 8) * max(32 // size, 8)
    return Case(
        *(left, right, np.float64 if size == 8 else result),
        "".join(pick(*"CCFA") for _ in range(3)),
        (
            *shape[:2],
            min(shape[2], 16384 // size // max(shape[:2]) // 32 * 32) or 32 // min(size, 4),
        ),
        threads,
        pick(None, None, 1, 2, 3, 5),
        left is np.float32 and pick(True, True, False),
        (pick(0, 0, 1), pick(0, 0, 0, 1)),
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("TILE_SEEDS", 1))))
def test_a_product_of_random_types_and_shapes(path, seed):
    check(random_case(np.random.default_rng(seed)), seed)
