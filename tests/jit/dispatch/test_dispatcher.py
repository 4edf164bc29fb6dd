import io
import sys
import threading

import numpy as np
import pytest

from cuda.core import CUDAError
from cuda.core import jit as cuda
from cuda.core.jit import types
from cuda.core.jit._targets.cuda import build
from support import run_python

FACTOR = 2


def scale(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] *= FACTOR


@cuda.jit
def geometry(out):
    if cuda.grid(3) != (0, 0, 0):
        return
    out[0], out[1], out[2] = cuda.gridDim.x, cuda.gridDim.y, cuda.gridDim.z
    out[3], out[4], out[5] = cuda.blockDim.x, cuda.blockDim.y, cuda.blockDim.z
    out[6] = cuda.shared.array(0, np.uint8).size


def test_the_forms_of_a_launch(target):
    out = np.zeros(7, "i8")
    for launch, expected in [
        (geometry[np.int64(4), 2], [4, 1, 1, 2, 1, 1, 0]),
        (geometry[(1, 2, 3), [4, 5], 0, 64], [1, 2, 3, 4, 5, 1, 64]),
        (geometry[2, 1, cuda.stream()], [2, 1, 1, 1, 1, 1, 0]),
        (geometry.configure(1, 3, sharedmem=16), [1, 1, 1, 3, 1, 1, 16]),
        (geometry.forall(65, 32, sharedmem=8), [3, 1, 1, 32, 1, 1, 8]),
    ]:
        launch(out)
        assert out.tolist() == expected
    geometry.forall(5000)(out)
    assert 0 <= out[0] * out[3] - 5000 < out[3]


@pytest.mark.gpu
def test_dynamic_shared_memory_beside_static():
    @cuda.jit
    def kernel(out):
        static, dynamic = cuda.shared.array(256, np.int32), cuda.shared.array(0, np.uint8)
        static[out[0] % 256], dynamic[-1] = 1, 1
        cuda.syncthreads()
        out[0] = dynamic.size * static[0] * dynamic[-1]

    for size in 48640, 48 * 1024, 100 * 1024:
        kernel[1, 1, 0, size](out := np.zeros(1, "i8"))
        assert out[0] == size
    limit = cuda.get_current_device().MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
    with pytest.raises(ValueError, match=f"limit of {limit} bytes"):
        kernel[1, 1, 0, limit - 1023](out)


@pytest.mark.parametrize(
    "config",
    [4, (1,), (0, 1), (1, 1.0), ((1, 1, 1, 1), 1), (1, 1, 0, -1), (1, 1, 0, 0, 0)],
    ids=str,
)
def test_a_bad_configuration_is_refused(config):
    with pytest.raises(ValueError, match="got"):
        geometry[config]


def test_a_launch_that_cannot_run_is_refused(target):
    out = cuda.device_array(7, "i8")
    with pytest.raises(ValueError, match="2048"):
        geometry[1, 2048](out)
    for stream in 12345, "stream":
        with pytest.raises(TypeError, match="stream"):
            geometry[1, 1, stream](out)
    with pytest.raises(ValueError, match=r"geometry\[blocks, threads\]"):
        geometry(out)
    with pytest.raises(TypeError, match="is a device function"):
        cuda.jit(device=True)(scale)[1, 1](out)


def test_each_list_of_types_is_compiled_once(target):
    kernel = cuda.jit(scale)
    for dtype in "f4", "i8", "f4":
        x = np.ones(3, dtype)
        kernel[1, 3](x)
        assert x.tolist() == [2, 2, 2]
    assert kernel.signatures == [(types.float32[::1],), (types.int64[::1],)]


def test_a_known_launch_calls_no_python(target):
    kernel, x = cuda.jit(scale), cuda.to_device(np.ones(3))
    kernel[1, 3](x)
    called = []
    sys.setprofile(lambda frame, event, _: called.append(frame) if event == "call" else None)
    try:
        kernel[1, 3](x)
    finally:
        sys.setprofile(None)
    names = {frame.f_globals["__name__"] for frame in called}
    assert names == (set() if target == "cuda" else {"cuda.core.jit._targets.cpu.build"})
    assert x[0] == 4


