"""Streams, ours and other libraries'."""

from cuda.bindings.cydriver cimport CUcontext, CUevent, CUresult, CUstream_flags

from cuda.core._capture cimport keep_in_capture
from cuda.core._context cimport (
    context_on,
    current_context,
    find_context,
    is_primary,
    required_context,
    wrap_context,
)
from cuda.core._event cimport new_event
from cuda.core._handle cimport (
    destroy_stream,
    drain,
    enter,
    is_capturing,
    leave,
    new_handle,
    opened,
)
from cuda.core._utils cimport driver as drv
from cuda.core._wait cimport wait_for_stream

import weakref
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cuda.core._handle import Scope
from cuda.core._utils import forward
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import as_address, as_options, as_whole, expect
from cuda.core._utils.pickling import Options

if TYPE_CHECKING:
    from cuda.core._context import Context
    from cuda.core._device import Device
    from cuda.core._device_resources import DeviceResources
    from cuda.core._event import EventOptions
    from cuda.core.graph import GraphBuilder
    from cuda.core.typing import IsStreamType

# An event of a primary context, which order_streams() reuses. A user takes it out meanwhile.
cdef Event spare_event = None
lasting = weakref.WeakValueDictionary()
cdef object MAX_ADDRESS = 2**64 - 1


@dataclass
class StreamOptions(Options):
    """How to make a `Stream`.

    Attributes:
        nonblocking: The stream does not synchronise with the legacy default stream.
        priority: A lower number runs first. The default is the lowest priority.
    """

    nonblocking: bool = True
    priority: int | None = None


class StreamProtocolError(RuntimeError, ValueError):
    """Programs expect the second type from `Stream.wait`, and the first from other calls."""


cdef class Stream:
    """A queue of GPU work that runs in order. Make one with `Device.create_stream`."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("a Stream cannot be made directly: use Device.create_stream()")

    @staticmethod
    def from_handle(handle: int) -> Stream:
        """Wrap the address of a stream that someone else owns and keeps alive."""
        return wrap_stream(new_handle(as_address(handle, "handle"), NULL, None))

    def close(self) -> None:
        """Destroy the stream, once nothing else needs it. The default streams stay open."""
        if self is not LEGACY_DEFAULT_STREAM and self is not PER_THREAD_DEFAULT_STREAM:
            self._hash, self._h = Stream.__hash__(self), None

    def sync(self) -> None:
        """Wait until the stream's work is done."""
        cdef Handle handle = stream_handle(self)
        wait_for_stream(raw_stream(handle))

    def record(
        self, event: Event | None = None, options: EventOptions | dict[str, Any] | None = None
    ) -> Event:
        """Record `event`, or a new one made with `options`, after the work so far."""
        cdef Handle handle = stream_handle(self)
        cdef CUresult status
        if event is None:
            event = new_event(stream_context(handle), options)
        elif expect(event, Event, "event").is_ipc_enabled:
            raise TypeError("an IPC-enabled event is recorded once: pass options for a new one")
        cdef Handle mark = opened((<Event>event)._h, "Event")
        with nogil:
            status = drv.cuEventRecord(<CUevent>mark.raw, raw_stream(handle))
        drv.check(status)
        keep_in_capture(raw_stream(handle), mark)
        return event

    def wait(self, event_or_stream: Event | IsStreamType) -> None:
        """Make later work wait for an event, or for the work now in another stream."""
        cdef Handle handle = stream_handle(self)
        cdef Handle other
        cdef CUresult status
        if isinstance(event_or_stream, Event):
            other = opened((<Event>event_or_stream)._h, "Event")
            with nogil:
                status = drv.cuStreamWaitEvent(raw_stream(handle), <CUevent>other.raw, 0)
            drv.check(status)
        elif hasattr(event_or_stream, "__cuda_stream__"):
            other = stream_handle(event_or_stream)
            order_streams(other.raw, -1, handle.raw)
        else:
            raise ValueError(
                f"only an Event or a stream can be waited for, got {type(event_or_stream).__name__}"
            )

    def create_graph_builder(self) -> GraphBuilder:
        """Make a builder that captures this stream's work into a graph."""
        return forward.builder_on(self)

    @property
    def resources(self) -> DeviceResources:
        """The part of the device that the stream's context runs on."""
        return self.context.resources

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, opened(self._h, "Stream").raw

    @property
    def handle(self) -> Any:
        """The ``CUstream``; null once closed."""
        return cu.CUstream(address(self))

    @property
    def is_closed(self) -> bool:
        """Whether `close` was called."""
        return self._h is None

    @property
    def is_nonblocking(self) -> bool:
        """Whether the stream runs apart from the legacy default stream."""
        handle = stream_handle(self)
        return bool(cu.cuStreamGetFlags(handle.raw) & <int>CUstream_flags.CU_STREAM_NON_BLOCKING)

    @property
    def priority(self) -> int:
        """The stream's priority. A lower number runs first."""
        handle = stream_handle(self)
        return cu.cuStreamGetPriority(handle.raw)

    @property
    def context(self) -> Context:
        """The stream's context. For a default stream it is the current one."""
        return wrap_context(stream_context(stream_handle(self)))

    @property
    def device(self) -> Device:
        """The stream's device. For a default stream it is the current one."""
        return forward.Device(stream_context(stream_handle(self)).device)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Stream):
            return NotImplemented
        if self._h is None or (<Stream>other)._h is None:
            return self is other
        return address(self) == address(other)

    def __hash__(self) -> int:
        return self._hash if self._h is None else hash(self._h.raw)

    def __repr__(self) -> str:
        return "<Stream closed>" if self._h is None else f"<Stream handle={self._h.raw:#x}>"


