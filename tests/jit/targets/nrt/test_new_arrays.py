"""Arrays that are made in kernels agree with NumPy's, and are all freed."""

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import launch, like_python, on_device

pytestmark = pytest.mark.usefixtures("allocated")

MATRIX = np.arange(12, dtype=np.float32).reshape(3, 4)


def digest(a):
    total = 0.0
    for x in a.flat:
        total = total * 1.5 + np.float64(x)
    return total, a.shape, a.itemsize


def test_filled_arrays():
    @like_python((MATRIX, 3), (MATRIX.T, 0), (MATRIX[:, ::2], 200), rtol=1e-12)
    def _(a, n):
        e = np.empty((2, n, 1), dtype=np.int16)
        e[:] = 4
        like = np.empty_like(a)
        like[...] = a
        return (
            (
                digest(e),
                digest(np.zeros(n)),
                digest(np.ones((n, 2), np.uint8)),
                digest(np.eye(2, n)),
            ),
            (
                digest(np.full((2, n), 7)),
                digest(np.full(n, 2.5, dtype=a.dtype)),
                digest(np.zeros(())),
            ),
            (digest(like), digest(np.zeros_like(a)), digest(np.ones_like(a, dtype=np.int8))),
            (
                digest(np.full_like(a, n)),
                digest(np.ones((2, n), order="F")),
                np.zeros(n, bool).any(),
            ),
        )


def test_ranges():
    @like_python((5, 0.3), (0, -0.25), (1, 2.0), rtol=1e-14)
    def _(n, x):
        return (
            (digest(np.arange(n)), digest(np.arange(9, n, -2)), digest(np.arange(0, n, x))),
            (digest(np.arange(n, dtype=np.float32)), digest(np.array(range(n)))[:2]),
            (digest(np.linspace(0, x, n)), digest(np.linspace(1, 2, n, endpoint=False))),
            digest(np.linspace(x, n)),
        )


def test_arrays_from_values():
    @like_python((MATRIX, 2, 0.5), rtol=1e-12)
    def _(a, i, x):
        return (
            (
                digest(np.array([i, 3])),
                digest(np.array((i, x))),
                digest(np.array([[i, 1], [2, x]])),
            ),
            (
                digest(np.array([x, 7], dtype=np.int32)),
                digest(np.array((a[0], a[i]))),
                np.min((i, x)),
            ),
            (digest(a.T.copy()), digest(a.astype(np.int8)), digest(np.ascontiguousarray(a[:, 1]))),
            (digest(a.T.ravel()), digest(a[:, 1:].flatten()), digest(a.T.reshape(2, 6))),
        )


def test_a_copy_is_separate_and_ravel_copies_only_if_it_must():
    @like_python(MATRIX, MATRIX[:, ::2])
    def _(a):
        a.copy()[0, 0] = -1
        a.flatten()[1] = -2
        a[::1].ravel()[2] = -3
        a[:, ::-1][:, ::-1].ravel()[3] = -4


def test_expressions():
    small = np.array([100, -7, 3, 0], np.int8)

    @like_python((MATRIX, small), (MATRIX[::-1, :1], small), rtol=1e-6)
    def _(a, v):
        return (
            (digest(a + a * v), digest(-v), digest(v + v), digest(v // v[:1]), digest(v / v[0])),
            (
                digest(a > v),
                digest(~(v > 0) & (v != 0)),
                digest(abs(v)),
                digest(a**2),
                digest(2 - a),
            ),
            (digest(np.sqrt(a)), digest(np.maximum(a, v)), digest(np.where(v > 0, a, a[0]))),
            (
                digest(a[:, :1] * a[:1]),
                digest(a.clip(2, 5)),
                digest(np.float64(v)),
                (a - a.mean()).max(),
            ),
        )


def test_functions_can_write_into_an_array_without_allocating(allocated):
    @like_python((MATRIX, np.zeros((3, 4), np.float32)), rtol=1e-6)
    def _(a, out):
        np.sin(a, out)
        np.add(out, a[0], out=out)

    assert allocated() == 0


def test_assignment_from_a_reordered_view_of_the_same_array():
    @like_python(np.arange(16.0).reshape(4, 4))
    def _(a):
        a[0] = a[0, ::-1]
        a[:] = a.T
        a -= a[1]


def test_reductions_along_an_axis_and_products():
    @like_python(MATRIX, MATRIX.T, rtol=1e-6)
    def _(a):
        along = digest(a.sum(axis=0)), digest(np.max(a, 1)), digest(a.mean(-1)), digest(a.argmin(0))
        return along, digest(a @ a.T), digest(np.dot(a, a[0])), digest(np.cumsum(a))


def test_arrays_are_returned_held_in_tuples_and_rebound(allocated):
    def split(n):
        a = np.arange(n)
        return a[: n // 2], (a[n // 2 :].reshape(1, -1), n)

    def grow(a, rounds):
        return a if rounds == 0 else grow(np.ones(len(a) + 1) + a.sum(), rounds - 1)

    @like_python((np.ones(3), 6))
    def _(given, n):
        low, rest = split(n)
        held = (given, given)
        for i in range(3):
            held = held[1], held[0] + i
        either = given if n > 9 else held[0]
        return low.sum(), rest[0].max(), either[0], held[1][0], grow(given, 2).sum()

    assert allocated() == 1 + 3 + 4


def test_an_array_is_freed_as_soon_as_nothing_holds_it(monkeypatch):
    monkeypatch.setattr(cuda.config, "CUDA_NRT_HEAP_SIZE", 2**16)

    def f(n):
        total = np.ones(n).sum() + np.ones(n)[1:].sum()
        for _ in range(50):
            a = np.ones(n)
            total += a[0]
        a = 1
        b = np.ones(n)
        del b
        return total + np.ones(n)[0] + np.ones(n)[a]

    assert on_device(f)(2500) == 5051


def test_linked_code_allocates_through_the_header(tmp_path, allocated):
    (tmp_path / "arrays.cu").write_text("""
        #include <cuda_core_nrt.h>
        using cuda_core::array;
        extern "C" __device__ array<float, 2> outer(array<float, 1> a, long long rows) {
          auto scratch = cuda_core::empty<float>(a.shape[0]);
          auto made = cuda_core::empty<float>(rows, a.shape[0]);
          for (int i = 0; made.data && i < rows; i++)
            for (int j = 0; j < a.shape[0]; j++) made(i, j) = scratch(j) = i * a(j);
          cuda_core::release(scratch);
          return made;
        }
        extern "C" __device__ int tail(array<float, 1>* result, array<float, 1> a) {
          a.data = &a(1), a.shape[0]--;
          *result = cuda_core::retain(a);
          return 0;
        }
    """)
    outer = cuda.declare_device(
        "outer", "f4[:, :](f4[:], i8)", str(tmp_path / "arrays.cu"), abi="c"
    )
    tail = cuda.declare_device("tail", "f4[:](f4[:])")

    @cuda.jit
    def kernel(a, rows, out):
        row = tail(outer(tail(a), rows)[2])
        out[:] = row

    out = np.zeros(2, np.float32)
    launch(kernel, 1, 1, MATRIX[0], 3, out)
    assert out.tolist() == [4, 6] and allocated() == 2
    with pytest.raises(MemoryError, match="outer could not allocate"):
        launch(kernel, 1, 1, MATRIX[0], 2**40, out)


def test_atomics_work_on_a_small_array():
    def f(i):
        a = np.zeros(4, np.int32)
        cuda.atomic.add(a, i, 5)
        return a.sum()

    assert on_device(f)(2) == 5
