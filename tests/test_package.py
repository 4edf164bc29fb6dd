import importlib
import json
import re

import pytest

import cuda.core
from cuda.core.__main__ import mismatches
from cuda.core._utils.libraries import Version
from cuda.core._version import RELEASE
from support import fake_driver, run_python

LOADED = """
import json, sys
before = set(sys.modules)
import cuda.core
print(json.dumps(sorted(set(sys.modules) - before)))
print("libcuda" in open("/proc/self/maps").read())
print(cuda.core.utils.StridedMemoryView.__name__)
"""


def test_importing_loads_nothing_else():
    modules, has_driver, lazy = run_python("-c", LOADED).stdout.splitlines()
    assert set(json.loads(modules)) <= {"cuda", "cuda.core", "cuda.core._version"}
    assert (has_driver, lazy) == ("False", "StridedMemoryView")


@pytest.mark.parametrize("name", ["", ".graph", ".jit", ".system", ".typing", ".utils"])
def test_every_exported_name_exists(name):
    module = importlib.import_module(f"cuda.core{name}")
    assert [name for name in module.__all__ if not hasattr(module, name)] == []
    assert set(module.__all__) <= set(dir(module))
    assert not hasattr(module, "no_such_name")


def test_the_version_has_three_numbers():
    assert re.fullmatch(r"[1-9]\d*\.\d+\.\d+", cuda.core.__version__)


def info(**env):
    lines = run_python("-m", "cuda.core", "info", env={"CUDA_CORE_LINKER": None, **env}).stdout
    return dict(map(str.strip, line.split(":", 1)) for line in lines.splitlines())


def test_info_with_no_device():
    rows = info(CUDA_VISIBLE_DEVICES="")
    assert "none" in rows.get("devices", rows["driver"])
    for library in ("NVRTC", "nvJitLink", "NVVM"):
        assert f"lib{library.lower()}.so" in rows[library].lower()
    assert rows["link backend"].startswith("nvJitLink, because nvJitLink loads")


def test_info_lists_each_device_and_a_forced_backend():
    rows = info(
        LD_PRELOAD=fake_driver.library(), FAKE_CUDA_VERSION=13000, CUDA_CORE_LINKER="driver"
    )
    assert rows["cuda.core"].startswith(f"{RELEASE}, independent")
    assert rows["API level"].endswith(cuda.core.__version__)
    assert rows["driver"].startswith("CUDA 13.0 (")
    assert (rows["device 0"], rows["device 1"]) == (
        "Fake 0, sm_90, 1.0 GiB",
        "Fake 1, sm_80, 1.0 GiB",
    )
    assert rows["link backend"] == "driver, because CUDA_CORE_LINKER is driver"


def test_info_gives_the_cure_for_a_mismatch():
    old, new = Version(13, 0), Version(13, 2)
    assert list(mismatches({"driver": new, "NVRTC": old, "nvJitLink": new})) == []
    linker, driver = mismatches({"driver": old, "NVRTC": new, "nvJitLink": old})
    assert "nvJitLink 13.0 is older than NVRTC 13.2" in linker
    assert "pip install 'nvidia-nvjitlink==13.2.*'" in linker
    assert "upgrade the driver" in driver
