"""Statements, variables and joins give what they give in Python."""

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import like_python, on_device

pytestmark = pytest.mark.usefixtures("target")

INT64 = np.iinfo(np.int64)
DEBUG = False


def test_branches_and_early_return():
    @like_python(-5, 0, 3, 7, 100)
    def _(x):
        if x < 0:
            return -1
        elif x == 0:
            y = 10
        elif 1 <= x < 5 != x:
            y = 20
        else:
            if x > 50:
                return x * 2
            y = 30
        return y + (1 if x % 2 else 2)


def test_and_or_give_an_operand_and_skip_the_other():
    def bump(a, result):
        a[0] += 1
        return result

    @like_python(*[(np.zeros(1, int), x, y) for x in (0, 3) for y in (0, 5)])
    def _(a, x, y):
        tests = x > 0 and bump(a, y > 0), x > 0 or bump(a, y > 0), 0 < x < bump(a, y) < 9
        return x and y, x or y, (x and y) or 7, not x, x or 2.5, tests


def test_guard_protects_a_load():
    @like_python((np.arange(3), 1), (np.arange(3), 10**15), boundscheck=True)
    def _(a, i):
        return i < len(a) and a[i] > 0, i >= len(a) or a[i] > 5


def test_range_in_every_direction_and_at_the_limits():
    low, high = INT64.min, INT64.max
    cases = [(0, 10, 3), (10, 0, -3), (5, 5, 1), (5, 0, 1), (0, 5, -1), (-7, 7, 5), (1, 9, high)]
    cases += [(high - 5, high, 4), (low + 5, low, -4), (low, high, high), (high, low, low)]

    @like_python(*cases)
    def _(start, stop, step):
        count = last = 0
        for i in range(start, stop, step):
            count, last = count + 1, i
        for j in reversed(range(start, stop, step)):
            last ^= j >> 1
        return count, last, len(range(start, stop, step))

    @like_python(high, high - 1, 0, -4)
    def _(stop):
        count = 0
        for _i in range(2**63 - 10, stop, 7):
            count += 1
        return count


def test_range_of_unsigned_and_of_floats():
    def f(start, stop, x):
        total = start - start
        for i in range(start, stop):
            total = i
        count = 0
        for _ in range(x):
            count += 1
        return total, count

    assert on_device(f)(np.uint64(2**63 - 2), np.uint64(2**63 + 2), 3.0) == (2**63 + 1, 3)


def test_range_is_fixed_when_the_loop_starts():
    @like_python(0, 4)
    def _(n):
        total, i = 0, -1
        for i in range(n):
            n -= 1
            total += i
            i = 100
        return total, n, i


def test_break_continue_and_else():
    @like_python(0, 1, 4, 6, 20)
    def _(n):
        total = 0
        for i in range(n):
            j = 0
            while j < i:
                j += 1
                if j == 2:
                    continue
                if j == 4:
                    break
                total += j
            else:
                total += 100
                if i == 1:
                    continue
                if n == 6 and i == 3:
                    break
            total += 1000
        else:
            total = total + 0.5
        return total, n


def test_while_true_and_walrus():
    @like_python(1, 27)
    def _(n):
        steps = 0
        while True:
            if n == 1:
                break
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        total = n + (n := 5) + n
        while (n := n - 1) > 0 and (k := n * 2):
            total += k
        return steps, total


def test_unpacking_and_swaps():
    @like_python((np.arange(4.0), 1, 2))
    def _(a, x, y):
        x, y = y, x + y
        (p, q), r = (x, y), x
        t = x, y
        t = t[1], t[0]
        first, *middle, last = 1, x, y, 4.5
        a[0], a[1] = a[1], a[0]
        u = v = w = x + 1
        i, a[i] = 2, 9.0
        m, n = a[:2]
        return p, q, r, t, first, middle[1], last, u, v, w, m, n


def test_a_name_changes_type():
    @like_python((np.arange(3.0), 0), (np.arange(3.0), 3))
    def _(a, n):
        x = a
        x = x[1]
        y = 1
        for _i in range(n):
            y = y / 2
        z = a if n else a[::-1]
        if n:  # noqa: SIM108
            unread = a
        else:
            unread = 1  # noqa: F841
        return x, y, z[0]


def test_types_travel_round_a_loop():
    @like_python(0, 1, 2, 5)
    def _(n):
        a = b = c = d = 1
        for _i in range(n):
            for _j in range(2):
                a, b = b, c
            c, d = d, d * 0.25
        return a, b, c, d


def test_variable_assigned_in_an_earlier_round():
    @like_python(np.array([1.0, 4.0, 9.0]))
    def _(a):
        total, best = 0.0, None
        for i in range(len(a)):
            if i > 0:
                total += a[i] - previous + best  # noqa: F821
            previous = a[i]  # noqa: F841
            if best is None or a[i] > best:
                best = a[i]
        return total


