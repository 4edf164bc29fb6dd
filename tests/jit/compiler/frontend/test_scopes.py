"""Names, closures, comprehensions and generators behave as the interpreter's do."""
# ruff: noqa: B023, E731

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import like_python, on_device

pytestmark = pytest.mark.usefixtures("target")

A = np.arange(10, 20)
SHADOWED = 5


def identity(f):
    return f


def compose(f, g):
    return lambda x: f(g(x))


def counter(n):
    return lambda: n


def test_a_closure_reads_a_variable_when_it_is_called():
    @like_python((A, 2))
    def _(a, i):
        pair, returned = (lambda: i, lambda: -i), identity(lambda: a[i])
        both = compose(lambda x: x + i, lambda x: x * i)
        maybe = None
        if i:
            maybe = lambda: i * 100

        def make(d):
            return lambda: i + d

        made, first, second = make(i), counter(i), counter(i + 1)
        i = 7
        return pair[0](), pair[1](), returned(), both(2), made(), first(), second(), maybe()


def test_a_closure_from_an_earlier_round_sees_the_present_value():
    @like_python(3)
    def _(n):
        total, last = 0, None
        for i in range(n):
            if last is not None:
                total = total * 10 + last()
            last = lambda: i
        return total


def test_defaults_are_computed_each_time_a_function_is_defined():
    @like_python((A, 3))
    def _(a, n):
        total = 0
        for i in range(n):

            def at(shift=a[i], *, scale=i):
                return shift * scale + i

            a[i] = 0
            total += at() + at(1) + at(scale=2)
        return total, [lambda x, k=k: x * k for k in (1, 2, n)][2](10)


def test_inner_functions_call_each_other():
    @like_python(0, 5)
    def _(n):
        def even(k, step=n - n + 1):
            return True if k == 0 else odd(k - step)

        def odd(k):
            return False if k == 0 else even(k - 1)

        return even(n), odd(n)


def test_a_comprehension_has_variables_of_its_own():
    @like_python((A, 4))
    def _(a, i):
        def at(d):
            return a[i + d]

        def outer():
            global SHADOWED
            return SHADOWED

        SHADOWED = i  # noqa: F841
        late = [lambda: k for k in (1, 2, 3)]
        passed = [identity(lambda: k) for k in (1, 2, 3)]
        nested = [[i * j for j in range(i)] for i in range(1, 3)]
        own = [(lambda i: i + 1)(i) for i in (i, 9)]
        return [at(i) for i in range(3)], late[0](), passed[0](), nested, own, i, outer()


def test_any_and_all_stop_early():
    def mark(a, i):
        a[i] = 0
        return i

    @like_python((A, 2), (A, 0), (A, 9))
    def _(a, n):
        first = any(mark(a, i) == n for i in range(4))
        second = all(mark(a, 4 + i + j) < 4 + n for i in (0, 2) for j in range(2) if i + j != n)
        third = any(mark(a, 9 - i) == 8 for i in range(n))
        found = any((last := x) > n for x in (1, 2, 3))
        return first, second, third, found, last, n in (mark(a, i) for i in (0, 3))


def test_a_generator_computes_an_item_when_it_is_taken():
    def total(items, a):
        found = 0
        for item in items:
            a[1] += 1
            found += item
        return found

    @like_python((A, 3))
    def _(a, n):
        stored = (a[i] + n for i in range(3))
        a[0], n = 1000, n + 1
        first, second = sum(stored), 0
        for i, x in enumerate(a[k] for k in range(n)):
            a[i + 1] += x
            second += x
        p, q = (k * 2 for k in (n, 1.5))
        return first, second, total((a[i] for i in range(n)), a), p, q, max(x % 7 for x in a)


def test_an_iterator_in_a_variable_can_be_used_once():
    @like_python((A, 2))
    def _(a, n):
        total, steps, flat = 0, range(n), a.flat
        for _ in steps:
            pairs = zip(a, steps)  # noqa: B905
            for x, i in pairs:
                total += x * i + flat[i] + len(flat)
        return total


@pytest.mark.parametrize(
    "body",
    [
        "it = zip(a, a)\nfor x in it: break\nfor x in it: pass",
        "it = reversed(a)\nwhile a[0]: a[0] = sum(it)",
        "it = (x for x in (1, 2))\nsum(it) + sum(it)",
        "it = a.flat\nfor x in zip(it, it): pass",
        "p = q = enumerate(a)\nfor x in p: break\nfor x in q: pass",
        "for x in zip(*[reversed(a)] * 2): pass",
        "it = reversed(a)\nf = lambda: sum(it)\nf() + f()",
        "def twice(it): return sum(it) + sum(it)\ntwice(reversed(a))",
        "t = (reversed(a), 1)\nsum(t[0]) + sum(t[0])",
    ],
)
def test_an_iterator_that_may_be_resumed_is_refused(body):
    func = cuda.from_source("def f(a):\n " + body.replace("\n", "\n "))
    with pytest.raises(cuda.TypingError, match="cannot resume an iterator: make a new one"):
        on_device(func)(A)


def test_mutual_recursion_through_a_function_that_is_already_compiled():
    def top(n):
        return 1 if n <= 0 else left(n - 1) + right(n - 1)

    def left(n):
        return top(n) + 1

    def right(n):
        return left(n) * 2

    @like_python(0, 3)
    def _(n):
        for i in range(3):
            if i > 5:
                return top(n)
        return right(n)
