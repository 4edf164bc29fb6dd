"""What packages' own tests take from ``numba.cuda.testing``."""

from __future__ import annotations

import unittest
from typing import Any

from cuda.core.jit import config

__all__ = ["CUDATestCase", "ForeignArray", "skip_on_cudasim", "skip_unless_cudasim", "unittest"]


class CUDATestCase(unittest.TestCase):
    """A test case with the performance warnings off, since tests launch small grids."""

    def setUp(self) -> None:
        before = config.DISABLE_PERFORMANCE_WARNINGS
        self.addCleanup(setattr, config, "DISABLE_PERFORMANCE_WARNINGS", before)
        config.DISABLE_PERFORMANCE_WARNINGS = True


class ForeignArray:
    """Offers an array through the CUDA array interface alone."""

    def __init__(self, arr: Any) -> None:
        self._array, self.__cuda_array_interface__ = arr, arr.__cuda_array_interface__


def skip_on_cudasim(reason: str) -> Any:
    """Return a decorator that skips a test under the simulator's setting."""
    return unittest.skipIf(config._simulates, reason)


def skip_unless_cudasim(reason: str) -> Any:
    """Return a decorator that runs a test only under the simulator's setting."""
    return unittest.skipUnless(config._simulates, reason)
