"""A thread for nvJitLink before 12.9, whose failures leave marks on the thread that called it.

Once it has refused some PTX, later links on that thread report success though they fail. Before
12.6, a thread whose input was refused also keeps a lock, for which any other would wait for ever.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from cuda.bindings.nvjitlink import Result

from cuda.core._utils.libraries import Version

_T = TypeVar("_T")

FREES_ITS_LOCK = Version(12, 6)


class _Marks(threading.local):
    hides_failures = False
    holds_the_lock = False


_marks = _Marks()
_tasks: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
_starting = threading.Lock()
_is_started = False


def _marking(work: Callable[[], _T], release: Version) -> _T:
    try:
        return work()
    except Exception as error:
        status = getattr(error, "status", None)
        _marks.hides_failures |= status == Result.ERROR_PTX_COMPILE
        _marks.holds_the_lock |= status == Result.ERROR_INVALID_INPUT and release < FREES_ITS_LOCK
        raise


def _do(work: Callable[[], _T], outcome: Future[_T]) -> None:
    try:
        outcome.set_result(work())
    except BaseException as error:
        outcome.set_exception(error)


def _serve() -> None:
    while _marks.holds_the_lock or not _marks.hides_failures or not _start():
        _do(*_tasks.get())


def _start() -> bool:
    try:
        threading.Thread(target=_serve, name="cuda.core linking", daemon=True).start()
    except RuntimeError:  # The process may start no more threads.
        return False
    return True


def call(work: Callable[[], _T], release: Version) -> _T:
    """Return the result of `work`, from a thread on which that nvJitLink is sound."""
    global _is_started
    if release < FREES_ITS_LOCK or _marks.hides_failures:
        with _starting:
            _is_started = _is_started or _start()
        if _is_started:
            outcome: Future[_T] = Future()
            _tasks.put((lambda: _marking(work, release), outcome))
            return outcome.result()
    return _marking(work, release)


def _after_fork() -> None:
    global _tasks, _starting, _is_started
    _tasks, _starting, _is_started = SimpleQueue(), threading.Lock(), False


os.register_at_fork(after_in_child=_after_fork)
