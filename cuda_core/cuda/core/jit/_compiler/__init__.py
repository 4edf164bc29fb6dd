"""Python functions to CUDA C++: source, typed IR, passes, emitter."""

from __future__ import annotations

from cuda.core.jit._compiler.interface import (
    ERROR_RECORD,
    SMALL,
    SMALL_GRID,
    Compiled,
    Definition,
    LaunchFacts,
    Options,
    Parameter,
    RaiseSite,
    Widening,
)
from cuda.core.jit._language.declared import ExternalFunction
from cuda.core.jit.types import Signature

__all__ = [
    "ERROR_RECORD",
    "SMALL",
    "SMALL_GRID",
    "Compiled",
    "Definition",
    "ExternalFunction",
    "LaunchFacts",
    "Options",
    "Parameter",
    "RaiseSite",
    "Widening",
    "compile_device",
    "compile_kernel",
]


def compile_kernel(
    definition: Definition, signature: Signature, small: bool = False, *, links_nrt: bool = False
) -> Compiled:
    """Compile a kernel for these argument types, one for each parameter, defaults included.

    A ``*args`` parameter takes one type for each extra argument. ``links_nrt`` says that linked
    code allocates, so that the kernel must hand it the heap.
    With ``small`` it is only for small launches, and its indices can be 32 bits wide.
    Raises TypingError.
    """
    from cuda.core.jit._compiler import pipeline

    return pipeline.compile_kernel(definition, signature, small, links_nrt)


def compile_device(
    definition: Definition, signature: Signature, *, abi: str = "c", name: str | None = None
) -> Compiled:
    """Compile a device function that CUDA C++ can call as ``extern "C"`` ``name``.

    Under the "c" ABI it returns its result. Under "numba" it stores the result through a first,
    pointer parameter and returns 0, or 1 if it raised.
    """
    from cuda.core.jit._compiler import pipeline

    return pipeline.compile_device(definition, signature, abi, name)
