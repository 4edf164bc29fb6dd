"""Bounds on what the compiler accepts, far above real use, so that it refuses and never hangs."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from cuda.core.jit._typing.typeof import MAX_TUPLE_DEPTH
from cuda.core.jit.errors import TypingError

SOURCE_CHARACTERS = 4 * 2**20  # of one function
NESTING = 500  # statements and expressions inside each other; each elif counts
CALL_DEPTH = 1000
RECURSIVE_SPECIALISATIONS = 32  # of one function, in progress at once
DRAFTS = 100  # of a kernel, until the fields of its structs keep their types
TUPLE_VALUES = 4096  # numbers in one tuple, through all levels
TUPLE_DEPTH = MAX_TUPLE_DEPTH
BUNDLE_VALUES = 2**15  # in an iterator, a text, or what an inner function captures
TEXT_CHARACTERS = 2**20  # of a string that a kernel builds from constants
CONSTANT_BYTES = 4 * 2**20  # of all captured arrays
STATIC_SHARED_BYTES = 48 * 2**10
LOCAL_BYTES = 512 * 2**10
PARAMETER_BYTES = 32764
OPERATIONS = 2_000_000  # built for one kernel, after unrolling and specialising

#: The KiB of shared memory that a block can opt in to, by compute capability or by its major part.
_SHARED_KIB = {7: 64, (8, 0): 163, (8, 7): 163, 8: 99, 9: 227, 10: 227, 11: 227, 12: 99}


def shared_bytes(architecture: tuple[int, int] | None) -> int:
    """Return the most shared memory of a block. With no GPU, or a new one, that is any GPU's."""
    known = architecture and (_SHARED_KIB.get(architecture) or _SHARED_KIB.get(architecture[0]))
    return (known or max(_SHARED_KIB.values())) * 2**10


class LimitError(TypingError):
    """Unlike other errors, it cannot go away once a loop's types have settled."""


class NeedsLaunch(LimitError):
    """The kernel takes something as a constant that only a launch can tell."""


_P = ParamSpec("_P")
_R = TypeVar("_R")


class _Room:
    """Raises the recursion limit, which is one for all threads, while any is inside."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._threads: list[int] = []
        self._usual = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._threads:
                self._usual = sys.getrecursionlimit()
            self._threads.append(threading.get_ident())
            sys.setrecursionlimit(max(self._usual, 40 * CALL_DEPTH))

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if len(self._threads) == 1:
                sys.setrecursionlimit(self._usual)
            self._threads.remove(threading.get_ident())

    def forget_other_threads(self) -> None:
        own = [thread for thread in self._threads if thread == threading.get_ident()]
        if self._threads and not own:
            sys.setrecursionlimit(self._usual)
        self._lock, self._threads = threading.Lock(), own


_room = _Room()
os.register_at_fork(after_in_child=_room.forget_other_threads)


def with_room(walk: Callable[_P, _R]) -> Callable[_P, _R]:
    """Decorate a recursive walk. Only if it runs out of depth is it run again, with more."""

    @functools.wraps(walk)
    def run(*args: _P.args, **keywords: _P.kwargs) -> _R:
        try:
            return walk(*args, **keywords)
        except RecursionError:
            pass
        try:
            with _room:
                return walk(*args, **keywords)
        except RecursionError:
            raise LimitError("the kernel's calls and expressions are nested too deeply") from None

    return run
