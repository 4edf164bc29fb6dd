"""An exception for each status of NVML.

They are the classes of ``cuda.bindings.nvml``, so one handler serves both. Each has a ``status``.
"""

from cuda.core.system._library import BINDINGS

__all__ = [
    "AlreadyInitializedError", "ArgumentVersionMismatchError", "CorruptedInforomError",
    "DeprecatedError", "DriverNotLoadedError", "FreqNotSupportedError", "FunctionNotFoundError",
    "GpuIsLostError", "GpuNotFoundError", "InUseError", "InsufficientPowerError",
    "InsufficientResourcesError", "InsufficientSizeError", "InvalidArgumentError",
    "InvalidStateError", "IrqIssueError", "LibRmVersionMismatchError", "LibraryNotFoundError",
    "MemoryError", "NoDataError", "NoPermissionError", "NotFoundError", "NotReadyError",
    "NotSupportedError", "NvmlError", "NvmlMemoryError", "NvmlTimeoutError", "OperatingSystemError",
    "ResetRequiredError", "ResetTypeNotSupportedError", "TimeoutError", "UninitializedError",
    "UnknownError", "VgpuEccNotSupportedError",
]  # fmt: skip


def _error(name: str, base: type[Exception] | None = None) -> type[Exception]:
    """Where cuda-bindings has no NVML, make a stand-in, so that ``except`` can still name it."""
    return getattr(BINDINGS, name, None) or type(name, (base or NvmlError,), {})


NvmlError: type[Exception] = _error("NvmlError", Exception)
AlreadyInitializedError = _error("AlreadyInitializedError")
ArgumentVersionMismatchError = _error("ArgumentVersionMismatchError")
CorruptedInforomError = _error("CorruptedInforomError")
DeprecatedError = _error("DeprecatedError")
DriverNotLoadedError = _error("DriverNotLoadedError")
FreqNotSupportedError = _error("FreqNotSupportedError")
FunctionNotFoundError = _error("FunctionNotFoundError")
GpuIsLostError = _error("GpuIsLostError")
GpuNotFoundError = _error("GpuNotFoundError")
InUseError = _error("InUseError")
InsufficientPowerError = _error("InsufficientPowerError")
InsufficientResourcesError = _error("InsufficientResourcesError")
InsufficientSizeError = _error("InsufficientSizeError")
InvalidArgumentError = _error("InvalidArgumentError")
InvalidStateError = _error("InvalidStateError")
IrqIssueError = _error("IrqIssueError")
LibRmVersionMismatchError = _error("LibRmVersionMismatchError")
LibraryNotFoundError = _error("LibraryNotFoundError")
MemoryError = _error("MemoryError")
NoDataError = _error("NoDataError")
NoPermissionError = _error("NoPermissionError")
NotFoundError = _error("NotFoundError")
NotReadyError = _error("NotReadyError")
NotSupportedError = _error("NotSupportedError")
OperatingSystemError = _error("OperatingSystemError")
ResetRequiredError = _error("ResetRequiredError")
ResetTypeNotSupportedError = _error("ResetTypeNotSupportedError")
TimeoutError = _error("TimeoutError")
UninitializedError = _error("UninitializedError")
UnknownError = _error("UnknownError")
VgpuEccNotSupportedError = _error("VgpuEccNotSupportedError")
NvmlMemoryError = MemoryError
NvmlTimeoutError = TimeoutError
