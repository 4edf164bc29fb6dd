"""Contexts: which one is current, and which device each belongs to."""

from cuda.bindings.cydriver cimport CUdevice, CUresult, CUstream, CUstream_flags
from libc.stdint cimport uintptr_t
from libc.stdlib cimport free

from cuda.core._handle cimport enter, leave, new_handle, opened, raw_context
from cuda.core._utils cimport driver as drv

import weakref
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from cuda.core._handle import Scope
from cuda.core._utils import forward
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import ArgumentError, LimitError, is_integer, whole

if TYPE_CHECKING:
    from cuda.core._device_resources import DeviceResources
    from cuda.core._stream import Stream, StreamOptions

# By ordinal. Each is retained once and never released: other libraries share it.
cdef list primaries = []
# Contexts that this package made, by address.
owned_contexts: weakref.WeakValueDictionary[int, Handle] = weakref.WeakValueDictionary()
# By the driver's id, which unlike an address is never used again.
cdef set with_callback_thread = set()


cdef class Context:
    """A CUDA context. Get one from `Device.context`, `Stream.context` or `Event.context`."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("a Context cannot be made directly: use Device.context")

    @property
    def handle(self) -> Any:
        """The ``CUcontext``; None once closed."""
        return None if self._h is None else cu.CUcontext(self._h.raw)

    @property
    def _handle(self) -> Any:
        return self.handle  # The name that numba-cuda reads.

    @property
    def is_closed(self) -> bool:
        """Whether `close` was called."""
        return self._h is None

    @property
    def is_green(self) -> bool:
        """Whether this is a green context, which runs on a part of its device."""
        from cuda.core._device_resources import green_of

        return self._h is not None and green_of(self._h) != 0

    @property
    def resources(self) -> DeviceResources:
        """The part of the device that the context runs on."""
        from cuda.core._device_resources import resources_of

        cdef Handle handle = opened(self._h, "Context")
        return resources_of(handle.device, handle)

    def close(self) -> None:
        """Let go of the context. It lives on while anything made in it does.

        A green context must not be current.
        """
        if address(self) in owned_contexts and current_context() is self._h:
            raise RuntimeError(
                "a green context cannot be closed while it is current: first put back the "
                "previous one, with Device.set_current()"
            )
        self._hash, self._h = hash(self), None

    def create_stream(self, options: StreamOptions | dict[str, Any] | None = None) -> Stream:
        """Make a stream in this green context."""
        return forward.create_green_stream(opened(self._h, "Context"), options)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Context):
            return NotImplemented
        return self is other or (self._h is not None and address(self) == address(other))

    def __hash__(self) -> int:
        return self._hash if self._h is None else hash(self._h.raw)

    def __repr__(self) -> str:
        if self._h is None:
            return "<Context closed>"
        return f"<Context handle={self._h.raw:#x} device={self._h.device}>"


cdef uintptr_t address(Context context) noexcept:
    return 0 if context._h is None else context._h.raw


cpdef Context wrap_context(Handle handle):
    """Return a Context that holds `handle`."""
    cdef Context context = Context.__new__(Context)
    context._h = handle
    return context


cpdef int device_count() except -1:
    """Return the number of visible devices."""
    cdef int count = 0
    drv.start()
    if not primaries:
        drv.check(drv.cuDeviceGetCount(&count))
        primaries.extend([None] * count)
    return len(primaries)


cpdef int device_ordinal(object device) except -1:
    """Return the ordinal of a Device or an int; for None, the current device's, or else 0."""
    cdef Handle context
    if device is None:
        context = current_context()
        device = 0 if context is None else context.device
    elif type(device) is not int:
        # The class is asked, since a Device would have to ask the driver.
        if not hasattr(type(device), "compute_capability") and not is_integer(whole(device)):
            raise ArgumentError(f"expected a Device or its ordinal, got {type(device).__name__}")
        device = int(device)
    count = device_count()
    if not 0 <= device < count:
        raise LimitError(f"device_id must be within [0, {count}), got {device}")
    return device


cdef int start_callback_thread(Handle context) except -1:
    """Have the driver start the thread that runs the context's host functions.

    It would otherwise do so when a thread ends whose per-thread stream is busy and has used a pool.
    It then holds a lock that the new thread needs, and the process deadlocks.
    """
    cdef unsigned long long number
    cdef CUstream stream
    # A context that refuses any of this has a fault, which the user's own call will report.
    if drv.cuCtxGetId(raw_context(context), &number) or number in with_callback_thread:
        return 0
    with Scope(context), nogil:
        if not drv.cuStreamCreateWithPriority(&stream, CUstream_flags.CU_STREAM_NON_BLOCKING, 0):
            drv.cuLaunchHostFunc(stream, free, NULL)
            drv.cuStreamDestroy(stream)
    with_callback_thread.add(number)
    return 0


cpdef Handle primary_context(int device):
    """Return a device's primary context, which is made on first use."""
    cdef CUcontext raw
    cdef CUresult status
    cdef Handle context
    device_count()
    if primaries[device] is None:
        with nogil:
            status = drv.cuDevicePrimaryCtxRetain(&raw, device)
        drv.check(status)
        context = new_handle(<uintptr_t>raw, NULL, None)
        context.device = device
        start_callback_thread(context)
        if primaries[device] is None:
            primaries[device] = context
    return primaries[device]


def running_contexts(devices: Collection[int]) -> list[Handle]:
    """Return the contexts that we can name on these devices, without starting any."""
    found = [context for context in owned_contexts.values() if context.device in devices]
    found += [primary_context(n) for n in devices if cu.cuDevicePrimaryCtxGetState(n)[1]]
    current = current_context() if devices else None
    if current is not None and current.device in devices and current not in found:
        found.append(current)
    return found


cdef bint is_primary(Handle context) noexcept:
    return 0 <= context.device < len(primaries) and primaries[context.device] is context


cdef Handle find_context(CUcontext raw):
    cdef Handle context
    cdef CUdevice device
    cdef unsigned int flags
    cdef int pushed, active = 0
    for context in primaries:
        if context is not None and context.raw == <uintptr_t>raw:
            return context
    context = owned_contexts.get(<uintptr_t>raw)
    if context is not None:
        return context

    # Another library made it current. It is not remembered, since its address may be reused.
    context = new_handle(<uintptr_t>raw, NULL, None)
    pushed = enter(context)
    status = drv.cuCtxGetDevice(&device)
    leave(pushed)
    drv.check(status)
    context.device = device
    drv.check(drv.cuDevicePrimaryCtxGetState(device, &flags, &active))
    if active and primary_context(device).raw == context.raw:
        return primary_context(device)
    start_callback_thread(context)
    return context


cpdef Handle current_context():
    """Return this thread's context, or None. The driver is asked each time."""
    cdef CUcontext raw = NULL
    drv.start()
    drv.check(drv.cuCtxGetCurrent(&raw))
    return None if raw == NULL else find_context(raw)


cpdef Handle required_context():
    """Return this thread's context, or raise the error that says how to get one."""
    cdef Handle context = current_context()
    if context is None:
        drv.fail(CUresult.CUDA_ERROR_INVALID_CONTEXT)
    return context


cpdef Handle context_on(int device):
    """Return the current context if it is on this device, else the device's primary one."""
    cdef Handle context = current_context()
    if context is not None and context.device == device:
        return context
    return primary_context(device)
