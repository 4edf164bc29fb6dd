# Written by tools/make_stubs.py. Do not edit.
"""Host functions that run in stream order."""

from collections.abc import Callable
from typing import Any, Final

from cuda.core.typing import IsStreamType

HOST_COPY_FN: Any = ...

class HostCall:
    """A checked host function. While it lives, the driver may call `function` with `argument`."""

    fn: Final[object]
    user_data: Final[object]

    def __init__(self, fn: Callable[..., object], user_data: Any | None = None) -> None: ...
    @property
    def function(self) -> int: ...
    @property
    def argument(self) -> int: ...

def python_callable(function: int, argument: int) -> Any:
    """Return the Python callable behind a host node's parameters, or None if there is none."""

def host_launch(
    stream: IsStreamType, fn: Callable[..., object], *, user_data: Any | None = None
) -> None:
    """Queue a host function, which runs on a driver thread after the work now in `stream`.

    `fn` is a Python callable with no arguments, or a ctypes ``CFUNCTYPE(None, c_void_p)``, which
    gets `user_data`: an address, or bytes that are copied. It must not call CUDA. An exception in
    it goes to `sys.unraisablehook`. If the stream is capturing, the graph keeps `fn`.
    """

def pack_host_copy_args(dst: Any, src: Any, nbytes: int) -> bytes:
    """Return the `user_data` with which `HOST_COPY_FN` copies host memory, without the GIL.

    `dst` and `src` are addresses, Buffers or host arrays. Keep them alive until the copy has run.
    """

def _on_exit() -> None:
    """Let a host function that has begun finish, and start no more."""

def _after_fork() -> None: ...
