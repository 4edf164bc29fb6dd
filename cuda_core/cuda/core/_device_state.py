"""What ``python -m cuda.core info`` says of a device's state."""

from __future__ import annotations

from collections.abc import Iterator

from cuda.core._device import Device as CudaDevice
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core.system._device import Device
from cuda.core.system.exceptions import NvmlError


def _memory(device: Device) -> str:
    memory = device.memory_info
    return f"{memory.used / 2**30:.1f} of {memory.total / 2**30:.1f} GiB"


def _clocks(device: Device) -> str:
    clocks = {"SM": device.get_clock("sm"), "memory": device.get_clock("memory")}
    return ", ".join(
        f"{name} {clock.get_current_mhz()} of {clock.get_max_mhz()} MHz"
        for name, clock in clocks.items()
    )


def _throttling(device: Device) -> str:
    return ", ".join(device.current_clock_event_reasons) or "nothing"


_ROWS = {"memory in use": _memory, "clocks": _clocks, "throttled by": _throttling}


def state_rows(cuda_device: CudaDevice) -> Iterator[tuple[str, str]]:
    """Yield indented labels and their texts. What NVML cannot tell has the reason instead."""
    try:
        device = cuda_device.to_system_device()
    except (CUDAError, NvmlError) as error:
        yield "  state", f"unknown: {error}"
        return
    for label, describe in _ROWS.items():
        try:
            yield f"  {label}", describe(device)
        except NvmlError as error:
            yield f"  {label}", f"unknown: {error}"
