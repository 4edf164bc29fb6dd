"""``cuda.vectorize``, against NumPy's ufuncs."""

import math
import pickle
import re
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuda.core import jit as cuda
from cuda.core.jit import types
from support import TESTS
from support.fake_driver import on_fake_driver

LOOPS = ["i4(i4, i4)", "f4(f4, f4)", "f8(f8, f8)"]


@cuda.vectorize(LOOPS)
def subtract(a, b):
    return a - b


def same(got, expected):
    got = got.copy_to_host() if cuda.is_cuda_array(got) else got
    assert_array_equal(got, expected, strict=True)


def view_like(view, host, device):
    """Return the view of ``device`` that ``view`` is of ``host``."""
    return device._view(view.ctypes.data - host.ctypes.data, view.shape, view.strides)


def random_view(rng, whole, shape):
    """Return a view of that shape, with gaps, reversals or its axes in any order."""
    order = rng.permutation(len(shape)) if rng.random() < 0.3 else np.arange(len(shape))
    steps = [rng.choice([1, 1, 1, 1, 2, -1]) for _ in shape]
    extents = [shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    start = rng.choice([0, 0, 1, 4, 1000])
    block = whole[start : start + math.prod(extents)].reshape(extents)
    return block[(..., *(slice(None, None, step) for step in steps))].transpose(np.argsort(order))


def test_any_strides_broadcasting_and_overlap(target):
    """All three operands are views of one buffer."""
    rng = np.random.default_rng(0)
    for _ in range(40):
        shape = [(), (37,), (37,), (3, 8), (3, 8), (1, 5)][rng.integers(6)]
        host = rng.integers(-99, 99, 1200).astype("f4")
        device = cuda.to_device(host)
        shapes = [
            [1 if rng.random() < 0.2 else n for n in shape][rng.choice([0, 0, 1]) :] for _ in "ab"
        ]
        a, b, out = (random_view(rng, host, each) for each in (*shapes, shape))
        given = [view_like(view, host, device) for view in (a, b, out)]
        assert subtract(*given[:2], out=given[2]) is given[2]
        np.subtract(a.copy(), b.copy(), out=out)
        same(device, host)


@pytest.mark.parametrize("dtype", ["u1", "f2", "c16"])
def test_every_length_and_alignment(target, dtype):
    add = cuda.vectorize(f"{dtype}({dtype}, {dtype})")(lambda a, b: a + b)
    host = (np.arange(5000) % 199).astype(dtype)
    device = cuda.to_device(host)
    for part in [np.s_[:n] for n in (0, 1, 15, 16, 17, 4097)] + [np.s_[1:40]]:
        for _ in "first", "again":
            out = cuda.to_device(host)
            add(device[part], device[part], out[part])
            expected = host.copy()
            expected[part] += host[part]
            same(out, expected)


def test_host_arrays_and_the_shapes_of_results(target):
    cube, row = np.arange(24.0).reshape(2, 3, 4), np.arange(4.0)
    for a, b in [
        (cube, row),
        (cube[:, :1], cube[0, :, :1]),
        (cube.T, cube.T),
        (np.broadcast_to(row, (3, 4)), row.astype(">f8")),
        (cube[:0], row),
        (np.array(3.0), np.array(1.0)),
        ([1.0, 2.0], (3.0,)),
    ]:
        got, expected = subtract(a, b), np.subtract(a, b)
        same(got, expected)
        assert type(got) is type(expected) and got.flags.f_contiguous == expected.flags.f_contiguous
    same(subtract(3.0, 1.0), np.array([2.0]))  # As in numba-cuda.
    same(subtract(cuda.to_device(np.array(3.0)), 1).reshape(1), np.array([2.0]))
    same(subtract(cuda.to_device(cube), row, stream=cuda.stream()), cube - row)

    out = np.zeros((4, 6), ">f8")[:, ::2].T
    assert subtract(cuda.to_device(row), 1, out=out) is out
    assert_array_equal(out, [row - 1] * 3)
    subtract(row[1:], row[:-1], out=(row[1:],))
    same(row, np.array([0.0, 1, 1, 1]))


@pytest.mark.parametrize(
    ("a", "b", "dtype"),
    [
        (np.ones(2, "f4"), 0.1, "f4"),
        (np.ones(2, "f4"), np.float64(0.1), "f4"),  # As in numba-cuda.
        (np.ones(2, "i4"), 7, "i4"),
        (np.ones(2, "i4"), 2.5, "f8"),
        (np.ones(2, "i2"), np.ones(2, "?"), "i4"),
        (np.ones(2, "i2"), 0.5, "f4"),
        (np.ones(2, "f4"), np.ones(2, "i4"), "f8"),
        (np.ones(2, "i8"), np.ones(2, "i8"), "f8"),
    ],
    ids=range(8),
)
def test_the_signature_that_a_call_takes(target, a, b, dtype):
    device = cuda.to_device(a)
    for given in a, device, device:
        same(subtract(given, b), np.subtract(a, b, dtype=dtype))


def test_a_call_that_is_like_an_earlier_one(target):
    """Such a call takes a shortcut, which must mind values and overlaps all the same."""
    host = np.arange(64, dtype="i4")
    device = cuda.to_device(host)
    for first, second, third, number in (0, 16, 32, 1), (0, 0, 0, 2), (0, 16, 4, 3), (4, 0, 8, 4):
        for whole, function in (host, np.subtract), (device, subtract):
            a, b, out = (
                whole[start : start + 16].reshape(2, 8) for start in (first, second, third)
            )
            function(a, b, out=out)
            function(number, function(a, b), out=b)
        same(device, host)
    with pytest.raises(OverflowError):
        subtract(2**40, a, out=b)


def test_a_broadcast_call_is_repeated_for_other_arrays(target):
    for first in 0, 100:
        block = np.arange(first, first + 32, dtype="f4").reshape(4, 8)
        device = cuda.to_device(block)
        same(subtract(device, device[0]), block - block[0])
        same(subtract(first, device[::-1, ::2]), first - block[::-1, ::2])


def test_times_and_strings(target):
    days = np.arange("2020-01", "2020-02", dtype="M8[D]")
    same(cuda.vectorize(lambda a, b: a - b)(days, days[3]), days - days[3])
    same(cuda.vectorize(lambda name: len(name))(np.array(["", "ab", "abcd"])), np.array([0, 2, 4]))


def test_types_are_inferred_with_no_signature(target):
    @cuda.vectorize
    def split(x, scale):
        return x * scale, x > 1

    x = np.arange(9, dtype="f4")
    for got, expected in zip(split(x, 0.1), (x * np.float32(0.1), x > 1), strict=True):
        same(got, expected)
    outputs = np.zeros(9, "u1"), cuda.device_array(9, "f4")
    assert split(x.astype("u1"), 3, out=outputs)[0] is outputs[0]
    same(outputs[0], x.astype("u1") * 3)
    same(outputs[1], (x > 1).astype("f4"))
    records = np.array([(1, 2.5), (3, 4.5)], [("n", "i4"), ("x", "f8")])
    same(cuda.vectorize(lambda r: r.n * r.x)(records), np.array([2.5, 13.5]))


def test_the_function_sees_only_real_elements(target):
    @cuda.vectorize("f4(f4)", fastmath=False)
    def checked(x):
        if x <= 0:
            raise ValueError("not positive")
        return x

    same(checked(np.ones(7, "f4")), np.ones(7, "f4"))
    with pytest.raises(ValueError, match="not positive"):
        checked(np.zeros(7, "f4"))


def test_a_signature_reads_names_at_once_and_a_kernel_can_call_it(target):
    made = []
    for factor in 2, 3:
        made.append(cuda.vectorize(["i8(i8)"])(lambda x: x * factor))  # noqa: B023
    double, x = made[0], np.arange(3)
    same(double(x), 2 * x)
    cuda.jit(lambda x: x.fill(double(4.5)))[1, 1](x)
    assert x[0] == 8


def test_reduce(target):
    add = cuda.vectorize(LOOPS, identity=0)(lambda a, b: a + b)
    values = np.random.default_rng(0).integers(0, 99, 3000, "i4")
    for size in 0, 1, 2, 257, 3000:
        same(add.reduce(values[:size]), np.add.reduce(values[:size], dtype="i4"))
    same(add.reduce(cuda.to_device(values)[::3], cuda.stream()), values[::3].sum(dtype="i4"))
    for shape, axis in ((7, 4), 0), ((1, 4), 0), ((4, 6), -1), ((0, 4), 0), ((3, 4), None):
        block = values[: math.prod(shape)].reshape(shape)
        device = cuda.to_device(block)
        same(add.reduce(device, axis=axis), block.sum(axis, "i4"))
        same(device, block)
    inferred = cuda.vectorize(lambda a, b: a + b)
    same(inferred.reduce(values.astype("i1")), values.sum())
    with pytest.raises(ValueError, match="no elements"):
        inferred.reduce(values[:0])
    with pytest.raises(TypeError, match="function of two"):
        cuda.vectorize(lambda a, b: a < b).reduce(values)
    with pytest.raises(np.exceptions.AxisError):
        add.reduce(values, axis=1)


X = np.zeros(3)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: subtract(X), TypeError, "takes 2 arguments, or 3"),
        (lambda: subtract(X, X, X, X), TypeError, "was given 4"),
        (lambda: subtract(X, X, X, out=X), ValueError, "both"),
        (lambda: subtract(X, X[:2]), ValueError, r"cannot broadcast the shapes \(3,\), \(2,\)"),
        (lambda: subtract(X, X, out=X[:1]), ValueError, r"output of shape \(3,\)"),
        (lambda: subtract(X, X, out=X.astype(int)), TypeError, "not stored in an output of int64"),
        (lambda: subtract(X, X, out=3), TypeError, "is an array, got int"),
        (lambda: subtract(X, X, out=np.broadcast_to(X, 3)), ValueError, "read-only"),
        (lambda: subtract(X, 1j), TypeError, r"no signature for \(float64, complex128\)"),
        (lambda: subtract(X, None), TypeError, "argument 1 of subtract.*dtype object"),
        (lambda: subtract(X, np.ma.array(X)), TypeError, "masked"),
        (lambda: cuda.vectorize(LOOPS, target="cpu"), ValueError, "use numba itself"),
        (lambda: cuda.vectorize(LOOPS, speed=1), TypeError, "no option speed"),
        (lambda: cuda.vectorize(LOOPS)(3), TypeError, "Python function"),
        (lambda: cuda.vectorize(LOOPS)(lambda x: x), cuda.TypingError, "1 parameters"),
        (lambda: cuda.vectorize("f4(f4[:])")(lambda x: 0), TypeError, "use guvectorize"),
        (lambda: cuda.vectorize(lambda x: None)(X), TypeError, "must return a number"),
        (lambda: cuda.vectorize(lambda *x: 0), TypeError, "fixed number of operands"),
    ],
    ids=range(18),
)
def test_refusals(cpu, call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_pickles(target):
    x = np.arange(4, dtype="f4")
    same(pickle.loads(pickle.dumps(subtract))(x, 1), x - 1)

    @cuda.vectorize
    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    same(pickle.loads(pickle.dumps(factorial))(np.arange(5)), np.array([1, 1, 2, 6, 24]))
    if sys.version_info[:2] == (3, 12):  # It holds code objects.
        add, total = pickle.loads((TESTS / "stored" / "ufuncs.v1.py312.pickle").read_bytes())
        same(add(x, 1), x + 1)
        assert (add.reduce(x[:0]), total(x)) == (0, 6)


@pytest.mark.parametrize("dtype", ["f4", "f2", "u1"])
def test_a_thread_moves_16_bytes_at_once(cpu, dtype):
    add = cuda.vectorize(f"{dtype}({dtype}, {dtype})")(lambda a, b: a + b)
    x = cuda.to_device(np.zeros((2, 3, 32), dtype))
    add(x, x)
    add(x, x[0, 0])
    for argtypes, found in add._kernel.overloads.items():
        assert argtypes[2].value[2] * x.dtype.itemsize == 16 and argtypes[0].types[1].ndim in (2, 3)
        ptx = found.inspect_asm()
        assert re.findall(r"(ld|st)\.global\.v4\.\w32", ptx) == ["ld", "ld", "st"]
        assert not found._compiled.raises


@on_fake_driver
def test_the_result_is_on_the_device_of_the_inputs():
    with cuda.gpus[1]:
        x = cuda.device_array(8, "f4")
    for other in x, x, np.ones(8, "f4"):
        assert subtract(x, other).__dlpack_device__() == (2, 1)
    assert subtract.reduce(x).dtype == np.float32
    with pytest.raises(ValueError, match="on devices"):
        subtract(x, cuda.device_array(8, "f4"))


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_arrays_of_other_libraries(library):
    module = pytest.importorskip(library)
    host = np.arange(4096, dtype="f4").reshape(64, 64)
    x = module.asarray(host, **{"device": "cuda"} if library == "torch" else {})
    for _ in "first", "again":
        same(subtract(x, 1), host - 1)
        same(subtract(x.T[::2], x[0]), host.T[::2] - host[0])
        out = module.zeros_like(x)
        subtract(x, x.T, out=out)
        subtract(out, 0.5, out=out)
        assert_allclose(out.tolist(), host - host.T - 0.5)


def test_bfloat16_and_a_declared_tuple(target):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    t = types.from_dtype(bfloat16)
    both = cuda.vectorize([types.UniTuple(t, 2)(t, t)])(lambda a, b: (a * b, a - b))
    x = np.linspace(-3, 3, 21).astype(bfloat16)
    product, difference = both(x, 1.5)
    assert product.tobytes() == (x * bfloat16(1.5)).tobytes()
    assert difference.tobytes() == (x - bfloat16(1.5)).tobytes()


def test_an_inlined_function_still_converts_to_the_ufuncs_signature(target):
    halve = cuda.vectorize(["i4(i4)"], inline="always")(lambda x: x / 2)

    @cuda.jit
    def kernel(out):
        out[0] = halve(np.int32(5))

    out = np.zeros(1)
    kernel[1, 1](out)
    assert out[0] == 2
    same(halve(np.array([5], "i4")), np.array([2], "i4"))
