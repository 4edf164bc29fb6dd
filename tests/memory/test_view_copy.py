"""Copies between views: each must change exactly the bytes that NumPy's assignment changes."""

import numpy as np
import pytest

from cuda.core import Buffer, DeviceMemoryResource, LegacyPinnedMemoryResource
from cuda.core._utils.bindings import cu
from cuda.core.utils import StridedMemoryView
from support import download, upload

gpu = pytest.mark.gpu
SHAPE = (6, 8, 10)
# How the destination, then the source, is cut from an array of SHAPE.
CUTS = {
    "whole": (lambda a: a, lambda a: a),
    "both transposed": (lambda a: a.T, lambda a: a.T),
    "transpose": (lambda a: a.reshape(10, 8, 6), lambda a: a.T),
    "gather": (lambda a: a.ravel()[:60].reshape(3, 4, 5), lambda a: a[::2, ::2, 1::2]),
    "scatter": (lambda a: a[1::2, 2:6, ::2], lambda a: a.ravel()[:60].reshape(3, 4, 5)),
    "reverse": (lambda a: a[::-1, :, 1:9], lambda a: a[:, ::-1, :8]),
    "shift": (lambda a: a[1:], lambda a: a[:-1]),
    "broadcast": (lambda a: a[:, 1:], lambda a: np.broadcast_to(a[0, 0], (6, 7, 10))),
    "scalar": (lambda a: a[1, 2, 3, ...], lambda a: a[3, 2, 1, ...]),
    "empty": (lambda a: a[:0], lambda a: a[2:2]),
}


class Memory:
    """Random elements in one kind of memory, and a NumPy twin of them."""

    def __init__(self, kind, dtype, seed, stream):
        size = np.prod(SHAPE) * np.dtype(dtype).itemsize
        content = np.random.default_rng(seed).integers(0, 256, size, np.uint8)
        self.twin, self.stream = content.view(dtype).reshape(SHAPE), stream
        self.array = self.twin.copy() if kind == "host" else None
        if kind == "device":
            self.buffer = upload(content, stream)
        elif kind == "pinned":
            self.buffer = LegacyPinnedMemoryResource().allocate(size)
            self.buffer.copy_from(content, stream=stream)

    def view(self, cut):
        if self.array is not None:
            return StridedMemoryView.from_array_interface(cut(self.array))
        part, size = cut(self.twin), self.twin.itemsize
        whole = StridedMemoryView.from_buffer(self.buffer, (self.twin.size,), dtype=self.twin.dtype)
        start = (part.ctypes.data - self.twin.ctypes.data) // size
        steps = (1, *(step // size for step in part.strides))
        return whole.view(type(whole._layout)((start + 1, *part.shape), steps, size)[start])

    def content(self):
        if self.array is not None:
            return self.array.tobytes()
        return download(self.buffer, np.uint8, self.stream).tobytes()


def check(target, source, name, **keywords):
    to, of = CUTS[name]
    target.view(to).copy_from(source.view(of), target.stream, **keywords)
    to(target.twin)[...] = of(source.twin).copy()
    assert target.content() == target.twin.tobytes()


@pytest.mark.parametrize("name", CUTS)
@pytest.mark.parametrize("dtype", ["i4", "V3"])
def test_between_host_arrays(name, dtype):
    memory = Memory("host", dtype, 0, None)
    check(memory, Memory("host", dtype, 1, None), name)
    check(memory, memory, name)


@gpu
@pytest.mark.parametrize("name", CUTS)
@pytest.mark.parametrize("source", ["device", "pinned", "host", "itself"])
@pytest.mark.parametrize("target", ["device", "pinned", "host"])
def test_between_kinds_of_memory(stream, target, source, name):
    memory = Memory(target, "i4", 0, stream)
    check(memory, memory if source == "itself" else Memory(source, "i4", 1, stream), name)


@gpu
@pytest.mark.parametrize("name", ["transpose", "reverse"])
@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "V16", "V3"])
def test_each_size_of_element(stream, dtype, name):
    check(Memory("device", dtype, 0, stream), Memory("device", dtype, 1, stream), name)


@gpu
def test_more_elements_than_threads(device, stream):
    values = np.random.default_rng(0).integers(0, 256, (4100, 4200), np.uint8)
    source = StridedMemoryView.from_buffer(
        upload(values, stream), (4200, 4100), (1, 4200), dtype="u1"
    )
    result = np.empty((4200, 4100), np.uint8)
    stream.sync()
    source.copy_to(StridedMemoryView(result, -1))
    assert np.array_equal(result, values.T)


@gpu
def test_more_elements_than_32_bits_can_count(device, stream):
    shape, pool = (2**32 // 3 + 2, 3), DeviceMemoryResource(device, {})
    if cu.cuMemGetInfo()[0] < 5 << 30:
        pytest.skip("needs 5 GiB of device memory")
    row = upload(np.array([1, 2, 3], np.uint8), stream)
    buffer = pool.allocate(shape[0] * 3, stream=stream)
    source = StridedMemoryView.from_buffer(row, shape, (0, 1), dtype="u1")
    StridedMemoryView.from_buffer(buffer, shape, dtype="u1").copy_from(source, stream)
    tail = Buffer.from_handle(buffer.handle + buffer.size - 6, 6)
    assert download(tail, np.uint8, stream).tolist() == [1, 2, 3] * 2


@gpu
def test_temporary_memory_comes_from_the_allocator(device, stream):
    pool = DeviceMemoryResource(device, {"max_size": 1 << 25})
    target, source = Memory("device", "i4", 0, stream), Memory("host", "i4", 1, stream)
    check(target, source, "scatter", allocator=pool)
    assert (pool.attributes.used_mem_high, pool.attributes.used_mem_current) == (240, 0)


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (np.zeros((3, 2), "i4"), "shape"),
        (np.zeros((2, 3), "f4"), "float32"),
        (np.broadcast_to(np.int32(0), (2, 3)), "read-only"),
        (np.lib.stride_tricks.as_strided(np.zeros(4, "i4"), (2, 3), (4, 4)), "share memory"),
    ],
)
def test_refusals_write_nothing(target, words):
    source = StridedMemoryView.from_array_interface(np.ones((2, 3), "i4"))
    with pytest.raises(ValueError, match=words):
        source.copy_to(StridedMemoryView.from_array_interface(target))
    assert not target.any()
