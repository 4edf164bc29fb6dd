"""The launch of a tuned kernel, which stays in C once its values have been chosen."""

from cpython.ref cimport PyObject
from libc.string cimport memcpy

from cuda.core._handle cimport Handle, is_building_graph, is_capturing
from cuda.core._stream cimport raw_stream, wrap_stream
from cuda.core._utils.cpython cimport items_of
from cuda.core.jit._dispatch.arguments cimport Call, arguments_of, describe
from cuda.core.jit._dispatch.choices cimport Choice, Choices
from cuda.core.jit._dispatch.launcher cimport (
    Launch,
    Launcher,
    first_key,
    same_launch,
    shapeless,
    vectorcall,
)
from cuda.core.jit._runtime.ordering cimport take_over

from typing import Any


cdef class TunedLauncher(Launcher):
    """The C half of a tuned kernel, which hands each launch on with the values that it chose."""

    cdef readonly Launcher kernel
    cdef public Choices _choices
    cdef Launch shaped  # If a function gives the shape, the launch on the default stream.

    def __init__(self, Launcher kernel not None: Launcher, has_shape: bool) -> None:
        self.kernel, self._choices = kernel, Choices()
        self.shaped = shapeless(self, None) if has_shape else None

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        if self.shaped is None:
            self._refuse_call()
        elif kwargs:
            self.shaped(*args, **kwargs)
        else:
            vectorcall(self.shaped, items_of(args), len(args), NULL)

    def on(self, stream: Any) -> Launch:
        """Return a launch on a stream, in the shape that the ``launch`` function gives."""
        if self.shaped is None:
            self._refuse_call()
        return shapeless(self, stream)

    cdef Launch redirect(
        self, Launch launch, Call* call, int device, Handle context, Handle stream
    ):
        """Return the launch of the kernel itself, and put the chosen values among the keys."""
        cdef Choices choices = self._choices
        cdef int index
        call.keys[0] = first_key(device, False)
        cdef Choice choice = choices.find(call, &launch.geometry, launch.tasks)
        if choice is None:
            for index in range(0 if stream is None else call.producer_count):
                take_over(context, stream, call.producers[index])
            decision = self._decide(
                launch,
                arguments_of(call),
                *describe(call, self._weak),
                [call.slots[index] for index in range(call.slot_count)],
                [owner_of(call, index) for index in range(call.array_count)],
                device,
                call.is_large,
                None if stream is None else wrap_stream(stream),
                stream is not None and (is_building_graph() or is_capturing(raw_stream(stream))),
            )
            choice = choices.add(call, &launch.geometry, launch.tasks, decision)
        memcpy(call.keys, <char*>choice.keys, len(choice.keys))
        return same_launch(launch, self.kernel) if choice.launch is None else <Launch>choice.launch


cdef tuple owner_of(Call* call, int index):
    """Return an argument's array if it is one of ours, and whether it is read-only."""
    cdef PyObject* own = call.arrays[index].own
    return None if own == NULL else <object>own, call.arrays[index].readonly
