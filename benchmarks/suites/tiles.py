"""Products and attention written with tiles, against cuBLAS, cuDNN and Triton. All are tuned."""

from __future__ import annotations

import contextlib
import math
import runpy
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from harness import BATCH, SUITES, SUMMARIES, Measure, Results, Row, Target, per_call
from suites._jits import jit_of
from suites.jit_kernels import fresh, on_device_clock

Call = Callable[[], object]

#: M, N, K and stages, for operands of 16 bits. A block has 2 M threads, or 256.
TILINGS = [
    *[(128, 256, 64, 4), (128, 256, 64, 3), (256, 128, 64, 4), (128, 128, 64, 6)],
    *[(128, 128, 64, 3), (128, 64, 64, 4), (64, 128, 128, 4), (64, 128, 64, 4)],
    *[(64, 64, 128, 6), (64, 64, 64, 3)],
]
#: These are tried too, for a product of 16 rows.
SKINNY_TILINGS = [(16, 64, 256, 5), (16, 64, 256, 4), (16, 32, 256, 4), (16, 64, 128, 8)]
#: The queries and the keys of a round.
ATTENTION_TILINGS = [(128, 128), (128, 64), (64, 128), (64, 64)]
#: M, N and K. The rows of the last are not aligned.
MIX = [
    *[(16, 8192, 8192), (16384, 128, 4096), (1024, 1024, 1024), (2048, 14336, 4096)],
    *[(3000, 5000, 1000), (2047, 4095, 1023)],
]
DEPTH = 128
ROUNDS, IN_GRAPH = 9, 8


def threads_for(rows: int) -> int:
    return min(2 * rows, 256)


def tilings_for(rows: int) -> list[tuple[int, int, int, int]]:
    return TILINGS + SKINNY_TILINGS if rows == 16 else TILINGS


