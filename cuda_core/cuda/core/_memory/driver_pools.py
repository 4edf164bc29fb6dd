"""Finding or making a ``CUmemoryPool``, and saying who may reach it."""

from __future__ import annotations

from cuda.core._handle import Handle, Scope
from cuda.core._memory import ipc
from cuda.core._memory.attributes import PoolAttributes
from cuda.core._memory.buffer import as_size
from cuda.core._memory.places import DEVICE, Place, access_list
from cuda.core._memory.pool import max_sizes
from cuda.core._utils.bindings import cu


def device_pool(device: int) -> Handle:
    """Return the pool that the whole process uses for a device."""
    with Scope():
        pool = Handle(int(cu.cuDeviceGetMemPool(device)))
    # By default a pool empties itself at each synchronise, which makes allocation slow.
    attributes = PoolAttributes(pool)
    if attributes.release_threshold == 0:
        attributes.release_threshold = 2**64 - 1
    return pool


def current_pool(place: Place, kind: int) -> Handle:
    """Return the pool that the whole process uses for this kind of memory."""
    with Scope():
        return Handle(int(cu.cuMemGetMemPool(place.struct(), cu.CUmemAllocationType(kind))))


def new_pool(place: Place, kind: int, shared: bool = False, max_size: int = 0) -> Handle:
    """Make a pool."""
    properties = cu.CUmemPoolProps()
    place.struct(properties.location)
    properties.allocType = cu.CUmemAllocationType(kind)
    properties.handleTypes = cu.CUmemAllocationHandleType(ipc.POSIX_FD if shared else 0)
    properties.maxSize = limit = as_size(max_size)
    with Scope():
        pool = Handle(int(cu.cuMemPoolCreate(properties)), cu.cuMemPoolDestroy)
    max_sizes[pool] = limit
    return pool


def set_access(pool: Handle, grants: dict[int, int]) -> None:
    """Say what each of these devices may do with the pool's memory."""
    places = {Place(DEVICE, device): flags for device, flags in grants.items()}
    with Scope():
        cu.cuMemPoolSetAccess(pool.raw, *access_list(places))
