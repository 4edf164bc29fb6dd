"""What `cuda.autotune` adds to the host's cost of a launch, once it has chosen."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from harness import BATCH, Measure, Row, Target, per_call
from suites._jits import jit_of
from suites.object_model import N

ROW = Row(
    "jit-launch-tuned",
    "a tuned JIT launch with three arrays, against the same kernel with a default for its Const",
    (Target("plain", 1.1), Target("plain", 1.1, ours="launch function")),
    100,
)


def launches(way: str) -> Iterator[Measure]:
    import numpy as np

    cuda = jit_of("ours")

    @cuda.jit
    def add(a, b, c, step: cuda.Const[int] = 1):
        i = cuda.grid(1)
        if i % step == 0:
            for k in range(i, min(i + step, len(c))):
                c[k] = a[k] + b[k]

    if way != "plain":
        shape = (lambda c: (1, len(c))) if way == "launch function" else None
        add = cuda.autotune({"step": [1, 2]}, launch=shape)(add)
    stream = cuda.stream()
    a, b, c = (cuda.to_device(np.full(N, value, np.float32), stream) for value in (1, 4, 0))

    def with_brackets() -> None:
        for _ in range(BATCH):
            add[1, N, stream](a, b, c)

    def with_function() -> None:
        for _ in range(BATCH):
            add.on(stream)(a, b, c)

    batch = with_function if way == "launch function" else with_brackets
    batch()
    yield per_call(batch, cuda.synchronize)
    assert c.copy_to_host().tolist() == [5.0] * N
    assert way == "plain" or len(add.searches) == 1


ROW.contender("ours")(partial(launches, "brackets"))
for _way in ("plain", "launch function"):
    ROW.contender(_way, process="ours")(partial(launches, _way))
