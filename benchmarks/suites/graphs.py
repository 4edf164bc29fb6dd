"""Replaying a graph of small kernels: the host's part, and the whole. Serves both cuda.cores."""

from __future__ import annotations

import ctypes
import functools
import time
from collections.abc import Callable, Iterator

from harness import Measure, Row, Target, c_library

KERNELS = 100
REPLAYS = 20  # Few enough that the driver's queue never fills and makes the host wait.
COUNT = 'extern "C" __global__ void count(int* counter) { *counter += 1; }'
KEEPING = "C with a user object"

WHOLE = Row(
    "graph-replay",
    f"replay {KERNELS} small kernels, until they end",
    (Target("C", 1.1), Target("C", ours="NVIDIA")),
    40,
)
# The driver takes longer to launch a graph that has any user object, however many it has.
HOST = Row(
    "graph-launch",
    f"replay {KERNELS} small kernels, the host's part",
    (Target("C"), Target(KEEPING), Target("C", ours="NVIDIA")),
    40,
)


class Counting:
    """The kernel, a stream and a counter."""

    def __init__(self) -> None:
        from cuda.core import Device, Program

        device = Device(0)
        device.set_current()
        self.stream = device.create_stream()
        self.kernel = Program(COUNT, "c++").compile("cubin").get_kernel("count")
        self.counter = device.allocate(4, stream=self.stream)
        self.counter.fill(0, stream=self.stream)
        self.stream.sync()

    def total(self) -> int:
        from cuda.core import LegacyPinnedMemoryResource

        host = LegacyPinnedMemoryResource().allocate(4)
        host.copy_from(self.counter, stream=self.stream)
        self.stream.sync()
        return ctypes.c_int.from_address(int(host.handle)).value


def from_c(work: Counting, keeps: bool = False) -> Callable[[], None]:
    library = c_library("graph_calls.c")
    stream, kernel, counter = (
        ctypes.c_uint64(int(each.handle)) for each in (work.stream, work.kernel, work.counter)
    )
    graph = ctypes.c_uint64()
    if library.capture(KERNELS, keeps, stream, kernel, counter, ctypes.byref(graph)):
        raise RuntimeError("capture failed")

    def batch() -> None:
        if library.replay(REPLAYS, graph, stream):
            raise RuntimeError("replay failed")

    return batch


def from_python(work: Counting) -> Callable[[], None]:
    from cuda.core import LaunchConfig, launch

    stream = work.stream
    builder = stream.create_graph_builder().begin_building()
    for _ in range(KERNELS):
        launch(stream, LaunchConfig(grid=1, block=1), work.kernel, work.counter)
    graph = builder.end_building().complete()

    def batch() -> None:
        for _ in range(REPLAYS):
            graph.launch(stream)

    return batch


def replays(build: Callable[[Counting], Callable[[], None]], waits: bool) -> Iterator[Measure]:
    work = Counting()
    batch, batches = build(work), 0

    def measure() -> float:
        nonlocal batches
        batches += 2
        batch()  # Wakes the caches, which the other contenders have used meanwhile.
        work.stream.sync()
        start = time.perf_counter()
        batch()
        queued = time.perf_counter()
        work.stream.sync()
        return ((time.perf_counter() if waits else queued) - start) / REPLAYS

    yield measure
    assert work.total() == batches * REPLAYS * KERNELS


for row in (WHOLE, HOST):
    for name, build in (("C", from_c), ("ours", from_python), ("NVIDIA", from_python)):
        row.contender(name)(functools.partial(replays, build, row is WHOLE))
HOST.contender(KEEPING, process="ours")(
    functools.partial(replays, functools.partial(from_c, keeps=True), False)
)
