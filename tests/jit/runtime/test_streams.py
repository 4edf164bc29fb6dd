import asyncio
import gc

import numpy as np
import pytest

from cuda.core import CUDAError, Device
from cuda.core import jit as cuda
from support import fake_driver
from support.fake_driver import on_fake_driver

NAPS = 200  # Of half a millisecond, give or take.


@cuda.jit
def fill_late(x, value):
    for _ in range(NAPS):
        cuda.nanosleep(500_000)
    x[cuda.grid(1)] = value


@cuda.jit
def copy_late(out, x):
    for _ in range(NAPS):
        cuda.nanosleep(500_000)
    out[cuda.grid(1)] = x[cuda.grid(1)]


@cuda.jit
def copy(out, x):
    out[cuda.grid(1)] = x[cuda.grid(1)]


def arrays(count):
    """Return zeroed arrays, after loading the kernels: a first launch waits for the device."""
    made = [cuda.to_device(np.zeros(32)) for _ in range(count)]
    for kernel, second in (fill_late, 0), (copy_late, made[0]), (copy, made[0]):
        kernel[1, 1](made[0], second)
    cuda.synchronize()
    return made


def apart():
    """Return a stream that the legacy one does not order."""
    return Device(0).create_stream()


def test_events_time_and_order_work(target):
    (x,), first, second = arrays(1), cuda.stream(), cuda.stream()
    start, end = cuda.event(), cuda.event()
    start.record(first)
    fill_late[1, 32, first](x, 7)
    end.record(first)
    end.wait(second)
    second.synchronize()
    assert end.query()
    assert cuda.event_elapsed_time(start, end) > (10 if target == "cuda" else 0)
    (untimed := cuda.event(timing=False)).record()
    with pytest.raises(RuntimeError, match="timing"):
        start.elapsed_time(untimed)
    for misuse in start.elapsed_time, start.record, start.wait:
        with pytest.raises(TypeError, match=r"int|got 5"):
            misuse(5)


def test_callbacks_and_futures(target):
    stream, calls = cuda.stream(), []
    stream.add_callback(lambda *args: calls.append(args), "mine")

    async def wait():
        return await stream.async_done()

    assert asyncio.run(wait()) is stream
    assert calls == [(stream, 0, "mine")]


def test_every_kind_of_stream_runs_work(target):
    own = cuda.stream()
    kinds = cuda.default_stream, cuda.legacy_default_stream, cuda.per_thread_default_stream
    for value, stream in enumerate([cuda.external_stream(own.handle.value), *(k() for k in kinds)]):
        x = cuda.to_device(np.full(32, float(value)), stream)
        out = cuda.device_array_like(x, stream)
        copy[1, 32, stream](out, x)
        host = out.copy_to_host(stream=stream)
        stream.synchronize()
        assert (host == value).all()


def test_devices_and_contexts(target, capsys):
    assert cuda.is_available()
    assert cuda.detect()
    device = cuda.select_device(0)
    assert cuda.runtime.get_version() >= (12, 4)
    assert device.name.decode() in capsys.readouterr().out
    with cuda.gpus[0] as context:
        assert context.device == device == cuda.get_current_device() == cuda.list_devices()[0]
    assert (device.MAX_THREADS_PER_BLOCK, device.WARP_SIZE) == (1024, 32)
    assert device.compute_capability >= (7, 5)
    assert (device.MAXIMUM_TEXTURE1D_WIDTH == 0) == (target == "cpu")
    assert device.ASYNC_ENGINE_COUNT > 0
    assert not hasattr(device, "MAX_TEAPOTS")
    with pytest.raises(IndexError, match="no device 99"):
        cuda.select_device(99)
    kept = cuda.to_device([5])
    with cuda.defer_cleanup(), cuda.profiling():
        cuda.current_context().deallocations.clear()
        cuda.current_context().memory_manager.deallocations.clear()
    cuda.close()
    free, total = cuda.current_context().get_memory_info()
    assert 0 < free <= total
    assert kept[0] == 5
    assert context.handle.value == (int(Device().context.handle) if target == "cuda" else 0)


def test_the_names_of_numbas_driver_layer(target):
    from cuda.core.jit.cudadrv.devicearray import DeviceNDArray
    from cuda.core.jit.cudadrv.driver import CudaAPIError, Stream, driver

    assert isinstance(cuda.device_array(1), DeviceNDArray)
    assert isinstance(stream := cuda.stream(), Stream) and "Stream" in repr(stream)
    assert {stream: 1}[stream] and stream != cuda.stream()
    assert (14, 0) > driver.get_version() == cuda.driver.get_version() >= (12, 4)
    assert cuda.gpus[0]._device == cuda.cudadrv.devices.gpus.current == cuda.gpus.lst[0]
    assert driver.get_device_count() == len(cuda.devices.gpus) > 0
    assert cuda.cudadrv.runtime.get_version() == cuda.runtime.get_version()
    assert CudaAPIError is CUDAError and cuda.cuda_error() is None


