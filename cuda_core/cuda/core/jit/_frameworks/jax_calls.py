"""`jax_call`, while JAX traces: sorts a launch's arguments into XLA's buffers and constants."""

from __future__ import annotations

import functools
import importlib
from typing import Any

import numpy as np

from cuda.core.jit._dispatch import hooks
from cuda.core.jit._dispatch.dispatcher import Dispatcher
from cuda.core.jit._dispatch.launcher import Launch
from cuda.core.jit._dispatch.staging import In, InOut, Out, Path
from cuda.core.jit._dispatch.tuned_launcher import TunedLauncher
from cuda.core.jit._frameworks import xla, xla_launches
from cuda.core.jit._frameworks.xla_launches import Buffer, Call
from cuda.core.jit._targets.selection import current_target
from cuda.core.jit._typing.typeof import MAX_TUPLE_DEPTH, tuple_class, unpacked

_TARGET = "cuda_core_launch"


def jax_call(launch: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Run ``kernel[grid, block]`` as an operation of JAX, and return its outputs.

    The other arguments are the kernel's. A ``jax.ShapeDtypeStruct``, or ``Out(x)`` for one like
    ``x``, declares an output, and ``InOut(x)`` one that starts with the values of ``x``. Several
    outputs are returned as a tuple, in the order of the kernel's parameters.
    """
    launch = _checked(launch)
    jax, kernel = _jax(), launch.dispatcher
    bound, found = kernel._bind(args, kwargs), _Arguments(jax)
    readers = kernel._readers_for(len(bound)) or (None,) * len(bound)
    template = tuple(
        found.constant(arg, at) if reader else found.placed(arg, (at,))
        for at, (arg, reader) in enumerate(zip(bound, readers, strict=True))
    )
    if not found.results:
        raise TypeError(
            f"this call of {kernel.__name__} has no output: pass a jax.ShapeDtypeStruct, "
            "cuda.Out(like) or cuda.InOut(array) for each array that the kernel writes"
        )
    key = kernel, launch._shape, _identity(template)
    if (name := xla_launches.name_of(key)) is None:
        call = Call(launch, template)
        _check_writes(call, found)
        name = xla_launches.register(key, call)
    results = jax.ffi.ffi_call(
        _TARGET,
        found.results,
        input_output_aliases=found.aliases,
        # An operand that becomes a result needs room for the whole batch.
        vmap_method="broadcast_all" if found.aliases else "expand_dims",
    )(*found.operands, launch=name)
    if axes := _varying_axes(jax, found.operands):
        results = jax.lax.pcast(results, axes, to="varying")
    return results[0] if len(results) == 1 else tuple(results)


@functools.cache
def _jax() -> Any:
    jax = importlib.import_module("jax")
    for platform, handler in xla.handlers(xla_launches.run).items():
        jax.ffi.register_ffi_target(_TARGET, handler, platform=platform)
    return jax


def _varying_axes(jax: Any, operands: list[Any]) -> tuple[Any, ...]:
    """Return the axes of a ``shard_map`` along which some operand differs, and so the results."""
    kinds = [getattr(jax.typeof(operand), "manual_axis_type", None) for operand in operands]
    return tuple(sorted({axis for kind in kinds if kind for axis in kind.varying}, key=str))


def _checked(launch: Any) -> Launch:
    if isinstance(launch, TunedLauncher):
        return launch.on(None)
    if not isinstance(launch, Launch):
        raise TypeError(
            f"jax_call takes kernel[grid, block] or kernel.forall(tasks) first, got {launch!r}"
        )
    if launch.stream:
        raise ValueError("jax_call launches on XLA's stream: give 0 in place of the stream")
    return launch


class _Arguments:
    """What XLA is to be told of a launch's arguments."""

    def __init__(self, jax: Any) -> None:
        self.jax = jax
        self.operands: list[Any] = []
        self.results: list[Any] = []
        self.aliases: dict[int, int] = {}
        self.outputs: set[Path] = set()

    def constant(self, value: Any, position: int) -> Any:
        if isinstance(value, self.jax.Array):
            raise TypeError(
                f"argument {position} is a Const, and got a JAX array or a traced value: pass a "
                "Python value, through static_argnums of jax.jit"
            )
        return value

    def placed(self, value: Any, path: Path, mark: type = In) -> Any:
        """Return the argument with a Buffer in place of each array of JAX's or NumPy's."""
        if isinstance(value, InOut):
            return self.placed(value.value, path, type(value))
        if isinstance(value := unpacked(value), tuple):
            if len(path) > MAX_TUPLE_DEPTH:
                raise TypeError(f"tuples are nested more than {MAX_TUPLE_DEPTH} deep")
            items = [self.placed(item, (*path, at), mark) for at, item in enumerate(value)]
            return tuple.__new__(tuple_class(type(value)) or tuple, items)
        is_declared = isinstance(value, self.jax.ShapeDtypeStruct)
        is_array = isinstance(value, self.jax.Array | np.ndarray)
        if (is_declared and mark is not InOut) or (is_array and mark is Out):
            return self._result(value, path)
        if is_array:
            self.operands.append(value := self.jax.numpy.asarray(value))
            if mark is In:
                return Buffer(False, len(self.operands) - 1, np.dtype(value.dtype), value.ndim)
            self.aliases[len(self.operands) - 1] = len(self.results)
            return self._result(value, path)
        if mark is not In:
            raise TypeError(
                f"argument {path[0]}: {mark.__name__} takes an array of JAX or NumPy, got "
                f"{type(value).__name__}"
            )
        return value

    def _result(self, like: Any, path: Path) -> Buffer:
        if any(isinstance(extent, int) and extent < 0 for extent in like.shape):
            raise ValueError(f"argument {path[0]}: an output cannot have the shape {like.shape}")
        dtype = np.dtype(self.jax.dtypes.canonicalize_dtype(like.dtype))
        self.results.append(self.jax.ShapeDtypeStruct(like.shape, dtype))
        self.outputs.add(path)
        return Buffer(True, len(self.results) - 1, dtype, len(like.shape))


def _identity(value: Any) -> object:
    """Return what is equal for two arguments only if a kernel could not tell them apart."""
    if isinstance(value, Buffer | str | np.dtype):
        return type(value), value
    if isinstance(value, int | float | complex):
        return type(value), repr(value)  # 0.0 equals -0.0, and a NaN nothing.
    if isinstance(value, np.generic):
        return value.dtype, value.tobytes()
    if isinstance(items := unpacked(value), tuple):
        return type(value), *map(_identity, items)
    return id(value)  # The Call keeps it alive.


def _check_writes(call: Call, found: _Arguments) -> None:
    """Compile to C++ now, so that a mistake is an exception of the line that made it."""
    kernel = call.launch.dispatcher
    if not isinstance(kernel, Dispatcher) or kernel._hooks is not None:
        return  # Then the launch itself refuses, since operands are read-only.
    memory = current_target().foreign_memory(None, 0)
    args = call.arguments(lambda buffer: buffer.array(memory, 0, (2,) * buffer.ndim))
    with hooks.under_way(call.launch, args):
        compiled = kernel._compiled_for(args)
    if stray := compiled.written - found.outputs:
        code, at = kernel.py_func.__code__, min(stray)[0]
        name = f" ({code.co_varnames[at]})" if at < code.co_argcount else ""
        raise TypeError(
            f"{kernel.__name__} writes to argument {at}{name}, which is no output: pass "
            "cuda.Out(array), or cuda.InOut(array) if the kernel needs its values"
        )
    if compiled.written_addresses:
        raise TypeError(
            f"{kernel.__name__} writes to a global array, and XLA may drop, merge or repeat the "
            "call: make that array a parameter, and pass cuda.InOut(array)"
        )


jax_call.__module__ = "cuda.core.jit"  # For pickles.
