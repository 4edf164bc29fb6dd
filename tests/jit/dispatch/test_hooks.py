"""Extensions, callbacks, the launch that a compile sees, warnings, and pickled launches."""

import pickle
import sys
import threading
import warnings

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import launchconfig
from cuda.core.jit._dispatch import specialization
from cuda.core.jit.errors import NumbaInvalidConfigWarning, NumbaPerformanceWarning
from support import TESTS, in_child


def store(out, value=7):
    out[0] = value


class Box:
    def __init__(self, content):
        self.content = content


class Unbox:
    def prepare_args(self, ty, val, stream, retr):
        return ty, val.content if isinstance(val, Box) else val


def test_extensions_run_last_first_and_may_ask_for_work_afterwards(target):
    seen, out = [], np.zeros(1)

    class Narrow:
        def prepare_args(self, ty, val, stream, retr):
            seen.append((ty, stream))
            retr.append(lambda: seen.append(out[0]))
            return (cuda.float32, val) if isinstance(val, float) else (ty, val)

    kernel = cuda.jit(store, extensions=[Narrow(), Unbox()])
    kernel[1, 1](out, value=Box(0.1))
    narrowed = float(np.float32(0.1))
    assert seen == [(cuda.float64[::1], 0), (None, 0), narrowed, narrowed]
    assert kernel.signatures == [(cuda.float64[::1], cuda.float32)]


def test_an_extension_can_be_added_later_and_goes_with_copies_of_the_kernel(cpu):
    kernel, out = cuda.jit(store), cuda.to_device(np.zeros(1))
    launch = kernel[1, 1]
    launch(out, 1)
    kernel.extensions.append(Unbox())
    copies = [kernel.specialize(out, 1)[1, 1], pickle.loads(pickle.dumps(kernel))[1, 1]]
    for number, each in enumerate([launch, *copies], 2):
        each(Box(out), number)
        assert out[0] == number
    with pytest.raises(TypeError, match="prepare_args"):
        cuda.jit(extensions=[object()])


def test_callbacks_run_before_each_launch_of_their_shape(target):
    kernel, out, seen = cuda.jit(store), np.zeros(1), []

    def note(specialization, launch):
        seen.append((specialization.argument_types[1], launch.blockdim, launch.args[1], out[0]))

    kernel[1, 2].pre_launch_callbacks.append(note)
    kernel[1, 2](out, 1)
    kernel[1, 3](out, 2)
    kernel[1, 2](out)
    assert seen == [(cuda.int64, (2, 1, 1), 1, 0), (cuda.int64, (2, 1, 1), 7, 2)]
    assert kernel[1, 2].args is None


@pytest.fixture
def while_compiling(monkeypatch, cpu):
    """Return a list of functions that each compile calls, as it would an overload."""
    functions, real = [], specialization.Specialization

    def compile_and_call(*args):
        for function in functions:
            function()
        return real(*args)

    monkeypatch.setattr(specialization, "Specialization", compile_and_call)
    return functions


def test_a_compile_sees_its_launch_and_other_threads_do_not(while_compiling):
    kernel, out, seen = cuda.jit(store), np.zeros(1), []

    def look():
        launch = launchconfig.ensure_current_launch_config()
        seen.extend([launch.griddim, launch.sharedmem, launch.args[0] is out])
        launch.pre_launch_callbacks.append(lambda *_: seen.append("called"))
        other = threading.Thread(target=lambda: seen.append(launch.args))
        other.start()
        other.join()

    while_compiling.append(look)
    with launchconfig.capture_compile_config(kernel) as captured:
        kernel[(2, 3), 1, 0, 16](out)
    assert seen == [(2, 3, 1), 16, True, None, "called"]
    assert captured["config"].dispatcher is kernel
    assert launchconfig.current_launch_config() is None
    with pytest.raises(RuntimeError, match="no launch asked"):
        kernel.compile("(f4[::1], i8)")