def test_arrays_swapped_across_branches_and_rounds():
    @like_python(*[(np.arange(4.0), np.ones(8)[::2], n) for n in range(4)])
    def _(a, b, n):
        for _i in range(n):
            b[0] += a[1]
            a, b = b, a
        if n > 1:
            a, b = b, a
        a[2] = -1
        return b[0]


def test_constant_conditions_remove_code_that_would_not_compile():
    def scale(x, factor=None):
        if factor is not None:
            x *= factor[0]
        return x

    @like_python((np.arange(2.0), None), (np.ones((2, 2)), (3,)))
    def _(a, factor):
        if DEBUG:
            open("log")  # noqa: SIM115
        x = a[1] if a.ndim == 1 else a[1, 1]
        return scale(x, factor)


def test_loops_over_arrays_and_tuples():
    @like_python((np.arange(6.0).reshape(2, 3), np.array([5, 6, 7, 8])))
    def _(a, b):
        total = 0.0
        for i, row in enumerate(a, 1):
            for x, y in zip(row, b):  # noqa: B905
                total = total * 2 + i * x + y
        for dx, dy in ((0, 1), (1, 0), (-1, 2)):
            total += a[dx, dy]
        for step in [3, 1, 4, 1, 5, 9, 2, 6, 5, 3]:
            total += step * total % 7
        for x in a.T.flat:
            total = total * 0.5 + x
        for place in np.ndindex(a.shape):
            total += a[place] * place[0]
        for (i, j), x in np.ndenumerate(a):
            total -= i * j * x
        for y in reversed(b):
            total = total * 0.5 + y
        return total


def test_loop_over_a_mixed_tuple():
    @like_python(*[(np.arange(3), np.ones((2, 2)), n) for n in (0, 1, 9)])
    def _(a, b, n):
        total = 0
        for i, item in enumerate((a, b, a[1:])):
            if i == n:
                continue
            if total > 6:
                break
            total += item.sum()
        else:
            total = -total
        return total

    def f(a, b):
        total = 0
        for item in cuda.literal_unroll((a, b)):
            total += item
        return total

    assert on_device(f)(1, 2.5) == 3.5


def test_tuples():
    @like_python(*[(1, 2.5, i) for i in (0, 2, -1)])
    def _(x, y, i):
        t = (x, 7, 9)
        joined = t + (y,) * 2
        squares = [k * k * x for k in range(4) if k != 1]
        order = t < (1, 7, 10), t == (1, 7, i), t != t[:2], x in t, i not in (0, 1), i in {2, 3}
        return t[i], joined[1:4], joined[i], len(joined), squares[i], order, max(t), sum(t), (*t, y)


def test_membership_in_arrays_and_ranges():
    @like_python(*[(np.arange(6).reshape(2, 3), x) for x in (-1, 0, 4, 6)])
    def _(a, x):
        return x in a, x in range(6), x in range(0, 9, 3)


def test_statements_that_do_little():
    @like_python(3)
    def _(größe):
        """A docstring."""
        import math
        from math import sqrt as root

        π: float = math.pi
        unused: int  # noqa: F842
        変数 = größe * π
        del größe
        pass
        return root(変数)


def test_match():
    @like_python(*[(x, y) for x in range(5) for y in (0, 1)])
    def _(x, y):
        match x:
            case 0:
                first = 10
            case 1 | 2 if y:
                first = 20
            case (3 | 4) as found:
                first = found * 1.5
            case _:
                first = -1
        match x, y > 0:
            case 1, True:
                return first, 0
            case other, False:
                return first, other
        return first, 99


def test_only_a_sequence_matches_a_sequence_pattern():
    def kind(subject):
        match subject:
            case (a, b):
                return a + b
            case _:
                return -1

    @like_python((np.array([3, 4]), 0), (np.array([3, 4]), 1))
    def _(a, flag):
        maybe = (5, 6) if flag else None
        others = kind(a), kind("ab"), kind(b"ab"), kind(flag), kind(None), kind((1, 2, 3))
        return kind((1, 2)), kind([3, 4]), kind(maybe), others


def test_a_literal_start_follows_a_uint64_through_a_loop():
    @like_python(np.array([[3, 2**63 + 5], [7, 2**64 - 1]], np.uint64))
    def _(a):
        best = found = deep = 0
        for i in range(2):
            if a[0, i] > best:
                best = a[0, i]
            a[0, i] = best
        for x in a[1]:
            if x > 7:
                found = x
                break
        for row in a:
            for x in row:
                if x > deep:
                    deep = x
        return best, found, deep

    @like_python(np.uint64(2**63))
    def _(big):
        x = 0
        while True:  # The uint64 never meets the literal, so this counts down as an int64.
            x -= 1
            if x < -2:
                x = big
                break
        return x

    def signed_too(a):
        best = 0
        for i in range(2):
            best = -1 if i else best
            if a[i] > best:
                best = a[i]
        return best

    with pytest.raises(cuda.TypingError, match="uint64"):
        on_device(signed_too)(np.zeros(2, np.uint64))
