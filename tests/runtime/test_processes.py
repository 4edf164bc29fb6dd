"""Exit, fork, signals and faults, each in a process of its own."""

import multiprocessing
import os
import signal
import threading
import time

import pytest

from cuda.core import CUDAError, Device, Program, launch
from support import ONE_THREAD, in_child, kernel_from, run_for, run_python
from support.kernels import SLOW_FILL, STORE

pytestmark = pytest.mark.gpu

PRELUDE = """
import time
from cuda.core import CUDAError, LegacyPinnedMemoryResource, host_launch
from support import *
from support.kernels import *
device = Device()
device.set_current()
stream = device.create_stream()
buffer = device.allocate(64, stream=stream)
kernel = kernel_from(SLOW_FILL)
event, pinned = stream.record(), np.from_dlpack(LegacyPinnedMemoryResource().allocate(8))
"""


def in_fork(function):
    """Return what `function` returns or raises in a forked child."""
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)

    def report():
        try:
            writer.send(function())
        except Exception as error:
            writer.send(error)

    child = context.Process(target=report)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    return reader.recv()


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "cycle = [stream, buffer, kernel]; cycle.append(cycle)",
        "launch(stream, ONE_THREAD, kernel, buffer, 1, 7, 300)",
        "for _ in range(5): host_launch(stream, lambda: time.sleep(0.1))",
        "import threading; threading.Thread(target=lambda: [stream.record() for _ in iter(int, 1)],"
        " daemon=True).start(); time.sleep(0.05)",
    ],
    ids=["globals", "cycle", "kernel in flight", "host functions in flight", "daemon thread"],
)
def test_exit_is_quiet(ending):
    assert run_python("-c", PRELUDE + ending).stderr == ""


def test_a_fault_says_that_the_context_is_lost_and_exit_is_quiet():
    ending = """
launch(stream, ONE_THREAD, kernel, 8, 1, 7, 0)
try:
    stream.sync()
except CUDAError as error:
    print(error)
del buffer, event, kernel, pinned
"""
    result = run_python("-c", PRELUDE + ending)
    assert "ILLEGAL_ADDRESS" in result.stdout
    assert "context is lost" in result.stdout
    assert "compute-sanitizer" in result.stdout
    assert result.stderr == ""


@in_child
def test_a_child_forked_before_cuda_starts_can_use_it():
    code = Program(STORE, "c++", {"arch": "compute_75", "define_macro": "VALUE=7"}).compile("ptx")
    kernel = code.get_kernel("k")
    assert in_fork(lambda: run_for("i4", 1, Device().create_stream(), kernel)) == 7


@in_child
def test_a_child_forked_after_cuda_starts_is_told_to_spawn():
    stream, kernel = Device().create_stream(), kernel_from(STORE, define_macro="VALUE=7")
    buffer = Device().allocate(4, stream=stream)
    launch(stream, ONE_THREAD, kernel, buffer)
    for use in (Device, stream.sync, lambda: launch(stream, ONE_THREAD, kernel, buffer)):
        error = in_fork(use)
        assert isinstance(error, CUDAError)
        assert "spawn" in str(error)
    assert in_fork(buffer.close) is None
    assert run_for("i4", 1, stream, kernel) == 7


@pytest.mark.parametrize("waiter", ["stream", "event", "device"])
@in_child
def test_ctrl_c_ends_a_long_wait(waiter):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    stream, kernel = Device().create_stream(), kernel_from(SLOW_FILL)
    launch(stream, ONE_THREAD, kernel, None, 0, 0, 1500)
    event = stream.record()

    def interrupt():  # This thread runs only because the wait releases the GIL.
        time.sleep(0.1)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        {"stream": stream, "event": event, "device": Device()}[waiter].sync()
    assert not event.is_done
    stream.sync()
