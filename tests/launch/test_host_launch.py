import ctypes
import gc
import struct
import sys
import threading
import weakref

import numpy as np
import pytest

from cuda.core import (
    HOST_COPY_FN,
    LegacyPinnedMemoryResource,
    host_launch,
    launch,
    pack_host_copy_args,
)
from support import ONE_THREAD, kernel_from
from support.kernels import SLOW_FILL

HOST_FN = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def test_packing_a_copy():
    dst, src = np.zeros(4, "u1"), np.arange(4, dtype="u1")
    packed = pack_host_copy_args(dst, src, 3)
    assert struct.unpack("@PPN", packed) == (dst.ctypes.data, src.ctypes.data, 3)
    HOST_COPY_FN(packed)
    assert dst.tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize(
    ("args", "error"),
    [
        ((bytearray(2), b"abcd", 3), ValueError),
        ((b"abcd", b"efgh", 1), ValueError),
        ((0, 64, 1), ValueError),
        ((64, 66, 4), ValueError),
        ((-1, 64, 1), OverflowError),
        ((64, 128, -1), OverflowError),
        ((True, 64, 1), TypeError),
        ((np.uint64(64), 128, 1), TypeError),
        ((ctypes.c_void_p(64), 128, 1), TypeError),
        (("text", 128, 1), TypeError),
    ],
)
def test_a_bad_copy_is_refused(args, error):
    with pytest.raises(error):
        pack_host_copy_args(*args)


@pytest.mark.gpu
def test_functions_run_in_stream_order_and_are_then_dropped(stream):
    value = np.from_dlpack(LegacyPinnedMemoryResource().allocate(4)).view("i4")
    copy, seen = np.zeros(1, "i4"), []

    def look():
        seen.append((int(copy[0]), threading.current_thread() is threading.main_thread()))

    launch(stream, ONE_THREAD, kernel_from(SLOW_FILL), value, 1, 7, 50)
    host_launch(stream, HOST_COPY_FN, user_data=pack_host_copy_args(copy, value, 4))
    host_launch(stream, look)
    host_launch(
        stream, HOST_FN(lambda data: seen.append(ctypes.string_at(data, 2))), user_data=b"hi"
    )
    host_launch(stream, HOST_FN(seen.append), user_data=1234)
    alive = weakref.ref(look)
    del look
    gc.collect()
    stream.sync()
    assert seen == [(7, False), b"hi", 1234]
    assert alive() is None


@pytest.mark.gpu
def test_an_exception_is_reported_and_the_stream_goes_on(stream, monkeypatch):
    seen = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: seen.append(report.exc_type))
    host_launch(stream, lambda: 1 / 0)
    host_launch(stream, lambda: seen.append("next"))
    stream.sync()
    assert seen == [ZeroDivisionError, "next"]


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("fn", "user_data", "error"),
    [
        (7, None, TypeError),
        (print, b"x", ValueError),
        (ctypes.CFUNCTYPE(ctypes.c_int)(int), None, TypeError),
        (HOST_FN(), None, TypeError),
        (HOST_COPY_FN, None, ValueError),
        (HOST_COPY_FN, b"short", ValueError),
    ],
    ids=["number", "data", "prototype", "null", "no record", "short record"],
)
def test_bad_functions(stream, fn, user_data, error):
    with pytest.raises(error):
        host_launch(stream, fn, user_data=user_data)
