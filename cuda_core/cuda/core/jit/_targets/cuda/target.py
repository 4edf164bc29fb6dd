"""The Target of NVIDIA's GPUs, on the object model."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from cuda import core
from cuda.core.jit._compiler import Compiled
from cuda.core.jit._runtime import ordering, storage, transfer
from cuda.core.jit._runtime.ordering import SetUp, active_context, wait_for_device
from cuda.core.jit._runtime.storage import Memory, Strided
from cuda.core.jit._targets.cuda.preloading import preloader
from cuda.core.jit._targets.linking import Input
from cuda.core.jit._targets.nrt.heap import Heap, heap_handle
from cuda.core.jit._targets.options import JitOptions
from cuda.core.jit._targets.protocol import Allocation, Executable
from cuda.core.utils import driver

_FIRST_WITH_MAPS = 12000  # The driver's version.
_PINNED = (3, 0)  # As DLPack names it.
_DLPACK_CUDA = 2
_LAST_DEFAULT_STREAM = 2
_REGISTER_PORTABLE_MAPPED, _REGISTER_READ_ONLY = 3, 8
_PAGES_REFUSED = (1, 304, 800, 801)  # Invalid value, operating system, not permitted or supported.
#: The default size of a heap, for each thread that the device can hold at once.
_HEAP_BYTES_A_THREAD = 2048


def _current_device() -> int:
    """Return this thread's device. The first call starts the driver."""
    return (preloader.during(active_context) if preloader.is_due else active_context()).device


def _new_stream() -> core.Stream:
    with SetUp(_current_device()) as device:
        return core.Device(device).create_stream(options={"nonblocking": False})


_STREAMS: dict[str, Callable[[], core.Stream]] = {
    "new": _new_stream,
    "default": lambda: core.Device().default_stream,
    "legacy": lambda: core.LEGACY_DEFAULT_STREAM,
    "per_thread": lambda: core.PER_THREAD_DEFAULT_STREAM,
}


def _core_stream(stream: Any) -> core.Stream:
    active_context()
    if stream is None or (isinstance(stream, int) and stream == 0):
        return core.Device().default_stream
    return stream if isinstance(stream, core.Stream) else core.Device().create_stream(stream)


def _lock_pages(array: np.ndarray) -> None:
    pages = array.ctypes.data, array.nbytes
    try:
        driver.cuMemHostRegister(*pages, _REGISTER_PORTABLE_MAPPED)
    except core.CUDAError as error:
        # The flag is a last resort: the pages of a read-only view may hold writable arrays too.
        if array.flags.writeable or error.status not in _PAGES_REFUSED:
            raise
        driver.cuMemHostRegister(*pages, _REGISTER_PORTABLE_MAPPED | _REGISTER_READ_ONLY)


def _unlock_pages(address: int) -> None:
    with SetUp():
        try:
            driver.cuCtxSynchronize()
        finally:
            driver.cuMemHostUnregister(address)


class _DeviceHeap(Heap):
    def __init__(self, device: int, setting: int | None) -> None:
        self.device = core.Device(device)
        properties = self.device.properties
        threads = properties.multiprocessor_count * properties.max_threads_per_multiprocessor
        super().__init__(setting, threads, threads * _HEAP_BYTES_A_THREAD)

    def _reserve(self, size: int) -> int:
        # A stream of its own, so that this works while the caller's is being captured.
        self.stream = self.device.create_stream()
        self.buffer = self.device.allocate(size, stream=self.stream)
        return int(self.buffer.handle)

    def _write(self, data: bytes) -> None:
        core.Buffer.from_handle(self.address, len(data)).copy_from(data, stream=self.stream)
        self.stream.sync()

    def _wait(self, may_be_capturing: bool) -> None:
        if may_be_capturing:  # Device.sync() would spoil the capture, but Ctrl-C can end it.
            wait_for_device(self.device.device_id)
        else:
            self.device.sync()

    def _read(self, size: int) -> bytes:
        data = bytearray(size)
        core.Buffer.from_handle(self.address, size).copy_to(data, stream=self.stream)
        self.stream.sync()
        return bytes(data)


