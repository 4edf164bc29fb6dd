"""DLPack's exchange table: that of StridedMemoryView, and others' that lack entries."""

import ctypes
import gc
import pickle
import weakref

import ml_dtypes
import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.utils import StridedMemoryView
from support.foreign import Managed, SetError, Table, Tensor

TABLE = Table.of(StridedMemoryView)
CPU, CUDA = 1, 2


def described(tensor):
    axes = tensor.ndim
    return tensor.data, tensor.shape[:axes], tensor.strides[:axes], tensor.code, tensor.bits


def as_view(managed):
    view = ctypes.py_object()
    assert TABLE.from_managed(managed, view) == 0
    found = view.value
    ctypes.pythonapi.Py_DecRef(view)
    return found


def test_a_view_is_described_in_place():
    array, tensor = np.zeros((3, 4), "f4")[:, ::2], Tensor()
    view = StridedMemoryView(array)
    assert TABLE.describe(view, tensor) == 0
    assert described(tensor) == (array.ctypes.data, [3, 2], [4, 2], 2, 32)
    assert (list(TABLE.version), list(tensor.device)) == ([1, 3], [CPU, 0])
    with pytest.raises(TypeError, match="only a StridedMemoryView"):
        TABLE.describe(array, tensor)
    with pytest.raises(BufferError, match="cannot describe"):
        TABLE.describe(StridedMemoryView(np.zeros(1, "i4,i4")), tensor)


def test_a_managed_tensor_owns_its_memory_there_and_back():
    array, managed = np.arange(4.0), ctypes.POINTER(Managed)()
    array.flags.writeable = False
    alive = weakref.ref(array)
    assert TABLE.to_managed(StridedMemoryView(array), managed) == 0
    del array
    assert managed[0].flags == 1
    view = as_view(managed)
    assert view.readonly
    assert (ctypes.c_double * 4).from_address(view.ptr)[:] == [0, 1, 2, 3]
    assert alive() is not None
    del view
    gc.collect()
    assert alive() is None


def allocate(device, *shape):
    like = Tensor(None, (device, 0), len(shape), 0, 32, 1, (ctypes.c_int64 * len(shape))(*shape))
    managed, errors = ctypes.POINTER(Managed)(), []
    status = TABLE.allocate(like, managed, None, SetError(lambda _, *error: errors.append(error)))
    assert (status, bool(managed)) == ((-1, False) if errors else (0, True))
    return errors or as_view(managed)


@pytest.mark.parametrize("device", [CPU, pytest.param(CUDA, marks=pytest.mark.gpu)])
def test_the_allocator_gives_usable_memory(device):
    values, back = np.arange(6, dtype="i4").reshape(2, 3), np.zeros((2, 3), "i4")
    view, stream = allocate(device, 2, 3), ctypes.c_void_p(5)
    assert (view.ptr % 256, view.__dlpack_device__()) == (0, (device, 0))
    view.copy_from(StridedMemoryView(values), None)
    view.copy_to(StridedMemoryView(back))
    assert (back == values).all()
    assert (TABLE.stream(device, 0, stream), stream.value) == (0, None)


def test_the_allocator_reports_what_it_refuses():
    assert allocate(CPU, -1) == [(b"ValueError", b"the shape (-1,) is impossible")]
    assert b"not device type 7" in allocate(7, 1)[0][1]


@pytest.mark.parametrize(
    "missing", [("describe",), ("stream",), ("describe", "to_managed", "stream")], ids=str
)
def test_a_null_entry_is_never_called(cpu_target, missing):
    class Partial(StridedMemoryView):
        _viewed_array = None

    @cuda.jit
    def double(x):
        x[0] *= 2

    TABLE.without(*missing).publish(Partial)
    theirs = Partial(array := np.ones(2))
    assert StridedMemoryView(theirs, -1).ptr == array.ctypes.data
    double[1, 1](theirs)
    assert array.tolist() == [2, 1]


@pytest.fixture
def cpu_target(monkeypatch):
    monkeypatch.setattr(cuda.config, "target", "cpu")


@pytest.mark.parametrize(
    "dtype", ["f4", "?", "c16", np.dtype("i2", metadata={"unit": "m"}), ml_dtypes.float8_e4m3fnuz]
)
def test_a_device_array_is_exported_whichever_object_its_dtype_is(cpu_target, dtype):
    host = pickle.loads(pickle.dumps(np.ones(3, dtype)))
    assert StridedMemoryView.from_dlpack(cuda.to_device(host), -1).dtype == host.dtype


@pytest.mark.parametrize("dtype", [">f4", "g", "M8[s]"])
def test_a_dtype_that_dlpack_lacks_is_refused(cpu_target, dtype):
    with pytest.raises(BufferError, match="cannot describe"):
        cuda.device_array(1, dtype).__dlpack__()
