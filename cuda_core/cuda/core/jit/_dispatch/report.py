"""What a kernel costs, as ``kernel.report()`` gives it."""

from __future__ import annotations

import dataclasses
import math
import operator
from typing import Any

from cuda.core.jit._compiler import Compiled, Widening
from cuda.core.jit.types import Signature

_NOTHING = "nothing is compiled yet: launch the kernel first, or give report a signature"


@dataclasses.dataclass(frozen=True)
class SourceLine:
    """A line of a kernel, or of a function that it calls."""

    file: str
    line: int
    text: str


@dataclasses.dataclass(frozen=True)
class Report:
    """What a kernel costs. Print it. On the CPU target, occupancy needs ``cc=``."""

    name: str
    signature: Signature
    arch: str
    registers: int
    spill_store_bytes: int
    spill_load_bytes: int
    local_bytes: int
    shared_bytes: int
    #: A percentage, or -1 for the driver's choice.
    carveout: int
    block_size: int | None
    #: The share of a multiprocessor's threads that can be resident, with blocks of `block_size`.
    occupancy: float | None
    #: The lines on which float32 becomes float64 without a cast.
    widenings: tuple[Widening, ...]
    #: The lines with arithmetic in float64 or complex128.
    float64_lines: tuple[SourceLine, ...] = ()
    #: The lines that allocate on the heap.
    heap_lines: tuple[SourceLine, ...] = ()

    def __str__(self) -> str:
        rows = {
            "registers": self.registers,
            "spills": f"{self.spill_store_bytes} bytes stored, {self.spill_load_bytes} loaded",
            "local memory": f"{self.local_bytes} bytes",
            "shared memory": f"{self.shared_bytes} bytes",
            "carveout": "default" if self.carveout < 0 else f"{self.carveout}%",
            "occupancy": "needs a GPU, or cc= for a known one"
            if self.occupancy is None
            else f"{self.occupancy:.0%} with blocks of {self.block_size}",
        }
        listed: dict[str, tuple[SourceLine | Widening, ...]] = {
            "heap allocation": self.heap_lines,
            "float64 math": self.float64_lines,
            "float32 widened": self.widenings,
        }
        lines = [f"{self.name}{Signature(None, self.signature.args)} for {self.arch}"]
        lines += [f"  {label:<17}{value}" for label, value in rows.items()]
        for label, places in listed.items():
            lines.append(f"  {label:<17}on {len(places)} of its lines")
            lines += [f"    {place.file}, line {place.line}: {place.text}" for place in places]
        return "\n".join(lines)


class Reports(list[Report]):
    """A report for each specialisation. Print it."""

    def __str__(self) -> str:
        return "\n\n".join(map(str, self)) or _NOTHING

    __repr__ = __str__


for _pickled in SourceLine, Report, Reports:
    _pickled.__module__ = "cuda.core.jit._pickled_names"


def checked_capability(cc: Any) -> tuple[int, int]:
    """Return the (major, minor) of a ``cc`` as `compile` takes it."""
    match cc:
        case (int(major), int(minor)) | (int(major), int(minor), "a" | "f" | ""):
            if (major, minor) >= (7, 5) and 0 <= minor <= 9:
                return major, minor
            raise ValueError(f"cc must be a compute capability from (7, 5) on, got {cc!r}")
    raise TypeError(f"cc is a compute capability such as (9, 0), got {cc!r}")


def costly_lines(compiled: Compiled) -> dict[str, Any]:
    """Return the fields of a Report that list them."""
    from cuda.core.jit._compiler.passes import costs

    return {
        field: tuple(
            SourceLine(file, line, text)
            for file, line, _, text in costs.lines_that(list(compiled.functions), does)
        )
        for field, does in (
            ("heap_lines", costs.allocates),
            ("float64_lines", costs.computes_in_float64),
        )
    }


def with_occupancy(
    report: Report, cc: tuple[int, int], compiled: Compiled, launch_bounds: tuple[int, ...]
) -> Report:
    """Add what the table of architectures gives, if it has this one."""
    from cuda.core.jit._targets.cuda.occupancy import MULTIPROCESSORS

    threads = report.block_size
    if threads is not None and operator.index(threads) <= 0:
        raise ValueError(f"block_size must be positive, got {threads}")
    if (unit := MULTIPROCESSORS.get(cc)) is None:
        return report
    needs = report.registers, report.shared_bytes, report.carveout
    most, assumed = (*launch_bounds, 1024)[0], compiled.assumes.get("block")
    threads = threads or (math.prod(assumed) if assumed else unit.best_block(most, *needs))
    resident = unit.resident_blocks(threads, *needs) * threads if threads <= most else 0
    return dataclasses.replace(report, block_size=threads, occupancy=resident / unit.threads)
