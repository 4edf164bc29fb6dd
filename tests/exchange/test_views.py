import ctypes
import gc
import weakref

import ml_dtypes
import numpy as np
import pytest

from cuda.core.utils import StridedMemoryView, args_viewable_as_strided_memory
from support import download, upload

BASE = np.arange(24, dtype="f4").reshape(2, 3, 4)
ARRAYS = {
    "c": (BASE, "c"),
    "f": (BASE.T, "f"),
    "permuted": (BASE.transpose(1, 0, 2), "any"),
    "strided": (BASE[:, ::2, ::-1], ""),
    "empty": (np.zeros(0), "c f"),
    "empty axis": (np.zeros((3, 0)), "c f"),
    "scalar": (np.array(5), "c f"),
}
READERS = [
    StridedMemoryView,
    StridedMemoryView.from_dlpack,
    StridedMemoryView.from_any_interface,
    StridedMemoryView.from_array_interface,
]
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Legacy:
    """A producer from before DLPack 1.0, which lets a test damage its tensor."""

    def __init__(self, source, damage=None):
        self.source, self.damage, self.streams = source, damage, []

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        capsule = self.source.__dlpack__(stream=stream)
        if self.damage:
            offset, kind, value = self.damage
            kind.from_address(capsule_pointer(capsule, b"dltensor") + offset).value = value
        return capsule


def interface_of(kind, **fields):
    return type("Producer", (), {kind: {"version": 3, **fields}})()


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(("array", "order"), ARRAYS.values(), ids=ARRAYS)
def test_a_host_array_goes_in_and_out_with_no_copy(read, array, order):
    view = read(array)
    assert (view.ptr, view.shape, view.size) == (array.ctypes.data, array.shape, array.size)
    assert (view.dtype, view.device_id, view.is_device_accessible) == (array.dtype, -1, False)
    assert (view.exporting_obj is array, view.readonly) == (True, False)
    layout = view._layout
    assert (layout.is_contiguous_c, layout.is_contiguous_f) == ("c" in order, "f" in order)
    assert layout.is_contiguous_any == bool(order)
    if "c" not in order:
        assert layout.strides_in_bytes == array.strides
        assert view.strides == tuple(step // 4 for step in array.strides)
    back = np.from_dlpack(view)
    assert np.array_equal(back, array)
    assert not array.size or back.ctypes.data == array.ctypes.data


def test_strides_are_none_if_the_source_gave_none():
    view = StridedMemoryView.from_array_interface(BASE)
    assert (view.strides, view._layout.strides_in_bytes) == (None, None)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f8", "c8", "c16"])
def test_dtypes_survive_dlpack(dtype):
    view = StridedMemoryView.from_dlpack(Legacy(np.zeros(2, dtype)))
    assert view.dtype == np.from_dlpack(view).dtype == dtype


def test_records_and_bfloat16():
    record = np.dtype([("a", "i1"), ("b", "f8")], align=True)
    assert StridedMemoryView(np.zeros(2, record)).dtype == record
    with pytest.raises(BufferError, match="cannot describe"):
        StridedMemoryView(np.zeros(2, record)).__dlpack__()
    view = StridedMemoryView(np.zeros(2, ml_dtypes.bfloat16))
    assert StridedMemoryView.from_dlpack(view).dtype == ml_dtypes.bfloat16


def test_read_only_stays_read_only():
    array = np.frombuffer(b"abcd", "u1")
    assert StridedMemoryView.from_dlpack(StridedMemoryView(array), -1).readonly
    # NumPy has DLPack 1.0, which can say so, only from 2.1.
    for read in READERS if np.lib.NumpyVersion(np.__version__) >= "2.1.0" else ():
        assert read(array).readonly
        assert not np.from_dlpack(read(array)).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        StridedMemoryView(array).__dlpack__()


def test_the_array_lives_exactly_as_long_as_its_views_and_exports():
    array = np.zeros(4)
    alive = weakref.ref(array)
    view = StridedMemoryView.from_dlpack(array)
    unused, exported = view.__dlpack__(), np.from_dlpack(view.view(dtype="i8"))
    del array, view
    gc.collect()
    assert exported.dtype == "i8"
    del exported
    assert alive() is not None
    del unused
    assert alive() is None


def test_export_refuses_what_it_cannot_do():
    view = StridedMemoryView(BASE)
    for request in ({"copy": True}, {"dl_device": (2, 0)}, {"max_version": 1}):
        with pytest.raises(BufferError):
            view.__dlpack__(**request)
    with pytest.raises(ValueError, match="itemsize"):
        view.view(dtype="u1")


@pytest.mark.parametrize(
    "damage",
    [
        (0, ctypes.c_void_p, None),
        (8, ctypes.c_int32, 99),
        (16, ctypes.c_int32, -1),
        (16, ctypes.c_int32, 10**6),
        (21, ctypes.c_uint8, 0),
        (22, ctypes.c_uint16, 4),
        (24, ctypes.c_void_p, None),
    ],
    ids=["data", "device", "negative ndim", "huge ndim", "bits", "lanes", "shape"],
)
def test_a_damaged_tensor_is_refused_and_given_back(damage):
    array = np.zeros(4)
    alive = weakref.ref(array)
    with pytest.raises(BufferError):
        StridedMemoryView(Legacy(array, damage))
    del array
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    "change",
    [
        {"shape": (-1,)},
        {"shape": (2**62, 8)},
        {"shape": 4},
        {"shape": (1,) * 65},
        {"strides": (4, 4)},
        {"typestr": "nonsense"},
        {"typestr": "|O"},
        {"data": None},
        {"data": (0, False)},
        {"data": (-1, False)},
        {"mask": BASE},
    ],
    ids=lambda change: str(change)[:30],
)
def test_a_malformed_interface_is_refused(change):
    fields = {"shape": (4,), "typestr": "<f4", "data": (BASE.ctypes.data, False), **change}
    with pytest.raises(BufferError):
        StridedMemoryView(interface_of("__array_interface__", **fields))


