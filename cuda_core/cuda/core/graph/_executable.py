"""Graph: a graph that is ready to launch."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from cuda.core._capture import keep_in_graph
from cuda.core._event import Event
from cuda.core._handle import Handle, Scope
from cuda.core._stream import Stream, stream_handle
from cuda.core._utils.bindings import cu
from cuda.core._utils.cuda_utils import CUDAError, CUDAOutOfMemoryError, driver_error
from cuda.core._utils.features import require_cuda
from cuda.core.graph._bases import GraphSource, NodeBase
from cuda.core.graph._executable_nodes import ExecutableGraphNode, view_of
from cuda.core.graph._native import Executable, update_executable
from cuda.core.graph._options import GraphCompleteOptions
from cuda.core.graph._tree import GraphError, Level
from cuda.core.graph._work import Work
from cuda.core.typing import IsStreamType

if TYPE_CHECKING:
    from cuda.core.graph._builder import GraphBuilder
    from cuda.core.graph._definition import GraphDefinition
    from cuda.core.graph._node import GraphNode

# By CUgraphInstantiateResult.
_NOT_INSTANTIATED = {
    2: "The graph's structure is invalid: look for a cycle.",
    3: "A node is of a kind that a conditional's body, or a launch from the device, cannot have.",
    4: "The graph's nodes must all be in one context.",
    5: "A condition was created, but no conditional node uses it.",
}
# By CUgraphExecUpdateResult.
_NOT_UPDATED = {
    2: "the topology changed",
    3: "a node's type changed",
    4: "a node's function changed",
    5: "a node's parameters changed in a way that an update cannot",
    6: "a node cannot be updated",
    7: "a node's function changed in a way that an update cannot",
    8: "a node's attributes changed in a way that an update cannot",
}


class Overrides:
    """The operands that were put into an executable graph after it was made.

    Those that a later update replaced may still be in use by a queued launch. Launches of one
    graph run in order, so they can go once the first launch after their replacement has ended.
    """

    def __init__(self) -> None:
        self.current: dict[object, object] = {}
        self.replaced: list[object] = []
        self.waiting: deque[tuple[Event, list[object]]] = deque()

    def put(self, node: object, held: object) -> None:
        if node in self.current:
            self.replaced.append(self.current[node])
        self.current[node] = held

    def mark_launch(self, stream: Stream) -> None:
        self.waiting.append((stream.record(), self.replaced))
        self.replaced = []

    def drop_finished(self) -> None:
        while self.waiting and self.waiting[0][0].is_done:
            self.waiting.popleft()


@contextlib.contextmanager
def _passing_on(level: Level) -> Iterator[Overrides]:
    """Lend `level` a new Overrides, so that an executable graph that is made from it keeps it.

    Only by copying a graph can an executable one come to keep an object until its launches end.
    """
    overrides = Overrides()
    anchor = keep_in_graph(level.raw, overrides)
    try:
        with Scope(level.graph_context()):
            yield overrides
    finally:
        cu.cuGraphReleaseUserObject(level.raw, anchor, 1)


class Graph(Executable):
    """A graph that is ready to launch. It keeps alive all that its nodes use.

    Get one from `GraphBuilder.complete` or `GraphDefinition.instantiate`.
    """

    _overrides: Overrides

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError(
            "a Graph cannot be made directly: use GraphBuilder.complete() or "
            "GraphDefinition.instantiate()"
        )

    def _open(self) -> Handle:
        if self._h is None:
            raise RuntimeError("Graph has been closed")
        return self._h

    def _set_node(self, node: NodeBase, work: Work) -> None:
        graph, raw, overrides = self._open(), node._raw(), self._overrides
        with Scope(node._level.context_of(node._slot)):
            overrides.drop_finished()
            cu.cuGraphExecNodeSetParams(graph.raw, raw, work.params)
        overrides.put(node._slot.identity, work.held)
        if overrides.replaced:
            self._after_launch = overrides.mark_launch

    def upload(self, stream: IsStreamType) -> None:
        """Send the graph to the device now, so that its first launch is quick."""
        graph, queue = self._open(), stream_handle(stream)
        cu.cuGraphUpload(graph.raw, queue.raw)

    def update(self, source: GraphBuilder | GraphDefinition) -> None:
        """Take every node's parameters from `source`, which must have the same topology.

        This is quicker than making a new Graph. If it fails, the graph is unchanged.
        """
        graph = self._open()
        if not isinstance(source, GraphSource):
            raise TypeError(
                f"expected a GraphBuilder or a GraphDefinition, got {type(source).__name__}"
            )
        level = source._whole()
        with _passing_on(level) as overrides:
            status, result = update_executable(graph.raw, level.raw)
        if status:
            reason = _NOT_UPDATED.get(result, "the driver gave no reason")
            name = cu.CUgraphExecUpdateResult(result).name
            raise driver_error(
                status, f"Graph update failed: {reason} ({name}). Make a new Graph instead."
            )
        self._overrides, self._after_launch = overrides, None

    def close(self) -> None:
        """Destroy the graph. Launches that are already queued still run."""
        self._h = self._after_launch = None  # type: ignore[assignment]
        self._overrides = Overrides()

    def __getitem__(self, node: GraphNode) -> ExecutableGraphNode:
        """Return the means to change, for later launches, a node that the graph was made from."""
        self._open()
        return view_of(self, node)

    @property
    def is_closed(self) -> bool:
        """Whether `close` was called."""
        return self._h is None

    @property
    def handle(self) -> Any:
        """The ``CUgraphExec``; null once closed."""
        return cu.CUgraphExec(0 if self._h is None else self._h.raw)

    @property
    def id(self) -> int:
        """The number by which the driver and profilers know the graph. Needs CUDA 13.1."""
        graph = self._open()
        require_cuda((13, 1), "Graph.id")
        return cu.cuGraphExecGetId(graph.raw)

    def __repr__(self) -> str:
        return "<Graph closed>" if self._h is None else f"<Graph handle={self._h.raw:#x}>"


def instantiate(level: Level, options: GraphCompleteOptions) -> Graph:
    params = cu.CUDA_GRAPH_INSTANTIATE_PARAMS()
    params.flags = options._to_flags()
    if options.upload_stream is not None:
        queue = stream_handle(options.upload_stream)
        params.hUploadStream = queue.raw
    graph, context = Graph.__new__(Graph), level.graph_context()
    with _passing_on(level) as graph._overrides:
        try:
            raw = int(cu.cuGraphInstantiateWithParams(level.raw, params))
        except CUDAOutOfMemoryError:
            raise
        except CUDAError as error:
            reason = _NOT_INSTANTIATED.get(params.result_out, "The graph was not instantiated.")
            raise GraphError(f"{error} {reason}", status=error.status) from None
        graph._h = Handle(raw, cu.cuGraphExecDestroy, context)
    return graph
