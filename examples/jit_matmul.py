"""A matrix product that stages tiles in shared memory."""

import numpy as np

from cuda.core import jit as cuda

TILE = 16


@cuda.jit(literals="weak", shared_memory_carveout="MaxShared")
def matmul(a, b, c):
    a_tile = cuda.shared.array((TILE, TILE), a.dtype)
    b_tile = cuda.shared.array((TILE, TILE), b.dtype)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    rows, inner = a.shape
    columns = b.shape[1]

    total = 0.0  # Under literals="weak" it becomes float32, like what is added to it.
    for start in range(0, inner, TILE):
        a_tile[y, x] = a[row, start + x] if row < rows and start + x < inner else 0.0
        b_tile[y, x] = b[start + y, column] if column < columns and start + y < inner else 0.0
        cuda.syncthreads()
        for k in range(TILE):
            total += a_tile[y, k] * b_tile[k, x]
        cuda.syncthreads()
    if row < rows and column < columns:
        c[row, column] = total


def main() -> None:
    rng = np.random.default_rng(0)
    a, b = rng.random((200, 150), np.float32), rng.random((150, 100), np.float32)
    c = cuda.device_array((200, 100), np.float32)
    blocks = -(-c.shape[1] // TILE), -(-c.shape[0] // TILE)
    matmul[blocks, (TILE, TILE)](cuda.to_device(a), cuda.to_device(b), c)

    np.testing.assert_allclose(c.copy_to_host(), a @ b, rtol=1e-5)
    print(f"The product, from {cuda.get_current_device().name}, matches NumPy's.")
    print(matmul.report(block_size=TILE * TILE))


if __name__ == "__main__":
    main()
