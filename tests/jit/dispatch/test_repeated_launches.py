"""A launch that is like the last takes a shorter way, and must come to the same."""

import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from cuda.bindings import driver

from cuda.core import Device
from cuda.core import jit as cuda
from support import fake_driver
from support.fake_driver import launch_made_by, on_fake_driver


def add(out, x, n):
    out[cuda.grid(1)] += x[cuda.grid(1)] + n


def launched_once(*signatures):
    kernel, stream = cuda.jit(*signatures)(add) if signatures else cuda.jit(add), cuda.stream()
    out, x = (cuda.to_device(np.zeros(32), stream) for _ in range(2))
    kernel[1, 32, stream](out, x, 1)
    return kernel, stream, out, x


def calls_of(launch, *args):
    fake_driver.take_calls()
    launch(*args)
    return fake_driver.take_calls()


@on_fake_driver
def test_the_driver_is_asked_only_whether_it_captured():
    kernel, stream, out, x = launched_once()
    assert calls_of(kernel[1, 32, stream], out, x, 1) == ["cuLaunchKernelEx", "cuStreamIsCapturing"]


@on_fake_driver
def test_the_driver_gets_what_it_got_at_first():
    _, stream, out, x = launched_once()
    for kernel in cuda.jit(add), cuda.jit("void(f8[:], f8[:], f4)")(add):
        first, again = (launch_made_by(kernel[2, 16, stream, 8], out, x, -3) for _ in range(2))
        assert first == again


@on_fake_driver
def test_large_numbers_and_grids_get_their_own_variant():
    kernel, stream, out, x = launched_once()
    for grid, n in (1, 2**30 + 1), (1, -(2**30) - 1), (2**20 + 1, 1):
        small = launch_made_by(kernel[1, 32, stream], out, x, 1)
        assert launch_made_by(kernel[grid, 32, stream], out, x, n).kernel != small.kernel


@on_fake_driver
def test_its_writes_and_reads_order_other_streams():
    kernel, stream, out, x = launched_once()
    other, view = cuda.stream(), cuda.device_array(64, stream=stream)
    kernel[1, 32, stream](view[:32], x, 1)
    assert view._memory.writes == 1
    assert "cuStreamWaitEvent" in calls_of(kernel[1, 32, other], x, x, 1)
    assert "cuStreamWaitEvent" in calls_of(kernel[1, 32, stream], out, x, 1)


@on_fake_driver
def test_bad_arguments_are_still_refused():
    kernel, stream, out, x = launched_once("void(f8[:], f8[:], i1)")
    with pytest.raises(OverflowError, match="does not fit"):
        kernel[1, 32, stream](out, x, 300)
    with pytest.raises(TypeError, match="read-only"):
        kernel[1, 32, stream](out._view(0, out.shape, out.strides, readonly=True), x, 1)
    with pytest.raises(TypeError, match="argument 1: this device array was never initialised"):
        kernel[1, 32, stream](out, type(x).__new__(type(x)), 1)
    with pytest.raises(ValueError, match="the stream on 1"):
        kernel[1, 32, Device(1).create_stream()](out, x, 1)


@on_fake_driver
def test_a_graph_keeps_its_arrays():
    kernel, stream, out, x = launched_once()
    builder, alive = stream.create_graph_builder().begin_building(), weakref.ref(x)
    kernel[1, 32, builder](out, x, 1)
    builder.end_building()
    del x
    gc.collect()
    assert alive() is not None


@on_fake_driver
def test_cupy_arrays_are_read_alike_through_c_getters_and_properties():
    class Compiled(np.ndarray):
        """NumPy supplies the C getters."""

        data = property(lambda self: SimpleNamespace(ptr=4096, device_id=0))
        _c_contiguous = property(lambda self: self.flags.c_contiguous)

    class Shorter(Compiled):
        shape = property(lambda self: (7,))
        size = property(lambda self: 7)

    current = SimpleNamespace(get_current_stream=lambda device: SimpleNamespace(ptr=0))
    sys.modules["cupy"] = SimpleNamespace(ndarray=Compiled, cuda=current)

    @cuda.jit
    def measure(x):
        x.flat[0] = x.size

    def parameters(array):
        return launch_made_by(measure[1, 1], array).parameters[1:]

    whole = np.zeros((4, 6))
    for host in whole[0], whole, whole[:, 0], whole.T, whole[0]:
        ours = cuda.device_array(host.shape, strides=host.strides)
        assert parameters(host.view(Compiled)) == parameters(ours)
    assert parameters(whole[0].view(Shorter)) == parameters(cuda.device_array(7))


@pytest.mark.gpu
@pytest.mark.parametrize("captures", [False, True])
def test_a_thread_needs_no_context(captures):
    kernel, stream, out, x = launched_once()
    builder = stream.create_graph_builder().begin_building() if captures else None
    alive = weakref.ref(x)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(kernel[1, 32, stream], out, x, 2).result()
        assert not int(pool.submit(driver.cuCtxGetCurrent).result()[1])
    if captures:
        graph = builder.end_building().complete()
        del x
        gc.collect()
        assert alive() is not None
        graph.launch(stream)
    assert out.copy_to_host(stream=stream).tolist() == [3.0] * 32


@pytest.mark.gpu
def test_a_green_contexts_stream_needs_no_change_of_context(device):
    whole = device.resources.sm
    (group,), _ = whole.split({"count": max(whole.min_partition_size, whole.coscheduled_alignment)})
    stream = device.create_context({"resources": [group]}).create_stream()
    kernel, out, x = cuda.jit(add), *(cuda.to_device(np.zeros(32), stream) for _ in range(2))
    for _ in range(3):
        kernel[1, 32, stream](out, x, 1)
    assert out.copy_to_host(stream=stream).tolist() == [3.0] * 32
