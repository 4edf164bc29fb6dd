"""An array's memory apart from its layout, which numba calls ``gpu_data``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cuda.core.jit._runtime.storage import Memory
from cuda.core.jit._targets import devices
from cuda.core.jit._targets.pointers import MemoryPointer
from cuda.core.jit._targets.streams import Address

if TYPE_CHECKING:
    from cuda.core.jit._arrays.device import DeviceNDArrayBase


class GpuData:
    """The `size` bytes of a device array, from its first element on."""

    __cuda_memory__ = True

    def __init__(self, array: DeviceNDArrayBase) -> None:
        self._array, self.size = array, array._bounds[1] - array._ptr

    @property
    def device_pointer(self) -> Address:
        """The address of the first element."""
        return self._array.device_ctypes_pointer

    device_ctypes_pointer = device_pointer_value = handle = device_pointer

    @property
    def owner(self) -> object:
        """What keeps the whole allocation alive, such as a memory manager's MemoryPointer."""
        self._array._memory.is_movable = False
        return self._array._memory.owner

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GpuData):
            return NotImplemented
        return (self._array._ptr, self.size) == (other._array._ptr, other.size)

    def __hash__(self) -> int:
        return hash(self.size)  # The address changes if the array is moved for IPC.


def located(given: Any) -> tuple[Memory, int, bool]:
    """Return the memory of a ``gpu_data=`` argument, its address, and whether it is read-only."""
    if isinstance(given, GpuData):
        return given._array._memory, given._array._ptr, given._array._readonly
    if not isinstance(given, MemoryPointer):
        raise TypeError(
            "gpu_data is that of a device array, or a MemoryPointer. For others, use as_cuda_array"
        )
    device = (given.context or devices.current_context()).device
    return device._target.foreign_memory(given, device.id), given.handle, False
