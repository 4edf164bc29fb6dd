# Written by tools/make_stubs.py. Do not edit.
"""Reads pointer, layout, dtype and stream from any library's array."""

from typing import final

@final
class Producer:
    """What is known of one array class."""

@final
class Lease:
    """A DLPack tensor that was taken from its producer, and goes back with this object."""

def note_write(obj: object) -> bool:
    """Apply the rules of the array's library for a write. Return False if they forbid one."""
