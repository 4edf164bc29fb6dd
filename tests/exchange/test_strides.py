"""cuda.core.utils.strides, against NumPy."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

from cuda.core.utils import strides

CUBE = np.arange(48, dtype="i4").reshape(2, 4, 6)
ARRAYS = {
    "C": CUBE,
    "F": CUBE.T,
    "permuted": CUBE.transpose(1, 0, 2),
    "gaps": CUBE[:, ::2, 1::2],
    "reversed": CUBE[::-1, :, ::-1],
    "one row": CUBE[:1, 1:2],
    "repeated": np.broadcast_to(CUBE[0], (2, 4, 6)),
    "field": CUBE.astype("i4,u1")["f0"],
    "empty": CUBE[:, :0],
}
ITEMS = [0, -1, np.int64(0), None, ..., slice(None), slice(1, None, 2), slice(None, None, -2)]


@pytest.fixture(params=ARRAYS.values(), ids=ARRAYS)
def array(request):
    return request.param


def offsets(array):
    return [np.dot(at, array.strides) for at in np.ndindex(array.shape)]


@pytest.mark.parametrize("order", ["C", "F"])
def test_contiguity_and_dense_strides(array, order):
    assert strides.is_contiguous(array.shape, array.strides, 4, order) == array.flags[order]
    if array.size:
        assert strides.dense_strides(array.shape, 4, order) == array.copy(order).strides


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_an_order_can_name_the_axes(axes):
    moved = CUBE.transpose(np.argsort(axes))
    assert strides.dense_strides(moved.shape, 4, axes) == moved.strides
    assert strides.is_contiguous(CUBE.shape, CUBE.strides, 4, axes) == (axes == (0, 1, 2))


def test_bounds(array):
    expected = (min(offsets(array)), max(offsets(array)) + 4) if array.size else (0, 0)
    assert strides.byte_bounds(array.shape, array.strides, 4) == expected


def test_indexing(array):
    for key in itertools.chain(*(itertools.product(ITEMS, repeat=n) for n in range(4))):
        try:
            expected = array[key if ... in key else (*key, ...)]
        except IndexError:
            with pytest.raises(IndexError):
                strides.index(array.shape, array.strides, key)
            continue
        offset, shape, steps = strides.index(array.shape, array.strides, key)
        assert shape == expected.shape
        if expected.size:
            assert offset == expected.ctypes.data - array.ctypes.data
            assert_array_equal(as_strided(expected, shape, steps), expected)


@pytest.mark.parametrize("order", ["C", "F"])
def test_reshaping_needs_a_copy_exactly_where_numpy_makes_one(array, order):
    for outer in itertools.product([1, 2, 3, 4, 6], repeat=2):
        if array.size % np.prod(outer):
            continue
        expected = array.reshape(*outer, -1, order=order)
        shape, steps = strides.reshape(array.shape, array.strides, 4, (*outer, -1), order)
        assert shape == expected.shape
        assert (steps is not None) == (np.shares_memory(expected, array) or not array.size)
        if steps is not None:
            assert_array_equal(as_strided(array, shape, steps), expected)


@pytest.mark.parametrize("to", [(4, 6), (1, 4, 6), (3, 2, 4, 6), (0, 4, 6)])
def test_broadcasting_is_that_of_an_assignment(to):
    source, expected = CUBE[:1, :, 2:3], np.empty(to, "i4")
    expected[...] = source
    steps = strides.broadcast(source.shape, source.strides, to)
    assert_array_equal(as_strided(source, to, steps), expected)


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda: strides.dense_strides((2, 3), 4, "K"), ValueError, "order must be"),
        (lambda: strides.is_contiguous((2, 3), (12, 4), 4, (0, 0)), ValueError, "2 axes once"),
        (lambda: strides.index((2,), (4,), 2), IndexError, "out of bounds"),
        (lambda: strides.index((2,), (4,), (0, 0)), IndexError, "too many"),
        (lambda: strides.index((2,), (4,), True), TypeError, "an index is"),
        (lambda: strides.index((2,), (4,), [0]), TypeError, "an index is"),
        (lambda: strides.reshape((6,), (4,), 4, (-1, -1)), ValueError, "cannot reshape"),
        (lambda: strides.broadcast((2, 3), (12, 4), (3,)), ValueError, "cannot broadcast"),
    ],
)
def test_misuse_is_refused(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse()
