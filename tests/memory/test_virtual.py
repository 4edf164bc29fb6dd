import pickle

import numpy as np
import pytest

from cuda.core import (
    Buffer,
    CUDAError,
    VirtualMemoryBuffer,
    VirtualMemoryResource,
    VirtualMemoryResourceOptions,
    launch,
)
from cuda.core._memory.mappings import reserve
from cuda.core._utils.bindings import cu
from support import ONE_THREAD, download, kernel_from
from support.kernels import SLOW_FILL

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("error")]


@pytest.fixture
def resource(device):
    return VirtualMemoryResource(device)


def is_mapped(address):
    try:
        cu.cuMemRelease(cu.cuMemRetainAllocationHandle(address))
    except CUDAError:
        return False
    return True


def access(address):
    location = cu.CUmemLocation()
    location.type = cu.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    return cu.cuMemGetAccess(location, address)


def test_a_buffer_is_rounded_up_and_unmapped_by_close(resource, device, stream):
    buffer = resource.allocate(1)
    address = buffer.handle
    assert isinstance(buffer, VirtualMemoryBuffer) and buffer.size >= 4096
    assert (buffer.device_id, resource.device, buffer.is_mapped) == (0, device, False)
    assert buffer.is_device_accessible and not buffer.is_host_accessible
    buffer.fill(4, stream=stream)
    assert (download(buffer, np.uint8, stream) == 4).all() and is_mapped(address)
    buffer.close()
    assert not is_mapped(address)


@pytest.mark.parametrize("in_place", [True, False])
def test_growing_shares_the_old_memory(device, stream, in_place):
    unit = 2**25  # The driver puts a smaller reservation wherever it has room, despite a hint.
    # Addresses that were just given up are known to be free.
    hint = reserve(64 * unit, 0, 0).raw
    resource = VirtualMemoryResource(device, {"addr_hint": hint})
    small = resource.allocate(unit, stream=stream)
    small.fill(1, stream=stream)
    obstacle = None if in_place else reserve(unit, 0, small.handle + unit)
    large = resource.modify_allocation(small, 3 * unit - 1)
    assert (large.handle == small.handle, large.size, small.size) == (in_place, 3 * unit, unit)
    assert (download(large, np.uint8, stream)[:unit] == 1).all()
    large.fill(2, stream=stream)
    assert (download(small, np.uint8, stream) == 2).all()
    addresses = small.handle, large.handle, large.handle + unit
    small.close()
    assert (download(large, np.uint8, stream) == 2).all()
    large.close()
    assert not any(map(is_mapped, addresses))
    del obstacle


def test_a_size_already_covered_gives_an_alias(resource):
    buffer = resource.allocate(100)
    alias = resource.modify_allocation(buffer, 10)
    assert alias is not buffer and alias == buffer
    alias.close()
    assert is_mapped(buffer.handle)


def test_an_empty_buffer_grows(resource):
    empty = resource.allocate(0)
    assert (empty.handle, empty.size) == (0, 0)
    assert is_mapped(resource.modify_allocation(empty, 1).handle)


def test_a_config_applies_only_to_what_is_added(resource):
    small = resource.allocate(1)
    large = resource.modify_allocation(small, small.size + 1, {"self_access": "r"})
    assert (access(large.handle), access(large.handle + small.size)) == (3, 1)
    assert resource.config.self_access == "rw"


def test_close_waits_for_the_stream(resource, stream):
    slow = kernel_from(
        'extern "C" __global__ void k(int* x) {'
        "  for (auto start = clock64(); clock64() - start < 100000000;) {} *x = 1; }"
    )
    buffer = resource.allocate(1, stream=stream)
    launch(stream, ONE_THREAD, slow, buffer)
    done = stream.record()
    buffer.close()
    assert done.is_done


