import numpy as np
import pytest

from cuda.core import jit as cuda


@cuda.reduce
def total(a, b):
    return a + b


@pytest.mark.parametrize("size", [0, 1, 255, 257, 300_001])
def test_reduce(target, size):
    assert total(np.arange(size), init=5) == size * (size - 1) // 2 + 5


def test_reduce_part_of_an_array_into_another(target):
    largest, out = cuda.reduce(lambda a, b: max(a, b)), cuda.to_device(np.zeros(2))
    values = cuda.to_device(np.array([-3.0, -2, 9]))
    assert largest(values, size=2, res=out, init=-np.inf, stream=cuda.stream()) is None
    assert list(out) == [-2, 0]
    assert largest(values, size=4) == 9
    with pytest.raises(TypeError, match="res must be a device array"):
        largest(values, res=np.zeros(1))
