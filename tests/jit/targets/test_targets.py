"""Each target is a whole Target, and an object stays with the target that made it."""

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit._targets.cpu.executable import CpuExecutable
from cuda.core.jit._targets.cpu.target import CpuTarget
from cuda.core.jit._targets.cuda.executable import CudaExecutable
from cuda.core.jit._targets.cuda.target import CudaTarget
from cuda.core.jit._targets.protocol import Executable, Target
from support import fake_driver
from support.fake_driver import on_fake_driver


def members(kind):
    names = {*vars(kind), *getattr(kind, "__annotations__", ())}
    return {name for name in names if not name.startswith("_")}


def fill(x):
    x[cuda.grid(1)] = 7


@pytest.mark.parametrize(
    ("protocol", "kind"),
    [
        (Target, CudaTarget),
        (Target, CpuTarget),
        (Executable, CudaExecutable),
        (Executable, CpuExecutable),
    ],
)
def test_an_implementation_has_the_members_of_its_protocol_and_no_more(protocol, kind):
    assert members(kind) == members(protocol)


@on_fake_driver
def test_objects_of_the_cpu_target_need_no_driver_after_a_switch():
    cuda.config.target = "cpu"
    host = np.arange(12).reshape(3, 4)
    array, device = cuda.to_device(host), cuda.get_current_device()
    stream, event = cuda.stream(), cuda.event()
    cuda.config.target = "cuda"
    array[:, ::2] = 0
    host[:, ::2] = 0
    np.testing.assert_array_equal(array[::2, 1:].copy_to_host(), host[::2, 1:])
    event.record(stream)
    stream.synchronize()
    assert (device.name, int(stream), event.query()) == ("CPU target", 0, True)
    assert fake_driver.take_calls() == []


@on_fake_driver
def test_a_launch_follows_the_switch_and_refuses_the_other_targets_array():
    kernel, on_gpu = cuda.jit(fill), cuda.device_array(2)
    kernel[1, 2](on_gpu)
    cuda.config.target = "cpu"
    on_host = cuda.device_array(2)
    kernel[1, 2](on_host)
    assert list(on_host) == [7, 7]
    with pytest.raises(TypeError, match="in GPU memory, which the CPU target cannot reach"):
        kernel[1, 2](on_gpu)
    cuda.config.target = "cuda"
    with pytest.raises(TypeError, match="in host memory, which the GPU cannot reach"):
        kernel[1, 2](on_host)
