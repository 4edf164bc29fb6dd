"""A few small blocks, kept from the driver for the next allocation on the same stream.

Freeing and then allocating on one stream may give the same memory with no wait, so skipping both
calls changes nothing but the cost. The table is used only under the GIL.
"""

from cpython.ref cimport PyObject
from libc.string cimport memset

from cuda.core._handle cimport is_capturing, is_exiting, new_handle
from cuda.core._utils cimport driver as drv

import os

from cuda.core._handle import Scope, release_quarantines


cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject*)

cdef enum:
    SLOTS = 8

cdef struct Block:
    uintptr_t address  # 0 in a free slot.
    size_t size
    uintptr_t pool
    PyObject* stream  # A Handle. Not a reference: it frees its blocks when it goes.

cdef Block[SLOTS] blocks
cdef int next_victim = 0


cdef CUresult free_async(uintptr_t raw, CUstream stream) noexcept nogil:
    return drv.cuMemFreeAsync(raw, stream)


cdef uintptr_t take_spare(Handle pool, Handle stream, size_t size) noexcept:
    cdef Block* block
    cdef uintptr_t address
    cdef int slot
    if is_exiting():
        return 0
    for slot in range(SLOTS):
        block = &blocks[slot]
        if block.stream == <PyObject*>stream and block.size == size and block.pool == pool.raw:
            address = block.address
            memset(block, 0, sizeof(Block))
            return address
    return 0


cdef bint add_spare(Handle memory) except -1:
    global next_victim
    cdef Handle stream = memory.stream, _evicted
    cdef int slot = 0
    # Another library's stream may be destroyed unseen, and a default stream names many.
    if stream is None or stream.destroy == NULL:
        return False
    while slot < SLOTS and blocks[slot].address:
        slot += 1
    if slot == SLOTS:
        slot, next_victim = next_victim, (next_victim + 1) % SLOTS
        _evicted = remove_spare(&blocks[slot])  # Freed on return, when the table is whole again.
        if _evicted is None:
            return False
    blocks[slot] = Block(memory.raw, memory.size, (<Handle>memory.parent).raw, <PyObject*>stream)
    stream.intercept = stream_dies
    return True


cdef Handle remove_spare(Block* block):
    """Empty a slot into a Handle that frees the block. None if it is empty, or its stream dying."""
    if block.address == 0 or Py_REFCNT(block.stream) == 0:
        return None
    cdef Handle stream = <Handle>block.stream
    cdef Handle memory = new_handle(block.address, free_async, stream.context)
    memory.stream = stream
    memory.is_quick = True
    memset(block, 0, sizeof(Block))
    return memory


cdef bint stream_dies(Handle stream) except -1:
    """Pass the stream to an heir, which its blocks keep alive until they are freed."""
    cdef Handle heir = new_handle(stream.raw, stream.destroy, stream.context)
    cdef int slot
    heir.parent = stream.parent
    for slot in range(SLOTS):
        if blocks[slot].stream == <PyObject*>stream:
            blocks[slot].stream = <PyObject*>heir
    for slot in range(SLOTS):
        if blocks[slot].stream == <PyObject*>heir:
            remove_spare(&blocks[slot])
    return True


def free_spares() -> bool:
    """Give every block back to its pool, and say whether there were any."""
    cdef Handle memory, stream
    cdef bint found = release_quarantines(), was_idle
    cdef CUstream raw
    cdef int slot
    for slot in range(0 if is_exiting() else SLOTS):
        memory = remove_spare(&blocks[slot])
        if memory is None:
            continue
        stream, found = memory.stream, True
        raw = <CUstream>stream.raw
        with Scope():
            was_idle = not is_capturing(raw) and drv.cuStreamQuery(raw) == CUresult.CUDA_SUCCESS
            memory = None
            # A pool lets go only of memory whose free the host has waited for.
            if was_idle:
                with nogil:
                    drv.cuStreamSynchronize(raw)
    return found


def _after_fork() -> None:
    memset(blocks, 0, sizeof(blocks))


os.register_at_fork(after_in_child=_after_fork)
