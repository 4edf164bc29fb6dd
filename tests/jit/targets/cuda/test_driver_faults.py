"""Each driver call on the JIT's paths fails in turn, and the step that failed is tried again."""

import itertools
import os

import numpy as np
import pytest

from cuda.core import CUDAError, Device
from cuda.core import jit as cuda
from cuda.core.jit._runtime import faults
from cuda.core.jit._targets.nrt import heap
from support import fake_driver
from support.fake_driver import on_fake_driver
from support.faults import UNKNOWN, fail_each_call

VALUES = np.arange(12.0).reshape(3, 4)
# A dropped array orders its free after the streams that used it.
ORDERING = {"cuEventCreate", "cuEventRecord", "cuStreamWaitEvent"}


def retried(step, *args):
    """Return the step's result. If the driver fails, see the step work at once, and then raise."""
    try:
        return step(*args)
    except CUDAError:
        try:
            step(*args)
        except CUDAError as error:
            raise AssertionError("the step failed again") from error
        raise


def drained(job):
    """Return the job, followed by the wait that frees the host memory which its arrays had."""

    def run():
        try:
            job()
        except CUDAError as error:
            failure = error.with_traceback(None)
        else:
            failure = None
        retried(cuda.synchronize)
        if failure:
            raise failure

    return run


def fill(x, y):
    x[0, 0] = y[0, 0]


def check(x, y):
    assert x[0, 0] < y[0, 0]


def allocate(x, y):
    x[0] = (x + y)[0]


def read_back(array, stream=0):
    np.testing.assert_array_equal(array.copy_to_host(stream=stream), VALUES)


@on_fake_driver
def test_copies():
    def job():
        stream = retried(cuda.stream)
        first, second = retried(cuda.to_device, VALUES), retried(cuda.to_device, -VALUES, stream)
        retried(second.copy_to_device, first)
        retried(read_back, second)
        retried(read_back, first, stream)
        retried(first[:, ::2].copy_to_host)
        retried(first.setitem, (slice(None), 1), 5)
        retried(first.copy_to_host, np.empty((3, 4), order="F"))

    calls = fail_each_call(job, before_a_release=ORDERING)
    assert {"cuMemcpyAsync", "cuLaunchKernelEx", "cuStreamWaitEvent"} <= calls.keys()


@on_fake_driver
def test_host_memory():
    def job():
        for make in cuda.pinned_array, cuda.mapped_array, cuda.managed_array:
            (host := retried(make, (3, 4)))[...] = VALUES
            retried(read_back, retried(cuda.to_device, host))

    calls = fail_each_call(drained(job), harmless=["cuEventQuery"], before_a_release=ORDERING)
    assert {"cuMemAllocHost", "cuMemAllocManaged", "cuMemFree"} <= calls.keys()


@on_fake_driver
def test_mapping_existing_arrays():
    arrays = VALUES.copy(), VALUES.copy()
    calls = "cuMemHostRegister cuMemHostGetDevicePointer cuCtxSynchronize cuMemHostUnregister"
    for name, skip in itertools.product(calls.split(), range(len(arrays))):
        fake_driver.fail(name, UNKNOWN, skip)
        with pytest.raises(CUDAError, match="UNKNOWN"), cuda.mapped(*arrays) as (array, _):
            read_back(array)
        assert "registration" not in fake_driver.live()


@on_fake_driver
def test_arrays_of_other_libraries():
    class Foreign:
        def __init__(self, array, stream):
            interface = array.__cuda_array_interface__ | {"stream": int(stream.handle)}
            self.held, self.__cuda_array_interface__ = (array, stream), interface

    kernel = cuda.jit(fill)

    def job():
        theirs, x = Device(0).create_stream(), cuda.to_device(VALUES)
        foreign, external = retried(Foreign, x, theirs), cuda.external_stream(int(theirs.handle))
        retried(kernel[1, 1], foreign, foreign)
        retried(kernel[1, 1, external], x, x)
        retried(read_back, retried(cuda.as_cuda_array, foreign))
        retried(lambda: x.__dlpack__(stream=int(theirs.handle)))
        retried(cuda.synchronize)

    more = {"cuCtxRecordEvent", "cuStreamGetCtx"}
    assert more <= fail_each_call(job, before_a_release=ORDERING | more).keys()


