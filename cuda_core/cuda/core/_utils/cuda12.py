"""What differs under cuda-bindings 12 and its drivers. The rest of the package speaks CUDA 13.

One binary serves both: the structs that Cython shares with the driver have one layout in both,
and a function whose signature changed has the new one in CUDA 12 too, under a longer name. A
feature that nothing here can stand in for is refused where it is asked for, by `require_cuda`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

# The version of each function that CUDA 13 made the default. Driver 12.5 has them all.
_SUFFIXES = {
    "cuDeviceGetUuid": "_v2",  # The first gives each MIG instance the UUID of its card.
    "cuGraphAddDependencies": "_v2",
    "cuGraphGetEdges": "_v2",
    "cuGraphNodeGetDependencies": "_v2",
    "cuGraphNodeGetDependentNodes": "_v2",
    "cuGraphRemoveDependencies": "_v2",
    "cuMemAdvise": "_v2",
    "cuMemPrefetchAsync": "_v2",
    "cuStreamGetCaptureInfo": "_v3",
    "cuStreamUpdateCaptureDependencies": "_v2",
}

# Device attributes that came after 12.5, which the driver or cuda-bindings may not know. Each is
# then 0, or has the value of the older attribute that covered the feature until it got its own.
LATE_ATTRIBUTES = {
    "gpu_pci_device_id": None,
    "gpu_pci_subsystem_id": None,
    "host_alloc_dma_buf_supported": None,
    "host_memory_pools_supported": None,
    "host_numa_memory_pools_supported": "memory_pools_supported",
    "host_numa_multinode_ipc_supported": None,
    "host_numa_virtual_memory_management_supported": "virtual_memory_management_supported",
    "host_virtual_memory_management_supported": None,
    "mem_decompress_algorithm_mask": None,
    "mem_decompress_maximum_length": None,
    "only_partial_host_native_atomic_supported": None,
    "vulkan_cig_supported": None,
}

# The wheels that hold each part of the toolkit. NVVM and crt/ come with the compiler.
WHEELS = {
    "nvrtc": "nvidia-cuda-nvrtc-cu12",
    "nvjitlink": "nvidia-nvjitlink-cu12",
    "nvvm": "nvidia-cuda-nvcc-cu12",
    "crt": "nvidia-cuda-nvcc-cu12",
    "cudart": "nvidia-cuda-runtime-cu12",
    "cccl": "nvidia-cuda-cccl-cu12",
}

# CUDA 12.6 brought no PTX of its own, so the later minor numbers are one apart.
RELEASES_OF_PTX = {b"8.6": (12, 7), b"8.7": (12, 8), b"8.8": (12, 9)}

OLDEST_LIBRARIES = (12, 4)  # As the cu12 extra asks.
OLDEST_DRIVER = 12050  # It brought cuCtxRecordEvent, on which freeing memory relies.
_BATCHED_COPIES = 12080  # The first driver that has them.


@functools.cache
def is_in_use() -> bool:
    """Say whether cuda-bindings is for CUDA 12. The driver may be newer."""
    from cuda.bindings import __version__

    return __version__.startswith("12.")


def too_old(major: int, minor: int) -> str:
    """Return what to say of a driver before OLDEST_DRIVER."""
    return (
        f"the driver supports CUDA {major}.{minor}, and 12.5 is needed: install driver 555 or "
        "later, or 580 or later for CUDA 13"
    )


def name_in_bindings(name: str) -> str:
    """Return the installed cuda-bindings' name for what CUDA 13 calls `name`."""
    return name + _SUFFIXES.get(name, "") if is_in_use() else name


class Partitioning(NamedTuple):
    """The fields that ``CUdevSmResource`` gained in CUDA 13."""

    minSmPartitionSize: int
    smCoscheduledAlignment: int


def partitioning(compute_capability_major: int) -> Partitioning:
    """Return the figures that CUDA 12 documents, since its driver does not tell them."""
    earlier = {7: Partitioning(2, 2), 8: Partitioning(4, 2)}
    return earlier.get(compute_capability_major, Partitioning(8, 8))


# Each stand-in takes the checked driver, `cu`, and then the arguments of CUDA 13's function.


def _add_node(
    cu: Any,
    graph: int,
    sources: Sequence[Any],
    edges: Sequence[Any] | None,
    count: int,
    params: Any,
) -> Any:
    plain = [cu.CUgraphEdgeData() for _ in range(count)]  # These bindings refuse None.
    return cu.cuGraphAddNode_v2(graph, sources, edges or plain, count, params)


def _copy_batch(
    cu: Any,
    targets: Sequence[Any],
    sources: Sequence[Any],
    sizes: Sequence[int],
    count: int,
    hints: Sequence[Any],
    starts: Sequence[int],
    hint_count: int,
    stream: int,
) -> None:
    if cu.cuDriverGetVersion() >= _BATCHED_COPIES:
        batch = cu._unadapted("cuMemcpyBatchAsync")  # It has one more result, for a failure.
        batch(targets, sources, sizes, count, hints, starts, hint_count, stream)
        return
    for target, source, size in zip(targets, sources, sizes, strict=True):
        cu.cuMemcpyAsync(target, source, size, stream)
    # This hint alone is a promise: that the caller may change the source at once.
    at_once = cu.CUmemcpySrcAccessOrder.CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL
    if any(hint.srcAccessOrder == at_once for hint in hints):
        cu.cuStreamSynchronize(stream)


def _prefetch_batch(
    cu: Any,
    addresses: Sequence[Any],
    sizes: Sequence[int],
    count: int,
    places: Sequence[Any],
    starts: Sequence[int],
    place_count: int,
    flags: int,
    stream: int,
) -> None:
    for place, start, stop in zip(places, starts, [*starts[1:], count], strict=True):
        for index in range(start, stop):
            cu.cuMemPrefetchAsync(addresses[index], sizes[index], place, flags, stream)


@functools.cache
def _pool_at(cu: Any, place_kind: Any, place_id: int, kind: Any) -> Any:
    properties = cu.CUmemPoolProps()
    properties.location.type, properties.location.id = place_kind, place_id
    properties.allocType = kind
    return cu.cuMemPoolCreate(properties)


def _current_pool(cu: Any, place: Any, kind: Any) -> Any:
    if place.type == cu.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE:
        return cu.cuDeviceGetMemPool(place.id)
    # The driver keeps none for the host. Like those that it keeps, this one is never destroyed.
    return _pool_at(cu, place.type, place.id, kind)


STAND_INS: dict[str, Callable[..., Any]] = {
    "cuGraphAddNode": _add_node,
    "cuMemcpyBatchAsync": _copy_batch,
    "cuMemPrefetchBatchAsync": _prefetch_batch,
    "cuMemGetMemPool": _current_pool,
}
