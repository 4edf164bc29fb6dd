"""Decides where a warp waits for its products, gives a stage back, and closes a stream.

A wgmma runs on after its statement. It is waited for at once, unless it is in the body of a
stream's loop and assigns a variable. Then the wait comes before the next use of that, which may be
in the next round.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit.tiles import _steps as steps
from cuda.core.jit.tiles._pipelines import Pipeline, Pipelines
from cuda.core.jit.tiles._products import Product
from cuda.core.jit.tiles._steps import Machine, Path, Step


def _step(line: int, name: str, text: str, *args: ir.Atom) -> ir.Op:
    return steps.operation(line, name, Step(text), (), args)


def _settle(line: int, total: ir.Slot) -> ir.Op:
    return steps.operation(line, "settle", Step("cc_settle({out0})"), [total], [total])


def _started(stmt: ir.Stmt) -> Product | None:
    plan = steps.plan_of(stmt, Product)
    return plan if plan and plan.is_async else None


def _mentions(stmt: ir.Stmt, slot: ir.Slot) -> bool:
    return any(slot in inner.args or slot in inner.dests for inner in ir.walk([stmt]))


def _insert_before(
    block: ir.Block, is_wanted: Callable[[ir.Stmt], bool], make: Callable[[int], Iterable[ir.Stmt]]
) -> None:
    for stmt in block:
        for inner in stmt.blocks:
            _insert_before(inner, is_wanted, make)
    block[:] = [made for s in block for made in (*(make(s.line) if is_wanted(s) else ()), s)]


def _defer(loop: ir.Stmt, reads: dict[ir.Atom, int]) -> dict[ir.Stmt, ir.Slot]:
    """Make each product that can run on write its variable itself. Return those."""
    body, deferred = loop.blocks[0], {}
    for product, copy in zip(list(body), body[1:], strict=False):
        is_copy = isinstance(copy, ir.Op) and copy.opcode is oc.COPY and copy.args == product.dests
        if _started(product) and is_copy and reads[product.dests[0]] == 1:
            total = copy.dests[0]
            # Otherwise the next round would overwrite registers that are still being written.
            if total.name and any(total in stmt.args for stmt in ir.walk(body)):
                product.dests, deferred[product] = [total], total
                body.remove(copy)
    return deferred


def _settle_before_uses(loop: ir.Stmt, deferred: dict[ir.Stmt, ir.Slot]) -> None:
    totals = list(dict.fromkeys(deferred.values()))
    # Instructions of one shape may add to the same registers with no wait between them.
    sizes = {x: {_started(p).size for p in deferred if deferred[p] is x} for x in totals}  # type: ignore[union-attr]
    running, body = _left_running(loop, deferred), ir.Block()
    for total in running:
        total.carried = True
    for stmt in loop.blocks[0]:
        for total in totals:
            plan = _started(stmt) if deferred.get(stmt) is total else None
            adds = plan and plan.addend is not None and stmt.args[plan.addend] is total
            if (
                total in running
                and _mentions(stmt, total)
                and not (adds and len(sizes[total]) == 1)
            ):
                body.append(_settle(stmt.line, total))
                running.discard(total)
        body.append(stmt)
        if stmt in deferred:
            running.add(deferred[stmt])
    loop.blocks[0][:] = body


def _left_running(loop: ir.Stmt, deferred: dict[ir.Stmt, ir.Slot]) -> set[ir.Slot]:
    """Return the totals that may be running when a round ends."""
    running: set[ir.Slot] = set()
    at_jumps: set[ir.Slot] = set()
    for stmt in loop.blocks[0]:
        running = {total for total in running if not _mentions(stmt, total)}
        if stmt in deferred:
            running.add(deferred[stmt])
        if _continues(stmt, loop):
            at_jumps |= running
    return running | at_jumps


def _continues(stmt: ir.Stmt, loop: ir.Stmt) -> bool:
    return any(isinstance(s, ir.Continue) and s.target is loop for s in ir.walk([stmt]))


def _refill(loop: ir.Stmt, pipeline: Pipeline) -> None:
    """Give back the last round's stage, once the products that read it have ended.

    The best time is when this round's first product has started, which keeps the tensor cores busy.
    """
    body, take = loop.blocks[0], pipeline.take
    place, running = body.index(take), 0
    for position in range(place, len(body)) if pipeline.ring.stages > 1 else ():
        if _continues(body[position], loop):
            break
        if _started(body[position]):
            place, running = position + 1, 1
            break
    text = f"cc_group_wait<{running}>(); {{0}}.refill({{1}})"
    body.insert(place, _step(take.line, "refill", text, *take.args))


def _close(loop: ir.Stmt, pipelines: list[Pipeline], totals: Iterable[ir.Slot]) -> None:
    totals = [total for total in dict.fromkeys(totals) if total.carried]

    def call(method: str, line: int) -> list[ir.Stmt]:
        rings = [each.opening.dests[0] for each in pipelines if each.ring.is_ahead]
        return [_step(line, method, f"{{0}}.{method}()", ring) for ring in rings]

    def closing(line: int) -> list[ir.Stmt]:
        is_plain = not all(each.ring.is_ahead for each in pipelines)
        made = [_step(line, "close", "cc_tile_sync()")] if is_plain else []
        return [*(_settle(line, total) for total in totals), *call("close", line), *made]

    def leaves(stmt: ir.Stmt) -> bool:
        return isinstance(stmt, ir.Return) or (isinstance(stmt, ir.Break) and stmt.target is loop)

    _insert_before(loop.blocks[0], leaves, closing)
    # A block must not end while the copy engine writes to its shared memory.
    _insert_before(
        loop.blocks[0], lambda s: isinstance(s, ir.Raise), lambda line: call("drain", line)
    )
    loop.blocks[1][:0] = closing(loop.line)


def add_waits(
    function: ir.Function,
    pipelines: Pipelines,
    machine: Machine,
    is_synchronised: bool,
    ends_bulk_stores: bool,
) -> None:
    reads: dict[ir.Atom, int] = {}
    for stmt in ir.walk(function.body):
        for arg in stmt.args:
            reads[arg] = reads.get(arg, 0) + 1
    deferred: dict[ir.Stmt, ir.Slot] = {}
    for loop, streams in pipelines.items():
        own = _defer(loop, reads) if all(each.ring.is_ahead for each in streams) else {}
        _settle_before_uses(loop, own)
        for each in streams if machine.path is Path.GROUP else ():
            if each.ring.is_ahead:
                _refill(loop, each)
        _close(loop, streams, own.values())
        deferred |= own
    for block in ir.all_blocks(function):
        _settle_others(block, deferred)
    if is_synchronised:
        # What other threads have stored must reach the copy engine.
        openings = {p.opening for found in pipelines.values() for p in found if p.ring.is_bulk}
        text = "cc_global_proxy_fence(); __syncthreads()"
        _insert_before(function.body, openings.__contains__, lambda n: [_step(n, "fence", text)])
    if ends_bulk_stores:  # The engine must have read the buffers before the block gives them up.
        _insert_before(
            function.body,
            lambda stmt: isinstance(stmt, ir.Return | ir.Raise),
            lambda line: [_step(line, "flush", "cc_bulk_wait_read<0>()")],
        )


def _settle_others(block: ir.Block, deferred: dict[ir.Stmt, ir.Slot]) -> None:
    """Wait for each product that may not run on, after any refill that follows it."""
    for position, stmt in reversed(list(enumerate(block))):
        if _started(stmt) and stmt not in deferred:
            after = position + 1
            while (
                after < len(block)
                and getattr(getattr(block[after], "opcode", None), "name", "") == "tile.refill"
            ):
                after += 1
            block.insert(after, _settle(stmt.line, stmt.dests[0]))
