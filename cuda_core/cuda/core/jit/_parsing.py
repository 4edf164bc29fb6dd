"""Python's own parser and compiler, in a form that any thread can call and no other notices."""

from __future__ import annotations

import ast
import contextlib
import functools
import gc
import operator
import os
import re
import threading
import warnings
from collections.abc import Callable
from types import CodeType
from typing import Any

_FILE = "<text read by cuda.core.jit>"
_IGNORE_OURS = ("ignore", None, Warning, re.compile(re.escape(_FILE)), 0)

# Python 3.11 has one depth counter for all threads that build a tree, and a collection can run a
# finalizer, and so switch threads, half way through.
_lock = threading.RLock()


def _forget_other_threads() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_forget_other_threads)


def parse(text: str, mode: str = "exec") -> Any:
    """Return what ``ast.parse`` does, without its warnings."""
    build = functools.partial(compile, text, _FILE, mode, ast.PyCF_ONLY_AST, dont_inherit=True)
    with _lock:
        try:
            return _quietly(build)
        except SystemError:  # Code that does not take our lock has moved the counter.
            if not gc.isenabled():
                return _quietly(build)
            try:
                return _quietly(build, (gc.disable,), (gc.enable,))
            finally:
                gc.enable()


def compile_tree(tree: ast.Module, flags: int, optimize: int) -> CodeType:
    """Return what ``compile`` does, without its warnings."""
    return _quietly(
        functools.partial(compile, tree, _FILE, "exec", flags, dont_inherit=True, optimize=optimize)
    )


def _quietly(
    action: Callable[[], Any], before: tuple[Callable, ...] = (), after: tuple[Callable, ...] = ()
) -> Any:
    """Call these built-in functions in turn, and return the result of ``action``.

    The text gave its warnings when it was imported. ``catch_warnings`` would silence every thread,
    so this adds a filter for our own file name. ``map`` runs no bytecode between the steps, so no
    other thread gets a turn in which to see, or fork with, what they change.
    """
    filters: Any = warnings.filters
    add = functools.partial(filters.insert, 0, _IGNORE_OURS)
    remove = functools.partial(filters.remove, _IGNORE_OURS)
    steps: tuple[Any, ...] = (add, *before, action, *after, remove)
    try:
        return list(map(operator.call, steps))[1 + len(before)]
    except BaseException:
        with contextlib.suppress(ValueError):
            remove()
        raise
