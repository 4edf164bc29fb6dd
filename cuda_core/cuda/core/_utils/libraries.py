"""Where the driver and the compiler libraries are, and their versions."""

from __future__ import annotations

import ctypes
import functools
import os
from typing import NamedTuple

from cuda.core._utils.cuda_utils import CUDAError

CURE = "Install it with the cu13 extra, or with: pip install 'cuda-toolkit[{}]==13.*'"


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


SUPPORTED = Version(13, 0)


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
        """For a library of CUDA 12 or before, how it came to be used and the cure; else ""."""
        if self.version >= SUPPORTED:
            return ""
        return f"{self} is older than CUDA {SUPPORTED}. {_replacing(self.name)}"


def _replacing(name: str) -> str:
    stem = LIBRARIES[name][0]
    return (
        f"A process uses the {name} that was loaded first, as by a framework built for CUDA 12. "
        "Install that framework's build for CUDA 13, or before you import it, call "
        f"cuda.pathfinder.load_nvidia_dynamic_lib('{stem}'). If CUDA 13's {name} is missing: "
        f"pip install 'cuda-toolkit[{stem.lower()}]==13.*'"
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


@functools.cache
def load(name: str) -> Library:
    """Load one of LIBRARIES, or raise CUDAError with the cure. This starts no driver."""
    import cuda.pathfinder as pathfinder

    stem, symbol = LIBRARIES[name]
    cure = CURE.format(stem.lower())
    try:
        path = pathfinder.load_nvidia_dynamic_lib(stem).abs_path
        library = ctypes.CDLL(path)
    except (RuntimeError, OSError) as error:
        raise CUDAError(f"{name} could not be loaded.{_toolkit_searched()} {cure}") from error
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
