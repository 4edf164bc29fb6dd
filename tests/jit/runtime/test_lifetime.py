"""Memory is not reused while anything may use it, and dropping it disturbs nothing."""

import gc
import threading
import weakref

import numpy as np
import pytest

from cuda.core import (
    Buffer,
    CUDAError,
    Device,
    DeviceMemoryResource,
    MemoryResource,
    VirtualMemoryResource,
    launch,
)
from cuda.core import jit as cuda
from cuda.core.utils import StridedMemoryView, copy_batch
from support import ONE_THREAD, fake_driver, kernel_from
from support.fake_driver import on_fake_driver
from support.foreign import RawStream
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
READ_LATE = """extern "C" __global__ void k(float* out, const volatile float* x, int naps) {
    while (naps--) __nanosleep(500000);
    *out = *x; }"""


def buffer_of(value, size, stream, resource=None):
    buffer = (resource or Device(0)).allocate(4 * size, stream=stream)
    buffer.fill(np.float32(value), stream=stream)
    return buffer


LENDERS = {
    "array": lambda value, size, stream: full(value, stream, size),
    "slice": lambda value, size, stream: full(value, stream, size)[:4],
    "buffer": buffer_of,
    "view": lambda value, size, stream: StridedMemoryView.from_buffer(
        buffer_of(value, size, stream), (4,), dtype="f4"
    ),
    "virtual": lambda *args: buffer_of(*args, VirtualMemoryResource(0)),
}


@gpu
@pytest.mark.parametrize("size", [32, 1 << 16])
@pytest.mark.parametrize("name", ["torch", "cupy"])
@pytest.mark.parametrize("lender", LENDERS)
def test_a_consumer_can_read_on_a_stream_that_it_never_named(device, stream, lender, name, size):
    module, out, make = library(name), full_in(name, 0), LENDERS[lender]
    theirs = module.from_dlpack(make(1, size, stream)).view(module.float32)[:32]
    device.sync()
    with side_stream(name) as side:
        keep_busy(side)
        out[:4] += theirs[:4]
    del theirs
    others = [make(7, size, stream) for _ in range(3)]
    side.synchronize()
    assert (out[:4].tolist(), len(others)) == ([1] * 4, 3)


@gpu
def test_memory_whose_interface_was_read_is_kept_and_the_host_does_not_wait(device):
    x, out, hidden, read = full(1), full(0), apart(), kernel_from(READ_LATE)
    address, _ = x.__cuda_array_interface__["data"]
    launch(hidden, ONE_THREAD, read, out, address, 0)
    device.sync()
    launch(hidden, ONE_THREAD, read, out, address, LONG)
    del x
    other = cuda.device_array(32, "f4")
    assert not hidden.record().is_done
    assert other.device_ctypes_pointer != address
    assert out[0] == 1


@gpu
def test_lent_memory_returns_to_the_driver(device, stream):
    pool = DeviceMemoryResource(device, {"max_size": 64 << 20})
    for _ in range(20):  # More than the pool holds.
        pool.allocate(16 << 20, stream=stream).__dlpack__()
    assert pool.attributes.used_mem_current == 0
    pool.allocate(16 << 20, stream=stream).__dlpack__()
    pool.trim()
    assert pool.attributes.reserved_mem_current == 0


def pinned_by(name, value):
    if name == "torch":
        torch = library("torch")
        return torch.full((32,), value, dtype=torch.float32).pin_memory().numpy()
    (host := library("cupyx").empty_pinned(32, "f4"))[:] = value
    return host


def view_copy(target, host, stream):
    source = StridedMemoryView(host)
    StridedMemoryView(target, stream).copy_from(source, stream, blocking=False)


def as_buffer(array):
    return Buffer.from_handle(array.device_ctypes_pointer, array.nbytes)


def owned(host):
    return Buffer.from_handle(host.ctypes.data, host.nbytes, owner=host)


UPLOADS = {
    "array": lambda target, host, stream: target.copy_to_device(host, stream),
    "buffer": lambda target, host, stream: as_buffer(target).copy_from(host, stream=stream),
    "owned buffer": lambda target, host, stream: owned(host).copy_to(
        as_buffer(target), stream=stream
    ),
    "batch": lambda target, host, stream: copy_batch(stream, [owned(host)], [as_buffer(target)]),
    "view": view_copy,
}


@gpu
@pytest.mark.parametrize("name", ["torch", "cupy"])
@pytest.mark.parametrize("upload", UPLOADS)
def test_a_pinned_source_outlives_its_copy_and_no_more(stream, upload, name):
    target, host = full(0, stream), pinned_by(name, 1)
    alive = weakref.ref(host)
    keep_busy(stream)
    UPLOADS[upload](target, host, stream)
    del host
    assert alive() is not None
    pinned_by(name, 7)
    stream.sync()
    assert (target[0], alive()) == (1, None)


@gpu
@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_a_pinned_target_is_not_given_to_another_while_it_is_written(stream, name):
    source, host = full(1, stream), pinned_by(name, 0)
    keep_busy(stream)
    source.copy_to_host(host, stream)
    del host
    other = pinned_by(name, 7)
    stream.sync()
    assert other[0] == 7


