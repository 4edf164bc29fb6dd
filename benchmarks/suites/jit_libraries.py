"""The host's cost of launching a kernel from a library."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from functools import partial

from harness import BATCH, Measure, Row, Target, per_call
from suites._jits import jit_of
from suites.jit_launch import addition
from suites.object_model import N

ROW = Row(
    "jit-launch-library",
    "a launch from load_library with three arrays and an int, against the JIT's own",
    (Target("jit", 1.03),),
    100,
)


def launches(is_loaded: bool) -> Iterator[Measure]:
    import numpy as np

    cuda = jit_of("ours")
    add, stream = addition(cuda), cuda.stream()
    if is_loaded:
        arch = "sm_{}{}".format(*cuda.get_current_device().compute_capability)
        with tempfile.TemporaryDirectory() as folder:
            cuda.export_library(f"{folder}/add", {add: ["void(f4[:], f4[:], f4[:], i8)"]}, [arch])
            add = cuda.load_library(f"{folder}/add").add
    a, b, c = (cuda.to_device(np.full(N, value, np.float32), stream) for value in (1, 4, 0))

    def batch() -> None:
        for _ in range(BATCH):
            add[1, N, stream](a, b, c, N)

    yield per_call(batch, cuda.synchronize)
    assert c.copy_to_host().tolist() == [5.0] * N


ROW.contender("ours")(partial(launches, True))
ROW.contender("jit", process="ours")(partial(launches, False))
