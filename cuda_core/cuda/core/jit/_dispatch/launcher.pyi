# Written by tools/make_stubs.py. Do not edit.
"""``kernel[grid, block](...)``. A launch with types that were seen before stays in C."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, Final, final

from cuda.core.jit._dispatch.binding import Binder

launch_under_way: ContextVar[Any] = ContextVar("launch_under_way", default=None)

class Launcher:
    """The C half of a dispatcher. The Python half supplies the methods that it calls."""

    _arity: int
    _readers: tuple[Any, ...]
    _hooks: object
    _is_trial: bool
    _binder: Binder
    _weak: bool

    def __init__(self) -> None: ...
    def _forget_plans(self) -> None: ...
    def _warn_of_immutable(self) -> None: ...
    def __getitem__(self, given: Sequence[Any], /) -> Launch:
        """Take (grid, block[, stream[, dynamic shared bytes]]), and return a callable launch."""

    def forall(self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0) -> Launch:
        """Return a 1-D launch of at least `ntasks` threads, with `tpb` in a block.

        By default the block size is the one that fills the device best.
        """

@final
class Launch:
    """A kernel with its grid, block, stream and shared memory. Call it with the arguments."""

    stream: Final[object]

    def __call__(self, *args: Any, **kwargs: object) -> None: ...
    def _bind_and_run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None: ...
    def _run(self, args: tuple[Any, ...]) -> bool:
        """Launch, or return False if some argument must be staged first."""

    @property
    def dispatcher(self) -> Any:
        """The kernel."""

    @property
    def griddim(self) -> tuple[int, int, int] | None:
        """The blocks along each axis; None for `forall`, which chooses as it launches."""

    @property
    def blockdim(self) -> tuple[int, int, int] | None:
        """The threads of a block along each axis; None if `forall` is to choose."""

    @property
    def sharedmem(self) -> int:
        """The bytes of dynamic shared memory."""

    @property
    def args(self) -> tuple[Any, ...] | None:
        """The arguments, while this thread compiles for the launch or runs its hooks; else None."""

    @property
    def pre_launch_callbacks(self) -> list[Callable[[Any, Launch], object]]:
        """Functions of (specialisation, launch) that run before each launch of this shape."""

    @property
    def _shape(self) -> tuple[Any, ...]: ...
    def _of(self, launcher: Launcher) -> Launch:
        """Return the same launch of another kernel."""

    def _on(self, stream: Any) -> Launch:
        """Return the same launch on another stream."""

    def __reduce__(self) -> tuple[Any, ...]: ...

def _follow_config() -> None:
    """Take note of the settings, so that a launch need not look them up."""

def checked_carveout(value: int | str) -> int:
    """Return a carveout as the object model reads it."""
