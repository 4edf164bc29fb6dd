"""The exceptions, and the one place where a status code becomes one."""

from __future__ import annotations

import os
import sys
import warnings
from typing import Any, NamedTuple


class CUDAError(Exception):
    """A call to the driver, a compiler or a linker failed.

    Attributes:
        status: The library's status code, as its cuda-bindings enum; None if it gave none.
        log: The compiler's or linker's log; empty if there is none.
    """

    def __init__(self, message: object = "", *, status: Any = None, log: str = "") -> None:
        if not isinstance(log, str | bytes | bytearray):
            raise TypeError(f"log must be a str, got {type(log).__name__}")
        Exception.__init__(self, f"{message}\n{log.rstrip()}" if log.strip() else message)
        self.status = status
        self.log = log

    @property
    def is_sticky(self) -> bool:
        """Whether the context is lost, so that every later call in it fails the same way."""
        return type(self.status).__name__ == "CUresult" and self.status in CONTEXT_LOST


class CUDAOutOfMemoryError(CUDAError, MemoryError):
    """The device, or the pinned memory of the host, has no room for a request."""


class NVRTCError(CUDAError):
    """NVRTC failed. The message ends with its log."""


class UnsupportedError(CUDAError, ValueError):
    """A request is past what this device or backend can do."""


class CUDAWarning(RuntimeWarning):
    """A failure that could not be raised, such as one in a destructor."""


class ComputeCapability(NamedTuple):
    """A device's architecture version."""

    major: int
    minor: int


_KERNEL_FAULTS = (214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721)
_OUTSIDE_FAULTS = (810, 911)  # The MPS server ended this client, or a device beside the GPU failed.
# After one of these, every later call in the context fails the same way.
CONTEXT_LOST = frozenset({*_KERNEL_FAULTS, *_OUTSIDE_FAULTS})

INVALID_VALUE = 1
_OUT_OF_MEMORY = 2
_NOT_INITIALIZED = 3
WITHOUT_A_GPU = (
    "With no GPU, you can still compile and link for a named arch, and CUDA_CORE_JIT_TARGET=cpu "
    "runs JIT kernels on the host."
)
_ADVICE = {
    100: WITHOUT_A_GPU,
    201: "No context is current on this thread: call Device().set_current() first.",
    209: "The code was built for another architecture: compile it with this device's arch.",
    **dict.fromkeys(
        _KERNEL_FAULTS,
        "A kernel faulted, perhaps an earlier one, and the context is lost until the process "
        "restarts. To find the cause, compile with lineinfo=True and run under compute-sanitizer.",
    ),
    **dict.fromkeys(_OUTSIDE_FAULTS, "The context is lost until the process restarts."),
}
_AFTER_FORK = (
    "CUDA cannot be used in a process that was forked after CUDA started. "
    'Use the spawn start method: multiprocessing.get_context("spawn").'
)

_is_forked = False


def _note_fork() -> None:
    global _is_forked
    _is_forked = True


os.register_at_fork(after_in_child=_note_fork)


def driver_error(code: int, detail: str = "", log: str = "") -> CUDAError:
    """Return the exception for a driver status. `detail` says what was being done."""
    from cuda.bindings import driver

    try:
        status = driver.CUresult(code)
    except ValueError:
        return CUDAError(f"CUDA error {code}. {detail}".rstrip(), status=code, log=log)
    try:
        meaning = driver.cuGetErrorString(status)[1]
    except RuntimeError:
        meaning = None
    advice = _AFTER_FORK if code == _NOT_INITIALIZED and _is_forked else _ADVICE.get(code)
    headline = f"{status.name}: {meaning.decode()}." if meaning else f"{status.name}."
    kind = CUDAOutOfMemoryError if code == _OUT_OF_MEMORY else CUDAError
    return kind(" ".join(filter(None, (headline, detail, advice))), status=status, log=log)


def as_log(buffer: bytearray) -> str:
    """Return the text that a library wrote into a log buffer."""
    return buffer.partition(b"\0")[0].decode(errors="replace")


def nvrtc_log(program: Any) -> str:
    """Return what NVRTC has logged for a program."""
    from cuda.bindings import nvrtc

    status, size = nvrtc.nvrtcGetProgramLogSize(program)
    log = bytearray(0 if status else size)
    if log:
        nvrtc.nvrtcGetProgramLog(program, log)
    return as_log(log)


def _error(status: Any, program: Any) -> CUDAError:
    family = type(status).__name__
    if family == "CUresult":
        return driver_error(int(status))
    if family == "nvrtcResult":
        log = "" if program is None else nvrtc_log(program)
        return NVRTCError(status.name, status=status, log=log)
    kind = CUDAOutOfMemoryError if status == _OUT_OF_MEMORY else CUDAError
    return kind(status.name, status=status)


def handle_return(result: tuple[Any, ...], handle: Any = None) -> Any:
    """Check a result of cuda-bindings, and return None, its one value or the rest.

    The status comes first, from the driver, the runtime or NVRTC. For NVRTC, `handle` is the
    program whose log goes into the error.
    """
    if not isinstance(result, tuple) or not result or not hasattr(result[0], "name"):
        raise TypeError(f"expected a tuple that starts with a CUDA status, got {result!r}")
    if result[0]:
        raise _error(result[0], handle)
    return None if len(result) == 1 else result[1] if len(result) == 2 else result[1:]


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the first caller outside this package."""
    frame: Any = sys._getframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("cuda.core"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
