"""Clocks and performance states, which run from 0, the fastest, to 15."""

from __future__ import annotations

import ctypes
from typing import Any

from cuda.core._utils.checks import as_whole
from cuda.core.system._rows import Live, Member, Pair, Snapshot, Snapshots, code_of, pair
from cuda.core.system.typing import ClockId

_SLOWEST = 15


def known_state(code: int) -> int | None:
    return int(code) if 0 <= code <= _SLOWEST else None


def known_states(codes: Any) -> list[int]:
    return [state for state in map(known_state, codes) if state is not None]


class ClockOffsets(Snapshot):
    """How far a clock is moved from its stock speed, in MHz."""

    clock_offset_mhz = Member("clock_offset_m_hz", int, "The offset in force.")
    min_offset_mhz = Member("min_clock_offset_m_hz", int, "The lowest that can be set.")
    max_offset_mhz = Member("max_clock_offset_m_hz", int, "The highest that can be set.")


class ClockInfo(Live):
    """One of a device's clocks. A `pstate` is from 0, the fastest, to 15."""

    def get_current_mhz(self, clock_id: ClockId | str = ClockId.CURRENT) -> int:
        """Return its speed now, or the speed that `clock_id` names."""
        return self._call("device_get_clock", code_of(ClockId, clock_id, "clock_id"))

    def get_max_mhz(self) -> int:
        """Return the highest speed that it has."""
        return self._call("device_get_max_clock_info")

    def get_max_customer_boost_mhz(self) -> int:
        """Return the highest speed that the board's maker lets it boost to."""
        return self._call("device_get_max_customer_boost_clock")

    def get_min_max_clock_of_pstate_mhz(self, pstate: int) -> Pair:
        """Return its lowest and highest speeds in a performance state."""
        state = as_whole(pstate, "pstate", 0, _SLOWEST)
        return pair(self._call("device_get_min_max_clock_of_p_state", state))

    def get_offsets(self, pstate: int) -> ClockOffsets:
        """Return its offset in a performance state, and the limits of that."""
        state = as_whole(pstate, "pstate", 0, _SLOWEST)
        return ClockOffsets(self._call("device_get_clock_offsets", state))


class GpuDynamicPstatesUtilization(Snapshot):
    """The load on one part of a device, and the loads at which its performance state changes."""

    is_present = Member("present", bool, "Whether the device has this part.")
    percentage = Member("load", int, "The share of the last second for which it was busy.")
    inc_threshold = Member("up", int, "The percentage above which the device may speed up.")
    dec_threshold = Member("down", int, "The percentage below which the device may slow down.")


class GpuDynamicPstatesInfo(Snapshots[GpuDynamicPstatesUtilization]):
    """Eight loads. The first are those of the graphics engine, memory, video engine and bus."""


class _Load(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_uint) for name in ("present", "load", "up", "down"))


def loads_in(struct: Any) -> GpuDynamicPstatesInfo:
    # Up to 13.3, cuda-bindings shows only the first item of an array in a struct.
    loads = (_Load * 8).from_address(struct.utilization.ptr)
    copies = map(_Load.from_buffer_copy, loads)
    return GpuDynamicPstatesInfo(map(GpuDynamicPstatesUtilization, copies))
