"""A text is used only if it compiles to the function's code object."""

import ast
import dis
import importlib
import linecache
import math
import os
import pickle
import sys
import textwrap
import types

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import _parsing
from cuda.core.jit._compiler.frontend import bytecode, source
from support import decompiling, run_python
from support.language import on_device

pytestmark = decompiling.needs_source


def define(path, text, **options):
    path.write_text(text)
    os.utime(path, (0, 0))
    scope = {}
    exec(compile(text, str(path), "exec", dont_inherit=True, **options), scope)
    return scope


def edit(path, text):
    path.write_text(text)
    os.utime(path, (0, 0))


EDITS = {
    "jump target": (
        "if x:\n  x += 1\n  x *= 3\nreturn x",
        "if x:\n  x += 1\nx *= 3\nreturn x",
    ),
    "loop's end": (
        "for i in x:\n  x += 1\n  x *= 3\nreturn x",
        "for i in x:\n  x += 1\nx *= 3\nreturn x",
    ),
    "break": ("while x:\n  if x > 1: break\n  x += 1", "while x:\n  if x > 1: continue\n  x += 1"),
    "int or float": ("return x * 1", "return x * 1.0"),
    "int or bool": ("return x * 1", "return x * True"),
    "sign of zero": ("return x * 0.0", "return x * -0.0"),
    "sign of a complex zero": ("return 0j", "return -0j"),
    "sign of NaN": ("return 1e999 * 0", "return -(1e999 * 0)"),
    "in a tuple": ("return (1, (2, 0.0))", "return (1, (2, -0.0))"),
    "in a set": ("return x in {1, 2}", "return x in {1, 2.0}"),
    "global": ("return A", "return B"),
    "attribute": ("return x.real", "return x.imag"),
    "keyword": ("return g(a=x)", "return g(b=x)"),
    "operator": ("return x + 1", "return x - 1"),
    "lambda": ("return (lambda: x + 1)()", "return (lambda: x + 2)()"),
    "inner function": ("def g():\n  return 1\nreturn g()", "def g():\n  return 2\nreturn g()"),
    "inner parameters": ("return lambda a, b: a", "return lambda a, *, b: a"),
    "inner star": ("return lambda *a: a", "return lambda **a: a"),
    "comprehension": ("return [i + 1 for i in x]", "return [i + 2 for i in x]"),
    "generator": ("return sum(i + 1 for i in x)", "return sum(i - 1 for i in x)"),
    "handler": ("g()\ntry:\n  h()\nfinally:\n  k()", "try:\n  g()\n  h()\nfinally:\n  k()"),
    "assertion": ("assert x\nreturn x", "assert not x\nreturn x"),
    "syntax": ("return x", "return x +"),
}


@pytest.mark.parametrize("bodies", EDITS.values(), ids=EDITS)
def test_no_edit_goes_unseen(tmp_path, bodies):
    old, new = ("def f(x):\n" + textwrap.indent(body, "  ") + "\n" for body in bodies)
    assert source.written_source(define(tmp_path / "kept.py", old)["f"]).text.name == "f"
    f = define(tmp_path / "edited.py", old)["f"]
    edit(tmp_path / "edited.py", new)
    assert source.written_source(f) is None


def test_an_edited_lambda(target, tmp_path):
    f = define(tmp_path / "m.py", "f = lambda x: x + 1\n")["f"]
    edit(tmp_path / "m.py", "f = lambda x: x + 2\n")
    assert on_device(f)(1) == 2


