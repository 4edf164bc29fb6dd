"""launch() takes its usual arguments by a short way, which must agree with the general one."""

import inspect

import numpy as np
import pytest

from cuda.core import Device, LaunchConfig, launch
from support import ONE_THREAD, kernel_from
from support.fake_driver import launch_made_by, on_fake_driver

SOURCE = 'extern "C" __global__ void k(void* p, char a, int b, long long c) {}'


def stream_and_kernel(source=SOURCE):
    Device(0).set_current()
    return Device(0).create_stream(), kernel_from(source)


def test_the_signature_can_be_read():
    assert list(inspect.signature(launch).parameters) == [
        "stream",
        "config",
        "kernel",
        "kernel_args",
    ]


@on_fake_driver
def test_keywords_and_subclasses_are_taken():
    class Config(LaunchConfig):
        pass

    stream, kernel = stream_and_kernel('extern "C" __global__ void k() {}')
    config = Config(grid=2, block=3)
    by_name = launch_made_by(lambda: launch(stream, kernel=kernel, config=config))
    assert by_name == launch_made_by(launch, stream, config, kernel)
    assert by_name.grid == (2, 1, 1)
    for wrong in (stream, config), (stream, None, kernel), (stream, config, config):
        with pytest.raises(TypeError):
            launch(*wrong)


@on_fake_driver
def test_integers_of_each_length_arrive():
    stream, kernel = stream_and_kernel()
    for n in 0, 1, -1, 2**30 - 1, 2**30, 1 - 2**30, -(2**30), -(2**31):
        got = launch_made_by(launch, stream, ONE_THREAD, kernel, None, -2, n, n).parameters
        assert got[1:] == [np.int8(-2).tobytes(), np.int32(n).tobytes(), np.int64(n).tobytes()]


@on_fake_driver
def test_a_buffer_that_was_launched_is_still_checked():
    stream, kernel = stream_and_kernel()
    buffer = Device(0).allocate(8, stream=stream)
    for _ in range(2):
        got = launch_made_by(launch, stream, ONE_THREAD, kernel, buffer, 0, 0, 0).parameters
        assert got[0] == np.uint64(int(buffer.handle)).tobytes()
    with pytest.raises(TypeError, match=r"argument 2 of k .* the parameter has 4"):
        launch(stream, ONE_THREAD, kernel, buffer, 0, buffer, 0)
    with pytest.raises(OverflowError, match="argument 1 of k"):
        launch(stream, ONE_THREAD, kernel, buffer, 300, 0, 0)
    buffer.close()
    with pytest.raises(RuntimeError, match=r"argument 0 of k .* closed"):
        launch(stream, ONE_THREAD, kernel, buffer, 0, 0, 0)
