"""A block's reduce, scan and sort against CUB's, in a loop that leaves memory out of it."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from harness import SUITES, Measure, Row, Target
from suites._jits import jit_of
from suites.jit_kernels import Work, arrays, close, on_device_clock

THREADS, BLOCKS, ROUNDS = 256, 4096, 32
#: What NumPy makes of one row a block, and CUB's kernels for it.
COLLECTIVES: dict[str, tuple[Callable[[Any, Any], Any], tuple[str, ...]]] = {
    "reduce": (lambda np, rows: rows.sum(1, keepdims=True), ("reduce",)),
    "scan": (lambda np, rows: rows.cumsum(1), ("scan",)),
    "sort": (lambda np, rows: np.sort(rows), ("radix_sort", "merge_sort")),
}


def work(name: str) -> Work:
    def check(out: Any, x: Any) -> None:
        import numpy as np

        rows = x.reshape(BLOCKS, THREADS).astype("f8")
        expected = sum(COLLECTIVES[name][0](np, rows + turn) for turn in range(ROUNDS))
        close(out.reshape(BLOCKS, THREADS), expected)

    shape = (BLOCKS * THREADS,)
    return Work(shape, (shape,), ROUNDS, (BLOCKS,), (THREADS,), check)


def ours(name: str) -> Iterator[Measure]:
    cuda = jit_of("ours")
    step = {
        "reduce": lambda value: cuda.block.reduce(value, operator.add),
        "scan": lambda value: cuda.block.scan(value, operator.add),
        "sort": lambda value: cuda.block.sort(value),
    }[name]

    @cuda.jit
    def repeat(out: Any, x: Any, rounds: int) -> None:
        i = cuda.grid(1)
        value, total = x[i], cuda.float32(0)
        for turn in range(rounds):
            total += step(value + cuda.float32(turn))
        out[i] = total

    args, check = arrays(cuda, work(name))
    yield on_device_clock(cuda, partial(repeat[BLOCKS, THREADS], *args, ROUNDS))
    check()


@functools.cache
def cub_kernels() -> Any:
    from cuda.core import Program

    options = {"std": "c++17", "define_macro": ("THREADS", THREADS)}
    return Program(SUITES / "collectives.cu", "c++", options).compile("cubin")


def cub(name: str, kernel: str) -> Iterator[Measure]:
    import numpy as np

    from cuda.core import Device, LaunchConfig, launch

    cuda = jit_of("ours")
    args, check = arrays(cuda, work(name))
    pointers = [int(array.device_ctypes_pointer) for array in args]
    how = Device().default_stream, LaunchConfig(grid=BLOCKS, block=THREADS)
    run = partial(launch, *how, cub_kernels().get_kernel(kernel), *pointers, np.int32(ROUNDS))
    yield on_device_clock(cuda, run)
    check()


for _name, (_, _kernels) in COLLECTIVES.items():
    _targets = tuple(Target(f"CUB's {kernel}", 1.1) for kernel in _kernels)
    _row = Row(f"block-{_name}", f"a block's {_name} of {THREADS} float32", _targets, 7)
    _row.contender("ours")(partial(ours, _name))
    for _kernel in _kernels:
        _row.contender(f"CUB's {_kernel}", process="ours")(partial(cub, _name, _kernel))
