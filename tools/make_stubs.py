"""Write the .pyi of each Cython module, and that of the lazy `cuda.core` namespace."""

import argparse
import ast
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "cuda_core"
PACKAGE = SOURCES / "cuda" / "core"
BANNER = "# Written by tools/make_stubs.py. Do not edit.\n"
STUBGEN_FLAGS = ["--exclude-attribution", "--include-private", "--resolve-ctypedef-aliases"]


class PythonOnly(ast.NodeTransformer):
    """Removes what exists only in C, and fills in the annotations that stubgen-pyx drops."""

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST | None:
        if any(ast.unparse(base) == "TypedDict" for base in node.bases):  # A C struct.
            return None
        self.generic_visit(node)
        node.body = node.body or [ast.Expr(ast.Constant(...))]
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        if node.name in ("__dealloc__", "__cinit__"):
            return None
        if node.args.kwarg and node.args.kwarg.annotation is None:
            node.args.kwarg.annotation = ast.Name("object")
        return node


def extension_stubs() -> dict[Path, str]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "stubgen_pyx", SOURCES, "--output-dir", folder]
        subprocess.run([*command, *STUBGEN_FLAGS], check=True, capture_output=True)
        return {
            PACKAGE / stub.relative_to(folder): ast.unparse(
                PythonOnly().visit(ast.parse(stub.read_text()))
            )
            for stub in Path(folder).rglob("*.pyi")
        }


def namespace_stub() -> str:
    sys.path.insert(0, str(SOURCES))
    namespace = runpy.run_path(str(PACKAGE / "__init__.py"))
    lines = ["from cuda.core._version import __version__ as __version__"]
    lines += [f"from . import {name} as {name}" for name in namespace["_SUBMODULES"]]
    lines += [f"from cuda.core.{home} import {name}" for name, home in namespace["_HOMES"].items()]
    return "\n".join([*lines, f"__all__ = {namespace['__all__']}", "_INDEPENDENT: bool"])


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
    stubs = {**extension_stubs(), PACKAGE / "__init__.pyi": namespace_stub()}
    for path, text in stubs.items():
        text = tidy(path, text)
        if path.exists() and path.read_text() == text:
            continue
        if check:
            raise SystemExit(f"{path} is out of date: run `make stubs`")
        path.write_text(text)


if __name__ == "__main__":
    main()
