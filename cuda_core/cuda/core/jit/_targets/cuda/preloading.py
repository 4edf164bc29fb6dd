"""Loads what the first compile needs while the driver starts, which takes long and frees the GIL.

The driver is called on the caller's thread, so contexts, errors and Ctrl-C are as without this.
"""

from __future__ import annotations

import contextlib
import os
import site
import threading
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import TypeVar

from cuda import core
from cuda.core.jit._runtime import ordering
from cuda.core.jit._targets.cuda.releases import OLDEST_ARCH

_T = TypeVar("_T")

_WHEELS = ("nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cuda_nvrtc/lib/libnvrtc.so.12")
_SOURCE = 'extern "C" __global__ void k(float* a, int n) { if (threadIdx.x < n) a[n] += *a; }'
#: A call that ends sooner found the driver started, and hides nothing.
_QUICK_SECONDS = 0.001
#: An import hook could make the thread wait for a module that the caller is still importing.
_STUCK_SECONDS = 10


def _nvrtc_is_settled() -> bool:
    """Say whether one wheel alone has NVRTC.

    A process keeps the NVRTC that it loads first. A wheel's is preferred to any that the
    environment names, and is the one that a framework would load later.
    """
    folders = [*site.getsitepackages(), *([site.USER_SITE] if site.ENABLE_USER_SITE else [])]
    paths = (f"{folder}/{file}" for folder in folders for file in _WHEELS)
    return len({os.path.realpath(path) for path in paths if os.path.exists(path)}) == 1


def _load() -> Iterator[object]:
    """Yield after each step, so that the caller need not wait for the rest."""
    yield import_module("cuda.bindings.driver")
    yield import_module("cuda.core.jit._compiler.pipeline")
    yield import_module("cuda.core.jit._targets.cuda.executable")
    yield import_module("cuda.bindings.nvrtc")  # This does not load the library.
    yield import_module("hashlib")
    if _nvrtc_is_settled():
        # NVRTC's first compile takes twice as long as later ones. Its own cache needs the driver.
        options = {"arch": OLDEST_ARCH, "minimal": True, "no_cache": True}
        yield core.Program(_SOURCE, "c++", options).compile("cubin")


class _Preloader:
    """Takes the steps of `_load` on a thread that lives no longer than one call."""

    def __init__(self) -> None:
        #: Whether a kernel has been defined, and the driver's start may be still to come.
        self.is_due = False
        self._is_over = False
        self._steps = _load()
        self._turn = threading.Lock()
        self._must_stop = threading.Event()
        self._thread: threading.Thread | None = None

    def expect_compile(self) -> None:
        """Note that a kernel has been defined."""
        self._is_over = self._is_over or ordering.device_in_use() is not None
        self.is_due = not self._is_over

    def cancel(self) -> None:
        """From now on, load nothing before it is needed."""
        self.is_due, self._is_over = False, True

    def during(self, call: Callable[[], _T], makes_context: bool = True) -> _T:
        """Return the result of a call that may start the driver, and load until it ends."""
        if not self.is_due or not self._turn.acquire(blocking=False):
            return call()
        try:
            # On one core nothing overlaps, and a run from the cache would pay for the warm-up.
            if ordering.device_in_use() is None and len(os.sched_getaffinity(0)) > 1:
                self._start()
            return call()
        finally:
            if makes_context:
                self.cancel()
            self.stop()
            self._turn.release()

    def _start(self) -> None:
        import_module("cuda.bindings.cydriver")  # Or the start would share the GIL to import it.
        self._must_stop.clear()
        self._thread = threading.Thread(target=self._work, name="cuda.core.jit preloading")
        with contextlib.suppress(RuntimeError):  # The process may start no more threads.
            self._thread.start()

    def _work(self) -> None:
        if self._must_stop.wait(_QUICK_SECONDS):
            return
        with contextlib.suppress(Exception):  # The compile meets the same error, and raises it.
            for _ in self._steps:
                if self._must_stop.is_set():
                    return

    def stop(self) -> None:
        """Wait for the step that is under way."""
        if (thread := self._thread) is not None and thread.is_alive():
            self._must_stop.set()
            if thread is not threading.current_thread():
                thread.join(_STUCK_SECONDS)


preloader = _Preloader()
# A child would wait for ever for a module that the thread was importing.
os.register_at_fork(before=preloader.stop)
