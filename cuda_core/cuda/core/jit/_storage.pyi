# Written by tools/make_stubs.py. Do not edit.
"""The memory behind device arrays, and the order of the streams that use it."""

from typing import Any, Final, final

import numpy as np

from cuda.core._handle import Handle
from cuda.core._stream import Stream

CPU_TARGET: int = ...

@final
class SetUp:
    """``with SetUp(device):`` works on that device, without spoiling a capture under way."""

    def __init__(self, device: int = -1) -> None: ...
    def __enter__(self) -> int: ...
    def __exit__(self, *exception: object) -> None: ...

@final
class Use:
    """What one stream has done with some memory."""

    def __init__(self) -> None: ...

@final
class Memory:
    """One allocation. A stream that uses it waits only for those whose use conflicts."""

    owner: Final[object]
    device: Final[int]
    writes: Final[int]
    dl_device: Final[tuple[Any, ...]]

    def __init__(self, owner: object, dl_device: tuple[int, int]) -> None: ...
    @property
    def fault(self) -> Any:
        """The error record of the last kernel to write here that can raise, if any."""

    def __del__(self) -> None: ...

class Strided:
    """Elements in some Memory: the part of a device array that a launch reads."""

    _memory: Final[Memory]
    _ptr: Final[int]
    _readonly: Final[bool]
    shape: Final[tuple[Any, ...]]
    strides: Final[tuple[Any, ...]]
    ndim: Final[int]
    size: Final[int]

    def _lay_out(
        self,
        memory: Memory,
        ptr: int,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        dtype: np.dtype,
        readonly: bool = False,
        is_record: bool = False,
    ) -> None: ...
    @property
    def dtype(self) -> Any:
        """The NumPy dtype of the elements."""

    @property
    def _bounds(self) -> tuple[int, int]: ...

def active_context() -> Handle:
    """Return this thread's context. If it has none, the first device's becomes current."""

def device_in_use() -> int | None:
    """Return this thread's device, if it has one. This starts neither driver nor context."""

def given_stream(stream: object) -> Handle:
    """Return the stream that a `stream=` argument names, or None for 0 and None."""

def share_stream(target: Stream, source: object) -> None:
    """Make a new Stream of a subclass stand for `source`."""

def is_captured(stream: object) -> bool:
    """Say whether work on this stream goes into a graph."""

def release_finished() -> None:
    """Let go of other libraries' memory that our work is done with."""

def allocate(size: int, stream: object) -> tuple[Memory, int]:
    """Return new memory on the stream's device, or the current one, and its address."""

def adopt(array: Strided, obj: object, interface: Any, on_cpu: bool) -> None:
    """Lay a new array out over another library's `obj`, or over an `interface` that it owns."""

def transfer(array: Strided, other: Any, inward: bool, stream: object) -> None:
    """Copy the bytes of a dense array from or to a dense host or device array of its size."""

def finish(array: Strided, stream: object) -> None:
    """Wait on the host for `stream`, and for every stream that writes to the array."""

def lend_on(array: Strided, stream: object) -> int | None:
    """Make an array ready for another library on one stream, and return that stream's address."""

def to_dlpack(
    array: Strided,
    code: tuple[int, int],
    stream: int | None,
    max_version: Any,
    dl_device: Any,
    copy: bool | None,
) -> object:
    """Return the capsule for ``__dlpack__``."""
