"""``cuda.vectorize`` against PyTorch, and wide loads against the memory's bandwidth."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from harness import BATCH, Measure, Row, Target, per_call
from suites._jits import jit_of
from suites.jit_kernels import on_device_clock

LONG, SHORT, PERIOD = 2**27, 1024, 64


def operands(dtype: str, size: int) -> tuple[Any, Any, Any]:
    """Both contenders work on PyTorch's tensors, in one process and on its default stream."""
    import torch

    a = torch.arange(PERIOD, device="cuda").to(getattr(torch, dtype)).repeat(size // PERIOD)
    return a, a.flip(0), torch.zeros_like(a)


def addition(library: str, dtype: str) -> Any:
    if library == "PyTorch":
        import torch

        return torch.add
    return jit_of("ours").vectorize([f"{dtype}({dtype}, {dtype})"])(lambda a, b: a + b)


def run_time(library: str, dtype: str) -> Iterator[Measure]:
    a, b, out = operands(dtype, LONG)
    yield on_device_clock(jit_of("ours"), partial(addition(library, dtype), a, b, out=out))
    assert (out == PERIOD - 1).all()


def host_time(library: str) -> Iterator[Measure]:
    add, (a, b, out) = addition(library, "float32"), operands("float32", SHORT)

    def batch() -> None:
        for _ in range(BATCH):
            add(a, b, out=out)

    yield per_call(batch, jit_of("ours").synchronize)
    assert (out == PERIOD - 1).all()


def copy_time(way: str) -> Iterator[Measure]:
    cuda, (a, _, out) = jit_of("ours"), operands("float16", LONG)

    @cuda.jit
    def copy(source, target):
        first = 8 * cuda.grid(1)
        cuda.store_vector(target, first, cuda.load_vector(source, first))

    run = partial(copy[LONG // 8 // 256, 256], a, out) if way == "ours" else partial(out.copy_, a)
    yield on_device_clock(cuda, run)
    assert (out == a).all()


for _dtype in ("float32", "float16", "uint8"):
    _title = f"a vectorized addition of 2^27 {_dtype}"
    _row = Row(f"vectorize-add-{_dtype}", _title, (Target("PyTorch", 1.05),), 15)
    for _library in ("ours", "PyTorch"):
        _row.contender(_library, process="ours")(partial(run_time, _library, _dtype))

CALL = Row("vectorize-call", "the host's cost of a vectorized addition", (Target("PyTorch"),), 25)
COPY = Row("jit-wide-copy", "a copy of 2^27 float16 by load_vector", (Target("PyTorch", 1.05),), 15)
for _library in ("ours", "PyTorch"):
    CALL.contender(_library, process="ours")(partial(host_time, _library))
    COPY.contender(_library, process="ours")(partial(copy_time, _library))
