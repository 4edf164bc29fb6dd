import numpy as np
import pytest
from cuda.bindings import driver

from cuda.core import CUDAError, LaunchConfig, LegacyPinnedMemoryResource
from cuda.core import graph as graphs
from cuda.core._utils.features import has_cuda
from cuda.core.graph import GraphCompleteOptions, GraphDefinition
from support import ONE_THREAD
from support.graphs import A_TENTH_OF_A_SECOND, after, ints, kernel, read

pytestmark = pytest.mark.gpu


@pytest.fixture
def definition(device):
    return GraphDefinition()


def test_nodes_run_in_the_order_of_their_edges(definition, stream):
    x = ints(stream, 9)
    top = definition.memset(x, 0, 4)
    left, right = (top.launch(ONE_THREAD, kernel("add"), x, amount) for amount in (1, 2))
    joined = left.join(right, left)
    last = joined.launch(ONE_THREAD, kernel("times"), x, 10)
    assert definition.nodes() == {top, left, right, joined, last}
    assert definition.edges() == {
        *((top, side) for side in (left, right)),
        *((side, joined) for side in (left, right)),
        (joined, last),
    }
    assert next(iter(last.pred)) is joined
    assert last.graph == definition != GraphDefinition()
    assert after(definition, x, stream) == [30]


def test_each_kind_of_node_shows_its_parameters(definition, device, stream):
    x, y, event = ints(stream, *[0] * 64), ints(stream, *[0] * 64), device.create_event()
    config = LaunchConfig(grid=(2, 3), block=(4, 1, 2), shmem_size=100_000)
    allocation = definition.allocate(512)
    cases = [
        (definition.empty(), graphs.EmptyNode, "EMPTY", {}),
        (
            definition.launch(config, kernel("nothing")),
            graphs.KernelNode,
            "KERNEL",
            {"grid": (2, 3, 1), "block": (4, 1, 2), "config": config, "kernel": kernel("nothing")},
        ),
        (
            definition.memcpy(x, y.handle, 12),
            graphs.MemcpyNode,
            "MEMCPY",
            {"dst": x.handle, "src": y.handle, "size": 12},
        ),
        (
            definition.memset(x, np.uint16(515), 4, 2, 128),
            graphs.MemsetNode,
            "MEMSET",
            {"dptr": x.handle, "value": 515, "element_size": 2, "height": 2, "pitch": 128},
        ),
        (
            allocation,
            graphs.AllocNode,
            "MEM_ALLOC",
            {"bytesize": 512, "device_id": 0, "memory_type": "device", "peer_access": ()},
        ),
        (
            allocation.deallocate(allocation.dptr),
            graphs.FreeNode,
            "MEM_FREE",
            {"dptr": allocation.dptr},
        ),
        (definition.callback(print), graphs.HostCallbackNode, "HOST", {"callback": print}),
        (definition.record(event), graphs.EventRecordNode, "EVENT_RECORD", {"event": event}),
        (definition.wait(event), graphs.EventWaitNode, "WAIT_EVENT", {"event": event}),
        (definition.embed(GraphDefinition()), graphs.ChildGraphNode, "GRAPH", {}),
    ]
    for node, kind, name, attributes in cases:
        assert type(node) is kind
        assert node.type == getattr(driver.CUgraphNodeType, f"CU_GRAPH_NODE_TYPE_{name}")
        assert {key: getattr(node, key) for key in attributes} == attributes
        assert repr(node).startswith(f"<{kind.__name__} handle={int(node.handle):#x}")


def test_launch_attributes_reach_the_node(definition):
    config = LaunchConfig(grid=1, block=1, priority=-1, shared_memory_carveout=50)
    node = definition.launch(config, kernel("nothing"))
    names, ask = driver.CUkernelNodeAttrID, driver.cuGraphKernelNodeGetAttribute
    assert ask(node.handle, names.CU_LAUNCH_ATTRIBUTE_PRIORITY)[1].priority == -1
    carveout = ask(node.handle, names.CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)[1]
    assert carveout.sharedMemCarveout == 50
    assert node.config == config
    assert not definition.instantiate({"use_node_priority": True}).is_closed


