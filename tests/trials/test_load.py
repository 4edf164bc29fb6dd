"""Threads, garbage and churn. CUDA_CORE_TEST_LOAD=full runs each at its full size."""

import collections
import gc
import os
import random
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cuda.core import (
    Buffer,
    Device,
    DeviceMemoryResource,
    LegacyPinnedMemoryResource,
    Linker,
    ObjectCode,
    Program,
    host_launch,
    jit,
    launch,
)
from cuda.core.graph import GraphDefinition
from cuda.core.utils import StridedMemoryView
from support import ONE_THREAD, download, in_child, kernel_from, run_for, upload
from support.kernels import STORE

pytestmark = pytest.mark.gpu

FULL = os.environ.get("CUDA_CORE_TEST_LOAD") == "full"
SECONDS = 120 if FULL else 2
ROUNDS = 100_000 if FULL else 2_000
THREADS = 16
MIB = 2**20


@jit.jit
def add_one(values):
    values[jit.grid(1)] += 1


class Shared:
    """Objects that every thread uses, closes and replaces, with no lock."""

    def __init__(self):
        self.stream = Device(0).create_stream()
        self.kernel = kernel_from(STORE, define_macro=("VALUE", 0))
        self.arena = upload(np.zeros(1, "i4"), self.stream)
        self.stream.sync()
        self.buffer = self.new_buffer()
        self.event = self.stream.record()

    def new_buffer(self):
        # Any stream may still be writing when it is closed, so the memory must outlive it.
        return Buffer.from_handle(self.arena.handle, 4, owner=self.arena)

    def compile(self, mine, rng):
        value = rng.randrange(1000)
        target = rng.choice(["cubin", "ptx"])
        kernel = self.kernel = kernel_from(STORE, target=target, define_macro=("VALUE", value))
        assert run_for("i4", 1, mine, kernel) == value

    def allocate(self, mine, rng):
        value, buffer = rng.randrange(256), Device(0).allocate(rng.choice([8, 4096]), stream=mine)
        buffer.fill(value, stream=mine)
        assert set(download(buffer, "u1", mine)) == {value}

    def launch(self, mine, rng):
        self.kernel.attributes.preferred_shared_memory_carveout = rng.randrange(101)
        launch(self.stream, ONE_THREAD, self.kernel, self.buffer)
        self.stream.record(self.event)
        mine.wait(self.event)
        host_launch(mine, int)

    def launch_python(self, mine, rng):
        values = np.zeros(32, rng.choice(["i4", "i8", "f4", "f8"]))
        add_one[1, 32, mine](values)
        mine.sync()
        assert (values == 1).all()

    def replace(self, mine, rng):
        name = rng.choice(["stream", "buffer", "event"])
        getattr(self, name).close()
        make = {
            "stream": Device(0).create_stream,
            "buffer": self.new_buffer,
            "event": Device(0).create_event,
        }
        setattr(self, name, make[name]())

    def litter(self, mine, rng):
        stream = Device(0).create_stream()
        cycle = [stream, stream.record(), Device(0).allocate(64, stream=stream), self.kernel]
        cycle.append(cycle)
        gc.collect(rng.randrange(2))


@in_child
def test_sixteen_threads_share_objects():
    Device(0).set_current()
    shared, deadline = Shared(), time.monotonic() + SECONDS
    steps = ["compile", "allocate", "launch", "launch_python", "replace", "litter"]

    def work(seed):
        rng, mine, done = random.Random(seed), Device(0).create_stream(), collections.Counter()
        while time.monotonic() < deadline or len(done) < len(steps):
            step = rng.choice(steps)
            try:
                getattr(shared, step)(mine, rng)
            except RuntimeError as error:
                assert "closed" in str(error)
            done[step] += 1
        mine.sync()
        return done

    with warnings.catch_warnings(record=True, action="always") as caught:
        with ThreadPoolExecutor(THREADS) as pool:
            print(sum(pool.map(work, range(THREADS)), collections.Counter()))
        gc.collect()
        Device(0).sync()
    assert [str(warning.message) for warning in caught] == []


def usage():
    """Return this process's host memory, pooled device memory and open files."""
    gc.collect()
    Device().sync()
    with open("/proc/self/statm") as pages:
        mapped, resident = (int(n) * os.sysconf("SC_PAGESIZE") for n in pages.read().split()[:2])
    pooled = Device().memory_resource.attributes.used_mem_current
    return {
        "host": resident,
        "mapped": mapped,
        "pool": pooled,
        "files": len(os.listdir("/proc/self/fd")),
    }


def churners():
    """For each resource, a function that makes and drops one, and its share of the rounds."""
    device, stream = Device(), Device().create_stream()
    program = Program(STORE, "c++", {"define_macro": "VALUE=1"})
    cubin, ptx = program.compile("cubin"), program.compile("ptx")
    kernel, out = cubin.get_kernel("k"), device.allocate(4, stream=stream)

    pinned = LegacyPinnedMemoryResource().allocate(8)  # Keeps the driver's slab mapped.

    def graph():
        builder = device.create_graph_builder().begin_building()
        launch(builder, ONE_THREAD, kernel, device.allocate(4, stream=stream))
        builder.end_building().complete()

    def module():
        launch(stream, ONE_THREAD, ObjectCode.from_cubin(cubin.code).get_kernel("k"), out)

    def view():
        StridedMemoryView.from_dlpack(device.allocate(64, stream=stream), stream).__dlpack__()

    return {
        "stream": (device.create_stream, 1),
        "event": (stream.record, 1),
        "small buffer": (lambda: device.allocate(1024, stream=stream), 1),
        "large buffer": (lambda: device.allocate(MIB, stream=stream), 1),
        "pinned buffer": (lambda: pinned.memory_resource.allocate(64), 1),
        "pool": (lambda: DeviceMemoryResource(0, {"max_size": 2 * MIB}), 1),
        "view": (view, 1),
        "host function": (lambda: host_launch(stream, int), 1),
        "device array": (lambda: jit.device_array(16), 1),
        "graph definition": (lambda: GraphDefinition().launch(ONE_THREAD, kernel, out), 1),
        "captured graph": (graph, 1),
        "module": (module, 0.02),
        "link": (lambda: Linker(ptx).link("cubin"), 0.02),
    }


RESOURCES = ["stream", "event", "small buffer", "large buffer", "pinned buffer", "pool", "view"]
RESOURCES += [
    "host function",
    "device array",
    "graph definition",
    "captured graph",
    "module",
    "link",
]


@pytest.mark.parametrize("resource", RESOURCES)
@in_child
def test_making_and_dropping_leaves_nothing(resource):
    Device().set_current()
    make, share = churners()[resource]

    def churn(rounds):
        for index in range(int(rounds * share)):
            make()
            if index % 500 == 0:
                Device().sync()
        return usage()

    before, after = churn(2_000), churn(ROUNDS)
    print(resource, {name: after[name] - before[name] for name in before})
    assert (after["pool"], after["files"]) == (before["pool"], before["files"])
    assert after["host"] - before["host"] < 4 * MIB
    # Other processes share the card, so its free memory says little. But every mapping of
    # device memory takes address space in this process.
    assert after["mapped"] - before["mapped"] < 130 * MIB
