"""The host's cost of the object model's calls. One function serves both cuda.cores."""

from __future__ import annotations

import ctypes
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

from harness import BATCH, SUMMARIES, Measure, Results, Row, Target, c_library, per_call

N = 256
ADD = """
extern "C" __global__ void add(const float* a, const float* b, float* c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
"""

LAUNCH = Row(
    "launch",
    "launch() with three Buffers and an int",
    (Target("C", 1.1), Target("C", ours="NVIDIA")),
    200,
)
TORCH = Row(
    "launch-torch",
    "launch() with three PyTorch tensors and an int",
    (
        Target("C", 1.4),
        Target("C", 1.4, "ours, other stream"),
        Target("C, other stream", 1.25, "ours, other stream"),
        Target("C", ours="C, other stream"),
        Target("C", ours="NVIDIA"),
    ),
    200,
)
EVENT = Row("event", "create and drop an event", (Target("NVIDIA", 0.5), Target("C")))
ALLOCATE = Row(
    "allocate",
    "allocate and free 1 KiB, which we keep for reuse",
    (Target("NVIDIA", 0.5), Target("C")),
)
ALLOCATE_LARGE = Row(
    "allocate-large",
    "allocate and free 1 MiB, too large to be kept for reuse",
    (Target("NVIDIA"), Target("C")),
)
# Ours loads each name on first use, so only the first of these says what a program waits for.
IMPORTS = {
    "import": "from cuda.core import Device, Program, Linker, launch",
    "import-bare": "import cuda.core",
}
GROWTH = Row("launch-growth", "resident memory gained in a million launches", rounds=1, unit="KiB")


class Addition:
    """The kernel, a stream and three arrays."""

    def __init__(self) -> None:
        import numpy as np

        from cuda.core import Device, LaunchConfig, LegacyPinnedMemoryResource, Program

        self.device = Device(0)
        self.device.set_current()
        self.stream = self.device.create_stream()
        self.kernel = Program(ADD, "c++").compile("cubin").get_kernel("add")
        self.config = LaunchConfig(grid=1, block=N)
        self.buffers = [self.device.allocate(4 * N, stream=self.stream) for _ in range(3)]
        for value, buffer in enumerate(self.buffers, 1):
            buffer.fill(np.float32(value * value), stream=self.stream)
        self.host = LegacyPinnedMemoryResource().allocate(4 * N)

    def check(self) -> None:
        self.host.copy_from(self.buffers[2], stream=self.stream)
        self.stream.sync()
        assert list((ctypes.c_float * N).from_address(int(self.host.handle))) == [5.0] * N


def from_c(name: str, *args: Any) -> Any:
    """Return a function that makes BATCH calls from C. Handles are passed as 64 bits."""
    function = getattr(c_library("driver_calls.c"), name)
    packed = [ctypes.c_uint64(int(arg)) for arg in args]

    def batch() -> None:
        if function(BATCH, *packed):
            raise RuntimeError(f"{name} failed")

    return batch


@LAUNCH.contender("C")
@TORCH.contender("C")
def launch_from_c() -> Iterator[Measure]:
    work = Addition()
    arrays = [buffer.handle for buffer in work.buffers]
    batch = from_c("launch_many", work.stream.handle, work.kernel.handle, 1, N, *arrays, N)
    yield per_call(batch, work.stream.sync)
    work.check()


@TORCH.contender("C, other stream", process="ours")
def launch_ordered_from_c() -> Iterator[Measure]:
    work = Addition()
    event, arrays = work.device.create_event(), [buffer.handle for buffer in work.buffers]
    handles = event.handle, work.stream.handle, work.kernel.handle
    yield per_call(from_c("launch_ordered", *handles, 1, N, *arrays, N), work.stream.sync)
    work.check()


def launcher(work: Addition, stream: Any, a: Any, b: Any, c: Any) -> Any:
    from cuda.core import launch

    config, kernel = work.config, work.kernel

    def batch() -> None:
        for _ in range(BATCH):
            launch(stream, config, kernel, a, b, c, N)

    return batch


@LAUNCH.contender("NVIDIA")
@LAUNCH.contender("ours")
def launch_buffers() -> Iterator[Measure]:
    work = Addition()
    yield per_call(launcher(work, work.stream, *work.buffers), work.stream.sync)
    work.check()


def tensors() -> list[Any]:
    import torch

    made = [torch.full((N,), value, device="cuda") for value in (1.0, 4.0, 0.0)]
    torch.cuda.synchronize()
    return made


