"""The package's kernels. They are not shipped: run this, and then build the wheel."""

from pathlib import Path

from cuda.core import jit as cuda


@cuda.jit
def saxpy(a, x, y):
    """y += a * x"""
    if len(x) != len(y):
        raise ValueError("x and y differ in length")
    i = cuda.grid(1)
    if i < len(y):
        y[i] += a * x[i]


if __name__ == "__main__":
    cuda.export_library(
        Path(__file__).parent / "saxpy" / "kernels.culib",
        {saxpy: ["void(f4, f4[:], f4[:])", "void(f8, f8[:], f8[:])"]},
        archs=["sm_80", "sm_90"],
    )
