"""The `gpu` marker, and a guard that the package under test is this one."""

import functools
import signal
import subprocess
import sys

import pytest

import cuda.core
from support import decompiling
from support.backends import backend  # noqa: F401 - a fixture
from support.releases import refusal_by_cuda_12

_COUNT_DEVICES = """
import ctypes
driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
raise SystemExit(driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or not count)
"""


@functools.cache
def has_gpu():
    """Ask in a child, so that collecting tests does not start the driver here."""
    return not subprocess.run(
        [sys.executable, "-c", _COUNT_DEVICES], capture_output=True
    ).returncode


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail, not skip, without a GPU")


def pytest_configure(config):
    decompiling.follow_environment()
    if not hasattr(cuda.core, "_INDEPENDENT"):
        raise pytest.UsageError(f"{cuda.core.__file__} is NVIDIA's cuda.core, not this project")
    if config.getoption("--require-gpu") and not has_gpu():
        raise pytest.UsageError("the GPU tests need a GPU, and the driver reports none")


def pytest_report_header():
    return f"cuda.core {cuda.core.__version__} from {cuda.core.__file__}"


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("needs a GPU")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Under CUDA 12, a test or fixture that asks for a feature of CUDA 13 is skipped."""
    if call.excinfo and (reason := refusal_by_cuda_12(call.excinfo.value)):
        call.excinfo = pytest.CallInfo.from_call(lambda: pytest.skip(reason), call.when).excinfo
    return (yield)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep tests, and their child processes, out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_CORE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def interruptible():
    """Make Ctrl-C raise. A shell has a job that it starts in the background ignore it."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture
def device():
    device = cuda.core.Device(0)
    device.set_current()
    return device


@pytest.fixture
def stream(device):
    stream = device.create_stream()
    yield stream
    if not stream.is_closed:
        stream.sync()
