"""Each driver call of the main job fails in turn. The fake driver aborts on a double free."""

import collections
import gc
import warnings

import numpy as np
import pytest

from cuda.core import (
    CUDAError,
    CUDAWarning,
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
from support.kernels import ARCH, SUM

UNKNOWN = 999
RELEASES = {
    "cuEventDestroy": "event",
    "cuStreamDestroy": "stream",
    "cuMemFreeAsync": "memory",
    "cuMemFreeHost": "memory",
    "cuLibraryUnload": "library",
}
# These only ask or restore state, and cannot fail where the calls around them succeed.
UNCHECKED = {
    "cuCtxPopCurrent",
    "cuGetErrorString",
    "cuStreamIsCapturing",
    "cuThreadExchangeStreamCaptureMode",
}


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


def outcome(cubin):
    """Return how the job reported a failure, and what it left behind."""
    before, reports = collections.Counter(fake_driver.live()), []
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            main_job(cubin)
        except CUDAError as error:
            reports.append(error.status)
        gc.collect(0)
    reports += [warning.category for warning in caught]
    return reports, list((collections.Counter(fake_driver.live()) - before).elements())


@on_fake_driver
def test_each_failure_reaches_the_caller_and_nothing_leaks():
    cubin = Program(SUM, "c++", ARCH).compile("cubin").code
    main_job(cubin)
    fake_driver.take_calls()
    assert outcome(cubin) == ([], [])
    counts = collections.Counter(fake_driver.take_calls())
    assert len(counts) > 25
    for name in counts.keys() - UNCHECKED:
        for skip in range(counts[name]):
            fake_driver.fail(name, UNKNOWN, skip)
            reports, left = outcome(cubin)
            if name in RELEASES:
                assert (reports, left) == ([CUDAWarning], [RELEASES[name]]), (name, skip)
            elif reports == [
                CUDAWarning
            ]:  # It failed inside a destructor, on the way to a release.
                assert (name, len(left)) == ("cuCtxGetCurrent", 1), (name, skip)
            else:
                assert (reports, left) == ([UNKNOWN], []), (name, skip)


@on_fake_driver
def test_children_die_before_their_parents_in_a_cycle():
    stream = Device(1).create_stream()
    cycle = [stream, Device(1).allocate(8, stream=stream)]
    cycle.append(cycle)
    del stream, cycle
    fake_driver.take_calls()
    gc.collect()
    releases = [name for name in fake_driver.take_calls() if name in RELEASES]
    assert (releases, fake_driver.live()) == (["cuMemFreeAsync", "cuStreamDestroy"], [])


@on_fake_driver
def test_a_failed_start_is_tried_again():
    fake_driver.fail("cuInit", 100)
    with pytest.raises(CUDAError, match="CUDA_ERROR_NO_DEVICE"):
        Device()
    assert Device().device_id == 0
