"""The machine's GPUs as NVML sees them: their identity, load, clocks, temperatures and links.

Importing this needs no driver, and only `get_num_devices` and `Device.to_cuda_device` start CUDA.
"""

from types import FunctionType as _FunctionType

from cuda.core.system import exceptions
from cuda.core.system import typing as typing
from cuda.core.system._device import Device, get_p2p_status, get_topology_common_ancestor
from cuda.core.system._links import NvlinkInfo
from cuda.core.system._machine import (
    CUDA_BINDINGS_NVML_IS_COMPATIBLE,
    get_driver_branch,
    get_kernel_mode_driver_version,
    get_num_devices,
    get_nvml_version,
    get_process_name,
    get_user_mode_driver_version,
)
from cuda.core.system._system_events import register_events
from cuda.core.system.exceptions import *  # noqa: F403

__all__ = [
    "CUDA_BINDINGS_NVML_IS_COMPATIBLE",
    "Device",
    "NvlinkInfo",
    "get_driver_branch",
    "get_kernel_mode_driver_version",
    "get_num_devices",
    "get_nvml_version",
    "get_p2p_status",
    "get_process_name",
    "get_topology_common_ancestor",
    "get_user_mode_driver_version",
    "register_events",
]
__all__ += exceptions.__all__

# A pickle names a function by its module, which must be one that stays.
for _name in __all__:
    if isinstance(globals()[_name], _FunctionType):
        globals()[_name].__module__ = __name__