@pytest.mark.parametrize("how", ["drop", "close", "close elsewhere", "grown", "green"])
def test_unmapping_waits_for_work_on_any_stream(resource, device, stream, how):
    kernel, buffer = kernel_from(SLOW_FILL), resource.allocate(1)
    if how == "grown":
        buffer = resource.modify_allocation(buffer, 2 * buffer.size)
    elif how == "green":
        groups, _ = device.resources.sm.split({"count": 8})
        stream = device.create_context({"resources": groups}).create_stream()
    launch(stream, ONE_THREAD, kernel, buffer.handle + buffer.size - 4, 1, 7, 100)
    done = stream.record()
    if how == "close elsewhere":
        buffer.set_deallocation_stream(device.create_stream())
    if "close" in how:
        buffer.close()
    del buffer
    assert done.is_done


def test_the_source_of_a_queued_copy_can_be_dropped(resource, stream):
    target, source = resource.allocate(1), resource.allocate(1)
    source.fill(5, stream=stream)
    launch(stream, ONE_THREAD, kernel_from(SLOW_FILL), 0, 0, 0, 100)
    target.copy_from(source, stream=stream)
    del source
    assert (download(target, np.uint8, stream) == 5).all()


def test_alignment(device):
    resource = VirtualMemoryResource(device, {"addr_align": 1 << 28, "granularity": "minimum"})
    assert resource.allocate(1).handle % (1 << 28) == 0


@pytest.mark.parametrize(
    "place", [{"location_type": "host"}, {"location_type": "host_numa", "numa_id": 0}]
)
def test_host_memory(device, place):
    resource = VirtualMemoryResource(device, {**place, "handle_type": None})
    assert (resource.device, resource.device_id, resource.is_ipc_enabled) == (None, -1, False)
    small = resource.allocate(1)
    np.from_dlpack(small)[:] = 3
    large = np.from_dlpack(resource.modify_allocation(small, 2 * small.size))
    large[-1] = 4
    assert (large[0], large[-1]) == (3, 4)


def test_deallocate_frees_a_range_made_elsewhere(resource):
    size = resource.allocate(1).size
    address = cu.cuMemAddressReserve(size, 0, 0, 0)
    memory = cu.cuMemCreate(size, resource._recipe().properties(), 0)
    cu.cuMemMap(address, size, 0, memory, 0)
    cu.cuMemRelease(memory)
    Buffer.from_handle(address, size, mr=resource).close()
    assert not is_mapped(int(address))


def test_a_resource_pickles(device):
    resource = VirtualMemoryResource(device, {"peers": [0], "granularity": "minimum"})
    twin = pickle.loads(pickle.dumps(resource))
    assert (twin.config, twin.device) == (resource.config, device)


@pytest.mark.parametrize(
    "fields",
    [
        {"allocation_type": "managed"},
        {"location_type": "host"},
        {"location_type": "host_numa"},
        {"location_type": "host_numa", "numa_id": -1},
        {"location_type": "host_numa_current"},
        {"numa_id": 0},
        {"self_access": "w"},
        {"handle_type": "socket"},
        {"addr_align": 3},
        {"peers": [99]},
    ],
)
def test_options_are_refused(device, fields):
    with pytest.raises(ValueError):
        VirtualMemoryResource(device, VirtualMemoryResourceOptions(**fields))


def test_modify_allocation_refuses(resource, device, stream):
    buffer = resource.allocate(1)
    for foreign in (device.allocate(8, stream=stream), VirtualMemoryResource(0).allocate(1), None):
        with pytest.raises(TypeError, match="this resource"):
            resource.modify_allocation(foreign, 1)
    with pytest.raises(ValueError, match="handle_type"):
        resource.modify_allocation(buffer, 1, {"handle_type": None})
    with pytest.raises(OverflowError):
        resource.modify_allocation(buffer, 2**64 - 1)
    with pytest.raises(MemoryError):
        resource.modify_allocation(buffer, 1 << 40)
    assert is_mapped(buffer.handle)
    buffer.close()
    with pytest.raises(RuntimeError, match="closed"):
        resource.modify_allocation(buffer, 1)