def test_a_marked_kernel_is_compiled_once_for_each_shape(while_compiling):
    kernel, out, blocks = cuda.jit(store), cuda.to_device(np.zeros(1)), []

    def mark():
        launch = launchconfig.ensure_current_launch_config()
        blocks.append(launch.blockdim[0])
        launch.dispatcher.mark_launch_config_sensitive()

    while_compiling.append(mark)
    for block in (32, 64, 32, 64):
        kernel[1, block](out, block)
        assert out[0] == block
    assert blocks == [32, 64]
    assert [found.launch_config_sensitive for found in kernel.overloads.values()] == [True]


def test_a_launch_without_hooks_calls_no_python_even_with_warnings_on(cpu, monkeypatch):
    monkeypatch.setattr(cuda.config, "CUDA_LOW_OCCUPANCY_WARNINGS", True)
    kernel, out, files = cuda.jit(store), cuda.to_device(np.zeros(1)), set()
    with pytest.warns(NumbaPerformanceWarning):
        kernel[1, 1](out, 1)
    sys.setprofile(lambda frame, event, _: event == "call" and files.add(frame.f_code.co_filename))
    try:
        kernel[1, 1](out, 2)
    finally:
        sys.setprofile(None)
    assert [file for file in files if "/_targets/cpu/" not in file and "/jit/" in file] == []


def test_a_launch_pickles_unless_it_has_a_stream_or_callbacks(cpu):
    kernel, out = cuda.jit(store), np.zeros(1)
    shaped, spread = pickle.loads(pickle.dumps([kernel[(2, 3), 4, 0, 8], kernel.forall(5)]))
    assert (shaped.griddim, shaped.blockdim, shaped.sharedmem) == ((2, 3, 1), (4, 1, 1), 8)
    spread(out, 3)
    assert out[0] == 3
    kernel[1, 1].pre_launch_callbacks.append(print)
    for launch, reason in ((kernel[1, 1], "callbacks"), (kernel[1, 2, cuda.stream()], "stream")):
        with pytest.raises(pickle.PicklingError, match=reason):
            pickle.dumps(launch)


@pytest.mark.skipif(sys.version_info[:2] != (3, 12), reason="it holds code of Python 3.12")
def test_a_stored_launch_opens(cpu):
    launch, out = pickle.loads((TESTS / "stored/launch.v1.py312.pickle").read_bytes()), np.zeros(6)
    launch(out)
    assert out.tolist() == [0, 1, 2, 3, 4, 5]
    assert len(launch.dispatcher.extensions) == 1


def warned_by(action):
    with warnings.catch_warnings(record=True, action="always") as caught:
        action()
    assert all(warning.filename == __file__ for warning in caught)
    return [str(w.message)[:16] for w in caught if w.category is NumbaPerformanceWarning]


def test_performance_warnings_follow_the_settings(cpu, monkeypatch):
    kernel, host, device = cuda.jit(store), np.zeros(1), cuda.device_array(1)
    assert warned_by(lambda: kernel[1, 1](host)) == []
    monkeypatch.setattr(cuda.config, "CUDA_LOW_OCCUPANCY_WARNINGS", 1)
    monkeypatch.setattr(cuda.config, "CUDA_WARN_ON_IMPLICIT_COPY", 1)
    assert warned_by(lambda: kernel[(2, 3), 1](host)) == ["a grid size of 6", "a host array is "]
    assert warned_by(lambda: kernel[6, 1](device)) == []
    assert warned_by(lambda: kernel[128, 1](cuda.mapped_array(1))) == []
    monkeypatch.setattr(cuda.config, "DISABLE_PERFORMANCE_WARNINGS", 1)
    assert warned_by(lambda: kernel[7, 1](host)) == []


@in_child
def test_a_filter_for_numbas_class_silences_ours():
    errors = pytest.importorskip("numba.core.errors")
    cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = True
    warnings.simplefilter("error")
    with pytest.raises(errors.NumbaWarning, match="grid size"):
        cuda.jit(store)[1, 1]
    warnings.simplefilter("ignore", errors.NumbaPerformanceWarning)
    cuda.jit(store)[1, 1]


def test_debug_with_lineinfo_warns():
    with pytest.warns(NumbaInvalidConfigWarning, match="lineinfo is ignored"):
        cuda.jit(debug=True, lineinfo=True)
