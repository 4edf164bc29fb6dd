import weakref

import numpy as np
import pytest

from cuda.core import (
    LEGACY_DEFAULT_STREAM,
    PER_THREAD_DEFAULT_STREAM,
    Device,
    EventOptions,
    Stream,
    StreamOptions,
    launch,
)
from cuda.core.typing import IsStreamType
from support import ONE_THREAD, download, in_child, kernel_from, upload
from support.kernels import SLOW_FILL


class Foreign:
    def __init__(self, answer):
        self.answer = answer

    def __cuda_stream__(self):
        return self.answer


def test_the_default_streams_need_no_driver_and_cannot_be_closed():
    for stream, address in (LEGACY_DEFAULT_STREAM, 1), (PER_THREAD_DEFAULT_STREAM, 2):
        stream.close()
        assert isinstance(stream, IsStreamType)
        assert (stream.__cuda_stream__(), int(stream.handle)) == ((0, address), address)
        assert stream == Stream.from_handle(address)


@pytest.mark.gpu
@in_child(CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM="1")
def test_the_per_thread_default_stream():
    Device().set_current()
    stream = Device().default_stream
    assert stream is PER_THREAD_DEFAULT_STREAM
    assert download(upload(np.arange(3), stream), "i8", stream).tolist() == [0, 1, 2]


@pytest.mark.gpu
def test_stream_options(device):
    plain = device.create_stream()
    urgent = device.create_stream(options=StreamOptions(nonblocking=False, priority=-1))
    assert (plain.is_nonblocking, plain.priority) == (True, 0)
    assert (urgent.is_nonblocking, urgent.priority) == (False, -1)
    assert (plain.device, plain.context) == (device, device.context)
    assert plain != urgent
    assert device.default_stream is LEGACY_DEFAULT_STREAM
    with pytest.raises(ValueError, match="priority must be from"):
        device.create_stream(options={"priority": 5})
    with pytest.raises(ValueError, match="both"):
        device.create_stream(plain, StreamOptions())


@pytest.mark.gpu
def test_a_foreign_stream_is_kept_alive(device, stream):
    foreign = Foreign(stream.__cuda_stream__())
    alive, wrapped = weakref.ref(foreign), device.create_stream(foreign)
    del foreign
    assert (wrapped, hash(wrapped), wrapped.context) == (stream, hash(stream), stream.context)
    assert alive() is not None
    wrapped.close()
    assert alive() is None


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("thing", "error"),
    [
        (7, TypeError),
        (Foreign((1, 0)), RuntimeError),
        (Foreign(0), RuntimeError),
        (Foreign((0, "x")), TypeError),
    ],
)
def test_what_is_not_a_stream(device, thing, error):
    with pytest.raises(error, match="stream"):
        device.create_stream(thing)


@pytest.mark.gpu
@pytest.mark.parametrize("through", [Stream.record, lambda stream: stream], ids=["event", "stream"])
def test_wait_orders_two_streams(device, stream, through):
    other = device.create_stream()
    buffer = upload(np.zeros(1, "i4"), other)
    launch(other, ONE_THREAD, kernel_from(SLOW_FILL), buffer, 1, 7, 100)
    stream.wait(through(other))
    assert download(buffer, "i4", stream) == 7
    with pytest.raises(ValueError, match="only an Event or a stream"):
        stream.wait(3)


@pytest.mark.gpu
@pytest.mark.parametrize("blocking", [False, True])
def test_events_time_the_work_between_them(device, stream, blocking):
    kernel, options = kernel_from(SLOW_FILL), EventOptions(True, blocking)
    start, end = device.create_event(options), device.create_event(options)
    assert (end.is_timing_enabled, end.is_blocking_sync, end.is_ipc_enabled) == (1, blocking, 0)
    with pytest.raises(RuntimeError, match="must be recorded"):
        end - start
    stream.record(start)
    launch(stream, ONE_THREAD, kernel, None, 0, 0, 300)
    assert stream.record(end) is end
    assert not end.is_done
    with pytest.raises(RuntimeError, match="must have completed"):
        end - start
    end.sync()
    assert end.is_done
    assert end - start >= 299  # The kernel waits this long by the GPU's own clock.
    assert (end.device, end.context, end == start) == (device, device.context, False)
    with pytest.raises(RuntimeError, match="timing enabled"):
        stream.record() - start
    with pytest.raises(TypeError):
        1 - end


@pytest.mark.gpu
def test_ipc_events_follow_their_rules(device, stream):
    event = stream.record(options={"ipc_enabled": True})
    assert event.ipc_descriptor == event.ipc_descriptor
    with pytest.raises(RuntimeError, match="not IPC-enabled"):
        _ = stream.record().ipc_descriptor
    with pytest.raises(TypeError, match="recorded once"):
        stream.record(event)
    with pytest.raises(TypeError, match="timing"):
        stream.record(options={"ipc_enabled": True, "timing_enabled": True})
    with pytest.raises(TypeError, match=r"Stream\.record"):
        device.create_event({"ipc_enabled": True})


@pytest.mark.gpu
def test_closed_objects_say_so(stream):
    event = stream.record()
    for thing in (event, stream):
        thing.close()
        thing.close()
        assert (thing.is_closed, int(thing.handle), "closed" in repr(thing)) == (True, 0, True)
        with pytest.raises(RuntimeError, match="has been closed"):
            thing.sync()
