# Written by tools/make_stubs.py. Do not edit.
"""The names that programs reach through ``numba.cuda.cudadrv``: classes, errors and versions."""

from cuda.core._utils.cuda_utils import CUDAError as _CUDAError
from cuda.core.jit import devicearray as devicearray
from cuda.core.jit._arrays.raw_copies import device_memory_size as _device_memory_size
from cuda.core.jit._arrays.raw_copies import device_memset as _device_memset
from cuda.core.jit._arrays.raw_copies import device_pointer as _device_pointer
from cuda.core.jit._arrays.raw_copies import device_to_device as _device_to_device
from cuda.core.jit._arrays.raw_copies import device_to_host as _device_to_host
from cuda.core.jit._arrays.raw_copies import host_to_device as _host_to_device
from cuda.core.jit._arrays.raw_copies import is_device_memory as _is_device_memory
from cuda.core.jit._targets.devices import Context as _Context
from cuda.core.jit._targets.devices import Device as _Device
from cuda.core.jit._targets.devices import MemoryInfo as _MemoryInfo
from cuda.core.jit._targets.devices import close as _close
from cuda.core.jit._targets.devices import current_context as _current_context
from cuda.core.jit._targets.devices import gpus as _gpus
from cuda.core.jit._targets.devices import require_context as _require_context
from cuda.core.jit._targets.diagnostics import _compiler_version as __compiler_version
from cuda.core.jit._targets.diagnostics import driver_version as _driver_version
from cuda.core.jit._targets.diagnostics import is_supported_version as _is_supported_version
from cuda.core.jit._targets.ipc import IpcHandle as _IpcHandle
from cuda.core.jit._targets.managers import BaseCUDAMemoryManager as _BaseCUDAMemoryManager
from cuda.core.jit._targets.managers import GetIpcHandleMixin as _GetIpcHandleMixin
from cuda.core.jit._targets.managers import HostOnlyCUDAMemoryManager as _HostOnlyCUDAMemoryManager
from cuda.core.jit._targets.managers import set_memory_manager as _set_memory_manager
from cuda.core.jit._targets.pointers import MemoryPointer as _MemoryPointer
from cuda.core.jit._targets.streams import Event as _Event
from cuda.core.jit._targets.streams import Stream as _Stream

class _devices:
    get_context = staticmethod(_current_context)
    gpus = _gpus
    require_context = staticmethod(_require_context)
    reset = staticmethod(_close)

devices: _devices

class _driver_driver:
    @staticmethod
    def get_device_count() -> int: ...
    get_version = staticmethod(_driver_version)

class _driver:
    Context = _Context
    Device = _Device
    Event = _Event
    MemoryInfo = _MemoryInfo
    Stream = _Stream
    MemoryPointer = _MemoryPointer
    AutoFreePointer = _MemoryPointer
    IpcHandle = _IpcHandle
    BaseCUDAMemoryManager = _BaseCUDAMemoryManager
    HostOnlyCUDAMemoryManager = _HostOnlyCUDAMemoryManager
    GetIpcHandleMixin = _GetIpcHandleMixin
    set_memory_manager = staticmethod(_set_memory_manager)
    device_memory_size = staticmethod(_device_memory_size)
    device_memset = staticmethod(_device_memset)
    device_pointer = staticmethod(_device_pointer)
    device_to_device = staticmethod(_device_to_device)
    device_to_host = staticmethod(_device_to_host)
    host_to_device = staticmethod(_host_to_device)
    is_device_memory = staticmethod(_is_device_memory)
    CudaAPIError = _CUDAError
    CudaDriverError = _CUDAError
    CudaSupportError = _CUDAError
    LinkerError = _CUDAError
    get_version = staticmethod(_driver_version)
    driver: _driver_driver

driver: _driver

class _error:
    CudaDriverError = _CUDAError
    CudaSupportError = _CUDAError
    NvrtcError = _CUDAError

error: _error

class _runtime_runtime:
    get_version = staticmethod(__compiler_version)
    is_supported_version = staticmethod(_is_supported_version)

class _runtime:
    runtime: _runtime_runtime
    get_version = staticmethod(__compiler_version)
    is_supported_version = staticmethod(_is_supported_version)

runtime: _runtime
__all__ = ["devicearray", "devices", "driver", "error", "runtime"]
