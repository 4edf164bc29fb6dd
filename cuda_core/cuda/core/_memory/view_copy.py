"""Copies between two StridedMemoryViews."""

from __future__ import annotations

import ctypes
import functools
import math
from typing import TYPE_CHECKING, Any, NamedTuple

from cuda.core._exchange.pointers import DL_CUDA, address_in
from cuda.core._memory.buffer import Buffer, MemoryResource, captures
from cuda.core._memory.device import default_resource
from cuda.core._memory.places import device_at, scope_on
from cuda.core._stream import Stream, default_stream, stream_context, stream_handle, wrap_stream
from cuda.core._utils.checks import expect
from cuda.core.typing import IsStreamType

if TYPE_CHECKING:
    from cuda.core._kernel import Kernel
    from cuda.core._memoryview import StridedMemoryView

_BLOCK, _MAX_GRID = 256, 1 << 16
_WORDS = {1: "char", 2: "short", 4: "int", 8: "long long", 16: "int4"}
_SOURCE = """
struct Axes { long long extent[RANK], to[RANK], from[RANK]; };

extern "C" __global__ void strided_copy(char* to, const char* from, INDEX count, Axes axes) {
    for (INDEX i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        long long target = 0, source = 0;
        INDEX rest = i;
        #pragma unroll
        for (int axis = RANK - 1; axis >= 0; --axis) {
            INDEX extent = axes.extent[axis], at = axis ? rest % extent : rest;
            target += (long long)at * axes.to[axis];
            source += (long long)at * axes.from[axis];
            rest /= extent;
        }
        *(WORD*)(to + target) = *(const WORD*)(from + source);
    }
}
"""


class _Side(NamedTuple):
    """One end of a copy, as an array of bytes whose last axis runs through an element."""

    address: int
    shape: tuple[int, ...]
    steps: tuple[int, ...]
    owner: object

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def packed(self, address: int, owner: object) -> _Side:
        """Return a side of the same shape, with no gaps."""
        steps = tuple(math.prod(self.shape[n + 1 :]) for n in range(len(self.shape)))
        return _Side(address, self.shape, steps, owner)

    @property
    def is_packed(self) -> bool:
        return self.steps == self.packed(0, None).steps

    def buffer(self) -> Buffer:
        """Return a packed side as a Buffer, which a capture can keep alive."""
        return Buffer.from_handle(self.address, self.size, owner=self.owner)

    def array(self) -> Any:
        """Return a side in host memory as a NumPy array, with each run as one element."""
        import numpy as np

        class Memory:
            __array_interface__ = {  # noqa: RUF012
                "data": (self.address, False),
                "shape": self.shape[:-1],
                "strides": self.steps[:-1],
                "typestr": f"|V{self.shape[-1]}",
                "version": 3,
            }

        return np.asarray(Memory())


def _sides(dst: StridedMemoryView, src: StridedMemoryView) -> tuple[_Side, _Side]:
    """Order the axes as the destination's lie in memory, and merge those that both allow."""
    to, source = dst.ptr, src.ptr
    axes = []
    for extent, a, b in zip(dst.shape, dst._layout.byte_steps, src._layout.byte_steps, strict=True):
        if a < 0:
            to, source, a, b = to + (extent - 1) * a, source + (extent - 1) * b, -a, -b
        if extent > 1:
            axes.append((a, b, extent))
    merged = [(1, 1, dst._layout.itemsize)]
    for a, b, extent in sorted(axes):
        inner_a, inner_b, inner = merged[-1]
        if (a, b) == (inner_a * inner, inner_b * inner):
            merged[-1] = inner_a, inner_b, inner * extent
        else:
            merged.append((a, b, extent))
    to_steps, source_steps, shape = zip(*reversed(merged), strict=True)
    return _Side(to, shape, to_steps, dst), _Side(source, shape, source_steps, src)


@functools.cache
def _kernel(arch: str, word: int, rank: int, is_large: bool) -> Kernel:
    from cuda.core._program import Program

    index = "unsigned long long" if is_large else "unsigned"
    source = f"using WORD = {_WORDS[word]}; using INDEX = {index}; constexpr int RANK = {rank};"
    program = Program(source + _SOURCE, "c++", {"arch": f"sm_{arch}"})
    return program.compile("cubin").get_kernel("strided_copy")


