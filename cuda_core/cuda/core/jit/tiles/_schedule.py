"""The pass that makes tile code runnable: barriers, waits, shared memory and the C++ it needs."""

from __future__ import annotations

import functools
from pathlib import Path as FilePath
from typing import Any

from cuda.core.jit._compiler import ir
from cuda.core.jit.tiles import _steps as steps
from cuda.core.jit.tiles._agreement import require_agreement
from cuda.core.jit.tiles._hazards import order_accesses
from cuda.core.jit.tiles._multiples import known_multiples
from cuda.core.jit.tiles._pipelines import Pipelines, find_pipelines
from cuda.core.jit.tiles._placement import place_rooms
from cuda.core.jit.tiles._products import Product
from cuda.core.jit.tiles._steps import Path, Room, Step
from cuda.core.jit.tiles._waits import add_waits

#: Each may use those before it.
_HEADERS = ("tiles.h", "instructions.h", "products.h", "copies.h", "rings.h")
_MACROS = {Path.WARP: "CC_TILES_AMPERE", Path.GROUP: "CC_TILES_HOPPER"}


@functools.cache
def _header(name: str) -> str:
    lines = FilePath(__file__).with_name(name).read_text("ascii").splitlines(keepends=True)
    return "".join(line for line in lines if not line.lstrip().startswith("//"))


def source_of(path: Path, needs: list[str]) -> str:
    """Return the C++ that comes before a kernel whose steps need these."""
    wanted = {"tiles.h", *needs, *(["instructions.h"] if path is not Path.LOOPS else [])}
    macros = [f"#define {macro}\n" for least, macro in _MACROS.items() if path >= least]
    headers = [_header(name) for name in _HEADERS if name in wanted]
    return "".join([*macros, *headers, *(text for text in needs if text not in _HEADERS)])


def _drop_unread(function: ir.Function, kind: type) -> None:
    read = {arg for stmt in ir.walk(function.body) for arg in stmt.args}
    for block in ir.all_blocks(function):
        block[:] = [s for s in block if not steps.plan_of(s, kind) or s.dests[0] in read]


def _count_on_maps(unit: Any, function: ir.Function, pipelines: Pipelines) -> None:
    """Leave out a ring's other way of copying where it can: it is a third of the time to compile.

    The launcher then sends arrays that allow no map to the kernel's variant for any launch.
    """
    bulk = [each for found in pipelines.values() for each in found if each.ring.is_bulk]
    if not bulk or not unit.small:
        return
    multiple = known_multiples(function)
    for each in bulk:
        ring, args = each.ring, each.opening.args
        lefts = zip(ring.lefts, ring.tiles, strict=True)
        ring.is_only_bulk = all(multiple(args[i]) * tile.dtype.itemsize >= 16 for i, tile in lefts)
        unit.needs_maps |= ring.is_only_bulk


def _prefetch_maps(kernel: ir.Function) -> None:
    """Start with this, or the first copy through each map waits until the engine has read it."""
    ops = (stmt for stmt in ir.walk(kernel.body) if isinstance(stmt, ir.Op))
    for op in {op.opcode.detail: op for op in ops if op.opcode.family == "made_map"}.values():
        address, step = [ir.Slot(op.dests[0].type)], Step("cc_prefetch_map({0})")
        kernel.body[:0] = [
            ir.Op(op.line, list(address), [], opcode=op.opcode),
            steps.operation(op.line, "prefetch", step, (), address),
        ]


def schedule_tiles(unit: Any, functions: list[ir.Function]) -> None:
    machine = steps.machine_of(unit)
    require_agreement(functions[-1])
    for function in functions:
        _drop_unread(function, Product)
        _drop_unread(function, Room)
    pipelines = {function: find_pipelines(function) for function in functions}
    is_synchronised = order_accesses(functions)
    has_bulk_stores = place_rooms(unit, machine, functions, pipelines, is_synchronised)
    _count_on_maps(unit, functions[-1], pipelines[functions[-1]])
    for function in functions:
        is_kernel = function is functions[-1]
        add_waits(
            function, pipelines[function], machine, is_synchronised, has_bulk_stores and is_kernel
        )
    if machine.path is Path.GROUP:
        _prefetch_maps(functions[-1])
    found = (steps.step_of(stmt) for function in functions for stmt in ir.walk(function.body))
    needs = {text: None for step in found if step for text in step.needs}
    unit.sources.append(source_of(machine.path, list(needs)))
