"""What every compile and link has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from cuda.core._handle import Handle
from cuda.core._toolchain.option_table import OPTIONS, Settings
from cuda.core._utils import driver
from cuda.core._utils.libraries import Version
from cuda.core.typing import ObjectCodeFormatType as Format
from cuda.core.typing import PCHStatusType

# The release that brought each of these flags of NVRTC and nvJitLink, and what an older one gets.
# They only save time, but nvJitLink before 12.5 fails if its cache finds a driver and no device.
_LATE_FLAGS = {
    "--minimal": (Version(12, 4), None),
    "--no-cache": (Version(12, 9), None),
    "-no-cache": (Version(12, 5), "--no-cache"),
}


def flags_of_release(flags: list[str], release: Version) -> list[str]:
    """Return `flags` with the optional ones that came after `release` respelled or left out."""
    older = {flag: instead for flag, (since, instead) in _LATE_FLAGS.items() if release < since}
    return [given for flag in flags if (given := older.get(flag, flag))]


class Inputs(NamedTuple):
    """What decides a job's result, as nested lists of bytes and of values with a stable str."""

    values: list[object]
    is_complete: bool = True


class Job(ABC):
    """One run of a backend. Making it checks the request; `run` does the work, without the GIL.

    Attributes:
        log: What the backend has said, errors apart.
        error_log: The errors of a linker, which keeps them apart.
        symbols: For each name expression, its mangled name.
        state: The backend's own object once `open` was called, with its Python form as `parent`.
    """

    def __init__(self, settings: Settings, target: Format) -> None:
        self.settings = settings
        self.target = target
        self.log = ""
        self.error_log = ""
        self.symbols: dict[str, bytes] = {}
        self.pch_status: PCHStatusType | None = None
        self.state: Handle | None = None

    @abstractmethod
    def open(self) -> Any:
        """Make the backend's own object, and return it as cuda-bindings would."""

    @abstractmethod
    def run(self) -> bytes:
        """Return the code."""

    @abstractmethod
    def inputs(self) -> Inputs:
        """Return what decides the result."""

    def vet(self) -> None:  # noqa: B027 - only links have anything to tell
        """Raise what the backend can tell without doing the work that a cache would save."""

    def native(self) -> Any:
        """Return the backend's own object, which is made if this job has not run."""
        return self.open() if self.state is None else self.state.parent

    @property
    def uncacheable(self) -> list[str]:
        """The settings whose work a cache would skip or miss."""
        return [name for name in self.settings if OPTIONS[name].uncacheable]

    def spare_the_driver(self, flag: str) -> list[str]:
        """Return `flag`, a backend's no-cache flag, unless CUDA has been started anyway.

        NVRTC and nvJitLink start the driver for their own cache. That is slow, and would make
        CUDA unusable in a child forked later.
        """
        return [] if driver.is_started() or "no_cache" in self.settings else [flag]
