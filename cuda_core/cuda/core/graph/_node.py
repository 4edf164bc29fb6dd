"""GraphNode: what every kind of node has."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar, Generic, Self, TypeVar, overload

from cuda.core._utils.bindings import cu
from cuda.core._utils.features import require_cuda
from cuda.core.graph._adjacency_set_proxy import AdjacencySetProxy
from cuda.core.graph._bases import NodeBase
from cuda.core.graph._definition import GraphDefinition
from cuda.core.graph._extend import Extensible
from cuda.core.graph._work import Work

T = TypeVar("T")


class Parameter(property, Generic[T]):
    """A read-only attribute that comes from the node's `_read`."""

    def __init__(self, doc: str) -> None:
        super().__init__(lambda node: node._parameters()[self.name])
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, node: None, owner: type | None = None, /) -> Self: ...
    @overload
    def __get__(self, node: object, owner: type | None = None, /) -> T: ...
    def __get__(self, node: object, owner: type | None = None, /) -> Any:
        return super().__get__(node, owner)


class GraphNode(Extensible, NodeBase):
    """A node of a `GraphDefinition`. Its methods add nodes that run after it."""

    _last_read: dict[str, Any] | None = None
    _SHOWN: ClassVar[dict[str, str]] = {}  # The attributes in the repr, and their formats.

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("a GraphNode cannot be made directly: use a GraphDefinition's methods")

    def _sources(self) -> list[int]:
        return [self._raw()]

    def _read(self, raw: int) -> dict[str, Any]:
        """Ask the driver for the node's parameters."""
        return {}

    def _parameters(self) -> dict[str, Any]:
        """Return the parameters; for a node that is gone, the last ones that it was seen with."""
        if self.is_valid or self._last_read is None:
            self._last_read = {**self._read(self._raw()), **self._slot.known}
        return self._last_read

    def _update(self, work: Work) -> None:
        self._raw()
        self._level.update(self._slot, work)

    def destroy(self) -> None:
        """Remove the node and its edges, and let go of its operands. A second call does nothing."""
        if self.is_valid:
            self._tree.check_finished(self._level)
            self._parameters()
            self._level.remove(self._slot)

    @property
    def is_valid(self) -> bool:
        """Whether the node, and its graph, still exist."""
        return self._slot.is_valid and self._tree.is_usable(self._level)

    @property
    def graph(self) -> GraphDefinition:
        """The graph that the node is in."""
        return GraphDefinition._view(self._tree, self._level)

    @property
    def handle(self) -> Any:
        """The ``CUgraphNode``; None once the node is not valid."""
        return cu.CUgraphNode(self._slot.raw) if self.is_valid else None

    @property
    def type(self) -> Any:
        """The ``CUgraphNodeType``; None once the node is not valid."""
        return cu.cuGraphNodeGetType(self._slot.raw) if self.is_valid else None

    @property
    def local_id(self) -> int:
        """The node's number within its graph. Needs CUDA 13.1."""
        raw = self._raw()
        require_cuda((13, 1), "GraphNode.local_id")
        return cu.cuGraphNodeGetLocalId(raw)

    @property
    def tools_id(self) -> int:
        """The number by which profilers know the node. Needs CUDA 13.1."""
        raw = self._raw()
        require_cuda((13, 1), "GraphNode.tools_id")
        return cu.cuGraphNodeGetToolsId(raw)

    @property
    def pred(self) -> AdjacencySetProxy:
        """The nodes that this one follows, as a set whose changes edit the graph."""
        return AdjacencySetProxy(self, False)

    @pred.setter
    def pred(self, nodes: Iterable[GraphNode]) -> None:
        self.pred._replace(nodes)

    @property
    def succ(self) -> AdjacencySetProxy:
        """The nodes that follow this one, as a set whose changes edit the graph."""
        return AdjacencySetProxy(self, True)

    @succ.setter
    def succ(self, nodes: Iterable[GraphNode]) -> None:
        self.succ._replace(nodes)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GraphNode):
            return NotImplemented
        return self._slot is other._slot

    def __hash__(self) -> int:
        return hash(self._slot)

    def __repr__(self) -> str:
        kind = self.__class__.__name__
        if not self.is_valid:
            return f"<{kind} destroyed>"
        shown = "".join(f" {name}={getattr(self, name):{how}}" for name, how in self._SHOWN.items())
        return f"<{kind} handle={self._slot.raw:#x}{shown}>"
