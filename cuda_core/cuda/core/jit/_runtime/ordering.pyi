# Written by tools/make_stubs.py. Do not edit.
"""Which context and stream the JIT works in, and how it takes turns with other libraries."""

from typing import final

from cuda.core._handle import Handle
from cuda.core._stream import Stream

@final
class SetUp:
    """``with SetUp(device):`` works on that device, without spoiling a capture under way."""

    def __init__(self, device: int = -1) -> None: ...
    def __enter__(self) -> int: ...
    def __exit__(self, *exception: object) -> None: ...

def active_context() -> Handle:
    """Return this thread's context. If it has none, the first device's becomes current."""

def device_in_use() -> int | None:
    """Return this thread's device, if it has one. This starts neither driver nor context."""

def given_stream(stream: object) -> Handle:
    """Return the stream that a `stream=` argument names, or None for 0 and None."""

def share_stream(target: Stream, source: object) -> None:
    """Make a new Stream of a subclass stand for `source`."""

def wait_for_device(device: int) -> None:
    """Wait for all the work on a device, without spoiling a capture under way."""

def is_captured(stream: object) -> bool:
    """Say whether work on this stream goes into a graph."""
