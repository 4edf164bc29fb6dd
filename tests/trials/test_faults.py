"""Each driver call of the main jobs fails in turn. The fake driver aborts on a double free."""

import gc
import os
import pickle

import numpy as np
import pytest

from cuda.core import (
    Buffer,
    CUDAError,
    Device,
    DeviceMemoryResource,
    Host,
    LaunchConfig,
    LegacyPinnedMemoryResource,
    Linker,
    ManagedMemoryResource,
    ObjectCode,
    PinnedMemoryResource,
    Program,
    VirtualMemoryResource,
    host_launch,
    launch,
)
from cuda.core.utils import StridedMemoryView, copy_batch
from support import ONE_THREAD, download, fake_driver, upload
from support.fake_driver import on_fake_driver
from support.faults import fail_each_call
from support.kernels import ARCH, SUM


def launch_and_copy(cubin):
    device = Device(0)
    stream, other = device.create_stream(options={"priority": -1}), device.create_stream()
    kernel = ObjectCode.from_cubin(cubin).get_kernel("k")
    kernel.attributes.preferred_shared_memory_carveout = 50
    values, out = upload(np.arange(4, dtype="i4"), other), device.allocate(4, stream=stream)
    out.fill(0, stream=stream)
    stream.wait(other)
    view = StridedMemoryView.from_buffer(values, (4,), dtype="i4")
    launch(stream, LaunchConfig(1, None, 1, 100_000), kernel, out, view, 4)
    host_launch(stream, int)
    out.copy_to(LegacyPinnedMemoryResource().allocate(4), stream=stream)
    stream.record().sync()
    download(out, "i4", stream)
    device.sync()


def driver_linker(cubin):
    code = Linker(ObjectCode.from_cubin(cubin), options={"lineinfo": True}).link("cubin")
    code.get_kernel("k").occupancy.max_active_blocks_per_multiprocessor(32, 0)
    code.get_module()


def events(_):
    near, far = Device(0).create_stream(), Device(1).create_stream()
    start, end = (near.record(options={"timing_enabled": True}) for _ in range(2))
    far.wait(end)
    assert end.is_done and end - start == 0
    pickle.loads(pickle.dumps(far.record(options={"ipc_enabled": True}))).sync()


def green_contexts(cubin):
    device = Device(0)
    (group,), _ = device.resources.sm.split({"count": 8})
    context = device.create_context({"resources": [group]})
    stream = context.create_stream()
    assert stream.resources.sm.sm_count == 8
    out = device.allocate(4, stream=stream)
    launch(stream, ONE_THREAD, ObjectCode.from_cubin(cubin).get_kernel("k"), out, out, 0)
    device.create_stream().wait(stream)
    context.close()


def pools(_):
    stream = Device(0).create_stream()
    pool = DeviceMemoryResource(0, {"max_size": 1 << 21})
    pool.peer_accessible_by = [1]
    pool.attributes.release_threshold = 1 << 20
    pinned = PinnedMemoryResource({"numa_id": 0})
    copy_batch(stream, [pool.allocate(8, stream=stream)], [pinned.allocate(8, stream=stream)])
    pool.trim()


def managed_memory(_):
    stream = Device(0).create_stream()
    buffer = ManagedMemoryResource({"preferred_location": 0}).allocate(8, stream=stream)
    buffer.read_mostly = True
    buffer.accessed_by = [Host()]
    buffer.prefetch(Device(0), stream=stream)
    buffer.discard_prefetch(Host(), stream=Device(0).default_stream)


def virtual_memory(_):
    stream, resource = Device(0).create_stream(), VirtualMemoryResource(0, {"peers": [1]})
    resource.modify_allocation(resource.allocate(1, stream=stream), 1 << 20)


def shared_pool(_):
    stream, pool = Device(0).create_stream(), DeviceMemoryResource(0, {"ipc_enabled": True})
    buffer = pool.allocate(8, stream=stream)
    mapped = DeviceMemoryResource.from_allocation_handle(0, int(pool.allocation_handle))
    Buffer.from_ipc_descriptor(mapped, buffer.ipc_descriptor, stream=stream)


def shared_virtual_memory(_):
    stream, resource = Device(0).create_stream(), VirtualMemoryResource(0)
    Buffer.from_ipc_descriptor(resource, resource.allocate(1).ipc_descriptor, stream=stream)


def views(_):
    stream = Device(0).create_stream()
    buffer = Device(0).allocate(256, stream=stream)
    view = StridedMemoryView.from_buffer(buffer, (8, 8), dtype="f4")
    StridedMemoryView(buffer, Device(0).create_stream())
    view.view(view._layout[::2]).copy_to(StridedMemoryView(np.zeros((8, 4), "f4").T), stream)
    view.as_tensor_map((4, 4)).replace_address(view)


JOBS = {
    "launch_and_copy": "cuLaunchKernelEx",
    "driver_linker": "cuLinkComplete",
    "events": "cuIpcOpenEventHandle",
    "green_contexts": "cuGreenCtxDestroy",
    "pools": "cuMemPoolDestroy",
    "managed_memory": "cuMemDiscardAndPrefetchBatchAsync",
    "virtual_memory": "cuMemUnmap",
    "shared_pool": "cuMemPoolImportPointer",
    "shared_virtual_memory": "cuMemImportFromShareableHandle",
    "views": "cuTensorMapReplaceAddress",
}
# Virtual memory waits for its device before it goes, and can grow at other addresses.
WAITS = {
    "before_a_release": [
        "cuDevicePrimaryCtxGetState",
        "cuMemAlloc",
        "cuStreamQuery",
        "cuStreamSynchronize",
    ]
}
ALLOWANCES = {
    "virtual_memory": {**WAITS, "harmless": ["cuMemAddressReserve"]},
    "shared_virtual_memory": WAITS,
    "views": {"harmless": ["cuEventQuery"]},  # What a copy used is held until the next time.
}


@pytest.mark.parametrize(("job", "landmark"), JOBS.items())
@on_fake_driver
def test_the_error_is_reported_and_nothing_leaks(job, landmark):
    os.environ["CUDA_CORE_LINKER"] = "driver"
    cubin = Program(SUM, "c++", ARCH).compile("cubin").code
    Device(0).set_current()
    assert landmark in fail_each_call(lambda: globals()[job](cubin), **ALLOWANCES.get(job, {}))


@on_fake_driver
def test_children_die_before_their_parents_in_a_cycle():
    stream = Device(1).create_stream()
    cycle = [stream, Device(1).allocate(8, stream=stream)]
    cycle.append(cycle)
    del stream, cycle
    fake_driver.take_calls()
    gc.collect()
    releases = [name for name in fake_driver.take_calls() if name in fake_driver.releases()]
    assert (releases, fake_driver.live()) == (["cuMemFreeAsync", "cuStreamDestroy"], [])


@on_fake_driver
def test_a_failed_start_is_tried_again():
    fake_driver.fail("cuInit", 100)
    with pytest.raises(CUDAError, match=r"CUDA_ERROR_NO_DEVICE.*CUDA_CORE_JIT_TARGET=cpu"):
        Device()
    assert Device().device_id == 0
