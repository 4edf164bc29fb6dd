# Written by tools/make_stubs.py. Do not edit.
"""The memory behind device arrays, and which streams have used each part of it."""

from typing import Any, Final, final

import numpy as np

CPU_TARGET: int = ...
ANY_GPU: int = ...
WRITES_IMMUTABLE: str = "writes to a JAX array, which is immutable: other arrays may share its memory, and JAX may keep using the old values. Write to cuda.device_array_like(x), and pass that to jax.numpy.from_dlpack"

@final
class Use:
    """What one stream has done with some memory."""

    def __init__(self) -> None: ...

@final
class Memory:
    """One allocation. A stream that uses it waits only for those whose use conflicts."""

    device: Final[int]
    writes: Final[int]
    owner: Final[object]
    dl_device: Final[tuple[Any, ...]]
    is_movable: bool

    def __init__(self, owner: object, dl_device: tuple[int, int]) -> None: ...
    @property
    def fault(self) -> Any:
        """The error record of the last kernel to write here that can raise, if any."""

    @property
    def named_stream(self) -> int:
        """The address of the stream that the source's interface named; 0 for a default one."""

    def note_write(self) -> None:
        """Tell the library that the memory came from, if any, that a copy writes to it."""

    def __del__(self) -> None: ...

class Strided:
    """Elements in some Memory: the part of a device array that a launch reads."""

    _memory: Final[Memory]
    _ptr: Final[int]
    ndim: Final[int]
    _readonly: Final[bool]
    shape: Final[tuple[Any, ...]]
    strides: Final[tuple[Any, ...]]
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
    def _viewed_array(self) -> object:
        """The other library's array that this views, if any. The object model looks for it."""

    @property
    def _bounds(self) -> tuple[int, int]: ...

def allocate(size: int, stream: object) -> tuple[Memory, int]:
    """Return new memory on the stream's device, or the current one, and its address."""

def movable_views(array: Strided) -> list[Strided]:
    """Return every array in the same memory; or none, if something else relies on its address."""

def move(views: list[Strided], memory: Memory, shift: int) -> None:
    """Put arrays in other memory, to which their bytes were copied, `shift` bytes further on."""

def is_read_in_place(obj: object) -> bool:
    """Say whether `obj` needs no wrapping. BufferError if its memory is not its values."""

def note_host_write(obj: object) -> None:
    """Tell the library of a host array that a kernel's result was copied into it."""

def host_view(array: Strided) -> np.ndarray:
    """Return a NumPy view of an array that the host can reach."""

def out_of_reach(array: object, is_on_host: bool) -> TypeError:
    """Return the error for an array that is in the other target's memory."""

def adopt_from_host(array: Strided, obj: object, interface: Any) -> None:
    """As `adopt`, where a CUDA array interface describes host memory."""

def adopt(array: Strided, obj: object, interface: Any, is_brief: bool) -> None:
    """Lay a new array out over another library's `obj`, or over an `interface` that it owns.

    With `is_brief`, the array goes before the user's call returns, so its stream will still exist.
    """
