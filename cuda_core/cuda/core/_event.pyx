"""Events."""

cimport cython
from cuda.bindings.cydriver cimport CUevent, CUevent_flags, CUresult, CUstream
from libc.stdint cimport uintptr_t

from cuda.core._context cimport context_on, device_ordinal, wrap_context
from cuda.core._handle cimport enter, is_only_thread, leave, new_handle, opened
from cuda.core._utils cimport driver as drv
from cuda.core._wait cimport wait_for_event

import ctypes
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cuda.core._handle import Scope
from cuda.core._utils import forward
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import as_options, expect
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core._utils.pickling import Options, check_version

if TYPE_CHECKING:
    from cuda.core._context import Context
    from cuda.core._device import Device

cdef unsigned int UNTIMED = CUevent_flags.CU_EVENT_DISABLE_TIMING
cdef unsigned int BLOCKING = CUevent_flags.CU_EVENT_BLOCKING_SYNC
cdef unsigned int SHARED = CUevent_flags.CU_EVENT_INTERPROCESS
cdef int IPC_HANDLE_BYTES = 64
cdef int PICKLE_VERSION = 1

cdef dict ELAPSED_PROBLEMS = {
    <int>CUresult.CUDA_ERROR_INVALID_HANDLE: "Both events must be recorded: use Stream.record()",
    <int>CUresult.CUDA_ERROR_NOT_READY: "Both events must have completed: use Event.sync()",
}


@dataclass
class EventOptions(Options):
    """How to make an `Event`.

    Attributes:
        timing_enabled: Take a time stamp, so that events can be subtracted.
        blocking_sync: `Event.sync` sleeps instead of spinning.
        ipc_enabled: The event can be sent to another process. It cannot also be timed.
    """

    timing_enabled: bool | None = False
    blocking_sync: bool | None = False
    ipc_enabled: bool | None = False


class UnsharedEventError(TypeError, RuntimeError):
    """Programs expect the first type from pickle, and the second from multiprocessing."""


@dataclass(frozen=True)
class IPCEventDescriptor:
    """Names an event to another process on this machine, while the event lives."""

    _reserved: bytes
    _is_blocking_sync: bool

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_descriptor, (PICKLE_VERSION, self._reserved, self._is_blocking_sync)


def _unpickle_descriptor(version: int, *state: Any) -> IPCEventDescriptor:
    """Pickles name this function, and those that have no version name the class. Keep both."""
    check_version(version, PICKLE_VERSION, "event")
    return IPCEventDescriptor(*state)


