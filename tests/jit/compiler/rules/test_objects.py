"""A Python object is modelled as what it is, or refused. It is never taken for a simpler one."""

import collections
import ctypes
import enum
import fractions
import functools
import operator
import re
import textwrap
from typing import NamedTuple

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import NAMESPACE, launch, like_python, on_device

pytestmark = pytest.mark.usefixtures("target")

Mode = enum.Enum("Mode", {"OFF": 0, "WRAP": 1, "CLAMP": 2})
Side = enum.Enum("Side", {"LEFT": 1})
Size = enum.IntEnum("Size", {"NONE": 0, "SMALL": 1, "LARGE": 4})
Rank = enum.IntEnum("Rank", {"FIRST": 1})
Access = enum.Flag("Access", "READ WRITE RUN")
Bits = enum.IntFlag("Bits", "LOW HIGH")
Name = enum.Enum("Name", {"ANN": "a", "PAIR": (1, 2.5)})


class Gain(enum.Enum):
    LOW = 0.5
    HIGH = 2.0

    @property
    def squared(self):
        return self.value**2


class Vector(NamedTuple):
    x: float
    y: float

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __lt__(self, other):
        return self.y < other.y

    def index(self, value):
        return -1


class Clipped(collections.namedtuple("Clipped", "x")):
    def __new__(cls, x):
        return super().__new__(cls, x or 5)


class Cyclic(collections.namedtuple("Cyclic", "x y")):
    def __getitem__(self, i):
        return super().__getitem__(i % 2)


def subclass(base, *methods):
    return type("Odd", (base,), dict.fromkeys(methods, lambda *args: 0))


def refusal(body, *args, **names):
    parameters = ", ".join(["a", *"xyz"[: len(args)]])
    text = f"def f({parameters}):\n{textwrap.indent(body, ' ')}"
    func = cuda.from_source(text, namespace={**globals(), **NAMESPACE, **names})
    with pytest.raises(cuda.TypingError) as caught:
        on_device(func)(np.arange(4.0), *args)
    assert caught.value.frames[0][1] >= 2
    return caught.value.reason


def test_members_of_enums():
    @like_python(*zip(Mode, Size, (Gain.LOW, Gain.HIGH, Gain.LOW), strict=True))
    def _(mode, size, gain):
        chosen = Mode.CLAMP if size else mode
        same = mode is Mode.WRAP, mode is Side.LEFT, mode == Side.LEFT, chosen != Mode.OFF
        numbers = size + 1, size == Rank.FIRST, size is Rank.FIRST, -size, (1, 2, 3, 4, 5)[size]
        asked = isinstance(mode, Mode), isinstance(mode, int), isinstance(size, int)
        match mode:
            case Mode.WRAP | Mode.OFF:
                matched = 1
            case _:
                matched = 2
        truths = bool(mode), bool(size), mode in (Side.LEFT, Mode.OFF), type(mode) is Mode
        values = chosen.value, gain.value, Gain.HIGH.squared, Mode.WRAP.name == "WRAP"
        return same, numbers, asked, matched, truths, values, (size if mode is Mode.OFF else 9)


def test_flags():
    @like_python((Access.READ, Bits.LOW), (Access.READ | Access.RUN, Bits(3)), (Access(0), Bits(0)))
    def _(access, bits):
        both = access | Access.WRITE
        asked = bool(access & Access.RUN), Access.READ in access, both == access
        return asked, both.value, (~access).value, (~bits).value, int(~Bits.LOW), bits + 1


def test_a_member_whose_value_is_no_number_is_a_constant():
    @like_python(*Name)
    def _(name):
        return name is Name.ANN, name == "a", name != Name.PAIR, Name.PAIR.value[1], bool(name)


def test_a_member_never_equals_a_number():
    with pytest.warns(RuntimeWarning, match="never equals a number: compare its .value"):
        assert not on_device(lambda mode: mode == 1)(Mode.WRAP)


def test_a_member_meets_a_declared_signature():
    @cuda.jit("void(f8[::1], i4)")
    def kernel(out, n):
        out[0] = n + len(cuda.local.array(Size.LARGE, np.int8))

    launch(kernel, 1, 1, out := np.zeros(1), Size.LARGE)
    assert out[0] == 8
    with pytest.raises(TypeError, match="No matching definition"):
        launch(kernel, 1, 1, out, Mode.WRAP)


@pytest.mark.parametrize(
    ("body", "message"),
    {
        "a[0] = Mode.WRAP": "take the member's .value",
        "return Mode.WRAP + 1": "take the member's .value",
        "return a[Mode.WRAP]": "take the member's .value",
        "return Mode.WRAP < Mode.CLAMP": "the operator < cannot take",
        "return len(a) is Size.LARGE": "use ==",
        "return (Mode.WRAP if a[0] else Side.LEFT) is Mode.WRAP": "on one path",
        "return Vector(1, 2) <= Vector(3, 0)": "compute with the fields",
        "return Clipped(a[0])": "do not run the constructor of Clipped",
        "return Cyclic(1, 2)[3]": "its own __getitem__",
        "p = q = [1]; p += [2]; return len(q)": "+= changes a list",
        "return [1, 2] == (1, 2)": "a list never equals a tuple",
        "return a.reshape(2, 2)[[0, 1]]": "use a tuple for one index an axis",
        "a[a[0] > 0] += 1": "use int() for 0 or 1",
        "s = b'ab'\nreturn s + b'cd'": "the operator + cannot take bytes and bytes",
        "return fractions.Fraction(1, 2) == a[0]": "kernels cannot call fractions.Fraction",
        "return HALF == a[0]": "the operator == cannot take",
        "def g():\n return 1\n yield\nreturn g()": "has yield",
    }.items(),
)
def test_refusal(body, message):
    assert message in refusal(body, HALF=fractions.Fraction(1, 2))


