# Written by tools/make_stubs.py. Do not edit.
"""The parts of graphs that are hot, or that cuda-bindings' Python functions cannot do."""

from typing import Any, Final

from cuda.core._event import Event
from cuda.core._handle import Handle
from cuda.core._kernel import Kernel
from cuda.core.typing import IsStreamType

class Executable:
    """The C half of `Graph`."""

    _h: Handle
    _after_launch: object

    def launch(self, stream: IsStreamType) -> None:
        """Queue one run of the graph on `stream`. Runs of one Graph never overlap."""

class Arguments:
    """A kernel's checked and packed arguments. `held` keeps their memory valid."""

    held: Final[list[Any]]

    def __init__(self, kernel: Kernel, args: tuple[object, ...], context: Handle) -> None: ...
    @property
    def address(self) -> int:
        """The array of pointers, as ``kernelParams`` takes it."""

def update_executable(executable: int, graph: int) -> tuple[int, int]:
    """Return the status and the ``CUgraphExecUpdateResult``, which the bindings drop on failure."""

def incoming_edges(node: int) -> dict[int, bytes]:
    """Map each predecessor to its ``CUgraphEdgeData``, which the bindings free too early."""

def allocation_peers(address: int) -> tuple[int, ...]:
    """Return the devices in a ``CUDA_MEM_ALLOC_NODE_PARAMS``, which the bindings show as empty."""

def share_event(event: Event) -> Event:
    """Return a second Event for the same native one, which closing the first leaves open."""

def borrow_event(handle: Handle) -> Event:
    """Wrap an event that another library put in a graph."""
