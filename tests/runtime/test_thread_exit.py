"""A thread ends while its per-thread stream is busy, in a process that has done nothing else."""

import ctypes
import faulthandler
import threading

import pytest

from cuda.core import PER_THREAD_DEFAULT_STREAM as OWN
from cuda.core import Device, GraphMemoryResource, Stream, launch
from cuda.core import jit as cuda
from support import ONE_THREAD, download, fake_driver, in_child, kernel_from
from support.fake_driver import on_fake_driver
from support.kernels import SLOW_FILL
from support.late import LONG, add_late, library


def primary_context():
    (device := Device(0)).set_current()
    return device.context


def another_librarys_context():
    Device(0)
    assert ctypes.CDLL("libcuda.so.1").cuCtxCreate_v2(ctypes.byref(ctypes.c_void_p()), 0, 0) == 0
    return OWN.context


def fill_a_buffer(fill):
    launch(OWN, ONE_THREAD, fill, buffer := Device().allocate(4, stream=OWN), 1, 7, 100)
    return lambda: download(buffer, "i4", OWN)[0]


def fill_an_array(_):
    array = cuda.device_array(1, "f4", stream=OWN)
    array[:] = 0
    add_late[1, 1, OWN](array, array, 7, LONG)
    return lambda: array[0]


def run_a_graph_that_allocates(fill):
    out = Device().allocate(4, stream=(side := Device().create_stream()))
    side.sync()
    builder = Device().create_graph_builder().begin_building()
    with GraphMemoryResource(0).allocate(4, stream=builder) as scratch:
        launch(builder, ONE_THREAD, fill, scratch, 1, 7, 100)
        scratch.copy_to(out, stream=builder)
    builder.end_building().complete().launch(OWN)
    return lambda: download(out, "i4", OWN)[0]


@pytest.mark.gpu
@pytest.mark.parametrize("work", ["fill_a_buffer", "fill_an_array", "run_a_graph_that_allocates"])
@pytest.mark.parametrize("context", ["primary_context", "another_librarys_context"])
@in_child
def test_its_work_ends_and_the_process_goes_on(context, work):
    faulthandler.dump_traceback_later(60, exit=True)
    context, fill, readers = globals()[context](), kernel_from(SLOW_FILL), []

    def run():
        Device(0).set_current(context)
        readers.append(globals()[work](fill))

    (thread := threading.Thread(target=run)).start()
    thread.join()
    Device(0).set_current(context)
    Device(0).sync()
    assert readers[0]() == 7


@pytest.mark.gpu
def test_preparing_a_context_spoils_no_capture():
    library("torch")
    first_call_is_in_a_capture()


@in_child
def first_call_is_in_a_capture():
    torch = library("torch")
    x, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x += 1
        Device(0).set_current()
        x += 1
    graph.replay()
    assert x.item() == 2


@on_fake_driver
def test_each_context_is_prepared_once_and_nothing_is_left():
    for ordinal in (0, 1, 0):
        Device(ordinal).set_current()
        assert Stream.from_handle(1).device == Device(ordinal)
    assert fake_driver.take_calls().count("cuLaunchHostFunc") == 2
    assert not fake_driver.live()


@pytest.mark.parametrize("call", ["cuCtxGetId", "cuStreamCreateWithPriority", "cuLaunchHostFunc"])
@on_fake_driver
def test_a_context_that_cannot_be_prepared_still_works(call):
    device = Device(0)
    fake_driver.fail(call, 801)
    device.set_current()
    assert not fake_driver.cancel_failures() and not fake_driver.live()
    assert device.allocate(4, stream=OWN).size == 4
