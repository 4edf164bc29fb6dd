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
_STEPS = 5  # of doubling, up to a warp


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
        for step in range(_STEPS):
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


def _scan_lanes(value: Any, op: Operator, lane: int, mask: int) -> Any:
    for step in range(_STEPS):
        earlier = from_below(mask, value, 1 << step)
        if lane >= 1 << step:
            value = op(own(earlier), own(value))
    return value


def warp_scan(rank: int, size: int, value: Any, op: Operator) -> Any:
    lane, lanes = rank & _LAST_LANE, lanes_of(rank, size)
    if lanes == WARP:  # A shuffle with a constant mask is the cheaper.
        return _scan_lanes(value, op, lane, _ALL_LANES)
    return _scan_lanes(value, op, lane, mask_of(lanes))


def shifted(rank: int, size: int, value: Any, first: Any) -> Any:
    """Return the value of the lane before, or `first` in lane 0."""
    earlier = from_below(mask_of(lanes_of(rank, size)), value, 1)
    return earlier if rank & _LAST_LANE else first


def scan_warps(rank: int, size: int, total: Any, op: Operator) -> tuple[bool, Any]:
    """Say whether all threads have come, and return a table of the warps' running totals.

    A warp's total is in its last lane. With two tables, the next call needs no barrier before it.
    """
    totals, running = table_for(total), table_for(total)
    if rank & _LAST_LANE == _LAST_LANE or rank == size - 1:
        put(totals, rank // WARP, total)
    if syncthreads_count(True) != size:
        return False, running
    if rank < WARP:
        last = (size - 1) // WARP
        total = get(totals, min(rank, last))
        for step in range(_STEPS):
            if 1 << step > last:
                break
            earlier = from_below(_ALL_LANES, total, 1 << step)
            if 1 << step <= rank <= last:
                total = op(own(earlier), own(total))
        put(running, rank, total)
    syncthreads()
    return True, running


def block_reduce(rank: int, size: int, running: Any) -> Any:
    return get(running, (size - 1) // WARP)


def block_scan(rank: int, size: int, running: Any, value: Any, op: Operator) -> Any:
    return value if rank < WARP else op(get(running, rank // WARP - 1), own(value))


def block_scan_exclusive(
    rank: int, size: int, running: Any, value: Any, op: Operator, first: Any
) -> Any:
    if rank >= WARP:
        first = get(running, rank // WARP - 1)
        value = op(own(first), own(value))
    return shifted(rank, size, value, first)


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
    for step in range(_STEPS):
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
            value = _merge_lanes(value, precedes, lane, WARP, _STEPS)
        else:
            value = _merge_lanes(value, precedes, lane, lanes, _STEPS)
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
