"""The methods that add a node, which a definition and a node share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NoReturn

from cuda.core._context import device_ordinal
from cuda.core._event import Event
from cuda.core._kernel import Kernel
from cuda.core._launch.config import LaunchConfig
from cuda.core._launch.diagnosis import launch_error
from cuda.core._memory.buffer import Buffer
from cuda.core._utils.bindings import cu
from cuda.core._utils.cuda_utils import CUDAError, UnsupportedError
from cuda.core.graph import _work
from cuda.core.graph._bases import InGraph, NodeBase, whole_graph
from cuda.core.graph._condition import GraphCondition
from cuda.core.typing import GraphConditionalType, GraphMemoryType

if TYPE_CHECKING:
    from cuda.core._device import Device
    from cuda.core.graph import _node_kinds as kinds
    from cuda.core.graph._definition import GraphDefinition
    from cuda.core.graph._node import GraphNode


class Extensible(InGraph):
    """Adds nodes to a graph: with no predecessor on a definition, and after itself on a node."""

    def _sources(self) -> list[int]:
        """Check that this is still valid, and return the predecessors of a new node."""
        raise NotImplementedError

    def _add(self, work: _work.Work) -> Any:
        return self._wrap(self._level.add(work, self._sources()))

    def _sibling(self, node: GraphNode) -> int:
        """Return the address of a valid node of the same graph."""
        if not isinstance(node, NodeBase):
            raise TypeError(f"expected a GraphNode, got {type(node).__name__}")
        raw = node._raw()
        if node._level is not self._level:
            raise UnsupportedError(f"{node!r} belongs to another graph, and edges stay within one")
        return raw

    def join(self, *nodes: GraphNode) -> kinds.EmptyNode:
        """Add an empty node that also follows each of `nodes`."""
        sources = dict.fromkeys([*self._sources(), *map(self._sibling, nodes)])
        return self._wrap(self._level.add(_work.empty(), list(sources)))

    def launch(self, config: LaunchConfig, kernel: Kernel, *args: object) -> kinds.KernelNode:
        """Add a kernel. The arguments are those of `launch`, and the graph keeps them alive.

        A launch that has a cluster or is cooperative must be captured instead.
        """
        sources, context = self._sources(), self._level.work_context()
        work = _work.kernel(context, config, kernel, args)
        edges = _early_start(sources) if config.programmatic_stream_serialization else None
        try:
            return self._wrap(self._level.add(work, sources, edges))
        except CUDAError as error:
            shape = config.grid, config.block, (0, 0, 0), config.shmem_size
            raise launch_error(error.status, kernel, context, *shape) from None

    def memcpy(
        self,
        dst: Buffer | int,
        src: Buffer | int,
        size: int,
        *,
        dst_owner: object = None,
        src_owner: object = None,
    ) -> kinds.MemcpyNode:
        """Add a copy of `size` bytes.

        Each side is a Buffer or a host array, which the graph keeps alive, or an address. For an
        address, the graph keeps `dst_owner` or `src_owner`.
        """
        sides = _work.operand(dst, dst_owner, "dst"), _work.operand(src, src_owner, "src")
        return self._add(_work.memcpy(self._level.work_context(), *sides, size))

    def memset(
        self,
        dst: Buffer | int,
        value: Any,
        width: int,
        height: int = 1,
        pitch: int = 0,
        *,
        dst_owner: object = None,
    ) -> kinds.MemsetNode:
        """Add a fill of `height` rows, `pitch` bytes apart, of `width` elements each.

        `value` is one element, as for `Buffer.fill`. `dst` and `dst_owner` are as for `memcpy`.
        """
        target = _work.operand(dst, dst_owner, "dst")
        context = self._level.work_context()
        return self._add(_work.memset(context, target, value, width, height, pitch))

    def allocate(
        self,
        size: int,
        *,
        device: Device | int | None = None,
        memory_type: GraphMemoryType | str = GraphMemoryType.DEVICE,
        peer_access: Iterable[Device | int] | None = None,
    ) -> kinds.AllocNode:
        """Add an allocation, by default on the current device. Later nodes can use its ``dptr``.

        The devices in `peer_access` can read and write it too.
        """
        return self._add(_work.allocation(size, device_ordinal(device), memory_type, peer_access))

    def deallocate(self, dptr: int) -> kinds.FreeNode:
        """Add the release of what an allocation node allocated."""
        return self._add(_work.free(dptr))

    def callback(
        self, fn: Callable[..., object], *, user_data: Any = None
    ) -> kinds.HostCallbackNode:
        """Add a host function. The arguments are those of `host_launch`."""
        return self._add(_work.callback(fn, user_data))

    def record(self, event: Event) -> kinds.EventRecordNode:
        """Add a node that records `event`."""
        return self._add(_work.record(event))

    def wait(self, event: Event) -> kinds.EventWaitNode:
        """Add a node that waits for `event`."""
        return self._add(_work.wait(event))

    def embed(self, child: GraphDefinition) -> kinds.ChildGraphNode:
        """Add a copy of `child`, which may have no allocation, free or conditional node."""
        sources, source = self._sources(), whole_graph(child)
        if source.encloses(self._level):
            raise UnsupportedError("a graph cannot be embedded in itself")
        slot = self._level.add(_work.child(source.raw), sources)
        self._level.note_clone(slot, source)
        return self._wrap(slot)

    def if_then(self, condition: GraphCondition) -> kinds.IfNode:
        """Add a node whose ``then`` graph runs if `condition` is not zero."""
        return self._add(_work.conditional(condition, GraphConditionalType.IF, 1))

    def if_else(self, condition: GraphCondition) -> kinds.IfElseNode:
        """Add a node that runs its ``then`` graph if `condition` is not zero, or its ``else_``."""
        return self._add(_work.conditional(condition, GraphConditionalType.IF, 2))

    def while_loop(self, condition: GraphCondition) -> kinds.WhileNode:
        """Add a node whose ``body`` graph repeats while `condition` is not zero."""
        return self._add(_work.conditional(condition, GraphConditionalType.WHILE, 1))

    def switch(self, condition: GraphCondition, count: int) -> kinds.SwitchNode:
        """Add a node with `count` ``branches``. The one that `condition` indexes runs, if any."""
        return self._add(_work.conditional(condition, GraphConditionalType.SWITCH, count))

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")


def _early_start(sources: list[int]) -> list[Any]:
    """Return the edges by which a kernel may start once the kernel before it signals."""
    edges = [cu.CUgraphEdgeData() for _ in sources]
    for source, edge in zip(sources, edges, strict=True):
        if cu.cuGraphNodeGetType(source) == cu.CUgraphNodeType.CU_GRAPH_NODE_TYPE_KERNEL:
            edge.type = int(cu.CUgraphDependencyType.CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC)
            edge.from_port = cu.CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC
    return edges
