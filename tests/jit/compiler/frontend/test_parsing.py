"""Reading Python text from many threads, without disturbing any."""

import ast
import contextlib
import gc
import os
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from cuda.core import jit as cuda
from cuda.core.jit import _parsing
from cuda.core.jit._compiler.frontend import source
from cuda.core.jit._typing.signatures import as_signature
from support import in_child

TEXT = "def f(a):\n" + "    a[0] = (a[1] + 2) * (a[2] - 3)\n" * 30


@contextlib.contextmanager
def during_collections(action):
    def callback(phase, info):
        action()

    thresholds = gc.get_threshold()
    gc.callbacks.append(callback)
    gc.set_threshold(50)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(callback)


def test_eight_threads_that_switch_in_the_middle_of_a_tree():
    def work(depth):
        if depth % 8:  # The counter that Python 3.11 shares starts at the caller's depth.
            return work(depth - 1)
        as_signature(f"void({'f4[:, ::1], ' * (20 + depth)})")
        return source.function_source(cuda.from_source(TEXT)).text.name

    with during_collections(lambda: time.sleep(0)), ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(32))) == ["f"] * 32


def test_a_finalizer_that_parses():
    with during_collections(lambda: ast.parse("1")):
        tree = _parsing.parse(TEXT)
    assert ast.dump(tree) == ast.dump(ast.parse(TEXT))
    assert gc.isenabled()


def test_other_threads_keep_their_warnings():
    text = TEXT + '    return a is "\\d"\n'
    before, seen, done = list(warnings.filters), [], threading.Event()

    def watch():
        while not done.is_set():
            seen.append(warnings.filters == before)
            time.sleep(0)

    watcher, interval = threading.Thread(target=watch), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    gc.disable()  # A finalizer may give a thread its turn anywhere.
    watcher.start()
    try:
        for _ in range(50):
            _parsing.compile_tree(_parsing.parse(text), 0, 0)
    finally:
        done.set()
        watcher.join()
        gc.enable()
        sys.setswitchinterval(interval)
    assert seen
    assert all(seen)


def test_bad_text_leaves_no_filter():
    before = list(warnings.filters)
    with pytest.raises(SyntaxError):
        _parsing.parse("def")
    assert warnings.filters == before


@in_child
def test_a_fork_while_another_thread_parses():
    inside, leave = threading.Event(), threading.Event()

    def hold():
        with _parsing._lock:
            inside.set()
            leave.wait()

    threading.Thread(target=hold, daemon=True).start()
    inside.wait()
    if not (child := os.fork()):
        signal.alarm(20)
        os._exit(cuda.from_source("def f(): return 7")())
    leave.set()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
