"""The functions that linked code asks to have called when it is loaded, and when it is given up."""

from __future__ import annotations

import os
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from cuda import core
from cuda.core.jit._runtime.ordering import SetUp, wait_for_device
from cuda.core.jit._targets.linking import Input

#: By device, the teardown of each module that is set up there.
_teardowns: defaultdict[int, list[weakref.finalize[Any, Any]]] = defaultdict(list)
#: The dispatchers whose plans take it for granted that a module is set up.
dependents: weakref.WeakSet[Any] = weakref.WeakSet()


def _tear_down(
    callbacks: Sequence[Callable[..., object]], code: core.ObjectCode, device: int, process: int
) -> None:
    if callbacks and process == os.getpid():
        wait_for_device(device)
        with SetUp(device):
            for callback in callbacks:
                callback(code)


class ModuleCallbacks:
    """Sets one kernel's module up once on each device, and tears it down when this object dies."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        pairs = [pair for item in inputs for pair in item.callbacks]
        self._setups = [setup for setup, _ in pairs if setup]
        self._teardowns = [teardown for _, teardown in pairs if teardown]
        self._done: dict[int, weakref.finalize[Any, Any]] = {}
        self._lock = threading.RLock()

    def set_up(self, code: core.ObjectCode, device: int) -> None:
        """Call the setup callbacks, unless that is done. The device must be current."""
        if not self._setups and not self._teardowns:
            return
        with self._lock:
            if device in self._done and self._done[device].alive:
                return
            for setup in self._setups:
                setup(code)
            done = weakref.finalize(self, _tear_down, self._teardowns, code, device, os.getpid())
            self._done[device] = done
            _teardowns[device] = [*(other for other in _teardowns[device] if other.alive), done]


def tear_down_all(device: int) -> None:
    """Tear down a device's modules. The next launch of each kernel sets its own up again."""
    for dispatcher in list(dependents):
        dispatcher._forget_plans()
    for teardown in _teardowns.pop(device, ()):
        teardown()
