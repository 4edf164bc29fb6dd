"""Kernels whose functions have no source."""

import ast
import importlib.machinery
import importlib.util
import math
import pickle
import py_compile
import subprocess
import sys

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit._compiler.frontend import source
from fuzzer import campaign
from fuzzer.programs import BATCH
from support import decompiling, run_python, tangles
from support.language import generated, on_device, result_type

NAMES = {"cuda": cuda, "math": math, "np": np}


def executed(text, name="f"):
    scope = dict(NAMES)
    exec(compile(text, "<made>", "exec"), scope)
    return scope[name]


def from_pyc(text, folder):
    (folder / "gone.py").write_text(text)
    path = py_compile.compile(str(folder / "gone.py"), str(folder / "gone.pyc"))
    (folder / "gone.py").unlink()
    loader = importlib.machinery.SourcelessFileLoader("gone", path)
    module = importlib.util.module_from_spec(importlib.util.spec_from_loader("gone", loader))
    loader.exec_module(module)
    return module.f


LANGUAGE = """
def make(scale):
    def collatz(n, limit=20, *, step=1):
        count = 0
        while n != 1 and count < limit:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            count += step
            if n in (5, 7):
                break
        else:
            return -count
        return count * scale
    return collatz

collatz = make(3)

def f(x):
    from math import floor
    first, *rest = [i * x for i in range(4) if i != 2]
    twice = lambda y, k=x: 2 * y + k
    total = a = sum(twice(i) for i in rest) + collatz(*(x,), step=2)
    for i, j in zip(range(x), range(9, 0, -1)):
        if 1 < i <= j and not (k := i * j) % 4:
            continue
        a, total = total, a + i
    del i
    match x % 3, x > 4:
        case 0, flag if flag:
            total += 100
        case (1, True) | (2, False):
            total -= floor(x / 2)
        case _:
            assert x > 0, "positive"
    return (total or first) + any(i > 5 for i in rest) * (1 if x & 1 else a)
"""
MAKERS = {
    "exec": lambda text, _: executed(text),
    "tree": lambda text, _: executed(tangles.without_positions(text)),
    "pyc": from_pyc,
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_the_language(target, tmp_path, make):
    f = make(LANGUAGE, tmp_path)
    assert source.function_source(f).is_decompiled
    assert list(map(on_device(f), range(1, 13))) == list(map(f, range(1, 13)))


def test_random_programs(target, monkeypatch):
    monkeypatch.setattr(cuda.config, "CUDA_NRT_STATS", True)
    monkeypatch.setenv("CUDA_CORE_CPU_FLAGS", "-O0")
    decompiling.hide_source(monkeypatch.setattr)
    batches = range(2 if target == "cpu" else 1)
    verdicts = campaign.check_seeds([batch * BATCH + n for batch in batches for n in range(9, 13)])
    assert not campaign.failures(verdicts), campaign.summary(verdicts)
    assert sum(verdict.status == "agreed" for verdict in verdicts) >= 0.75 * len(verdicts)


#: Python folds these before we see them. Each is used with every operand below.
FOLDED = (
    *("-1", "+1", "~0", "2 ** 63", "2 ** 64 - 1", "-(2 ** 63)", "10 ** -6", "1 << 70 >> 68"),
    *(
        "2 ** 200 // 2 ** 198",
        "7 // 2",
        "-7 % 3",
        "1 / 3",
        "0.5 * 2",
        "-0.0",
        "1 + 2j",
        "(1, 2)[1]",
    ),
    *("(1, 2.5)[0]", "(-1, 2)[0]", "True + 1", "True + True", "True & True", "-True", "True * 0.5"),
    *("not 0", "1 if True else 2.5", "0 or 3", "1 and 2.5", "~True", "((1,) + (2,))[1]"),
    *("(1, 2)[1] ** -1", "(2 ** 62, 1)[0] * 2", "(True + 1) ** 63", "(1 and 2) ** 63"),
)
USES = ("x + ({})", "x - ({})", "x ** ({})", "x if x else ({})", "min(x, {})")


def outcome(func, *args, **options):
    try:
        return str(result_type(func, *args, **options))
    except cuda.TypingError as error:
        return error.reason


@pytest.mark.filterwarnings("ignore:Bitwise inversion")
@pytest.mark.parametrize("literals", ["strong", "weak"])
def test_folded_constants_have_the_types_that_their_text_has(literals):
    different = []
    for text in (f"def f(x): return {use.format(folded)}" for folded in FOLDED for use in USES):
        twins = cuda.from_source(text), executed(text)
        for t in ("u1", "u8", "f4"):
            written, decompiled = (
                outcome(f, cuda.types.__dict__[t], literals=literals) for f in twins
            )
            if written != decompiled:
                different.append((text, t, written, decompiled))
    assert not different, "\n".join(map(str, different))


def test_a_plain_kernel_gets_the_same_code_either_way():
    text = """def f(a, b):
        i = cuda.grid(1)
        if i < a.shape[0] and b[i] > 0:
            total = 0.0
            for j in range(1, a.shape[1] - 1):
                total += a[i, j] * (-0.5 if j & 1 else 2 ** -3)
            b[i] = math.sqrt(total)
    """
    twins = cuda.from_source(text, namespace=NAMES), executed(text)
    written, decompiled = (generated(f, "(f8[:, :], f8[::1])").source for f in twins)
    assert written.replace(twins[0].__code__.co_filename, "<made>") == decompiled


def test_a_typing_error_has_the_line_and_its_text():
    f = executed("\n\ndef f(a):\n    for i in range(3):\n\n        a[i] = a.nothing  # why\n")
    with pytest.raises(cuda.TypingError) as caught:
        generated(f, "(f8[:],)")
    assert caught.value.frames[0] == ("<made>", 6, "f", "a[i] = a.nothing")


def test_an_exception_has_the_line(target):
    f = executed("def f(x):\n    if x:\n        x += 1\n\n        raise KeyError(x)\n    return x")
    with pytest.raises(KeyError) as caught:
        on_device(f)(1)
    assert '"<made>", line 5' in "".join(caught.value.__notes__)


@pytest.mark.parametrize(
    ("statement", "feature"),
    [
        ("with a: pass", "with"),
        ("yield a", "yield"),
        ("class A: pass", "a class definition"),
        ("a = {1: 2}", "a dict"),
        ("try: a[0] = 1\n    finally: a[1] = 2", "try"),
    ],
)
def test_what_kernels_lack_is_named(statement, feature):
    with pytest.raises(cuda.TypingError, match=f"kernels cannot use {feature}") as caught:
        generated(executed(f"def f(a):\n    a[0] = 1\n    {statement}"), "(f8[:],)")
    assert caught.value.frames[0][1] in (3, 3 + statement.count("\n"))


def test_a_fault_in_the_decompiler_is_a_refusal(monkeypatch):
    from cuda.core.jit._compiler.frontend.decompiler.expressions import BUILDERS

    monkeypatch.setitem(BUILDERS, "BINARY", lambda op, left, right: ast.BinOp(right, op(), left))
    with pytest.raises(cuda.TypingError, match=r"cannot be decompiled.*from_source") as caught:
        generated(executed("def f(a):\n    a[0] = 1\n    a[1] = 2 - a[0]"), "(f8[:],)")
    assert caught.value.frames[0][:2] == ("<made>", 3)


def test_a_variable_that_only_dead_code_assigns_is_still_local(target):
    f = executed(
        "y = 5\ndef f(x):\n    if x:\n        return y\n    if 0:\n        y = 1\n    return 2"
    )
    assert on_device(f)(0) == 2
    with pytest.raises(UnboundLocalError):
        on_device(f)(1)


def test_a_long_chain_of_branches():
    branches = "".join(f"    elif a[0] == {n}: x = {n * n}\n" for n in range(1, 400))
    f = executed(f"def f(a):\n    if a[0] == 0: x = 7\n{branches}    a[1] = x")
    assert str(399 * 399) in generated(f, "(i8[::1],)").source


def test_it_pickles(target):
    kernel = cuda.jit(executed("def g(x): return x + 1\ndef f(a): a[0] = g(a[0])"))
    a = np.ones(1)
    pickle.loads(pickle.dumps(kernel))[1, 1](a)
    assert a[0] == 2


SCRIPT = """
import sys, numpy as np
from cuda.core import jit as cuda
@cuda.jit
def f(a):
    a[0] = 42

a = np.zeros(1)
f[1, 1](a)
print(a[0], any("decompiler" in name for name in sys.modules))
"""


@pytest.mark.parametrize("flags", [["-i"], ["-X", "no_debug_ranges", "-"]], ids="".join)
def test_a_script_on_standard_input_or_at_the_prompt(monkeypatch, flags):
    monkeypatch.setenv("CUDA_CORE_JIT_TARGET", "cpu")
    done = subprocess.run([sys.executable, *flags], input=SCRIPT, capture_output=True, text=True)
    assert done.stdout.startswith("42.0 "), done.stderr


def test_a_function_with_source_does_not_load_the_decompiler():
    assert run_python("-c", SCRIPT, env={"CUDA_CORE_JIT_TARGET": "cpu"}).stdout == "42.0 False\n"
