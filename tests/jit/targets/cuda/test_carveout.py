import pickle

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.fake_driver import on_fake_driver


def fill(x):
    x[0] = 1


def fill_from_the_heap(x):
    x[cuda.grid(1) % x.size] = np.ones(x.size).sum()


def carveout(kernel, *args):
    """Ask the driver, about the handle that a launch with these arguments uses."""
    from cuda.bindings import driver

    attribute = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT
    kernel[1, 1](*args)
    handle = kernel.get_kernel(*args).handle
    status, value = driver.cuKernelGetAttribute(attribute, handle, cuda.get_current_device().id)
    assert not status
    return value


@pytest.mark.parametrize("signature", [None, "void(f8[:])"])
@pytest.mark.parametrize(
    ("value", "error"),
    [(101, ValueError), ("most", ValueError), (0.5, TypeError), (True, TypeError)],
)
def test_a_bad_value_is_refused_at_decoration(signature, value, error):
    with pytest.raises(error, match="carveout"):
        cuda.jit(signature, shared_memory_carveout=value)


def test_a_device_function_has_none():
    with pytest.raises(ValueError, match="device=True"):
        cuda.jit(device=True, shared_memory_carveout="default")


def test_it_is_documented():
    assert "shared_memory_carveout" in cuda.jit.__doc__


@pytest.mark.gpu
@pytest.mark.parametrize(("value", "percent"), [("MaxL1", 0), (50, 50), ("maxshared", 100)])
def test_it_holds_for_every_specialisation_after_pickling_and_on_a_cache_hit(value, percent):
    kernel = cuda.jit(shared_memory_carveout=value)(fill)
    declared = cuda.jit("void(f8[:])", shared_memory_carveout=value)(fill)
    x = cuda.device_array(4)
    for each in kernel, declared, kernel.specialize(x), pickle.loads(pickle.dumps(kernel)):
        assert carveout(each, x) == percent
    assert carveout(kernel, np.zeros(1, "i4")) == carveout(declared, x[::2]) == percent
    assert carveout(cuda.jit(fill), x) == -1  # The same code, from the cache.


@pytest.mark.gpu
@pytest.mark.parametrize("blocks", [1, 2**31 - 1])  # The large grid gets code of its own.
@pytest.mark.parametrize("function", [fill, fill_from_the_heap])
def test_the_handle_that_is_launched_has_it(function, blocks):
    from cuda.bindings import driver

    kernel = pickle.loads(pickle.dumps(cuda.jit(shared_memory_carveout=25, nrt=True)(function)))
    x, stream = cuda.device_array(1), cuda.stream()
    driver.cuStreamBeginCapture(stream.handle, driver.CUstreamCaptureMode(0))
    try:
        kernel[blocks, 1, stream](x)
    finally:  # A capture that is left open would fail the tests that follow.
        graph = driver.cuStreamEndCapture(stream.handle)[1]
    node = driver.cuGraphGetNodes(graph, 1)[1][0]
    launched = driver.cuGraphKernelNodeGetParams(node)[1].func
    attribute = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT
    assert driver.cuFuncGetAttribute(attribute, launched)[1] == 25
    driver.cuGraphDestroy(graph)


@pytest.mark.gpu
def test_it_shows_in_the_occupancy():
    kernels = [cuda.jit("void(f8[:])", shared_memory_carveout=value)(fill) for value in (0, 100)]
    low, high = (kernel.report(block_size=64, sharedmem=16384)[0] for kernel in kernels)
    assert (low.carveout, high.carveout) == (0, 100)
    assert low.occupancy < high.occupancy


@on_fake_driver
def test_it_holds_on_a_second_device():
    kernel = cuda.jit(shared_memory_carveout=75)(fill)
    for device in cuda.gpus:
        with device:
            assert carveout(kernel, cuda.device_array(1)) == 75
