from cuda.bindings.cydriver cimport CUlaunchAttribute, CUlaunchConfig, CUstream
from libc.string cimport memset

from cuda.core._utils.cpython cimport is_short_int, short_int

cdef enum:
    UNSET = -1
    MAX_ATTRIBUTES = 6

# All that a LaunchConfig holds, for callers that make no Python object.
cdef struct Geometry:
    unsigned int grid[3]  # In clusters, if there is a cluster.
    unsigned int block[3]
    unsigned int cluster[3]  # Zeros for none.
    unsigned int shmem_size
    bint is_cooperative
    bint programmatic_stream_serialization
    int priority  # 0 for the stream's.
    int cluster_policy  # UNSET for the kernel's.
    int carveout  # UNSET for the kernel's.

cdef struct Native:
    CUlaunchConfig config
    CUlaunchAttribute attributes[MAX_ATTRIBUTES]


cdef class LaunchConfig:
    cdef Geometry geometry
    cdef object __weakref__


# The rare halves of read_dims() and to_native().
cdef int read_any_dims(object value, str what, unsigned int* dims) except -1
cdef int add_attributes(const Geometry* geometry, Native* native) except -1


cdef inline void reset_geometry(Geometry* geometry) noexcept:
    """Make it one block of one thread, with nothing else set."""
    memset(geometry, 0, sizeof(Geometry))
    geometry.grid[0] = geometry.grid[1] = geometry.grid[2] = 1
    geometry.block[0] = geometry.block[1] = geometry.block[2] = 1
    geometry.cluster_policy = geometry.carveout = UNSET


cdef inline int read_dims(object value, str what, unsigned int* dims) except -1:
    """Read an integer, or a sequence of up to three, each at least 1."""
    if is_short_int(value) and short_int(value) >= 1:
        dims[0], dims[1], dims[2] = short_int(value), 1, 1
        return 0
    return read_any_dims(value, what, dims)


cdef inline int to_native(const Geometry* geometry, CUstream stream, Native* native) except -1:
    native.config.gridDimX, native.config.blockDimX = geometry.grid[0], geometry.block[0]
    native.config.gridDimY, native.config.blockDimY = geometry.grid[1], geometry.block[1]
    native.config.gridDimZ, native.config.blockDimZ = geometry.grid[2], geometry.block[2]
    native.config.sharedMemBytes = geometry.shmem_size
    native.config.hStream = stream
    native.config.attrs = native.attributes
    native.config.numAttrs = 0
    if (
        geometry.cluster[0]
        or geometry.is_cooperative
        or geometry.programmatic_stream_serialization
        or geometry.priority
        or geometry.cluster_policy != UNSET
        or geometry.carveout != UNSET
    ):
        return add_attributes(geometry, native)
    return 0
