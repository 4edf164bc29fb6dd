"""What a tuned kernel has chosen, by its arguments' types and sizes. A look-up calls no Python."""

cimport cython
from libc.string cimport memcmp

from cuda.core.jit._runtime.storage cimport CONSTANT, make_key

from array import array

from cuda.core.jit._typing.const_signatures import ANY


cdef extern from *:
    int leading_zeros "__builtin_clzll"(uint64_t) noexcept

cdef enum:
    MAX_REMEMBERED = 4096
    SHAPE_WORDS = 4


cdef inline uint64_t class_of(int64_t size) noexcept:
    """Number the classes that ``size_class`` in the tuner names."""
    return 0 if size <= 0 else 1 if size == 1 else 65 - leading_zeros(size - 1)


cdef inline bint holds(bytes known, const void* data, Py_ssize_t size) noexcept:
    return len(known) == size and memcmp(<char*>known, data, size) == 0


@cython.final
cdef class Choice:
    """The values of the tuned parameters for some sizes."""


@cython.final
cdef class Watch:
    """The choices for one list of argument types, and the slots that select among them."""

    cdef Py_ssize_t measure(self, Call* call, const Geometry* shape, int64_t tasks) noexcept:
        """Write the sizes over the call's parameters, as yet unused. Return their bytes."""
        cdef uint64_t* sizes = <uint64_t*>call.parameters
        cdef const int* slots = <int*><char*>self.slots
        cdef Py_ssize_t index, count = len(self.slots) // sizeof(int)
        if tasks < 0:
            tasks = <int64_t>(<uint64_t>shape.grid[0] * shape.grid[1] * shape.grid[2])
        sizes[0], sizes[1] = class_of(tasks), shape.shmem_size
        sizes[2], sizes[3] = <uint64_t>shape.block[0] << 32 | shape.block[1], shape.block[2]
        sizes += SHAPE_WORDS
        for index in range(count):
            if slots[index] < 0:
                sizes[index] = call.slots[-slots[index]]
            else:
                sizes[index] = class_of(call.slots[slots[index]])
        return (SHAPE_WORDS + count) * sizeof(uint64_t)


@cython.final
cdef class Choices:
    """All those of one kernel."""

    def __cinit__(self) -> None:
        self.watches, self.open_key = {}, make_key(CONSTANT, <void*>ANY, 0)

    cdef Choice find(self, Call* call, const Geometry* shape, int64_t tasks):
        cdef Py_ssize_t size = call.key_count * sizeof(uint64_t)
        cdef Watch watch = self.recent
        if watch is None or not holds(watch.keys, call.keys, size):
            if (watch := self.watches.get((<char*>call.keys)[:size])) is None:
                return None
            self.recent = watch
        size = watch.measure(call, shape, tasks)
        if watch.recent is None or not holds(watch.recent.sizes, call.parameters, size):
            watch.recent = watch.choices.get((<char*>call.parameters)[:size])
        return watch.recent

    cdef Choice add(self, Call* call, const Geometry* shape, int64_t tasks, object decision):
        cdef Py_ssize_t index, size = call.key_count * sizeof(uint64_t)
        cdef bytes keys = (<char*>call.keys)[:size]
        cdef Watch watch = self.watches.get(keys)
        cdef Choice choice = Choice()
        if watch is None:
            watch = Watch()
            slots = [*decision.by_class, *[-slot for slot in decision.by_value]]
            watch.keys, watch.slots, watch.choices = keys, array("i", slots).tobytes(), {}
            watch.held, self.watches[keys] = decision.held, watch
        chosen = iter(decision.constants)
        for index in range(1, call.key_count):
            if call.keys[index] == self.open_key:
                constant = next(chosen)
                call.keys[index] = make_key(CONSTANT, <void*>constant, 0)
        choice.keys = (<char*>call.keys)[:size]
        choice.launch, choice.held = decision.launch, decision.constants
        if decision.is_final:
            choice.sizes = (<char*>call.parameters)[: watch.measure(call, shape, tasks)]
            if len(watch.choices) >= MAX_REMEMBERED:
                watch.choices.clear()
            watch.choices[choice.sizes] = choice
        return choice
