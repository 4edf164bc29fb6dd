"""The parts of a device that green contexts share out: multiprocessors and work queues."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from cuda.core._device_properties import DeviceProperties
from cuda.core._handle import Handle, Scope
from cuda.core._utils import cuda12, forward
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import UNSET, as_member, as_options, as_whole
from cuda.core._utils.cuda_utils import UnsupportedError
from cuda.core._utils.features import has_cuda, require_cuda
from cuda.core._utils.pickling import Options
from cuda.core.typing import WorkqueueSharingScopeType

if TYPE_CHECKING:
    from cuda.core._device import Device

_STRUCTURED = (13, 1)  # Brought unequal groups, co-scheduling and work queues.
_IGNORE_COSCHEDULING = 1  # Its enum has different names in cuda-bindings 13.0 and 13.1.
_SCOPES = tuple(WorkqueueSharingScopeType)  # In the order of CUdevWorkqueueConfigScope.


@dataclass
class SMResourceOptions(Options):
    """How to split an `SMResource`. A sequence has one entry for each group.

    Attributes:
        count: The multiprocessors in each group; None takes as many as possible. It sets the
            number of groups: one, unless it is a sequence.
        coscheduled_sm_count: How many of a group's multiprocessors can run one cluster together.
        preferred_coscheduled_sm_count: A larger such number, used where possible.
        backfill: Give up co-scheduling where that is needed to reach `count`.
    """

    count: int | Sequence[int | None] | None = None
    coscheduled_sm_count: int | Sequence[int | None] | None = None
    preferred_coscheduled_sm_count: int | Sequence[int | None] | None = None
    backfill: bool | Sequence[bool] = False


@dataclass
class WorkqueueResourceOptions(Options):
    """What to change in a `WorkqueueResource`. None leaves a setting as it is.

    Attributes:
        sharing_scope: "device_ctx" or "green_ctx_balanced".
        concurrency_limit: How many streams are expected to have work at once; at least 1.
    """

    sharing_scope: WorkqueueSharingScopeType | str | None = None
    concurrency_limit: int | None = None

    def __post_init__(self) -> None:
        _workqueue_settings(self)


def _workqueue_settings(options: WorkqueueResourceOptions) -> tuple[int | None, int | None]:
    scope, limit = options.sharing_scope, options.concurrency_limit
    return (
        None
        if scope is None
        else _SCOPES.index(as_member(WorkqueueSharingScopeType, scope, "sharing_scope")),
        None if limit is None else as_whole(limit, "concurrency_limit", 1),
    )


class _Group(NamedTuple):
    """One group of a split, with the fields of SMResourceOptions. Zero leaves it to the driver."""

    size: int
    coscheduled: int
    preferred: int
    backfill: bool


def _groups(options: SMResourceOptions) -> list[_Group]:
    count = options.count
    length = len(count) if isinstance(count, Sequence) else 1
    if length == 0:
        raise ValueError("count must not be empty: give one entry for each group")
    columns: list[list[Any]] = []
    for name in (field.name for field in fields(SMResourceOptions)):
        values = getattr(options, name)
        if not isinstance(values, Sequence):
            values = [values] * length
        elif not isinstance(count, Sequence):
            raise ValueError(f"{name} is a sequence, but count is scalar: make both sequences")
        elif len(values) != length:
            raise ValueError(f"{name} has length {len(values)}, expected {length} as count has")
        if name == "backfill":
            columns.append([bool(value) for value in values])
        else:
            columns.append([0 if value is None else as_whole(value, name) for value in values])
    return [_Group(*row) for row in zip(*columns, strict=True)]


def _split_structured(resource: SMResource, groups: list[_Group]) -> tuple[list[Any], Any]:
    requests = []
    for group in groups:
        request = cu.CU_DEV_SM_RESOURCE_GROUP_PARAMS()
        request.smCount = group.size
        request.coscheduledSmCount = group.coscheduled
        request.preferredCoscheduledSmCount = group.preferred
        if group.backfill:
            request.flags = int(cu.CUdevSmResourceGroup_flags.CU_DEV_SM_RESOURCE_GROUP_BACKFILL)
        requests.append(request)
    return cu.cuDevSmResourceSplit(len(requests), resource._raw, 0, requests)


def _split_evenly(resource: SMResource, groups: list[_Group]) -> tuple[list[Any], Any]:
    """Split as before CUDA 13.1: into equal groups, each rounded up to what the device allows."""
    first, whole, available = groups[0], resource._raw, resource.sm_count
    if len(set(groups)) > 1:
        require_cuda(_STRUCTURED, "a split into unequal groups")
    if first.coscheduled or first.preferred:
        require_cuda(_STRUCTURED, "choosing coscheduled_sm_count")
    flags = _IGNORE_COSCHEDULING if first.backfill else 0
    step = 2 if first.backfill else max(resource.coscheduled_alignment, 1)
    largest = available // len(groups) // step * step
    for size in [first.size] if first.size else range(largest, 0, -step):
        if size <= available:
            parts, made, rest = cu.cuDevSmResourceSplitByCount(len(groups), whole, flags, size)
            if made == len(groups):
                return parts, rest
    raise UnsupportedError(
        f"{available} multiprocessors cannot be split into {len(groups)} groups of "
        f"{first.size or step}: ask for fewer or smaller groups, or set backfill=True"
    )


class SMResource:
    """Some multiprocessors of a device. Get one from ``resources.sm`` or `split`."""

    _raw: Any = UNSET  # A CUdevResource.
    _device: int = UNSET
    _is_dry_run: bool

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("an SMResource cannot be made directly: use Device.resources.sm")

    @classmethod
    def _make(cls, raw: Any, device: int, is_dry_run: bool = False) -> SMResource:
        self = cls.__new__(cls)
        self._raw, self._device, self._is_dry_run = raw, device, is_dry_run
        return self

    def split(
        self, options: SMResourceOptions | dict[str, Any], *, dry_run: bool = False
    ) -> tuple[list[SMResource], SMResource]:
        """Return groups that share no multiprocessor, and the remainder.

        The results of a `dry_run` give their sizes, but cannot make a context.
        """
        if options is None:
            raise TypeError("options must be an SMResourceOptions or a dict, got None")
        groups = _groups(as_options(SMResourceOptions, options))
        split = _split_structured if has_cuda(_STRUCTURED) else _split_evenly
        parts, rest = split(self, groups)
        *made, remainder = (
            self._make(raw, self._device, dry_run or self._is_dry_run) for raw in (*parts, rest)
        )
        return made, remainder

    def _partitioning(self) -> Any:
        if has_cuda((13, 0)):
            return self._raw.sm
        return cuda12.partitioning(DeviceProperties(self._device).compute_capability_major)

    @property
    def handle(self) -> int:
        """The address of the ``CUdevResource``."""
        return self._raw.getPtr()

    @property
    def sm_count(self) -> int:
        """The number of multiprocessors."""
        return self._raw.sm.smCount

    @property
    def min_partition_size(self) -> int:
        """The fewest multiprocessors that a group can have."""
        return self._partitioning().minSmPartitionSize

    @property
    def coscheduled_alignment(self) -> int:
        """How many multiprocessors are sure to be scheduled together."""
        return self._partitioning().smCoscheduledAlignment

    @property
    def flags(self) -> int:
        """The driver's flags for the group; 0 before CUDA 13.1, which has none."""
        return getattr(self._raw.sm, "flags", 0)

    def __repr__(self) -> str:
        return f"<SMResource sm_count={self.sm_count} device={self._device}>"


