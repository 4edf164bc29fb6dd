"""float16, bfloat16 and float8, against NumPy and ml_dtypes."""

import math
import pickle
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import types
from cuda.core.jit._typing.formats import ML_FLOATS
from support import run_python
from support.formats import all_pairs, assert_identical, every_value, like_numpy, outputs
from support.language import launch, like_python, on_device, result_type

BF16, E4M3, E5M2 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
ALL = [getattr(ml_dtypes, name) for name in ML_FLOATS]
#: Older releases round up below 2**-126 in e8m0, and give float32 for a bfloat16 with a float8.
IS_RECENT = tuple(map(int, ml_dtypes.__version__.split(".")[:2])) >= (0, 7)
on_both = pytest.mark.usefixtures("target")
pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in:RuntimeWarning")


def ties(dtype):
    """Return the float32 half way between each two numbers, and past the largest."""
    with np.errstate(invalid="ignore"):
        values = every_value(dtype).astype("f8")
    sizes = np.unique(abs(values[np.isfinite(values)]))
    sizes = np.append(sizes, 2 * sizes[-1] - (0 if sizes[0] else sizes[-2]))
    middles = ((sizes[1:] + sizes[:-1]) / 2).astype("f4")
    return np.concatenate([middles, -middles])


def around(middles, dtype):
    middles = middles.astype(dtype)
    return np.concatenate([np.nextafter(middles, -np.inf), middles, np.nextafter(middles, np.inf)])


def to_each(x):
    return tuple([t(x) for t in ALL])


def as_format(x, dtype):
    if dtype is ml_dtypes.float8_e8m0fnu and not IS_RECENT:
        x = np.where((x > 0) & (x < 1.5 * 2.0**-127), np.float32(2.0**-127), x)
    return x.astype(dtype)


def as_each(x):
    return [as_format(x, t) for t in ALL]


TIES = np.concatenate([ties(t) for t in ALL])
SPECIAL = np.float32([0, -0.0, np.inf, -np.inf, np.nan, -np.nan, 1e-45, 3.4e38, 1e6, -1e6])


@on_both
def test_rounding_from_floats():
    noise = np.random.default_rng(0).integers(0, 2**32, 2**16, np.uint32).view("f4")
    exact = [every_value(t).astype("f4") for t in (BF16, np.float16)]
    like_numpy(
        to_each, np.concatenate([around(TIES, "f4"), SPECIAL, noise, *exact]), oracle=as_each
    )
    # What is beside a tie in float64 rounds as what is beside it in float32 does.
    wide = np.concatenate([around(TIES, "f8"), SPECIAL, [1e300, -1e300, 1e-300, -1e-300]])
    same = np.concatenate(
        [around(TIES, "f4"), SPECIAL, np.float32([3.4e38, -3.4e38, 1e-45, -1e-45])]
    )
    like_numpy(to_each, wide, oracle=lambda _: as_each(same))


@on_both
@pytest.mark.parametrize("dtype", ["i2", "i4", "u4", "i8", "u8"])
def test_rounding_from_integers(dtype):
    info = np.iinfo(dtype)
    middles = [int(t) for t in TIES if abs(t) >= 2**24 and info.min < int(t) < info.max]
    small = range(max(info.min, -(2**15)), 2**15)
    given = [*small, *(t + step for step in (-1, 0, 1) for t in middles), info.min, info.max]
    same = np.concatenate([small, around(np.array(middles), "f4"), [info.min, info.max]])
    like_numpy(to_each, np.array(given, dtype), oracle=lambda _: as_each(same.astype("f4")))


@pytest.mark.parametrize("dtype", ALL)
def test_constants_round_as_values_do(dtype):
    row = types.from_dtype(dtype)._format
    middles = ties(dtype)[:: 1 + 40 * (dtype is BF16)]
    given = np.concatenate([around(middles, "f8"), SPECIAL]).tolist()
    expected = as_format(np.concatenate([around(middles, "f4"), SPECIAL]), dtype)
    assert list(map(row.bits, given)) == expected.view(f"u{row.itemsize}").tolist()
    decoded = np.array(list(map(row.from_bits, range(256**row.itemsize))))
    assert_identical(decoded, every_value(dtype).astype("f8"))


@on_both
def test_every_value_widens_exactly_and_converts_to_the_others():
    def convert(*values):
        bf16, fn, e5m2 = values[0], values[3], values[4]
        across = E5M2(fn), E4M3(e5m2), BF16(fn), E4M3(bf16), np.float16(bf16), np.complex64(fn)
        return (*[np.float32(x) for x in values], np.float64(bf16), np.bool_(fn), *across)

    def oracle(*values):
        wide = [x.astype("f4") for x in values]
        pairs = (
            (0, "f8"),
            (3, "?"),
            (3, E5M2),
            (4, E4M3),
            (3, BF16),
            (0, E4M3),
            (0, "f2"),
            (3, "c8"),
        )
        return [*wide, *(wide[position].astype(t) for position, t in pairs)]

    like_numpy(convert, *(np.resize(every_value(t), 2**16) for t in ALL), oracle=oracle)


