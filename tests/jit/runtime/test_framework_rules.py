"""What PyTorch and JAX promise about their arrays still holds after a kernel has had them."""

import warnings

import numpy as np
import pytest

from cuda.core import CUDAWarning, launch
from cuda.core import jit as cuda
from cuda.core.utils import StridedMemoryView
from support import ONE_THREAD, in_child, kernel_from
from support.foreign import Table
from support.kernels import SUM
from support.late import LONG, add_late, full, full_in, library, side_stream

pytestmark = pytest.mark.gpu


@pytest.fixture
def torch():
    return library("torch")


@cuda.jit
def store_second(pair):
    pair[1][0] = pair[0][0]


def write_global(x):
    table = x.detach()

    @cuda.jit(device=True)
    def store():
        table[1] = 5

    @cuda.jit
    def kernel():
        store()

    kernel[1, 1]()


def read_global(x):
    table = x.detach()

    @cuda.jit
    def kernel(out):
        out[0] = table[0]

    kernel[1, 1](full(0))


WRITES = {
    "argument": lambda x: add_late[1, 1](x, full(0), 1, 0),
    "slice": lambda x: add_late[1, 1](x[4:], full(0), 1, 0),
    "in a tuple": lambda x: store_second[1, 1]((full(0), x)),
    "beside a host array": lambda x: add_late[1, 1](x, np.zeros(1, "f4"), 1, 0),
    "device array": lambda x: add_late[1, 1](cuda.as_cuda_array(x), full(0), 1, 0),
    "view": lambda x: add_late[1, 1](StridedMemoryView(x, -1), full(0), 1, 0),
    "global": write_global,
    "assignment": lambda x: cuda.as_cuda_array(x).setitem(0, 5),
    "copy": lambda x: cuda.as_cuda_array(x).copy_to_device(full(0)),
    "view copy": lambda x: StridedMemoryView(full(0), -1).copy_to(StridedMemoryView(x, -1)),
}
READS = {
    "argument": lambda x: add_late[1, 1](full(0), x, 1, 0),
    "in a tuple": lambda x: store_second[1, 1]((x, full(0))),
    "global": read_global,
    "copy": lambda x: cuda.as_cuda_array(x).copy_to_host(),
    "export": lambda x: cuda.as_cuda_array(x).__dlpack__(),
}


@pytest.mark.parametrize("write", WRITES)
def test_autograd_refuses_a_saved_tensor_that_was_written(torch, write):
    x = full_in("torch", 3).requires_grad_()
    y = (x * x).sum()
    WRITES[write](x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()


@pytest.mark.parametrize("read", READS)
def test_autograd_takes_a_saved_tensor_that_was_read(torch, read):
    x = full_in("torch", 3).requires_grad_()
    y = (x * x).sum()
    READS[read](x)
    y.backward()
    assert x.grad.tolist() == [6] * 32


def test_a_tensor_from_inference_mode_has_no_version_to_bump(torch):
    with torch.inference_mode():
        add_late[1, 1](x := full_in("torch", 0), x, 1, 0)
    add_late[1, 1](x, x, 1, 0)
    assert x[0].item() == 2


def test_the_cpu_target_bumps_the_version_too(torch, cpu):
    add_late[1, 1](x := torch.zeros(2), x, 1, 0)
    assert (x._version, x.tolist()) == (1, [1, 0])


def fake(torch):
    with torch._subclasses.FakeTensorMode():
        return torch.ones(4, device="cuda")[1:]


def ones(torch, **options):
    return torch.ones(4, **{"device": "cuda", **options})


UNUSABLE = {
    "negative": (lambda torch: torch._neg_view(ones(torch)), "resolve_neg"),
    "conjugate": (lambda torch: ones(torch, dtype=torch.complex64).conj(), "resolve_conj"),
    "imaginary": (lambda torch: ones(torch, dtype=torch.complex64).conj().imag, "resolve_neg"),
    "fake": (fake, "custom_op"),
    "meta": (lambda torch: ones(torch, device="meta"), "device='cuda'"),
    "sparse": (lambda torch: ones(torch).to_sparse(), "to_dense"),
    "compressed": (lambda torch: ones(torch).reshape(2, 2).to_sparse_csr(), "to_dense"),
    "nested": (
        lambda torch: torch.nested.nested_tensor([ones(torch)] * 2, layout=torch.jagged),
        "to_padded_tensor",
    ),
    "zeros": (lambda torch: torch._efficientzerotensor(4, device="cuda"), "clone"),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", UNUSABLE)
def test_a_tensor_whose_memory_is_not_its_values_is_refused_with_the_cure(torch, stream, kind):
    make, cure = UNUSABLE[kind]
    tensor, kernel = make(torch), kernel_from(SUM)
    for use in (
        lambda: add_late[1, 1](full(0), tensor, 0, 0),
        lambda: add_late[1, 1](np.zeros(1, "f4"), tensor, 0, 0),
        lambda: launch(stream, ONE_THREAD, kernel, None, tensor, 0),
        lambda: cuda.as_cuda_array(tensor),
        lambda: cuda.to_device(tensor),
        lambda: StridedMemoryView.from_dlpack(tensor, stream),
        lambda: StridedMemoryView.from_cuda_array_interface(tensor, stream),
    ):
        with pytest.raises(BufferError, match=cure):
            use()


@pytest.mark.parametrize(
    "missing", [None, ("describe",), ("describe", "to_managed"), ("stream",)], ids=str
)
def test_pytorch_is_followed_with_no_table_or_part_of_one(torch, missing):
    follow_pytorch(missing=missing)


@in_child
def follow_pytorch(missing):
    import torch

    if missing is None:
        del torch.Tensor.__dlpack_c_exchange_api__
    else:
        Table.of(torch.Tensor).without(*missing).publish(torch.Tensor)
    full(0)
    with side_stream("torch") as side:
        x = full_in("torch", 1).requires_grad_()
        before = x._version
        add_late[1, 1](x, x, 4, LONG)
        assert not side.query() and torch.cuda.default_stream().query()
        assert ((x.detach() + 0)[0].item(), x._version) == (5, before + 1)
        with pytest.raises(BufferError, match="resolve_neg"):
            add_late[1, 1](x, torch._neg_view(x), 0, 0)
    if missing is None:  # Those versions' host tensors are copied, as NumPy's arrays are.
        add_late[1, 1](host := torch.zeros(1), x, 1, 0)
        assert (host.item(), host._version) == (6, 1)


def test_a_kernel_that_writes_a_jax_array_warns_once(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp, kernel = library("jax.numpy"), cuda.jit(add_late.py_func)
    with warnings.catch_warnings(record=True, action="always") as caught:
        kernel[1, 1](full(0), jnp.ones(4), 1, 0)
        assert not caught
        for _ in range(3):
            kernel[1, 1](x := jnp.ones(4), x, 1, 0)
    (warning,) = caught
    assert warning.category is CUDAWarning
    assert "add_late writes to a JAX array, which is immutable" in str(warning.message)
    with pytest.warns(CUDAWarning, match="a copy writes to a JAX array"):
        cuda.as_cuda_array(jnp.ones(4))[0] = 5
