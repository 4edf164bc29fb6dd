"""The kinds of node: how each one's parameters are read and changed."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from cuda.core._event import Event
from cuda.core._handle import Handle
from cuda.core._kernel import Kernel
from cuda.core._launch.config import LaunchConfig
from cuda.core._launch.host import python_callable
from cuda.core._memory.buffer import Buffer
from cuda.core._memory.places import MANAGED
from cuda.core._utils.bindings import cu
from cuda.core.graph import _executable_nodes as executable
from cuda.core.graph import _work
from cuda.core.graph._bases import NODE_CLASSES, whole_graph
from cuda.core.graph._condition import GraphCondition
from cuda.core.graph._definition import GraphDefinition
from cuda.core.graph._native import allocation_peers, borrow_event, share_event
from cuda.core.graph._node import GraphNode, Parameter
from cuda.core.graph._tree import GraphError
from cuda.core.typing import GraphConditionalType, GraphMemoryType

Dims = tuple[int, int, int]


def _or(given: Any, current: Any) -> Any:
    return current if given is None else given


class EmptyNode(GraphNode):
    """A node that only orders others."""


class KernelNode(GraphNode):
    """A kernel launch."""

    grid = Parameter[Dims]("The blocks of the grid.")
    block = Parameter[Dims]("The threads of a block.")
    shmem_size = Parameter[int]("Dynamic shared memory for each block, in bytes.")
    _SHOWN: ClassVar = {"grid": "", "block": ""}
    _EXECUTABLE = executable.ExecutableKernelNode

    def _read(self, raw: int) -> dict[str, Any]:
        params = cu.cuGraphKernelNodeGetParams(raw)
        return {
            "grid": (params.gridDimX, params.gridDimY, params.gridDimZ),
            "block": (params.blockDimX, params.blockDimY, params.blockDimZ),
            "shmem_size": params.sharedMemBytes,
        }

    @property
    def config(self) -> LaunchConfig:
        """The launch's shape. A captured cluster is not shown, and `grid` counts blocks."""
        return LaunchConfig(**self._parameters())

    @property
    def kernel(self) -> Kernel:
        """The kernel."""
        raw = self._raw()
        if "kernel" in self._slot.held:
            return self._slot.held["kernel"]
        if address := int(cu.cuGraphKernelNodeGetParams(raw).kern):
            return Kernel.from_handle(address, self._tree)  # type: ignore[arg-type]
        raise GraphError("another library captured this launch by a CUfunction, not a Kernel")

    def _check_plain(self) -> None:
        raw, read = self._raw(), cu.cuGraphKernelNodeGetAttribute
        cluster = read(raw, _work.attribute_id("CLUSTER_DIMENSION"))
        blocks = math.prod((cluster.clusterDim.x, cluster.clusterDim.y, cluster.clusterDim.z))
        if blocks > 1 or read(raw, _work.attribute_id("COOPERATIVE")).cooperative:
            _work.refuse_grouped_launch()

    def _launch(self, config: LaunchConfig, kernel: Kernel, args: Iterable[object]) -> _work.Work:
        """Return the work of another launch in this node's context."""
        self._check_plain()
        work = _work.kernel(self._level.context_of(self._slot), config, kernel, args)
        if context := int(cu.cuGraphKernelNodeGetParams(self._raw()).ctx):
            work.params.kernel.ctx = context  # A capture can span contexts.
        return work

    def _reshaped(self, config: LaunchConfig) -> _work.Work:
        self._check_plain()
        work, current = _work.kernel_shape(config), cu.cuGraphKernelNodeGetParams(self._raw())
        if int(current.kern):
            self.kernel._prepare(self._level.context_of(self._slot).device, config.shmem_size)
        for name in ("func", "kern", "ctx", "kernelParams", "extra"):
            setattr(work.params.kernel, name, int(getattr(current, name)))
        return work

    def update(
        self,
        *,
        config: LaunchConfig | None = None,
        kernel: Kernel | None = None,
        args: Iterable[object] | None = None,
    ) -> None:
        """Change what is given, and keep the rest. A new `kernel` needs `args`, even if empty."""
        self._raw()
        config = _or(config, self.config)
        if args is not None:
            self._update(self._launch(config, self.kernel if kernel is None else kernel, args))
        elif kernel is None:
            self._update(self._reshaped(config))
        else:
            raise ValueError("changing the kernel requires args: pass args=() if it takes none")


class _MemoryNode(GraphNode):
    def _operand(self, role: str, given: Any, owner: object, current: int) -> _work.Operand:
        """Return a new operand, or if none is given the one that the node has."""
        if given is not None:
            return _work.operand(given, owner, role)
        if owner is not None:
            raise ValueError(f"{role}_owner requires {role}, the address that it owns")
        held = self._slot.held.get(role)
        return held if held and held.address == current else _work.Operand(current)


