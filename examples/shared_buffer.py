"""Two processes work on one buffer of device memory, with no copy between them.

The parent fills the buffer, and the child squares it in place. An event, sent with the buffer,
makes the child's stream wait for the parent's.
"""

import multiprocessing
import sys

import numpy as np

from cuda.core import (
    Buffer,
    Device,
    DeviceMemoryResource,
    DeviceMemoryResourceOptions,
    Event,
    EventOptions,
    LaunchConfig,
    Program,
    launch,
)

COUNT, BLOCK = 1 << 20, 256

SOURCE = """
extern "C" __global__ void square(long long* values) {
    long long& value = values[blockIdx.x * blockDim.x + threadIdx.x];
    value *= value;
}
"""


def square(buffer: Buffer, filled: Event) -> None:
    device = Device(buffer.device_id)
    device.set_current()
    stream = device.create_stream()
    kernel = Program(SOURCE, "c++").compile("cubin").get_kernel("square")
    stream.wait(filled)
    launch(stream, LaunchConfig(grid=COUNT // BLOCK, block=BLOCK), kernel, buffer)
    buffer.close(stream)  # Every importer lets go before the exporter frees.
    stream.sync()


def main() -> None:
    device = Device()
    device.set_current()
    stream = device.create_stream()
    pool = DeviceMemoryResource(device, DeviceMemoryResourceOptions(ipc_enabled=True))

    values = np.arange(COUNT, dtype=np.int64)
    buffer = pool.allocate(values.nbytes, stream=stream)
    buffer.copy_from(values, stream=stream)
    filled = stream.record(options=EventOptions(ipc_enabled=True))

    # A forked child cannot use CUDA once its parent has.
    child = multiprocessing.get_context("spawn").Process(target=square, args=(buffer, filled))
    child.start()
    child.join()
    if child.exitcode:
        sys.exit(f"the child failed with exit code {child.exitcode}")

    result = buffer.copy_to(np.empty_like(values), stream=stream)
    stream.sync()
    if not np.array_equal(result, values**2):
        sys.exit("the child's squares differ from NumPy's")
    print(f"the child's {COUNT} squares match NumPy's")


if __name__ == "__main__":
    main()
