"""Two names for one piece of memory see each other's writes, and two arrays never become one."""

import itertools
import re

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import generated, launch, like_python, on_device

pytestmark = pytest.mark.usefixtures("target")


def pair(x, y):
    made = cuda.local.array(2, np.int64)
    made[0], made[1] = x, y
    return made


def stepped(v):
    return pair(v[1], v[0] + v[1])[::-1][::-1]


def test_a_local_array_that_is_returned_in_a_loop_is_new_each_time():
    def walk(v, n):
        for _ in range(n):
            v = stepped(v)
        return v

    def reference(n):
        a, b = 0, 1
        for _ in range(n):
            a, b = b, a + b
        return a

    def f(n):
        oldest = older = new = kept = pair(0, 1)
        for i in range(n):
            oldest, older, new = older, new, pair(new[1], new[0] + new[1])
            for _ in range(2):
                fresh = pair(i, -1)
                if i == 1:
                    kept = fresh
        far = pair(0, 1)
        while far[0] < 20:
            far = walk(far, 2)
        return oldest[0], older[0], new[0], kept[0], far[0]

    assert on_device(f)(7) == (reference(5), reference(6), reference(7), 1, 21)


def test_a_local_array_cannot_come_back_through_a_recursive_call():
    def walk(depth, v):
        return v if depth <= 0 else walk(depth - 1, pair(depth, 0))

    def passed(depth, v):
        return v if depth <= 0 else passed(depth - 1, v)

    def through(n):
        return passed(n, pair(n, 1))

    assert on_device(lambda n: (through(n)[0], through(n + 1)[0]))(3) == (3, 4)
    with pytest.raises(
        cuda.TypingError, match=r"cannot return a cuda\.local\.array: use np\.empty"
    ):
        on_device(lambda n: walk(n, pair(0, 0))[0])(3)


def copy(to, source):
    to[...] = source


def add(to, source):
    to += source


def combine(to, source):
    np.subtract(source, to, to)


LINE = [np.s_[0:4], np.s_[1:5], np.s_[0:8:2], np.s_[1:9:2], np.s_[3::-1], np.s_[7::-2], np.s_[2:3]]
PLANE = [np.s_[:2, :2], np.s_[1:3, 1:3], np.s_[:2, 2:], np.s_[::2, ::-2], np.s_[1:2, :2]]


def agrees_or_raises(func, base, first, second):
    """Compare with NumPy, and say whether it raised. It may only for views that share elements."""
    ours, theirs = cuda.to_device(base), base.copy("K")
    func(first(theirs), second(theirs).copy())
    try:
        launch(KERNELS[func], 1, 1, first(ours), second(ours))
    except ValueError as error:
        assert "assign from a .copy()" in str(error)
        assert np.shares_memory(first(theirs), second(theirs))
        return True
    np.testing.assert_array_equal(ours.copy_to_host(), theirs)
    return False


KERNELS = {func: cuda.jit(func, nrt=False) for func in (copy, add, combine)}


@pytest.mark.parametrize("func", KERNELS, ids=lambda func: func.__name__)
def test_parameters_that_overlap(func):
    raised = {
        (i, j): agrees_or_raises(func, np.arange(1, 10), lambda a: a[p], lambda a: a[q])  # noqa: B023
        for (i, p), (j, q) in itertools.product(enumerate(LINE[:-1]), enumerate(LINE))
    }
    assert not any(raised[i, j] for i in range(4) for j in range(4))
    assert not raised[4, 5] and raised[0, 4]


@pytest.mark.parametrize("order", "CF")
def test_planes_that_overlap(order):
    base = np.arange(16).reshape(4, 4).copy(order)
    for p, q, turn in itertools.product(PLANE[:-1], PLANE, (False, True)):
        second = (lambda a, q=q: a[q].T) if turn else (lambda a, q=q: a[q])
        raised = agrees_or_raises(copy, base, lambda a, p=p: a[p], second)
        assert not raised or turn or PLANE[3] in (p, q) or q is PLANE[4]


def test_an_overlap_through_a_branch_a_loop_a_tuple_or_a_helper():
    def tail(a):
        return a[1:]

    @like_python(*[(np.arange(6), np.arange(6) * 10, n) for n in (0, 1)], nrt=False)
    def _(a, b, n):
        chosen = b if n else a
        chosen[1:] = a[:-1]
        (a, b)[n][2:] += a[:-2]
        tail(a)[:] = a[:-1]
        copy(b[1:], b[:-1])
        last = b
        for _ in range(2):
            a[1:] = last[:-1]
            last = a


