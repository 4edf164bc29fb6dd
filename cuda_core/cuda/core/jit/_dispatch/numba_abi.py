"""A kernel with the parameters that numba-cuda's has, for programs that launch its PTX themselves.

There an array is two unused pointers, its size, its item size, its address, its shape and its
strides. Ours has only what it reads, so this wraps it in a kernel that picks those out.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

from cuda.core import Kernel
from cuda.core.jit import types
from cuda.core.jit._compiler import Compiled, Parameter
from cuda.core.jit._compiler.cpp.literals import c_type

Path = tuple[int, ...]

_KERNEL = 'extern "C" __global__ void '
#: A thread that raises just ends, as it does in numba, and recursion is not watched.
_HIDDEN = {"error": "&cc_unread_error", "error_tag": "0", "stack": "~0ull >> 1"}


def _name(path: Path, part: str) -> str:
    return f"arg{'_'.join(map(str, path))}_{part}"


def _declarations(t: types.Type, path: Path) -> Iterator[str]:
    if isinstance(t, types.Array):
        yield from (f"void* {_name(path, part)}" for part in ("meminfo", "parent"))
        yield from (f"long long {_name(path, part)}" for part in ("size", "itemsize"))
        yield f"void* {_name(path, 'data')}"
        for part in ("shape", "stride"):
            yield from (f"long long {_name(path, part)}{axis}" for axis in range(t.ndim))
    elif isinstance(t, types.Tuple):
        for position, item in enumerate(t.types):
            yield from _declarations(item, (*path, position))
    elif isinstance(t, types.Record):
        yield f"void* {_name(path, 'data')}"
    elif isinstance(t, types.Scalar) and t.kind == "c":
        half = "float" if t is types.complex64 else "double"
        yield from (f"{half} {_name(path, part)}" for part in ("real", "imag"))
    elif isinstance(t, types.Scalar | types.CPointer):
        yield f"{c_type(t)} {_name(path, 'value')}"
    else:
        raise TypeError(f"a kernel with numba's parameters cannot take {t}: launch it with [...]")


def _argument(parameter: Parameter) -> str:
    path, t = (parameter.argument, *parameter.path), parameter.type
    if parameter.field in _HIDDEN:
        return _HIDDEN[parameter.field]
    if parameter.field in ("shape", "stride"):
        return f"{_name(path, parameter.field)}{parameter.axis}"
    if isinstance(t, types.Scalar) and t.kind == "c":
        return f"{c_type(t)}{{{_name(path, 'real')}, {_name(path, 'imag')}}}"
    return f"({c_type(t)}){_name(path, parameter.field)}"


def with_numbas_parameters(compiled: Compiled) -> Compiled:
    """Return a kernel of the same name that takes numba's parameters. It is only to be built."""
    if compiled.needs_nrt:
        raise TypeError("a kernel that allocates arrays needs its heap: launch it with [...]")
    if compiled.maps:
        raise TypeError("a kernel that has tensor maps made for it must be launched with [...]")
    before, _, kernel = compiled.source.rpartition(_KERNEL)
    bounds, _, rest = kernel.partition(f"{compiled.entry}(")
    declared = (d for at, t in enumerate(compiled.signature.args) for d in _declarations(t, (at,)))
    lines = [f"{before}static __device__ __forceinline__ void cc_wrapped({rest}"]
    if any(parameter.field == "error" for parameter in compiled.parameters):
        lines.append("__device__ cc_error cc_unread_error;")
    lines.append(f"{_KERNEL}{bounds}{compiled.entry}({', '.join(declared)}) {{")
    lines.append(f"  cc_wrapped({', '.join(map(_argument, compiled.parameters))});\n}}\n")
    return dataclasses.replace(compiled, source="\n".join(lines))


class LoadedFunction:
    """What ``get_cufunc`` gives: the Kernel on the current device, with numba's two setters."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel

    @property
    def handle(self) -> Any:
        """The ``CUkernel``. It has our parameters, not numba's."""
        return self.kernel.handle

    def set_shared_memory_carveout(self, carveout: int | str) -> None:
        """Set the percentage of the L1 and shared memory pool that is shared memory."""
        self.kernel.attributes.preferred_shared_memory_carveout = carveout

    def cache_config(
        self, prefer_equal: bool = False, prefer_cache: bool = False, prefer_shared: bool = False
    ) -> None:
        """Set the carveout by preference. With none, the driver chooses."""
        if prefer_equal or (prefer_cache and prefer_shared):
            self.set_shared_memory_carveout(50)
        else:
            self.set_shared_memory_carveout(100 if prefer_shared else 0 if prefer_cache else -1)


class CodeLibrary:
    """What numba-cuda keeps in a specialisation's ``_codelibrary``."""

    def __init__(self, specialization: Any) -> None:
        self._specialization = specialization

    def get_asm_str(self) -> str:
        """Return the PTX, with what it links, and with numba's parameters."""
        small = self._specialization._compiled
        general = small.for_any_launch() if small.for_any_launch else small
        build = self._specialization._build(compiled=with_numbas_parameters(general))
        return bytes(build.linked("ptx").code).decode().rstrip("\0")

    def get_cufunc(self) -> LoadedFunction:
        """Return the function that launches on the current device run."""
        return LoadedFunction(self._specialization.kernel)
