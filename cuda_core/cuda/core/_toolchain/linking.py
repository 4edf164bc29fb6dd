"""Links with the backend that the probe chose."""

from __future__ import annotations

from collections.abc import Sequence

from cuda.core._toolchain import arch as architectures
from cuda.core._toolchain.images import Image
from cuda.core._toolchain.jobs import Job
from cuda.core._toolchain.option_table import OPTIONS, Settings, refuse_essentials
from cuda.core._toolchain.probe import probe
from cuda.core._utils import driver
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core.typing import CompilerBackendType as Backend
from cuda.core.typing import ObjectCodeFormatType as Format

TARGETS = (Format.CUBIN, Format.PTX, Format.LTOIR)


def _named(images: Sequence[Image]) -> list[Image]:
    return [image._replace(name=image.name or f"input {n}") for n, image in enumerate(images)]


def usual_target(settings: Settings) -> Format:
    """Return what a link makes, as far as its settings tell."""
    return Format.PTX if "ptx" in settings else Format.CUBIN


def link_job(images: Sequence[Image], arch: str | None, settings: Settings, target: Format) -> Job:
    """Return the job that links `images`."""
    if probe().backend == Backend.NVJITLINK:
        from cuda.core._toolchain.nvjitlink import NvJitLinkJob

        return NvJitLinkJob(_named(images), arch, settings, target)
    from cuda.core._toolchain.driver_link import DriverLinkJob

    return DriverLinkJob(_named(images), arch, settings, target)


def vet(images: Sequence[Image], arch: str | None, settings: Settings) -> None:
    """Raise what shows before any link: an option or an input that the backend refuses."""
    try:
        arch = architectures.or_current(arch)
    except CUDAError:
        if driver.is_started():
            raise
        return  # There is no GPU, and the link will ask for an architecture.
    refuse_essentials(settings, probe().backend)
    # Those that may only give a warning are left out, so that the link gives it once.
    quiet = {
        name: items
        for name, items in settings.items()
        if getattr(OPTIONS[name], probe().backend.name.lower()) and not OPTIONS[name].needs_lto
    }
    link_job(images, arch, quiet, usual_target(settings)).vet()
