"""``graph[node]``: changes to one node of an executable graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from cuda.core._event import Event
from cuda.core._handle import Handle
from cuda.core._kernel import Kernel
from cuda.core._launch.config import LaunchConfig
from cuda.core._memory.buffer import Buffer
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import UNSET
from cuda.core._utils.cuda_utils import UnsupportedError
from cuda.core.graph import _work
from cuda.core.graph._bases import NodeBase, whole_graph

if TYPE_CHECKING:
    from cuda.core.graph import _node_kinds as kinds  # noqa: F401 (the bases name it)
    from cuda.core.graph._definition import GraphDefinition
    from cuda.core.graph._executable import Graph

N = TypeVar("N", bound=NodeBase)


class ExecutableGraphNode(Generic[N]):
    """A node as one `Graph` runs it. Changes reach later launches, and not the definition."""

    _graph: Graph = UNSET
    _node: N = UNSET

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("an executable node cannot be made directly: use graph[node]")

    def _handles(self) -> tuple[Handle, int]:
        return self._graph._open(), self._node._raw()

    def _context(self) -> Handle:
        self._handles()
        return self._node._level.context_of(self._node._slot)

    def _set(self, work: _work.Work) -> None:
        self._graph._set_node(self._node, work)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._node!r} in {self._graph!r}>"


class _Switchable(ExecutableGraphNode[N]):
    def enable(self) -> None:
        """Undo `disable`."""
        graph, node = self._handles()
        cu.cuGraphNodeSetEnabled(graph.raw, node, 1)

    def disable(self) -> None:
        """Make the node do nothing. It still orders its neighbours."""
        graph, node = self._handles()
        cu.cuGraphNodeSetEnabled(graph.raw, node, 0)

    @property
    def is_enabled(self) -> bool:
        """Whether the node runs."""
        graph, node = self._handles()
        return bool(cu.cuGraphNodeGetEnabled(graph.raw, node))


class ExecutableKernelNode(_Switchable["kinds.KernelNode"]):
    """A kernel launch in an executable graph."""

    def update(self, *, config: LaunchConfig, kernel: Kernel, args: Iterable[object]) -> None:
        """Replace the launch. The priority, the carveout and the cluster policy cannot change."""
        _, node = self._handles()
        work = self._node._launch(config, kernel, args)
        for name, value in work.attributes.items():
            if not _work.has_attribute(node, name, value):
                raise UnsupportedError(
                    f"{name} cannot change in an executable graph: update the definition's "
                    "node, and instantiate it again"
                )
        self._set(work)


class ExecutableMemcpyNode(_Switchable["kinds.MemcpyNode"]):
    """A copy in an executable graph."""

    def update(self, *, dst: Buffer | int, src: Buffer | int, size: int) -> None:
        """Replace the copy. Each side must stay on its device, or on the host."""
        sides = _work.operand(dst, None, "dst"), _work.operand(src, None, "src")
        self._set(_work.memcpy(self._context(), *sides, size))


class ExecutableMemsetNode(_Switchable["kinds.MemsetNode"]):
    """A fill in an executable graph."""

    def update(
        self, *, dst: Buffer | int, value: Any, width: int, height: int = 1, pitch: int = 0
    ) -> None:
        """Replace the fill. One with several rows must keep its shape."""
        target = _work.operand(dst, None, "dst")
        self._set(_work.memset(self._context(), target, value, width, height, pitch))


class ExecutableHostCallbackNode(ExecutableGraphNode["kinds.HostCallbackNode"]):
    """A host function in an executable graph."""

    def update(self, fn: Callable[..., object], *, user_data: Any = None) -> None:
        """Replace the function. The arguments are those of `host_launch`."""
        self._set(_work.callback(fn, user_data))


class ExecutableEventRecordNode(ExecutableGraphNode["kinds.EventRecordNode"]):
    """The recording of an event in an executable graph."""

    def update(self, event: Event) -> None:
        """Replace the event."""
        self._set(_work.record(event))


class ExecutableEventWaitNode(ExecutableGraphNode["kinds.EventWaitNode"]):
    """A wait for an event in an executable graph."""

    def update(self, event: Event) -> None:
        """Replace the event."""
        self._set(_work.wait(event))


class ExecutableChildGraphNode(ExecutableGraphNode["kinds.ChildGraphNode"]):
    """A child graph in an executable graph."""

    def update(self, child: GraphDefinition) -> None:
        """Take the parameters of `child`, which must have the same nodes in the same order."""
        self._set(_work.child(whole_graph(child).raw))


def view_of(graph: Graph, node: object) -> ExecutableGraphNode[Any]:
    if not isinstance(node, NodeBase):
        raise TypeError(f"node must be of type GraphNode, got {type(node).__name__}")
    node._raw()
    kind = node._EXECUTABLE
    if kind is None:
        raise TypeError(f"{type(node).__name__} does not support executable updates")
    view = kind.__new__(kind)
    view._graph, view._node = graph, node
    return view