def test_globals_are_read_at_decoration_with_a_signature_and_else_at_first_use(target, monkeypatch):
    declared, lazy = cuda.jit("void(f8[:])")(scale), cuda.jit(scale)
    monkeypatch.setitem(globals(), "FACTOR", 3)
    x = cuda.to_device(np.ones(4))
    declared[1, 4](x)
    declared[1, 4](x[::2])
    lazy[1, 4](x)
    assert list(x) == [12, 6, 12, 6]
    monkeypatch.setitem(globals(), "FACTOR", 0)
    lazy[1, 4](x)
    assert x[0] == 36
    lazy.recompile()
    lazy[1, 4](x)
    assert x[0] == 0


def test_racing_threads_compile_once(target, monkeypatch):
    compiles, compile_kernel = [], build.compile_kernel
    monkeypatch.setattr(
        build, "compile_kernel", lambda *args: compiles.append(1) or compile_kernel(*args)
    )
    kernel, start, arrays = cuda.jit(scale), threading.Barrier(8), np.ones((8, 4))

    def run(row):
        start.wait()
        kernel[1, 4](row)

    threads = [threading.Thread(target=run, args=(row,)) for row in arrays]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (arrays == 2).all()
    assert len(compiles) == 1


FORK = """
import os, sys
import numpy as np
from cuda.core import CUDAError, jit as cuda

@cuda.jit(["void(f8[:])", "void(f4[:])"], shared_memory_carveout=50)
def kernel(x):
    x[0] = 7

def in_child():
    if not os.fork():
        try:
            kernel[1, 1](x := np.zeros(1))
            print(x[0], flush=True)
        except CUDAError as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()

in_child()
kernel[1, 1](np.zeros(1))
in_child()
"""


def test_a_kernel_that_was_decorated_before_a_fork_runs_in_the_child(target):
    output = run_python("-c", FORK, env={"CUDA_CORE_JIT_TARGET": target}).stdout
    first, second = output.splitlines()
    assert first == "7.0"
    assert "spawn" in second if target == "cuda" else second == "7.0"


def test_specialize(target):
    x = np.ones(2, "f4")
    kernel = cuda.jit(scale)
    special = kernel.specialize(x)
    special[1, 2](x)
    assert x.tolist() == [2, 2]
    assert special.specialized
    assert kernel.get_shared_mem_per_block() == {(types.float32[::1],): 0}
    assert special.get_regs_per_thread() == kernel.get_regs_per_thread("(f4[::1],)") > 0
    with pytest.raises(TypeError, match="No matching definition"):
        special[1, 2](np.ones(2))


def test_inspection(target):
    @cuda.jit("void(f4[::1], i8)", launch_bounds=128)
    def kernel(x, k):
        tile, table = cuda.shared.array(64, np.float32), cuda.local.array(100, np.float32)
        for i in range(x.size):
            table[i] += x[i]
        tile[cuda.threadIdx.x] = table[k]
        cuda.syncthreads()
        x[0] = tile[k] * 0.1

    (key,) = kernel.signatures
    assert ".entry kernel_kernel" in kernel.inspect_asm(key)
    assert "__global__" in kernel.inspect_cpp()[key]
    assert kernel.get_shared_mem_per_block() == 256
    assert kernel.get_max_threads_per_block(key) == 128
    assert kernel.get_local_mem_per_thread(key) >= 400
    assert kernel.overloads[key].max_cooperative_grid_blocks((8, 8)) > 0
    kernel.inspect_types(text := io.StringIO())
    assert "float32" in text.getvalue()

    (report,) = kernel.report(block_size=64)
    assert 0 < report.registers == kernel.get_regs_per_thread(key)
    assert [line.text for line in report.widenings] == ["x[0] = tile[k] * 0.1"]
    assert (report.occupancy is None) if target == "cpu" else 0 < report.occupancy <= 1
    assert "tile[k] * 0.1" in str(kernel.report())


