"""`jit`, and the other ways to hand the compiler a function."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, overload

from cuda.core.jit._compiler import ExternalFunction
from cuda.core.jit._dispatch.dispatcher import Dispatcher, kernel_signature
from cuda.core.jit._dispatch.hooks import checked_extensions
from cuda.core.jit._dispatch.options import checked_options
from cuda.core.jit._targets.cuda.preloading import preloader
from cuda.core.jit._targets.linking import checked_links
from cuda.core.jit._typing import numba_objects
from cuda.core.jit._typing.signatures import as_signature

if TYPE_CHECKING:
    from typing import Literal, ParamSpec, TypeVar, Unpack

    from cuda.core.jit._dispatch import typed
    from cuda.core.jit.types import Signature, Type

    _P = ParamSpec("_P")
    _R = TypeVar("_R")
    _F = TypeVar("_F", bound=Callable[..., object])
    _Signatures = Signature | str | tuple[Type | str, ...] | list[Any] | None


def python_function(given: Any) -> Callable[..., Any] | None:
    """Return the plain function inside a dispatcher or a ``staticmethod``, if there is one."""
    given = given.__func__ if isinstance(given, staticmethod) else given
    if numba_objects.declared_locals(given):
        raise TypeError(
            f"{given.__name__} has numba's locals=, which this would drop: call it from a kernel"
        )
    # A wrapper may have copied the py_func of what it wraps, so only a dispatcher's counts.
    dispatcher = given if isinstance(given, Dispatcher) else numba_objects.dispatcher_of(given)
    given = given if dispatcher is None else dispatcher.py_func
    return given if inspect.isfunction(given) else None


@overload
def jit(  # type: ignore[overload-overlap]
    func_or_sig: _Signatures = None, *, device: Literal[True], **options: Unpack[typed.Options]
) -> typed.DeviceDecorator: ...
@overload
def jit(
    func_or_sig: _Signatures = None, device: bool = False, **options: Unpack[typed.Options]
) -> typed.KernelDecorator: ...
@overload
def jit(  # type: ignore[overload-overlap]
    func_or_sig: _F, device: Literal[True], **options: Unpack[typed.Options]
) -> typed.DeviceFunction[_F]: ...
@overload
def jit(
    func_or_sig: Callable[_P, _R], device: bool = False, **options: Unpack[typed.Options]
) -> typed.Kernel[_P, _R]: ...
def jit(
    func_or_sig: Any = None,
    device: bool = False,
    inline: str | bool = "never",
    forceinline: bool = False,
    link: Any = (),
    debug: bool | None = None,
    opt: bool | None = None,
    lineinfo: bool = False,
    cache: bool = True,
    launch_bounds: int | tuple[int, ...] | None = None,
    lto: bool | None = None,
    shared_memory_carveout: int | str | None = None,
    *,
    fastmath: bool | None = None,
    max_registers: int | None = None,
    boundscheck: bool | None = None,
    nrt: bool | None = None,
    literals: str | None = None,
    extensions: Any = None,
    **others: Any,
) -> Any:
    """Compile a Python function to a kernel, or to a device function that kernels call.

    Args:
        func_or_sig: The function; or a signature such as ``"void(f4[:], i8)"``, or a list of
            them. With signatures, other types are refused and globals are read at once.
        device: It is a device function, and may return a value.
        inline: "always" or True inlines a device function, and its signatures then convert
            nothing. Otherwise the compiler chooses.
        forceinline: Inline a device function, and still convert to its signatures.
        link: Code for the functions that `declare_device` names: .cu, .ptx, .cubin, .ltoir,
            .fatbin, .o and .a files, `ObjectCode`, and `CUSource` with its kin.
        debug: Add debug information, raise on division by zero, and wait for each launch.
        opt: False turns optimisation off.
        lineinfo: Add Python line numbers, for profilers and compute-sanitizer.
        cache: Keep the machine code on disk.
        launch_bounds: The most threads in a block; or a tuple of that, the fewest blocks that
            should fit on a multiprocessor, and the most blocks in a cluster.
        lto: Optimise across linked code. By default, on under nvJitLink unless `debug` is set.
        shared_memory_carveout: The percentage of the L1 and shared memory pool to use as shared
            memory: an integer from -1 to 100, or "default" (-1), "MaxL1" (0) or "MaxShared"
            (100). It holds for every specialisation, on every device. Not for device functions.
        fastmath: Use the fast, less exact float32 operations.
        max_registers: The most registers that a thread may use.
        boundscheck: Raise IndexError for an index that is out of range.
        nrt: Whether it may allocate arrays. By default, ``config.CUDA_ENABLE_NRT``.
        literals: With "weak", Python numbers take the float type that they meet, as in NumPy 2.
        extensions: Objects that change the arguments of each launch. See `Dispatcher.extensions`.
    """
    given = dict(locals())
    del given["func_or_sig"], given["others"], given["extensions"]
    extensions = None if extensions is None else checked_extensions(extensions)
    options = checked_options(**given, **others)
    is_bare = python_function(func_or_sig) is not None
    specs = func_or_sig if isinstance(func_or_sig, list) else [func_or_sig]
    read = as_signature if options.device else kernel_signature
    signatures = () if is_bare or func_or_sig is None else tuple(map(read, specs))
    specialized = bool(signatures) and not isinstance(func_or_sig, list)

    def decorate(func: Any) -> Any:
        if (py_func := python_function(func)) is None:
            raise TypeError(f"jit compiles a Python function, got {type(func).__name__}")
        inherited = () if signatures else tuple(map(read, numba_objects.declared_signatures(func)))
        dispatcher = Dispatcher(py_func, signatures or inherited, options, specialized)
        if extensions:
            dispatcher.extensions.extend(extensions)
        if not options.device:
            preloader.expect_compile()
            dispatcher._compile_declared()
        return dispatcher

    return decorate(func_or_sig) if is_bare else decorate


def declare_device(
    name: str, sig: Any, link: Any = None, use_cooperative: bool = False, abi: str = "numba"
) -> ExternalFunction:
    """Name an ``extern "C" __device__`` function in linked code, so that kernels can call it.

    Args:
        name: Its name in C++.
        sig: Its signature, with the result type.
        link: Code to link with every kernel that calls it.
        use_cooperative: It synchronises the grid.
        abi: Under "c" it returns its result. Under "numba" it stores the result through a first,
            pointer parameter and returns 0.
    """
    return ExternalFunction(name, sig, checked_links(link), use_cooperative, abi)
