"""The heap under load, and when it runs out."""

import numpy as np
import pytest

from cuda.core import jit as cuda
from support import fake_driver, in_child
from support.fake_driver import on_fake_driver
from support.language import launch


def churn(errors, largest, rounds):
    """Hold arrays of many sizes, and count the elements that anybody else overwrote."""
    i = cuda.grid(1)
    state = i * 2654435761 + 12345
    old = np.full(1, i, np.int32)
    for _ in range(rounds):
        state = (state * 1103515245 + 12345) % 2**31
        new = np.full(1 + (state >> 8) % (largest if state % 16 == 0 else 40), i, np.int32)
        cuda.syncthreads()
        cuda.atomic.add(errors, 0, np.count_nonzero(old != i))
        if state % 3:
            old = new


def hold(out, size):
    a = np.empty(size, np.uint8)
    a[:: max(size // 4, 1)] = 1
    cuda.syncthreads()
    out[cuda.grid(1)] = len(a)


def test_blocks_never_overlap(target, allocated):
    blocks = 4 if target == "cpu" else 4096
    errors = np.zeros(1, np.int64)
    launch(cuda.jit(churn), blocks, 256, errors, 2000, 6)
    assert errors[0] == 0
    assert allocated() == blocks * 256 * 12


@pytest.mark.gpu
@pytest.mark.parametrize("target", ["cuda"], indirect=True)
def test_kernels_on_many_streams_share_the_heap(allocated):
    kernel, errors = cuda.jit(churn), cuda.to_device(np.zeros(1, np.int64))
    cuda.synchronize()
    for stream in [cuda.stream() for _ in range(8)] * 4:
        kernel[40, 128, stream](errors, 3000, 20)
    cuda.synchronize()
    assert errors.copy_to_host()[0] == 0
    assert allocated() == 32 * 40 * 128 * 40


@pytest.mark.parametrize(
    ("threads", "size"), [(1024, 48), (64, 1008), (16, 4080), (2, 32752), (1, 65520)]
)
def test_the_whole_heap_can_be_used_and_no_more(allocated, monkeypatch, threads, size):
    monkeypatch.setattr(cuda.config, "CUDA_NRT_HEAP_SIZE", 2**16)
    kernel, out = cuda.jit(hold), np.zeros(threads, int)
    for _ in range(2):
        with pytest.raises(
            MemoryError, match=rf"{size + 1} bytes: raise config.CUDA_NRT_HEAP_SIZE"
        ):
            launch(kernel, 1, threads, out, size + 1)
        launch(kernel, 1, threads, out, size)
        assert (out == size).all()


def test_a_full_grid_that_runs_out_ends(target, allocated, monkeypatch):
    monkeypatch.setattr(cuda.config, "CUDA_NRT_HEAP_SIZE", 2**20)
    kernel, blocks = cuda.jit(hold), 2 if target == "cpu" else 1024
    with pytest.raises(MemoryError):
        launch(kernel, blocks, 1024, np.zeros(blocks * 1024, int), 3000)
    launch(kernel, 1, 1, np.zeros(1, int), 2**20 - 16)


def test_impossible_sizes(allocated):
    @cuda.jit
    def kernel(out, rows, columns):
        kept = np.ones(len(out))
        out[0] = np.zeros((rows, columns)).size + kept[0]

    out = np.zeros(1)
    for shape in [(-1, 2), (-2, -2), (0, -1), (2**32, 2**32), (2**61, 1), (2**63 - 1, 2)]:
        with pytest.raises(ValueError, match=rf"shape \({shape[0]}, {shape[1]}\)"):
            launch(kernel, 1, 32, out, *shape)
    with pytest.raises(MemoryError, match="CUDA_NRT_HEAP_SIZE"):
        launch(kernel, 1, 32, out, 2**59, 1)
    launch(kernel, 1, 1, out, 2, 3)
    assert out[0] == 7


def test_nothing_is_counted_while_stats_are_off(allocated):
    kernel = cuda.jit(hold)
    cuda.rtsys.memsys_disable_stats()
    launch(kernel, 1, 8, np.zeros(8, int), 10)
    with pytest.raises(RuntimeError, match="CUDA_NRT_STATS"):
        cuda.rtsys.get_allocation_stats()
    cuda.rtsys.memsys_enable_stats()
    launch(kernel, 1, 8, np.zeros(8, int), 10)
    assert allocated() == 8


@on_fake_driver
def test_each_device_gets_one_heap_when_it_first_needs_it():
    def heaps_after(function):
        before = fake_driver.live().count("memory")
        cuda.jit(function, nrt=True)[1, 1](out, 4)
        return fake_driver.live().count("memory") - before

    def raising(out, size):
        assert out[:size].sum()

    cuda.config.CUDA_NRT_HEAP_SIZE = 2**16
    for device in cuda.gpus:
        with device:
            out = cuda.device_array(4, int)
            heaps_after(raising)  # This makes the device's error record.
            assert [heaps_after(function) for function in (raising, hold, hold)] == [0, 1, 0]


@pytest.mark.gpu
@in_child(CUDA_CORE_LINKER="driver")
def test_under_the_drivers_linker():
    errors = np.zeros(1, np.int64)
    cuda.rtsys.memsys_enable_stats()
    launch(cuda.jit(churn, nrt=True), 8, 256, errors, 2000, 6)
    assert errors[0] == 0
    assert cuda.rtsys.get_allocation_stats()[:2] == (8 * 256 * 12,) * 2

    # This code keeps its array to itself, so no declaration tells that it needs the runtime.
    source = cuda.CUSource("""
        #include <cuda_core_nrt.h>
        extern "C" __device__ int last(int n) {
          auto a = cuda_core::empty<int>(n);
          for (int i = 0; i < n; i++) a(i) = i * i;
          int result = a(n - 1);
          cuda_core::release(a);
          return result;
        }
    """)
    last = cuda.declare_device("last", "int32(int32)", link=source, abi="c")

    @cuda.jit
    def kernel(out):
        out[0] = last(out.size + 4)

    launch(kernel, 1, 1, errors)
    assert errors[0] == 16
    assert cuda.rtsys.get_allocation_stats()[:2] == (8 * 256 * 12 + 1,) * 2
