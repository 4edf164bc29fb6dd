from cuda.bindings.cydriver cimport CUstream
from libc.stdint cimport uintptr_t

# Keep `held` alive as long as a graph, or any graph made from it, can run.
cpdef int keep_in_graph(uintptr_t graph, object held) except -1
# The same for the graph that `stream` is capturing. Does nothing if it is not.
cdef int keep_in_capture(CUstream stream, object held) except -1
