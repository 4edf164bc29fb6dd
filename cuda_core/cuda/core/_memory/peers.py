"""Which other devices can reach a pool's memory."""

from __future__ import annotations

from collections.abc import Iterable
from collections.abc import Set as AbstractSet
from itertools import chain
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from cuda.core._context import device_count, device_ordinal
from cuda.core._handle import Scope
from cuda.core._memory.driver_pools import set_access
from cuda.core._memory.places import DEVICE, NO_ACCESS, READ_WRITE, Place, device_at
from cuda.core._memory.pool import MemoryPool
from cuda.core._utils.bindings import cu
from cuda.core._utils.live_set import LiveSet

if TYPE_CHECKING:
    from cuda.core._device import Device

Devices: TypeAlias = "Iterable[Device | int]"


def ordinal_of(device: object) -> int:
    """Return the ordinal of a Device or an int. None is refused, not taken as the current one."""
    if device is None:
        raise TypeError("expected a Device or its ordinal, got None")
    return device_ordinal(device)


def _known(values: Iterable[object]) -> set[int]:
    """Return the ordinals of those values that name a device. No other can be in a set."""
    found = set()
    for value in values:
        try:
            found.add(ordinal_of(value))
        except (TypeError, ValueError):
            continue
    return found


class PeerAccessibleBySetProxy(LiveSet["Device"]):
    """The devices, besides its own, that can reach a pool: a live set of Devices or ordinals.

    A change remaps all of the pool's memory, so each method makes at most one.
    """

    def __init__(self, resource: MemoryPool) -> None:
        self._resource = resource

    def _granted(self) -> set[int]:
        pool = self._resource._pool()
        with Scope():
            return {
                peer
                for peer in range(device_count())
                if peer != pool.device
                and int(cu.cuMemPoolGetAccess(pool.raw, Place(DEVICE, peer).struct())) == READ_WRITE
            }

    def _members(self) -> list[Device]:
        return [device_at(peer) for peer in sorted(self._granted())]

    def _become(self, wanted: set[int]) -> None:
        pool, granted = self._resource._pool(), self._granted()
        added = sorted(wanted - granted - {pool.device})
        if unable := [peer for peer in added if not cu.cuDeviceCanAccessPeer(peer, pool.device)]:
            raise ValueError(f"devices {unable} cannot access the memory of device {pool.device}")
        changes = dict.fromkeys(added, READ_WRITE) | dict.fromkeys(granted - wanted, NO_ACCESS)
        if changes:
            set_access(pool, changes)

    def __contains__(self, value: object) -> bool:
        return bool(_known([value]) & self._granted())

    def add(self, value: Device | int) -> None:
        """Let a device reach the pool."""
        self.update([value])

    def discard(self, value: Device | int) -> None:
        """Stop a device from reaching the pool."""
        self.difference_update([value])

    def clear(self) -> None:
        """Stop every other device from reaching the pool."""
        self._become(set())

    def update(self, *others: Devices) -> None:
        """Add all of these devices."""
        self._become(self._granted() | set(map(ordinal_of, chain(*others))))

    def difference_update(self, *others: Devices) -> None:
        """Discard all of these devices."""
        self._become(self._granted() - _known(chain(*others)))

    def intersection_update(self, *others: Devices) -> None:
        """Keep only the devices that are in all of `others`."""
        self._become(self._granted().intersection(*map(_known, others)))

    def symmetric_difference_update(self, other: Devices) -> None:
        """Add each of these devices that is absent, and discard each that is present."""
        self._become(self._granted() ^ set(map(ordinal_of, other)))

    def __ior__(self, other: AbstractSet[Any]) -> Self:  # type: ignore[misc]
        self.update(other)
        return self

    def __iand__(self, other: AbstractSet[Any]) -> Self:
        self.intersection_update(other)
        return self

    def __isub__(self, other: AbstractSet[Any]) -> Self:
        self.difference_update(other)
        return self

    def __ixor__(self, other: AbstractSet[Any]) -> Self:  # type: ignore[misc]
        self.symmetric_difference_update(other)
        return self
