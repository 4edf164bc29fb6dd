"""`autotune`: a tuned launch must look like one plain launch."""

import dataclasses
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from cuda import core
from cuda.core import jit as cuda
from cuda.core.jit._targets.cpu.target import CpuTarget
from cuda.core.jit._tuning import search, store, tuner
from cuda.core.jit._tuning.case import Case
from support import TESTS, fake_driver, foreign, run_python
from support.fake_driver import on_fake_driver


@cuda.jit
def count(out, naps: cuda.Const[int] = 0):
    for _ in range(naps):
        cuda.nanosleep(500_000)
        cuda.atomic.add(out, 0, 0)
    if (i := cuda.grid(1)) < len(out):
        out[i] += 1


def tuned(values=(0, 1), **options):
    kernel = cuda.jit(count.py_func, cache=False)
    return cuda.autotune({"naps": values}, **options)(kernel)


@pytest.fixture
def shared_trials(monkeypatch):
    """Compile the trials of `count` once for all tests."""
    monkeypatch.setattr(search, "TrialKernel", lambda _: _TRIALS)
    return lambda values=(0, 1), **options: cuda.autotune({"naps": values}, **options)(count)


_TRIALS = search.TrialKernel(count)


def test_the_fastest_is_chosen_and_the_rest_reported(target, capsys):
    @cuda.autotune({"rounds": [200_000, 1, -1]}, verbose=True)
    @cuda.jit
    def spin(out, rounds: cuda.Const[int]):
        cuda.local.array(1 if rounds > 0 else rounds, np.int32)
        for _ in range(rounds):
            cuda.atomic.add(out, 0, 1)

    assert spin.best is None
    out = cuda.to_device(np.zeros(1, int))
    for _ in range(3):
        spin[1, 1](out)
    assert (out[0], spin.best) == (3, {"rounds": 1})
    (found,) = spin.searches
    assert [t.configuration["rounds"] for t in found.timings] == [1, 200_000, -1]
    _, heading, first, _, last = capsys.readouterr().out.splitlines()
    assert heading.split() == ["rounds", "microseconds", "ratio"]
    assert first.endswith("1.00")
    assert "skipped  TypingError" in last
    assert len(spin.signatures) == 1


@dataclasses.dataclass
class Pair:
    left: object
    both: tuple


def test_all_that_is_written_is_restored(target, capfd):
    captured, surface = cuda.to_device(np.ones(4)), cuda.to_surface(np.ones(4, "f4"))

    def update(pair, strided, alias, host, record, mapped, image, only: cuda.Const[int] = 0):
        pair.left[0] += 1
        pair.both[1][1] *= 3
        strided[1, 1] += alias[5]
        alias[0] -= 1
        host[1] += 5
        record["n"] += 1
        mapped[0] += 1
        image.write(image.read(0) + np.float32(1), 0)
        captured[0] += 1
        if only == 1:  # The others must see it as it was.
            pair.both[0][0] += 1
            pair.both[0][0] -= 1
        print("once")

    def outcome(kernel):
        captured[:] = 1
        surface.copy_to_device(np.ones(4, "f4"))
        whole, host = cuda.to_device(np.arange(24.0)), np.arange(8.0)
        pair = Pair(cuda.to_device(np.ones(2)), (whole[20:], host[4:]))
        record, mapped = np.zeros(1, [("c", "u1"), ("n", "i4")]), cuda.mapped_array(2)
        mapped[:] = 7
        strided = whole.reshape(4, 6)[::-1, ::2]
        kernel[1, 1](pair, strided, whole[9:], host[::5], record[0], mapped, surface)
        cuda.synchronize()
        arrays = whole, host, pair.left, record, mapped, captured, surface.copy_to_host()
        return [np.asarray(array).tolist() for array in arrays], capfd.readouterr().out

    plain = outcome(cuda.jit(update))
    assert plain[1] == "once\n"
    assert outcome(cuda.autotune({"only": [0, 1]})(cuda.jit(update))) == plain


