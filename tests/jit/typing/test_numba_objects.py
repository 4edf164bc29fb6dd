"""What numba's decorators say is honoured or refused. numba's own CPU code is the oracle."""

import functools

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import like_python, on_device

numba = pytest.importorskip("numba")
pytestmark = pytest.mark.usefixtures("target")


def test_declared_locals_and_signatures():
    @numba.njit(locals={"total": numba.uint8, "x": numba.float32})
    def wrapped(n, x):
        total = n + 250
        total += 3
        return total, x

    declared = numba.njit("uint8(int16)")(lambda n: n + 250)
    ufunc = numba.vectorize(["int8(int64)"])(lambda n: n * 20)

    @like_python(10)
    def _(n):
        return wrapped(n, 0.1), declared(n), ufunc(n)

    again = cuda.jit(device=True)(declared)
    assert on_device(lambda n: again(n))(10) == 4
    with pytest.raises(TypeError, match="locals="):
        cuda.jit(device=True)(wrapped)


def test_a_wrapper_of_a_jitted_function_runs():
    inner = numba.njit(lambda x: x + 1)
    outer = functools.wraps(inner)(lambda x: inner(x) * 2)
    assert on_device(lambda x: outer(x))(np.int32(3)) == 8
