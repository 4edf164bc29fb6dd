"""The results of a search."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from cuda.core.jit._tuning.space import label


class Timing(NamedTuple):
    """How one configuration did: its least time, or the reason why it was skipped."""

    configuration: dict[str, Any]
    seconds: float | None
    reason: str | None


@dataclass(frozen=True, repr=False)
class Search:
    """The timings for one device, list of argument types and size class. Print it.

    Attributes:
        timings: The fastest first, and those that were skipped last.
        was_stored: Whether they were read from disk.
    """

    title: str
    timings: tuple[Timing, ...]
    was_stored: bool

    @property
    def best(self) -> dict[str, Any]:
        """The values that were chosen."""
        return dict(self.timings[0].configuration)

    def __repr__(self) -> str:
        least = self.timings[0].seconds
        rows = [[*self.best, "microseconds", "ratio"]]
        for configuration, seconds, _ in self.timings:
            figures = ["skipped", ""]
            if seconds is not None:
                figures = [f"{seconds * 1e6:.1f}", f"{seconds / least if least else 1:.2f}"]
            rows.append([*map(label, configuration.values()), *figures])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [self.title]
        for row, reason in zip(rows, [None, *(t.reason for t in self.timings)], strict=True):
            cells = "  ".join(map(str.rjust, row, widths)).rstrip()
            lines.append(f"  {cells}  {reason}" if reason else f"  {cells}")
        return "\n".join(lines)


class Searches(list[Search]):
    """Each search of a kernel, the latest last. Print it."""

    def __str__(self) -> str:
        return "\n\n".join(map(str, self)) or "nothing is tuned yet: launch the kernel first"

    __repr__ = __str__
