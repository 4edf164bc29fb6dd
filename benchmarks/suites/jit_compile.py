"""From a function to its first result: uncached, cached and in a new process; and scaling."""

from __future__ import annotations

import ctypes
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from harness import Measure, Row, Target
from suites._jits import COMPILERS, jit_of
from suites.jit_kernels import fresh

N = 256
ADD = """
extern "C" __global__ void add(const float* a, const float* b, float* c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && n != %d) c[i] = a[i] + b[i];
}
"""
# What the JIT gives NVRTC for such a kernel.
NVRTC_OPTIONS = [b"--std=c++17", b"--disable-warnings", b"--minimal", b"--no-cache"]
SCRIPT = """
import numpy as np
from suites._jits import jit_of

cuda = jit_of({jit!r})

@cuda.jit
def add(a, b, c, n):
    i = cuda.grid(1)
    if i < n and n != {constant}:
        c[i] = a[i] + b[i]

a = cuda.to_device(np.ones(256, np.float32))
add[1, 256](a, a, a, 256)
print(a.copy_to_host().sum(), flush=True)
"""

SMALL = Row(
    "jit-compile-small",
    "compile, load and run a vector addition",
    (
        Target("NVRTC", 1.15),
        Target("NVRTC", ours="numba-cuda"),
        Target("NVRTC", ours="numba-cuda-mlir"),
        Target("ours", 0.1, "ours, cached"),
    ),
    11,
)
PROCESS = Row(
    "jit-first-result",
    "a new process to its first result, with empty caches",
    (Target("numba-cuda", 1 / 4), Target("numba-cuda-mlir")),
    5,
)


def addition(cuda: Any, run: Callable[..., object]) -> Iterator[Measure]:
    import numpy as np

    a, b, c = (cuda.to_device(np.full(N, value, np.float32)) for value in (1, 4, 0))

    def measure() -> float:
        c[:] = 0
        cuda.synchronize()
        start = time.perf_counter()
        run(a, b, c)
        cuda.synchronize()
        elapsed = time.perf_counter() - start
        assert c.copy_to_host().tolist() == [5.0] * N
        return elapsed

    measure()
    yield measure


def with_jit(jit: str, cache: bool = False) -> Iterator[Measure]:
    cuda, first, kept = jit_of(jit), next(fresh), []

    def run(a: Any, b: Any, c: Any) -> None:
        constant = first if cache else next(fresh)

        @cuda.jit(cache=cache)
        def add(a, b, c, n):
            i = cuda.grid(1)
            if i < n and n != constant:
                c[i] = a[i] + b[i]

        add[1, N](a, b, c, N)
        kept.append(add)  # Unloading is not part of the time.

    yield from addition(cuda, run)


@SMALL.contender("ours, cached", process="ours")
def from_the_cache() -> Iterator[Measure]:
    from unittest import mock

    with tempfile.TemporaryDirectory() as folder:  # noqa: SIM117
        with mock.patch.dict(os.environ, CUDA_CORE_CACHE_DIR=folder):
            yield from with_jit("ours", cache=True)


@SMALL.contender("NVRTC", process="ours")
def with_bare_nvrtc() -> Iterator[Measure]:
    from cuda.bindings import driver, nvrtc

    cuda = jit_of("ours")
    arch = b"-arch=sm_%d%d" % cuda.get_current_device().compute_capability
    options = [arch, *NVRTC_OPTIONS]

    def run(*arrays: Any) -> None:
        _, program = nvrtc.nvrtcCreateProgram((ADD % next(fresh)).encode(), b"add.cu", 0, [], [])
        nvrtc.nvrtcCompileProgram(program, len(options), options)
        cubin = bytes(nvrtc.nvrtcGetCUBINSize(program)[1])
        nvrtc.nvrtcGetCUBIN(program, cubin)
        nvrtc.nvrtcDestroyProgram(program)
        _, function = driver.cuModuleGetFunction(driver.cuModuleLoadData(cubin)[1], b"add")
        values = (*(int(array.device_ctypes_pointer) for array in arrays), N)
        kinds = (ctypes.c_void_p,) * 3 + (ctypes.c_int,)
        driver.cuLaunchKernel(function, 1, 1, 1, N, 1, 1, 0, 0, (values, kinds), 0)

    yield from addition(cuda, run)


