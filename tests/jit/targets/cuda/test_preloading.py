"""What the JIT loads at its import, while the driver starts, and only when it compiles."""

import importlib
import math
import os
import site
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from cuda import core
from cuda.core import CUDAError
from cuda.core import jit as cuda
from cuda.core.jit._targets.cuda import preloading
from cuda.core.jit._targets.cuda.preloading import preloader
from support import fake_driver, run_python
from support.fake_driver import on_fake_driver

COMPILER = "cuda.core.jit._compiler.pipeline"
FOR_A_COMPILE = (
    COMPILER,
    "cuda.bindings",
    "cuda.core._object_code",
    "cuda.core._program",
    "cuda.core._toolchain",
    "cuda.core.jit._compiler.cpp",
    "cuda.core.jit._compiler.ir",
    "cuda.pathfinder",
)
SLOW_TO_IMPORT = ("hashlib", "json", "tempfile")
NEWLY_LOADED = """
import sys, threading
{before}
known = set(sys.modules)
{statement}
assert threading.active_count() == 1 and "libcuda" not in open("/proc/self/maps").read()
print(*set(sys.modules) - known)
"""
FIRST_USES = {
    "to_device": lambda: cuda.to_device(np.ones(1)),
    "pinned_array": lambda: cuda.pinned_array(1),
    "stream": cuda.stream,
    "select_device": lambda: cuda.select_device(0),
    "get_current_device": cuda.get_current_device,
    "is_available": cuda.is_available,
}


def fill(x):
    x[0] = x[1]


def has_nvrtc():
    return "libnvrtc" in Path("/proc/self/maps").read_text()


def start_slowly(cores=2):
    """Make a call that starts the driver outlast the preloading. Return the threads that it saw."""
    during, threads = preloader.during, []

    def slowly(call, **more):
        def wait_and_call():
            threads.extend(set(threading.enumerate()) - {threading.current_thread()})
            for thread in threads:
                thread.join()
            return call()

        return during(wait_and_call, **more)

    preloader.during = slowly
    preloading._QUICK_SECONDS = 0.1  # The thread must live until it has been seen.
    os.sched_getaffinity = lambda _: set(range(cores))
    return threads


def newly_loaded(before, statement):
    script = NEWLY_LOADED.format(before=before, statement=statement)
    return set(run_python("-c", script).stdout.split())


def test_importing_and_decorating_load_nothing_that_only_a_compile_needs():
    loaded = newly_loaded("import numpy", "from cuda.core import jit; jit.jit(lambda x: None)")
    assert "cuda.core.jit" in loaded
    assert not loaded & {*FOR_A_COMPILE, *SLOW_TO_IMPORT, "pathlib"}


def test_the_object_model_loads_what_a_cache_needs_on_first_use():
    loaded = newly_loaded("", "from cuda.core import Device, Program, Linker, launch")
    assert not loaded & set(SLOW_TO_IMPORT)


@pytest.mark.parametrize("use", FIRST_USES)
@on_fake_driver
def test_the_compiler_loads_while_the_driver_starts(use):
    threads = start_slowly()
    kernel = cuda.jit(fill)
    assert COMPILER not in sys.modules and not has_nvrtc()
    FIRST_USES[use]()
    assert threads and threading.active_count() == 1
    assert COMPILER in sys.modules
    assert has_nvrtc() == preloading._nvrtc_is_settled()
    kernel[1, 1](cuda.device_array(2))
    assert "nvJitLink" not in Path("/proc/self/maps").read_text()
    threads.clear()
    cuda.jit(fill)
    FIRST_USES[use]()
    assert not threads


@pytest.mark.parametrize("why", ["no kernel", "device function", "library", "one core", "started"])
@on_fake_driver
def test_nothing_is_loaded_where_it_would_not_pay(why):
    threads = start_slowly(cores=1 if why == "one core" else 2)
    if why != "no kernel":
        cuda.jit(fill, device=why == "device function")
    if why == "library":
        with pytest.raises(OSError):
            cuda.load_library("absent")
    if why == "started":
        core.Device(0).set_current()
    cuda.to_device(np.ones(1))
    assert not threads and COMPILER not in sys.modules and not has_nvrtc()


