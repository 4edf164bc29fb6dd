"""Large copies of pageable memory, which threads share."""

import contextlib
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cuda.core import CUDAError, Device
from cuda.core import jit as cuda
from cuda.core.jit._runtime import transfer
from support import fake_driver, in_child, run_python
from support.fake_driver import on_fake_driver
from support.foreign import RawStream
from support.late import LONG, add_late, apart, full, on_another_thread

gpu = pytest.mark.gpu
CHUNK, THREADS = 1 << 16, 4
LARGE = 4 * CHUNK
SIZE = 50 * CHUNK + 12
OUT_OF_MEMORY, ILLEGAL_ADDRESS = 2, 700
STREAMS = {
    "legacy": cuda.legacy_default_stream,
    "per-thread": cuda.per_thread_default_stream,
    "blocking": cuda.stream,
    "non-blocking": apart,
}


@contextlib.contextmanager
def scaled_down(cores=THREADS, pin_after=0):
    """Make small copies count as large. Give a list that says which of them threads did."""
    from cuda.core.jit._runtime import pageable

    answers, try_copy = [], pageable.try_copy

    def noting(*arguments):
        answers.append(answer := try_copy(*arguments))
        return answer

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transfer, "LARGE_COPY", LARGE)
        patch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)))
        patch.setattr(pageable, "CHUNK", CHUNK)
        patch.setattr(pageable, "MAX_THREADS", THREADS)
        patch.setattr(pageable, "PIN_AFTER", pin_after)
        patch.setattr(pageable, "stagings", {})
        patch.setattr(pageable, "try_copy", noting)
        yield answers


@pytest.fixture
def by_threads(device):
    with scaled_down() as answers:
        yield answers


def noise(size=SIZE, seed=0):
    return np.random.default_rng(seed).integers(0, 256, size, np.uint8)


def round_trip(size=SIZE, seed=0, stream=0):
    host = noise(size, seed)
    result = cuda.to_device(host, stream).copy_to_host(stream=stream)
    if stream:
        stream.synchronize()
    assert np.array_equal(result, host)


def check_every_size_and_offset():
    sizes = [LARGE, LARGE + 1, 2 * THREADS * CHUNK - 1, 2 * THREADS * CHUNK, SIZE]
    with scaled_down() as answers:
        for size in sizes:
            host, whole = noise(size + 3, size)[3:], cuda.to_device(np.zeros(size + 2, np.uint8))
            whole[1:-1].copy_to_device(host)
            out = np.full(size + 12, 9, np.uint8)
            whole.copy_to_host(out[5:-5])
            assert np.array_equal(out, np.r_[[9] * 5, 0, host, 0, [9] * 5])
    assert answers == [True] * 3 * len(sizes)


def check_threads_copying_at_once():
    def work(seed):
        stream = cuda.per_thread_default_stream()
        for turn in range(10):
            round_trip(SIZE, 10 * seed + turn, stream)

    with scaled_down() as answers, ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert any(answers)


@on_fake_driver
def test_each_byte_is_copied_and_no_other():
    check_every_size_and_offset()


@on_fake_driver
def test_threads_that_copy_at_once_share_one_set_of_buffers():
    check_threads_copying_at_once()
    assert fake_driver.take_calls().count("cuMemAllocHost") == 1


@on_fake_driver
def test_nothing_is_loaded_for_a_smaller_copy():
    array = cuda.to_device(np.zeros(transfer.LARGE_COPY - 1, np.uint8))
    array.copy_to_host()
    assert "cuda.core.jit._runtime.pageable" not in sys.modules


@on_fake_driver
def test_memory_is_pinned_once_when_enough_has_been_copied():
    with scaled_down(pin_after=3 * SIZE) as answers:
        round_trip()
        assert "cuMemAllocHost" not in fake_driver.take_calls()
        round_trip()
        live = fake_driver.live()
        round_trip()
        assert fake_driver.live() == live
    assert answers == [False] * 2 + [True] * 4
    assert fake_driver.take_calls().count("cuMemAllocHost") == 1


@on_fake_driver
def test_the_threads_follow_the_cores_and_end_with_the_copy():
    array, host = cuda.device_array(SIZE, np.uint8), noise()
    for cores, helpers in [(1, 0), (2, 1), (3, 2), (4, 3), (64, THREADS - 1)]:
        with scaled_down(cores) as answers:
            fake_driver.take_calls()
            array.copy_to_device(host)
            assert fake_driver.take_calls().count("cuCtxSetCurrent") == helpers
            assert np.array_equal(array.copy_to_host(), host)
            assert answers == [cores > 1, cores > 3]
            assert threading.active_count() == 1
            assert not fake_driver.unrestored()


