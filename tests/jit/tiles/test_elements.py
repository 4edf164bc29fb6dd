"""Elementwise code, reductions, casts and the hand-over to per-thread code, against NumPy."""

import math

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn

from cuda.core import jit as cuda
from cuda.core.jit import tiles
from support.tiles import Placed, random, run


class NumPyTiles:
    """What each function means."""

    where = staticmethod(np.where)

    @staticmethod
    def indices(shape):
        return [x.astype(np.int32) for x in np.indices(shape, sparse=True)]

    @staticmethod
    def tf32(x):
        return (x.view(np.uint32) & 0xFFFFE000).view(np.float32)

    @staticmethod
    def map(function, *operands):
        return np.vectorize(function)(*operands)

    def __getattr__(self, name):
        return lambda x, axis=None: getattr(np, name)(x, axis, keepdims=axis is not None)


EXPRESSIONS = [
    "x * 0.1 + row / (2 + abs(column)) - n ** 2",
    "tiles.where((n % 3 == 0) & ~(x > row), np.exp(x), -math.inf)",
    "np.maximum(x, holed) + np.clip(x, -0.5, 0.25)",
    "x - tiles.max(x, axis=1) + tiles.min(x, 0) * tiles.sum(x)",
    "tiles.sum(x, axis=-1) + tiles.sum(n, axis=0) + tiles.max(column, 0) + tiles.sum(row, 1)",
    "x.max(1, keepdims=True) + np.min(x, axis=0, keepdims=True) * x.sum() + n.max(keepdims=True)",
    "tiles.max(holed, 1) + tiles.min(holed, 0)",
    "tiles.sum(n > 0, 1) + tiles.min(n, 0) + (n << 1) // 7",
    "x.astype(bfloat16).astype(np.float32) + x.astype(np.float16) * 3",
    "x.astype(float8_e4m3fn).astype(np.float32) + (x * 9).astype(np.int16) + tiles.tf32(x) * 1e3",
    "(x.T * column.T + tiles.sum(x.T, 1)).T",
    "tiles.indices(x.shape)[0] * 100 - tiles.indices(x.shape)[1]",
    "tiles.map(lambda p, q, r: p if q > r else math.sin(p), x, n, 3)",
]


@pytest.mark.parametrize(
    "path", ["cpu", "model_sm_90a", pytest.param("mma", marks=pytest.mark.gpu)], indirect=True
)
@pytest.mark.parametrize(("shape", "threads"), [((64, 16), 64), ((40, 8), 128)])
def test_expressions_give_what_numpy_gives(path, shape, threads):
    scope = {"np": np, "math": math, "bfloat16": bfloat16, "float8_e4m3fn": float8_e4m3fn}
    stores = [f"tiles.store(out, ({i}, 0, 0), {text})" for i, text in enumerate(EXPRESSIONS)]
    lines = [
        "def kernel(out, x, holed, n, row, column):",
        f"x, holed, n = [tiles.load(each, (0, 0), {shape}) for each in (x, holed, n)]",
        f"row = tiles.load(row, 0, (1, {shape[1]}))",
        f"column = tiles.load(column, 0, ({shape[0]}, 1))",
        *stores,
    ]
    kernel = cuda.jit(cuda.from_source("\n    ".join(lines), namespace=scope | {"tiles": tiles}))
    rng = np.random.default_rng(0)
    x, n = random(rng, shape, np.float32), random(rng, shape, np.int16)
    n //= 2
    given = {"x": x, "holed": np.where(x > 2, np.nan, x[::-1]), "n": n}
    given |= {"row": random(rng, shape[1], np.float32), "column": random(rng, shape[0], np.float32)}
    out = Placed(np.zeros((len(EXPRESSIONS), *shape)))
    run(kernel, 1, threads, out, *map(Placed, given.values()))
    given |= {"row": given["row"][None], "column": given["column"][:, None], "tiles": NumPyTiles()}
    for text, got in zip(EXPRESSIONS, out.fetch(), strict=True):
        np.testing.assert_allclose(got, eval(text, scope | given), 2e-6, 1e-4, err_msg=text)


