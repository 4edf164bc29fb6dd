"""Write the .pyi of each Cython module, and of each module whose names are made or loaded late."""

import argparse
import ast
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "cuda_core"
PACKAGE = SOURCES / "cuda" / "core"
BANNER = "# Written by tools/make_stubs.py. Do not edit.\n"
FINAL_CLASS = re.compile(r"^@cython\.final\n(?:@.*\n)*cdef class (\w+)", re.MULTILINE)
# C slots take their arguments only by position.
SLOTS = {"__eq__", "__sub__", "__getitem__", "__setitem__", "__contains__"}
STUBGEN_FLAGS = ["--exclude-attribution", "--include-private", "--resolve-ctypedef-aliases"]


class PythonOnly(ast.NodeTransformer):
    """Removes what exists only in C, and fills in the annotations that stubgen-pyx drops."""

    def __init__(self, source: str) -> None:
        self.final = set(FINAL_CLASS.findall(source))

    def visit_Module(self, node: ast.Module) -> ast.AST:
        self.generic_visit(node)
        node.body.insert(bool(ast.get_docstring(node)), *ast.parse("from typing import final").body)
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST | None:
        if any(ast.unparse(base) == "TypedDict" for base in node.bases):  # A C struct.
            return None
        self.generic_visit(node)
        if node.name in self.final:
            node.decorator_list.append(ast.Name("final"))
        node.body = node.body or [ast.Expr(ast.Constant(...))]
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return None if ast.unparse(node.annotation) == "TypeAlias" else node  # A C enum.

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        if node.name in ("__dealloc__", "__cinit__"):
            return None
        if node.name in SLOTS:
            node.args.posonlyargs, node.args.args = node.args.args, []
        if node.args.kwarg and node.args.kwarg.annotation is None:
            node.args.kwarg.annotation = ast.Name("object")
        return node


def extension_stubs() -> dict[Path, str]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "stubgen_pyx", SOURCES, "--output-dir", folder]
        subprocess.run([*command, *STUBGEN_FLAGS], check=True, capture_output=True)
        stubs = {}
        for draft in Path(folder).rglob("*.pyi"):
            path = PACKAGE / draft.relative_to(folder)
            if not path.with_suffix(".pyx").exists():  # A .pxd alone is no module.
                continue
            cleaner = PythonOnly(path.with_suffix(".pyx").read_text())
            stubs[path] = ast.unparse(cleaner.visit(ast.parse(draft.read_text())))
        return stubs


def namespace_stub() -> str:
    namespace = runpy.run_path(str(PACKAGE / "__init__.py"))
    lines = ["from cuda.core._version import __version__ as __version__"]
    lines += [f"from . import {name} as {name}" for name in namespace["_SUBMODULES"]]
    lines += [
        f"from cuda.core.{module} import {name} as {name}"
        for name, module in namespace["_MODULES"].items()
    ]
    return "\n".join([*lines, f"__all__ = {namespace['__all__']}", "_INDEPENDENT: bool"])


def jit_stubs() -> dict[Path, str]:
    import jit_stubs  # It imports the package, which must be installed.

    return {PACKAGE / path: text for path, text in jit_stubs.stubs().items()}


def tidy(path: Path, text: str) -> str:
    for command in (
        ["check", "--fix-only", "--unsafe-fixes", "--select=I,F401,UP,RUF022"],
        ["format"],
    ):
        text = subprocess.run(
            [sys.executable, "-m", "ruff", *command, "--stdin-filename", path],
            input=text,
            check=True,
            capture_output=True,
            text=True,
        ).stdout
    return BANNER + text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a stub is out of date")
    check = parser.parse_args().check
    stubs = {**extension_stubs(), PACKAGE / "__init__.pyi": namespace_stub(), **jit_stubs()}
    for path, text in stubs.items():
        text = tidy(path, text)
        if path.exists() and path.read_text() == text:
            continue
        if check:
            raise SystemExit(f"{path} is out of date: run `make stubs`")
        path.write_text(text)


if __name__ == "__main__":
    main()
