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
