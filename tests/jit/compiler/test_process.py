"""A compile leaves the rest of its process alone."""

import gc
import os
import sys
import threading

import pytest

from cuda.core import jit as cuda
from support.language import generated


class Watcher:
    """Runs a function when a compile reads its attribute."""

    def __init__(self, action):
        self.action, self.seen = action, []

    @property
    def value(self):
        self.seen.append(self.action())
        return 1


def settings():
    return gc.isenabled(), sys.getrecursionlimit()


def chain(count, watcher):
    functions = [f"def f{n}(): return f{n - 1}() + 1" for n in range(1, count)]
    text = "\n".join(["def f0(): return watcher.value", *functions, f"def k(): f{count - 1}()"])
    return cuda.from_source(text, namespace={"watcher": watcher})


def test_an_ordinary_compile_changes_no_setting():
    generated(chain(20, watcher := Watcher(settings)))
    assert watcher.seen == [settings()]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_deep_compile_restores_the_limit_also_in_a_forked_child():
    before, inside, forked = settings(), threading.Event(), threading.Event()
    watcher = Watcher(lambda: (inside.set(), forked.wait(60), gc.isenabled())[-1])
    thread = threading.Thread(target=generated, args=[chain(400, watcher)])
    thread.start()
    assert inside.wait(60)
    if not (child := os.fork()):
        os._exit(settings() != before)
    forked.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0
    assert (watcher.seen, settings()) == ([True], before)
