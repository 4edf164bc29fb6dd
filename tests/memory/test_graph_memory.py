"""Memory in captures. The driver's own calls make the graphs, so that only memory is tested."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from cuda.core import DeviceMemoryResource, GraphMemoryResource, VirtualMemoryResource
from cuda.core._utils.bindings import cu
from cuda.core.utils import StridedMemoryView, copy_batch
from support import download, upload

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("error")]


@contextmanager
def capture(stream):
    made = SimpleNamespace()
    cu.cuStreamBeginCapture(stream.handle, cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL)
    try:
        yield made
    finally:
        made.graph = cu.cuStreamEndCapture(stream.handle)


def replay(made, stream, times=1):
    runnable = cu.cuGraphInstantiate(made.graph, 0)
    for _ in range(times):
        cu.cuGraphLaunch(runnable, stream.handle)
    stream.sync()
    cu.cuGraphExecDestroy(runnable)
    cu.cuGraphDestroy(made.graph)


def node_kinds(made):
    count = cu.cuGraphGetNodes(made.graph, 0)[1]
    nodes = cu.cuGraphGetNodes(made.graph, count)[0]
    return sorted(cu.cuGraphNodeGetType(node).name.split("TYPE_")[1] for node in nodes)


@pytest.mark.parametrize("is_closed", [True, False])
def test_a_graph_allocates_and_frees_on_each_launch(device, stream, is_closed):
    out = device.allocate(64, stream=stream)
    with capture(stream) as made:
        scratch = GraphMemoryResource(device).allocate(64, stream=stream)
        scratch.fill(9, stream=stream)
        scratch.copy_to(out, stream=stream)
        if is_closed:
            scratch.close()
        del scratch
    assert node_kinds(made) == ["MEMCPY", "MEMSET", "MEM_ALLOC", "MEM_FREE"]
    replay(made, stream, times=3)
    assert (download(out, np.uint8, stream) == 9).all()


def test_memory_that_outlives_its_graph_is_freed_by_close(device, stream):
    resource = GraphMemoryResource(device)
    assert resource is GraphMemoryResource(0)
    device.sync()
    resource.trim()
    before = resource.attributes.reserved_mem_current
    with capture(stream) as made:
        result = resource.allocate(1 << 26, stream=stream)
        result.fill(2, stream=stream)
    replay(made, stream)
    assert (download(result, np.uint8, stream) == 2).all()
    assert resource.attributes.used_mem_high >= resource.attributes.used_mem_current >= 1 << 26
    result.close()
    device.sync()
    resource.trim()
    resource.attributes.reserved_mem_high = 0
    assert resource.attributes.reserved_mem_current == before
    assert resource.attributes.reserved_mem_high <= before


def test_a_graph_that_never_ran_has_nothing_to_free(device, stream):
    with capture(stream) as made:
        buffer = GraphMemoryResource(device).allocate(64, stream=stream)
    buffer.close()
    assert node_kinds(made) == ["MEM_ALLOC"]
    cu.cuGraphDestroy(made.graph)


def test_graph_memory_needs_a_capture(device, stream):
    with pytest.raises(RuntimeError, match="non-capturing stream"):
        GraphMemoryResource(device).allocate(8, stream=stream)


def test_what_a_capture_cannot_hold_is_refused_without_spoiling_it(device, stream):
    virtual = VirtualMemoryResource(device).allocate(1, stream=stream)
    with capture(stream) as made:
        pool = DeviceMemoryResource(device, {"max_size": 1 << 25})
        with pytest.raises(RuntimeError, match="GraphMemoryResource"):
            pool.allocate(8, stream=stream)
        with pytest.raises(RuntimeError, match="capturing"):
            virtual.close()
        with pytest.raises(TypeError, match="capture"):
            copy_batch(stream, [virtual], [virtual])
        pool.trim()
        lasting = device.allocate(8, stream=stream)
        lasting.fill(6, stream=stream)
    assert node_kinds(made) == ["MEMSET"] and not virtual.is_closed
    replay(made, stream)
    assert (download(lasting, np.uint8, stream) == 6).all()


def test_a_strided_copy_is_captured_and_keeps_its_source(device, stream):
    values = np.arange(12, dtype=np.int32).reshape(3, 4)
    out = device.allocate(values.nbytes, stream=stream)
    source = StridedMemoryView.from_buffer(upload(values, stream), (4, 3), (1, 4), dtype="i4")
    with capture(stream) as made:
        StridedMemoryView.from_buffer(out, (4, 3), dtype="i4").copy_from(source, stream)
    del source
    device.allocate(values.nbytes, stream=stream).fill(0, stream=stream)
    replay(made, stream)
    np.testing.assert_array_equal(download(out, np.int32, stream), values.T.ravel())
