"""What the graph tests share."""

import functools
import gc
import time
import weakref

import numpy as np

from cuda.core import Buffer, Device, Program
from support import download, upload

SOURCE = """
extern "C" __device__ void cudaGraphSetConditional(unsigned long long handle, unsigned value);
extern "C" {
__global__ void add(int* x, int amount) { atomicAdd(x, amount); }
__global__ void times(int* x, int factor) { *x *= factor; }
__global__ void nothing() {}
__global__ void choose(unsigned long long condition, const int* x) {
  cudaGraphSetConditional(condition, *x);
}
__global__ void while_below(unsigned long long condition, const int* x, int limit) {
  cudaGraphSetConditional(condition, *x < limit);
}
__global__ void spin(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {}
}
}
"""
A_TENTH_OF_A_SECOND = 200_000_000  # In cycles, roughly.


@functools.cache
def _module():
    return Program(SOURCE, "c++").compile("cubin")


def kernel(name):
    return _module().get_kernel(name)


def ints(stream, *values):
    """Return a Buffer that holds these int32s, ready for any stream."""
    buffer = upload(np.array(values, np.int32), stream)
    stream.sync()
    return buffer


def read(buffer, stream):
    return download(buffer, np.int32, stream).tolist()


def after(graph, buffer, stream):
    """Launch a Graph, a definition or a finished builder, and return the buffer's int32s."""
    if hasattr(graph, "instantiate"):
        graph = graph.instantiate()
    elif hasattr(graph, "complete"):
        graph = graph.complete()
    graph.launch(stream)
    return read(buffer, stream)


def building(mode="relaxed"):
    return Device().create_graph_builder().begin_building(mode)


def watched(stream, *values):
    """Return a Buffer of int32s, and a weak reference that dies when its memory may be freed."""
    memory = ints(stream, *values)
    return Buffer.from_handle(memory.handle, memory.size, owner=memory), weakref.ref(memory)


def is_released(reference, patience=5.0):
    """The driver gives references back on a thread of its own, so this waits."""
    deadline = time.monotonic() + patience
    while True:
        time.sleep(0.01)
        gc.collect(0)
        if reference() is None or time.monotonic() > deadline:
            return reference() is None


def is_kept(reference):
    return not is_released(reference, 0.03)
