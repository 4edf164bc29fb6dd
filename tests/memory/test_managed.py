"""Managed memory. Each test uses a few pages: a card can hang when it runs short of them."""

import pickle

import numpy as np
import pytest

from cuda.core import (
    Buffer,
    Host,
    ManagedBuffer,
    ManagedMemoryResource,
    ManagedMemoryResourceOptions,
    launch,
)
from cuda.core._utils.bindings import cu
from cuda.core.utils import discard_batch, discard_prefetch_batch, prefetch_batch
from support import ONE_THREAD, download, kernel_from

gpu = pytest.mark.gpu
SIZE = 1 << 16


@pytest.fixture
def managed(device):
    """Makes buffers that share no page, so that advice on one says nothing of another."""
    addresses = []

    def make():
        addresses.append(cu.cuMemAllocManaged(SIZE, 1))
        return ManagedBuffer.from_handle(addresses[-1], SIZE)

    yield make
    device.sync()
    for address in addresses:
        cu.cuMemFree(address)


def test_hosts_are_singletons():
    hosts = [Host(), Host(0), Host(numa_id=1), Host.numa_current()]
    assert len(set(hosts)) == 4
    assert Host() is hosts[0] and Host(is_numa_current=True) is hosts[3]
    assert [host.numa_id for host in hosts] == [None, 0, 1, None]
    for host in hosts:
        assert pickle.loads(pickle.dumps(host)) is eval(repr(host)) is host


@pytest.mark.parametrize("numa_id", [-1, True, "0", 1.0, 2**31])
def test_host_refuses_a_node(numa_id):
    with pytest.raises(ValueError, match="non-negative int"):
        Host(numa_id)


def test_host_refuses_two_nodes():
    with pytest.raises(ValueError, match="mutually exclusive"):
        Host(0, is_numa_current=True)


@pytest.mark.parametrize(
    "fields",
    [(-2, None), (None, "device"), (-1, "device"), (0, "host"), (-1, "host_numa"), (0, "gpu")],
)
def test_options_are_refused(fields):
    with pytest.raises(ValueError, match="preferred_location"):
        ManagedMemoryResource(ManagedMemoryResourceOptions(*fields))


@gpu
def test_host_and_kernels_share_a_pool_buffer(device, stream):
    pool = ManagedMemoryResource()
    buffer = pool.allocate(4, stream=stream)
    assert isinstance(buffer, ManagedBuffer) and buffer.is_managed and not pool.is_handle_owned
    assert (pool.preferred_location, pool.device_id, pool.is_ipc_enabled) == (None, -1, False)
    stream.sync()
    value = np.from_dlpack(buffer).view(np.int32)
    value[0] = 20
    launch(
        stream, ONE_THREAD, kernel_from('extern "C" __global__ void k(int* x) { ++*x; }'), buffer
    )
    stream.sync()
    assert value[0] == 21


@gpu
@pytest.mark.parametrize(
    ("fields", "expected", "device_id"),
    [
        ((None, None), None, -1),
        ((0, None), ("device", 0), 0),
        ((-1, None), ("host", None), -1),
        ((0, "host_numa"), ("host_numa", 0), -1),
    ],
)
def test_a_pool_has_a_preferred_location(device, fields, expected, device_id):
    pool = ManagedMemoryResource(ManagedMemoryResourceOptions(*fields))
    assert (pool.preferred_location, pool.device_id) == (expected, device_id)
    assert pool.is_handle_owned


@gpu
def test_advice_reads_back(device, managed):
    buffer = managed()
    assert Buffer.from_handle(buffer.handle, SIZE).is_managed
    for value in (True, False):
        buffer.read_mostly = value
        assert buffer.read_mostly is value
    for location in (device, Host(), None):
        buffer.preferred_location = location
        assert buffer.preferred_location == location


@gpu
def test_a_numa_node_reads_back_as_the_driver_reports_it(managed):
    buffer = managed()
    buffer.preferred_location = Host(0)
    # The driver may ignore this advice, so ask it by another route than the one under test.
    attribute = cu.CUmem_range_attribute.CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION
    ordinal = cu.cuMemRangeGetAttribute(4, attribute, buffer.handle, SIZE)
    assert buffer.preferred_location == {-1: Host(0), -2: None}[ordinal]


@gpu
def test_accessed_by_is_a_live_set(device, managed):
    buffer = managed()
    live = buffer.accessed_by
    assert not live
    live.add(device)
    buffer.accessed_by |= {Host()}
    assert live == {device, Host()} and 0 not in live
    live.discard(Host(0))
    buffer.accessed_by = [Host()]
    with pytest.raises(TypeError, match="Device or a Host"):
        buffer.accessed_by = [device, 0]
    with pytest.raises(ValueError, match="NUMA"):
        live.add(Host(0))
    assert list(live) == [Host()]
    live.clear()
    assert len(live) == 0


@gpu
def test_prefetch_keeps_the_contents(device, stream, managed):
    buffer = managed()
    assert buffer.last_prefetch_location is None
    np.from_dlpack(buffer)[:] = 5
    for location in (device, Host(0), Host()):
        buffer.prefetch(location, stream=stream)
        stream.sync()
        assert buffer.last_prefetch_location == location
    assert (np.from_dlpack(buffer) == 5).all()


@gpu
@pytest.mark.parametrize("on_default_stream", [False, True])
@pytest.mark.parametrize("move", [prefetch_batch, discard_prefetch_batch])
def test_batches_send_each_buffer_to_its_location(device, stream, managed, move, on_default_stream):
    stream = device.default_stream if on_default_stream else stream
    buffers = [managed() for _ in range(3)]
    move(stream, buffers, [device, device, Host()])
    stream.sync()
    assert [buffer.last_prefetch_location for buffer in buffers] == [device, device, Host()]
    move(stream, buffers, device)
    stream.sync()
    assert buffers[2].last_prefetch_location == device


@gpu
def test_discarded_memory_can_be_written_again(device, stream, managed):
    first, second = managed(), managed()
    discard_batch(stream, [first, second])
    first.discard(stream=stream)
    second.discard_prefetch(device, stream=stream)
    for buffer in (first, second):
        buffer.fill(7, stream=stream)
        assert (download(buffer, np.uint8, stream) == 7).all()


@gpu
def test_other_memory_is_refused(device, stream):
    plain = device.allocate(8, stream=stream)
    with pytest.raises(ValueError, match="managed-memory"):
        prefetch_batch(stream, [plain], device)
    with pytest.raises(ValueError, match="managed-memory"):
        ManagedBuffer.from_handle(plain.handle, 8).read_mostly = True
