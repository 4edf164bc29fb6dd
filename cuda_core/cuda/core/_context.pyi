# Written by tools/make_stubs.py. Do not edit.
"""Contexts: which one is current, and which device each belongs to."""

import weakref
from collections.abc import Collection
from typing import Any, Final

from cuda.core._device_resources import DeviceResources
from cuda.core._handle import Handle
from cuda.core._stream import Stream, StreamOptions

owned_contexts: weakref.WeakValueDictionary[int, Handle] = weakref.WeakValueDictionary()

class Context:
    """A CUDA context. Get one from `Device.context`, `Stream.context` or `Event.context`."""

    _h: Final[Handle]

    def __init__(self, *args: object, **kwargs: object) -> None: ...
    @property
    def handle(self) -> Any:
        """The ``CUcontext``; None once closed."""

    @property
    def _handle(self) -> Any: ...
    @property
    def is_closed(self) -> bool:
        """Whether `close` was called."""

    @property
    def is_green(self) -> bool:
        """Whether this is a green context, which runs on a part of its device."""

    @property
    def resources(self) -> DeviceResources:
        """The part of the device that the context runs on."""

    def close(self) -> None:
        """Let go of the context. It lives on while anything made in it does.

        A green context must not be current.
        """

    def create_stream(self, options: StreamOptions | dict[str, Any] | None = None) -> Stream:
        """Make a stream in this green context."""

    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def __repr__(self) -> str: ...

def wrap_context(handle: Handle) -> Context:
    """Return a Context that holds `handle`."""

def device_count() -> int:
    """Return the number of visible devices."""

def device_ordinal(device: object) -> int:
    """Return the ordinal of a Device or an int; for None, the current device's, or else 0."""

def primary_context(device: int) -> Handle:
    """Return a device's primary context, which is made on first use."""

def running_contexts(devices: Collection[int]) -> list[Handle]:
    """Return the contexts that we can name on these devices, without starting any."""

def current_context() -> Handle:
    """Return this thread's context, or None. The driver is asked each time."""

def required_context() -> Handle:
    """Return this thread's context, or raise the error that says how to get one."""

def context_on(device: int) -> Handle:
    """Return the current context if it is on this device, else the device's primary one."""
