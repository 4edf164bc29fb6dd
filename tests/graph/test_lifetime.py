"""A graph keeps what it uses for as long as it can run, and no longer."""

import weakref

import pytest

from cuda.core import launch
from cuda.core.graph import GraphDefinition
from support import ONE_THREAD, kernel_from
from support.graphs import (
    A_TENTH_OF_A_SECOND,
    after,
    building,
    ints,
    is_kept,
    is_released,
    kernel,
    watched,
)

pytestmark = pytest.mark.gpu


def captured(work):
    def build(x):
        builder = building()
        work(builder, x)
        return builder.end_building().graph_definition

    return build


def in_captured_body(builder, x):
    body = builder.if_then(builder.create_condition(1)).begin_building()
    launch(body, ONE_THREAD, kernel("add"), x, 1)
    body.end_building()


def in_body(x):
    definition = GraphDefinition()
    definition.if_then(definition.create_condition(1)).then.memset(x, 0, 4)
    return definition


def filling(x):
    return GraphDefinition().memset(x, 0, 4).graph


USES = {
    "captured launch": captured(lambda gb, x: launch(gb, ONE_THREAD, kernel("add"), x, 1)),
    "captured fill": captured(lambda gb, x: x.fill(0, stream=gb)),
    "captured body": captured(in_captured_body),
    "launch": lambda x: GraphDefinition().launch(ONE_THREAD, kernel("add"), x, 1).graph,
    "fill": filling,
    "copy": lambda x: GraphDefinition().memcpy(bytearray(4), x, 4).graph,
    "owner": lambda x: GraphDefinition().memset(x.handle, 0, 4, dst_owner=x).graph,
    "body": in_body,
    "grandchild": lambda x: (
        GraphDefinition().embed(GraphDefinition().embed(filling(x)).graph).graph
    ),
}


@pytest.mark.parametrize("use", USES)
def test_a_closed_buffer_lives_exactly_as_long_as_its_graphs(stream, use):
    x, memory = watched(stream, 0)
    definition = USES[use](x)
    x.close()
    assert is_kept(memory)
    graph = definition.instantiate()
    del definition
    assert is_kept(memory)
    graph.launch(stream)
    stream.sync()
    del graph
    assert is_released(memory)


def test_a_dropped_buffer_is_not_reused_under_a_graph(stream):
    x, out, builder = ints(stream, 7), ints(stream, 0), building()
    out.copy_from(x, stream=builder)
    graph = builder.end_building().complete()
    address = x.handle
    del x, builder
    assert address not in [buffer.handle for buffer in [ints(stream, 1) for _ in range(8)]]
    assert after(graph, out, stream) == [7]


def test_a_graph_keeps_its_kernels_and_events(device, stream):
    x, event = ints(stream, 0), device.create_event({"timing_enabled": True})
    source = 'extern "C" __global__ void k(int* x) { *x = 11; }'
    record = GraphDefinition().launch(ONE_THREAD, kernel_from(source), x).record(event)
    event.close()
    graph, event = record.graph.instantiate(), record.event
    del record
    assert after(graph, x, stream) == [11]
    assert event.is_done and event.is_timing_enabled


def test_a_launch_outlives_its_graph(stream):
    (x, memory), seen = watched(stream, 0), []
    spin = GraphDefinition().launch(ONE_THREAD, kernel("spin"), 3 * A_TENTH_OF_A_SECOND)
    graph = spin.memset(x, 0, 4).callback(lambda: seen.append(memory())).graph.instantiate()
    del x, spin
    graph.launch(stream)
    graph.close()
    assert is_kept(memory)
    stream.sync()
    assert seen.pop() is not None
    assert is_released(memory)


@pytest.mark.parametrize("inside_a_child", [False, True])
@pytest.mark.parametrize("change", ["destroy", "update"])
def test_a_node_lets_go_once_no_executable_graph_needs_it(stream, change, inside_a_child):
    x, memory = watched(stream, 0)
    root = GraphDefinition().embed(filling(x)).graph if inside_a_child else filling(x)
    (node,) = root.nodes().pop().child_graph.nodes() if inside_a_child else root.nodes()
    graph = root.instantiate()
    del x
    node.destroy() if change == "destroy" else node.update(dst=ints(stream, 0))
    assert is_kept(memory)
    graph.close()
    assert is_released(memory)


def test_a_partial_update_keeps_the_other_operand(stream):
    (x, kept), (y, replaced) = watched(stream, 0), watched(stream, 1)
    node = GraphDefinition().memcpy(x, y, 4)
    del x, y
    node.update(src=ints(stream, 2))
    assert is_released(replaced)
    assert is_kept(kept)


def test_a_callback_goes_with_its_node(device):
    def callback():
        pass

    builder, reference = building(), weakref.ref(callback)
    builder.callback(callback)
    del callback
    (node,) = builder.end_building().graph_definition.nodes()
    assert is_kept(reference)
    node.destroy()
    assert is_released(reference)


def test_a_condition_as_an_argument_makes_no_cycle(stream):
    (x, memory), definition = watched(stream, 0), GraphDefinition()
    condition = definition.create_condition()
    definition.launch(ONE_THREAD, kernel("choose"), condition, x).if_then(condition)
    del x, definition
    assert is_released(memory)


def test_a_whole_update_swaps_what_is_kept(stream):
    (x, first), (y, override), (z, second) = (watched(stream, 0) for _ in range(3))
    definition = filling(x)
    graph = definition.instantiate()
    graph[definition.nodes().pop()].update(dst=y, value=0, width=4)
    del definition, x, y
    assert is_kept(override)
    graph.update(filling(z))
    del z
    graph.launch(stream)
    stream.sync()
    assert is_released(first) and is_released(override)
    assert is_kept(second)


def test_an_executable_child_update_keeps_the_new_operands(stream):
    node = GraphDefinition().embed(filling(ints(stream, 0)))
    graph, (x, memory) = node.graph.instantiate(), watched(stream, 0)
    graph[node].update(filling(x))
    del x
    assert is_kept(memory)
    graph.close()
    assert is_released(memory)


def test_repeated_executable_updates_do_not_pile_up(stream):
    node = GraphDefinition().memset(ints(stream, 0), 0, 4)
    graph, references = node.graph.instantiate(), []
    for _ in range(4):
        x, memory = watched(stream, 1)
        references.append(memory)
        graph[node].update(dst=x, value=0, width=4)
        assert after(graph, x, stream) == [0]
    del x
    assert [memory() is None for memory in references] == [True, True, False, False]
    graph.close()
    assert is_released(references[-1])
