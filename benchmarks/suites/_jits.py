"""The JITs, which run the same kernels."""

from __future__ import annotations

import os
import warnings
from typing import Any

# The driver, NVRTC and nvJitLink share a cache on disk, which would hide compile times.
os.environ["CUDA_CACHE_DISABLE"] = "1"

JITS = ("ours", "numba-cuda")
# These take part in the rows that time a compile.
COMPILERS = (*JITS, "numba-cuda-mlir")


def jit_of(name: str) -> Any:
    """Import a JIT's ``cuda`` module."""
    if name == "ours":
        from cuda.core import jit

        return jit
    import numpy

    numpy.row_stack = numpy.vstack  # numba-cuda 0.30 needs it, and NumPy 2.5 has dropped it.
    if name == "numba-cuda-mlir":
        from numba_cuda_mlir import cuda
    else:
        from numba import cuda

    warnings.filterwarnings("ignore", ".*Grid size")
    return cuda
