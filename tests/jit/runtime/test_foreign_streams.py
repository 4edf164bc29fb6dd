"""Streams that belong to another library, or to another thread."""

import gc
import threading

import numpy as np
import pytest

from cuda.core import PER_THREAD_DEFAULT_STREAM, Device, Stream, launch
from cuda.core import jit as cuda
from cuda.core.utils import StridedMemoryView
from support import ONE_THREAD, download, fake_driver, in_child, kernel_from
from support.fake_driver import on_fake_driver
from support.foreign import Interface, RawStream
from support.kernels import SLOW_FILL
from support.late import (
    LONG,
    add_late,
    apart,
    full,
    full_in,
    keep_busy,
    library,
    on_another_thread,
    side_stream,
)

gpu = pytest.mark.gpu
OWN = PER_THREAD_DEFAULT_STREAM


def on_a_live_thread(work):
    """Like `on_another_thread`, but the thread lasts until the event that this returns is set."""
    queued, finish = threading.Event(), threading.Event()

    def run():
        work()
        queued.set()
        finish.wait(30)

    threading.Thread(target=run).start()
    queued.wait(30)
    return finish


@gpu
@pytest.mark.parametrize("run", [on_a_live_thread, on_another_thread])
@pytest.mark.parametrize("reader", [lambda: OWN, apart])
def test_work_on_another_threads_default_stream_is_waited_for(device, run, reader):
    x, out = full(1, OWN), full(0, OWN)
    finish = run(lambda: add_late[1, 1, OWN](x, x, 1, LONG))
    add_late[1, 1, (stream := reader())](out, x, 0, 0)
    assert not stream.record().is_done
    assert out.copy_to_host(stream=OWN)[0] == 2
    if finish:
        finish.set()


@gpu
def test_a_buffer_is_freed_after_the_default_stream_of_the_thread_that_made_it(device):
    fill = kernel_from(SLOW_FILL)
    launch(OWN, ONE_THREAD, fill, None, 0, 0, 0)

    def make():
        launch(OWN, ONE_THREAD, fill, buffer := device.allocate(4, stream=OWN), 1, 1, 100)
        return buffer

    on_another_thread(make)
    other = device.allocate(4, stream=OWN)
    other.fill(0, stream=OWN)
    device.sync()
    assert download(other, "i4", OWN) == 0


def name_by_address(raw):
    return cuda.external_stream(raw.address)


def leave_argument(raw, x):
    add_late[1, 1, raw](x, x, 1, LONG)
    return x


def leave_by_address(raw, x):
    return leave_argument(name_by_address(raw), x)


def leave_bound(raw, _):
    return leave_argument(raw, full(1, name_by_address(raw)))


def leave_interface(raw, x):
    return cuda.as_cuda_array(Interface(leave_argument(raw, x), raw))


def leave_lent(raw, x):
    x.__dlpack__(stream=raw.address)
    # The consumer's own work, of which `x` learns nothing.
    interface = {"shape": (32,), "typestr": "<f4", "data": (x.device_ctypes_pointer, False)}
    leave_argument(raw, cuda.from_cuda_array_interface(interface))
    return x


def leave_in_torch(raw, x):
    torch, zero = library("torch"), full_in("torch", 0)
    with torch.cuda.stream(torch.cuda.ExternalStream(raw.address)):
        add_late[1, 1](x, zero, 2, LONG)
    return x.bind(0), zero


def leave_in_cupy(raw, x):
    cupy, zero = library("cupy"), full_in("cupy", 0)
    with cupy.cuda.ExternalStream(raw.address):
        add_late[1, 1](x, zero, 2, LONG)
    return x, zero


PLAIN = leave_argument, leave_by_address, leave_bound, leave_interface, leave_lent


def outlive(leave):
    """Queue work that makes an array 2, destroy its stream, and return the array."""
    raw = RawStream()
    left = leave(raw, full(1))
    raw.close()
    return left if isinstance(left, tuple) else (left, None)


@gpu
@in_child(MALLOC_PERTURB_=165)
def test_work_on_a_destroyed_stream_is_waited_for():
    Device(0).set_current()
    for leave in PLAIN:
        (x, _), out = outlive(leave), full(0, stream := apart())
        add_late[1, 1, stream](out, x, 0, 0)
        assert (out[0], outlive(leave)[0].copy_to_host()[0]) == (2, 2), leave


@gpu
@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_a_stream_that_a_library_wrapped_can_be_destroyed(name):
    library(name)
    wrapped_stream_is_destroyed(name=name)


@in_child(MALLOC_PERTURB_=165)
def wrapped_stream_is_destroyed(name):
    Device(0).set_current()
    x, _ = outlive({"torch": leave_in_torch, "cupy": leave_in_cupy}[name])
    assert x[0] == 2


