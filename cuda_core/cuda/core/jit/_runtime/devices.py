"""Devices and contexts, with numba's names. The CPU target has one device, which is the host."""

from __future__ import annotations

import contextlib
import functools
import operator
import os
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from cuda import core
from cuda.core._utils.cuda_utils import handle_return
from cuda.core.jit import config
from cuda.core.jit._runtime import faults, streams
from cuda.core.jit._runtime.ordering import SetUp, active_context

# What the CPU target keeps to and can do. Its other attributes are 0.
_CPU_ATTRIBUTES = {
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
}
_OLD_NAMES = {"MAX_THREADS_PER_MULTI_PROCESSOR": "MAX_THREADS_PER_MULTIPROCESSOR"}


def _driver() -> Any:
    from cuda.bindings import driver

    return driver


def call_driver(name: str, *args: Any) -> Any:
    """Call a driver function in the current context, which is made if there is none."""
    with SetUp():
        return handle_return(getattr(_driver(), name)(*args))


class MemoryInfo(NamedTuple):
    """A device's memory, in bytes."""

    free: int
    total: int


class _Name(str):
    """Most releases of numba give a device's name as bytes, so programs decode it."""

    def decode(self, *args: object, **kwargs: object) -> str:
        return str(self)


class Device:
    """A GPU. Each ``CU_DEVICE_ATTRIBUTE_`` is an attribute, such as ``MAX_THREADS_PER_BLOCK``.

    ``with device:`` makes it current for the block.
    """

    supports_float16 = True
    supports_bfloat16 = supports_fp8 = False  # In kernels. Arrays can hold them.

    def __init__(self, device_id: int) -> None:
        self.id = device_id
        self._core = None if config.target == "cpu" else core.Device(device_id)

    @property
    def _device(self) -> Device:
        """numba's ``gpus[i]`` is a wrapper, and programs reach the device under this name."""
        return self

    @property
    def name(self) -> str:
        """The product name."""
        return _Name("CPU target" if self._core is None else self._core.name)

    @property
    def uuid(self) -> str:
        """The identifier that nvidia-smi shows."""
        return "CPU" if self._core is None else f"GPU-{self._core.uuid}"

    @property
    def compute_capability(self) -> tuple[int, int]:
        """The architecture's (major, minor)."""
        return self.COMPUTE_CAPABILITY_MAJOR, self.COMPUTE_CAPABILITY_MINOR

    def __getattr__(self, name: str) -> int:
        name = _OLD_NAMES.get(name, name)
        attribute = getattr(_driver().CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}", None)
        if attribute is None:
            raise AttributeError(f"this device has no attribute {name!r}")
        if self._core is None:
            return _CPU_ATTRIBUTES.get(name, 0)
        return handle_return(_driver().cuDeviceGetAttribute(attribute, self.id))

    def get_primary_context(self) -> Context:
        """Return the device's context."""
        return Context(self)

    def reset(self) -> None:
        """Wait for the device, and give back the memory that no array uses. Arrays stay valid."""
        Context(self).reset()

    def __enter__(self) -> Context:
        if self._core is not None:
            core.Device(self.id).__enter__()
        return Context(self)

    def __exit__(self, *exception: object) -> None:
        if self._core is not None:
            core.Device(self.id).__exit__(*exception)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and (self.id, self._core) == (other.id, other._core)

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<CUDA device {self.id} {self.name!r}>"


class Context:
    """A device's context. Get one from `current_context`."""

    def __init__(self, device: Device) -> None:
        self.device = device

    @property
    def deallocations(self) -> SimpleNamespace:
        """Its ``clear()`` gives the memory that no array uses back to the driver."""
        return SimpleNamespace(clear=self.reset)

    @property
    def memory_manager(self) -> Context:
        """The context itself, which has `deallocations`, `get_memory_info` and `reset`."""
        return self

    @property
    def handle(self) -> streams.Address:
        """The address of the ``CUcontext``."""
        if self.device._core is None:
            return streams.Address(0)
        with self.device:
            return streams.Address(core.Device().context.handle)

    def _trim(self) -> None:
        if self.device._core is not None:
            pool = core.Device(self.device.id).memory_resource
            if isinstance(pool, core.DeviceMemoryResource):
                pool.trim()

    def synchronize(self) -> None:
        """Wait for all the work on the device, and raise what a kernel has raised."""
        if self.device._core is not None:
            core.Device(self.device.id).sync()
        faults.deliver()

    def reset(self) -> None:
        """Wait for the device, and give back the memory that no array uses. Arrays stay valid."""
        self.synchronize()
        self._trim()

    def get_memory_info(self) -> MemoryInfo:
        """Return the free and the total memory."""
        if self.device._core is None:
            pages = os.sysconf("SC_AVPHYS_PAGES"), os.sysconf("SC_PHYS_PAGES")
            return MemoryInfo(*(count * os.sysconf("SC_PAGE_SIZE") for count in pages))
        with self.device:
            self._trim()
            return MemoryInfo(*call_driver("cuMemGetInfo"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Context) and self.device == other.device

    def __hash__(self) -> int:
        return hash(self.device)

    def __repr__(self) -> str:
        return f"<CUDA context of device {self.device.id}>"


class _Devices(Sequence[Device]):
    """The visible devices. ``with gpus[i]:`` makes one current."""

    def __len__(self) -> int:
        return 1 if config.target == "cpu" else len(core.Device.get_all_devices())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no device {index}: there are {len(self)}")
        return Device(operator.index(index) % len(self))

    @property
    def lst(self) -> list[Device]:
        """The same, as a list."""
        return list(self)

    @property
    def current(self) -> Device:
        """The current device."""
        return get_current_device()

    def __str__(self) -> str:
        return ", ".join(map(str, self))


gpus = _Devices()


def list_devices() -> Sequence[Device]:
    """Return the visible devices."""
    return gpus


def is_available() -> bool:
    """Say whether kernels can run: there is a GPU, or the target is the CPU."""
    try:
        return len(gpus) > 0
    except core.CUDAError:
        return False


def get_current_device() -> Device:
    """Return this thread's device. If it has none, the first becomes current."""
    return Device(0 if config.target == "cpu" else active_context().device)


def select_device(device_id: int) -> Device:
    """Make a device current on this thread, and return it."""
    device = gpus[operator.index(device_id)]
    if device._core is not None:
        device._core.set_current()
    return device


def current_context(devnum: int | None = None) -> Context:
    """Return the context of the current device, after making `devnum` current if it is given."""
    return Context(get_current_device() if devnum is None else select_device(devnum))


def synchronize() -> None:
    """Wait for all the work on the current device, and raise what a kernel has raised."""
    current_context().synchronize()


def close() -> None:
    """Wait for the device, and give back the memory that no array uses. Arrays stay valid."""
    current_context().reset()


def require_context(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a function so that a context is current when it runs."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        current_context()
        return function(*args, **kwargs)

    return call


def defer_cleanup() -> contextlib.AbstractContextManager[None]:
    """Return a context manager that does nothing: freeing a device array never makes work wait."""
    return contextlib.nullcontext()