class MemcpyNode(_MemoryNode):
    """A copy."""

    dst = Parameter[int]("The address that is written.")
    src = Parameter[int]("The address that is read.")
    size = Parameter[int]("The number of bytes.")
    _SHOWN: ClassVar = {"dst": "#x", "src": "#x", "size": ""}
    _EXECUTABLE = executable.ExecutableMemcpyNode

    def _read(self, raw: int) -> dict[str, Any]:
        copy, host = cu.cuGraphMemcpyNodeGetParams(raw), cu.CUmemorytype.CU_MEMORYTYPE_HOST
        return {
            "dst": int(copy.dstHost if copy.dstMemoryType == host else copy.dstDevice),
            "src": int(copy.srcHost if copy.srcMemoryType == host else copy.srcDevice),
            "size": copy.WidthInBytes * max(copy.Height, 1) * max(copy.Depth, 1),
        }

    def _check_plain(self) -> None:
        copy = cu.cuGraphMemcpyNodeGetParams(self._raw())
        offsets = ("srcXInBytes", "srcY", "srcZ", "dstXInBytes", "dstY", "dstZ")
        if (
            max(copy.Height, copy.Depth) > 1
            or any(getattr(copy, name) for name in offsets)
            or cu.CUmemorytype.CU_MEMORYTYPE_ARRAY in (copy.srcMemoryType, copy.dstMemoryType)
        ):
            raise NotImplementedError(
                "a multidimensional, offset or array copy cannot be updated: capture it again"
            )

    def update(
        self,
        *,
        dst: Buffer | int | None = None,
        src: Buffer | int | None = None,
        size: int | None = None,
        dst_owner: object = None,
        src_owner: object = None,
    ) -> None:
        """Change what is given, and keep the rest. The arguments are those of ``memcpy``."""
        self._check_plain()
        target = self._operand("dst", dst, dst_owner, self.dst)
        source = self._operand("src", src, src_owner, self.src)
        context = self._level.context_of(self._slot)
        self._update(_work.memcpy(context, target, source, _or(size, self.size)))


class MemsetNode(_MemoryNode):
    """A fill."""

    dptr = Parameter[int]("The address that is written.")
    value = Parameter[int]("The bits of one element.")
    element_size = Parameter[int]("The bytes in an element: 1, 2 or 4.")
    width = Parameter[int]("The elements in a row.")
    height = Parameter[int]("The number of rows.")
    pitch = Parameter[int]("The bytes from one row to the next.")
    _SHOWN: ClassVar = {"dptr": "#x", "value": ""}
    _EXECUTABLE = executable.ExecutableMemsetNode

    def _read(self, raw: int) -> dict[str, Any]:
        fill = cu.cuGraphMemsetNodeGetParams(raw)
        return {
            "dptr": int(fill.dst),
            "value": fill.value % 256**fill.elementSize,
            "element_size": fill.elementSize,
            "width": fill.width,
            "height": fill.height,
            "pitch": fill.pitch,
        }

    def update(
        self,
        *,
        dst: Buffer | int | None = None,
        value: Any = None,
        width: int | None = None,
        height: int | None = None,
        pitch: int | None = None,
        dst_owner: object = None,
    ) -> None:
        """Change what is given, and keep the rest. The arguments are those of ``memset``."""
        self._raw()
        work = _work.memset(
            self._level.context_of(self._slot),
            self._operand("dst", dst, dst_owner, self.dptr),
            _or(value, self.value.to_bytes(self.element_size, sys.byteorder)),
            _or(width, self.width),
            _or(height, self.height),
            _or(pitch, self.pitch),
        )
        self._update(work)


class AllocNode(GraphNode):
    """An allocation, whose address is the same in every launch."""

    dptr = Parameter[int]("The address.")
    bytesize = Parameter[int]("The size in bytes.")
    device_id = Parameter[int]("The device that it was made for.")
    memory_type = Parameter[GraphMemoryType]("Where it lives.")
    peer_access = Parameter[tuple[int, ...]]("The other devices that can read and write it.")
    _SHOWN: ClassVar = {"dptr": "#x", "bytesize": ""}

    def _read(self, raw: int) -> dict[str, Any]:
        params = cu.cuGraphMemAllocNodeGetParams(raw)
        pool, device = params.poolProps, params.poolProps.location.id
        if int(pool.allocType) == MANAGED:
            kind = GraphMemoryType.MANAGED
        elif pool.location.type == cu.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE:
            kind = GraphMemoryType.DEVICE
        else:
            kind = GraphMemoryType.HOST
        return {
            "dptr": int(params.dptr),
            "bytesize": params.bytesize,
            "device_id": device,
            "memory_type": kind,
            "peer_access": tuple(p for p in allocation_peers(params.getPtr()) if p != device),
        }


