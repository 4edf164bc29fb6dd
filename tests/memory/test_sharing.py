"""Pools, buffers and events, between processes."""

import gc
import multiprocessing
import os
import pickle
import uuid

import numpy as np
import pytest

from cuda.core import (
    Buffer,
    CUDAError,
    Device,
    DeviceMemoryResource,
    PinnedMemoryResource,
    VirtualMemoryResource,
    launch,
)
from cuda.core._memory import ipc
from cuda.core._memory.ipc import VirtualMemoryFabricBufferDescriptor as FabricDescriptor
from cuda.core._memory.ipc import VirtualMemoryFdBufferDescriptor as FdDescriptor
from support import ONE_THREAD, ROOT, download, kernel_from, run_python
from support import other_process as there
from support.fake_driver import on_fake_driver

gpu = pytest.mark.gpu
OPTIONS = {"ipc_enabled": True, "max_size": 1 << 25}
POOLS = {
    "device": lambda: DeviceMemoryResource(0, OPTIONS),
    "pinned": lambda: PinnedMemoryResource(OPTIONS),
}
RESOURCES = {**POOLS, "virtual": lambda: VirtualMemoryResource(0)}


@pytest.fixture(scope="module")
def other():
    with there.OtherProcess() as process:
        yield process


@pytest.fixture(params=POOLS)
def pool(request, device):
    return POOLS[request.param]()


def filled(resource, stream, value=1):
    buffer = resource.allocate(4096, stream=stream)
    buffer.fill(value, stream=stream)
    stream.sync()
    return buffer


def values(buffer, stream):
    return np.unique(download(buffer, np.uint8, stream)).tolist()


def open_files():
    gc.collect()
    return len(os.listdir("/proc/self/fd"))


@gpu
def test_multiprocessing_sends_a_buffer(pool, stream, other):
    buffer = filled(pool, stream)
    assert pool.is_ipc_enabled and not pool.is_mapped and not buffer.is_mapped
    assert pool.allocation_handle.uuid == pool.uuid is not None
    assert buffer.ipc_descriptor is buffer.ipc_descriptor
    assert other.call(there.swap, buffer, 2) == [1]
    assert other.call(there.swap, buffer, 3) == [2]
    assert values(buffer, stream) == [3]
    assert other.call(there.swap, pool.allocate(0, stream=stream), 2) == []


@gpu
def test_a_new_process_takes_buffers_and_an_event_as_arguments(device, stream):
    resources = [make() for make in RESOURCES.values()]
    buffers = [filled(resource, stream) for resource in resources]
    event = stream.record(options={"ipc_enabled": True})
    with there.OtherProcess(*buffers, event) as process:
        assert process.call(there.swap_arguments, 2) == [[1]] * 3
    assert [values(buffer, stream) for buffer in buffers] == [[2]] * 3


@gpu
def test_an_event_orders_the_other_process(device, stream, other):
    buffer = filled(POOLS["device"](), stream)
    other.call(there.swap, buffer, 1)
    spin = 'extern "C" __global__ void k() { for (auto t = clock64(); clock64() - t < 1e9;) {} }'
    launch(stream, ONE_THREAD, kernel_from(spin))
    buffer.fill(7, stream=stream)
    assert other.call(there.swap, buffer, 2, stream.record(options={"ipc_enabled": True})) == [7]


@gpu
def test_handle_and_descriptor_by_hand(pool, stream, other):
    buffer = filled(pool, stream)
    sent = type(pool), pool.allocation_handle, buffer.ipc_descriptor
    assert other.call(there.swap_by_hand, *sent, 2) == [1]
    assert values(buffer, stream) == [2] and not pool.allocation_handle.is_closed


@gpu
def test_a_plain_pickle_needs_the_pool_to_have_arrived(pool, stream, other):
    buffer = filled(pool, stream)
    with pytest.raises(RuntimeError, match=f"{pool.uuid} was not found"):
        other.call(there.swap_pickled, None, pickle.dumps(buffer), 2)
    assert other.call(there.swap_pickled, pool, pickle.dumps(buffer), 2) == [1]


