from libc.stdint cimport uintptr_t

from cuda.core._handle cimport Handle
from cuda.core._kernel cimport Kernel
from cuda.core._launch.config cimport Geometry

# Launches with parameters that the caller has packed and checked: the entry point for a JIT.
# `context` is stream_context(stream). If the stream is capturing, its graph keeps the kernel and
# `held` alive, and this returns 1.
cdef int launch_packed(
    Handle stream,
    Handle context,
    const Geometry* geometry,
    Kernel kernel,
    void** parameters,
    object held,
) except -1

# Whether a library's stream is of the same context as ours, and neither is capturing.
cdef bint can_take_turns(Handle stream, Handle context, uintptr_t producer) except -1
# If so, this launches after the work now in that stream and before its later work, with fewer
# calls than order_streams() and hand_back() need.
cdef int launch_in_turn(
    Handle stream,
    Handle context,
    const Geometry* geometry,
    Kernel kernel,
    void** parameters,
    uintptr_t producer,
) except -1
