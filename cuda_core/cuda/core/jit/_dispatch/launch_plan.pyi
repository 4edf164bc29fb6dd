# Written by tools/make_stubs.py. Do not edit.
"""Plan: all that a launch needs for one list of keys on one device."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, final

@final
class Plan:
    """How to launch one specialisation on one device, for one list of argument types.

    Args:
        code: From `Executable.load`.
        parameters: For each, its slot in the launch, and its offset and size.
        parameter_bytes: The size of the parameter block.
        conversions: For each scalar of another type than declared, its slot, both dtypes, and
            the message for a value that does not fit.
        written: For each array, None if it is only read, else the message for a read-only one.
        captured: Device arrays, of any library, that the kernel names as globals.
        written_addresses: An address in each of those that it may write to.
        error_tag: From `faults.register`; 0 if the kernel cannot raise.
        heap: Returns the heap's handle; None if the kernel does not allocate.
        stack: Returns the room for recursion; None if the kernel has no recursion.
        best_block: Returns the block size for `forall`, given the dynamic shared memory.
        is_for_one_block: Whether the code takes the shape of a block as a constant.
        reserved_shared: The dynamic shared memory that the code itself needs.
        make_maps: The kernel's `MapMakers`; None if it has no tensor maps.
        cluster: The blocks of a cluster along each axis, or zeros.
        waits: Whether a launch waits, to raise the kernel's error at once.
        held: What the keys and the code refer to.
    """

    def __init__(
        self,
        *,
        code: Any,
        parameters: Sequence[tuple[int, int, int]],
        parameter_bytes: int,
        conversions: Sequence[tuple[int, Any, Any, str]],
        written: Sequence[str | None],
        captured: Sequence[Any],
        written_addresses: Collection[int],
        error_tag: int,
        heap: Callable[[], int] | None,
        stack: Callable[[], int] | None,
        best_block: Callable[[int], int],
        is_for_one_block: bool,
        reserved_shared: int,
        make_maps: Any,
        cluster: Sequence[int],
        is_cooperative: bool,
        waits: bool,
        held: object,
    ) -> None: ...
