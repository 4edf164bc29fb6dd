import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cuda.core import jit as cuda
from support import run_python

pytestmark = pytest.mark.usefixtures("target")
on_gpu = pytest.mark.parametrize(
    "target", [pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True
)


class Rejected(Exception):
    def __init__(self, code, reason):
        super().__init__(code, reason)


@cuda.jit
def root(x):
    i = cuda.grid(1)
    if x[i] < 0:
        raise ValueError("negative")
    x[i] **= 0.5


def failing():
    values = np.full(64, 4.0)
    values[37] = -1
    return cuda.to_device(values)


def after_event(x, stream):
    (event := cuda.event()).record(stream)
    event.synchronize()


WAITS = {
    "device": lambda x, stream: cuda.synchronize(),
    "stream": lambda x, stream: stream.synchronize(),
    "event": after_event,
    "copy": lambda x, stream: x.copy_to_host(),
    "element": lambda x, stream: x[0],
}


@pytest.mark.parametrize("wait", WAITS)
def test_an_exception_comes_at_the_next_wait_and_only_once(wait):
    x, stream = failing(), cuda.stream()
    root[2, 32, stream](x)
    with pytest.raises(ValueError, match=r"^negative\n") as caught:
        WAITS[wait](x, stream)
    line = root.py_func.__code__.co_firstlineno + 4
    assert "thread (5, 0, 0) of block (1, 0, 0)" in str(caught.value)
    assert f'test_kernel_errors.py", line {line}, in root' in str(caught.value)
    root[1, 32](x)
    assert x[0] == pytest.approx(2**0.5)


def test_a_launch_with_host_arrays_raises_after_copying_back():
    x = np.array([4.0, -1])
    with pytest.raises(ValueError, match="negative"):
        root[1, 2](x)
    assert x[0] == 2


def test_the_exception_is_that_of_the_kernel_that_raised():
    @cuda.jit
    def other(code):
        assert code != 1, "not one"
        if code == 2:
            raise Rejected(code, "two")

    x = cuda.to_device(np.ones(1))
    other[1, 1](1)
    root[1, 1](x)
    with pytest.raises(AssertionError, match="not one"):
        cuda.synchronize()
    other[1, 1](2)
    with pytest.raises(Rejected) as caught:
        cuda.synchronize()
    assert caught.value.args == (2, "two")
    assert "thread (0, 0, 0)" in caught.value.__notes__[0]


def test_boundscheck_and_debug():
    def divide(x, i):
        x[i] //= x[0]

    x = cuda.to_device(np.array([0, 1]))
    cuda.jit(boundscheck=True)(divide)[1, 1](x, 2)
    with pytest.raises(IndexError):
        cuda.synchronize()
    for opt in False, None:
        with pytest.raises(ZeroDivisionError):
            cuda.jit(debug=True, opt=opt)(divide)[1, 1](x, 1)


def test_a_thread_does_not_take_the_exception_of_another():
    x = failing()
    with ThreadPoolExecutor(1) as worker:
        worker.submit(root[2, 32], x).result()
        cuda.synchronize()
        with pytest.raises(ValueError, match="negative"):
            worker.submit(cuda.synchronize).result()
        worker.submit(root[2, 32], x).result()
        with pytest.raises(ValueError, match="negative"):
            x.copy_to_host()  # But the array that the kernel was writing tells.


def test_the_exception_of_a_finished_thread_is_not_lost():
    thread = threading.Thread(target=root[2, 32], args=(failing(),))
    thread.start()
    thread.join()
    with pytest.raises(ValueError, match="negative"):
        cuda.synchronize()


UNHEARD = """
from cuda.core import Device, jit as cuda

@cuda.jit
def kernel():
    raise KeyError("unheard")

kernel[1, 1]()
if cuda.config.target == "cuda":
    Device().sync()
"""


def test_an_exception_that_nothing_waited_for_is_reported_at_exit(target):
    stderr = run_python("-c", UNHEARD, env={"CUDA_CORE_JIT_TARGET": target}).stderr
    assert "a kernel raised KeyError, and nothing waited for it: 'unheard'" in stderr


@cuda.jit
def raise_by_turns(first, step):
    for _ in range(first + step * cuda.blockIdx.x):
        cuda.nanosleep(500_000)
    raise ValueError("late")


def count_raises(*streams):
    """Wait for an idle stream again and again while the others run, and then for them."""
    count, idle, ends = 0, cuda.stream(), [cuda.event() for _ in streams]
    for end, stream in zip(ends, streams, strict=True):
        end.record(stream)
    is_last = False
    while not is_last:
        is_last = all(end.query() for end in ends)
        try:
            idle.synchronize()
        except ValueError:
            count += 1
    return count


def test_a_launch_whose_blocks_raise_at_different_times_raises_once():
    stream = cuda.stream()
    for _ in range(2):
        raise_by_turns[6, 1, stream](0, 20)
        assert count_raises(stream) == 1


@on_gpu
def test_a_launch_that_was_heard_does_not_hide_the_next():
    stream, idle, x = cuda.stream(), cuda.stream(), failing()
    root[1, 1](x)
    raise_by_turns[6, 1, stream](0, 40)
    with pytest.raises(ValueError, match="late"):
        for _ in range(10**6):
            idle.synchronize()
    root[2, 32, stream](x)
    with pytest.raises(ValueError, match="negative"):
        stream.synchronize()


@on_gpu
def test_each_replay_of_a_graph_raises_once():
    stream = cuda.stream()
    builder = stream.create_graph_builder().begin_building()
    raise_by_turns[6, 1, builder](0, 20)
    graph = builder.end_building().complete()
    for _ in range(2):
        graph.launch(stream)
        assert count_raises(stream) == 1
