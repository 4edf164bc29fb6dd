"""Up to CUDA 13.0, NVVM drops a store that may be to a local array that nothing reads.

It does so when the kernel has another local array that stays in memory.
"""

import re

import numpy as np
import pytest

from cuda.core import jit as cuda


def pick(first, second, which):
    return first if which else second


def fill_one(first, second, which, value):
    (first if which else second)[value] = value


def scratch_or(array, which):
    if which:
        return cuda.local.array(4, np.int16)
    return array


def by_expression(out, which, value):
    (cuda.local.array(4, np.int16) if which else out)[value] = value


def by_assignment(out, which, value):
    if which:
        out = cuda.local.array(4, np.int16)
    out[value] = value


def by_result(out, which, value):
    pick(cuda.local.array(4, np.int16), out, which)[value] = value


def in_a_callee(out, which, value):
    fill_one(cuda.local.array(4, np.int16), out, which, value)


def by_returns(out, which, value):
    scratch_or(out, which)[value] = value


def by_index(out, which, value):
    (out, cuda.local.array(4, np.int16))[which][value] = value


def with_a_table(write):
    def kernel(out, table, which, value):
        copy = cuda.local.array(8, np.int32)
        for i in range(8):
            copy[i] = table[i]
        table[0] = copy[value]
        write(out, which, value)

    return kernel


CHOICES = [by_expression, by_assignment, by_result, in_a_callee, by_returns, by_index]


@pytest.mark.parametrize("write", CHOICES)
@pytest.mark.parametrize(("which", "expected"), [(0, [0, 0, 2, 0]), (1, [0, 0, 0, 0])])
def test_the_store_reaches_the_argument(target, write, which, expected):
    out = np.zeros(4, np.int16)
    cuda.jit(with_a_table(write))[1, 1](out, np.arange(8, dtype=np.int32), which, 2)
    assert out.tolist() == expected


def source_of(write):
    signature = "void(i2[::1], i4[::1], i8, i8)"
    ptx, _ = cuda.compile_ptx(with_a_table(write), signature, cc=(9, 0))
    assert re.search(r"st(\.global)?\.u16", ptx)
    (source,) = cuda.jit(signature)(with_a_table(write)).inspect_cpp().values()
    return source


@pytest.mark.parametrize("write", CHOICES)
def test_only_the_array_that_may_be_chosen_escapes(target, write):
    assert source_of(write).count("cc_escape(local") == 1


def store(array, value):
    array[value] = value


def one_helper_for_both(out, which, value):
    ping, pong = cuda.local.array(4, np.int16), cuda.local.array(4, np.int16)
    store(pick(ping, pong, which), value)
    store(out, ping[which])


def test_other_local_arrays_may_stay_in_registers(target):
    assert "cc_escape" not in source_of(one_helper_for_both)
