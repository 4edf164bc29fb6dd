"""A device's memory and engines, and who is using them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cuda.core._utils.checks import UNSET
from cuda.core.system._library import nvml
from cuda.core.system._rows import Member, Snapshot

if TYPE_CHECKING:
    from cuda.core.system._device import Device

_NOT_SUPPORTED = 3


class MemoryInfo(Snapshot):
    """A device's memory, in bytes, over all processes."""

    total = Member("total", int, "All of it.")
    used = Member("used", int, "What is allocated.")
    free = Member("free", int, "What can still be allocated.")
    reserved = Member("reserved", int, "What the driver and the firmware keep for themselves.")


class BAR1MemoryInfo(MemoryInfo):
    """The window through which the CPU and other PCIe devices reach a device's memory, in bytes.

    It has no `reserved`.
    """

    total = Member("bar1_total", int, "All of it.")
    used = Member("bar1_used", int, "What is mapped.")
    free = Member("bar1_free", int, "What can still be mapped.")


class Utilization(Snapshot):
    """How busy a device was during its last sample, which lasts at most a second."""

    gpu = Member("gpu", int, "The percentage of the time in which a kernel ran.")
    memory = Member("memory", int, "The percentage of the time in which memory was accessed.")


class DeviceAttributes(Snapshot):
    """The share of a GPU that a MIG device has."""

    multiprocessor_count = Member("multiprocessor_count", int, "Its multiprocessors.")
    shared_copy_engine_count = Member("shared_copy_engine_count", int, "Its copy engines.")
    shared_decoder_count = Member("shared_decoder_count", int, "Its video decoders.")
    shared_encoder_count = Member("shared_encoder_count", int, "Its video encoders.")
    shared_jpeg_count = Member("shared_jpeg_count", int, "Its JPEG decoders.")
    shared_ofa_count = Member("shared_ofa_count", int, "Its optical flow accelerators.")
    gpu_instance_slice_count = Member("gpu_instance_slice_count", int, "Its GPU instance's slices.")
    compute_instance_slice_count = Member("compute_instance_slice_count", int, "Its own slices.")
    memory_size_mb = Member("memory_size_mb", int, "Its memory, in MiB.")


class ProcessInfo(Snapshot):
    """A process that has a CUDA context on a device."""

    _device: Device = UNSET

    def __init__(self, struct: Any, device: Device) -> None:
        self._struct, self._device = struct, device

    pid = Member("pid", int, "Its ID. In a container, this may be the host's number for it.")
    used_gpu_memory = Member("used_gpu_memory", int, "The bytes that it holds on the device.")

    def _on_a_mig_device(self) -> Any:
        if not self._device.mig.is_mig_device:
            raise nvml.NotSupportedError(_NOT_SUPPORTED)
        return self._struct

    @property
    def gpu_instance_id(self) -> int:
        """Its GPU instance. Unless a MIG device listed it, this raises `NotSupportedError`."""
        return int(self._on_a_mig_device().gpu_instance_id)

    @property
    def compute_instance_id(self) -> int:
        """Its compute instance. Unless a MIG device listed it, this raises `NotSupportedError`."""
        return int(self._on_a_mig_device().compute_instance_id)