def test_a_stride_that_overflows_is_refused():
    strides = (ctypes.c_int64 * 3)(2**62, 4, 1)
    with pytest.raises(BufferError, match=f"stride of {2**62} elements"):
        StridedMemoryView(Legacy(BASE, (32, ctypes.c_void_p, ctypes.addressof(strides))), -1)


def test_things_that_are_not_arrays():
    class NoCapsule(Legacy):
        def __dlpack__(self, **request):
            return "capsule"

    for thing in (3, [1], np.ndarray, NoCapsule(BASE)):
        with pytest.raises(BufferError):
            StridedMemoryView(thing, -1)
    with pytest.raises(ValueError, match="without an array"):
        _ = StridedMemoryView().shape


def test_the_decorator_wraps_the_chosen_arguments():
    @args_viewable_as_strided_memory((1,))
    def describe(label, array, *, stream):
        return label, array.obj is BASE, array.has_dlpack, array.view(stream).shape

    assert describe("x", BASE, stream=-1) == ("x", True, True, (2, 3, 4))


@pytest.mark.gpu
def test_a_dlpack_producer_is_given_1_for_the_legacy_stream_never_0(stream, device):
    producer = Legacy(device.allocate(8, stream=stream))
    for given in (0, 1, device.default_stream, -1, stream, stream.handle):
        StridedMemoryView.from_dlpack(producer, given)
    assert producer.streams == [1, 1, 1, -1, int(stream.handle), int(stream.handle)]
    with pytest.raises(BufferError, match="ambiguous"):
        StridedMemoryView.from_dlpack(producer)


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(0,), (3, 0), (), (2, 3)])
def test_the_cuda_array_interface(stream, device, shape):
    buffer = device.allocate(4 * int(np.prod(shape)), stream=stream)
    fields = {"shape": shape, "typestr": "<i4", "data": (buffer.handle, True)}
    view = StridedMemoryView(interface_of("__cuda_array_interface__", **fields), stream)
    assert (view.ptr, view.shape, view.dtype, view.readonly) == (buffer.handle, shape, "i4", True)
    assert (view.device_id, view.__dlpack_device__()) == (0, (2, 0))


@pytest.mark.gpu
def test_a_view_of_a_buffer_is_checked_and_copies(stream):
    buffer = upload(np.zeros(24, "f4"), stream)
    with pytest.raises(ValueError, match="too small"):
        StridedMemoryView.from_buffer(buffer, (25,), dtype="f4")
    with pytest.raises(ValueError, match="too small"):
        StridedMemoryView.from_buffer(buffer, (2,), (-1,), itemsize=4)
    view = StridedMemoryView.from_buffer(buffer, (2, 3, 4), dtype="f4")
    view.copy_from(StridedMemoryView(BASE), stream)
    assert np.array_equal(download(buffer, "f4", stream), BASE.ravel())
    buffer.close()
    back = np.empty_like(BASE)
    view.copy_to(StridedMemoryView(back), stream)
    assert np.array_equal(back, BASE)
