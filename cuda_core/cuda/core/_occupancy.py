"""How many blocks and clusters of a kernel fit on a device."""

from __future__ import annotations

import ctypes
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

from cuda.core._context import context_on, device_ordinal
from cuda.core._handle import Scope
from cuda.core._stream import stream_context, stream_handle
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import LimitError, as_whole, is_bindings_object
from cuda.core._utils.cuda_utils import UnsupportedError
from cuda.core.typing import IsStreamType

if TYPE_CHECKING:
    from cuda.core._kernel import Kernel
    from cuda.core._launch.config import LaunchConfig


class MaxPotentialBlockSizeOccupancyResult(NamedTuple):
    """The block size that fills the device best, and the smallest grid that does so."""

    min_grid_size: int
    max_block_size: int


def _count(value: int, what: str, least: int = 1) -> int:
    return as_whole(value, what, least, error=LimitError)


def _bytes(value: int, what: str) -> int:
    """No block fits past the largest int, so a greater size has the same answer."""
    return min(as_whole(value, what, 0, sys.maxsize), 2**31 - 1)


def _access(address: int) -> str:
    """Return what the process may do at an address, such as "r-xp"; "" if it is not mapped."""
    with open("/proc/self/maps", errors="replace") as maps:
        for span, access, _ in (line.split(maxsplit=2) for line in maps):
            low, high = (int(bound, 16) for bound in span.split("-"))
            if low <= address < high:
                return access
    return ""


def _size_function(wrapped: Any) -> Any:
    """Return a ``CUoccupancyB2DSize`` that the driver can call.

    To cuda-bindings, ``_ptr`` is where a function's address is stored. Programs for NVIDIA's
    cuda.core give that address itself.
    """
    if not isinstance(wrapped, cu.CUoccupancyB2DSize):
        raise TypeError(f"expected bytes or a CUoccupancyB2DSize, got {type(wrapped).__name__}")
    address = wrapped.getPtr()
    if _access(address).startswith(("r--", "rw-")):
        address = ctypes.c_size_t.from_address(address).value
    if address and "x" not in _access(address):
        raise ValueError(f"the CUoccupancyB2DSize names {address:#x}, where there is no function")
    return cu.CUoccupancyB2DSize(address)


class KernelOccupancy:
    """Occupancy on the current device. It reflects the kernel's carveout."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    def _function(self, device: int, shared: int) -> Any:
        """Return the kernel as a launch with that much shared memory would find it."""
        try:
            return cu.CUfunction(self._kernel._prepare(device, shared))
        except UnsupportedError:  # No block fits, which the driver will say.
            return cu.CUfunction(self._kernel._prepare(device, 0))

    def _ask(self, question: Any, shared: int, *args: Any) -> Any:
        device = device_ordinal(None)
        with Scope(context_on(device)):
            return question(self._function(device, shared), *args)

    def max_active_blocks_per_multiprocessor(
        self, block_size: int, dynamic_shared_memory_size: int
    ) -> int:
        """Return how many blocks can run at once on one multiprocessor."""
        shared = _bytes(dynamic_shared_memory_size, "dynamic_shared_memory_size")
        threads = _count(block_size, "block_size")
        return self._ask(cu.cuOccupancyMaxActiveBlocksPerMultiprocessor, shared, threads, shared)

    def max_potential_block_size(
        self, dynamic_shared_memory_needed: Any, block_size_limit: int
    ) -> MaxPotentialBlockSizeOccupancyResult:
        """Suggest a block size, up to `block_size_limit` (0 for no limit).

        `dynamic_shared_memory_needed` is a count of bytes, or a ``CUoccupancyB2DSize`` that gives
        it for each block size.
        """
        limit = _count(block_size_limit, "block_size_limit", 0)
        if is_bindings_object(dynamic_shared_memory_needed):
            by_block, shared = _size_function(dynamic_shared_memory_needed), 0
        else:
            by_block = None
            shared = _bytes(dynamic_shared_memory_needed, "dynamic_shared_memory_needed")
        answer = self._ask(cu.cuOccupancyMaxPotentialBlockSize, shared, by_block, shared, limit)
        return MaxPotentialBlockSizeOccupancyResult(*answer)

    def available_dynamic_shared_memory_per_block(
        self, num_blocks_per_multiprocessor: int, block_size: int
    ) -> int:
        """Return the dynamic shared memory that each block can have, if that many are to fit."""
        blocks = _count(num_blocks_per_multiprocessor, "num_blocks_per_multiprocessor")
        threads = _count(block_size, "block_size")
        return self._ask(cu.cuOccupancyAvailableDynamicSMemPerBlock, 0, blocks, threads)

    def _ask_of_launch(self, question: Any, config: LaunchConfig, stream: IsStreamType) -> int:
        queue = stream_handle(stream)
        context = stream_context(queue)
        if not hasattr(type(config), "_to_native"):
            raise TypeError(f"config must be of type LaunchConfig, got {type(config).__name__}")
        native = config._to_native(queue)
        with Scope(context):
            function = self._function(context.device, config.shmem_size)
            return question(function, cu.CUlaunchConfig(_ptr=native.address))

    def max_potential_cluster_size(self, config: LaunchConfig, *, stream: IsStreamType) -> int:
        """Return the largest cluster that can be launched so."""
        return self._ask_of_launch(cu.cuOccupancyMaxPotentialClusterSize, config, stream)

    def max_active_clusters(self, config: LaunchConfig, *, stream: IsStreamType) -> int:
        """Return how many of the config's clusters can run at once on the device."""
        return self._ask_of_launch(cu.cuOccupancyMaxActiveClusters, config, stream)
