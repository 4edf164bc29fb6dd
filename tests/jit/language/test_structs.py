"""Dataclasses and named tuples as values. The interpreter is the oracle."""

import abc
import copy
import dataclasses
import functools
import math
from dataclasses import KW_ONLY, InitVar, dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import launch, like_python, on_device, result_type, verified  # noqa: F401

pytestmark = pytest.mark.usefixtures("target")


class Arithmetic:
    """Operators for any class of two numbers."""

    __slots__ = ()
    UNIT: ClassVar[int] = 10

    def __add__(self, other):
        if not isinstance(other, Arithmetic):
            return NotImplemented
        return type(self)(self.x + other.x, self.y + other.y)

    def __radd__(self, number):
        return self.__class__(self.x + number, self.y - number)

    def __mul__(self, k):
        return self.of(self.x * k, self.y * k)

    __rmul__ = __mul__

    def __neg__(self):
        return self * -1

    def __matmul__(self, other):
        return self.x * other.x + self.y * other.y

    def __abs__(self):
        return math.sqrt(self @ self)

    @property
    def total(self):
        return self.x + self.y * self.UNIT

    @classmethod
    def of(cls, x, y=7):
        return cls(x, y)

    @staticmethod
    def twice(n):
        return 2 * n


@dataclass
class Plain(Arithmetic):
    x: float
    y: float = 2


@dataclass(frozen=True, slots=True, order=True)
class Frozen(Arithmetic):
    x: float
    y: float = 2


class _Named(NamedTuple):
    x: float
    y: float = 2


class Named(Arithmetic, _Named):
    __slots__ = ()


@pytest.mark.parametrize("Vec", [Plain, Frozen, Named], ids=lambda cls: cls.__name__)
def test_methods_properties_and_operators(Vec):
    origin, table = Vec(5, 6), (Vec(1, 2), Vec(3.5, 4), Vec(0, -1))

    @like_python((Vec(1, 2), 3), (Vec(-4, 0), 0))
    def _(v, n):
        total = Vec(0, 0)
        for i in range(n):
            total += Vec(y=i, x=0.5) * 2 + v
        chosen = origin if n else v
        maybe = v if n else None
        return (
            (total.x, total.y, (3 * -v).total, (1 + v).total, abs(v), v @ origin),
            (Vec.of(1).y, v.of(n, 1).x, Vec.twice(n), v.twice(4), Vec(n).y, Vec.UNIT),
            (chosen.total, (origin + v).x, origin.twice(n), table[n % 3].total, sum(table).x),
            (maybe is None, v == Vec(1, 2), v != origin, v in (origin, v), isinstance(v, Vec)),
            (hasattr(v, "total"), hasattr(v, "z"), getattr(v, "y")),  # noqa: B009
        )


@dataclass(order=True)
class Ranked:
    major: int
    minor: int
    note: int = field(default=0, compare=False)


@dataclass
class Other:
    major: int
    minor: int


@functools.total_ordering
@dataclass(eq=False)
class ByLength:
    n: int

    def __eq__(self, other):
        return abs(self.n) == abs(other.n)

    def __lt__(self, other):
        return abs(self.n) < abs(other.n)


def test_comparisons():
    @like_python((1, 2), (2, 1), (1, 1), (-1, 1))
    def _(i, j):
        a, b, maybe = Ranked(1, i, 5), Ranked(1, j, 6), Ranked(1, 1) if i > 0 else None
        p, q = ByLength(i), ByLength(j)
        return (
            (a == b, a != b, a < b, a <= b, a > b, a >= b, a == Other(1, i), a != 3, a == None),  # noqa: E711
            (p == q, p != q, p < q, p >= q, p > q, maybe == a, a != maybe, bool(maybe)),
            (min(a, b).note, max(a, b).note, max((a, b, Ranked(1, 0, 9))).note),
        )


@dataclass
class Row:
    data: np.ndarray
    scale: float = 2.0

    def __len__(self):
        return len(self.data)

    def __getitem__(self, i):
        return self.data[i] * self.scale

    def __setitem__(self, i, value):
        self.data[i] = value / self.scale

    def __call__(self, x, *, shift=0):
        return x * self.scale + shift

    def __iter__(self):
        return iter((self[0], self[1]))

    def __float__(self):
        return float(self.scale)


@dataclass(frozen=True)
class Pair:
    rows: tuple
    name: str
    extra: Row | None = None


