"""Says why the driver refused a launch. Checking only then costs a good launch nothing."""

from __future__ import annotations

import contextlib
import math

from cuda.core._device_properties import DeviceProperties
from cuda.core._handle import Handle, Scope
from cuda.core._kernel import Kernel
from cuda.core._utils.cuda_utils import CUDAError, UnsupportedError, driver_error

Dims = tuple[int, int, int]

_COOPERATIVE_TOO_LARGE = 720
_PORTABLE_CLUSTER = 8


def _broken_limit(
    status: int, kernel: Kernel, device: int, grid: Dims, block: Dims, cluster: Dims, shared: int
) -> str | None:
    limits, attributes = DeviceProperties(device), kernel.attributes[device]
    for what, dims in (("grid", grid), ("block", block)):
        for axis, extent in zip("xyz", dims, strict=True):
            if extent > (limit := getattr(limits, f"max_{what}_dim_{axis}")):
                return f"The {what} has {extent} along {axis}, and the device's limit is {limit}."
    if (threads := math.prod(block)) > attributes.max_threads_per_block:
        return (
            f"The block has {threads} threads, and the limit is {attributes.max_threads_per_block} "
            f"for this kernel, which uses {attributes.num_regs} registers."
        )
    if any(cluster) and not limits.cluster_launch:
        return "Clusters need compute capability 9.0 or later."
    if math.prod(cluster) > _PORTABLE_CLUSTER and not attributes.non_portable_cluster_size_allowed:
        return (
            f"A cluster of more than {_PORTABLE_CLUSTER} blocks needs "
            "kernel.attributes.non_portable_cluster_size_allowed = True."
        )
    if status == _COOPERATIVE_TOO_LARGE:
        fit = kernel.occupancy.max_active_blocks_per_multiprocessor(threads, shared)
        return (
            f"The grid size ({math.prod(grid)} blocks) exceeds the limit for a cooperative "
            f"launch ({fit * limits.multiprocessor_count})."
        )
    return None


def launch_error(
    status: int,
    kernel: Kernel,
    context: Handle,
    grid: Dims,
    block: Dims,
    cluster: Dims,
    shared: int,
) -> CUDAError:
    """Return the error for a refused launch, with the limit that it broke if there is one."""
    limit = None
    with contextlib.suppress(CUDAError), Scope(context):
        limit = _broken_limit(status, kernel, context.device, grid, block, cluster, shared)
    error = driver_error(status, limit or f"Launching {kernel._name} failed.")
    return UnsupportedError(str(error), status=error.status) if limit else error
