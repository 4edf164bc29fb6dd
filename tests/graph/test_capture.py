import ctypes
import gc
import threading

import numpy as np
import pytest

from cuda.core import CUDAError, Device, LegacyPinnedMemoryResource, host_launch, launch
from cuda.core.graph import (
    ChildGraphNode,
    GraphBuilder,
    GraphCompleteOptions,
    GraphDebugPrintOptions,
    HostCallbackNode,
    KernelNode,
)
from support import ONE_THREAD, in_child
from support.graphs import after, building, ints, kernel, read

pytestmark = pytest.mark.gpu


def add(queue, buffer, amount):
    launch(queue, ONE_THREAD, kernel("add"), buffer, amount)


@pytest.mark.parametrize("mode", ["global", "thread_local", "relaxed"])
def test_captured_work_runs_at_each_launch_and_not_before(stream, mode):
    x, builder = ints(stream, 1), building(mode)
    add(builder, x, 2)
    launch(builder.stream, ONE_THREAD, kernel("times"), x, 10)
    graph = builder.end_building().complete()
    assert read(x, stream) == [1]
    graph.upload(stream)
    assert [after(graph, x, stream) for _ in range(2)] == [[30], [320]]


def test_a_builder_on_a_stream_captures_that_stream(stream):
    x, builder = ints(stream, 0), stream.create_graph_builder()
    assert builder.stream is stream
    assert builder.__cuda_stream__() == stream.__cuda_stream__()
    builder.begin_building()
    add(stream, x, 5)
    graph = builder.end_building().complete(GraphCompleteOptions(upload_stream=stream))
    builder.close()
    assert after(graph, x, stream) == [5]


def test_copies_and_fills_are_captured(stream):
    x, y, builder = ints(stream, 0, 0), ints(stream, 0, 0), building()
    x.fill(np.int32(7), stream=builder)
    x.copy_to(y, stream=builder)
    assert after(builder.end_building(), y, stream) == [7, 7]


def test_each_step_is_refused_out_of_order(device):
    builder = device.create_graph_builder()
    assert not builder.is_building
    for step in (builder.end_building, builder.complete, builder.create_condition):
        with pytest.raises(RuntimeError, match=r"not (finished )?building"):
            step()
    with pytest.raises(ValueError, match="'relaxed'"):
        builder.begin_building("fast")
    assert builder.begin_building().is_building
    with pytest.raises(RuntimeError, match="already building"):
        builder.begin_building()
    for step in (builder.complete, lambda: builder.graph_definition):
        with pytest.raises(RuntimeError, match="not finished building"):
            step()
    assert not builder.end_building().is_building
    with pytest.raises(RuntimeError, match="cannot resume"):
        builder.begin_building()
    with pytest.raises(RuntimeError, match="not building"):
        builder.end_building()


def test_closed_builders_and_graphs_refuse_use(stream):
    builder = building().end_building()
    graph = builder.complete()
    for closing in (builder, graph, builder, graph):
        closing.close()
    assert builder.is_closed and graph.is_closed
    assert int(graph.handle) == 0
    for use in (
        builder.complete,
        builder.begin_building,
        builder.__cuda_stream__,
        lambda: launch(builder, ONE_THREAD, kernel("nothing")),
        lambda: graph.launch(stream),
        lambda: graph.upload(stream),
        lambda: graph.update(builder),
    ):
        with pytest.raises(RuntimeError, match="has been closed"):
            use()


@pytest.mark.parametrize("how", ["close", "drop"])
def test_a_builder_that_goes_while_building_ends_its_capture(stream, how):
    x, builder = ints(stream, 0), stream.create_graph_builder().begin_building()
    add(stream, x, 1)
    if how == "close":
        builder.close()
    del builder
    add(stream, x, 10)
    assert read(x, stream) == [10]


def test_split_work_runs_side_by_side_until_it_is_joined(stream):
    x, builder = ints(stream, 0), building()
    add(builder, x, 1)
    first, second, third = builder.split(3)
    assert first is builder
    assert [each.is_join_required for each in (first, second, third)] == [False, True, True]
    for amount, each in enumerate((first, second, third), 2):
        add(each, x, amount)
    for refused in (second.end_building, second.begin_building, second.complete):
        with pytest.raises(RuntimeError):
            refused()
    assert GraphBuilder.join(second, third) is second
    assert GraphBuilder.join(second, first) is first
    assert second.is_closed and third.is_closed
    launch(builder, ONE_THREAD, kernel("times"), x, 10)
    definition = builder.end_building().graph_definition
    assert sorted(len(node.succ) for node in definition.nodes()) == [0, 1, 1, 1, 3]
    assert after(builder, x, stream) == [100]


