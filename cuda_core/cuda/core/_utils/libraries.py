"""Where the driver and the compiler libraries are, and their versions."""

from __future__ import annotations

import ctypes
import functools
import os
import threading
from typing import NamedTuple

from cuda.core._utils import cuda12
from cuda.core._utils.cuda_utils import CUDAError


class Version(NamedTuple):
    """A CUDA release."""

    major: int
    minor: int

    @classmethod
    def from_number(cls, number: int) -> Version:
        """Read one as the driver gives it, such as 13010."""
        return cls(number // 1000, number % 1000 // 10)

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


def cuda_major() -> int:
    """Return the major release that was installed: that of cuda-bindings."""
    return 12 if cuda12.is_in_use() else 13


def pip_command(*parts: str, release: Version | None = None) -> str:
    """Return the command that installs parts of the toolkit, by default for `cuda_major`."""
    pin = f"=={release or cuda_major()}.*"
    if (release.major if release else cuda_major()) > 12:
        return f"pip install 'cuda-toolkit[{','.join(parts)}]{pin}'"
    return "pip install " + " ".join(f"'{cuda12.WHEELS[part]}{pin}'" for part in parts)


def cure(*parts: str) -> str:
    """Say how to get parts of the toolkit that are missing."""
    return f"Install it with the cu{cuda_major()} extra, or with: {pip_command(*parts)}"


class Library(NamedTuple):
    """A loaded library."""

    name: str
    version: Version
    path: str
    stamp: tuple[object, ...]  # Differs between builds, also within one release.

    def __str__(self) -> str:
        return f"{self.name} {self.version} ({self.path})"

    @property
    def blame(self) -> str:
        """For a library that is older than was installed, how that came about and the cure."""
        oldest = Version(*cuda12.OLDEST_LIBRARIES) if cuda12.is_in_use() else Version(13, 0)
        if self.version >= oldest:
            return ""
        return f"{self} is older than CUDA {oldest}. {_replacing(self.name)}"


def _replacing(name: str) -> str:
    stem, major = LIBRARIES[name][0], cuda_major()
    return (
        f"A process uses the {name} that was loaded first, as by a framework built for an older "
        f"CUDA. Install that framework's newest build for CUDA {major}, or before you import it, "
        f"call cuda.pathfinder.load_nvidia_dynamic_lib('{stem}'). If a newer {name} is missing: "
        f"{pip_command(stem.lower())} --upgrade"
    )


# Name: (the name that cuda-pathfinder knows, the function that gives the version).
LIBRARIES = {
    "NVRTC": ("nvrtc", "nvrtcVersion"),
    "nvJitLink": ("nvJitLink", "nvJitLinkVersion"),
    "NVVM": ("nvvm", "nvvmVersion"),
}


def file_stamp(path: str) -> tuple[str, int, int]:
    """Return something that changes when a large file does, without reading it."""
    status = os.stat(path)
    return path, status.st_size, status.st_mtime_ns


def _toolkit_searched() -> str:
    names = [name for name in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(name)]
    return "".join(f" {name} is {os.environ[name]}, which has none that loads." for name in names)


# Pathfinder takes a library as ready once it is mapped, but NVRTC 13.0 from a wheel cannot compile
# until the thread that mapped it has loaded its builtins too.
_loading = threading.RLock()
os.register_at_fork(
    before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
)


@functools.cache
def load(name: str) -> Library:
    """Load one of LIBRARIES, or raise CUDAError with the cure. This starts no driver."""
    import cuda.pathfinder as pathfinder

    stem, symbol = LIBRARIES[name]
    try:
        with _loading:
            path = pathfinder.load_nvidia_dynamic_lib(stem).abs_path
        library = ctypes.CDLL(path)
    except (RuntimeError, OSError) as error:
        problem = f"{name} could not be loaded.{_toolkit_searched()}"
        raise CUDAError(f"{problem} {cure(stem.lower())}") from error
    if not hasattr(library, symbol):
        raise CUDAError(f"{name} at {path} is too old to tell its version. {_replacing(name)}")
    major, minor = ctypes.c_int(), ctypes.c_int()
    getattr(library, symbol)(ctypes.byref(major), ctypes.byref(minor))
    version = Version(major.value, minor.value)
    return Library(name, version, path, (*version, *file_stamp(path)))


@functools.cache
def driver_version() -> Version:
    """Return the newest CUDA release that the driver supports. This does not start it."""
    from cuda.bindings import driver

    try:
        status, number = driver.cuDriverGetVersion()
    except RuntimeError as error:
        raise CUDAError("the NVIDIA driver (libcuda.so.1) could not be loaded") from error
    if status:
        raise CUDAError(f"{status.name}: the driver gave no version", status=status)
    return Version.from_number(number)


def driver_path() -> str:
    """Return the driver's file, whose name holds its full version."""
    driver_version()
    with open("/proc/self/maps") as maps:
        paths = (line.split(maxsplit=5)[-1].strip() for line in maps if "libcuda.so" in line)
        return next(paths, "libcuda.so.1")
