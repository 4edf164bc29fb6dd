"""Tells, with no Python call, that a ufunc's operands are like those of an earlier call."""

from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uint64_t, uintptr_t

from cuda.core._utils.cpython cimport items_of
from cuda.core.jit._dispatch.arguments cimport (
    FIRST_ARGUMENT,
    Call,
    free_call,
    new_call,
    read_arguments,
)
from cuda.core.jit._runtime.storage cimport ARRAY, PYTHON_NUMBER, SCALAR

from typing import Any


cdef enum:
    MAX_ARRAYS = 32
    WIDEST = 16

cdef struct Span:
    int64_t first, low, high


cdef Span span_of(const int64_t* slots, int ndim, int64_t itemsize) noexcept:
    cdef Span span = Span(slots[0], slots[0], slots[0] + itemsize)
    cdef int64_t reach
    cdef int axis
    for axis in range(ndim):
        reach = (slots[1 + axis] - 1) * slots[1 + ndim + axis]
        span.low, span.high = span.low + min(reach, 0), span.high + max(reach, 0)
    return span


cdef bint generalise(Call* call, int inputs) except -1:
    """Leave of each address only its alignment and its twins, and of each scalar nothing."""
    cdef Span[MAX_ARRAYS] spans
    cdef int64_t* slots = call.slots + FIRST_ARGUMENT
    cdef int position, other, ndim, count = 0
    cdef uint64_t key
    for position in range(call.key_count - 1):
        key = call.keys[1 + position]
        if key & 15 in (SCALAR, PYTHON_NUMBER):
            slots[0] = slots[1] = 0
            slots += 2
            continue
        if key & 15 != ARRAY or count == MAX_ARRAYS:
            return False
        if position >= inputs and call.arrays[count].readonly:
            return False
        ndim = key >> 8 & 0xFF
        spans[count] = span_of(slots, ndim, (<object><PyObject*><uintptr_t>(key >> 16)).itemsize)
        slots[0] %= WIDEST
        for other in range(count if position >= inputs else 0):
            if spans[other].first == spans[count].first:
                slots[0] |= <int64_t>WIDEST << other
            elif spans[other].low < spans[count].high and spans[count].low < spans[other].high:
                return False
        slots += 1 + 2 * ndim
        count += 1
    return True


def fingerprint(
    tuple operands not None: tuple[Any, ...], int inputs: int, int any_device: int
) -> tuple[bytes, bytes] | None:
    """Return what is equal for operands of the same types, layouts, alignments and device.

    It is None unless all are numbers, or device arrays that a launch reads in place, and no
    output lies partly over another operand.
    """
    cdef Call* call = new_call()
    try:
        call.args, call.arg_count = items_of(operands), len(operands)
        call.device, call.types_only = any_device, False
        if not read_arguments(call, set(), ()) or not generalise(call, inputs):
            return None
        call.keys[0] = call.device
        keys = (<char*>call.keys)[: 8 * call.key_count]
        return keys, (<char*>call.slots)[8 * FIRST_ARGUMENT : 8 * call.slot_count]
    except (TypeError, OverflowError, BufferError):  # NumPy may still make an array of it.
        return None
    finally:
        free_call(call)