def test_local_shared_and_allocated_arrays_overlap_too():
    def f(n):
        local, shared = cuda.local.array(3, np.int64), cuda.shared.array(3, np.int64)
        found = 0
        for a in (local, shared, np.empty(n, np.int64)):
            a[:] = (1, 2, 3)
            copy(a[1:], a[:-1])
            found = found * 1000 + a[0] * 100 + a[1] * 10 + a[2]
        return found

    assert on_device(f)(3) == 112_112_112


def test_a_tuple_of_rows_is_assigned_in_order_as_numpy_does():
    @like_python(np.arange(4).reshape(2, 2))
    def _(m):
        m[:] = (m[1], m[0])


def test_elements_of_another_size_cannot_be_moved_in_place():
    with pytest.raises(ValueError, match=r"assign from a \.copy"):
        on_device(lambda a: copy(a, a.view(np.int32)[:4]))(np.arange(4))


def test_ravel_of_a_strided_array_is_a_copy():
    @like_python(np.arange(6))
    def _(a):
        a[::2].ravel()[1] = -1
        a[1:].ravel()[0] = -2


def test_arrays_that_cannot_overlap_need_no_check():
    def kernel(a):
        mine = cuda.local.array(4, np.float32)
        copy(mine, a[:4].reshape(4))
        a[0] = mine[3]

    raised = [site.args for site in generated(kernel, "(f4[::1],)").raises]
    assert "overlaps" not in str(raised)


def test_each_of_many_assignments_raises_at_its_own_line():
    lines = "".join(f" a[:{n}] = b[:{n}]\n" for n in range(2, 10))
    kernel = cuda.jit(cuda.from_source(f"def f(a, b):\n{lines}"))
    with pytest.raises(ValueError, match="size 6 to size 7") as caught:
        launch(kernel, 1, 1, np.zeros(9), np.ones(6))
    assert "a[:7] = b[:7]" in "".join([str(caught.value), *getattr(caught.value, "__notes__", ())])


def smear(a, b):
    for i in range(len(a)):
        a[i] = b[i] + 1


def both(a, b):
    a[0] += 10
    b[0] *= 2
    a[1] += b[0]


@pytest.mark.parametrize("func", [smear, both])
def test_views_of_one_numpy_array_share_their_memory(func):
    kernel = cuda.jit(func)
    for p, q in itertools.product(LINE[:-1], repeat=2):
        ours, theirs = np.arange(9.0), np.arange(9.0)
        kernel[1, 1](ours[p], ours[q])
        func(theirs[p], theirs[q])
        assert ours.tolist() == theirs.tolist(), (p, q)


def test_views_of_another_type_in_a_tuple_and_a_record():
    @cuda.jit
    def kernel(words, others, record):
        words[0] = 0x0102
        others[0][2] = others[0][0] + others[0][1]
        record.x += words[1]

    words = np.zeros(4, "<u2")
    kernel[1, 1](words, (words.view("u1"),), words.view([("w", "u4"), ("x", "u2"), ("y", "u2")])[0])
    assert words.tolist() == [0x0102, 3, 3, 0]


def test_dynamic_shared_arrays_are_one_piece_of_memory():
    def helper():
        cuda.shared.array(0, np.int32, alignment=64)[0] = 0x40A00000

    def kernel(out):
        first, second = cuda.shared.array(0, np.float32), cuda.shared.array(0, np.float32)
        first[0], first[1] = 1, 1
        second[1] = 3
        helper()
        out[0], out[1] = first[0], first[1]

    launch(cuda.jit(kernel), 1, 1, out := np.zeros(2), shared=8)
    assert out.tolist() == [5, 3]
    ptx = cuda.compile_ptx(kernel, "void(f8[::1])")[0]
    assert re.findall(r"\.extern \.shared \.align (\d+)", ptx) == ["64"]


def test_a_write_through_a_pointer_parameter_reaches_a_host_array():
    @cuda.jit("void(CPointer(i8), CPointer(i8))")
    def copy_first(to, source):
        to[0] = source[0]

    to, source = np.zeros(2, np.int64), np.array([7, 8])
    copy_first[1, 1](to, source)
    assert to.tolist() == [7, 0]
