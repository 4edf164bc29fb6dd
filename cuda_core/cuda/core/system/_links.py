"""How a device is connected: PCI Express and NVLink."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cuda.core._utils.checks import expect
from cuda.core._utils.cuda_utils import warn
from cuda.core.system._rows import Live, Member, Pair, Query, Snapshot, unsigned
from cuda.core.system.exceptions import InvalidArgumentError

if TYPE_CHECKING:
    from cuda.core.system._device import Device

_SENT, _RECEIVED = 0, 1
_NVLINK_VERSIONS = dict(
    enumerate([(1, 0), (2, 0), (2, 2), (3, 0), (3, 1), (4, 0), (5, 0), (6, 0)], start=1)
)


class PciInfo(Snapshot, Live):
    """A device's place on the PCI bus, and the state of its link."""

    def __init__(self, handle: int) -> None:
        self._key = (handle,)
        try:
            self._struct = self._call("device_get_pci_info_ext")
        except InvalidArgumentError as error:
            cure = "if it is a MIG device, ask its mig.parent"
            raise RuntimeError(f"this device has no place on the PCI bus: {cure}") from error

    bus_id = Member("bus_id", str, 'The whole address, such as "00000000:3B:00.0".')
    domain = Member("domain", int, "The address's domain.")
    bus = Member("bus", int, "The address's bus.")
    device = Member("device_", int, "The address's slot.")
    vendor_id = Member("pci_device_id", lambda both: int(both & 0xFFFF), "0x10DE for NVIDIA.")
    device_id = Member("pci_device_id", lambda both: int(both >> 16), "The number of the model.")
    subsystem_id = Member("pci_sub_system_id", int, "The numbers of the board and of its maker.")
    base_class = Member("base_class", int, "The PCI class: 3 for a display controller.")
    sub_class = Member("sub_class", int, "The PCI subclass.")
    link_generation = Query(
        "device_get_max_pcie_link_generation", int, "The newest that the device and its slot share."
    )
    max_link_generation = Query(
        "device_get_gpu_max_pcie_link_generation", int, "The newest that the device has."
    )
    current_link_generation = Query(
        "device_get_curr_pcie_link_generation", int, "The one in use, which drops when idle."
    )
    max_link_width = Query("device_get_max_pcie_link_width", int, "The lanes that it can use here.")
    current_link_width = Query("device_get_curr_pcie_link_width", int, "The lanes in use.")
    tx_throughput = Query("device_get_pcie_throughput", int, "KB/s sent, over 20 ms.", _SENT)
    rx_throughput = Query("device_get_pcie_throughput", int, "KB/s got, over 20 ms.", _RECEIVED)
    replay_counter = Query("device_get_pcie_replay_counter", int, "How many packets were resent.")


def _nvlink_version(code: int) -> Pair:
    if code not in _NVLINK_VERSIONS:
        raise RuntimeError(f"NVML gave {code}, which is no known version of NVLink")
    return _NVLINK_VERSIONS[code]


class _MaxLinks:
    """Deprecated: NVML's old limit on links. Use `Device.get_nvlink_count`."""

    def __get__(self, instance: object, owner: type) -> int:
        warn("max_links is deprecated: use Device.get_nvlink_count()", DeprecationWarning)
        return 18


class NvlinkInfo(Live):
    """One NVLink of a device, from `Device.get_nvlink`."""

    def __init__(self, device: Device, link: int) -> None:
        self._key = expect(device, Live, "device")._handle, unsigned(link, "link")

    state = Query("device_get_nvlink_state", bool, "Whether the link is up.")
    version = Query("device_get_nvlink_version", _nvlink_version, "Its (major, minor) version.")
    max_links = _MaxLinks()
