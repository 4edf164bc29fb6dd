"""numba's interface for external memory managers, such as RMM's."""

from __future__ import annotations

import abc
import contextlib
from typing import Any

from cuda.core.jit._targets import devices, ipc
from cuda.core.jit._targets.pointers import MemoryPointer

_INTERFACE_VERSION = 1


class BaseCUDAMemoryManager(abc.ABC):
    """Supplies the memory of one device's arrays. `set_memory_manager` installs a subclass.

    Pinned, mapped and managed arrays never come from it.
    """

    def __init__(self, *args: Any, context: Any, **kwargs: Any) -> None:
        self.context = context

    @abc.abstractmethod
    def memalloc(self, size: int) -> MemoryPointer:
        """Return `size` bytes on the device, which any stream may use at once."""

    @abc.abstractmethod
    def initialize(self) -> None:
        """Get ready. It is called before the first allocation, and after each reset."""

    @abc.abstractmethod
    def get_memory_info(self) -> devices.MemoryInfo:
        """Return the free and the total bytes."""

    @abc.abstractmethod
    def get_ipc_handle(self, memory: Any) -> ipc.IpcHandle:
        """Return the handle by which another process opens an array's ``gpu_data``."""

    @abc.abstractmethod
    def reset(self) -> None:
        """Give back what is held, since the context is being reset."""

    @abc.abstractmethod
    def defer_cleanup(self) -> contextlib.AbstractContextManager[object]:
        """Return a context manager in which nothing is freed."""

    @property
    @abc.abstractmethod
    def interface_version(self) -> int:
        """The version of this interface that the class was written for, which must be 1."""


class HostOnlyCUDAMemoryManager(BaseCUDAMemoryManager):
    """The usual base of a manager. ``allocations`` is a dict for the subclass to use."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.allocations: dict[Any, Any] = {}
        self.deallocations: list[Any] = []

    def reset(self) -> None:
        """Do nothing: arrays stay valid when a context is reset, so their memory must too."""

    def defer_cleanup(self) -> contextlib.AbstractContextManager[object]:
        """Return a context manager that does nothing."""
        return contextlib.nullcontext()


class GetIpcHandleMixin:
    """Gives ``get_ipc_handle`` to a manager whose memory comes from ``cuMemAlloc``."""

    def get_ipc_handle(self, memory: Any) -> ipc.IpcHandle:
        """Return the handle by which another process opens an array's ``gpu_data``."""
        return ipc.export(memory)


def set_memory_manager(mm_plugin: type[BaseCUDAMemoryManager]) -> None:
    """Take the memory of later device arrays from this class, with one instance for each device."""
    if not isinstance(mm_plugin, type) or not hasattr(mm_plugin, "memalloc"):
        raise TypeError(f"expected a subclass of BaseCUDAMemoryManager, got {mm_plugin!r}")
    if (version := mm_plugin(context=None).interface_version) != _INTERFACE_VERSION:
        raise RuntimeError(
            f"{mm_plugin.__name__} is written for version {version} of the memory manager "
            f"interface, and only {_INTERFACE_VERSION} is supported"
        )
    devices.use_manager_class(mm_plugin)


# Pickles name the public module.
for _public in (
    BaseCUDAMemoryManager,
    HostOnlyCUDAMemoryManager,
    GetIpcHandleMixin,
    set_memory_manager,
):
    _public.__module__ = "cuda.core.jit"
