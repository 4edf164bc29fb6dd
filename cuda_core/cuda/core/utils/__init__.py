"""Views of other libraries' arrays, and caches for compiled code."""

from cuda.core._memoryview import StridedMemoryView, args_viewable_as_strided_memory
from cuda.core._program import make_program_cache_key
from cuda.core._toolchain.cache import (
    FileStreamProgramCache,
    InMemoryProgramCache,
    ProgramCacheResource,
)

__all__ = [
    "FileStreamProgramCache",
    "InMemoryProgramCache",
    "ProgramCacheResource",
    "StridedMemoryView",
    "args_viewable_as_strided_memory",
    "make_program_cache_key",
]
