# Written by tools/make_stubs.py. Do not edit.
"""Moves a device array's bytes, or lends them to another library, in stream order."""

from typing import Any

from cuda.core.jit._storage import Strided

def transfer(array: Strided, other: Any, inward: bool, stream: object) -> None:
    """Copy the bytes of a dense array from or to a dense host or device array of its size."""

def finish(array: Strided, stream: object) -> None:
    """Wait on the host for `stream`, and for every stream that writes to the array."""

def lend_on(array: Strided, stream: object) -> int | None:
    """Make an array ready for another library on one stream, and return that stream's address."""

def to_dlpack(
    array: Strided,
    code: tuple[int, int],
    stream: int | None,
    max_version: Any,
    dl_device: Any,
    copy: bool | None,
) -> object:
    """Return the capsule for ``__dlpack__``."""