cdef uintptr_t address(Stream stream) noexcept:
    return 0 if stream._h is None else stream._h.raw


cpdef Stream wrap_stream(Handle handle):
    """Return a Stream that holds `handle`."""
    cdef Stream stream = Stream.__new__(Stream)
    stream._h = handle
    if (handle.destroy != NULL or handle.release is not None) and handle.raw not in lasting:
        lasting[handle.raw] = handle
    return stream


def checked_priority(priority: object) -> int:
    """Return `priority` if the current context has it."""
    least, greatest = cu.cuCtxGetStreamPriorityRange()
    return as_whole(priority, "priority", greatest, least)


cpdef Stream new_stream(Handle context, object options):
    """Make a stream in `context`."""
    cdef CUstream raw
    cdef CUresult status
    cdef int priority = 0
    options = as_options(StreamOptions, options)
    cdef unsigned int flags = CUstream_flags.CU_STREAM_NON_BLOCKING if options.nonblocking else 0
    with Scope(context):
        if options.priority is not None:
            priority = checked_priority(options.priority)
        with nogil:
            status = drv.cuStreamCreateWithPriority(&raw, flags, priority)
        drv.check(status)
    return wrap_stream(new_handle(<uintptr_t>raw, destroy_stream, context))


cpdef Stream default_stream():
    """Return the default stream that cuda-bindings is set to use."""
    return DEFAULT


cdef Handle foreign_stream(object stream):
    if stream is None:
        raise TypeError("stream must not be None: pass Device().default_stream for the default")
    # A GraphBuilder offers its Stream, whose Handle outlives the builder's close().
    own = getattr(stream, "_core_stream", None)
    if isinstance(own, Stream):
        return opened((<Stream>own)._h, "Stream")
    protocol = getattr(stream, "__cuda_stream__", None)
    if protocol is None:
        raise TypeError(
            f"expected a Stream or an object with __cuda_stream__, got {type(stream).__name__}"
        )
    answer = protocol() if callable(protocol) else protocol
    if not isinstance(answer, (tuple, list)) or len(answer) != 2 or answer[0] != 0:
        raise StreamProtocolError(f"__cuda_stream__ must give (0, address), got {answer!r}")
    raw = answer[1]
    if type(raw) is not int or not 0 <= raw <= MAX_ADDRESS:
        raw = as_address(raw, "a stream's address")
    cdef Handle handle = new_handle(raw, NULL, None)
    handle.parent = stream
    return handle


