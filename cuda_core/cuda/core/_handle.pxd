cimport cython
from cuda.bindings.cydriver cimport CUcontext, CUresult, CUstream
from libc.stdint cimport uint64_t, uintptr_t

cdef extern from "cuda.h":
    CUstream CU_STREAM_LEGACY

ctypedef CUresult (*Destroy)(uintptr_t raw, CUstream stream) noexcept nogil


@cython.final
cdef class Handle:
    cdef readonly uintptr_t raw
    cdef readonly Handle context  # Current while this is destroyed; None if any will do.
    cdef public Handle stream  # Orders the destruction; None if nothing does.
    cdef public object parent  # Handles or foreign owners that must outlive this.
    cdef public int device  # The ordinal, or -1.
    cdef public bint in_graph  # Made by a capture, so its destruction may be captured too.
    cdef bint is_quick  # `destroy` never waits for the GPU, and needs no context of its own.
    cdef Destroy destroy
    cdef object release  # Called with `raw`, in place of `destroy`.
    # Asked first. If it returns True, it has taken over the resource, so nothing is destroyed.
    cdef bint (*intercept)(Handle) except -1
    cdef size_t size  # Of memory, in bytes.
    cdef public bint is_lent  # Memory that another library may be using, on any stream.
    cdef readonly bint is_borrowed  # A stream that its owner may have destroyed by now.
    cdef uint64_t thread  # For a per-thread default stream, whose it is; else 0.
    cdef unsigned int generation
    cdef object __weakref__


cdef Handle new_handle(uintptr_t raw, Destroy destroy, Handle context)

# Makes `context` current if it is not. Returns whether leave() must undo that.
cdef int enter(Handle context) except -1
cdef void leave(int pushed) noexcept nogil

cdef CUresult destroy_stream(uintptr_t raw, CUstream unused) noexcept nogil
cdef bint is_capturing(CUstream stream) noexcept nogil
# Whether this is the only thread that Python knows. A driver call that never waits for the GPU
# can then keep the GIL, which is much of its cost: nobody else could want it.
cdef bint is_only_thread() noexcept
cdef bint is_exiting() noexcept nogil
cdef bint is_building_graph() noexcept  # Whether a capture that we began is under way.
# Adds 1 while a release is using streams, and then -1. No capture of ours begins in between.
cdef void delay_captures(int change) noexcept
cdef uint64_t this_thread() noexcept  # Never 0, and never that of an earlier thread.

# Waits on the host for all the work in a context. Unlike the driver's waits, it spoils no capture.
cpdef int drain(Handle context) except -1
# Holds `held`, which stands for `size` bytes, until the context's work is known to be done.
cdef int quarantine(Handle context, object held, size_t size) except -1
# Call before a wait for the whole context, and then end it if that succeeded, else restore it.
cdef object take_quarantine(Handle context)
cdef int end_quarantine(object taken) except -1
cdef int restore_quarantine(object taken) except -1

# A Python reference in a form that a driver thread can give up without the GIL.
cdef void* lend(object held) except NULL
cdef void give_back(void* loan) noexcept nogil

# Drops what was given back, and destroys what waited for a capture to end.
cpdef int collect() except -1
cdef int also_collect(int (*step)() except -1) except -1


cdef inline Handle opened(Handle handle, str kind):
    """Return an object's handle, as a reference that another thread's close() cannot drop."""
    if handle is None:
        raise RuntimeError(f"{kind} has been closed")
    return handle


cdef inline uintptr_t reach(Handle stream) noexcept:
    """Return the address by which this thread orders work with a stream.

    No thread can name another's default stream, but the legacy one synchronises with them all.
    """
    if stream.thread and stream.thread != this_thread():
        return <uintptr_t>CU_STREAM_LEGACY
    return stream.raw


cdef inline CUcontext raw_context(Handle context) noexcept:
    return <CUcontext>context.raw
