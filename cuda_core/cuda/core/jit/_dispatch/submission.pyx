"""Puts a launch in order with the other uses of its arrays, and hands it to the target."""

from cpython.ref cimport PyObject
from libc.string cimport memcpy

from cuda.core._capture cimport keep_in_capture
from cuda.core._exchange.arrays cimport NO_STREAM, note_write
from cuda.core._exchange.pytorch cimport bump_version
from cuda.core._handle cimport new_handle
from cuda.core._kernel cimport Kernel
from cuda.core._launch.launch cimport can_take_turns, launch_in_turn, launch_packed
from cuda.core._stream cimport default_stream, raw_stream
from cuda.core._tracking cimport mark_progress, remember
from cuda.core._utils.cpython cimport unlikely
from cuda.core._wait cimport wait_for_stream
from cuda.core.jit._dispatch.arguments cimport ERROR, arguments_of, note_producer_of
from cuda.core.jit._runtime.ordering cimport give_over, take_over
from cuda.core.jit._runtime.storage cimport Memory, Strided, is_only_on, use_again

from contextvars import ContextVar
from typing import Any

from cuda.core.jit._runtime import faults
from cuda.core.jit._targets.selection import target_of

#: If set, it is given the arguments of a launch that is captured, and returns what the graph keeps.
kept_by_graphs: ContextVar[Any] = ContextVar("kept_by_graphs", default=None)

cdef Handle DEFAULT = default_stream()._h
# A library's stream as a bare address, which stays true if the address is used again.
cdef Handle last_address = new_handle(NO_STREAM, NULL, None)
cdef object per_thread = faults.per_thread


cdef Handle library_stream(Call* call):
    global last_address
    if call.current == NO_STREAM or call.current == DEFAULT.raw:
        return DEFAULT
    if call.has_own:
        return remember(call.current, None)
    if last_address.raw != call.current or last_address.context is not None:
        last_address = new_handle(call.current, NULL, None)
    return last_address


cdef Handle with_captured(Plan plan, Call* call, Handle stream, bint was_given):
    call.has_own = True
    for array, _ in plan.captured:
        note_producer_of(call, (<Strided>array)._memory)
    return stream if was_given else library_stream(call)


cdef bint submit_plainly(
    Plan plan, Call* call, Handle stream, Handle context, const Geometry* shape
) except -1:
    cdef int index
    cdef bint in_turn = call.producer_count != 0 and call.producers[0] != stream.raw
    if stream.is_borrowed or call.producer_count > 1:
        return False
    # No Python runs between this test and the notes, so no other thread can come between them.
    if unlikely(not are_settled(plan, call, stream)):
        return False
    if in_turn and not can_take_turns(stream, context, call.producers[0]):
        return False
    if unlikely(plan.converts):
        plan.convert_scalars(call)
    for index in range(call.array_count):
        if call.arrays[index].own != NULL:
            note_use(call.arrays[index].own, plan.writes[index])
    for index in range(call.array_count):
        if plan.writes[index] and call.arrays[index].tensor != NULL:
            bump_version(<object>call.arrays[index].tensor)
    queue(plan, call, stream, context, shape, in_turn)
    return True


cdef inline bint are_settled(Plan plan, const Call* call, Handle stream) noexcept:
    """Say whether the kernel may use its arrays with no wait, no refusal and no library to tell."""
    cdef int index
    cdef PyObject* memory
    for index in range(call.array_count):
        if call.arrays[index].readonly and plan.writes[index]:
            return False
        if call.arrays[index].own != NULL:
            memory = <PyObject*>(<Strided>call.arrays[index].own)._memory
            if (<Memory>memory).source is not None or not is_only_on(<Memory>memory, stream):
                return False
    return True


cdef inline void note_use(PyObject* array, bint writes) noexcept:
    cdef PyObject* memory = <PyObject*>(<Strided>array)._memory
    use_again(<Memory>memory, (<Strided>array).low, (<Strided>array).high, writes)


