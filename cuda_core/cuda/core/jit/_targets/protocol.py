"""What the rest of the JIT asks of the place where kernels run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

from cuda import core
from cuda.core.jit._compiler import Compiled
from cuda.core.jit._runtime.storage import Memory, Strided
from cuda.core.jit._targets.linking import Input
from cuda.core.jit._targets.options import JitOptions

#: Memory, and the address at which kernels reach it.
Allocation = tuple[Memory, int]


class Executable(Protocol):
    """One compiled kernel on one target. Its machine code is built when it is first needed."""

    def load(self, device: int) -> Any:
        """Return a Kernel, or a host function of (grid, block, shared bytes, parameter block).

        If the kernel has clusters, that grid counts them.
        """

    def stack_room(self, device: int) -> Callable[[], int]:
        """Return what gives each launch its room for recursion."""

    def kernel(self) -> core.Kernel:
        """Return the Kernel for the current device."""

    def attribute(self, name: str) -> int:
        """Return a figure, by its name in `Kernel.attributes`."""

    def best_block(self, shared: int) -> int:
        """Return the block size that fills the device best, with that much dynamic memory."""

    def max_cooperative_blocks(self, threads: int, shared: int) -> int:
        """Return the most blocks that a launch which synchronises the grid can have."""

    def measure(self, block_size: int | None, shared: int) -> dict[str, Any]:
        """Return the fields of a Report that only a device can give."""


class Sharing(Protocol):
    """Memory that other processes can open. All of it is on the current device."""

    def allocate(self, size: int) -> Allocation:
        """Return memory that `export` takes."""

    def export(self, memory: Memory, address: int) -> tuple[bytes, int]:
        """Return the 64 bytes that name an allocation, and the offset of an address in it."""

    def open(self, raw: bytes) -> tuple[Any, int, int]:
        """Map another process's allocation. Return what keeps it mapped, its address and size."""

    def can_reach(self, device: int, peer: int) -> bool:
        """Say whether one device can map the memory of another."""


class Image(Protocol):
    """The memory of textures and surfaces, in the target's own layout."""

    dl_device: tuple[int, int]

    def copy(self, level: int, dense: Strided, inward: bool, stream: int | None) -> None:
        """Copy a mip level from or to an array in C order, on the stream at that address."""

    def surface(self) -> tuple[int, object]:
        """Return what a kernel is given to read and write it, and what keeps that valid."""

    def texture(self, sampling: Any) -> tuple[int, object]:
        """The same, to sample it with complete `TextureObjectOptions`."""


