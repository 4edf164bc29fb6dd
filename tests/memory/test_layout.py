"""A view's layout, checked against NumPy where it has the same operation."""

import itertools

import numpy as np
import pytest

from cuda.core._exchange.layout import StridedLayout as Layout
from cuda.core.utils import StridedMemoryView

BASE = np.arange(120, dtype=np.int32).reshape(4, 5, 6)
DENSE = Layout.dense(BASE.shape, 4)
KEYS = [
    np.s_[:],
    np.s_[1],
    np.s_[-1, 2, 3],
    np.s_[::-1, 1:4, ::2],
    np.s_[:, :1],
    np.s_[:, :, :3],
    np.s_[1:3, ::-2, -1],
    np.s_[3:1],
]


def elements(layout):
    """Read BASE through a layout."""
    return np.from_dlpack(StridedMemoryView(BASE, -1).view(layout))


@pytest.mark.parametrize("key", KEYS)
def test_slices_and_permutations_match_numpy(key):
    for order in itertools.permutations(range(BASE[key].ndim)):
        layout, expected = DENSE[key].permuted(order), np.transpose(BASE[key], order)
        view = StridedMemoryView(BASE, -1).view(layout)
        np.testing.assert_array_equal(elements(layout), expected, strict=True)
        assert view.is_contiguous_c == expected.flags.c_contiguous
        assert view.is_contiguous_f == expected.flags.f_contiguous
        assert view.is_contiguous_any == (DENSE[key].is_contiguous_c)
        bounds = (expected.min(), expected.max()) if expected.size else (0, -1)
        assert (layout.min_offset, layout.max_offset) == layout.offset_bounds == bounds
        assert layout.required_size_in_bytes() == 4 * (bounds[1] + 1)
        assert layout.is_unique and layout.to_dense().is_dense
        np.testing.assert_array_equal(elements(layout.flattened()).ravel(), expected.ravel())


@pytest.mark.parametrize("key", KEYS[:-1])
@pytest.mark.parametrize("shape", [(-1,), (2, -1), (-1, 3), (1, -1, 1), (2, 2, -1), (2, 10, -1)])
def test_reshaping_works_when_numpy_needs_no_copy(key, shape):
    source = np.asarray(BASE[key])
    try:
        expected = source.reshape(shape)
    except ValueError:
        expected = None
    if expected is not None and np.shares_memory(expected, source):
        np.testing.assert_array_equal(elements(DENSE[key].reshaped(shape)), expected)
    else:
        with pytest.raises(ValueError):
            DENSE[key].reshaped(shape)


def test_dense_orders():
    assert Layout.dense((2, 3, 4), 2, "F").strides == (1, 2, 6)
    mixed = Layout.dense((2, 3, 4), 2, (1, 2, 0))
    assert (mixed.strides, mixed.strides_in_bytes) == ((1, 8, 2), (2, 16, 4))
    assert mixed.stride_order == mixed[::-1].to_dense().stride_order == (1, 2, 0)
    assert Layout.dense_like(mixed, "C") == Layout((2, 3, 4), (24, 8, 2), 2, divide_strides=True)
    assert Layout((2, 3), None, 4).strides is None
    assert DENSE[1].slice_offset == 30 and not DENSE[1].is_dense


def test_a_mask_merges_the_axes_that_two_layouts_allow():
    mask = DENSE.flattened_axis_mask() & DENSE[:, :, :3].flattened_axis_mask()
    assert DENSE.flattened(mask=mask).shape == DENSE.flattened(0, 1).shape == (20, 6)
    assert DENSE.flattened(-2).shape == (4, 30)


def test_axes_of_one_come_and_go():
    wider = DENSE.unsqueezed((0, -1))
    assert wider == Layout.dense((1, 4, 5, 6, 1), 4) and wider.squeezed() == DENSE
    assert DENSE[:0].squeezed() == Layout((0,), (0,), 4)
    repeated = DENSE[:, :1].broadcast_to((2, 4, 3, 6))
    assert repeated.strides == (0, 30, 0, 1) and not repeated.is_unique


def test_repacking():
    assert DENSE.repacked(1) == Layout.dense((4, 5, 24), 1)
    assert DENSE.repacked(24, keep_dim=False) == Layout.dense((4, 5), 24)
    assert [DENSE.max_compatible_itemsize(16, ptr) for ptr in (0, 4)] == [8, 4]
    pairs = StridedMemoryView(BASE, -1).view(DENSE[1:].repacked(8), np.int64)
    np.testing.assert_array_equal(np.from_dlpack(pairs), BASE[1:].view(np.int64))


def test_views_of_views_count_from_the_first_array():
    tail = StridedMemoryView(BASE, -1).view(DENSE[1:])
    np.testing.assert_array_equal(np.from_dlpack(tail.view(tail._layout[1:])), BASE[2:])
    assert tail.view(DENSE).ptr == BASE.ctypes.data


@pytest.mark.parametrize(
    "bad",
    [
        lambda: Layout((-1,), None, 4),
        lambda: Layout((2,), (1, 1), 4),
        lambda: Layout((2,), (6,), 4, divide_strides=True),
        lambda: Layout((2,), None, 0),
        lambda: Layout((2**62, 4), None, 1),
        lambda: Layout((2,), (-1,), 1).required_size_in_bytes(),
        lambda: Layout.dense((2, 3), 1, "K"),
        lambda: DENSE[4],
        lambda: DENSE[0, 0, 0, 0],
        lambda: DENSE.permuted((0, 0, 1)),
        lambda: DENSE.permuted((0, 1)),
        lambda: DENSE.reshaped((-1, -1)),
        lambda: DENSE.unsqueezed(4),
        lambda: DENSE.flattened(3),
        lambda: DENSE.broadcast_to((5, 6)),
        lambda: DENSE.broadcast_to((4, 5, 12)),
        lambda: DENSE.repacked(16),
        lambda: DENSE.repacked(3),
        lambda: DENSE.repacked(8, data_ptr=4),
        lambda: DENSE.repacked(2, axis=0),
        lambda: DENSE[:, :, 1:5].repacked(8),
        lambda: elements(Layout.dense((121,), 4)),
        lambda: elements(DENSE.repacked(8)),
    ],
)
def test_refusals(bad):
    with pytest.raises(ValueError):
        bad()
