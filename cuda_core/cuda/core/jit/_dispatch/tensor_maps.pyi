# Written by tools/make_stubs.py. Do not edit.
"""Makes the tensor maps that a kernel wants of its arrays, and keeps those of recent launches."""

from collections.abc import Sequence
from typing import Final, final

from cuda.core.jit._typing.tensor_maps import Tiling

MAP_SLOTS: int = ...

@final
class MapMaker:
    """Makes one map of one argument.

    Args:
        tiling: What the kernel asks for.
        source: The array's first slot in a launch.
        destination: The first of the map's slots.
        encoder: The address of the driver's function, or 0 on the CPU target.
    """

    def __init__(self, tiling: Tiling, source: int, destination: int, encoder: int) -> None: ...

@final
class MapMakers:
    """Makes all the maps of a kernel.

    If they `are_needed`, a launch that lacks one takes the code for large launches.
    """

    are_needed: Final[bool]

    def __init__(self, makers: Sequence[MapMaker], are_needed: bool) -> None: ...
    def __call__(self, slots: int, /) -> bool:
        """Write the maps among the slots at this address, and say whether all could be made."""