@TORCH.contender("ours")
def launch_tensors() -> Iterator[Measure]:
    """On PyTorch's current stream, as a PyTorch extension launches."""
    import torch

    work, (a, b, c) = Addition(), tensors()
    side = torch.cuda.ExternalStream(int(work.stream.handle))
    timed = per_call(launcher(work, work.stream, a, b, c), work.stream.sync)

    def measure() -> float:
        with torch.cuda.stream(side):
            return timed()

    yield measure
    assert c.tolist() == [5.0] * N


@TORCH.contender("ours, other stream", process="ours")
def launch_tensors_across_streams() -> Iterator[Measure]:
    """Each launch runs after PyTorch's stream, which then waits for it: two events more."""
    work, (a, b, c) = Addition(), tensors()
    yield per_call(launcher(work, work.stream, a, b, c), work.stream.sync)
    assert c.tolist() == [5.0] * N


@TORCH.contender("NVIDIA")
def launch_data_pointers() -> Iterator[Measure]:
    from cuda.core import launch

    work, (a, b, c) = Addition(), tensors()
    stream, config, kernel = work.stream, work.config, work.kernel

    def batch() -> None:
        for _ in range(BATCH):
            launch(stream, config, kernel, a.data_ptr(), b.data_ptr(), c.data_ptr(), N)

    yield per_call(batch, stream.sync)
    assert c.tolist() == [5.0] * N


@LAUNCH.contender("CuPy")
def launch_raw_kernel() -> Iterator[Measure]:
    import cupy
    import numpy as np

    kernel, stream = cupy.RawKernel(ADD, "add"), cupy.cuda.Stream(non_blocking=True)
    args = (*(cupy.full(N, value, "f4") for value in (1, 4, 0)), np.int32(N))
    cupy.cuda.Device().synchronize()

    def batch() -> None:
        with stream:
            for _ in range(BATCH):
                kernel((1,), (N,), args)

    yield per_call(batch, stream.synchronize)
    assert args[2].tolist() == [5.0] * N


@EVENT.contender("C")
def events_from_c() -> Iterator[Measure]:
    yield per_call(from_c("create_events"), Addition().stream.sync)


@EVENT.contender("NVIDIA")
@EVENT.contender("ours")
def events() -> Iterator[Measure]:
    work = Addition()
    device = work.device

    def batch() -> None:
        for _ in range(BATCH):
            device.create_event()

    yield per_call(batch, work.stream.sync)
    assert device.create_event().is_done


def allocate_from_c(size: int) -> Iterator[Measure]:
    work = Addition()
    batch = from_c("allocate_many", work.stream.handle, work.device.memory_resource.handle, size)
    yield per_call(batch, work.stream.sync)


def allocate(size: int) -> Iterator[Measure]:
    work = Addition()
    device, stream = work.device, work.stream

    def batch() -> None:
        for _ in range(BATCH):
            device.allocate(size, stream=stream)

    yield per_call(batch, stream.sync)
    assert device.allocate(size, stream=stream).size == size


for row, size in ((ALLOCATE, 1024), (ALLOCATE_LARGE, 1 << 20)):
    row.contender("C")(partial(allocate_from_c, size))
    for name in ("NVIDIA", "ours"):
        row.contender(name)(partial(allocate, size))


def import_time(statement: str) -> Iterator[Measure]:
    script = f"from time import perf_counter as now; t = now(); {statement}; print(now() - t)"
    with tempfile.TemporaryDirectory() as bytecode:
        env = {**os.environ, "PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}

        def measure() -> float:
            return float(subprocess.check_output([sys.executable, "-c", script], env=env))

        measure()  # Fills the bytecode cache.
        yield measure


for row_name, statement in IMPORTS.items():
    row = Row(row_name, statement, (Target("NVIDIA", 0.1),), rounds=5)
    for name in ("NVIDIA", "ours"):
        row.contender(name)(partial(import_time, statement))


def resident_kib() -> float:
    with open("/proc/self/statm") as pages:
        return int(pages.read().split()[1]) * os.sysconf("SC_PAGESIZE") / 1024


@GROWTH.contender("ours")
def growth() -> Iterator[Measure]:
    work = Addition()
    batch = launcher(work, work.stream, *work.buffers)

    def run(launches: int) -> float:
        for _ in range(launches // BATCH):
            batch()
        work.stream.sync()
        return resident_kib()

    start = run(20_000)
    yield lambda: run(1_000_000) - start
    work.check()


def summary(results: Results) -> Iterator[tuple[str, float, float | None]]:
    if row := results.get(GROWTH.name):
        yield f"{GROWTH.title}, in KiB", row["ours"], 1024


SUMMARIES.append(summary)
