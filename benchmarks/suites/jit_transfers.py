"""Copies from and to pageable memory, against the driver's own.

The driver's contender has its device memory already, and makes only the copy and the wait. Below
the size at which threads begin, ours is the same call under an array's checks, so those rows are
held to "unshared": the same code with threads turned off.
"""

from __future__ import annotations

import contextlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from harness import Measure, Row, Target
from suites._jits import jit_of

KIB, MIB = 1 << 10, 1 << 20
LARGEST = 512 * MIB
NOISE = 1.05  # Between two runs of the same code.
LEGACY_STREAM = 1
WAYS = {"in": "to_device", "out": "copy_to_host", "argument": "a NumPy argument, written,"}

FIRST_COPY = """
import sys, time
import numpy as np
from cuda.core import jit as cuda
from cuda.core.jit._runtime import transfer

host = np.ones(int(sys.argv[1]), np.uint8)
array = cuda.device_array_like(host)
array[: 1 << 20].copy_to_device(host[: 1 << 20])
if sys.argv[2] == "unshared":
    transfer.LARGE_COPY = sys.maxsize
start = time.perf_counter()
array.copy_to_device(host)
print(time.perf_counter() - start)
"""


@cache
def numbers() -> Any:
    import numpy as np

    values = np.arange(LARGEST // 4, dtype=np.int32)
    jit_of("ours").to_device(values)  # The first copy has a row of its own.
    return values


@cache
def flip() -> Any:
    cuda = jit_of("ours")

    @cuda.jit
    def kernel(x: Any) -> None:
        for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):
            x[i] = ~x[i]

    return kernel[4096, 256]


@contextlib.contextmanager
def conditions(name: str, cores: int | None) -> Iterator[None]:
    from cuda.core.jit._runtime import transfer

    large, allowed = transfer.LARGE_COPY, os.sched_getaffinity(0)
    transfer.LARGE_COPY = sys.maxsize if name == "unshared" else large
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        transfer.LARGE_COPY = large
        os.sched_setaffinity(0, allowed)


def by_us(way: str, host: Any, array: Any) -> Callable[[], Any]:
    def launch() -> Any:
        flip()(host)
        return host

    upload = partial(jit_of("ours").to_device, host)
    return {"in": upload, "out": array.copy_to_host, "argument": launch}[way]


def by_the_driver(way: str, host: Any, array: Any) -> Callable[[], Any]:
    import numpy as np

    from cuda.core.utils import driver

    address = array.device_ctypes_pointer.value

    def copy(target: int, source: int) -> None:
        driver.cuMemcpyAsync(target, source, host.nbytes, LEGACY_STREAM)
        driver.cuStreamSynchronize(LEGACY_STREAM)

    def upload() -> Any:
        copy(address, host.ctypes.data)
        return array

    def download() -> Any:
        out = np.empty_like(host)
        copy(out.ctypes.data, address)
        return out

    def launch() -> Any:
        flip()(upload())
        copy(host.ctypes.data, address)
        return host

    return {"in": upload, "out": download, "argument": launch}[way]


def copies(name: str, way: str, size: int, cores: int | None) -> Iterator[Measure]:
    import numpy as np

    expected = numbers()[: size // 4]
    host = expected.copy() if way == "argument" else expected
    array = jit_of("ours").to_device(host)
    work = (by_the_driver if name == "driver" else by_us)(way, host, array)
    repeats = min(max(64 * MIB // size, 1), 50)

    def timed() -> float:
        start = time.perf_counter()
        result = work()
        elapsed = time.perf_counter() - start
        del result  # Unmapping a new array is no part of the copy.
        return elapsed

    def measure() -> float:
        with conditions(name, cores):
            return statistics.median(timed() for _ in range(repeats))

    yield measure
    if way == "argument":
        host[:] = ~expected
    with conditions(name, cores):
        result = work()
    result = result.copy_to_host() if way == "in" else result
    assert np.array_equal(result, expected)


def first_copy(name: str) -> Iterator[Measure]:
    command = [sys.executable, "-c", FIRST_COPY, str(LARGEST), name]
    yield lambda: float(subprocess.check_output(command))


def add_row(way: str, size: int, *targets: Target, cores: int | None = None) -> None:
    amount = f"{size // MIB} MiB" if size >= MIB else f"{size // KIB} KiB"
    name = f"jit-copy-{way}-{amount.replace(' ', '').lower()}"
    title = f"{WAYS[way]} of {amount}"
    if cores:
        name, title = f"{name}-{cores}-cores", f"{title} on {cores} cores"
    row = Row(name, title, targets, 5 if size == LARGEST else 15 if size > MIB else 31)
    for contender in ("ours", *(target.against for target in targets)):
        row.contender(contender, process="ours")(partial(copies, contender, way, size, cores))


for _way in ("in", "out"):
    add_row(_way, LARGEST, Target("driver", 1 / 3))
    # On two cores, the driver does a copy to the host.
    _on_two = [Target("driver", 1)] if _way == "in" else [Target("unshared", NOISE)]
    for _size in (LARGEST, 32 * MIB):
        add_row(_way, _size, *_on_two, cores=2)
    for _size in (64 * MIB, 32 * MIB):
        add_row(_way, _size, Target("driver", 1))
    for _size in (31 * MIB, MIB, 4 * KIB):
        add_row(_way, _size, Target("unshared", NOISE), Target("driver"))
add_row("argument", LARGEST, Target("driver", 1 / 3))

FIRST = Row("jit-copy-first", "a process's first copy of 512 MiB", (Target("unshared", 1),), 2)
for _name in ("ours", "unshared"):
    FIRST.contender(_name, process="ours")(partial(first_copy, _name))
