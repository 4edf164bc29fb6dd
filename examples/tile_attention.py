"""The forward pass of attention on the tensor cores, causal or not, with no matrix of scores."""

import math

import numpy as np

from cuda.core import jit as cuda
from cuda.core.jit import tiles


@cuda.jit(fastmath=True)
def attention(
    q,
    k,
    v,
    out,
    is_causal: cuda.Const[bool],
    D: cuda.Const[int],
    M: cuda.Const[int] = 128,
    N: cuda.Const[int] = 128,
):
    """out = softmax(q @ k.T / sqrt(depth)) @ v, for axes (batch, head, position, depth <= D)."""
    length = k.shape[2]
    scale = np.float32(math.log2(math.e)) / math.sqrt(np.float32(q.shape[3]))
    for batch, head, top, _ in tiles.over(out, (M, D)):
        queries = tiles.load(q, (batch, head, top, 0), (M, D))
        total = tiles.zeros((M, D), np.float32)
        peak = tiles.full((M, 1), -math.inf, np.float32)  # each row's greatest score so far
        mass = tiles.zeros((M, 1), np.float32)  # and the sum of its weights
        # The first query sees the keys before `seen`, and the last those before `stop`.
        seen, stop = (min(top + 1, length), top + M) if is_causal else (length, length)
        pairs = tiles.stream(
            tiles.columns(k, (batch, head, 0), (N, D)),
            tiles.columns(v, (batch, head, 0), (N, D)),
            stop=stop,
        )
        for step, (keys, values) in enumerate(pairs):
            scores = queries @ keys.T
            if (step + 1) * N > seen:
                row, column = tiles.indices((M, N))
                limit = np.minimum(row + top + 1, length) if is_causal else length
                scores = tiles.where(column < limit - step * N, scores, -math.inf)
            most = np.maximum(peak, tiles.max(scores, axis=1) * scale)
            weights, shrink = np.exp2(scores * scale - most), np.exp2(peak - most)
            peak, mass = most, mass * shrink + tiles.sum(weights, axis=1)
            total = total * shrink + weights.astype(v.dtype) @ values
        tiles.store(out, (batch, head, top, 0), total * (1 / mass))


def reference(q, k, v, is_causal):
    q, k, v = (x.astype(np.float64) for x in (q, k, v))
    scores = q @ k.swapaxes(2, 3) / math.sqrt(q.shape[3])
    if is_causal:
        scores = np.where(np.tri(*scores.shape[2:], dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(axis=3, keepdims=True))
    return weights / weights.sum(axis=3, keepdims=True) @ v


def main() -> None:
    device = cuda.get_current_device()
    shape = (1, 2, 200, 64) if cuda.config.target == "cpu" else (2, 4, 1000, 128)
    # Before Hopper there is less shared memory.
    m, n = (128, 128) if device.compute_capability >= (9, 0) else (64, 32)
    rng = np.random.default_rng(0)
    q, k, v = (rng.standard_normal(shape).astype(np.float16) for _ in range(3))
    inputs, out = [cuda.to_device(x) for x in (q, k, v)], cuda.device_array(shape, np.float16)
    blocks = shape[0] * shape[1] * -(-shape[2] // m)
    for is_causal in (False, True):
        attention[blocks, 2 * m](*inputs, out, is_causal, shape[3], m, n)
        expected = reference(q, k, v, is_causal)
        np.testing.assert_allclose(out.copy_to_host(), expected, rtol=2e-3, atol=2e-3)
    print(f"Attention over {shape}, causal and not, from {device.name}, matches NumPy's.")


if __name__ == "__main__":
    main()