def test_containers_nesting_and_array_fields():
    @like_python(np.arange(4.0))
    def _(a):
        row, empty = Row(a), Row(a[:0], 1.0)
        row[1] = 7.0
        row[2] += 1
        row.data[3] *= 2
        first, second = row
        return (
            len(row),
            bool(row),
            not empty,
            row(2, shift=1),
            first,
            second,
            7.0 in row,
            float(row),
        )

    def fill(pair):
        pair.rows[1][0] = len(pair.name) + (pair.extra is None)
        pair.rows[0].data += 1

    host, device = np.zeros(2), cuda.to_device(np.zeros(2))
    launch(cuda.jit(fill), 1, 1, Pair((Row(host), Row(device)), "abc"))
    assert (host.tolist(), device.copy_to_host().tolist()) == ([1, 1], [2, 0])


@dataclass(frozen=True)
class Unit:
    x: float
    y: float
    scale: InitVar[float] = 1
    _: KW_ONLY
    norm: float = field(init=False)
    tag: int = field(init=False, default=3)
    made: Plain = field(default_factory=lambda: Plain(8))

    def __post_init__(self, scale):
        if self.x < -100:
            raise ValueError("too small")
        norm = abs(self.x) + abs(self.y)
        if norm > 1:
            object.__setattr__(self, "x", self.x / norm * scale)
        object.__setattr__(self, "norm", norm)


@dataclass
class Narrowed:
    value: float
    index: int

    def __post_init__(self):
        self.value, self.index = np.float32(self.value), int(self.index)
        for _ in range(2):
            self.index += 1


@dataclass
class Wider(Narrowed):
    extra: int = 1

    def __post_init__(self):
        super().__post_init__()
        if self.extra > 5:
            return
        self.extra *= self.index


@dataclass(init=False)
class Custom(Other):
    total: int = -1

    def __init__(self, n):
        super().__init__(n, minor=n + 1)
        if n:
            self.total = self.major + self.minor


def test_constructors():
    @like_python((3, 1), (0, 0), (7, -1))
    def _(i, j):
        u, w, c = Unit(i, j, 2), Wider(0.1, i + 0.5, i), Custom(i)
        again = dataclasses.replace(u, y=2, scale=3)
        return (
            (u.x, u.norm, u.tag, u.made.x, Unit(1, 0, made=Plain(i)).made.x, again.x, again.norm),
            (w.value, (1, 2, 3)[w.index % 3], w.extra, c.minor, c.total, copy.copy(w).index),
            (_Named(i)._replace(y=j), _Named._make((j, i)), Named(i)._replace(x=1).total),
        )

    assert result_type(lambda x: Wider(x, x).value, cuda.float64) is cuda.float32
    with pytest.raises(ValueError, match="too small"):
        on_device(lambda x: Unit(x, 0).x)(-200)


@dataclass(frozen=True)
class Shape(abc.ABC):
    size: float

    @abc.abstractmethod
    def area(self): ...

    def cost(self):
        return self.area() + 1

    def __add__(self, other):
        return 1


@dataclass(frozen=True)
class Square(Shape):
    def area(self):
        return self.size**2


@dataclass(frozen=True)
class Frame(Square):
    hole: float = 1

    def area(self):
        return super().area() - self.hole

    def __radd__(self, other):
        return 2


def test_inheritance():
    @like_python(((Square(2), Frame(3, 0.5)), 4))
    def _(shapes, n):
        total = 0
        for shape in (*shapes, Frame(n)):
            total += shape.cost() + isinstance(shape, Frame)
        return total, shapes[0] + shapes[1], shapes[1] + shapes[0], Square.area(shapes[1])


def test_a_class_with_no_source():
    names = {"Narrowed": Narrowed, "dataclass": dataclass}
    lines = [
        "@dataclass",
        "class Made(Narrowed):",
        "    def __post_init__(self):",
        "        super().__post_init__()",
        "        self.index *= 2",
        "def index(n): return Made(n, n).index",
    ]
    exec("\n".join(lines), names)
    like_python(3)(names["index"])


@dataclass
class Settings:
    size: int
    table: dict
    huge: int = 2**200

    @property
    def sorted_size(self):
        return sorted([self.size, 9])[0]


def test_a_global_is_a_constant_and_may_hold_anything():
    settings = Settings(3, {"gain": 2})

    def helper(given):
        return cuda.local.array(given.sorted_size, np.int8).size * given.table["gain"]

    assert on_device(lambda: (helper(settings), settings == settings, bool(settings)))() == (
        6,
        1,
        1,
    )


def test_a_declared_signature_converts_fields():
    declared = cuda.extending.StructType(Plain, [cuda.float32, cuda.int8])
    assert cuda.typeof(Plain(np.float32(1), np.int8(1))) is declared
    assert declared.fields == {"x": cuda.float32, "y": cuda.int8}

    @cuda.jit(cuda.void(cuda.float64[::1], declared))
    def kernel(out, v):
        out[0] = v.x

    launch(kernel, 1, 1, out := np.zeros(1), Plain(0.1))
    assert out[0] == np.float32(0.1)
    with pytest.raises(TypeError, match="No matching definition"):
        kernel[1, 1](out, Frozen(0.1))


