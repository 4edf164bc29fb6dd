"""What is installed and what it supports, and the profiler's switch."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace

from cuda.core import CUDAError
from cuda.core.jit._targets.cuda.releases import nvrtc_version
from cuda.core.jit._targets.devices import gpus, is_available
from cuda.core.jit._targets.selection import current_target


def detect() -> bool:
    """Print the visible devices, and say whether there is one."""
    devices = list(gpus) if is_available() else []
    print(f"Found {len(devices)} CUDA devices")
    for device in devices:
        major, minor = device.compute_capability
        print(f"  {device.id}: {device.name}, compute capability {major}.{minor}, {device.uuid}")
    return bool(devices)


def cuda_error() -> str | None:
    """Return why the driver cannot start, or None if it can."""
    try:
        len(gpus)
    except CUDAError as error:
        return str(error)
    return None


def is_bfloat16_supported() -> bool:
    """Return True: kernels compute with bfloat16 on every GPU, in software before sm_80."""
    return True


def is_fp8_supported() -> bool:
    """Return True: kernels compute with float8 on every GPU, in software before sm_89."""
    return True


def is_float16_supported() -> bool:
    """Return True: every GPU that CUDA 13 supports computes in float16."""
    return True


def is_supported_version() -> bool:
    """Return True: an unsupported CUDA library is refused when it is loaded."""
    return True


def _compiler_version() -> tuple[int, int]:
    return nvrtc_version()  # Stored pickles name this function.


def driver_version() -> tuple[int, int]:
    """Return the (major, minor) of the CUDA that the driver, or the CPU target, supports."""
    return current_target().cuda_version()


#: ``runtime.get_version()`` gives the (major, minor) of the CUDA compiler.
runtime = SimpleNamespace(get_version=_compiler_version, is_supported_version=is_supported_version)


def profile_start() -> None:
    """Tell a profiler that was started with capture off to begin."""
    current_target().set_profiling(True)


def profile_stop() -> None:
    """Tell the profiler to pause."""
    current_target().set_profiling(False)


@contextlib.contextmanager
def profiling() -> Iterator[None]:
    """Return a context manager that calls `profile_start` and `profile_stop`."""
    profile_start()
    try:
        yield
    finally:
        profile_stop()
