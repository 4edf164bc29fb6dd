"""Links with the backend that the probe chose."""

from __future__ import annotations

from collections.abc import Sequence

from cuda.core._toolchain.images import Image, check
from cuda.core._toolchain.jobs import Job
from cuda.core._toolchain.option_table import Settings
from cuda.core._toolchain.probe import probe
from cuda.core.typing import CompilerBackendType as Backend
from cuda.core.typing import ObjectCodeFormatType as Format

TARGETS = (Format.CUBIN, Format.PTX, Format.LTOIR)


def link_job(images: Sequence[Image], arch: str | None, settings: Settings, target: Format) -> Job:
    """Return the job that links `images`."""
    named = [check(x._replace(name=x.name or f"input {n}")) for n, x in enumerate(images)]
    if probe().backend == Backend.NVJITLINK:
        from cuda.core._toolchain.nvjitlink import NvJitLinkJob

        return NvJitLinkJob(named, arch, settings, target)
    from cuda.core._toolchain.driver_link import DriverLinkJob

    return DriverLinkJob(named, arch, settings, target)
