"""Warnings that name the user's line, and that filters written for numba's classes catch."""

from __future__ import annotations

import os
import sys
import warnings
from types import FrameType

from cuda.core.jit import config, errors

#: A grid of fewer blocks is taken to leave multiprocessors idle.
FULL_GRID = 128

_PACKAGE = os.path.dirname(__file__) + os.sep


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the innermost line that is outside this package."""
    errors._derive_from_numbas(category)
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, level)


def _does_speed_matter() -> bool:
    return not config.DISABLE_PERFORMANCE_WARNINGS and not config._simulates


def warns_of_small_grids() -> bool:
    """Say whether the settings ask for `warn_of_small_grid`."""
    return config.CUDA_LOW_OCCUPANCY_WARNINGS and _does_speed_matter()


def warn_of_small_grid(blocks: int) -> None:
    """Say that a launch has too few blocks to fill a GPU."""
    warn(
        f"a grid size of {blocks} leaves multiprocessors idle. Launch "
        f"{FULL_GRID} blocks or more, or set config.CUDA_LOW_OCCUPANCY_WARNINGS = False",
        errors.NumbaPerformanceWarning,
    )


def warn_of_implicit_copy() -> None:
    """Say that a launch copies a host array, if the settings ask for that."""
    if config.CUDA_WARN_ON_IMPLICIT_COPY and _does_speed_matter():
        warn(
            "a host array is copied for each launch that takes it. Copy it once with to_device, "
            "or set config.CUDA_WARN_ON_IMPLICIT_COPY = False",
            errors.NumbaPerformanceWarning,
        )
