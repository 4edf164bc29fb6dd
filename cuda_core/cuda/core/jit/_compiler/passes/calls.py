"""Facts about the graph of calls: which functions recurse, and which are too costly to inline."""

from __future__ import annotations

import dataclasses
from collections import Counter

from cuda.core.jit._compiler import ir

#: A loop that the compiler has outlined is copied into at most this many places.
_MOST_COPIES = 4
#: NVRTC inlines the functions of a cycle into each other, in a time exponential in their number.
_LONGEST_INLINED_CYCLE = 3


def mark_recursion(functions: list[ir.Function]) -> None:
    """Mark each function that lies on a cycle of calls. They come in ``call_order``."""
    callers = ir.callers(functions)
    placed: set[ir.Function] = set()
    for root in reversed(functions):
        if root in placed:
            continue
        # Of the functions that are left, it reaches all that reach it (Kosaraju's algorithm).
        placed.add(root)
        cycle = [root]
        for function in cycle:
            cycle += [caller for caller in callers[function] if caller not in placed]
            placed.update(callers[function])
        for function in cycle:
            function.recursive = len(cycle) > 1 or function in callers[function]
            if len(cycle) > _LONGEST_INLINED_CYCLE:
                function.options = dataclasses.replace(function.options, inline=False)


def limit_inlining(functions: list[ir.Function]) -> None:
    """Keep NVRTC from unrolling the same loop in hundreds of places."""
    if not any(function.is_long_loop for function in functions):
        return
    statements = (stmt for function in functions for stmt in ir.walk(function.body))
    calls = Counter(stmt.callee for stmt in statements if isinstance(stmt, ir.Call))
    for function, count in calls.items():
        if function.is_long_loop and count > _MOST_COPIES:
            function.options = dataclasses.replace(function.options, inline=False)
