# Written by tools/make_stubs.py. Do not edit.
"""Export through DLPack."""

from typing import Any

def export(
    ptr: int,
    shape: tuple[Any, ...],
    strides: tuple[Any, ...],
    dtype: tuple[Any, ...],
    device: tuple[Any, ...],
    readonly: bool,
    held: object,
    max_version: object,
) -> object:
    """Return a capsule for `__dlpack__`."""

def consumer_of(stream: object, device: tuple[Any, ...], dl_device: object, copy: object) -> object:
    """Check the arguments of `__dlpack__`. Return the stream to order, or -1 for none."""
