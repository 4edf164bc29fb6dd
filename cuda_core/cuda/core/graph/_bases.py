"""The bases of the public classes, by which they know each other without importing each other."""

from __future__ import annotations

import weakref
from typing import Any, ClassVar

from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import UNSET
from cuda.core.graph._tree import GraphError, Level, Slot, Tree
from cuda.core.typing import GraphConditionalType


class GraphSource:
    """What a `Graph` can be updated from: a builder or a definition."""

    def _whole(self) -> Level:
        """Return the graph, or raise if it has not finished building."""
        raise NotImplementedError


class InGraph:
    """A view of one level of a tree, or of a node in it."""

    _tree: Tree = UNSET
    _level: Level = UNSET

    def _wrap(self, slot: Slot) -> Any:
        """Return the one object that stands for a node of this level."""
        node = None if slot.node is None else slot.node()
        if node is None:
            kind = NODE_CLASSES.get(_kind_of(slot)) or NODE_CLASSES["OTHER"]
            node = kind.__new__(kind)
            node._tree, node._level, node._slot = self._tree, self._level, slot
            slot.node = weakref.ref(node)
        return node


class DefinitionBase(InGraph, GraphSource):
    """The state of a `GraphDefinition`."""

    def _valid(self) -> Level:
        self._tree.check(self._level)
        return self._level

    def _whole(self) -> Level:
        self._tree.check_finished(self._level)
        return self._level


class NodeBase(InGraph):
    """The state of a `GraphNode`."""

    _slot: Slot = UNSET
    _EXECUTABLE: ClassVar[type[Any] | None] = None  # The class of ``graph[node]``.

    def _raw(self) -> int:
        self._tree.check(self._level)
        if not self._slot.is_valid:
            raise GraphError("this GraphNode has been destroyed")
        return self._slot.raw


# By `_kind_of`. _node_kinds.py fills it in, which the package's __init__ imports before any use.
NODE_CLASSES: dict[str, type[NodeBase]] = {}


def _kind_of(slot: Slot) -> str:
    """Return the name of a node's CUgraphNodeType, or of its kind of conditional."""
    conditional = slot.known.get("cond_type")
    if conditional is None:
        return cu.cuGraphNodeGetType(slot.raw).name.removeprefix("CU_GRAPH_NODE_TYPE_")
    if conditional == GraphConditionalType.IF and len(slot.inner) == 2:
        return "IF_ELSE"
    return conditional.name


def whole_graph(child: object) -> Level:
    """Return the graph of a `child` argument, which is about to be copied."""
    if not isinstance(child, DefinitionBase):
        raise TypeError(f"child must be of type GraphDefinition, got {type(child).__name__}")
    return child._whole()