cdef int submit(
    Plan plan, Call* call, Handle stream, Handle context, const Geometry* shape, object launcher
) except -1:
    cdef int index
    cdef bint must_wait, captured, in_turn = False
    plan.complete(call, stream)
    if call.producer_count == 1 and call.producers[0] == stream.raw:
        call.producer_count = 0
    elif call.producer_count == 1:
        in_turn = can_take_turns(stream, context, call.producers[0])
    for index in range(0 if in_turn else call.producer_count):
        take_over(context, stream, call.producers[index])
    must_wait = prepare(plan, call, stream, context.device, launcher)
    captured = queue(plan, call, stream, context, shape, in_turn)
    for index in range(0 if in_turn else call.producer_count):
        give_over(context, stream, captured, call.producers[index])
    if stream.is_borrowed:
        mark_progress(stream)
    if (must_wait or plan.waits) and not captured:
        wait_for_stream(raw_stream(stream))
        if plan.waits:
            faults.deliver()
    return 0


cdef int submit_to_host(
    Plan plan, Call* call, int device, Geometry* shape, object launcher
) except -1:
    cdef Py_ssize_t slot, offset, size
    plan.complete(call, None)
    prepare(plan, call, None, device, launcher)
    cdef bytearray block = bytearray(plan.parameter_bytes)
    for slot, offset, size in plan.parameters:
        memcpy(<char*>block + offset, call.slots + slot, size)
    plan.code(tuple(shape.grid), tuple(shape.block), shape.shmem_size, block)
    if plan.waits:
        faults.deliver()
    return 0


cdef bint prepare(Plan plan, Call* call, Handle stream, int device, object launcher) except -1:
    """Order `stream` after earlier users. Return whether the host must wait for the launch."""
    cdef int index
    cdef bint writes, must_wait = False
    record = None
    if plan.error_tag:
        record = per_thread.records.get(device) or new_record(device)
        call.slots[ERROR] = record.address
    for index in range(call.array_count):
        writes = plan.writes[index]
        if call.arrays[index].own != NULL:
            must_wait |= use(<Strided>call.arrays[index].own, stream, writes, record, launcher)
        elif writes and call.arrays[index].tensor != NULL and launcher is not None:
            bump_version(<object>call.arrays[index].tensor)
    if plan.captured:
        for array, writes in plan.captured:
            must_wait |= use(array, stream, writes, record, launcher)
    return must_wait


cdef object new_record(int device):
    return faults.new_record(device, target_of(device).allocate_record)


cdef inline bint use(
    Strided array, Handle stream, bint writes, object record, object launcher
) except -1:
    cdef Memory memory = array._memory
    if writes and memory.source is not None and launcher is not None:
        if not note_write(memory.source):
            launcher._warn_of_immutable()
    if is_only_on(memory, stream):
        use_again(memory, array.low, array.high, writes)
    else:
        memory.use(stream, array.low, array.high, writes)
    if writes and record is not None:
        memory.record = record
    return memory.borrowed_producer is not None and memory.needs_host_wait(stream)


cdef inline bint queue(
    Plan plan, Call* call, Handle stream, Handle context, const Geometry* shape, bint in_turn
) except -1:
    """Launch, and return whether that was captured."""
    cdef int index
    cdef PyObject* kernel = <PyObject*>plan.code
    for index in range(plan.parameter_count):
        call.parameters[index] = call.slots + plan.slots[index]
    if in_turn:
        launch_in_turn(stream, context, shape, <Kernel>kernel, call.parameters, call.producers[0])
    elif launch_packed(stream, context, shape, <Kernel>kernel, call.parameters, None):
        keep_for_graph(plan, call, stream)
        return True
    return False


cdef int keep_for_graph(Plan plan, Call* call, Handle stream) except -1:
    cdef int index
    args = arguments_of(call)
    fields = None if call.held == NULL else <object>call.held  # A struct may get others later.
    select = kept_by_graphs.get()
    kept = [args, fields] if select is None else select([args, fields])
    keep_in_capture(raw_stream(stream), (kept, plan, plan.heap and plan.heap()))
    for index in range(call.array_count):
        if call.arrays[index].own != NULL:
            (<Strided>call.arrays[index].own)._memory.is_movable = False
    return 0
