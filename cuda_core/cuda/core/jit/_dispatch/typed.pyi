"""What `jit` takes and returns, for type checkers. These classes do not exist at run time."""

from collections.abc import Callable, Sequence
from typing import Generic, Literal, ParamSpec, Self, SupportsIndex, TypeAlias, TypedDict, TypeVar

from cuda.core.jit._dispatch import launcher
from cuda.core.jit._dispatch.dispatcher import Dispatcher

_P = ParamSpec("_P")
_R_co = TypeVar("_R_co", covariant=True)
_F = TypeVar("_F", bound=Callable[..., object])

_Extents: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Configuration: TypeAlias = (
    tuple[_Extents, _Extents]
    | tuple[_Extents, _Extents, object]
    | tuple[_Extents, _Extents, object, SupportsIndex]
)

class Options(TypedDict, total=False):
    inline: Literal["always", "never"] | bool
    forceinline: bool
    link: Sequence[object]
    debug: bool | None
    opt: bool | None
    lineinfo: bool
    cache: bool
    launch_bounds: int | tuple[int, ...] | None
    lto: bool | None
    shared_memory_carveout: int | str | None
    fastmath: bool | None
    max_registers: int | None
    boundscheck: bool | None
    nrt: bool | None
    literals: Literal["strong", "weak"] | None
    cluster: int | tuple[int, ...] | None
    extensions: Sequence[object] | None

class Launch(launcher.Launch, Generic[_P]):  # type: ignore[misc]
    """A kernel with its grid, block, stream and shared memory. Call it with the arguments."""

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> None: ...  # type: ignore[override]

class Kernel(Dispatcher, Generic[_P, _R_co]):
    """Launch it with ``kernel[grid, block](*arguments)``, or call it from another kernel."""

    py_func: Callable[_P, _R_co]

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R_co: ...
    def __getitem__(self, given: _Configuration, /) -> Launch[_P]:  # type: ignore[override]
        """Take (grid, block[, stream[, dynamic shared bytes]]), and return a callable launch."""
    def configure(
        self, griddim: _Extents, blockdim: _Extents, stream: object = 0, sharedmem: int = 0
    ) -> Launch[_P]:
        """The same as ``kernel[griddim, blockdim, stream, sharedmem]``."""
    def forall(
        self, ntasks: int, tpb: int = 0, stream: object = 0, sharedmem: int = 0
    ) -> Launch[_P]:
        """Return a 1-D launch of at least `ntasks` threads, with `tpb` in a block."""
    def specialize(self, *args: _P.args, **kwargs: _P.kwargs) -> Self:
        """Return a kernel that is compiled for the types of these arguments, and only those."""

# It holds the function's whole type, so that a generic function stays generic.
class DeviceFunction(Dispatcher, Generic[_F]):
    """A function that kernels call."""

    py_func: _F
    __call__: _F
    __getitem__: None  # type: ignore[assignment]

class KernelDecorator:
    def __call__(self, function: Callable[_P, _R_co], /) -> Kernel[_P, _R_co]: ...

class DeviceDecorator:
    def __call__(self, function: _F, /) -> DeviceFunction[_F]: ...
