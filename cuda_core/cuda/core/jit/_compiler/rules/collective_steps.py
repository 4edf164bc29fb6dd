"""The algorithms of ``cuda.warp`` and ``cuda.block``, in the kernel language.

``rank`` is the thread's number in its block, and ``size`` the number of threads there. An operator
only ever gets two neighbouring runs of real values, the earlier one first, so it need not commute
and needs no identity. It gets its `own` copies, since it may write to them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from cuda.core.jit._compiler.rules.exchange import (
    WARP,
    from_across,
    from_below,
    from_lane,
    from_thread,
    get,
    own,
    put,
    table_for,
)
from cuda.core.jit._language import syncthreads, syncthreads_count

Operator = Callable[[Any, Any], Any]
_ALL_LANES = 2**WARP - 1
_LAST_LANE = WARP - 1
STEPS = 5  # of doubling, up to a warp
_SHORT = 3  # and up to a short segment


def lanes_of(rank: int, size: int) -> int:
    """Return how many threads this one's warp has. The last warp may be short."""
    return min(size - (rank & -WARP), WARP)


def mask_of(lanes: int) -> int:
    return _ALL_LANES >> (WARP - lanes)


def _combine(value: Any, other: Any, is_later: bool, op: Operator, commutes: bool) -> Any:
    earlier, later = (other, value) if is_later and not commutes else (value, other)
    return op(own(earlier), own(later))


def warp_reduce(rank: int, size: int, value: Any, op: Operator, commutes: bool) -> Any:
    lane, lanes = rank & _LAST_LANE, lanes_of(rank, size)
    if lanes == WARP:
        for step in range(STEPS):
            other = from_across(_ALL_LANES, value, 1 << step)
            value = _combine(value, other, lane & (1 << step) != 0, op, commutes)
        return value
    bit = 1
    while bit < lanes:
        # Every lane of a group has the group's result. If any of them exists, the first does.
        first = (lane ^ bit) & -bit
        other = from_lane(mask_of(lanes), value, min(first, lanes - 1))
        if first < lanes:
            value = _combine(value, other, first < lane, op, commutes)
        bit <<= 1
    return value


def starting_with(number: int, value: Any, op: Operator, initial: Any) -> Any:
    """Return the value, with `initial` before it if this is the first thread."""
    return op(own(initial), own(value)) if number == 0 else value


def _scan_steps(value: Any, op: Operator, place: int, mask: int, start: int, stop: int) -> Any:
    for step in range(start, stop):
        earlier = from_below(mask, value, 1 << step)
        if place >= 1 << step:
            value = op(own(earlier), own(value))
    return value


def _scan_lanes(value: Any, op: Operator, place: int, bits: int, mask: int) -> Any:
    """`place` is this lane's number in its segment. Loops of a known length get unrolled."""
    value = _scan_steps(value, op, place, mask, 0, _SHORT)
    return value if bits == _SHORT else _scan_steps(value, op, place, mask, _SHORT, STEPS)


def segment_scan(rank: int, size: int, bits: int, value: Any, op: Operator) -> Any:
    """Scan within each segment: 2**bits neighbouring threads, which are a warp at most."""
    place = rank & ((1 << bits) - 1)
    if size % WARP == 0:  # A shuffle with a constant mask is the cheaper.
        return _scan_lanes(value, op, place, bits, _ALL_LANES)
    return _scan_lanes(value, op, place, bits, mask_of(lanes_of(rank, size)))


def shifted(rank: int, size: int, bits: int, value: Any, first: Any) -> Any:
    """Return the value of the thread before, or `first` at the start of a segment."""
    earlier = from_below(mask_of(lanes_of(rank, size)), value, 1)
    return earlier if rank & ((1 << bits) - 1) else first


def segment_bits(rank: int, size: int) -> int:
    """Short segments save shuffles, where the first warp has a lane for each of them."""
    return _SHORT if WARP < size <= WARP << _SHORT else STEPS


def scan_segments(rank: int, size: int, bits: int, total: Any, op: Operator) -> tuple[bool, Any]:
    """Say whether all threads have come, and return a table of the segments' running totals.

    A segment's total is in its last lane. With two tables, the next call needs no barrier first.
    """
    totals, running = table_for(total), table_for(total)
    if (rank + 1) & ((1 << bits) - 1) == 0 or rank == size - 1:
        put(totals, rank >> bits, total)
    if syncthreads_count(True) != size:
        return False, running
    if rank < WARP:
        last = (size - 1) >> bits
        total = get(totals, min(rank, last))
        if size > WARP:
            total = _scan_lanes(total, op, rank if rank <= last else 0, STEPS, _ALL_LANES)
        put(running, rank, total)
    syncthreads()
    return True, running


