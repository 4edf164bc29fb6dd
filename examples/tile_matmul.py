"""A matrix product on the tensor cores, with a bias and an activation fused into it."""

import math

import numpy as np

from cuda.core import jit as cuda
from cuda.core.jit import tiles


def gelu(x):
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


@cuda.jit(fastmath=True)
def linear(
    a, b, bias, c, M: cuda.Const[int] = 128, N: cuda.Const[int] = 256, K: cuda.Const[int] = 64
):
    """c = gelu(a @ b + bias)"""
    for top, left in tiles.over(c, (M, N)):
        total = tiles.zeros((M, N), np.float32)
        for x, y in tiles.stream(tiles.rows(a, top, (M, K)), tiles.columns(b, left, (K, N))):
            total += x @ y
        tiles.store(c, (top, left), gelu(total + tiles.load(bias, left, (1, N))))


def main() -> None:
    device = cuda.get_current_device()
    # No size need be a multiple of a tile's.
    if cuda.config.target == "cpu":
        (m, n, k), blocks = (200, 328, 136), 3
    else:
        (m, n, k), blocks = (2000, 3000, 1000), device.MULTIPROCESSOR_COUNT
    rng = np.random.default_rng(0)
    a = rng.standard_normal((m, k)).astype(np.float16)
    b = (rng.standard_normal((k, n)) / math.sqrt(k)).astype(np.float16)
    bias = rng.standard_normal(n).astype(np.float32)
    c = cuda.device_array((m, n), np.float16)
    linear[blocks, 256](*map(cuda.to_device, (a, b, bias)), c)

    expected = gelu(a.astype(np.float64) @ b.astype(np.float64) + bias)
    np.testing.assert_allclose(c.copy_to_host(), expected, rtol=3e-3, atol=3e-3)
    print(f"The {m} x {n} x {k} product, from {device.name}, matches NumPy's.")


if __name__ == "__main__":
    main()