@gpu
def test_launch_holds_an_array_whose_library_has_no_stream(stream, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp, out, read = library("jax.numpy"), full(0), kernel_from(READ_LATE)
    launch(stream, ONE_THREAD, read, out, jnp.full(32, 1.0), 0)
    launch(stream, ONE_THREAD, read, out, jnp.full(32, 2.0), LONG)
    others = [jnp.full(32, 7.0) for _ in range(8)]
    assert (out[0], len(others)) == (2, 8)


def used_on(stream):
    add_late[1, 1, stream](x := full(0), x, 1, 0)
    return x


def lent(x, **request):
    x.__dlpack__(**request)
    return x


def lent_on(stream):
    x = lent(full(0), stream=stream.address)
    stream.close()
    return x


def on_a_destroyed_stream():
    x = full(0, stream := RawStream())
    stream.close()
    return x


def too_much_lent():
    return [lent(cuda.device_array(300 << 20, "u1")) for _ in range(2)]


def used_mapped():
    add_late[1, 1, apart()](x := cuda.mapped_array(32, "f4"), x, 0, 0)
    return x


# Each is given the stream that is going to capture.
DOOMED = {
    "default stream": lambda _: full(0),
    "two streams": lambda _: used_on(apart()),
    "the capturing stream": used_on,
    "born on the capturing stream": lambda stream: full(0, stream),
    "destroyed stream": lambda _: on_a_destroyed_stream(),
    "another thread's": lambda _: on_another_thread(
        lambda: used_on(cuda.per_thread_default_stream())
    ),
    "lent": lambda _: lent_on(RawStream()),
    "too much lent": lambda _: too_much_lent(),
    "mapped": lambda _: used_mapped(),
}


@gpu
@pytest.mark.parametrize("elsewhere", [False, True], ids=["same thread", "other thread"])
@pytest.mark.parametrize("owner", ["ours", "ours, blocking", "torch"])
@pytest.mark.parametrize("kind", DOOMED)
def test_dropping_an_array_never_spoils_a_capture(device, kind, owner, elsewhere):
    makers = {"ours": apart, "ours, blocking": cuda.stream}
    stream = makers[owner]() if owner in makers else library("torch").cuda.Stream()
    total, doomed = full(0), [DOOMED[kind](stream)]

    def capture():
        add_late[1, 1, stream](total, total, 1, 0)
        on_another_thread(doomed.clear) if elsewhere else doomed.clear()
        add_late[1, 1, stream](total, total, 2, 0)

    if owner == "torch":
        torch = library("torch")
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=stream):
            capture()
        graph.replay()
    else:
        builder = stream.create_graph_builder().begin_building()
        capture()
        builder.end_building().complete().launch(stream)
    device.sync()
    assert total[0] == 3


@gpu
def test_captures_begin_and_end_while_another_thread_drops_arrays(device):
    stream, total = cuda.stream(), full(0)
    doomed = [used_on(stream) if index % 2 else full(0) for index in range(3000)]
    device.sync()

    def drop():
        while doomed:
            doomed.pop()

    (thread := threading.Thread(target=drop)).start()
    graphs = []
    while thread.is_alive() or not graphs:
        builder = stream.create_graph_builder().begin_building()
        add_late[1, 1, builder](total, total, 1, 0)
        graphs.append(builder.end_building().complete())
    for graph in graphs:
        graph.launch(stream)
    stream.sync()
    assert total[0] == len(graphs)


@gpu
def test_a_read_only_file_is_pinned_and_read_but_never_written(tmp_path):
    np.full(1 << 14, 5, "f4").tofile(tmp_path / "values")
    host, out = np.memmap(tmp_path / "values", "f4", "r"), full(0)
    with cuda.mapped(host) as array:
        add_late[1, 1](out, array, 1, 0)
        assert (out[0], cuda.to_device(host)[-1]) == (6, 5)
        with pytest.raises(TypeError, match="read-only"):
            add_late[1, 1](array, out, 1, 0)


def blocks():
    return fake_driver.live().count("memory")


@on_fake_driver
def test_lent_memory_waits_for_the_device_and_is_bounded():
    lent(cuda.device_array(8))
    cuda.device_array(8)
    assert blocks() == 1
    fake_driver.fail("cuCtxSynchronize", 999)
    with pytest.raises(CUDAError):
        cuda.synchronize()
    assert blocks() == 1
    cuda.synchronize()
    assert fake_driver.live() == []
    for size, count, most in (100 << 20, 14, 5), (8, 5000, 4096):
        for _ in range(count):
            lent(cuda.device_array(size, "u1"))
        assert 0 < blocks() <= most
        cuda.synchronize()


@on_fake_driver
def test_lent_memory_of_a_users_resource_is_returned_at_once_after_a_wait():
    class Resource(MemoryResource):
        is_device_accessible, is_host_accessible, device_id = True, False, 0

        def deallocate(self, ptr, size, *, stream):
            calls.extend(fake_driver.take_calls())

    Device(0).set_current()
    calls = []
    lent(Buffer.from_handle(4096, 8, Resource()))
    gc.collect()
    assert "cuMemFree" in calls
