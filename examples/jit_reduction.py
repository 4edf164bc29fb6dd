"""A sum that each warp reduces with shuffles."""

import math

import numpy as np

from cuda.core import jit as cuda

BLOCK = 256
WARPS = BLOCK // 32


@cuda.jit(device=True)
def warp_sum(value):
    """Return the sum over the warp, in its first lane."""
    for distance in (16, 8, 4, 2, 1):
        value += cuda.shfl_down_sync(0xFFFFFFFF, value, distance)
    return value


@cuda.jit
def total(values, result):
    of_warps = cuda.shared.array(WARPS, np.float64)
    mine = 0.0
    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        mine += values[i]

    warp, lane = divmod(cuda.threadIdx.x, 32)
    mine = warp_sum(mine)
    if lane == 0:
        of_warps[warp] = mine
    cuda.syncthreads()
    if warp == 0:
        mine = warp_sum(of_warps[lane] if lane < WARPS else 0.0)
        if lane == 0:
            cuda.atomic.add(result, 0, mine)


def main() -> None:
    values, result = np.random.default_rng(0).random(1_000_003), np.zeros(1)
    total[64, BLOCK](values, result)  # NumPy arrays are copied in, and back if they are written.

    np.testing.assert_allclose(result[0], math.fsum(values), rtol=1e-12)
    print(f"The sum, {result[0]:.6f} from {cuda.get_current_device().name}, matches Python's.")


if __name__ == "__main__":
    main()
