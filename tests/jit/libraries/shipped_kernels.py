"""Kernels with each thing that a library must keep. Run it to export them to a path."""

import sys

import numpy as np
from shipped_launches import RECORD, Affine, Mode

from cuda.core import jit as cuda
from cuda.core.jit import tiles
from cuda.core.jit.extending import StructType

vector = cuda.float32[::1]
mixed = (
    vector,
    StructType(Affine, [cuda.float32, vector]),
    cuda.typeof(Mode.ADD),
    cuda.optional(vector),
    cuda.typeof(np.zeros(1, RECORD)),
)
twice = cuda.declare_device(
    "twice",
    "f4(f4)",
    abi="c",
    link=cuda.CUSource('extern "C" __device__ float twice(float x) { return 2 * x; }'),
)


class NegativeError(ArithmeticError):
    pass


@cuda.jit(["void(f4[:], f4)", "void(i8[::1], i8)"], shared_memory_carveout=25)
def scale(x, factor, times: cuda.Const[int] = 1):
    for _ in range(times):
        x[cuda.grid(1)] *= factor


@cuda.jit(cuda.void(*mixed))
def combine(out, affine, mode, extra, records):
    out[0] = affine.scale * affine.shift[2] * mode + records[1].pair[1]
    out[1] = -1 if extra is None else extra[0]


@cuda.jit("void(f4[::1], i8)", nrt=True)
def allocate(out, count):
    out[cuda.grid(1)] = np.ones(count + cuda.grid(1)).sum()


@cuda.jit("void(f4[::1])")
def linked(x):
    x[cuda.grid(1)] = twice(x[cuda.grid(1)])


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@cuda.jit("void(i8[::1])")
def recurse(x):
    x[0] = fibonacci(x[1] + 9)


@cuda.jit("void(f4[:, ::1], f2[:, ::1], f2[:, ::1])", launch_bounds=128)
def product(c, a, b):
    for top, left in tiles.over(c, (64, 64)):
        total = tiles.zeros((64, 64), np.float32)
        for x, y in tiles.stream(tiles.rows(a, top, (64, 64)), tiles.columns(b, left, (64, 64))):
            total += x @ y
        tiles.store(c, (top, left), total)


@cuda.jit("void(f4[::1], i8)")
def check(x, n):
    if n < 0:
        raise NegativeError(f"{n} is negative")
    x[0] = n


if __name__ == "__main__":
    kernels = dict.fromkeys([combine, allocate, linked, recurse, product, check])
    kernels[scale] = ["void(f4[:], f4)", "void(i8[::1], i8)", (vector, cuda.float32, 3)]
    cuda.export_library(sys.argv[1], kernels, sys.argv[2:])
