"""Which target is meant: that of the settings, or the one that holds an object."""

from __future__ import annotations

from cuda.core import CUDAError, Device, Stream
from cuda.core.jit import config
from cuda.core.jit._targets.cpu.target import CpuTarget
from cuda.core.jit._targets.cuda.target import CudaTarget
from cuda.core.jit._targets.protocol import Target

_CUDA: Target = CudaTarget()
_CPU: Target = CpuTarget()
_BY_NAME = {"cuda": _CUDA, "cpu": _CPU}


def current_target() -> Target:
    """Return the target that ``config.target`` names."""
    return _BY_NAME[config.target]


def refuse_if_disabled() -> None:
    """Raise if the settings hide the GPUs."""
    if config.DISABLE_CUDA and config.target == "cuda":
        raise CUDAError(
            "CUDA is turned off by config.DISABLE_CUDA, or by NUMBA_DISABLE_CUDA or "
            "CUDA_CORE_DISABLE_CUDA in the environment"
        )


def target_of(device: int) -> Target:
    """Return the target of a device, as `Memory.device` numbers them."""
    return _CPU if device == _CPU.any_device else _CUDA


def target_behind(source: Device | Stream | None) -> Target:
    """Return the target whose `device` or `stream` gives this."""
    return _CPU if source is None else _CUDA
