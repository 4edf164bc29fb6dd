"""Which of the package's modules imports which, read from the .py, .pyx and .pxd sources.

Modules are named from `cuda.core` down, as in "jit._runtime.streams". The package itself is "".
"""

import ast
import re
from collections import defaultdict
from importlib.util import resolve_name
from typing import NamedTuple

import cuda.core

ROOT = "cuda.core"
# Packages that only gather public names: to import one of those is to import its module.
FACADES = ("graph", "utils")

LONG_STRING = re.compile(r'""".*?"""', re.DOTALL)
TYPING_ONLY = re.compile(r"^( *)if TYPE_CHECKING:.*\n(?:(?:\1 .*)?\n)+", re.MULTILINE)
STATEMENT = re.compile(r"^ *((?:from [\w.]+ )?)(c?import) (\([^)]*\)|.*)", re.MULTILINE)
CALL = re.compile(r"""\b(?:import_module|__import__)\(\s*["']([\w.]+)["']""")


class Import(NamedTuple):
    importer: str
    spelled: str  # The module that the statement names.
    defining: str  # The module that the name comes from.
    is_cimport: bool


def within(module, package):
    return package in ("", module) or module.startswith(f"{package}.")


def parents(module):
    parts = module.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts))]


def _statements(text, package):
    """Yield (absolute module, name or None, whether a cimport) for each import that can run."""
    text = TYPING_ONLY.sub("", LONG_STRING.sub("", text))
    for source, verb, names in STATEMENT.findall(text):
        node = ast.parse(f"{source}import {names}").body[0]
        for alias in node.names:
            if isinstance(node, ast.Import):
                yield alias.name, None, verb == "cimport"
            else:
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield module, alias.name, verb == "cimport"
    for module in CALL.findall(text):
        yield resolve_name(module, package), None, False


def _short(module):
    return module.removeprefix(ROOT).removeprefix(".")


def read_imports(folder):
    """Return every import of one of the package's modules by another, for sources in `folder`."""
    modules, found = set(), []
    for path in sorted(folder.rglob("*")):
        if path.suffix in (".py", ".pyx", ".pxd"):
            *folders, stem = path.relative_to(folder).with_suffix("").parts
            importer = ".".join(folders if stem == "__init__" else [*folders, stem])
            modules.add(importer)
            found += [
                (importer, _short(module), name, is_cimport)
                for module, name, is_cimport in _statements(
                    path.read_text(), ".".join([ROOT, *folders])
                )
                if within(module, ROOT)
            ]
    origins = {("", name): module for name, module in cuda.core._MODULES.items()}
    origins |= {(facade, name): module for facade, module, name, _ in found if facade in FACADES}
    imports = []
    for importer, module, name, is_cimport in found:
        submodule = f"{module}.{name}".removeprefix(".")
        spelled = submodule if submodule in modules else module
        imports.append(Import(importer, spelled, origins.get((module, name), spelled), is_cimport))
    return imports


def import_graph(imports):
    """Map each module to those that it runs: what it imports, and the packages around that."""
    graph = defaultdict(set)
    for importer, spelled, defining, _ in imports:
        entered = {*parents(spelled), spelled, defining}
        # A module's own packages have begun before it, and count only if a name is taken from them.
        graph[importer] |= {module for module in entered if not within(importer, module)}
        graph[importer] |= {defining} - {importer}
    return dict(graph)
