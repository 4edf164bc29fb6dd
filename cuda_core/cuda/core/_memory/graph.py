"""Memory that a graph allocates each time it runs."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any, SupportsInt, cast
from weakref import WeakValueDictionary

from cuda.core._context import device_ordinal
from cuda.core._handle import Handle, Scope, drain
from cuda.core._memory.attributes import GraphMemoryResourceAttributes
from cuda.core._memory.buffer import Buffer, adopt_memory, as_size, captures, disown
from cuda.core._memory.placed import PlacedResource
from cuda.core._memory.places import device_at
from cuda.core._memory.pool import out_of_memory
from cuda.core._stream import LEGACY_DEFAULT_STREAM, stream_context, stream_handle
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import as_pointer
from cuda.core._utils.cuda_utils import INVALID_VALUE, CUDAError, CUDAOutOfMemoryError
from cuda.core._utils.pickling import reduce_to_fields
from cuda.core.typing import DevicePointerType, IsStreamType

_resources: dict[int, GraphMemoryResource] = {}
# The driver gives out an address again once its graph is gone, though a Buffer may still name it.
_owners: WeakValueDictionary[int, Handle] = WeakValueDictionary()


def _capture_id(stream: Handle) -> int | None:
    return int(cu.cuStreamGetCaptureInfo(stream.raw)[1]) if captures(stream) else None


def _free(address: int, stream: Handle) -> bool:
    """Say whether there was memory to free. There is none until the graph has run."""
    if stream.is_borrowed:  # It may be gone.
        drain(stream.context)
        stream = stream_handle(LEGACY_DEFAULT_STREAM)
        if captures(stream):
            return False
    try:
        cu.cuMemFreeAsync(address, stream.raw)
    except CUDAError as error:
        if error.status != INVALID_VALUE or captures(stream):
            raise
        return False
    return True


class GraphBuffer(Buffer):
    """A buffer whose free must not wait for its Handle, which the graph itself holds."""

    _is_finalizing = staticmethod(sys.is_finalizing)  # This outlives the module's globals.
    _capture: int | None = None

    def close(self, stream: IsStreamType | None = None) -> None:
        """Free the memory: as a node of the graph while it is captured, and else at once."""
        if self.is_closed:
            return
        memory = self._h
        super().close(stream)
        if _owners.get(memory.raw) is memory and memory.stream is not None:
            with Scope(memory.context):
                # Only the stream itself can take the node, so the caller vouches for it.
                if _free(memory.raw, Handle(memory.stream.raw)):
                    _forget(memory.raw)

    def __del__(self) -> None:
        # Dropped after its capture, the memory stays for as long as the graph uses it.
        if self.is_closed or self._is_finalizing() or self._h.stream is None:
            return
        if self._h.stream.is_borrowed:
            return
        with suppress(CUDAError):  # A spoiled capture reports itself when it ends.
            if self._capture is not None and _capture_id(self._h.stream) == self._capture:
                self.close()


def _forget(address: int) -> None:
    if (memory := _owners.pop(address, None)) is not None:
        disown(memory)


class GraphMemoryResource(PlacedResource):
    """Allocates on a capturing stream, as a node of the graph. Each device has one.

    The address is fixed at once, and holds memory from when a launch reaches the node. Closing
    or dropping the buffer during the capture adds the node that frees it.
    """

    def __new__(cls, device_id: SupportsInt) -> GraphMemoryResource:
        resource = super().__new__(cls)
        resource._device_id = device_ordinal(device_id)
        if cls is not GraphMemoryResource:
            return resource
        return _resources.setdefault(resource._device_id, resource)

    def allocate(self, size: int, *, stream: IsStreamType) -> Buffer:
        """Add a node that allocates `size` bytes to the graph that `stream` is capturing."""
        count, queue = as_size(size), stream_handle(stream)
        if not captures(queue):
            raise RuntimeError(
                "GraphMemoryResource cannot perform memory operations on a non-capturing stream: "
                "begin building a graph, or use Device.allocate()"
            )
        context = stream_context(queue)
        if context.device != self._device_id:
            raise ValueError(
                f"the stream is on device {context.device}, and the resource on {self._device_id}"
            )
        try:
            address = int(cu.cuMemAllocAsync(count, queue.raw)) if count else 0
        except CUDAOutOfMemoryError:
            raise out_of_memory(count, context) from None
        buffer = cast(GraphBuffer, adopt_memory(GraphBuffer, address, count, self, None, stream))
        buffer._capture = _capture_id(queue)
        if address:
            _forget(address)
            _owners[address] = buffer._h
        return buffer

    def deallocate(self, ptr: DevicePointerType, size: int, *, stream: IsStreamType) -> None:
        """Free a graph's memory that no Buffer owns. On a capturing stream this adds a node."""
        queue = stream_handle(stream)
        if address := as_pointer(ptr):
            _free(address, queue)

    def trim(self) -> None:
        """Give back to the system the memory that no running graph or live buffer uses."""
        with Scope():
            cu.cuDeviceGraphMemTrim(self._device_id)

    def close(self) -> None:
        """Do nothing: the driver owns the memory of graphs."""

    @property
    def attributes(self) -> GraphMemoryResourceAttributes:
        """The counters of all the graphs' memory on the device."""
        return GraphMemoryResourceAttributes(self._device_id)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_to_fields(self, {"device_id": device_at(self._device_id)})
