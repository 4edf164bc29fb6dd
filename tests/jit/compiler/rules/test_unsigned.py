"""A uint64 that only came from widening narrower integers can go negative."""

import itertools

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import NAMESPACE, on_device, result_type

pytestmark = pytest.mark.usefixtures("target")

#: Each gives what Python's integers give.
EXPRESSIONS = """(a >> 4) - 8; (a << 2) - 2**40; a + b - 2**34; 7 - (a + b); (a + b) * -1
(a + b) + s; (a & b) - 300; (a + b + 1) - c * 2; (a - b) * 2; (a - b) // 2; (a - b) + 1 < 0
(a - b) ** 2 % 7; int(a - b); int(a + b) - c; (a + b) // 3 - c; max(a + b - 2**34, 0)
min(a + b, s); max(a + b, s); min(a + b, 255) - c; (a + b if s else s); (a + b if s else 0) - c
(a * b) % 97; (a * b + 1) % 97; (a * b + c) // 5 % 1000; (a * b) >> 40; (a * b) & 0xFFFF
(a * b) % s; (a * b) % -s; (a * b) // (s * 3); (a * b) // -7; ((a * b) & s) % 1009
min(a * b, s); max(a * b, s) % 11; a * b > s; divmod(a * b, 1000)[1] - c; abs(a + b) - 2**35
sum((a + b, c + c)) - 2**36; (a + b, c + c)[s > 0] - 2**35; twice(a + b) - 2**36"""


def twice(x):
    return x + x


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4"])
def test_arithmetic_gives_pythons_answer(dtype):
    expressions = [e.strip() for line in EXPRESSIONS.splitlines() for e in line.split(";")]
    if dtype == "u4":
        expressions.remove("(a - b) ** 2 % 7")  # The square is above 2**63.
    text = f"def f(a, b, c, s): return ({', '.join(expressions)})"
    func = cuda.from_source(text, namespace={"twice": twice})
    run, top = on_device(func), np.iinfo(dtype).max
    for *unsigned, s in itertools.product((3, top), (48, top - 1), (200,), (-9, 1000)):
        got = [x.item() for x in run(*np.array(unsigned, dtype), s)]
        assert dict(zip(expressions, got, strict=True)) == dict(
            zip(expressions, func(*unsigned, s), strict=True)
        )


def test_a_variable_takes_a_sign_from_a_branch_or_a_loop():
    def f(q, n):
        level = falling = q[0] + q[1]
        largest = product = 0
        if n:
            level -= n
        for i in range(n):
            falling -= 2**31
            largest = max(largest, q[0] * q[1])
            if i == 1:
                product = q[0] * q[1]
        return level, falling, largest % 97, product % 97

    values = [4_000_000_000, 3_900_000_000]
    for n in (0, 1, 9):
        assert on_device(f)(np.uint32(values), n) == f(values, n)


def test_sums_counts_and_numpys_functions():
    def f(q):
        wide = q[0] + q[1]
        return q.sum() - 300, cuda.popc(wide) - 8, np.minimum(wide, 9) - 10, np.subtract(wide, 99)

    assert on_device(f)(np.uint8([3, 4])) == (-293, -5, -3, -92)


def test_a_difference_of_unsigned_values_wraps_as_in_numba():
    run = on_device(lambda a, b: (a - b, (a >> 4) - b, -(a + b), a - b < b))
    assert run(np.uint8(16), np.uint8(20)) == (2**64 - 4, 2**64 - 19, 2**64 - 36, False)


def test_what_the_user_made_uint64_stays_so():
    run = on_device(lambda a, u: (u - 8, np.uint64(a + a) - 8, a + a + u - 9))
    assert run(np.uint8(1), np.uint64(1)) == (2**64 - 7, 2**64 - 6, 2**64 - 6)


def test_a_compiled_function_reports_a_plain_uint64():
    func = cuda.from_source("def f(a): return a + a, a * a - 1", namespace=NAMESPACE)
    assert str(result_type(func, "u4")) == "Tuple(uint64, int64)"
    assert cuda.compile(func, "(u4,)")[1] is cuda.types.Tuple([cuda.uint64, cuda.int64])
