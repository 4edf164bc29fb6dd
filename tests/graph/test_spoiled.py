"""Captures that a forbidden call has invalidated. Each runs in a child, as a crash is the fault."""

import gc
import itertools
import threading

import pytest
from cuda.bindings import driver

from cuda.core import CUDAError, Device, launch
from support import ONE_THREAD, in_child, run_python
from support.graphs import after, building, ints, kernel

pytestmark = pytest.mark.gpu
# Makes a use of freed memory crash, where it might have passed unseen.
poisoned = in_child(MALLOC_PERTURB_=165, GLIBC_TUNABLES="glibc.malloc.tcache_count=0")


def check_that_graphs_still_work():
    Device().sync()
    stream = Device().create_stream()
    x, builder = ints(stream, 0), building("global")
    launch(builder, ONE_THREAD, kernel("add"), x, 4)
    assert after(builder.end_building(), x, stream) == [4]


def spoil(builder):
    with pytest.raises(CUDAError, match="CAPTURE"):
        builder.stream.sync()


@poisoned
def test_a_spoiled_capture_raises_and_is_ended_however_its_builder_goes():
    Device().set_current()
    for ending in ("end_building", "close", "drop"):
        builder = building()
        launch(builder, ONE_THREAD, kernel("nothing"))
        fork = builder.split(2)[1]
        spoil(builder)
        for use in (builder.create_condition, fork.create_condition):
            with pytest.raises(RuntimeError, match="invalidated"):
                use()
        if ending != "drop":
            with pytest.raises(CUDAError, match="INVALIDATED"):
                getattr(builder, ending)()
            with pytest.raises(RuntimeError):
                builder.complete()
        del builder, use
        gc.collect()
        check_that_graphs_still_work()


@pytest.mark.parametrize("victim", ["root", "body", "inner"])
@poisoned
def test_a_spoiled_capture_takes_its_whole_tree_with_it(victim):
    Device().set_current()
    for order in itertools.permutations(["root", "body", "inner"]):
        tree = {"root": building()}
        tree["body"] = tree["root"].if_then(tree["root"].create_condition(1))
        definition = tree["body"].graph_definition
        node = definition.empty()
        tree["body"].begin_building()
        tree["inner"] = tree["body"].if_then(tree["body"].create_condition(1)).begin_building()
        launch(tree["inner"], ONE_THREAD, kernel("nothing"))
        spoil(tree[victim])
        assert not definition.is_valid and not node.is_valid
        for name in order:
            with pytest.raises(CUDAError, match="INVALIDATED"):
                tree[name].end_building()
        for use in (tree["root"].complete, definition.nodes, node.join):
            with pytest.raises(RuntimeError, match="no longer valid"):
                use()
        del tree, definition, node, use
        check_that_graphs_still_work()


@poisoned
def test_a_wait_for_the_device_inside_a_body_is_refused_and_spoils_nothing():
    Device().set_current()
    stream, root = Device().create_stream(), building()
    x, body = ints(stream, 0), root.if_then(root.create_condition(1)).begin_building()
    with pytest.raises(CUDAError, match="conditional body"):
        Device().sync()
    launch(body, ONE_THREAD, kernel("add"), x, 4)
    body.end_building()
    assert after(root.end_building(), x, stream) == [4]
    Device().sync()


@poisoned
def test_nested_captures_that_are_all_spoiled_raise_and_leave_other_streams_working():
    Device().set_current()
    stream, root = Device().create_stream(), building()
    x, body = ints(stream, 0), root.if_then(root.create_condition(1)).begin_building()
    assert driver.cuCtxSynchronize() == (driver.CUresult.CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,)
    with pytest.raises(CUDAError, match="until the process restarts"):
        root.end_building()
    with pytest.raises(CUDAError, match="INVALIDATED"):
        body.end_building()
    del root, body
    gc.collect()
    builder = building()
    launch(builder, ONE_THREAD, kernel("add"), x, 4)
    assert after(builder.end_building(), x, stream) == [4]


@poisoned
def test_a_body_can_be_spoiled_after_its_root_has_ended():
    Device().set_current()
    root = building()
    body = root.while_loop(root.create_condition(0)).begin_building()
    definition = root.end_building().graph_definition
    for use in (root.complete, definition.nodes().pop().destroy):
        with pytest.raises(RuntimeError, match="not finished building"):
            use()
    spoil(body)
    del body
    gc.collect()
    assert not definition.is_valid
    del root, definition, use
    check_that_graphs_still_work()


@poisoned
def test_a_strict_capture_must_be_ended_by_its_own_thread():
    Device().set_current()
    builder, errors = building("global"), []

    def end(builder):
        with pytest.raises(CUDAError) as raised:
            builder.end_building()
        errors.append(str(raised.value))

    thread = threading.Thread(target=end, args=[builder])
    thread.start()
    thread.join()
    assert "WRONG_THREAD" in errors[0]
    del builder, thread
    gc.collect()
    check_that_graphs_still_work()


def test_exit_is_quiet_with_a_capture_open_and_a_graph_running():
    script = """
from cuda.core import Device, launch
from support import ONE_THREAD
from support.graphs import A_TENTH_OF_A_SECOND, building, kernel
Device().set_current()
builder = building()
launch(builder, ONE_THREAD, kernel("spin"), A_TENTH_OF_A_SECOND)
builder.callback(lambda: None)
graph = builder.end_building().complete()
graph.launch(Device().create_stream())
unfinished = building()
"""
    assert run_python("-c", script).stderr == ""
