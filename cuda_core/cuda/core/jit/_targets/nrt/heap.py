"""The heaps that kernels allocate from: one for each device, made when it is first needed."""

from __future__ import annotations

import abc
import operator
import struct
import threading
from collections.abc import Callable
from typing import NamedTuple

from cuda.core.jit import config

#: ``struct Heap`` of runtime.cu: bitmap words, threads, address of the units, allocations, frees.
_HEADER = struct.Struct("<5Q24x")
_BYTES_A_WORD = 64 * 64


class AllocationStats(NamedTuple):
    """Counts of arrays. numba counts the owners (``mi_``) apart; here they are the same."""

    alloc: int
    free: int
    mi_alloc: int
    mi_free: int


class Heap(abc.ABC):
    """The header, then the bitmap, then the units. A target supplies the memory."""

    def __init__(self, setting: int | None, threads: int, default_size: int) -> None:
        self.setting, size = setting, setting or default_size
        words = -(-size // _BYTES_A_WORD)
        start = -(-(_HEADER.size + 8 * words) // _BYTES_A_WORD) * _BYTES_A_WORD
        try:
            self.address = self._reserve(start + words * _BYTES_A_WORD)
        except (MemoryError, OSError) as error:
            raise MemoryError(
                f"there is no room for an NRT heap of {size} bytes: lower config.CUDA_NRT_HEAP_SIZE"
            ) from error
        self._write(_HEADER.pack(words, threads, self.address + start, 0, 0) + bytes(8 * words))

    @abc.abstractmethod
    def _reserve(self, size: int) -> int:
        """Allocate the heap's memory, and return its address."""

    @abc.abstractmethod
    def _write(self, data: bytes) -> None:
        """Store the first bytes."""

    @abc.abstractmethod
    def _read(self, size: int) -> bytes:
        """Return the first bytes."""

    @abc.abstractmethod
    def _wait(self, may_be_capturing: bool) -> None:
        """Wait for the kernels that may be using the heap."""

    def counts(self, may_be_capturing: bool = False) -> tuple[int, ...]:
        """Wait for the device, and return the numbers of allocations and of frees."""
        self._wait(may_be_capturing)
        return _HEADER.unpack(self._read(_HEADER.size))[3:]


class _Handle(int):
    """Whoever holds it, such as a captured graph, keeps its heap alive."""

    heap: Heap


_lock = threading.Lock()
_heaps: dict[int, Heap] = {}
_earlier = [0, 0]  # the counts of heaps that have been replaced


def heap_handle(device: int, make: Callable[[int, int | None], Heap]) -> int:
    """Return what a kernel that allocates is given. `make` takes the device and the size."""
    setting = config.CUDA_NRT_HEAP_SIZE
    heap = _heaps.get(device)
    if heap is None or heap.setting != setting:
        with _lock:
            if device in _heaps and _heaps[device].setting != setting:
                last = _heaps[device].counts(may_be_capturing=True)
                _earlier[:] = map(operator.add, _earlier, last)
                del _heaps[device]
            heap = _heaps[device] = _heaps.get(device) or make(device, setting)
    handle = _Handle(heap.address | config.CUDA_NRT_STATS)
    handle.heap = heap
    return handle


class _Runtime:
    """What can be asked of NRT, under the names that numba's ``rtsys`` has."""

    def initialize(self) -> None:
        """Do nothing: a device's heap is made by the first launch that needs it."""

    def get_allocation_stats(self, stream: object = None) -> AllocationStats:
        """Wait for running kernels, and count the arrays that all have allocated and freed.

        Only launches made while ``config.CUDA_NRT_STATS`` is on are counted.
        """
        if not self.memsys_stats_enabled():
            raise RuntimeError("NRT is not counting: set config.CUDA_NRT_STATS = True, then launch")
        with _lock:
            rows = [_earlier, *(heap.counts() for heap in _heaps.values())]
        allocations, frees = map(sum, zip(*rows, strict=True))
        return AllocationStats(allocations, frees, allocations, frees)

    def memsys_stats_enabled(self, stream: object = None) -> bool:
        """Return ``config.CUDA_NRT_STATS``."""
        return config.CUDA_NRT_STATS

    def memsys_enable_stats(self, stream: object = None) -> None:
        """Turn ``config.CUDA_NRT_STATS`` on."""
        config.CUDA_NRT_STATS = True

    def memsys_disable_stats(self, stream: object = None) -> None:
        """Turn ``config.CUDA_NRT_STATS`` off."""
        config.CUDA_NRT_STATS = False


rtsys = _Runtime()