@on_fake_driver
def test_more_cores_get_more_buffers():
    with scaled_down(cores=2) as answers, pytest.MonkeyPatch.context() as patch:
        round_trip()
        patch.setattr(os, "sched_getaffinity", lambda _: set(range(THREADS)))
        fake_driver.take_calls()
        round_trip(seed=1)
        assert fake_driver.take_calls().count("cuCtxSetCurrent") == 2 * (THREADS - 1)
    assert answers == [True, False, True, True]


@on_fake_driver
def test_memory_that_the_driver_knows_is_copied_in_one_call():
    array = cuda.device_array(SIZE, np.uint8)
    pinned, managed = cuda.pinned_array(SIZE, np.uint8), cuda.managed_array(SIZE, np.uint8)
    with scaled_down() as answers:
        fake_driver.take_calls()
        for host in (pinned, np.asarray(managed)):
            array.copy_to_device(host)
            array.copy_to_host(host)
        managed.copy_to_device(noise())
        assert fake_driver.take_calls().count("cuMemcpyAsync") == 5
    assert not any(answers)


@on_fake_driver
def test_a_capture_gets_one_node():
    array, host = cuda.device_array(SIZE, np.uint8), noise()
    with scaled_down() as answers:
        builder = cuda.stream().create_graph_builder().begin_building()
        fake_driver.take_calls()
        array.copy_to_device(host, builder)
        assert fake_driver.take_calls().count("cuMemcpyAsync") == 1
        builder.end_building().complete()
    assert answers == [False]


@on_fake_driver
def test_each_device_has_its_buffers_and_they_outlast_close():
    host = noise()
    with scaled_down() as answers:
        with cuda.gpus[1]:
            far = cuda.to_device(host)
        round_trip()
        cuda.close()
        assert np.array_equal(far.copy_to_host(), host)
        round_trip()
        assert cuda.get_current_device().id == 0
    assert answers == [True] * 6
    assert fake_driver.take_calls().count("cuMemAllocHost") == 2


@on_fake_driver
def test_a_context_that_may_be_destroyed_gets_no_buffers():
    (device := Device(0)).set_current()
    (group,), _ = device.resources.sm.split({"count": 8})
    device.set_current(device.create_context({"resources": [group]}))
    with scaled_down() as answers:
        round_trip()
    assert answers == [False] * 2


@pytest.mark.parametrize("call", ["cuMemAllocHost", "cuStreamCreateWithPriority"])
@on_fake_driver
def test_the_driver_copies_until_buffers_can_be_had(call):
    array, host = cuda.device_array(SIZE, np.uint8), noise()
    with scaled_down(pin_after=2 * SIZE) as answers:
        fake_driver.fail(call, OUT_OF_MEMORY)
        for _ in range(2):
            array.copy_to_device(host)
            assert np.array_equal(array.copy_to_host(), host)
    assert answers == [False, False, False, True]


@on_fake_driver
def test_a_failure_on_any_thread_is_raised_and_the_next_copy_works():
    host = noise()
    array = cuda.to_device(host)
    failures = [("cuCtxSetCurrent", 1), ("cuMemcpyAsync", 0), ("cuMemcpyAsync", 30)]
    failures += [("cuEventRecord", 30), ("cuEventSynchronize", 30), ("cuStreamSynchronize", 0)]
    with scaled_down() as answers:
        for call, skip in failures:
            for copy in (array.copy_to_device, array.copy_to_host):
                fake_driver.fail(call, ILLEGAL_ADDRESS, skip)
                fake_driver.take_calls()
                with pytest.raises(CUDAError, match="ILLEGAL_ADDRESS"):
                    copy(host.copy())
                assert "cuStreamSynchronize" in fake_driver.take_calls()
                assert not fake_driver.unrestored()
                round_trip()
    assert all(answers)


@on_fake_driver
def test_after_ctrl_c_nothing_writes_to_the_array_and_the_next_copy_works():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    array, out = cuda.to_device(np.ones(8 * SIZE, np.uint8)), np.empty(8 * SIZE, np.uint8)
    with scaled_down() as answers:
        array.copy_to_host(out)
        for delay in np.linspace(1e-4, 1e-2, 20):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay)
                while signal.getitimer(signal.ITIMER_REAL)[0]:
                    array.copy_to_host(out)
                signal.raise_signal(signal.SIGALRM)  # So that none is left for later.
            out[:] = 0
            round_trip()
            assert not out.any()
    assert all(answers)


@on_fake_driver
def test_a_forked_child_is_refused_and_the_parent_goes_on():
    with scaled_down() as answers:
        array = cuda.to_device(noise())
        if (child := os.fork()) == 0:
            try:
                array.copy_to_host()
            except Exception as error:
                os._exit("spawn" not in str(error))
            os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
        round_trip()
    assert answers == [True] * 3


AT_EXIT = """
import atexit

def copy():
    print(cuda.to_device(np.ones(transfer.LARGE_COPY, "u1")).copy_to_host().all())

atexit.register(copy)  # It runs after the package's own handler, and the second one before.
import numpy as np
from cuda.core import jit as cuda
from cuda.core.jit._runtime import pageable, transfer

pageable.PIN_AFTER = 0
atexit.register(copy)
"""


