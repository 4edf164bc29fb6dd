"""launch()."""

from cpython.object cimport Py_TYPE
from cpython.ref cimport PyObject
from cuda.bindings.cydriver cimport CUcontext, CUevent, CUfunction, CUresult, CUstream

from cuda.core._capture cimport keep_in_capture, keep_until_done
from cuda.core._event cimport Event
from cuda.core._handle cimport is_capturing, raw_context
from cuda.core._kernel cimport Placement, was_last_on
from cuda.core._launch.arguments cimport Packed, held_by, pack, producers_of, release
from cuda.core._launch.config cimport LaunchConfig, Native, to_native
from cuda.core._stream cimport (
    LEGACY_STREAM,
    PER_THREAD_STREAM,
    hand_back,
    order_streams,
    own_handle,
    put_event,
    raw_stream,
    stream_context,
    stream_handle,
    take_event,
)
from cuda.core._utils cimport driver as drv
from cuda.core._utils.cpython cimport PyVectorcall_NARGS, TypeSlots, items_of

from cuda.core._launch.diagnosis import launch_error
from cuda.core.typing import IsStreamType

ctypedef object (*Vectorcall)(object function, PyObject** args, size_t count, PyObject* names)

cdef enum:
    LEADING = 3  # The parameters of launch() before the kernel's own.

cdef Vectorcall call_as_declared


def launch(
    stream: IsStreamType,
    LaunchConfig config not None: LaunchConfig,
    Kernel kernel not None: Kernel,
    *kernel_args: object,
) -> None:
    """Queue `kernel` on `stream`.

    The arguments are checked against the count and sizes of the kernel's parameters. Each may be
    a number, which is converted to the parameter's width; a Buffer; a C-contiguous device array of
    any library, whose stream comes before and after the kernel; None, for a null pointer; or a
    struct, as a NumPy record or a ctypes object.

    The driver gives sizes and not types: pass ``2.0``, not ``2``, for a ``float``. Keep a
    Buffer alive until the kernel has run, or free it on this stream.
    """
    launch_with(stream, config, kernel, items_of(kernel_args), len(kernel_args))


cdef object call_in_place(object function, PyObject** args, size_t flagged_count, PyObject* names):
    """Call launch() without making a tuple of the kernel's arguments."""
    cdef Py_ssize_t count = PyVectorcall_NARGS(flagged_count)
    if names != NULL or count < LEADING:
        return call_as_declared(function, args, flagged_count, names)
    cdef PyObject* stream = args[0]
    cdef PyObject* config = args[1]
    cdef PyObject* kernel = args[2]
    if not isinstance(<object>config, LaunchConfig) or type(<object>kernel) is not Kernel:
        return call_as_declared(function, args, flagged_count, names)
    launch_with(
        <object>stream, <LaunchConfig>config, <Kernel>kernel, args + LEADING, count - LEADING
    )


cdef Vectorcall* entry_of(object function) noexcept:
    cdef Py_ssize_t offset = (<TypeSlots*>Py_TYPE(function)).tp_vectorcall_offset
    return <Vectorcall*>(<char*><PyObject*>function + offset)


call_as_declared = entry_of(launch)[0]
entry_of(launch)[0] = call_in_place


cdef inline int launch_with(
    object stream, LaunchConfig config, Kernel kernel, PyObject** args, Py_ssize_t count
) except -1:
    cdef Packed packed
    cdef Handle context, queue = own_handle(stream)
    if queue is None:
        queue = stream_handle(stream)
        context = stream_context(queue)
    else:
        context = queue.context
    try:
        pack(&packed, kernel, args, count, context, queue)
        if packed.producer or packed.unordered != NULL:
            launch_with_arrays(queue, context, &config.geometry, kernel, &packed)
        elif launch_packed(queue, context, &config.geometry, kernel, packed.pointers, None):
            keep_in_capture(raw_stream(queue), held_by(&packed))
    finally:
        release(&packed)
    return 0