@gpu
def test_importing_twice_maps_once(pool, stream, other):
    buffer = filled(pool, stream)
    assert other.call(there.swap_after_closing_a_twin, pool, buffer.ipc_descriptor, 2) == [1]


@gpu
def test_a_buffer_sent_home_is_the_original(pool, stream, other):
    buffer = filled(pool, stream)
    returned = other.call(there.keep_and_return, buffer)
    other.call(there.forget)
    assert returned == buffer and returned.memory_resource is pool
    buffer.close()
    assert values(returned, stream) == [1]


@gpu
def test_a_mapped_pool_cannot_allocate(pool, other):
    with pytest.raises(TypeError, match="Cannot allocate from a mapped"):
        other.call(there.allocate_from, pool)


@gpu
def test_wrong_descriptors_are_refused(device, stream, other):
    pool = POOLS["device"]()
    buffer = filled(pool, stream)
    payload = buffer.ipc_descriptor._payload
    for target, descriptor, error in [
        (pool, ipc.IPCBufferDescriptor._of(payload[:-1], 4096), ValueError),
        (pool, ipc.IPCBufferDescriptor._of(payload, 1 << 30), ValueError),
        (pool, FabricDescriptor.from_handles([], []), TypeError),
        (pool, payload, TypeError),
        (POOLS["device"](), buffer.ipc_descriptor, CUDAError),
        (VirtualMemoryResource(device), buffer.ipc_descriptor, TypeError),
    ]:
        with pytest.raises(error):
            other.call(there.swap_after_closing_a_twin, target, descriptor, 2)
    assert other.call(there.swap, buffer, 2) == [1]


@gpu
def test_the_registry(device):
    pool = POOLS["device"]()
    with pytest.raises(ValueError, match="UUID"):
        pool.register(uuid.uuid4())
    assert pool.register(pool.uuid) is pool is pickle.loads(pickle.dumps(pool))
    assert POOLS["device"]().register(pool.uuid) is pool
    name, handle = pool.uuid, pool.allocation_handle
    pool.close()
    assert handle.is_closed and not pool.is_ipc_enabled
    with pytest.raises(RuntimeError, match="not found"):
        DeviceMemoryResource.from_registry(name)


@gpu
def test_a_plain_event_is_not_sent(stream, other):
    with pytest.raises(RuntimeError, match="not IPC-enabled"):
        other.call(there.keep_and_return, stream.record())
    with pytest.raises(TypeError, match="pickled"):
        pickle.dumps(stream.record())


@gpu
def test_a_file_that_is_not_a_pool_is_refused(device, tmp_path):
    with open(tmp_path / "empty", "w") as file, pytest.raises(CUDAError):
        DeviceMemoryResource.from_allocation_handle(device, file.fileno())


@gpu
def test_grown_virtual_memory_is_shared_whole(device, stream, other):
    resource = VirtualMemoryResource(device)
    small = resource.allocate(1)
    large = resource.modify_allocation(small, 3 * small.size)
    large.fill(1, stream=stream)
    stream.sync()
    assert large.ipc_descriptor.sizes == (small.size, 2 * small.size)
    assert other.call(there.swap_after_growing, large, 2) == [1]
    assert values(large, stream) == [2]
    with pytest.raises(RuntimeError, match="exported again"):
        other.call(there.export, large)
    with pytest.raises(TypeError, match="multiprocessing"):
        pickle.dumps(large)


