"""The oldest GPU that kernels are built for, and the releases of the compiler and the linker."""

from __future__ import annotations

OLDEST_ARCH = "sm_75"


def nvrtc_version() -> tuple[int, int]:
    """Return the (major, minor) of NVRTC."""
    from cuda.bindings import nvrtc

    return nvrtc.nvrtcVersion()[1:]


def nvjitlink_prints_its_figures() -> bool:
    """Say whether a verbose link writes to stderr what later releases log."""
    from cuda.bindings import nvjitlink

    return bool(nvjitlink.version() < (12, 9))