def operations(x, y):
    arithmetic = x + y, x - y, x * y, x / y, -x, abs(x), x * y + x, y - x * x
    return (*arithmetic, x < y, x <= y, x > y, x >= y, x == y, x != y, np.isnan(x), np.isinf(x))


def operands(dtype):
    values = every_value(dtype)
    if values.itemsize == 1:
        return all_pairs(values, values)
    special = all_pairs(SPECIAL.astype(dtype), SPECIAL.astype(dtype))
    others = np.random.default_rng(1).permutation(values), np.roll(values, 300), -values
    return np.concatenate([*[values] * 3, special[0]]), np.concatenate([*others, special[1]])


@on_both
@pytest.mark.parametrize("dtype", [np.float16, BF16, E4M3, E5M2])
def test_each_operation_rounds_once_and_none_is_fused(dtype):
    like_numpy(operations, *operands(dtype))


@on_both
@pytest.mark.parametrize("dtype", [np.float16, BF16])
def test_a_product_alone(dtype):
    like_numpy(lambda x, y: (x * y, np.float32(x * x) + np.float32(y)), *operands(dtype))


@on_both
def test_a_fused_bfloat16_rounds_once():
    # Each product is a tie, and not even float64 has room for the addend.
    a, c = all_pairs(
        np.arange(129, 170, 2).astype(BF16), np.array([2.0**-90, -(2.0**-90), 0, 3], BF16)
    )
    exact = [int(x) * 3 + Fraction(float(z)) for x, z in zip(a, c, strict=True)]
    expected = np.array([2 * round(x / 2) for x in exact], BF16)
    like_numpy(lambda x, z: (cuda.fma(x, BF16(3), z),), a, c, oracle=lambda *_: [expected])


@pytest.mark.parametrize("narrow", [BF16, E4M3, E5M2])
def test_result_types_are_numpys(narrow):
    for other in [*"?bBhHiIqQefdFD", *([BF16, E4M3, E5M2] if IS_RECENT else [narrow])]:
        x, y = np.ones(1, narrow), np.ones(1, other)
        summed = result_type(lambda x, y: x + y, cuda.typeof(x), cuda.typeof(y), nrt=True)
        assert summed.dtype.dtype == (x + y).dtype, other
        found = result_type(lambda x, y: (x + y, y * x, x / y, np.add(x, y)), x.dtype, y.dtype)
        assert {t.dtype for t in found.types} == {(x + y).dtype}, other
    t = types.from_dtype(narrow)
    assert result_type(lambda x: (x * 2, x + 0.5), t).types == (types.float64,) * 2
    assert result_type(lambda x: (x * 2, x + 0.5), t, literals="weak").types == (t, t)
    assert result_type(lambda x: (float(x), x.item()), t).types == (types.float64,) * 2


@on_both
def test_paths_that_meet_lose_nothing():
    def choose(x, n, h):
        return x if n < 0 else n, max(x, n), h if n else x

    assert on_device(choose)(E4M3(1.5), np.int8(101), BF16(1e20)) == (101, 101, BF16(1e20))


@on_both
@pytest.mark.parametrize("dtype", [BF16, E4M3])
def test_functions(dtype):
    def exact(x, y):
        roots = np.sqrt(x), np.floor(x), np.ceil(x), np.trunc(x), np.rint(x), np.square(x)
        return (*roots, np.copysign(x, y), np.floor_divide(x, y), np.fabs(x), np.isfinite(x))

    x = np.linspace(-20, 20, 161).astype(dtype)
    like_numpy(exact, x, np.resize(np.array([2, -4, 0.5], dtype), 161))

    def close(x):
        return math.sin(x), math.exp(x / dtype(8)), math.tanh(x), math.atan(x), np.cos(x)

    wide = x.astype("f8")
    expected = np.sin(wide), np.exp(wide / 8), np.tanh(wide), np.arctan(wide), np.cos(wide)
    rtol = float(ml_dtypes.finfo(dtype).eps)
    np.testing.assert_allclose(outputs(close, expected, x), expected, rtol, atol=rtol / 64)


@on_both
@pytest.mark.parametrize("dtype", [BF16, E5M2])
def test_reductions(dtype):
    def reduced(a):
        return a.sum(), a.max(), a.min(), a.argmax(), a.mean(), np.dot(a, a), a[:4].prod(), a.any()

    a = np.random.default_rng(2).uniform(0, 3, 300).astype(dtype)
    assert on_device(reduced)(a) == reduced(a)
    spread = on_device(lambda a: (a.var(), np.linalg.norm(a)))(a)
    assert spread == (a.var(), pytest.approx(np.linalg.norm(a)))


