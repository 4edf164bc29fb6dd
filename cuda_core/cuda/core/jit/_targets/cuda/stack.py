"""Room on each thread's stack for recursion, which the driver cannot size by itself."""

from __future__ import annotations

from cuda.core.jit._runtime.ordering import SetUp
from cuda.core.utils import driver

#: What recursion may use at least. Each KiB takes 264 MiB of an H100's memory.
LEAST_ROOM = 2048
_MARGIN = 128  # For code that was assembled earlier, such as NRT.


def make_room(own_frame: int, other_frames: int) -> int:
    """Raise the current context's limit if need be, and return the room that is left.

    Between two checks each function is entered at most once, so all their frames are held back.
    """
    if not other_frames:  # The compiler has made loops of the recursion.
        return LEAST_ROOM
    held = own_frame + other_frames + _MARGIN
    with SetUp():
        limit = driver.cuCtxGetLimit(driver.CUlimit.CU_LIMIT_STACK_SIZE)
        if limit < held + LEAST_ROOM:
            limit = held + LEAST_ROOM
            driver.cuCtxSetLimit(driver.CUlimit.CU_LIMIT_STACK_SIZE, limit)
    return limit - held
