"""A histogram with too many bins for one block, spread over the shared memory of a cluster."""

import sys

import numpy as np

from cuda.core import jit as cuda

BLOCKS, BINS_A_BLOCK = 4, 32_768


@cuda.jit(cluster=BLOCKS)
def histogram(values, counts):
    own = cuda.shared.array(BINS_A_BLOCK, np.uint32)
    for index in range(cuda.threadIdx.x, own.size, cuda.block.size):
        own[index] = 0
    cuda.cluster.sync()

    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        owner, index = divmod(values[i], own.size)
        cuda.atomic.add(cuda.cluster.map(own, owner), index, 1)
    cuda.cluster.sync()

    for index in range(cuda.threadIdx.x, own.size, cuda.block.size):
        cuda.atomic.add(counts, cuda.cluster.rank * own.size + index, own[index])


def main() -> None:
    device = cuda.get_current_device()
    if cuda.config.target == "cuda" and device.compute_capability < (9, 0):
        sys.exit(f"Clusters need compute capability 9.0, which {device.name} does not have.")
    bins = BLOCKS * BINS_A_BLOCK
    values = np.random.default_rng(0).integers(0, bins, 500_000, np.int32)
    counts = cuda.to_device(np.zeros(bins, np.uint32))
    histogram[4 * BLOCKS, 256](cuda.to_device(values), counts)

    np.testing.assert_array_equal(counts.copy_to_host(), np.bincount(values, minlength=bins))
    print(f"The histogram of {bins} bins, from {device.name}, matches NumPy's.")


if __name__ == "__main__":
    main()
