# Written by tools/make_stubs.py. Do not edit.
"""Allocation from a stream-ordered pool: the base of the pooled memory resources."""

from typing import Any

from cuda.core._handle import Handle
from cuda.core._memory.buffer import Buffer, MemoryResource
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core.typing import DevicePointerType, IsStreamType

class MemoryPool(MemoryResource):
    """A resource that allocates from a ``CUmemoryPool``."""

    _h: Handle

    def __init__(
        self, pool: Handle, is_owned: bool, buffer_type: type[Buffer] = Buffer
    ) -> None: ...
    def allocate(self, size: int, *, stream: IsStreamType) -> Buffer:
        """Return a buffer of `size` bytes, usable in the order of `stream` and freed on it."""

    def deallocate(self, ptr: DevicePointerType, size: int, *, stream: IsStreamType) -> None:
        """Free memory of this pool that no Buffer owns, after the work now in `stream`."""

    def trim(self, min_bytes_to_keep: int = 0) -> None:
        """Give unused memory back to the system, until the pool holds no more than this."""

    def close(self) -> None:
        """Destroy the pool once its buffers are gone. A pool that is not owned stays open."""

    @property
    def handle(self) -> Any:
        """The ``CUmemoryPool``; null once closed."""

    @property
    def is_closed(self) -> bool:
        """Whether `close` let go of the pool."""

    @property
    def is_handle_owned(self) -> bool:
        """Whether this resource made the pool, and so destroys it."""

def out_of_memory(size: int, context: Handle | None) -> CUDAError:
    """Return the error for a request of `size` bytes that found no room."""
