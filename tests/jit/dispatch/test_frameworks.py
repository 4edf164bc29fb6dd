"""PyTorch, CuPy and JAX."""

import importlib.util

import ml_dtypes
import numpy as np
import pytest

from cuda.core import jit as cuda
from support import in_child

pytestmark = pytest.mark.gpu


@cuda.jit
def add_late(out, x, naps):
    for _ in range(naps):
        cuda.nanosleep(500_000)
    i = cuda.grid(1)
    if i < out.size:
        out[i] = x[i] + 1


@cuda.jit
def row_sums(out, x):
    i = cuda.grid(1)
    if x[i, 0] < 0:
        raise ValueError("negative")
    out[i] = (x[i] * np.ones(x.shape[1])).sum()


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def jax(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return pytest.importorskip("jax")


def test_tensors_of_any_layout_are_used_in_place(torch):
    x = torch.arange(12.0, device="cuda", requires_grad=True).reshape(3, 4)
    out = torch.zeros(4, 3, device="cuda", dtype=torch.float16)
    add_late[1, 32](out[2], x[:, 1], 0)
    assert out[2].tolist() == [2, 6, 10]
    with pytest.raises(TypeError, match="host memory"):
        add_late[1, 32](out[2].cpu(), x[0], 0)
    with pytest.raises(TypeError, match="float8_e4m3fnuz"):
        add_late[1, 32](out[2].to(torch.float8_e4m3fnuz), x[0], 0)


@pytest.mark.parametrize(
    "wrap", [lambda tensor: tensor, cuda.as_cuda_array], ids=["bare", "wrapped"]
)
def test_a_launch_joins_pytorchs_current_stream(torch, wrap):
    x, out = torch.zeros(2, 32, device="cuda")
    add_late[1, 32](out, x, 0)
    x.fill_(0).sum()
    torch.cuda.synchronize()
    ours = wrap(out), wrap(x)
    with torch.cuda.stream(side := torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        x.fill_(7)
        add_late[1, 32](*ours, 50)
        assert not side.query()
        assert torch.cuda.default_stream().query()
        assert out.sum().item() == 8 * 32


def test_a_launch_on_another_stream_is_ordered_with_pytorchs(torch):
    x, out = torch.zeros(2, 32, device="cuda")
    add_late[1, 32](out, x, 0)
    for value, stream in enumerate([torch.cuda.Stream(), cuda.stream()]):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(100_000_000)
            x.fill_(value)
            add_late[1, 32, stream](out, x, 50)
            assert out.tolist() == [value + 1] * 32


def test_a_launch_joins_cupys_current_stream_and_our_arrays_outlive_it(cupy):
    ours = cuda.to_device(np.zeros(32))
    with cupy.cuda.Stream(non_blocking=True) as side:
        x = cupy.full(32, 7.0)
        add_late[1, 32](x, x, 100)
        add_late[1, 32](ours, x[::-1].copy(), 100)
        assert not side.done
        assert float(x.sum()) == 8 * 32
    del side
    assert list(ours) == [9] * 32


def test_consumers_on_side_streams_see_our_writes(torch, cupy):
    array, stream = cuda.to_device(np.zeros(32)), cuda.stream()
    for value, (side, view) in enumerate(
        [
            (torch.cuda.stream(torch.cuda.Stream()), torch.from_dlpack),
            (cupy.cuda.Stream(non_blocking=True), cupy.from_dlpack),
            (cupy.cuda.Stream(non_blocking=True), cupy.asarray),
        ],
        start=1,
    ):
        add_late[1, 32, stream](array, array, 100)
        with side:
            assert float(view(array).sum()) == 32 * value


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_arrays_go_both_ways_without_a_copy(torch, jax, dtype):
    host = np.arange(8).astype(dtype)
    array = cuda.to_device(host)
    address = array.device_ctypes_pointer.value
    tensor, jaxs = torch.from_dlpack(array), jax.numpy.from_dlpack(array)
    assert tensor.data_ptr() == jaxs.unsafe_buffer_pointer() == address
    assert tensor.tolist() == jaxs.tolist() == list(range(8))
    for theirs in tensor, jaxs:
        back = cuda.as_cuda_array(theirs)
        assert (back.device_ctypes_pointer, back.dtype) == (address, host.dtype)
        assert back.copy_to_host().tobytes() == host.tobytes()


def test_the_array_interface_reaches_pytorch_and_cupy(torch, cupy):
    array = cuda.to_device(np.zeros((2, 3), "f2"))
    torch.as_tensor(array[1], device="cuda").fill_(1)
    cupy.asarray(array[:, 0])[:] += 2
    assert array.copy_to_host().tolist() == [[2, 0, 0], [3, 1, 1]]


def test_a_jax_array_lives_until_the_kernel_has_read_it(jax):
    out = cuda.device_array(32, "f4")
    add_late[1, 32](out, jax.numpy.zeros(32), 0)
    add_late[1, 32, cuda.stream()](out, jax.numpy.ones(32) * 7, 100)
    others = [jax.numpy.zeros(32) * 0 for _ in range(8)]
    assert list(out) == [8] * 32
    assert len(others) == 8


def test_pytorch_captures_a_first_call_that_allocates(torch):
    kernel = cuda.jit(row_sums.py_func)
    x, graph = torch.ones(32, 4, device="cuda"), torch.cuda.CUDAGraph()
    ours = cuda.device_array(32, "f4")
    with torch.cuda.graph(graph):
        out = torch.empty(32, device="cuda")
        kernel[1, 32](out, x)
        kernel[1, 32](ours, x * 2)
    del kernel
    x.fill_(2)
    graph.replay()
    assert out.tolist() == [8] * 32
    assert list(ours) == [16] * 32
    x.fill_(-1)
    graph.replay()
    with pytest.raises(ValueError, match="negative"):
        cuda.synchronize()


def test_our_builder_captures_tensors_on_a_blocking_stream(torch):
    x, stream = torch.zeros(32, device="cuda"), cuda.stream()
    builder = stream.create_graph_builder().begin_building()
    add_late[1, 32, builder](x, x, 0)
    builder.end_building().complete().launch(stream)
    assert x.tolist() == [1] * 32


@pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="needs torch")
@in_child
def test_the_first_launch_can_be_on_a_stream_that_pytorch_made():
    import torch

    @cuda.jit
    def fill(values):
        values[0] = 7

    with torch.cuda.stream(torch.cuda.Stream()):
        values = torch.zeros(1, device="cuda")
        fill[1, 1](values)
        assert values.item() == 7
