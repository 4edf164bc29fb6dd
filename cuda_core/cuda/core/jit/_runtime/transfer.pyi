# Written by tools/make_stubs.py. Do not edit.
"""Moves the bytes of a GPU's array, or lends them to another library, in stream order."""

from collections.abc import Callable
from typing import Any

from cuda.core.jit._runtime.storage import Strided

LARGE_COPY: int = 32 << 20

def bound_stream(array: Strided, stream: object) -> Any:
    """Return the stream that an array was bound to, or 0 if its owner may have destroyed it.

    The default stream then waits for whatever was queued there.
    """

def transfer(array: Strided, other: Any, inward: bool, stream: object) -> None:
    """Copy the bytes of a dense array from or to a dense host or device array of its size."""

def transfer_strided(target: Strided, source: Strided, stream: object) -> None:
    """Copy between arrays of one shape and dtype, which one device reaches and do not overlap."""

def finish(array: Strided, stream: object) -> None:
    """Wait on the host for `stream`, and for every stream that writes to the array."""

def lend_on(array: Strided, stream: object) -> int | None:
    """Make an array ready for another library on one stream, and return that stream's address.

    An array that has no stream and was never written gives None, if there is nothing to wait for.
    """

def to_dlpack(
    array: Strided,
    wait: Callable[[Any, Any], None],
    stream: int | None,
    max_version: Any,
    dl_device: Any,
    copy: bool | None,
) -> object:
    """Return the capsule for ``__dlpack__``. `wait` is the `finish` of the array's target."""
