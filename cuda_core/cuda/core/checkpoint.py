"""Suspending a process's use of its GPUs, and resuming it."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Mapping
from typing import Any, get_args
from uuid import UUID

from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import UNSET, as_int, changes_state, expect
from cuda.core._utils.cuda_utils import CUDAError, driver_error
from cuda.core._utils.features import MissingFeatureError, has_cuda, require_cuda
from cuda.core._utils.pickling import reduce_to_fields
from cuda.core.typing import ProcessStateType

__all__ = ["Process"]

_STATES = get_args(ProcessStateType)  # In the order of CUprocessState.
_ILLEGAL_STATE = 401
_REFUSALS = (500, 801)  # Not found, and not supported.


@functools.cache
def _check_versions() -> bool:
    """Raise if there are no checkpoints, and say whether they can move to other GPUs.

    It asks once, since a process that has locked itself must make no other call to the driver.
    """
    require_cuda((12, 8), "checkpointing a process")
    return has_cuda((13, 0))


def _as_uuid(value: object) -> Any:
    if isinstance(value, cu.CUuuid):
        return value
    if not isinstance(value, str | UUID):
        raise TypeError(f"gpu_mapping must hold UUIDs, as Device.uuid gives, got {value!r}")
    try:
        raw = UUID(str(value).removeprefix("GPU-")).bytes
    except ValueError:
        raise ValueError(f"a UUID in gpu_mapping must have 32 hex digits, got {value!r}") from None
    made = cu.CUuuid()
    ctypes.memmove(made.getPtr(), raw, len(raw))
    return made


def _restore_arguments(gpu_mapping: Mapping[Any, Any]) -> Any:
    if not _check_versions():
        raise MissingFeatureError("gpu_mapping needs the driver and cuda-bindings of CUDA 13")
    pairs = []
    for old, new in gpu_mapping.items():
        pairs.append(pair := cu.CUcheckpointGpuPair())
        pair.oldUuid, pair.newUuid = _as_uuid(old), _as_uuid(new)
    arguments = cu.CUcheckpointRestoreArgs()
    arguments.gpuPairs, arguments.gpuPairsCount = pairs, len(pairs)
    return arguments


class Process:
    """A process that uses CUDA, by its ID.

    Call `lock`, `checkpoint`, `restore` and `unlock` in that order. Between the middle two, the
    process holds nothing on any GPU. A `lock` can also be undone at once by `unlock`.
    """

    _pid: int = UNSET

    def __init__(self, pid: int) -> None:
        self._pid = as_int(pid, "pid", 1)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_to_fields(self, {"pid": self._pid})

    def __repr__(self) -> str:
        return f"Process({self._pid})"

    def _call(self, action: str, *arguments: object, needs: str = "") -> Any:
        pid = self._pid
        _check_versions()
        try:
            return getattr(cu, f"cuCheckpointProcess{action}")(pid, *arguments)
        except CUDAError as error:
            if error.status in _REFUSALS:
                message = f"{error} This driver or machine cannot checkpoint process {pid}."
                raise MissingFeatureError(message, status=error.status) from None
            if error.status == _ILLEGAL_STATE and needs:
                detail = f"{action.lower()}() needs process {pid} to be {needs}: see its state."
                raise driver_error(_ILLEGAL_STATE, detail) from None
            raise

    @property
    def pid(self) -> int:
        """The process ID."""
        return self._pid

    @property
    def state(self) -> ProcessStateType:
        """One of "running", "locked", "checkpointed" and "failed"."""
        return _STATES[int(self._call("GetState"))]

    @property
    def restore_thread_id(self) -> int:
        """The ID of the driver's thread in the process, which must be running for a `restore`."""
        return self._call("GetRestoreThreadId")

    @changes_state
    def lock(self, timeout_ms: int = 0) -> None:
        """Make the process's calls to CUDA block, and wait for its work. 0 means no time limit."""
        timeout = as_int(timeout_ms, "timeout_ms", 0, 2**32 - 1)
        arguments = cu.CUcheckpointLockArgs()
        arguments.timeoutMs = timeout
        self._call("Lock", arguments, needs="running")

    @changes_state
    def checkpoint(self) -> None:
        """Move the GPU memory of a locked process into its host memory, and release its GPUs."""
        self._call("Checkpoint", None, needs="locked")

    @changes_state
    def restore(self, gpu_mapping: Mapping[Any, Any] | None = None) -> None:
        """Put a checkpointed process back on its GPUs. It stays locked.

        Args:
            gpu_mapping: To move it: the new UUID for the UUID of every GPU in the machine, even
                of those that it did not use or could not see. This needs CUDA 13.
        """
        arguments = None
        if gpu_mapping is not None and expect(gpu_mapping, Mapping, "gpu_mapping"):  # type: ignore[type-abstract]
            arguments = _restore_arguments(gpu_mapping)
        self._call("Restore", arguments, needs="checkpointed")

    @changes_state
    def unlock(self) -> None:
        """Let a locked process call CUDA again."""
        self._call("Unlock", None, needs="locked")
