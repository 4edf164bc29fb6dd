"""Compile two CUDA C++ files, link them, set the carveout, and histogram 128 MiB on the GPU."""

from pathlib import Path

import numpy as np

from cuda.core import (
    CUDAError,
    Device,
    Kernel,
    LaunchConfig,
    Linker,
    ObjectCode,
    Program,
    launch,
)
from cuda.core.typing import CompilerBackendType

HERE = Path(__file__).parent
SIZE = 32 * 2**20
LOW, HIGH = -4.0, 4.0
BINS = 16384  # 64 KiB of counters: more than a kernel gets unless the launch opts in.
BLOCK = 512
ARCH_WITHOUT_GPU = "sm_90"


def compile_units(arch: str) -> list[ObjectCode]:
    backend = Linker.which_backend()
    kind = "ltoir" if backend == CompilerBackendType.NVJITLINK else "ptx"
    print(f"The link backend is {backend}, so the units are compiled to {kind} for {arch}.")
    options = {"arch": arch, "relocatable_device_code": True}
    files = HERE / "histogram.cu", HERE / "binning.cu"
    return [Program(file, "c++", options).compile(kind) for file in files]


def link(units: list[ObjectCode], arch: str) -> ObjectCode:
    cubin = Linker(*units, options={"arch": arch}).link("cubin")
    print(f"Linked {len(units)} units into a cubin of {len(cubin.code)} bytes.")
    return cubin


def histogram(device: Device, kernel: Kernel, values: np.ndarray) -> np.ndarray:
    shared = 4 * BINS
    for carveout in ("MaxL1", "MaxShared"):
        kernel.attributes.preferred_shared_memory_carveout = carveout
        blocks = kernel.occupancy.max_active_blocks_per_multiprocessor(BLOCK, shared)
        print(f"With the carveout at {carveout}, each multiprocessor holds {blocks} block(s).")

    stream = device.create_stream()
    data = device.allocate(values.nbytes, stream=stream)
    data.copy_from(values, stream=stream)
    counts = device.allocate(4 * BINS, stream=stream)
    counts.fill(0, stream=stream)
    grid = blocks * device.properties.multiprocessor_count
    config = LaunchConfig(grid=grid, block=BLOCK, shmem_size=shared)
    launch(stream, config, kernel, counts, data, values.size, LOW, HIGH, BINS)
    result = counts.copy_to(np.empty(BINS, np.uint32), stream=stream)
    stream.sync()
    return result


def main() -> None:
    try:
        device = Device()
    except CUDAError as reason:
        units = compile_units(ARCH_WITHOUT_GPU)
        if Linker.which_backend() == CompilerBackendType.NVJITLINK:
            link(units, ARCH_WITHOUT_GPU)
        else:
            print("The units were not linked: the driver's linker needs a GPU.")
        print(f"The kernel was NOT launched, because there is no GPU: {reason}")
        return

    device.set_current()
    arch = f"sm_{device.arch}"
    kernel = link(compile_units(arch), arch).get_kernel("histogram")
    values = np.random.default_rng(0).standard_normal(SIZE, np.float32)
    counts = histogram(device, kernel, values)
    expected, _ = np.histogram(values, BINS, (LOW, HIGH))
    if not np.array_equal(counts, expected):
        raise SystemExit(f"{np.count_nonzero(counts != expected)} bins differ from NumPy's")
    print(f"The histogram of {values.nbytes / 1e6:.0f} MB on {device.name} matches NumPy's.")


if __name__ == "__main__":
    main()
