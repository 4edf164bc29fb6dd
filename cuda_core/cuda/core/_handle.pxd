cimport cython
from cuda.bindings.cydriver cimport CUcontext, CUresult, CUstream
from libc.stdint cimport uintptr_t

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
    cdef size_t size  # For `intercept`.
    cdef unsigned int generation
    cdef object __weakref__


cdef Handle new_handle(uintptr_t raw, Destroy destroy, Handle context)

# Makes `context` current if it is not. Returns whether leave() must undo that.
cdef int enter(Handle context) except -1
cdef void leave(int pushed) noexcept nogil

cdef bint is_capturing(CUstream stream) noexcept nogil
# Whether this is the only thread that Python knows. A driver call that never waits for the GPU
# can then keep the GIL, which is much of its cost: nobody else could want it.
cdef bint is_only_thread() noexcept
cdef bint is_exiting() noexcept nogil

# A Python reference in a form that a driver thread can give up without the GIL.
cdef void* lend(object held) except NULL
cdef void give_back(void* loan) noexcept nogil

# Drops what was given back, and destroys what waited for a capture to end.
cpdef int collect() except -1


cdef inline Handle opened(Handle handle, str kind):
    """Return an object's handle, as a reference that another thread's close() cannot drop."""
    if handle is None:
        raise RuntimeError(f"{kind} has been closed")
    return handle


cdef inline CUcontext raw_context(Handle context) noexcept:
    return <CUcontext>context.raw