def test_split_and_join_check_their_arguments(device):
    one, other = building(), building()
    with pytest.raises(ValueError, match="from 2"):
        one.split(1)
    fork = other.split(2)[1]
    with pytest.raises(ValueError, match="split from one"):
        GraphBuilder.join(one, fork)
    assert fork.is_closed
    assert one.end_building().graph_definition.nodes() == set()
    other.close()


def test_work_that_is_not_joined_is_an_error(stream):
    x, builder = ints(stream, 0), building()
    add(builder.split(2)[1], x, 1)
    with pytest.raises(CUDAError, match="UNJOINED"):
        builder.end_building()
    assert not builder.is_building
    with pytest.raises(RuntimeError):
        builder.complete()
    Device().sync()


def test_callbacks_run_in_order_at_each_launch(stream):
    seen, builder = [], building()
    native = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda p: seen.append(ctypes.string_at(p, 2)))
    builder.callback(lambda: seen.append("python"))
    builder.callback(native, user_data=b"ab")
    host_launch(builder, lambda: seen.append("host_launch"))
    with pytest.raises(ValueError, match="user_data"):
        builder.callback(print, user_data=b"ab")
    graph = builder.end_building().complete()
    del builder, native
    gc.collect()
    graph.launch(stream)
    graph.launch(stream)
    stream.sync()
    assert seen == ["python", b"ab", "host_launch"] * 2


def test_an_embedded_graph_is_one_node(stream):
    x, child, parent = ints(stream, 1), building(), Device().create_graph_builder()
    add(child, x, 2)
    with pytest.raises(ValueError, match="not finished building"):
        parent.embed(child)
    child.end_building()
    with pytest.raises(ValueError, match="not being built"):
        parent.embed(child)
    parent.begin_building().embed(child)
    launch(parent, ONE_THREAD, kernel("times"), x, 10)
    parent.embed(child)
    child.close()
    kinds = [type(node) for node in parent.end_building().graph_definition.nodes()]
    assert kinds.count(ChildGraphNode) == 2
    assert after(parent, x, stream) == [32]


def test_a_captured_graph_can_be_inspected_and_extended(stream):
    x, builder, seen = ints(stream, 1), building(), []
    add(builder, x, 2)
    builder.callback(seen.clear)
    definition = builder.end_building().graph_definition
    assert definition == builder.graph_definition
    ((first, second),) = definition.edges()
    assert isinstance(first, KernelNode) and first.kernel == kernel("add")
    assert isinstance(second, HostCallbackNode) and second.callback == seen.clear
    second.launch(ONE_THREAD, kernel("times"), x, 10)
    assert after(builder, x, stream) == [30]
    builder.close()
    assert after(definition, x, stream) == [320]


def test_the_drawing_names_the_kernels(stream, tmp_path):
    builder, path = building(), tmp_path / "a graph é.dot"
    launch(builder, ONE_THREAD, kernel("nothing"))
    builder.end_building().debug_dot_print(path)
    plain = path.read_text()
    builder.debug_dot_print(str(path), GraphDebugPrintOptions(verbose=True))
    assert "digraph" in plain and "nothing" in plain
    assert len(path.read_text()) > len(plain)
    with pytest.raises(CUDAError, match="was not written"):
        builder.debug_dot_print(tmp_path / "missing" / "graph.dot")
    with pytest.raises(TypeError, match="GraphDebugPrintOptions"):
        builder.debug_dot_print(path, "verbose")


def test_what_is_freed_during_a_capture_does_not_spoil_it(stream):
    x, pinned = ints(stream, 0), [LegacyPinnedMemoryResource().allocate(64) for _ in range(2)]
    builder = building("global")
    add(builder, x, 1)
    pinned.pop()
    thread = threading.Thread(target=pinned.clear)
    thread.start()
    thread.join()
    assert after(builder.end_building(), x, stream) == [1]


@in_child
def test_the_first_allocation_and_compilation_can_happen_in_a_capture():
    Device().set_current()
    builder, stream = building("global"), Device().create_stream()
    x = Device().allocate(4, stream=builder)
    x.fill(0, stream=builder)
    add(builder, x, 3)
    assert builder.is_building
    assert after(builder.end_building(), x, stream) == [3]
