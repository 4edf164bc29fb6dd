"""Copies between two StridedMemoryViews."""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from cuda.core._exchange.pointers import DL_CUDA, address_in
from cuda.core._memory.buffer import MemoryResource, captures
from cuda.core._memory.device import default_resource
from cuda.core._memory.places import scope_on
from cuda.core._stream import Stream, default_stream, stream_context, stream_handle, wrap_stream
from cuda.core._strided_copy import Side, launch_copy, sides
from cuda.core._utils.checks import expect
from cuda.core.typing import IsStreamType

if TYPE_CHECKING:
    from cuda.core._memoryview import StridedMemoryView


def _sides(dst: StridedMemoryView, src: StridedMemoryView) -> tuple[Side, Side]:
    dst_strides, src_strides = dst._layout.byte_steps, src._layout.byte_steps
    target, source = sides(
        dst.ptr, dst_strides, src.ptr, src_strides, dst.shape, dst._layout.itemsize
    )
    return target._replace(owner=dst), source._replace(owner=src)


def _array(side: Side) -> Any:
    """Return a side in host memory as a NumPy array, with each run as one element."""
    import numpy as np

    interface = {
        "data": (side.address, False),
        "shape": side.shape[:-1],
        "strides": side.steps[:-1],
        "typestr": f"|V{side.shape[-1]}",
        "version": 3,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def _move(dst: Side, src: Side, stream: Stream) -> None:
    """Copy between sides that do not overlap: both packed, or both within a kernel's reach."""
    if dst.is_packed and src.is_packed:
        dst.pointer().copy_from(src.pointer(), stream=stream)
    else:
        launch_copy(dst, src, stream)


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

    def on_device() -> Side:
        device = stream_context(stream_handle(stream)).device
        buffer = (allocator or default_resource(device)).allocate(target.size, stream=stream)
        if not buffer.is_device_accessible:
            raise ValueError("allocator must give memory that the device can reach")
        return target.packed(buffer.handle, buffer)

    def on_host() -> Side:
        array = np.empty(target.size, np.uint8)
        return target.packed(array.ctypes.data, array)

    target, source = _sides(dst, src)
    to_host, from_host = _is_pageable(dst, stream), _is_pageable(src, stream)
    if (to_host or from_host) and captures(stream_handle(stream)):
        raise RuntimeError("a graph cannot make a strided copy of pageable memory: pin the array")
    if to_host and from_host:
        stream.sync()
        _array(target)[...] = _array(source)
    elif from_host:
        if not source.is_packed:
            stream.sync()  # Earlier work may still be writing the source.
            _array(packed := on_host())[...] = _array(source)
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
            _array(target)[...] = _array(packed)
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
        _array(target)[...] = _array(source)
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
