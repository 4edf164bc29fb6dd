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
    is_lent: bool
    is_borrowed: Final[bool]

    def __init__(
        self,
        raw: int,
        release: Callable[[int], object] | None = None,
        context: Handle | None = None,
        parent: object | None = None,
    ) -> None: ...

@final
class Quarantine:
    """What was dropped in one context while streams that we cannot name may be using it."""

@final
class Scope:
    """`with Scope(context):` runs set-up calls there, without spoiling a capture under way."""

    def __init__(self, context: Handle | None = None) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...

def drain(context: Handle) -> int:
    """Wait for all the work in a context, without spoiling a capture under way.

    Every wait that the driver offers for a context spoils its captures, and nothing tells whether
    another library has one. The wait that is implied in freeing plain memory leaves them alone.
    """

def release_quarantines() -> bool:
    """Wait for the work that dropped memory is held for, and say whether there was any."""

def hold_destruction() -> None:
    """Make all destruction wait. Call it before a capture begins. Calls nest."""

def resume_destruction() -> None:
    """Undo one hold_destruction()."""

def collect() -> int:
    """Drop what finished work was using, and retry postponed destructions."""

def _on_collection(phase: str, info: object) -> None: ...
def _on_exit() -> None: ...
def _after_fork() -> None: ...