class CudaTarget:
    """See `Target`."""

    any_device = storage.ANY_GPU
    can_check = False

    device = scope = core.Device
    using = SetUp
    current_device = staticmethod(_current_device)
    is_capturing = staticmethod(ordering.is_captured)
    adopt = staticmethod(storage.adopt)
    copy_strided = staticmethod(transfer.transfer_strided)
    finish = staticmethod(transfer.finish)
    lend_on = staticmethod(transfer.lend_on)
    bound_stream = staticmethod(transfer.bound_stream)
    transfer = staticmethod(transfer.transfer)

    def device_count(self) -> int:
        return len(preloader.during(core.Device.get_all_devices, makes_context=False))

    def select(self, device_id: int) -> None:
        preloader.during(core.Device(device_id).set_current)

    def synchronize(self, device_id: int) -> None:
        core.Device(device_id).sync()

    def device_name(self, device_id: int) -> str:
        return core.Device(device_id).name

    def uuid(self, device_id: int) -> str:
        return f"GPU-{core.Device(device_id).uuid}"

    def device_attribute(self, device_id: int, name: str) -> int:
        attribute = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return driver.cuDeviceGetAttribute(attribute, device_id)

    def context_address(self, device_id: int) -> int:
        with core.Device(device_id):
            return int(core.Device().context.handle)

    def trim(self, device_id: int) -> None:
        pool = core.Device(device_id).memory_resource
        if isinstance(pool, core.DeviceMemoryResource):
            pool.trim()

    def memory_info(self, device_id: int) -> tuple[int, int]:
        with core.Device(device_id):
            self.trim(device_id)
            with SetUp():
                return driver.cuMemGetInfo()

    def cuda_version(self) -> tuple[int, int]:
        from cuda.bindings.driver import cuDriverGetVersion

        # The checked call would start the driver, so it only reports a failure.
        status, version = cuDriverGetVersion()
        return divmod((driver.cuDriverGetVersion() if status else version) // 10, 100)

    def set_profiling(self, is_on: bool) -> None:
        switch = driver.cuProfilerStart if is_on else driver.cuProfilerStop
        with SetUp():
            switch()

    def stream(self, which: str | int) -> core.Stream:
        return _STREAMS[which]() if isinstance(which, str) else core.Stream.from_handle(which)

    def check_stream(self, stream: Any) -> None:
        ordering.given_stream(stream)

    def stream_address(self, stream: core.Stream) -> int:
        return stream.__cuda_stream__()[1]

    def describe_stream(self, stream: core.Stream) -> str:
        return core.Stream.__repr__(stream)

    def wait_for_stream(self, stream: core.Stream) -> None:
        if self.stream_address(stream) <= _LAST_DEFAULT_STREAM:
            active_context()
        core.Stream.sync(stream)

    def call_after(self, stream: core.Stream, function: Callable[[], object]) -> None:
        core.host_launch(stream, function)

    def event(self, timing: bool) -> core.Event:
        with SetUp() as device:
            return core.Device(device).create_event({"timing_enabled": timing})

    def record_event(self, event: core.Event, stream: Any) -> None:
        _core_stream(stream).record(event)

    def wait_for_event(self, event: core.Event, stream: Any) -> None:
        _core_stream(stream).wait(event)

    def foreign_memory(self, owner: object, device_id: int) -> Memory:
        return Memory(owner, (_DLPACK_CUDA, device_id))

    def sharing(self) -> Any:
        from cuda.core.jit._targets.cuda import sharing

        return sharing

    def allocate(self, size: int, stream: Any) -> Allocation:
        if preloader.is_due:
            if ordering.given_stream(stream) is None:  # A stream may be of another device.
                preloader.during(active_context)
            preloader.cancel()
        return storage.allocate(size, stream)

    def allocate_host(self, size: int, resource: Any, dl_device: tuple[int, int]) -> Allocation:
        with SetUp(_current_device()):
            buffer = resource.allocate(size or 1)
        return Memory(buffer, dl_device), int(buffer.handle)

    def image(self, options: Any, is_mipmapped: bool, stream: Any) -> Any:
        from cuda.core.jit._targets.cuda.textures import GpuImage

        return GpuImage(options, is_mipmapped, stream)

    def allocate_record(self, device: int, size: int) -> tuple[Any, int]:
        with SetUp(device):
            buffer = core.LegacyPinnedMemoryResource().allocate(size)
        return buffer, int(buffer.handle)

    @contextlib.contextmanager
    def register(self, array: np.ndarray) -> Iterator[Allocation]:
        address = array.ctypes.data
        with contextlib.ExitStack() as stack:
            if array.size:
                with SetUp():
                    _lock_pages(array)
                    stack.callback(_unlock_pages, address)
                    address = int(driver.cuMemHostGetDevicePointer(address, 0))
            yield Memory(array, _PINNED), address

    def from_host_dlpack(self, obj: Any, wrap: Callable[[Any], Strided], dtype: Any) -> Any:
        return np.asarray(np.from_dlpack(obj), dtype)

    def arch(self) -> str:
        with SetUp() as device:
            return f"sm_{core.Device(device).arch}"

    def architecture(self) -> tuple[int, int]:
        return divmod(int(self.arch().removeprefix("sm_")), 10)

    def would_start(self) -> bool:
        return ordering.device_in_use() is None

    def devices_to_build_for(self, may_start: bool) -> list[int]:
        device = self.current_device() if may_start else ordering.device_in_use()
        return [] if device is None else [device]

    def executable(
        self, compiled: Compiled, inputs: Sequence[Input], options: JitOptions
    ) -> Executable:
        from cuda.core.jit._targets.cuda.executable import CudaExecutable  # It loads the toolchain.

        return CudaExecutable(compiled, inputs, options)

    def load_all(self, executables: Sequence[Executable], device: int) -> None:
        from concurrent.futures import ThreadPoolExecutor

        if len(executables) == 1:
            executables[0].load(device)
            return
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:  # Compilers free the GIL.
            list(pool.map(lambda executable: executable.load(device), executables))

    def map_encoder(self) -> int:
        return int(driver.cuGetProcAddress(b"cuTensorMapEncodeTiled", _FIRST_WITH_MAPS, 0)[0])

    def heap(self, device: int) -> int:
        with SetUp(device):  # The heap may be made now, in the middle of a capture.
            return heap_handle(device, _DeviceHeap)
