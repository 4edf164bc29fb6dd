"""The one place that chooses the link backend."""

from __future__ import annotations

import importlib
import os
import threading
from typing import NamedTuple

from cuda.core._utils import libraries
from cuda.core._utils.cuda_utils import CUDAError, warn
from cuda.core.typing import CompilerBackendType as Backend

VARIABLE = "CUDA_CORE_LINKER"
OLDEST_NVJITLINK = libraries.Version(12, 3)


class Choice(NamedTuple):
    """The backend, and why it was chosen."""

    backend: Backend
    reason: str


_choice: Choice | None = None
_lock = threading.RLock()


def _nvjitlink_problem() -> str | None:
    try:
        importlib.import_module("cuda.bindings.nvjitlink")
        library = libraries.load("nvJitLink")
    except ImportError as error:
        return f"cuda-bindings has no nvJitLink module ({error}). Reinstall cuda-bindings"
    except CUDAError as error:
        return str(error)
    if library.version < OLDEST_NVJITLINK:
        return f"nvJitLink is older than {OLDEST_NVJITLINK}. {library.blame}"
    return None


def _choose() -> tuple[Choice, str | None]:
    """Return the choice, and the warning that goes with it."""
    forced = os.environ.get(VARIABLE, "").strip()
    reason = f"{VARIABLE} is {forced}"
    if forced.lower() == "driver":
        return Choice(Backend.DRIVER, reason), None
    if forced.lower() not in ("", "nvjitlink"):
        raise ValueError(f'{VARIABLE} must be "nvjitlink" or "driver", got {forced!r}')
    problem = _nvjitlink_problem()
    if problem is None:
        usable = f"nvJitLink loads, and is {OLDEST_NVJITLINK} or newer"
        return Choice(Backend.NVJITLINK, reason if forced else usable), None
    if forced:
        raise CUDAError(f"{reason}, but {problem}")
    return Choice(Backend.DRIVER, problem), f"Linking with the driver, without LTO: {problem}"


def probe() -> Choice:
    """Choose the backend, once a process. This starts neither the driver nor a context."""
    global _choice
    if _choice is None:
        with _lock:
            if _choice is None:
                _choice, warning = _choose()
                if warning:
                    warn(warning, RuntimeWarning)
    return _choice


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_after_fork)
