"""Multi-Instance GPU, which splits a GPU into several devices."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cuda.core._utils.checks import UNSET
from cuda.core.system._rows import Live, Query, Setting, unsigned
from cuda.core.system.exceptions import NotFoundError

if TYPE_CHECKING:
    from cuda.core.system._device import Device


class MigInfo(Live):
    """How a GPU is split into MIG devices, or which GPU a MIG device is part of."""

    _device: Device = UNSET

    def __init__(self, device: Device) -> None:
        self._key, self._device = device._key, device

    is_mig_device = Query("device_is_mig_device_handle", bool, "Whether it is part of a GPU.")
    device_count = Query("device_get_max_mig_device_count", int, "How many parts it can have.")
    mode = Setting(
        "device_get_mig_mode",
        lambda modes: bool(modes[0]),
        "Whether MIG is on.",
        setter="device_set_mig_mode",
    )
    pending_mode = Query(
        "device_get_mig_mode", lambda modes: bool(modes[1]), "Whether it will be after a reset."
    )

    @property
    def parent(self) -> Device:
        """The GPU that this MIG device is part of."""
        return self._device._of(self._call("device_get_device_handle_from_mig_device_handle"))

    def get_device_by_index(self, index: int) -> Device:
        """Return the MIG device in a slot below `device_count`, or raise `NotFoundError`."""
        slot = unsigned(index, "index")
        return self._device._of(self._call("device_get_mig_device_handle_by_index", slot))

    def get_all_devices(self) -> Iterator[Device]:
        """Yield the MIG devices that this GPU has now."""
        for slot in range(self.device_count):
            with contextlib.suppress(NotFoundError):
                yield self.get_device_by_index(slot)
