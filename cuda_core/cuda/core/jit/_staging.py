"""Launches whose arguments need work first: host arrays, and arrays of slower protocols."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any, ClassVar

import numpy as np

from cuda.core.jit import _copying, _faults, _layout, config
from cuda.core.jit._arrays import DeviceNDArray, DeviceRecord, as_array
from cuda.core.jit._launcher import Launch
from cuda.core.jit._ordering import SetUp, is_captured
from cuda.core.jit._transfer import finish

_DLPACK_CUDA = 2
_ARRAY_PROTOCOLS = ("__dlpack__", "__cuda_array_interface__", "__array_interface__")


class InOut:
    """Marks a host array as copied to the device before the launch, and back if it is written."""

    _copies: ClassVar[tuple[bool, bool]] = (True, True)

    def __init__(self, value: Any) -> None:
        self.value = value


class In(InOut):
    """Marks a host array as never copied back."""

    _copies = (True, False)


class Out(InOut):
    """Marks a host array as not copied to the device."""

    _copies = (False, True)


def _device_of(value: Any) -> int | None:
    """Return the GPU that the first device array among some arguments is on."""
    if isinstance(value, tuple):
        return next((found for found in map(_device_of, value) if found is not None), None)
    if isinstance(value, type) or not hasattr(value, "__dlpack_device__"):
        return None
    kind, device = value.__dlpack_device__()
    return device if kind == _DLPACK_CUDA else None


class _Stage:
    def __init__(self, stream: Any, args: tuple[Any, ...]) -> None:
        self.stream, self.args = stream, args
        # By the host array's identity: (it, its device copy, that memory's writes so far).
        self.copies: dict[object, tuple[np.ndarray, Any, int | None]] = {}

    def prepare(self, value: Any, inward: bool = True, outward: bool = True) -> Any:
        if isinstance(value, InOut):
            return self.prepare(value.value, *value._copies)
        if isinstance(value, tuple):
            items = [self.prepare(item, inward, outward) for item in value]
            return tuple.__new__(type(value), items)
        if isinstance(value, list):
            raise TypeError("a kernel cannot take a list: pass a NumPy array or a tuple")
        if isinstance(value, np.ma.MaskedArray):
            raise TypeError("a kernel cannot take a masked array: pass its data and mask apart")
        is_scalar = isinstance(value, np.generic) and not isinstance(value, np.void)
        if is_scalar and not isinstance(value, np.number | np.bool_ | str):
            raise TypeError(f"kernels cannot use the dtype {value.dtype}")
        if is_scalar or isinstance(value, type):
            return value
        if not any(hasattr(type(value), name) or hasattr(value, name) for name in _ARRAY_PROTOCOLS):
            return value
        if hasattr(value, "__dlpack_c_exchange_api__"):  # A launch reads it as it is.
            return value
        if (key := (id(value), inward, outward)) not in self.copies:
            if not isinstance(array := as_array(value), np.ndarray):
                return array
            self.copies[key] = self._copy(array, isinstance(value, np.void), inward, outward)
        return self.copies[key][1]

    def _copy(
        self, host: np.ndarray, is_record: bool, inward: bool, outward: bool
    ) -> tuple[np.ndarray, Any, int | None]:
        if config.target == "cuda" and is_captured(self.stream):
            raise TypeError("a graph cannot capture a launch with host arrays: use to_device first")
        strides = _layout.dense_strides(host.shape, host.itemsize, _layout.order_of(host))
        array: Any
        with nullcontext() if (device := _device_of(self.args)) is None else SetUp(device):
            if is_record:
                array = DeviceRecord(host.dtype, self.stream)
            else:
                array = DeviceNDArray(host.shape, strides, host.dtype, self.stream)
        if inward:
            _copying.assign(array, host, self.stream, wait=False)
        if outward and not host.flags.writeable:
            array = array._view(0, host.shape, strides, kind=type(array), readonly=True)
        return host, array, array._memory.writes if outward else None

    def copy_back(self) -> None:
        for host, array, writes in self.copies.values():
            if writes not in (None, array._memory.writes):
                _copying.to_host(array, host, self.stream, wait=False)
        for _, array, _ in self.copies.values():
            finish(array, self.stream)
        if self.copies:
            _faults.deliver()


def launch_with_copies(launch: Launch, args: tuple[Any, ...]) -> None:
    """Copy host arrays in, launch, and copy back those that the kernel may write."""
    stage = _Stage(launch.stream, args)
    if not launch._run(stage.prepare(args)):
        kinds = ", ".join(type(arg).__name__ for arg in args)
        raise TypeError(f"a kernel cannot take one of these arguments: {kinds}")
    stage.copy_back()