class FreeNode(GraphNode):
    """The release of an allocation."""

    dptr = Parameter[int]("The address.")
    _SHOWN: ClassVar = {"dptr": "#x"}

    def _read(self, raw: int) -> dict[str, Any]:
        return {"dptr": int(cu.cuGraphMemFreeNodeGetParams(raw))}


class HostCallbackNode(GraphNode):
    """A host function. Its `callback` hides the method, so chain with ``join().callback(fn)``."""

    _EXECUTABLE = executable.ExecutableHostCallbackNode

    @property
    def callback(self) -> Callable[[], object] | None:  # type: ignore[override]
        """The Python callable; None for a ctypes function, or once the node is not valid."""
        if not self.is_valid:
            return None
        params = cu.cuGraphHostNodeGetParams(self._raw())
        return python_callable(int(params.fn), params.userData)

    def update(self, fn: Callable[..., object], *, user_data: Any = None) -> None:
        """Replace the function. The arguments are those of `host_launch`."""
        self._update(_work.callback(fn, user_data))


class _EventNode(GraphNode):
    _QUERY: ClassVar[str]

    @property
    def event(self) -> Event:
        """The event."""
        raw = self._raw()
        if "event" in self._slot.held:
            return share_event(self._slot.held["event"])
        address = int(getattr(cu, self._QUERY)(raw))
        return borrow_event(Handle(address, None, self._level.context_of(self._slot), self._tree))


class EventRecordNode(_EventNode):
    """Records an event."""

    _QUERY = "cuGraphEventRecordNodeGetEvent"
    _EXECUTABLE = executable.ExecutableEventRecordNode

    def update(self, event: Event) -> None:
        """Replace the event."""
        self._update(_work.record(event))


class EventWaitNode(_EventNode):
    """Waits for an event."""

    _QUERY = "cuGraphEventWaitNodeGetEvent"
    _EXECUTABLE = executable.ExecutableEventWaitNode

    def update(self, event: Event) -> None:
        """Replace the event."""
        self._update(_work.wait(event))


class ChildGraphNode(GraphNode):
    """Runs a copy of another graph."""

    _EXECUTABLE = executable.ExecutableChildGraphNode

    @property
    def child_graph(self) -> GraphDefinition:
        """The copy. Changes to it change this node."""
        self._raw()
        return GraphDefinition._view(self._tree, self._level.child_of(self._slot))

    def update(self, child: GraphDefinition) -> None:
        """Hold a copy of `child` instead. The old `child_graph` and its nodes become invalid."""
        source = whole_graph(child)
        if child._tree is self._tree:
            raise ValueError("child must be independent of this node's graph, not a part of it")
        self._update(_work.child(source.raw))
        self._level.note_clone(self._slot, source)


class ConditionalNode(GraphNode):
    """Runs the graphs inside it, or not, as a condition says.

    A conditional node that another library added has this class, and shows nothing of itself.
    """

    condition = Parameter[GraphCondition | None]("The variable that steers the node.")
    cond_type = Parameter[GraphConditionalType | None]("The kind of conditional.")

    def _read(self, raw: int) -> dict[str, Any]:
        return {"condition": None, "cond_type": None}

    @property
    def branches(self) -> tuple[GraphDefinition, ...]:
        """The graphs inside the node."""
        return tuple(GraphDefinition._view(self._tree, body) for body in self._slot.inner)


class IfNode(ConditionalNode):
    """Runs one graph if the condition is not zero."""

    @property
    def then(self) -> GraphDefinition:
        """The graph for a condition that is not zero."""
        return self.branches[0]


class IfElseNode(ConditionalNode):
    """Runs one of two graphs."""

    @property
    def then(self) -> GraphDefinition:
        """The graph for a condition that is not zero."""
        return self.branches[0]

    @property
    def else_(self) -> GraphDefinition:
        """The graph for a condition that is zero."""
        return self.branches[1]


class WhileNode(ConditionalNode):
    """Repeats a graph while the condition is not zero."""

    @property
    def body(self) -> GraphDefinition:
        """The graph that repeats."""
        return self.branches[0]


class SwitchNode(ConditionalNode):
    """Runs the branch that the condition indexes, if there is one."""


NODE_CLASSES.update(
    KERNEL=KernelNode,
    MEMCPY=MemcpyNode,
    MEMSET=MemsetNode,
    HOST=HostCallbackNode,
    GRAPH=ChildGraphNode,
    EMPTY=EmptyNode,
    WAIT_EVENT=EventWaitNode,
    EVENT_RECORD=EventRecordNode,
    MEM_ALLOC=AllocNode,
    MEM_FREE=FreeNode,
    CONDITIONAL=ConditionalNode,
    IF=IfNode,
    IF_ELSE=IfElseNode,
    WHILE=WhileNode,
    SWITCH=SwitchNode,
    OTHER=GraphNode,
)
