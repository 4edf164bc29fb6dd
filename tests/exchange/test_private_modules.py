"""What dependents import from `cuda.core._dlpack` and `cuda.core._tensor_map`."""

import gc
import weakref

import numpy as np
import pytest

from cuda.core import Device, LegacyPinnedMemoryResource, _tensor_map
from cuda.core._dlpack import DLDeviceType, classify_dl_device, make_py_capsule
from support import fake_driver
from support.fake_driver import on_fake_driver


class Memory:
    """Has a Buffer's properties, over a NumPy array."""

    device_id = 1

    def __init__(self, on_device=False, on_host=True, managed=False):
        self.is_device_accessible, self.is_host_accessible = on_device, on_host
        self.is_managed = managed
        self.array = np.arange(8, dtype="i1")
        self.handle, self.size = self.array.ctypes.data, 8


class Capsule:
    def __init__(self, capsule):
        self.capsule = capsule

    def __dlpack__(self, **_):
        return self.capsule


def test_each_kind_of_memory_has_its_device():
    assert classify_dl_device(Memory()) == (DLDeviceType.kDLCPU, 0) == (1, 0)
    assert classify_dl_device(Memory(True, False)) == (DLDeviceType.kDLCUDA, 1) == (2, 1)
    assert classify_dl_device(Memory(True, True)) == (DLDeviceType.kDLCUDAHost, 0) == (3, 0)
    assert (
        classify_dl_device(Memory(True, True, True)) == (DLDeviceType.kDLCUDAManaged, 0) == (13, 0)
    )
    with pytest.raises(BufferError):
        classify_dl_device(Memory(False, False))
    with pytest.raises(TypeError, match="must be a Buffer"):
        make_py_capsule(b"bytes", True)


@pytest.mark.parametrize("versioned", [False, True])
def test_a_capsule_holds_its_memory(versioned):
    memory = Memory()
    watch, capsule = weakref.ref(memory), make_py_capsule(memory, versioned)
    assert ("dltensor_versioned" in repr(capsule)) == versioned
    array = np.from_dlpack(Capsule(capsule))
    del memory, capsule
    assert (array.dtype, array.tolist()) == (np.int8, list(range(8))) and watch()
    del array
    gc.collect()
    assert watch() is None


@on_fake_driver
def test_a_capsule_outlives_the_closing_of_its_buffer():
    Device(0).set_current()
    buffer = LegacyPinnedMemoryResource().allocate(8)
    assert classify_dl_device(buffer) == buffer.__dlpack_device__()
    array, held = np.from_dlpack(Capsule(make_py_capsule(buffer, True))), fake_driver.live()
    assert array.ctypes.data == int(buffer.handle)
    buffer.close()
    assert fake_driver.live() == held


@pytest.mark.parametrize(
    "name", ["DataType", "Interleave", "Swizzle", "L2Promotion", "OOBFill", "Im2ColWideMode"]
)
def test_the_enums_of_tensor_maps_have_the_drivers_numbers(name):
    from cuda.bindings import driver

    spelled = {"L2Promotion": "L2promotion", "OOBFill": "FloatOOBfill"}.get(name, name)
    theirs = getattr(driver, f"CUtensorMap{spelled}")
    for member in getattr(_tensor_map, f"TensorMap{name}"):
        assert theirs(member.value).name.endswith(f"_{member.name}")
