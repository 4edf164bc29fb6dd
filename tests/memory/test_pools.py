import gc
import pickle
import re

import numpy as np
import pytest

from cuda.core import (
    CUDAOutOfMemoryError,
    Device,
    DeviceMemoryResource,
    DeviceMemoryResourceOptions,
    ManagedMemoryResource,
    PinnedMemoryResource,
    PinnedMemoryResourceOptions,
    VirtualMemoryResource,
    launch,
)
from support import ONE_THREAD, download, in_child, kernel_from, run_for

gpu = pytest.mark.gpu
MIB = 1 << 20
OWNED = {
    "device": lambda: DeviceMemoryResource(0, DeviceMemoryResourceOptions(max_size=64 * MIB)),
    "pinned": lambda: PinnedMemoryResource(PinnedMemoryResourceOptions(max_size=64 * MIB)),
    "numa": lambda: PinnedMemoryResource({"max_size": 64 * MIB, "numa_id": 0}),
}
SHARED = {"device": lambda: DeviceMemoryResource(0), "pinned": PinnedMemoryResource}


@pytest.fixture(params=OWNED)
def pool(request, device):
    return OWNED[request.param]()


@gpu
@pytest.mark.parametrize("make", [*OWNED.values(), *SHARED.values()])
def test_kernels_reach_a_pool(device, stream, make):
    pool = make()
    buffer = pool.allocate(4, stream=stream)
    buffer.fill(np.int32(41), stream=stream)
    kernel = kernel_from('extern "C" __global__ void k(int* out, int* in) { *out = *in + 1; }')
    assert run_for(np.int32, 1, stream, kernel, buffer) == [42]
    is_pinned = isinstance(pool, PinnedMemoryResource)
    assert (buffer.device_id, buffer.is_host_accessible) == (-is_pinned, is_pinned)
    assert buffer.is_device_accessible and buffer.memory_resource is pool
    assert not (pool.is_ipc_enabled or pool.is_mapped or pool.is_managed or pool.uuid)
    if is_pinned:
        assert np.from_dlpack(buffer).view(np.int32) == [41]


@gpu
@pytest.mark.parametrize("name", SHARED)
def test_the_process_pool_outlives_its_resources(device, stream, name):
    pool, twin = SHARED[name](), SHARED[name]()
    assert int(pool.handle) == int(twin.handle) != 0 and not pool.is_handle_owned
    pool.close()
    device.memory_resource.close()
    assert pool.is_closed
    assert twin.allocate(8, stream=stream).size == device.allocate(8, stream=stream).size == 8


@gpu
def test_the_device_pool_keeps_freed_memory(device, stream):
    pool = device.memory_resource
    assert isinstance(pool, DeviceMemoryResource)
    device.allocate(MIB, stream=stream).close()
    stream.sync()
    assert pool.attributes.reserved_mem_current >= MIB


@gpu
def test_buffers_outlive_their_closed_pool(pool, stream):
    buffer, attributes = pool.allocate(64, stream=stream), pool.attributes
    assert pool.is_handle_owned
    pool.close()
    pool.close()
    assert pool.is_closed and int(pool.handle) == 0
    for use in (lambda: pool.allocate(1, stream=stream), pool.trim, lambda: pool.attributes):
        with pytest.raises(RuntimeError, match="closed"):
            use()
    gc.collect()
    buffer.fill(3, stream=stream)
    assert (download(buffer, np.uint8, stream) == 3).all()
    assert attributes.used_mem_current == 64


@gpu
def test_counters_follow_allocation_and_trim(pool, stream):
    counters = pool.attributes
    counters.release_threshold = 2**64 - 1
    buffer = pool.allocate(MIB, stream=stream)
    assert counters.used_mem_current == MIB <= counters.reserved_mem_current
    buffer.close()
    stream.sync()
    assert (counters.used_mem_current, counters.used_mem_high) == (0, MIB)
    pool.trim(64 * MIB)
    assert counters.reserved_mem_current >= MIB
    pool.trim()
    counters.used_mem_high = counters.reserved_mem_high = 0
    assert counters.reserved_mem_current == counters.reserved_mem_high == 0
    assert counters.used_mem_high == 0
    assert "used_mem_high=0" in repr(counters)


