"""PyTorch, CuPy and JAX arrays and streams. Each is tested where it is installed."""

import contextlib
import importlib.util

import numpy as np
import pytest

from cuda.core import Device, launch
from cuda.core.utils import StridedMemoryView
from support import ONE_THREAD, download, kernel_from, run_for, run_python, upload
from support.kernels import SLOW_FILL, SUM

pytestmark = pytest.mark.gpu
COUNT = 1000


class Torch:
    def __init__(self):
        self.xp = pytest.importorskip("torch")

    def array(self, values, dtype="int32"):
        return self.xp.tensor(values, device="cuda").to(getattr(self.xp, dtype))

    def pointer(self, array):
        return array.data_ptr()

    @contextlib.contextmanager
    def side_stream(self):
        with self.xp.cuda.stream(stream := self.xp.cuda.Stream()):
            yield stream


class CuPy:
    def __init__(self):
        self.xp = pytest.importorskip("cupy")

    def array(self, values, dtype="int32"):
        return self.xp.asarray(np.array(values, dtype))

    def pointer(self, array):
        return array.data.ptr

    def side_stream(self):
        return self.xp.cuda.Stream(non_blocking=True)


class Jax:
    def __init__(self):
        self.xp = pytest.importorskip("jax.numpy")

    def array(self, values, dtype="int32"):
        return self.xp.asarray(np.array(values, dtype))

    def pointer(self, array):
        return array.unsafe_buffer_pointer()


class Only:
    """Shows just one protocol of an array."""

    def __init__(self, array, *names):
        self.array = array
        for name in names:
            setattr(self, name, getattr(array, name))


@pytest.fixture(autouse=True)
def modest_jax(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(params=[Torch, CuPy, Jax])
def library(request):
    return request.param()


@pytest.fixture(params=[Torch, CuPy])
def streamed(request):
    return request.param()


def test_launch_takes_the_array(library, stream):
    assert run_for("i4", 1, stream, kernel_from(SUM), library.array([[1, 2], [3, 4]]), 4) == 10


@pytest.mark.parametrize("dtype", ["int32", "float16", "bfloat16"])
def test_arrays_go_both_ways_with_no_copy(library, stream, dtype):
    pytest.importorskip("ml_dtypes")
    array = library.array([[1, 2, 3], [4, 5, 6]], dtype)
    for consumer in (stream, -1):
        view = StridedMemoryView.from_any_interface(array, consumer)
        assert (view.ptr, view.shape, view.dtype.name) == (library.pointer(array), (2, 3), dtype)
    back = library.xp.from_dlpack(view)
    assert library.pointer(back) == view.ptr
    assert (back.dtype, back.tolist()) == (array.dtype, [[1, 2, 3], [4, 5, 6]])


def test_a_buffer_is_seen_after_the_work_on_its_stream(library, stream, device):
    buffer = upload(np.zeros(1, "i4"), stream)
    launch(stream, ONE_THREAD, kernel_from(SLOW_FILL), buffer, 1, 7, 100)
    assert library.xp.from_dlpack(buffer).tolist() == [7, 0, 0, 0]


@pytest.mark.parametrize("shape", [(0,), (3, 0), ()])
def test_empty_and_scalar_shapes(library, stream, shape):
    array = library.array(np.zeros(shape, "i4"))
    assert StridedMemoryView(array, stream).shape == shape
    assert run_for("i4", 1, stream, kernel_from(SUM), array, 0) == 0


@pytest.mark.parametrize(
    "protocol", [(), ("__dlpack__", "__dlpack_device__")], ids=["native", "dlpack"]
)
def test_a_slow_producer_is_waited_for_on_the_gpu(streamed, stream, protocol):
    fill, add = kernel_from(SLOW_FILL), kernel_from(SUM)
    out = upload(np.zeros(1, "i4"), stream)
    launch(stream, ONE_THREAD, add, out, None, 0)
    with streamed.side_stream() as theirs:
        array = streamed.array([0] * COUNT)
        launch(theirs, ONE_THREAD, fill, array, COUNT, 7, 300)
        launch(stream, ONE_THREAD, add, out, Only(array, *protocol) if protocol else array, COUNT)
        assert not Device().create_stream(theirs).record().is_done
    assert download(out, "i4", stream) == 7 * COUNT


def test_the_stream_of_a_cuda_array_interface_is_waited_for(stream):
    library, fill, add = CuPy(), kernel_from(SLOW_FILL), kernel_from(SUM)
    with library.side_stream() as theirs:
        array = library.array([0] * COUNT)
        launch(theirs, ONE_THREAD, fill, array, COUNT, 7, 100)
        exported = Only(array, "__cuda_array_interface__")
    assert run_for("i4", 1, stream, add, exported, COUNT) == 7 * COUNT


def test_their_streams_are_taken_wherever_ours_are(streamed, stream, device):
    with streamed.side_stream() as theirs:
        buffer = device.allocate(4, stream=theirs)
        buffer.fill(0, stream=theirs)
        launch(theirs, ONE_THREAD, kernel_from(SLOW_FILL), buffer, 1, 7, 50)
        stream.wait(theirs)
        assert device.create_stream(theirs).device is device
    assert download(buffer, "i4", stream) == 7


def test_a_non_contiguous_array_is_refused_with_the_reason(streamed, stream):
    array, kernel = streamed.array(np.zeros((4, 6), "i4")), kernel_from(SUM)
    with pytest.raises(ValueError, match=r"not C-contiguous \(shape \(4, 3\), strides \(24, 8\)"):
        launch(stream, ONE_THREAD, kernel, None, array[:, ::2], 0)
    with pytest.raises(ValueError, match="its transpose"):
        launch(stream, ONE_THREAD, kernel, None, array.T, 0)


def test_unusual_tensors(stream):
    torch, kernel = pytest.importorskip("torch"), kernel_from(SUM)
    pinned = torch.ones(3, dtype=torch.int32).pin_memory()
    assert run_for("i4", 1, stream, kernel, pinned, 3) == 3
    assert run_for("i4", 1, stream, kernel, torch.nn.Parameter(torch.zeros(2).cuda()), 2) == 0
    lazy = torch.ones(1, dtype=torch.complex64, device="cuda").conj()
    for tensor, error in [
        (torch.ones(3), TypeError),
        (lazy, BufferError),
        (lazy.imag, BufferError),
        (torch.eye(2, device="cuda").to_sparse(), (BufferError, RuntimeError)),
    ]:
        with pytest.raises(error):
            launch(stream, ONE_THREAD, kernel, None, tensor, 0)


@pytest.mark.parametrize("ours_first", [True, False])
@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("torch", "torch.ones(3, dtype=torch.int32, device='cuda')"),
        ("cupy", "cupy.ones(3, 'i4')"),
        ("jax", "jax.numpy.ones(3, 'i4')"),
    ],
)
def test_the_order_of_imports_makes_no_difference(name, make, ours_first):
    if importlib.util.find_spec(name) is None:
        pytest.skip(f"needs {name}")
    ours = (
        "from support import *; from support.kernels import SUM\n"
        "stream, kernel = Device().create_stream(), kernel_from(SUM)\n"
    )
    theirs = f"import {name}; array = {make}\n"
    script = ours + theirs if ours_first else theirs + ours
    result = run_python("-c", script + "print(run_for('i4', 1, stream, kernel, array, 3))")
    assert result.stdout == "[3]\n"
