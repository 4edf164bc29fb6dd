"""Queries on a real card, against what CUDA and nvidia-smi say. Nothing here may change it."""

import json
import shutil
import subprocess

import pytest

from cuda.core import system
from support import ROOT, run_python
from support.fake_nvml import needs_bindings

pytestmark = [pytest.mark.gpu, needs_bindings]
MIB = 2**20


@pytest.fixture
def gpu(device):
    return device.to_system_device()


def test_it_is_the_card_that_cuda_has(device, gpu):
    assert gpu.to_cuda_device() is device
    assert (gpu.name, gpu.uuid_without_prefix) == (device.name, device.uuid)
    assert gpu.cuda_compute_capability == tuple(device.compute_capability)
    assert gpu in system.Device.get_all_devices()
    assert gpu.pci_bus_id.upper().endswith(device.pci_bus_id.upper())
    assert gpu.pci_info.vendor_id == 0x10DE
    assert system.get_kernel_mode_driver_version() == system.get_nvml_version()[1:]


def test_readings_are_within_their_limits(gpu):
    memory, clock = gpu.memory_info, gpu.get_clock("sm")
    assert memory.used > 0  # The device fixture has made a context.
    assert abs(memory.total - memory.used - memory.free - memory.reserved) <= MIB
    assert 0 < clock.get_current_mhz() <= clock.get_max_mhz() * 1.1
    assert 0 < gpu.temperature.get_sensor() < 110
    assert 0 <= gpu.utilization.gpu <= 100
    assert set(gpu.current_clock_event_reasons) <= set(gpu.supported_clock_event_reasons)


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs nvidia-smi")
def test_it_agrees_with_nvidia_smi(gpu):
    columns = "--query-gpu=name,pci.bus_id,memory.total,clocks.max.sm,clocks.max.memory"
    command = ["nvidia-smi", f"--id={gpu.uuid}", columns, "--format=csv,noheader,nounits"]
    text = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
    name, bus_id, total, *clocks = text.strip().split(", ")
    assert (name, bus_id) == (gpu.name, gpu.pci_bus_id)
    assert abs(int(total) - gpu.memory_info.total / MIB) <= 1
    assert clocks == [str(gpu.get_clock(kind).get_max_mhz()) for kind in ("sm", "memory")]


def test_every_query_answers_or_raises_what_it_documents():
    found = json.loads(run_python(ROOT / "tools" / "dump_system.py").stdout)
    errors = {path: text[7:] for path, text in found.items() if text.startswith("raises ")}
    documented = {
        "ValueError": ("get_fan(", "get_nvlink("),
        "AttributeError": ("bar1_memory_info.reserved",),
        "RuntimeError": (".version", "to_cuda_device("),
    }
    assert len(found) - len(errors) > 100
    assert not {
        path: kind
        for path, kind in errors.items()
        if kind not in system.exceptions.__all__
        if not any(part in path for part in documented.get(kind, ()))
    }


def test_info_and_the_monitor(gpu):
    report = run_python("-m", "cuda.core", "info").stdout
    assert all(word in report for word in ("memory in use:", " MHz, memory ", "throttled by:"))
    output = run_python(
        ROOT / "examples" / "gpu_monitor.py", "--count", 2, "--interval", 0.1
    ).stdout
    print(report, output)
    rows = [row for row in output.splitlines() if row.startswith(f"{gpu.index} ")]
    assert len(rows) == 2
    assert all(word in rows[0] for word in (gpu.name, " GiB", " C", " MHz"))
