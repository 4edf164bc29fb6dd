import gc
import pickle
import random
import weakref

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cuda.core import jit as cuda
from cuda.core.jit.devicearray import DeviceNDArray

pytestmark = pytest.mark.usefixtures("target")

RECORD = np.dtype([("a", "i2"), ("b", "f8", (2,)), ("c", [("d", "u1")])])
CUBE = np.arange(60.0).reshape(3, 4, 5)


@cuda.jit
def double(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] *= 2


def random_key(rng, shape):
    def one(extent):
        if rng.random() < 0.25:
            return rng.randrange(-extent, extent)
        ends = [rng.choice([None, rng.randrange(-extent - 1, extent + 2)]) for _ in "ab"]
        return slice(*ends, rng.choice([None, 2, -1, -3]))

    key = [one(extent) for extent in shape[: rng.randint(1, len(shape))]]
    key += [...] * (rng.random() < 0.3)
    if rng.random() < 0.2:
        key.insert(rng.randrange(len(key)), None)
    return tuple(key)


@pytest.mark.parametrize(
    "host",
    [
        CUBE,
        CUBE.T,
        CUBE[::-1, 1:3, ::2],
        np.broadcast_to(np.arange(3), (2, 3)),
        np.ones(3, RECORD),
        np.ones(3, ml_dtypes.bfloat16),
        np.arange(3).astype("M8[s]"),
        np.empty(0),
        np.empty((3, 0)),
        np.array(5),
    ],
    ids=lambda host: f"{host.dtype.name}{host.shape}",
)
def test_an_array_comes_back_as_it_went(host):
    array = cuda.to_device(host)
    assert (array.shape, array.dtype, array.nbytes) == (host.shape, host.dtype, host.nbytes)
    for back in array.copy_to_host(), np.asarray(array), array.copy_to_host(np.empty_like(host)):
        assert (back.shape, back.dtype, back.tobytes()) == (host.shape, host.dtype, host.tobytes())


def test_making_arrays():
    assert cuda.device_array(3).dtype == np.float64
    assert cuda.device_array([2, 3], cuda.float32, order="F").strides == (4, 8)
    assert cuda.device_array(3, "i4", strides=(8,)).alloc_size == 20
    assert cuda.device_array_like(CUBE.T).flags == {"C_CONTIGUOUS": False, "F_CONTIGUOUS": True}
    assert cuda.device_array_like(cuda.to_device(CUBE)[::2]).is_c_contiguous()
    for view in CUBE.T[::2], CUBE.transpose(1, 0, 2), CUBE[:, ::-1]:
        assert cuda.device_array_like(view).strides == np.empty_like(view).strides
        assert cuda.pinned_array_like(view).flags.forc == np.empty_like(view).flags.forc
    array, is_new = cuda.devicearray.auto_device([1, 2])
    assert is_new and cuda.devicearray.auto_device(array) == (array, False)
    assert cuda.to_device(array) is cuda.to_device([3, 4], to=array) is array
    assert list(array) == [3, 4]


def test_indexing_and_assignment_agree_with_numpy():
    rng, host = random.Random(0), CUBE.copy()
    array = cuda.to_device(host)
    for step in range(150):
        key = random_key(rng, host.shape)
        assert np.shape(array[key]) == host[key].shape
        assert_array_equal(np.asarray(array[key]), host[key])
        shape = host[key].shape[rng.randint(0, 3) :]
        value = np.arange(np.prod(shape)).reshape(shape) + step
        host[key] = value
        array[key] = cuda.to_device(value) if step % 2 else value
        assert_array_equal(array.copy_to_host(), host)


def test_overlapping_assignment_reads_first():
    array = cuda.to_device(np.arange(5000))
    array[1:] = array[:-1]
    array[:] = array[::-1]
    assert_array_equal(array.copy_to_host(), [*range(4998, -1, -1), 0])


@pytest.mark.parametrize("dtype", ["u1", "c16", RECORD], ids=lambda dtype: np.dtype(dtype).name)
def test_elements_of_any_size_are_copied_between_strided_views(dtype):
    host = np.arange(24).astype(dtype).reshape(4, 6)
    target = cuda.to_device(np.zeros((4, 6), dtype))
    target[::-2, 1:4] = cuda.to_device(host)[1:3, ::-2]
    expected = np.zeros_like(host)
    expected[::-2, 1:4] = host[1:3, ::-2]
    assert_array_equal(target.copy_to_host(), expected)


def test_copies_between_layouts():
    array = cuda.device_array(CUBE.shape, order="F")
    array.copy_to_device(CUBE)
    assert_array_equal(array.copy_to_host(np.empty(CUBE.shape)), CUBE)
    spaced = np.zeros((6, 4, 5))
    cuda.to_device(array[::-1], to=cuda.device_array(CUBE.shape)).copy_to_host(spaced[::2])
    assert_array_equal(spaced[::2], CUBE[::-1])
    column = np.zeros((3, 1))
    array[:, 0, 0].copy_to_host(column)
    assert column.tolist() == [[0], [20], [40]]


