"""GraphDefinition: a graph as nodes and edges."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import as_options
from cuda.core._utils.cuda_utils import CUDAError, driver_error
from cuda.core._utils.features import require_cuda
from cuda.core.graph._bases import DefinitionBase
from cuda.core.graph._condition import GraphCondition
from cuda.core.graph._executable import Graph, instantiate
from cuda.core.graph._extend import Extensible
from cuda.core.graph._options import GraphCompleteOptions, GraphDebugPrintOptions
from cuda.core.graph._tree import Level, Tree, listed

if TYPE_CHECKING:
    from cuda.core.graph._node import GraphNode
    from cuda.core.graph._node_kinds import EmptyNode


class GraphDefinition(Extensible, DefinitionBase):
    """A graph that is built node by node. `instantiate` makes it ready to launch.

    Its methods add nodes that have no predecessor; the same methods on a node add its successors.
    Change a graph, with the graphs inside it, from one thread at a time.
    """

    def __init__(self) -> None:
        self._level = Level(int(cu.cuGraphCreate(0)))
        self._tree = Tree(self._level)
        self._tree.take_ownership()

    @classmethod
    def _view(cls, tree: Tree, level: Level) -> GraphDefinition:
        self = cls.__new__(cls)
        self._tree, self._level = tree, level
        return self

    def _sources(self) -> list[int]:
        self._valid()
        return []

    def empty(self) -> EmptyNode:
        """Add a node that does nothing."""
        return self.join()

    def create_condition(self, default_value: int | None = None) -> GraphCondition:
        """Make a condition. With a `default_value`, each launch starts by setting it to that."""
        level = self._valid()
        return GraphCondition._make(level, level.work_context(), default_value)

    def nodes(self) -> set[GraphNode]:
        """Return the nodes, without those of the graphs inside them."""
        level = self._valid()
        return {self._wrap(level.slot(raw)) for raw in listed(cu.cuGraphGetNodes, level.raw)[0]}

    def edges(self) -> set[tuple[GraphNode, GraphNode]]:
        """Return each edge as (predecessor, successor)."""
        level = self._valid()
        return {
            (self._wrap(level.slot(source)), self._wrap(level.slot(target)))
            for source, target in zip(*listed(cu.cuGraphGetEdges, level.raw, 2), strict=True)
        }

    def instantiate(self, options: GraphCompleteOptions | dict[str, Any] | None = None) -> Graph:
        """Return an executable graph. Later changes to the definition do not reach it."""
        return instantiate(self._whole(), as_options(GraphCompleteOptions, options or None))

    def debug_dot_print(
        self,
        path: str | os.PathLike[str],
        options: GraphDebugPrintOptions | dict[str, Any] | None = None,
    ) -> None:
        """Draw the graph into a Graphviz file."""
        flags = as_options(GraphDebugPrintOptions, options)._to_flags()
        level, name = self._valid(), os.fsencode(path)
        if b"\0" in name:
            raise ValueError(f"path must not contain a NUL, got {path!r}")
        try:
            cu.cuGraphDebugDotPrint(level.raw, name, flags)
        except CUDAError as error:
            raise driver_error(error.status, f"{os.fsdecode(name)} was not written.") from None

    @property
    def is_valid(self) -> bool:
        """Whether the graph still exists. One inside a node goes with that node."""
        return self._tree.is_usable(self._level)

    @property
    def handle(self) -> Any:
        """The ``CUgraph``; null once the graph is not valid."""
        return cu.CUgraph(self._level.raw if self.is_valid else 0)

    @property
    def id(self) -> int:
        """The number that `debug_dot_print` shows for the graph. Needs CUDA 13.1."""
        level = self._valid()
        require_cuda((13, 1), "GraphDefinition.id")
        return cu.cuGraphGetId(level.raw)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GraphDefinition):
            return NotImplemented
        return self._level is other._level

    def __hash__(self) -> int:
        return hash(self._level)

    def __repr__(self) -> str:
        return f"<GraphDefinition handle={int(self.handle):#x}>"
