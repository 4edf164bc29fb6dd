"""Waiting for the driver to take a GPU, or to let one go."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable

from cuda.core._utils.checks import as_whole
from cuda.core.system._device import Device
from cuda.core.system._events import EventSet
from cuda.core.system._library import nvml
from cuda.core.system._rows import Member, Snapshot, Snapshots, mask_of, named, unsigned
from cuda.core.system.exceptions import NvmlError
from cuda.core.system.typing import SystemEventType


class SystemEvent(Snapshot):
    """One event of the machine."""

    event_type = Member("event_type", named(SystemEventType), "What happened.")
    gpu_id = Member("gpu_id", int, "The GPU's PCI address: ``domain << 16 | bus << 8 | slot``.")

    @property
    def device(self) -> Device:
        """The GPU at that address, if the driver has it now."""
        domain, bus, slot = self.gpu_id >> 16, self.gpu_id >> 8 & 0xFF, self.gpu_id & 0xFF
        return Device(pci_bus_id=f"{domain:08X}:{bus:02X}:{slot:02X}.0")


class SystemEvents(Snapshots[SystemEvent]):
    """The events that one wait returned."""


class RegisteredSystemEvents(EventSet):
    """Records the machine's events, from `register_events` until it is collected."""

    def __init__(self, events: SystemEventType | str | Iterable[SystemEventType | str]) -> None:
        mask = mask_of(SystemEventType, events, "events")
        super().__init__("system_event_set_create", "system_event_set_free")
        nvml.system_register_events(mask, self._handle)

    def wait(self, timeout_ms: int = 0, buffer_size: int = 1) -> SystemEvents:
        """Return up to `buffer_size` events, or raise `system.TimeoutError`. 0 does not wait."""
        timeout = unsigned(timeout_ms, "timeout_ms")
        room = as_whole(buffer_size, "buffer_size", 1)
        # One at a time: up to 13.3, cuda-bindings loses the events of a buffer that is not full.
        structs = list(self._call("system_event_set_wait", timeout, 1))
        with contextlib.suppress(NvmlError):  # A lasting error is left for the next wait.
            for _ in range(room - 1):
                structs += self._call("system_event_set_wait", 0, 1)
        return SystemEvents(map(SystemEvent, structs))


def register_events(
    events: SystemEventType | str | Iterable[SystemEventType | str],
) -> RegisteredSystemEvents:
    """Start to record one kind of the machine's events, or several."""
    return RegisteredSystemEvents(events)
