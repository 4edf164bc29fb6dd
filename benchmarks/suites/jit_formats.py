"""Rounding to bfloat16 and float8, against PyTorch's conversion."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from harness import Measure, Row, Target
from suites._jits import jit_of
from suites.jit_kernels import on_device_clock
from suites.jit_ufuncs import LONG, operands


def conversion(library: str, name: str) -> Iterator[Measure]:
    import torch

    cuda, (a, _, _) = jit_of("ours"), operands("float32", LONG)
    out = torch.empty_like(a, dtype=getattr(torch, name))

    @cuda.jit
    def convert(source, target):
        first = 4 * cuda.grid(1)
        cuda.store_vector(target, first, cuda.load_vector(source, first))

    ours = partial(convert[LONG // 4 // 256, 256], a, out)
    yield on_device_clock(cuda, ours if library == "ours" else partial(out.copy_, a))
    assert (out.float() == a.to(out.dtype).float()).all()


for _name in ("bfloat16", "float8_e4m3fn"):
    _row = Row(
        f"round-{_name}", f"rounding 2^27 float32 to {_name}", (Target("PyTorch", 1.05),), 15
    )
    for _library in ("ours", "PyTorch"):
        _row.contender(_library, process="ours")(partial(conversion, _library, _name))