def test_the_report_counts_spills(target):
    names = [f"v{i}" for i in range(40)]
    lines = [f"{v} = x[{i}]" for i, v in enumerate(names)] + ["for _ in range(n):"]
    lines += [f"    {v} = {v} * {names[i - 1]} + 1" for i, v in enumerate(names)]
    lines += [f"x[{i}] = {v}" for i, v in enumerate(names)]
    function = cuda.from_source("def kernel(x, n):\n" + "".join(f"    {x}\n" for x in lines))
    (tight,) = cuda.jit("void(f8[:], i8)", max_registers=32)(function).report()
    (free,) = cuda.jit("void(f8[:], i8)")(function).report()
    assert tight.registers <= 32 < free.registers
    assert tight.spill_store_bytes > 0 == free.spill_store_bytes


def test_a_list_of_signatures_is_compiled_together(target):
    kernel = cuda.jit(scale)
    compiled = kernel.compile(["(f4[::1],)", "(i8[::1],)", "(f8[::1],)"])
    assert [found.argument_types for found in compiled] == kernel.signatures
    kernel[1, 1](x := np.ones(1))
    assert x[0] == 2
    with pytest.raises(TypeError, match="void return type"):
        kernel.compile("f4(f4[:])")
    assert len(kernel.signatures) == 3


@pytest.mark.parametrize(
    "options", [{"opt": False}, {"lineinfo": True}, {"fastmath": True}], ids=str
)
def test_options_leave_the_result_alone(target, options):
    cuda.jit(**options)(scale)[1, 2](x := np.ones(2, "f4"))
    assert x.tolist() == [2, 2]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"fast_math": True}, TypeError),
        ({"debug": "yes"}, TypeError),
        ({"literals": "soft"}, ValueError),
        ({"inline": 2}, ValueError),
        ({"max_registers": 0}, ValueError),
        ({"launch_bounds": (1, 2, 3, 4)}, ValueError),
        ({"link": ["notes.txt"]}, ValueError),
        ({"func_or_sig": "f4(f4)"}, TypeError),
        ({"func_or_sig": 3}, TypeError),
    ],
    ids=str,
)
def test_bad_options_are_refused_at_decoration(options, error):
    with pytest.raises(error):
        cuda.jit(**options)


def test_a_signature_is_checked_at_decoration():
    with pytest.raises(cuda.TypingError, match="line"):
        cuda.jit("void(f4)")(scale)


def test_settings_are_checked_and_come_from_the_environment(monkeypatch):
    with pytest.raises(ValueError, match='target must be "cuda" or "cpu"'):
        cuda.config.target = "gpu"
    with pytest.raises(AttributeError, match="CUDA_ENABLE_NRT"):
        cuda.config.ENABLE_NRT = False
    with pytest.raises(ValueError, match="CUDA_NRT_HEAP_SIZE must be a number of bytes from 1"):
        cuda.config.CUDA_NRT_HEAP_SIZE = 0
    monkeypatch.setattr(cuda.config, "CUDA_LOW_OCCUPANCY_WARNINGS", 0)  # It reads, then restores.
    script = (
        "from cuda.core.jit import config as c; print(c.target, c.CUDA_ENABLE_NRT, c.CACHE_SIZE)"
    )
    env = {"CUDA_CORE_JIT_TARGET": "CPU", "CUDA_CORE_ENABLE_NRT": 0, "CUDA_CORE_CACHE_SIZE": 5}
    assert run_python("-c", script, env=env).stdout == "cpu False 5\n"
    failed = run_python("-c", script, env={"CUDA_CORE_ENABLE_NRT": "maybe"}, check=False)
    assert "CUDA_CORE_ENABLE_NRT must be" in failed.stderr


def test_without_a_gpu_the_cpu_target_is_never_chosen_silently():
    script = "from cuda.core import jit as cuda; print(cuda.is_available(), cuda.cuda_error())"
    script += "; cuda.device_array(1)"
    env = {"CUDA_VISIBLE_DEVICES": "", "CUDA_CORE_JIT_TARGET": None}
    result = run_python("-c", script, env=env, check=False)
    assert result.stdout.startswith("False ") and "None" not in result.stdout
    assert CUDAError.__name__ in result.stderr
