"""What the driver knows of an address."""

from __future__ import annotations

from typing import NamedTuple

from cuda.core._context import device_ordinal
from cuda.core._handle import Handle, Scope
from cuda.core._utils.bindings import cu
from cuda.core._utils.cuda_utils import INVALID_VALUE, CUDAError

_HOST, _DEVICE = 1, 2  # CUmemorytype; 0 is memory that the driver has never seen.
DL_CPU, DL_CUDA, DL_CUDA_HOST, DL_CUDA_MANAGED = 1, 2, 3, 13


class Location(NamedTuple):
    """Where memory is, and who can reach it."""

    device_id: int
    is_device_accessible: bool
    is_host_accessible: bool
    is_managed: bool

    @property
    def dl_device(self) -> tuple[int, int]:
        """The same as DLPack's (device type, device id)."""
        if self.is_managed:
            return DL_CUDA_MANAGED, 0
        if not self.is_device_accessible:
            return DL_CPU, 0
        return (DL_CUDA_HOST, 0) if self.is_host_accessible else (DL_CUDA, self.device_id)


def locate(ptr: int) -> Location:
    """Ask the driver where `ptr` points. The null pointer of an empty array fits any device."""
    if ptr == 0:
        return Location(device_ordinal(None), True, False, False)
    names = ("MEMORY_TYPE", "IS_MANAGED", "DEVICE_ORDINAL")
    wanted = [getattr(cu.CUpointer_attribute, f"CU_POINTER_ATTRIBUTE_{name}") for name in names]
    kind, managed, device = (int(value) for value in cu.cuPointerGetAttributes(3, wanted, ptr))
    if kind not in (_HOST, _DEVICE):
        return Location(-1, False, True, False)
    return Location(device, True, kind == _HOST or bool(managed), bool(managed))


def address_in(context: Handle, ptr: int) -> int:
    """Return the address by which kernels in `context` reach `ptr`, or 0 if they cannot."""
    with Scope(context):
        try:
            attribute = cu.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_POINTER
            return int(cu.cuPointerGetAttribute(attribute, ptr))
        except CUDAError as error:
            if error.status != INVALID_VALUE:
                raise
    return 0