@pytest.mark.gpu
def test_a_read_waits_for_a_write_on_another_stream_but_the_host_does_not():
    (x, out), first, second = arrays(2), apart(), apart()
    fill_late[1, 32, first](x, 7)
    copy[1, 32, second](out, x)
    assert not first.record().is_done
    assert (out.copy_to_host() == 7).all()


@pytest.mark.gpu
def test_a_write_waits_for_a_read_on_another_stream():
    x, out, sevens = arrays(3)
    sevens[:] = 7
    copy_late[1, 32, apart()](out, x)
    copy[1, 32, apart()](x, sevens)
    assert (out.copy_to_host() == 0).all()


@pytest.mark.gpu
def test_streams_that_do_not_conflict_do_not_wait():
    (x, out), slow, quick = arrays(2), apart(), apart()
    copy_late[1, 16, slow](out[:16], x)
    copy[1, 16, quick](out[16:], x)
    quick.sync()
    assert not slow.record().is_done


@pytest.mark.gpu
def test_memory_is_not_reused_while_another_stream_reads_it():
    (out,), home = arrays(1), apart()
    x = cuda.to_device(np.full(32, 7.0), home)
    copy_late[1, 32, apart()](out, x)
    del x
    others = [cuda.to_device(np.zeros(32), home) for _ in range(8)]
    assert (out.copy_to_host() == 7).all()
    assert len(others) == 8


@pytest.mark.gpu
def test_the_stream_in_an_array_interface_is_ordered_both_ways():
    (x, out), theirs = arrays(2), apart()

    def exported(array):
        interface = array.__cuda_array_interface__ | {"stream": int(theirs.handle)}
        return type("Foreign", (), {"__cuda_array_interface__": interface})()

    foreign_x, foreign_out = exported(x), exported(out)
    fill_late[1, 32, theirs](x, 7)
    copy_late[1, 32](foreign_out, foreign_x)
    host = out.copy_to_host(stream=theirs)
    theirs.sync()
    assert (host == 7).all()


@pytest.mark.gpu
def test_an_array_outlives_an_external_stream():
    x, out = arrays(2)
    owner = apart()
    fill_late[1, 32, cuda.external_stream(int(owner.handle))](x, 7)
    owner.close()
    copy[1, 32, apart()](out, x)
    del x
    assert (out.copy_to_host() == 7).all()


@pytest.mark.gpu
def test_many_streams_read_one_array():
    (x,) = arrays(1)
    outs = [cuda.device_array(32) for _ in range(40)]
    fill_late[1, 32, apart()](x, 7)
    for out in outs:
        copy[1, 32, apart()](out, x)
    x[:] = 0
    assert all((out.copy_to_host() == 7).all() for out in outs)


@on_fake_driver
def test_a_kernel_runs_where_its_arrays_are():
    first = cuda.device_array(32)
    with cuda.gpus[1]:
        second, stream = cuda.device_array(32), cuda.stream()
    copy[1, 32](second, second)  # The fake driver refuses code for another architecture.
    copy[1, 32](np.zeros(32), second)  # A host array is copied to where the others are.
    assert cuda.get_current_device().id == 0
    with pytest.raises(ValueError, match="devices 0 and 1"):
        copy[1, 32](first, second)
    with pytest.raises(ValueError, match="device 0, and the stream on 1"):
        copy[1, 32, stream](first, first)
    first[:] = np.arange(32.0)
    second.copy_to_device(first)
    assert second[31] == 31


@on_fake_driver
def test_arrays_and_streams_leave_nothing_behind():
    def work():
        x, streams = cuda.device_array(32), [cuda.stream() for _ in range(40)]
        for stream in streams:
            copy[1, 32, stream](np.zeros(32), x)
        cuda.synchronize()

    work()
    gc.collect()
    before = fake_driver.live()
    work()
    gc.collect()
    assert fake_driver.live() == before


@on_fake_driver
def test_work_on_one_device_makes_no_context_on_another():
    from cuda.bindings import driver

    assert cuda.is_available()
    kernel = cuda.jit("void(f8[:], f8[:])")(copy.py_func)
    stream = Device(1).create_stream()
    x = cuda.device_array(32, stream=stream).bind(0)
    kernel[1, 32](x, x)
    x.copy_to_host()
    assert [driver.cuDevicePrimaryCtxGetState(device)[2] for device in (0, 1)] == [0, 1]


@on_fake_driver
def test_a_destroyed_external_stream_is_never_named_to_the_driver():
    x, owner, later = cuda.device_array(32), apart(), apart()
    copy[1, 32, cuda.external_stream(int(owner.handle))](x, x)
    owner.close()  # The fake driver aborts if it is given this stream again.
    fake_driver.take_calls()
    copy[1, 32, later](x, x)
    calls = fake_driver.take_calls()
    assert calls.index("cuStreamWaitEvent") < calls.index("cuLaunchKernelEx")
