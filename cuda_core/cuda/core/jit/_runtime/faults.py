"""Brings the exceptions that kernels raise to the host.

Each thread has an error record for each device, so that one thread's wait never takes another's
exception. The records are in host memory, where looking costs no copy.

A kernel may still be running when its exception is taken, and its other blocks may raise too. So
the tag that it writes holds a number for the launch, above that of the kernel. A graph's launches
have none, since each replay writes the same tag: their exceptions wait until the device is idle.
"""

from __future__ import annotations

import atexit
import collections
import ctypes
import os
import threading
import warnings
from collections.abc import Callable
from typing import Any

from cuda.core import CUDAWarning
from cuda.core.jit._compiler import ERROR_RECORD, RaiseSite
from cuda.core.jit._runtime.ordering import wait_for_device

#: Takes a device and a size, and returns an owner of host memory and its address.
Allocator = Callable[[int, int], tuple[Any, int]]
_Words = ctypes.c_uint32 * (ERROR_RECORD.size // 4)
_SITE = 1  # The word that a kernel writes last.
_KERNEL, _LAUNCH = 2, 3  # The halves of the tag.


class Record:
    """Room for one exception."""

    def __init__(self, device: int, allocate: Allocator) -> None:
        self.device, self.thread = device, threading.current_thread()
        self.is_shared = False
        self._memory, self.address = allocate(device, ERROR_RECORD.size)
        self.words = _Words.from_address(self.address)
        self.words[:] = [0] * len(self.words)
        self._heard: collections.deque[int] = collections.deque(maxlen=1024)

    def take(self, may_wait: bool = True) -> BaseException | None:
        """Return the exception that is waiting, if any, and make room for the next."""
        if may_wait and self.words[_SITE] and not self.words[_LAUNCH]:
            wait_for_device(self.device)
        with _lock:
            if not self.words[_SITE]:
                return None
            _, site, tag, *rest = ERROR_RECORD.unpack(self.words)
            kernel, launch = self.words[_KERNEL], self.words[_LAUNCH]
            # A launch that finds its own tag here stays silent, which leaves room for another's.
            self.words[_SITE] = 0
            if not launch:
                self.words[_KERNEL] = 0
            self.words[0] = 0  # Last: until then no running kernel writes here.
            if launch and tag in self._heard:
                return None
            self._heard.append(tag)
        return _exception(_sites[kernel - 1][site - 1], rest[:3], rest[3:6], rest[6:])


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.records: dict[int, Record] = {}


per_thread = _PerThread()
_records: list[Record] = []
_sites: list[tuple[RaiseSite, ...]] = []  # By tag. An exception may outlive its kernel.
_lock = threading.RLock()


def register(sites: tuple[RaiseSite, ...]) -> int:
    """Return the tag, never 0, by which a kernel's exceptions are known."""
    with _lock:
        _sites.append(sites)
        return len(_sites)


def new_record(device: int, allocate: Allocator) -> Record:
    """Give this thread its record on a device: one that a finished thread has left, if any."""
    with _lock:
        for record in _records:
            is_taken = record.is_shared or record.thread.is_alive() or record.words[0]
            if record.device == device and not is_taken:
                record.thread = threading.current_thread()
                break
        else:
            _records.append(record := Record(device, allocate))
    per_thread.records[device] = record
    return record


def share(record: Record) -> None:
    """Let the waits of every thread raise what lands in a record."""
    record.is_shared = True
    _records.append(record)


def deliver(also: Record | None = None) -> None:
    """Raise what a kernel has raised: one of this thread's, of a finished one's, or in `also`."""
    for record in _records:
        if record.words[_SITE]:
            thread = record.thread
            is_ours = record is also or record.is_shared or thread is threading.current_thread()
            if (is_ours or not thread.is_alive()) and (error := record.take()) is not None:
                raise error


def _exception(
    site: RaiseSite, block: list[int], thread: list[int], values: list[int]
) -> BaseException:
    where = (
        f"raised by thread {tuple(thread)} of block {tuple(block)}\n"
        f'  File "{site.file}", line {site.line}, in {site.function}\n    {site.text}'
    )
    error = site.exception(*site.arguments(tuple(values)))
    has_plain_message = type(error).__str__ is BaseException.__str__ and len(error.args) <= 1
    if has_plain_message and all(isinstance(arg, str) for arg in error.args):
        error.args = ("\n".join([*error.args, where]),)
    else:
        error.add_note(where)
    return error


@atexit.register
def _report_undelivered() -> None:
    for record in _records:
        if (error := record.take(may_wait=False)) is not None:
            message = f"a kernel raised {type(error).__name__}, and nothing waited for it: {error}"
            warnings.warn(message, CUDAWarning, stacklevel=1)


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    _records.clear()
    per_thread.records.clear()


os.register_at_fork(after_in_child=_after_fork)
