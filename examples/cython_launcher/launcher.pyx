# distutils: language = c++
"""Launches from outside cuda.core, through its .pxd files, with no Python call on the way."""

from libc.stdint cimport uintptr_t

from cuda.core._handle cimport Handle
from cuda.core._kernel cimport Kernel
from cuda.core._launch.config cimport Geometry, reset_geometry
from cuda.core._launch.launch cimport launch_packed
from cuda.core._memory.buffer cimport Buffer, anchor
from cuda.core._stream cimport stream_context, stream_handle


def launch_one_block(stream, Kernel kernel not None, Buffer out not None, int value, int threads):
    """Launch a kernel whose parameters are (int*, int). Nothing checks that they are."""
    cdef Handle queue = stream_handle(stream)
    held = anchor(out)
    cdef uintptr_t address = out._h.raw
    cdef void* parameters[2]
    parameters[0], parameters[1] = &address, &value
    cdef Geometry geometry
    reset_geometry(&geometry)
    geometry.block[0] = threads
    launch_packed(queue, stream_context(queue), &geometry, kernel, parameters, held)