@on_fake_driver
def test_the_caller_waits_for_one_step_at_most():
    began, taken = threading.Event(), []

    def steps():
        began.set()
        yield taken.append(preloader._must_stop.wait())
        yield taken.append("another")

    os.sched_getaffinity = lambda _: {0, 1}
    preloader._steps = steps()
    cuda.jit(fill)
    preloader.during(began.wait)
    assert taken == [True] and threading.active_count() == 1


@on_fake_driver
def test_only_the_chosen_device_gets_a_context():
    start_slowly()
    cuda.jit(fill)
    cuda.select_device(1)
    assert cuda.to_device(np.ones(1)).__dlpack_device__()[1] == 1
    assert not core.utils.driver.cuDevicePrimaryCtxGetState(0)[1]


@pytest.mark.parametrize("function", ["cuInit", "cuDevicePrimaryCtxRetain"])
@on_fake_driver
def test_a_failure_of_the_driver_reaches_the_caller(function):
    start_slowly()
    kernel = cuda.jit(fill)
    fake_driver.fail(function, 999)
    with pytest.raises(CUDAError, match="CUDA_ERROR_UNKNOWN"):
        cuda.device_array(2)
    assert threading.active_count() == 1
    kernel[1, 1](cuda.device_array(2))


@on_fake_driver
def test_ctrl_c_leaves_no_thread():
    def interrupt():
        raise KeyboardInterrupt

    os.sched_getaffinity = lambda _: {0, 1}
    kernel = cuda.jit(fill)
    with pytest.raises(KeyboardInterrupt):
        preloader.during(interrupt)
    assert threading.active_count() == 1
    kernel[1, 1](cuda.device_array(2))


@on_fake_driver
def test_a_process_that_may_start_no_thread_does_without():
    def refuse(self):
        raise RuntimeError("can't start new thread")

    start_slowly()
    threading.Thread.start = refuse
    cuda.jit(fill)[1, 1](cuda.device_array(2))


@on_fake_driver
def test_a_fork_waits_for_the_step_that_is_under_way():
    began, taken = threading.Event(), []

    def steps():
        began.set()
        yield taken.append(preloader._must_stop.wait())

    def fork():
        began.wait()
        if not (child := os.fork()):
            os._exit(taken != [True])
        return os.waitpid(child, 0)[1]

    os.sched_getaffinity = lambda _: {0, 1}
    preloader._steps = steps()
    cuda.jit(fill)
    assert preloader.during(fork) == 0


@on_fake_driver
def test_the_first_use_may_be_in_an_import(tmp_path):
    (tmp_path / "early.py").write_text("from cuda.core import jit\narray = jit.device_array(2)\n")
    sys.path.append(str(tmp_path))
    threads, kernel = start_slowly(), cuda.jit(fill)
    array = importlib.import_module("early").array
    assert threads and COMPILER in sys.modules
    kernel[1, 1](array)


@on_fake_driver
def test_a_missing_nvrtc_is_an_error_of_the_compile():
    import cuda.pathfinder as pathfinder

    def refuse(name):
        assert name == "nvrtc"
        raise pathfinder.DynamicLibNotFoundError(name)

    core.Device.get_all_devices()  # Some releases of cuda-bindings find the driver by pathfinder.
    pathfinder.load_nvidia_dynamic_lib = refuse
    threads, kernel = start_slowly(), core.jit.jit(fill)
    array = core.jit.device_array(2)
    assert threads
    with pytest.raises(CUDAError, match="NVRTC could not be loaded"):
        kernel[1, 1](array)


@pytest.mark.parametrize("wheels", [0, 2])
@on_fake_driver
def test_nvrtc_waits_for_the_compile_if_the_program_could_still_choose_it(wheels, tmp_path):
    for file in preloading._WHEELS[:wheels]:
        (tmp_path / file).parent.mkdir(parents=True)
        (tmp_path / file).touch()
    site.getsitepackages, site.ENABLE_USER_SITE = lambda: [str(tmp_path)], False
    start_slowly()
    cuda.jit(fill)
    cuda.device_array(2)
    assert COMPILER in sys.modules and not has_nvrtc()


@on_fake_driver
def test_an_earlier_overload_wins_over_the_rules_that_are_preloaded():
    @cuda.jit
    def kernel(x):
        x[0] = math.sqrt(x[1])

    cuda.extending.overload(math.sqrt)(lambda x: lambda x: 123456.0)
    start_slowly()
    kernel[1, 1](cuda.device_array(2))
    (source,) = kernel.inspect_cpp().values()
    assert "123456.0" in source and "sqrt(" not in source
