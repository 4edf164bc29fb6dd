"""A stand-in for libnvidia-ml: the only NVML on which a test may change a card or the driver.

It has the fake driver's two GPUs. The second is in MIG mode, with devices in slots 0 and 2 of 3.
"""

import ctypes
import functools
import importlib.util
from pathlib import Path

import pytest

from support import build_library, fake_driver, in_child

HAS_BINDINGS = importlib.util.find_spec("cuda.bindings.nvml") is not None
needs_bindings = pytest.mark.skipif(not HAS_BINDINGS, reason="this cuda-bindings has no NVML")


def library():
    sources = sorted(Path(__file__).with_name("fake_management").glob("*.cpp"))
    return build_library("libnvidia-ml.so.1", *sources)


def both_libraries():
    return f"{fake_driver.library()} {library()}"


# Runs a test in a fresh process whose driver and NVML are both fake.
on_both_fakes = in_child(LD_PRELOAD=both_libraries, CUDA_CORE_LINKER=None)


def on_fake_nvml(test):
    """Do as `on_both_fakes`, and prove that the fake is what answers before the test begins."""

    @functools.wraps(test)
    def proven(**arguments):
        assert is_loaded(), "this process is not on the fake NVML"
        test(**arguments)

    launcher = on_both_fakes(test)
    launcher.__wrapped__ = proven  # This is what the child calls.
    return needs_bindings(launcher)


def _mapped():
    with open("/proc/self/maps") as maps:
        return {line.split(maxsplit=5)[-1].strip() for line in maps if "libnvidia-ml" in line}


def is_loaded():
    """Say whether the fake is this process's only NVML, and cuda-bindings calls it."""
    if not HAS_BINDINGS or not _mapped() or not hasattr(_library(), "fake_nvml_reset"):
        return False
    from cuda.bindings import nvml

    nvml.device_get_count_v2()  # This makes the bindings look up every function.
    return take_calls()[-1:] == ["nvmlDeviceGetCount_v2"] and len(_mapped()) == 1


@functools.cache
def _library():
    loaded = ctypes.CDLL("libnvidia-ml.so.1")
    if hasattr(loaded, "fake_nvml_take_calls"):
        loaded.fake_nvml_take_calls.restype = ctypes.c_char_p
    return loaded


def fail(name, status):
    """Make a function return `status`, until `reset`."""
    _library().fake_nvml_fail(name.encode(), ctypes.c_longlong(status))


def answer(name, value):
    """Make a function give `value` as its main result, until `reset`."""
    _library().fake_nvml_answer(name.encode(), ctypes.c_longlong(value))


def reset():
    _library().fake_nvml_reset()


def take_calls():
    """Return each call since this was last asked, as its name and then its inputs."""
    return _library().fake_nvml_take_calls().decode().splitlines()
