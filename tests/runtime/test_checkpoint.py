"""A real driver is only ever asked about a child that the test has started."""

import contextlib
import ctypes
import pickle
import select
import subprocess
import sys
import uuid

import pytest

from cuda.core import CUDAError, Device
from cuda.core._utils.bindings import cu
from cuda.core._utils.features import has_cuda
from cuda.core.checkpoint import Process
from support import TESTS, fake_driver, run_python
from support.fake_driver import on_fake_driver
from support.releases import fake_has_checkpoints

needs_headers = pytest.mark.skipif(not fake_has_checkpoints(), reason="needs the headers of 12.8")
SECONDS = 60
HOLDER = """
import numpy as np
from cuda.core import Device

device = Device(0)
device.set_current()
stream, values = device.create_stream(), np.arange(2**18, dtype="u4") * 2654435761
buffer = device.allocate(values.nbytes, stream=stream)
buffer.copy_from(values, stream=stream)
stream.sync()
print("ready", flush=True)
input()
after = buffer.copy_to(np.zeros_like(values), stream=stream)
stream.sync()
print("intact" if np.array_equal(after, values) else "changed", flush=True)
"""
# In a process of its own, so that a call that hangs can be ended.
CYCLE = """
import sys
from cuda.core import CUDAError
from cuda.core.checkpoint import Process

process, states = Process(int(sys.argv[1])), []
try:
    states.append(process.state)
    for step in lambda: process.lock(20_000), process.checkpoint, process.restore, process.unlock:
        step()
        states.append(process.state)
except CUDAError as error:
    if states and error.status not in (304, 500, 800, 801):  # The ways of saying "not here".
        raise
    print("refused after", states, error)
else:
    print(*states, process.restore_thread_id > 0)
"""


@contextlib.contextmanager
def holder():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLDER], **pipes) as child:
        try:
            assert select.select([child.stdout], [], [], SECONDS)[0], "the child did not start"
            assert child.stdout.readline() == "ready\n"
            yield child
        finally:
            child.kill()


def cycle_a_child():
    with holder() as child:
        output = run_python("-c", CYCLE, child.pid, timeout=SECONDS).stdout
        if output.startswith("refused"):
            pytest.skip(f"this machine has no checkpoints: {output}")
        assert output == "running locked checkpointed locked running True\n"
        assert child.communicate("\n", timeout=SECONDS)[0] == "intact\n"


def last_arguments():
    """Only the fake driver has this function, so calling it also proves which is loaded."""
    function = ctypes.CDLL("libcuda.so.1").fake_checkpoint_arguments
    function.restype = ctypes.c_char_p
    return function().decode()


@pytest.mark.gpu
def test_a_childs_array_is_intact_afterwards():
    cycle_a_child()


@needs_headers
@on_fake_driver
def test_arguments_and_errors():
    assert last_arguments() == ""
    with holder() as child:
        process = Process(child.pid)
        assert (process.pid, process.restore_thread_id) == (child.pid, child.pid + 1)
        with pytest.raises(CUDAError, match=r"ILLEGAL_STATE.* checkpoint\(\) needs .* locked"):
            process.checkpoint()
        process.lock(timeout_ms=250)
        assert (last_arguments(), process.state) == ("250", "locked")
        first, second = Device(0).uuid, Device(1).uuid
        mappings = [({}, "")]
        if has_cuda((13, 0)):
            mappings += [
                ({first: second, f"GPU-{second}": uuid.UUID(first)}, "1>2 2>1 "),
                ({cu.cuDeviceGetUuid(1): first.replace("-", "")}, "2>1 "),
            ]
            for mapping, kind in ({"x": first}, ValueError), ({1: 2}, TypeError), ([], TypeError):
                with pytest.raises(kind, match="gpu_mapping"):
                    process.restore(mapping)
        else:
            with pytest.raises(NotImplementedError, match="CUDA 13"):
                process.restore({first: second})
        for mapping, expected in mappings:
            process.checkpoint()
            assert process.state == "checkpointed"
            process.restore(mapping)
            assert (last_arguments(), process.state) == (expected, "locked")
        process.unlock()
        assert process.state == "running"
        fake_driver.fail("cuCheckpointProcessLock", 801)
        with pytest.raises(RuntimeError, match="cannot checkpoint"):
            process.lock()


@needs_headers
@on_fake_driver
def test_the_whole_cycle_on_the_fake_driver():
    assert last_arguments() == ""
    cycle_a_child()


def test_a_process_is_only_its_id():
    for pid, kind in (0, ValueError), (-1, ValueError), (True, TypeError), ("1", TypeError):
        with pytest.raises(kind, match="pid"):
            Process(pid)
    assert pickle.loads(pickle.dumps(Process(7))).pid == 7
    assert pickle.loads((TESTS / "stored" / "process.v1.pickle").read_bytes()).pid == 4321
