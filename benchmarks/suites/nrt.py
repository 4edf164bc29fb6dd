"""Arrays allocated in kernels: against device malloc, and what they add to a compile."""

from __future__ import annotations

import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

from harness import Measure, Row, Target

THREADS, BLOCK = 262_144, 256
MALLOC = """
extern "C" __global__ void k(int* out, long long count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int* a = (int*)malloc(4 * count);
  if (!a) return;
  a[i % count] = 0, a[count - 1] = i;
  out[i] = a[count - 1 - i % 2 * (count - 1 - i % count)];
  free(a);
}
"""
KERNEL = """
def k(out, count):
    i = cuda.grid(1)
    a = {allocation}
    a[i % count], a[count - 1] = 0, i
    out[i] = a[count - 1 - i % 2 * (count - 1 - i % count)] + {constant}
"""
ALLOCATES, DOES_NOT = "np.empty(count, np.int32)", "cuda.local.array(256, np.int32)"

# Device malloc takes seconds for the larger size, so it gets one round.
SIZES = {
    size: Row(
        f"nrt-{size}",
        f"{THREADS} threads each allocate and free {size} bytes",
        (Target("C", 0.01),),
        rounds,
    )
    for size, rounds in ((32, 3), (1024, 1))
}
COMPILE = Row(
    "nrt-compile",
    "compile a kernel that allocates, once the runtime is built",
    (Target("ours, no allocation", 1.5),),
    15,
)


def our_kernel(allocation: str, constant: int = 0):
    import numpy as np

    from cuda.core import jit as cuda

    source = KERNEL.format(allocation=allocation, constant=constant)
    return cuda.jit(cuda.from_source(source, namespace={"cuda": cuda, "np": np}), cache=False)


def timed(run: Callable[[], object]) -> float:
    from cuda.core import jit as cuda

    start = time.perf_counter()
    run()
    cuda.synchronize()
    return time.perf_counter() - start


def output(count: int):
    """Return a device array, and a function that checks what a kernel left in it."""
    import numpy as np

    from cuda.core import jit as cuda

    out, i = cuda.to_device(np.full(THREADS, -1, np.int32)), np.arange(THREADS)
    expected = np.where((i % 2 == 0) | (i % count == count - 1), i, 0)
    cuda.synchronize()
    return out, lambda shift=0: np.testing.assert_array_equal(out.copy_to_host(), expected + shift)


def with_nrt(size: int) -> Iterator[Measure]:
    out, check = output(size // 4)
    run = partial(our_kernel(ALLOCATES)[THREADS // BLOCK, BLOCK], out, size // 4)
    timed(run)
    yield lambda: statistics.median(timed(run) for _ in range(20))
    check()


def with_malloc(size: int) -> Iterator[Measure]:
    from cuda.bindings import driver

    from cuda.core import Device, LaunchConfig, Program, launch

    out, check = output(size // 4)
    device = Device()
    device.set_current()
    # The driver refuses this once a kernel has used the heap, and by then it is set.
    driver.cuCtxSetLimit(driver.CUlimit.CU_LIMIT_MALLOC_HEAP_SIZE, 2**30)
    kernel = Program(MALLOC, "c++").compile("cubin").get_kernel("k")
    address = out.__cuda_array_interface__["data"][0]

    def run(blocks: int) -> None:
        config = LaunchConfig(grid=blocks, block=BLOCK)
        launch(device.default_stream, config, kernel, address, size // 4)

    timed(partial(run, 1))
    yield lambda: timed(partial(run, THREADS // BLOCK))
    check()


for _size, _row in SIZES.items():
    _row.contender("ours")(partial(with_nrt, _size))
    _row.contender("C")(partial(with_malloc, _size))


def first_launch(allocation: str) -> Iterator[Measure]:
    out, check = output(8)
    # A new constant each time keeps the compiler's own cache out of it.
    constants = itertools.count(time.time_ns() % 2**30)
    used = []

    def measure() -> float:
        used.append(next(constants))
        return timed(partial(our_kernel(allocation, used[-1])[THREADS // BLOCK, BLOCK], out, 8))

    measure()
    yield measure
    check(used[-1])


COMPILE.contender("ours")(partial(first_launch, ALLOCATES))
COMPILE.contender("ours, no allocation", "ours")(partial(first_launch, DOES_NOT))
