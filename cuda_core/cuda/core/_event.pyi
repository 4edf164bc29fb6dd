# Written by tools/make_stubs.py. Do not edit.
"""Events."""

from dataclasses import dataclass
from typing import Any, Final, final

from cuda.core._context import Context
from cuda.core._device import Device
from cuda.core._handle import Handle
from cuda.core._utils.pickling import Options

@dataclass
class EventOptions(Options):
    """How to make an `Event`.

    Attributes:
        timing_enabled: Take a time stamp, so that events can be subtracted.
        blocking_sync: `Event.sync` sleeps instead of spinning.
        ipc_enabled: The event can be sent to another process. It cannot also be timed.
    """

    timing_enabled: bool | None = False
    blocking_sync: bool | None = False
    ipc_enabled: bool | None = False

class UnsharedEventError(TypeError, RuntimeError):
    """Programs expect the first type from pickle, and the second from multiprocessing."""

@dataclass(frozen=True)
class IPCEventDescriptor:
    """Names an event to another process on this machine, while the event lives."""

    _reserved: bytes
    _is_blocking_sync: bool

    def __reduce__(self) -> tuple[Any, ...]: ...

@final
class Event:
    """A point in a stream's work. Make one with `Stream.record` or `Device.create_event`.

    ``end - start`` gives the milliseconds between two timed events.
    """

    _h: Final[Handle]

    def __init__(self, *args: object, **kwargs: object) -> None: ...
    def close(self) -> None:
        """Destroy the event, once nothing else needs it."""

    def sync(self) -> None:
        """Wait until the work before the event is done."""

    @property
    def is_done(self) -> bool:
        """Whether the work before the event is done."""

    @property
    def is_closed(self) -> bool:
        """Whether `close` was called."""

    @property
    def is_timing_enabled(self) -> bool:
        """Whether the event takes a time stamp."""

    @property
    def is_blocking_sync(self) -> bool:
        """Whether `sync` sleeps instead of spinning."""

    @property
    def is_ipc_enabled(self) -> bool:
        """Whether the event can be sent to another process."""

    @property
    def handle(self) -> Any:
        """The ``CUevent``; null once closed."""

    @property
    def context(self) -> Context:
        """The context that the event was made in."""

    @property
    def device(self) -> Device:
        """The device that the event was made on."""

    @property
    def ipc_descriptor(self) -> IPCEventDescriptor:
        """What another process passes to `from_ipc_descriptor`."""

    @classmethod
    def from_ipc_descriptor(cls: type, ipc_descriptor: IPCEventDescriptor) -> Event:
        """Open, in the current context, an event that another process exported."""

    def __reduce__(self) -> tuple[Any, ...]: ...
    def __sub__(self, other: Event, /) -> float: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def __repr__(self) -> str: ...

def _unpickle_descriptor(version: int, *state: Any) -> IPCEventDescriptor:
    """Pickles name this function, and those that have no version name the class. Keep both."""
