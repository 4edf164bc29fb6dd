# Written by tools/make_stubs.py. Do not edit.
"""Reads pointer, layout, dtype and stream from any library's array."""

from typing import TypeAlias, final

Protocol: TypeAlias = int

@final
class Producer:
    """What is known of one array class."""

@final
class Lease:
    """A DLPack tensor that was taken from its producer, and goes back with this object."""
