"""The warning about a loop that sums in float16 because of a weak literal."""

import numpy as np
import pytest

from support.language import on_device

pytestmark = pytest.mark.usefixtures("target")


def test_a_sum_that_starts_at_a_literal_warns_at_its_line():
    def total(a):
        s = 0.0
        for x in a:
            s += x
        return s

    with pytest.warns(RuntimeWarning, match="accumulates 's' in float16") as caught:
        assert on_device(total, literals="weak")(np.ones(4096, "f2")) == 2048
    line = total.__code__.co_firstlineno + 3
    assert {(w.filename, w.lineno) for w in caught} == {(__file__, line)}


@pytest.mark.filterwarnings("error")
def test_other_loops_do_not():
    def f(a):
        wide, asked, best, last = np.float32(0), np.float16(0), 0.0, 0.0
        for x in a:
            wide, asked, best, last = wide + x, asked + x, max(best, x), x * 2
        return wide, asked, best, last

    assert on_device(f, literals="weak")(np.ones(4096, "f2")) == (4096, 2048, 1, 2)