def test_arrays_that_are_read_in_place_are_restored(cpu, shared_trials, monkeypatch):
    """As the tensors of PyTorch and CuPy are, of which the launcher has only the layout."""

    def without_owners(*facts):
        case = Case(*facts)
        return case._replace(arrays=[(None, readonly) for _, readonly in case.arrays])

    monkeypatch.setattr(tuner, "Case", without_owners)
    monkeypatch.setattr(cuda.config, "CACHE_SIZE", 0)
    out, kernel = cuda.to_device(np.zeros(4)), shared_trials()
    kernel[1, 4](out)
    kernel[1, 4](out[::-2])
    assert out.copy_to_host().tolist() == [1, 2, 1, 2]


def test_an_exception_leaves_the_arrays_and_earlier_exceptions(target):
    @cuda.jit
    def fragile(out, limit: cuda.Const[int]):
        out[0] += 1
        if out[0] > limit:
            raise ValueError("too much")

    out = cuda.to_device(np.zeros(1))
    with pytest.raises(ValueError, match=r"(?s)too much.*trial of limit=0"):
        cuda.autotune({"limit": [1, 0]})(fragile)[1, 1](out)
    assert out[0] == 0
    fragile[1, 1](cuda.to_device(np.full(1, 9.0)), 1)
    cuda.autotune({"limit": [1]})(fragile)[1, 1](out)
    with pytest.raises(ValueError, match="too much"):
        cuda.synchronize()
    assert out[0] == 1


def test_ctrl_c_leaves_the_arrays(cpu, interruptible):
    @cuda.autotune({"n": [1]})
    @cuda.jit
    def endless(out, n: cuda.Const[int]):
        while cuda.atomic.add(out, 0, n) >= 0:
            pass

    out = cuda.mapped_array(1, int)
    out[0] = 0

    def interrupt():
        deadline = time.monotonic() + 100
        while not out[0] and time.monotonic() < deadline:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        endless[1, 1](out)
    assert (out[0], endless.best) == (0, None)


def test_ctrl_c_while_restoring_is_put_off(cpu, shared_trials, monkeypatch):
    out, left, transfer = cuda.to_device(np.zeros(3)), [1, 2], CpuTarget.transfer

    def interrupted(self, array, other, inward, stream):
        if inward and array._ptr == out._ptr and left and left.pop():
            raise KeyboardInterrupt
        transfer(self, array, other, inward, stream)

    monkeypatch.setattr(CpuTarget, "transfer", interrupted)
    with pytest.raises(KeyboardInterrupt):
        shared_trials()[1, 3](out)
    assert not left
    assert not out.copy_to_host().any()


def test_size_classes_and_given_values(target, shared_trials):
    kernel, out = shared_trials(), cuda.to_device(np.zeros(64))
    for size, searches in (17, 1), (32, 1), (33, 2), (20, 2), (16, 3), (64, 3):
        kernel[1, 64](out[:size])
        assert len(kernel.searches) == searches
    kernel[2, 32](out)
    kernel.forall(64)(out=out)
    assert len(kernel.searches) == 5
    kernel[1, 64](out, naps=1)
    kernel[1, 64](out, 1)
    assert [t.configuration for t in kernel.searches[-1].timings] == [{"naps": 1}]
    assert out.copy_to_host()[[0, 63]].tolist() == [10, 5]
    for key, searches in ([], 1), (["out"], 3), (lambda out: len(out) % 2, 2):
        kernel = shared_trials(key=key)
        for size in 3, 8, 9, 16:
            kernel[size, 1](out[:size])
        assert len(kernel.searches) == searches


