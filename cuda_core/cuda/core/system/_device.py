"""`Device`: a GPU as NVML sees it."""

from __future__ import annotations

import contextlib
import math
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, Self

from cuda.core._device import Device as CudaDevice
from cuda.core._utils.checks import as_whole, changes_state, expect
from cuda.core._utils.pickling import reduce_to_fields
from cuda.core.system._board import InforomInfo, RepairStatus, architecture, brand_name
from cuda.core.system._clocks import ClockInfo, known_state, known_states, loads_in
from cuda.core.system._cooling import CoolerInfo, FanInfo, Temperature
from cuda.core.system._events import DeviceEvents
from cuda.core.system._fields import FieldIds, FieldValue, FieldValues, blank_readings, requests
from cuda.core.system._library import nvml
from cuda.core.system._links import NvlinkInfo, PciInfo
from cuda.core.system._mig import MigInfo
from cuda.core.system._rows import (
    Live,
    Query,
    Setting,
    code_of,
    flags,
    named,
    optional,
    pair,
    unsigned,
)
from cuda.core.system._usage import (
    BAR1MemoryInfo,
    DeviceAttributes,
    MemoryInfo,
    ProcessInfo,
    Utilization,
)
from cuda.core.system.exceptions import NotFoundError
from cuda.core.system.typing import (
    AddressingMode,
    AffinityScope,
    ClocksEventReasons,
    ClockType,
    EventType,
    FieldId,
    GpuP2PCapsIndex,
    GpuP2PStatus,
    GpuTopologyLevel,
)

_WORD_BITS = 64


def _text(value: object, what: str) -> str:
    text = value.decode("ascii") if isinstance(value, bytes) else expect(value, str, what)
    if "\0" in text:
        raise ValueError(f"{what} must have no NUL, got {value!r}")
    return text


def _below(count: int, value: object, what: str) -> int:
    number = as_whole(value, what)
    if number >= count:
        raise ValueError(f"there is no {what} {number}: this device has {count}")
    return number