@pytest.mark.parametrize("signatures", [None, ["void(f8[:, :], f8[:, :])", "(f4[:, :], f4[:, :])"]])
@on_fake_driver
def test_first_and_later_launches(signatures):
    # With one core there is one compiling thread, and so the same calls each time.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    def job():
        x, stream = cuda.to_device(VALUES), cuda.stream()
        kernel = retried(cuda.jit(signatures, shared_memory_carveout=50), fill)
        retried(kernel[1, 1], x, x)
        retried(kernel[1, 1, stream, 100_000], x, x)
        retried(kernel.forall(5), x, x)

    assert {"cuLibraryLoadData", "cuKernelSetAttribute"} <= fail_each_call(job).keys()


@on_fake_driver
def test_numpy_arguments():
    kernel = cuda.jit(fill)

    def job():
        host = VALUES.copy()
        try:
            retried(kernel[1, 1], host, VALUES)
            retried(kernel[1, 1, cuda.stream()], host[:, ::2], VALUES)
        finally:
            np.testing.assert_array_equal(host, VALUES)

    assert fail_each_call(job)["cuMemcpyAsync"] == 6


@on_fake_driver
def test_the_first_launch_of_a_kernel_that_raises():
    kernel, x = cuda.jit(check, debug=True), cuda.to_device(VALUES)

    def job():
        try:
            retried(kernel[1, 1], x, x)
        finally:
            faults._records.clear()
            faults.per_thread.records.clear()

    assert "cuMemAllocHost" in fail_each_call(job)


@on_fake_driver
def test_making_counting_and_replacing_the_heap():
    kernel, x = cuda.jit(allocate, nrt=True), cuda.to_device(VALUES)
    cuda.config.CUDA_NRT_STATS = True

    def job():
        try:
            for cuda.config.CUDA_NRT_HEAP_SIZE in 2**16, 2**17:
                retried(kernel[1, 1], x, VALUES)
            assert retried(cuda.rtsys.get_allocation_stats) == (0, 0, 0, 0)
        finally:
            heap._heaps.clear()

    assert fail_each_call(job)["cuStreamCreateWithPriority"] == 2


@on_fake_driver
def test_replacing_the_heap_makes_no_call_that_spoils_a_capture():
    kernel, x = cuda.jit(allocate, nrt=True), cuda.to_device(VALUES)
    for cuda.config.CUDA_NRT_HEAP_SIZE in 2**16, 2**17:
        fake_driver.take_calls()
        kernel[1, 1](x, x)
    calls = fake_driver.take_calls()
    assert {"cuCtxSynchronize", "cuCtxRecordEvent"}.isdisjoint(calls)
    assert "cuMemFree" in calls  # This waits for the kernels that use the old heap.


@on_fake_driver
def test_a_heap_that_does_not_fit():
    kernel, x = cuda.jit(allocate, nrt=True), cuda.to_device(VALUES)
    cuda.config.CUDA_NRT_HEAP_SIZE = 2**31
    with pytest.raises(MemoryError, match=r"lower config\.CUDA_NRT_HEAP_SIZE"):
        kernel[1, 1](x, x)
    cuda.config.CUDA_NRT_HEAP_SIZE = 2**16
    fake_driver.take_calls()
    kernel[1, 1](x, x)
    assert "cuLaunchKernelEx" in fake_driver.take_calls()


@on_fake_driver
def test_streams_events_and_devices():
    def job():
        stream, event = retried(cuda.stream), retried(cuda.event)
        for step in event.record, event.wait:
            retried(step, stream)
            retried(step)
        retried(stream.add_callback, lambda *_: None)
        for step in event.query, event.synchronize, stream.synchronize, cuda.close:
            retried(step)
        with cuda.gpus[1] as context:
            retried(context.get_memory_info)
            retried(cuda.default_stream().synchronize)

    cuda.select_device(0)
    assert {"cuEventRecord", "cuLaunchHostFunc", "cuMemPoolTrimTo"} <= fail_each_call(job).keys()
