"""What can be checked with no GPU."""

import copy
import dataclasses
import inspect

import pytest
from cuda.bindings import driver

import cuda.core
from cuda.core import graph
from cuda.core.graph import GraphBuilder, GraphCompleteOptions, GraphDebugPrintOptions
from support import run_python
from support.fake_driver import on_fake_driver
from support.specimens import ON_A_DEVICE, Specimens

GREEN = ("SMResource", "WorkqueueResource", "DeviceResources")
CLASSES = [getattr(graph, name) for name in graph.__all__ if "Options" not in name]
CLASSES += [getattr(cuda.core, name) for name in GREEN]
OPTIONS = {"SMResource.split": {}, "WorkqueueResource.configure": {"concurrency_limit": 1}}
NEED_NO_STATE = ("Graph.close", "GraphBuilder.close", "GraphBuilder.join")


def test_importing_starts_no_driver():
    script = "import cuda.core.graph, cuda.core._green, cuda.core._utils.driver as d"
    assert run_python("-c", f"{script}; print(d.is_started())").stdout == "False\n"


@pytest.mark.parametrize("kind", [kind for kind in CLASSES if kind is not graph.GraphDefinition])
def test_objects_come_only_from_factories(kind):
    with pytest.raises(RuntimeError, match="cannot be made directly: use"):
        kind()


def required_arguments(method, label, good):
    if label in OPTIONS:
        return {"options": OPTIONS[label]}
    wanted = inspect.signature(method).parameters.values()
    return {
        each.name: good.argument(label, each.name)
        for each in wanted
        if each.default is each.empty and each.kind != each.VAR_POSITIONAL
    }


@on_fake_driver
def test_every_method_of_a_bare_object_says_that_it_is_unusable():
    good = Specimens(ON_A_DEVICE)
    good.device.set_current()
    for kind in CLASSES:
        for name, _ in inspect.getmembers(kind, inspect.isfunction):
            label = f"{kind.__name__}.{name}"
            if name.startswith("_") or label in NEED_NO_STATE:
                continue
            method = getattr(kind.__new__(kind), name)
            arguments = required_arguments(method, label, good)  # So that only the object is wrong.
            with pytest.raises(
                RuntimeError, match=f"{kind.__name__} (was never init|has been clo)"
            ):
                method(**arguments)


@pytest.mark.parametrize(
    "kind", [graph.Graph, GraphBuilder, graph.GraphDefinition, graph.KernelNode]
)
def test_a_handle_cannot_be_copied(kind):
    with pytest.raises(TypeError):
        copy.copy(kind.__new__(kind))


def test_each_drawing_option_is_one_flag_of_the_driver():
    names = [field.name for field in dataclasses.fields(GraphDebugPrintOptions)]
    flags = [GraphDebugPrintOptions(**{name: True})._to_flags() for name in names]
    assert flags == [1 << bit for bit in range(16)]
    assert GraphDebugPrintOptions()._to_flags() == 0


def test_each_completion_option_is_one_flag_of_the_driver():
    flags = driver.CUgraphInstantiate_flags
    for options, name in (
        ({"auto_free_on_launch": True}, "AUTO_FREE_ON_LAUNCH"),
        ({"upload_stream": cuda.core.LEGACY_DEFAULT_STREAM}, "UPLOAD"),
        ({"device_launch": True}, "DEVICE_LAUNCH"),
        ({"use_node_priority": True}, "USE_NODE_PRIORITY"),
    ):
        expected = getattr(flags, f"CUDA_GRAPH_INSTANTIATE_FLAG_{name}")
        assert GraphCompleteOptions(**options)._to_flags() == expected


def test_join_checks_its_arguments():
    with pytest.raises(ValueError, match="at least two"):
        GraphBuilder.join()
    with pytest.raises(TypeError, match="GraphBuilder"):
        GraphBuilder.join(1)