def block_reduce(rank: int, size: int, bits: int, running: Any) -> Any:
    return get(running, (size - 1) >> bits)


def block_scan(rank: int, size: int, bits: int, running: Any, value: Any, op: Operator) -> Any:
    return op(get(running, (rank >> bits) - 1), own(value)) if rank >> bits else value


def block_scan_exclusive(
    rank: int, size: int, bits: int, running: Any, value: Any, op: Operator, first: Any
) -> Any:
    if rank >> bits:
        first = get(running, (rank >> bits) - 1)
        value = op(own(first), own(value))
    return shifted(rank, size, bits, value, first)


# A bitonic network in which every comparator puts the lesser value in the lower thread. The threads
# that a block lacks for a power of two would hold the greatest values, so their comparators go.


def _compare(value: Any, other: Any, is_upper: bool, precedes: Operator) -> Any:
    """Both threads ask the same question, so no value is lost even if the order is not total."""
    lower, upper = (other, value) if is_upper else (value, other)
    return other if precedes(upper, lower) else value


def _compare_lanes(value: Any, precedes: Operator, lane: int, lanes: int, bits: int) -> Any:
    partner = lane ^ bits
    if lanes == WARP:
        return _compare(value, from_across(_ALL_LANES, value, bits), partner < lane, precedes)
    other = from_lane(mask_of(lanes), value, min(partner, lanes - 1))
    return _compare(value, other, partner < lane, precedes) if partner < lanes else value


def _merge_lanes(value: Any, precedes: Operator, lane: int, lanes: int, steps: int) -> Any:
    for step in range(steps):
        value = _compare_lanes(value, precedes, lane, lanes, 1 << (steps - 1 - step))
    return value


def _sort_lanes(value: Any, precedes: Operator, lane: int, lanes: int) -> Any:
    for step in range(STEPS):
        value = _compare_lanes(value, precedes, lane, lanes, (2 << step) - 1)
        value = _merge_lanes(value, precedes, lane, lanes, step)
    return value


def warp_sort(rank: int, size: int, value: Any, precedes: Operator) -> Any:
    lane, lanes = rank & _LAST_LANE, lanes_of(rank, size)
    if lanes == WARP:
        return _sort_lanes(value, precedes, lane, WARP)
    return _sort_lanes(value, precedes, lane, lanes)


def block_sort(rank: int, size: int, value: Any, precedes: Operator) -> Any:
    value = warp_sort(rank, size, value, precedes)
    lane, lanes = rank & _LAST_LANE, lanes_of(rank, size)
    half = WARP
    while half < size:
        bits, distance = 2 * half - 1, half
        while distance >= WARP:
            partner = rank ^ bits
            other = from_thread(value, rank, min(partner, size - 1))
            if partner < size:
                value = _compare(value, other, partner < rank, precedes)
            distance >>= 1
            bits = distance
        if lanes == WARP:
            value = _merge_lanes(value, precedes, lane, WARP, STEPS)
        else:
            value = _merge_lanes(value, precedes, lane, lanes, STEPS)
        half <<= 1
    return value


def warp_gather(rank: int, size: int, value: Any, source: int) -> Any:
    return from_lane(mask_of(lanes_of(rank, size)), value, source & _LAST_LANE)


def block_gather(rank: int, size: int, value: Any, source: int) -> Any:
    return from_thread(value, rank, source)


# The orders. A pair is a key and the rank that it came from, which keeps equal keys in their order.


def less(x: Any, y: Any) -> bool:
    return x < y


def less_with_nan_last(x: Any, y: Any) -> bool:
    return x == x and not x >= y


def sort_values(
    rank: int, size: int, value: Any, sort: Callable, before: Operator, reverse: bool
) -> Any:
    return sort(rank, size, value, lambda x, y: before(y, x) if reverse else before(x, y))


def sort_keys(
    rank: int, size: int, pair: tuple, sort: Callable, before: Operator, reverse: bool
) -> tuple:
    def precedes(x: tuple, y: tuple) -> bool:
        first, second = (y[0], x[0]) if reverse else (x[0], y[0])
        return before(first, second) or (x[1] < y[1] and not before(second, first))

    return sort(rank, size, pair, precedes)
