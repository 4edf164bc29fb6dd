"""What a struct as an argument adds to the host's cost of a launch."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from harness import BATCH, Measure, Row, Target, per_call
from suites._jits import jit_of
from suites.jit_launch import addition
from suites.object_model import N

ROW = Row(
    "jit-launch-struct",
    "a JIT launch with three arrays and an int in a dataclass, against one with them apart",
    (Target("apart", 1.25),),
    100,
)


@dataclass
class Operands:
    a: Any
    b: Any
    c: Any
    n: int


def launches(is_struct: bool) -> Iterator[Measure]:
    import numpy as np

    cuda = jit_of("ours")

    @cuda.jit
    def add_fields(given):
        i = cuda.grid(1)
        if i < given.n:
            given.c[i] = given.a[i] + given.b[i]

    add, stream = addition(cuda), cuda.stream()
    a, b, c = (cuda.to_device(np.full(N, value, np.float32), stream) for value in (1, 4, 0))
    operands = Operands(a, b, c, N)

    def together() -> None:
        for _ in range(BATCH):
            add_fields[1, N, stream](operands)

    def apart() -> None:
        for _ in range(BATCH):
            add[1, N, stream](a, b, c, N)

    yield per_call(together if is_struct else apart, cuda.synchronize)
    assert c.copy_to_host().tolist() == [5.0] * N


ROW.contender("ours")(partial(launches, True))
ROW.contender("apart", process="ours")(partial(launches, False))
