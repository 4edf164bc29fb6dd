import copy
import ctypes
import gc
import pickle
import weakref

import numpy as np
import pytest

from cuda.core import (
    LEGACY_DEFAULT_STREAM,
    Buffer,
    LegacyPinnedMemoryResource,
    MemoryResource,
    Stream,
)
from cuda.core.utils import StridedMemoryView
from support import download, upload

gpu = pytest.mark.gpu


class HostResource(MemoryResource):
    """An allocator written in Python, which needs no driver."""

    is_device_accessible, is_host_accessible, device_id = False, True, -1

    def __init__(self):
        self.live, self.freed = {}, []

    def allocate(self, size, *, stream=None):
        block = ctypes.create_string_buffer(size)
        self.live[ctypes.addressof(block)] = block
        return Buffer.from_handle(ctypes.addressof(block), size, mr=self, stream=stream)

    def deallocate(self, ptr, size, *, stream):
        self.live.pop(ptr, None)
        self.freed.append((ptr, size, stream))


@pytest.mark.parametrize("release", [Buffer.close, Buffer.__exit__, lambda buffer: None])
def test_a_python_resource_frees_its_buffer_once(release):
    resource = HostResource()
    buffer = resource.allocate(24)
    address = buffer.handle
    assert (buffer.size, buffer.device_id, buffer.memory_resource) == (24, -1, resource)
    assert buffer.is_host_accessible
    assert not (buffer.is_device_accessible or buffer.is_managed or buffer.is_mapped)
    release(buffer)
    release(buffer)
    del buffer
    ((ptr, size, stream),) = resource.freed
    assert (ptr, size, type(stream)) == (address, 24, Stream)


def test_a_null_buffer_goes_back_to_its_resource():
    resource = HostResource()
    buffer = Buffer.from_handle(0, 0, mr=resource)
    assert (buffer.handle, buffer.size, buffer.is_closed) == (0, 0, False)
    buffer.close()
    assert [call[:2] for call in resource.freed] == [(0, 0)]


def test_the_base_resource_names_what_a_subclass_lacks():
    with pytest.raises(TypeError, match="must implement allocate"):
        MemoryResource().allocate(1, stream=None)
    with pytest.raises(TypeError, match="must implement device_id"):
        _ = MemoryResource().device_id


def test_the_owner_lives_until_close():
    array = np.zeros(4)
    watch = weakref.ref(array)
    buffer = Buffer.from_handle(array.ctypes.data, array.nbytes, owner=array)
    del array
    assert buffer.owner is watch() is not None
    buffer.close()
    assert watch() is None


def test_a_cycle_through_the_owner_is_collected():
    resource = HostResource()
    resource.buffer = Buffer.from_handle(8, 8, owner=resource)
    watch = weakref.ref(resource)
    del resource
    gc.collect()
    assert watch() is None


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"size": -1}, ValueError),
        ({"size": -1}, OverflowError),
        ({"size": 2**64}, OverflowError),
        ({"size": 1.5}, TypeError),
        ({"ptr": "8"}, TypeError),
        ({"ptr": -8}, ValueError),
        ({"mr": object()}, TypeError),
        ({"mr": HostResource(), "owner": 1}, ValueError),
        ({"stream": LEGACY_DEFAULT_STREAM}, ValueError),
    ],
)
def test_from_handle_refuses(arguments, error):
    with pytest.raises(error):
        Buffer.from_handle(**{"ptr": 8, "size": 8, **arguments})


def test_buffers_are_equal_by_address_and_size():
    assert Buffer.from_handle(8, 4) == Buffer.from_handle(8, 4) != Buffer.from_handle(8, 2)
    assert len({Buffer.from_handle(8, 4), Buffer.from_handle(8, 4)}) == 1


def test_dlpack_shares_the_memory_and_outlives_close():
    resource = HostResource()
    buffer = resource.allocate(4)
    ctypes.memmove(buffer.handle, b"\1\2\3\4", 4)
    array = np.from_dlpack(buffer)
    assert (array.dtype, array.ctypes.data) == (np.int8, buffer.handle)
    buffer.close()
    assert array.tolist() == [1, 2, 3, 4] and not resource.freed
    del array
    assert len(resource.freed) == 1


@pytest.mark.parametrize("duplicate", [pickle.dumps, copy.copy])
@pytest.mark.parametrize("resource", [None, HostResource()])
def test_an_address_never_reaches_a_pickle(duplicate, resource):
    with pytest.raises(RuntimeError, match="not IPC-enabled"):
        duplicate(Buffer.from_handle(8, 8, mr=resource))