def count_tiles(c: Any, rows: int, columns: int) -> int:
    return -(-c.shape[0] // rows) * -(-c.shape[1] // columns)


def multiprocessors() -> int:
    return jit_of("ours").get_current_device().MULTIPROCESSOR_COUNT


def product_kernel(salt: int = 0) -> Any:
    cuda = jit_of("ours")
    tiles = cuda.tiles

    @cuda.jit(cache=not salt)
    def product(a, b, c, M: cuda.Const, N: cuda.Const, K: cuda.Const, stages: cuda.Const):
        if salt and a.shape[1] == salt:
            return
        for top, left in tiles.over(c, (M, N)):
            total = tiles.zeros((M, N), cuda.float32)
            sources = tiles.rows(a, top, (M, K)), tiles.columns(b, left, (K, N))
            for x, y in tiles.stream(*sources, stages=stages):
                total += x @ y
            tiles.store(c, (top, left), total)

    return product


def tuned_product(itemsize: int, rows: int) -> Any:
    most = multiprocessors()

    def shape(c: Any, M: int, N: int, is_persistent: bool) -> tuple[int, int]:
        count = count_tiles(c, M, N)
        return min(count, most) if is_persistent else count, threads_for(M)

    either = {"is_persistent": [True, False]}
    space = [
        {"M": [m], "N": [n], "K": [2 * k // itemsize], "stages": [stages], **either}
        for m, n, k, stages in tilings_for(rows)
    ]
    return jit_of("ours").autotune(space, launch=shape, verbose=True)(product_kernel())


def fastest(calls: list[Call]) -> Call:
    """Tune Triton, over kernels as well as tilings."""
    import triton.testing
    from triton.runtime.errors import OutOfResources

    times = {}
    for call in calls:
        with contextlib.suppress(OutOfResources):
            times[call] = triton.testing.do_bench(call, 5, 20, return_mode="min")
    return min(times, key=times.__getitem__)


def triton_products(a: Any, b: Any, c: Any, tiling: tuple[int, ...], **salt: int) -> list[Call]:
    """Return its launch through pointers, and those through tensor maps if the arrays allow."""
    from suites._triton_tiles import mapped_product, pointer_product
    from triton.tools.tensor_descriptor import TensorDescriptor

    m, n, k, stages = tiling
    count, sizes = count_tiles(c, m, n), (*c.shape, a.shape[1], m, n, k)
    options = {"num_warps": max(threads_for(m) // 32, 4), "num_stages": stages}
    calls: list[Call] = [partial(pointer_product[(count,)], a, b, c, *sizes, **options)]
    if a.shape[1] % 8 == 0 and b.shape[1] % 8 == 0:
        maps = list(map(TensorDescriptor.from_tensor, (a, b, c), ([m, k], [k, n], [m, n])))
        for blocks in (count, min(count, multiprocessors())):
            calls.append(partial(mapped_product[(blocks,)], *maps, *sizes, **options, **salt))
    return calls


def matrices(m: int, n: int, k: int) -> list[Any]:
    import torch

    torch.manual_seed(0)
    a, b = (torch.randn(shape, device="cuda", dtype=torch.bfloat16) for shape in ((m, k), (k, n)))
    return [a, b, a.new_zeros(m, n)]


def check(got: Any, expected: Any) -> None:
    error = float((got.float() - expected.float()).abs().max() / expected.abs().max())
    assert error < 0.02, error


def replayed(run: Call) -> Measure:
    """Time it in a graph: a small product ends sooner than Triton can launch the next."""
    import torch

    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for _ in range(IN_GRAPH):
            run()
    measure = on_device_clock(jit_of("ours"), graph.replay)
    return lambda: measure() / IN_GRAPH


def product(library: str, sizes: tuple[int, int, int]) -> Iterator[Measure]:
    import torch

    a, b, c = matrices(*sizes)
    run: Call = partial(torch.matmul, a, b, out=c)
    if library == "ours":
        run = partial(tuned_product(2, len(a)), a, b, c)
    elif library == "Triton":
        run = fastest(
            [x for tiling in tilings_for(len(a)) for x in triton_products(a, b, c, tiling)]
        )
    run(), c.zero_()
    yield replayed(run) if sizes in MIX else on_device_clock(jit_of("ours"), run)
    check(c, a @ b)


def float8_product(library: str) -> Iterator[Measure]:
    import torch

    a, b, c = matrices(8192, 8192, 8192)
    a, b, one = (
        a.to(torch.float8_e4m3fn),
        b.to(torch.float8_e4m3fn).T,
        torch.ones((), device="cuda"),
    )
    # Ours leaves the running sum in the tensor cores, so PyTorch may too.
    run = partial(torch._scaled_mm, a, b, one, one, out_dtype=c.dtype, use_fast_accum=True, out=c)
    if library == "ours":
        run = partial(tuned_product(1, len(a)), a, b, c)
    run(), c.zero_()
    yield on_device_clock(jit_of("ours"), run)
    check(c, a.bfloat16() @ b.bfloat16())


def our_attention(q: Any, k: Any, v: Any, out: Any) -> Call:
    kernel = runpy.run_path(str(SUITES.parents[1] / "examples" / "tile_attention.py"))["attention"]
    tune = jit_of("ours").autotune(
        [{"M": [m], "N": [n]} for m, n in ATTENTION_TILINGS],
        launch=lambda q, M: (math.prod(q.shape[:3]) // M, threads_for(M)),
        verbose=True,
    )
    return partial(tune(kernel), q, k, v, out, False, DEPTH)


def triton_attention(*arrays: Any) -> Call:
    from suites._triton_tiles import attention as kernel
    from triton.tools.tensor_descriptor import TensorDescriptor

    length, scale = arrays[0].shape[2], math.log2(math.e) / math.sqrt(DEPTH)
    flat, calls = [x.view(-1, DEPTH) for x in arrays], []
    for m, n in ATTENTION_TILINGS:
        maps = list(map(TensorDescriptor.from_tensor, flat, ([x, DEPTH] for x in (m, n, n, m))))
        call = partial(kernel[(len(flat[0]) // m,)], *maps, length, scale, m, n, DEPTH)
        calls += [partial(call, num_warps=m // 16, num_stages=stages) for stages in (2, 3)]
    return fastest(calls)  # type: ignore[arg-type]


def attention(library: str, heads: int, length: int) -> Iterator[Measure]:
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    q, k, v = torch.randn(3, 1, heads, length, DEPTH, device="cuda", dtype=torch.bfloat16)
    out = torch.empty_like(q)

    def of_pytorch(backend: Any = SDPBackend.CUDNN_ATTENTION) -> Any:
        with sdpa_kernel(backend):
            return torch.nn.functional.scaled_dot_product_attention(q, k, v)

    make = {"ours": our_attention, "Triton": triton_attention}.get(library)
    run = make(q, k, v, out) if make else of_pytorch
    run(), out.zero_()
    yield on_device_clock(jit_of("ours"), run)
    check(out if make else of_pytorch(), of_pytorch(SDPBackend.FLASH_ATTENTION))


def compiling(library: str) -> Iterator[Measure]:
    import torch

    (a, b, c), tiling, kept = matrices(256, 256, 256), TILINGS[1], []

    def measure() -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        if library == "ours":
            kept.append(product_kernel(next(fresh)))
            kept[-1][2, 256](a, b, c, *tiling)
        else:
            triton_products(a, b, c, tiling, SALT=next(fresh))[-1]()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    measure(), c.zero_()
    yield measure
    check(c, a @ b)


def launching(library: str) -> Iterator[Measure]:
    """The product is small, so that the queue never fills."""
    import torch

    (a, b, c), tiling = matrices(64, 64, 64), TILINGS[-1]
    if library == "ours":
        run: Call = partial(product_kernel()[1, 128], a, b, c, *tiling)
    else:
        run = triton_products(a, b, c, tiling)[0 if library == "Triton" else -1]

    def batch() -> None:
        for _ in range(BATCH):
            run()

    yield per_call(batch, torch.cuda.synchronize)
    check(c, a @ b)


def add_row(name: str, title: str, work: Callable, targets: dict[str, float | None]) -> None:
    row = Row(f"tiles-{name}", title, tuple(Target(*item) for item in targets.items()), ROUNDS)
    for library in ("ours", *targets):
        row.contender(library, process="ours")(partial(work, library))


for _size in (4096, 8192):
    _work = partial(product, sizes=(_size,) * 3)
    _targets = {"cuBLAS": 1 / 0.95, "Triton": None}
    add_row(f"product-{_size}", f"a bfloat16 product, {_size} cubed", _work, _targets)
for _number, _sizes in enumerate(MIX):
    _title = "a bfloat16 product, {} x {} x {}".format(*_sizes)
    _work = partial(product, sizes=_sizes)
    add_row(f"mix-{_number}", _title, _work, {"cuBLAS": None, "Triton": None})
add_row("float8", "a float8 product, 8192 cubed", float8_product, {"PyTorch": 1 / 0.9})
for _heads, _length in ((64, 4096), (16, 16384)):
    _title = f"attention, {_heads} heads of {_length} x {DEPTH}"
    _work = partial(attention, heads=_heads, length=_length)
    add_row(f"attention-{_length}", _title, _work, {"Triton": 1 / 1.1, "cuDNN": 1 / 0.8})
add_row("compile", "compile, load and run the product", compiling, {"Triton": 1})
add_row("launch", "launch the product", launching, {"Triton": 0.5, "Triton, with maps": None})


def mix(results: Results) -> Iterator[tuple[str, float, float | None]]:
    ratios = [Target("Triton").ratio(results.get(f"tiles-mix-{n}", {})) for n in range(len(MIX))]
    if all(ratios):
        mean = statistics.geometric_mean(filter(None, ratios))
        yield "six other products, geometric mean of ours / Triton", mean, 1


SUMMARIES.append(mix)
