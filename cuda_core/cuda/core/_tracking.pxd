from libc.stdint cimport uintptr_t

from cuda.core._handle cimport Handle

# Returns the one Handle by which a stream that exists now can be referred to later, on any thread.
# `given` is an object that may own the stream.
cdef Handle remember(uintptr_t address, object given)
# The same if that Handle keeps the stream in existence, else None. The stream may be gone already.
cdef Handle find_lasting(uintptr_t address, object given)
# A remembered stream, as this thread can name it.
cdef Handle on_this_thread(Handle stream)

# Call after queueing work on a borrowed stream, so that follow() need not touch the stream.
cdef int mark_progress(Handle stream) except -1
# Makes `stream` wait for the work that we have queued on a remembered one, which is of `device`.
cdef int follow(Handle earlier, int device, uintptr_t stream) except -1
# The same, and for what others have queued there. It may wait on the host.
cdef int follow_all(Handle earlier, int device, uintptr_t stream) except -1
# Makes `stream` wait for all the work in a context. It may wait on the host.
cdef int follow_context(Handle context, uintptr_t stream) except -1


cdef inline Handle remembered(Handle stream):
    """Do `remember` for the result of stream_handle()."""
    if stream.context is not None:
        return stream
    return remember(stream.raw, stream.parent)