def test_a_launch_reads_the_fields_anew_and_stages_nothing(monkeypatch):
    @cuda.jit
    def kernel(pair):
        pair.rows[0][0] += pair.extra.scale

    monkeypatch.delattr("cuda.core.jit._dispatch.staging.launch_with_copies")
    out, extra = cuda.to_device(np.zeros(1)), Row(None, 1.0)
    for extra.scale in (1.0, 20.0):
        launch(kernel, 1, 1, Pair((Row(out, 1.0),), "", extra))
    assert out.copy_to_host()[0] == 21
    assert len(kernel.overloads) == 1


def test_vector_arithmetic_is_that_of_arrays():
    def compute(a, b, k):
        return a + b, a - k, k * b, a / b, a // b, a % b, a**2, -a, abs(a - b), k / b

    def on_vectors(x, i, k):
        a, b = cuda.float32x3(x, 2, -3), cuda.float32x3(4, 0.5, x)
        n = cuda.uint8x2(i, 200)
        a += b
        return compute(a, b, k), n + n, n >> n // n, ~n, n & n, (a * b).z

    x, k = np.float32(1.5), np.float32(0.25)
    b, n = np.float32([4, 0.5, x]), np.uint8([7, 200])
    a = np.float32([x, 2, -3]) + b
    floats, *integers, last = on_device(on_vectors)(x, 7, k)
    np.testing.assert_array_equal(np.array(floats), compute(a, b, k), strict=True)
    np.testing.assert_array_equal(np.array(integers), [n + n, n >> 1, ~n, n], strict=True)
    assert last == a[2] * b[2]


@dataclass
class Intercepting:
    x: int

    def __setattr__(self, name, value):
        object.__setattr__(self, name, value + 1)


@dataclass
class Lazy:
    x: int
    late: int = field(init=False)

    @functools.cached_property
    def cached(self):
        return self.x


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda: Plain(), "wrong arguments for Plain: missing .* 'x'"),
        (lambda: Plain(1).totl, "no attribute 'totl' in kernels; did you mean 'total'"),
        (lambda: Plain(1) - Plain(2), r"the operator - cannot take Plain\(x=int64, y=int64\)"),
        (lambda: Plain(1) + 1, r"the operator \+ cannot take"),
        (lambda: Plain(1) < Plain(2), "the operator < cannot take"),
        (lambda: Ranked(1, 2) < Frozen(1), "the operator < cannot take"),
        (lambda: len(Plain(1)), "has no __len__"),
        (lambda: [*Plain(1)], "give it an __iter__"),
        (lambda: Shape(1), "Shape is abstract: it lacks area"),
        (lambda: Intercepting(1), "do not run its __setattr__"),
        (lambda: Lazy(1).late, "Lazy.late is read before it is assigned"),
        (lambda: Lazy(1).cached, "which is a cached_property"),
        (lambda: setattr(Frozen(1), "x", 2), "Frozen is frozen: make another"),
        (lambda: setattr(Plain(1), "z", 2), "'z' is no field of Plain"),
        (lambda: dataclasses.replace(Lazy(1), late=1), "init=False"),
        (lambda: _Named(1)._replace(z=1), "_Named has no field 'z'"),
        (lambda: Plain(1) if cuda.grid(1) else Frozen(1), "on one path"),
        (lambda: cuda.int32x2(1, 2) + cuda.int32x3(1, 2, 3), "two vectors of one length"),
        (lambda: cuda.int32x2(1, 2) + (1, 2), "two vectors of one length"),  # noqa: RUF005
    ],
)
def test_refusals(function, message):
    with pytest.raises(cuda.TypingError, match=message) as caught:
        result_type(function)
    assert caught.value.frames[-1][0] == __file__


def test_an_argument_that_is_more_or_less_than_its_fields_is_refused():
    kernel, hiding = cuda.jit(lambda v: None), Plain(1)
    hiding.UNIT = 3
    for given, message in [
        (hiding, "argument 0: this Plain has its own UNIT"),
        (Lazy(1), "argument 0: this Lazy has no value for late"),
        (Intercepting(1), "do not run its __setattr__"),
        (Settings(1, {}), "cannot take a dict"),
    ]:
        with pytest.raises(TypeError, match=message):
            kernel[1, 1](given)
    hiding = Plain(1)
    hiding.extra = 2
    with pytest.raises(cuda.TypingError, match="'extra' is no field of Plain"):
        on_device(lambda v: hasattr(v, "extra"))(hiding)
    hiding.x = hiding
    with pytest.raises(TypeError, match="nested more than 32 deep"):
        kernel[1, 1](hiding)
