"""What tensor maps, a constant block and clusters add to the host's cost of a launch."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from harness import BATCH, Measure, Row, Target, per_call
from suites._jits import jit_of

SIDE, BOX, BLOCKS, THREADS = 256, (64, 64), 2, 128
LIMITS = {"ours": 1.25, "descriptors": 1.4, "constant block": 1.05, "clusters": None}
ROW = Row(
    "jit-launch-hopper",
    "a JIT launch that has three tensor maps made for it, against one with the arrays alone",
    tuple(Target("plain", limit, ours=way) for way, limit in LIMITS.items()),
    100,
)


def launches(way: str) -> Iterator[Measure]:
    import numpy as np

    from cuda.core.utils import StridedMemoryView

    cuda = jit_of("ours")

    def with_arrays(a, b, c, out):
        out[0] = a[0, 0] + b[0, 0] + c[0, 0] == 3

    def with_descriptors(a, b, c, out):
        out[0] = bool(a) and bool(b) and bool(c)

    def with_made_maps(a, b, c, out):
        first, second = cuda.make_tensor_map(a, BOX), cuda.make_tensor_map(b, BOX)
        with_descriptors(first, second, cuda.make_tensor_map(c, BOX), out)

    def with_block(a, b, c, out):
        if cuda.block.size == THREADS:
            with_arrays(a, b, c, out)

    functions = {"ours": with_made_maps, "descriptors": with_descriptors}
    function = (functions | {"constant block": with_block}).get(way, with_arrays)
    kernel = cuda.jit(function, cluster=BLOCKS if way == "clusters" else None)
    stream = cuda.stream()
    a, b, c = (cuda.to_device(np.ones((SIDE, SIDE), np.float16), stream) for _ in range(3))
    if way == "descriptors":
        views = (StridedMemoryView.from_any_interface(x, stream_ptr=-1) for x in (a, b, c))
        a, b, c = (view.as_tensor_map(BOX) for view in views)
    out = cuda.to_device(np.zeros(1, bool), stream)

    def batch() -> None:
        for _ in range(BATCH):
            kernel[BLOCKS, THREADS, stream](a, b, c, out)

    yield per_call(batch, cuda.synchronize)
    assert out.copy_to_host()[0]


for _way in ("plain", *LIMITS):
    ROW.contender(_way, process="ours")(partial(launches, _way))
