"""Copies between two StridedMemoryViews."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cuda.core._memory.buffer import Buffer
from cuda.core._stream import default_stream, stream_handle, wrap_stream
from cuda.core.typing import IsStreamType

if TYPE_CHECKING:
    from cuda.core._memoryview import StridedMemoryView

_DL_CUDA = 2


def copy_view(
    dst: StridedMemoryView,
    src: StridedMemoryView,
    stream: IsStreamType | None,
    allocator: object,
    blocking: bool | None,
) -> None:
    """Copy the elements of `src` into `dst`."""
    if dst.readonly:
        raise ValueError("the destination is read-only")
    if (dst.shape, dst.dtype, dst._layout.itemsize) != (src.shape, src.dtype, src._layout.itemsize):
        raise ValueError(
            f"cannot copy {src.dtype} of shape {src.shape} into {dst.dtype} of shape {dst.shape}"
        )
    layouts = dst._layout, src._layout
    if not all(x.is_contiguous_c for x in layouts) and not all(x.is_contiguous_f for x in layouts):
        raise ValueError("both views must be contiguous, in the same order")
    queue = default_stream() if stream is None else wrap_stream(stream_handle(stream))
    size = src.size * src._layout.itemsize
    target, source = (Buffer.from_handle(view.ptr, size, owner=view) for view in (dst, src))
    target.copy_from(source, stream=queue)
    if blocking is None:
        blocking = any(view.__dlpack_device__()[0] != _DL_CUDA for view in (dst, src))
    if blocking:
        queue.sync()
