"""NumPy's functions order complex numbers, as NumPy does."""

import itertools

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import generated

COMPARISONS = np.less, np.less_equal, np.greater, np.greater_equal
EXTREMES = np.minimum, np.maximum, np.fmin, np.fmax
PARTS = -np.inf, -1.0, 0.0, 2.5, np.nan


@pytest.mark.parametrize("dtypes", [("c8", "c8"), ("c16", "f4")], ids="-".join)
def test_every_pair_of_special_values(target, dtypes):
    @cuda.jit
    def kernel(x, y, truths, extremes):
        for n, function in enumerate(COMPARISONS):
            function(x, y, truths[n])
        for n, function in enumerate(EXTREMES):
            for i in range(len(x)):
                extremes[n, i] = function(x[i], y[i])

    numbers = [complex(*parts) for parts in itertools.product(PARTS, PARTS)]
    x, y = np.array(list(itertools.product(numbers, numbers))).T
    x, y = x.astype(dtypes[0]), (y if dtypes[1][0] == "c" else y.real).astype(dtypes[1])
    truths, extremes = np.zeros((4, len(x)), bool), np.zeros((4, len(x)), x.dtype)
    kernel[1, 1](x, y, truths, extremes)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(truths, [function(x, y) for function in COMPARISONS])
        expected = np.array([function(x, y) for function in EXTREMES])
    np.testing.assert_array_equal(extremes.real, expected.real)
    np.testing.assert_array_equal(extremes.imag, expected.imag)


def test_the_operator_still_refuses():
    with pytest.raises(cuda.TypingError, match="cannot take complex"):
        generated("def f(a): a[0] = a[1] < a[2]", "(c8[:],)")
