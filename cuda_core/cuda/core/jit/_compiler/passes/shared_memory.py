"""Places shared arrays that are too large to be static, in memory that the launcher asks for.

They come first in the block's dynamic shared memory, so that their addresses are constants.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit.errors import TypingError

_OLDEST = 7, 5  # What fits there fits anywhere.


class Reservation(NamedTuple):
    """Where each array starts, and where the user's dynamic array does."""

    offsets: dict[ir.Storage, int]
    size: int


def _aligned(size: int, alignment: int) -> int:
    return size + -size % alignment


def _one_after_another(arrays: Iterable[ir.Storage], least_alignment: int) -> Reservation:
    offsets, end = {}, 0
    for array in arrays:
        offsets[array] = _aligned(end, max(array.alignment, least_alignment))
        end = offsets[array] + array.size
    return Reservation(offsets, end)


def reserve(
    statements: Iterable[tuple[ir.Function, ir.Stmt]],
    architecture: Callable[[], tuple[int, int] | None],
    has_wide_access: bool,
) -> Reservation:
    """Return a place for every shared array, or for none if all can be static."""
    first_uses: dict[ir.Storage, tuple[ir.Function, int]] = {}
    for function, stmt in statements:
        for arg in stmt.args:
            if type(arg) is ir.Const and isinstance(arg.value, ir.Storage):
                first_uses.setdefault(arg.value, (function, stmt.line))
    arrays = [storage for storage in first_uses if storage.space == "shared"]
    static_size = _one_after_another(arrays, oc.WIDEST if has_wide_access else 1).size
    if static_size <= limits.STATIC_SHARED_BYTES and not any(a.is_reserved for a in arrays):
        return Reservation({}, 0)
    offsets, end = _one_after_another(sorted(arrays, key=lambda a: -a.alignment), oc.WIDEST)
    following = [storage.alignment for storage in first_uses if storage.space == "dynamic"]
    end = _aligned(end, max([oc.WIDEST, *following]))
    cc = architecture() if end > limits.shared_bytes(_OLDEST) else _OLDEST
    if end > (most := limits.shared_bytes(cc)):
        where = f"compute capability {cc[0]}.{cc[1]}" if cc else "any GPU"
        error = TypingError(
            f"the shared arrays take {end} bytes, and a block has at most {most} on {where}: "
            "make them smaller"
        )
        largest = max(arrays, key=lambda array: array.size)
        function, line = first_uses[largest]
        error.frames.append(largest.place or function.source.frame(line))
        raise error
    return Reservation(offsets, end)
