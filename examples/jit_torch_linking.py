"""A kernel on PyTorch tensors that calls linked CUDA C++. It needs a GPU."""

from pathlib import Path

import torch

from cuda.core import Linker
from cuda.core import jit as cuda

gelu = cuda.declare_device("gelu", "f4(f4)", link=Path(__file__).with_name("gelu.cu"), abi="c")


@cuda.jit
def bias_gelu(x, bias, out):
    column, row = cuda.grid(2)
    if row < x.shape[0] and column < x.shape[1]:
        out[row, column] = gelu(x[row, column] + bias[column])


def main() -> None:
    # cuda-bindings asks the driver for functions that it may lack. If PyTorch has started CUDA by
    # then, compute-sanitizer reports each miss.
    cuda.select_device(0)
    torch.manual_seed(0)
    # With no stream given, the kernel joins PyTorch's current one, so nothing has to wait.
    with torch.cuda.stream(torch.cuda.Stream()):
        x, bias = torch.randn(300, 500, device="cuda").T, torch.randn(300, device="cuda")
        out = torch.empty(x.shape, device="cuda")
        bias_gelu[(10, 63), (32, 8)](x, bias, out)
        torch.testing.assert_close(out, torch.nn.functional.gelu(x + bias))
    print(f"The result, linked by {Linker.which_backend()}, matches PyTorch's.")


if __name__ == "__main__":
    main()
