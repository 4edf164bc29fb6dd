from cuda.bindings.cydriver cimport CUstream


# If `stream` is capturing, keeps `held` alive as long as its graph, or any made from that, can run.
cdef int keep_in_capture(CUstream stream, object held) except -1
