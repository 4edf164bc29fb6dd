# Written by tools/make_stubs.py. Do not edit.
"""``kernel[grid, block](...)``. A launch with types that were seen before stays in C."""

from collections.abc import Callable, Collection, Sequence
from contextvars import ContextVar
from typing import Any, Final, final

from cuda.core.jit._dispatch.binding import Binder
from cuda.core.jit._dispatch.choices import Choices

launch_under_way: ContextVar[Any] = ContextVar("launch_under_way", default=None)
kept_by_graphs: ContextVar[Any] = ContextVar("kept_by_graphs", default=None)

@final
class Plan:
    """How to launch one specialisation on one device, for one list of argument types.

    Args:
        code: From `Executable.load`.
        parameters: For each, its slot in the launch, and its offset and size.
        parameter_bytes: The size of the parameter block.
        conversions: For each scalar of another type than declared, its slot, both dtypes, and
            the message for a value that does not fit.
        written: For each array, None if it is only read, else the message for a read-only one.
        captured: Device arrays, of any library, that the kernel names as globals.
        written_addresses: An address in each of those that it may write to.
        error_tag: From `faults.register`; 0 if the kernel cannot raise.
        heap: Returns the heap's handle; None if the kernel does not allocate.
        stack: Returns the room for recursion; None if the kernel has no recursion.
        best_block: Returns the block size for `forall`, given the dynamic shared memory.
        is_for_one_block: Whether the code takes the shape of a block as a constant.
        reserved_shared: The dynamic shared memory that the code itself needs.
        make_maps: The kernel's `MapMakers`; None if it has no tensor maps.
        cluster: The blocks of a cluster along each axis, or zeros.
        waits: Whether a launch waits, to raise the kernel's error at once.
        held: What the keys and the code refer to.
    """

    def __init__(
        self,
        *,
        code: Any,
        parameters: Sequence[tuple[int, int, int]],
        parameter_bytes: int,
        conversions: Sequence[tuple[int, Any, Any, str]],
        written: Sequence[str | None],
        captured: Sequence[Any],
        written_addresses: Collection[int],
        error_tag: int,
        heap: Callable[[], int] | None,
        stack: Callable[[], int] | None,
        best_block: Callable[[int], int],
        is_for_one_block: bool,
        reserved_shared: int,
        make_maps: Any,
        cluster: Sequence[int],
        is_cooperative: bool,
        waits: bool,
        held: object,
    ) -> None: ...

class Launcher:
    """The C half of a dispatcher. The Python half supplies the methods that it calls."""

    _arity: int
    _binder: Binder
    _readers: tuple[Any, ...]
    _weak: bool
    _hooks: object
    _is_trial: bool

    def __init__(self) -> None: ...
    def _forget_plans(self) -> None: ...
    def __getitem__(self, given: Sequence[Any], /) -> Launch:
        """Take (grid, block[, stream[, dynamic shared bytes]]), and return a callable launch."""

    def forall(self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0) -> Launch:
        """Return a 1-D launch of at least `ntasks` threads, with `tpb` in a block.

        By default the block size is the one that fills the device best.
        """

class TunedLauncher(Launcher):
    """The C half of a tuned kernel, which hands each launch on with the values that it chose."""

    kernel: Final[Launcher]
    _choices: Choices

    def __init__(self, kernel: Launcher, has_shape: bool) -> None: ...
    def __call__(self, *args: Any, **kwargs: object) -> None: ...
    def on(self, stream: Any) -> Launch:
        """Return a launch on a stream, in the shape that the ``launch`` function gives."""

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

def dry_run(function: Callable[..., Any], /, *args: Any, **kwargs: object) -> Any:
    """Call a function with its launches left out. Their shapes and arguments are not looked at."""

def checked_carveout(value: int | str) -> int:
    """Return a carveout as the object model reads it."""
