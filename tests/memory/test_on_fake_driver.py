"""What needs a second device, a failing driver, or a count of the driver's calls."""

import gc
import os
import pickle
import weakref

import numpy as np
import pytest

from cuda.core import (
    Buffer,
    CUDAError,
    Device,
    DeviceMemoryResource,
    MemoryResource,
    Stream,
    VirtualMemoryResource,
)
from cuda.core._memory.places import DEVICE, Place
from cuda.core._utils.bindings import cu
from cuda.core.utils import CopyOptions, StridedMemoryView
from support import fake_driver
from support.fake_driver import on_fake_driver

OUT_OF_MEMORY, UNKNOWN = 2, 999


def calls_of(name):
    return fake_driver.take_calls().count(name)


@on_fake_driver
def test_peer_access_is_a_live_set():
    pool = DeviceMemoryResource(0)
    peers = DeviceMemoryResource(0).peer_accessible_by
    pool.peer_accessible_by = [0, Device(1)]
    assert list(peers) == [Device(1)] and 1 in peers and 0 not in peers and "1" not in peers
    fake_driver.take_calls()
    for change, expected, changes in [
        (lambda: peers.add(1), {Device(1)}, 0),
        (lambda: peers.discard(7), {Device(1)}, 0),
        (lambda: peers.intersection_update([0, 1], [1]), {Device(1)}, 0),
        (lambda: peers.symmetric_difference_update([1]), set(), 1),
        (lambda: peers.update([0], [1]), {Device(1)}, 1),
        (lambda: peers.difference_update([Device(1)]), set(), 1),
        (lambda: peers.__ior__({1}), {Device(1)}, 1),
        (peers.clear, set(), 1),
    ]:
        change()
        assert (peers, calls_of("cuMemPoolSetAccess")) == (expected, changes)
    for devices, error in [([1, 2], ValueError), ([1, None], TypeError), (1, TypeError)]:
        with pytest.raises(error):
            pool.peer_accessible_by = devices
    assert not peers


@on_fake_driver
def test_virtual_memory_grants_its_peers_access():
    resource = VirtualMemoryResource(1, {"peers": [0], "peer_access": "r"})
    buffer = pickle.loads(pickle.dumps(resource)).allocate(1)
    flags = [cu.cuMemGetAccess(Place(DEVICE, n).struct(), buffer.handle) for n in (0, 1)]
    assert (flags, buffer.device_id) == ([1, 3], 1)


@on_fake_driver
def test_a_failed_growth_leaves_nothing_behind():
    resource = VirtualMemoryResource(0)
    buffer = resource.allocate(1)
    before = fake_driver.live()
    steps = [("cuMemCreate", 0), ("cuMemAddressReserve", 1)]
    for name, skip in steps + [
        (name, n) for name in ("cuMemMap", "cuMemSetAccess") for n in (0, 1)
    ]:
        fake_driver.fail(name, UNKNOWN, skip)
        with pytest.raises(CUDAError) as caught:
            resource.modify_allocation(buffer, 1 << 20)
        assert (caught.value.status, fake_driver.live()) == (UNKNOWN, before), (name, skip)
    buffer.close()
    assert fake_driver.live() == []


@on_fake_driver
def test_views_name_what_their_device_lacks():
    near, far = (Device(n).create_stream() for n in (0, 1))
    here, there = (
        StridedMemoryView.from_buffer(s.device.allocate(64, stream=s), (4, 4), dtype="f4")
        for s in (near, far)
    )
    with pytest.raises(CUDAError, match=r"compute capability 9\.0.*device 1 has 8"):
        there.as_tensor_map((4, 4))
    with pytest.raises(ValueError, match="peer access"):
        here.copy_from(there.view(there._layout[::-1]), near)


@on_fake_driver
def test_a_small_block_is_reused_only_on_its_own_stream():
    device = Device(0)
    device.set_current()
    stream, other = device.create_stream(), device.create_stream()
    pools = Device(1).memory_resource, DeviceMemoryResource(0)
    address = device.allocate(64, stream=stream).handle
    fake_driver.take_calls()
    assert device.allocate(64, stream=stream).handle == address
    assert not [name for name in fake_driver.take_calls() if name.startswith("cuMem")]
    strangers = [
        device.allocate(64, stream=other),
        device.allocate(63, stream=stream),
        *(pool.allocate(64, stream=stream) for pool in pools),
    ]
    assert address not in [buffer.handle for buffer in strangers]
    device.allocate(64, stream=stream).close(other)
    assert device.allocate(64, stream=stream).handle != address
    assert device.allocate(64, stream=other).handle == address


@on_fake_driver
def test_few_blocks_are_kept_and_none_for_long():
    device = Device(0)
    device.set_current()
    stream = device.create_stream()
    device.allocate(65537, stream=stream)
    for unowned in (device.default_stream, Stream.from_handle(int(stream.handle))):
        device.allocate(64, stream=unowned)
    assert fake_driver.live() == ["stream"]

    def run_out():
        fake_driver.fail("cuMemAllocFromPoolAsync", OUT_OF_MEMORY)
        device.allocate(1 << 20, stream=stream)

    pool = DeviceMemoryResource(0)
    for release in (pool.trim, lambda: pool.attributes.used_mem_current, run_out, stream.close):
        for size in range(1, 100):
            device.allocate(size, stream=stream)
        assert fake_driver.live().count("memory") == 8
        release()
        assert "memory" not in fake_driver.live()
    assert fake_driver.live() == []


@on_fake_driver
def test_a_forked_child_has_no_spare_blocks():
    device = Device(0)
    stream = device.create_stream()
    device.allocate(64, stream=stream)
    if (child := os.fork()) == 0:
        with pytest.raises(CUDAError, match="spawn"):
            device.allocate(64, stream=stream)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


@on_fake_driver
def test_a_default_stream_needs_a_context():
    device = Device(0)
    buffer = device.allocate(8, stream=device.create_stream())
    with pytest.raises(RuntimeError, match="set_current") as caught:
        buffer.close(device.default_stream)
    assert isinstance(caught.value, CUDAError) and not buffer.is_closed


@on_fake_driver
def test_a_copy_with_options_keeps_its_host_array_until_it_is_done():
    gc.disable()  # The fake's work is done at once, and a collection would notice that.
    stream, array = Device(0).create_stream(), np.zeros(8, "u1")
    buffer, reference = Device(0).allocate(8, stream=stream), weakref.ref(array)
    buffer.copy_from(array, stream=stream, options=CopyOptions())
    del array
    assert reference() is not None
    stream.sync()
    assert reference() is None


@on_fake_driver
def test_what_was_closed_can_still_be_found_in_a_set():
    stream = Device(0).create_stream()
    things = [stream, stream.record(), stream.context, Device(0).allocate(8, stream=stream)]
    found = set(things)
    for thing in things:
        thing.close()
        thing.close()
        found.remove(thing)
    assert not found


@on_fake_driver
def test_an_object_is_closed_before_its_resource_is_released():
    """Otherwise another thread could take the resource while the driver is destroying it."""
    seen = []

    class Watching(MemoryResource):
        def deallocate(self, ptr, size, *, stream=None):
            seen.append(buffer.is_closed)

    Device(0).set_current()
    buffer = Buffer.from_handle(4096, 8, Watching())
    buffer.close()
    assert seen == [True]