@pytest.mark.parametrize(
    "change",
    [
        lambda a: a.reshape(-1, 10),
        lambda a: a.reshape((5, 12), order="F"),
        lambda a: a[:, ::2].reshape(30),
        lambda a: a.ravel(),
        lambda a: a[1:, 1:].ravel("F"),
        lambda a: a.T,
        lambda a: a.transpose((1, -1, 0)),
        lambda a: a[:1, :, 2:3].squeeze(),
        lambda a: a[:1, :, 2:3].squeeze(-1),
        lambda a: a.view("i8"),
        lambda a: a[::2].view("u2"),
    ],
)
def test_changes_of_shape_agree_with_numpy(change):
    result = change(cuda.to_device(CUBE))
    assert result.shape == change(CUBE).shape
    assert_array_equal(result.copy_to_host(), change(CUBE))


def test_reshape_gives_a_view_exactly_where_numpy_does():
    rng, host = random.Random(1), np.arange(192.0).reshape(4, 6, 8)
    array, views = cuda.to_device(host), 0
    for _ in range(300):
        key, order = random_key(rng, host.shape), rng.choice("CF")
        if (rest := host[key].size) < 2:
            continue
        shape = []
        for _ in range(rng.randrange(4)):
            shape.append(rng.choice([n for n in range(1, rest + 1) if rest % n == 0]))
            rest //= shape[-1]
        expected, found = (a[key].reshape(*shape, -1, order=order) for a in (host, array))
        assert_array_equal(found.copy_to_host(), expected)
        assert (found._memory is array._memory) == np.shares_memory(expected, host)
        views += found._memory is array._memory and not expected.flags.forc
    assert views > 20
    assert array[..., ::2].ravel().is_c_contiguous()


def test_views_share_memory_and_keep_it():
    array = cuda.to_device(np.ones((2, 3)))
    views = [array.ravel()[::2], *array.reshape(6).split(4)]
    del array
    double[1, 3](views[0])
    assert [list(view) for view in views[1:]] == [[2, 1, 2, 1], [2, 1]]


def test_an_array_over_the_gpu_data_of_another():
    array = cuda.to_device(np.ones(6))
    data = array[2:].gpu_data
    assert (data.device_pointer.value, data.size) == (array.device_ctypes_pointer + 16, 32)
    double[1, 2](DeviceNDArray(2, 16, "f8", gpu_data=data))
    assert list(array) == [1, 1, 2, 1, 2, 1]
    for shape, strides in (5, 8), (2, -8):
        with pytest.raises(ValueError, match="outside the 32 bytes"):
            DeviceNDArray(shape, strides, "f8", gpu_data=data)
    with pytest.raises(TypeError, match="as_cuda_array"):
        DeviceNDArray(1, 8, "f8", gpu_data=data.device_pointer)


def test_records():
    array = cuda.to_device(np.zeros(2, RECORD))
    array[1]["a"], array[1]["b"], array[0]["c"]["d"] = 3, [4, 5], 6
    array["b"][0, 1] = 7
    expected = np.array([(0, (0, 7), (6,)), (3, (4, 5), (0,))], RECORD)
    assert_array_equal(array.copy_to_host(), expected)
    array[0] = array[1]
    assert array[0].copy_to_host() == cuda.to_device(expected[1]).copy_to_host() == expected[1]
    array[1].copy_to_host(expected[0])
    assert expected[0]["a"] == 3
    array[:1].copy_to_device(cuda.to_device(np.zeros(1, RECORD)[0]))
    assert array[0]["a"] == 0


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda a: a[3], IndexError, "out of bounds"),
        (lambda a: a[0, 0, 0, 0], IndexError, "too many"),
        (lambda a: a[[0, 1]], IndexError, "integers, slices"),
        (lambda a: a.setitem(0, np.zeros(3)), ValueError, "broadcast"),
        (lambda a: a.reshape(7), ValueError, "cannot reshape"),
        (lambda a: a.reshape(a.shape, order="X"), ValueError, "order"),
        (lambda a: a.split(-1), ValueError, "at least one"),
        (lambda a: a.copy_to_host(stream=5), TypeError, "stream"),
        (lambda a: a.copy_to_device(-CUBE, stream="s"), TypeError, "stream"),
        (lambda a: cuda.to_device(CUBE, 5), TypeError, "stream"),
        (lambda a: cuda.to_device(CUBE, to=CUBE), TypeError, "must be a device array"),
        (lambda a: cuda.pinned_array((2, 2), strides=8), ValueError, "differ in length"),
        (lambda a: cuda.mapped_array(2**70), MemoryError, "too large"),
        (lambda a: cuda.device_array((0, 2**70)), MemoryError, "too large"),
        (lambda a: a.transpose((0, 0, 1)), ValueError, "ordering"),
        (lambda a: a.squeeze(0), ValueError, "not 1"),
        (lambda a: a[..., ::2].view("u1"), ValueError, "contiguous"),
        (lambda a: a.copy_to_device(CUBE.astype("f4")), TypeError, "dtype"),
        (lambda a: a.copy_to_host(np.empty(60)), ValueError, "shape"),
        (lambda a: a.copy_to_host(np.broadcast_to(0.0, a.shape)), ValueError, "read-only"),
        (lambda a: cuda.device_array(-1), ValueError, "negative"),
        (lambda a: cuda.device_array(2**50), MemoryError, None),
        (lambda a: cuda.device_array(2**70), MemoryError, "too large"),
        (lambda a: cuda.to_device([None]), TypeError, "object"),
        (lambda a: cuda.as_cuda_array([1]), TypeError, "neither"),
        (lambda a: double[1, 1](DeviceNDArray.__new__(DeviceNDArray)), TypeError, "initialised"),
        (pickle.dumps, TypeError, "copy_to_host"),
    ],
)
def test_misuse_is_refused(misuse, error, message):
    array = cuda.to_device(CUBE)
    with pytest.raises(error, match=message):
        misuse(array)
    assert_array_equal(array.copy_to_host(), CUBE)


