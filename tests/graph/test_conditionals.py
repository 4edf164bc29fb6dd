import pytest

from cuda.core import CUDAError, launch
from cuda.core.graph import GraphDefinition, IfElseNode, IfNode, SwitchNode, WhileNode
from support import ONE_THREAD, ROOT, run_python
from support.graphs import after, building, ints, is_released, kernel, watched

pytestmark = pytest.mark.gpu

# Each method, its extra arguments, its node, and what the bodies add for choices 0, 1, 2 and 3.
KINDS = [
    ("if_then", (), IfNode, [0, 1, 1, 1]),
    ("if_else", (), IfElseNode, [2, 1, 1, 1]),
    ("switch", (3,), SwitchNode, [1, 2, 3, 0]),
]


def results_by_choice(graph, choice, x, stream):
    results = []
    for value in range(4):
        choice.copy_from(ints(stream, value), stream=stream)
        x.fill(0, stream=stream)
        results += after(graph, x, stream)
    return results


@pytest.mark.parametrize(("method", "extra", "kind", "added"), KINDS)
def test_a_captured_conditional_runs_the_chosen_body(stream, method, extra, kind, added):
    choice, x, builder = ints(stream, 0), ints(stream, 0), building()
    condition = builder.create_condition()
    launch(builder, ONE_THREAD, kernel("choose"), condition, choice)
    bodies = getattr(builder, method)(condition, *extra)
    for amount, body in enumerate(bodies if isinstance(bodies, tuple) else [bodies], 1):
        launch(body.begin_building(), ONE_THREAD, kernel("add"), x, amount)
        body.end_building()
    launch(builder, ONE_THREAD, kernel("times"), x, 10)
    graph = builder.end_building().complete()
    assert results_by_choice(graph, choice, x, stream) == [10 * amount for amount in added]
    assert kind in {type(node) for node in builder.graph_definition.nodes()}


@pytest.mark.parametrize(("method", "extra", "kind", "added"), KINDS)
def test_an_explicit_conditional_runs_the_chosen_body(stream, method, extra, kind, added):
    choice, x, definition = ints(stream, 0), ints(stream, 0), GraphDefinition()
    condition = definition.create_condition()
    chooser = definition.launch(ONE_THREAD, kernel("choose"), condition.handle, choice)
    node = getattr(chooser, method)(condition, *extra)
    assert type(node) is kind
    assert (node.condition, node.cond_type) == (condition, method.split("_")[0])
    for amount, body in enumerate(node.branches, 1):
        body.launch(ONE_THREAD, kernel("add"), x, amount)
    if kind is IfElseNode:
        assert (node.then, node.else_) == node.branches
    assert results_by_choice(definition.instantiate(), choice, x, stream) == added


def test_a_default_value_is_set_again_at_each_launch(stream):
    x, definition = ints(stream, 0), GraphDefinition()
    condition = definition.create_condition(default_value=True)
    loop = definition.while_loop(condition)
    assert type(loop) is WhileNode
    step = loop.body.launch(ONE_THREAD, kernel("add"), x, 3)
    step.launch(ONE_THREAD, kernel("while_below"), condition, x, 10)
    graph = definition.instantiate()
    assert [after(graph, x, stream) for _ in range(2)] == [[12], [15]]


def test_conditionals_nest(stream):
    x, odd, builder = ints(stream, 0), ints(stream, 0), building()
    again = builder.create_condition(1)
    loop = builder.while_loop(again).begin_building()
    launch(loop, ONE_THREAD, kernel("add"), x, 1)
    early = loop.create_condition()
    launch(loop, ONE_THREAD, kernel("while_below"), early, x, 4)
    inner = loop.if_then(early).begin_building()
    launch(inner, ONE_THREAD, kernel("add"), odd, 1)
    inner.end_building()
    launch(loop, ONE_THREAD, kernel("while_below"), again, x, 10)
    loop.end_building()
    assert after(builder.end_building(), odd, stream) == [3]


def test_a_body_can_mix_its_definition_with_capture_and_outlast_its_root(stream):
    x, builder = ints(stream, 1), building()
    body = builder.if_then(builder.create_condition(1))
    body.graph_definition.launch(ONE_THREAD, kernel("add"), x, 2)
    body.begin_building()
    builder.end_building()
    launch(body, ONE_THREAD, kernel("times"), x, 10)
    assert len(body.end_building().graph_definition.edges()) == 1
    assert after(builder, x, stream) == [30]


def test_a_fork_in_a_body_ends_with_the_body(stream):
    x, builder = ints(stream, 0), building()
    body = builder.if_then(builder.create_condition(1)).begin_building()
    for amount, each in enumerate(body.split(2), 1):
        launch(each, ONE_THREAD, kernel("add"), x, amount)
    body.end_building()
    assert after(builder.end_building(), x, stream) == [3]


def test_a_destroyed_conditional_takes_its_bodies(stream):
    (x, memory), definition = watched(stream, 0), GraphDefinition()
    node = definition.if_then(definition.create_condition(1))
    body = node.then
    inner = body.launch(ONE_THREAD, kernel("add"), x, 1)
    del x
    node.destroy()
    assert not body.is_valid and not inner.is_valid and not node.then.is_valid
    for use in (body.nodes, body.empty, inner.join, inner.update):
        with pytest.raises(RuntimeError, match="no longer valid"):
            use()
    assert is_released(memory)


def test_bad_conditions_are_refused(device):
    definition, other = GraphDefinition(), GraphDefinition()
    condition = definition.create_condition()
    assert condition != definition.create_condition()
    with pytest.raises(TypeError, match="GraphCondition"):
        definition.if_then(condition.handle)
    with pytest.raises(ValueError, match="count"):
        definition.switch(condition, 0)
    with pytest.raises(ValueError, match="default_value"):
        definition.create_condition(-1)
    with pytest.raises(CUDAError, match="another graph"):
        other.while_loop(condition)
    definition.empty()
    with pytest.raises(RuntimeError, match="no conditional node uses it"):
        definition.instantiate()


def test_the_solver_example():
    assert "matches NumPy's" in run_python(ROOT / "examples" / "graph_solver.py").stdout
