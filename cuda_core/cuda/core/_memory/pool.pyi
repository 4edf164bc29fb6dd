# Written by tools/make_stubs.py. Do not edit.
"""Allocation from a stream-ordered pool: the base of the pooled memory resources."""

from collections.abc import Callable
from typing import Any, Final
from weakref import WeakKeyDictionary

from cuda.core._handle import Handle
from cuda.core._memory.buffer import Buffer, MemoryResource
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core.typing import DevicePointerType, IsStreamType

max_sizes: WeakKeyDictionary[Handle, int] = WeakKeyDictionary()

class MemoryPool(MemoryResource):
    """A resource that allocates from a ``CUmemoryPool``."""

    _h: Handle
    _is_mapped: Final[bool]
    _is_default: bool

    def __init__(
        self,
        pool: Handle,
        is_owned: bool,
        buffer_type: type[Buffer] = Buffer,
        is_mapped: bool = False,
    ) -> None: ...
    def allocate(self, size: int, *, stream: IsStreamType) -> Buffer:
        """Return a buffer of `size` bytes, usable in the order of `stream` and freed on it."""

    def _pool(self) -> Handle: ...
    def _adopt(self, find: Callable[[], int], stream: IsStreamType) -> Handle:
        """Own the address that `find` returns, calling it only once nothing else can fail."""

    def deallocate(self, ptr: DevicePointerType, size: int, *, stream: IsStreamType) -> None:
        """Free memory of this pool that no Buffer owns, after the work now in `stream`."""

    def trim(self, min_bytes_to_keep: int = 0) -> None:
        """Give unused memory back to the system, until the pool holds no more than this."""

    def close(self) -> None:
        """Let go of the pool. One that this resource made is destroyed once its buffers are gone.

        The device's default resource stays open, since all users of the device share it.
        """

    @property
    def handle(self) -> Any:
        """The ``CUmemoryPool``; null once closed."""

    @property
    def is_closed(self) -> bool:
        """Whether `close` let go of the pool."""

    @property
    def is_handle_owned(self) -> bool:
        """Whether this resource made the pool, and so destroys it."""

    @property
    def is_mapped(self) -> bool:
        """Whether this is another process's pool, which can import buffers but not allocate."""

def out_of_memory(size: int, context: Handle | None, note: str = "") -> CUDAError:
    """Return the error for a request that found no room in `context`, or else on the host."""
