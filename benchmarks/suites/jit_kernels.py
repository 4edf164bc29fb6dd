"""Eight kernels: their run time against hand-written CUDA C++, and their compile time."""

from __future__ import annotations

import functools
import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from harness import SUITES, SUMMARIES, Measure, Results, Row, Target
from suites._jits import COMPILERS, JITS, jit_of

LONG, SIDE, MATRIX, BODIES, BLOCKS = 2**25, 4096, 2048, 132 * 512, 4096
REPEATS = 5
# Larger than any size here, but not so large that a compiler can rule it out.
fresh = itertools.count(2**26 + time.time_ns() % 2**29)

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Work:
    """A kernel's launch. `check` takes the output, then the inputs."""

    out: Shape
    inputs: tuple[Shape, ...]
    n: int
    grid: Shape
    block: Shape
    check: Callable[..., None]


def close(found: Any, expected: Any, tolerance: float = 1e-5) -> None:
    assert abs(found - expected).max() <= tolerance * abs(expected).max()


def check_stencil(out: Any, x: Any) -> None:
    close(out[1:-1, 1:-1], (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]) / 4)


def check_histogram(out: Any, x: Any) -> None:
    import numpy as np

    assert (out.sum(0, "f8") == np.bincount((x * 256).astype("u1"))).all()


def check_nbody(out: Any, bodies: Any) -> None:
    apart = bodies[None, :, :3].astype("f8") - bodies[::4099, None, :3]
    pull = bodies[:, 3] / ((apart**2).sum(2) + 0.01) ** 1.5
    close(out[::4099], (apart * pull[..., None]).sum(1), 1e-3)


def check_mandelbrot(out: Any) -> None:
    import numpy as np

    axis = np.arange(0, SIDE, 37) * 3 / SIDE
    c = axis - 2 + 1j * (axis[:, None] - 1.5)
    z, steps = np.zeros_like(c), np.zeros(c.shape)
    for _ in range(256):
        inside = abs(z) < 2
        z, steps = np.where(inside, z * z + c, z), steps + inside
    assert (out[::37, ::37] == steps).mean() > 0.99  # Rounding decides the points on the edge.


