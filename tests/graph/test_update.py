import numpy as np
import pytest

from cuda.core import CUDAError, LaunchConfig, LegacyPinnedMemoryResource, launch
from cuda.core.graph import ExecutableKernelNode, GraphDefinition, MemcpyNode, MemsetNode
from support import ONE_THREAD
from support.graphs import after, building, ints, kernel, read

pytestmark = pytest.mark.gpu


def adding(x, amount, captured=False):
    """Return the one node of a new graph."""
    if not captured:
        return GraphDefinition().launch(ONE_THREAD, kernel("add"), x, amount)
    builder = building()
    launch(builder, ONE_THREAD, kernel("add"), x, amount)
    return builder.end_building().graph_definition.nodes().pop()


def copying(dst, src, captured):
    if not captured:
        return GraphDefinition().memcpy(dst, src, dst.size)
    builder = building()
    dst.copy_from(src, stream=builder)
    return builder.end_building().graph_definition.nodes().pop()


either_way = pytest.mark.parametrize("captured", [False, True], ids=["explicit", "captured"])


@either_way
def test_a_whole_graph_takes_new_parameters(stream, captured):
    x, y = ints(stream, 0), ints(stream, 0)
    graph = adding(x, 1, captured).graph.instantiate()
    builder = building()
    launch(builder, ONE_THREAD, kernel("add"), y, 2)
    with pytest.raises(ValueError, match="not finished building"):
        graph.update(builder)
    graph.update(builder.end_building())
    assert after(graph, y, stream) == [2]
    graph.update(adding(y, 30).graph)
    assert after(graph, y, stream) == [32]
    assert read(x, stream) == [0]


def test_a_refused_update_says_why_and_changes_nothing(stream):
    x = ints(stream, 0)
    graph = adding(x, 1).graph.instantiate()
    with pytest.raises(CUDAError, match="topology changed"):
        graph.update(adding(x, 5).join().graph)
    with pytest.raises(CUDAError, match="type changed"):
        graph.update(GraphDefinition().memset(x, 9, 4).graph)
    with pytest.raises(TypeError, match="GraphDefinition"):
        graph.update(graph)
    assert after(graph, x, stream) == [1]


@either_way
def test_a_kernel_node_keeps_what_is_not_given(stream, captured):
    x = ints(stream, 0)
    node = adding(x, 1, captured)
    before = node.graph.instantiate()
    node.update(config=LaunchConfig(grid=2, block=3, shmem_size=60_000))
    assert (node.grid, node.block, node.shmem_size) == ((2, 1, 1), (3, 1, 1), 60_000)
    assert after(node.graph, x, stream) == [6]
    node.update(args=(x, 10))
    assert after(node.graph, x, stream) == [66]
    with pytest.raises(ValueError, match="requires args"):
        node.update(kernel=kernel("times"))
    with pytest.raises(TypeError, match="takes 0 arguments"):
        node.update(kernel=kernel("nothing"), args=[x])
    node.update(config=ONE_THREAD, kernel=kernel("times"), args=[x, 2])
    assert node.kernel == kernel("times")
    assert after(node.graph, x, stream) == [132]
    assert after(before, x, stream) == [133]


@either_way
def test_a_copy_node_keeps_what_is_not_given(stream, captured):
    x, y, z = ints(stream, 0, 0), ints(stream, 1, 2), ints(stream, 3, 4)
    node = copying(x, y, captured)
    assert isinstance(node, MemcpyNode)
    node.update(size=4)
    assert after(node.graph, x, stream) == [1, 0]
    node.update(src=z.handle + 4, src_owner=z)
    assert (node.dst, node.src, node.size) == (x.handle, z.handle + 4, 4)
    assert after(node.graph, x, stream) == [4, 0]
    pinned = LegacyPinnedMemoryResource().allocate(4)
    node.update(dst=pinned)
    assert after(node.graph, pinned, stream) == [4]
    with pytest.raises(ValueError, match="8 bytes of dst"):
        node.update(size=8)
    with pytest.raises(ValueError, match="dst_owner requires dst"):
        node.update(dst_owner=x)


