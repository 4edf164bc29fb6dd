"""The GPU's handler on the fake driver, which shows each call that it makes, on a second device."""

import ctypes
import importlib.util
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from cuda.core import Device
from cuda.core import jit as cuda
from cuda.core.jit._frameworks import xla, xla_launches
from cuda.core.jit._frameworks.xla_launches import Buffer, Call
from cuda.core.utils import driver
from support import build_library, fake_driver
from support.fake_driver import on_fake_driver

JAXLIB = importlib.util.find_spec("jaxlib")
pytestmark = pytest.mark.skipif(JAXLIB is None, reason="needs jaxlib's header")


@cuda.jit
def halve(x, out):
    if x[0] < 0:
        raise ValueError("negative")
    out[0] = x[0] / 2


def caller():
    include = Path(JAXLIB.submodule_search_locations[0], "include")
    source = Path(__file__).with_name("xla_frame.cpp")
    call = ctypes.CDLL(build_library("xla_frame.so", source, flags=[f"-I{include}"])).call
    pointer = ctypes.c_void_p
    call.argtypes = pointer, ctypes.c_char_p, pointer, pointer, pointer, ctypes.c_int64
    call.restype = ctypes.c_char_p
    signature = ctypes.PYFUNCTYPE(pointer, ctypes.py_object, pointer)
    unwrap = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
    handler = unwrap(xla.handlers(xla_launches.run)["CUDA"], None)
    return lambda name, *rest: call(handler, name.encode(), *rest)


@on_fake_driver
def test_a_launch_on_xlas_stream_from_a_thread_with_no_context():
    cuda.config.target = "cuda"
    with Device(1):
        stream = int(driver.cuStreamCreateWithPriority(1, 0))
        x, out = (int(driver.cuMemAlloc(400)) for _ in range(2))
    template = tuple(Buffer(is_result, 0, np.dtype("f4"), 1) for is_result in (False, True))
    name, call = xla_launches.register(0, Call(halve[3, 32], template)), caller()

    with ThreadPoolExecutor(1) as pool:

        def run(name=name):
            return pool.submit(call, name, stream, x, out, 100).result()

        assert run() is None
        fake_driver.take_calls()
        launch = pool.submit(fake_driver.launch_made_by, call, name, stream, x, out, 100).result()
        assert (launch.grid, launch.block) == ((3, 1, 1), (32, 1, 1))
        assert {struct.pack("Q", x), struct.pack("Q", out)} <= set(launch.parameters)
        calls = fake_driver.take_calls()
        assert [c for c in calls if any(w in c for w in ("Sync", "Mem", "Wait", "Create"))] == []
        assert pool.submit(fake_driver.unrestored).result() == []
        assert b"has made no jax_call named other" in run("other")

        def raise_as_the_kernel_would(launch_number):
            tag = next(iter(halve.overloads.values()))._error_tag
            xla_launches._lanes[1, stream].record.words[:4] = 1, 1, tag, launch_number

        raise_as_the_kernel_would(1)
        assert b"ValueError: negative" in run()
        assert run() is None
        raise_as_the_kernel_would(2)
        with pytest.raises(ValueError, match="negative"):
            cuda.synchronize()
