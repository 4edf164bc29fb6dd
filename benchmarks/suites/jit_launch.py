"""The host's cost of ``kernel[grid, block](a, b, c, n)``, the indexing included."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from harness import BATCH, Measure, Row, Target, per_call
from suites._jits import JITS, jit_of
from suites.object_model import (
    Addition,
    N,
    launch_from_c,
    launch_ordered_from_c,
    launch_raw_kernel,
    tensors,
)

_PEERS = tuple(Target("C", ours=name) for name in ("numba-cuda", "Triton", "CuPy"))
ROWS = {
    library: Row(name, f"a JIT launch with three {what} and an int", (Target("C", limit), *_PEERS))
    for library, name, what, limit in (
        ("own", "jit-launch", "of the JIT's own arrays", 1.15),
        ("torch", "jit-launch-torch", "PyTorch tensors", 1.3),
        ("cupy", "jit-launch-cupy", "CuPy arrays", 1.5),
    )
}


ACROSS = Row(
    "jit-launch-across",
    "a JIT launch with three PyTorch tensors, on another stream than PyTorch's",
    (Target("C", 1.25),),
    100,
)


def addition(cuda: Any) -> Any:
    @cuda.jit
    def add(a, b, c, n):
        i = cuda.grid(1)
        if i < n:
            c[i] = a[i] + b[i]

    return add


def launches(jit: str, library: str) -> Iterator[Measure]:
    """Each launches on a stream of its own, as C does: the legacy stream costs the driver more."""
    import numpy as np

    cuda = jit_of(jit)
    add = addition(cuda)
    hosts = [np.full(N, value, np.float32) for value in (1, 4, 0)]
    if library == "own":
        stream = cuda.stream()
        a, b, c = (cuda.to_device(host, stream) for host in hosts)

        def batch() -> None:
            for _ in range(BATCH):
                add[1, N, stream](a, b, c, N)

        yield per_call(batch, cuda.synchronize)
        assert c.copy_to_host().tolist() == [5.0] * N
        return

    module = importlib.import_module(library)
    a, b, c = (module.asarray(h, **{"device": "cuda"} if library == "torch" else {}) for h in hosts)
    cuda.synchronize()
    current, address = side_stream(module)
    # Ours follows the library's current stream. numba-cuda must be told it.
    stream = None if jit == "ours" else cuda.external_stream(address)

    def batch_on_current_stream() -> None:
        for _ in range(BATCH):
            add[1, N](a, b, c, N)

    def batch_on_given_stream() -> None:
        for _ in range(BATCH):
            add[1, N, stream](a, b, c, N)

    chosen = batch_on_current_stream if stream is None else batch_on_given_stream
    yield partial(on_side_stream, current, per_call(chosen, cuda.synchronize))
    assert c.tolist() == [5.0] * N


def side_stream(module: Any) -> tuple[Any, int]:
    """Return a context manager that makes a new stream current, and the stream's address."""
    if module.__name__ == "torch":
        stream = module.cuda.Stream()
        return module.cuda.stream(stream), stream.cuda_stream
    stream = module.cuda.Stream(non_blocking=True)
    return stream, stream.ptr


def on_side_stream(stream: Any, timed: Measure) -> float:
    with stream:
        return timed()


for _library, _row in ROWS.items():
    _row.rounds = 50
    _row.contender("C")(launch_from_c)
    for _jit in JITS:
        _row.contender(_jit)(partial(launches, _jit, _library))
ROWS["cupy"].contender("CuPy")(launch_raw_kernel)
ACROSS.contender("C")(launch_ordered_from_c)


@ACROSS.contender("ours")
def launches_across_streams() -> Iterator[Measure]:
    add, stream, (a, b, c) = addition(jit_of("ours")), Addition().stream, tensors()

    def batch() -> None:
        for _ in range(BATCH):
            add[1, N, stream](a, b, c, N)

    yield per_call(batch, stream.sync)
    assert c.tolist() == [5.0] * N


@ROWS["torch"].contender("Triton", process="numba-cuda")  # It has already imported PyTorch.
def triton_launches() -> Iterator[Measure]:
    import torch
    from suites._triton_add import add

    a, b, c = (torch.full((N,), value, device="cuda") for value in (1.0, 4.0, 0.0))

    def batch() -> None:
        for _ in range(BATCH):
            add[(1,)](a, b, c, N, BLOCK=N)

    torch.cuda.synchronize()
    yield partial(on_side_stream, side_stream(torch)[0], per_call(batch, torch.cuda.synchronize))
    assert c.tolist() == [5.0] * N
