"""The oldest GPU that kernels are built for, and the release of the compiler."""

from __future__ import annotations

OLDEST_ARCH = "sm_75"


def nvrtc_version() -> tuple[int, int]:
    """Return the (major, minor) of NVRTC."""
    from cuda.bindings import nvrtc

    return nvrtc.nvrtcVersion()[1:]
