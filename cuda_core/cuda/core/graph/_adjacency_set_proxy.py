"""A node's predecessors or successors, as a set."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from cuda.core._utils.bindings import cu
from cuda.core._utils.live_set import LiveSet
from cuda.core.graph._native import incoming_edges
from cuda.core.graph._tree import listed

if TYPE_CHECKING:
    from cuda.core.graph._node import GraphNode


class AdjacencySetProxy(LiveSet["GraphNode"]):
    """The `GraphNode.pred` or `GraphNode.succ` of a node. Changing it edits the graph's edges."""

    def __init__(self, node: GraphNode, is_forward: bool) -> None:
        self._node = node
        self._is_forward = is_forward

    def _addresses(self) -> list[int]:
        if not self._node.is_valid:
            return []
        ask = cu.cuGraphNodeGetDependentNodes if self._is_forward else cu.cuGraphNodeGetDependencies
        return listed(ask, self._node._raw())[0]

    def _members(self) -> list[GraphNode]:
        return [self._node._wrap(self._node._level.slot(raw)) for raw in self._addresses()]

    def _ends(self, others: list[int]) -> tuple[list[Any], list[Any]]:
        """Return the sources and the targets of the edges to `others`."""
        near = [cu.CUgraphNode(self._node._raw())] * len(others)
        far = [cu.CUgraphNode(raw) for raw in others]
        return (near, far) if self._is_forward else (far, near)

    def _checked(self, nodes: Iterable[GraphNode]) -> list[int]:
        found = list(dict.fromkeys(map(self._node._sibling, list(nodes))))
        self._node._raw()
        return found

    def _link(self, others: list[int]) -> None:
        present = set(self._addresses())
        if new := [raw for raw in others if raw not in present]:
            cu.cuGraphAddDependencies(self._node._level.raw, *self._ends(new), None, len(new))

    def _unlink(self, others: list[int]) -> None:
        sources, targets = self._ends(others)
        # An edge is removed only if it is named with its data, which a programmatic one has.
        known = {raw: incoming_edges(raw) for raw in set(map(int, targets))}
        edges = [cu.CUgraphEdgeData() for _ in others]
        for source, target, edge in zip(sources, targets, edges, strict=True):
            data = known[int(target)][int(source)]
            ctypes.memmove(edge.getPtr(), data, len(data))
        if others:
            cu.cuGraphRemoveDependencies(self._node._level.raw, sources, targets, edges, len(edges))

    def _replace(self, nodes: Iterable[GraphNode]) -> None:
        wanted = self._checked(nodes if isinstance(nodes, Iterable) else [nodes])
        surplus = set(self._addresses()).difference(wanted)
        self._link(wanted)
        self._unlink(list(surplus))

    def add(self, value: GraphNode) -> None:
        """Add an edge, unless it is there."""
        self._link(self._checked([value]))

    def update(self, *others: GraphNode | Iterable[GraphNode]) -> None:
        """Add edges to these nodes, or to the nodes in these collections."""
        groups = (other if isinstance(other, Iterable) else [other] for other in others)
        self._link(self._checked(node for group in groups for node in group))

    def discard(self, value: object) -> None:
        """Remove an edge, if it is there."""
        self._node._raw()
        self._unlink([node._raw() for node in self if node == value])

    def clear(self) -> None:
        """Remove every edge."""
        self._unlink(self._addresses())

    def __repr__(self) -> str:
        return "{" + ", ".join(map(repr, self)) + "}"
