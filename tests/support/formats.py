"""Helpers for tests that hold kernels to NumPy, element by element."""

import numpy as np

from cuda.core import jit as cuda
from support.language import result_type


def outputs(func, expected, *columns, **options):
    """Return an array like each of ``expected``, with what ``func`` gives for each row."""
    outs = tuple(np.zeros(len(columns[0]), like.dtype) for like in expected)
    names = ", ".join(f"outs[{k}][i]" for k in range(len(outs)))
    text = f"""def kernel(outs, columns):
    i = cuda.grid(1)
    if i < len(columns[0]):
        {names}, = func(*[column[i] for column in columns])"""
    kernel = cuda.jit(cuda.from_source(text, namespace={"cuda": cuda, "func": func}), **options)
    kernel[len(columns[0]) // 256 + 1, 256](outs, columns)
    return outs


def assert_identical(got, expected, note=""):
    """Require the same bits, but for those of a NaN."""
    assert got.dtype == expected.dtype, note
    got, expected = np.atleast_1d(got, expected)
    same = got.view(f"V{got.itemsize}") == expected.view(f"V{got.itemsize}")
    with np.errstate(all="ignore"):
        wrong = np.flatnonzero(~(same | ((got != got) & (expected != expected))))
    assert not wrong.size, f"{note} at {wrong[:5]}: {got[wrong[:5]]}, not {expected[wrong[:5]]}"


def like_numpy(func, *columns, oracle=None, **options):
    """Check that each row gives what ``func`` gives for whole arrays, in type and in value."""
    with np.errstate(all="ignore"):
        expected = (oracle or func)(*columns)
    if oracle is None:
        found = result_type(func, *(column.dtype for column in columns), **options)
        assert [t.dtype for t in found.types] == [column.dtype for column in expected]
    got = outputs(func, expected, *columns, **options)
    for position, pair in enumerate(zip(got, expected, strict=True)):
        assert_identical(*pair, f"result {position}")


def every_value(dtype):
    size = np.dtype(dtype).itemsize
    return np.arange(256**size).astype(f"u{size}").view(dtype)


def all_pairs(x, y):
    return np.repeat(x, len(y)), np.tile(y, len(x))
