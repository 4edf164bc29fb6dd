"""`nvml`: the NVIDIA Management Library through cuda-bindings, started on demand."""

from __future__ import annotations

import functools
import os
from importlib import import_module
from types import ModuleType
from typing import Any

from cuda.pathfinder import DynamicLibNotFoundError

from cuda.core._utils.cuda_utils import CUDAError
from cuda.core._utils.features import MissingFeatureError


class MissingLibraryError(CUDAError, DynamicLibNotFoundError):
    """NVML is not installed."""


def _import_bindings() -> ModuleType | None:
    try:
        return import_module("cuda.bindings.nvml")
    except ModuleNotFoundError as error:
        if error.name != "cuda.bindings.nvml":
            raise
        return None


BINDINGS = _import_bindings()


@functools.cache
def _started() -> ModuleType:
    if BINDINGS is None:
        from cuda.bindings import __version__

        wanted = ">=12.9.6,<13" if __version__.startswith("12.") else ">=13.2,<14"
        raise MissingFeatureError(
            f"this needs NVML, which cuda-bindings {__version__} lacks: "
            f"pip install 'cuda-bindings{wanted}'"
        )
    try:
        BINDINGS.init_v2()
    except RuntimeError as error:
        raise MissingLibraryError(
            "NVML (libnvidia-ml.so.1) could not be loaded. It comes with the NVIDIA driver; "
            "a container needs the driver capability 'utility'."
        ) from error
    return BINDINGS


os.register_at_fork(after_in_child=_started.cache_clear)


class _Nvml:
    """``cuda.bindings.nvml``. Looking up a name starts NVML, which is never shut down."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_started(), name)


nvml = _Nvml()
