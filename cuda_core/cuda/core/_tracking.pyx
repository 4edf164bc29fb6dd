"""Referring to a stream after the call that named it, and ordering later work after it.

An address is not enough. That of the per-thread default stream means another stream in each thread,
and another library's stream can be destroyed unseen, after which the driver crashes on it.
"""

from cuda.bindings.cydriver cimport CUevent, CUresult, CUstream

from cuda.core._context cimport context_on, required_context
from cuda.core._event cimport Event, new_event
from cuda.core._handle cimport (
    drain,
    is_building_graph,
    is_capturing,
    is_only_thread,
    new_handle,
    raw_context,
    reach,
    this_thread,
)
from cuda.core._stream cimport (
    LEGACY_STREAM,
    PER_THREAD_STREAM,
    Stream,
    lasting,
    order_streams,
    raw_stream,
    stream_context,
)
from cuda.core._utils cimport driver as drv

import threading
import weakref

from cuda.core._handle import Scope
from cuda.core._stream import LEGACY_DEFAULT_STREAM
from cuda.core._utils import frameworks

cdef Handle LEGACY = (<Stream>LEGACY_DEFAULT_STREAM)._h
cdef object per_thread = threading.local()
cdef Handle last_per_thread = None
cdef dict immortal = {}  # By address.
cdef Handle last_immortal = None
# By the driver's id, which unlike an address is never used again. The `parent` of each is the
# Event after our last work there, or None.
cdef object borrowed = weakref.WeakValueDictionary()


cdef Handle own_default_stream():
    global last_per_thread
    cdef Handle stream = last_per_thread
    if stream is None or stream.thread != this_thread():
        stream = getattr(per_thread, "stream", None)
        if stream is None:
            stream = per_thread.stream = new_handle(PER_THREAD_STREAM, NULL, None)
            stream.thread = this_thread()
        last_per_thread = stream
    return stream


cdef Handle wrap_address(uintptr_t address):
    cdef Handle stream = new_handle(address, NULL, None)
    stream.context = stream_context(stream)
    stream.device = stream.context.device
    return stream


cdef Handle find_lasting(uintptr_t address, object given):
    global last_immortal
    cdef Handle stream
    if address <= PER_THREAD_STREAM:
        return own_default_stream() if address == PER_THREAD_STREAM else LEGACY
    if last_immortal is not None and last_immortal.raw == address:
        return last_immortal
    key = address
    if (stream := immortal.get(key)) is not None:
        last_immortal = stream
    else:
        stream = lasting.get(key)
    if stream is not None or given is None:
        return stream
    if frameworks.is_immortal(given, key):
        return immortal.setdefault(key, wrap_address(address))
    if not frameworks.keeps_alive(given, key):
        return None
    stream = wrap_address(address)
    stream.parent = given
    return lasting.setdefault(key, stream)


cdef Handle remember(uintptr_t address, object given):
    cdef unsigned long long number = 0
    cdef Handle found = find_lasting(address, given)
    if found is not None:
        return found
    cdef bint has_number = not is_capturing(<CUstream>address)  # Asking would spoil the capture.
    if has_number:
        drv.check(drv.cuStreamGetId(<CUstream>address, &number))
        if (found := borrowed.get(number)) is not None:
            return found
    cdef Handle stream = wrap_address(address)
    for current, its_address in frameworks.current_streams(stream.device):
        if its_address == address and (found := find_lasting(address, current)) is not None:
            return found
    stream.is_borrowed = True
    return borrowed.setdefault(number, stream) if has_number else stream


cdef Handle on_this_thread(Handle stream):
    return stream if reach(stream) == stream.raw else LEGACY


cdef int mark_progress(Handle stream) except -1:
    cdef CUresult status
    if is_capturing(raw_stream(stream)):
        return 0
    if stream.parent is None:
        event = new_event(stream.context, None)
        if stream.parent is None:
            stream.parent = event
    cdef CUevent mark = <CUevent>(<Event>stream.parent)._h.raw
    with nogil:
        status = drv.cuEventRecord(mark, raw_stream(stream))
    return drv.check(status)


cdef Handle context_for(Handle stream, int device):
    if stream.context is not None:
        return stream.context
    return required_context() if device < 0 else context_on(device)


cdef int follow(Handle earlier, int device, uintptr_t stream) except -1:
    cdef CUresult status
    cdef CUevent mark
    if not earlier.is_borrowed:
        if not is_capturing(<CUstream>reach(earlier)):
            return order_streams(reach(earlier), device, stream)
        # An event there would belong to the graph, and say nothing of the work before it.
        return 0 if is_capturing(<CUstream>stream) else drain(context_for(earlier, device))
    if earlier.parent is None:
        return 0
    if is_capturing(<CUstream>stream):
        with Scope(earlier.context):
            earlier.parent.sync()
        return 0
    mark = <CUevent>(<Event>earlier.parent)._h.raw
    with nogil:
        status = drv.cuStreamWaitEvent(<CUstream>stream, mark, 0)
    return drv.check(status)


cdef int follow_all(Handle earlier, int device, uintptr_t stream) except -1:
    if earlier.is_borrowed:
        follow_context(earlier.context, stream)
    return follow(earlier, device, stream)


cdef bint may_be_capturing(Handle context) except -1:
    """Say whether some stream of the context may be. The driver has no call that tells."""
    if is_building_graph() or not is_only_thread() or is_capturing(<CUstream>LEGACY_STREAM):
        return True
    for _, address in frameworks.current_streams(context.device):
        if is_capturing(<CUstream><uintptr_t>address):
            return True
    return False


cdef int follow_context(Handle context, uintptr_t stream) except -1:
    if is_capturing(<CUstream>stream) or may_be_capturing(context):
        return drain(context)
    cdef Event event = new_event(context, None)
    drv.check(drv.cuCtxRecordEvent(raw_context(context), <CUevent>event._h.raw))
    return drv.check(drv.cuStreamWaitEvent(<CUstream>stream, <CUevent>event._h.raw, 0))
