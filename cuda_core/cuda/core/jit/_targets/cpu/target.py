"""The Target of the host. It has one device, and all work is done at once."""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import os
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from cuda.core.jit import config
from cuda.core.jit._compiler import Compiled
from cuda.core.jit._runtime import storage
from cuda.core.jit._runtime.storage import Memory, Strided, host_view
from cuda.core.jit._targets.cuda.releases import OLDEST_ARCH, nvrtc_version
from cuda.core.jit._targets.linking import Input
from cuda.core.jit._targets.nrt.heap import Heap, heap_handle
from cuda.core.jit._targets.options import JitOptions
from cuda.core.jit._targets.protocol import Allocation, Executable

_HOST = (1, 0)  # As DLPack names it.
_ALIGNMENT = 256  # What the driver gives.
_HEAP_THREADS, _HEAP_BYTES = 1024, 256 * 2**20
# What the CPU target keeps to and can do. Its other attributes, for features it lacks, are 0.
_ATTRIBUTES = {
    "MAX_THREADS_PER_BLOCK": 1024,
    "MAX_BLOCK_DIM_X": 1024,
    "MAX_BLOCK_DIM_Y": 1024,
    "MAX_BLOCK_DIM_Z": 64,
    "MAX_GRID_DIM_X": 2**31 - 1,
    "MAX_GRID_DIM_Y": 65535,
    "MAX_GRID_DIM_Z": 65535,
    "MAX_SHARED_MEMORY_PER_BLOCK": 48 * 1024,
    "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": 64 * 1024,
    "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR": 64 * 1024,
    "MAX_REGISTERS_PER_BLOCK": 65536,
    "MAX_THREADS_PER_MULTIPROCESSOR": 1024,
    "MULTIPROCESSOR_COUNT": 1,
    "TOTAL_CONSTANT_MEMORY": 65536,
    "WARP_SIZE": 32,
    "COMPUTE_CAPABILITY_MAJOR": 7,
    "COMPUTE_CAPABILITY_MINOR": 5,
    "MAX_REGISTERS_PER_MULTIPROCESSOR": 65536,
    "MAX_BLOCKS_PER_MULTIPROCESSOR": 16,
    "COOPERATIVE_LAUNCH": 1,
    "CAN_MAP_HOST_MEMORY": 1,
    "MANAGED_MEMORY": 1,
    "UNIFIED_ADDRESSING": 1,
    "CONCURRENT_MANAGED_ACCESS": 1,
    "HOST_REGISTER_SUPPORTED": 1,
    "ASYNC_ENGINE_COUNT": 1,
    "MAX_PITCH": 2**31 - 1,
    "TEXTURE_ALIGNMENT": _ALIGNMENT,
    # These limit nothing here. They are nominal, because programs divide by them.
    "CLOCK_RATE": 10**6,
    "MEMORY_CLOCK_RATE": 10**6,
    "GLOBAL_MEMORY_BUS_WIDTH": 64,
    "L2_CACHE_SIZE": 2**20,
    "SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO": 2,
}


class _Event:
    """Stands for a `cuda.core.Event`."""

    handle, is_done = 0, True

    def __init__(self, timing: bool) -> None:
        self.timing = timing
        self.time: float | None = None

    def sync(self) -> None:
        pass

    def __sub__(self, start: _Event) -> float:
        if start.time is None or self.time is None or not (start.timing and self.timing):
            raise RuntimeError("Both events must have timing enabled, and must be recorded")
        return 1000 * (self.time - start.time)


class _HostHeap(Heap):
    def __init__(self, device: int, setting: int | None) -> None:
        super().__init__(setting, _HEAP_THREADS, _HEAP_BYTES)

    def _reserve(self, size: int) -> int:
        self.pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        return ctypes.addressof(ctypes.c_char.from_buffer(self.pages))

    def _write(self, data: bytes) -> None:
        self.pages[: len(data)] = data

    def _wait(self, may_be_capturing: bool) -> None:
        """A launch has ended by the time that it returns."""

    def _read(self, size: int) -> bytes:
        return self.pages[:size]


