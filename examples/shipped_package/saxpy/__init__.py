"""A package whose kernels were compiled before it was shipped."""

from pathlib import Path
from typing import Any

from cuda.core import jit as cuda

_library = cuda.load_library(Path(__file__).with_name("kernels.culib"))


def saxpy(a: float, x: Any, y: Any) -> None:
    """Do ``y += a * x`` on the GPU, for arrays of NumPy, PyTorch or CuPy."""
    _library.saxpy.forall(len(y))(a, x, y)
