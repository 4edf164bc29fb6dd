"""The enums of `cuda.core.system`. Where one is expected, its string will do."""

from __future__ import annotations

from enum import IntEnum, StrEnum
from typing import Self

from cuda.core.system._field_id import FieldId

__all__ = [
    "AddressingMode", "AffinityScope", "ClockId", "ClockType", "ClocksEventReasons",
    "CoolerControl", "CoolerTarget", "DeviceArch", "EventType", "FanControlPolicy", "FieldId",
    "GpuP2PCapsIndex", "GpuP2PStatus", "GpuTopologyLevel", "InforomObject", "SystemEventType",
    "TemperatureThresholds", "ThermalController", "ThermalTarget",
]  # fmt: skip


class _Coded(StrEnum):
    """A string enum whose members are written as the string, then NVML's number for it."""

    _code: int

    def __new__(cls, value: str, code: int = 0) -> Self:
        member = str.__new__(cls, value)
        member._value_, member._code = value, code
        return member


class AddressingMode(_Coded):
    """How a device reaches pageable host memory: by page faults, or through the CPU's tables."""

    HMM = "hmm", 1
    ATS = "ats", 2


class AffinityScope(_Coded):
    """The part of the machine in which to look for what is near a device."""

    NODE = "node", 0
    SOCKET = "socket", 1


class ClockId(_Coded):
    """Which speed of a clock to read."""

    CURRENT = "current", 0
    CUSTOMER_BOOST_MAX = "customer_boost_max", 3


class ClockType(_Coded):
    """A device's clocks."""

    GRAPHICS = "graphics", 0
    SM = "sm", 1
    MEMORY = "memory", 2
    VIDEO = "video", 3


class ClocksEventReasons(_Coded):
    """Why a device's clocks are held down."""

    NONE = "none", 0
    GPU_IDLE = "gpu_idle", 1 << 0
    APPLICATIONS_CLOCKS_SETTING = "applications_clocks_setting", 1 << 1
    SW_POWER_CAP = "sw_power_cap", 1 << 2
    HW_SLOWDOWN = "hw_slowdown", 1 << 3
    SYNC_BOOST = "sync_boost", 1 << 4
    SW_THERMAL_SLOWDOWN = "sw_thermal_slowdown", 1 << 5
    HW_THERMAL_SLOWDOWN = "hw_thermal_slowdown", 1 << 6
    HW_POWER_BRAKE_SLOWDOWN = "hw_power_brake_slowdown", 1 << 7
    DISPLAY_CLOCK_SETTING = "display_clock_setting", 1 << 8
    BOARD_LIMIT = "board_limit", 1 << 9
    RELIABILITY = "reliability", 1 << 10


class CoolerControl(_Coded):
    """Whether a cooler is only on or off, or has a range."""

    TOGGLE = "toggle", 1
    VARIABLE = "variable", 2


class CoolerTarget(_Coded):
    """What a cooler cools."""

    NONE = "none", 1 << 0
    GPU = "gpu", 1 << 1
    MEMORY = "memory", 1 << 2
    POWER_SUPPLY = "power_supply", 1 << 3


class DeviceArch(IntEnum):
    """The generations of GPU, in order."""

    KEPLER = 2
    MAXWELL = 3
    PASCAL = 4
    VOLTA = 5
    TURING = 6
    AMPERE = 7
    ADA = 8
    HOPPER = 9
    BLACKWELL = 10
    UNKNOWN = 0xFFFFFFFF


class EventType(_Coded):
    """What can happen to a device."""

    NONE = "none", 0
    SINGLE_BIT_ECC_ERROR = "single_bit_ecc_error", 1 << 0
    DOUBLE_BIT_ECC_ERROR = "double_bit_ecc_error", 1 << 1
    PSTATE = "pstate", 1 << 2
    XID_CRITICAL_ERROR = "xid_critical_error", 1 << 3
    CLOCK = "clock", 1 << 4
    POWER_SOURCE_CHANGE = "power_source_change", 1 << 7
    MIG_CONFIG_CHANGE = "mig_config_change", 1 << 8
    SINGLE_BIT_ECC_ERROR_STORM = "single_bit_ecc_error_storm", 1 << 9
    DRAM_RETIREMENT_EVENT = "dram_retirement_event", 1 << 10
    DRAM_RETIREMENT_FAILURE = "dram_retirement_failure", 1 << 11
    NON_FATAL_POISON_ERROR = "non_fatal_poison_error", 1 << 12
    FATAL_POISON_ERROR = "fatal_poison_error", 1 << 13
    GPU_UNAVAILABLE_ERROR = "gpu_unavailable_error", 1 << 14
    GPU_RECOVERY_ACTION = "gpu_recovery_action", 1 << 15


