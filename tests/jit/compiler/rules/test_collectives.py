"""Reduce, scan and sort by a block or a warp, against functools, itertools and sorted."""

import functools
import itertools
import math
import operator
from collections import namedtuple

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import generated

# One thread, short and whole warps, powers of two and their neighbours, and several dimensions.
SHAPES = [
    1,
    2,
    3,
    17,
    31,
    32,
    33,
    63,
    64,
    65,
    96,
    100,
    128,
    257,
    640,
    1023,
    1024,
    (5, 7),
    (4, 3, 9),
]
SCOPES = pytest.mark.parametrize("scope", [cuda.block, cuda.warp], ids=repr)
BLOCKS = 2
Affine = namedtuple("Affine", "scale shift")


def compose(f, g):
    """Associative, and does not commute."""
    return Affine(f.scale * g.scale % 1009, (f.shift * g.scale + g.shift) % 1009)


@cuda.jit
def position():
    t, d = cuda.threadIdx, cuda.blockDim
    return ((cuda.blockIdx.x * d.z + t.z) * d.y + t.y) * d.x + t.x


def check(body, scope, draw, expected, dtype=np.int64):
    """`body` makes a thread's results from its row, and `expected` each column from a group's."""

    @cuda.jit(launch_bounds=1024)
    def kernel(rows, out):
        for column, result in enumerate(body(rows[position()])):
            out[position(), column] = result

    for shape in SHAPES:
        size = int(np.prod(shape))
        rows = draw(np.random.default_rng(size), BLOCKS * size)
        width = size if scope is cuda.block else 32
        groups = [b[i : i + width] for b in np.split(rows, BLOCKS) for i in range(0, size, width)]
        wanted = np.concatenate([np.array(expected(g.tolist()), dtype).T for g in groups])
        out = np.zeros(wanted.shape, dtype)
        kernel[BLOCKS, shape](rows, out)
        np.testing.assert_array_equal(out, wanted, f"in blocks of {shape}")


def integers(dtype, low, high, *row):
    return lambda rng, n: rng.integers(low, high, (n, *row)).astype(dtype)


@SCOPES
def test_every_thread_gets_the_reduction(target, scope):
    def body(x):
        return (
            scope.reduce(x, operator.add),
            scope.reduce(x, min),
            scope.reduce(x, operator.xor),
            scope.reduce(x > 250, operator.or_),
            scope.reduce(x, lambda a, b: a),
            scope.reduce(x, lambda a, b: b),
            scope.reduce(np.float32(x), operator.add),
            scope.reduce(complex(1, x), operator.add).imag,
            scope.reduce((x, position() % 3), max)[0],
        )

    def expected(xs):
        xor = functools.reduce(operator.xor, xs)
        each = sum(xs), min(xs), xor, max(xs) > 250, xs[0], xs[-1], sum(xs), sum(xs), max(xs)
        return [[result] * len(xs) for result in each]

    check(body, scope, integers(np.uint8, 0, 256), expected)


@SCOPES
def test_scans(target, scope):
    def body(x):
        return (
            scope.scan(x, operator.add),
            scope.scan(x, max),
            scope.scan(x, operator.add, exclusive=True),
            scope.scan(x, min, exclusive=True),
            scope.scan(x, operator.and_, exclusive=True),
            scope.scan(x, operator.add, initial=7),
            scope.scan(x, lambda a, b: a + b, exclusive=True, initial=7),
        )

    def expected(xs):
        scan = itertools.accumulate
        return [
            list(scan(xs)),
            list(scan(xs, max)),
            list(scan(xs[:-1], initial=0)),
            list(scan(xs[:-1], min, initial=2**31 - 1)),
            list(scan(xs[:-1], operator.and_, initial=-1)),
            list(scan(xs, initial=7))[1:],
            list(scan(xs[:-1], initial=7)),
        ]

    check(body, scope, integers(np.int32, -(2**31), 2**31), expected)


