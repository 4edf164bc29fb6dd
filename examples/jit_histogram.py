"""A histogram: each block counts with atomics in shared memory, then adds to the whole."""

import numpy as np

from cuda.core import jit as cuda

BINS = 128


@cuda.jit("void(float32[::1], float32, float32, uint32[::1])")
def histogram(values, low, high, counts):
    local = cuda.shared.array(BINS, np.uint32)
    for index in range(cuda.threadIdx.x, BINS, cuda.blockDim.x):
        local[index] = 0
    cuda.syncthreads()

    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        if low <= values[i] < high:
            cuda.atomic.add(local, int((np.float64(values[i]) - low) * BINS / (high - low)), 1)
    cuda.syncthreads()

    for index in range(cuda.threadIdx.x, BINS, cuda.blockDim.x):
        cuda.atomic.add(counts, index, local[index])


def main() -> None:
    values = np.random.default_rng(0).standard_normal(1_000_000, np.float32)
    stream = cuda.stream()
    with stream.auto_synchronize():
        counts = cuda.to_device(np.zeros(BINS, np.uint32), stream)
        histogram[64, 256, stream](cuda.to_device(values, stream), -4, 4, counts)
        found = counts.copy_to_host(stream=stream)

    np.testing.assert_array_equal(found, np.histogram(values.astype(float), BINS, (-4, 4))[0])
    print(f"The histogram, from {cuda.get_current_device().name}, matches NumPy's.")


if __name__ == "__main__":
    main()
