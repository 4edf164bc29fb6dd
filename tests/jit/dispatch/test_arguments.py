import collections
import enum
import re

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import types

pytestmark = pytest.mark.usefixtures("target")

Point = collections.namedtuple("Point", "x y")
PARTICLE = np.dtype([("mass", "f8"), ("id", "i2"), ("at", "f4", (2,))])


class Level(enum.IntEnum):
    HIGH = 7


@cuda.jit
def store(out, value):
    out[0] = value


@cuda.jit
def copy(out, source):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = source[i]


@cuda.jit
def number(out):
    i, j = cuda.grid(2)
    if i < out.shape[0] and j < out.shape[1]:
        out[i, j] = 10 * i + j


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (-7, "i8"),
        (2**64 - 1, "u8"),
        (Level.HIGH, "i8"),
        (1.5, "f8"),
        (True, "?"),
        (1 - 2j, "c16"),
        (np.int8(-3), "i8"),
        (np.float16(0.5), "f8"),
        (np.float32(0.1), "f8"),
        (np.complex64(3 + 4j), "c16"),
    ],
    ids=repr,
)
def test_a_scalar_arrives_whole(value, dtype):
    out = np.zeros(1, dtype)
    store[1, 1](out, value)
    assert out[0] == value


def test_scalars_are_converted_to_the_declared_types():
    @cuda.jit("void(c16[:], f4, i4, u1, f2, c8, b1, f8)")
    def kernel(out, a, b, c, d, e, f, g):
        out[0], out[1], out[2], out[3], out[4], out[5], out[6] = a, b, c, float(d), e, f, g

    out = np.zeros(7, "c16")
    kernel[1, 1](out, 0.1, -7, np.int64(255), 0.1, 2, 5, np.int16(-9))
    assert out.tolist() == [np.float32(0.1), -7, 255, np.float16(0.1), 2, 1, -9]
    kernel[1, 1](out, 3, np.int8(-1), True, 1e9, 1 + 2j, False, np.float16(2.5))
    assert out.tolist() == [3, -1, 1, np.inf, 1 + 2j, 0, 2.5]
    with pytest.raises(OverflowError, match=r"argument 2 \(b\) of kernel does not fit in int32"):
        kernel[1, 1](out, 0, 2**32 + 5, 0, 0, 0, 0, 0)
    with pytest.raises(OverflowError, match="argument 3"):
        kernel[1, 1](out, 0, 0, -1, 0, 0, 0, 0)
    with pytest.raises(TypeError, match="No matching definition"):
        kernel[1, 1](out, 0, 1.5, 0, 0, 0, 0, 0)


def test_an_array_must_have_the_declared_type():
    kernel = cuda.jit("void(f4[:], f4)")(store.py_func)
    with pytest.raises(TypeError, match=r"array\(float64, 1d, C\).*\n.*array\(float32"):
        kernel[1, 1](np.zeros(1), 1.0)
    dense = cuda.jit("void(f4[::1], f4)")(store.py_func)
    with pytest.raises(TypeError, match="No matching definition"):
        dense[1, 1](cuda.device_array(4, "f4")[::2], 1.0)


def test_the_mildest_of_several_signatures_is_chosen():
    @cuda.jit(["void(i8[:], f4)", "void(i8[:], f8)", "void(i8[:], i4)"])
    def kernel(out, x):
        out[0] = cuda.local.array(1, type(x)).itemsize + 100 * isinstance(x, int)

    out = np.zeros(1, "i8")
    for value, expected in [(np.float32(1), 4), (1.0, 8), (np.int8(1), 104)]:
        kernel[1, 1](out, value)
        assert out[0] == expected


def test_a_declared_array_of_any_layout_takes_each_layout():
    kernel = cuda.jit("void(i8[:, :])")(number.py_func)
    expected = 10 * np.arange(3)[:, None] + np.arange(4)
    wide = cuda.device_array((6, 4), "i8")
    for out in wide[:3], wide[::-2], cuda.device_array((3, 4), "i8", order="F"):
        kernel[1, (4, 4)](out)
        np.testing.assert_array_equal(out.copy_to_host(), expected)
    assert kernel.signatures == [(types.int64[:, :],)]


def test_keywords_defaults_and_extra_arguments():
    @cuda.jit
    def kernel(out, a, b=20, c=300):
        out[0] = a + b + c

    @cuda.jit
    def total(out, *values):
        for value in values:
            out[0] += value

    out = cuda.device_array(1, "i8")
    for args, kwargs, expected in [((1,), {}, 321), ((1, 2), {}, 303), ((), {"c": 0, "a": 5}, 25)]:
        kernel[1, 1](out, *args, **kwargs)
        assert out[0] == expected
    total[1, 1](out, 1, 2, 3)
    assert out[0] == 31


@pytest.mark.parametrize("count", [1, 3])
def test_a_wrong_count_of_arguments_gives_both_counts(count):
    with pytest.raises(TypeError, match=f"takes 2 arguments, and was given {count}"):
        store[1, 1](*[1] * count)


def test_tuples_none_and_functions():
    @cuda.jit(device=True)
    def twice(x):
        return 2 * x

    @cuda.jit
    def kernel(pair, point, bias, function):
        out, (source, scale) = pair
        out[0] = function(source[1] * scale) + point.y
        if bias is not None:
            out[0] += bias

    out = np.zeros(1)
    kernel[1, 1]((out, (np.array([0, 3]), 0.5)), Point(1, 40), None, twice)
    assert out[0] == 43
    kernel[1, 1]((out, (cuda.to_device([0, 5]), 0.5)), Point(1, 40), 100, twice)
    assert out[0] == 145


