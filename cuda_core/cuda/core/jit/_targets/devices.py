"""Devices and contexts, with numba's names."""

from __future__ import annotations

import contextlib
import functools
import importlib
import operator
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from cuda import core
from cuda.core.jit._runtime import faults
from cuda.core.jit._targets import module_callbacks, streams
from cuda.core.jit._targets.pointers import MemoryPointer
from cuda.core.jit._targets.protocol import Allocation, Target
from cuda.core.jit._targets.selection import current_target, refuse_if_disabled, target_behind
from cuda.core.utils import driver

_OLD_NAMES = {"MAX_THREADS_PER_MULTI_PROCESSOR": "MAX_THREADS_PER_MULTIPROCESSOR"}

#: The external memory manager of each context that has one, and those that have been initialised.
_managers: dict[Context, Any] = {}
_initialised: dict[Context, Any] = {}
_manager_class: Callable[..., Any] | None = None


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

    supports_float16 = supports_bfloat16 = supports_fp8 = True

    def __init__(self, device_id: int) -> None:
        self.id = device_id
        self._core = current_target().device(device_id)

    @property
    def _target(self) -> Target:
        return target_behind(self._core)

    @property
    def _device(self) -> Device:
        """numba's ``gpus[i]`` is a wrapper, and programs reach the device under this name."""
        return self

    @property
    def name(self) -> str:
        """The product name."""
        return _Name(self._target.device_name(self.id))

    @property
    def uuid(self) -> str:
        """The identifier that nvidia-smi shows."""
        return self._target.uuid(self.id)

    @property
    def compute_capability(self) -> tuple[int, int]:
        """The architecture's (major, minor)."""
        return self.COMPUTE_CAPABILITY_MAJOR, self.COMPUTE_CAPABILITY_MINOR

    def __getattr__(self, name: str) -> int:
        name = _OLD_NAMES.get(name, name)
        if not hasattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}"):
            raise AttributeError(f"this device has no attribute {name!r}")
        return self._target.device_attribute(self.id, name)

    def get_device_identity(self) -> dict[str, Any]:
        """Return what tells this device from others, in any process."""
        return {"uuid": self.uuid}

    def get_primary_context(self) -> Context:
        """Return the device's context."""
        return Context(self)

    def reset(self) -> None:
        """Wait for the device, and give back the memory that no array uses. Arrays stay valid."""
        Context(self).reset()

    def __enter__(self) -> Context:
        self._target.scope(self.id).__enter__()
        return Context(self)

    def __exit__(self, *exception: object) -> None:
        self._target.scope(self.id).__exit__(*exception)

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
        return SimpleNamespace(clear=self._trim)

    @property
    def memory_manager(self) -> Any:
        """The external manager, which can be set. With none, it is the context itself."""
        if _manager_class is not None and self not in _managers:
            _managers.setdefault(self, _manager_class(context=self))
        manager = _managers.get(self)
        if isinstance(manager, Context | None):
            return self
        if _initialised.get(self) is not manager:
            manager.initialize()
            _initialised[self] = manager
        return manager

    @memory_manager.setter
    def memory_manager(self, manager: Any) -> None:
        if not hasattr(manager, "memalloc"):
            raise TypeError(f"expected a BaseCUDAMemoryManager, got {type(manager).__name__}")
        _managers[self] = manager

    def memalloc(self, bytesize: int) -> Any:
        """Return a MemoryPointer to that many new bytes."""
        if operator.index(bytesize) < 1:
            raise ValueError(f"an allocation has at least one byte, got {bytesize}")
        if (manager := self.memory_manager) is not self:
            return manager.memalloc(bytesize)
        return self._allocate(bytesize)

    def _allocate(self, bytesize: int) -> MemoryPointer:
        with self.device:
            memory, address = self.device._target.sharing().allocate(bytesize)
        return MemoryPointer(self, address, bytesize, memory.owner)

    def get_ipc_handle(self, memory: Any) -> Any:
        """Return the IpcHandle of an array's ``gpu_data``, or of a MemoryPointer."""
        if (manager := self.memory_manager) is not self:
            return manager.get_ipc_handle(memory)
        # It loads on first use, and builds on this module.
        return importlib.import_module(f"{__package__}.ipc").export(memory)

    @property
    def handle(self) -> streams.Address:
        """The address of the ``CUcontext``."""
        return streams.Address(self.device._target.context_address(self.device.id))

    def synchronize(self) -> None:
        """Wait for all the work on the device, and raise what a kernel has raised."""
        self.device._target.synchronize(self.device.id)
        faults.deliver()

    def reset(self) -> None:
        """Wait for the device, and give back the memory that no array uses. Arrays stay valid."""
        self._trim()
        if self.device._core is not None:
            module_callbacks.tear_down_all(self.device.id)
        if (manager := self.memory_manager) is not self:
            manager.reset()
            del _initialised[self]

    def _trim(self) -> None:
        self.synchronize()
        self.device._target.trim(self.device.id)

    def get_active_blocks_per_multiprocessor(self, func: Any, blocksize: int, memsize: int) -> int:
        """Return how many blocks of a loaded function fit, with that much dynamic shared memory."""
        return _occupancy(func).max_active_blocks_per_multiprocessor(blocksize, memsize)

    def get_max_potential_block_size(
        self, func: Any, b2d_func: Any, memsize: int, blocksizelimit: int
    ) -> tuple[int, int]:
        """Return the least grid that fills the device, and the best block size.

        `b2d_func` gives the dynamic shared memory for a block size. Without one it is `memsize`.
        """
        best = _occupancy(func).max_potential_block_size(b2d_func or memsize, blocksizelimit)
        return best.min_grid_size, best.max_block_size

    def get_memory_info(self) -> MemoryInfo:
        """Return the free and the total memory."""
        if (manager := self.memory_manager) is not self:
            return manager.get_memory_info()
        return self._memory_info()

    def _memory_info(self) -> MemoryInfo:
        return MemoryInfo(*self.device._target.memory_info(self.device.id))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Context) and self.device == other.device

    def __hash__(self) -> int:
        return hash(self.device)

    def __repr__(self) -> str:
        return f"<CUDA context of device {self.device.id}>"


