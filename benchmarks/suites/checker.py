"""What the checker costs, against the plain CPU target."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from harness import Measure, Row, Target
from suites.jit_kernels import WORK, Work, arrays, close, compiled

LONG, SIDE, BLOCKS, BODIES = 2**20, 256, 64, 1024
# The kernels of jit_kernels.py, at sizes for one core.
SMALL = {
    "saxpy": ((LONG,), ((LONG,),) * 2, LONG, (LONG // 256,)),
    "stencil": ((SIDE, SIDE), ((SIDE, SIDE),), SIDE, (SIDE // 32, SIDE // 8)),
    "transpose": ((SIDE, SIDE), ((SIDE, SIDE),), SIDE, (SIDE // 32,) * 2),
    "matmul": ((SIDE, SIDE), ((SIDE, SIDE),) * 2, SIDE, (SIDE // 32,) * 2),
    "reduction": ((BLOCKS,), ((LONG,),), LONG, (BLOCKS,)),
    "histogram": ((BLOCKS, 256), ((LONG,),), LONG, (BLOCKS,)),
    "nbody": ((BODIES, 3), ((BODIES, 4),), BODIES, (BODIES // 256,)),
    "one-thread": ((LONG,), ((LONG,),) * 2, LONG, (1,)),
}


def one_thread(out: Any, x: Any, y: Any, n: int) -> None:
    """The worst case: the plain target has no threads to start, and the cache serves it well."""
    for i in range(n):
        out[i] += x[i] + y[i]


def check_multiple(out: Any, x: Any, y: Any) -> None:
    launches = round(out.sum() / (x + y).sum())
    assert launches > 0
    close(out, launches * (x + y))


def run(name: str, is_checked: bool) -> Iterator[Measure]:
    from cuda.core import jit as cuda

    out, inputs, n, grid = SMALL[name]
    if name in WORK:
        work = replace(WORK[name], out=out, inputs=inputs, n=n, grid=grid)
    else:
        work = Work(out, inputs, n, grid, (1,), check_multiple)
    cuda.config.target = "cpu"
    args, check = arrays(cuda, work)
    kernel = compiled(cuda, name, [*args, n]) if name in WORK else cuda.jit(one_thread)
    launch = kernel[grid, work.block]
    cuda.config.target = "cuda"  # for the other rows of this process

    def measure() -> float:
        cuda.config.target, cuda.config.CHECK = "cpu", is_checked
        start = time.perf_counter()
        launch(*args, n)
        elapsed = time.perf_counter() - start
        cuda.config.target, cuda.config.CHECK = "cuda", False
        return elapsed

    measure()
    yield measure
    check()


for _name in SMALL:
    _row = Row(
        f"checker-{_name}", f"check {_name} on the CPU target", (Target("unchecked", 20),), 5
    )
    _row.contender("ours")(partial(run, _name, True))
    _row.contender("unchecked", process="ours")(partial(run, _name, False))
