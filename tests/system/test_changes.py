"""What changes a card. `on_fake_nvml` proves that NVML is the fake before any of this runs."""

import pytest

from cuda.core import system
from support import fake_nvml, in_child
from support.fake_nvml import on_fake_nvml

# A statement, and the call of NVML that it ends in.
CHANGES = {
    "gpu.is_persistence_mode_enabled = True": "nvmlDeviceSetPersistenceMode device0 1",
    "gpu.is_persistence_mode_enabled = False": "nvmlDeviceSetPersistenceMode device0 0",
    "gpu.mig.mode = True": "nvmlDeviceSetMigMode device0 1",
    "gpu.mig.mode = 0": "nvmlDeviceSetMigMode device0 0",
    "gpu.get_fan(1).speed = 55": "nvmlDeviceSetFanSpeed_v2 device0 1 55",
    "gpu.get_fan(1).set_default_speed()": "nvmlDeviceSetDefaultFanSpeed_v2 device0 1",
    "gpu.set_cpu_affinity()": "nvmlDeviceSetCpuAffinity device0",
    "gpu.clear_cpu_affinity()": "nvmlDeviceClearCpuAffinity device0",
    "gpu.clear_field_values([3, (4, 5)])": "nvmlDeviceClearFieldValues device0 3:0,4:5",
}


@on_fake_nvml
def test_each_change_reaches_nvml_and_can_be_denied():
    known = {"gpu": system.Device(index=0)}
    for statement, call in CHANGES.items():
        exec(statement, known)
        assert fake_nvml.take_calls()[-1] == call
        fake_nvml.fail(call.split()[0], 4)
        with pytest.raises(system.NoPermissionError):
            exec(statement, known)
        fake_nvml.reset()


@on_fake_nvml
def test_a_doubtful_value_changes_nothing_and_a_pending_mode_warns():
    gpu = system.Device(index=0)
    fan = gpu.get_fan()
    fake_nvml.take_calls()
    for value in ("off", None, -1, 0.5, [0]):
        for thing, name in (gpu, "is_persistence_mode_enabled"), (gpu.mig, "mode"), (fan, "speed"):
            with pytest.raises(ValueError, match=name):
                setattr(thing, name, value)
    gpu.clear_field_values([])
    assert fake_nvml.take_calls() == []
    fake_nvml.answer("nvmlDeviceSetMigMode", 19)
    with pytest.warns(UserWarning, match="waits for a reset"):
        gpu.mig.mode = True


@in_child(LD_PRELOAD=None)
def test_the_proof_fails_without_the_fake():
    assert not fake_nvml.is_loaded()
