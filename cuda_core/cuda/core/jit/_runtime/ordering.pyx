"""Which context and stream the JIT works in, and how it takes turns with other libraries."""

cimport cython

from cuda.core._context cimport context_on, current_context, primary_context
from cuda.core._exchange.arrays cimport NO_STREAM
from cuda.core._handle cimport drain, enter, is_capturing, leave, raw_context
from cuda.core._stream cimport (
    Stream,
    hand_back,
    order_streams,
    raw_stream,
    stream_handle,
)
from cuda.core._utils cimport driver as drv

from cuda.core import LEGACY_DEFAULT_STREAM

cdef Handle LEGACY = (<Stream>LEGACY_DEFAULT_STREAM)._h


cpdef Handle active_context():
    """Return this thread's context. If it has none, the first device's becomes current."""
    cdef Handle context = current_context()
    if context is None:
        context = primary_context(0)
        drv.check(drv.cuCtxSetCurrent(raw_context(context)))
    return context


def device_in_use() -> int | None:
    """Return this thread's device, if it has one. This starts neither driver nor context."""
    cdef Handle context = current_context() if drv.is_started() else None
    return None if context is None else context.device


cpdef Handle given_stream(object stream):
    """Return the stream that a `stream=` argument names, or None for 0 and None."""
    if stream is None or (type(stream) is int and stream == 0):
        return None
    if isinstance(stream, int):
        raise TypeError(f"expected a stream or 0, got {stream}: use cuda.external_stream(address)")
    cdef Handle handle = stream_handle(stream)
    return handle if handle.raw else LEGACY


def share_stream(Stream target not None: Stream, source: object) -> None:
    """Make a new Stream of a subclass stand for `source`."""
    target._h = (<Stream>source)._h if isinstance(source, Stream) else stream_handle(source)


def wait_for_device(device: int) -> None:
    """Wait for all the work on a device, without spoiling a capture under way."""
    drain(context_on(device))


def is_captured(stream: object) -> bool:
    """Say whether work on this stream goes into a graph."""
    cdef Handle handle = given_stream(stream)
    return handle is not None and is_capturing(raw_stream(handle))


@cython.final
cdef class SetUp:
    """``with SetUp(device):`` works on that device, without spoiling a capture under way."""

    def __init__(self, device: int = -1) -> None:
        self.context = active_context() if device < 0 else context_on(device)

    def __enter__(self) -> int:
        self.pushed = enter(self.context)
        self.mode = CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        drv.cuThreadExchangeStreamCaptureMode(&self.mode)
        return self.context.device

    def __exit__(self, *exception: object) -> None:
        drv.cuThreadExchangeStreamCaptureMode(&self.mode)
        leave(self.pushed)


cdef int take_over(Handle context, Handle stream, uintptr_t producer) except -1:
    if producer in (NO_STREAM, stream.raw):
        return 0
    return order_streams(producer, context.device, stream.raw)


cdef int give_over(Handle context, Handle stream, bint captured, uintptr_t producer) except -1:
    if producer in (NO_STREAM, stream.raw):
        return 0
    return hand_back(context, stream.raw, captured, producer, context.device)
