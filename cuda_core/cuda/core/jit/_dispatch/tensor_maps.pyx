"""Makes the tensor maps that a kernel wants of its arrays, and keeps those of recent launches."""

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcmp, memcpy, memset

from cuda.core.jit._dispatch.arguments cimport MAX_SLOTS

from collections.abc import Sequence

from cuda.core.jit._typing.tensor_maps import Tiling


cdef enum:
    MAX_RANK = 5
    MAP_BYTES = 128
    FLAG = 16  # The slot after those bytes.
    UNIT = 16  # Of an address and of a stride.
    KEPT_BITS = 4
    KEPT = 1 << KEPT_BITS  # Arrays for each map.
    L2_128B = 2

#: A map takes these slots of a launch: its bytes, and then whether there is one.
MAP_SLOTS: int = FLAG + 1

# CUtensorMapDataType. The accelerator only moves the others, so an unsigned type serves them.
cdef dict DATA_TYPES = {
    "int32": 3, "int64": 5, "float16": 6, "float32": 7, "float64": 8, "bfloat16": 9
}
cdef dict UNSIGNED = {1: 0, 2: 1, 4: 2, 8: 4}
cdef dict SWIZZLES = {0: 0, 32: 1, 64: 2, 128: 3}

# cuTensorMapEncodeTiled. It needs a current context, and never waits.
ctypedef int (*Encode)(
    void*, int, uint32_t, void*, const uint64_t*, const uint64_t*, const uint32_t*,
    const uint32_t*, int, int, int, int
) noexcept nogil

# What stands for a map on the CPU target. Its axes are innermost first, as the driver's are.
cdef struct HostMap:
    uint64_t data
    uint32_t rank, itemsize, swizzle
    uint32_t box[MAX_RANK]
    uint64_t extents[MAX_RANK]
    uint64_t strides[MAX_RANK]

cdef struct Kept:
    int64_t array[1 + 2 * MAX_RANK]  # Its slots: the address, the shape and the strides.
    int64_t slots[FLAG + 1]


@cython.final
cdef class MapMaker:
    """Makes one map of one argument.

    Args:
        tiling: What the kernel asks for.
        source: The array's first slot in a launch.
        destination: The first of the map's slots.
        encoder: The address of the driver's function, or 0 on the CPU target.
    """

    cdef Encode encoder
    cdef int source, destination, rank, itemsize, data_type, swizzle, swizzle_bytes
    cdef bint is_transposed
    cdef uint32_t box[MAX_RANK]
    cdef Kept kept[KEPT]  # At first all zeros, which is right: an empty array has no map.

    def __cinit__(self, tiling: Tiling, source: int, destination: int, encoder: int) -> None:
        if max(source + 1 + 2 * MAX_RANK, destination + MAP_SLOTS) > MAX_SLOTS:
            raise TypeError("there are too many values and tensor maps for a kernel's parameters")
        self.source, self.destination = source, destination
        self.encoder = <Encode><uintptr_t>encoder
        self.rank, self.itemsize = len(tiling.box), tiling.element.itemsize
        self.data_type = DATA_TYPES.get(tiling.element.name, UNSIGNED[self.itemsize])
        self.swizzle, self.swizzle_bytes = SWIZZLES[tiling.swizzle], tiling.swizzle
        self.is_transposed = tiling.is_transposed
        for axis, extent in enumerate(reversed(tiling.box)):
            self.box[axis] = extent

    cdef bint fill(self, int64_t* slots) noexcept:
        cdef const int64_t* array = slots + self.source
        cdef size_t size = (1 + 2 * self.rank) * sizeof(int64_t)
        cdef Kept* kept = self.kept + (<uint64_t>array[0] * 0x9E3779B97F4A7C15ULL >> 64 - KEPT_BITS)
        if memcmp(kept.array, array, size):
            memcpy(kept.array, array, size)
            kept.slots[FLAG] = self.encode(array, kept.slots)
        memcpy(slots + self.destination, kept.slots, sizeof(kept.slots))
        return kept.slots[FLAG] != 0

    cdef bint describe(self, const int64_t* array, HostMap* found) noexcept:
        """Put the array in the driver's terms, and say whether it allows a map."""
        cdef int axis, given
        cdef int64_t extent, stride, reach = 0
        memset(found, 0, sizeof(HostMap))
        found.data, found.rank = array[0], self.rank
        found.itemsize, found.swizzle = self.itemsize, self.swizzle_bytes
        for axis in range(self.rank):
            given = axis if self.is_transposed else self.rank - 1 - axis
            extent, stride = array[1 + given], array[1 + self.rank + given]
            if extent == 1:  # No step is taken along it, so any that is allowed will do.
                stride = (reach + UNIT - 1) // UNIT * UNIT if axis else self.itemsize
            if not 0 < extent < 1LL << 31 or not 0 < stride < 1LL << 40:
                return False
            if stride % UNIT if axis else stride != self.itemsize:
                return False
            found.box[axis] = self.box[axis]
            found.extents[axis], found.strides[axis] = extent, stride
            reach = extent * stride
        return found.data != 0 and found.data % UNIT == 0

    cdef bint encode(self, const int64_t* array, void* out) noexcept:
        cdef HostMap found
        cdef uint32_t[MAX_RANK] every_element = [1, 1, 1, 1, 1]
        cdef char room[2 * MAP_BYTES]
        cdef void* aligned = room + -<uintptr_t>room % MAP_BYTES
        if not self.describe(array, &found):
            return False
        if self.encoder == NULL:
            memcpy(out, &found, sizeof(HostMap))
            return True
        cdef int status = self.encoder(
            aligned, self.data_type, self.rank, <void*>found.data, found.extents,
            found.strides + 1, found.box, every_element, 0, self.swizzle, L2_128B, 0
        )
        memcpy(out, aligned, MAP_BYTES)
        return status == 0


@cython.final
cdef class MapMakers:
    """Makes all the maps of a kernel.

    If they `are_needed`, a launch that lacks one takes the code for large launches.
    """

    cdef tuple makers
    cdef readonly bint are_needed

    def __cinit__(self, makers: Sequence[MapMaker], are_needed: bool) -> None:
        self.are_needed = are_needed
        self.makers = tuple([<MapMaker?>maker for maker in makers])

    def __call__(self, uintptr_t slots: int, /) -> bool:
        """Write the maps among the slots at this address, and say whether all could be made."""
        cdef bint has_all = True
        for maker in self.makers:
            has_all &= (<MapMaker>maker).fill(<int64_t*>slots)
        return has_all
