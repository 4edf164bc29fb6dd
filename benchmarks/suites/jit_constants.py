"""What a ``cuda.Const`` argument adds to the host's cost of a launch."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from harness import BATCH, Measure, Row, Target, per_call
from suites._jits import jit_of
from suites.jit_launch import addition
from suites.object_model import N

WAYS = ("by position", "by keyword", "by default")
ROW = Row(
    "jit-launch-const",
    "a JIT launch with three arrays and a Const[int], against one with a plain int",
    tuple(Target("plain", 1.05, ours=way) for way in ("ours", *WAYS[1:])),
    100,
)


def launches(way: str) -> Iterator[Measure]:
    import numpy as np

    cuda = jit_of("ours")

    @cuda.jit
    def specialised(a, b, c, n: cuda.Const[int] = N):
        i = cuda.grid(1)
        if i < n:
            c[i] = a[i] + b[i]

    add, stream = addition(cuda) if way == "plain" else specialised, cuda.stream()
    a, b, c = (cuda.to_device(np.full(N, value, np.float32), stream) for value in (1, 4, 0))

    def by_position() -> None:
        for _ in range(BATCH):
            add[1, N, stream](a, b, c, N)

    def by_keyword() -> None:
        for _ in range(BATCH):
            add[1, N, stream](a, b, c, n=N)

    def by_default() -> None:
        for _ in range(BATCH):
            add[1, N, stream](a, b, c)

    batches = dict(zip(WAYS, (by_position, by_keyword, by_default), strict=True))
    yield per_call(batches.get(way, by_position), cuda.synchronize)
    assert c.copy_to_host().tolist() == [5.0] * N
    assert way == "plain" or isinstance(add.signatures[0][3], cuda.types.Constant)


ROW.contender("ours")(partial(launches, WAYS[0]))
for _way in ("plain", *WAYS[1:]):
    ROW.contender(_way, process="ours")(partial(launches, _way))
