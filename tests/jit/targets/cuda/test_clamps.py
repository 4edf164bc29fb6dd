"""Up to CUDA 13.3, the assembler miscompiles a test of a 32-bit clamp against its upper bound."""

import numpy as np
import pytest

from cuda.core import ObjectCode, Program
from cuda.core import jit as cuda
from cuda.core._utils import libraries
from cuda.core.jit._compiler.cpp.prelude import prelude_for
from cuda.core.jit._targets.cuda import clamps


def count_saturated(values, out):
    i = cuda.grid(1)
    clamped = max(min(values[i], np.int32(255)), np.int32(0))
    if clamped != 255:
        out[i] = clamped
        return
    out[i] = -len(values[:2])


def test_a_clamp_is_compared_with_its_bound(target):
    values = np.array([-(2**31), -1, 0, 254, 255, 256, 2**31 - 1], np.int32)
    out = np.zeros(7, np.int32)
    cuda.jit(count_saturated)[1, 7](values, out)
    assert out.tolist() == [0, 0, 0, 254, -2, -2, -2]


def test_only_a_faulty_assembler_is_shown_no_32_bit_maximum():
    ptx, _ = cuda.compile_ptx(count_saturated, "void(i4[::1], i4[::1])", cc=(9, 0))
    assert "min.s32" in ptx
    assert ("max.s32" not in ptx) == (libraries.load("NVRTC").version <= (13, 3))


@pytest.mark.parametrize(
    ("major", "minor", "is_hidden"),
    [(12, 9, True), (13, 0, True), (13, 3, True), (13, 4, False), (14, 0, False)],
)
def test_the_releases_from_which_a_maximum_is_hidden(major, minor, is_hidden):
    kernel = 'extern "C" __global__ void larger(int* x) { x[0] = cc_max32(x[1], x[2]); }'
    prelude = prelude_for(kernel).replace("__CUDACC_VER_MAJOR__", str(major))
    prelude = prelude.replace("__CUDACC_VER_MINOR__", str(minor))
    ptx = Program(prelude + kernel, "c++", {"arch": "sm_90"}).compile("ptx").code
    assert (b"max.s32" not in ptx) == is_hidden


CLAMP = """
extern "C" __device__ void clamp(const int* values, int* out, int top) {
  int i = threadIdx.x, x = max(min(values[i], top), 0);
  if (x == top) out[i] = -2; else out[i + 1] = x;
}
"""
linked_clamp = cuda.declare_device("clamp", "void(CPointer(i4), CPointer(i4), i4)", abi="c")


def clamp_with_if(values, out, top):
    i = cuda.grid(1)
    x = values[i]
    if x > top:
        x = top
    if x < 0:
        x = np.int32(0)
    if x == top:
        out[i] = -2
    else:
        out[i + 1] = x


def count_in_range(values, out, top):
    i = cuda.grid(1)
    if max(min(values[i], top), np.int32(0)) == values[i]:
        out[i] = -2
    else:
        out[i + 1] = max(min(values[i], top), np.int32(0))


def clamp_in_cpp(values, out, top):
    linked_clamp(values, out, top)


def linked_cubin(function, **options):
    signature = "void(i4[::1], i4[::1], i4)"
    code, _ = cuda.compile(function, signature, device=False, cc=(9, 0), output="cubin", **options)
    return ObjectCode.from_cubin(code)


@pytest.fixture
def clamp_cu(tmp_path):
    (path := tmp_path / "clamp.cu").write_text(CLAMP)
    return path


@pytest.mark.parametrize("function", [clamp_with_if, clamp_in_cpp])
def test_other_clamps_are_compared_with_their_bound(target, function, clamp_cu):
    kernel = cuda.jit(function, link=[clamp_cu] * (function is clamp_in_cpp))
    for value, expected in {-5: [9, 0], 0: [9, 0], 6: [9, 6], 7: [-2, 9], 8: [-2, 9]}.items():
        out = np.full(2, 9, np.int32)
        kernel[1, 1](np.array([value], np.int32), out, np.int32(7))
        assert out.tolist() == expected


def test_a_clamp_is_compared_with_what_it_clamps(target):
    kernel = cuda.jit(count_in_range)
    for value, expected in {-5: [9, 0], 0: [-2, 9], 7: [-2, 9], 8: [9, 7]}.items():
        out = np.full(2, 9, np.int32)
        kernel[1, 1](np.array([value], np.int32), out, np.int32(7))
        assert out.tolist() == expected


@pytest.mark.filterwarnings("error")
def test_no_cubin_has_the_faulty_instruction(clamp_cu):
    assert not clamps.is_miscompiled(linked_cubin(clamp_with_if))
    assert not clamps.is_miscompiled(linked_cubin(count_in_range))
    assert not clamps.is_miscompiled(linked_cubin(clamp_in_cpp, link=[clamp_cu]))


def test_the_faulty_instruction_in_a_linked_cubin_is_reported():
    if libraries.load("NVRTC").version < (12, 8):
        pytest.skip("NVRTC 12.4 does not make the instruction, and 12.8 does")
    options = {"arch": "sm_90", "relocatable_device_code": True}
    source = CLAMP.replace("x == top", "x == values[i]")  # Every later release fuses this one.
    cubin = Program(source, "c++", options).compile("cubin")
    with pytest.warns(RuntimeWarning, match="clamp_in_cpp_kernel has an integer clamp"):
        linked_cubin(clamp_in_cpp, link=[cubin])
