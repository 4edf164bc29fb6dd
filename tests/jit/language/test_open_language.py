"""A type, rules and a number format can be added from outside, with no edit to the package."""

import operator

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import types
from cuda.core.jit._compiler.lowering import operations, registry
from cuda.core.jit._compiler.lowering.values import scalar, with_items
from cuda.core.jit._typing import formats
from cuda.core.jit._typing.protocol import Aggregate, join
from cuda.core.jit._typing.typeof import register_aggregate
from support.language import launch, like_python, on_device
from support.registries import private_registries  # noqa: F401

pytestmark = pytest.mark.usefixtures("target")


class Interval:
    def __init__(self, low, high):
        self.low, self.high = low, high

    def __add__(self, other):
        other = other if isinstance(other, Interval) else Interval(other, other)
        return Interval(self.low + other.low, self.high + other.high)

    def __bool__(self):
        return bool(self.low < self.high)

    def __getitem__(self, i):
        return (self.low, self.high)[i]

    @property
    def width(self):
        return self.high - self.low


class IntervalType(Aggregate):
    def __new__(cls, bound):
        self = cls._intern(f"interval({bound})", bound=bound)
        self.types = (bound, bound)
        return self

    def _with_types(self, types):
        return IntervalType(join(*types))


@pytest.fixture
def intervals():
    register_aggregate(Interval, lambda x: (x.low, x.high), lambda ts: IntervalType(join(*ts)))

    @registry.function(Interval)
    def make(b, low, high):
        t = IntervalType(join(low.type, high.type))
        return with_items(t, [b.convert(x, t.bound) for x in (low, high)])

    @registry.rule(operator.add, on=[IntervalType])
    def add(b, x, y):
        if not isinstance(y.type, IntervalType | types.Scalar):
            return NotImplemented
        pairs = zip(x.items, y.items if y.kind == "-" else (y, y), strict=True)
        return make(b, *(operations.binary(b, "+", *pair) for pair in pairs))

    @registry.attribute(IntervalType, "width")
    def width(b, x):
        return operations.binary(b, "-", *x.items[::-1])

    registry.rule(bool, on=[IntervalType])(lambda b, x: operations.binary(b, "<", *x.items))
    registry.rule(operator.getitem, on=[IntervalType])(lambda b, x, i: x.items[i.known])


UNIT = Interval(0, 1.5)


@pytest.mark.usefixtures("intervals")
def test_an_interval_type():
    def widened(x, n):
        for i in range(n):
            x += Interval(-i, 0.5)  # The loop joins interval(int64) with interval(float64).
        return x

    @like_python((Interval(1, 2), 3), (Interval(np.float32(1), 4), 0))
    def _(x, n):
        y = widened(x, n) + UNIT + 1
        maybe = (y, x)[n > 0] if n else None
        return y.width, y[0], bool(x), bool(Interval(n, n)), maybe is None, sum((x, x), y)[1]

    assert str(cuda.typeof(Interval(1, 2.0))) == "interval(float64)"
    with pytest.raises(cuda.TypingError, match=r"\+ cannot take interval\(int64\) and none"):
        on_device(lambda x: x + None)(Interval(1, 2))


@pytest.mark.usefixtures("intervals")
def test_an_interval_in_a_declared_signature():
    @cuda.jit(types.void(types.float64[::1], IntervalType(types.float32)))
    def kernel(out, x):
        out[0] = x.width

    launch(kernel, 1, 1, out := np.zeros(1), Interval(0, 0.1))
    assert out[0] == np.float32(0.1)


def test_a_newer_rule_comes_first_and_can_decline():
    @registry.rule(operator.sub, on=[types.Integer, types.Integer])
    def squared_if_negative(b, x, y):
        if x.type is not types.uint8 or y.type is not types.uint8:
            return NotImplemented
        wide = operations.binary(b, "-", b.convert(x, types.int64), y).atom
        return scalar(b.select(b.test(wide, "<", 0), b.mul(wide, wide), wide))

    assert on_device(lambda x, y: (x - y, x - 5))(np.uint8(2), np.uint8(5)) == (9, -3)


E8M0 = """struct e8m0 { u8 bits; };
__device__ inline f32 from_e8m0(e8m0 x) { return cc_bitcast<f32>((u32)x.bits << 23); }
__device__ inline e8m0 to_e8m0(f32 x) { return {(u8)((cc_bitcast<u32>(x) + 0x400000) >> 23)}; }"""


def test_a_number_format(monkeypatch):
    dtype = np.dtype(pytest.importorskip("ml_dtypes").float8_e8m0fnu)
    row = formats.Format(dtype, "f", "e8m0", np.dtype("f4"), ("to_e8m0", "from_e8m0"), E8M0)
    monkeypatch.setitem(formats.FORMATS, dtype, row)

    @cuda.jit
    def kernel(out, a):
        i = cuda.grid(1)
        out[i] = a[i] * a[i] * a.dtype.type(0.3) if a[i] > 2 else a[i] / a[0]

    a = np.linspace(0.1, 300, 32).astype(dtype)
    out = cuda.device_array(32, dtype)
    launch(kernel, 1, 32, out, cuda.to_device(a))
    expected = np.where(a > 2, a * a * dtype.type(0.3), a / a[0])
    assert out.copy_to_host().tolist() == expected.tolist()
