"""copy_strided must change exactly the bytes that NumPy's assignment changes."""

import ctypes
from types import SimpleNamespace

import numpy as np
import pytest

from cuda.core import Device, _strided_copy
from cuda.core.utils import copy_strided
from support import download, fake_driver, upload
from support.fake_driver import on_fake_driver

SHAPE = (4, 6, 8)
CUTS = {
    "whole": (lambda a: a, lambda a: a),
    "transpose": (lambda a: a.reshape(8, 6, 4), lambda a: a.T),
    "gaps": (lambda a: a[::-2, 1:4], lambda a: a[1:3, ::-2, ::-1]),
    "rows": (lambda a: a[::2], lambda a: a[1::2]),
    "fill": (lambda a: a[:, 1:], lambda a: np.broadcast_to(a[0, 0, 1:2], (4, 5, 8))),
    "scalar": (lambda a: a[1, 2, 3, ...], lambda a: a[3, 2, 1, ...]),
    "empty": (lambda a: a[:0], lambda a: a[2:2]),
}
each_cut = pytest.mark.parametrize("cut", CUTS)
each_dtype = pytest.mark.parametrize("dtype", ["u1", "V3", "i4", "V16", "V24"])


def random_array(dtype, seed):
    size = np.prod(SHAPE) * np.dtype(dtype).itemsize
    return np.random.default_rng(seed).integers(0, 256, size, np.uint8).view(dtype).reshape(SHAPE)


def copy(cut, target, target_address, source, source_address, stream):
    """Copy between the memory at two addresses, and return what the first should then hold."""
    to, of = CUTS[cut][0](target), CUTS[cut][1](source)
    dst = target_address + to.ctypes.data - target.ctypes.data
    src = source_address + of.ctypes.data - source.ctypes.data
    expected = target.copy()
    CUTS[cut][0](expected)[...] = of
    copy_strided(dst, to.strides, src, of.strides, to.shape, to.itemsize, stream=stream)
    return expected.tobytes()


@pytest.mark.gpu
@each_cut
@each_dtype
def test_on_the_device(stream, cut, dtype):
    target, source = random_array(dtype, 0), random_array(dtype, 1)
    dst, src = (upload(array.view("u1"), stream) for array in (target, source))
    expected = copy(cut, target, int(dst.handle), source, int(src.handle), stream)
    assert download(dst, np.uint8, stream).tobytes() == expected


def launch_on_the_host(stream, config, word, dst, src, count, axes):
    extents, dst_steps, src_steps = np.array(axes).reshape(3, -1)
    assert count == extents.prod()
    for at in np.ndindex(*extents):
        to, of = dst + int(dst_steps @ at), src + int(src_steps @ at)
        assert to % word == of % word == 0
        ctypes.memmove(to, of, word)


@each_cut
@each_dtype
def test_the_words_that_the_kernel_is_told_to_move(monkeypatch, cut, dtype):
    monkeypatch.setattr(_strided_copy, "launch", launch_on_the_host)
    monkeypatch.setattr(_strided_copy, "_kernel", lambda device, word, rank, is_large: word)
    monkeypatch.setattr(_strided_copy, "stream_handle", lambda stream: stream)
    monkeypatch.setattr(_strided_copy, "stream_context", lambda stream: stream)
    target, source = random_array(dtype, 0), random_array(dtype, 1)
    stream = SimpleNamespace(device=0)
    expected = copy(cut, target, target.ctypes.data, source, source.ctypes.data, stream)
    assert target.tobytes() == expected


@on_fake_driver
def test_the_kernel_is_built_for_the_device_of_the_stream():
    streams = [Device(n).create_stream() for n in (0, 1)]
    Device(0).set_current()
    fake_driver.take_calls()
    for stream in streams:
        for size in 1, 2, 4, 8, 16:
            copy_strided(4096, (2 * size,), 8192, (size,), (3,), size, stream=stream)
    copy_strided(2**40, (2,), 2**41, (1,), (2**32,), 1, stream=streams[0])
    assert fake_driver.take_calls().count("cuLaunchKernelEx") == 11


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((64, (4,), 128, (4, 4), (2,), 4), ValueError, "differ in length"),
        ((64, (4,), 128, (4,), (-2,), 4), ValueError, "negative"),
        ((64, (4,), "128", (4,), (2,), 4), TypeError, "src"),
    ],
)
def test_misuse_is_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        copy_strided(*arguments, stream=None)