class Device(Live):
    """A GPU or a MIG device, found by exactly one of the arguments.

    It describes the card; `cuda.core.Device` is what runs work on it. Each property asks NVML
    anew, and raises `NotSupportedError` if the card has no answer.

    Args:
        index: NVML's number for it. That ignores ``CUDA_VISIBLE_DEVICES`` and need not be CUDA's.
        uuid: Its `uuid`.
        pci_bus_id: Its `pci_bus_id`.
    """

    def __init__(
        self,
        *,
        index: int | None = None,
        uuid: bytes | str | None = None,
        pci_bus_id: bytes | str | None = None,
    ) -> None:
        if (given := sum(each is not None for each in (index, uuid, pci_bus_id))) != 1:
            raise ValueError(f"give exactly one of index, uuid and pci_bus_id, got {given}")
        if index is not None:
            handle = nvml.device_get_handle_by_index_v2(unsigned(index, "index"))
        elif uuid is not None:
            handle = nvml.device_get_handle_by_uuid(_text(uuid, "uuid"))
        else:
            handle = nvml.device_get_handle_by_pci_bus_id_v2(_text(pci_bus_id, "pci_bus_id"))
        self._key = (handle,)

    @classmethod
    def _of(cls, handle: int) -> Self:
        device = cls.__new__(cls)
        device._key = (int(handle),)
        return device

    def __eq__(self, other: object) -> bool:
        return self._key == other._key if isinstance(other, Device) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_to_fields(self, {"uuid": self.uuid})

    def __repr__(self) -> str:
        return f"<system.Device {self.uuid} ({self.name})>"

    @classmethod
    def get_device_count(cls) -> int:
        """Return the number of GPUs that NVML has, whatever ``CUDA_VISIBLE_DEVICES`` says."""
        return nvml.device_get_count_v2()

    @classmethod
    def get_all_devices(cls) -> Iterator[Self]:
        """Yield each GPU, in the order of `index`."""
        return (cls(index=index) for index in range(cls.get_device_count()))

    @classmethod
    def get_all_devices_with_cpu_affinity(cls, cpu_index: int) -> Iterator[Self]:
        """Yield the GPUs that are near a CPU."""
        return map(cls._of, nvml.system_get_topology_gpu_set(unsigned(cpu_index, "cpu_index")))

    def to_cuda_device(self) -> CudaDevice:
        """Return the `cuda.core.Device` that has the same UUID."""
        wanted = self.uuid_without_prefix
        for device in CudaDevice.get_all_devices():
            if device.uuid == wanted:
                return device
        raise RuntimeError(
            f"CUDA has no device with UUID {wanted}: CUDA_VISIBLE_DEVICES hides it, "
            "or it is split into MIG devices"
        )

    # Identity.
    index = Query("device_get_index", int, "NVML's number for it, which a reboot may change.")
    name = Query("device_get_name", str, "The product name.")
    brand = Query("device_get_brand", brand_name, 'The product line, such as "GeForce".')
    arch = Query("device_get_architecture", architecture, "Its `DeviceArch`.")
    cuda_compute_capability = Query("device_get_cuda_compute_capability", pair, "(major, minor).")
    uuid = Query("device_get_uuid", str, 'Its lasting identifier, such as "GPU-8f6e...".')
    uuid_without_prefix = Query(
        "device_get_uuid",
        lambda text: re.sub("^(GPU|MIG|DLA)-", "", str(text)),
        "The `uuid` as `cuda.core.Device` gives it.",
    )
    serial = Query("device_get_serial", str, "The serial number of its board.")
    module_id = Query("device_get_module_id", int, "Its place on a baseboard of several GPUs.")
    minor_number = Query("device_get_minor_number", int, "The N of ``/dev/nvidiaN``.")
    attributes = Query("device_get_attributes_v2", DeviceAttributes, "A MIG device's engines.")
    repair_status = Query("device_get_repair_status", RepairStatus, "The repairs that wait.")

    @property
    def inforom(self) -> InforomInfo:
        """The board's record of itself."""
        return InforomInfo(self._handle)

    # Modes.
    is_persistence_mode_enabled = Setting(
        "device_get_persistence_mode",
        bool,
        "Whether the driver keeps it ready while no process uses it.",
        setter="device_set_persistence_mode",
    )
    is_display_connected = Query("device_get_display_mode", bool, "Whether it has a monitor.")
    is_display_active = Query("device_get_display_active", bool, "Whether it holds a screen.")
    is_c2c_enabled = Query(
        "device_get_c2c_mode_info_v",
        lambda mode: bool(mode.is_c2c_enabled),
        "Whether a chip-to-chip link joins it to the CPU.",
    )
    addressing_mode = Query(
        "device_get_addressing_mode",
        lambda mode: optional(AddressingMode)(mode.value),
        "The `AddressingMode` by which it reaches pageable host memory, or None.",
    )

    @property
    def mig(self) -> MigInfo:
        """Its MIG mode, and its MIG devices or its parent."""
        return MigInfo(self)

    # Memory and load.
    memory_info = Query("device_get_memory_info_v2", MemoryInfo, "Its memory, used and free.")
    bar1_memory_info = Query("device_get_bar1_memory_info", BAR1MemoryInfo, "Its BAR1 window.")
    utilization = Query("device_get_utilization_rates", Utilization, "How busy it is.")

    @property
    def compute_running_processes(self) -> list[ProcessInfo]:
        """The processes that have a CUDA context on it."""
        listed = self._call("device_get_compute_running_processes_v3")
        return [ProcessInfo(struct, self) for struct in listed]

    # Clocks.
    performance_state = Query(
        "device_get_performance_state", known_state, "From 0, the fastest, to 15; None if unknown."
    )
    supported_pstates = Query(
        "device_get_supported_performance_states", known_states, "Its performance states."
    )
    dynamic_pstates_info = Query(
        "device_get_dynamic_pstates_info", loads_in, "The loads that choose its performance state."
    )
    current_clock_event_reasons = Query(
        "device_get_current_clocks_event_reasons",
        flags(ClocksEventReasons),
        "The `ClocksEventReasons` that throttle it now.",
    )
    supported_clock_event_reasons = Query(
        "device_get_supported_clocks_event_reasons",
        flags(ClocksEventReasons),
        "The `ClocksEventReasons` that it can report.",
    )
    is_auto_boosted_clocks_enabled = Query(
        "device_get_auto_boosted_clocks_enabled",
        lambda both: (bool(both[0]), bool(both[1])),
        "A pair: whether its clocks boost by themselves now, and whether they do by default.",
    )

    def get_clock(self, clock_type: ClockType | str) -> ClockInfo:
        """Return one of its clocks."""
        return ClockInfo(self._handle, code_of(ClockType, clock_type, "clock_type"))

    # Cooling.
    cooler = Query("device_get_cooler_info", CoolerInfo, "Its cooler.")
    num_fans = Query("device_get_num_fans", int, "How many fans it has.")

    @property
    def temperature(self) -> Temperature:
        """Its temperatures and their limits."""
        return Temperature(self._handle)

    def get_fan(self, fan: int = 0) -> FanInfo:
        """Return a fan, by a number below `num_fans`."""
        return FanInfo(self._handle, _below(self.num_fans, fan, "fan"))

    # Links and neighbours.
    numa_node_id = Query("device_get_numa_node_id", int, "Its number, if it is a NUMA node itself.")

    @property
    def pci_info(self) -> PciInfo:
        """Its PCI address and link. A MIG device may have none, and raises RuntimeError."""
        return PciInfo(self._handle)

    @property
    def pci_bus_id(self) -> str:
        """Its PCI address, such as "00000000:3B:00.0"."""
        return self.pci_info.bus_id

    def get_nvlink_count(self) -> int:
        """Return how many NVLinks it has."""
        return int(self.get_field_values([FieldId.DEV_NVLINK_LINK_COUNT])[0].value)

    def get_nvlink(self, link: int) -> NvlinkInfo:
        """Return an NVLink, by a number below `get_nvlink_count`."""
        return NvlinkInfo(self, _below(self.get_nvlink_count(), link, "link"))

    def get_nvlinks(self) -> Iterator[NvlinkInfo]:
        """Yield each NVLink."""
        for link in range(self.get_nvlink_count()):
            yield NvlinkInfo(self, link)

    def get_topology_nearest_gpus(self, level: GpuTopologyLevel | str) -> Iterator[Self]:
        """Yield the GPUs that it reaches at a level of the topology."""
        code = code_of(GpuTopologyLevel, level, "level")
        return map(self._of, self._call("device_get_topology_nearest_gpus", code))

    def _affinity(self, function: str, scope: AffinityScope | str) -> list[int]:
        size = math.ceil((os.cpu_count() or 1) / _WORD_BITS)
        words = self._call(function, size, code_of(AffinityScope, scope, "scope"))
        mask = sum(int(word) << _WORD_BITS * place for place, word in enumerate(words))
        return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]

    def get_cpu_affinity(self, scope: AffinityScope | str = AffinityScope.NODE) -> list[int]:
        """Return the numbers of the CPUs that are nearest to it."""
        return self._affinity("device_get_cpu_affinity_within_scope", scope)

    def get_memory_affinity(self, scope: AffinityScope | str = AffinityScope.NODE) -> list[int]:
        """Return the numbers of the NUMA nodes that are nearest to it."""
        return self._affinity("device_get_memory_affinity", scope)

    @changes_state
    def set_cpu_affinity(self) -> None:
        """Bind the calling thread to the CPUs that are nearest to it."""
        self._call("device_set_cpu_affinity")

    @changes_state
    def clear_cpu_affinity(self) -> None:
        """Let the calling thread run on any CPU."""
        self._call("device_clear_cpu_affinity")

    # Fields and events.
    def get_field_values(self, field_ids: FieldIds) -> FieldValues:
        """Read fields, each a `FieldId` or a pair of that and a scope, such as a link's number.

        A field that cannot be read raises only when its value is asked for.
        """
        wanted = requests(field_ids)
        structs = self._call("device_get_field_values", blank_readings(wanted)) if wanted else ()
        return FieldValues(map(FieldValue, structs))

    @changes_state
    def clear_field_values(self, field_ids: FieldIds) -> None:
        """Set counters back to zero, for every process. They are named as in `get_field_values`."""
        if wanted := requests(field_ids):
            self._call("device_clear_field_values", wanted)

    def get_supported_event_types(self) -> list[EventType]:
        """Return the kinds of event that it can record."""
        return flags(EventType)(self._call("device_get_supported_event_types"))

    def register_events(self, events: EventType | str | Iterable[EventType | str]) -> DeviceEvents:
        """Start to record one kind of event, or several."""
        return DeviceEvents(self, events)


def system_device(uuid: str) -> Device:
    """Return the device for CUDA's form of a UUID, which does not say what kind it is."""
    for prefix in ("GPU-", "MIG-"):
        with contextlib.suppress(NotFoundError):
            return Device(uuid=prefix + uuid)
    return Device(uuid=uuid)


def _handles(device1: Device, device2: Device) -> tuple[int, int]:
    return expect(device1, Device, "device1")._handle, expect(device2, Device, "device2")._handle


def get_topology_common_ancestor(device1: Device, device2: Device) -> GpuTopologyLevel:
    """Return the nearest part of the machine that joins two devices."""
    handles = _handles(device1, device2)
    return named(GpuTopologyLevel)(nvml.device_get_topology_common_ancestor(*handles))


def get_p2p_status(device1: Device, device2: Device, index: GpuP2PCapsIndex | str) -> GpuP2PStatus:
    """Return whether two devices have the ability that `index` names, or why not."""
    arguments = *_handles(device1, device2), code_of(GpuP2PCapsIndex, index, "index")
    return named(GpuP2PStatus, GpuP2PStatus.UNKNOWN)(nvml.device_get_p2p_status(*arguments))