class Target(Protocol):
    """Devices, streams, memory and code. A ``stream`` is what a user's ``stream=`` may be."""

    #: The `Memory.device` of a launch, until one of its arrays names a device.
    any_device: int
    #: Whether it runs kernels that have the checker's probes.
    can_check: bool

    # Devices, by the numbers that users know.

    def device_count(self) -> int:
        """Return the number of visible devices."""

    def current_device(self) -> int:
        """Return this thread's device. If it has none, the first becomes current."""

    def device(self, device_id: int) -> core.Device | None:
        """Return the object model's device, if there is one."""

    def select(self, device_id: int) -> None:
        """Make a device current on this thread."""

    def scope(self, device_id: int) -> Any:
        """Return a context manager with no state of its own, in which a device is current."""

    def synchronize(self, device_id: int) -> None:
        """Wait for all the work on a device."""

    def device_name(self, device_id: int) -> str:
        """Return the product name."""

    def uuid(self, device_id: int) -> str:
        """Return the identifier that nvidia-smi shows."""

    def device_attribute(self, device_id: int, name: str) -> int:
        """Return a ``CU_DEVICE_ATTRIBUTE_``, by the rest of its name."""

    def context_address(self, device_id: int) -> int:
        """Return the address of the ``CUcontext``, or 0."""

    def trim(self, device_id: int) -> None:
        """Give back the memory that no array uses."""

    def memory_info(self, device_id: int) -> tuple[int, int]:
        """Return the free and the total bytes."""

    def cuda_version(self) -> tuple[int, int]:
        """Return the (major, minor) of the CUDA that it supports."""

    def set_profiling(self, is_on: bool) -> None:
        """Tell a profiler to begin, or to pause."""

    # Streams and events.

    def stream(self, which: str | int) -> core.Stream | None:
        """Return the "new", "default", "legacy" or "per_thread" stream, or that at an address."""

    def check_stream(self, stream: Any) -> None:
        """Refuse what is no stream."""

    def stream_address(self, stream: core.Stream) -> int:
        """Return the address of the ``CUstream``, or 0."""

    def describe_stream(self, stream: core.Stream) -> str:
        """Return the stream's ``repr``."""

    def wait_for_stream(self, stream: core.Stream) -> None:
        """Wait on the host for the stream's work."""

    def call_after(self, stream: core.Stream, function: Callable[[], object]) -> None:
        """Call a function once the stream's work so far is done."""

    def is_capturing(self, stream: Any) -> bool:
        """Say whether work on the stream goes into a graph."""

    def event(self, timing: bool) -> Any:
        """Return what has a core Event's ``handle``, ``is_done``, ``sync`` and subtraction."""

    def record_event(self, event: Any, stream: Any) -> None:
        """Mark the work that is now in the stream."""

    def wait_for_event(self, event: Any, stream: Any) -> None:
        """Make later work in the stream wait for the event."""

    # Memory. From here on, a device is as `Memory.device` numbers it.

    def using(self, device: int) -> AbstractContextManager[object]:
        """Return a context manager in which allocations go to a device."""

    def allocate(self, size: int, stream: Any) -> Allocation:
        """Return memory for a device array."""

    def foreign_memory(self, owner: object, device_id: int) -> Memory:
        """Return the record of some memory that `owner` keeps alive on a device."""

    def sharing(self) -> Sharing:
        """Return the functions that share memory between processes."""

    def allocate_host(
        self, size: int, resource: core.MemoryResource, dl_device: tuple[int, int]
    ) -> Allocation:
        """Return memory that host and kernels both reach. A GPU takes it from `resource`."""

    def image(self, options: Any, is_mipmapped: bool, stream: Any) -> Image:
        """Return memory for textures and surfaces, as `MipmappedArrayOptions` describe it."""

    def allocate_record(self, device: int, size: int) -> tuple[Any, int]:
        """Return the owner and the address of host memory for the exceptions of kernels."""

    def register(self, array: np.ndarray) -> AbstractContextManager[Allocation]:
        """Return a context manager in which kernels reach a contiguous host array."""

    def adopt(self, array: Strided, obj: object, interface: Any, is_brief: bool) -> None:
        """Lay a new array out over another library's `obj`, or an `interface` that it owns."""

    def from_host_dlpack(self, obj: Any, wrap: Callable[[Any], Strided], dtype: Any) -> Any:
        """Return host memory that has only DLPack: wrapped if kernels reach it, else NumPy's."""

    def transfer(self, array: Strided, other: Any, inward: bool, stream: Any, /) -> None:
        """Copy the bytes of a dense array from or to a dense host or device array of its size."""

    def copy_strided(self, target: Any, source: Any, stream: Any, /) -> None:
        """Copy between device arrays of one shape and dtype, which do not overlap."""

    def finish(self, array: Strided, stream: Any, /) -> None:
        """Wait on the host for the stream, and for every stream that writes to the array."""

    def lend_on(self, array: Strided, stream: Any, /) -> int | None:
        """Make an array ready for another library on a stream, and return the stream's address."""

    def bound_stream(self, array: Strided, stream: Any, /) -> Any:
        """Return the stream that an array was bound to, or 0 if its owner may have destroyed it."""

    # Code.

    def arch(self) -> str:
        """Return the architecture for which PTX and figures are given, such as "sm_90"."""

    def architecture(self) -> tuple[int, int] | None:
        """Return the compute capability by which kernels choose their code; None for no GPU."""

    def would_start(self) -> bool:
        """Say whether a question about the current device would start the driver."""

    def devices_to_build_for(self, may_start: bool) -> list[int]:
        """Return the devices for which code is built before a launch asks for it."""

    def load_all(self, executables: Sequence[Executable], device: int) -> None:
        """Build kernels before their launches, if together is faster than one by one."""

    def executable(
        self, compiled: Compiled, inputs: Sequence[Input], options: JitOptions
    ) -> Executable:
        """Return a kernel with what it links."""

    def map_encoder(self) -> int:
        """Return the address of ``cuTensorMapEncodeTiled``, or 0 for maps that the host reads."""

    def heap(self, device: int) -> int:
        """Return what a kernel that allocates is given."""
