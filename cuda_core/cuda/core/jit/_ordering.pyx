"""Which context and stream the JIT works in, and how one stream follows another."""

cimport cython
from cuda.bindings.cydriver cimport CUevent, CUstream

from cuda.core._context cimport context_on, current_context, primary_context
from cuda.core._event cimport Event, new_event
from cuda.core._exchange.arrays cimport NO_STREAM
from cuda.core._handle cimport enter, is_capturing, leave, raw_context
from cuda.core._stream cimport (
    LEGACY_STREAM,
    Stream,
    order_streams,
    raw_stream,
    stream_context,
    stream_handle,
)
from cuda.core._utils cimport driver as drv

from cuda.core import LEGACY_DEFAULT_STREAM, Device

cdef Handle LEGACY = (<Stream>LEGACY_DEFAULT_STREAM)._h
# For each device, a stream that waits for our work on streams that are not kept.
cdef dict traces = {}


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


cdef int follow(Handle earlier, int device, Handle stream) except -1:
    """Make `stream` wait for what an earlier user of some memory has been given."""
    cdef Event event
    cdef Handle context
    if is_kept(earlier):
        if not is_capturing(raw_stream(earlier)):
            order_streams(earlier.raw, device, stream.raw)
    elif not is_capturing(raw_stream(stream)):
        context = stream_context(stream)
        if (trace := traces.get(context.device)) is not None:
            order_streams((<Stream>trace)._h.raw, -1, stream.raw)
        # A DLPack consumer's work has left no trace.
        event = new_event(context, None)
        drv.check(drv.cuCtxRecordEvent(raw_context(context), <CUevent>event._h.raw))
        drv.check(drv.cuStreamWaitEvent(raw_stream(stream), <CUevent>event._h.raw, 0))
    return 0


cdef int leave_trace(Handle stream) except -1:
    if is_kept(stream) or is_capturing(raw_stream(stream)):
        return 0
    cdef int device = stream_context(stream).device
    if device not in traces:
        traces.setdefault(device, Device(device).create_stream())
    return order_streams(stream.raw, -1, (<Stream>traces[device])._h.raw)


cdef bint must_order(Handle stream, uintptr_t home) noexcept:
    # While a blocking stream is being captured, any use of the legacy stream spoils that.
    return home not in (NO_STREAM, stream.raw) and not (
        home == LEGACY_STREAM and is_capturing(<CUstream>home)
    )


cdef int take_over(Handle stream, uintptr_t home, int device) except -1:
    return order_streams(home, device, stream.raw) if must_order(stream, home) else 0


cdef int hand_back(Handle stream, uintptr_t home) except -1:
    if must_order(stream, home) and (
        is_capturing(<CUstream>home) == is_capturing(raw_stream(stream))
    ):
        order_streams(stream.raw, -1, home)
    return 0