def test_optional_and_pointer_parameters():
    @cuda.jit((types.CPointer(types.float64), types.Optional(types.float64)))
    def kernel(out, value):
        out[1] = -1.0 if value is None else value + 0.0

    out = cuda.to_device(np.zeros(2))
    kernel[1, 1](out, 3)
    assert out[1] == 3
    kernel[1, 1](out.device_ctypes_pointer.value, None)
    assert out[1] == -1


def test_records_go_in_and_come_back():
    @cuda.jit
    def kernel(one, many):
        one.mass += many[1].at[1]
        many[0].id = one.id

    host = np.array([(1.0, 5, (0, 0)), (2.0, 6, (3, 4))], PARTICLE)
    many = cuda.to_device(host)
    kernel[1, 1](host[1], many)
    assert (host[1]["mass"], many[0]["id"]) == (6.0, 6)
    kernel[1, 1](many[1], many)
    assert many[1]["mass"] == 6.0


def test_a_misaligned_array_is_read_correctly():
    packed = np.array([(i, i / 2) for i in range(5)], [("tag", "u1"), ("value", "f8")])
    for kernel in copy, cuda.jit("void(f8[:], f8[:])")(copy.py_func):
        out = np.zeros(5)
        kernel[1, 5](out, cuda.to_device(packed)["value"])
        assert out.tolist() == packed["value"].tolist()


def test_host_arrays_of_any_layout_are_copied_in_and_back():
    whole, source = np.zeros(12), np.arange(12.0)
    copy[1, 32](whole[::3], source[::-3])
    assert whole.tolist() == [11, 0, 0, 8, 0, 0, 5, 0, 0, 2, 0, 0]
    by_column = np.zeros((2, 3), "i8", order="F")
    number[1, (2, 3)](by_column)
    assert by_column.tolist() == [[0, 1, 2], [10, 11, 12]]


def test_an_array_that_is_only_read_is_not_copied_back():
    both = np.arange(4.0)
    copy[1, 4](both[::-1], both[:])  # Copying the source back would undo the reversal.
    assert both.tolist() == [3, 2, 1, 0]


def test_in_and_out_choose_the_copies():
    out = np.zeros(2)
    copy[1, 2](cuda.In(out), np.ones(2))
    assert not out.any()
    copy[1, 2](cuda.Out(out), cuda.In(np.ones(2)))
    assert out.all()
    cuda.jit(lambda source, out: copy(out, source[::-1]))[1, 2](
        cuda.In(pair := np.arange(2.0)), pair
    )
    assert pair.tolist() == [1, 0]


def test_a_read_only_array_can_be_read_and_not_written():
    frozen, out = np.arange(3.0), np.zeros(3)
    frozen.flags.writeable = False
    copy[1, 3](out, frozen)
    assert out.tolist() == [0, 1, 2]
    with pytest.raises(TypeError, match=r"argument 0 \(out\) of copy is read-only"):
        copy[1, 3](frozen, out)


def test_empty_and_zero_dimensional_arrays():
    @cuda.jit
    def kernel(out, flat, wide):
        out[()] = flat.size + 10 * wide.shape[0] + wide.shape[1]

    out = np.zeros((), "i8")
    kernel[1, 1](out, np.empty(0), cuda.device_array((3, 0)))
    assert out == 30
    copy.forall(0)(np.empty(0), np.empty(0))


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        ([1, 2], TypeError, "cannot take a list"),
        ({}, TypeError, "argument 1: a kernel cannot take a dict"),
        (2**64, OverflowError, "argument 1"),
        (np.array([None]), TypeError, "object"),
        (np.zeros(1, ">f8"), TypeError, "argument 1.*byte order"),
        (np.longdouble(1), TypeError, "cannot"),
        (np.ma.array([1.0]), TypeError, "masked"),
        (tuple(range(5000)), TypeError, "too many values"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_other_arguments_are_refused(value, error, message):
    with pytest.raises(error, match=message):
        store[1, 1](np.zeros(1), value)


def test_weak_literals_cover_python_arguments():
    @cuda.jit(literals="weak")
    def kernel(x, scale):
        x[0] = x[0] * scale + 0.1

    x = np.ones(1, "f4")
    kernel[1, 1](x, 0.7)
    assert x[0] == np.float32(0.7) + np.float32(0.1)
    (ptx,) = kernel.inspect_asm().values()
    assert not re.search(r"(mul|add|fma)\S*\.f64", ptx)


def write_through_ravel(a, out):
    a.ravel()[:2] = 7
    a[-1] = 9


def read_the_layout(a, out):
    out[0], out[1] = a.strides[0], a.flags.c_contiguous + a[1]


@pytest.mark.parametrize("step", [1, 2, -3])
@pytest.mark.parametrize("function", [write_through_ravel, read_the_layout])
def test_a_kernel_cannot_tell_that_host_arrays_are_packed(target, function, step):
    ours, theirs = np.arange(14), np.arange(14)
    cuda.jit(function)[1, 1](ours[:12][::step], ours[12:])
    function(theirs[:12][::step], theirs[12:])
    assert ours.tolist() == theirs.tolist()


def test_an_array_with_gaps_that_is_passed_twice_stays_one(target):
    def twice(a, b):
        a[0] = 5
        a[1] = b[0] + b.ravel()[0]

    ours = np.zeros(4, np.int64)
    cuda.jit(twice)[1, 1](ours[::2], ours[::2])
    assert ours.tolist() == [5, 0, 10, 0]