def test_pinned_memory():
    stream, host = cuda.stream(), cuda.pinned_array_like(CUBE)
    host[...] = CUBE
    plain = np.empty_like(CUBE)
    with cuda.pinned(plain), stream.auto_synchronize():
        cuda.to_device(host, stream).copy_to_host(plain, stream)
    assert_array_equal(plain, CUBE)


@pytest.mark.parametrize("make", [cuda.mapped_array, cuda.managed_array])
def test_kernels_use_mapped_and_managed_memory_in_place(make):
    array = make(6, "f4")
    array[:] = 1
    copy = array + 1
    double[1, 6](array[::2])
    double[1, 6](copy)
    cuda.synchronize()
    assert (array.tolist(), copy.tolist()) == ([2, 1, 2, 1, 2, 1], [4] * 6)
    assert cuda.is_cuda_array(array)
    assert not cuda.is_cuda_array(copy)
    assert [cuda.devicearray.is_cuda_ndarray(a) for a in (array, array[6:], copy)] == [1, 1, 0]
    assert array[1:].device_ctypes_pointer.value == array.ctypes.data + 4
    for each in array, copy:
        each.copy_to_device(np.arange(6, dtype="f4"))
        each.copy_to_host(back := np.empty(6, "f4"))
        assert back.tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("make", [cuda.mapped_array, cuda.managed_array])
def test_a_strided_copy_into_mapped_and_managed_memory(make):
    array = make(6)
    array[::2].copy_to_device(np.arange(3.0))
    array[1::2].copy_to_device(cuda.to_device(np.arange(6.0))[3:])
    cuda.synchronize()
    assert array.tolist() == [0, 3, 1, 4, 2, 5]
    array[::2].copy_to_device(array[1::2])
    cuda.synchronize()
    assert array.tolist() == [3, 3, 4, 4, 5, 5]


def test_mapping_an_existing_array():
    host = np.ones(4)
    with cuda.mapped(host) as array:
        double[1, 4](array)
    assert host.tolist() == [2] * 4


class Exporter:
    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


class DLPackExporter:
    def __init__(self, array):
        self.array, self.streams = array, []
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, **options):
        self.streams.append(options["stream"])
        return self.array.__dlpack__(**options)


@pytest.mark.parametrize("exporter", [Exporter, DLPackExporter])
def test_other_libraries_arrays_are_used_in_place(exporter):
    array = cuda.to_device(np.ones(6))
    double[1, 6](exporter(array[::2]))
    source = exporter(array[:2])
    view, alive = cuda.as_cuda_array(source), weakref.ref(source)
    del source
    double[1, 6](view)
    assert list(array) == [4, 2, 2, 1, 2, 1]
    assert alive() is not None
    del view
    gc.collect()
    cuda.synchronize()
    assert alive() is None


def test_a_dlpack_producer_is_told_of_the_legacy_stream_as_1(target):
    source = DLPackExporter(cuda.to_device(np.ones(2)))
    cuda.as_cuda_array(source)
    assert source.streams == ([1] if target == "cuda" else [None])


def test_a_read_only_export_stays_read_only():
    array = cuda.to_device(np.ones(2))
    frozen = Exporter(array, data=(array.device_ctypes_pointer.value, True))
    view = cuda.from_cuda_array_interface(frozen.__cuda_array_interface__, frozen)
    assert view[1] == 1
    with pytest.raises(ValueError, match="read-only"):
        view[1:][0] = 2
    with pytest.raises(TypeError, match="read-only"):
        double[1, 2](frozen)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.bool_, np.complex64])
def test_dlpack_keeps_the_dtype(dtype):
    host = np.arange(3).astype(dtype)
    back = cuda.as_cuda_array(DLPackExporter(cuda.to_device(host))).copy_to_host()
    assert (back.dtype, back.tobytes()) == (host.dtype, host.tobytes())
