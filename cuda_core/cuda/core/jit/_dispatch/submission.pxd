from cuda.core._handle cimport Handle
from cuda.core._launch.config cimport Geometry
from cuda.core.jit._dispatch.arguments cimport Call
from cuda.core.jit._dispatch.launch_plan cimport Plan

# The current stream of the arguments' library, or else the default stream.
cdef Handle library_stream(Call* call)
# Treats the arrays that a kernel names as globals as arguments, and returns the stream.
cdef Handle with_captured(Plan plan, Call* call, Handle stream, bint was_given)

# Launches in stream order. `context` must be current. `launcher` is told of a write that the
# array's library forbids; it is None if libraries are to hear of no write.
cdef int submit(
    Plan plan, Call* call, Handle stream, Handle context, const Geometry* shape, object launcher
) except -1
# The same for a plain plan, in less time, and with any context current unless the stream is a
# default one. It does nothing, and returns False, if the arrays need more than a note of the use.
cdef bint submit_plainly(
    Plan plan, Call* call, Handle stream, Handle context, const Geometry* shape
) except -1
# Hands the parameter block to code that the host calls, with no stream to order.
cdef int submit_to_host(
    Plan plan, Call* call, int device, Geometry* shape, object launcher
) except -1
