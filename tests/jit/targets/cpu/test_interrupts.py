"""Ctrl-C ends an endless kernel on the CPU target. Nothing can end one on a GPU."""

import _thread
import contextlib
import ctypes
import math
import os
import signal
import threading
import time

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit._targets.nrt import rtsys

# Only a thread can time out a test whose launch ignores signals.
pytestmark = pytest.mark.timeout(60, method="thread")


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch, interruptible):
    monkeypatch.setattr(cuda.config, "target", "cpu")


def ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


@contextlib.contextmanager
def once_started(action):
    """Yield a device array, and call ``action`` soon after a kernel has set its first element."""
    flags = cuda.to_device(np.zeros(4, np.int64))
    started = ctypes.c_int64.from_address(flags.device_ctypes_pointer.value)

    def watch():
        while not started.value:
            time.sleep(0.005)
        time.sleep(0.02)
        action()

    threading.Thread(target=watch, daemon=True).start()
    yield flags


def interrupt(body, grid=1, block=1, action=ctrl_c):
    @cuda.jit
    def kernel(flags):
        cuda.atomic.exch(flags, 0, 1)
        body(flags)

    with once_started(action) as flags, pytest.raises(KeyboardInterrupt) as caught:
        kernel[grid, block](flags)
    return caught.value


@cuda.jit
def reverse(a):
    held = np.full(4, a[cuda.threadIdx.x])
    cuda.syncthreads()
    a[len(a) - 1 - cuda.threadIdx.x] = held[3]


def assert_the_next_launch_works():
    reverse[1, 64](a := np.arange(64))
    assert a.tolist() == list(range(64))[::-1]


def empty(flags):
    while True:
        pass


def counting(flags):
    for i in range(2**62):
        flags[1] += i


def in_the_math_library(flags):
    x = 3.0
    while x:
        x = math.fmod(1e308, x + 0.1) + 1


def spinning(flags):
    while cuda.atomic.cas(flags, 1, 1, 2) != 1:
        pass


def at_barriers(flags):
    while True:
        cuda.syncthreads()
        flags[1] = cuda.shfl_xor_sync(-1, flags[1], 1)


def at_grid_barriers(flags):
    while True:
        cuda.cg.this_grid().sync()


def some_wait_for_one(flags):
    if cuda.threadIdx.x == 40:
        empty(flags)
    cuda.syncthreads()


def recursing(flags, depth=20):
    if depth:
        for _ in range(10):
            recursing(flags, depth - 1)
    flags[1] += 1


def printing(flags):
    while True:
        print("", flags[1])


spin_in_cpp = cuda.intrinsic("spin", {"void()": 'again: asm volatile(""); goto again'})


@pytest.mark.parametrize(
    ("body", "grid", "block"),
    [
        (empty, 1, 1),
        (counting, 2, 2),
        (in_the_math_library, 1, 1),
        (spinning, 2, 64),
        (at_barriers, 1, 64),
        (at_grid_barriers, 4, 32),
        (some_wait_for_one, 1, 64),
        (recursing, 1, 1),
        (printing, 1, 1),
        (lambda flags: spin_in_cpp(), 1, 1),
        (lambda flags: None, (2**20, 2**15), 1024),
    ],
)
def test_every_kind_of_endless_kernel(body, grid, block, capfd):
    interrupt(body, grid, block)
    assert_the_next_launch_works()


def test_an_interrupt_that_is_no_signal():
    interrupt(empty, action=_thread.interrupt_main)
    assert_the_next_launch_works()


KEEPS_AN_ARRAY = """
#include <cuda_core_nrt.h>
extern "C" __device__ int keep(int n) { return cuda_core::empty<int>(n)(0) = 1; }
"""


def test_the_heap_gets_back_what_the_threads_held(monkeypatch):
    # What an earlier heap still holds has no bearing on this one.
    monkeypatch.setattr(cuda.config, "CUDA_NRT_HEAP_SIZE", 2**19)
    keep = cuda.declare_device("keep", "i4(i4)", link=cuda.CUSource(KEEPS_AN_ARRAY), abi="c")

    @cuda.jit
    def keeping(out):
        out[0] = keep(4)

    keeping[1, 1](np.zeros(1))
    monkeypatch.setattr(cuda.config, "CUDA_NRT_HEAP_SIZE", 2**20)
    monkeypatch.setattr(cuda.config, "CUDA_NRT_STATS", True)

    def allocating(flags):
        held = np.zeros(2**16 + 9000 + flags[2])
        while True:
            held[0] += np.ones(flags[2] + 3).sum()

    before = rtsys.get_allocation_stats()
    for _ in range(3):
        interrupt(allocating)
    after = rtsys.get_allocation_stats()
    assert after.alloc - before.alloc == after.free - before.free > 3
    assert_the_next_launch_works()


def test_what_a_thread_raised_goes_with_the_interrupt():
    def body(flags):
        if cuda.threadIdx.x == 0:
            raise ValueError("the flag is never set")
        spinning(flags)

    assert "ValueError: the flag is never set" in interrupt(body, 1, 2).__notes__[0]
    assert_the_next_launch_works()


def test_a_handler_that_raises_nothing_lets_the_kernel_go_on():
    @cuda.jit
    def kernel(flags):
        cuda.atomic.exch(flags, 0, 1)
        spinning(flags)
        flags[3] = 7

    def handler(*_):
        flags[1:2].copy_to_device(np.ones(1, np.int64))
        assert_the_next_launch_works()

    with once_started(ctrl_c) as flags:
        signal.signal(signal.SIGINT, handler)
        kernel[1, 1](flags)
    assert flags.copy_to_host().tolist() == [1, 2, 0, 7]
