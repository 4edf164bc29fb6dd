"""The parts of graphs that are hot, or that cuda-bindings' Python functions cannot do."""

from cuda.bindings.cydriver cimport (
    CUDA_MEM_ALLOC_NODE_PARAMS,
    CUgraph,
    CUgraphEdgeData,
    CUgraphExec,
    CUgraphExecUpdateResultInfo,
    CUgraphNode,
    CUresult,
)
from libc.stdint cimport uintptr_t

from cuda.core._event cimport Event
from cuda.core._handle cimport Handle, opened
from cuda.core._kernel cimport Kernel
from cuda.core._launch.arguments cimport Packed, held_by, pack, release
from cuda.core._stream cimport raw_stream, stream_handle, wrap_stream
from cuda.core._utils cimport driver as drv
from cuda.core._utils.cpython cimport items_of

from cuda.core.typing import IsStreamType


cdef class Executable:
    """The C half of `Graph`."""

    cdef public Handle _h
    cdef public object _after_launch  # None, or called with the stream after the next launch.

    def launch(self, stream: IsStreamType) -> None:
        """Queue one run of the graph on `stream`. Runs of one Graph never overlap."""
        cdef Handle graph = opened(self._h, "Graph"), queue = stream_handle(stream)
        cdef CUresult status
        drv.start()
        with nogil:
            status = drv.cuGraphLaunch(<CUgraphExec>graph.raw, raw_stream(queue))
        drv.check(status)
        if self._after_launch is not None:
            after, self._after_launch = self._after_launch, None
            after(wrap_stream(queue))


cdef class Arguments:
    """A kernel's checked and packed arguments. `held` keeps their memory valid."""

    cdef Packed packed
    cdef readonly list held

    def __init__(
        self,
        Kernel kernel not None: Kernel,
        tuple args not None: tuple[object, ...],
        Handle context not None: Handle,
    ) -> None:
        pack(&self.packed, kernel, items_of(args), len(args), context, None)
        self.held = held_by(&self.packed)

    def __dealloc__(self):
        release(&self.packed)

    @property
    def address(self) -> int:
        """The array of pointers, as ``kernelParams`` takes it."""
        return <uintptr_t>self.packed.pointers


def update_executable(uintptr_t executable: int, uintptr_t graph: int) -> tuple[int, int]:
    """Return the status and the ``CUgraphExecUpdateResult``, which the bindings drop on failure."""
    cdef CUgraphExecUpdateResultInfo info
    cdef CUresult status
    with nogil:
        status = drv.cuGraphExecUpdate(<CUgraphExec>executable, <CUgraph>graph, &info)
    if status != CUresult.CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE:
        drv.check(status)
    return <int>status, <int>info.result


def incoming_edges(uintptr_t node: int) -> dict[int, bytes]:
    """Map each predecessor to its ``CUgraphEdgeData``, which the bindings free too early."""
    cdef size_t index, count = 0, width = sizeof(CUgraphEdgeData)
    drv.check(drv.cuGraphNodeGetDependencies(<CUgraphNode>node, NULL, NULL, &count))
    cdef bytearray nodes = bytearray(count * sizeof(CUgraphNode)), edges = bytearray(count * width)
    cdef CUgraphNode* sources = <CUgraphNode*><char*>nodes
    cdef CUgraphEdgeData* data = <CUgraphEdgeData*><char*>edges
    if count:
        drv.check(drv.cuGraphNodeGetDependencies(<CUgraphNode>node, sources, data, &count))
    return {
        <uintptr_t>sources[index]: bytes(edges[index * width : (index + 1) * width])
        for index in range(count)
    }


def allocation_peers(uintptr_t address: int) -> tuple[int, ...]:
    """Return the devices in a ``CUDA_MEM_ALLOC_NODE_PARAMS``, which the bindings show as empty."""
    cdef CUDA_MEM_ALLOC_NODE_PARAMS* params = <CUDA_MEM_ALLOC_NODE_PARAMS*>address
    cdef size_t index
    # Each entry starts with a CUmemLocation: a type, then an id that newer headers put in a union.
    return tuple([(<int*>&params.accessDescs[index])[1] for index in range(params.accessDescCount)])


def share_event(Event event not None: Event) -> Event:
    """Return a second Event for the same native one, which closing the first leaves open."""
    cdef Event twin = Event.__new__(Event)
    twin._h, twin._flags = opened(event._h, "Event"), event._flags
    return twin


def borrow_event(Handle handle not None: Handle) -> Event:
    """Wrap an event that another library put in a graph."""
    cdef Event event = Event.__new__(Event)
    event._h = handle
    return event
