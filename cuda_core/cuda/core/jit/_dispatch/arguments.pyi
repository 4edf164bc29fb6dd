# Written by tools/make_stubs.py. Do not edit.
"""Reads a launch's arguments into keys and words, with no Python call for the usual kinds."""

from typing import Any, NamedTuple

from cuda.core.jit import types

FIXED_WORDS: dict[str, int] = ...

class Place(NamedTuple):
    """Where an argument, or an item of a tuple, is in a launch's words and among its arrays."""

    type: types.Type
    word: int
    array: int

def argument_types(args: tuple[Any, ...], weak: bool) -> tuple[types.Type, ...]:
    """Return the types that a launch with these arguments compiles for."""
