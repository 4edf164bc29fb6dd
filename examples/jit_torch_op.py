"""A small model whose activation is two kernels, trained under ``torch.compile``."""

import math

import torch
from torch import Tensor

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


def swish_gradient(upstream: Tensor, x: Tensor, beta: float) -> Tensor:
    out = x.new_empty(x.shape)
    backward.forall(x.numel())(x.reshape(-1), beta, upstream.reshape(-1), out.view(-1))
    return out


@cuda.torch_op(backward=swish_gradient)
def swish(x: Tensor, beta: float) -> Tensor:
    out = x.new_empty(x.shape)
    forward.forall(x.numel())(x.reshape(-1), beta, out.view(-1))
    return out


class Model(torch.nn.Module):
    def __init__(self, activation):
        super().__init__()
        self.first, self.second = torch.nn.Linear(2, 32), torch.nn.Linear(32, 1)
        self.activation = activation

    def forward(self, x):
        return self.second(self.activation(self.first(x), 1.5))


def train(model, x: Tensor, y: Tensor) -> list[float]:
    optimizer, losses = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9), []
    for _ in range(100):
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(x), y)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def main() -> None:
    device = cuda.config.target  # "cuda" or "cpu"
    torch.manual_seed(0)
    x = torch.randn(256, 2, device=device)
    y = x[:, :1] * x[:, 1:]
    torch.library.opcheck(swish, (x.clone().requires_grad_(), 1.5))

    ours = Model(swish).to(device)
    theirs = Model(lambda x, beta: x * torch.sigmoid(beta * x)).to(device)
    theirs.load_state_dict(ours.state_dict())
    # On a GPU the model's passes are replayed as CUDA graphs.
    options = {"mode": "reduce-overhead"} if device == "cuda" else {"backend": "aot_eager"}
    losses = train(torch.compile(ours, fullgraph=True, **options), x, y)

    torch.testing.assert_close(losses, train(theirs, x, y), rtol=1e-2, atol=1e-4)
    print(
        f"The loss fell from {losses[0]:.3f} to {losses[-1]:.3f} on "
        f"{cuda.get_current_device().name}, which matches PyTorch's own operations."
    )


if __name__ == "__main__":
    main()
