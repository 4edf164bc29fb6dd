"""Exceptions and print in running kernels."""

import ctypes

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import launch, on_device

on_each_target = pytest.mark.usefixtures("target")


class Custom(Exception):
    pass


@on_each_target
def test_raise_reaches_the_host_and_the_next_launch_works():
    @cuda.jit(device=True)
    def root(x):
        if x < 0:
            raise ValueError("negative")
        return x**0.5

    @cuda.jit
    def kernel(a):
        a[cuda.grid(1)] = root(a[cuda.grid(1)])

    a = np.full(64, 4.0)
    a[37] = -1
    with pytest.raises(ValueError, match="negative"):
        launch(kernel, 2, 32, a)
    a = np.full(64, 9.0)
    launch(kernel, 2, 32, a)
    assert (a == 3).all()


@on_each_target
def test_exceptions_carry_values():
    stored = KeyError("made on the host")

    def f(case, x, u):
        if case == 0:
            raise Custom
        if case == 1:
            raise Custom("values", x, u, case > 0, None)
        if case == 2:
            raise stored
        assert case != 3
        assert case != 4, f"x is {x}, not {case}"
        assert case != 5, "%d%%" % case  # noqa: UP031
        return 1

    run, big = on_device(f), np.uint64(2**64 - 1)
    expected = [(Custom, ""), (Custom, f"'values', 1.5, {big}, True, None"), (KeyError, "the host")]
    expected += [(AssertionError, ""), (AssertionError, "x is 1.5, not 4"), (AssertionError, "5%")]
    for case, (exception, message) in enumerate(expected):
        with pytest.raises(exception, match=message or None):
            run(case, np.float32(1.5), big)
    assert run(6, np.float32(1.5), big) == 1


@on_each_target
def test_boundscheck():
    def get(a, i, j):
        return a[i][j] + (1, 2)[j]

    run, a = on_device(lambda a, i, j: get(a, i, j), boundscheck=True), np.ones((2, 3))
    assert run(a, -2, 1) == 3
    for i, j, message in [
        (2, 0, "2 is out .* size 2"),
        (0, -4, "-4 is out .* size 3"),
        (0, 2, "2"),
    ]:
        with pytest.raises(IndexError, match=f"index {message}"):
            run(a, i, j)
    with pytest.raises(IndexError):
        on_device(lambda a, u: a[0, u], boundscheck=True)(a, np.uint64(2**64 - 1))


@on_each_target
def test_checks_that_python_makes():
    def f(case, a, zero):
        if case == 0:
            for _ in range(0, 5, zero):
                pass
        elif case == 1:
            a[::zero] = 1
        elif case == 2:
            a[:2] = a[:3]
        elif case == 3:
            a.reshape(3, -1)[0, 0] = 1
        elif case == 4:
            a[0] = a[:zero].min()
        elif case == 5:
            a[0], a[1] = a
        else:
            a[0] = 1 // zero

    run = on_device(f, debug=True)
    messages = ["not be zero", "cannot be zero", "size 3 to size 2", "size 4", "empty", "4 values"]
    for case, message in enumerate(messages):
        with pytest.raises(ValueError, match=message):
            run(case, np.zeros(4), 0)
    with pytest.raises(ZeroDivisionError):
        run(6, np.zeros(4), 0)


@on_each_target
def test_barriers_do_not_wait_for_threads_that_raised():
    @cuda.jit
    def kernel(out, first, last):
        i = cuda.grid(1)
        if first <= i < last:
            raise Custom("early")
        cuda.syncthreads()
        for _ in range(2):
            cuda.atomic.add(out, 0, 1)
            cuda.cg.this_grid().sync()
        out[1 + i] = out[0]

    for first, last in [(0, 5), (64, 128)]:
        with pytest.raises(Custom, match="early"):
            launch(kernel, 3, 64, np.zeros(193, int), first, last)
        out = np.zeros(193, int)
        launch(kernel, 3, 64, out, 0, 0)
        assert (out == 384).all()


def test_the_cpu_target_reports_a_deadlock(monkeypatch):
    monkeypatch.setattr(cuda.config, "target", "cpu")

    @cuda.jit
    def kernel(out, stuck):
        if stuck and cuda.threadIdx.x == 3:
            cuda.syncwarp()
        cuda.syncthreads()
        out[cuda.threadIdx.x] = 1

    out = np.zeros(8)
    with pytest.raises(RuntimeError, match="deadlock"):
        launch(kernel, 1, 8, out, True)
    launch(kernel, 1, 8, out, False)
    assert out.all()


def printed(capfd, func, *args):
    capfd.readouterr()
    launch(cuda.jit(func), 1, 1, *args)
    ctypes.CDLL(None).fflush(None)
    return capfd.readouterr().out


@on_each_target
def test_print(capfd):
    def f(x, n, u):
        print("x is", x, n, u, n > 0, None, (n, x), (n,), x * 1j)
        print()
        print(f"{x:.2f} {n:03d} {n:x} {'a':>3}", "%5.1f|%d" % (x, n), sep="; ", end="!\n")  # noqa: UP031
        print(n if n < 0 else None, *(n,) * 40)

    assert printed(capfd, f, np.float32(1.5), 26, np.uint64(2**63)).splitlines() == [
        f"x is 1.500000 26 {2**63} True None (26, 1.500000) (26,) (0.000000+1.500000j)",
        "",
        "1.50 026 1a   a;   1.5|26!",
        "None" + " 26" * 40,
    ]


@on_each_target
def test_users_text_and_names_stay_text(capfd, tmp_path):
    text = '"); int x; /* */ \\ \\" %s %n %% {0} {T} ??/ \t\n#define é 漢 \U0001f600 cc_raise f16'
    words = ["int", "auto", "template", "this", "new", "errors", "heap", "t1", "i64", "blockIdx"]
    words += ["NULL", "main", "v_x", "x_shape0", "é"]
    source = f"def double(x, {', '.join(words)}):\n print(text, x.shape[0], {' + '.join(words)})\n"
    source += " if x[0]: raise ValueError(text)\n"
    path = tmp_path / 'a "b\\" */ %s ??/ é\n#error'.replace("/", "|")
    path.write_text(source, "utf-8")
    scope = {"text": text}
    exec(compile(source, str(path), "exec"), scope)
    ones = [1] * len(words)
    assert printed(capfd, scope["double"], np.zeros(2), *ones) == f"{text} 2 {len(words)}\n"
    with pytest.raises(ValueError) as caught:
        launch(cuda.jit(scope["double"]), 1, 1, np.ones(1), *ones)
    assert text in str(caught.value)


@on_each_target
def test_a_path_that_reads_an_unassigned_variable_raises_only_if_it_is_taken():
    wide = False

    def f(n):
        if wide:
            margin = 2
        if n == 0:
            first = 5
        elif n == 1:
            return first
        return margin if n == 2 else n

    compiled = on_device(f)
    assert (compiled(0), compiled(3)) == (0, 3)
    for n, name in ((1, "first"), (2, "margin")):
        with pytest.raises(UnboundLocalError, match=name):
            compiled(n)


@on_each_target
def test_formats_align_as_in_python(capfd):
    def f(x, n):
        print("%-4d|%-4d|%d|%d|%3s|%-6.1f|" % (n, 3, x, 2.5, "a", x))  # noqa: UP031
        print(f"{n:<4d}|{n:-4d}|{x:>+7.2f}")

    assert printed(capfd, f, 1.5, 26) == "26  |3   |1|2|  a|1.5   |\n26  |  26|  +1.50\n"
