"""Triton's product, through tensor maps and through pointers, and its attention."""

import triton
import triton.language as tl


@triton.jit
def origin(number, m, n, M: tl.constexpr, N: tl.constexpr):
    """The order of ``tiles.over``."""
    band: tl.constexpr = 2048 // M
    first = number // (band * tl.cdiv(n, N)) * band
    rest, height = number % (band * tl.cdiv(n, N)), tl.minimum(band, tl.cdiv(m, M) - first)
    return (first + rest % height) * M, rest // height * N


@triton.jit
def mapped_product(
    a, b, c, m, n, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, SALT: tl.constexpr = 0
):
    count = tl.cdiv(m, M) * tl.cdiv(n, N)
    for number in tl.range(tl.program_id(0), count, tl.num_programs(0), flatten=True):
        top, left = origin(number, m, n, M, N)
        total = tl.zeros((M, N), tl.float32)
        for at in range(0, k, K):
            total = tl.dot(a.load([top, at]), b.load([at, left]), total)
        c.store([top, left], total.to(tl.bfloat16))


@triton.jit
def pointer_product(a, b, c, m, n, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    top, left = origin(tl.program_id(0), m, n, M, N)
    rows, columns = top + tl.arange(0, M)[:, None], left + tl.arange(0, N)[None, :]
    across, down = tl.arange(0, K)[None, :], tl.arange(0, K)[:, None]
    x_at, y_at = a + rows * k + across, b + down * n + columns
    total = tl.zeros((M, N), tl.float32)
    for at in range(0, k, K):
        x = tl.load(x_at, (rows < m) & (across < k - at), 0.0)
        y = tl.load(y_at, (down < k - at) & (columns < n), 0.0)
        total = tl.dot(x, y, total)
        x_at, y_at = x_at + K, y_at + K * n
    tl.store(c + rows * n + columns, total.to(tl.bfloat16), (rows < m) & (columns < n))


@triton.jit
def attention(q, k, v, out, length, scale, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    """The heads lie one after another, and their length is a multiple of M and N."""
    top = tl.program_id(0) * M
    first = top // length * length
    queries, total = q.load([top, 0]), tl.zeros((M, D), tl.float32)
    peak, mass = tl.full((M,), float("-inf"), tl.float32), tl.zeros((M,), tl.float32)
    for at in range(first, first + length, N):
        scores = tl.dot(queries, k.load([at, 0]).T)
        most = tl.maximum(peak, tl.max(scores, 1) * scale)
        weights, shrink = tl.exp2(scores * scale - most[:, None]), tl.exp2(peak - most)
        peak, mass = most, mass * shrink + tl.sum(weights, 1)
        total = tl.dot(weights.to(tl.bfloat16), v.load([at, 0]), total * shrink[:, None])
    out.store([top, 0], (total / mass[:, None]).to(tl.bfloat16))
