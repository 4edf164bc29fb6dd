"""Questions about the machine as a whole."""

from __future__ import annotations

import contextlib

from cuda.core._context import device_count
from cuda.core._utils.libraries import Version, driver_version
from cuda.core.system._library import BINDINGS, nvml
from cuda.core.system._rows import unsigned
from cuda.core.system.exceptions import NvmlError

#: Whether cuda-bindings has NVML, as it does from 12.9.6 and 13.2. If not, only
#: `get_num_devices` and `get_user_mode_driver_version` work.
CUDA_BINDINGS_NVML_IS_COMPATIBLE: bool = BINDINGS is not None


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def get_num_devices() -> int:
    """Return the number of GPUs that this process can see.

    They are those of `cuda.core.Device`, so ``CUDA_VISIBLE_DEVICES`` applies.
    `Device.get_device_count` counts all that NVML has, and does not start CUDA.
    """
    return device_count()


def get_user_mode_driver_version() -> tuple[int, ...]:
    """Return the newest CUDA release that the driver supports, such as (13, 0)."""
    if BINDINGS is None:
        return tuple(driver_version())
    return tuple(Version.from_number(nvml.system_get_cuda_driver_version()))


def get_kernel_mode_driver_version() -> tuple[int, ...]:
    """Return the version of the driver's kernel module, such as (580, 65, 6)."""
    return _numbers(nvml.system_get_driver_version())


def get_nvml_version() -> tuple[int, ...]:
    """Return the version of NVML, such as (13, 580, 65, 6)."""
    return _numbers(nvml.system_get_nvml_version())


def get_driver_branch() -> str:
    """Return the name of the driver's release branch."""
    return nvml.system_get_driver_branch()


def get_process_name(pid: int) -> str:
    """Return the name of a process's program, or raise `NotFoundError`."""
    number = unsigned(pid, "pid")
    # NVML may know a process only once it has listed it.
    for index in range(nvml.device_get_count_v2()):
        with contextlib.suppress(NvmlError):
            nvml.device_get_compute_running_processes_v3(nvml.device_get_handle_by_index_v2(index))
    return nvml.system_get_process_name(number)