class WorkqueueResource:
    """The queues that feed a device. Get one from ``resources.workqueue``."""

    _raw: Any = UNSET  # A CUdevResource that holds the configuration.
    _device: int = UNSET

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError(
            "a WorkqueueResource cannot be made directly: use Device.resources.workqueue"
        )

    def configure(self, options: WorkqueueResourceOptions | dict[str, Any]) -> None:
        """Change the settings, for the contexts that are made from this object afterwards."""
        scope, limit = _workqueue_settings(as_options(WorkqueueResourceOptions, options))
        if scope is not None:
            self._raw.wqConfig.sharingScope = cu.CUdevWorkqueueConfigScope(scope)
        if limit is not None:
            self._raw.wqConfig.wqConcurrencyLimit = limit

    @property
    def handle(self) -> int:
        """The address of the ``CUdevResource`` that holds the configuration."""
        return self._raw.getPtr()

    @property
    def device(self) -> Device:
        """The device that the queues feed."""
        return forward.Device(self._device)

    @property
    def sharing_scope(self) -> WorkqueueSharingScopeType:
        """Who shares the queues."""
        return _SCOPES[int(self._raw.wqConfig.sharingScope)]

    @property
    def concurrency_limit(self) -> int:
        """How many streams are expected to have work at once."""
        return self._raw.wqConfig.wqConcurrencyLimit


class DeviceResources:
    """What a device, or one context, runs on: the `resources` of a Device, Context or Stream."""

    _device: int = UNSET
    _context: Handle | None = UNSET

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("DeviceResources cannot be made directly: use Device.resources")

    def __reduce__(self) -> NoReturn:
        raise TypeError("DeviceResources cannot be copied or pickled: send the Device")

    def _query(self, name: str) -> Any:
        kind = getattr(cu.CUdevResourceType, f"CU_DEV_RESOURCE_TYPE_{name}")
        if self._context is None:
            return cu.cuDeviceGetDevResource(self._device, kind)
        if green := green_of(self._context):
            return cu.cuGreenCtxGetDevResource(green, kind)
        return cu.cuCtxGetDevResource(self._context.raw, kind)

    @property
    def sm(self) -> SMResource:
        """The multiprocessors."""
        return SMResource._make(self._query("SM"), self._device)

    @property
    def workqueue(self) -> WorkqueueResource:
        """The work queues. Needs CUDA 13.1."""
        require_cuda(_STRUCTURED, "a work queue resource")
        queues = WorkqueueResource.__new__(WorkqueueResource)
        queues._raw, queues._device = self._query("WORKQUEUE_CONFIG"), self._device
        return queues


def resources_of(device_id: int, context: Handle | None) -> DeviceResources:
    """Return the resources of a context, or for None those of the whole device."""
    resources = DeviceResources.__new__(DeviceResources)
    resources._device, resources._context = device_id, context
    return resources


def green_of(context: Handle) -> int:
    """Return the ``CUgreenCtx`` behind a context, or 0."""
    if isinstance(context.parent, Handle):
        return context.parent.raw
    with Scope(context):  # The only way to ask is through a stream.
        return int(cu.cuStreamGetGreenCtx(0))