class CpuTarget:
    """See `Target`."""

    any_device = storage.CPU_TARGET
    can_check = True

    scope = using = contextlib.nullcontext
    event = _Event
    cuda_version = staticmethod(nvrtc_version)

    def device_count(self) -> int:
        return 1

    def current_device(self) -> int:
        return 0

    def device(self, device_id: int) -> None:
        return None

    def select(self, device_id: int) -> None:
        pass

    def synchronize(self, device_id: int) -> None:
        pass

    def device_name(self, device_id: int) -> str:
        return "CPU target"

    def uuid(self, device_id: int) -> str:
        return "CPU"

    def device_attribute(self, device_id: int, name: str) -> int:
        return _ATTRIBUTES.get(name, 0)

    def context_address(self, device_id: int) -> int:
        return 0

    def trim(self, device_id: int) -> None:
        pass

    def memory_info(self, device_id: int) -> tuple[int, int]:
        page = os.sysconf("SC_PAGE_SIZE")
        return os.sysconf("SC_AVPHYS_PAGES") * page, os.sysconf("SC_PHYS_PAGES") * page

    def set_profiling(self, is_on: bool) -> None:
        pass

    def stream(self, which: str | int) -> None:
        return None

    def check_stream(self, stream: Any) -> None:
        is_default = stream is None or (isinstance(stream, int) and stream == 0)
        if not is_default and not hasattr(stream, "__cuda_stream__"):
            raise TypeError(f"expected a stream or 0, got {stream!r}")

    def stream_address(self, stream: Any) -> int:
        return 0

    def describe_stream(self, stream: Any) -> str:
        return "<Stream of the CPU target>"

    def wait_for_stream(self, stream: Any) -> None:
        pass

    def call_after(self, stream: Any, function: Callable[[], object]) -> None:
        function()

    def is_capturing(self, stream: Any) -> bool:
        return False

    def record_event(self, event: _Event, stream: Any) -> None:
        self.check_stream(stream)
        event.time = time.perf_counter()

    def wait_for_event(self, event: _Event, stream: Any) -> None:
        self.check_stream(stream)

    def allocate(self, size: int, stream: Any) -> Allocation:
        self.check_stream(stream)
        block = np.empty(size + _ALIGNMENT, np.uint8)
        if config.CHECK:
            from cuda.core.jit._targets.cpu.checker.library import poison  # Few programs need it.

            poison(block)
        return Memory(block, _HOST), block.ctypes.data + -block.ctypes.data % _ALIGNMENT

    def foreign_memory(self, owner: object, device_id: int) -> Memory:
        return Memory(owner, _HOST)

    def sharing(self) -> Any:
        from cuda.core.jit._targets.cpu import sharing

        return sharing

    def allocate_host(self, size: int, resource: Any, dl_device: tuple[int, int]) -> Allocation:
        return self.allocate(size, None)

    def image(self, options: Any, is_mipmapped: bool, stream: Any) -> Any:
        from cuda.core.jit._targets.cpu.textures import HostImage

        return HostImage(options)

    def allocate_record(self, device: int, size: int) -> Allocation:
        return self.allocate(size, None)

    def register(self, array: np.ndarray) -> AbstractContextManager[Allocation]:
        return contextlib.nullcontext((Memory(array, _HOST), array.ctypes.data))

    def adopt(self, array: Strided, obj: object, interface: Any, is_brief: bool) -> None:
        storage.adopt_from_host(array, obj, interface)

    def from_host_dlpack(self, obj: Any, wrap: Callable[[Any], Strided], dtype: Any) -> Any:
        return wrap(obj)

    def transfer(self, array: Strided, other: Any, inward: bool, stream: Any) -> None:
        self.check_stream(stream)
        here, end = array._bounds
        there = other._bounds[0] if isinstance(other, Strided) else other.ctypes.data
        target, source = (here, there) if inward else (there, here)
        ctypes.memmove(target, source, end - here)

    def copy_strided(self, target: Strided, source: Strided, stream: Any) -> None:
        self.check_stream(stream)
        host_view(target)[...] = host_view(source)

    def finish(self, array: Strided, stream: Any) -> None:
        pass

    def lend_on(self, array: Strided, stream: Any) -> None:
        return None

    def bound_stream(self, array: Strided, stream: Any) -> Any:
        return stream

    def arch(self) -> str:
        return OLDEST_ARCH

    def architecture(self) -> tuple[int, int] | None:
        return None

    def would_start(self) -> bool:
        return False

    def devices_to_build_for(self, may_start: bool) -> list[int]:
        return []

    def executable(
        self, compiled: Compiled, inputs: Sequence[Input], options: JitOptions
    ) -> Executable:
        from cuda.core.jit._targets.cpu.executable import CpuExecutable  # It loads the toolchain.

        return CpuExecutable(compiled, inputs, options)

    def load_all(self, executables: Sequence[Executable], device: int) -> None:
        pass

    def map_encoder(self) -> int:
        return 0

    def heap(self, device: int) -> int:
        return heap_handle(device, _HostHeap)
