"""`system` beside cuda-bindings, with things missing, and in the programs that come with it."""

import re
import runpy
import sys

import pytest

from cuda.core import CUDAError, system
from cuda.core.system import typing as enums
from support import ROOT, fake_driver, fake_nvml, run_python
from support.fake_nvml import needs_bindings

MONITOR = ROOT / "examples" / "gpu_monitor.py"
DUMP = ROOT / "tools" / "dump_system.py"
# Our names that are not the end of NVML's.
RENAMED = {"TEMPERATURE_CONTROLLED": "CONTINUOUS_SW", "ClockType.MEMORY": "MEM"}

WITH_OLD_BINDINGS = """
import sys
sys.modules["cuda.bindings.nvml"] = None
import pytest
from cuda.core import CUDAError, Device, system

assert not system.CUDA_BINDINGS_NVML_IS_COMPATIBLE
assert (system.get_num_devices(), system.get_user_mode_driver_version()) == (2, (13, 0))
assert issubclass(system.NotSupportedError, system.NvmlError)
for call in system.get_nvml_version, system.Device.get_device_count, Device(0).to_system_device:
    with pytest.raises(CUDAError, match="needs NVML, which cuda-bindings .* lacks: pip install"):
        call()
"""
LOADED = """
import sys, cuda.core
cuda.core.Device, cuda.core.launch
print([name for name in sys.modules if "nvml" in name or "core.system" in name])
cuda.core.system.Device, cuda.core.checkpoint.Process(1)
print([line for line in open("/proc/self/maps") if "libnvidia-ml" in line or "libcuda.so" in line])
"""


def on_the_fakes(*arguments):
    return run_python(*arguments, env={"LD_PRELOAD": fake_nvml.both_libraries()}).stdout


@needs_bindings
def test_each_enum_has_the_numbers_of_the_bindings():
    from cuda.bindings import nvml

    unknown = set()
    for name in enums.__all__:
        theirs = getattr(nvml, name, None) or nvml.DeviceAddressingModeType
        for key, member in getattr(enums, name).__members__.items():
            end = RENAMED.get(key) or RENAMED.get(f"{name}.{key}", key)
            found = {int(x) for k, x in theirs.__members__.items() if f"_{k}".endswith(f"_{end}")}
            if found:
                assert getattr(member, "_code", member) in found, member
            else:
                unknown.add(key)
    assert all(
        re.search("BANK_REMAP|^BOARD_LIMIT|^RELIABILITY", key) for key in unknown
    )  # Newer names.
    assert system.NotSupportedError is nvml.NotSupportedError


def test_nothing_loads_until_it_is_used():
    assert run_python("-c", LOADED).stdout == "[]\n[]\n"


def test_with_bindings_that_have_no_nvml():
    env = {"LD_PRELOAD": fake_driver.library(), "FAKE_CUDA_VERSION": 13000}
    run_python("-c", WITH_OLD_BINDINGS, env=env)


@needs_bindings
def test_with_no_library(monkeypatch):
    from cuda.pathfinder import DynamicLibNotFoundError

    def absent():
        raise DynamicLibNotFoundError

    library = sys.modules["cuda.core.system._library"]
    library._started.cache_clear()
    monkeypatch.setattr(library.BINDINGS, "init_v2", absent)
    with pytest.raises(CUDAError, match="comes with the NVIDIA driver") as raised:
        system.Device(index=0)
    assert isinstance(raised.value, DynamicLibNotFoundError)


@needs_bindings
def test_info_tells_each_devices_state():
    lines = [" ".join(line.split()) for line in on_the_fakes("-m", "cuda.core", "info").split("\n")]
    first = lines.index("device 0: Fake 0, sm_90, 1.0 GiB")
    assert lines[first + 1 : first + 8] == [
        "memory in use: 5.0 of 80.0 GiB",
        "clocks: SM 1100 of 2100 MHz, memory 1200 of 2200 MHz",
        "throttled by: sw_power_cap, sw_thermal_slowdown",
        "device 1: Fake 1, sm_80, 1.0 GiB",
        "memory in use: 6.0 of 80.0 GiB",
        "clocks: SM 1101 of 2100 MHz, memory 1201 of 2200 MHz",
        "throttled by: nothing",
    ]


@fake_nvml.on_fake_nvml
def test_info_goes_on_past_what_nvml_cannot_tell():
    from cuda.core import Device
    from cuda.core._device_state import state_rows

    fake_nvml.fail("nvmlDeviceGetClock", 3)
    assert [text[:7] for _, text in state_rows(Device(0))] == ["5.0 of ", "unknown", "sw_powe"]
    fake_nvml.fail("nvmlDeviceGetHandleByUUID", 4)
    assert list(state_rows(Device(0))) == [("  state", "unknown: faked")]


@needs_bindings
def test_the_monitor():
    heading, *rows = on_the_fakes(MONITOR, "--count", 2, "--interval", 0).splitlines()
    assert heading.startswith("GPU  name") and len(rows) == 4
    cells = re.split("  +", rows[3])
    assert cells[:5] + cells[6:] == [
        "1",
        "Fake 1",
        "72%",
        "6.0/80.0 GiB",
        "62 C",
        "1101 MHz",
        "2",
        "nothing",
    ]


@fake_nvml.on_fake_nvml
def test_the_dump_only_reads():
    tool = runpy.run_path(str(DUMP))
    found = tool["dump"]()
    functions = {call.split()[0] for call in fake_nvml.take_calls()}
    assert len(functions) > 70
    assert {name for name in functions if "Get" not in name} == {
        "nvmlInit_v2",
        "nvmlDeviceIsMigDeviceHandle",
        "nvmlDeviceValidateInforom",
    }
    moved = {**found, "Device(0).memory_info.used": "int 1", "Device(0).name": "str 'Other'"}
    assert list(tool["differences"](found, moved)) == ["Device(0).name: str 'Fake 0' | str 'Other'"]
