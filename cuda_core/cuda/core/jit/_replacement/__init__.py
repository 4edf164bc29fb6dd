"""Makes ``numba.cuda`` this package, for programs that cannot be edited."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from cuda.core.jit import errors
from cuda.core.jit._replacement import settings
from cuda.core.jit._replacement.table import MODULES, WITHOUT_NUMBA, not_offered
from cuda.core.jit._replacement.views import View, ViewLoader


def _installed_numba(finder: object, path: Any, target: Any) -> ModuleSpec | None:
    for other in sys.meta_path:
        if other is not finder and hasattr(other, "find_spec"):
            try:
                spec = other.find_spec("numba", path, target)
            except ImportError:
                return None
            if spec is not None:
                # A folder that an uninstall left behind would be a namespace package.
                return spec if spec.loader is not None and spec.origin is not None else None
    return None


def _offer_cuda(numba: ModuleType) -> None:
    """Let ``numba.cuda`` be used after ``import numba`` alone, and follow numba's settings."""
    earlier: Callable[[str], Any] | None = vars(numba).get("__getattr__")

    def find(name: str) -> Any:
        if name == "cuda":
            return importlib.import_module("numba.cuda")
        if earlier is None:
            raise AttributeError(f"module 'numba' has no attribute {name!r}")
        return earlier(name)

    vars(numba)["__getattr__"] = find
    settings.follow(importlib.import_module("numba.core.config"))
    errors._derive_from_numbas(errors.TypingError)


class _ThenOfferCuda:
    """Loads the installed numba as its own loader does, and then adds ``cuda``."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec, self._loader = spec, spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)  # type: ignore[union-attr]
        _offer_cuda(module)


class _Finder:
    """Answers for every name in ``numba.cuda``, so that numba-cuda's own finder is never asked."""

    def __init__(self, is_numba_blocked: bool) -> None:
        self._is_numba_blocked = is_numba_blocked

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "numba":
            return None
        may_be_installed = name == "numba" and not self._is_numba_blocked
        if may_be_installed and (spec := _installed_numba(self, path, target)) is not None:
            spec.loader = _ThenOfferCuda(spec)  # type: ignore[assignment]
            return spec
        has_numba = name != "numba" and not isinstance(sys.modules.get("numba"), View)
        if has_numba and not f"{name}.".startswith("numba.cuda."):
            return None
        table = MODULES if has_numba else MODULES | WITHOUT_NUMBA
        if name not in table:
            raise ImportError(not_offered(name), name=name)
        if name in ("numba", "numba.cuda"):
            settings.read_environment()  # Programs set variables just before these imports.
        return ModuleSpec(name, ViewLoader(table), is_package=True)  # type: ignore[arg-type]


def replace_numba() -> None:
    """Make ``numba.cuda``, and numba's ufuncs with ``target="cuda"``, those of this package.

    It works whether or not numba and numba-cuda are installed, and leaves numba's CPU side alone.
    From then on numba's settings count, and its performance warnings are on. Call it before
    anything imports ``numba.cuda``. A second call does nothing.
    """
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    if sys.modules.get("numba.cuda") is not None:
        raise RuntimeError(
            "numba.cuda has already been imported, and the modules that did so would keep it. Call "
            "replace_numba() before every other import, or start the program with "
            "python -m cuda.core run"
        )
    settings.start()
    # None is how a program says that a module must not be imported.
    is_numba_blocked = "numba" in sys.modules and sys.modules["numba"] is None
    if is_numba_blocked:
        del sys.modules["numba"]
    sys.meta_path.insert(0, _Finder(is_numba_blocked))
    if "numba" in sys.modules:
        _offer_cuda(sys.modules["numba"])


replace_numba.__module__ = "cuda.core.jit"  # For pickles.
