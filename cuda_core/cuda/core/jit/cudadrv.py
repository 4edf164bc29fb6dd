"""The names that programs reach through ``numba.cuda.cudadrv``: classes, errors and versions."""

import sys
from types import ModuleType, SimpleNamespace
from typing import Any

from cuda.core import CUDAError
from cuda.core.jit import devicearray
from cuda.core.jit._arrays import raw_copies
from cuda.core.jit._targets import diagnostics, ipc, managers, streams
from cuda.core.jit._targets.devices import (
    Context,
    Device,
    MemoryInfo,
    close,
    current_context,
    gpus,
    require_context,
)
from cuda.core.jit._targets.pointers import MemoryPointer

__all__ = ["devicearray", "devices", "driver", "error", "runtime"]


def _submodule(name: str, **names: Any) -> Any:
    """Make a module that ``from cuda.core.jit.cudadrv.NAME import ...`` finds."""
    module = sys.modules[f"{__name__}.{name}"] = ModuleType(f"{__name__}.{name}")
    vars(module).update(names)
    return module


sys.modules[f"{__name__}.devicearray"] = devicearray
devices = _submodule(
    "devices",
    get_context=current_context,
    gpus=gpus,
    require_context=require_context,
    reset=close,
)
driver = _submodule(
    "driver",
    Context=Context,
    Device=Device,
    Event=streams.Event,
    MemoryInfo=MemoryInfo,
    Stream=streams.Stream,
    MemoryPointer=MemoryPointer,
    AutoFreePointer=MemoryPointer,
    IpcHandle=ipc.IpcHandle,
    BaseCUDAMemoryManager=managers.BaseCUDAMemoryManager,
    HostOnlyCUDAMemoryManager=managers.HostOnlyCUDAMemoryManager,
    GetIpcHandleMixin=managers.GetIpcHandleMixin,
    set_memory_manager=managers.set_memory_manager,
    **{name: getattr(raw_copies, name) for name in raw_copies.__all__},
    **dict.fromkeys(
        ["CudaAPIError", "CudaDriverError", "CudaSupportError", "LinkerError"], CUDAError
    ),
    get_version=diagnostics.driver_version,
    driver=SimpleNamespace(get_device_count=gpus.__len__, get_version=diagnostics.driver_version),
)
error = _submodule(
    "error", **dict.fromkeys(["CudaDriverError", "CudaSupportError", "NvrtcError"], CUDAError)
)
runtime = _submodule("runtime", runtime=diagnostics.runtime, **vars(diagnostics.runtime))
