"""Checks the arguments for each kind of node, and turns them into the driver's parameters.

Adding a node, updating it and updating it in an executable graph all take the same `Work`.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cuda.core._context import device_ordinal
from cuda.core._event import Event
from cuda.core._handle import Handle
from cuda.core._kernel import Kernel
from cuda.core._kernel_attributes import CLUSTER_POLICIES
from cuda.core._launch.config import LaunchConfig
from cuda.core._launch.host import HostCall
from cuda.core._memory.buffer import Buffer, anchor, as_pattern, extent_of
from cuda.core._memory.places import DEVICE, HOST, MANAGED, PINNED, READ_WRITE, Place, access_list
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import LimitError, as_address, as_member, as_whole, expect
from cuda.core._utils.cuda_utils import UnsupportedError
from cuda.core._utils.features import require_cuda
from cuda.core.graph._condition import GraphCondition
from cuda.core.graph._native import Arguments, share_event
from cuda.core.typing import GraphConditionalType, GraphMemoryType

_MAX_BRANCHES = 65_536


class Attribute(NamedTuple):
    """A field of LaunchConfig that a kernel node holds apart from its parameters."""

    id: str  # After CU_LAUNCH_ATTRIBUTE_.
    member: str  # Of CUkernelNodeAttrValue.
    unset: object
    encode: Callable[[Any], Any] = int


def _cluster_policy(name: str) -> Any:
    return cu.CUclusterSchedulingPolicy(CLUSTER_POLICIES.index(name))


ATTRIBUTES = {
    "priority": Attribute("PRIORITY", "priority", 0),
    "shared_memory_carveout": Attribute(
        "PREFERRED_SHARED_MEMORY_CARVEOUT", "sharedMemCarveout", None
    ),
    "cluster_scheduling_policy_preference": Attribute(
        "CLUSTER_SCHEDULING_POLICY_PREFERENCE",
        "clusterSchedulingPolicyPreference",
        None,
        _cluster_policy,
    ),
}


@dataclass
class Work:
    """What one node does."""

    params: Any  # A CUgraphNodeParams.
    held: dict[str, Any] = field(default_factory=dict)  # Must live while the node can run.
    known: dict[str, Any] = field(default_factory=dict)  # What the driver cannot tell us later.
    attributes: dict[str, Any] = field(default_factory=dict)  # By the names in ATTRIBUTES.
    scratch: object = None  # What `params` points into.


class Operand(NamedTuple):
    """Memory that a node reads or writes."""

    address: int
    size: int | None = None  # None for a raw address.
    owner: object = None

    def check_holds(self, size: int, what: str) -> None:
        if self.size is not None and size > self.size:
            raise LimitError(f"the node would reach {size} bytes of {what}, which has {self.size}")


def operand(memory: Any, owner: object, what: str) -> Operand:
    """Read a Buffer, a host array, or an address and its owner."""
    if hasattr(memory, "__int__") and getattr(memory, "shape", ()) == ():
        anchored = anchor(owner) if isinstance(owner, Buffer) else owner
        return Operand(as_address(memory, what), None, anchored)
    found = Operand(*extent_of(memory, what, what == "dst"))
    if owner is not None:
        raise ValueError(f"{what}_owner is for a raw address: a {type(memory).__name__} needs none")
    return found


def _size(value: object, what: str) -> int:
    return as_whole(value, what, 0, sys.maxsize)


def _params(kind: str) -> Any:
    params = cu.CUgraphNodeParams()
    params.type = getattr(cu.CUgraphNodeType, f"CU_GRAPH_NODE_TYPE_{kind}")
    return params


def attribute_id(name: str) -> Any:
    return getattr(cu.CUkernelNodeAttrID, f"CU_LAUNCH_ATTRIBUTE_{name}")


def set_attributes(node: int, attributes: dict[str, Any]) -> None:
    for name, given in attributes.items():
        attribute, value = ATTRIBUTES[name], cu.CUkernelNodeAttrValue()
        setattr(value, attribute.member, attribute.encode(given))
        cu.cuGraphKernelNodeSetAttribute(node, attribute_id(attribute.id), value)


def has_attribute(node: int, name: str, given: object) -> bool:
    attribute = ATTRIBUTES[name]
    value = cu.cuGraphKernelNodeGetAttribute(node, attribute_id(attribute.id))
    return getattr(value, attribute.member) == attribute.encode(given)


def refuse_grouped_launch() -> None:
    raise NotImplementedError(
        "clustered or cooperative graph kernel nodes cannot be added or updated one by one: "
        "capture the launch with a GraphBuilder, and change it with Graph.update()"
    )


def empty() -> Work:
    return Work(_params("EMPTY"))


def kernel_shape(config: LaunchConfig) -> Work:
    """Return a kernel node's work, still without a kernel or arguments."""
    if expect(config, LaunchConfig, "config").cluster is not None or config.is_cooperative:
        refuse_grouped_launch()
    work = Work(_params("KERNEL"))
    launch = work.params.kernel
    launch.gridDimX, launch.gridDimY, launch.gridDimZ = config.grid
    launch.blockDimX, launch.blockDimY, launch.blockDimZ = config.block
    launch.sharedMemBytes = config.shmem_size
    for name, attribute in ATTRIBUTES.items():
        if getattr(config, name) != attribute.unset:
            work.attributes[name] = getattr(config, name)
    return work