VECTOR, SQUARE, FACTOR = (LONG,), (SIDE, SIDE), (MATRIX, MATRIX)
WORK = {
    "saxpy": Work(
        VECTOR,
        (VECTOR, VECTOR),
        LONG,
        (LONG // 256,),
        (256,),
        lambda o, x, y: close(o, 2.5 * x + y),
    ),
    "stencil": Work(SQUARE, (SQUARE,), SIDE, (SIDE // 32, SIDE // 8), (32, 8), check_stencil),
    "transpose": Work(
        SQUARE, (SQUARE,), SIDE, (SIDE // 32,) * 2, (32, 8), lambda o, x: close(o, x.T, 0)
    ),
    "matmul": Work(
        FACTOR,
        (FACTOR, FACTOR),
        MATRIX,
        (MATRIX // 32,) * 2,
        (32, 32),
        lambda o, a, b: close(o[::31], a[::31] @ b),
    ),
    "reduction": Work(
        (BLOCKS,), (VECTOR,), LONG, (BLOCKS,), (256,), lambda o, x: close(o.sum(), x.sum(0, "f8"))
    ),
    "histogram": Work((BLOCKS, 256), (VECTOR,), LONG, (BLOCKS,), (256,), check_histogram),
    "nbody": Work((BODIES, 3), ((BODIES, 4),), BODIES, (BODIES // 256,), (256,), check_nbody),
    "mandelbrot": Work(SQUARE, (), SIDE, (SIDE // 32, SIDE // 8), (32, 8), check_mandelbrot),
}


@functools.cache
def random_pool() -> Any:
    import numpy as np

    return np.random.default_rng(0).random(LONG + 1, np.float32)


def arrays(cuda: Any, work: Work) -> tuple[list[Any], Callable[[], None]]:
    """Return a kernel's device arrays, and a function that checks the first."""
    import numpy as np

    pool = random_pool()
    hosts = [pool[i : i + math.prod(shape)].reshape(shape) for i, shape in enumerate(work.inputs)]
    out = cuda.to_device(np.zeros(work.out, np.float32))
    return [out, *map(cuda.to_device, hosts)], lambda: work.check(out.copy_to_host(), *hosts)


def on_device_clock(cuda: Any, run: Callable[[], object]) -> Measure:
    start, end = cuda.event(), cuda.event()

    def measure() -> float:
        run()  # While this one runs, the host gets ahead with the timed ones.
        start.record()
        for _ in range(REPEATS):
            run()
        end.record()
        end.synchronize()
        return start.elapsed_time(end) / 1000 / REPEATS

    return measure


def compiled(cuda: Any, name: str, args: list[Any]) -> Any:
    from suites._kernels import define

    return cuda.jit(cache=False)(define(cuda, next(fresh))[name]).specialize(*args)


def run_jit(jit: str, name: str) -> Iterator[Measure]:
    cuda, work = jit_of(jit), WORK[name]
    args, check = arrays(cuda, work)
    launch = compiled(cuda, name, [*args, work.n])[work.grid, work.block]
    yield on_device_clock(cuda, partial(launch, *args, work.n))
    check()


@functools.cache
def handwritten() -> Any:
    from cuda.core import Program

    options = {"define_macro": ("FRESH", next(fresh))}
    return Program(SUITES / "kernels.cu", "c++", options).compile("cubin")


def run_cpp(name: str) -> Iterator[Measure]:
    from cuda.core import Device, LaunchConfig, launch

    cuda, work = jit_of("ours"), WORK[name]
    args, check = arrays(cuda, work)
    config, kernel = LaunchConfig(grid=work.grid, block=work.block), handwritten().get_kernel(name)
    pointers = [int(array.device_ctypes_pointer) for array in args]
    run = partial(launch, Device().default_stream, config, kernel, *pointers, work.n)
    yield on_device_clock(cuda, run)
    check()


def copy() -> Iterator[Measure]:
    cuda = jit_of("ours")
    (out, x), check = arrays(cuda, Work(VECTOR, (VECTOR,), 0, (), (), partial(close, tolerance=0)))
    yield on_device_clock(cuda, partial(out.copy_to_device, x))
    check()


def compile_jit(jit: str, name: str) -> Iterator[Measure]:
    """From the function to loaded code. The row for its run time checks the same kernel."""
    cuda, work = jit_of(jit), WORK[name]
    args = [*(cuda.device_array((1,) * len(s), "f4") for s in (work.out, *work.inputs)), work.n]

    def measure() -> float:
        start = time.perf_counter()
        assert compiled(cuda, name, args).get_regs_per_thread() > 0
        return time.perf_counter() - start

    measure()  # A JIT's first compile also loads its compiler.
    yield measure


for _name in WORK:
    _targets = Target("C++", 1.2), Target("numba-cuda", 1.05)
    _run = Row(f"jit-run-{_name}", f"the run time of {_name}", _targets, 7)
    _run.contender("C++", process="ours")(partial(run_cpp, _name))
    _targets = Target("numba-cuda"), Target("numba-cuda-mlir")
    _compile = Row(f"jit-compile-{_name}", f"compile {_name}", _targets, 3)
    for _jit in JITS:
        _run.contender(_jit)(partial(run_jit, _jit, _name))
    for _jit in COMPILERS:
        _compile.contender(_jit)(partial(compile_jit, _jit, _name))
    if _name == "saxpy":
        _run.contender("copy", process="ours")(copy)


def summary(results: Results) -> Iterator[tuple[str, float, float | None]]:
    for kind, against, limit in (
        ("run", "C++", 1.05),
        ("compile", "numba-cuda", 1 / 2.5),
        ("compile", "numba-cuda-mlir", None),
    ):
        rows = [results.get(f"jit-{kind}-{name}", {}) for name in WORK]
        if all(against in row for row in rows):
            mean = statistics.geometric_mean(row["ours"] / row[against] for row in rows)
            yield f"{kind} time of the 8 kernels, ours / {against}, geometric mean", mean, limit
    if row := results.get("jit-run-saxpy"):
        # saxpy moves three arrays, and a copy two.
        yield "saxpy's share of the copy bandwidth", 1.5 * row["copy"] / row["ours"], None


SUMMARIES.append(summary)
