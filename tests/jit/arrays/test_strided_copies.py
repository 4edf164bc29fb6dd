"""Where a device array's strided copy runs, and what it waits for."""

import gc
import weakref

import numpy as np
import pytest

from cuda.core import Device
from cuda.core import jit as cuda
from support import fake_driver
from support.fake_driver import on_fake_driver

EVENS = slice(None, None, 2)


def waits_and_launches():
    wanted = ("cuStreamWaitEvent", "cuLaunchKernelEx")
    return [name for name in fake_driver.take_calls() if name in wanted]


@on_fake_driver
def test_a_reader_on_another_stream_waits_for_it():
    writer, reader = cuda.stream(), cuda.stream()
    target, source = cuda.to_device(np.zeros(8), writer), cuda.to_device(np.ones(4), writer)
    target.copy_to_host(stream=reader)
    fake_driver.take_calls()
    target.setitem(EVENS, source, writer)
    assert waits_and_launches() == ["cuStreamWaitEvent", "cuLaunchKernelEx"]
    target.copy_to_host(stream=reader)
    assert waits_and_launches() == ["cuStreamWaitEvent"]


@on_fake_driver
def test_one_into_mapped_memory_runs_on_the_device_of_its_source():
    mapped = cuda.mapped_array(8)
    with cuda.gpus[1]:
        source, stream = cuda.to_device(np.ones(4)), cuda.stream()
    for given, queue in (np.ones(4), 0), (source, 0), (source, stream):
        fake_driver.take_calls()
        mapped[EVENS].copy_to_device(given, queue)
        assert fake_driver.take_calls().count("cuLaunchKernelEx") == 1
    with pytest.raises(ValueError, match="on device 1, and the stream on 0"):
        mapped[EVENS].copy_to_device(source, cuda.stream())


@on_fake_driver
def test_a_graph_keeps_the_arrays_of_one():
    class Owner:
        def __init__(self, array):
            self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__

    target, owner = cuda.to_device(np.zeros(8)), Owner(cuda.to_device(np.ones(4)))
    source, alive = cuda.as_cuda_array(owner), weakref.ref(owner)
    builder = Device(0).create_graph_builder().begin_building()
    target.setitem(EVENS, source, builder)
    graph = builder.end_building().complete()
    del source, owner
    gc.collect()
    cuda.synchronize()
    assert alive() is not None
    graph.close()
    builder.close()
    cuda.synchronize()
    gc.collect()
    cuda.synchronize()
    assert alive() is None
