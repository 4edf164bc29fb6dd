"""Views of other libraries' arrays, batched copies and prefetches, and caches for compiled code."""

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
from cuda.core._toolchain.cache import (
    FileStreamProgramCache,
    InMemoryProgramCache,
    ProgramCacheResource,
)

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
    "discard_batch",
    "discard_prefetch_batch",
    "make_program_cache_key",
    "prefetch_batch",
]
