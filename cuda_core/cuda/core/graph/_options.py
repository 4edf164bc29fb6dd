"""The options for making a graph executable, and for drawing it."""

from __future__ import annotations

from dataclasses import dataclass, fields

from cuda.core._utils.bindings import cu
from cuda.core._utils.pickling import Options
from cuda.core.typing import IsStreamType


@dataclass
class GraphCompleteOptions(Options):
    """How to turn a builder or a definition into a `Graph`.

    Attributes:
        auto_free_on_launch: Each launch first frees what the last one allocated and left.
        upload_stream: Upload the graph on this stream, so that its first launch is quick.
        device_launch: Kernels may launch the graph. Excludes `auto_free_on_launch`.
        use_node_priority: Kernels run at their own priorities, not at the launch stream's.
    """

    auto_free_on_launch: bool = False
    upload_stream: IsStreamType | None = None
    device_launch: bool = False
    use_node_priority: bool = False

    def _to_flags(self) -> int:
        chosen = {
            "AUTO_FREE_ON_LAUNCH": self.auto_free_on_launch,
            "UPLOAD": self.upload_stream is not None,
            "DEVICE_LAUNCH": self.device_launch,
            "USE_NODE_PRIORITY": self.use_node_priority,
        }
        flags = cu.CUgraphInstantiate_flags
        names = [f"CUDA_GRAPH_INSTANTIATE_FLAG_{name}" for name in chosen if chosen[name]]
        return sum(getattr(flags, name) for name in names)


@dataclass
class GraphDebugPrintOptions(Options):
    """What ``debug_dot_print`` adds to its drawing. `verbose` stands for all the others.

    Each field is the ``CUgraphDebugDot_flags`` member of the same name.
    """

    verbose: bool = False
    runtime_types: bool = False
    kernel_node_params: bool = False
    memcpy_node_params: bool = False
    memset_node_params: bool = False
    host_node_params: bool = False
    event_node_params: bool = False
    ext_semas_signal_node_params: bool = False
    ext_semas_wait_node_params: bool = False
    kernel_node_attributes: bool = False
    handles: bool = False
    mem_alloc_node_params: bool = False
    mem_free_node_params: bool = False
    batch_mem_op_node_params: bool = False
    extra_topo_info: bool = False
    conditional_node_params: bool = False

    def _to_flags(self) -> int:
        return sum(
            getattr(cu.CUgraphDebugDot_flags, f"CU_GRAPH_DEBUG_DOT_FLAGS_{field.name.upper()}")
            for field in fields(GraphDebugPrintOptions)
            if getattr(self, field.name)
        )