ODD = [
    subclass(int, "__add__")(1),
    subclass(int, "__bool__")(1),
    subclass(float, "__rmul__")(1),
    subclass(complex, "conjugate")(1),
    subclass(np.float32, "__neg__")(1),
    subclass(tuple, "__getitem__")((1, 2)),
    subclass(str, "__eq__")("a"),
    Cyclic(1, 2),
    np.zeros(2).view(subclass(np.ndarray, "__array_ufunc__")),
    np.zeros(2).view(subclass(np.ndarray, "sum")),
    np.eye(2).view(np.matrix),
    np.ma.array([1, 2], mask=[0, 1]),
]


@pytest.mark.parametrize("odd", ODD, ids=range(len(ODD)))
def test_a_subclass_that_changes_behaviour_is_refused(odd):
    cure = "convert it|plain named tuple|pass its data and mask"
    assert re.search(cure, refusal("x = ODD", ODD=odd))
    for argument in (odd, (1, odd)):
        with pytest.raises(TypeError, match=cure):
            launch(cuda.jit(lambda x: None), 1, 1, argument)
        with pytest.raises(TypeError, match=cure):
            cuda.typeof(argument)


def test_a_subclass_that_changes_nothing_is_its_base(tmp_path):
    mapped = np.memmap(tmp_path / "data", "f8", "w+", shape=2)
    records = np.rec.array([(1, 2.5)], "i4, f8")
    count, pair = subclass(int, "__repr__")(3), subclass(tuple, "first")((1, 2))
    mapped[1] = 4

    @like_python((mapped, records, count, pair, Vector(1.0, 2.0)))
    def _(a, r, n, p, v):
        return a[1] + mapped[1], r[0].f1 + records[0].f0, n + count, p[1] + pair[0], v.y, v * 2

    assert "cannot tell whether" in refusal("return isinstance(x, Odd)", count, Odd=type(count))


def test_containers_and_other_constants():
    empty, full, nothing, half = {}, {np.dtype("f8"): 2}, frozenset(), fractions.Fraction(1, 2)
    steps, quiet = [1, 2], subclass(object, "__len__")()

    @like_python((np.zeros(1), 1), (np.zeros(1), None))
    def _(a, n):
        truths = bool(empty), bool(full), not nothing, bool(quiet), bool(half), bool([])
        kinds = isinstance(steps, list), isinstance(steps[:1], tuple), isinstance(n, int)
        others = half == 0.5, a.dtype in full, isinstance(a.dtype, np.dtype), b"abc"[1:][0]
        return truths, kinds, others, isinstance(range(2), range), steps == [1, 2]


def test_operators_in_place():
    @like_python((np.arange(3.0), 2))
    def _(a, n):
        same = operator.iadd(a, 1)
        operator.imul(a[1:], a[:-1])
        same[0] = operator.isub(n, 1)
        return n


def test_a_wrapper_is_not_looked_through():
    inner = cuda.jit(device=True)(lambda x: x + 1)

    @functools.wraps(inner)
    def doubled(x):
        return 2 * inner(x)

    @functools.wraps(np.sum)
    def negated(a):
        return -np.sum(a)

    rewrapped = cuda.jit(device=True)(doubled)
    assert on_device(lambda a: (doubled(1), rewrapped(2), negated(a)))(np.ones(2)) == (4, 6, -2)
    assert "kernels cannot call" in refusal("return f0(1)", f0=functools.cache(inner))
    with pytest.raises(TypeError, match="jit compiles a Python function"):
        cuda.jit()(functools.cache(inner))


DTYPES = ["f4", "<i2", "d", "uint8", float, int, bool, complex, np.intc, ctypes.c_short, None]
DTYPES += [np.dtype("c8"), cuda.uint16, [("x", "f4"), ("y", "i8")], "i4, f8"]
DTYPES += [{"names": ["x"], "formats": ["u1"], "itemsize": 4}]


@pytest.mark.parametrize("spec", DTYPES, ids=str)
def test_whatever_numpy_takes_as_a_dtype(spec):
    def f(a):
        made = cuda.local.array(2, spec)
        return made.itemsize, a.view(spec).size, made.dtype == a.view(np.dtype(spec)).dtype

    size = np.dtype(spec).itemsize
    assert on_device(f)(np.zeros(48, "u1")) == (size, 48 // size, True)


@pytest.mark.parametrize("shape", [(3, -1), (-1, 2), (2, 6), (-2, 1)])
def test_an_extent_of_minus_one_at_run_time(shape):
    a = np.arange(12)
    run = on_device(lambda a, shape: (a.reshape(shape).shape, a.reshape(*shape)[1, 0]))
    expected = a.reshape([max(n, -1) for n in shape])
    assert run(a, shape) == (expected.shape, expected[1, 0])
    for impossible in [(-1, -1), (5, -1), (0, -1), (5, 2)]:
        with pytest.raises(ValueError, match="cannot reshape an array of size 12"):
            run(a, impossible)
