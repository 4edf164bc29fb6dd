"""Waiting for something to happen to a device, such as an Xid error."""

from __future__ import annotations

import contextlib
import os
import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from cuda.core._utils.checks import UNSET
from cuda.core.system._library import nvml
from cuda.core.system._rows import Live, Member, Snapshot, mask_of, named, unsigned
from cuda.core.system.exceptions import NvmlError
from cuda.core.system.typing import EventType

if TYPE_CHECKING:
    from cuda.core.system._device import Device


def _free(function: str, event_set: int, process: int) -> None:
    if os.getpid() == process:  # A forked child would end its parent's recording.
        with contextlib.suppress(NvmlError):
            getattr(nvml, function)(event_set)


class EventSet(Live):
    """Owns a set of events in NVML, until it is collected."""

    def __init__(self, create: str, free: str) -> None:
        self._key = (getattr(nvml, create)(),)
        weakref.finalize(self, _free, free, self._handle, os.getpid()).atexit = False


class EventData(Snapshot):
    """One event. Only an Xid error has the last three properties; others raise ValueError."""

    _source: Device = UNSET

    def __init__(self, struct: Any, source: Device) -> None:
        self._struct, self._source = struct, source

    event_type = Member("event_type", named(EventType), "What happened.")

    @property
    def device(self) -> Device:
        """The device that it happened to."""
        return self._source._of(self._struct.device_)

    def _of_an_xid(self, name: str) -> int:
        if self.event_type != EventType.XID_CRITICAL_ERROR:
            raise ValueError(f"only an Xid error has {name}, and this event is {self.event_type}")
        return int(getattr(self._struct, name))

    @property
    def event_data(self) -> int:
        """The number of the Xid error."""
        return self._of_an_xid("event_data")

    @property
    def gpu_instance_id(self) -> int:
        """The GPU instance that had the error, or 0xFFFFFFFF for the whole GPU."""
        return self._of_an_xid("gpu_instance_id")

    @property
    def compute_instance_id(self) -> int:
        """The compute instance that had the error, or 0xFFFFFFFF for none."""
        return self._of_an_xid("compute_instance_id")


class DeviceEvents(EventSet):
    """Records a device's events, from `Device.register_events` until it is collected."""

    _device: Device = UNSET

    def __init__(self, device: Device, events: EventType | str | Iterable[EventType | str]) -> None:
        mask = mask_of(EventType, events, "events")
        super().__init__("event_set_create", "event_set_free")
        self._device = device
        device._call("device_register_events", mask, self._handle)

    def wait(self, timeout_ms: int = 0) -> EventData:
        """Return the next event, or raise `system.TimeoutError`. With 0, NVML does not wait."""
        struct = self._call("event_set_wait_v2", unsigned(timeout_ms, "timeout_ms"))
        return EventData(struct, self._device)
