# Written by tools/make_stubs.py. Do not edit.
"""Reads a launch's arguments into keys and slots, with no Python call for the usual kinds."""

from typing import Any, NamedTuple

from cuda.core.jit import types

FIXED_SLOTS: dict[str, int] = ...

class Place(NamedTuple):
    """Where an argument, or an item of a tuple, is in a launch's slots and among its arrays."""

    type: types.Type
    slot: int
    array: int

def argument_types(args: tuple[Any, ...], weak: bool) -> tuple[types.Type, ...]:
    """Return the types that a launch with these arguments compiles for."""
