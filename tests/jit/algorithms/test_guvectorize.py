"""``cuda.guvectorize``, against NumPy."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cuda.core import jit as cuda


@cuda.guvectorize(
    ["void(f4[:, :], f4[:, :], f4[:, :])", "f8[:, ::1], f8[:, :], f8[:, :]"],
    "(m, n), (n, p) -> (m, p)",
)
def matmul(a, b, out):
    for i, j in np.ndindex(out.shape):
        out[i, j] = np.dot(a[i], b[:, j])


@cuda.guvectorize("void(i4[:], i4, i4[:], f8[:], i4[:])", "(n),(),()->(),(n)")
def mean_and_reverse(x, offset, scale, mean, reverse):
    mean[0] = x.sum() / len(x) + offset
    for i in range(len(x)):
        reverse[i] = x[-1 - i] * scale[0]


def same(got, expected):
    assert_array_equal(
        got.copy_to_host() if cuda.is_cuda_array(got) else got, expected, strict=True
    )


def numbers(*shape, dtype="f8"):
    return np.random.default_rng(shape).integers(-9, 9, shape).astype(dtype)


@pytest.mark.parametrize(
    ("left", "right"),
    [((2, 3), (3, 4)), ((5, 1, 2, 3), (70, 3, 4)), ((0, 2, 3), (3, 4)), ((2, 2, 0), (0, 4))],
    ids=range(4),
)
def test_the_loop_broadcasts(target, left, right):
    a, b = numbers(*left), numbers(*right)
    same(matmul(a, b), a @ b)
    same(matmul(cuda.to_device(a)[..., ::-1, :], b, stream=cuda.stream()), a[..., ::-1, :] @ b)


def test_types_are_converted(target):
    a, b = numbers(3, 2, 2, dtype="i2"), numbers(2, 2, dtype="f4")
    same(matmul(a, b), a @ b)
    same(matmul(cuda.to_device(a), b), a @ b)
    for out in np.zeros((3, 2, 2), "f2"), cuda.device_array((3, 2, 2), "f2"):
        assert matmul(a, b, out) is out
        same(out, (a @ b).astype("f2"))
    # As in numba-cuda, a host array is narrowed if need be, and a device array never.
    same(mean_and_reverse(np.arange(3), 0, 1)[1], np.array([2, 1, 0], "i4"))
    with pytest.raises(TypeError, match="no signature for"):
        mean_and_reverse(cuda.to_device(np.arange(3)), 0, 1)


def test_scalars_several_outputs_and_overlap(target):
    x, each = numbers(6, 4, dtype="i4"), np.arange(6, dtype="i4")
    for offset, scale in (1, each), (each, 2):
        mean, reverse = mean_and_reverse(x, offset, scale)
        same(mean, x.mean(1) + offset)
        same(reverse, (x[:, ::-1].T * scale).T)
    device, mean = cuda.to_device(x), np.zeros(6)
    mean_and_reverse(device, 0, 1, out=(mean, device))
    same(device, x[:, ::-1])
    same(mean, x.mean(1))


def test_a_call_is_repeated_for_other_operands(target):
    for offset in 1, 2:
        x, scale = numbers(6, 4, dtype="i4") + offset, cuda.to_device(np.array([offset], "i4"))
        device = cuda.to_device(x)
        mean, reverse = mean_and_reverse(device, offset, scale)
        same(mean, x.mean(1) + offset)
        same(reverse, x[:, ::-1] * offset)
        mean_and_reverse(device, 0, scale, mean, device)
        same(device, x[:, ::-1] * offset)


def test_types_are_inferred_with_no_signature(target):
    @cuda.guvectorize("(3),()->(k)")
    def powers(point, scale, out):
        for k in range(1, len(out)):
            out[k] = scale * point.sum() ** k

    points, out = numbers(5, 3, dtype="i8"), np.full((5, 4), 7)
    powers(points, 2, out)
    same(out, np.where(np.arange(4), 2 * points.sum(1)[:, None] ** np.arange(4), 7))
    with pytest.raises(ValueError, match="gives the size k"):
        powers(points * 1.0, 2)

    @cuda.guvectorize("(n)->()")
    def largest(x, out):
        out[0] = x.max()

    same(pickle.loads(pickle.dumps(largest))(points.astype("f4")), points.max(1).astype("f4"))
    with pytest.raises(TypeError, match="pass the outputs"):
        largest(points)


def declare(*args, **options):
    return cuda.guvectorize(*args, **options)(lambda x, out: None)


A = np.zeros((2, 2))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: matmul(A), TypeError, "takes 2 arguments, or 3"),
        (lambda: matmul(A, A[:1]), ValueError, r"ends in \(2, p\), got \(1, 2\)"),
        (lambda: matmul(A, A[0]), ValueError, "argument 1 of matmul"),
        (lambda: matmul([A] * 2, [A] * 3), ValueError, "cannot broadcast"),
        (lambda: matmul([A] * 2, A, A), ValueError, r"output of shape \(2, 2, 2\)"),
        (lambda: matmul(A, A, A.astype(int)), TypeError, "not stored in an output of int64"),
        (lambda: declare("void(f4[:], f4[:])", "(n)->(n m)"), ValueError, "expected a layout"),
        (lambda: declare("f4(f4[:], f4[:])", "(n)->(n)"), TypeError, "use void"),
        (lambda: declare("void(f4[:], f4)", "(n)->()"), TypeError, "parameter 1 .* is an array"),
        (lambda: declare("void(f4[:])", "(n)->()"), TypeError, "operands"),
        (lambda: declare("(n)->()", nopython=False), TypeError, "nopython"),
    ],
    ids=range(11),
)
def test_refusals(cpu, call, error, message):
    with pytest.raises(error, match=message):
        call()
