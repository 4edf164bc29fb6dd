"""Every way of entering and leaving a stream's loop, and products that run on across its rounds."""

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import tiles
from support.tiles import Placed, run

M, K = 64, 16


def small_integers(seed, shape, dtype=np.float16):
    """Their products and sums are exact on every path."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


@pytest.mark.parametrize("threads", [128, 256])  # One group of warps goes in step, and two do not.
def test_a_loop_is_left_and_a_round_is_skipped(path, threads):
    @cuda.jit
    def kernel(a, b, out, start, stop, skipped, last, fatal):
        total = tiles.zeros((M, K), np.float32)
        sources = tiles.rows(a, 0, (M, K)), tiles.columns(b, 0, (K, K))
        for step, (x, y) in enumerate(tiles.stream(*sources, start=start, stop=stop, stages=3)):
            again = x @ y
            if step == skipped:
                continue
            total -= again
            total += x @ y
            total += x @ y
            if step == last:
                break
            if step == fatal:
                return
        else:
            total = -total
        # The second stream has the first one's memory, and ends before its source does.
        for _, x in zip(range(2), tiles.stream(tiles.rows(a, 0, (M, K)))):  # noqa: B905
            total += x
        tiles.store(out, (0, 0), total)

    a, b = small_integers(0, (M, 9 * K)), small_integers(1, (9 * K, K))
    wide = np.pad(a, ((0, 0), (K, K))).astype(float), np.pad(b, ((K, K), (0, 0))).astype(float)
    cases = [(0, 999, -1, -1, -1), (K, 99, 2, -1, -1), (0, 999, 0, 4, -1), (-8, 999, -1, 0, -1)]
    cases += [(3, 70, 1, -1, -1), (50, 50, -1, -1, -1), (0, 999, -1, -1, 1)]
    for start, stop, skipped, last, fatal in cases:
        out = Placed(np.zeros((M, K), np.float32))
        run(kernel, 1, threads, Placed(a), Placed(b), out, start, stop, skipped, last, fatal)
        starts = range(start + K, min(stop, 9 * K) + K, K)[: last + 1 or None]
        parts = [wide[0][:, at : at + K] @ wide[1][at : at + K] for at in starts]
        total = sum(part for step, part in enumerate(parts) if step != skipped)
        expected = (total if last >= 0 else -total) + wide[0][:, K : 2 * K] + a[:, K : 2 * K]
        np.testing.assert_array_equal(out.fetch(), expected * (fatal < 0))


def test_totals_that_are_read_swapped_and_shared_while_products_run(path):
    @cuda.jit
    def kernel(a, b, c, out):
        first = second = third = peak = tiles.zeros((M, K), np.float32)
        before = tiles.zeros((M, K), np.float16)
        for x, y, z in tiles.stream(
            tiles.rows(a, 0, (M, K)), tiles.columns(b, 0, (K, K)), tiles.columns(c, 0, (K, K))
        ):
            old = first
            first += x @ y
            first += x @ z.T
            second = x @ z + second
            peak = np.maximum(peak, first - old)
            third += before @ y
            if y.dtype == np.float16 and tiles.max(z) > 2:
                third, second = second, third
            before = x
        for plane, total in enumerate((first, second, third, peak)):
            tiles.store(out, (plane, 0, 0), total)

    a, b, c = (small_integers(i, s) for i, s in enumerate([(M, 6 * K), (6 * K, K), (6 * K, K)]))
    c[K : 3 * K] //= 2
    first = second = third = peak = before = np.zeros((M, K))
    for x, y, z in zip(
        np.hsplit(a.astype(float), 6), np.vsplit(b, 6), np.vsplit(c, 6), strict=True
    ):
        first, second = first + x @ (y + z.T), second + x @ z
        peak, third, before = np.maximum(peak, x @ (y + z.T)), third + before @ y, x
        third, second = (second, third) if z.max() > 2 else (third, second)
    for how in ("padded", "shifted"):
        out = Placed(np.zeros((4, M, K), np.float32))
        run(kernel, 1, 128, Placed(a, how), Placed(b), Placed(c), out)
        np.testing.assert_array_equal(out.fetch(), [first, second, third, peak])


def test_streams_nest_and_work_in_device_functions(path):
    def times_all(x, b):
        total = tiles.zeros((M, K), np.float32)
        for y in tiles.stream(tiles.columns(b, 0, (K, K)), stages=2):
            total += x @ y
        return total

    @cuda.jit
    def kernel(a, b, out):
        total = tiles.zeros((M, K), np.float32)
        for x in tiles.stream(tiles.rows(a, (-1, 1, 3), (M, K))):
            total += times_all(x, b[::2])
            for y in tiles.stream(tiles.columns(b, 0, (K, K)), stop=2 * K):
                total += x @ y
        tiles.store(out, (0, 0), total)

    a, b = small_integers(0, (2, 3, M, 5 * K)), small_integers(1, (6 * K, K))
    out = Placed(np.zeros((M, K), np.float32))
    run(kernel, 1, 128, Placed(a), Placed(b), out)
    x = sum(np.hsplit(np.pad(a[-1, 1, 3:], ((0, 3), (0, 0))).astype(float), 5))
    np.testing.assert_array_equal(
        out.fetch(), x @ (sum(np.vsplit(b[::2], 3)) + b[:K] + b[K : 2 * K])
    )


def test_a_block_sees_its_own_stores_with_no_barrier(path):
    @cuda.jit
    def kernel(a, out, last):
        shared = cuda.shared.array((M, K), np.float32)
        for step, x in enumerate(tiles.stream(tiles.columns(a, 0, (M, K)), stages=4)):
            tiles.store(a, ((step + 1) * M, 0), x + 1)  # which the next round reads
        for row in range(cuda.threadIdx.x, M, cuda.blockDim.x):
            shared[M - 1 - row] = a[3 * M + row]
        for x in tiles.stream(tiles.rows(shared, 0, (M, K))):
            tiles.store(out, (0, 0), x)
        for shift in range(20):
            tiles.store(last, (shift, 0), tiles.full((M, K), shift, np.float32))

    a = small_integers(0, (4 * M, K), np.float32)
    arrays = [Placed(a), Placed(a[:M] * 0), Placed(np.zeros((M + 19, K), np.float32))]
    run(kernel, 1, 128, *arrays)
    np.testing.assert_array_equal(arrays[0].fetch(), np.vstack([a[:M] + n for n in range(4)]))
    np.testing.assert_array_equal(arrays[1].fetch(), a[:M][::-1] + 3)
    np.testing.assert_array_equal(arrays[2].fetch().T, [np.minimum(np.arange(M + 19), 19)] * K)


def test_elements_that_are_not_aligned_and_an_exception_in_a_round(path):
    @cuda.jit
    def kernel(a, b, out, fatal):
        total = tiles.load(a, (0, 0), (M, K)).astype(np.float32)
        for x in tiles.stream(tiles.rows(a, 0, (M, K))):
            total += x @ tiles.load(b, (0, 0), (K, K))
        for step, y in enumerate(tiles.stream(tiles.columns(b, 0, (K, K)))):
            total += tiles.sum(y, 0)
            if step == fatal:
                raise ValueError("in a round")
        tiles.store(out, (0, 0), total)

    a, b = small_integers(0, (M, 3 * K)), small_integers(1, (6 * K, K))
    arrays = Placed(a, "torn"), Placed(b), Placed(np.zeros((M, K), np.float32), "torn")
    run(kernel, 1, 128, *arrays, -1)
    expected = a[:, :K] + sum(np.hsplit(a.astype(float), 3)) @ b[:K] + b.sum(0)
    np.testing.assert_array_equal(arrays[2].fetch(), expected)
    with pytest.raises(ValueError, match="in a round"):
        run(kernel, 1, 128, *arrays, 1)
