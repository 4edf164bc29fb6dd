"""``load_vector`` and ``store_vector``, against NumPy's indexing."""

import math
import re

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import float32, types
from support.language import generated, launch


def reverse_runs(source, out, count: cuda.Const[int]):
    """Thread t takes a run from t, so every alignment occurs."""
    t = cuda.threadIdx.x
    cuda.store_vector(out, (t, t % 3), cuda.load_vector(source, t, count)[::-1])


def random_bits(dtype, size):
    raw = np.random.default_rng(0).integers(0, 256, size * dtype.itemsize, np.uint8)
    return (raw % 2 if dtype.kind == "b" else raw).view(dtype)


def reversed_runs(source, count):
    expected = np.zeros((17, 32), source.dtype)
    for t, row in enumerate(expected):
        row[t % 3 :][:count] = source[t : t + count][::-1]
    return expected


@pytest.mark.parametrize(
    "dtype", [*"?bHiQefdFD", "M8[s]", "bfloat16", "float8_e4m3fn", "float8_e5m2"]
)
def test_every_format_and_count_keeps_its_bits(target, dtype):
    if "float" in dtype:
        dtype = getattr(pytest.importorskip("ml_dtypes"), dtype)
    source = random_bits(np.dtype(dtype), 40)
    counts = tuple(n for n in (1, 2, 3, 4, 8, 16) if n * source.itemsize <= 16)

    @cuda.jit
    def kernel(source, outs):
        for i in cuda.literal_unroll(range(len(counts))):
            reverse_runs(source, outs[i], counts[i])

    outs = np.zeros((len(counts), 17, 32), dtype)
    kernel[1, 17](source, outs)
    assert outs.tobytes() == np.stack([reversed_runs(source, n) for n in counts]).tobytes()


def test_any_strides_and_alignment(target):
    kernel, whole = cuda.jit(reverse_runs), np.arange(200, dtype="f4")
    for source in whole[1::2], whole[::-1]:
        out = np.zeros((32, 17), "f4").T
        launch(kernel, 1, 17, source, out, 4)
        np.testing.assert_array_equal(out, reversed_runs(source, 4))
    packed = np.zeros(1, [("tag", "u1"), ("row", "f4", 21)])
    packed["row"], out = whole[:21], np.zeros((17, 32), "f4")
    cuda.jit(lambda records, out: reverse_runs(records[0].row, out, 4))[1, 17](packed, out)
    np.testing.assert_array_equal(out, reversed_runs(whole, 4))


def through_each_space(x, j):
    cuda.shared.array(33, np.uint8)[cuda.threadIdx.x] = (
        0  # The next one would start at an odd address.
    )
    tile, own = cuda.shared.array((32, 4), float32), cuda.local.array(64, float32)
    t = cuda.threadIdx.x
    cuda.store_vector(tile, (t, 0), cuda.load_vector(x, 4 * t))
    cuda.syncthreads()
    cuda.store_vector(own, 4 * j, cuda.load_vector(tile, (31 - t, -4)))
    cuda.store_vector(x, 4 * t, cuda.load_vector(own, 4 * (j * j)))


def test_shared_local_and_constant_arrays(target):
    x = np.arange(128, dtype="f4")
    cuda.jit(through_each_space)[1, 32](x, 1)
    np.testing.assert_array_equal(x, np.arange(128).reshape(32, 4)[::-1].ravel())
    table = np.arange(8, dtype="i2")

    @cuda.jit
    def converts(out):
        dynamic = cuda.shared.array(0, np.int16)
        cuda.store_vector(dynamic, 0, [x + 0.5 for x in cuda.load_vector(table, 0)])
        cuda.store_vector(out, 0, cuda.load_vector(dynamic, 4, 4))
        cuda.store_vector(out, 4, cuda.float32x2(8, 9))
        cuda.store_vector(out, 6, cuda.load_vector(cuda.const.array_like(table), 2, 2))

    converts[1, 1, 0, 16](x)
    assert x[:8].tolist() == [4, 5, 6, 7, 8, 9, 2, 3]


def test_each_space_gets_one_access_of_16_bytes():
    ptx = cuda.compile_ptx(through_each_space, "void(f4[::1], i8)", cc=(9, 0))[0]
    found = set(re.findall(r"\b(ld|st)\.(global|shared|local)\.v4\.\w32", ptx))
    assert len(found) == 6
    assert not re.search(r"(ld|st)\.(shared|local)\.[ufb]32", ptx)


