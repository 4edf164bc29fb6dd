"""A softmax and its gradient as two kernels, under ``jax.jit``, ``vmap`` and ``grad``."""

import math
import operator

import jax
import jax.numpy as jnp
import numpy as np

from cuda.core import jit as cuda

THREADS = 64


@cuda.jit(literals="weak")
def forward(x, out):
    row, columns = cuda.blockIdx.x, range(cuda.threadIdx.x, x.shape[1], THREADS)
    highest, total = -math.inf, 0.0
    for j in columns:
        highest = max(highest, x[row, j])
    highest = cuda.block.reduce(highest, max)
    for j in columns:
        total += math.exp(x[row, j] - highest)
    total = cuda.block.reduce(total, operator.add)
    for j in columns:
        out[row, j] = math.exp(x[row, j] - highest) / total


@cuda.jit(literals="weak")
def backward(y, upstream, out):
    row, columns = cuda.blockIdx.x, range(cuda.threadIdx.x, y.shape[1], THREADS)
    dot = 0.0
    for j in columns:
        dot += y[row, j] * upstream[row, j]
    dot = cuda.block.reduce(dot, operator.add)
    for j in columns:
        out[row, j] = y[row, j] * (upstream[row, j] - dot)


@jax.custom_vjp
def softmax(x):
    return cuda.jax_call(forward[len(x), THREADS], x, jax.ShapeDtypeStruct(x.shape, x.dtype))


def softmax_forward(x):
    y = softmax(x)
    return y, y


def softmax_backward(y, upstream):
    return (cuda.jax_call(backward[len(y), THREADS], y, upstream, cuda.Out(y)),)


softmax.defvjp(softmax_forward, softmax_backward)


def entropies_and_gradients(softmax, batch):
    def entropy(x):
        p = softmax(x)
        return -(p * jnp.log(p)).sum()

    return jax.jit(jax.vmap(jax.value_and_grad(entropy)))(batch)


def main() -> None:
    with jax.default_device(jax.devices(cuda.config.target)[0]):  # "cuda" or "cpu"
        batch = jax.random.normal(jax.random.key(0), (4, 16, 300))
        ours = entropies_and_gradients(softmax, batch)
        theirs = entropies_and_gradients(jax.nn.softmax, batch)

    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)
    print(f"The gradient, from {cuda.get_current_device().name}, matches JAX's.")


if __name__ == "__main__":
    main()
