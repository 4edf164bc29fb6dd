"""Kernels that act late, so that a missing wait gives a wrong value."""

import contextlib
import threading

import numpy as np
import pytest

from cuda.core import Device
from cuda.core import jit as cuda

LONG = 200  # Naps, of half a millisecond give or take.


@cuda.jit("void(f4[::1], f4[::1], f4, i8)")
def add_late(out, x, value, naps):
    for _ in range(naps):
        cuda.nanosleep(500_000)
    out[0] = x[0] + value


def full(value, stream=0, size=32):
    """Return an array, after loading the kernel: a first launch waits for the device."""
    array = cuda.to_device(np.full(size, value, "f4"), stream)
    add_late[1, 1, stream](array, array, 0, 0)
    return array


def apart():
    """Return a stream that the legacy one does not order."""
    return Device(0).create_stream()


def keep_busy(stream):
    scratch = cuda.device_array(1, "f4", stream=stream)
    add_late[1, 1, stream](scratch, scratch, 0, LONG)


def library(name):
    return pytest.importorskip(name)


@contextlib.contextmanager
def side_stream(name):
    """Make a new stream current in PyTorch or CuPy, and give it."""
    module = library(name)
    if name == "torch":
        with module.cuda.stream(stream := module.cuda.Stream()):
            yield stream
    else:
        with module.cuda.Stream(non_blocking=True) as stream:
            yield stream


def full_in(name, value):
    """Return an array of PyTorch or CuPy, after loading the kernels that the tests use."""
    module = library(name)
    where = {"device": "cuda"} if name == "torch" else {}
    array = module.full((32,), value, dtype=module.float32, **where)
    array += 0
    (array + 0).tolist()
    return array


def on_another_thread(work):
    """Return what `work` gives on a thread that then ends."""
    results = []

    def run():
        Device(0).set_current()
        results.append(work())

    (thread := threading.Thread(target=run)).start()
    thread.join()
    return results.pop()
