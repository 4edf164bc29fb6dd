"""Views of arrays, batched copies, caches for compiled code, and the parts that a JIT needs."""

from importlib import import_module
from typing import TYPE_CHECKING

from cuda.core._program import make_program_cache_key
from cuda.core._strided_copy import copy_strided
from cuda.core._toolchain.cache import (
    FileStreamProgramCache,
    InMemoryProgramCache,
    ProgramCacheResource,
)
from cuda.core._toolchain.images import elf_sections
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

# The JIT needs none of the names in these, so they load on first use.
_ON_DEMAND = ("cuda.core._memoryview", "cuda.core._memory.batch")


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = next(x for x in map(import_module, _ON_DEMAND) if hasattr(x, name))
    found = globals()[name] = getattr(module, name)
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