def test_loads_and_stores_at_every_edge(path):
    M, N = 24, 32

    @cuda.jit
    def kernel(a, whole, moved, vector, top, left):
        tile = tiles.load(a, (top, left), (M, N), fill=9)
        tiles.store(whole, (0, 0), tile)
        tiles.store(moved, (1, top, left), tiles.load(a, (0, 0), (2 * M, N)))
        tiles.store(vector, top, tiles.max(tile, 1))

    a = random(np.random.default_rng(0), (61, 80), np.float16)
    for how, top, left in [
        *[("padded", 0, 0), ("padded", 50, 56), ("padded", -5, -8), ("padded", 7, 3)],
        *[("shifted", 8, 16), ("spaced", 45, -1), ("reversed", 2, 8), ("padded", 2**40, 0)],
    ]:
        outs = [np.zeros((M, N), a.dtype), np.zeros((2, *a.shape), a.dtype), np.zeros(61, a.dtype)]
        placed = [Placed(x, how) for x in (a, *outs)]
        run(kernel, 1, 64, *placed, top, left)
        rows, columns = np.arange(2 * M) + top, np.arange(N) + left
        inside = (rows >= 0) & (rows < 61), (columns >= 0) & (columns < 80)
        tile = np.full((2 * M, N), 9, a.dtype)
        tile[np.ix_(*inside)] = a[np.ix_(rows[inside[0]], columns[inside[1]])]
        outs[0] = tile[:M]
        outs[1][1][np.ix_(rows[inside[0]], columns[inside[1]])] = a[: 2 * M, :N][np.ix_(*inside)]
        outs[2][rows[:M][inside[0][:M]]] = tile[:M].max(1)[inside[0][:M]]
        for got, expected in zip(placed[1:], outs, strict=True):
            np.testing.assert_array_equal(got.fetch(), expected, f"{how} at {top}, {left}")


def test_per_thread_code_gets_each_element_once_and_gives_some_back(path):
    @cuda.jit
    def kernel(a, table, seen, sums, out):
        tile = tiles.load(a, (0, 0), (40, 16))
        for row, column, value in tiles.elements(tile):
            cuda.atomic.add(seen, (row, column), value)
        for row, _, value in tiles.elements(tiles.sum(tile, 1)):
            cuda.atomic.add(sums, row, value)
        for _, column, value in tiles.elements(tiles.sum(tile, 0)):
            cuda.atomic.add(sums, 40 + column, value)
        rows, _ = tiles.indices((40, 16))
        tiles.store(out, (0, 0), tiles.map(lambda x, row: table[row, x], tile, rows))

    rng = np.random.default_rng(0)
    a, table = rng.integers(0, 5, (40, 16), np.int32), random(rng, (40, 5), np.float32)
    seen, sums, out = map(Placed, (a * 0, np.zeros(56, np.int64), np.zeros(a.shape, np.float32)))
    run(kernel, 1, 64, Placed(a), Placed(table), seen, sums, out)
    np.testing.assert_array_equal(seen.fetch(), a)
    np.testing.assert_array_equal(sums.fetch(), [*a.sum(1), *a.sum(0)])
    np.testing.assert_array_equal(out.fetch(), np.take_along_axis(table, a, 1))


def test_the_blocks_share_every_tile_once(target):
    @cuda.jit
    def kernel(counts, shape):
        for plane, top, left in tiles.over(shape, (512, 8)):
            counts[plane, top // 512, left // 8] += 1

    for shape, blocks in [((2, 5000, 20), 7), ((1, 1, 1), 3), ((3, 2048, 8), 1), ((2, 0, 9), 2)]:
        counts = Placed(np.zeros((shape[0], -(-shape[1] // 512) + 1, -(-shape[2] // 8)), np.int32))
        run(kernel, blocks, 1, counts, shape)
        found = counts.fetch()
        assert (found[:, :-1] == 1).all() and not found[:, -1].any()
