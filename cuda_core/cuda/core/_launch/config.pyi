# Written by tools/make_stubs.py. Do not edit.
"""LaunchConfig: the shape and options of a launch."""

from collections.abc import Sequence
from typing import Any

from cuda.core._handle import Handle

class LaunchConfig:
    """The shape and options of a launch. Each field is checked when it is set.

    `grid`, `cluster` and `block` each take an integer or a tuple of up to three. With a cluster,
    `grid` counts clusters: ``grid=3, cluster=2`` runs 6 blocks.
    """

    grid: tuple[int, int, int]
    "The blocks, or clusters, of the grid."
    block: tuple[int, int, int]
    "The threads of a block."
    cluster: tuple[int, int, int] | None
    "The blocks of a cluster, on compute capability 9.0 or later."
    shmem_size: int
    "Dynamic shared memory for each block, in bytes. A launch opts in past 48 KiB."
    is_cooperative: bool
    "Whether the whole grid can synchronise. All its blocks must then fit at once."
    programmatic_stream_serialization: bool
    "Whether the kernel may start once the one before it signals, and before that ends."
    cluster_scheduling_policy_preference: str | None
    'One of "DEFAULT", "SPREAD" and "LOAD_BALANCING", or None for the kernel\'s.'
    priority: int
    "A lower number runs first; 0 takes the stream's priority."
    shared_memory_carveout: int | None
    'The carveout for this launch alone: 0 to 100, "MaxL1" or "MaxShared".\n\n    None, -1 and "default" state no preference, so the kernel\'s own setting holds.\n    '

    def __init__(
        self,
        grid: int | Sequence[int] | None = None,
        cluster: int | Sequence[int] | None = None,
        block: int | Sequence[int] | None = None,
        shmem_size: int | None = None,
        is_cooperative: bool = False,
        programmatic_stream_serialization: bool = False,
        cluster_scheduling_policy_preference: str | None = None,
        priority: int | None = None,
        shared_memory_carveout: int | str | None = None,
    ) -> None: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def _to_native(self, stream: Handle) -> NativeConfig: ...
    def __reduce__(self) -> tuple[Any, ...]: ...
    def __repr__(self) -> str: ...

class NativeConfig:
    """A ``CUlaunchConfig`` at `address`, for calls through cuda-bindings."""

    def __init__(self, config: LaunchConfig, stream: Handle) -> None: ...
    @property
    def address(self) -> int: ...
