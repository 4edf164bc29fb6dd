"""Each driver call of work with graphs fails in turn."""

import pytest

from cuda.core import (
    Device,
    GraphMemoryResource,
    LaunchConfig,
    ObjectCode,
    Program,
    host_launch,
    launch,
)
from cuda.core.graph import GraphDefinition
from support import ONE_THREAD
from support.fake_driver import on_fake_driver
from support.faults import fail_each_call
from support.kernels import ARCH, SUM


class Bench:
    """What every job starts with. It is made anew for each run, so that a leak of it shows."""

    def __init__(self, cubin):
        self.device = Device(0)
        self.device.set_current()
        self.stream = self.device.create_stream()
        self.kernel = ObjectCode.from_cubin(cubin).get_kernel("k")
        self.buffer = self.allocate()
        self.args = self.buffer, self.buffer, 1

    def allocate(self, stream=None):
        return self.device.allocate(8, stream=stream or self.stream)

    def building(self):
        builder = self.device.create_graph_builder().begin_building()
        launch(builder, ONE_THREAD, self.kernel, *self.args)
        return builder


def capture(bench):
    builder = bench.building()
    made_inside = bench.allocate(builder)
    made_inside.fill(0, stream=builder)
    made_inside.copy_to(bench.buffer, stream=builder)
    host_launch(builder, int)
    builder.callback(int)
    graph = builder.end_building().complete({"upload_stream": bench.stream})
    graph.upload(bench.stream)
    graph.launch(bench.stream)
    graph.update(builder)


def forks_and_children(bench):
    child = bench.building().end_building()
    left, right = bench.building().split(2)
    launch(left, ONE_THREAD, bench.kernel, *bench.args)
    right.embed(child)
    left.join(left, right).end_building().complete().launch(bench.stream)


def captured_conditionals(bench):
    root = bench.building()
    loop = root.while_loop(root.create_condition(1))
    loop.graph_definition.empty()
    loop.begin_building()
    for branch in loop.if_else(loop.create_condition()):
        launch(branch.begin_building(), ONE_THREAD, bench.kernel, *bench.args)
        branch.end_building()
    loop.end_building()
    root.end_building().complete().launch(bench.stream)


def graph_memory(bench):
    builder, resource = bench.building(), GraphMemoryResource(0)
    freed_inside, freed_after = (resource.allocate(8, stream=builder) for _ in range(2))
    freed_inside.close()
    builder.end_building().complete().launch(bench.stream)
    freed_after.close(bench.stream)
    resource.trim()


def builders_dropped_while_building(bench):
    root = bench.building()
    root.if_then(root.create_condition(1)).begin_building()


def definition(bench):
    inner, outer, event = GraphDefinition(), GraphDefinition(), bench.device.create_event()
    inner.memset(bench.allocate(), 0, 8)
    config = LaunchConfig(grid=1, block=1, shared_memory_carveout=50)
    first = outer.launch(config, bench.kernel, *bench.args)
    last = first.memcpy(bench.allocate(), bench.buffer, 8).record(event).wait(event).embed(inner)
    allocation = outer.allocate(8)
    allocation.deallocate(allocation.dptr).succ.add(last)
    last.if_else(outer.create_condition(1)).then.callback(int)
    first.update(args=(bench.allocate(), None, 0))
    last.update(inner)
    last.pred = [first]
    outer.instantiate().launch(bench.stream)
    first.destroy()


def executable_updates(bench):
    source = GraphDefinition()
    kernel = source.launch(ONE_THREAD, bench.kernel, *bench.args)
    fill = kernel.memset(bench.buffer, 0, 8)
    graph = source.instantiate()
    for _ in range(2):
        graph[kernel].update(config=ONE_THREAD, kernel=bench.kernel, args=(bench.allocate(), 0, 0))
        graph[fill].update(dst=bench.allocate(), value=1, width=8)
        graph.launch(bench.stream)
    graph[fill].disable()
    graph.update(source)


JOBS = [
    "capture",
    "forks_and_children",
    "captured_conditionals",
    "graph_memory",
    "builders_dropped_while_building",
    "definition",
    "executable_updates",
]
# A capture that a destructor cannot end is left open, with a warning.
ENDING = ["cuGraphGetEdges", "cuGraphGetNodes", "cuStreamEndCapture", "cuStreamGetCaptureInfo"]


@pytest.mark.parametrize("job", JOBS)
@on_fake_driver
def test_the_error_is_reported_and_nothing_leaks(job):
    cubin = Program(SUM, "c++", ARCH).compile("cubin").code
    ending = ENDING if job == "builders_dropped_while_building" else ()
    calls = fail_each_call(lambda: globals()[job](Bench(cubin)), before_a_release=ending)
    assert calls["cuGraphDestroy"]
