"""The heaps that kernels allocate from: one for each device, made when it is first needed."""

from __future__ import annotations

import ctypes
import mmap
import operator
import struct
import threading
from typing import NamedTuple

from cuda.core import Buffer, Device
from cuda.core.jit import config

#: ``struct Heap`` of runtime.cu: words, threads, address of the units, allocations, frees.
_HEADER = struct.Struct("<5Q24x")
_BYTES_A_WORD = 64 * 64
#: The default size, for each thread that the device can hold at once.
_BYTES_A_THREAD = 2048
_CPU_THREADS = 1024
_CPU_BYTES = 256 * 2**20


class AllocationStats(NamedTuple):
    """Counts of arrays. numba counts the owners (``mi_``) apart; here they are the same."""

    alloc: int
    free: int
    mi_alloc: int
    mi_free: int


class _Heap:
    """The header, then the bitmap, then the units."""

    def __init__(self, device: Device | None, setting: int | None) -> None:
        self.device, self.setting = device, setting
        threads, size = _CPU_THREADS, _CPU_BYTES
        if device is not None:
            properties = device.properties
            threads = properties.multiprocessor_count * properties.max_threads_per_multiprocessor
            size = threads * _BYTES_A_THREAD
        size = setting or size
        words = -(-size // _BYTES_A_WORD)
        start = -(-(_HEADER.size + 8 * words) // _BYTES_A_WORD) * _BYTES_A_WORD
        try:
            self._reserve(start + words * _BYTES_A_WORD)
        except (MemoryError, OSError) as error:
            raise MemoryError(
                f"there is no room for an NRT heap of {size} bytes: lower config.CUDA_NRT_HEAP_SIZE"
            ) from error
        self._write(_HEADER.pack(words, threads, self.address + start, 0, 0) + bytes(8 * words))

    def _reserve(self, size: int) -> None:
        if self.device is None:
            self.pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
            self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.pages))
        else:
            # A stream of its own, so that this works while the caller's is being captured.
            self.stream = self.device.create_stream()
            self.buffer = self.device.allocate(size, stream=self.stream)
            self.address = int(self.buffer.handle)

    def _write(self, data: bytes) -> None:
        if self.device is None:
            self.pages[: len(data)] = data
        else:
            Buffer.from_handle(self.address, len(data)).copy_from(data, stream=self.stream)
            self.stream.sync()

    def counts(self) -> tuple[int, ...]:
        """Wait for the device, and return the numbers of allocations and of frees."""
        header = bytearray(_HEADER.size)
        if self.device is None:
            header[:] = self.pages[: len(header)]
        else:
            self.device.sync()
            Buffer.from_handle(self.address, len(header)).copy_to(header, stream=self.stream)
            self.stream.sync()
        return _HEADER.unpack(header)[3:]


class _Handle(int):
    """Whoever holds it, such as a captured graph, keeps its heap alive."""

    heap: _Heap


_lock = threading.Lock()
_heaps: dict[int | None, _Heap] = {}
_earlier = [0, 0]  # the counts of heaps that have been replaced


def heap_handle(device: Device | None) -> int:
    """Return what a kernel that allocates is given. None stands for the CPU target."""
    key, setting = None if device is None else device.device_id, config.CUDA_NRT_HEAP_SIZE
    heap = _heaps.get(key)
    if heap is None or heap.setting != setting:
        with _lock:
            if key in _heaps and _heaps[key].setting != setting:
                _earlier[:] = map(operator.add, _earlier, _heaps[key].counts())
                del _heaps[key]
            heap = _heaps[key] = _heaps.get(key) or _Heap(device, setting)
    handle = _Handle(heap.address | config.CUDA_NRT_STATS)
    handle.heap = heap
    return handle


class _Runtime:
    """What can be asked of NRT, under the names that numba's ``rtsys`` has."""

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
