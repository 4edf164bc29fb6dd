"""Modules that have numba's names and this package's objects."""

from __future__ import annotations

import importlib
import pkgutil
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from cuda.core.jit._replacement.table import CPU_SIDE, Contents, not_offered

_MISSING = object()


def _resolve(path: str) -> Any:
    """Return what a path of the table names, or _MISSING if it needs a numba that is not there."""
    if not path.startswith("numba"):
        return pkgutil.resolve_name(f"cuda.core.jit{path}")
    is_there = path.startswith("numba.cuda") or not isinstance(sys.modules["numba"], View)
    return importlib.import_module(path) if is_there else _MISSING


class View(ModuleType):
    """A module that looks each name up when it is first used."""

    _table: Mapping[str, Contents | str]
    _contents: Contents

    def _sources(self) -> list[Any]:
        return [found for found in map(_resolve, self._contents.sources) if found is not _MISSING]

    def _find(self, name: str) -> Any:
        if name == "__all__":
            return [key for key in self._offered() if key[0] != "_" and key != "testing"]
        if name in self._contents.names:
            return _resolve(self._contents.names[name])
        if f"{self.__name__}.{name}" in self._table:
            return importlib.import_module(f"{self.__name__}.{name}")
        name = name if name.endswith("__") else name.removeprefix(self._contents.prefix)
        sources = [] if name.startswith("_") else self._sources()
        return next((getattr(each, name) for each in sources if hasattr(each, name)), _MISSING)

    def _offered(self) -> list[str]:
        names = set(self._contents.names)
        for path in self._table:
            parent, _, child = path.rpartition(".")
            if parent == self.__name__:
                names.add(child)
        for source in self._sources():
            names.update(getattr(source, "__all__", None) or dir(source))
        return sorted(names)

    def __getattr__(self, name: str) -> Any:
        if (found := self._find(name)) is not _MISSING:
            vars(self)[name] = found
            return found
        # Libraries for which numba is optional look for it inside "except ImportError".
        is_numbas = self.__name__ == "numba" and name in CPU_SIDE
        raise (ImportError if is_numbas else AttributeError)(not_offered(f"{self.__name__}.{name}"))

    def __dir__(self) -> list[str]:
        return sorted({*self._offered(), *vars(self)} - {"_table", "_contents"})


class ViewLoader:
    """Makes the modules of a table."""

    def __init__(self, table: Mapping[str, Contents | str]) -> None:
        self._table = table

    def create_module(self, spec: Any) -> View:
        view = View(spec.name, "Stands for numba's module of this name, with cuda.core's objects.")
        contents = self._table[spec.name]
        view._table = self._table
        view._contents = contents if isinstance(contents, Contents) else Contents()
        return view

    def exec_module(self, module: View) -> None:
        if isinstance(path := self._table[module.__name__], str):
            sys.modules[module.__name__] = _resolve(path)
