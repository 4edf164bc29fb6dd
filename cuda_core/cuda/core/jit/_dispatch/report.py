"""What a kernel costs, as ``kernel.report()`` gives it."""

from __future__ import annotations

import dataclasses

from cuda.core.jit._compiler import Widening
from cuda.core.jit.types import Signature


@dataclasses.dataclass(frozen=True)
class Report:
    """What a kernel costs. Print it. On the CPU target there is no occupancy."""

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

    def __str__(self) -> str:
        rows = {
            "registers": self.registers,
            "spills": f"{self.spill_store_bytes} bytes stored, {self.spill_load_bytes} loaded",
            "local memory": f"{self.local_bytes} bytes",
            "shared memory": f"{self.shared_bytes} bytes",
            "carveout": "default" if self.carveout < 0 else f"{self.carveout}%",
            "occupancy": "needs a GPU"
            if self.occupancy is None
            else f"{self.occupancy:.0%} with blocks of {self.block_size}",
            "float32 widened": f"on {len(self.widenings)} of its lines",
        }
        lines = [f"{self.name}{Signature(None, self.signature.args)} for {self.arch}"]
        lines += [f"  {label:<17}{value}" for label, value in rows.items()]
        lines += [f"    {w.file}, line {w.line}: {w.text}" for w in self.widenings]
        return "\n".join(lines)


class Reports(list[Report]):
    """A report for each specialisation. Print it."""

    def __str__(self) -> str:
        return "\n\n".join(map(str, self)) or "nothing is compiled yet: launch the kernel first"

    __repr__ = __str__
