import inspect
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from cuda.core import CUDAError, Linker, ObjectCode, Program
from cuda.core._toolchain import probe
from cuda.core._utils import driver, libraries
from cuda.core.typing import CompilerBackendType
from support import build_library, in_child, run_python
from support.backends import force
from support.kernels import ARCH, EMPTY

ASK_TWICE = """
import warnings
from cuda.core import Linker
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    print(Linker.which_backend(), Linker.which_backend())
for warning in caught:
    print(warning.category.__name__, warning.message)
"""


@pytest.fixture(autouse=True)
def unprobed(monkeypatch):
    force(monkeypatch, None)


@pytest.fixture
def loads(monkeypatch):
    """Counts, and slows, each attempt to load a library."""
    calls, real = [], libraries.load

    def load(name):
        calls.append(name)
        time.sleep(0.02)
        return real(name)

    monkeypatch.setattr(libraries, "load", load)
    return calls


@pytest.fixture
def missing(monkeypatch):
    import cuda.pathfinder as pathfinder

    def refuse(name):
        raise pathfinder.DynamicLibNotFoundError(name)

    monkeypatch.setattr(pathfinder, "load_nvidia_dynamic_lib", refuse)
    monkeypatch.setattr(libraries, "load", libraries.load.__wrapped__)


def test_it_is_a_classmethod_and_the_old_attribute_is_gone():
    assert isinstance(inspect.getattr_static(Linker, "which_backend"), classmethod)
    assert not hasattr(Linker, "backend")


@in_child(CUDA_CORE_LINKER=None)
def test_first_use_needs_no_linker_and_no_driver():
    answer = Linker.which_backend()
    assert answer is CompilerBackendType.NVJITLINK
    assert answer == "nvJitLink"
    assert not driver.is_started()
    with open("/proc/self/maps") as maps:
        assert "/dev/nvidia" not in maps.read()


def test_it_probes_once(loads, monkeypatch):
    first = Linker.which_backend()
    monkeypatch.setenv("CUDA_CORE_LINKER", "driver")
    assert Linker.which_backend() is first
    assert loads == ["nvJitLink"]


def test_racing_threads_share_one_probe(loads):
    start = threading.Barrier(8)

    def ask(_):
        start.wait()
        return Linker.which_backend()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(ask, range(8))) == {CompilerBackendType.NVJITLINK}
    assert loads == ["nvJitLink"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [("driver", "driver"), ("DRIVER", "driver"), ("NvJitLink", "nvJitLink"), ("", "nvJitLink")],
)
def test_the_variable_forces_a_backend(monkeypatch, value, expected):
    force(monkeypatch, value)
    with warnings.catch_warnings(action="error"):
        assert Linker.which_backend() == expected
    assert Program(".version 8.0\n.target sm_75\n.address_size 64", "ptx").backend == expected


def test_an_unknown_value_is_an_error(monkeypatch):
    force(monkeypatch, "nvlink")
    with pytest.raises(ValueError, match=r"CUDA_CORE_LINKER.*'nvlink'"):
        Linker.which_backend()


def test_a_missing_library_warns_once_with_the_cure(missing):
    with pytest.warns(RuntimeWarning, match="pip install") as caught:
        assert Linker.which_backend() == Linker.which_backend() == "driver"
    assert [warning.filename for warning in caught] == [__file__]


def test_missing_bindings_mean_the_driver(monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings.nvjitlink", None)
    with pytest.warns(RuntimeWarning, match="cuda-bindings"):
        assert Linker.which_backend() == "driver"


def test_a_forced_library_that_is_missing_is_an_error(missing, monkeypatch):
    force(monkeypatch, "nvjitlink")
    with pytest.raises(CUDAError, match="could not be loaded"):
        Linker.which_backend()
    assert probe._choice is None


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("int unrelated;", "too old to tell its version"),
        (
            'extern "C" int nvJitLinkVersion(int* a, int* b) { *a = 12, *b = 2; return 0; }',
            "older than 12.3",
        ),
    ],
)
def test_an_old_library_means_the_driver(tmp_path, source, reason):
    (tmp_path / "old.cpp").write_text(source)
    old = build_library("libnvJitLink.so.13", tmp_path / "old.cpp")
    answers, warning = run_python("-c", ASK_TWICE, env={"LD_PRELOAD": old}).stdout.splitlines()
    assert answers == "driver driver"
    assert warning.startswith("RuntimeWarning")
    assert reason in warning


def test_the_driver_backend_says_why_it_refuses_ltoir(monkeypatch):
    force(monkeypatch, "driver")
    ltoir = Program(EMPTY, "c++", ARCH).compile("ltoir")
    with pytest.raises(CUDAError, match=r"LTO-IR.*CUDA_CORE_LINKER is driver"):
        Linker(ltoir, options=ARCH).link("cubin")


@pytest.fixture
def jobs_run(monkeypatch):
    """Records which backend really links."""
    from cuda.core._toolchain.driver_link import DriverLinkJob
    from cuda.core._toolchain.nvjitlink import NvJitLinkJob

    used = []
    for name, job in {"driver": DriverLinkJob, "nvJitLink": NvJitLinkJob}.items():

        def run(self, name=name, real=job.run):
            used.append(name)
            return real(self)

        monkeypatch.setattr(job, "run", run)
    return used


@pytest.mark.gpu
def test_linker_program_and_the_carveout_setter_follow_it(backend, jobs_run, device):
    ptx = Program(EMPTY, "c++").compile("ptx")
    Linker(ptx).link("cubin")
    assert jobs_run == [backend]

    Program(ptx.code, "ptx").compile("cubin")
    assert jobs_run == [backend] * 2

    kernel = ObjectCode.from_ptx(ptx.code).get_kernel("k")
    assert jobs_run == [backend] * 2
    kernel.attributes.preferred_shared_memory_carveout = 25
    assert jobs_run == [backend] * 3
    assert kernel.attributes.preferred_shared_memory_carveout == 25
    assert jobs_run == [backend] * 3


@pytest.mark.gpu
def test_the_setter_links_ltoir_only_under_nvjitlink(backend, device):
    attributes = Program(EMPTY, "c++").compile("ltoir").get_kernel("k").attributes
    if backend == "driver":
        with pytest.raises(CUDAError, match="only nvJitLink reads"):
            attributes.preferred_shared_memory_carveout = "MaxShared"
    else:
        attributes.preferred_shared_memory_carveout = "MaxShared"
        assert attributes.preferred_shared_memory_carveout == 100
