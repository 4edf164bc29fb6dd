# Written by tools/make_stubs.py. Do not edit.
"""Buffer, and the interface of the resources that allocate one."""

import builtins
from typing import Any, Final, Self

from cuda.core._handle import Handle
from cuda.core._memory.batch import CopyOptions
from cuda.core._memory.ipc import IPCBufferDescriptor
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core.typing import DevicePointerType, IsStreamType

NOT_SHAREABLE: str = "Memory resource is not IPC-enabled: to share memory, allocate it from a DeviceMemoryResource or PinnedMemoryResource made with ipc_enabled=True"

class NoContextError(CUDAError, RuntimeError):
    """A default stream was given to order a release, and no context says which it is."""

class MemoryResource:
    """Allocates and frees memory. Subclass it, in Python too, to bring your own allocator.

    `allocate` returns ``Buffer.from_handle(ptr, size, mr=self, stream=stream)``, and that
    buffer calls `deallocate` when it goes.
    """

    def allocate(self, size: int, *, stream: IsStreamType) -> Buffer:
        """Return a buffer of `size` bytes, usable in the order of `stream`."""

    def deallocate(self, ptr: DevicePointerType, size: int, *, stream: IsStreamType) -> None:
        """Free memory from `allocate`, after the work now in `stream`."""

    @property
    def is_device_accessible(self) -> bool:
        """Whether kernels can reach the memory."""

    @property
    def is_host_accessible(self) -> bool:
        """Whether the CPU can reach the memory."""

    @property
    def is_managed(self) -> bool:
        """Whether the memory is CUDA managed memory."""

    @property
    def device_id(self) -> int:
        """The device that the memory is on, or -1."""

    def _export(self, buffer: Buffer) -> IPCBufferDescriptor: ...
    def _import(self, descriptor: IPCBufferDescriptor, stream: IsStreamType) -> Buffer: ...

class Deallocation:
    """The release of a Handle whose memory goes back through `MemoryResource.deallocate`."""

    def __call__(self, ptr: int) -> None: ...

class Buffer:
    """A range of memory. It is freed by `close`, or when the last reference goes."""

    _h: Final[Handle]

    def __init__(self, *args: object, **kwargs: object) -> None: ...
    @staticmethod
    def from_handle(
        ptr: DevicePointerType,
        size: int,
        mr: MemoryResource | None = None,
        owner: object | None = None,
        *,
        stream: IsStreamType | None = None,
    ) -> Buffer:
        """Wrap memory that is already allocated.

        With `mr`, the buffer owns it, and calls ``mr.deallocate`` with `stream`. With `owner`,
        the buffer keeps that object alive. With neither, the caller keeps the memory valid.
        """

    @classmethod
    def from_ipc_descriptor(
        cls: builtins.type,
        mr: MemoryResource,
        ipc_descriptor: IPCBufferDescriptor,
        *,
        stream: IsStreamType,
    ) -> Buffer:
        """Map a buffer of another process, to be released on `stream`.

        `mr` is this process's mapping of the exporter's pool, or a `VirtualMemoryResource` with
        the exporter's handle type. Take descriptors only from processes that you trust.
        """

    @property
    def ipc_descriptor(self) -> IPCBufferDescriptor:
        """What another process passes to `from_ipc_descriptor`."""

    @property
    def is_mapped(self) -> bool:
        """Whether the memory was imported from another process."""

    def __reduce__(self) -> tuple[Any, ...]: ...
    def close(self, stream: IsStreamType | None = None) -> None:
        """Free the memory after the work now in `stream`, by default the one it was made on."""

    def set_deallocation_stream(self, stream: IsStreamType) -> None:
        """Choose the stream that orders the release, without closing the buffer."""

    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...
    def copy_to(
        self, dst: Any | None = None, *, stream: IsStreamType, options: CopyOptions | None = None
    ) -> Any:
        """Copy into `dst`, of the same size, and return it.

        `dst` is a Buffer or a contiguous host array. By default it is a new buffer from the
        same resource. `options` cannot go with the legacy default stream or a capture.
        """

    def copy_from(
        self, src: Any, *, stream: IsStreamType, options: CopyOptions | None = None
    ) -> None:
        """Copy from `src`: a Buffer or a contiguous host array of the same size."""

    def fill(self, value: Any, *, stream: IsStreamType) -> None:
        """Repeat a pattern: an int from 0 to 255, or 1, 2 or 4 bytes such as a NumPy scalar."""

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Export as int8. The consumer's stream waits for the one that the buffer was made on."""

    def __dlpack_device__(self) -> tuple[int, int]: ...
    @property
    def handle(self) -> int:
        """The address; 0 once closed."""

    @property
    def size(self) -> int:
        """The size in bytes; 0 once closed."""

    @property
    def is_closed(self) -> bool:
        """Whether `close` was called."""

    @property
    def memory_resource(self) -> MemoryResource | None:
        """The resource that the memory goes back to, if any."""

    @property
    def owner(self) -> object:
        """The object that was given to `from_handle` to keep alive, if any."""

    @property
    def device_id(self) -> int:
        """The device that the memory is on, or -1."""

    @property
    def is_device_accessible(self) -> bool:
        """Whether kernels can reach the memory."""

    @property
    def is_host_accessible(self) -> bool:
        """Whether the CPU can reach the memory."""

    @property
    def is_managed(self) -> bool:
        """Whether the memory is CUDA managed memory."""

    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def __repr__(self) -> str: ...

class HostMemory:
    """Holds an object's buffer, so that it can be neither freed nor resized."""

    def __init__(self, source: object) -> None: ...

def as_size(size: object) -> int:
    """Return a count of bytes."""

def wrap_memory(kind: type, handle: Handle, size: int, resource: object) -> Buffer:
    """Return a Buffer, or the subclass `kind`, that holds `handle`."""

def adopt_memory(
    kind: type[Buffer],
    ptr: DevicePointerType,
    size: int,
    mr: MemoryResource | None,
    owner: object,
    stream: IsStreamType | None,
    deallocator: object | None = None,
) -> Buffer:
    """Do the work of `from_handle`. The `deallocate` of `deallocator` replaces that of `mr`."""

def disown(memory: Handle) -> None:
    """Make an adopted allocation's Handle forget to free it."""

def captures(stream: Handle) -> bool:
    """Say whether work on the stream goes into a graph."""

def anchor(buffer: Buffer) -> object:
    """Return an object that keeps the memory valid."""

def free_on(memory: Handle, stream: Handle) -> int:
    """Make `stream` order the release of `memory`."""

def as_pattern(value: object) -> bytes:
    """Return the 1, 2 or 4 bytes that a fill repeats."""

def extent_of(
    memory: Any, what: str, written: bool, refusal: type[ValueError] = ValueError
) -> tuple[int, int, object]:
    """Return the address and size of a Buffer or host array, and what keeps it valid."""

def hold_for_batch(stream: Handle, anchors: list[object]) -> None:
    """Keep others' memory until a batch has run. It may use even pageable memory that late."""

def hold_for_copy(
    stream: Handle, target: int, held_target: object, source: int, held_source: object
) -> int:
    """Keep both sides of a copy that has just been queued, for as long as it needs them."""
