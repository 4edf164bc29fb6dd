"""The copies of ``cudadrv.driver``, which count bytes and know no shapes."""

from __future__ import annotations

from typing import Any

import numpy as np

from cuda.core.jit._arrays.device import DeviceNDArray

__all__ = [
    "device_memory_size",
    "device_memset",
    "device_pointer",
    "device_to_device",
    "device_to_host",
    "host_to_device",
    "is_device_memory",
]


def _memory(given: Any) -> Any:
    memory = getattr(given, "gpu_data", given)
    if not is_device_memory(memory):
        raise TypeError(f"expected a device array or a MemoryPointer, got {type(given).__name__}")
    return memory


def _on_device(given: Any, size: int) -> DeviceNDArray:
    return DeviceNDArray(size, 1, np.uint8, gpu_data=_memory(given))


def _on_host(given: Any, size: int) -> np.ndarray:
    if isinstance(given, np.ndarray) and given.flags.forc:
        given = given.reshape(-1, order="A").view(np.uint8)
    return np.frombuffer(given, np.uint8, size)


def is_device_memory(obj: object) -> bool:
    """Say whether it is a device array or a MemoryPointer."""
    return bool(getattr(getattr(obj, "gpu_data", obj), "__cuda_memory__", False))


def device_pointer(obj: Any) -> int:
    """Return the address of a device array or a MemoryPointer."""
    return _memory(obj).device_pointer_value


def device_memory_size(devmem: Any) -> int:
    """Return the bytes of a device array or a MemoryPointer."""
    return _memory(devmem).size


def host_to_device(dst: Any, src: Any, size: int, stream: Any = 0) -> None:
    """Copy the first `size` bytes of a contiguous host buffer."""
    _on_device(dst, size).copy_to_device(_on_host(src, size), stream)


def device_to_host(dst: Any, src: Any, size: int, stream: Any = 0) -> None:
    """Copy the first `size` bytes into a contiguous host buffer."""
    _on_device(src, size).copy_to_host(_on_host(dst, size), stream)


def device_to_device(dst: Any, src: Any, size: int, stream: Any = 0) -> None:
    """Copy the first `size` bytes."""
    _on_device(dst, size).copy_to_device(_on_device(src, size), stream)


def device_memset(dst: Any, val: int, size: int, stream: Any = 0) -> None:
    """Set the first `size` bytes to `val`."""
    _on_device(dst, size).setitem(..., val, stream)


# Pickles name the public module.
for _public in map(globals().__getitem__, __all__):
    _public.__module__ = "cuda.core.jit.cudadrv.driver"
