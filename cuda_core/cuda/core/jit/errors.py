"""What the JIT raises for a function that is at fault, and its warnings."""

from __future__ import annotations

import sys

__all__ = [
    "CheckError",
    "NumbaInvalidConfigWarning",
    "NumbaPerformanceWarning",
    "NumbaWarning",
    "TypingError",
]

_NUMBAS_ERRORS = ("numba.cuda.core.errors", "numba.core.errors")


class TypingError(TypeError):
    """A function is outside the kernel language, or its types do not fit.

    ``reason`` says what is wrong. ``frames`` lists (file, line, function, source text), from the
    faulty line out to the kernel.
    """

    def __init__(self, reason: str) -> None:
        TypeError.__init__(self, reason)  # numba's class, which may become a base, would edit it.
        self.reason = reason
        self.frames: list[tuple[str, int, str, str]] = []

    def __str__(self) -> str:
        lines = [self.reason]
        for depth, (file, line, function, text) in enumerate(self.frames[:8]):
            lines.append(
                f'  {"called from " * bool(depth)}File "{file}", line {line}, in {function}'
            )
            lines.append(f"    {text if len(text) <= 200 else text[:200] + ' ...'}")
        if len(self.frames) > 8:
            lines.append(f"  and {len(self.frames) - 8} more calls")
        return "\n".join(lines)


class CheckError(RuntimeError):
    """The checker has found a fault in a kernel, and has ended the launch.

    Attributes:
        array: The name of the array, if one is involved.
        index: That of its element, or the one index that was out of bounds.
        threads: The (blockIdx, threadIdx) of the one or two threads.
        lines: The (file, line number) at which each of them was.
    """

    array: str | None = None
    index: tuple[int, ...] | None = None
    threads: tuple[tuple[tuple[int, ...], tuple[int, ...]], ...] = ()
    lines: tuple[tuple[str, int], ...] = ()


class NumbaWarning(UserWarning):
    """The base of the warnings that numba also gives. Filters for numba's classes catch them."""

    def __init__(self, *args: object) -> None:
        UserWarning.__init__(self, *args)  # As in TypingError.


class NumbaPerformanceWarning(NumbaWarning):
    """A launch has a small grid, or copies a host array. The settings turn these on."""


class NumbaInvalidConfigWarning(NumbaWarning):
    """One option of a function cancels another."""


def _derive_from_numbas(ours: type) -> None:
    """Make a class a subclass of its namesakes in numba, if the program has imported those.

    To name them as bases from the start would import numba.
    """
    for module in filter(None, map(sys.modules.get, _NUMBAS_ERRORS)):
        theirs = vars(module).get(ours.__name__, ours)
        if not issubclass(ours, theirs):
            ours.__bases__ = (*(b for b in ours.__bases__ if not issubclass(theirs, b)), theirs)