def kernel(context: Handle, config: LaunchConfig, kernel: Kernel, args: Iterable[object]) -> Work:
    work, args = kernel_shape(config), tuple(args)
    work.scratch = packed = Arguments(expect(kernel, Kernel, "kernel"), args, context)
    work.params.kernel.kern = kernel._prepare(context.device, config.shmem_size)
    work.params.kernel.ctx = context.raw
    work.params.kernel.kernelParams = packed.address
    work.held = {"context": context, "kernel": kernel, "args": (args, packed.held)}
    return work


def memcpy(context: Handle, dst: Operand, src: Operand, size: int) -> Work:
    size = _size(size, "size")
    dst.check_holds(size, "dst")
    src.check_holds(size, "src")
    params = _params("MEMCPY")
    params.memcpy.copyCtx = context.raw
    copy = params.memcpy.copyParams
    copy.dstMemoryType = copy.srcMemoryType = cu.CUmemorytype.CU_MEMORYTYPE_UNIFIED
    copy.dstDevice, copy.srcDevice = dst.address, src.address
    copy.WidthInBytes, copy.Height, copy.Depth = size, 1, 1
    return Work(params, {"context": context, "dst": dst, "src": src})


def memset(context: Handle, dst: Operand, value: Any, width: int, height: int, pitch: int) -> Work:
    pattern, params = as_pattern(value), _params("MEMSET")
    fill = params.memset
    fill.dst, fill.ctx = dst.address, context.raw
    fill.value, fill.elementSize = int.from_bytes(pattern, sys.byteorder), len(pattern)
    fill.width, fill.height = _size(width, "width"), _size(height, "height")
    fill.pitch = _size(pitch, "pitch")
    dst.check_holds((fill.height - 1) * fill.pitch + fill.width * len(pattern), "dst")
    return Work(params, {"context": context, "dst": dst})


def callback(fn: Callable[..., object], user_data: Any) -> Work:
    call, params = HostCall(fn, user_data), _params("HOST")
    params.host.fn, params.host.userData = call.function, call.argument
    return Work(params, {"call": call})


def record(event: Event) -> Work:
    event, params = share_event(event), _params("EVENT_RECORD")
    params.eventRecord.event = event.handle
    return Work(params, {"event": event})


def wait(event: Event) -> Work:
    event, params = share_event(event), _params("WAIT_EVENT")
    params.eventWait.event = event.handle
    return Work(params, {"event": event})


def child(graph: int) -> Work:
    params = _params("GRAPH")
    params.graph.graph = graph
    return Work(params)


def allocation(
    size: int, device: int, memory_type: str | None, peer_access: Iterable[Any] | None
) -> Work:
    kind = as_member(
        GraphMemoryType, "device" if memory_type is None else memory_type, "memory_type"
    )
    peers = tuple(dict.fromkeys(map(device_ordinal, () if peer_access is None else peer_access)))
    if kind != GraphMemoryType.DEVICE:
        require_cuda((13, 0), f"a graph's allocation of {kind} memory")
    params = _params("MEM_ALLOC")
    pool = params.alloc.poolProps
    pool.allocType = cu.CUmemAllocationType(MANAGED if kind == GraphMemoryType.MANAGED else PINNED)
    place = Place(HOST) if kind == GraphMemoryType.HOST else Place(DEVICE, device)
    place.struct(pool.location)
    params.alloc.bytesize = _size(size, "size")
    if peers:
        grants = {Place(DEVICE, peer): READ_WRITE for peer in peers}
        params.alloc.accessDescs, params.alloc.accessDescCount = access_list(grants)
    return Work(params, known={"device_id": device, "memory_type": kind, "peer_access": peers})


def free(dptr: int) -> Work:
    params = _params("MEM_FREE")
    params.free.dptr = as_address(dptr, "dptr")
    return Work(params)


def conditional(condition: GraphCondition, kind: GraphConditionalType, count: int) -> Work:
    context = expect(condition, GraphCondition, "condition")._context
    params = _params("CONDITIONAL")
    params.conditional.handle, params.conditional.ctx = condition.handle, context.raw
    params.conditional.type = getattr(
        cu.CUgraphConditionalNodeType, f"CU_GRAPH_COND_TYPE_{kind.name}"
    )
    params.conditional.size = as_whole(count, "count", 0, _MAX_BRANCHES)
    if count == 0:
        raise UnsupportedError("count must be at least 1: a switch needs a branch")
    if count > 1 or kind == GraphConditionalType.SWITCH:
        require_cuda((12, 8), "a switch, or an if with an else,")
    return Work(params, {"context": context}, {"condition": condition, "cond_type": kind})