def test_a_copy_works_at_exit():
    result = run_python("-c", AT_EXIT, env={"LD_PRELOAD": fake_driver.library()})
    assert (result.stdout.split(), result.stderr) == (["True"] * 2, "")


@gpu
def test_each_byte_is_copied_and_no_other_on_a_gpu(device):
    check_every_size_and_offset()


@gpu
def test_threads_may_copy_at_once(device):
    check_threads_copying_at_once()


@gpu
@in_child
def test_the_real_sizes():
    from cuda.core.jit._runtime import pageable

    host = np.arange(pageable.PIN_AFTER // 4 + 3, dtype=np.uint32)
    array, pinned = cuda.to_device(host), cuda.pinned_array_like(host)
    assert np.array_equal(array.copy_to_host(pinned), host)
    assert np.array_equal(array.copy_to_host(), host)


@cuda.jit
def increment(x):
    for i in range(cuda.grid(1), x.shape[0], cuda.gridsize(1)):
        for j in range(x.shape[1]):
            x[i, j] += 1


@gpu
@pytest.mark.parametrize("layout", [np.s_[:], np.s_[::2], "F"], ids=str)
def test_a_numpy_argument(by_threads, layout):
    host = np.arange(1 << 20, dtype=np.int32).reshape(-1, 16)
    host = np.asfortranarray(host) if layout == "F" else host[layout]
    expected = host + 1
    increment[128, 128](host)
    assert np.array_equal(host, expected)
    assert by_threads == [True, True]


def untracked(array):
    """Return a view that only the order of streams orders with `array`."""
    interface = {"version": 3, "shape": array.shape, "typestr": array.dtype.str}
    address = array.device_ctypes_pointer.value
    return cuda.from_cuda_array_interface({**interface, "data": (address, False)}, array)


ORDERED = [*((name, name) for name in STREAMS), ("legacy", "blocking"), ("blocking", "legacy")]


@gpu
@pytest.mark.parametrize(("first", "second"), ORDERED)
def test_a_copy_keeps_its_place_in_the_stream(by_threads, first, second):
    earlier = STREAMS[first]()
    stream = earlier if first == second else STREAMS[second]()
    x, seen = full(1, size=SIZE // 4), full(0)
    same, host = untracked(x), np.full(x.size, 7, "f4")
    add_late[1, 1, earlier](x, x, 1, LONG)
    assert same.copy_to_host(stream=stream)[0] == 2
    add_late[1, 1, earlier](seen, x, 0, LONG)
    same.copy_to_device(host, stream)
    host[:] = 0
    add_late[1, 1, earlier](x, x, 1, 0)
    assert seen[0] == 2
    assert np.array_equal(x.copy_to_host(), np.r_[8, np.full(x.size - 1, 7)])
    assert by_threads == [True] * 4


@gpu
def test_a_copy_follows_the_arrays_users_on_other_streams(by_threads):
    x, seen, stream, raw = full(1, size=SIZE // 4), full(0), apart(), RawStream()
    add_late[1, 1, stream](x, x, 1, LONG)
    assert x.copy_to_host(stream=raw)[0] == 2
    add_late[1, 1, stream](seen, x, 0, LONG)
    x.copy_to_device(np.full(x.size, 7, "f4"), raw)
    assert (seen[0], x[0]) == (2, 7)
    assert by_threads == [True] * 3


@gpu
def test_registered_memory_is_left_to_the_driver(by_threads):
    host = noise()
    with cuda.pinned(host):
        array = cuda.to_device(host)
    assert np.array_equal(array.copy_to_host(), host)
    assert by_threads == [False, True]


@gpu
@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_a_first_copy_spoils_no_capture(device, by_threads, is_elsewhere):
    x, stream, host = full(1), apart(), noise()
    array = cuda.device_array(SIZE, np.uint8, stream=stream)

    def copy():
        array.copy_to_device(host, stream)
        return array.copy_to_host(stream=stream)

    builder = device.create_graph_builder().begin_building("global")
    add_late[1, 1, builder](x, x, 1, 0)
    result = on_another_thread(copy) if is_elsewhere else copy()
    builder.end_building().complete().launch(stream)
    stream.sync()
    assert x[0] == 2
    assert np.array_equal(result, host)
    assert by_threads == [True, True]


@gpu
@in_child
def test_ctrl_c_ends_the_wait_for_the_stream():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    with scaled_down() as answers:
        x, stream = full(1, size=SIZE // 4), apart()
        out = np.zeros(x.size, "f4")
        add_late[1, 1, stream](x, x, 1, 20 * LONG)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            x.copy_to_host(out, stream)
        stream.sync()
        assert not out.any()
        assert x.copy_to_host()[0] == 2
    assert answers == [True, True]
