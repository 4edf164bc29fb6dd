"""`jax_call`, while XLA runs: launches a kernel on XLA's buffers, in any of its threads."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import itertools
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cuda.core import Stream
from cuda.core.jit._arrays.device import DeviceNDArray
from cuda.core.jit._dispatch.launcher import Launch
from cuda.core.jit._runtime import faults
from cuda.core.jit._runtime.storage import CPU_TARGET, Memory
from cuda.core.jit._targets.selection import current_target, target_of
from cuda.core.utils.strides import dense_strides

Shape = tuple[int, ...]
#: The address and shape of each of XLA's buffers. They are in C order.
Buffers = list[tuple[int, Shape]]

_strides = functools.lru_cache(1024)(dense_strides)


@dataclass(frozen=True)
class Buffer:
    """Stands among a kernel's arguments for one of XLA's operands or results."""

    is_result: bool
    index: int
    dtype: np.dtype
    ndim: int

    def array(self, memory: Memory, address: int, shape: Shape) -> DeviceNDArray:
        array, strides = DeviceNDArray.__new__(DeviceNDArray), _strides(shape, self.dtype.itemsize)
        array._lay_out(memory, address, shape, strides, self.dtype, not self.is_result)
        return array


@dataclass(frozen=True)
class Call:
    """A launch, and its arguments with a Buffer for each that XLA supplies."""

    launch: Launch
    template: tuple[Any, ...]

    def arguments(self, array_for: Callable[[Buffer], DeviceNDArray]) -> tuple[Any, ...]:
        return _filled(self.template, array_for)

    @functools.cached_property
    def result_ndim(self) -> int:
        """The rank of the first result, without the axes that ``vmap`` adds."""
        buffers: list[Buffer] = []
        _filled(self.template, buffers.append)
        return next(buffer.ndim for buffer in buffers if buffer.is_result)


def _filled(value: Any, array_for: Callable[[Buffer], Any]) -> Any:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [_filled(item, array_for) for item in value])
    return array_for(value) if type(value) is Buffer else value


# XLA does not say when it drops a program, so these are kept.
_names: dict[object, str] = {}
_calls: dict[str, Call] = {}
_lock = threading.Lock()
name_of = _names.get


def register(key: object, call: Call) -> str:
    """Return the name by which a program of XLA's refers to a call.

    The same script gives the same names each time, so that JAX's persistent cache finds its
    programs. A mere number would let a program that was stored run some other kernel.
    """
    text = repr((call.launch._shape, _without_addresses(call.template)))
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
    with _lock:
        names = (f"{call.launch.dispatcher.__name__}.{digest}.{n}" for n in itertools.count())
        name = _names.get(key) or next(name for name in names if name not in _calls)
        _calls.setdefault(name, call)
        _names[key] = name
    return name


def _without_addresses(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_without_addresses, value))
    if isinstance(value, Buffer | int | float | complex | str | np.generic | np.dtype):
        return value
    return getattr(value, "__name__", type(value).__name__)


class _Lane:
    """What the launches on one of XLA's streams, or those on the CPU, have in common."""

    def __init__(self, device: int) -> None:
        target, is_host = target_of(device), device == CPU_TARGET
        # XLA orders its buffers' uses. Memory that is never dropped makes nothing wait for them.
        self.memory = target.foreign_memory(None, device)
        # No thread of XLA's ever waits for a kernel, so these exceptions are no one thread's.
        self.record = faults.Record(device, target.allocate_record)
        self.turn: Any = threading.Lock() if is_host else contextlib.nullcontext()
        if not is_host:
            faults.share(self.record)


_lanes: dict[tuple[int, int | None], _Lane] = {}


def run(name: str, operands: Buffers, results: Buffers, address: int | None) -> None:
    """Launch once, or under ``vmap`` once for each element of the batch."""
    if (call := _calls.get(name)) is None:
        raise LookupError(
            f"this process has made no jax_call named {name}: a stored program does not hold its "
            "kernels, so trace the function again"
        )
    if (address is None) != (current_target().any_device == CPU_TARGET):
        here, wanted = ("the CPU", "cpu") if address is None else ("a GPU", "cuda")
        raise TypeError(
            f"JAX runs this on {here}, and cuda.config.target names the other: set it to "
            f"{wanted!r}, or move the arrays with jax.device_put"
        )
    stream = None if address is None else Stream.from_handle(address)
    device = CPU_TARGET if stream is None else stream.device.device_id
    if (lane := _lanes.get((device, address))) is None:
        lane = _lanes.setdefault((device, address), _Lane(device))

    def array_for(element: Shape, buffer: Buffer) -> DeviceNDArray:
        start, shape = (results if buffer.is_result else operands)[buffer.index]
        position, own = 0, shape[len(element) :]
        for index, extent in zip(element, shape, strict=False):
            position = position * extent + index % extent  # One that is not mapped has extent 1.
        start += position * math.prod(own) * buffer.dtype.itemsize
        return buffer.array(lane.memory, start, own)

    launch, batched = call.launch._on(stream), results[0][1]
    batch = batched[: len(batched) - call.result_ndim]
    own_records, faults.per_thread.records = faults.per_thread.records, {device: lane.record}
    try:
        with lane.turn:
            for element in itertools.product(*map(range, batch)):
                launch(*call.arguments(functools.partial(array_for, element)))
                if (error := lane.record.take(may_wait=False)) is not None:
                    raise error
    finally:
        faults.per_thread.records = own_records