@cython.final
@cython.no_gc
@cython.freelist(16)
cdef class Event:
    """A point in a stream's work. Make one with `Stream.record` or `Device.create_event`.

    ``end - start`` gives the milliseconds between two timed events.
    """

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("an Event cannot be made directly: use Stream.record()")

    def close(self) -> None:
        """Destroy the event, once nothing else needs it."""
        self._hash, self._h = hash(self), None

    def sync(self) -> None:
        """Wait until the work before the event is done."""
        cdef Handle handle = opened(self._h, "Event")
        wait_for_event(<CUevent>handle.raw, not self._flags & BLOCKING)

    @property
    def is_done(self) -> bool:
        """Whether the work before the event is done."""
        cdef Handle handle = opened(self._h, "Event")
        cdef CUresult status
        with nogil:
            status = drv.cuEventQuery(<CUevent>handle.raw)
        if status == CUresult.CUDA_ERROR_NOT_READY:
            return False
        drv.check(status)
        return True

    @property
    def is_closed(self) -> bool:
        """Whether `close` was called."""
        return self._h is None

    @property
    def is_timing_enabled(self) -> bool:
        """Whether the event takes a time stamp."""
        return not self._flags & UNTIMED

    @property
    def is_blocking_sync(self) -> bool:
        """Whether `sync` sleeps instead of spinning."""
        return self._flags & BLOCKING != 0

    @property
    def is_ipc_enabled(self) -> bool:
        """Whether the event can be sent to another process."""
        return self._flags & SHARED != 0

    @property
    def handle(self) -> Any:
        """The ``CUevent``; null once closed."""
        return cu.CUevent(address(self))

    @property
    def context(self) -> Context:
        """The context that the event was made in."""
        return wrap_context(opened(self._h, "Event").context)

    @property
    def device(self) -> Device:
        """The device that the event was made on."""
        return forward.Device(opened(self._h, "Event").device)

    @property
    def ipc_descriptor(self) -> IPCEventDescriptor:
        """What another process passes to `from_ipc_descriptor`."""
        cdef Handle handle = opened(self._h, "Event")
        if not self._flags & SHARED:
            raise RuntimeError("Event is not IPC-enabled: record it with ipc_enabled=True")
        if self._descriptor is None:
            with Scope(handle.context):  # A queue pickles on a thread that has no context.
                exported = cu.cuIpcGetEventHandle(handle.raw)
            reserved = ctypes.string_at(exported.getPtr(), IPC_HANDLE_BYTES)
            self._descriptor = IPCEventDescriptor(reserved, self.is_blocking_sync)
        return self._descriptor

    @classmethod
    def from_ipc_descriptor(cls, ipc_descriptor: IPCEventDescriptor) -> Event:
        """Open, in the current context, an event that another process exported."""
        reserved = expect(ipc_descriptor, IPCEventDescriptor, "ipc_descriptor")._reserved
        if not isinstance(reserved, bytes) or len(reserved) != IPC_HANDLE_BYTES:
            raise ValueError("the event descriptor is damaged")
        # A new process unpickles its arguments before it can make a context current.
        cdef Handle context = context_on(device_ordinal(None))
        exported = cu.CUipcEventHandle()
        ctypes.memmove(exported.getPtr(), reserved, IPC_HANDLE_BYTES)
        cdef Event event = Event.__new__(Event)
        with Scope(context):
            event._h = new_handle(int(cu.cuIpcOpenEventHandle(exported)), destroy, context)
        event._flags = UNTIMED | SHARED | (BLOCKING if ipc_descriptor._is_blocking_sync else 0)
        event._descriptor = ipc_descriptor
        return event

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._flags & SHARED:
            raise UnsharedEventError("Event is not IPC-enabled, so it cannot be pickled or copied")
        return Event.from_ipc_descriptor, (self.ipc_descriptor,)

    def __sub__(self, other: Event) -> float:
        if not isinstance(other, Event):
            return NotImplemented
        cdef Handle end = opened(self._h, "Event"), start = opened((<Event>other)._h, "Event")
        if (self._flags | (<Event>other)._flags) & UNTIMED:
            raise RuntimeError(
                "Both events must have timing enabled: use EventOptions(timing_enabled=True)"
            )
        try:
            return cu.cuEventElapsedTime(start.raw, end.raw)
        except CUDAError as error:
            if error.status in ELAPSED_PROBLEMS:
                raise RuntimeError(ELAPSED_PROBLEMS[error.status]) from error
            raise

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Event):
            return NotImplemented
        return self is other or (self._h is not None and address(self) == address(other))

    def __hash__(self) -> int:
        return self._hash if self._h is None else hash(self._h.raw)

    def __repr__(self) -> str:
        return "<Event closed>" if self._h is None else f"<Event handle={self._h.raw:#x}>"


cdef uintptr_t address(Event event) noexcept:
    return 0 if event._h is None else event._h.raw


cdef CUresult destroy(uintptr_t raw, CUstream stream) noexcept nogil:
    return drv.cuEventDestroy(<CUevent>raw)


cdef unsigned int flags_for(object given) except? 0:
    options = as_options(EventOptions, given)
    if options.ipc_enabled and options.timing_enabled:
        raise TypeError("IPC-enabled events cannot use timing")
    return (
        (0 if options.timing_enabled else UNTIMED)
        | (BLOCKING if options.blocking_sync else 0)
        | (SHARED if options.ipc_enabled else 0)
    )


cdef Event new_event(Handle context, object options):
    cdef Event event = Event.__new__(Event)
    cdef CUevent raw
    cdef CUresult status
    event._flags = UNTIMED if options is None else flags_for(options)
    cdef int pushed = enter(context)
    if is_only_thread():
        status = drv.cuEventCreate(&raw, event._flags)
    else:
        with nogil:
            status = drv.cuEventCreate(&raw, event._flags)
    leave(pushed)
    drv.check(status)
    event._h = new_handle(<uintptr_t>raw, destroy, context)
    event._h.is_quick = True
    return event
