"""Device functions, and how names in a kernel resolve."""

import collections
import enum
import math
import operator
import sys
import types as python_types
from typing import NamedTuple

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import launch, like_python, on_device

pytestmark = pytest.mark.usefixtures("target")

SCALE = 3
TABLE = np.array([[1.5, 2.5], [3.5, 4.5]], np.float32)
OFFSETS = ((0, 1), (2, 3))
SETTINGS = python_types.SimpleNamespace(gain=np.float32(0.5), modes={"fast": 2})
Point = collections.namedtuple("Point", "x y", defaults=[7])


class Colour(enum.IntEnum):
    RED = 1
    BLUE = 4


class Bounds(NamedTuple):
    low: float
    data: np.ndarray


def test_defaults_keywords_and_star_arguments():
    def f(a, b=2, /, c=0.5, *rest, scale=SCALE):
        return (a + b + c + len(rest)) * scale

    @like_python(1)
    def _(x):
        return f(x), f(x, 5), f(x, c=x), f(x, 1, 2, 3, 4, scale=2), f(*(x, x, x))


def test_a_function_specialises_on_types():
    @cuda.jit(device=True)
    def twice(x):
        return x + x, x

    got = on_device(lambda x, y: (twice(x), twice(y)))(np.float32(1.5), np.uint8(200))
    assert got == ((3, 1.5), (400, 200))
    assert [type(x) for pair in got for x in pair] == [np.float32, np.float32, np.uint64, np.uint8]


def test_signatures_convert_arguments_and_results():
    @cuda.jit(["int32(int32, int32)", "float32(float64, float64)"], device=True)
    def mean(x, y):
        return (x + y) / 2

    @cuda.jit("float64[:](float64[:, :], int32)", device=True, forceinline=True)
    def row(a, i):
        return a[i]

    got = on_device(lambda a, i, x: (mean(i, i), mean(x, i), row(a, 1)[0]))
    first, second, third = got(np.eye(2)[::-1].copy(), np.int16(1), np.float32(2))
    assert (first, second, third) == (1, 1.5, 1)
    assert (type(first), type(second)) == (np.int32, np.float32)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"inline": True}, 3.75),
        ({"inline": "always"}, 3.75),
        ({"inline": "always", "forceinline": True}, 3.75),
        ({"inline": "never"}, 3),
        ({"forceinline": True}, 3),
    ],
)
def test_only_inline_always_passes_over_a_signature(options, expected):
    @cuda.jit("int32(int32)", device=True, **options)
    def scale(x):
        return x * 1.5

    assert on_device(lambda x: scale(x))(2.5) == expected


def test_an_inlined_function_takes_arrays_that_its_signature_does_not():
    @cuda.jit("float64(float64[::1])", device=True, inline=True)
    def last(a):
        return a[-1]

    assert on_device(lambda a: last(a[::2]))(np.arange(6, dtype=np.float32)) == 4


def test_recursion():
    def fib(n):
        return n if n < 2 else fib(n - 1) + fib(n - 2)

    def halve(n):
        if n > 0:
            return halve(n - 1) * 0.5
        return 1

    def is_even(n):
        return is_odd(n - 1)

    def is_odd(n):
        if n < 1:
            return n == 0
        return not is_even(n)

    def fill(a, n):
        if n:
            fill(a[1:], n - 1)
            a[0] = n

    @like_python((np.zeros(4), 0), (np.zeros(4), 4))
    def _(a, n):
        fill(a, n)
        return fib(n + 3), halve(n), is_even(n)


def test_a_result_that_may_be_none():
    def find(a, x):
        for i in range(len(a)):
            if a[i] == x:
                return i

    @like_python((np.arange(5, 9), 7), (np.arange(5, 9), 5), (np.arange(5, 9), 0))
    def _(a, x):
        where = find(a, x)
        return -1 if where is None else a[where] + where, bool(where), where == None  # noqa: E711

    with pytest.raises(TypeError, match="expected int64, got None"):
        on_device(lambda a: find(a, 0) + 1)(np.ones(2))


def test_inner_functions_and_lambdas():
    def apply(f, x):
        return f(x) + f(x + 1)

    @like_python((np.arange(4.0), 2))
    def _(a, k):
        def at(i, shift=1):
            return a[i] * k + shift

        def factorial(n):
            return k if n <= 1 else n * factorial(n - 1)

        first = at(1)
        k = 10
        twice = lambda i: 2 * at(i, 0)  # noqa: E731
        return first, at(1), apply(at, 0), apply(twice, 1), apply(math.sqrt, 3), factorial(4)


def test_globals_closures_and_attributes_are_constants():
    shift, name = 0.25, "fast"

    @like_python(0, 1)
    def _(i):
        mode = SETTINGS.modes[name] if name == "fast" else 0
        table = TABLE[i, 1], TABLE.shape[0], TABLE[i].sum(), OFFSETS[i][1]
        return SCALE + shift, SETTINGS.gain, mode, table, i + Colour.BLUE, i == Colour.RED, np.pi


def test_globals_are_read_when_compiling():
    def f(out):
        out[0] = value + table[0]

    kernel, value, table, out = cuda.jit(f), 1, np.array([10]), np.zeros(1)
    value = 2
    launch(kernel, 1, 1, out)
    value, table[0] = 3, 20
    launch(kernel, 1, 1, out)
    assert out[0] == 12


def test_names_resolve_by_object():
    gpu, position, range = cuda, cuda.threadIdx, min

    class Kernels:
        @staticmethod
        @cuda.jit
        def fill(out):
            cuda = 5
            out[gpu.grid(1)] = range(position.x, 2) + cuda + Kernels.helper()

        @staticmethod
        def helper():
            return 100

    out = np.zeros(4)
    launch(Kernels.fill, 1, 4, out)
    assert list(out) == [105, 106, 107, 107]


