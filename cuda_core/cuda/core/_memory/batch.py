"""Many copies, prefetches or discards in one call to the driver."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypeAlias

from cuda.core._context import device_ordinal
from cuda.core._exchange.pointers import locate
from cuda.core._handle import Handle, Scope
from cuda.core._memory.buffer import Buffer, captures, extent_of, hold_for_batch
from cuda.core._memory.host import Host
from cuda.core._memory.places import Place, place_of, require
from cuda.core._stream import order_streams, stream_context, stream_handle
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import expect
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core._utils.features import require_cuda
from cuda.core._utils.pickling import Options
from cuda.core.typing import IsStreamType

if TYPE_CHECKING:
    from cuda.core._device import Device

Locations: TypeAlias = "Device | Host | Sequence[Device | Host]"
Extent: TypeAlias = tuple[int, int, object]  # An address, a size, and what keeps them valid.

_LEGACY_STREAM, _PER_THREAD_STREAM = 1, 2


class CaptureError(CUDAError, TypeError):
    """Work that a graph cannot hold was given a capturing stream."""


class MemcpySrcAccessOrder(StrEnum):
    """When a copy may read its source.

    ``STREAM``: in stream order. ``DURING_API_CALL``: before the call returns, so the source can
    be reused at once. ``ANY``: at any time until the copy ends. The last two need a source that
    no earlier work in the stream touches.
    """

    STREAM = "stream"
    DURING_API_CALL = "during_api_call"
    ANY = "any"


class MemcpyOverlapMode(StrEnum):
    """Whether to ask that a copy run alongside kernels. The driver may ignore it."""

    DEFAULT = "default"
    PREFER_OVERLAP_WITH_COMPUTE = "prefer_overlap_with_compute"


@dataclass(frozen=True)
class CopyOptions(Options):
    """Hints for a copy.

    Attributes:
        src_access_order: When the source may be read.
        src_location_hint (cuda.core.Device | Host | None): Where a managed or pageable source
            now is.
        dst_location_hint (cuda.core.Device | Host | None): The same for the destination.
        overlap_mode: Whether to ask that the copy run alongside kernels.
    """

    src_access_order: MemcpySrcAccessOrder | str = MemcpySrcAccessOrder.STREAM
    src_location_hint: Device | Host | None = None
    dst_location_hint: Device | Host | None = None
    overlap_mode: MemcpyOverlapMode | str = MemcpyOverlapMode.DEFAULT

    def __post_init__(self) -> None:
        kinds = {"src_access_order": MemcpySrcAccessOrder, "overlap_mode": MemcpyOverlapMode}
        for name, kind in kinds.items():
            if (value := getattr(self, name)) not in (choices := [str(each) for each in kind]):
                raise ValueError(f"invalid {name}: {value!r} is not one of {choices}")
            object.__setattr__(self, name, kind(value))

    def _copy_range(self, stream: Handle, target: int, source: int, size: int) -> None:
        """Make one Buffer's copy. The driver takes hints only for a batch."""
        copy_ranges(stream, [(target, source, size)], [self])

    def _struct(self) -> Any:
        struct = cu.CUmemcpyAttributes()
        order = f"CU_MEMCPY_SRC_ACCESS_ORDER_{self.src_access_order.upper()}"
        struct.srcAccessOrder = getattr(cu.CUmemcpySrcAccessOrder, order)
        struct.flags = int(getattr(cu.CUmemcpyFlags, f"CU_MEMCPY_FLAG_{self.overlap_mode.upper()}"))
        if self.src_location_hint is not None:
            place_of(self.src_location_hint, "src_location_hint").struct(struct.srcLocHint)
        if self.dst_location_hint is not None:
            place_of(self.dst_location_hint, "dst_location_hint").struct(struct.dstLocHint)
        return struct


def _buffers(given: Any, what: str) -> Sequence[Buffer]:
    if not isinstance(given, Sequence):
        raise TypeError(
            f"{what} must be a sequence of Buffers, got {type(given).__name__}. "
            "For a single buffer, use its own method"
        )
    if not given:
        raise ValueError(f"{what} is empty: a batch needs at least one buffer")
    return [expect(buffer, Buffer, f"each item of {what}") for buffer in given]


def _one_each(given: Any, count: int, what: str) -> Sequence[Any]:
    if not isinstance(given, Sequence) or isinstance(given, str):
        return [given] * count
    if len(given) != count:
        raise ValueError(f"{what} has length {len(given)}, which does not match {count} buffers")
    return given


def _runs(values: Sequence[Any], struct: Any) -> tuple[list[Any], list[int], int]:
    """Return a struct for each run of equal values, where each run starts, and their count."""
    starts = [next(run) for _, run in groupby(range(len(values)), values.__getitem__)]
    return [struct(values[start]) for start in starts], starts, len(starts)


