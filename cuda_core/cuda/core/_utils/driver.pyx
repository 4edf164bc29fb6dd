"""The table of driver functions, filled on first use.

Calling a cimported `cydriver` function would import that module with ours, which is slow. The
pointers declared in driver.pxd are instead taken from its `__pyx_capi__` when CUDA starts.
"""

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from cuda.bindings.cydriver cimport CUdriverProcAddress_flags
from libc.stdint cimport uint64_t

import os
import sys

from cuda.core._utils import cuda12
from cuda.core._utils.cuda_utils import WITHOUT_A_GPU, CUDAError, driver_error


ctypedef CUresult (*VersionGetter)(int*) noexcept nogil
ctypedef CUresult (*AddressGetter)(const char*, void**, int, uint64_t, void*) noexcept nogil

# What a launch calls. Each has the signature in driver.pxd as of this version of the API.
cdef int DIRECT_VERSION = 12000
cdef tuple DIRECT = (
    "cuCtxGetCurrent",
    "cuEventRecord",
    "cuLaunchKernelEx",
    "cuStreamGetCtx",
    "cuStreamIsCapturing",
    "cuStreamWaitEvent",
)

cdef bint started = False
cdef bint forked_after_start = False


cdef CUresult unavailable() noexcept nogil:
    return CUresult.CUDA_ERROR_NOT_INITIALIZED


cdef dict table():
    exported = sys.modules[__name__].__pyx_capi__
    return {name: slot for name, slot in exported.items() if name.startswith("cu")}


cdef void* pointer_in(capsule) except NULL:
    return PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))


cdef int empty_table() except -1:
    for slot in table().values():
        (<void**>pointer_in(slot))[0] = <void*>unavailable
    return 0


cdef int fill_table() except -1:
    from cuda.bindings import cydriver

    for name, slot in table().items():
        function = cydriver.__pyx_capi__[cuda12.name_in_bindings(name)]
        # A capsule's name is its C signature.
        ours = (<bytes>PyCapsule_GetName(slot)).replace(b"(*)", b"")
        theirs = <bytes>PyCapsule_GetName(function)
        if ours != theirs:
            raise CUDAError(
                f"the installed cuda-bindings declares {name} as {theirs.decode()}, but this "
                f"build expects {ours.decode()}: rebuild cuda-core, or install cuda-bindings "
                "12.9 or 13"
            )
        (<void**>pointer_in(slot))[0] = pointer_in(function)
    return 0


cdef int refuse_an_old_driver() except -1:
    from cuda.bindings import cydriver

    cdef int number = 0
    check((<VersionGetter>pointer_in(cydriver.__pyx_capi__["cuDriverGetVersion"]))(&number))
    if number < cuda12.OLDEST_DRIVER:
        empty_table()
        raise CUDAError(cuda12.too_old(number // 1000, number % 1000 // 10))
    return 0


cdef bint has_per_thread_default() except -1:
    setting = os.environ.get("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM", "0")
    return setting.strip() not in ("", "0")


cdef int skip_wrappers() except -1:
    """Point the DIRECT functions at the driver. cuda-bindings reaches it through two modules."""
    from cuda.bindings import cydriver

    cdef AddressGetter find = <AddressGetter>pointer_in(cydriver.__pyx_capi__["cuGetProcAddress"])
    cdef uint64_t flags = CUdriverProcAddress_flags.CU_GET_PROC_ADDRESS_DEFAULT
    cdef void* function
    if has_per_thread_default():
        flags = CUdriverProcAddress_flags.CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
    slots = table()
    for name in DIRECT:
        function = NULL
        check(find(name.encode(), &function, DIRECT_VERSION, flags, NULL))
        if function != NULL:
            (<void**>pointer_in(slots[name]))[0] = function
    return 0


cpdef int start() except -1:
    """Load and initialise the driver, unless that is done."""
    global started
    cdef CUresult status
    if started:
        return 0
    if forked_after_start:
        fail(CUresult.CUDA_ERROR_NOT_INITIALIZED)
    fill_table()
    try:
        with nogil:
            status = cuInit(0)
        raise_pending()
    except RuntimeError as error:
        empty_table()
        raise CUDAError(
            f"the NVIDIA driver (libcuda.so.1) could not be loaded. Install it. {WITHOUT_A_GPU}"
        ) from error
    check(status)
    refuse_an_old_driver()
    skip_wrappers()
    started = True
    return 0


cpdef bint is_started() noexcept:
    """Say whether this package has started the driver in this process."""
    return started


cdef int fail(CUresult status) except -1:
    raise_pending()  # cuda-bindings raises for a function that the driver lacks.
    raise driver_error(<int>status)


def _after_fork() -> None:
    global started, forked_after_start
    forked_after_start |= started
    started = False
    empty_table()


empty_table()
os.register_at_fork(after_in_child=_after_fork)