def _move(dst: _Side, src: _Side, stream: Stream) -> None:
    """Copy between sides that do not overlap: both packed, or both within a kernel's reach."""
    from cuda.core._launch.config import LaunchConfig
    from cuda.core._launch.launch import launch

    if dst.is_packed and src.is_packed:
        dst.buffer().copy_from(src.buffer(), stream=stream)
        return
    *outer, run = dst.shape
    word = math.gcd(16, run, dst.address, src.address, *dst.steps[:-1], *src.steps[:-1])
    columns = [outer, list(dst.steps[:-1]), list(src.steps[:-1])]
    if run > word:
        for column, value in zip(columns, (run // word, word, word), strict=True):
            column.append(value)
    count, rank = dst.size // word, len(outer)
    axes = (ctypes.c_longlong * (3 * rank))(*(value for column in columns for value in column))
    arch = device_at(stream_context(stream_handle(stream)).device).arch
    config = LaunchConfig(grid=min(-(-count // _BLOCK), _MAX_GRID), block=_BLOCK)
    kernel = _kernel(arch, word, rank, count >= 2**31)
    launch(stream, config, kernel, dst.buffer(), src.buffer(), count, axes)


def _overlap(dst: StridedMemoryView, src: StridedMemoryView) -> bool:
    (a, a_end), (b, b_end) = dst._layout.byte_bounds, src._layout.byte_bounds
    return dst.ptr + a < src.ptr + b_end and src.ptr + b < dst.ptr + a_end


def _check(dst: StridedMemoryView, src: StridedMemoryView) -> None:
    types = [view.dtype for view in (dst, src) if view.dtype is not None]
    if dst.readonly:
        raise ValueError("the destination is read-only")
    is_same_type = dst._layout.itemsize == src._layout.itemsize and types[:1] == types[-1:]
    if dst.shape != src.shape or not is_same_type:
        raise ValueError(
            f"cannot copy {src.dtype} of shape {src.shape} into {dst.dtype} of shape {dst.shape}"
        )
    if any(dtype.hasobject for dtype in types):
        raise TypeError("an array of Python objects cannot be copied as bytes")
    if not dst._layout.is_unique:
        raise ValueError(f"elements of the destination share memory: {dst._layout}")


def _is_pageable(view: StridedMemoryView, stream: Stream) -> bool:
    """Say whether a view is host memory that the stream's kernels cannot reach."""
    if not view.is_device_accessible:
        return True
    context = stream_context(stream_handle(stream))
    is_on_device = view.__dlpack_device__()[0] == DL_CUDA
    if (is_on_device and view.device_id == context.device) or address_in(context, view.ptr):
        return False
    if is_on_device:
        raise ValueError(
            f"a strided copy on device {context.device} cannot reach device {view.device_id}: "
            "use a stream of that device, or enable peer access"
        )
    return True


def _copy_strided(
    dst: StridedMemoryView, src: StridedMemoryView, stream: Stream, allocator: MemoryResource | None
) -> None:
    import numpy as np

    def on_device() -> _Side:
        device = stream_context(stream_handle(stream)).device
        buffer = (allocator or default_resource(device)).allocate(target.size, stream=stream)
        if not buffer.is_device_accessible:
            raise ValueError("allocator must give memory that the device can reach")
        return target.packed(buffer.handle, buffer)

    def on_host() -> _Side:
        array = np.empty(target.size, np.uint8)
        return target.packed(array.ctypes.data, array)

    target, source = _sides(dst, src)
    to_host, from_host = _is_pageable(dst, stream), _is_pageable(src, stream)
    if (to_host or from_host) and captures(stream_handle(stream)):
        raise RuntimeError("a graph cannot make a strided copy of pageable memory: pin the array")
    if to_host and from_host:
        stream.sync()
        target.array()[...] = source.array()
    elif from_host:
        if not source.is_packed:
            stream.sync()  # Earlier work may still be writing the source.
            (packed := on_host()).array()[...] = source.array()
            source = packed
        # The driver has read pageable memory by the time it returns.
        if not target.is_packed:
            _move(staged := on_device(), source, stream)
            source = staged
        _move(target, source, stream)
    else:
        if _overlap(dst, src) or (to_host and not source.is_packed):
            _move(staged := on_device(), source, stream)
            source = staged
        if to_host and not target.is_packed:
            _move(packed := on_host(), source, stream)
            stream.sync()
            target.array()[...] = packed.array()
        else:
            _move(target, source, stream)


def copy_view(
    dst: StridedMemoryView,
    src: StridedMemoryView,
    stream: IsStreamType | None,
    allocator: MemoryResource | None,
    blocking: bool | None,
) -> None:
    """Copy the elements of `src` into `dst`."""
    _check(dst, src)
    if allocator is not None:
        expect(allocator, MemoryResource, "allocator")
    if not dst.size or not dst._layout.itemsize:
        return
    target, source = _sides(dst, src)
    if not dst.is_device_accessible and not src.is_device_accessible:
        if stream is not None:
            wrap_stream(stream_handle(stream)).sync()
        target.array()[...] = source.array()
        return

    devices = [view.device_id for view in (dst, src) if view.__dlpack_device__()[0] == DL_CUDA]
    queue = default_stream() if stream is None else wrap_stream(stream_handle(stream))
    # A default stream is that of the views' device. Any other brings its own context.
    with scope_on(devices[0] if devices else -1):
        is_captured = captures(stream_handle(queue))
        if blocking and is_captured:
            raise RuntimeError("a copy cannot block while its stream is capturing")
        if len(target.shape) == 1 and not _overlap(dst, src):
            _move(target, source, queue)
        else:
            _copy_strided(dst, src, queue, allocator)
        if blocking is None:
            blocking = len(devices) < 2 and not is_captured
        if blocking:
            queue.sync()
