"""Names of GPU architectures."""

from __future__ import annotations

import functools
import re

from cuda.core._context import device_ordinal
from cuda.core._device_properties import DeviceProperties
from cuda.core._utils.cuda_utils import CUDAError, UnsupportedError

# Portable code for the oldest architecture of CUDA 13 runs on all of them.
OLDEST = "compute_75"
_ARCH = re.compile(r"(sm|compute|lto)_(\d{2,3}[af]?)")


def checked(arch: object) -> str | None:
    """Return `arch` if it is None or looks like an architecture."""
    if arch is not None and not isinstance(arch, str):
        raise TypeError(f'arch must be a str such as "sm_90", got {type(arch).__name__}')
    if arch is not None and not _ARCH.fullmatch(arch):
        raise UnsupportedError(f'arch must look like "sm_90" or "compute_90", got {arch!r}')
    return arch


def respell(arch: str, prefix: str) -> str:
    """Return the same architecture as "sm" (machine code) or "compute" (portable code)."""
    return f"{prefix}_{arch.partition('_')[2]}"


@functools.cache
def of_device(device: int) -> str:
    """Return a device's architecture, such as "sm_90"."""
    known = DeviceProperties(device)
    return f"sm_{known.compute_capability_major}{known.compute_capability_minor}"


def or_current(arch: str | None, fallback: str | None = None) -> str:
    """Return `arch`, or else the current device's, or with no device the `fallback`."""
    if arch is not None:
        return arch
    try:
        return of_device(device_ordinal(None))
    except CUDAError as error:
        if fallback is not None:
            return fallback
        raise CUDAError(
            f'no GPU can tell the architecture, so name one, such as arch="sm_90" ({error})',
            status=error.status,
        ) from error