def test_a_fill_with_rows_skips_the_gaps(definition, stream):
    x = ints(stream, *[0] * 8)
    definition.memset(x, np.int32(-2), 3, 2, 16)
    assert after(definition, x, stream) == [-2, -2, -2, 0] * 2


def test_copies_reach_pinned_and_pageable_host_memory(definition, stream):
    source, x = np.arange(4, dtype=np.int32), ints(stream, 0, 0, 0, 0)
    pinned = LegacyPinnedMemoryResource().allocate(16)
    definition.memcpy(x, source, 16).memcpy(pinned, x, 16)
    graph = definition.instantiate()
    source += 1
    assert after(graph, pinned, stream) == [1, 2, 3, 4]


def test_memory_that_the_graph_allocates(definition, stream):
    x, allocation = ints(stream, 0), definition.allocate(4)
    filled = allocation.memset(allocation.dptr, 0, 4)
    added = filled.launch(ONE_THREAD, kernel("add"), allocation.dptr, 6)
    added.memcpy(x, allocation.dptr, 4).deallocate(allocation.dptr)
    graph = definition.instantiate()
    assert [after(graph, x, stream) for _ in range(2)] == [[6], [6]]
    with pytest.raises(CUDAError):
        filled.destroy()
    assert filled.is_valid


def test_auto_free_lets_a_graph_that_only_allocates_run_again(definition, stream):
    x, allocation = ints(stream, 0), definition.allocate(4)
    allocation.memset(allocation.dptr, np.int32(5), 1).memcpy(x, allocation.dptr, 4)
    graph = definition.instantiate(GraphCompleteOptions(auto_free_on_launch=True))
    assert [after(graph, x, stream) for _ in range(2)] == [[5], [5]]
    assert driver.cuMemFreeAsync(allocation.dptr, stream.handle) == (0,)


def test_event_nodes_time_the_work_and_order_another_graph(definition, device, stream):
    start, end = (device.create_event({"timing_enabled": True}) for _ in range(2))
    x, other, follower = ints(stream, 1), device.create_stream(), GraphDefinition()
    spun = definition.record(start).launch(ONE_THREAD, kernel("spin"), A_TENTH_OF_A_SECOND)
    spun.launch(ONE_THREAD, kernel("add"), x, 2).record(end)
    follower.wait(end).launch(ONE_THREAD, kernel("times"), x, 10)
    first, second = definition.instantiate(), follower.instantiate()
    first.launch(stream)
    assert after(second, x, other) == [30]
    assert end - start > 20


def test_a_child_graph_is_a_copy_that_can_be_edited(definition, stream):
    x, child = ints(stream, 0), GraphDefinition()
    child.launch(ONE_THREAD, kernel("add"), x, 1)
    node = definition.embed(child)
    child.launch(ONE_THREAD, kernel("add"), x, 100)
    (copied,) = node.child_graph.nodes()
    assert copied.kernel is kernel("add")
    copied.launch(ONE_THREAD, kernel("times"), x, 7)
    assert after(definition, x, stream) == [7]
    with pytest.raises(ValueError, match="itself"):
        node.child_graph.embed(definition)


def test_pred_and_succ_are_sets_that_edit_the_graph(definition):
    hub, a, b, c = (definition.empty() for _ in range(4))
    hub.succ.add(a)
    hub.succ.add(a)
    hub.succ.update(b, [c, a])
    assert hub.succ == {a, b, c} and b.pred == {hub} and len(hub.pred) == 0
    assert a in hub.succ and hub not in hub.succ and "a" not in hub.succ
    assert hub.succ - {a} == {b, c}
    hub.succ -= {a}
    hub.succ.discard(a)
    hub.succ.discard("a")
    with pytest.raises(KeyError):
        hub.succ.remove(a)
    hub.succ ^= {a, b}
    assert definition.edges() == {(hub, a), (hub, c)}
    c.pred = [a, b]
    assert definition.edges() == {(hub, a), (a, c), (b, c)}
    c.pred.clear()
    assert hub.succ.pop() is a
    assert definition.edges() == set()


