"""Temperatures, in degrees Celsius, and fans."""

from __future__ import annotations

import ctypes

from cuda.core._utils.checks import as_member, changes_state
from cuda.core._utils.cuda_utils import warn
from cuda.core.system._library import nvml
from cuda.core.system._rows import (
    Live,
    Member,
    Pair,
    Query,
    Setting,
    Snapshot,
    Snapshots,
    code_of,
    flags,
    named,
    optional,
    pair,
)
from cuda.core.system.typing import (
    CoolerControl,
    CoolerTarget,
    DeviceArch,
    FanControlPolicy,
    TemperatureThresholds,
    ThermalController,
    ThermalTarget,
)

_DIE_SENSOR = 0
_AS_CONTROLLER = named(ThermalController, ThermalController.UNKNOWN)
_AS_TARGET = named(ThermalTarget, ThermalTarget.NONE)
# From Ada, NVML would have these read as fields.
_THRESHOLD_FIELDS = {
    TemperatureThresholds.SHUTDOWN: "DEV_TEMPERATURE_SHUTDOWN_TLIMIT",
    TemperatureThresholds.SLOWDOWN: "DEV_TEMPERATURE_SLOWDOWN_TLIMIT",
    TemperatureThresholds.MEM_MAX: "DEV_TEMPERATURE_MEM_MAX_TLIMIT",
    TemperatureThresholds.GPU_MAX: "DEV_TEMPERATURE_GPU_MAX_TLIMIT",
}


class ThermalSensor(Snapshot):
    """One temperature sensor, in degrees Celsius."""

    controller = Member("controller", _AS_CONTROLLER, "The chip that reads it.")
    target = Member("target", _AS_TARGET, "What it measures.")
    current_temp = Member("now", int, "Its reading.")
    default_min_temp = Member("low", int, "The bottom of its range.")
    default_max_temp = Member("high", int, "The top of its range.")


class ThermalSettings(Snapshots[ThermalSensor]):
    """Up to three sensors."""


class _Sensor(ctypes.Structure):
    _fields_ = tuple((x, ctypes.c_int) for x in ("controller", "low", "high", "now", "target"))


class Temperature(Live):
    """A device's temperatures, in degrees Celsius."""

    margin = Query("device_get_margin_temperature", int, "How far it is from slowing down.")

    def get_sensor(self) -> int:
        """Return the temperature of the GPU's die."""
        return self._call("device_get_temperature_v", _DIE_SENSOR)

    def get_threshold(self, threshold_type: TemperatureThresholds | str) -> int:
        """Return a limit. From Ada, NVML deprecates the first four in favour of fields."""
        threshold = as_member(TemperatureThresholds, threshold_type, "threshold_type")
        field = _THRESHOLD_FIELDS.get(threshold)
        if field and self._call("device_get_architecture") >= DeviceArch.ADA:
            cure = f"read FieldId.{field}, a margin, with get_field_values()"
            warn(f"from Ada, the threshold {threshold} is deprecated: {cure}", DeprecationWarning)
        return self._call("device_get_temperature_threshold", threshold._code)

    def get_thermal_settings(self, sensor_index: ThermalTarget | str) -> ThermalSettings:
        """Return the sensors that NVML has under that index, or with ``"all"``, every one."""
        index = code_of(ThermalTarget, sensor_index, "sensor_index")
        struct = self._call("device_get_thermal_settings", index)
        # Up to 13.3, cuda-bindings shows only the first item of an array in a struct.
        sensors = (_Sensor * 3).from_address(struct.sensor.ptr)[: struct.count]
        return ThermalSettings(ThermalSensor(_Sensor.from_buffer_copy(x)) for x in sensors)


class CoolerInfo(Snapshot):
    """A device's cooler."""

    signal_type = Member("signal_type", optional(CoolerControl), "How it is driven, or None.")
    target = Member("target", flags(CoolerTarget), "The parts that it cools.")


class FanInfo(Live):
    """One fan. Its speeds are those that it is driven at, even if it is blocked."""

    speed = Setting(
        "device_get_fan_speed_v2",
        int,
        "As a percentage of the board's limit for noise, which it may pass.",
        setter="device_set_fan_speed_v2",
        highest=2**32 - 1,
    )
    speed_rpm = Query("device_get_fan_speed_rpm", int, "In revolutions a minute.")
    target_speed = Query("device_get_target_fan_speed", int, "The percentage it is heading for.")
    control_policy = Query(
        "device_get_fan_control_policy_v2", named(FanControlPolicy), "What sets its speed."
    )

    @property
    def min_max_speed(self) -> Pair:
        """The lowest and highest percentages that the device's fans can be set to."""
        return pair(nvml.device_get_min_max_fan_speed(self._handle))

    @changes_state
    def set_default_speed(self) -> None:
        """Let the temperature set its speed again. This needs root."""
        self._call("device_set_default_fan_speed_v2")
