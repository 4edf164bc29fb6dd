"""Copies of device arrays, the streams that they report, memory managers, and IPC handles."""

import ctypes
import gc
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from cuda.core import CUDAError
from cuda.core import jit as cuda
from cuda.core.jit._targets import devices
from support import TESTS, fake_driver, in_child
from support.fake_driver import on_fake_driver


@pytest.mark.parametrize("order", "CFAK")
def test_a_copy_is_dense_and_apart(target, order):
    host = np.asfortranarray(np.arange(24.0).reshape(4, 6))
    array = cuda.to_device(host)
    whole, part = array.copy(order), array[::-1, 1::2].copy(order, cuda.stream())
    array[...] = 0
    assert whole.strides == host.copy(order).strides
    assert np.array_equal(whole.copy_to_host(), host)
    assert np.array_equal(part.copy_to_host(), host[::-1, 1::2])


def test_a_record_is_copied_into_one_of_a_recarray(target):
    records = np.rec.array([(1, 2.5), (0, 0.0)], "i4,f8")
    cuda.to_device(records[0]).copy_to_host(records[1])
    assert records[1].tolist() == (1, 2.5)


def test_a_mask_is_refused_with_both_classes(cpu):
    array = cuda.device_array(2)
    with pytest.raises(NotImplementedError, match="mask apart") as caught:
        cuda.from_cuda_array_interface({**array.__cuda_array_interface__, "mask": array})
    assert isinstance(caught.value, BufferError)


def check_reported_streams():
    stream, fresh, written = cuda.stream(), cuda.device_array(4), cuda.to_device(np.arange(4.0))
    cuda.synchronize()
    assert fresh.__cuda_array_interface__["stream"] is None
    assert written.__cuda_array_interface__["stream"] == 1
    for array in (written.bind(stream), cuda.mapped_array(4, stream=stream)):
        interface = array.__cuda_array_interface__
        assert (array.stream, interface["stream"]) == (stream, int(stream))
    foreign = SimpleNamespace(__cuda_array_interface__=interface)
    array[:] = 3
    view = cuda.as_cuda_array(foreign)
    assert (int(view.stream), view.stream.external, stream.external) == (int(stream), True, False)
    assert view[1:].copy_to_host().tolist() == [3, 3, 3]


test_an_array_reports_its_stream = pytest.mark.gpu(check_reported_streams)


@on_fake_driver
def test_a_stream_with_work_is_never_left_out_of_the_interface():
    check_reported_streams()
    array = cuda.device_array(4)
    fake_driver.fail("cuStreamQuery", 600)  # Not ready: the allocation may still be queued.
    assert array.__cuda_array_interface__["stream"] == 1


class Manager(cuda.GetIpcHandleMixin, cuda.HostOnlyCUDAMemoryManager):
    interface_version = 1

    def initialize(self):
        self.events = [*getattr(self, "events", ()), "initialize"]

    def memalloc(self, size):
        memory, address = self.context.device._target.sharing().allocate(size)
        self.allocations[address] = size
        pointer = ctypes.c_void_p(address)
        return cuda.MemoryPointer(
            self.context, pointer, size, memory.owner, lambda: self.allocations.pop(address)
        )

    def get_memory_info(self):
        return cuda.MemoryInfo(1, 2)

    def reset(self):
        self.events.append("reset")


def test_arrays_come_from_an_external_manager(target, monkeypatch):
    monkeypatch.setattr(devices, "_manager_class", None)
    monkeypatch.setattr(devices, "_managers", {})
    cuda.set_memory_manager(Manager)
    array, context = cuda.to_device(np.arange(3.0)), cuda.current_context()
    manager, unused = context.memory_manager, cuda.device_array(5, np.int8)
    assert sorted(manager.allocations.values()) == [5, 24]
    del unused
    assert list(manager.allocations) == [array.device_ctypes_pointer]
    assert array[1:].get_ipc_handle()._ipc_handle.offset == 8
    cuda.close()
    with cuda.defer_cleanup():
        assert context.get_memory_info() == (1, 2)
    assert manager.events == ["initialize", "reset", "initialize"]
    assert array.copy_to_host().tolist() == [0, 1, 2]
    with pytest.raises(RuntimeError, match="version 2"):
        cuda.set_memory_manager(type("Later", (Manager,), {"interface_version": 2}))


