"""Streams and events, with numba's methods."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterator
from typing import Any, Self

from cuda import core
from cuda.core.jit._runtime import faults
from cuda.core.jit._runtime.ordering import share_stream
from cuda.core.jit._targets.selection import current_target, target_behind


class Address(int):
    """An address, which also has the ``value`` of a ctypes pointer."""

    @property
    def value(self) -> int:
        return int(self)


class Stream(core.Stream):
    """A `cuda.core.Stream` with numba's methods too. Make one with `stream`."""

    #: Whether it was made from an address, and so belongs to another library.
    external = False

    def __init__(self, source: core.Stream | None) -> None:
        self._target = target_behind(source)
        if source is not None:
            share_stream(self, source)

    @property
    def handle(self) -> Address:
        """The address of the ``CUstream``."""
        return Address(self._target.stream_address(self))

    def __repr__(self) -> str:
        return self._target.describe_stream(self)

    def __int__(self) -> int:
        return int(self.handle)

    def synchronize(self) -> None:
        """Wait for the stream's work, and raise what a kernel has raised."""
        self._target.wait_for_stream(self)
        faults.deliver()

    sync = synchronize

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[Self]:
        """Return a context manager that waits for the stream at its end."""
        yield self
        self.synchronize()

    def add_callback(self, callback: Callable[..., object], arg: Any = None) -> None:
        """Call ``callback(stream, 0, arg)`` after the work so far. It must not use CUDA."""
        if not callable(callback):
            raise TypeError(f"the callback must be callable, got {type(callback).__name__}")
        self._target.call_after(self, lambda: callback(self, 0, arg))

    def async_done(self) -> Any:
        """Return an asyncio future whose result is the stream, once the work so far is done."""
        import asyncio

        loop = asyncio.get_running_loop()
        future = loop.create_future()

        def resolve() -> None:
            if not future.done():
                future.set_result(self)

        self.add_callback(lambda *_: loop.call_soon_threadsafe(resolve))
        return future


def stream() -> Stream:
    """Return a new stream. As in numba, it and the legacy default stream wait for each other."""
    return Stream(current_target().stream("new"))


def default_stream() -> Stream:
    """Return the stream that is used when none is given."""
    return Stream(current_target().stream("default"))


def legacy_default_stream() -> Stream:
    """Return the legacy default stream."""
    return Stream(current_target().stream("legacy"))


def per_thread_default_stream() -> Stream:
    """Return the per-thread default stream."""
    return Stream(current_target().stream("per_thread"))


def external_stream(ptr: int) -> Stream:
    """Return the stream at this address, which its owner must keep alive while it is used."""
    made = Stream(current_target().stream(operator.index(ptr)))
    made.external = True
    return made


class ProducersStream(Stream):
    """The stream that another library named for its array, which the array's view reports.

    Nothing is queued on it by default, since its owner may have destroyed it.
    """

    external = True


class Event:
    """A point in a stream's work. Make one with `event`."""

    def __init__(self, timing: bool = True) -> None:
        self._target = current_target()
        self._event = self._target.event(bool(timing))

    @property
    def handle(self) -> Address:
        """The address of the ``CUevent``."""
        return Address(int(self._event.handle))

    def record(self, stream: Any = 0) -> None:
        """Mark the work that is now in `stream`."""
        self._target.record_event(self._event, stream)

    def wait(self, stream: Any = 0) -> None:
        """Make later work in `stream` wait for the event."""
        self._target.wait_for_event(self._event, stream)

    def query(self) -> bool:
        """Say whether the marked work is done."""
        return self._event.is_done

    def synchronize(self) -> None:
        """Wait for the marked work, and raise what a kernel has raised."""
        self._event.sync()
        faults.deliver()

    def elapsed_time(self, evtend: Event) -> float:
        """Return the milliseconds from this event to a later one."""
        if _as_event(evtend)._target is not self._target:
            raise RuntimeError("Both events must be of one target, and must be recorded")
        return evtend._event - self._event


def _as_event(given: Any) -> Event:
    if not isinstance(given, Event):
        raise TypeError(f"expected an event from cuda.event(), got {type(given).__name__}")
    return given


def event(timing: bool = True) -> Event:
    """Return a new event."""
    return Event(timing)


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    """Return the milliseconds between two events."""
    return _as_event(evtstart).elapsed_time(evtend)
