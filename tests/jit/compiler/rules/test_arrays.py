"""Indexing, views, records and reductions agree with NumPy. None of it needs NRT."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import launch, like_python, on_device

pytestmark = pytest.mark.usefixtures("target")

CUBE = np.arange(60.0).reshape(3, 4, 5)
LAYOUTS = [CUBE, np.asfortranarray(CUBE), np.arange(240.0).reshape(6, 4, 10)[::2, ::-1, 1::2]]
POINT = [("id", "u1"), ("x", "f8"), ("v", "f4", (2, 2)), ("inner", [("a", "i2"), ("b", "i4")])]


def digest(a):
    """A number that depends on every element and on its place."""
    total = 0.0
    for x in a.flat:
        total = (total * 3 + x) % 1000003
    return total, a.shape


def test_elements():
    @like_python(*[(a, i) for a in LAYOUTS for i in (1, -2)], nrt=False)
    def _(a, i):
        a[i, -1, 0] = -5
        a[i][i][i] += 100
        place = (i, 0, i)
        return a[place], a[-1, i, 2], a[0][1, i], a[np.uint8(2), np.int32(i), np.uint64(3)]


def test_attributes():
    @like_python(*LAYOUTS, np.zeros((3, 0), np.int16), np.array(5.0), nrt=False)
    def _(a):
        flags = a.flags.c_contiguous if a.size else True
        return a.shape, a.size, a.ndim, a.itemsize, a.nbytes, a.T.shape, a.strides[:0], flags

    @like_python(*LAYOUTS)
    def _(a):
        return a.strides, len(a), a[1].strides, a[:, ::2].strides, a.flags.f_contiguous


def test_array_of_no_dimensions():
    @like_python((np.array(5.0), np.zeros(2)), nrt=False)
    def _(a, out):
        a[()] += 1
        out[0] = a
        return a[()], a.item(), float(a), a.sum()


def test_slices_clip_as_in_python():
    bounds = (-(2**63), -9, -5, -2, 0, 1, 4, 5, 9, 2**63 - 1)
    cases = np.array(list(itertools.product(bounds, bounds, (-(2**63), -3, -1, 1, 2, 2**63 - 1))))

    @like_python((np.arange(5.0), cases, np.zeros((len(cases), 6))), nrt=False)
    def _(a, cases, out):
        for k, (i, j, step) in enumerate(cases):
            out[k, 0], out[k, 1] = digest(a[i:j:step])[0], len(a[i:j:step])
            out[k, 2], out[k, 3] = digest(a[i::step])[0], digest(a[:j:step])[0]
            out[k, 4], out[k, 5] = digest(a[i:j])[0], digest(a[j:i:-2])[0]


def test_views():
    @like_python(*LAYOUTS, nrt=False)
    def _(a):
        part = slice(1, 3)
        return (
            (digest(a[1]), digest(a[:, 1]), digest(a[..., 2]), digest(a[1:, :, ::-2])),
            (digest(a[1, 1:3]), digest(a[part]), digest(a[:, :, part]), digest(a[1, ..., None])),
            (digest(a.T), digest(a.transpose(1, 2, 0)), digest(a[None, 0].T), digest(a[:, 1:, 2])),
        )


def test_reshape_ravel_and_view_share_memory():
    @like_python((CUBE, 6), nrt=False)
    def _(a, n):
        a.reshape(n, -1)[2, 3] = -1
        a.ravel()[7] = -2
        a.flat[-3] = -3
        a[2].reshape((2, 2, 5))[1, 1, 1] = -4
        a[0, :, 0].reshape(2, 2)[1, 0] = -5
        return digest(np.reshape(a, (-1,))), a.view(np.int64)[0, 0, 1], a.view(np.uint8).shape


def test_complex_arrays():
    @like_python(np.array([1 + 2j, 3 - 4j], np.complex64), nrt=False)
    def _(a):
        a.imag[0] = 9
        a[1] *= a[0].conjugate()
        return a.real[1], a.sum()


def test_assignment_to_slices():
    @like_python(*[(a, np.arange(5.0)) for a in LAYOUTS], nrt=False)
    def _(a, row):
        a[0] = 7
        a[1, :, :] = row
        a[2, ::2, 1] = row[1:3]
        a[2, 1, :3] = (1, 2.5, 3)
        a[2, 2:, 3:] = ((1, 2), (3, 4))
        a[0, 1:3] = row[:1]
        a[0, 0] += row
        a[1] *= 2
        row -= 1
        row[3:].fill(0)


def test_overlapping_assignment():
    square = np.arange(36.0).reshape(6, 6)

    @like_python(square, np.asfortranarray(square), square[::-1], nrt=False)
    def _(a):
        a[0, 1:] = a[0, :-1]
        a[1, :-1] = a[1, 1:]
        a[2:, 1:] += a[1:5, :-1]
        a[1:, :-1] = a[:-1, 1:]
        a[4, ::2] = a[4, 1:4]
        a[5, :] = a[2, :]
        a[:0, :] = a[6:, :]
        b = a[3, ::-1]
        b[1:] = b[:-1]

    def crossing(a):
        a[2] = a[:, 3]

    crossed = square.copy()
    on_device(crossing, nrt=False)(crossed)
    assert crossed[2].tolist() == square[:, 3].tolist()

    def tangled(a, step):
        a[:] = a[::step]

    with pytest.raises(ValueError, match=r"assign from a \.copy"):
        on_device(tangled)(np.arange(4), -1)


@pytest.mark.parametrize("dtype", ["?", "i1", "u4", "f4", "f8"])
def test_reductions(dtype):
    values = np.array([[3, 1, 100], [100, 0, 5]]).astype(dtype)

    @like_python(values, values[:, ::-1], nrt=False, rtol=1e-6)
    def _(a):
        methods = a.sum(), a.min(), a.max(), a.mean(), a.prod(), a.any(), a.all(), a.var(), a.std()
        functions = np.sum(a), np.min(a), np.max(a), np.argmin(a), np.argmax(a), np.count_nonzero(a)
        return methods, functions, min(a[0]), max(a[1]), any(a[1]), all(a[1]), a[0].sum(axis=0)


def test_reductions_with_nan_and_products():
    @like_python(np.array([1.0, np.nan, -1, np.nan]), np.array([3.0, 4, 0, 0]), nrt=False)
    def _(a):
        products = np.dot(a, a), a @ a[::-1], np.linalg.norm(a), sum(a)
        return a.min(), a.max(), a.argmin(), a.argmax(), np.nanmin(a), np.nanmax(a), products


def test_result_types_of_reductions():
    got = on_device(lambda a, b: (a.sum(), a.mean(), a.min(), b.sum(), b.mean(), sum(b)))(
        np.ones(2, np.int8), np.ones(2, np.float32)
    )
    assert "".join(x.dtype.str[1:] for x in got) == "i8f8i1f4f4f4"


@pytest.mark.parametrize("align", [False, True])
def test_records(align):
    points = np.zeros(4, np.dtype(POINT, align=align))
    points["x"], points["id"] = np.arange(4) + 0.5, [9, 8, 7, 6]

    def move(point, by):
        point["x"] += by

    @like_python(points, nrt=False)
    def _(points):
        move(points[1], 2)
        first = points[0]
        first["v"][1, 0] = 3
        first["inner"]["b"] = -70000
        points[3] = first
        points["id"][2] = 200
        points[2]["v"][0] = (5, 6)
        return points["x"].sum(), points[3]["inner"]["b"], first["v"].shape, points[1][0]

    def by_attribute(points):
        scratch = cuda.local.array(1, points.dtype)
        scratch[0] = points[1]
        scratch[0].x += 1
        points[0].inner.a = 5
        return scratch[0].x, points.x[1]

    assert on_device(by_attribute)(points) == (2.5, 1.5)
    assert points[0]["inner"]["a"] == 5


def test_a_captured_table_uses_no_heap(target):
    table = np.arange(8, dtype=np.int32) ** 2
    odd = np.array([(1, 2.5), (3, 4.5)], [("a", "i1"), ("b", "f8")])

    @cuda.jit(nrt=True)
    def kernel(out):
        i = cuda.grid(1)
        constant = cuda.const.array_like(odd)
        out[i] = table[i % 8] + constant[i % 2].b

    size, launches = (2**20, 100) if target == "cuda" else (4096, 2)
    out = cuda.device_array(size)
    for _ in range(launches):
        kernel[size // 256, 256](out)
    expected = np.resize(table, size) + np.resize(odd["b"], size)
    np.testing.assert_array_equal(out.copy_to_host(), expected)
    assert not any("cc_nrt" in source for source in kernel.inspect_cpp().values())


def test_a_store_converts():
    @like_python((np.zeros(2, "i1"), np.zeros(2, "?"), np.zeros(2, "f2"), np.zeros(2, "c8"), -2.75))
    def _(small, flags, half, pairs, x):
        small[0], flags[0], half[0], pairs[0] = x, x, x / 7, x
        small[1], flags[1], half[1], pairs[1] = True, 256, 70000, 3


def test_reductions_that_pass_over_nan():
    holes = np.array([[1.5, np.nan, -2], [4, 3, np.nan]])

    @like_python(holes, holes[:, ::2], np.arange(1, 7).reshape(2, 3), nrt=False, rtol=1e-14)
    def _(a):
        return np.nansum(a), np.nanprod(a), np.nanmean(a), np.nanvar(a), np.nanstd(a)


def test_searching_a_sorted_array():
    edges, places = np.array([1.0, 2, 2, 5]), (0, 1, 2, 3.5, 5, 9, np.nan)

    @like_python(*[(edges, float(x)) for x in places], nrt=False)
    def _(a, x):
        found = np.searchsorted(a, x), a.searchsorted(x, side="right"), np.searchsorted(a[:0], x)
        return found, np.digitize(x, a), np.digitize(x, a, True), np.digitize(x, a[::-1])


def test_weighted_average():
    @like_python((CUBE, CUBE % 7), (np.arange(4), np.array([1, 0, 2, 2])), nrt=False, rtol=1e-14)
    def _(a, weights):
        return np.average(a), np.average(a, weights=weights)


def test_an_array_that_may_be_none_is_updated_in_place():
    @like_python((np.ones(3), True), nrt=False)
    def _(a, wanted):
        part = a[1:] if wanted else None
        part += 2


def test_arrays_at_a_pointer():
    @cuda.jit("void(CPointer(f4), voidptr, i8)")
    def kernel(source, target, rows):
        cuda.farray(target, (rows, 3), np.float32)[:] = cuda.carray(source, (rows, 3))

    arrays = cuda.to_device(np.arange(6, dtype="f4")), cuda.device_array(6, "f4")
    launch(kernel, 1, 1, *(a.__cuda_array_interface__["data"][0] for a in arrays), 2)
    assert arrays[1].copy_to_host().tolist() == [0, 3, 1, 4, 2, 5]


def test_any_producer_of_a_device_array_can_be_captured():
    stored = cuda.to_device(np.arange(3.0))
    wrapper = SimpleNamespace(__cuda_array_interface__=stored.__cuda_array_interface__)
    assert on_device(lambda i: wrapper[i])(2) == 2


def test_constant_memory_takes_views_and_arguments():
    def f(a, i):
        return cuda.const.array_like(CUBE[1])[i, i], cuda.const.array_like(a)[i]

    assert on_device(f)(np.arange(3.0), 2) == (CUBE[1, 2, 2], 2)
