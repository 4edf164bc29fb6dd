"""``cuda.extending`` adds functions, operators, members, types and arguments."""

import enum
import math
import operator
from dataclasses import dataclass

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import extending, types
from support.language import (  # noqa: F401
    launch,
    like_python,
    on_device,
    result_type,
    verified,
)
from support.registries import private_registries  # noqa: F401

pytestmark = pytest.mark.usefixtures("target")


def test_a_function_is_chosen_by_the_types_of_its_arguments():
    def size(x, scale=1): ...

    seen = []
    negate = cuda.intrinsic("negate", {"f4(f4)": "-{arg0}"})

    @extending.overload(size)
    def _of_anything(x, scale=1):
        seen.append(x)
        return lambda x, scale=1: -1

    @extending.overload(size)
    def _of_arrays(x, scale=1):
        if isinstance(x, types.Array):
            return lambda x, scale=1: x.size * scale + size(x[0])
        return negate if x is types.float32 else None

    @extending.overload(size)
    def _raises(x, scale=1):
        raise ValueError("not for me")

    def compute(a, byte):
        return size(a, scale=10), size(1.5), size(byte * byte), size(np.zeros(2, np.float32)[1])

    run = on_device(compute, literals="weak", nrt=True)
    assert run(np.float32([2, 0, 0]), np.uint8(2)) == (28, -1, -1, 0)
    assert set(seen) == {types.float64, types.uint64}


def test_a_function_that_kernels_lack_or_have_can_be_given():
    @extending.overload(math.factorial)
    def _(n):
        def factorial(n):
            return 1 if n < 2 else n * math.factorial(n - 1)

        return factorial if isinstance(n, types.Integer) else None

    extending.overload(math.sqrt)(lambda x: (lambda x: x[0] ** 0.5) if x == cuda.f8[::1] else None)
    extending.overload(operator.matmul)(lambda x, y: lambda x, y: x * 10 + y)
    extending.overload(operator.add)(lambda x, y: lambda x, y: -1)

    def compute(a, n):
        maybe = n if n else None
        return math.factorial(n), math.factorial(maybe), math.sqrt(a), math.sqrt(4), n @ 2, n + 1

    assert on_device(compute)(np.array([9.0]), 4) == (24, 24, 3, 2, 42, 5)
    with pytest.raises(cuda.TypingError, match=r"no overload of factorial takes \(float64\)"):
        result_type(lambda: math.factorial(1.5))


def test_methods_attributes_and_operators_of_other_peoples_classes():
    @dataclass
    class Point:
        x: int
        y: int

    Mode = enum.Enum("Mode", "A B")
    extending.overload_method(types.Array, "last")(lambda a, n=1: lambda a, n=1: a[-n])
    extending.overload_method(types.Array, "sum")(lambda a, f=None: f and (lambda a, f: f(a[0])))
    extending.overload_attribute(types.float32, "twice")(lambda x: lambda x: x + x)
    extending.overload_attribute(Mode, "code")(lambda m: lambda m: m.value * 3)
    extending.overload(bool)(lambda p: (lambda p: p.x) if getattr(p, "cls", 0) is Point else None)

    @extending.overload_attribute(Point, "is_whole")
    def _(p):
        answer = isinstance(p.fields["x"], types.Integer)
        return lambda p: answer

    @extending.overload(operator.sub)
    def _(p, q):
        if isinstance(p, extending.StructType) and p.cls is Point:
            return lambda p, q: Point(p.x - q, p.y - q)

    def compute(a):
        p = Point(5, 6)
        p.y += 1
        p -= 5
        return (
            (a.last(), a.last(n=2), a.sum(), a.sum(abs), a[0].twice, Mode.B.code),
            (p.y, p.is_whole, Point(0.5, 1).is_whole, not p, hasattr(1.0, "twice")),
        )

    expected = (2, -3, -1, 3, -6, 6), (2, True, False, True, False)
    assert on_device(compute)(np.float32([-3, 2])) == expected


class Interval:
    def __init__(self, low, high=None):
        self.low = low
        self.high = low if high is None else high
        if self.high < self.low:
            self.low, self.high = self.high, self.low

    def __add__(self, other):
        return Interval(self.low + other.low, self.high + other.high)

    def widen(self, by):
        self.high += by


def test_a_plain_class_becomes_a_struct():
    assert extending.register_struct(Interval, ["low", "high"]) is Interval
    unit = Interval(0, 1)

    @like_python((Interval(4, 1), 2))
    def _(given, n):
        made = alias = given + Interval(n) + Interval(n, -n) + unit
        alias.widen(0.5)
        return made.low, made.high

    class Subclass(Interval): ...

    with pytest.raises(TypeError, match=r"cannot take a Subclass.*cuda\.extending"):
        cuda.typeof(Subclass(1))


def test_an_argument_is_converted():
    class Series:
        def __init__(self, values):
            self.values = values

    class Seconds(Series): ...

    class Endless: ...

    extending.register_argument(Series)(lambda series: series.values)
    extending.register_argument(Seconds)(lambda seconds: seconds.values * 1000.0)
    extending.register_argument(Endless)(lambda endless: endless)
    pause = Seconds(2)

    @cuda.jit
    def fill(out, times):
        out[0] = times[0] + pause

    host, device = np.zeros(1), cuda.to_device(np.zeros(1))
    for out in (host, device):
        launch(fill, 1, 1, Series(out), (Seconds(1), 0))
    assert host[0] == device.copy_to_host()[0] == 3000
    assert cuda.typeof(Seconds(1)) is cuda.float64
    with pytest.raises(TypeError, match="argument 1: the converter of Endless gave a Endless"):
        fill[1, 1](device, Endless())


def test_an_error_says_what_each_overload_said():
    def lacking(x): ...

    def wrong(x): ...

    extending.overload(lacking)(lambda x: 1 / 0)
    extending.overload(lacking)(lambda x: 3)
    extending.overload(wrong)(lambda x: lambda x: x.nothing)
    message = r"(?s)lacking takes \(float64\):.*or None, got 3.*raised ZeroDivisionError"
    with pytest.raises(cuda.TypingError, match=message):
        result_type(lambda: lacking(1.0))
    with pytest.raises(cuda.TypingError, match=r"(?s)no attribute 'nothing'.*x\.nothing.*wrong\(1"):
        result_type(lambda: wrong(1))


@pytest.mark.parametrize(
    ("register", "message"),
    [
        (lambda: extending.overload("len"), "expected a function"),
        (lambda: extending.overload(len)(None), "a function to decorate"),
        (lambda: extending.overload_method(np.ndarray, "f"), "such as types.Array"),
        (lambda: extending.overload_attribute(types.Array, "a b"), "name of an attribute"),
        (lambda: extending.register_struct(Interval, "low"), "names of the fields"),
        (lambda: extending.register_struct(Interval, ["x", "x"]), "named once"),
        (lambda: extending.register_struct(type("L", (list,), {}), []), "also a list"),
        (lambda: extending.register_argument(int), "own rules for int"),
        (lambda: extending.register_argument(Interval(1)), "expected a class"),
        (lambda: extending.StructType(int, []), "expected a dataclass"),
    ],
)
def test_bad_registrations(register, message):
    with pytest.raises((TypeError, ValueError), match=message):
        register()