def test_a_function_gives_the_shape(target):
    calls = []

    def shape(out, threads):
        calls.append(len(out))
        return -(-len(out) // threads), threads

    space = [{"threads": [2, 2048], "naps": [0]}, {"threads": [3, 5], "naps": [0]}]
    kernel = cuda.autotune(space, launch=shape, where=lambda threads: threads != 5)(count)
    out, stream = cuda.to_device(np.zeros(32)), cuda.stream()
    kernel(out[:17])
    kernel.on(stream)(out)
    calls.clear()
    kernel(out=out[:17])
    kernel(out)
    assert not calls
    assert out.copy_to_host().tolist() == [4] * 17 + [2] * 15
    (found,) = kernel.searches
    assert [t.seconds is None for t in found.timings] == [False, False, True]
    with pytest.raises(TypeError, match=r"gives count its shape"):
        kernel[1, 32](out)
    host = np.zeros(5)
    pickle.loads(pickle.dumps(kernel))(host)
    assert host.tolist() == [1] * 5


def test_a_stored_pickle_opens(cpu):
    if sys.version_info[:2] == (3, 12):  # It holds code objects.
        kernel, out = (
            pickle.loads((TESTS / "stored/tuned.v1.py312.pickle").read_bytes()),
            np.ones(3),
        )
        kernel(out)
        assert out.tolist() == [2, 2, 2]


def test_signatures_star_arguments_extensions_and_pointers(cpu):
    class Doubling:
        def prepare_args(self, kind, value, stream, retr):
            return kind, 2 * value if type(value) is int else value

    @cuda.autotune({"n": [1]})
    @cuda.jit(extensions=[Doubling()])
    def gather(out, *more, n: cuda.Const[int]):
        out[0] += n * (more[0] + more[1])

    out = cuda.to_device(np.zeros(1))
    gather[1, 1](out, 1, 2)
    assert out[0] == 6

    @cuda.jit("void(CPointer(f8))")
    def poke(pointer, n: cuda.Const[int]):
        pointer[0] += n

    address = out.device_ctypes_pointer.value
    with pytest.raises(TypeError, match=r"cannot restore. Give it restore="):
        cuda.autotune({"n": [1]})(poke)[1, 1](address)
    cuda.autotune({"n": [1]}, restore=lambda: [out])(poke)[1, 1](address)
    assert out[0] == 7


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cuda.autotune(count), "takes the values to try"),
        (lambda: cuda.autotune({}), "takes the values to try"),
        (lambda: cuda.autotune({"naps": 1}), "a list of values for naps"),
        (lambda: cuda.autotune({"naps": []}), "no values to try"),
        (lambda: cuda.autotune({"naps": range(10**9)}), "at most 10000"),
        (lambda: cuda.autotune([{"a": [1]}, {"b": [1]}]), "the same names"),
        (lambda: cuda.autotune({"naps": [1]})(count.py_func), "above @cuda.jit"),
        (lambda: cuda.autotune({"out": [1]})(count), "annotate out of count"),
        (lambda: cuda.autotune({"nap": [1]})(count), "Const parameters are: naps"),
        (lambda: tuned(["many"]), "is Const.int., and got 'many'"),
        (lambda: tuned(launch=(1, 1)), "launch is a function"),
        (lambda: tuned(launch=lambda size: 1), "has the parameter size"),
        (lambda: tuned(key=["size"]), "expected one of out"),
        (lambda: tuned()(np.zeros(1)), "configuration was not specified"),
        (lambda: tuned()[1, 1](), "missing a required argument"),
        (lambda: tuned(launch=lambda: 1)(np.zeros(1)), r"must return \(grid, block\)"),
        (lambda: tuned(where=lambda: False)[1, 1](np.zeros(1)), "accepts none of the 2"),
        (lambda: tuned()[1, 1](1.0), "None of the 2 variants"),
    ],
)
def test_bad_input(cpu, make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_progress_shows_only_on_a_terminal(cpu, shared_trials, monkeypatch):
    monkeypatch.setattr(search, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(cuda.config, "CACHE_SIZE", 0)
    for is_terminal in False, True:
        monkeypatch.setattr(sys, "stderr", screen := io.StringIO())
        screen.isatty = is_terminal.__bool__
        shared_trials()[1, 1](np.zeros(1))
        assert ("\rtuning count: compiling 2 of 2" in screen.getvalue()) is is_terminal
        assert screen.getvalue()[-4:] == ("\r\x1b[K" if is_terminal else "")


PROGRAM = """
import sys, numpy as np
from cuda.core import jit as cuda
STEP = int(sys.argv[1])
def step(): return STEP
@cuda.autotune(dict(n=[1, 2]))
@cuda.jit
def k(out, n: cuda.Const[int]):
    out[0] += step()
k[1, 1](out := np.zeros(1))
assert out[0] == STEP
print(k.searches[0].was_stored)
"""


def test_the_choice_is_kept_on_disk(target, tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    env = {"CUDA_CORE_CACHE_DIR": str(tmp_path / "cache"), "CUDA_CORE_JIT_TARGET": target}

    def was_stored(step=1):
        return run_python(program, step, env=env).stdout == "True\n"

    command = [sys.executable, program, "1"]
    racing = [subprocess.Popen(command, env=os.environ | env) for _ in range(2)]
    assert [process.wait(150) for process in racing] == [0, 0]
    assert was_stored()
    (entry,) = (f for f in tmp_path.glob("cache/*/*") if b'"timings"' in f.read_bytes())
    entry.write_bytes(entry.read_bytes()[:-3])
    assert [was_stored(), was_stored(step=2)] == [False, False]


def test_the_stored_format():
    data, tried = (TESTS / "stored/tuning.v1.json").read_bytes(), [{"n": n} for n in range(3)]
    code, timings = store.decode(data, tried)
    assert [t[1:] for t in timings] == [(2e-5, None), (None, "ValueError: too large"), (1e-5, None)]
    assert store.encode(code, timings) == data.strip()
    for change in {"version": 2}, {"timings": [1, 2]}, {"timings": [None] * 3}, {"timings": "abc"}:
        assert store.decode(json.dumps(json.loads(data) | change).encode(), tried) is None


def check_capture():
    kernel, stream = tuned(), core.Device().create_stream()
    out = cuda.to_device(np.zeros(4), stream)

    def capture():
        builder = stream.create_graph_builder().begin_building()
        kernel[1, 4, builder.stream](out)
        builder.end_building().complete().launch(stream)
        stream.sync()

    with pytest.warns(core.CUDAWarning, match="not tuned for these arguments"):
        capture()
    assert not kernel.searches
    kernel[1, 4, stream](out)
    capture()
    assert len(kernel.searches) == 1
    return out


@pytest.mark.gpu
def test_there_is_no_search_in_a_capture(device):
    assert check_capture().copy_to_host().tolist() == [3] * 4


@on_fake_driver
def test_each_device_has_its_choice_and_a_known_one_adds_no_driver_call():
    core.Device().set_current()
    check_capture()
    kernel, outs = tuned(), []
    for device in 0, 1:
        with cuda.gpus[device]:
            outs.append(cuda.device_array(8)[::2])
            kernel[1, 4](outs[-1])
    assert len(kernel.searches) == 2
    calls = []
    for launch in kernel[1, 4], count[1, 4]:
        launch(outs[0])
        fake_driver.take_calls()
        launch(outs[0])
        calls.append(fake_driver.take_calls())
    assert calls[0] == calls[1]
    raw = foreign.RawStream()
    tuned()[1, 4, raw](foreign.Interface(outs[0], foreign.RawStream()))
    assert not fake_driver.unrestored()


@pytest.mark.gpu
def test_tensors_keep_their_stream_and_version():
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        whole = torch.zeros(64, device="cuda")
        torch.cuda._sleep(50_000_000)
        whole += 1
        version = whole._version
        tuned()[1, 32](whole[::2])
        assert whole._version == version + 1
        assert whole.tolist() == [2, 1] * 32
