"""What dependents import from the module of this name in NVIDIA's cuda.core."""

from __future__ import annotations

from enum import IntEnum
from typing import Any

from cuda.core._exchange import pointers
from cuda.core._exchange.dlpack import export
from cuda.core._memory.buffer import Buffer
from cuda.core._utils.checks import as_address, as_int

_INT8 = 0, 8


class DLDeviceType(IntEnum):
    """The kinds of DLPack device that a buffer can be on."""

    kDLCPU = pointers.DL_CPU
    kDLCUDA = pointers.DL_CUDA
    kDLCUDAHost = pointers.DL_CUDA_HOST
    kDLCUDAManaged = pointers.DL_CUDA_MANAGED


def classify_dl_device(buf: Any) -> tuple[int, int]:
    """Return DLPack's (device type, device id) for a `Buffer`, or an object with its properties."""
    try:
        on_device, on_host = buf.is_device_accessible, buf.is_host_accessible
    except AttributeError:
        raise TypeError(f"buf must be a Buffer, got {type(buf).__name__}") from None
    if not on_device and not on_host:
        raise BufferError("neither the device nor the host can reach this buffer")
    is_managed = on_device and on_host and buf.is_managed
    device = -1 if on_host else buf.device_id
    return pointers.Location(device, on_device, on_host, is_managed).dl_device


def make_py_capsule(buf: Any, versioned: bool) -> object:
    """Return a DLPack capsule of a buffer's bytes, as int8. It keeps them alive.

    No stream is ordered after another.
    """
    device, version = classify_dl_device(buf), (1, 0) if versioned else None
    if isinstance(buf, Buffer):  # Its own export outlives close().
        return buf.__dlpack__(stream=-1, max_version=version)
    address, size = as_address(buf.handle, "buf.handle"), as_int(buf.size, "buf.size", 0, 2**63 - 1)
    return export(address, (size,), (1,), _INT8, device, False, buf, version)
