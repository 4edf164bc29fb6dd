from cuda.bindings.cydriver cimport CUstream


# If `stream` is capturing, keeps `held` alive as long as its graph, or any made from that, can run.
cdef int keep_in_capture(CUstream stream, object held) except -1
# Keeps `held` alive until the work now in `stream`, which is not capturing, is done.
cdef int keep_until_done(CUstream stream, object held) except -1