@on_both
def test_arguments_constants_and_arrays_of_each_space():
    third, table = BF16(1 / 3), np.array([1.5, -448, 3], E4M3)

    @cuda.jit(nrt=True)
    def kernel(out, x, pair, records):
        i = cuda.threadIdx.x
        shared, local = cuda.shared.array(32, cuda.bfloat16), cuda.local.array(2, E5M2)
        shared[i], local[0], local[1] = x * BF16(i) + third, pair[0], pair[1]
        cuda.syncthreads()
        made = np.zeros(i + 1, BF16) + shared[31 - i]
        out[i, :3] = made[i], local[i % 2], cuda.shfl_xor_sync(-1, table[i % 3], 1)
        records[i].half, records[i].byte = shared[i], records[i].byte * E5M2(2)

    out, i = np.zeros((32, 3), BF16), np.arange(32)
    records = np.ones(32, [("byte", E5M2), ("half", BF16)])
    launch(kernel, 1, 32, out, BF16(0.7), (E4M3(3), E5M2(-0.5)), records)
    shared = BF16(0.7) * i.astype(BF16) + third
    assert out.T.tolist() == [shared[::-1].tolist(), [3, -0.5] * 16, table[(i ^ 1) % 3].tolist()]
    assert records.tolist() == [(2, half) for half in shared.tolist()]


@on_both
def test_a_signature_converts_arguments():
    @cuda.jit("void(f8[:], bfloat16, float8_e4m3fn, bfloat16, f4, c8, bfloat16[:])")
    def kernel(out, a, b, c, d, e, array):
        out[:] = a, b, c, d, e.real, array[0]

    out = np.zeros(6)
    kernel[1, 1](out, 1 + 2**-8 + 2**-40, 17, E5M2(1.5), BF16(-3), E4M3(2), np.ones(1, BF16))
    assert out.tolist() == [1 + 2**-7, 16, 1.5, -3, 2, 1]


@on_both
def test_atomics():
    @cuda.jit
    def kernel(a, old):
        shared = cuda.shared.array(2, BF16)
        if cuda.threadIdx.x == 0:
            shared[:] = 0
        cuda.syncthreads()
        old[cuda.threadIdx.x] = cuda.atomic.add(a, 1, 1)
        cuda.atomic.sub(shared, 0, 0.5)
        cuda.syncthreads()
        if cuda.threadIdx.x == 0:
            a[2] = shared[0]

    launch(kernel, 1, 64, a := np.zeros(3, BF16), old := np.zeros(64, BF16))
    assert (a.tolist(), sorted(old.tolist())) == ([0, 64, -32], list(range(64)))


@on_both
def test_integers_text_and_bits(capfd):
    @like_python((BF16(-2.75), E4M3(208)))
    def _(x, y):
        print(x.view(np.uint16), f"{float(y):.1f}")
        return int(x), np.int32(y), np.uint8(y), y.view(np.uint8), bool(x), isinstance(x, BF16)

    on_device(lambda x: print(x, E5M2(0.3)))(BF16(0.9375))
    assert capfd.readouterr().out == "49200 208.0\n" * 2 + "0.937500 0.312500\n"


@pytest.mark.parametrize(
    ("func", "message"),
    [
        (lambda a: cuda.atomic.add(a, 0, 1), "takes an array of bfloat16.*got float8_e4m3fn"),
        (lambda a: a[0] & a[1], "& cannot take float8_e4m3fn"),
        (lambda a: a[a[0]], "must be an integer"),
        (lambda a: np.nextafter(a[0], a[1]), "cannot take float8_e4m3fn"),
        (lambda a: cuda.local.array(1, ml_dtypes.float8_e4m3fnuz), "expected a dtype"),
    ],
    ids=range(5),
)
def test_refusals(func, message):
    with pytest.raises(cuda.TypingError, match=message):
        result_type(func, cuda.float8_e4m3fn[:])


def test_types():
    assert cuda.typeof(BF16(1)) is cuda.bfloat16 is pickle.loads(pickle.dumps(cuda.bfloat16))
    assert np.dtype(cuda.float8_e5m2) == E5M2
    assert type(cuda.bfloat16(1.5)) is BF16
    assert cuda.typeof(np.zeros(2, E5M2)) is cuda.float8_e5m2[::1]


WITHOUT_ML_DTYPES = """
import sys
sys.modules["ml_dtypes"] = None
import numpy as np
from cuda.core import jit as cuda
from cuda.core.jit import *

@cuda.jit
def kernel(out):
    a = cuda.local.array(2, bfloat16)
    a[0], a[1] = out[0], float8_e4m3fn(out[1])
    out[2] = bf16.hmul(a[0], fp8.fp8_e5m2(a[1])) if a[0] > 0 else bf16.hsin(3.14) + a[1]

kernel[1, 1](out := np.array([1.001, 17.0, 0]))
assert out[2] == 16
try:
    cuda.device_array(3, bfloat16)
except TypeError as error:
    print(error)
"""


def test_only_a_dtype_needs_ml_dtypes(target):
    done = run_python("-c", WITHOUT_ML_DTYPES, env={"CUDA_CORE_JIT_TARGET": target})
    assert "pip install -U ml_dtypes" in done.stdout