@gpu
def test_file_descriptors_keep_virtual_memory(device, stream):
    resource = VirtualMemoryResource(device)
    sent = filled(resource, stream).ipc_descriptor
    rebuilt = FdDescriptor.from_fds(sent.fds, sent.sizes, size=10)
    buffer = Buffer.from_ipc_descriptor(resource, rebuilt, stream=stream)
    assert (buffer.size, values(buffer, stream)) == (10, [1])
    for sizes, error in [([10], ValueError), ([2 * sent.size], CUDAError)]:
        with pytest.raises(error):
            Buffer.from_ipc_descriptor(
                resource, FdDescriptor.from_fds(sent.fds, sizes), stream=stream
            )
    with pytest.raises(ValueError, match="handle_type"):
        Buffer.from_ipc_descriptor(resource, FabricDescriptor.from_handles([], []), stream=stream)
    with pytest.raises(RuntimeError, match="not IPC-enabled"):
        _ = VirtualMemoryResource(device, {"handle_type": None}).allocate(1).ipc_descriptor


@pytest.mark.parametrize("kind", RESOURCES)
@on_fake_driver
def test_the_first_thing_that_a_process_sends_is_a_buffer(kind):
    (device := Device(0)).set_current()
    buffer = RESOURCES[kind]().allocate(4096, stream=device.default_stream)
    receiver, sender = multiprocessing.Pipe()
    sender.send(buffer)
    assert receiver.recv().size == buffer.size


@gpu
@pytest.mark.parametrize("make", RESOURCES.values(), ids=RESOURCES)
def test_sharing_leaves_no_file_open(device, stream, other, make):
    def share():
        other.call(there.swap, filled(make(), stream), 2)
        stream.sync()
        other.call(there.forget)
        return open_files()

    before = share()
    assert [share() for _ in range(3)][-1] <= before


def test_a_descriptor_owns_duplicates_of_its_files(tmp_path):
    with open(tmp_path / "file", "w") as file:
        before = open_files()
        descriptor = FdDescriptor.from_fds([file.fileno()] * 2, [8, 8], size=9)
        assert (descriptor.size, descriptor.sizes, descriptor.handle_type) == (
            9,
            (8, 8),
            "posix_fd",
        )
        assert open_files() == before + 2 and file.fileno() not in descriptor.fds
        handle = descriptor.handles[0]
        del descriptor
        assert open_files() == before + 1
        handle.close()
        handle.close()
        assert (handle.is_closed, handle.handle, open_files()) == (True, -1, before)
    with pytest.raises(ValueError, match="closed"):
        int(handle)
    with pytest.raises(RuntimeError, match="closed"):
        FdDescriptor.from_fds([handle], [8])
    with pytest.raises(OSError):
        FdDescriptor.from_fds([-1], [8])


def test_a_fabric_descriptor_is_plain_data():
    descriptor = FabricDescriptor.from_handles([b"a" * 64], [16], size=3, owner_uuid="owner")
    twin = pickle.loads(pickle.dumps(descriptor))
    assert twin == descriptor != FabricDescriptor.from_handles([b"a" * 64], [16])
    assert (hash(twin), twin.owner_uuid, twin.handle_type) == (hash(descriptor), "owner", "fabric")


@pytest.mark.parametrize(
    ("handle", "sizes", "size"),
    [(b"a", [1], 1), (bytes(64), [], 0), (bytes(64), [0], 0), (bytes(64), [1], 2)],
)
def test_a_fabric_descriptor_is_checked(handle, sizes, size):
    with pytest.raises(ValueError):
        FabricDescriptor.from_handles([handle], sizes, size=size)


def test_a_later_format_is_refused():
    restore, (version, *fields) = FabricDescriptor.from_handles([], []).__reduce__()
    with pytest.raises(ValueError, match="format"):
        restore(version + 1, *fields)


@pytest.mark.parametrize("kind", [ipc.IPCAllocationHandle, ipc.IPCBufferDescriptor, FdDescriptor])
def test_only_resources_make_handles(kind):
    with pytest.raises(RuntimeError, match="directly"):
        kind()


@gpu
def test_the_example():
    assert "match" in run_python(ROOT / "examples/shared_buffer.py", timeout=60).stdout
