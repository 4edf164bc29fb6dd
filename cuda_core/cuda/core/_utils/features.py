"""Features that came after CUDA 12.5, the oldest release that this package runs on."""

from __future__ import annotations

from cuda.core._utils import cuda12
from cuda.core._utils.bindings import cu
from cuda.core._utils.cuda_utils import UnsupportedError
from cuda.core._utils.libraries import Version


class MissingFeatureError(UnsupportedError, NotImplementedError):
    """The driver or cuda-bindings is too old for a request."""


def _versions() -> dict[str, Version]:
    numbers = {"the driver": cu.cuDriverGetVersion(), "cuda-bindings": cu.CUDA_VERSION}
    return {part: Version.from_number(number) for part, number in numbers.items()}


def has_cuda(version: tuple[int, int]) -> bool:
    """Say whether both the driver and cuda-bindings are for that release or a later one."""
    return min(_versions().values()) >= version


def require_cuda(version: tuple[int, int], feature: str) -> None:
    """Raise unless `has_cuda(version)`, naming the part to upgrade."""
    for part, found in _versions().items():
        if found < version:
            has_other_major = cuda12.is_in_use() and version[0] > 12
            cure = "install the cu13 extra and a driver for it" if has_other_major else "upgrade it"
            raise MissingFeatureError(
                f"{feature} needs CUDA {Version(*version)} or later, but {part} is for "
                f"CUDA {found}: {cure}"
            )
