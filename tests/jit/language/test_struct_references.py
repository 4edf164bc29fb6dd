"""A dataclass that is written has Python's reference semantics, and still lives in registers."""

import copy
import dataclasses
import operator
import re
import shutil
import subprocess
from dataclasses import dataclass, field

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import (  # noqa: F401
    cubin,
    generated,
    launch,
    like_python,
    on_device,
    result_type,
    verified,
)


@dataclass(slots=True)
class Vec:
    x: float
    y: float

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)

    def __iadd__(self, other):
        self.x += other.x
        self.y += other.y + other.x
        return self

    def bump(self):
        self.x += 1
        return self.x

    @property
    def both(self):
        return self.x * 100 + self.y

    @both.setter
    def both(self, value):
        self.x = self.y = value


@dataclass
class Body:
    position: Vec
    speed: Vec = field(default_factory=lambda: Vec(1, 1))
    nearest: Vec | None = None

    def swap(self):
        self.position.x += 10
        self.position, self.speed = self.speed, self.position
        self.position.y += 20


@dataclass(frozen=True)
class Holder:
    held: Vec


def same(v):
    return v


def make(n):
    return Vec(n, -n)


def count_down(v, other, n):
    if n <= 0:
        return Vec(v.x, other.x)
    v.x += other.x
    return count_down(other, v, n - 1)


@pytest.mark.usefixtures("target")
def test_every_name_sees_a_write():
    @like_python(0, 1, 3)
    def _(n):
        a, b = Vec(1, 2), Vec(3, 4)
        alias, pair, holder, later = a, (a, b), Holder(b), lambda: a.both
        alias.x = n
        same(b).y = 50
        (a if n else b).y += 7
        pair[n % 2].x *= 2
        holder.held.x += 1
        for v in pair:
            v.y += a.x
            a.x += 1
        a += a
        b += a
        b.both += n
        order = (a.x, a.bump(), a.x + a.bump() * a.x)
        kept = copy.copy(a), dataclasses.replace(a, y=0)
        a.x = -1
        identity = alias is a, a is b, kept[0] is not a, (a if n else None) is alias
        return alias.both, b.both, later(), pair[1].both, order, kept[0].x, kept[1].x, identity


@pytest.mark.usefixtures("target")
def test_objects_from_one_line_stay_apart():
    @like_python(0, 1, 5)
    def _(n):
        best = first = make(9)
        previous, total = None, 0
        for i in range(n):
            made = make(i)
            made.x += 100
            if previous is not None:
                previous.y += 1000
                total += previous.both + (previous is best)
            if i % 2:
                best = made
            best.x += 1
            previous = made
        p, q = make(1), make(2)
        deep = count_down(p, q if n else p, n + 2)
        deep.x += 1
        return best.both, first.both, total, p.both, q.both, deep.both


@pytest.mark.usefixtures("target")
def test_nested_objects():
    def attach(body, v):
        body.nearest = v
        body.speed = Vec(5, 5)
        return body.speed

    @like_python(0, 1, 2)
    def _(n):
        start = Vec(n, 0)
        body, twin = Body(start), Body(start, start)
        speed = body.speed
        for _ in range(n):
            body.swap()
            twin.swap()
        new = attach(body if n else twin, start)
        new.x += 0.5
        start.y -= 3
        found = body.nearest.both if body.nearest else -1
        shown = body.position.both, body.speed.both, twin.position.both, twin.speed.both
        return start.both, speed.both, found, shown


@dataclass
class Stack:
    data: np.ndarray
    size: int = 0
    hash: int = 0

    def push(self, value):
        if self.size == len(self.data):
            larger = np.zeros(2 * self.size, self.data.dtype)
            larger[: self.size] = self.data
            self.data = larger
        self.data[self.size] = value
        self.size += 1


@pytest.mark.usefixtures("target")
def test_a_field_holds_an_array_that_the_kernel_allocates():
    @like_python((np.zeros(2), 1), (np.zeros(2), 9), nrt=True)
    def _(a, n):
        stack = Stack(a)
        alias, before = stack, stack.data
        for i in range(n):
            alias.push(i + 1)
        stack.hash = np.uint64(2**63) + np.uint64(n)
        return stack.data.sum(), len(stack.data), before.sum(), alias.hash


@dataclass
class Normal:
    x: float
    y: float
    length: float = field(init=False)

    def __post_init__(self):
        self.length = abs(self.x) + abs(self.y)
        self.shrink()

    def shrink(self):
        self.x /= self.length


@dataclass
class Aliased:
    x: int

    def __post_init__(self):
        me = self
        self.x += 1
        self.x += me.x


@pytest.mark.usefixtures("target")
def test_a_constructor_that_shares_its_self():
    @like_python(3)
    def _(n):
        return Normal(n, 1).x, Normal(1.5, n).length, Aliased(n).x


