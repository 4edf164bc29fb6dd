"""Operators and functions on numbers: the documented result types, and exact values."""

import cmath
import itertools
import math
import operator

import numpy as np
import pytest

from cuda.core import jit as cuda
from support import number_rules as rules
from support.language import NAMESPACE, assert_same, launch, like_python, on_device, result_type

on_each_target = pytest.mark.usefixtures("target")
f32 = np.float32


@on_each_target
@pytest.mark.parametrize("left", rules.REAL_DTYPES, ids=str)
def test_every_operator_on_every_pair_of_types(left):
    cases, lines, arrays = [], [], {"x": rules.edge_values(left)}
    for right, sign in itertools.product(rules.REAL_DTYPES, rules.SIGNS):
        if dtype := rules.result_dtype(sign, left, right):
            func = cuda.from_source(f"def f(x, y): return x {sign} y")
            assert result_type(func, left, right).dtype == dtype, (left, sign, right)
            arrays[f"y_{right}"] = rules.edge_values(right)
            arrays[f"out_{dtype}"] = np.zeros((200, rules.EDGES, rules.EDGES), dtype)
            lines.append(f"out_{dtype}[{len(cases)}, i, j] = x[i] {sign} y_{right}[j]")
            cases.append((right, sign, dtype))
    source = "\n ".join([f"def kernel({', '.join(arrays)}):", "i, j = cuda.grid(2)", *lines])
    kernel = cuda.jit(cuda.from_source(source, namespace=NAMESPACE))
    launch(kernel, 1, (rules.EDGES, rules.EDGES), *arrays.values())
    for row, (right, sign, dtype) in enumerate(cases):
        expected = [[rules.apply(sign, x, y) for y in arrays[f"y_{right}"]] for x in arrays["x"]]
        got, expected = arrays[f"out_{dtype}"][row], np.array(expected, dtype)
        if sign == "**" and dtype.kind == "f":
            tiny = np.finfo(dtype).tiny
            np.testing.assert_allclose(got, expected, 1e-5, tiny, err_msg=f"{left} ** {right}")
        else:
            np.testing.assert_array_equal(got, expected, err_msg=f"{left} {sign} {right}")


@pytest.mark.parametrize(
    ("expression", "expected"),
    {
        "1": "int64",
        "2**63": "uint64",
        "1.0": "float64",
        "f4 * 2": "float64",
        "f4 * 0.5": "float64",
        "f4 ** 2": "float32",
        "f4 ** i8": "float32",
        "i4 ** -1": "float64",
        "u8 + 1": "uint64",
        "u8 + -1": "int64",
        "u8 if i4 else 0": "uint64",
        "i4 if i4 else i2": "int32",
        "f4 if i4 else 0": "float64",
        "-u1": "uint64",
        "~i2": "int64",
        "abs(i2)": "int16",
        "abs(c8)": "float32",
        "c8 * f4": "complex64",
        "c8 * 1.0": "complex128",
        "complex(f4, f4)": "complex64",
        "min(i2, i4)": "int32",
        "round(f4)": "int64",
        "round(f4, 1)": "float32",
        "int(u1)": "int64",
        "float(f4)": "float32",
        "float(i2)": "float64",
        "math.sqrt(f4)": "float32",
        "math.sqrt(i2)": "float64",
        "math.floor(f4)": "float32",
        "math.floor(i4)": "int32",
        "np.sqrt(i2)": "float32",
        "np.maximum(i2, u1)": "int16",
        "cuda.threadIdx.x": "int32",
        "cuda.grid(1)": "int64",
        "cuda.popc(u1)": "uint8",
        "cuda.clz(i4 > 0)": "int8",
        "cuda.brev(i8)": "uint32",
        "math.exp(np.float16(f4))": "float16",
        "math.erf(np.float16(f4))": "float32",
    }.items(),
)
def test_result_type(expression, expected):
    names = ["u1", "i2", "i4", "i8", "u8", "f4", "c8"]
    func = cuda.from_source(f"def f({', '.join(names)}): return {expression}", None, NAMESPACE)
    assert result_type(func, *names).name == expected


