import gc
import weakref

import numpy as np
import pytest

from cuda.core import jit as cuda
from support import in_child

pytestmark = pytest.mark.gpu


def accumulate(total, x, n):
    i = cuda.grid(1)
    assert n > 0
    total[i] += (np.ones(n) * x[i]).sum()


@in_child
def test_a_first_call_that_allocates_is_captured_and_its_graph_keeps_what_it_needs():
    stream = cuda.stream()
    total, x = cuda.to_device(np.zeros(32)), cuda.to_device(np.arange(32.0))
    alive = weakref.ref(x._memory.owner)
    builder = stream.create_graph_builder().begin_building()
    scratch = cuda.device_array(32, stream=builder)
    scratch.copy_to_device(x, stream)
    cuda.jit(accumulate)[1, 32, builder](total, scratch, 3)
    graph = builder.end_building().complete()
    del x, scratch
    cuda.config.CUDA_NRT_HEAP_SIZE = 2**20  # The next launch replaces the heap.
    cuda.jit(accumulate)[1, 32](np.zeros(32), np.zeros(32), 3)
    gc.collect()
    assert alive() is not None
    assert not total.copy_to_host().any()
    for _ in range(2):
        graph.launch(stream)
    stream.synchronize()
    assert list(total) == list(range(0, 192, 6))


def test_a_host_array_is_refused_and_the_capture_survives(device):
    kernel, total = cuda.jit(accumulate), cuda.to_device(np.ones(32))
    builder = device.create_graph_builder().begin_building()
    with pytest.raises(TypeError, match="to_device"):
        kernel[1, 32, builder](total, np.ones(32), 1)
    kernel[1, 32, builder](total, total, 1)
    builder.end_building().complete().launch(device.default_stream)
    assert list(total) == [2] * 32