def _occupancy(func: Any) -> Any:
    if not isinstance(kernel := getattr(func, "kernel", func), core.Kernel):
        raise TypeError(f"expected a Kernel, or one of kernel.overloads, got {type(func).__name__}")
    return kernel.occupancy


class _Devices(Sequence[Device]):
    """The visible devices. ``with gpus[i]:`` makes one current."""

    def __len__(self) -> int:
        refuse_if_disabled()
        return current_target().device_count()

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
    refuse_if_disabled()
    return Device(current_target().current_device())


def select_device(device_id: int) -> Device:
    """Make a device current on this thread, and return it."""
    device = gpus[operator.index(device_id)]
    device._target.select(device.id)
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
    """Return the external memory manager's context manager of this name, if there is one.

    Otherwise it does nothing: freeing a device array never makes work wait.
    """
    manager = _current_manager()
    return contextlib.nullcontext() if manager is None else manager.defer_cleanup()


def use_manager_class(manager_class: Callable[..., Any]) -> None:
    """Give each context a new memory manager of this class, when it next needs one."""
    global _manager_class
    _manager_class = manager_class
    _managers.clear()


def _current_manager() -> Any:
    if _manager_class is None and not _managers:
        return None
    manager = current_context().memory_manager
    return None if isinstance(manager, Context) else manager


def allocate(target: Target, size: int, stream: Any) -> Allocation:
    """Return memory for a device array, from the external manager if there is one."""
    refuse_if_disabled()
    if size and target is current_target() and (manager := _current_manager()) is not None:
        target.check_stream(stream)
        pointer = manager.memalloc(size)
        if not isinstance(pointer, MemoryPointer) or pointer.size < size:
            raise TypeError(f"memalloc must give a MemoryPointer to {size} bytes, got {pointer!r}")
        return target.foreign_memory(pointer, target.current_device()), pointer.handle
    memory, address = target.allocate(size, stream)
    memory.is_movable = True
    return memory, address
