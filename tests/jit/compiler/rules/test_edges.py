"""Arithmetic at the limits of the floats, against Python's and NumPy's."""

import cmath
import itertools
import math
import operator
import sys
from fractions import Fraction

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import random

pytestmark = pytest.mark.usefixtures("target")
INF, NAN = math.inf, math.nan


def apply(func, dtype, *columns, **options):
    @cuda.jit(**options)
    def kernel(out, columns):
        i = cuda.grid(1)
        if i < len(out):
            out[i] = func(*[column[i] for column in columns])

    out = np.zeros(len(columns[0]), dtype)
    kernel[len(out) // 64 + 1, 64](out, tuple(map(cuda.to_device, columns)))
    return out


def edges(real, few=False):
    """Return zeros, subnormals, where squares and exponentials leave the range, and so on."""
    info = np.finfo(real)
    most, least, eps = float(info.max), float(info.smallest_normal), float(info.eps)
    sizes = [0, info.smallest_subnormal, least / 64, least, 0.5, 1, 3, most * 0.95, INF]
    if not few:
        sizes += [least**0.5 / 8, eps, 1 - eps, 1 + eps, math.pi / 2, 2, 20, 1 / eps]
        sizes += [math.log(most) + step for step in (-1, 0.2, 0.9, 30)]
        sizes += [math.log(most) / 2 + 5, most**0.5 * 8, 1e18, 1e31, most / 3, most]
    return np.array([*sizes, *(-float(size) for size in sizes), NAN], real)


def complex_edges(dtype, few=False):
    parts = edges(np.finfo(dtype).dtype, few)
    return np.array(list(itertools.starmap(complex, itertools.product(parts, parts))), dtype)


def pairs(first, second):
    return np.repeat(first, len(second)), np.tile(second, len(first))


def close(got, expected, info, ulps, scale=0.0, signs=True):
    """Compare two real numbers. ``scale`` is a size beside which an error is small, too."""
    if math.isnan(got) or math.isnan(expected):
        return math.isnan(got) and math.isnan(expected)
    if not signs:
        got, expected = abs(got), abs(expected)
    if got == expected:
        return math.copysign(1, got) == math.copysign(1, expected)
    got, expected = (min(max(x, -float(info.max)), float(info.max)) for x in (got, expected))
    error = ulps * float(info.eps) * max(abs(expected), scale)
    return abs(got - expected) <= error + 4 * float(info.smallest_subnormal)


def disagreements(func, in_numpy, dtype, *columns, ulps=8, by_modulus=False):
    """Return the cases that differ from Python, or where that raises, from NumPy."""
    info, wrong = np.finfo(dtype), []
    results = apply(func, dtype, *columns).tolist()
    for got, *args in zip(results, *(column.tolist() for column in columns), strict=True):
        with np.errstate(all="ignore"):
            try:
                exact, raised = func(*args), False
            except (ArithmeticError, ValueError):
                exact, raised = in_numpy(*args), True
            if exact is None:
                continue
            expected = complex(np.array(exact).astype(dtype))
        parts = [(got.real, expected.real), (got.imag, expected.imag)]
        scale = max(map(abs, (expected.real, expected.imag))) if by_modulus else 0.0
        scale = scale if math.isfinite(scale) else 0.0
        # C99 leaves open the sign of what an invalid operation gives beside a NaN or from inf.
        signs = not (raised and not all(map(cmath.isfinite, args)))
        if not all(close(*pair, info, ulps, scale, signs) for pair in parts):
            wrong.append((args, got, expected))
    return wrong


def as_before_python_3_14(wrong):
    """Drop what only Python 3.14 rescues from NaN in both parts. Older ones check those cases."""
    if sys.version_info < (3, 14):
        return wrong
    return [case for case in wrong if not (math.isnan(case[1].real) and math.isnan(case[1].imag))]


def numpy_name(name):
    return "arc" + name[1:] if name[0] == "a" else name


COMPLEX = "exp log log10 sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("name", COMPLEX.split())
def test_cmath(name, dtype):
    def in_c99(z):
        if (name, 0) in (("tanh", z.real), ("tan", z.imag)):  # NumPy follows C11 here.
            return complex(NAN, NAN)
        return getattr(np, numpy_name(name))(z)

    wrong = disagreements(getattr(cmath, name), in_c99, dtype, complex_edges(dtype))
    assert (as_before_python_3_14(wrong) if name in ("tan", "tanh", "acosh") else wrong) == []


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_polar_forms(dtype):
    def rect_in_c99(r, phi):
        return complex(abs(r) if math.isinf(r) else NAN, NAN)

    z = complex_edges(dtype)
    assert disagreements(abs, np.abs, dtype, z) == []
    assert disagreements(cmath.phase, np.angle, dtype, z) == []
    assert disagreements(lambda z: complex(*cmath.polar(z)), lambda z: None, dtype, z) == []
    assert disagreements(cmath.rect, rect_in_c99, dtype, z.real.copy(), z.imag.copy()) == []


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_division(dtype):
    z = complex_edges(dtype, few=True)
    x, y = pairs(z[::3], z)
    wrong = disagreements(operator.truediv, np.divide, dtype, x, y, by_modulus=True)
    assert as_before_python_3_14(wrong) == []


def power_if_finite(z, w):
    """Where Python raises and the power has no finite value, C99 does not say which parts do."""
    result = np.power(z, w)
    return result if np.isfinite(result) and cmath.isfinite(z) and cmath.isfinite(w) else None


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_powers(dtype):
    exponents = [0, 1, 2, -1, -2, 3, 0.5, -0.5, 1.5, 1j, 0.25 - 2j, -1 + 1j, 101, INF, -INF, NAN]
    z, w = pairs(complex_edges(dtype, few=True), np.array(exponents, dtype))
    wrong = disagreements(pow, power_if_finite, dtype, z, w, ulps=2000, by_modulus=True)
    z, n = pairs(complex_edges(dtype, few=True), np.arange(-3, 4, dtype=np.int16))
    wrong += disagreements(pow, power_if_finite, dtype, z, n, by_modulus=True)
    assert as_before_python_3_14(wrong) == []


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_arithmetic_away_from_the_edges(dtype):
    z, w = (np.random.default_rng(0).normal(0, 2, (2, 500, 2)) @ [1, 1j]).astype(dtype)
    n = np.arange(-20, 20, dtype=np.int16).repeat(5)
    assert disagreements(operator.truediv, None, dtype, z, w, ulps=4, by_modulus=True) == []
    assert disagreements(pow, None, dtype, z, w, ulps=64, by_modulus=True) == []
    assert disagreements(pow, None, dtype, z[: len(n)], n, ulps=32, by_modulus=True) == []
    assert (apply(operator.truediv, dtype, z, z).real == 1).all()


REAL = f"{COMPLEX} exp2 expm1 log2 log1p cbrt fabs erf erfc degrees radians"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_math_of_one_argument(dtype):
    for name in REAL.split():
        in_numpy = getattr(np, numpy_name(name), None)
        assert disagreements(getattr(math, name), in_numpy, dtype, edges(dtype)) == [], name


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_math_that_numpy_lacks(dtype):
    def gamma_in_c99(x):
        return math.copysign(INF, x) if x > -1 else NAN

    x = edges(dtype, few=True)
    assert disagreements(math.gamma, gamma_in_c99, dtype, x) == []
    assert disagreements(math.lgamma, lambda x: INF, dtype, x, ulps=16) == []
    for split in math.frexp, math.modf:
        both = np.result_type(dtype, 1j)
        assert disagreements(lambda x: complex(*split(x)), None, both, x) == []  # noqa: B023


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_math_of_two_arguments(dtype):
    x, y = pairs(edges(dtype), edges(dtype))
    for func, in_numpy in {
        math.atan2: np.arctan2,
        math.hypot: np.hypot,
        math.copysign: np.copysign,
        math.fmod: np.fmod,
        math.remainder: lambda x, y: NAN,
        math.pow: np.power,
        operator.mod: np.mod,
    }.items():
        assert disagreements(func, in_numpy, dtype, x, y) == [], func
    x, n = pairs(edges(dtype), np.array([0, 1, -1, 127, -149, 1023, -1074, 2**40, -(2**40)]))
    assert disagreements(math.ldexp, lambda x, n: x * INF, dtype, x, n) == []


def test_integer_powers_of_floats():
    x, n = pairs(edges(np.float64), np.array([0, 1, -1, 2, -2, 3, -3, -1074, 10**9, 1 - 10**9]))
    assert disagreements(math.pow, np.power, np.float64, x, n) == []
    x, n = np.array([2.0, -2.0, 1e160]), np.array([-1074, -1073, -2])
    assert disagreements(pow, None, np.float64, x, n) == []
    assert apply(pow, np.float64, x, n).all()


def nearest_half(exact):
    near = np.float16(float(exact))
    around = [near, np.nextafter(near, np.float16(INF)), np.nextafter(near, np.float16(-INF))]
    return min(around, key=lambda h: (abs(Fraction(float(h)) - exact), h.view(np.uint16) & 1))


@pytest.mark.parametrize("fma", [cuda.fp16.hfma, cuda.fma], ids=["hfma", "fma"])
def test_a_fused_half_rounds_once(fma):
    # Each product lies half way between two float16, and float32 has no room for the addend.
    odd = np.arange(1025, 1365, 2)
    a, c = pairs(np.float16(odd), np.float16([2**-20, -(2**-20), 2**-24, 0, 3]))
    b = np.full_like(a, 1.5)
    exact = [Fraction(x) * Fraction(3, 2) + Fraction(z) for x, z in np.c_[a, c].tolist()]
    np.testing.assert_array_equal(apply(fma, np.float16, a, b, c), list(map(nearest_half, exact)))


def test_other_half_operations_round_once():
    bits = np.random.default_rng(0).integers(0, 2**16, (2, 20000), np.uint16)
    x, y = bits.view(np.float16)
    half = cuda.fp16
    with np.errstate(all="ignore"):
        wide = x.astype(float), y.astype(float)
        for ours, exact in {
            half.hadd: np.add(*wide),
            half.hmul: np.multiply(*wide),
            half.hdiv: np.divide(*wide),
            lambda x, y: half.hsqrt(x): np.sqrt(wide[0]),
            np.nextafter: np.nextafter(x, y),
        }.items():
            np.testing.assert_array_equal(apply(ours, np.float16, x, y), exact.astype(np.float16))
    beside_ties = np.array([2049 + 2**-30, 2051 - 2**-30, 65520 - 2**-30, 2**-25 + 2**-70])
    assert apply(np.float16, np.float16, beside_ties).tolist() == [2050, 2050, 65504, 2**-24]


def draws(draw, dtype, firsts, **options):
    """Draw once from states whose next 64 bits are these."""
    states = cuda.to_device(np.array([(0, bits) for bits in firsts], random.xoroshiro128p_dtype))
    return apply(lambda i: draw(states, i), dtype, np.arange(len(firsts)), **options)


EXTREME_BITS = [0, 1, 2**11, 2**63, *(2**64 - 2**n for n in range(48))]


def test_uniform_draws_are_below_one():
    exact = np.array([(bits >> 11) * 2.0**-53 for bits in EXTREME_BITS])
    assert (draws(random.xoroshiro128p_uniform_float64, float, EXTREME_BITS) == exact).all()
    narrow = draws(random.xoroshiro128p_uniform_float32, np.float32, EXTREME_BITS)
    assert (narrow == np.minimum(np.float32(exact), np.nextafter(*np.float32([1, 0])))).all()


@pytest.mark.parametrize("fastmath", [False, True])
def test_normal_draws_are_finite(fastmath):
    for draw in random.xoroshiro128p_normal_float32, random.xoroshiro128p_normal_float64:
        assert (abs(draws(draw, float, EXTREME_BITS, fastmath=fastmath)) < 9).all()
