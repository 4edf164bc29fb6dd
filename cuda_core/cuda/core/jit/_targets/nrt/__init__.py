"""NRT, the runtime for arrays that are allocated in device code: its code and its heaps."""

from __future__ import annotations

import functools
import os
import threading
from typing import Any

from cuda import core
from cuda.core.jit._targets.nrt.heap import rtsys

__all__ = ["INCLUDE_DIR", "rtsys", "runtime", "runtime_source"]

_HERE = os.path.dirname(__file__)
#: Holds cuda_core_nrt.h.
INCLUDE_DIR = os.path.join(os.path.dirname(os.path.dirname(_HERE)), "include")

#: The runtime's cubin uses no more than these, so a kernel that may use as many can call it.
CUBIN_REGISTERS = 32

_built: dict[tuple[str, str], core.ObjectCode] = {}
_building = threading.Lock()


@functools.cache
def runtime_source() -> str:
    """Return the runtime's C++, for either target."""
    from cuda.core.jit._compiler.cpp.prelude import prelude_for

    with open(os.path.join(_HERE, "runtime.cu"), encoding="ascii") as file:
        code = file.read()
    return prelude_for(code) + code


def runtime(arch: str, kind: str, cache: Any = None) -> core.ObjectCode:
    """Return the runtime as "cubin", "ltoir" or "ptx". Each is compiled once an architecture.

    A cubin links in under a millisecond, where LTO compiles the allocator again for every kernel.
    """
    with _building:
        if (arch, kind) not in _built:
            options = core.ProgramOptions(
                name="nrt.cu",
                arch=arch,
                std="c++17",
                minimal=True,
                relocatable_device_code=True,
                link_time_optimization=kind == "ltoir" or None,
                # No kernel can call code that uses more registers than its own launch bounds allow.
                max_register_count=CUBIN_REGISTERS if kind == "cubin" else None,
            )
            _built[arch, kind] = core.Program(runtime_source(), "c++", options).compile(
                kind, cache=cache
            )
        return _built[arch, kind]
