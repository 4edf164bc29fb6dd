"""launch()."""

from cuda.bindings.cydriver cimport CUfunction, CUresult

from cuda.core._capture cimport keep_in_capture
from cuda.core._handle cimport is_capturing
from cuda.core._kernel cimport Placement
from cuda.core._launch.arguments cimport Packed, hand_back_arrays, held_by, pack, release
from cuda.core._launch.config cimport LaunchConfig, Native, to_native
from cuda.core._stream cimport LEGACY_STREAM, raw_stream, stream_context, stream_handle
from cuda.core._utils cimport driver as drv

from cuda.core._launch.diagnosis import launch_error
from cuda.core.typing import IsStreamType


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
    cdef Packed packed
    cdef Handle queue = stream_handle(stream)
    cdef Handle context = stream_context(queue)
    try:
        pack(&packed, kernel, kernel_args, context, queue, None)
        captured = launch_packed(queue, context, &config.geometry, kernel, packed.pointers, None)
        if captured:
            keep_in_capture(raw_stream(queue), held_by(&packed))
        if packed.producer or packed.unordered != NULL:
            hand_back_arrays(&packed, context, queue, captured)
    finally:
        release(&packed)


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
    cdef Placement placement = kernel.on(context.device)
    to_native(geometry, raw_stream(stream), &native)
    if geometry.shmem_size:
        kernel.allow_shared(placement, geometry.shmem_size)
    with nogil:
        status = drv.cuLaunchKernelEx(&native.config, <CUfunction>placement.raw, parameters, NULL)
        if status == CUresult.CUDA_SUCCESS and stream.raw > LEGACY_STREAM:
            captured = is_capturing(native.config.hStream)
    if status != CUresult.CUDA_SUCCESS:
        raise launch_error(
            <int>status,
            kernel,
            context,
            (native.config.gridDimX, native.config.gridDimY, native.config.gridDimZ),
            (native.config.blockDimX, native.config.blockDimY, native.config.blockDimZ),
            (geometry.cluster[0], geometry.cluster[1], geometry.cluster[2]),
            geometry.shmem_size,
        )
    if captured:
        keep_in_capture(native.config.hStream, (placement.handle, held))
    return captured
