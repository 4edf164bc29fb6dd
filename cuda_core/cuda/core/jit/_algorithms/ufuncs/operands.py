"""The operands of one call: where each is, how it gets to the device, and what is returned."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._algorithms.ufuncs.casting import Given
from cuda.core.jit._arrays import copying, shapes
from cuda.core.jit._arrays.allocation import as_cuda_array, to_device
from cuda.core.jit._arrays.device import DeviceNDArray, DeviceNDArrayBase, as_array
from cuda.core.jit._arrays.shapes import Ints
from cuda.core.jit._runtime.storage import note_host_write
from cuda.core.jit._targets.selection import current_target
from cuda.core.jit._typing.typeof import is_array, require_plain_array, typeof

_RETURNED_AS_GIVEN = DeviceNDArrayBase, np.ndarray


def is_scalar(operand: Any) -> bool:
    if isinstance(operand, np.generic):
        return not isinstance(operand, np.flexible)
    return type(operand) in (bool, int, float, complex)


def is_on_device(operand: Any) -> bool:
    return isinstance(operand, DeviceNDArrayBase)


def shape_of(operand: Any) -> Ints:
    return getattr(operand, "shape", ())


def native(dtype: np.dtype) -> np.dtype:
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def element_type(array: Any) -> Any:
    return types.from_dtype(native(array.dtype))


def new_array(shape: Ints, strides: Ints, dtype: np.dtype, device: int, stream: Any) -> Any:
    with current_target().using(device):
        return DeviceNDArray(shape, strides, dtype, stream)


def as_returned(out: Any) -> Any:
    """Return what a call gives for an ``out`` on the device. As in numba-cuda, it is ours."""
    return out if isinstance(out, _RETURNED_AS_GIVEN) else as_cuda_array(out)


def overlap(a: Any, b: Any) -> bool:
    """Say whether two device arrays may share a byte."""
    (low, high), (other_low, other_high) = a._bounds, b._bounds
    return low < other_high and other_low < high


def _as_operand(given: Any) -> Any:
    if is_scalar(given):
        return given
    require_plain_array(given)
    return as_array(given)


class Operands:
    """Inputs are scalars, NumPy arrays or device arrays. An output that was not given is None."""

    def __init__(self, name: str, inputs: Sequence[Any], outputs: Sequence[Any], stream: Any):
        self.name, self.stream, self._given_outputs = name, stream, outputs
        self.inputs = list(map(_as_operand, inputs))
        self.outputs: list[Any] = [None if out is None else self._as_output(out) for out in outputs]
        self.given = tuple(map(self._describe, range(len(inputs)), self.inputs))
        devices = [x._memory.device for x in (*self.inputs, *self.outputs) if is_on_device(x)]
        self.is_on_device = bool(devices)
        has_host_array = any(isinstance(x, np.ndarray) for x in (*self.inputs, *self.outputs))
        self.is_all_on_device = self.is_on_device and not has_host_array
        self.device = max(devices, default=current_target().any_device)

    def expect(self, count: int) -> None:
        """Say how many outputs there are, which matters if none was given."""
        if not self.outputs:
            self.outputs, self._given_outputs = [None] * count, [None] * count

    def _describe(self, position: int, operand: Any) -> Given:
        try:
            if is_scalar(operand):
                return Given(typeof(operand, weak=True), "scalar")
            return Given(element_type(operand), "device" if is_on_device(operand) else "host")
        except TypeError as error:
            raise TypeError(f"argument {position} of {self.name}: {error}") from None

    def _as_output(self, given: Any) -> Any:
        if not is_array(given) or isinstance(given, np.generic):
            raise TypeError(f"an output of {self.name} is an array, got {type(given).__name__}")
        out = _as_operand(given)
        if out._readonly if is_on_device(out) else not out.flags.writeable:
            raise ValueError(f"an output of {self.name} is read-only: pass a copy")
        axes = zip(out.shape, out.strides, strict=True)
        if out.size and any(extent > 1 and not stride for extent, stride in axes):
            raise ValueError(f"an output of {self.name} is a broadcast view: pass a copy")
        return out

    def _require_no_capture(self) -> None:
        if current_target().is_capturing(self.stream):
            raise TypeError(
                f"a graph cannot capture {self.name} with host arrays: use to_device first"
            )

    def new(self, shape: Ints, strides: Ints, dtype: np.dtype) -> Any:
        return new_array(shape, strides, dtype, self.device, self.stream)

    def uploaded(self, array: Any, dtype: Any = None) -> Any:
        """Return a device array as it is, and a copy of a host array, converted to ``dtype``."""
        if is_on_device(array):
            return array
        self._require_no_capture()
        # What is broadcast crosses once.
        distinct = array[(..., *(slice(None if step else 1) for step in array.strides))]
        with current_target().using(self.device):
            copy = to_device(distinct.astype(dtype or native(array.dtype), copy=False), self.stream)
        if copy.shape == array.shape:
            return copy
        pairs = zip(copy.strides, array.strides, strict=True)
        return copy._view(0, array.shape, tuple(own if step else 0 for own, step in pairs))

    def copied(self, array: Any) -> Any:
        """Return a copy of a device array."""
        copy = self.new(array.shape, shapes.strides_like(array), array.dtype)
        copying.assign(copy, array, self.stream, wait=False)
        return copy

    def require_distinct(self, targets: Sequence[Any]) -> None:
        addresses = [target._ptr for target in targets if target.size]
        if len(set(addresses)) < len(addresses):
            raise ValueError(f"two outputs of {self.name} are the same array")

    def results(self, targets: Sequence[Any]) -> list[Any]:
        """Return what the call gives, once a kernel has filled these device arrays."""
        return list(map(self._result, targets, self.outputs, self._given_outputs))

    def _result(self, target: Any, out: Any, given: Any) -> Any:
        if is_on_device(out):
            return as_returned(given)
        if out is None and self.is_on_device:
            return target
        self._require_no_capture()
        if out is not None and out.dtype == target.dtype:
            copying.to_host(target, out, self.stream, wait=True)
        else:
            host = np.empty(target.shape, target.dtype, shapes.order_of(target))  # type: ignore[call-overload]
            copying.to_host(target, host, self.stream, wait=True)
            if out is None:
                return host
            out[...] = host
        note_host_write(given)
        return given