@pytest.mark.parametrize("made_by_new", [False, True])
@pytest.mark.parametrize(
    "use",
    [
        lambda buffer: buffer.fill(0, stream=LEGACY_DEFAULT_STREAM),
        lambda buffer: buffer.copy_to(stream=LEGACY_DEFAULT_STREAM),
        lambda buffer: buffer.__dlpack__(),
        lambda buffer: buffer.ipc_descriptor,
        lambda buffer: buffer.device_id,
        lambda buffer: StridedMemoryView.from_buffer(buffer, (0,), itemsize=1),
    ],
)
def test_a_closed_buffer_refuses_work(use, made_by_new):
    buffer = Buffer.__new__(Buffer)
    if not made_by_new:
        buffer = HostResource().allocate(8)
        buffer.close()
    assert (buffer.is_closed, buffer.handle, buffer.size) == (True, 0, 0)
    with pytest.raises(RuntimeError, match="closed"):
        use(buffer)


@gpu
def test_copies_between_arrays_and_buffers(device, stream):
    values = np.arange(1000, dtype=np.int32)
    first = upload(values, stream)
    second = first.copy_to(stream=stream)
    third = device.allocate(first.size, stream=stream)
    assert second.copy_to(third, stream=stream) is third
    assert second.memory_resource is first.memory_resource and second != first
    np.testing.assert_array_equal(download(third, np.int32, stream), values)


@gpu
@pytest.mark.parametrize(
    ("other", "error", "words"),
    [
        (np.zeros(9, np.uint8), ValueError, "mismatch"),
        (np.zeros(16, np.uint8)[::2], ValueError, "contiguous"),
        (bytes(8), ValueError, "read-only"),
        (np.zeros(1, object), TypeError, "objects"),
        ([0] * 8, TypeError, "list"),
    ],
)
def test_copy_refuses(device, stream, other, error, words):
    with pytest.raises(error, match=words):
        device.allocate(8, stream=stream).copy_to(other, stream=stream)


@gpu
@pytest.mark.parametrize("value", [0, 255, b"\7", b"ab", np.float32(1.5), np.int16(-2)])
def test_fill(device, stream, value):
    pattern = bytes([value]) if type(value) is int else bytes(memoryview(value))
    buffer = upload(np.full(64, 9, np.uint8), stream)
    buffer.fill(value, stream=stream)
    assert download(buffer, np.uint8, stream).tobytes() == pattern * (64 // len(pattern))


@gpu
@pytest.mark.parametrize(
    ("value", "error"),
    [
        (256, OverflowError),
        (-1, OverflowError),
        (1.0, TypeError),
        (b"abc", ValueError),
        (b"abcd", ValueError),
        (np.int64(1), ValueError),
    ],
)
def test_fill_refuses(device, stream, value, error):
    with pytest.raises(error):
        device.allocate(6, stream=stream).fill(value, stream=stream)


@gpu
def test_an_empty_buffer_works(device, stream):
    buffer = device.allocate(0, stream=stream)
    buffer.fill(1, stream=stream)
    assert buffer.copy_to(stream=stream).size == buffer.size == 0


@gpu
def test_a_raw_address_is_located_by_the_driver(device, stream):
    memories = {
        (0, True, False): device.allocate(8, stream=stream),
        (0, True, True): LegacyPinnedMemoryResource().allocate(8),
        (-1, False, True): HostResource().allocate(8),
    }
    for expected, memory in memories.items():
        raw = Buffer.from_handle(memory.handle, 8, owner=memory)
        assert (raw.device_id, raw.is_device_accessible, raw.is_host_accessible) == expected
        assert not raw.is_managed and not memory.is_managed


@gpu
def test_a_python_resource_is_told_the_latest_stream(device, stream):
    resource, other = HostResource(), device.create_stream()
    resource.allocate(8, stream=stream).close()
    resource.allocate(8, stream=stream).close(other)
    resource.allocate(8, stream=stream).set_deallocation_stream(other)
    assert [call[2] for call in resource.freed] == [stream, other, other]


@gpu
def test_dlpack_of_device_memory(device, stream):
    buffer = device.allocate(12, stream=stream)
    view = StridedMemoryView.from_dlpack(buffer, stream)
    assert buffer.__dlpack_device__() == (2, 0)
    assert (view.ptr, view.shape, view.dtype) == (buffer.handle, (12,), np.int8)


@gpu
def test_legacy_pinned_memory(device, stream):
    buffer = LegacyPinnedMemoryResource().allocate(256)
    assert (buffer.device_id, buffer.__dlpack_device__()) == (-1, (3, 0))
    buffer.copy_from(upload(np.arange(64, dtype=np.int32), stream), stream=stream)
    stream.sync()
    np.testing.assert_array_equal(np.from_dlpack(buffer).view(np.int32), np.arange(64))
    assert LegacyPinnedMemoryResource().allocate(0).size == 0
