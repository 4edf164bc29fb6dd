"""What a board records about itself."""

from __future__ import annotations

from cuda.core.system._rows import Live, Member, Query, Snapshot, code_of, pair
from cuda.core.system.typing import DeviceArch, InforomObject

# In the order of nvmlBrandType_t.
_BRANDS = (
    "Unknown", "Quadro", "Tesla", "NVS", "GRID", "GeForce", "Titan", "NVIDIA vApps", "NVIDIA VPC",
    "NVIDIA VCS", "NVIDIA VWS", "NVIDIA vGaming", "Quadro RTX", "NVIDIA RTX", "NVIDIA",
    "GeForce RTX", "Titan RTX", "NVIDIA DLA", "NVIDIA vGameDev", "NVIDIA NPU",
)  # fmt: skip


def brand_name(code: int) -> str:
    return _BRANDS[code if 0 <= code < len(_BRANDS) else 0]


def architecture(code: int) -> DeviceArch:
    return next((member for member in DeviceArch if member == code), DeviceArch.UNKNOWN)


class InforomInfo(Live):
    """The InfoROM: the flash memory in which a board keeps its settings and error counts."""

    image_version = Query("device_get_inforom_image_version", str, "The version of all of it.")
    board_part_number = Query("device_get_board_part_number", str, "The board's part number.")
    configuration_checksum = Query(
        "device_get_inforom_configuration_checksum", int, "Equal on boards that are set up alike."
    )
    bbx_flush_time = Query(
        "device_get_last_bbx_flush_time",
        pair,
        "When its black box was last written, and how many microseconds that took.",
    )

    def get_version(self, inforom: InforomObject | str) -> str:
        """Return the version of one part."""
        return self._call("device_get_inforom_version", code_of(InforomObject, inforom, "inforom"))

    def validate(self) -> None:
        """Read it, and raise `CorruptedInforomError` if a checksum is wrong."""
        self._call("device_validate_inforom")


class RepairStatus(Snapshot):
    """Whether a faulty part will be swapped for a spare at the next reset."""

    channel_repair_pending = Member("b_channel_repair_pending", bool, "A memory channel will.")
    tpc_repair_pending = Member("b_tpc_repair_pending", bool, "A pair of multiprocessors will.")
