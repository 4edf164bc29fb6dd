# Written by tools/make_stubs.py. Do not edit.
"""Every destruction: in which context it runs, when it must wait, and when it must not run."""

from collections.abc import Callable
from typing import Final, final

@final
class Handle:
    """One native resource. It is destroyed when its last reference goes, before its parents.

    The garbage collector never clears a Handle, so that order holds in cycles too.
    """

    raw: Final[int]
    context: Final[Handle]
    stream: Handle
    parent: object
    device: int
    in_graph: bool

    def __init__(
        self,
        raw: int,
        release: Callable[[int], object] | None = None,
        context: Handle | None = None,
        parent: object | None = None,
    ) -> None: ...

@final
class Scope:
    """`with Scope(context):` runs set-up calls there, without spoiling a capture under way."""

    def __init__(self, context: Handle | None = None) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...

def hold_destruction() -> None:
    """Make all destruction wait, as when a capture begins. Calls nest."""

def resume_destruction() -> None:
    """Undo one hold_destruction()."""

def collect() -> int:
    """Drop the references that the driver gave back, and retry postponed destructions."""

def _on_collection(phase: str, info: object) -> None: ...
def _on_exit() -> None: ...
def _after_fork() -> None: ...
