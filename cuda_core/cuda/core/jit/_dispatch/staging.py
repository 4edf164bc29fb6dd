"""Launches whose arguments need work first: host arrays, and arrays of slower protocols."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from cuda.core.jit import _warnings
from cuda.core.jit._arrays import copying, shapes
from cuda.core.jit._arrays.device import DeviceNDArray, DeviceRecord, as_array
from cuda.core.jit._compiler import Compiled
from cuda.core.jit._dispatch.launcher import Launch
from cuda.core.jit._runtime import faults
from cuda.core.jit._runtime.ordering import SetUp
from cuda.core.jit._runtime.storage import is_read_in_place, note_host_write
from cuda.core.jit._targets.selection import current_target
from cuda.core.jit._typing.typeof import (
    is_array,
    require_plain_array,
    tuple_class,
    typeof,
    unpacked,
)
from cuda.core.utils.strides import dense_strides

#: The position of an argument, and then of an item in each tuple.
Path = tuple[int, ...]

_DLPACK_CUDA = 2
_ALIGNMENT = 16  # That of the widest element.
#: Past this effort to tell whether two views share an element, they are taken to.
_MOST_OVERLAP_WORK: Any = 10**5  # Some of NumPy's stubs allow only -1 and 0.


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


def _first_gpu(value: Any) -> int | None:
    """Return the GPU that the first device array among some arguments is on."""
    if isinstance(value := unpacked(value), tuple):
        return next((found for found in map(_first_gpu, value) if found is not None), None)
    if isinstance(value, type) or not hasattr(value, "__dlpack_device__"):
        return None
    kind, device = value.__dlpack_device__()
    return device if kind == _DLPACK_CUDA else None


@dataclass(eq=False, repr=False)
class _Copy:
    """A host array among the arguments, and what stands for it on the device."""

    host: np.ndarray
    path: Path
    is_record: bool
    inward: bool
    outward: bool
    given: Any  # The argument, which may be another library's.
    array: Any = None
    writes: int = 0  # To the device array's memory, before the launch.

    @property
    def kind(self) -> Any:
        return DeviceRecord if self.is_record else DeviceNDArray

    @property
    def elements(self) -> tuple[Any, ...]:
        """What is equal for two arrays that have the same element at each index."""
        host = self.host
        return host.ctypes.data, host.shape, host.strides, host.dtype, self.is_record

    @property
    def has_gaps(self) -> bool:
        """Whether packing changes its layout, and a kernel could use it as it is."""
        host = self.host
        return not host.flags.forc and host.flags.aligned and 0 not in host.strides

    @property
    def bounds(self) -> tuple[int, int]:
        before, size = shapes.span(self.host.shape, self.host.strides, self.host.itemsize)
        return self.host.ctypes.data - before, self.host.ctypes.data - before + size


def _distinct(copies: Iterable[_Copy]) -> Collection[_Copy]:
    """Return one of each set of arrays that are the same on the device."""
    return {id(copy.array): copy for copy in copies}.values()


def _overlap(first: _Copy, second: _Copy) -> bool:
    if first.outward != second.outward:  # In asks for a copy that nothing else sees.
        return False
    try:
        return np.shares_memory(first.host, second.host, _MOST_OVERLAP_WORK)
    except np.exceptions.TooHardError:
        return True


def _sharing_memory(copies: list[_Copy]) -> list[list[_Copy]]:
    """Put the arrays that share elements, directly or through others, in one group."""
    groups: list[list[_Copy]] = []
    for copy in copies:
        joined = [g for g in groups if any(_overlap(copy, other) for other in g)]
        groups = [group for group in groups if group not in joined]
        groups.append([*(other for group in joined for other in group), copy])
    return groups


class _Stage:
    def __init__(self, stream: Any, args: tuple[Any, ...]) -> None:
        self.stream, self.args, self.target = stream, args, current_target()
        self.copies: list[_Copy] = []

    def prepare(
        self, value: Any, path: Path = (), inward: bool = True, outward: bool = True
    ) -> Any:
        """Return the argument with a _Copy in place of each host array."""
        if isinstance(value, InOut):
            return self.prepare(value.value, path, *value._copies)
        if isinstance(value := unpacked(value), tuple):
            items = enumerate(value)
            return _like(value, (self.prepare(x, (*path, i), inward, outward) for i, x in items))
        if isinstance(value, list):
            raise TypeError("a kernel cannot take a list: pass a NumPy array or a tuple")
        if isinstance(value, np.generic) and not isinstance(value, np.void | str):
            return typeof(value).dtype.type(value)  # type: ignore[attr-defined]
        if isinstance(value, type | str) or not is_array(value):
            return value
        if is_read_in_place(value):
            return value
        require_plain_array(value)
        if not isinstance(array := as_array(value), np.ndarray):
            return array
        if not self.copies:
            _warnings.warn_of_implicit_copy()
        self.copies.append(_Copy(array, path, isinstance(value, np.void), inward, outward, value))
        return self.copies[-1]

    def copy_in(self, compiled: Callable[[], Compiled]) -> None:
        if not self.copies:
            return
        if self.target.is_capturing(self.stream):
            raise TypeError("a graph cannot capture a launch with host arrays: use to_device first")
        with nullcontext() if (device := _first_gpu(self.args)) is None else SetUp(device):
            tangled = [c for group in _sharing_memory(self.copies) for c in self._pack(group)]
            # A view that is read before anything is written loses nothing by a copy of its own.
            apart = compiled().read_first() if tangled else ()
            gapped = [copy for copy in self.copies if copy.has_gaps]
            exposed = compiled().sees_layout if gapped else ()
            shown = {id(copy.array) for copy in gapped if copy.path in exposed}
            exact = [copy for copy in gapped if id(copy.array) in shown]  # Under all its names.
            joined = [copy for copy in tangled if copy.path not in apart]
            for group in _sharing_memory([c for c in self.copies if c in exact or c in joined]):
                if len(_distinct(group)) > 1 or group[0] in exact:
                    self._share(group)
        for copy in _distinct(copy for copy in self.copies if copy.inward):
            copying.assign(copy.array, copy.host, self.stream, wait=False)
        for copy in self.copies:
            array, copy.writes = copy.array, copy.array._memory.writes
            if copy.outward and not copy.host.flags.writeable:
                copy.array = array._view(0, array.shape, array.strides, None, copy.kind, True)

    def _pack(self, group: list[_Copy]) -> list[_Copy]:
        """Give each different view dense device memory. Return them all if there are several."""
        arrays: dict[object, Any] = {}
        for copy in group:
            host, key = copy.host, len(group) > 1 and copy.elements
            if key not in arrays and copy.is_record:
                arrays[key] = DeviceRecord(host.dtype, self.stream)
            elif key not in arrays:
                strides = dense_strides(host.shape, host.itemsize, shapes.order_of(host))
                arrays[key] = DeviceNDArray(host.shape, strides, host.dtype, self.stream)
            copy.array = arrays[key]
        return group if len(arrays) > 1 else []

    def _share(self, group: list[_Copy]) -> None:
        """Give the views device memory that they share as they do on the host."""
        start = min(copy.bounds[0] for copy in group) // _ALIGNMENT * _ALIGNMENT
        size = max(copy.bounds[1] for copy in group) - start
        whole = DeviceNDArray(size, 1, np.uint8, self.stream)
        for copy in group:
            address, shape, strides, dtype, _ = copy.elements
            copy.array = whole._view(address - start, shape, strides, dtype, copy.kind)

    def copy_back(self) -> None:
        written = (c for c in self.copies if c.outward and c.writes != c.array._memory.writes)
        for copy in _distinct(c for c in written if c.host.flags.writeable):
            copying.to_host(copy.array, copy.host, self.stream, wait=False)
            note_host_write(copy.given)
        for copy in self.copies:
            self.target.finish(copy.array, self.stream)
        if self.copies:
            faults.deliver()


def _like(original: tuple[Any, ...], items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple.__new__(tuple_class(type(original)) or tuple, items)


def _on_device(value: Any) -> Any:
    if isinstance(value, tuple):
        return _like(value, map(_on_device, value))
    return value.array if isinstance(value, _Copy) else value


def launch_with_copies(
    launch: Launch, args: tuple[Any, ...], compiled_for: Callable[[Any], Compiled]
) -> None:
    """Copy host arrays in, launch, and copy back those that the kernel may write.

    ``compiled_for`` gives the code for some arguments, which tells what a packed copy would change.
    """
    stage = _Stage(launch.stream, args)
    prepared = stage.prepare(args)
    stage.copy_in(lambda: compiled_for(_on_device(prepared)))
    if not launch._run(_on_device(prepared)):
        kinds = ", ".join(type(arg).__name__ for arg in args)
        raise TypeError(f"a kernel cannot take one of these arguments: {kinds}")
    stage.copy_back()
