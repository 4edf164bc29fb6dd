"""A launch holds the arrays in a struct's fields for as long as it needs them."""

import gc
import weakref
from dataclasses import dataclass

import numpy as np

from cuda.core import Device
from cuda.core import jit as cuda
from support.fake_driver import on_fake_driver


@dataclass
class Buffer:
    data: object


@on_fake_driver
def test_a_graph_keeps_the_array_that_a_field_had():
    @cuda.jit
    def fill(buffer):
        buffer.data[0] = 1

    device = Device(0)
    device.set_current()
    buffer = Buffer(cuda.device_array(4, np.float32))
    fill[1, 1](buffer)
    cuda.synchronize()
    builder = device.create_graph_builder().begin_building()
    fill[1, 1, builder](buffer)
    graph = builder.end_building().complete()
    array, buffer.data = weakref.ref(buffer.data), None
    gc.collect()
    assert array() is not None
    del builder, graph
    gc.collect()
    device.sync()
    assert array() is None
