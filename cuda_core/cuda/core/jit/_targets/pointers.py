"""Device memory by its address, as memory managers hand it out."""

from __future__ import annotations

import operator
import pkgutil
import weakref
from collections.abc import Callable
from typing import Any

from cuda.core.jit._targets.streams import Address


def array_over(memory: Any, shape: Any, strides: Any, dtype: Any, stream: Any = 0) -> Any:
    """Return a device array in a MemoryPointer or a ``gpu_data``."""
    # The arrays are a later layer, which numba's API reaches from here.
    array_class = pkgutil.resolve_name("cuda.core.jit.devicearray:DeviceNDArray")
    return array_class(shape, strides, dtype, stream, memory)


def _as_address(pointer: Any) -> Address:
    given = getattr(pointer, "value", pointer)  # A ctypes pointer's is None if it is null.
    if given is not None and not hasattr(given, "__int__"):
        raise TypeError(f"expected an address or a ctypes pointer, got {type(pointer).__name__}")
    if not 0 <= int(given or 0) < 2**64:
        raise ValueError(f"an address is from 0 to 2**64 - 1, got {given}")
    return Address(given or 0)


class MemoryPointer:
    """`size` bytes at an address on the device of `context`.

    It keeps `owner` alive. `finalizer` is called once, when no array or kernel uses the bytes.
    """

    __cuda_memory__ = True

    def __init__(
        self,
        context: Any,
        pointer: Any,
        size: int,
        owner: object = None,
        finalizer: Callable[[], object] | None = None,
    ) -> None:
        if operator.index(size) < 0:
            raise ValueError(f"size is a number of bytes, got {size}")
        if finalizer is not None and not callable(finalizer):
            raise TypeError(f"finalizer is a function, got {type(finalizer).__name__}")
        self.context, self.size, self._owner = context, operator.index(size), owner
        self.handle = self.device_pointer = self.device_ctypes_pointer = _as_address(pointer)
        self.device_pointer_value = int(self.handle)
        self._finalizer = finalizer and weakref.finalize(self, finalizer)

    @property
    def owner(self) -> object:
        """What keeps the bytes alive: the object that was given, or else this one."""
        return self if self._owner is None else self._owner

    def own(self) -> MemoryPointer:
        """Return the pointer itself, since Python counts its references."""
        return self

    def free(self) -> None:
        """Call the finalizer now. No array may use the bytes afterwards."""
        if self._finalizer is not None:
            self._finalizer()

    def view(self, start: int, stop: int | None = None) -> MemoryPointer:
        """Return a pointer to some of the bytes, which keeps this one alive."""
        stop = self.size if stop is None else stop
        if not 0 <= operator.index(start) <= operator.index(stop) <= self.size:
            raise ValueError(f"bytes {start} to {stop} are not among these {self.size}")
        return MemoryPointer(self.context, self.handle + start, stop - start, self)

    def memset(self, byte: int, count: int | None = None, stream: Any = 0) -> None:
        """Set the first `count` bytes, or all of them."""
        array_over(self, self.size if count is None else count, 1, "u1").setitem(..., byte, stream)
