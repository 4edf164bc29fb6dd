"""Each driver call of the main job fails in turn. The fake driver aborts on a double free."""

import gc

import numpy as np
import pytest

from cuda.core import (
    CUDAError,
    Device,
    LaunchConfig,
    LegacyPinnedMemoryResource,
    ObjectCode,
    Program,
    host_launch,
    launch,
)
from cuda.core.utils import StridedMemoryView
from support import download, fake_driver, upload
from support.fake_driver import on_fake_driver
from support.faults import fail_each_call
from support.kernels import ARCH, SUM


def main_job(cubin):
    device = Device(0)
    device.set_current()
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


@on_fake_driver
def test_the_main_job():
    cubin = Program(SUM, "c++", ARCH).compile("cubin").code
    assert len(fail_each_call(lambda: main_job(cubin))) > 25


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
    with pytest.raises(CUDAError, match="CUDA_ERROR_NO_DEVICE"):
        Device()
    assert Device().device_id == 0
