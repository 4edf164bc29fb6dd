"""Users' kernels pass ``mypy --strict``, and what checkers see is what the package has."""

import ast
import inspect
import re
from pathlib import Path

import pytest

from cuda.core import jit as cuda
from cuda.core.jit import _language, types
from cuda.core.jit._compiler import pipeline  # noqa: F401 - it loads the rules
from cuda.core.jit._compiler.lowering import registry
from cuda.core.jit.tiles._types import Tile
from support import ROOT, run_python

SAMPLES = Path(__file__).with_name("typed")
SOURCES = ROOT / "cuda_core"
JIT = SOURCES / "cuda" / "core" / "jit"
UNTYPED = re.compile(r'type is "(Any|def \(\*args: Any.*-> Any|.*\._language\.Name)"')


def public_names():
    """Yield the path from ``cuda`` of each name, and of each member of a module or namespace."""
    for name in sorted({*cuda.__all__, *_language.NAMES}):
        yield name
        value = getattr(cuda, name)
        if isinstance(value, _language.Name):
            yield from (f"{name}.{key}" for key in vars(value) if key[0] != "_")
        elif inspect.ismodule(value):
            yield from (f"{name}.{key}" for key in getattr(value, "__all__", ()))


def declared_in(stub, class_name):
    tree = ast.parse((JIT / stub).read_text())
    (found,) = (node for node in tree.body if getattr(node, "name", "") == class_name)
    members = [getattr(node, "targets", [getattr(node, "target", node)])[0] for node in found.body]
    return {getattr(member, "name", None) or member.id for member in members}


def test_mypy_passes_right_kernels_fails_wrong_ones_and_knows_every_name(tmp_path):
    pytest.importorskip("mypy")
    names = [name for name in public_names() if name != "Const"]  # It is only an annotation.
    lines = [f"reveal_type(cuda.{name})" for name in names]
    (tmp_path / "names.py").write_text("\n".join(["from cuda.core import jit as cuda", *lines]))
    # The package is read as an installed one is: its own text is not held to --strict.
    flags = ["--strict", "--follow-imports=silent", "--config-file=", "--no-error-summary"]
    files = ["names.py", *map(str, SAMPLES.glob("*.py"))]
    script = "import sys, mypy.api; print(*mypy.api.run(sys.argv[1:])[:2])"
    env = {"MYPYPATH": str(SOURCES)}
    output = run_python("-c", script, *flags, *files, env=env, cwd=tmp_path).stdout.splitlines()
    revealed = [line for line in output if "Revealed type" in line]
    assert [line for line in output if line.strip() and ": note: " not in line] == []
    assert [name for name, line in zip(names, revealed, strict=True) if UNTYPED.search(line)] == []


def test_the_annotated_kernels_run(target):
    run_python(str(SAMPLES / "right.py"), env={"CUDA_CORE_JIT_TARGET": target})


@pytest.mark.parametrize(("kind", "stub"), [(types.Array, "_InKernel"), (Tile, "_OfABlock")])
def test_an_annotation_has_the_attributes_that_kernels_have(kind, stub):
    in_kernels = {name for owner, name in registry.ATTRIBUTES if owner is kind}
    declared = declared_in("_language/arrays.pyi", stub)
    assert {name for name in declared if name[0] != "_"} == in_kernels


def test_the_decorator_takes_the_options_that_are_declared():
    taken = {*inspect.signature(cuda.jit).parameters, *cuda.jit(lambda: None).targetoptions}
    declared = declared_in("_dispatch/typed.pyi", "Options")
    assert declared == taken - {"func_or_sig", "device", "others"}


def test_each_declared_keyword_is_one_that_the_rule_takes():
    tree = ast.parse((JIT / "_language" / "typed.pyi").read_text())
    functions = [(cuda, node) for node in tree.body]
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and node.name[1:] in _language.NAMES:
            functions += [(getattr(cuda, node.name[1:]), member) for member in node.body]
    checked = 0
    for owner, node in functions:
        if isinstance(node, ast.FunctionDef):
            assert ast.get_docstring(node), node.name
            _, rules = registry.RULES.get(id(getattr(owner, node.name)), (None, []))
            keywords = {arg.arg for arg in (*node.args.args, *node.args.kwonlyargs)}
            for entry in rules[-1:]:
                assert keywords <= set(inspect.signature(entry.rule).parameters), node.name
                checked += 1
    assert checked > 100


def test_an_annotation_is_no_class_for_isinstance():
    def kernel(x):
        x[0] = isinstance(x, cuda.Array)

    with pytest.raises(cuda.TypingError, match="only for annotations"):
        cuda.jit("void(f4[:])")(kernel)
