"""The decompiler and its proof, with the interpreter as the oracle. No kernel is compiled here."""

import ast
import importlib
import inspect
import random
import sys
import textwrap
import tokenize

import pytest

from cuda.core.jit._compiler.frontend import bytecode
from cuda.core.jit._compiler.frontend.decompiler import proof, tree
from cuda.core.jit._compiler.frontend.decompiler.steps import Refusal
from fuzzer.programs import generate
from support import tangles


def function(body):
    return tangles.code_of("def f(a, b, c):\n" + textwrap.indent(body, "    "))


def functions_in(text):
    found = bytecode.code_objects(compile(text, "<text>", "exec"))
    return [c for c in found if c.co_flags & inspect.CO_OPTIMIZED and c.co_name[0] not in "<_"]


def is_proved(original, copy):
    try:
        proof.prove(original, copy)
    except Refusal:
        return False
    return True


def traces(code):
    return [tangles.trace(code, seed) for seed in range(6)]


@pytest.mark.parametrize("prepare", [str, tangles.without_positions], ids=["text", "tree"])
def test_tangled_functions_do_what_they_did(prepare):
    refused = []
    for seed in range(150):
        code = tangles.code_of(prepare(text := tangles.generate(seed)))
        try:
            made = tree.decompile(code)
        except Refusal:
            refused.append(seed)
            continue
        assert traces(tangles.runnable(made)) == traces(code), text
    assert not refused


def test_the_proof_accepts_no_mutant_that_acts_otherwise():
    rng, rejected = random.Random(0), 0
    for seed in range(200):
        text = tangles.generate(4 * seed + seed % 2)
        code = tangles.code_of(text)
        try:
            mutant = tangles.code_of(changed := tangles.mutated(text, rng))
        except SyntaxError:
            continue
        if is_proved(code, mutant):
            assert traces(mutant) == traces(code), changed
        else:
            rejected += 1
    assert rejected > 60


DIFFERENT = [
    ("return a * 1", "return a * 1.0"),
    ("return a * 1", "return a * True"),
    ("return (a, (0.0,))", "return (a, (-0.0,))"),
    ("return a in {1, 2}", "return a in {1, 2.0}"),
    ("return a", "return not not a"),
    ("return a is b", "return a is not b"),
    ("return a or b", "return True if a else b"),
    ("return not a < b", "return a >= b"),
    ("return a + b", "a += b\nreturn a"),
    ("return t(a) + t(b)", "x = t(b)\nreturn t(a) + x"),
    ("return t(a, k=b)", "return t(a, b)"),
    ("return a[1:]", "return a[:1]"),
    ("a, b = b, a\nreturn a", "a = b\nb = a\nreturn a"),
    ("a, b = 1, 2\nreturn a", "a, b = 2, 1\nreturn a"),
    ("return t(1 if a else 2, b)", "return t(2 if a else 1, b)"),
    ("return t(1 if a else 2, b)", "return t(1 if a else 1, b)"),
    ("return 0 < t(a) < 1", "return 0 < t(a) and t(a) < 1"),
    ("while a:\n if b: break\n t()", "while a:\n if b: continue\n t()"),
    ("for a in b:\n if c: break\nelse: t()", "for a in b:\n if c: break\nt()"),
    ("while True: pass", "pass"),
    ("return x\nx = 1", "return x"),
    ("return lambda: a", "return lambda: b"),
    ("return lambda a, b: a", "return lambda a, *, b: a"),
    ("return [i for i in a]", "return (i for i in a)"),
    ("return t(i + 1 for i in a)", "return t(i - 1 for i in a)"),
    ("t()", "try: t()\nexcept E: pass"),
]


@pytest.mark.parametrize("bodies", DIFFERENT, ids=range(len(DIFFERENT)))
def test_the_proof_tells_these_apart(bodies):
    first, second = map(function, bodies)
    assert is_proved(first, first)
    assert not is_proved(first, second)
    assert not is_proved(second, first)