cpdef Handle stream_handle(object stream):
    """Return the open handle of a Stream, a GraphBuilder or any library's stream."""
    cdef Handle handle
    if isinstance(stream, Stream):
        handle = opened((<Stream>stream)._h, "Stream")
    else:
        handle = foreign_stream(stream)
    if handle.context is None:
        drv.start()
    return handle


cdef Handle context_of(uintptr_t stream):
    cdef CUcontext raw
    if stream <= PER_THREAD_STREAM:
        return required_context()
    drv.check(drv.cuStreamGetCtx(<CUstream>stream, &raw))
    return find_context(raw)


cpdef Handle stream_context(Handle stream):
    """Return the context that work on the stream runs in."""
    return context_of(stream.raw) if stream.context is None else stream.context


cpdef int order_streams(uintptr_t producer, int device, uintptr_t consumer) except -1:
    """Make `consumer` wait for the work now in `producer`."""
    cdef Handle context
    if producer == consumer and producer > PER_THREAD_STREAM:
        return 0
    drv.start()
    if producer <= PER_THREAD_STREAM and device >= 0:
        context = context_on(device)
    else:
        context = context_of(producer)
    if consumer <= PER_THREAD_STREAM and current_context() is None:
        with Scope(context):  # With no other context, it can only be this one's default stream.
            return order_streams(producer, device, consumer)
    if producer == consumer and context is context_of(consumer):
        return 0
    return order_in(context, producer, consumer)


cdef int order_in(Handle context, uintptr_t producer, uintptr_t consumer) except -1:
    """Do `order_streams` for two different streams, where the producer's is of `context`."""
    cdef bint into_graph = is_capturing(<CUstream>consumer)
    if producer <= LEGACY_STREAM and is_capturing(<CUstream>producer):
        # While a blocking stream is being captured, any use of the legacy stream spoils that.
        return 0 if into_graph else drain(context)
    if into_graph and not is_capturing(<CUstream>producer):
        # A graph cannot depend on work outside it, so that work must end before any replay.
        with Scope(context):
            return wait_for_stream(<CUstream>producer)
    return join(context, <CUstream>producer, <CUstream>consumer)


cdef int hand_back(
    Handle context, uintptr_t stream, bint captured, uintptr_t producer, int device
) except -1:
    cdef int pushed = False
    if producer <= PER_THREAD_STREAM and 0 <= device != context.device:
        pushed = enter(context_on(device))
    try:
        if not is_capturing(<CUstream>producer):
            return 0 if captured else join(context, <CUstream>stream, <CUstream>producer)
        if producer == LEGACY_STREAM:
            return 0 if captured else drain(context)
        return join(context, <CUstream>stream, <CUstream>producer) if captured else 0
    finally:
        leave(pushed)


cdef Event take_event(Handle context):
    global spare_event
    cdef Event event = spare_event
    if event is None or event._h.context is not context:
        return new_event(context, None)
    spare_event = None
    return event


cdef void put_event(Event event) noexcept:
    global spare_event
    if is_primary(event._h.context):
        spare_event = event


cdef int join(Handle context, CUstream earlier, CUstream later) except -1:
    """Record an event in `earlier`, which is of `context`, and make `later` wait for it."""
    cdef CUresult status
    cdef Event event = take_event(context)
    cdef CUevent mark = <CUevent>event._h.raw
    cdef int pushed = False
    try:
        if <uintptr_t>earlier <= PER_THREAD_STREAM:
            pushed = enter(context)
        with nogil:
            status = drv.cuEventRecord(mark, earlier)
            leave(pushed)
            if status == CUresult.CUDA_SUCCESS:
                status = drv.cuStreamWaitEvent(later, mark, 0)
    finally:
        put_event(event)
    return drv.check(status)


LEGACY_DEFAULT_STREAM: Stream = Stream.from_handle(LEGACY_STREAM)
PER_THREAD_DEFAULT_STREAM: Stream = Stream.from_handle(PER_THREAD_STREAM)

cdef Stream DEFAULT = LEGACY_DEFAULT_STREAM
if drv.has_per_thread_default():
    DEFAULT = PER_THREAD_DEFAULT_STREAM
