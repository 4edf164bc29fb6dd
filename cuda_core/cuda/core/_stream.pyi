# Written by tools/make_stubs.py. Do not edit.
"""Streams, ours and other libraries'."""

from dataclasses import dataclass
from typing import Any, Final

from cuda.core._context import Context
from cuda.core._device import Device
from cuda.core._device_resources import DeviceResources
from cuda.core._event import Event, EventOptions
from cuda.core._handle import Handle
from cuda.core._utils.pickling import Options
from cuda.core.graph import GraphBuilder
from cuda.core.typing import IsStreamType

LEGACY_DEFAULT_STREAM: Stream = ...
PER_THREAD_DEFAULT_STREAM: Stream = ...

@dataclass
class StreamOptions(Options):
    """How to make a `Stream`.

    Attributes:
        nonblocking: The stream does not synchronise with the legacy default stream.
        priority: A lower number runs first. The default is the lowest priority.
    """

    nonblocking: bool = True
    priority: int | None = None

class StreamProtocolError(RuntimeError, ValueError):
    """Programs expect the second type from `Stream.wait`, and the first from other calls."""

class Stream:
    """A queue of GPU work that runs in order. Make one with `Device.create_stream`."""

    _h: Final[Handle]

    def __init__(self, *args: object, **kwargs: object) -> None: ...
    @staticmethod
    def from_handle(handle: int) -> Stream:
        """Wrap the address of a stream that someone else owns and keeps alive."""

    def close(self) -> None:
        """Destroy the stream, once nothing else needs it. The default streams stay open."""

    def sync(self) -> None:
        """Wait until the stream's work is done."""

    def record(
        self, event: Event | None = None, options: EventOptions | dict[str, Any] | None = None
    ) -> Event:
        """Record `event`, or a new one made with `options`, after the work so far."""

    def wait(self, event_or_stream: Event | IsStreamType) -> None:
        """Make later work wait for an event, or for the work now in another stream."""

    def create_graph_builder(self) -> GraphBuilder:
        """Make a builder that captures this stream's work into a graph."""

    @property
    def resources(self) -> DeviceResources:
        """The part of the device that the stream's context runs on."""

    def __cuda_stream__(self) -> tuple[int, int]: ...
    @property
    def handle(self) -> Any:
        """The ``CUstream``; null once closed."""

    @property
    def is_closed(self) -> bool:
        """Whether `close` was called."""

    @property
    def is_nonblocking(self) -> bool:
        """Whether the stream runs apart from the legacy default stream."""

    @property
    def priority(self) -> int:
        """The stream's priority. A lower number runs first."""

    @property
    def context(self) -> Context:
        """The stream's context. For a default stream it is the current one."""

    @property
    def device(self) -> Device:
        """The stream's device. For a default stream it is the current one."""

    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def __repr__(self) -> str: ...

def wrap_stream(handle: Handle) -> Stream:
    """Return a Stream that holds `handle`."""

def checked_priority(priority: object) -> int:
    """Return `priority` if the current context has it."""

def new_stream(context: Handle, options: object) -> Stream:
    """Make a stream in `context`."""

def default_stream() -> Stream:
    """Return the default stream that cuda-bindings is set to use."""

def stream_handle(stream: object) -> Handle:
    """Return the open handle of a Stream, a GraphBuilder or any library's stream."""

def stream_context(stream: Handle) -> Handle:
    """Return the context that work on the stream runs in."""

def order_streams(producer: int, device: int, consumer: int) -> int:
    """Make `consumer` wait for the work now in `producer`."""
