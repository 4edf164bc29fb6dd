"""Plan: all that a launch needs for one list of keys on one device."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from cuda.core._handle cimport is_capturing
from cuda.core._stream cimport raw_stream
from cuda.core.jit._dispatch.arguments cimport ERROR_TAG, HEAP, MAX_SLOTS, STACK, convert
from cuda.core.jit._runtime.storage cimport Strided

from collections.abc import Callable, Collection, Sequence
from typing import Any

from cuda.core.jit._arrays.device import wrap
from cuda.core.jit._dispatch.recoding import recoder

cdef uint64_t launch_count = 0  # Of those that can raise.


cdef tuple as_captured(object given, object written_addresses):
    """Return a device array for a kernel's global, and whether the kernel may write to it."""
    cdef Strided array = given if isinstance(given, Strided) else wrap(given)
    return array, any([array.low <= address < array.high for address in written_addresses])


@cython.final
cdef class Plan:
    """How to launch one specialisation on one device, for one list of argument types.

    Args:
        code: From `Executable.load`.
        parameters: For each, its slot in the launch, and its offset and size.
        parameter_bytes: The size of the parameter block.
        conversions: For each scalar of another type than declared, its slot, both dtypes, and
            the message for a value that does not fit.
        written: For each array, None if it is only read, else the message for a read-only one.
        captured: Device arrays, of any library, that the kernel names as globals.
        written_addresses: An address in each of those that it may write to.
        error_tag: From `faults.register`; 0 if the kernel cannot raise.
        heap: Returns the heap's handle; None if the kernel does not allocate.
        stack: Returns the room for recursion; None if the kernel has no recursion.
        best_block: Returns the block size for `forall`, given the dynamic shared memory.
        is_for_one_block: Whether the code takes the shape of a block as a constant.
        reserved_shared: The dynamic shared memory that the code itself needs.
        make_maps: The kernel's `MapMakers`; None if it has no tensor maps.
        cluster: The blocks of a cluster along each axis, or zeros.
        waits: Whether a launch waits, to raise the kernel's error at once.
        held: What the keys and the code refer to.
    """

    def __init__(
        self,
        *,
        code: Any,
        parameters: Sequence[tuple[int, int, int]],
        parameter_bytes: int,
        conversions: Sequence[tuple[int, Any, Any, str]],
        written: Sequence[str | None],
        captured: Sequence[Any],
        written_addresses: Collection[int],
        error_tag: int,
        heap: Callable[[], int] | None,
        stack: Callable[[], int] | None,
        best_block: Callable[[int], int],
        is_for_one_block: bool,
        reserved_shared: int,
        make_maps: Any,
        cluster: Sequence[int],
        is_cooperative: bool,
        waits: bool,
        held: object,
    ) -> None:
        self.code, self.heap, self.best_block, self.held = code, heap, best_block, held
        self.stack, self.make_maps, self.cluster = stack, make_maps, cluster
        self.needs_maps = make_maps is not None and make_maps.are_needed
        self.is_for_one_block, self.reserved_shared = is_for_one_block, reserved_shared
        self.error_tag, self.is_cooperative, self.waits = error_tag, is_cooperative, waits
        self.parameters, self.written = list(parameters), list(written)
        self.parameter_bytes = parameter_bytes
        self.captured = [as_captured(array, written_addresses) for array in captured]
        self.recoders = [(c[0], recode) for c in conversions if (recode := recoder(*c[1:]))]
        conversions = [c for c in conversions if not recoder(*c[1:])]
        self.conversion_messages = [conversion[3] for conversion in conversions]
        self.converts = bool(self.recoders or conversions)
        has_more_slots = heap or stack or error_tag or make_maps is not None
        changes_geometry = is_cooperative or reserved_shared or self.cluster[0]
        runs_python = self.captured or self.recoders or waits
        self.is_plain = not (has_more_slots or changes_geometry or runs_python)
        self.parameter_count = len(parameters)
        self.slots = <int*>PyMem_Calloc(len(parameters), sizeof(int))
        self.writes = <bint*>PyMem_Calloc(len(written), sizeof(bint))
        self.conversions = <Conversion*>PyMem_Calloc(len(conversions), sizeof(Conversion))
        is_allocated = self.slots != NULL and self.writes != NULL and self.conversions != NULL
        if not is_allocated or len(parameters) > MAX_SLOTS:
            raise MemoryError
        for index, refusal in enumerate(written):
            self.writes[index] = refusal is not None
        for index, parameter in enumerate(parameters):
            self.slots[index] = parameter[0]
        for index, (slot, given, wanted, _) in enumerate(conversions):
            self.conversions[index] = Conversion(
                slot, ord(given.kind), ord(wanted.kind), given.itemsize, wanted.itemsize
            )

    def __dealloc__(self):
        PyMem_Free(self.keys)
        PyMem_Free(self.slots)
        PyMem_Free(self.writes)
        PyMem_Free(self.conversions)

    cdef int serve(self, const Call* call, const Geometry* shape) except -1:
        self.keys = <uint64_t*>PyMem_Calloc(call.key_count, sizeof(uint64_t))
        if self.keys == NULL:
            raise MemoryError
        memcpy(self.keys, call.keys, call.key_count * sizeof(uint64_t))
        memcpy(self.block, shape.block, sizeof(self.block))
        self.key_count = call.key_count
        return 0

    cdef int convert_scalars(self, Call* call) except -1:
        cdef int index
        for index in range(len(self.conversion_messages)):
            if not convert(self.conversions + index, call.slots):
                raise OverflowError(self.conversion_messages[index])
        for index, recode in self.recoders:
            data = recode((<char*>(call.slots + index))[:16])
            memcpy(call.slots + index, <const char*>data, len(data))
        return 0

    cdef int complete(self, Call* call, Handle stream) except -1:
        global launch_count
        cdef int index
        if self.converts:
            self.convert_scalars(call)
        for index in range(call.array_count):
            if call.arrays[index].readonly and self.writes[index]:
                raise TypeError(self.written[index])
        if self.heap is not None:
            call.slots[HEAP] = <int64_t><uint64_t>self.heap()
        if self.stack is not None:
            call.slots[STACK] = self.stack()
        if self.make_maps is not None and not self.needs_maps:
            self.make_maps(<size_t>call.slots)
        if self.error_tag:
            call.slots[ERROR_TAG] = self.error_tag
            if stream is None or not is_capturing(raw_stream(stream)):  # See faults.
                launch_count = launch_count % 0xFFFFFFFFU + 1
                call.slots[ERROR_TAG] |= launch_count << 32
        return 0

    cdef int count_in_clusters(self, Geometry* shape) except -1:
        cdef int axis
        for axis in range(3):
            if shape.grid[axis] % self.cluster[axis]:
                raise ValueError(
                    f"the grid must be whole clusters of {tuple(self.cluster)} blocks, "
                    f"got {tuple(shape.grid)}"
                )
        for axis in range(3):
            shape.grid[axis] //= self.cluster[axis]
        shape.cluster = self.cluster
        return 0
