# The driver functions that Cython calls. To add one, declare it here: start() fills every pointer
# from the function of the same name in cuda.bindings.cydriver. Cold paths use bindings.cu.

from cuda.bindings.cydriver cimport (
    CUcontext,
    CUdevice,
    CUdeviceptr,
    CUevent,
    CUfunction,
    CUfunction_attribute,
    CUgraph,
    CUgraphEdgeData,
    CUgraphExec,
    CUgraphExecUpdateResultInfo,
    CUgraphNode,
    CUhostFn,
    CUkernel,
    CUlaunchConfig,
    CUmemoryPool,
    CUpointer_attribute,
    CUresult,
    CUstream,
    CUstreamCaptureMode,
    CUstreamCaptureStatus,
    CUuserObject,
)


cdef extern from "Python.h":
    # Raises the exception, if any, that a C function left pending.
    bint raise_pending "!!PyErr_Occurred"() except 1


cdef CUresult (*cuInit)(unsigned int) noexcept nogil
cdef CUresult (*cuDeviceGetCount)(int*) noexcept nogil
cdef CUresult (*cuDevicePrimaryCtxRetain)(CUcontext*, CUdevice) noexcept nogil
cdef CUresult (*cuDevicePrimaryCtxGetState)(CUdevice, unsigned int*, int*) noexcept nogil

cdef CUresult (*cuCtxGetCurrent)(CUcontext*) noexcept nogil
cdef CUresult (*cuCtxSetCurrent)(CUcontext) noexcept nogil
cdef CUresult (*cuCtxPushCurrent)(CUcontext) noexcept nogil
cdef CUresult (*cuCtxPopCurrent)(CUcontext*) noexcept nogil
cdef CUresult (*cuCtxGetDevice)(CUdevice*) noexcept nogil
cdef CUresult (*cuCtxGetId)(CUcontext, unsigned long long*) noexcept nogil
cdef CUresult (*cuCtxRecordEvent)(CUcontext, CUevent) noexcept nogil
cdef CUresult (*cuCtxSynchronize)() noexcept nogil

cdef CUresult (*cuEventCreate)(CUevent*, unsigned int) noexcept nogil
cdef CUresult (*cuEventDestroy)(CUevent) noexcept nogil
cdef CUresult (*cuEventQuery)(CUevent) noexcept nogil
cdef CUresult (*cuEventRecord)(CUevent, CUstream) noexcept nogil
cdef CUresult (*cuEventSynchronize)(CUevent) noexcept nogil

cdef CUresult (*cuStreamCreateWithPriority)(CUstream*, unsigned int, int) noexcept nogil
cdef CUresult (*cuStreamDestroy)(CUstream) noexcept nogil
cdef CUresult (*cuStreamGetCtx)(CUstream, CUcontext*) noexcept nogil
cdef CUresult (*cuStreamGetId)(CUstream, unsigned long long*) noexcept nogil
cdef CUresult (*cuStreamIsCapturing)(CUstream, CUstreamCaptureStatus*) noexcept nogil
cdef CUresult (*cuStreamQuery)(CUstream) noexcept nogil
cdef CUresult (*cuStreamSynchronize)(CUstream) noexcept nogil
cdef CUresult (*cuStreamWaitEvent)(CUstream, CUevent, unsigned int) noexcept nogil
cdef CUresult (*cuThreadExchangeStreamCaptureMode)(CUstreamCaptureMode*) noexcept nogil

cdef CUresult (*cuMemAlloc)(CUdeviceptr*, size_t) noexcept nogil
cdef CUresult (*cuMemAllocFromPoolAsync)(
    CUdeviceptr*, size_t, CUmemoryPool, CUstream
) noexcept nogil
cdef CUresult (*cuMemAllocHost)(void**, size_t) noexcept nogil
cdef CUresult (*cuMemFree)(CUdeviceptr) noexcept nogil
cdef CUresult (*cuMemFreeHost)(void*) noexcept nogil
cdef CUresult (*cuMemFreeAsync)(CUdeviceptr, CUstream) noexcept nogil
cdef CUresult (*cuMemcpyAsync)(CUdeviceptr, CUdeviceptr, size_t, CUstream) noexcept nogil
cdef CUresult (*cuMemsetD8Async)(CUdeviceptr, unsigned char, size_t, CUstream) noexcept nogil
cdef CUresult (*cuMemsetD16Async)(CUdeviceptr, unsigned short, size_t, CUstream) noexcept nogil
cdef CUresult (*cuMemsetD32Async)(CUdeviceptr, unsigned int, size_t, CUstream) noexcept nogil
cdef CUresult (*cuPointerGetAttributes)(
    unsigned int, CUpointer_attribute*, void**, CUdeviceptr
) noexcept nogil

cdef CUresult (*cuKernelGetAttribute)(
    int*, CUfunction_attribute, CUkernel, CUdevice
) noexcept nogil
cdef CUresult (*cuKernelGetParamInfo)(CUkernel, size_t, size_t*, size_t*) noexcept nogil
cdef CUresult (*cuLaunchKernelEx)(const CUlaunchConfig*, CUfunction, void**, void**) noexcept nogil
cdef CUresult (*cuLaunchHostFunc)(CUstream, CUhostFn, void*) noexcept nogil

cdef CUresult (*cuGraphLaunch)(CUgraphExec, CUstream) noexcept nogil
cdef CUresult (*cuGraphExecUpdate)(
    CUgraphExec, CUgraph, CUgraphExecUpdateResultInfo*
) noexcept nogil
cdef CUresult (*cuGraphNodeGetDependencies)(
    CUgraphNode, CUgraphNode*, CUgraphEdgeData*, size_t*
) noexcept nogil

cdef CUresult (*cuUserObjectCreate)(
    CUuserObject*, void*, CUhostFn, unsigned int, unsigned int
) noexcept nogil
cdef CUresult (*cuUserObjectRelease)(CUuserObject, unsigned int) noexcept nogil
cdef CUresult (*cuGraphRetainUserObject)(
    CUgraph, CUuserObject, unsigned int, unsigned int
) noexcept nogil

# Loads and initialises the driver, once. Until then every function above fails harmlessly.
cpdef int start() except -1
cpdef bint is_started() noexcept
cdef bint has_per_thread_default() except -1  # Whether cuda-bindings takes stream 0 for that one.
cdef int fail(CUresult status) except -1


cdef inline int check(CUresult status) except -1:
    return 0 if status == CUresult.CUDA_SUCCESS else fail(status)
