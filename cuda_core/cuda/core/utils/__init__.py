"""Views of arrays, batched copies, caches for compiled code, and the parts that a JIT needs."""

from importlib import import_module
from typing import TYPE_CHECKING

from cuda.core._utils.bindings import cu as driver

if TYPE_CHECKING:
    from cuda.core._memory.batch import (
        CopyOptions,
        MemcpyOverlapMode,
        MemcpySrcAccessOrder,
        copy_batch,
        discard_batch,
        discard_prefetch_batch,
        prefetch_batch,
    )
    from cuda.core._memoryview import StridedMemoryView, args_viewable_as_strided_memory
    from cuda.core._program import make_program_cache_key
    from cuda.core._strided_copy import copy_strided
    from cuda.core._toolchain.cache import (
        FileStreamProgramCache,
        InMemoryProgramCache,
        ProgramCacheResource,
    )
    from cuda.core._toolchain.images import elf_sections

__all__ = [
    "CopyOptions",
    "FileStreamProgramCache",
    "InMemoryProgramCache",
    "MemcpyOverlapMode",
    "MemcpySrcAccessOrder",
    "ProgramCacheResource",
    "StridedMemoryView",
    "args_viewable_as_strided_memory",
    "copy_batch",
    "copy_strided",
    "discard_batch",
    "discard_prefetch_batch",
    "driver",
    "elf_sections",
    "make_program_cache_key",
    "prefetch_batch",
]

# Each name loads on first use, so that the JIT's import does not bring in the toolchain.
_ON_DEMAND = {
    "_memory.batch": (
        "CopyOptions",
        "MemcpyOverlapMode",
        "MemcpySrcAccessOrder",
        "copy_batch",
        "discard_batch",
        "discard_prefetch_batch",
        "prefetch_batch",
    ),
    "_memoryview": ("StridedMemoryView", "args_viewable_as_strided_memory"),
    "_program": ("make_program_cache_key",),
    "_strided_copy": ("copy_strided",),
    "_toolchain.cache": ("FileStreamProgramCache", "InMemoryProgramCache", "ProgramCacheResource"),
    "_toolchain.images": ("elf_sections",),
}
_MODULES = {name: module for module, names in _ON_DEMAND.items() for name in names}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = globals()[name] = getattr(import_module(f"cuda.core.{_MODULES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