cdef int launch_with_arrays(
    Handle stream, Handle context, const Geometry* geometry, Kernel kernel, Packed* packed
) except -1:
    """Launch with other libraries' arrays that are not on this stream."""
    if packed.more_producers == NULL and packed.unordered == NULL:
        if packed.producer_device == context.device:
            if can_take_turns(stream, context, packed.producer):
                return launch_in_turn(
                    stream, context, geometry, kernel, packed.pointers, packed.producer
                )
    cdef uintptr_t ours = stream.raw or LEGACY_STREAM
    producers = producers_of(packed)
    for producer, device in producers:
        order_streams(producer, device, ours)
    captured = launch_packed(stream, context, geometry, kernel, packed.pointers, None)
    if captured:
        keep_in_capture(raw_stream(stream), held_by(packed))
    elif packed.unordered != NULL:
        keep_until_done(context, raw_stream(stream), <object>packed.unordered)
    for producer, device in producers:
        hand_back(context, ours, captured, producer, device)
    return 0


cdef int launch_packed(
    Handle stream,
    Handle context,
    const Geometry* geometry,
    Kernel kernel,
    void** parameters,
    object held,
) except -1:
    cdef Native native
    cdef CUresult status
    cdef bint captured = False
    cdef Placement placement = place(kernel, context, geometry, stream, &native)
    with nogil:
        status = drv.cuLaunchKernelEx(&native.config, <CUfunction>placement.raw, parameters, NULL)
        if status == CUresult.CUDA_SUCCESS and stream.raw != LEGACY_STREAM:
            captured = is_capturing(native.config.hStream)
    if status != CUresult.CUDA_SUCCESS:
        raise failure(status, kernel, context, geometry, &native)
    if captured:
        keep_in_capture(native.config.hStream, (placement.handle, held))
    return captured


cdef bint can_take_turns(Handle stream, Handle context, uintptr_t producer) except -1:
    cdef CUcontext theirs = NULL
    if is_capturing(raw_stream(stream)) or is_capturing(<CUstream>producer):
        return False
    if producer <= PER_THREAD_STREAM:
        drv.check(drv.cuCtxGetCurrent(&theirs))
    else:
        drv.check(drv.cuStreamGetCtx(<CUstream>producer, &theirs))
    return theirs == raw_context(context)


cdef inline CUresult pass_turn(CUevent mark, CUstream earlier, CUstream later) noexcept nogil:
    cdef CUresult status = drv.cuEventRecord(mark, earlier)
    return drv.cuStreamWaitEvent(later, mark, 0) if status == CUresult.CUDA_SUCCESS else status


cdef int launch_in_turn(
    Handle stream,
    Handle context,
    const Geometry* geometry,
    Kernel kernel,
    void** parameters,
    uintptr_t producer,
) except -1:
    cdef Native native
    cdef CUresult ordered, launched = CUresult.CUDA_SUCCESS
    cdef Placement placement = place(kernel, context, geometry, stream, &native)
    cdef CUfunction code = <CUfunction>placement.raw
    cdef Event event = take_event(context)
    cdef CUevent mark = <CUevent>event._h.raw
    with nogil:
        ordered = pass_turn(mark, <CUstream>producer, raw_stream(stream))
        if ordered == CUresult.CUDA_SUCCESS:
            launched = drv.cuLaunchKernelEx(&native.config, code, parameters, NULL)
            ordered = pass_turn(mark, raw_stream(stream), <CUstream>producer)
    put_event(event)
    if launched != CUresult.CUDA_SUCCESS:
        raise failure(launched, kernel, context, geometry, &native)
    return drv.check(ordered)


cdef inline Placement place(
    Kernel kernel, Handle context, const Geometry* geometry, Handle stream, Native* native
):
    """Fill `native`, and return the kernel as it is loaded on the context's device."""
    cdef Placement placement = (
        kernel._recent if was_last_on(kernel, context.device) else kernel.on(context.device)
    )
    to_native(geometry, raw_stream(stream), native)
    if geometry.shmem_size:
        kernel.allow_shared(placement, geometry.shmem_size)
    return placement


cdef object failure(
    CUresult status, Kernel kernel, Handle context, const Geometry* geometry, const Native* native
):
    return launch_error(
        <int>status,
        kernel,
        context,
        (native.config.gridDimX, native.config.gridDimY, native.config.gridDimZ),
        (native.config.blockDimX, native.config.blockDimY, native.config.blockDimZ),
        (geometry.cluster[0], geometry.cluster[1], geometry.cluster[2]),
        geometry.shmem_size,
    )
