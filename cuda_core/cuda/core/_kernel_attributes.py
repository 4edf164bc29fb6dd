"""A kernel's attributes, as one table."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, SupportsInt, TypeVar

from cuda.core._context import device_ordinal
from cuda.core._utils import libraries
from cuda.core._utils.checks import as_int, is_integer
from cuda.core._utils.features import MissingFeatureError

if TYPE_CHECKING:
    from cuda.core._kernel import Kernel

T = TypeVar("T")

CLUSTER_POLICIES = ("DEFAULT", "SPREAD", "LOAD_BALANCING")
_CARVEOUTS = {"default": -1, "MaxL1": 0, "MaxShared": 100}


def carveout_percent(value: Any) -> int:
    """Return a carveout as a percentage, or -1 for the driver's choice. This is the one parser."""
    names = ", ".join(f'"{name}"' for name in _CARVEOUTS)
    expected = f"the shared memory carveout must be an integer from -1 to 100, or one of {names}"
    if isinstance(value, str):
        for name, percent in _CARVEOUTS.items():
            if name.lower() == value.lower():
                return percent
    elif not is_integer(value):
        raise TypeError(f"{expected}; got {type(value).__name__}")
    elif -1 <= operator.index(value) <= 100:
        return operator.index(value)
    raise ValueError(f"{expected}; got {value!r}")


def parse_cluster_policy(value: Any, name: str) -> int:
    """Return the driver's number for a cluster scheduling policy, given by name or number."""
    if is_integer(value) and 0 <= operator.index(value) < len(CLUSTER_POLICIES):
        return operator.index(value)
    if not isinstance(value, str) or value not in CLUSTER_POLICIES:
        raise ValueError(f"{name} must be one of {', '.join(CLUSTER_POLICIES)}, got {value!r}")
    return CLUSTER_POLICIES.index(value)


def _parse_switch(value: Any, name: str) -> int:
    if isinstance(value, str) or value not in (True, False):
        raise TypeError(f"{name} must be a bool, got {value!r}")
    return int(value)


class _Attribute(Generic[T]):
    """One ``CUfunction_attribute``. It can be set if it has a parser. It is never cached."""

    def __init__(
        self,
        number: int,
        kind: Callable[[int], T],
        doc: str,
        parse: Callable[[Any, str], int] | None = None,
        since: libraries.Version | None = None,
    ) -> None:
        self._number, self._kind, self._parse, self._since = number, kind, parse, since
        self.__doc__ = f"{doc} Settable." if parse else doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, view: KernelAttributes | None, owner: type | None = None) -> T:
        if view is None:
            return self  # type: ignore[return-value]
        if self._since and (driver := libraries.driver_version()) < self._since:
            raise MissingFeatureError(
                f"{self._name} needs driver {self._since}, and this is {driver}"
            )
        return self._kind(view._kernel._get_attribute(self._number, device_ordinal(view._device)))

    def __set__(self, view: KernelAttributes, value: Any) -> None:
        if self._parse is None:
            raise AttributeError(f"{self._name} is fixed when the kernel is compiled")
        view._kernel._set_attribute(self._number, self._parse(value, self._name), view._device)


class KernelAttributes:
    """A kernel's attributes.

    ``kernel.attributes`` reads on the current device, and sets for every device that the kernel
    runs on, now or later. ``kernel.attributes[device]`` reads and sets on that one alone.
    """

    __slots__ = ("_device", "_kernel")

    def __init__(self, kernel: Kernel, device: int | None = None) -> None:
        self._kernel = kernel
        self._device = device

    def __getitem__(self, device: SupportsInt) -> KernelAttributes:
        """Return the attributes on one device."""
        return KernelAttributes(self._kernel, device_ordinal(device))

    max_threads_per_block = _Attribute(0, int, "The largest block that can be launched.")
    shared_size_bytes = _Attribute(1, int, "Static shared memory for each block.")
    const_size_bytes = _Attribute(2, int, "Constant memory.")
    local_size_bytes = _Attribute(3, int, "Local memory for each thread.")
    num_regs = _Attribute(4, int, "Registers for each thread.")
    ptx_version = _Attribute(5, int, "The virtual architecture, such as 90.")
    binary_version = _Attribute(6, int, "The real architecture, such as 90.")
    cache_mode_ca = _Attribute(7, bool, "Whether global loads are cached in L1 by request.")
    max_dynamic_shared_size_bytes = _Attribute(
        8, int, "The most dynamic shared memory. A launch raises it as needed.", as_int
    )
    preferred_shared_memory_carveout = _Attribute(
        9,
        int,
        "The percentage of the L1 and shared memory pool to use as shared memory: an integer "
        'from -1 to 100, or "default" (-1), "MaxL1" (0) or "MaxShared" (100).',
        lambda value, _: carveout_percent(value),
    )
    cluster_size_must_be_set = _Attribute(10, bool, "Whether a launch must give a cluster.")
    required_cluster_width = _Attribute(11, int, "Blocks of a cluster along x, or 0.", as_int)
    required_cluster_height = _Attribute(12, int, "Blocks of a cluster along y, or 0.", as_int)
    required_cluster_depth = _Attribute(13, int, "Blocks of a cluster along z, or 0.", as_int)
    non_portable_cluster_size_allowed = _Attribute(
        14, bool, "Whether a cluster may have more than 8 blocks.", _parse_switch
    )
    cluster_scheduling_policy_preference = _Attribute(
        15, int, '0 ("DEFAULT"), 1 ("SPREAD") or 2 ("LOAD_BALANCING").', parse_cluster_policy
    )
    device_node_update_supported = _Attribute(
        16, bool, "Whether device code can update its graph node.", since=libraries.Version(13, 3)
    )
