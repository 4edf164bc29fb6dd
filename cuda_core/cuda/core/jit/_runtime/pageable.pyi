# Written by tools/make_stubs.py. Do not edit.
"""Large copies between a GPU and pageable memory, by several threads through pinned buffers.

The driver does the same on one thread, whose ``memcpy`` and page faults set the rate.

The threads are native, and end with the copy. Python's would wait for the GIL at each chunk, could
outlive a KeyboardInterrupt, and would turn off what `is_only_thread` allows.
"""

from typing import final

from cuda.core._handle import Handle

CHUNK: int = 2 << 20
MAX_THREADS: int = 8
MIN_THREADS: tuple[int, int] = (4, 2)
PIN_AFTER: int = 512 << 20
stagings: dict[int, object] = {}

@final
class _Staging:
    """What the copies of one primary context use, one copy at a time."""

    def __init__(self, context: Handle) -> None: ...

def try_copy(on_device: int, on_host: int, size: int, inward: bool, stream: Handle) -> bool:
    """Wait for `stream` and do the whole copy; or return False, if the driver should do it.

    The caller has set up the device that the memory is on.
    """
