"""Occupancy with no GPU, from what each architecture's multiprocessor has."""

from __future__ import annotations

from typing import NamedTuple

_WARP = 32
_LARGEST_BLOCK = 1024
# Each quarter of a multiprocessor has its own registers, which it gives to warps in units.
_QUARTERS, _REGISTERS_A_QUARTER, _REGISTER_UNIT = 4, 16384, 256


class Multiprocessor(NamedTuple):
    """The most that can be resident, and the sizes that shared memory can be set to."""

    threads: int
    blocks: int
    shared_kib: tuple[int, ...]
    shared_unit: int = 128
    system_bytes: int = 1024  # of shared memory, which the driver adds to each block's

    def resident_blocks(self, threads: int, registers: int, shared: int, carveout: int) -> int:
        """Return how many such blocks fit. `carveout` is a percentage, or -1 for the default."""
        warps = -(-threads // _WARP)
        warp_registers = _round_up(max(registers, 1) * _WARP, _REGISTER_UNIT)
        by_registers = _REGISTERS_A_QUARTER // warp_registers * _QUARTERS // warps
        limits = [self.blocks, self.threads // _WARP // warps, by_registers]
        if needed := _round_up(shared + self.system_bytes, self.shared_unit):
            sizes = [kib * 1024 for kib in self.shared_kib]
            preferred = sizes[-1] if carveout < 0 else sizes[-1] * carveout // 100
            chosen = next((size for size in sizes if size >= max(preferred, needed)), 0)
            limits.append(chosen // needed)
        return min(limits) if threads <= _LARGEST_BLOCK else 0

    def best_block(self, most: int, registers: int, shared: int, carveout: int) -> int:
        """Return the largest block, of up to `most` threads, that keeps the most resident."""
        sizes = [min(size, most) for size in range(_round_up(most, _WARP), 0, -_WARP)]
        return max(sizes, key=lambda n: n * self.resident_blocks(n, registers, shared, carveout))


def _round_up(size: int, unit: int) -> int:
    return size + -size % unit


_TO_100 = (0, 8, 16, 32, 64, 100)
_TO_164 = (*_TO_100, 132, 164)
_TO_228 = (*_TO_164, 196, 228)

#: By compute capability.
MULTIPROCESSORS = {
    (7, 5): Multiprocessor(1024, 16, (32, 64), shared_unit=256, system_bytes=0),
    (8, 0): Multiprocessor(2048, 32, _TO_164),
    (8, 6): Multiprocessor(1536, 16, _TO_100),
    (8, 7): Multiprocessor(1536, 16, _TO_164),
    (8, 8): Multiprocessor(1536, 16, _TO_100),
    (8, 9): Multiprocessor(1536, 24, _TO_100),
    (9, 0): Multiprocessor(2048, 32, _TO_228),
    (10, 0): Multiprocessor(2048, 32, _TO_228),
    (10, 3): Multiprocessor(2048, 32, _TO_228),
    (11, 0): Multiprocessor(1536, 24, _TO_228),
    (12, 0): Multiprocessor(1536, 24, _TO_100),
    (12, 1): Multiprocessor(1536, 24, _TO_100),
}