@gpu
@pytest.mark.parametrize(
    "name", ["follow_event_dependencies", "allow_opportunistic", "allow_internal_dependencies"]
)
def test_reuse_settings(device, name):
    pool = OWNED["device"]()
    for value in (False, True):
        setattr(pool.attributes, f"reuse_{name}", value)
        assert getattr(pool.attributes, f"reuse_{name}") is value


@gpu
@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("used_mem_current", 0, AttributeError),
        ("used_mem_high", 1, AttributeError),
        ("release_treshold", 1, AttributeError),
        ("release_threshold", -1, ValueError),
        ("release_threshold", 1.0, TypeError),
    ],
)
def test_attributes_refuse(device, name, value, error):
    with pytest.raises(error):
        setattr(OWNED["device"]().attributes, name, value)


@gpu
@pytest.mark.parametrize("make", [DeviceMemoryResource, VirtualMemoryResource])
def test_out_of_memory_gives_both_sizes_and_passes(device, stream, make):
    resource = make(0)
    with pytest.raises(CUDAOutOfMemoryError) as caught:
        resource.allocate(1 << 40, stream=stream)
    asked, free, total = map(int, re.findall(r"\d{4,}", str(caught.value)))
    assert asked == 1 << 40 and 0 < free <= total < asked
    assert isinstance(caught.value, MemoryError)
    buffer = resource.allocate(8, stream=stream)
    buffer.fill(1, stream=stream)
    assert download(buffer, np.uint8, stream).all()


@gpu
def test_a_full_pool_names_its_limit(pool, stream):
    with pytest.raises(CUDAOutOfMemoryError, match=f"{1 << 30} bytes.*max_size is {64 * MIB}"):
        pool.allocate(1 << 30, stream=stream)
    assert pool.allocate(MIB, stream=stream).size == MIB


@gpu
def test_a_pool_that_is_not_shared_says_so(pool, stream):
    buffer = pool.allocate(8, stream=stream)
    for use in (
        lambda: pool.allocation_handle,
        lambda: buffer.ipc_descriptor,
        lambda: pickle.dumps(pool),
    ):
        with pytest.raises(RuntimeError, match="not IPC-enabled"):
            use()


@gpu
@pytest.mark.parametrize(
    ("size", "error"), [(-1, ValueError), (2**70, OverflowError), (1.5, TypeError)]
)
def test_allocate_refuses_a_size(device, stream, size, error):
    with pytest.raises(error, match="size"):
        device.allocate(size, stream=stream)


def test_a_negative_numa_node_is_refused():
    with pytest.raises(ValueError, match="numa_id"):
        PinnedMemoryResource({"numa_id": -1})


@pytest.mark.parametrize(
    "kind", [DeviceMemoryResource, PinnedMemoryResource, ManagedMemoryResource]
)
def test_a_pool_made_by_new_alone_is_closed(kind):
    pool = kind.__new__(kind)
    pool.close()
    assert pool.is_closed and not pool.is_ipc_enabled
    with pytest.raises(RuntimeError, match="closed"):
        pool.allocate(1, stream=None)


@gpu
def test_a_reused_block_keeps_stream_order(device, stream):
    slow = kernel_from(
        'extern "C" __global__ void k(int* x) {'
        "  for (auto start = clock64(); clock64() - start < 20000000;) {} *x = 1; }"
    )
    first = device.allocate(4, stream=stream)
    address = first.handle
    launch(stream, ONE_THREAD, slow, first)
    first.close()
    second = device.allocate(4, stream=stream)
    second.fill(0, stream=stream)
    assert (second.handle, download(second, np.int32, stream)) == (address, [0])


@gpu
@in_child
def test_trim_releases_spare_blocks():
    stream, pool = Device().create_stream(), Device().memory_resource
    Device().allocate(64, stream=stream)
    stream.sync()
    pool.trim()
    assert pool.attributes.reserved_mem_current == 0