def test_bytes_are_copied_through_pointers(target):
    pointer, host = cuda.current_context().memalloc(16), np.zeros(4, np.int32)
    pointer.memset(1)
    cuda.driver.host_to_device(pointer.view(4), np.array([5, 6, 7], np.int32), 8)
    array = cuda.devicearray.DeviceNDArray(4, 4, np.int32, gpu_data=pointer)
    cuda.driver.device_to_device(array, pointer.view(8), 4)
    cuda.driver.device_memset(array[2:], 0, 4)
    cuda.driver.device_to_host(host, pointer, 16)
    assert host.tolist() == [6, 5, 0, 0x01010101]
    with pytest.raises(ValueError, match="outside"):
        cuda.driver.device_memset(pointer, 0, 17)


@in_child
def use_elsewhere(target, handle, raw, offset):
    cuda.config.target = target
    with handle as array:
        with pytest.raises(ValueError, match="close it first"):
            handle.open()
        seen = array.copy_to_host()
        array[...] = -1
    with cuda.open_ipc_array(raw, 2, np.float64, (16,), offset) as array:
        strided = array.copy_to_host()
    whole = cuda.IpcHandle(None, raw, 8, None, offset)
    staged = whole.open_staged(cuda.current_context())
    staged.memset(0)
    whole.close()
    with pytest.raises(ValueError, match="outside"), cuda.open_ipc_array(raw, 2**30, np.float64):
        pass
    assert (seen.tolist(), strided.tolist()) == ([1, 3, 50], [-1, -1])


def test_another_process_reads_and_writes_in_place(target):
    array = cuda.to_device(np.arange(8.0))
    earlier_view, handle = array[4:], array[1:7:2].get_ipc_handle()
    whole = cuda.current_context().get_ipc_handle(array[1:].gpu_data)
    earlier_view[1] = 50
    use_elsewhere(target=target, handle=handle, raw=whole.handle.reserved, offset=whole.offset)
    assert array.copy_to_host().tolist() == [0, -1, 2, -1, 4, -1, 6, 7]
    assert earlier_view.copy_to_host().tolist() == [4, -1, 6, 7]


@pytest.mark.parametrize("name", ["device_ctypes_pointer", "__cuda_array_interface__"])
def test_an_array_whose_address_is_known_does_not_move(target, name):
    array = cuda.device_array(4)
    getattr(array[1:], name)
    with pytest.raises((ValueError, CUDAError), match=r"array\.copy\(\)"):
        array.get_ipc_handle()
    array.copy().get_ipc_handle()


def test_a_view_that_the_collector_hides_stops_the_move(cpu):
    array = cuda.device_array(4)
    gc.freeze()
    try:
        with pytest.raises(ValueError, match="cannot be moved"):
            array[1:].get_ipc_handle()
    finally:
        gc.unfreeze()


@on_fake_driver
def test_sharing_leaks_nothing():
    array = cuda.to_device(np.arange(4.0))
    handle = pickle.loads(pickle.dumps(array[1:].get_ipc_handle()))
    with handle as opened:
        assert opened.copy_to_host().tolist() == [1, 2, 3]
        assert "mapping" in fake_driver.live()
    del array, opened
    cuda.synchronize()
    cuda.synchronize()
    assert not {"mapping", "memory"} & set(fake_driver.live())


def test_a_stored_handle_opens_and_says_that_its_array_is_gone(cpu):
    handle = pickle.loads((TESTS / "stored" / "ipc_array.v1.pickle").read_bytes())
    assert (handle._ipc_handle.size, handle._ipc_handle.offset) == (24, 8)
    with pytest.raises(ValueError, match="has been freed"):
        handle.open()


def test_the_cpu_target_has_attributes_to_size_a_launch_by(cpu):
    device = cuda.get_current_device()
    names = """MULTIPROCESSOR_COUNT MAX_THREADS_PER_MULTI_PROCESSOR WARP_SIZE L2_CACHE_SIZE
        CLOCK_RATE MEMORY_CLOCK_RATE GLOBAL_MEMORY_BUS_WIDTH MAX_SHARED_MEMORY_PER_BLOCK"""
    assert [name for name in names.split() if getattr(device, name) < 1] == []