def test_a_store_and_a_load_of_another_width_stay_in_order(target):
    @cuda.jit
    def kernel(x, j):
        x[j] = 7
        run = cuda.load_vector(x, 0)
        x[1] = 8
        cuda.store_vector(x, 4 * j, run[::-1])
        x[4] = x[1]

    x = np.arange(5, dtype="f4")
    kernel[1, 1](x, 0)
    assert x.tolist() == [3, 2, 1, 7, 2]


@pytest.mark.parametrize("stores", [False, True])
def test_a_run_out_of_range_raises_and_writes_nothing(target, stores):
    @cuda.jit
    def kernel(x, row, column):
        if stores:
            cuda.store_vector(x, (row, column), (1, 1, 1, 1))
        else:
            x[0, 0] = cuda.load_vector(x, (row, column))[0]

    x = cuda.to_device(np.zeros((2, 6), "f4"))
    for row, column in (0, 3), (1, -3), (0, -7), (2, 0), (-3, 0), (0, 2**63 - 2), (0, -(2**63)):
        given, axis = (row, 0) if column == 0 else (column, 1)
        with pytest.raises(IndexError, match=f"index {given} is out of bounds for axis {axis}"):
            kernel[1, 1](x, row, column)
            cuda.synchronize()
    assert not x.copy_to_host().any()


def test_fill_and_clip_pass_over_what_is_outside(target):
    @cuda.jit
    def kernel(x, loaded, stored, places):
        t = cuda.threadIdx.x
        row, column = places[t]
        loaded[t] = cuda.load_vector(x, (row, column), fill=-1)
        cuda.store_vector(stored[t, 1:3], (row, column), (1, 2, 3, 4), clip=True)

    columns = [*range(-5, 8), 2**63 - 2, -(2**63), 2**32]
    places = [(row, column) for row in (-1, 0, 1, 2) for column in columns]
    x, loaded = np.arange(12, dtype="i4").reshape(2, 6), np.zeros((len(places), 4), "i4")
    stored = np.zeros((len(places), 4, 6), "i4")
    kernel[1, len(places)](x, loaded, stored, np.array(places))
    for t, (row, column) in enumerate(places):
        run, written = [-1] * 4, np.zeros((4, 6))
        for k in range(4):
            if 0 <= row < 2 and 0 <= column + k < 6:
                run[k], written[row + 1, column + k] = x[row, column + k], k + 1
        assert (loaded[t].tolist(), stored[t].tolist()) == (run, written.tolist())


def test_rms_norm(target):
    @cuda.jit
    def kernel(x, out):
        row, first = cuda.blockIdx.x, 8 * cuda.threadIdx.x
        total = cuda.shared.array(1, float32)
        if first == 0:
            total[0] = 0
        cuda.syncthreads()
        run = [float32(v) for v in cuda.load_vector(x, (row, first), fill=0)]
        cuda.atomic.add(total, 0, sum([v * v for v in run], float32(0)))
        cuda.syncthreads()
        scale = 1 / math.sqrt(total[0] / x.shape[1])
        cuda.store_vector(out, (row, first), [v * scale for v in run], clip=True)

    x = np.random.default_rng(0).normal(size=(5, 100)).astype("f2")
    out = np.zeros_like(x)
    kernel[5, 32](x, out)
    expected = x / np.sqrt((x.astype("f8") ** 2).mean(1, keepdims=True))
    np.testing.assert_allclose(out, expected, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("load_vector(x, 0, 5)", "1 to 4 elements of float32.*got 5"),
        ("load_vector(x, 0, 0)", "got 0"),
        ("load_vector(x, 0, len(x))", "count of load_vector must be a constant"),
        ("load_vector(x, (0, 0))", "an integer for each axis"),
        ("load_vector(x, 0.5)", "must be an integer"),
        ("load_vector(x, 0, fill='a')", "fill of load_vector takes a number"),
        ("load_vector(p, 0)", "cuda.carray"),
        ("load_vector(3, 0)", "takes an array of numbers"),
        ("store_vector(x, 0, 1.0)", "has no items"),
        ("store_vector(x, 0, x)", "must be a constant"),
        ("store_vector(x, 0, (1j, 2))", "cannot convert complex128"),
        ("store_vector(r, 0, (1, 2))", "cannot write"),
    ],
)
def test_refusals(call, message):
    signature = float32[:], types.CPointer(float32), types.Array(float32, 1, "C", readonly=True)
    with pytest.raises(cuda.TypingError, match=message):
        generated(f"def kernel(x, p, r): cuda.{call}", signature)
