"""How queued work, and a graph of ours or another library's, keeps alive what it uses."""

from cuda.bindings.cydriver cimport (
    CUgraph,
    CUhostFn,
    CUresult,
    CUuserObject,
    CUuserObject_flags,
)
from libc.stdint cimport uintptr_t

from cuda.core._handle cimport give_back, is_capturing, lend
from cuda.core._utils cimport driver as drv

from cuda.core._utils.bindings import cu


def keep_in_graph(uintptr_t graph: int, held: object) -> int:
    """Keep `held` alive as long as the graph, or any graph made from it, can run.

    Return the ``CUuserObject``, by which the graph can give `held` up early.
    """
    cdef CUuserObject anchor
    cdef void* loan = lend(held)
    cdef CUresult status
    with nogil:
        status = drv.cuUserObjectCreate(
            &anchor,
            loan,
            <CUhostFn>give_back,
            1,
            CUuserObject_flags.CU_USER_OBJECT_NO_DESTRUCTOR_SYNC,
        )
        if status == CUresult.CUDA_SUCCESS:
            status = drv.cuGraphRetainUserObject(<CUgraph>graph, anchor, 1, 0)
            drv.cuUserObjectRelease(anchor, 1)
        else:
            give_back(loan)
    drv.check(status)
    return <uintptr_t>anchor


cdef int keep_in_capture(CUstream stream, object held) except -1:
    if is_capturing(stream):
        graph = int(cu.cuStreamGetCaptureInfo(<uintptr_t>stream)[2] or 0)
        if graph:
            keep_in_graph(graph, held)
    return 0


cdef int keep_until_done(CUstream stream, object held) except -1:
    cdef void* loan = lend(held)
    cdef CUresult status
    with nogil:
        status = drv.cuLaunchHostFunc(stream, <CUhostFn>give_back, loan)
        if status != CUresult.CUDA_SUCCESS:
            drv.cuStreamSynchronize(stream)
            give_back(loan)
    return drv.check(status)
