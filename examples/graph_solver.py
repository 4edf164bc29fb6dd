"""Solve A x = b by Jacobi iteration, in one graph launch.

The loop and its test for convergence run on the GPU, inside a conditional node, so the host waits
once and not at every step. The answer is checked against NumPy's.
"""

import sys

import numpy as np

from cuda.core import Buffer, Device, LaunchConfig, Program, Stream, launch
from cuda.core.graph import Graph

SIZE = 512
TOLERANCE = 1e-12
MAX_STEPS = 10_000

SOURCE = r"""
extern "C" __device__ void cudaGraphSetConditional(unsigned long long handle, unsigned value);

// One warp for each row. `change` gains the squared length of the step.
extern "C" __global__ void sweep(const double* a, const double* b, const double* x, double* next,
                                 double* change, int n) {
  int row = blockIdx.x;
  double sum = 0;
  for (int column = threadIdx.x; column < n; column += 32) sum += a[row * n + column] * x[column];
  for (int offset = 16; offset; offset /= 2) sum += __shfl_down_sync(~0u, sum, offset);
  if (threadIdx.x == 0) {
    double step = (b[row] - sum) / a[row * n + row];
    next[row] = x[row] + step;
    atomicAdd(change, step * step);
  }
}

extern "C" __global__ void decide(unsigned long long again, const double* change, int* steps,
                                  double tolerance, int max_steps) {
  *steps += 1;
  cudaGraphSetConditional(again, sqrt(*change) > tolerance && *steps < max_steps);
}
"""


def upload(device: Device, array: np.ndarray, stream: Stream) -> Buffer:
    buffer = device.allocate(array.nbytes, stream=stream)
    buffer.copy_from(array, stream=stream)
    return buffer


def build_solver(device: Device, a: Buffer, b: Buffer, x: Buffer, steps: Buffer) -> Graph:
    """Return a graph that solves for whatever `a` and `b` hold when it is launched."""
    module = Program(SOURCE, "c++").compile("cubin")
    builder = device.create_graph_builder().begin_building()
    # The graph keeps these, and the kernels, after this function returns.
    following = device.allocate(x.size, stream=builder)
    change = device.allocate(8, stream=builder)

    x.fill(0, stream=builder)
    steps.fill(0, stream=builder)
    again = builder.create_condition(default_value=1)

    loop = builder.while_loop(again).begin_building()
    change.fill(0, stream=loop)
    rows, single = LaunchConfig(grid=SIZE, block=32), LaunchConfig(grid=1, block=1)
    launch(loop, rows, module.get_kernel("sweep"), a, b, x, following, change, SIZE)
    x.copy_from(following, stream=loop)
    launch(loop, single, module.get_kernel("decide"), again, change, steps, TOLERANCE, MAX_STEPS)
    loop.end_building()

    return builder.end_building().complete()


def main() -> int:
    device = Device()
    device.set_current()
    stream = device.create_stream()

    random = np.random.default_rng(0)
    matrix = random.random((SIZE, SIZE))
    np.fill_diagonal(matrix, 1.1 * matrix.sum(axis=1))  # A dominant diagonal makes it converge.
    answer, count = np.zeros(SIZE), np.zeros(1, np.int32)
    a, b, x, steps = (upload(device, array, stream) for array in (matrix, answer, answer, count))
    solver = build_solver(device, a, b, x, steps)

    for _ in range(2):  # One graph serves each right-hand side.
        target = random.standard_normal(SIZE)
        b.copy_from(target, stream=stream)
        solver.launch(stream)
        x.copy_to(answer, stream=stream)
        steps.copy_to(count, stream=stream)
        stream.sync()

        error = np.abs(answer - np.linalg.solve(matrix, target)).max()
        if not (error < 1e-10 and count[0] < MAX_STEPS):
            print(f"MISMATCH: the error is {error:.1e} after {count[0]} steps", file=sys.stderr)
            return 1
        print(f"After {count[0]} steps in one launch, x matches NumPy's to {error:.1e}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
