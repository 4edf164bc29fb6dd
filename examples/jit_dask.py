"""Maps a kernel over a Dask array, on a cluster of worker processes.

With no address it starts two workers on this machine. Workers need cuda-core, and a GPU or
CUDA_CORE_JIT_TARGET=cpu. They do not need this file: the kernel travels with the tasks.
"""

import argparse
import contextlib
import math
import os

import dask.array
import numpy as np
from distributed import Client, LocalCluster

from cuda.core import jit as cuda


def make_kernel(decay):
    @cuda.jit
    def damp(x, out):
        i = cuda.grid(1)
        if i < x.size:
            out[i] = math.exp(-decay * x[i]) * math.cos(x[i])

    return damp


def on_block(block, kernel):
    out = np.empty_like(block)
    kernel.forall(block.size)(block, out)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", nargs="?", help="a running scheduler, such as tcp://host:8786")
    cluster = parser.parse_args().address
    with contextlib.ExitStack() as stack:
        cluster = cluster or stack.enter_context(
            LocalCluster(
                n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
            )
        )
        client = stack.enter_context(Client(cluster))
        x = dask.array.linspace(0, 20, 1_000_000, chunks=125_000)
        found = x.map_blocks(on_block, make_kernel(0.25), meta=np.empty(0)).compute()
        workers = set(client.run(os.getpid).values()) - {os.getpid()}

    points = np.linspace(0, 20, 1_000_000)
    np.testing.assert_allclose(found, np.exp(-0.25 * points) * np.cos(points), atol=1e-12)
    print(f"The result, from {len(workers)} worker processes, matches NumPy's.")


if __name__ == "__main__":
    main()