@on_fake_driver
def test_a_destroyed_stream_is_never_named_to_the_driver():
    """The fake driver aborts if it is."""
    (device := Device(0)).set_current()
    for leave in PLAIN:
        x, _ = outlive(leave)
        add_late[1, 1, apart()](x, x, 0, 0)
        x[0] = x[1]
        x[::2].copy_to_host(), x.reshape(4, 8).T, x.__cuda_array_interface__, x.__dlpack__()
        outlive(leave)
    raw = RawStream()
    buffers = [device.allocate(8, stream=s) for s in (raw, Stream.from_handle(raw.address))]
    raw.close()
    buffers[0].__dlpack__(stream=1)
    del x, buffers
    for _ in range(2):  # A lent view lets go of the lent array under it at the first.
        device.sync()
    assert "memory" not in fake_driver.live()


@gpu
def test_a_cupy_stream_in_an_interface_is_kept_alive():
    cupy = library("cupy")
    with side_stream("cupy"):
        x = cuda.from_cuda_array_interface((owner := full_in("cupy", 1)).__cuda_array_interface__)
    gc.collect()
    others = [cupy.cuda.Stream() for _ in range(4)]
    add_late[1, 1](x, x, 1, 0)
    assert (x[0], owner.tolist()[0], len(others)) == (2, 2, 4)


@gpu
def test_external_streams_that_do_not_conflict_do_not_wait(device):
    slow, quick, (x, y) = RawStream(), RawStream(), (full(0), full(0))
    add_late[1, 1, slow](x, x, 1, LONG)
    for _ in range(2):
        add_late[1, 1, name_by_address(quick)](y, y, 1, 0)
    host = y.copy_to_host(stream=(stream := apart()))
    stream.sync()
    assert host[0] == 2
    assert not device.create_stream(slow).record().is_done
    slow.close(), quick.close()


@gpu
def test_a_read_of_one_part_does_not_vouch_for_another():
    x, out, reader = full(0), full(0), apart()
    add_late[1, 1, reader](out, x[:1], 0, 0)
    add_late[1, 1, apart()](x[:1], x[:1], 5, LONG)
    add_late[1, 1, reader](out, x[16:], 0, 0)
    add_late[1, 1, reader](out, x[:1], 0, 0)
    assert out[0] == 5


@gpu
def test_work_from_before_a_capture_is_waited_for_during_it():
    x, out, stream, other = full(0), full(0), apart(), apart()
    add_late[1, 1, other](out, out, 0, 0)
    add_late[1, 1, stream](x, x, 5, LONG)
    builder = stream.create_graph_builder().begin_building()
    add_late[1, 1, other](out, x, 0, 0)
    builder.end_building()
    assert out[0] == 5


@gpu
@pytest.mark.parametrize("name", ["torch", "cupy"])
@pytest.mark.parametrize("given", [False, True], ids=["no stream", "a stream"])
def test_a_global_of_a_library_is_ordered_as_an_argument_is(name, given):
    table, out = full_in(name, 0), full(0)

    @cuda.jit
    def read(out, naps):
        before = table[0]
        for _ in range(naps):
            cuda.nanosleep(500_000)
        out[0] = before + table[0]

    read[1, 1](out, 0)
    cuda.synchronize()
    with side_stream(name) as side:
        keep_busy(side)
        table[:] += 5
        read[1, 1, apart() if given else 0](out, LONG)
        table[:] += 100
    assert out[0] == 10


WRAPPERS = {
    "bare": lambda array: array,
    "view": lambda array: StridedMemoryView(array, -1),
    "device array": cuda.as_cuda_array,
}


@gpu
@pytest.mark.parametrize("name", ["torch", "cupy"])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_producers_later_work_waits_for_launch(stream, name, wrapper):
    fill, one = kernel_from(SLOW_FILL), int(np.float32(1).view("i4"))
    launch(stream, ONE_THREAD, fill, None, 0, 0, 0)
    with side_stream(name):
        x = full_in(name, 0)
        launch(stream, ONE_THREAD, fill, WRAPPERS[wrapper](x), 1, one, 100)
        assert not stream.record().is_done
        assert (x + 0).tolist()[0] == 1


@gpu
def test_a_copy_between_views_takes_its_turn_on_both_libraries_streams(stream):
    with side_stream("torch") as theirs, side_stream("cupy"):
        source, target = full_in("torch", 0), full_in("cupy", 0)
        views = StridedMemoryView(source, -1), StridedMemoryView(target, -1)
        keep_busy(theirs)
        source += 5
        views[0].copy_to(views[1], stream)
        source += 100
        assert (target + 0).tolist()[0] == 5


@gpu
def test_launch_captures_a_tensor_of_the_default_stream_on_a_blocking_one(device):
    fill, stream, x = kernel_from(SLOW_FILL), cuda.stream(), full_in("torch", 1)
    builder = stream.create_graph_builder().begin_building()
    launch(builder, ONE_THREAD, fill, x, 1, 0, 0)
    builder.end_building().complete().launch(stream)
    assert x.tolist()[:2] == [0, 1]
