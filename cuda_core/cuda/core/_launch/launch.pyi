# Written by tools/make_stubs.py. Do not edit.
"""launch()."""

from cuda.core._kernel import Kernel
from cuda.core._launch.config import LaunchConfig
from cuda.core.typing import IsStreamType

def launch(
    stream: IsStreamType, config: LaunchConfig, kernel: Kernel, *kernel_args: object
) -> None:
    """Queue `kernel` on `stream`.

    The arguments are checked against the count and sizes of the kernel's parameters. Each may be
    a number, which is converted to the parameter's width; a Buffer; a C-contiguous device array of
    any library, whose stream comes before and after the kernel; None, for a null pointer; or a
    struct, as a NumPy record or a ctypes object.

    The driver gives sizes and not types: pass ``2.0``, not ``2``, for a ``float``. Keep a
    Buffer alive until the kernel has run, or free it on this stream.
    """
