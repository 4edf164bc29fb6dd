"""Two kernels as a ``torch.library`` operator with a gradient. It needs a GPU."""

import math

import torch

from cuda.core import jit as cuda


@cuda.jit(device=True)
def sigmoid(x):
    return 1 / (1 + math.exp(-x))


@cuda.jit(literals="weak")
def forward(x, beta, out):
    i = cuda.grid(1)
    if i < x.size:
        out[i] = x[i] * sigmoid(beta * x[i])


@cuda.jit(literals="weak")
def backward(x, beta, upstream, out):
    i = cuda.grid(1)
    if i < x.size:
        s = sigmoid(beta * x[i])
        out[i] = upstream[i] * (s + beta * x[i] * s * (1 - s))


@torch.library.custom_op("example::swish", mutates_args=(), device_types="cuda")
def swish(x: torch.Tensor, beta: float) -> torch.Tensor:
    out = x.new_empty(x.shape)
    forward.forall(x.numel())(x.reshape(-1), beta, out.view(-1))
    return out


@torch.library.custom_op("example::swish_backward", mutates_args=(), device_types="cuda")
def swish_backward(x: torch.Tensor, beta: float, upstream: torch.Tensor) -> torch.Tensor:
    out = x.new_empty(x.shape)
    backward.forall(x.numel())(x.reshape(-1), beta, upstream.reshape(-1), out.view(-1))
    return out


def remember(ctx, inputs, output):
    x, ctx.beta = inputs
    ctx.save_for_backward(x)


def gradient(ctx, upstream):
    return swish_backward(*ctx.saved_tensors, ctx.beta, upstream), None


# What torch.compile runs in place of the kernels, to learn the shapes of their results.
swish.register_fake(lambda x, beta: x.new_empty(x.shape))
swish_backward.register_fake(lambda x, beta, upstream: x.new_empty(x.shape))
swish.register_autograd(gradient, setup_context=remember)


def main() -> None:
    torch.manual_seed(0)
    x = torch.randn(64, 1000, device="cuda", requires_grad=True)
    ours, theirs = swish(x.T, 1.5), x.T * torch.sigmoid(1.5 * x.T)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (ours, theirs)))

    small = torch.randn(5, 3, device="cuda", dtype=torch.float64, requires_grad=True)
    torch.autograd.gradcheck(swish, (small, 1.5))
    checks = "test_schema", "test_autograd_registration", "test_faketensor"
    torch.library.opcheck(swish, (small, 1.5), test_utils=checks)
    print("The operator's result and gradient each match PyTorch's.")


if __name__ == "__main__":
    main()
