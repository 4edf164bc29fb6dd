# Written by tools/make_stubs.py. Do not edit.
"""Keywords, defaults and Const arguments of a launch, with no Python call after the first."""

from collections.abc import Callable
from typing import Any, final

@final
class Binder:
    """Puts the arguments of a function that has no ``*args`` in the order of its parameters."""

    def __init__(self, function: Callable[..., Any]) -> None: ...

@final
class ConstReader:
    """Remembers the types that ``type_of`` gave for the arguments of one Const parameter."""

    def __init__(self, type_of: Callable[[Any], Any]) -> None: ...
