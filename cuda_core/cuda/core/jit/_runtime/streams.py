"""Streams and events, with numba's methods. On the CPU target all work is done at once."""

from __future__ import annotations

import contextlib
import operator
import time
from collections.abc import Callable, Iterator
from typing import Any, Self

from cuda import core
from cuda.core.jit import config
from cuda.core.jit._runtime import faults
from cuda.core.jit._runtime.ordering import SetUp, active_context, share_stream

_LAST_DEFAULT_STREAM = 2


class Address(int):
    """An address, which also has the ``value`` of a ctypes pointer."""

    @property
    def value(self) -> int:
        return int(self)


def _is_default(stream: Any) -> bool:
    return stream is None or (isinstance(stream, int) and stream == 0)


def check_on_cpu(stream: Any) -> None:
    """Refuse what a GPU would not take as a stream, though the CPU target needs none."""
    if not _is_default(stream) and not hasattr(stream, "__cuda_stream__"):
        raise TypeError(f"expected a stream or 0, got {stream!r}")


def _core_stream(stream: Any) -> core.Stream:
    active_context()
    if _is_default(stream):
        return core.Device().default_stream
    return stream if isinstance(stream, core.Stream) else core.Device().create_stream(stream)


class Stream(core.Stream):
    """A `cuda.core.Stream` with numba's methods too. Make one with `stream`."""

    def __init__(self, source: core.Stream | None) -> None:
        self._on_cpu = source is None
        if source is not None:
            share_stream(self, source)

    @property
    def handle(self) -> Address:
        """The address of the ``CUstream``."""
        return Address(0 if self._on_cpu else self.__cuda_stream__()[1])

    def __repr__(self) -> str:
        return "<Stream of the CPU target>" if self._on_cpu else super().__repr__()

    def __int__(self) -> int:
        return int(self.handle)

    def synchronize(self) -> None:
        """Wait for the stream's work, and raise what a kernel has raised."""
        if not self._on_cpu:
            if self.handle <= _LAST_DEFAULT_STREAM:
                active_context()
            super().sync()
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
        if self._on_cpu:
            callback(self, 0, arg)
        else:
            core.host_launch(self, lambda: callback(self, 0, arg))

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


def _stream(make: Callable[[], core.Stream]) -> Stream:
    return Stream(None if config.target == "cpu" else make())


def stream() -> Stream:
    """Return a new stream. As in numba, it and the legacy default stream wait for each other."""
    if config.target == "cpu":
        return Stream(None)
    with SetUp() as device:
        return Stream(core.Device(device).create_stream(options={"nonblocking": False}))


def default_stream() -> Stream:
    """Return the stream that is used when none is given."""
    return _stream(lambda: core.Device().default_stream)


def legacy_default_stream() -> Stream:
    """Return the legacy default stream."""
    return _stream(lambda: core.LEGACY_DEFAULT_STREAM)


def per_thread_default_stream() -> Stream:
    """Return the per-thread default stream."""
    return _stream(lambda: core.PER_THREAD_DEFAULT_STREAM)


def external_stream(ptr: int) -> Stream:
    """Return the stream at this address, which its owner must keep alive while it is used."""
    address = operator.index(ptr)
    return _stream(lambda: core.Stream.from_handle(address))


class Event:
    """A point in a stream's work. Make one with `event`."""

    def __init__(self, timing: bool = True) -> None:
        self._event: core.Event | None = None
        self._time: float | None = None  # On the CPU target.
        self._timing = timing
        if config.target == "cuda":
            with SetUp() as device:
                self._event = core.Device(device).create_event({"timing_enabled": bool(timing)})

    @property
    def handle(self) -> Address:
        """The address of the ``CUevent``."""
        return Address(0 if self._event is None else int(self._event.handle))

    def record(self, stream: Any = 0) -> None:
        """Mark the work that is now in `stream`."""
        if self._event is None:
            check_on_cpu(stream)
            self._time = time.perf_counter()
        else:
            _core_stream(stream).record(self._event)

    def wait(self, stream: Any = 0) -> None:
        """Make later work in `stream` wait for the event."""
        if self._event is None:
            check_on_cpu(stream)
        else:
            _core_stream(stream).wait(self._event)

    def query(self) -> bool:
        """Say whether the marked work is done."""
        return self._event is None or self._event.is_done

    def synchronize(self) -> None:
        """Wait for the marked work, and raise what a kernel has raised."""
        if self._event is not None:
            self._event.sync()
        faults.deliver()

    def elapsed_time(self, evtend: Event) -> float:
        """Return the milliseconds from this event to a later one."""
        evtend = _as_event(evtend)
        if self._event is not None and evtend._event is not None:
            return evtend._event - self._event
        if self._time is None or evtend._time is None or not (self._timing and evtend._timing):
            raise RuntimeError("Both events must have timing enabled, and must be recorded")
        return 1000 * (evtend._time - self._time)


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