@either_way
def test_a_fill_node_keeps_what_is_not_given(stream, captured):
    x, y = ints(stream, 0, 0), ints(stream, 0, 0)
    if captured:
        builder = building()
        x.fill(np.int32(-5), stream=builder)
        node = builder.end_building().graph_definition.nodes().pop()
    else:
        node = GraphDefinition().memset(x, np.int32(-5), 2)
    assert isinstance(node, MemsetNode)
    node.update(width=1)
    assert after(node.graph, x, stream) == [-5, 0]
    node.update(dst=y, value=1)
    assert (node.dptr, node.value, node.element_size) == (y.handle, 1, 1)
    assert after(node.graph, y, stream) == [1, 0]


def test_callback_and_event_nodes_are_replaced(device, stream):
    seen, old, new = [], device.create_event(), device.create_event({"timing_enabled": True})
    call = GraphDefinition().callback(lambda: seen.append("old"))
    record = call.record(old)
    wait = record.wait(old)
    call.update(lambda: seen.append("new"))
    record.update(new)
    wait.update(new)
    call.graph.instantiate().launch(stream)
    stream.sync()
    assert seen == ["new"]
    assert record.event == wait.event == new
    assert new - new == 0  # Which raises unless it was recorded.


def test_a_replaced_child_graph_becomes_invalid(stream):
    x = ints(stream, 0)
    node = GraphDefinition().embed(adding(x, 1).graph)
    old = node.child_graph
    (inner,) = old.nodes()
    with pytest.raises(ValueError, match="independent"):
        node.update(old)
    node.update(adding(x, 20).graph)
    assert not old.is_valid and not inner.is_valid
    assert len(node.child_graph.nodes()) == 1
    assert after(node.graph, x, stream) == [20]


@either_way
def test_an_executable_kernel_node_changes_only_its_graph(stream, captured):
    x = ints(stream, 0)
    node = adding(x, 1, captured)
    graph = node.graph.instantiate()
    view = graph[node]
    assert isinstance(view, ExecutableKernelNode) and view.is_enabled
    view.update(config=LaunchConfig(grid=2, block=1), kernel=kernel("add"), args=(x, 10))
    assert after(graph, x, stream) == [20]
    view.disable()
    assert not graph[node].is_enabled
    assert after(graph, x, stream) == [20]
    view.enable()
    assert after(graph, x, stream) == [40]
    assert after(node.graph, x, stream) == [41]
    with pytest.raises(ValueError, match="priority cannot change"):
        view.update(config=LaunchConfig(1, None, 1, priority=-1), kernel=kernel("nothing"), args=())


@either_way
def test_executable_copies_and_fills(stream, captured):
    x, y, z = ints(stream, 0, 0), ints(stream, 1, 2), ints(stream, 3, 4)
    copy = copying(x, y, captured)
    fill = copy.memset(x, np.int32(7), 1)
    graph = copy.graph.instantiate()
    graph[copy].update(dst=x, src=z, size=8)
    graph[fill].update(dst=x, value=np.int32(9), width=1)
    assert after(graph, x, stream) == [9, 4]
    graph[fill].disable()
    assert after(graph, x, stream) == [3, 4]


def test_executable_callbacks_events_and_children(device, stream):
    seen, x = [], ints(stream, 0)
    old, new = device.create_event(), device.create_event({"timing_enabled": True})
    call = GraphDefinition().callback(lambda: seen.append("old"))
    record = call.record(old)
    wait = record.wait(old)
    child = wait.embed(adding(x, 1).graph)
    graph = call.graph.instantiate()
    graph[call].update(lambda: seen.append("new"))
    graph[record].update(new)
    graph[wait].update(new)
    graph[child].update(adding(x, 50).graph)
    assert after(graph, x, stream) == [50]
    assert seen == ["new"]
    assert new - new == 0  # Which raises unless it was recorded.


def test_a_view_needs_a_live_node_of_its_own_graph(stream):
    x = ints(stream, 0)
    node = adding(x, 1)
    empty, graph = node.join(), node.graph.instantiate()
    for bad in (empty, 0):
        with pytest.raises(TypeError):
            graph[bad]
    with pytest.raises(CUDAError):
        graph[adding(x, 2)].disable()
    view = graph[node]
    node.destroy()
    with pytest.raises(RuntimeError, match="destroyed"):
        view.disable()
    assert after(graph, x, stream) == [1]
    graph.close()
    with pytest.raises(RuntimeError, match="closed"):
        view.enable()
