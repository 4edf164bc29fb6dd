"""Bounds on what the compiler accepts, far above real use, so that it refuses and never hangs."""

from __future__ import annotations

import contextlib
import gc
import sys
import threading
from collections.abc import Iterator

from cuda.core.jit._typeof import MAX_TUPLE_DEPTH
from cuda.core.jit.errors import TypingError

SOURCE_CHARACTERS = 4 * 2**20  # of one function
NESTING = 500  # statements and expressions inside each other; each elif counts
CALL_DEPTH = 1000
RECURSIVE_SPECIALISATIONS = 32  # of one function, in progress at once
TUPLE_VALUES = 4096  # numbers in one tuple, through all levels
TUPLE_DEPTH = MAX_TUPLE_DEPTH
BUNDLE_VALUES = 2**15  # in an iterator, a text, or what an inner function captures
TEXT_CHARACTERS = 2**20  # of a string that a kernel builds from constants
CONSTANT_BYTES = 4 * 2**20  # of all captured arrays
STATIC_SHARED_BYTES = 48 * 2**10
LOCAL_BYTES = 512 * 2**10
PARAMETER_BYTES = 32764
OPERATIONS = 2_000_000  # built for one kernel, after unrolling and specialising


class LimitError(TypingError):
    """Unlike other errors, it cannot go away once a loop's types have settled."""


_lock = threading.Lock()
_users = 0
_saved = (0, False)


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Give the compiler's recursive walks the room that the limits above can need.

    Also pause the cycle collector: the IR is all live, and going over it again and again makes a
    long kernel cost more than in proportion.
    """
    global _users, _saved
    with _lock:
        if not _users:
            _saved = sys.getrecursionlimit(), gc.isenabled()
            sys.setrecursionlimit(max(_saved[0], 20 * CALL_DEPTH))
            gc.disable()
        _users += 1
    try:
        yield
    except RecursionError:
        raise LimitError("the kernel's calls and expressions are nested too deeply") from None
    finally:
        with _lock:
            _users -= 1
            if not _users:
                sys.setrecursionlimit(_saved[0])
                if _saved[1]:
                    gc.enable()