def copy_ranges(
    stream: Handle, copies: Sequence[tuple[int, int, int]], options: Sequence[CopyOptions]
) -> None:
    """Make each copy, given as (destination, source, size), with its options."""
    for each in options:
        expect(each, CopyOptions, "options")
    if stream.raw <= _LEGACY_STREAM:
        raise TypeError(
            "a batch, or a copy with options, cannot use LEGACY_DEFAULT_STREAM: "
            "pass PER_THREAD_DEFAULT_STREAM or a stream of your own"
        )
    if captures(stream):
        raise TypeError(
            "a batch, or a copy with options, cannot join a graph capture: "
            "use Buffer.copy_to() without options"
        )
    # The driver refuses a copy of no bytes.
    work = [(*copy, each) for copy, each in zip(copies, options, strict=True) if copy[2]]
    if work:
        targets, sources, sizes, chosen = zip(*work, strict=True)
        with Scope(stream_context(stream)):
            cu.cuMemcpyBatchAsync(
                list(map(cu.CUdeviceptr, targets)),
                list(map(cu.CUdeviceptr, sources)),
                sizes,
                len(sizes),
                *_runs(chosen, CopyOptions._struct),
                stream.raw,
            )


def copy_batch(
    stream: IsStreamType,
    srcs: Sequence[Buffer],
    dsts: Sequence[Buffer],
    *,
    options: CopyOptions | Sequence[CopyOptions] | None = None,
) -> None:
    """Copy each source into its destination, of the same size, in no particular order.

    No copy may read what another writes. `options` is one for all, or one for each. The stream
    can be neither the legacy default stream nor one that is capturing.
    """
    sources = [extent_of(buffer, "src", False) for buffer in _buffers(srcs, "srcs")]
    targets = [extent_of(buffer, "dst", True) for buffer in _buffers(dsts, "dsts")]
    if len(sources) != len(targets):
        raise ValueError(f"srcs has length {len(sources)}, and dsts has length {len(targets)}")
    copies = []
    for n, ((source, size, _), (target, room, _)) in enumerate(zip(sources, targets, strict=True)):
        if size != room:
            raise ValueError(f"size mismatch at index {n}: src has {size} bytes and dst has {room}")
        copies.append((target, source, size))
    chosen = _one_each(CopyOptions() if options is None else options, len(copies), "options")
    copy_ranges(queue := stream_handle(stream), copies, chosen)
    hold_for_batch(queue, [held for _, _, held in sources + targets])


def managed_extent(buffer: Buffer) -> Extent:
    """Return the extent of a buffer that must be managed memory."""
    extent = extent_of(buffer, "buffer", False)
    if extent[1] and not (buffer.is_managed or locate(extent[0]).is_managed):
        raise ValueError("the buffer is not a managed-memory allocation: see ManagedMemoryResource")
    return extent


def _migrate(call: str, stream: IsStreamType, buffers: Sequence[Buffer], *locations: Any) -> None:
    """Make a batched call on managed memory. Prefetches have `locations`, and discards none."""
    buffers = _buffers(buffers, "buffers")
    places = [
        place_of(location)
        for given in locations
        for location in _one_each(given, len(buffers), "locations")
    ]
    extents = [managed_extent(buffer) for buffer in buffers]
    queue = stream_handle(stream)
    if captures(queue):
        raise CaptureError("prefetches and discards in a batch cannot join a graph capture")
    if "Discard" in call:
        require_cuda((13, 0), "discarding managed memory")
    require(device_ordinal(None), "CONCURRENT_MANAGED_ACCESS", "prefetches and discards")
    used = [n for n, extent in enumerate(extents) if extent[1]]
    if not used:
        return
    addresses, sizes = [cu.CUdeviceptr(extents[n][0]) for n in used], [extents[n][1] for n in used]
    targets = _runs([places[n] for n in used], Place.struct) if places else ()
    # The driver refuses the legacy stream, so the work detours through the per-thread one.
    detour = queue.raw <= _LEGACY_STREAM
    with Scope(stream_context(queue)):
        if detour:
            order_streams(_LEGACY_STREAM, -1, _PER_THREAD_STREAM)
        raw = _PER_THREAD_STREAM if detour else queue.raw
        getattr(cu, call)(addresses, sizes, len(used), *targets, 0, raw)
        if detour:
            order_streams(_PER_THREAD_STREAM, -1, _LEGACY_STREAM)


def prefetch_batch(stream: IsStreamType, buffers: Sequence[Buffer], locations: Locations) -> None:
    """Move managed buffers to one location, or each to its own."""
    _migrate("cuMemPrefetchBatchAsync", stream, buffers, locations)


def discard_batch(stream: IsStreamType, buffers: Sequence[Buffer]) -> None:
    """Give up the contents of managed buffers, so that they are never migrated. Needs CUDA 13."""
    _migrate("cuMemDiscardBatchAsync", stream, buffers)


def discard_prefetch_batch(
    stream: IsStreamType, buffers: Sequence[Buffer], locations: Locations
) -> None:
    """Give up the contents of managed buffers, and make room at `locations`. Needs CUDA 13."""
    _migrate("cuMemDiscardAndPrefetchBatchAsync", stream, buffers, locations)
