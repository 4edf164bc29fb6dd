"""LaunchConfig: the shape and options of a launch."""

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cuda.bindings.cydriver cimport CUlaunchAttributeID
from libc.stdint cimport uint64_t, uintptr_t
from libc.string cimport memcpy, memset

from cuda.core._context cimport context_on, device_ordinal
from cuda.core._handle cimport Handle
from cuda.core._kernel cimport parse_carveout
from cuda.core._stream cimport raw_stream

from collections.abc import Sequence
from typing import Any

from cuda.core._handle import Scope
from cuda.core._kernel_attributes import CLUSTER_POLICIES, parse_cluster_policy
from cuda.core._stream import checked_priority
from cuda.core._utils.checks import ArgumentError, as_whole, is_integer, whole
from cuda.core._utils.pickling import reduce_to_fields

cdef unsigned int MAX_EXTENT = 2**31 - 1

cdef tuple FIELDS = (
    "grid",
    "cluster",
    "block",
    "shmem_size",
    "is_cooperative",
    "programmatic_stream_serialization",
    "cluster_scheduling_policy_preference",
    "priority",
    "shared_memory_carveout",
)


cdef class LaunchConfig:
    """The shape and options of a launch. Each field is checked when it is set.

    `grid`, `cluster` and `block` each take an integer or a tuple of up to three. With a cluster,
    `grid` counts clusters: ``grid=3, cluster=2`` runs 6 blocks.
    """

    def __cinit__(self):
        reset_geometry(&self.geometry)

    def __init__(
        self,
        grid: int | Sequence[int] | None = None,
        cluster: int | Sequence[int] | None = None,
        block: int | Sequence[int] | None = None,
        shmem_size: int | None = None,
        is_cooperative: bool = False,
        programmatic_stream_serialization: bool = False,
        cluster_scheduling_policy_preference: str | None = None,
        priority: int | None = None,
        shared_memory_carveout: int | str | None = None,
    ) -> None:
        read_dims(grid, "LaunchConfig.grid", self.geometry.grid)
        read_dims(block, "LaunchConfig.block", self.geometry.block)
        self.cluster = cluster
        self.shmem_size = shmem_size
        self.geometry.is_cooperative = is_cooperative
        self.geometry.programmatic_stream_serialization = programmatic_stream_serialization
        self.cluster_scheduling_policy_preference = cluster_scheduling_policy_preference
        self.priority = priority
        self.shared_memory_carveout = shared_memory_carveout

    @property
    def grid(self) -> tuple[int, int, int]:
        """The blocks, or clusters, of the grid."""
        return tuple(self.geometry.grid)

    @grid.setter
    def grid(self, value: int | Sequence[int]) -> None:
        read_dims(value, "LaunchConfig.grid", self.geometry.grid)

    @property
    def block(self) -> tuple[int, int, int]:
        """The threads of a block."""
        return tuple(self.geometry.block)

    @block.setter
    def block(self, value: int | Sequence[int]) -> None:
        read_dims(value, "LaunchConfig.block", self.geometry.block)

    @property
    def cluster(self) -> tuple[int, int, int] | None:
        """The blocks of a cluster, on compute capability 9.0 or later."""
        return tuple(self.geometry.cluster) if self.geometry.cluster[0] else None

    @cluster.setter
    def cluster(self, value: int | Sequence[int] | None) -> None:
        if value is None:
            memset(self.geometry.cluster, 0, sizeof(self.geometry.cluster))
        else:
            read_dims(value, "LaunchConfig.cluster", self.geometry.cluster)

    @property
    def shmem_size(self) -> int:
        """Dynamic shared memory for each block, in bytes. A launch opts in past 48 KiB."""
        return self.geometry.shmem_size

    @shmem_size.setter
    def shmem_size(self, value: int | None) -> None:
        if type(value) is not int or not 0 <= value <= MAX_EXTENT:
            value = 0 if value is None else as_whole(value, "LaunchConfig.shmem_size")
        self.geometry.shmem_size = value

    @property
    def is_cooperative(self) -> bool:
        """Whether the whole grid can synchronise. All its blocks must then fit at once."""
        return self.geometry.is_cooperative

    @is_cooperative.setter
    def is_cooperative(self, value: bool) -> None:
        self.geometry.is_cooperative = value

    @property
    def programmatic_stream_serialization(self) -> bool:
        """Whether the kernel may start once the one before it signals, and before that ends."""
        return self.geometry.programmatic_stream_serialization

    @programmatic_stream_serialization.setter
    def programmatic_stream_serialization(self, value: bool) -> None:
        self.geometry.programmatic_stream_serialization = value

    @property
    def cluster_scheduling_policy_preference(self) -> str | None:
        """One of "DEFAULT", "SPREAD" and "LOAD_BALANCING", or None for the kernel's."""
        policy = self.geometry.cluster_policy
        return None if policy == UNSET else CLUSTER_POLICIES[policy]

    @cluster_scheduling_policy_preference.setter
    def cluster_scheduling_policy_preference(self, value: str | None) -> None:
        name = "cluster_scheduling_policy_preference"
        self.geometry.cluster_policy = UNSET if value is None else parse_cluster_policy(value, name)

    @property
    def priority(self) -> int:
        """A lower number runs first; 0 takes the stream's priority."""
        return self.geometry.priority

    @priority.setter
    def priority(self, value: int | None) -> None:
        value = whole(value)
        if value is None or (is_integer(value) and value == 0):
            self.geometry.priority = 0
        else:
            with Scope(context_on(device_ordinal(None))):
                self.geometry.priority = checked_priority(value)

    @property
    def shared_memory_carveout(self) -> int | None:
        """The carveout for this launch alone: 0 to 100, "MaxL1" or "MaxShared".

        None, -1 and "default" state no preference, so the kernel's own setting holds.
        """
        return None if self.geometry.carveout == UNSET else self.geometry.carveout

    @shared_memory_carveout.setter
    def shared_memory_carveout(self, value: int | str | None) -> None:
        self.geometry.carveout = UNSET if value is None else parse_carveout(value)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LaunchConfig):
            return NotImplemented
        return values(self) == values(other)

    def __hash__(self) -> int:
        return hash(values(self))

    def _to_native(self, stream: Handle) -> NativeConfig:
        return NativeConfig(self, stream)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_to_fields(self, dict(zip(FIELDS, values(self))))

    def __repr__(self) -> str:
        fields = ", ".join([f"{name}={getattr(self, name)!r}" for name in FIELDS])
        return f"LaunchConfig({fields})"


