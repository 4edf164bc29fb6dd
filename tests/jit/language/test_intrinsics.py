"""The placeholders of cuda.intrinsic, and headers in its source."""

import collections
import contextlib

import numpy as np
import pytest

from cuda.core import NVRTCError, Program
from cuda.core import jit as cuda
from cuda.core.jit import types
from support.language import generated, on_device
from support.releases import has_cub_of_12_4

Point = collections.namedtuple("Point", "x y")
MATRIX = np.arange(12.0).reshape(3, 4)
AT = """
template <class A> __device__ double at(A a, int i, int j) {
  return *(double*)((char*)a.data + i * a.strides[0] + j * a.strides[1]) + 100 * a.shape[0];
}
#define SAME(x) x
"""


def call(signature, spelling, *args):
    func = cuda.intrinsic("f", {signature: spelling}, source=AT)
    return on_device(lambda args: func(*args))(args)


@pytest.mark.parametrize(
    ("signature", "spelling", "args", "expected"),
    [
        ("f8(f8[::1], f8)", "{0}[{1} - 1] * {2}", (MATRIX[1].copy(), 2.0), 14),
        ("i8(f8[:, :], i8)", "{1} + 10 * {2} + {4} * {5}", (MATRIX, 100), 843),
        ("f8(f8, f8)", "{} - {}", (5.0, 2.0), 3),
        ("f8(f8[::1], f8)", "{arg0.data}[{arg0.size} - 1] * {arg1}", (MATRIX[1].copy(), 2.0), 14),
        ("i8(f8[:, ::1])", "{arg0.shape[-1]} * {arg0.strides[0]}", (MATRIX,), 128),
        ("i8(f8[::1, :])", "{arg0.ndim} * {arg0.itemsize} + {arg0.strides[1]}", (MATRIX.T,), 48),
        ("f8(f8[:, ::1], i4)", "at(SAME({arg0}), {arg1}, 2)", (MATRIX, np.int32(1)), 306),
        ("f8(f8[:, :])", "at({arg0}, 1, 1)", (MATRIX[::2, ::2],), 210),
        ("i8(f8[:, ::1])", "{arg0.shape}.item1", (MATRIX,), 4),
        ("f8(c16, f8)", "{arg0.real} - {arg0.imag} * {1}", (5 + 2j, 2.0), 1),
        ("f8(Tuple((i8, f8[:, ::1])))", "{arg0[1].data}[{arg0[0]}]", ((7, MATRIX),), 7),
        (types.int64(cuda.typeof(Point(1, 2))), "{arg0.y} - {arg0}.item0", (Point(1, 5),), 4),
        ("f8(optional(f8))", "{arg0.present} ? {arg0.value} : -1", (2.0,), 2),
        ("f8(f8)", "[](double x) {{ return x + 1; }}(double{{{arg0}}})", (2.0,), 3),
        ("UniTuple(f8, 2)(f8)", "{out0} = {arg0}; {out1} = -{arg0}", (2.0,), (2, -2)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_placeholders(target, signature, spelling, args, expected):
    assert call(signature, spelling, *args) == expected


def test_an_argument_that_is_an_expression_is_computed_as_one(target):
    square = cuda.intrinsic("square", {"i8(i8)": "{arg0} * {arg0}"})
    assert on_device(lambda x: square(x + 1))(2) == 9


def test_a_write_through_a_named_part_reaches_the_host(target):
    put = cuda.intrinsic("put", {"void(f8[::1], f8)": "{arg0.data}[{arg0.size} - 1] = {arg1}"})
    cuda.jit(lambda a: put(a, 7))[1, 1](a := np.zeros(2))
    assert a.tolist() == [0, 7]


def test_a_spelling_that_skips_an_argument_warns_once_and_keeps_its_meaning(target):
    scale = cuda.intrinsic("scale", {"f8(f8[::1], f8)": "{0}[0] * {1}"})

    @cuda.jit
    def kernel(a):
        a[1] = scale(a, 10.0)
        a[2] = scale(a, 20.0)

    with pytest.warns(UserWarning, match=r"no part of argument 1 \(float64\).*\{arg1\}") as caught:
        kernel[1, 1](a := np.ones(3))
    assert a.tolist() == [1, 3, 3]
    assert [(w.filename, w.lineno) for w in caught] == [
        (__file__, kernel.py_func.__code__.co_firstlineno + 2)
    ]


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("[] { return {0}; }()", "twice"),
        ("float2{1, 2}.x", "twice"),
        ("{0} }", "twice"),
        ("{ {0}", "twice"),
        ("int{0:1}{1!z}", "twice"),
        ("{3}", r"\{arg0\} to \{arg1\}, \{0\} to \{2\}"),
        ("{arg2}", r"\{arg0\} to \{arg1\}"),
        ("{arg0.length}", r"no part \.length: it has \.data, \.shape"),
        ("{arg0.shape[1]}", r"arg0\.shape, .* no part \[1\]: it has \[0\]"),
        ("{arg1.data}", "it has none"),
        ("{arg0.__class__}", "no part"),
    ],
)
def test_bad_spellings(spelling, message):
    func = cuda.intrinsic("f", {"f8(f8[::1], f8)": spelling})
    with pytest.raises(cuda.TypingError, match=f"spelling of f.*{message}"):
        generated(lambda a: func(a, 1.0), "(f8[::1],)")


def test_a_tuple_result_must_be_assigned():
    func = cuda.intrinsic("f", {"UniTuple(f8, 2)(f8)": "{out1} = {0}"})
    with pytest.raises(cuda.TypingError, match=r"must assign \{out0\}"):
        generated(lambda: func(1.0))


CUB = """
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
__device__ int block_sum(int x) {
  __shared__ cub::BlockReduce<int, 64>::TempStorage room;
  return cub::BlockReduce<int, 64>(room).Sum(x);
}
__device__ int block_scan(int x) {
  __shared__ cub::BlockScan<int, 64>::TempStorage room;
  cub::BlockScan<int, 64>(room).InclusiveSum(x, x);
  return x;
}
__device__ int block_sort(int x) {
  __shared__ cub::BlockRadixSort<int, 64, 1>::TempStorage room;
  int keys[1] = {x};
  cub::BlockRadixSort<int, 64, 1>(room).Sort(keys);
  return keys[0];
}
"""
block_sum, block_scan, block_sort = (
    cuda.intrinsic(name, {"i4(i4)": f"{name}({{arg0}})"}, source=CUB)
    for name in ("block_sum", "block_scan", "block_sort")
)


def collectives(a, out):
    i = cuda.threadIdx.x
    out[0, i], out[1, i], out[2, i] = block_sum(a[i]), block_scan(a[i]), block_sort(a[i])


def with_all_else(a, out):
    """Allocates, raises, and uses types of our prelude, whose names must not clash."""
    copy = a.copy()
    if np.float16(abs(complex(a[0], 1))) < 0:
        raise ValueError
    collectives(copy, out)


def refusal_of_an_old_cub():
    cure = r"CUDA 12\.5 or later: pip install --upgrade nvidia-cuda-cccl-cu12"
    return pytest.raises(NVRTCError, match=cure) if has_cub_of_12_4() else contextlib.nullcontext()


def test_cub_compiles_ahead_of_time():
    with refusal_of_an_old_cub():
        ptx = cuda.compile_ptx(collectives, "void(i4[::1], i4[:, ::1])", cc=(9, 0))[0]
        assert "shfl.sync" in ptx


@pytest.mark.gpu
@pytest.mark.parametrize("func", [collectives, with_all_else])
def test_cub_runs(func, monkeypatch):
    monkeypatch.setattr(cuda.config, "target", "cuda")
    a, out = np.random.default_rng(0).integers(-99, 99, 64, np.int32), np.zeros((3, 64), np.int32)
    with refusal_of_an_old_cub():
        cuda.jit(func)[1, 64](a, out)
        assert out[0, 0] == a.sum()
        assert out[1:].tolist() == [a.cumsum().tolist(), sorted(a)]


def test_the_cpu_target_says_that_it_has_no_cub(monkeypatch):
    monkeypatch.setattr(cuda.config, "target", "cpu")
    with pytest.raises(RuntimeError, match="#ifndef CC_CPU"):
        cuda.jit(collectives)[1, 64](np.zeros(64, np.int32), np.zeros((3, 64), np.int32))


def test_a_kernel_without_headers_takes_the_compilers_short_cut(monkeypatch):
    seen = []

    def program(source, kind, options):
        seen.append(options["minimal"])
        return Program(source, kind, options)

    monkeypatch.setattr("cuda.core.jit._targets.cuda.build.Program", program)
    cuda.compile_ptx(lambda: None, "void()", cc=(9, 0))
    assert seen == [True]
