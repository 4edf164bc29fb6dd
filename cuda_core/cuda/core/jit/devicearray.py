"""The classes of arrays and records that kernels use in place."""

from cuda.core.jit._arrays.allocation import auto_device
from cuda.core.jit._arrays.device import (
    DeviceNDArray,
    DeviceNDArrayBase,
    DeviceRecord,
    ManagedNDArray,
    MappedNDArray,
    is_cuda_ndarray,
)

__all__ = [
    "DeviceNDArray",
    "DeviceNDArrayBase",
    "DeviceRecord",
    "ManagedNDArray",
    "MappedNDArray",
    "auto_device",
    "is_cuda_ndarray",
]
