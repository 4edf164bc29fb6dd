"""datetime64 and timedelta64, against NumPy."""

import itertools
import math
import pickle

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import types
from support.formats import all_pairs, like_numpy
from support.language import launch, like_python, on_device, result_type

on_both = pytest.mark.usefixtures("target")
pytestmark = pytest.mark.filterwarnings("ignore:.*generic.* unit:DeprecationWarning")
COUNTS = np.array([0, 1, -1, 2, -2, 7, -7, 59, 60, -61, 365, -1000, 86399, 1234567, -(2**63)])


def times(dtype):
    return COUNTS.view(dtype)


def comparisons(x, y):
    return x < y, x <= y, x > y, x >= y, x == y, x != y


def extremes(x, y):
    return np.minimum(x, y), np.maximum(x, y), np.fmin(x, y), np.fmax(x, y), np.where(x < y, x, y)


@on_both
@pytest.mark.parametrize(("first", "second"), [("s", "s"), ("D", "ms"), ("Y", "M"), ("10s", "15m")])
def test_two_durations(first, second):
    def compute(x, y):
        return (x + y, x - y, x / y, x // y, x % y, *comparisons(x, y), *extremes(x, y))

    like_numpy(compute, *all_pairs(times(f"m8[{first}]"), times(f"m8[{second}]")))


@on_both
@pytest.mark.parametrize(("first", "second"), [("D", "D"), ("M", "h"), ("Y", "W"), ("us", "m")])
def test_dates(first, second):
    def compute(x, y, step):
        return (x - y, x + step, step + x, x - step, *comparisons(x, y), *extremes(x, y))

    x, y = all_pairs(times(f"M8[{first}]"), times(f"M8[{second}]"))
    like_numpy(compute, x, y, y.view(f"m8[{second}]"))


@on_both
def test_a_duration_and_a_number():
    def compute(x, n, f):
        whole = x * n, n * x, x / n, x // n, x + n, n - x, x < n
        return (*whole, x * f, f * x, x / f, x // f, -x, +x, abs(x), np.isnat(x), np.isfinite(x))

    x, n = all_pairs(times("m8[ms]"), np.int32([0, 1, -1, 2, -3, 1000]))
    like_numpy(compute, x, n, np.resize([0, 0.5, -1.7, np.nan, np.inf, 1e6, 3], len(x)))
    assert on_device(lambda x: np.sign(x))(x[-7]) == np.sign(x[-7])


@on_both
def test_the_calendar():
    def convert(day, month, hour):
        coarser = (
            day.astype("M8[M]"),
            day.astype("M8[Y]"),
            day.astype("M8[W]"),
            hour.astype("M8[M]"),
        )
        return (*coarser, month.astype("M8[D]"), month.astype("M8[s]"), month.astype("M8[Y]"))

    counts = np.concatenate([np.arange(-150000, 150000), np.arange(-(10**9), 10**9, 99991), COUNTS])
    like_numpy(convert, counts.view("M8[D]"), counts.view("M8[M]"), counts.view("M8[h]"))


@on_both
def test_each_unit_converts_to_each_neighbour():
    units = ["W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"]
    pairs = tuple(
        (np.dtype(f"m8[{a}]"), np.dtype(f"m8[{b}]")) for a, b in itertools.pairwise(units)
    )

    def convert(n):
        finer = [n.view(a).astype(b) for a, b in pairs]
        return (*finer, *[n.view(b).astype(a) for a, b in pairs])

    like_numpy(convert, COUNTS)


EPOCH, HOLIDAYS = np.datetime64("2000-01-01"), np.array(["2024-12-25", "NaT"], "M8[D]")


@on_both
def test_constants_arguments_and_constructors():
    @like_python((np.datetime64("2024-02-29T12", "h"), np.timedelta64(90, "m"), 3))
    def _(moment, step, n):
        later = moment
        for _ in range(n):
            later += step  # The loop joins hours with minutes.
        made = np.timedelta64(n, "D"), np.datetime64(n, "Y"), np.datetime64(moment, "D")
        known = np.datetime64("2024-03-01") > moment, HOLIDAYS[0] - EPOCH, np.isnat(HOLIDAYS[1])
        counts = step.view(np.int64), moment.astype(np.int64), step / np.timedelta64(1, "h")
        chosen = min(moment, later), max(step, -step), divmod(step, np.timedelta64(1, "h"))
        asked = bool(step), isinstance(step, np.timedelta64), isinstance(moment, float)
        return later, made, known, counts, chosen, asked


@on_both
def test_arrays_records_and_reductions():
    records = np.zeros(3, [("flag", "u1"), ("when", "M8[s]"), ("took", "m8[ms]", (2,))])

    @like_python((np.array([5, -3, 20, 1], "m8[s]"), np.zeros(4, "M8[D]"), records), nrt=True)
    def _(steps, days, records):
        days[:] = "2024-02-28"
        days[1], days[2] = np.datetime64("1969-12-31T23", "h"), "NaT"
        days[3:] += np.timedelta64(2, "D")
        records[1]["when"], records[2]["took"][1] = days[0], steps[2]
        np.add(steps, steps, steps)
        found = days.max(), np.nanmin(days[2:]), days.argmin(), (days + steps)[1], days[0] in days
        return steps.sum(), steps.mean(), steps.min(), np.zeros_like(steps)[0], found


@on_both
def test_shared_arrays_and_a_signature():
    @cuda.jit("void(NPDatetime('s')[:], NPDatetime('s'), NPTimedelta('s'))")
    def kernel(out, start, step):
        shared, i = cuda.shared.array(4, out.dtype), cuda.threadIdx.x
        shared[i] = start + i * step
        cuda.syncthreads()
        out[i] = shared[3 - i]

    launch(kernel, 1, 4, out := np.zeros(4, "M8[s]"), EPOCH, np.timedelta64(2, "m"))
    assert (out == EPOCH + np.array([6, 4, 2, 0], "m8[m]")).all()
    for wrong in (5, np.datetime64(5, "ms"), np.timedelta64(5, "s")):
        with pytest.raises(TypeError, match="No matching definition"):
            kernel[1, 4](out, wrong, np.timedelta64(2, "m"))


@on_both
def test_vectorize():
    days = np.arange(100).astype("M8[D]")
    np.testing.assert_array_equal(cuda.vectorize(lambda x, y: x - y)(days, EPOCH), days - EPOCH)


REFUSED = {
    "d[0] + d[1]": r"\+ cannot take datetime64\[D\] and datetime64\[D\]",
    "d[0] < m[0]": "< cannot take",
    "d[0] + m[0]": r"\+ cannot take",
    "d[0] * 2": r"\* cannot take",
    "-d[0]": "- cannot take",
    "m[0] & 1": "& cannot take",
    "m[0] ** 2": r"\*\* cannot take",
    "m[0] + 1.5": r"\+ cannot take",
    "math.sqrt(m[0])": "takes a real number",
    "np.sin(m[0])": "np.sin cannot take",
    "np.float64(m[0])": "divide it by",
    "m[0].astype('m8[D]')": "vary in length",
    "d[0].astype('m8[D]')": "cannot convert",
    "d[0].astype('M8[as]')": "more than 2",
    "d[m[0]]": "must be an integer",
    "d.sum()": "expected a number",
    "np.cumsum(m)": "expected a number",
    "np.isnat(1.0)": "takes a datetime64",
    "np.timedelta64(1, 'weeks')": "weeks",
    "np.datetime64('never')": "cannot take",
    "d.fill('soon')": "cannot read 'soon'",
    "print(d[0])": "print its count",
    "cuda.atomic.add(m, 0, 1)": "takes an array of",
    "cuda.shfl_sync(-1, d[0], 0)": "takes a number",
    "(d[0] if len(d) else 0) + 1": "datetime64",
}


@pytest.mark.parametrize("text", REFUSED)
def test_refusals(text):
    names = {"np": np, "cuda": cuda, "math": math}
    func = cuda.from_source(f"def f(d, m): return {text}", namespace=names)
    with pytest.raises(cuda.TypingError, match=REFUSED[text]):
        result_type(func, types.NPDatetime("D")[:], types.NPTimedelta("M")[:])


def test_types():
    t = types.NPDatetime("D")
    assert t is cuda.typeof(EPOCH) is types.from_dtype("M8[D]") is pickle.loads(pickle.dumps(t))
    assert (str(t), t.unit, types.NPTimedelta("").unit) == ("datetime64[D]", "D", "")
    assert t(10957) == EPOCH
    for wrong in ("days", 3):
        with pytest.raises(TypeError, match=str(wrong)):
            types.NPDatetime(wrong)
    numba = pytest.importorskip("numba")
    for dtype in map(np.dtype, ("M8[D]", "m8[ns]", "m8", "S3", "U5")):
        assert {numba.from_dtype(dtype): dtype}[types.from_dtype(dtype)] == dtype