@pytest.mark.usefixtures("target")
def test_the_hosts_struct_can_be_read_beside_those_that_are_written():
    @like_python((Vec(1, 2), 0), (Vec(1, 2), 1))
    def _(given, n):
        own, index = copy.copy(given), Vec(1, 0)
        either = given if n else own
        own += given
        own.x /= 4
        return either.both, given.both, own is given, (5, 6)[index.x]


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("is_written", [False, True])
def test_collectives_take_structs(is_written):
    @cuda.jit
    def kernel(out):
        t = cuda.threadIdx.x
        own = Holder(Vec(t, 1))
        if is_written:
            own.held.y += 1
        total = cuda.block.reduce(own, lambda p, q: Holder(p.held + q.held)).held
        running = cuda.block.scan(own.held, operator.add, exclusive=True, initial=ORIGIN)
        least = cuda.block.sort(own.held, key=lambda v: -v.x)
        out[t] = total.x, total.y, running.x, least.x, own.held.x

    launch(kernel, 1, 40, out := np.zeros((40, 5)))
    expected = [[780, 40 + 40 * is_written, t * (t - 1) // 2, 39 - t, t] for t in range(40)]
    assert out.tolist() == expected


@pytest.mark.usefixtures("target")
def test_cpp_gets_a_copy_and_a_device_function_cannot_declare_one():
    declared = cuda.typeof(Vec(0.5, 0.5))
    difference = cuda.intrinsic("difference", {cuda.f8(declared): "{arg0.x} - {arg0.y}"})
    read = cuda.jit(cuda.f8(declared), device=True)(lambda v: v.x)

    def written(n):
        v = Vec(1, 2)
        v.x = n
        return v

    assert on_device(lambda n: difference(written(n)))(7) == 5
    assert on_device(lambda n: dataclasses.astuple(Holder(written(n))))(7) == ((7, 2),)
    assert cuda.compile(written, "(f8,)", cc=(8, 0))[1].types == (cuda.f8, cuda.i8)
    assert on_device(lambda n: read(Vec(n, 1)))(7) == 7
    with pytest.raises(cuda.TypingError, match="so a signature cannot declare one"):
        result_type(lambda: read(written(1)))


ORIGIN = Vec(0, 0)


def to_an_argument(v, n):
    v.x = n


def to_a_global(v, n):
    ORIGIN.x = n


def in_a_method(v, n):
    v += Vec(n, n)


def after_a_join(v, n):
    (v if n else Vec(1, 2)).bump()


def through_a_field(v, n):
    Body(v).swap()


@pytest.mark.parametrize(
    "function", [to_an_argument, to_a_global, in_a_method, after_a_join, through_a_field]
)
def test_a_write_that_the_host_could_not_see_is_refused(function):
    with pytest.raises(cuda.TypingError, match=r"came from the host.*array field") as caught:
        generated(function, (cuda.typeof(ORIGIN), cuda.int64))
    assert caught.value.frames[-1][2] == function.__name__


def a_cycle(v, n):
    body = Body(v)
    body.nearest = body


def a_list(v, n):
    head = Body(v)
    for _ in range(n):
        head = Body(v, v, head)
    head.nearest = None


def two_types(v, n):
    Vec(1, 2).x = (1, 2)


def a_closure(v, n):
    Vec(1, 2).x = lambda: n


def host_identity(v, n):
    if v is ORIGIN:
        print(n)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (a_cycle, "can refer to itself.*link them by index"),
        (a_list, "keep changing"),
        (two_types, r"Vec.x is given both int64 and Tuple\(int64, int64\)"),
        (a_closure, "Vec.x cannot hold a function"),
        (host_identity, "cannot tell whether two of the host's Vec are one"),
    ],
)
def test_what_cannot_be_modelled_is_refused(function, message):
    with pytest.raises(cuda.TypingError, match=message):
        generated(function, (cuda.typeof(ORIGIN), cuda.int64))


# The cost


@dataclass
class Particle:
    position: Vec
    speed: Vec

    def pull(self, other, k):
        self.speed.x += (other.position.x - self.position.x) * k
        self.speed.y += (other.position.y - self.position.y) * k


@dataclass(frozen=True)
class World:
    data: np.ndarray
    k: float

    def particle(self, i):
        row = self.data[i]
        return Particle(Vec(row[0], row[1]), Vec(row[2], row[3]))


def written_structs(world, out):
    for i in range(cuda.grid(1), len(out), cuda.gridsize(1)):
        own = world.particle(i)
        for j in range(len(out)):
            other = world.particle(j)
            own.pull(other, world.k)
            own.position.x += other.speed.x
        out[i] = own.speed.x * own.speed.y


def written_scalars(data, k, out):
    for i in range(cuda.grid(1), len(out), cuda.gridsize(1)):
        row = data[i]
        x, y, u, v = row[0], row[1], row[2], row[3]
        for j in range(len(out)):
            other = data[j]
            p, q, r = other[0], other[1], other[2]
            u += (p - x) * k
            v += (q - y) * k
            x += r
        out[i] = u * v


def value_structs(world, out):
    total = Vec(world.k, world.k)
    for j in range(len(out)):
        total = total + world.particle(j).speed
    out[cuda.grid(1)] = total.x * total.y


def value_scalars(data, k, out):
    x = y = k
    for j in range(len(out)):
        row = data[j]
        x, y = x + row[2], y + row[3]
    out[cuda.grid(1)] = x * y


@pytest.mark.skipif(not shutil.which("nvdisasm"), reason="needs nvdisasm")
@pytest.mark.parametrize(
    "pair",
    [(written_structs, written_scalars), (value_structs, value_scalars)],
    ids=["written", "values"],
)
def test_the_machine_code_is_as_small_as_with_scalars(pair, tmp_path):
    def instructions(function, *args):
        path = tmp_path / "kernel.cubin"
        path.write_bytes(cubin(generated(function, (*args, cuda.float32[::1]), small=True)))
        sass = subprocess.run(["nvdisasm", "-c", path], capture_output=True, check=True).stdout
        assert not re.search(rb"\b(LDL|STL)\b", sass)
        return len(re.findall(rb"/\*[0-9a-f]{4}\*/\s+(?!NOP)\S", sass))

    fields = cuda.float32[:, ::1], cuda.float32
    world = cuda.extending.StructType(World, fields)
    assert 10 < instructions(pair[0], world) <= instructions(pair[1], *fields)