def test_named_tuples():
    @like_python((Bounds(1.5, np.arange(3.0)), 2))
    def _(bounds, x):
        p = Point(x)
        if x > 1:
            p = Point(y=bounds.low, x=p.y)
        a, b = p
        return p.x, p.y, a, b, bounds.data[x], bounds[0]


def test_a_function_can_return_its_local_array():
    def cross(a, b):
        out = cuda.local.array(3, np.float64)
        for i in range(3):
            out[i] = a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2]
        return out

    def swapped(a, b):
        return cross(b, a)[:]

    def f(a, b):
        u, v, w = cross(a, b), swapped(a, b), swapped(a, a)
        return u[0], u[1], u[2], v[0], w[0]

    a, b = np.array([1.0, 2, 3]), np.array([4.0, 6, 5])
    assert on_device(f)(a, b) == (*np.cross(a, b), np.cross(b, a)[0], 0)


def test_a_constant_argument_can_give_a_shape():
    def total(n, x):
        scratch = cuda.local.array(n, np.int32)
        scratch[:] = x
        return scratch.sum()

    assert on_device(lambda x: (total(3, x), total(5, x)))(2) == (6, 10)


def test_questions_about_types():
    @like_python((np.ones(2, np.float32), 1), (np.ones(2, np.int16), 2.0))
    def _(a, x):
        kind = isinstance(x, int), isinstance(x, (float, complex)), isinstance(a, np.ndarray)
        limit = np.finfo(a.dtype).max if a.dtype == np.float32 else np.iinfo(a.dtype).max
        return kind, limit, a.dtype.itemsize, a.dtype.kind == "f", a.dtype.type(2.5)


def test_an_intrinsic_of_ones_own():
    source = "template <class T> __device__ T cube(T x) { return x * x * x; }"
    cube = cuda.intrinsic(
        "cube", {"f4(f4)": "cube({0})", "i8(i8)": "cube({0}) + 1"}, pure=True, source=source
    )
    both = cuda.intrinsic("both", {"UniTuple(f8, 2)(f8)": "{out0} = {0} * 2; {out1} = -{0}"})
    poke = cuda.intrinsic("poke", {"void(CPointer(f8), f8)": "*{0} = {1}"})

    def f(a, x):
        poke(a[1:], x)
        return cube(x), 2 * cube(2), both(x - 1)

    a = np.zeros(2)
    assert on_device(f)(a, np.float32(3)) == (27, 18, (4, -2))
    assert list(a) == [0, 3]


def test_calls_to_linked_code(tmp_path):
    (tmp_path / "pair.h").write_text("struct Pair { int a; double b; };")
    file = tmp_path / "helpers.cu"
    file.write_text("""
        extern "C" __device__ int scale(float* result, float x, int n) {
          *result = x * n;
          return n < 0;
        }
        extern "C" __device__ int fill(void*, double* p, long long n) {
          while (n--) p[n] = 7;
          return 0;
        }
        #include "pair.h"
        extern "C" __device__ Pair pair(int a, int b) { return {a + b, 0.5}; }
    """)
    scale = cuda.declare_device("scale", "float32(float32, int32)", link=[str(file)])
    fill = cuda.declare_device("fill", "void(CPointer(float64), int64)")
    pair = cuda.declare_device("pair", "Tuple((int32, float64))(UniTuple(int32, 2))", abi="c")

    def f(a, n):
        fill(a, 2)
        return scale(1.5, n), pair((n, 1))

    a, run = np.zeros(3), on_device(f)
    assert run(a, 2) == (3, (3, 0.5))
    assert list(a) == [7, 7, 0]
    with pytest.raises(RuntimeError, match="scale returned the error code 1"):
        run(a, -1)


def test_enums_bytes_and_vectors():
    def f(i):
        colour = Colour.BLUE if i else Colour.RED
        v = cuda.float4(cuda.int16x2(i, 2), 3.5, 4)
        return colour.value, b"abc"[i], v.x + v.z, v.w

    got = on_device(f)(1)
    assert got == (4, 98, 4.5, 4) and type(got[2]) is np.float32


def test_a_declared_result_with_a_path_that_returns_nothing():
    @cuda.jit("int32(int32)", device=True)
    def sign(x):
        if x > 0:
            return 1
        elif x < 0:
            return -1

    run = on_device(lambda x: sign(x))
    assert run(-5) == -1
    with pytest.raises(TypeError, match="sign must return int32, not None"):
        run(0)


def test_attributes_and_members_by_name():
    @like_python((np.ones(3), 1.5))
    def _(a, x):
        asked = hasattr(a, "shape"), hasattr(a, "length"), hasattr(SETTINGS, "gain")
        size = getattr(a, "size")  # noqa: B009
        return asked, size, Colour["BLUE"], np.isscalar(a), np.isscalar(x), sys.float_info.max


def test_identity_of_a_value_that_may_be_none():
    @like_python(0, 1, 2)
    def _(n):
        flag = n > 1 if n else None
        return flag is True, False is flag, flag is not None, None is flag


def test_operators_as_functions_and_the_index_of_an_item():
    @like_python((np.zeros(2), 4), (np.zeros(2), 7))
    def _(a, n):
        operator.setitem(a, 1, n)
        return operator.contains((1, 4), n), (7, 4.0, 7).index(n)

    with pytest.raises(ValueError, match="not in tuple"):
        on_device(lambda n: (1, 2).index(n))(3)