def new_process(jit: str) -> Iterator[Measure]:
    has_bytecode = os.path.exists(jit_of(jit).__spec__.cached)
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "first.py")
        paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]
        env = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths))}

        def measure() -> float:
            script.write_text(SCRIPT.format(jit=jit, constant=next(fresh)))
            env["CUDA_CORE_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
            start = time.perf_counter()
            with subprocess.Popen(
                [sys.executable, script], env=env, stdout=subprocess.PIPE
            ) as child:
                assert float(child.stdout.readline()) == 2 * N
                return time.perf_counter() - start

        if not has_bytecode:
            env |= {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
            measure()
        yield measure


for _jit in COMPILERS:
    SMALL.contender(_jit)(partial(with_jit, _jit))
    PROCESS.contender(_jit)(partial(new_process, _jit))


def long_kernel(size: int) -> str:
    steps = "".join(
        f"    if total > {n}:\n        total = total * x[i + {n}] + 1\n"
        f"    for j in range({n % 7}):\n        total -= x[j]\n"
        for n in range(size)
    )
    return f"def kernel(x):\n    i, total = cuda.grid(1), 0.0\n{steps}    x[i] = total\n"


def many_functions(size: int) -> str:
    functions = "".join(
        f"def f{n}(x, i):\n    return x[i + {n}] * 2 if x[i] > {n} else 1.0\n" for n in range(size)
    )
    calls = "".join(f"    x[i] += f{n}(x, i)\n" for n in range(size))
    return f"{functions}def kernel(x):\n    i = cuda.grid(1)\n{calls}"


def front_end(text: Callable[[int], str], size: int, unit: str) -> Iterator[Measure]:
    """Python to C++, without NVRTC."""
    from cuda.core.jit._compiler import Definition, compile_kernel

    cuda = jit_of("ours")
    signature = cuda.void(cuda.float64[::1])
    # The first compile loads the compiler, which would count as the short kernel's memory.
    compile_kernel(Definition(cuda.from_source(text(8), "kernel", {"cuda": cuda})), signature, True)

    def measure() -> float:
        definition = Definition(cuda.from_source(text(size), "kernel", {"cuda": cuda}))
        if unit == "KiB":
            tracemalloc.start()
        start = time.perf_counter()
        source = compile_kernel(definition, signature, small=True).source
        elapsed, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert source.count("\n") > size
        return elapsed if unit == "s" else peak / 1024

    yield measure


def to_cubin(lines: int) -> Iterator[Measure]:
    """Python to machine code, for a kernel of slice assignments."""
    cuda = jit_of("ours")
    cc = cuda.get_current_device().compute_capability

    def measure() -> float:
        steps = "".join(
            f"    a[i + {n + 1} : i + {n + 4}] = b[i + {n + 2} : i + {n + 5}]\n"
            for n in range(lines)
        )
        text = f"def kernel(a, b):\n    i = cuda.grid(1)\n{steps}"
        kernel = cuda.from_source(text, namespace={"cuda": cuda})
        options = {"device": False, "cc": cc, "output": "cubin", "cache": False}
        start = time.perf_counter()
        cubin = cuda.compile(kernel, "void(f4[::1], f4[::1])", **options)[0]
        elapsed = time.perf_counter() - start
        assert cubin.startswith(b"\x7fELF")
        return elapsed

    yield measure


SLICES = Row(
    "jit-scale-slices",
    "the time to a cubin for 10 times as many slice assignments",
    (Target("short", 12),),
    3,
)
SLICES.contender("short", process="ours")(partial(to_cubin, 10))
SLICES.contender("ours")(partial(to_cubin, 100))

for _name, _text, _what in (
    ("length", long_kernel, "a kernel 10 times as long"),
    ("functions", many_functions, "10 times as many device functions"),
):
    for _kind, _unit, _rounds in ("time", "s", 5), ("memory", "KiB", 1):
        _title = f"the front end's {_kind} for {_what}"
        _row = Row(f"jit-scale-{_name}-{_kind}", _title, (Target("short", 12),), _rounds, _unit)
        _row.contender("short", process="ours")(partial(front_end, _text, 20, _unit))
        _row.contender("ours")(partial(front_end, _text, 200, _unit))