@on_each_target
def test_division_rounds_down():
    pairs = [(-9, 4), (9, -4), (5, 0), (-(2**31), -1)]
    run = on_device(lambda a: (a[0] % a[1], a[0] // a[1], a[0] % 4, a[0] // 4, divmod(a[0], 3)))
    got = [run(np.array(pair, np.int32)) for pair in pairs]
    assert [row[:2] for row in got] == [(3, -3), (-3, -3), (0, 0), (0, 2**31)]
    assert [row[2:] for row in got] == [(x % 4, x // 4, divmod(x, 3)) for x, _ in pairs]


@on_each_target
def test_integers_are_exact_and_wrap():
    def f(u, three, n, most):
        wrapped = most + 1, most + 1 > most, -(most + 1), most * 2, abs(most + 1)
        return u + 1, three**39, three**n, 2**64 - 1, 10**-2, three**-1, wrapped

    got = on_device(f)(np.uint64(2**60), 3, 39, 2**63 - 1)
    assert [x.item() for x in got[:6]] == [2**60 + 1, 3**39, 3**39, 2**64 - 1, 0.01, 1 / 3]
    assert got[6] == (-(2**63), False, -(2**63), -2, -(2**63))


@on_each_target
def test_unsigned_negation_wraps_at_the_operands_width():
    run = on_device(lambda x: (-x, ~x, ~x >> 4))
    for width in (8, 32, 64):
        top = 2**width
        assert run(np.dtype(f"uint{width}").type(9)) == (top - 9, top - 10, (top - 10) >> 4)


@on_each_target
def test_floats_outside_an_integers_range():
    def f(x):
        return (
            np.uint8(x),
            np.int8(x),
            np.uint16(x),
            np.int32(x),
            np.uint32(x),
            int(x),
            np.uint64(x),
        )

    run = on_device(lambda x: (f(x), np.uint8(-3.5), int(1e30)))
    for t in (f32, np.float64):
        assert run(t(-3.5)) == ((0, -3, 0, -3, 0, -3, 0), 0, 2**63 - 1)
        assert run(t(300))[0] == (44, 44, 300, 300, 300, 300, 300)
        assert run(t(1e30))[0] == (255, -1, 2**16 - 1, 2**31 - 1, 2**32 - 1, 2**63 - 1, 2**64 - 1)
        assert run(t("-inf"))[0] == (0, 0, 0, -(2**31), 0, -(2**63), 0)


@on_each_target
def test_a_large_integer_rounds_once_to_float32():
    n = 2**60 + 2**36 + 1
    assert on_device(lambda x: (f32(x), f32(n)))(n) == (2**60 + 2**37,) * 2


@on_each_target
def test_builtins():
    @like_python(*[(x, n) for x in (2.5, 3.5, -2.675, 0.285, 1234.5) for n in (-25, 35)])
    def _(x, n):
        rounded = round(x), round(x, 2), round(x, -1), round(n, -1), round(n), int(x), float(n)
        extremes = min(x, n), max(x, n, 3), abs(x), abs(n), min((n, 4, 7))
        others = (
            bool(x),
            pow(n, 2),
            divmod(x, 2),
            operator.add(x, n),
            operator.neg(n),
            float("-inf"),
        )
        return rounded, extremes, others, n.real, x.imag, np.int8(n), np.uint16(7.9), f32(x)


@on_each_target
def test_min_and_max_pass_over_nan():
    run = on_device(lambda x, y: (min(x, y), min(y, x), max(x, y), max(y, x), np.maximum(x, y)))
    for t in (np.float16, f32, np.float64):
        assert_same(run(t("nan"), t(2)), (2, 2, 2, 2, np.nan))


@on_each_target
@pytest.mark.parametrize(("t", "rtol"), [(np.float64, 1e-14), (f32, 2e-6), (np.float16, 2e-3)])
def test_math(t, rtol):
    def f(x, y):
        m = math
        return (
            (m.sin(x), m.cos(x), m.tan(x), m.asin(x), m.acos(x), m.atan(x), m.atan2(x, y)),
            (m.sinh(x), m.cosh(x), m.tanh(x), m.asinh(x), m.acosh(y), m.atanh(x), m.hypot(x, y)),
            (m.exp(x), m.exp2(x), m.expm1(x), m.log(y), m.log2(y), m.log10(y), m.log1p(x)),
            (m.sqrt(y), m.cbrt(x), m.erf(x), m.erfc(x), m.gamma(y), m.lgamma(y)),
            (m.floor(x), m.ceil(x), m.trunc(y), m.fabs(x), m.copysign(y, x), m.fmod(y, x)),
            (m.degrees(x), m.radians(y), m.log(y, y * y), m.ldexp(x, 3), m.remainder(y, x)),
            (
                m.pow(y, x),
                m.frexp(y),
                m.modf(y),
                m.isnan(x),
                m.isinf(x),
                m.isfinite(x),
                m.gcd(int(y) * 4, -6),
            ),
        )

    run = on_device(f)
    for x, y in [(0.375, 3.25), (-0.75, 4.5)]:
        got = run(t(x), t(y))
        assert_same(got, f(x, y), rtol)
        assert {type(value) for row in got[:6] for value in row} == (
            {t, f32} if t is np.float16 else {t}
        )


@on_each_target
def test_special_floats():
    @like_python(math.inf, -math.inf, math.nan, -0.0, 5e-324)
    def _(x):
        tests = math.isnan(x), math.isinf(x), math.isfinite(x), not x < 1, bool(x), np.signbit(x)
        return (
            tests,
            abs(x) ** 0.5,
            x == math.inf,
            math.copysign(1, -0.0),
            math.nan,
            math.nextafter(x, 1),
        )


@on_each_target
@pytest.mark.parametrize(("t", "rtol"), [(np.complex128, 1e-14), (np.complex64, 3e-6)])
def test_complex(t, rtol):
    def f(z, w):
        c = cmath
        return (
            (z + w, z - w, z * w, z / w, -z, z**2, z**-3, z**w, z * 2.5, 1 / z, z == w, z != w),
            (abs(z), z.real, z.imag, z.conjugate(), complex(z.imag, 2), complex(z, w), bool(z)),
            (c.exp(z), c.log(z), c.log10(z), c.log(z, w), c.sqrt(z), c.phase(z), c.polar(z)),
            (c.sin(z), c.cos(z), c.tan(z), c.sinh(z), c.cosh(z), c.tanh(z), c.rect(2, z.real)),
            (c.asin(z), c.acos(z), c.atan(z), c.asinh(z), c.acosh(z), c.atanh(z), c.isnan(z)),
            (np.exp(z), np.conj(z), np.abs(z), np.angle(z), np.real(z), c.sqrt(-4)),
        )

    run = on_device(f)
    for z in (0.5 + 0.25j, -2 + 3j, -1.5 - 0.125j, complex(-3, 0), 2 - 4j):
        assert_same(run(t(z), t(1 - 2j)), f(z, 1 - 2j), rtol)


@on_each_target
def test_numpy_functions_on_numbers():
    @like_python((0.5, -7, 2), (-2.5, 7, -2), rtol=1e-14)
    def _(x, i, j):
        return (
            (np.sin(x), np.arctan2(x, i), np.sqrt(i * i), np.abs(x), np.floor(x), np.rint(x)),
            (np.sign(x), np.sign(i), np.square(i), np.power(x, 3), np.mod(i, j), np.fmod(i, j)),
            (np.minimum(x, i), np.fmax(x, j), np.clip(x, -1, 0.25), np.where(i > 0, x, j)),
            (np.logical_xor(i, x), np.bitwise_and(i, j), np.deg2rad(x), np.round(x), np.isnan(x)),
            (np.reciprocal(x), np.true_divide(i, j), np.float64(x).view(np.int64), np.negative(i)),
        )


@on_each_target
def test_float16():
    def f(x, y):
        half = cuda.fp16
        return x + y, x * y - x, half.hfma(x, y, x), half.hrcp(y), half.hge(x, y), np.float16(1e5)

    x, y = np.float16(0.1), np.float16(3)
    got = on_device(f)(x, y)
    assert got == (x + y, x * y - x, np.float16(float(x) * 4), np.reciprocal(y), False, np.inf)

    @like_python((np.arange(2**16, dtype=np.uint16).view(np.float16), np.zeros(2**16, np.float16)))
    def _(every, out):
        for i in range(len(every)):
            out[i] = np.float64(every[i]) * 1.00048828125


@on_each_target
def test_fastmath_is_close():
    def f(x):
        return math.sin(x), math.exp(x), math.log(x), x / (x + x), x**x

    assert_same(on_device(f, fastmath=True)(f32(1.5)), f(1.5), 1e-5)


@on_each_target
def test_weak_literals_keep_float32():
    def halve(x):
        return x / 2

    def f(a, scale, n):
        total = 0.0
        for i in range(n):
            total += halve(a[i]) * 0.1 + i + scale / len(a)
        return (
            total,
            math.sqrt(2) * a[0],
            max(a[1], 0),
            a[1] * 1j,
            1 / 3,
            n * 2**40,
            a[0] * np.int64(2),
        )

    a = np.array([1, 2, 3], f32)
    got = on_device(f, literals="weak")(a, 1.5, 3)
    assert "".join(x.dtype.str[1:] for x in got) == "f4f4f4c8f8i8f8"
    assert_same(got, f(a, 1.5, 3), 1e-6)
    assert type(on_device(f)(a, 1.5, 3)[0]) is np.float64
    assert type(on_device(f, literals="weak")(a, np.float64(1.5), 3)[0]) is np.float64


@on_each_target
def test_sinc_bit_count_and_reductions_of_a_number():
    @like_python((0.0, 0), (0.3, -7), (-2.5, 2**62 + 1), rtol=1e-14, nrt=False)
    def _(x, n):
        return np.sinc(x), n.bit_count(), np.any(x), np.all(n), np.sum(x), np.max(((x, 1), (n, 2)))


@on_each_target
def test_a_constant_that_cannot_be_folded_is_left_to_the_kernel():
    @like_python(rtol=1e-3)
    def _():
        return math.log2(f32(3)), math.log2(np.float16(3)), math.log2(3), math.log2(f32(8))
