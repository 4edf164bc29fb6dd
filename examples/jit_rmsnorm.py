"""RMSNorm in 16 bits. A block keeps its row in registers, so it reads and writes memory once."""

import math
import operator

import numpy as np

from cuda.core import jit as cuda

THREADS, RUN = 128, 8  # A run of 16-bit numbers is one 16-byte access.


@cuda.jit(literals="weak", launch_bounds=THREADS)
def rmsnorm(x, weight, out, runs: cuda.Const[int], epsilon=1e-6):
    row = cuda.blockIdx.x
    starts = [(run * THREADS + cuda.threadIdx.x) * RUN for run in range(runs)]
    held = [cuda.load_vector(x, (row, start), RUN, fill=0) for start in starts]

    squares = sum(np.float32(value) ** 2 for values in held for value in values)
    mean = cuda.block.reduce(squares, operator.add) / x.shape[1]
    scale = 1 / math.sqrt(mean + epsilon)

    for run in cuda.literal_unroll(range(runs)):
        weights = cuda.load_vector(weight, starts[run], RUN, fill=0)
        scaled = [np.float32(held[run][k]) * scale * np.float32(weights[k]) for k in range(RUN)]
        cuda.store_vector(out, (row, starts[run]), scaled, clip=True)


def normalise(x, weight, out) -> None:
    rows, width = x.shape
    rmsnorm[rows, THREADS](x, weight, out, runs=math.ceil(width / (THREADS * RUN)))


def main() -> None:
    rng = np.random.default_rng(0)
    for width in 4096, 1001:  # The second has rows that are neither aligned nor whole runs.
        x = rng.normal(size=(64, width)).astype(np.float16)
        weight, out = rng.normal(size=width).astype(np.float16), np.zeros_like(x)
        normalise(x, weight, out)

        exact = x.astype(np.float64)
        exact *= weight / np.sqrt((exact**2).mean(1, keepdims=True) + 1e-6)
        np.testing.assert_allclose(out, exact, rtol=2**-10, atol=2**-24)
    print(f"RMSNorm on {cuda.get_current_device().name} matches NumPy's in float64.")


if __name__ == "__main__":
    main()
