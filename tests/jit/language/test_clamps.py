"""CUDA 13.0's assembler miscompiles a test of a 32-bit clamp against its upper bound."""

import numpy as np

from cuda.core import jit as cuda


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


def test_the_assembler_is_shown_no_32_bit_maximum():
    ptx, _ = cuda.compile_ptx(count_saturated, "void(i4[::1], i4[::1])", cc=(9, 0))
    assert "min.s32" in ptx
    assert "max.s32" not in ptx
