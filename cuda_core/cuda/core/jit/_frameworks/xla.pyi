# Written by tools/make_stubs.py. Do not edit.
"""The function that XLA calls through its foreign function interface (FFI), which is a C ABI.

Only the leading fields that are used are declared. They have kept their places since version 0.1.
"""

import atexit
from collections.abc import Callable
from typing import Any

@atexit.register
def _close() -> None:
    """Python ends a thread that asks for the GIL too late, and XLA would abort at that."""

def handlers(run: Callable[..., None]) -> dict[str, Any]:
    """Return the capsule of a handler for each of XLA's platforms.

    They call ``run(name, operands, results, stream)``, with an address and a shape for each
    buffer. The stream is an address, or None on the CPU.
    """
