"""Thread positions, shared memory, barriers, warp operations and atomics."""

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import launch, on_device

pytestmark = pytest.mark.usefixtures("target")

ALL = 0xFFFFFFFF
TILE = 4
LANES = np.arange(32)


def test_positions():
    @cuda.jit
    def kernel(out, sizes):
        x, y, z = cuda.grid(3)
        t, b = cuda.threadIdx, cuda.blockIdx
        out[x, y, z] = (t.x, t.y, t.z, b.x, b.y, b.z, cuda.laneid)
        if x or y or z:
            return
        sizes[0] = cuda.gridsize(3)
        sizes[1] = cuda.blockDim.x, cuda.blockDim.y, cuda.blockDim.z
        sizes[2] = cuda.gridDim.x, cuda.gridDim.y, cuda.gridDim.z
        sizes[3] = cuda.warpsize, cuda.gridsize(1), cuda.gridsize(2)[1]

    out, sizes = np.zeros((10, 12, 6, 7), int), np.zeros((4, 3), int)
    launch(kernel, (2, 3, 2), (5, 4, 3), out, sizes)
    x, y, z = np.indices((10, 12, 6))
    lane = (x % 5 + 5 * (y % 4) + 20 * (z % 3)) % 32
    expected = np.stack([x % 5, y % 4, z % 3, x // 5, y // 4, z // 3, lane], axis=-1)
    np.testing.assert_array_equal(out, expected)
    assert sizes.tolist() == [[10, 12, 6], [5, 4, 3], [2, 3, 2], [32, 10, 12]]


def test_tiled_matrix_product():
    @cuda.jit
    def kernel(a, b, c):
        left = cuda.shared.array((TILE, TILE + 1), cuda.float32)
        right = cuda.shared.array(shape=(TILE, TILE), dtype=b.dtype)
        x, y = cuda.grid(2)
        tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
        total = np.float32(0)
        for start in range(0, a.shape[1], TILE):
            left[ty, tx] = a[y, start + tx] if y < len(a) and start + tx < a.shape[1] else 0
            right[ty, tx] = b[start + ty, x] if x < b.shape[1] and start + ty < len(b) else 0
            cuda.syncthreads()
            for k in range(TILE):
                total += left[ty, k] * right[k, tx]
            cuda.syncthreads()
        if y < c.shape[0] and x < c.shape[1]:
            c[y, x] = total

    a, b = np.arange(70, dtype="f4").reshape(7, 10), np.arange(50, dtype="f4").reshape(10, 5)
    c = np.zeros((7, 5), "f4")
    launch(kernel, (2, 2), (TILE, TILE), a, b, c)
    np.testing.assert_array_equal(c, a @ b)


def test_dynamic_shared_memory_is_one_block_of_bytes():
    @cuda.jit(device=True)
    def reverse(value):
        scratch = cuda.shared.array(8, "int64")
        scratch[cuda.threadIdx.x] = value
        cuda.syncthreads()
        return scratch[7 - cuda.threadIdx.x]

    @cuda.jit
    def kernel(out):
        t = cuda.threadIdx.x
        floats = cuda.shared.array(0, np.float32)
        words = cuda.shared.array(0, np.int32)[8:]
        floats[t], words[t] = 1.0, t + cuda.blockIdx.x
        cuda.syncthreads()
        bits = cuda.shared.array(0, np.int32)[7 - t]
        out[cuda.grid(1)] = len(floats), len(words), bits, words[7 - t], reverse(t)

    out = np.zeros((16, 5), int)
    launch(kernel, 2, 8, out, shared=80)
    assert out.tolist() == [
        [20, 12, 0x3F800000, 7 - t + b, 7 - t] for b in (0, 1) for t in range(8)
    ]


def test_barrier_at_a_loops_head_with_continue():
    @cuda.jit
    def kernel(out, rounds):
        ring = cuda.shared.array((2, 64), np.int64)
        t = cuda.threadIdx.x
        ring[0, t] = ring[1, t] = t
        step = 0
        while step < rounds:
            cuda.syncthreads()
            step += 1
            ring[step % 2, t] = ring[1 - step % 2, (t + 1) % 64]
            if (t + step) % 3 == 0:
                continue
            ring[step % 2, t] += 1
        out[t] = ring[rounds % 2, t]

    out, expected = np.zeros(64, int), np.arange(64)
    launch(kernel, 1, 64, out, 9)
    for step in range(1, 10):
        expected = np.roll(expected, -1) + ((np.arange(64) + step) % 3 != 0)
    np.testing.assert_array_equal(out, expected)


def test_surplus_threads_return_before_a_barrier():
    @cuda.jit
    def kernel(a):
        scratch = cuda.shared.array(128, a.dtype)
        t = cuda.threadIdx.x
        if t >= len(a):
            return
        scratch[t] = a[t]
        cuda.syncthreads()
        a[t] = scratch[len(a) - 1 - t]

    a = np.arange(45)
    launch(kernel, 1, 128, a)
    np.testing.assert_array_equal(a, np.arange(45)[::-1])


def test_barriers_that_count():
    @cuda.jit
    def kernel(out):
        t = cuda.threadIdx.x
        every = cuda.syncthreads_and(t < 70), cuda.syncthreads_and(t < 69)
        out[t] = cuda.syncthreads_count(t % 3), cuda.syncthreads_or(t == 69), *every
        cuda.threadfence_block(), cuda.threadfence(), cuda.threadfence_system(), cuda.nanosleep(5)

    out = np.zeros((70, 4), int)
    launch(kernel, 1, 70, out)
    assert out.tolist() == [[46, 1, 1, 0]] * 70


@pytest.mark.parametrize("dtype", ["i1", "u4", "i8", "f2", "f4", "f8", "c16"])
def test_shuffles(dtype):
    @cuda.jit
    def kernel(a, out):
        t = cuda.threadIdx.x
        out[0, t] = cuda.shfl_sync(ALL, a[t], 5)
        out[1, t] = cuda.shfl_up_sync(ALL, a[t], 3)
        out[2, t] = cuda.shfl_down_sync(-1, a[t], delta=3)
        out[3, t] = cuda.shfl_xor_sync(ALL, a[t], 17)
        if cuda.laneid < 8:
            out[4, t] = cuda.shfl_xor_sync(0xFF, a[t], 1)
        cuda.syncwarp()

    a = (np.arange(64) * (-(2**33) - 1 if dtype == "i8" else 1)).astype(dtype)
    out = np.zeros((5, 64), dtype)
    launch(kernel, 1, 64, a, out)
    for row, warp in zip(np.split(out, 2, axis=1), np.split(a, 2), strict=True):
        up, down = np.where(LANES < 3, LANES, LANES - 3), np.where(LANES > 28, LANES, LANES + 3)
        expected = [warp[[5] * 32], warp[up], warp[down], warp[LANES ^ 17]]
        np.testing.assert_array_equal(row, [*expected, warp[LANES ^ 1] * (LANES < 8)])


def test_votes_and_matches():
    @cuda.jit
    def kernel(out):
        t = cuda.laneid
        out[t, :3] = cuda.all_sync(ALL, t < 31), cuda.any_sync(ALL, t == 31), cuda.eq_sync(ALL, 0)
        out[t, 3:6] = cuda.ballot_sync(ALL, t % 2), cuda.lanemask_lt(), cuda.eq_sync(ALL, t)
        out[t, 6] = cuda.match_any_sync(ALL, float(t // 8))
        out[t, 7:9] = cuda.match_all_sync(ALL, 7)
        out[t, 9:11] = cuda.match_all_sync(ALL, t)
        if t % 4 == 0:
            cuda.syncwarp(0x11111111)
            out[t, 11] = cuda.activemask()

    out = np.zeros((32, 12), np.uint32)
    launch(kernel, 1, 32, out)
    for t, row in enumerate(out.tolist()):
        assert row[:6] == [0, 1, 1, 0xAAAAAAAA, 2**t - 1, 0]
        assert row[6:] == [0xFF << t // 8 * 8, ALL, 1, 0, 0, 0 if t % 4 else 0x11111111]


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u4", "i8", "u8"])
def test_bit_functions(dtype):
    run = on_device(lambda x: (cuda.popc(x), cuda.clz(x), cuda.ffs(x), cuda.brev(x)))
    width = 8 * np.dtype(dtype).itemsize
    for pattern in (0, 1, 0b101100, 2**width - 2):
        bits = f"{pattern:0{width}b}"
        x = np.uint64(pattern).astype(dtype)
        word = 64 if x.dtype == np.uint64 else 32
        reverse = int(f"{int(x) % 2**word:0{word}b}"[::-1], 2)
        expected = bits.count("1"), width - pattern.bit_length(), bits[::-1].find("1") + 1, reverse
        assert run(x) == expected


def test_an_index_is_reversed_as_32_bits():
    @cuda.jit
    def kernel(out):
        i = cuda.grid(1)
        out[:, i] = cuda.brev(i) >> 29, cuda.brev(cuda.threadIdx.x) >> 29

    launch(kernel, 1, 8, out := np.zeros((2, 8), np.int64))
    assert out.tolist() == [[0, 4, 2, 6, 1, 5, 3, 7]] * 2


def test_fma_selp_and_cache_hints():
    def f(a, small, x):
        cuda.stcg(a, 0, x), cuda.stcs(a, 1, 2), cuda.stwb(a, 2, 3), cuda.stwt(small, (0, 1), -4)
        cuda.threadfence()
        loads = cuda.ldca(a, 3), cuda.ldcg(a, 1), cuda.ldcs(a, 3), cuda.ldlu(a, 3)
        return cuda.fma(x, x, -1.0), cuda.selp(x > 1, 3, 4.5), loads, cuda.ldcv(small, (0, 1))

    x = 1 + 2.0**-30
    got = on_device(f)(np.full(4, 9.0), np.zeros((1, 2), "i1"), x)
    assert got == (2.0**-29 + 2.0**-60, 3, (9, 2, 9, 9), -4)


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8", "f4", "f8"])
def test_arithmetic_atomics(dtype):
    @cuda.jit
    def kernel(a, tickets):
        i = cuda.grid(1)
        block = cuda.shared.array(1, a.dtype)
        if cuda.threadIdx.x == 0:
            block[0] = 0
        cuda.syncthreads()
        cuda.atomic.add(block, 0, 1)
        tickets[0, i] = cuda.atomic.add(a, (0, 0), 1)
        cuda.atomic.sub(a[0], 1, 2)
        cuda.atomic.max(a, (0, -1), i)
        cuda.atomic.min(a[1], 0, i + 5)
        tickets[1, i] = cuda.atomic.exch(a[1], 1, i)
        cuda.syncthreads()
        cuda.atomic.nanmax(ary=a, idx=(1, 2), val=block[0])

    a, tickets = np.array([[0, 1000, 7], [99, 200, 0]], dtype), np.zeros((2, 200), dtype)
    launch(kernel, 2, 100, a, tickets)
    assert [*a[0], a[1, 0], a[1, 2]] == [200, 600, 199, 5, 100]
    assert sorted(tickets[0]) == list(range(200))
    assert sorted([*tickets[1], a[1, 1]]) == list(range(201))


@pytest.mark.parametrize("dtype", ["u4", "u8"])
def test_integer_atomics(dtype):
    @cuda.jit
    def kernel(a):
        t = cuda.threadIdx.x
        cuda.atomic.or_(a, 1, 1 << t), cuda.atomic.and_(a, 2, ~(1 << t)), cuda.atomic.xor(a, 3, t)
        cuda.atomic.inc(a, 4, 6), cuda.atomic.dec(a, 5, 6)
        cuda.atomic.add(a, 6, cuda.atomic.cas(a, 7, 0, 9) == 0)
        cuda.atomic.compare_and_swap(a, 5, 8)

    a = np.array([5, 0, 0xFFF, 0, 0, 0, 0, 0], dtype)
    launch(kernel, 1, 10, a)
    assert a.tolist() == [8, 0x3FF, 0xC00, 1, 3, 4, 1, 9]


def test_atomics_with_nan_half_and_complex():
    @cuda.jit
    def kernel(a, half, z):
        nan, t = np.nan, cuda.threadIdx.x
        cuda.atomic.max(a, 0, t), cuda.atomic.max(a, 1, nan), cuda.atomic.min(a, 2, -t)
        cuda.atomic.nanmax(a, 3, t), cuda.atomic.nanmin(a, 4, t), cuda.atomic.nanmin(a, 5, nan)
        cuda.atomic.add(half, 1, 0.5), cuda.atomic.sub(z, 0, 1 + 2j)

    a, half, z = np.array([np.nan, 1, 0, np.nan, np.nan, 2]), np.zeros(2, "f2"), np.zeros(1, "c8")
    launch(kernel, 1, 40, a, half, z)
    np.testing.assert_array_equal(a, [np.nan, 1, -39, 39, 0, 2])
    assert (half.tolist(), z[0]) == ([0, 20], -40 - 80j)


def test_a_thread_can_wait_for_a_later_one():
    @cuda.jit
    def kernel(turn, order):
        t = cuda.threadIdx.x
        if t % 32 == 0:
            while cuda.atomic.add(turn, 0, 0) != 3 - t // 32:
                pass
            order[3 - t // 32] = t
            cuda.atomic.add(turn, 0, 1)

    order = np.zeros(4, int)
    launch(kernel, 1, 128, np.zeros(1, np.int32), order)
    assert order.tolist() == [96, 64, 32, 0]


def test_grid_barrier():
    @cuda.jit
    def kernel(rows):
        i, grid = cuda.grid(1), cuda.cg.this_grid()
        mine = cuda.shared.array(40, np.int64)
        mine[cuda.threadIdx.x] = i
        for row in range(1, len(rows)):
            rows[row, i] = rows[row - 1, -1 - i] + mine[cuda.threadIdx.x]
            grid.sync()

    rows = np.zeros((6, 200), int)
    launch(kernel, 5, 40, rows)
    for row in range(1, 6):
        np.testing.assert_array_equal(rows[row], rows[row - 1, ::-1] + np.arange(200))


def test_an_atomic_takes_a_float_as_its_index():
    @cuda.jit
    def count(x, bins, pairs):
        value = x[cuda.grid(1)]
        cuda.atomic.add(bins, value // 0.5, 1)
        cuda.atomic.add(pairs, (value, 1), 1)

    bins, pairs = np.zeros(4, np.int32), np.zeros((2, 2), np.int32)
    launch(count, 1, 4, np.array([0.1, 0.7, 0.9, 1.6]), bins, pairs)
    assert (bins.tolist(), pairs.tolist()) == ([1, 2, 0, 1], [[0, 3], [0, 1]])