cdef class NativeConfig:
    """A ``CUlaunchConfig`` at `address`, for calls through cuda-bindings."""

    cdef Native native

    def __init__(
        self, LaunchConfig config not None: LaunchConfig, Handle stream not None: Handle
    ) -> None:
        to_native(&config.geometry, raw_stream(stream), &self.native)

    @property
    def address(self) -> int:
        return <uintptr_t>&self.native.config


cdef tuple values(LaunchConfig config):
    return tuple([getattr(config, name) for name in FIELDS])


cdef unsigned int read_extent(object extent, str what) except 0:
    cdef int overflow
    if not isinstance(extent, int) and not is_integer(extent):
        raise ArgumentError(f"{what} must be an int or a tuple of up to 3 ints, got {extent!r}")
    cdef long long number = PyLong_AsLongLongAndOverflow(extent, &overflow)
    if not 1 <= number <= MAX_EXTENT:
        raise ValueError(f"{what} values must be >= 1 and below 2**31, got {extent}")
    return number


cdef int read_any_dims(object value, str what, unsigned int* dims) except -1:
    cdef Py_ssize_t count = len(value) if isinstance(value, (tuple, list)) else 0
    if count == 0 and isinstance(value, tuple):  # The shape of an array with no axes.
        value = 1
    cdef unsigned int x = read_extent(value[0] if 1 <= count <= 3 else value, what)
    cdef unsigned int y = read_extent(value[1], what) if count > 1 else 1
    cdef unsigned int z = read_extent(value[2], what) if count > 2 else 1
    dims[0], dims[1], dims[2] = x, y, z
    return 0


cdef CUlaunchAttribute* add(Native* native, CUlaunchAttributeID kind) noexcept:
    cdef CUlaunchAttribute* attribute = &native.attributes[native.config.numAttrs]
    native.config.numAttrs += 1
    memset(attribute, 0, sizeof(CUlaunchAttribute))
    attribute.id = kind
    return attribute


cdef int add_cluster(const Geometry* geometry, Native* native) except -1:
    cdef CUlaunchAttribute* attribute
    cdef uint64_t blocks[3]
    cdef int axis
    for axis in range(3):
        blocks[axis] = <uint64_t>geometry.grid[axis] * (geometry.cluster[axis] or 1)
        if blocks[axis] > MAX_EXTENT:
            raise ValueError(f"grid times cluster must be below 2**31, got {blocks[axis]}")
    native.config.gridDimX = blocks[0]
    native.config.gridDimY = blocks[1]
    native.config.gridDimZ = blocks[2]
    attribute = add(native, CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
    memcpy(&attribute.value, geometry.cluster, sizeof(geometry.cluster))
    return 0


cdef int add_attributes(const Geometry* geometry, Native* native) except -1:
    if geometry.cluster[0]:
        add_cluster(geometry, native)
    if geometry.is_cooperative:
        add_int(native, CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 1)
    if geometry.programmatic_stream_serialization:
        add_int(
            native, CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 1
        )
    if geometry.priority:
        add_int(native, CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_PRIORITY, geometry.priority)
    if geometry.cluster_policy != UNSET:
        add_int(
            native,
            CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
            geometry.cluster_policy,
        )
    if geometry.carveout != UNSET:
        add_int(
            native,
            CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
            geometry.carveout,
        )
    return 0


cdef void add_int(Native* native, CUlaunchAttributeID kind, int value) noexcept:
    # Each of these members of the value's union is one 32-bit integer.
    memcpy(&add(native, kind).value, &value, sizeof(value))
