"""The JIT's settings. Each starts from its environment variable, and can be set at any time."""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, Literal

__all__ = [
    "BOUNDSCHECK",
    "CACHE_SIZE",
    "CHECK",
    "CUDA_DEBUGINFO_DEFAULT",
    "CUDA_DEFAULT_PTX_CC",
    "CUDA_ENABLE_NRT",
    "CUDA_LOW_OCCUPANCY_WARNINGS",
    "CUDA_NRT_HEAP_SIZE",
    "CUDA_NRT_STATS",
    "CUDA_NVRTC_EXTRA_SEARCH_PATHS",
    "CUDA_WARN_ON_IMPLICIT_COPY",
    "DISABLE_CUDA",
    "DISABLE_PERFORMANCE_WARNINGS",
    "target",
]

#: Where kernels run: "cuda", or "cpu" for development without a GPU.
target: Literal["cuda", "cpu"] = "cuda"
#: Whether launches on the CPU target look for races and other faults, and raise CheckError.
CHECK: bool = False
#: Whether kernels may allocate arrays. A function's ``nrt=`` overrides it.
CUDA_ENABLE_NRT: bool = True
#: Whether NRT counts allocations and frees.
CUDA_NRT_STATS: bool = False
#: The bytes of each device's NRT heap. None suits it to the device.
CUDA_NRT_HEAP_SIZE: int | None = None
#: The most bytes of compiled code to keep on disk. 0 turns the cache off.
CACHE_SIZE: int = 2**30
#: Whether a grid of fewer than 128 blocks gives a NumbaPerformanceWarning.
CUDA_LOW_OCCUPANCY_WARNINGS: bool = False
#: Whether a launch that copies a host array gives a NumbaPerformanceWarning.
CUDA_WARN_ON_IMPLICIT_COPY: bool = False
#: Turns both of those warnings off.
DISABLE_PERFORMANCE_WARNINGS: bool = False
#: Whether functions that are decorated from now on have ``debug=True`` unless they say otherwise.
CUDA_DEBUGINFO_DEFAULT: bool = False
#: The same, for ``boundscheck=True``.
BOUNDSCHECK: bool = False
#: Folders, with colons between them, in which linked C++ finds its headers.
CUDA_NVRTC_EXTRA_SEARCH_PATHS: str = ""
#: The compute capability for which `compile` builds when it is given none.
CUDA_DEFAULT_PTX_CC: tuple[int, int] = (7, 5)
#: Makes the JIT act as if there were no GPU.
DISABLE_CUDA: bool = False

_LARGEST_HEAP = 2**37  # runtime.cu counts its units in 32 bits.
_SWITCHES = {"1": True, "true": True, "on": True, "0": False, "false": False, "off": False}


def _target(value: Any) -> str:
    if not isinstance(value, str) or value.lower() not in ("cuda", "cpu"):
        raise ValueError('"cuda" or "cpu"')
    return value.lower()


def _switch(value: Any) -> bool:
    if str(value).lower() not in _SWITCHES:
        raise ValueError("true or false (1 or 0)")
    return _SWITCHES[str(value).lower()]


def _flag(value: Any) -> bool:
    """As `_switch`, but any object that is not text counts by its truth, as it does in numba."""
    return _switch(value) if isinstance(value, str) else bool(value)


def _folders(value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError("folders with colons between them")
    return os.fspath(value)


def _capability(value: Any) -> tuple[int, int]:
    try:
        major, minor = map(int, value.split(".") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        raise ValueError("a compute capability such as (9, 0), or 9.0 as text") from None
    return max((major, minor), (7, 5))  # Code for an older GPU is also code for the oldest here.


def _size(value: Any, least: int = 0, most: int = 2**63 - 1) -> int:
    try:
        size = int(value) if isinstance(value, str) else operator.index(value)
    except (TypeError, ValueError):
        size = -1
    if not least <= size <= most:
        raise ValueError(f"a number of bytes from {least} to {most}")
    return size


def _heap_size(value: Any) -> int | None:
    return None if value is None else _size(value, 1, _LARGEST_HEAP)


_SETTINGS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "target": ("CUDA_CORE_JIT_TARGET", _target),
    "CHECK": ("CUDA_CORE_JIT_CHECK", _switch),
    "CUDA_ENABLE_NRT": ("CUDA_CORE_ENABLE_NRT", _switch),
    "CUDA_NRT_STATS": ("CUDA_CORE_NRT_STATS", _switch),
    "CUDA_NRT_HEAP_SIZE": ("CUDA_CORE_NRT_HEAP_SIZE", _heap_size),
    "CACHE_SIZE": ("CUDA_CORE_CACHE_SIZE", _size),
    "CUDA_LOW_OCCUPANCY_WARNINGS": ("CUDA_CORE_LOW_OCCUPANCY_WARNINGS", _flag),
    "CUDA_WARN_ON_IMPLICIT_COPY": ("CUDA_CORE_WARN_ON_IMPLICIT_COPY", _flag),
    "DISABLE_PERFORMANCE_WARNINGS": ("CUDA_CORE_DISABLE_PERFORMANCE_WARNINGS", _flag),
    "CUDA_DEBUGINFO_DEFAULT": ("CUDA_CORE_DEBUGINFO", _flag),
    "BOUNDSCHECK": ("CUDA_CORE_BOUNDSCHECK", _flag),
    "CUDA_NVRTC_EXTRA_SEARCH_PATHS": ("CUDA_CORE_NVRTC_EXTRA_SEARCH_PATHS", _folders),
    "CUDA_DEFAULT_PTX_CC": ("CUDA_CORE_DEFAULT_PTX_CC", _capability),
    "DISABLE_CUDA": ("CUDA_CORE_DISABLE_CUDA", _flag),
}
# Programs set these to stop numba's waits, or to get what is always on here.
_WITHOUT_EFFECT = ("CUDA_ARRAY_INTERFACE_SYNC", "CUDA_ENABLE_PYNVJITLINK")
#: Whether numba's simulator was asked for, under which Python can call a device function.
_simulates = False
#: False under numba's OPT = 0, which makes ``opt=False`` the default.
_optimises = True
_observers: list[Callable[[], None]] = []


def _set(name: str, value: Any, source: str) -> None:
    try:
        globals()[name] = _SETTINGS[name][1](value)
    except ValueError as error:
        raise ValueError(f"{source} must be {error}, got {value!r}") from None
    for observer in _observers:
        observer()


def _observe(observer: Callable[[], None]) -> None:
    """Call `observer` now, and after each change of a setting."""
    _observers.append(observer)
    observer()


def _unknown(name: str) -> AttributeError:
    return AttributeError(f"there is no setting {name!r}; there are {', '.join(_SETTINGS)}")


class _Config(ModuleType):
    def __getattr__(self, name: str) -> int:
        if name in _WITHOUT_EFFECT:  # Programs read one to restore it later.
            return 0
        raise _unknown(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _SETTINGS:
            _set(name, value, f"config.{name}")
        elif name.startswith("_") or name in _WITHOUT_EFFECT:
            super().__setattr__(name, value)
        else:
            raise _unknown(name)


for _name, (_variable, _) in _SETTINGS.items():
    _set(_name, os.environ.get(_variable, "").strip() or globals()[_name], _variable)
sys.modules[__name__].__class__ = _Config