#: A variable has one type where paths meet, so it matters that they meet where they did.
UNCHANGED = [
    "a[0] = b if c else 0.5",
    "if c:\n    a[0] = b\nelse:\n    a[0] = 0.5",
    "if c:\n    a = 1\nelse:\n    a = b\nreturn a + c",
    "return (a if c else b) + c",
    "return t(a if c else a, b and c or a)",
    "while a < 3 and b:\n    if c:\n        break\n    a += 1\nelse:\n    b = 1\nreturn b",
    "for i, (j, *k) in a:\n    if 0 <= i < j:\n        b[i:j] += 1",
    "a, b = (b, a)\na = b[0] = c\nassert a > 0, 'why'",
    "def g(x, /, y=a, *z, k=b):\n    return x + c\nreturn g(*a, k=[1, 2, 3])",
    "def g(x: a, k: Const[bool]=1) -> 'text':\n    return x",
    "return sum((i * j for i in a if i for j in b)) + [(c := i) for i in a][0]",
]


@pytest.mark.parametrize("body", UNCHANGED, ids=range(len(UNCHANGED)))
def test_usual_code_comes_back_as_it_was_written(body):
    made = tree.decompile(function(body))
    assert "\n".join(map(ast.unparse, made.body)) == ast.unparse(ast.parse(body))


@pytest.mark.parametrize(
    "body",
    [
        "return (a and b is not None or c) or t()",
        "return t(a, b if t() or True else c, -(1 if True else a) + 2)",
        "while True:\n for a in r(1):\n  if t(): break\n else: return",
        "while t():\n if t():\n  t()\n  if t(): break\n t()\n break\nreturn t()",
        "a, a = t(), t()\nreturn [a for a, a in zip(r(1), r(2))]",
        "return t(a := b and c)",
    ],
    ids=range(6),
)
def test_code_that_the_optimiser_has_bent(body):
    code = function(body)
    assert traces(tangles.runnable(tree.decompile(code))) == traces(code)


def test_no_program_of_the_fuzzer_is_refused():
    for seed in range(40):
        for code in functions_in(generate(seed).source):
            assert tree.decompile(code).name == code.co_name


@pytest.mark.parametrize("module", ["argparse", "difflib", "heapq", "statistics"])
def test_a_real_module_is_refused_only_for_what_kernels_lack(module):
    with tokenize.open(importlib.import_module(module).__file__) as file:
        codes = functions_in(file.read())
    features = []
    for code in codes:
        try:
            tree.decompile(code)
        except Refusal as refusal:
            features.append(refusal.feature)
    assert None not in features
    assert len(features) < len(codes) / 2


LONG = {
    "statements": lambda n: "a[0] += b\n" * n,
    "branches": lambda n: "if a and b or c:\n    a = 1 if b else 2\n" * n,
    "returns": lambda n: "".join(f"if a == {i}:\n    return b\n" for i in range(n)),
    "continues": lambda n: "while a:\n" + "    t()\n    if b:\n        continue\n" * n,
    "loops": lambda n: "while a:\n    for b in c:\n        if b:\n            break\n" * n,
    "operands": lambda n: "return " + " or ".join(["a and b"] * n),
    "arguments": lambda n: "return t(" + "1 if a else 2, " * n + ")",
    "matches": lambda n: "match a:\n    case 1, b: t()\n    case 2: t()\n" * n,
    "comprehensions": lambda n: "a = [i for i in a if i]\n" * n,
}


@pytest.mark.parametrize("body", LONG.values(), ids=LONG)
def test_work_grows_as_the_function_does(body):
    def calls(size):
        code, counted = function(body(size)), []
        sys.setprofile(lambda *_: counted.append(None))
        try:
            tree.decompile(code)
        finally:
            sys.setprofile(None)
        return len(counted)

    assert calls(120) < 4.6 * calls(30)
