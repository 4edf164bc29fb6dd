"""RMSNorm and a sum, written with wide loads and collectives alone, against PyTorch's."""

from __future__ import annotations

import operator
import runpy
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from harness import SUITES, Measure, Row, Target
from suites._jits import jit_of
from suites.jit_kernels import on_device_clock

ROWS, WIDTH, LONG, EPSILON = 16384, 4096, 2**27, 1e-6
BLOCKS, THREADS, RUN, RUNS = 4096, 256, 4, 4
EXAMPLE = SUITES.parents[1] / "examples" / "jit_rmsnorm.py"


def rmsnorm(library: str, dtype: str) -> Iterator[Measure]:
    import torch

    cuda = jit_of("ours")
    x = torch.randn(ROWS, WIDTH, device="cuda", dtype=getattr(torch, dtype))
    weight, out = torch.randn_like(x[0]), torch.empty_like(x)
    theirs = partial(torch.nn.functional.rms_norm, x, (WIDTH,), weight, EPSILON)
    ours = partial(runpy.run_path(str(EXAMPLE))["normalise"], x, weight, out)
    runs = {"ours": ours, "PyTorch": theirs, "a copy": partial(out.copy_, x)}
    yield on_device_clock(cuda, runs[library])
    if library == "ours":
        torch.testing.assert_close(out, theirs())


def summing(cuda: Any) -> Callable[[Any, Any, Any], None]:
    @cuda.jit(launch_bounds=THREADS)
    def partial_sums(x: Any, sums: Any) -> None:
        total, chunk = cuda.float32(0), THREADS * RUN * RUNS
        for start in range(cuda.blockIdx.x * chunk, len(x), cuda.gridDim.x * chunk):
            first = start + cuda.threadIdx.x * RUN
            runs = [cuda.load_vector(x, first + k * THREADS * RUN, fill=0) for k in range(RUNS)]
            for run in runs:
                total += (run[0] + run[1]) + (run[2] + run[3])
        total = cuda.block.reduce(total, operator.add)
        if cuda.threadIdx.x == 0:
            sums[cuda.blockIdx.x] = total

    def run(x: Any, sums: Any, out: Any) -> None:
        partial_sums[len(sums), THREADS](x, sums)
        partial_sums[1, THREADS](sums, out)

    return run


def total(library: str) -> Iterator[Measure]:
    import torch

    cuda, x = jit_of("ours"), torch.rand(LONG, device="cuda")
    sums, out = x.new_empty(BLOCKS), x.new_empty(1)
    ours, theirs = partial(summing(cuda), x, sums, out), partial(torch.sum, x, 0, True, out=out)
    yield on_device_clock(cuda, ours if library == "ours" else theirs)
    torch.testing.assert_close(out[0].double(), x.sum(dtype=torch.float64), rtol=1e-5, atol=0)


SUM = Row("jit-sum", "a sum of 2^27 float32", (Target("PyTorch", 1.03),), 15)
for _library in ("ours", "PyTorch"):
    SUM.contender(_library, process="ours")(partial(total, _library))
for _dtype in ("float16", "bfloat16"):
    _title = f"RMSNorm of {ROWS} x {WIDTH} {_dtype}"
    _row = Row(f"jit-rmsnorm-{_dtype}", _title, (Target("PyTorch", 0.8), Target("a copy")), 15)
    for _library in ("ours", "PyTorch", "a copy"):
        _row.contender(_library, process="ours")(partial(rmsnorm, _library, _dtype))