@SCOPES
def test_an_operator_that_does_not_commute_on_a_struct(target, scope):
    def body(row):
        f = Affine(row[0], row[1])
        earlier = scope.scan(f, compose, exclusive=True, initial=Affine(2, 3))
        return *scope.reduce(f, compose), *scope.scan(f, compose), *earlier

    def expected(rows):
        fs = [Affine(*row) for row in rows]
        scan = list(itertools.accumulate(fs, compose))
        earlier = itertools.accumulate(fs[:-1], compose, initial=Affine(2, 3))
        return [
            c for each in ([scan[-1]] * len(fs), scan, earlier) for c in zip(*each, strict=True)
        ]

    check(body, scope, integers(np.int16, 1, 1009, 2), expected)


@SCOPES
def test_sorting_numbers_with_nan_last(target, scope):
    def body(x):
        return scope.sort(x), scope.sort(x, reverse=True), np.float32(scope.sort(np.int8(x > 0)))

    def draw(rng, n):
        special = rng.choice([math.nan, math.inf, -math.inf, 0, 1], n)
        return np.where(rng.random(n) < 0.2, special, rng.normal(size=n)).astype(np.float32)

    def expected(xs):
        return np.sort(xs), np.sort(xs)[::-1], sorted(x > 0 for x in xs)

    check(body, scope, draw, expected, np.float32)


@SCOPES
def test_sorting_structs_is_stable(target, scope):
    def body(row):
        pair = Affine(row[0], row[1])
        rising = scope.sort(pair, key=lambda p: p.scale % 3)
        falling = scope.sort(pair, key=lambda p: p.scale / 2, reverse=True)
        return *scope.sort(pair), *rising, *falling

    def expected(rows):
        rising = sorted(rows, key=lambda p: p[0] % 3)
        falling = sorted(rows, key=lambda p: p[0] / 2, reverse=True)
        return [c for each in (sorted(rows), rising, falling) for c in zip(*each, strict=True)]

    check(body, scope, integers(np.int64, -9, 9, 2), expected)


def test_one_call_again_and_again(target):
    def body(x):
        total = 0
        for turn in range(4):
            total += cuda.block.reduce(x * turn, max) + cuda.block.scan(x + turn, operator.add)
            total += cuda.block.sort(x ^ turn) * turn
        return (total,)

    def expected(xs):
        x = np.array(xs)
        return [sum((x * k).max() + (x + k).cumsum() + np.sort(x ^ k) * k for k in range(4))]

    check(body, cuda.block, integers(np.int64, 0, 1000), expected)


def test_a_large_value_takes_no_more_shared_memory_to_sort():
    def kernel(a):
        i = cuda.threadIdx.x
        a[i] = cuda.block.sort([a[i + k] for k in range(12)], key=lambda v: v[0])[11]

    assert generated(kernel, "(f8[::1],)").static_shared_bytes == 1024 * (8 + 4)


@SCOPES
@pytest.mark.parametrize("verb", ["reduce", "scan"])
def test_threads_that_have_returned_are_reported(target, scope, verb):
    collective = getattr(scope, verb)

    @cuda.jit
    def kernel(a):
        if cuda.threadIdx.x < a.size:
            a[cuda.threadIdx.x] = collective(1, operator.add)

    with pytest.raises(RuntimeError, match=f"every thread of the .* must call {scope!r}.{verb}"):
        kernel[1, 64](np.zeros(40))
        cuda.synchronize()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("cuda.block.reduce(a, max)", "refers to memory: give it the elements"),
        ("cuda.warp.sort((1, a))", "refers to memory"),
        ("cuda.block.reduce(a[0], pow)", "must be associative, and pow is not"),
        ("cuda.block.scan(a[0], lambda x, y: x + y, exclusive=True)", "give initial="),
        ("cuda.block.scan(a[0], max, exclusive=a[1] > 0)", "exclusive must be a constant"),
        ("cuda.block.reduce(a[0])", "missing a required argument: 'op'"),
        ("cuda.block.reduce(a[0], 3)", "call"),
        ("cuda.block.reduce(a[0], lambda x, y: (x, y))", "float64"),
        ("cuda.warp.sort(a[0] * 1j)", "complex128"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cuda.TypingError, match=message) as caught:
        generated(f"def kernel(a):\n    {call}", "(f8[::1],)")
    assert call in str(caught.value)