def test_a_bad_edge_changes_nothing(definition):
    first, gone = definition.empty(), definition.empty()
    second = first.join()
    gone.destroy()
    for bad, error in (
        (3, TypeError),
        (gone, RuntimeError),
        (GraphDefinition().empty(), ValueError),
        (first, CUDAError),
    ):
        with pytest.raises(error):
            first.succ = [bad]
        assert definition.edges() == {(first, second)}
    second.succ.add(first)
    with pytest.raises(CUDAError, match="cycle"):
        definition.instantiate()


def test_a_destroyed_node_is_out_of_the_graph(definition, stream):
    x = ints(stream, 1)
    first = definition.launch(ONE_THREAD, kernel("add"), x, 1)
    middle = first.memset(x, 42, 4)
    last = middle.launch(ONE_THREAD, kernel("times"), x, 10)
    known = {middle: "found"}
    middle.destroy()
    middle.destroy()
    assert (middle.is_valid, middle.handle, middle.type, middle.value) == (False, None, None, 42)
    assert middle.pred == set() and known[middle] == "found"
    assert (definition.nodes(), definition.edges()) == ({first, last}, set())
    assert definition.empty() != middle
    for use in (middle.join, middle.update, middle.pred.clear, lambda: first.join(middle)):
        with pytest.raises(RuntimeError, match="destroyed"):
            use()
    first.succ.add(last)
    assert after(definition, x, stream) == [20]


def test_a_node_keeps_its_graph(stream):
    x = ints(stream, 0)
    node = GraphDefinition().launch(ONE_THREAD, kernel("add"), x, 8)
    assert after(node.graph, x, stream) == [8]


def test_bad_arguments_add_no_node(definition, device, stream):
    x, closed, event = ints(stream, 0), ints(stream, 0), device.create_event()
    closed.close()
    event.close()
    for method, args, error, message in [
        ("launch", (None, kernel("nothing")), TypeError, "LaunchConfig"),
        ("launch", (ONE_THREAD, None), TypeError, "Kernel"),
        ("launch", (ONE_THREAD, kernel("add"), x), TypeError, "takes 2 arguments"),
        ("launch", (LaunchConfig(1, None, 2048), kernel("nothing")), CUDAError, "1024"),
        ("launch", (LaunchConfig(1, 2, 1), kernel("nothing")), NotImplementedError, "capture"),
        ("memcpy", (x, x.handle, 5), ValueError, "5 bytes of dst, which has 4"),
        ("memcpy", (x, "text", 4), TypeError, "src"),
        ("memcpy", (x, closed, 4), RuntimeError, "closed"),
        ("memcpy", (x, x, -1), ValueError, "size"),
        ("memset", (x, 256, 4), OverflowError, "255"),
        ("memset", (x, b"abc", 1), ValueError, "1, 2 or 4"),
        ("memset", (x, 0, 4, 2, 4), ValueError, "8 bytes of dst"),
        ("memset", (0, 0, 4), CUDAError, "INVALID_VALUE"),
        ("allocate", (-1,), ValueError, "size"),
        ("deallocate", (x.handle,), CUDAError, "INVALID_VALUE"),
        ("callback", (3,), TypeError, "callable"),
        ("record", (None,), TypeError, "Event"),
        ("wait", (event,), RuntimeError, "closed"),
        ("embed", (None,), TypeError, "GraphDefinition"),
        ("join", (None,), TypeError, "GraphNode"),
        ("instantiate", ("fast",), TypeError, "GraphCompleteOptions"),
    ]:
        with pytest.raises(error, match=message):
            getattr(definition, method)(*args)
        assert definition.nodes() == set()
    with pytest.raises(ValueError, match="dst_owner"):
        definition.memset(x, 0, 4, dst_owner=x)
    with pytest.raises(ValueError, match="memory_type"):
        definition.allocate(4, memory_type="disk")
    assert read(x, stream) == [0]


def test_ids_are_given_or_name_the_release_that_they_need(definition):
    node = definition.empty()
    graph = definition.instantiate()
    for owner, name in ((definition, "id"), (graph, "id"), (node, "local_id"), (node, "tools_id")):
        if has_cuda((13, 1)):
            assert getattr(owner, name) >= 0
        else:
            with pytest.raises(RuntimeError, match=r"needs CUDA 13\.1"):
                getattr(owner, name)
