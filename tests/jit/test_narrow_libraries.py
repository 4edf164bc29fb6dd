"""The modules bf16 and fp8. Each result is held to the definition of its rounding."""

import operator

import ml_dtypes
import numpy as np
import pytest

from cuda.core.jit import bf16, fp8
from support.formats import all_pairs, every_value, like_numpy
from support.language import on_device, target, verified  # noqa: F401

BF16, E4M3, E5M2 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
pytestmark = [
    pytest.mark.usefixtures("target"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]
MODES = {"rn": np.rint, "rz": np.trunc, "rd": np.floor, "ru": np.ceil}
INTEGERS = ["int16", "uint16", "int32", "uint32", "int64", "uint64"]


def check(expected, *columns):
    """Call each function of bf16 that is named, in one kernel."""
    functions = tuple(getattr(bf16, name) for name in expected)
    like_numpy(
        lambda *args: [function(*args) for function in functions],
        *columns,
        oracle=lambda *_: list(expected.values()),
    )


def clamped(x):
    return np.where(x > 0, np.minimum(x, BF16(1)), BF16(0))


def test_functions_of_two():
    a, b = all_pairs(*[np.array([0, 0.3, -0.75, 1, 1.5, -3, 300, np.inf, np.nan], BF16)] * 2)
    has_nan = np.isnan(a) | np.isnan(b)
    expected = {"hdiv": a / b, "hmax": np.fmax(a, b), "hmin": np.fmin(a, b)}
    expected |= {"hmax_nan": np.maximum(a, b), "hmin_nan": np.minimum(a, b)}
    for name in ("add", "sub", "mul"):
        result = getattr(operator, name)(a, b)
        expected |= {f"h{name}": result, f"h{name}_rn": result, f"h{name}_sat": clamped(result)}
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        holds = getattr(operator, name)(a, b)
        expected |= {f"h{name}": holds & ~has_nan, f"h{name}u": holds | has_nan}
    check(expected, a, b)
    c = np.roll(a, 20)
    fused = (a.astype("f8") * b.astype("f8") + c.astype("f8")).astype(BF16)
    relu = np.where(fused <= 0, BF16(0), fused)
    check({"hfma": fused, "hfma_sat": clamped(fused), "hfma_relu": relu}, a, b, c)


def test_functions_of_one():
    a = every_value(BF16)
    wide = a.astype("f4")
    expected = {
        f"h{name}": getattr(np, name)(a) for name in ("floor", "ceil", "trunc", "rint", "sqrt")
    }
    expected |= {"hneg": -a, "habs": abs(a), "hrcp": BF16(1) / a, "hisnan": np.isnan(a)}
    expected |= {"hisinf": np.isposinf(wide).astype("i4") - np.isneginf(wide)}
    check(expected | {"bfloat16_to_float32": wide}, a)
    x = np.array([0.3, 1.5, 3.25], BF16)
    wide = x.astype("f8")
    names = "sin", "cos", "tanh", "exp", "exp2", "log", "log2", "log10"
    exact = {f"h{name}": getattr(np, name)(wide) for name in names}
    exact |= {"hexp10": 10**wide, "hrsqrt": wide**-0.5, "htanh_approx": np.tanh(wide)}
    check({name: result.astype(BF16) for name, result in exact.items()}, x)


def test_every_value_to_each_integer():
    a, expected = every_value(BF16), {}
    cases = [(name, mode) for name in INTEGERS for mode in MODES] + [
        ("int8", "rz"),
        ("uint8", "rz"),
    ]
    for name, mode in cases:
        info, whole = np.iinfo(name), MODES[mode](a.astype("f8"))
        result = np.where(abs(whole - info.min) < float(info.max - info.min), whole, 0).astype(name)
        result[whole >= info.max], result[whole <= info.min] = info.max, info.min
        result[np.isnan(whole)] = np.array(2**63, "u8").astype(name)
        expected[f"bfloat16_to_{name}_{mode}"] = result
    check(expected | {"bfloat16_as_int16": a.view("i2"), "bfloat16_as_ushort": a.view("u2")}, a)


@pytest.mark.parametrize("name", ["float32", *INTEGERS])
def test_each_direction_from_each_type(name):
    size = np.dtype(name).itemsize
    bits = np.random.default_rng(0).integers(0, 256**size, 2000, f"u{size}")
    exact = bits[:300] >> (8 * size - 7) << (8 * size - 7)
    x = np.concatenate([bits, exact - 1, exact, exact + 1]).view(name)
    x = x[x == x]
    ladder = np.unique(every_value(BF16)[~np.isnan(every_value(BF16))].astype("f8"))
    steps = np.array(ladder.tolist(), object)  # Python compares integers with floats exactly.
    down = ladder[np.searchsorted(steps, x.astype(object), "right") - 1]
    up = ladder[np.searchsorted(steps, x.astype(object), "left")]
    results = {"rd": down, "ru": up, "rz": np.where(x < 0, up, down)}
    expected = {f"{name}_to_bfloat16_{mode}": np.copysign(y, x) for mode, y in results.items()}
    check({function: y.astype(BF16) for function, y in expected.items()}, x)
    nearest = getattr(bf16, f"{name}_to_bfloat16_rn")
    assert on_device(lambda x: (nearest(x), nearest(x + 2)))(np.dtype(name).type(257)) == (256, 260)


def test_float8_with_and_without_saturation():
    sat, kind = fp8.saturation_t, fp8.fp8_interpretation_t

    def convert(x):
        raw = fp8.bfloat16_raw(BF16(x).view(np.uint16))
        return (
            fp8.fp8_e4m3(x),
            fp8.fp8_e5m2(np.float64(x)),
            fp8.cvt_float_to_fp8(x, sat.NOSAT, kind.E4M3).view(E4M3),
            fp8.cvt_double_to_fp8(x, sat.NOSAT, kind.E5M2).view(E5M2),
            fp8.cvt_bfloat16raw_to_fp8(raw, sat.SATFINITE, kind.E5M2).view(E5M2),
        )

    def oracle(x):
        small, large = np.clip(x, -448, 448).astype(E4M3), np.clip(x, -57344, 57344).astype(E5M2)
        return small, large, x.astype(E4M3), x.astype(E5M2), large

    like_numpy(convert, every_value(BF16).astype("f4"), oracle=oracle)


def test_exponents():
    def convert(x):
        down, up = fp8.cvt_float_to_e8m0(x, 0, 1), fp8.cvt_double_to_e8m0(x, 0, 2)
        raw = fp8.cvt_e8m0_to_bf16raw(down)
        return down, up, fp8.fp8_e8m0(x).view(np.uint8), fp8.cvt_bfloat16raw_to_e8m0(raw, 0, 2)

    def oracle(x):
        power = np.log2(abs(x.astype("f8"))) + 127
        codes = [np.clip(whole(power), 0, most) for whole, most in cases]
        return [np.where(np.isnan(x), 255, code).astype("u1") for code in codes]

    cases = (np.floor, 255), (np.ceil, 255), (np.ceil, 254), (np.floor, 255)
    like_numpy(convert, every_value(BF16).astype("f4"), oracle=oracle)