def test_a_stale_pyc_file(target, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    for number in 1, 2:
        edit(tmp_path / "stale_module.py", f"def f(): return {number}\n")
        f = importlib.import_module("stale_module").f
        del sys.modules["stale_module"]
    assert on_device(f)() == f() == 1


def test_an_edit_that_keeps_size_and_time_and_is_then_imported(target, tmp_path):
    for number in 1, 2:
        assert on_device(define(tmp_path / "m.py", f"def f(): return {number}\n")["f"])() == number


def test_an_edit_before_the_decorator_runs(target, tmp_path):
    f = define(tmp_path / "m.py", "def f(a): a[0] = 1\n")["f"]
    edit(tmp_path / "m.py", "def f(a): a[0] = 2\n")
    a = np.zeros(1)
    cuda.jit("void(f8[:])")(f)[1, 1](a)
    assert a[0] == 1


def test_a_function_that_has_only_moved_is_found(target, tmp_path):
    text = "def f(x):\n    return x + 1\n"
    f = define(tmp_path / "m.py", text)["f"]
    edit(tmp_path / "m.py", "def f(x):\n    return x + 2\n" + text)
    assert on_device(f)(1) == 2
    assert source.written_source(f).node.lineno == 3


def swap_jump(code):
    step = next(step for step in dis.get_instructions(code) if step.opcode in dis.hasjrel)
    changed = bytearray(code.co_code)
    changed[step.offset + 1] += 1
    return {"co_code": bytes(changed)}


@pytest.mark.parametrize(
    "change",
    [
        lambda code: {"co_consts": tuple(7.0 if c == 7 else c for c in code.co_consts)},
        lambda code: {"co_consts": tuple(np.ones(2) if c == 7 else c for c in code.co_consts)},
        lambda code: {"co_names": ("round",)},
        lambda code: {"co_exceptiontable": b"\x81\x01\x02\x00"},
        lambda code: {"co_posonlyargcount": 1},
        swap_jump,
    ],
    ids=["constant", "object", "name", "exception table", "parameters", "jump"],
)
def test_a_code_object_changed_by_replace(change):
    def f(x):
        if x:
            x = abs(x) + 7
        return x

    f.__code__ = f.__code__.replace(**change(f.__code__))
    assert source.written_source(f) is None


def test_a_code_object_that_was_only_renamed(target):
    def f(x):
        return x + 7

    f.__code__ = f.__code__.replace(co_name="g", co_qualname="g")
    assert source.written_source(f)
    assert on_device(f)(1) == 8


def test_code_from_a_release_of_python_that_pads_it_differently(target):
    def f(x):
        return x + 7 if x else 0

    steps = f.__code__.co_code
    f.__code__ = f.__code__.replace(co_code=steps[:2] + bytes([dis.opmap["NOP"], 0]) + steps[2:])
    assert source.written_source(f)
    assert on_device(f)(1) == 8


def test_text_that_travels_with_other_code(target):
    one, two = (cuda.from_source(f"def f(): return {number}") for number in (1, 2))
    copy = types.FunctionType(one.__code__.replace(), {})
    source.import_source(copy, source.export_source(two))
    assert on_device(copy)() == 1


# Each defines f, which must give what it gives in Python.
SURROUNDINGS = {
    "imported and not": """
        import math
        other = math
        def f(x): return math.floor(x / 2) + other.ceil(x / 2) + (x + 0j).conjugate().real
    """,
    "a local that hides an import": """
        import math as x
        def f(x): return x.conjugate()
    """,
    "an import in a branch": """
        import math
        def f(x): return (x if math.pi < 3 else math).floor(2.5) + math.ceil(0.5)
    """,
    "many names": "import math\ndef f(x):\n"
    + "".join(f"  v{i} = x\n" for i in range(300))
    + "  return v299.conjugate() + math.floor(1.5)",
    "closure": """
        def make(a, math):
            def f(x): return a + math.floor(x)
            return f
        f = make(2, __import__("math"))
    """,
    "recursive closure": """
        def make():
            def f(x): return 1 if x < 1 else x * f(x - 1)
            return f
        f = make()
    """,
    "closure that calls a global of its own name": """
        def g(x): return x + 1
        def make(a):
            class Holder:
                def g(x): return g(x) + a
            return Holder.g
        f = make(5)
    """,
    "private names": """
        __scale, _Outer__scale, _In__scale = 1, 10, 100
        class Outer:
            class _In:
                def make(__offset):
                    def f(__x, __y=2):
                        def __twice(__z): return 2 * __z
                        return __twice(__x) * __scale + __offset + __y
                    return f
        f = Outer._In.make(3)
    """,
    "a class that the qualified name hides": """
        __scale, _A__scale = 1, 10
        class A:
            global f
            def f(x): return x * __scale
    """,
    "private lambda": """
        __scale, _A__scale = 1, 10
        class A:
            f = lambda x: x * __scale
        f = A.f
    """,
    "future": """
        from __future__ import annotations
        def f(x):
            def g(y: Unknown) -> Unknown: return y + 1
            return g(x)
    """,
    "lambdas in a decorator and a default": """
        @(lambda f: f)
        def f(x, g=lambda y: y + 1): return g(x)
    """,
    "lambda in a lambda's default": "f = (lambda x, g=lambda x: x + 1: x + 2).__defaults__[0]",
    "text that warns": """
        def f(x):
            "\\d"
            return 1if x else 2
    """,
}
if sys.version_info >= (3, 12):
    SURROUNDINGS["generic"] = "def f[T](x: T) -> T: return x + 1"


@pytest.mark.parametrize("text", SURROUNDINGS.values(), ids=SURROUNDINGS)
def test_what_surrounds_a_function(target, tmp_path, recwarn, text):
    f = define(tmp_path / "m.py", textwrap.dedent(text))["f"]
    recwarn.clear()
    assert source.written_source(f)
    assert on_device(lambda x: f(x))(3) == f(3)
    assert not recwarn.list


CHECKED = '''
def f(x):
    """Gone under -OO."""
    assert x < 0
    return x + __debug__
'''


@pytest.mark.parametrize("level", [1, 2])
def test_code_that_was_optimized_has_no_assertions(target, tmp_path, level):
    assert on_device(define(tmp_path / "m.py", CHECKED, optimize=level)["f"])(5) == 5


def test_python_dash_o(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"{CHECKED}\nfrom support.language import on_device\nprint(on_device(f)(5))\n"
    )
    assert run_python("-O", script, env={"CUDA_CORE_JIT_TARGET": "cpu"}).stdout == "5\n"


def asserting(x):
    assert math.floor(x) > 0, "not positive"
    return x + 7


def test_assertions_that_pytest_rewrote(target):
    assert "@pytest_ar" in asserting.__code__.co_names
    for func in asserting, pickle.loads(pickle.dumps(cuda.jit(lambda x: asserting(x)))).py_func:
        assert on_device(func)(1) == 8
    with pytest.raises(AssertionError, match="not positive"):
        on_device(asserting)(0)


@pytest.mark.parametrize(("old", "new"), [("x + 7", "x + 8"), ("> 0", "> 1")])
def test_a_function_that_pytest_rewrote_is_still_checked(tmp_path, old, new):
    file = tmp_path / "copy.py"
    file.write_text("".join(linecache.getlines(__file__)).replace(old, new))
    copy = types.FunctionType(asserting.__code__.replace(co_filename=str(file)), globals())
    with pytest.raises(cuda.TypingError, match=r"no text compiles .*cuda\.from_source"):
        source.function_source(copy)


def test_pytests_hook_for_assertions_that_pass(tmp_path):
    (tmp_path / "test_hook.py").write_text(
        "from cuda.core.jit._compiler.frontend.source import function_source\n\n\n"
        "def test_it():\n    assert function_source(test_it).text.name == 'test_it'\n"
    )
    run_python("-m", "pytest", "-o", "enable_assertion_pass_hook=true", cwd=tmp_path)


def test_only_the_functions_own_lines_are_read(tmp_path, monkeypatch):
    text = "import math\n" + "".join(f"def f{i}(x):\n  return math.sin(x)\n" for i in range(500))
    f, sizes = define(tmp_path / "m.py", text)["f250"], []
    compile_tree, parse = _parsing.compile_tree, _parsing.parse
    monkeypatch.setattr(_parsing, "parse", lambda text: sizes.append(len(text)) or parse(text))
    monkeypatch.setattr(
        _parsing,
        "compile_tree",
        lambda tree, *more: sizes.append(len(ast.unparse(tree))) or compile_tree(tree, *more),
    )
    source.function_source(f)
    assert len(sizes) == 2
    assert max(sizes) < 100


def test_a_deep_function_is_found_from_a_deep_stack():
    f = cuda.from_source("def f(x): return " + "-" * 480 + "x")

    def at_depth(left):
        return at_depth(left - 1) if left else source.function_source(f)

    assert at_depth(sys.getrecursionlimit() - 300).text.name == "f"


@pytest.mark.parametrize("module", ["argparse", "dataclasses", "enum", "statistics"])
def test_every_function_of_a_real_module_is_found(module):
    file = importlib.import_module(module).__file__
    codes = bytecode.code_objects(compile("".join(linecache.getlines(file)), file, "exec"))
    for code in codes:
        is_written = code.co_name.isidentifier() and code.co_name != "__annotate__"
        if code.co_flags & 1 and (code.co_name == "<lambda>" or is_written):
            cells = tuple(types.CellType() for _ in code.co_freevars)
            found = source.written_source(types.FunctionType(code, {}, closure=cells))
            assert found.text.name == code.co_name
