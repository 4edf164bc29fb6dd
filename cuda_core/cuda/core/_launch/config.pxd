from cuda.bindings.cydriver cimport CUlaunchAttribute, CUlaunchConfig, CUstream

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


# One block of one thread, with nothing else set.
cdef void reset_geometry(Geometry* geometry) noexcept
# Reads an integer, or a sequence of up to three, each at least 1.
cdef int read_dims(object value, str what, unsigned int* dims) except -1
cdef int to_native(const Geometry* geometry, CUstream stream, Native* native) except -1
