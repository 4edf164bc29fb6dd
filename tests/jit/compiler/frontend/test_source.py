"""Finding a function's source, however its file was saved."""

import ast
import importlib.util
import linecache
import pickle
import types

import pytest

from cuda.core import jit as cuda
from cuda.core.jit._compiler.frontend import source
from support import decompiling, run_python
from support.language import generated

pytestmark = decompiling.needs_source

CLEAN = '''\
def decorate(f):
    return f

class Holder:
    @staticmethod
    @decorate
    def kernel(a):
        """Text that
is not indented: é."""
        a[0] = (1 +
2)
# a comment at the margin
        if 0:
            pass
        a[1] = 7 \\
    * 3
kernel = Holder.kernel
'''


def load(path, data):
    path.write_bytes(data)
    spec = importlib.util.spec_from_file_location("module", path)
    module = importlib.util.module_from_spec(spec)
    exec(compile(data, str(path), "exec"), vars(module))
    return module


def stores(func):
    return [
        line.strip()
        for line in generated(func, "(i8[::1],)").dump().splitlines()
        if "store(" in line
    ]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("    ", "\t").encode(),
        CLEAN.rstrip().removesuffix("kernel = Holder.kernel").rstrip().encode(),
        ("# coding: latin-1\n" + CLEAN).encode("latin-1"),
        ("\f\n# \u2028 \x85 \v\n" + CLEAN).encode(),
    ],
    ids=["clean", "bom", "crlf", "cr", "tabs", "no last newline", "latin-1", "odd breaks"],
)
def test_files_as_people_save_them(tmp_path, data):
    expected = ["store(a, 0, 3)", "store(a, 1, 21)"]
    assert stores(load(tmp_path / "saved é.py", data).Holder.kernel) == expected
    assert stores(cuda.from_source(data + b"\ndef f(a): Holder.kernel(a)\0")) == expected


def test_lambdas_on_one_line_are_told_apart():
    one, two, nested = (lambda: 1), (lambda: 2), (lambda: lambda: 3)
    three = nested()

    def kernel(a):
        a[0] = one() + 10 * two() + 100 * three()

    dump = generated(kernel, "(i8[::1],)").dump()
    assert [line.strip() for line in dump.splitlines() if "return " in line] == [
        f"return {n}" for n in (1, 2, 3)
    ]


def test_a_file_that_is_edited_after_import(tmp_path):
    path = tmp_path / "edited.py"
    module = load(path, b"def early(a):\n    a[0] = 1 + a[1]\ndef late(a):\n    a[0] = 1 + a[1]\n")
    source.remember(module.early)
    path.write_text(path.read_text().replace("+", "-"))
    linecache.clearcache()
    assert "add(" in generated(module.early, "(i8[::1],)").dump()
    assert "add(" in generated(module.late, "(i8[::1],)").dump()
    assert [source.function_source(f).is_decompiled for f in (module.early, module.late)] == [0, 1]


def test_a_function_without_source_is_decompiled():
    scope = {}
    exec("def kernel(a): a[0] = 1", scope)
    assert stores(scope["kernel"]) == ["store(a, 0, 1)"]


def test_a_function_that_was_rewritten_is_not_taken_for_its_source():
    def kernel(a):
        a[0] = 1

    kernel.__code__ = kernel.__code__.replace(co_varnames=("b",))
    assert stores(kernel) == ["store(b, 0, 1)"]


def test_a_notebook_cell_whose_statements_are_compiled_apart(tmp_path):
    path, scope = tmp_path / "cell.py", {}
    path.write_text("import math\ndef f(a):\n    if a[0]:\n        a[0] = math.floor(2.5)\n")
    for statement in ast.parse(path.read_text()).body:
        exec(compile(ast.Module([statement], []), str(path), "exec"), scope)
    assert stores(scope["f"]) == ["store(a, 0, 2)"]


def test_python_dash_c():
    code = (
        "def f(a): a[0] = 42\nfrom support.language import *; print(generated(f, 'i8[:]').dump())"
    )
    assert "42)" in run_python("-c", code, "an argument").stdout


def test_source_can_travel_with_a_function():
    func = cuda.from_source("\n\ndef f(a):\n    a[0] = N", namespace={"N": 5})
    copy = types.FunctionType(func.__code__.replace(), {"N": 6})
    source.import_source(copy, pickle.loads(pickle.dumps(source.export_source(func))))
    assert stores(copy) == ["store(a, 0, 6)"]


@pytest.mark.parametrize(
    ("args", "error"),
    [
        ((None,), TypeError),
        (("x = 1",), ValueError),
        (("def f(): pass", "g"), ValueError),
        (("def f(:",), SyntaxError),
        (("def f(): pass\0\npass",), (SyntaxError, ValueError)),
        (("def f(): return " + "-" * 10**5 + "1",), (cuda.TypingError, SyntaxError)),
        (("#" * 2**23,), cuda.TypingError),
    ],
    ids=range(7),
)
def test_from_source_refuses(args, error):
    with pytest.raises(error):
        cuda.from_source(*args)