class FanControlPolicy(_Coded):
    """What sets a fan's speed."""

    TEMPERATURE_CONTROLLED = "temperature_controlled", 0
    MANUAL = "manual", 1


class GpuP2PCapsIndex(_Coded):
    """What one device may be able to do with another's memory."""

    READ = "read", 0
    WRITE = "write", 1
    NVLINK = "nvlink", 2
    ATOMICS = "atomics", 3
    PCI = "pci", 4
    PROP = "prop", 4
    UNKNOWN = "unknown", 5


class GpuP2PStatus(_Coded):
    """Whether two devices can be peers, or why not."""

    OK = "ok", 0
    CHIPSET_NOT_SUPPORTED = "chipset not supported", 1
    GPU_NOT_SUPPORTED = "GPU not supported", 2
    IOH_TOPOLOGY_NOT_SUPPORTED = "IOH topology not supported", 3
    DISABLED_BY_REGKEY = "disabled by regkey", 4
    NOT_SUPPORTED = "not supported", 5
    UNKNOWN = "unknown", 6


class GpuTopologyLevel(_Coded):
    """What joins two devices, from one board to the link between NUMA nodes."""

    INTERNAL = "internal", 0
    SINGLE = "single", 10
    MULTIPLE = "multiple", 20
    HOSTBRIDGE = "hostbridge", 30
    NODE = "node", 40
    SYSTEM = "system", 50


class InforomObject(_Coded):
    """The parts of the InfoROM."""

    OEM = "oem", 0
    ECC = "ecc", 1
    POWER = "power", 2
    DEN = "den", 3


class SystemEventType(_Coded):
    """What the driver can do with a GPU: let it go, or take it."""

    UNBIND = "unbind", 1 << 0
    BIND = "bind", 1 << 1


class TemperatureThresholds(_Coded):
    """The temperatures at which a device protects itself, or keeps quiet."""

    SHUTDOWN = "shutdown", 0
    SLOWDOWN = "slowdown", 1
    MEM_MAX = "mem_max", 2
    GPU_MAX = "gpu_max", 3
    ACOUSTIC_MIN = "acoustic_min", 4
    ACOUSTIC_CURR = "acoustic_curr", 5
    ACOUSTIC_MAX = "acoustic_max", 6
    GPS_CURR = "gps_curr", 7


class ThermalController(_Coded):
    """The chips that read temperatures."""

    GPU_INTERNAL = "gpu_internal", 1
    ADM1032 = "adm1032", 2
    ADT7461 = "adt7461", 3
    MAX6649 = "max6649", 4
    MAX1617 = "max1617", 5
    LM99 = "lm99", 6
    LM89 = "lm89", 7
    LM64 = "lm64", 8
    G781 = "g781", 9
    ADT7473 = "adt7473", 10
    SBMAX6649 = "sbmax6649", 11
    VBIOSEVT = "vbiosevt", 12
    OS = "os", 13
    NVSYSCON_CANOAS = "nvsyscon_canoas", 14
    NVSYSCON_E551 = "nvsyscon_e551", 15
    MAX6649R = "max6649r", 16
    ADT7473S = "adt7473s", 17
    UNKNOWN = "unknown", -1


class ThermalTarget(_Coded):
    """What a temperature sensor measures."""

    NONE = "none", 0
    GPU = "gpu", 1
    MEMORY = "memory", 2
    POWER_SUPPLY = "power_supply", 4
    BOARD = "board", 8
    VCD_BOARD = "vcd_board", 9
    VCD_INLET = "vcd_inlet", 10
    VCD_OUTLET = "vcd_outlet", 11
    ALL = "all", 15
