import ctypes

import numpy as np
import pytest
from cuda.bindings import driver

from cuda.core import CUDAError, Device, LaunchConfig, Program, launch
from cuda.core._utils import libraries
from support import ONE_THREAD, download, fake_driver, kernel_from, upload
from support.fake_driver import on_fake_driver
from support.kernels import ARCH, EMPTY

GOOD = [(-1, -1), (0, 0), (37, 37), (100, 100), (np.int8(25), 25), (np.uint64(50), 50)]
GOOD += [("default", -1), ("MaxL1", 0), ("MaxShared", 100), ("maxl1", 0), ("MAXSHARED", 100)]
WRONG_TYPES = [True, np.True_, 50.0, np.float32(50), b"MaxL1", [50], 1j]
WRONG_VALUES = [-2, 101, 2**70, "", "50", "max_shared", " MaxL1"]
BLOCK, SHARED = 64, 16 * 1024

# Records the most blocks that were ever on one multiprocessor together.
CROWD = """
extern "C" __global__ void k(int* most, int* present) {
  if (threadIdx.x) return;
  unsigned sm;
  asm("mov.u32 %0, %%smid;" : "=r"(sm));
  atomicMax(most, atomicAdd(present + sm, 1) + 1);
  for (int i = 0; i < 200; ++i) __nanosleep(1000);
  atomicSub(present + sm, 1);
}
"""


def setters():
    """Each way to give a carveout. The kernel is PTX, so no driver is needed to refuse one."""
    attributes = Program(EMPTY, "c++", ARCH).compile("ptx").get_kernel("k").attributes
    yield lambda value: setattr(attributes, "preferred_shared_memory_carveout", value)
    yield lambda value: LaunchConfig(grid=1, block=1, shared_memory_carveout=value)


@pytest.mark.parametrize("value", WRONG_TYPES, ids=repr)
def test_a_carveout_of_the_wrong_type(value):
    for setter in setters():
        with pytest.raises(TypeError, match=f"got {type(value).__name__}"):
            setter(value)


@pytest.mark.parametrize("value", WRONG_VALUES, ids=repr)
def test_a_carveout_of_the_wrong_value_spells_the_names(value):
    for setter in setters():
        with pytest.raises(
            ValueError, match='-1 to 100, or one of "default", "MaxL1", "MaxShared"'
        ):
            setter(value)


@pytest.mark.parametrize(("value", "percent"), GOOD, ids=repr)
def test_a_launch_config_takes_every_form(value, percent):
    config = LaunchConfig(grid=1, block=1, shared_memory_carveout=value)
    assert config.shared_memory_carveout == (None if percent == -1 else percent)


@pytest.mark.gpu
def test_the_setter_takes_every_form(device):
    kernel = kernel_from(EMPTY)
    for value, percent in GOOD:
        kernel.attributes.preferred_shared_memory_carveout = value
        assert kernel.attributes[device].preferred_shared_memory_carveout == percent
    with pytest.raises(TypeError):
        kernel.attributes.preferred_shared_memory_carveout = None
    assert kernel.attributes.preferred_shared_memory_carveout == GOOD[-1][1]


@pytest.mark.gpu
def test_the_carveout_shows_in_occupancy(backend, device):
    kernel, blocks = kernel_from(EMPTY, target="ptx"), []
    for carveout in (0, 25, 50, 100):
        kernel.attributes.preferred_shared_memory_carveout = carveout
        blocks.append(kernel.occupancy.max_active_blocks_per_multiprocessor(BLOCK, SHARED))
    assert blocks == sorted(set(blocks))
    assert device.arch != "90" or blocks == [1, 3, 7, 13]


@pytest.mark.gpu
def test_the_carveout_decides_how_many_blocks_really_run(stream, device):
    kernel = kernel_from(CROWD)
    present = upload(np.zeros(1024, "i4"), stream)

    def crowd(carveout=None):
        most = upload(np.zeros(1, "i4"), stream)
        grid = 32 * device.properties.multiprocessor_count
        config = LaunchConfig(grid, None, BLOCK, SHARED, shared_memory_carveout=carveout)
        stream.sync()
        launch(stream, config, kernel, most, present)
        return download(most, "i4", stream)[0]

    kernel.attributes.preferred_shared_memory_carveout = "MaxShared"
    many = crowd()
    assert many == kernel.occupancy.max_active_blocks_per_multiprocessor(BLOCK, SHARED)
    kernel.attributes.preferred_shared_memory_carveout = "MaxL1"
    few = crowd()
    assert few < many
    assert [crowd("MaxShared"), crowd(), crowd("default")] == [many, few, few]
    assert kernel.attributes.preferred_shared_memory_carveout == 0


@on_fake_driver
def test_a_setting_holds_on_every_device_and_indexing_sets_one():
    def carveouts():
        return [kernel.attributes[n].preferred_shared_memory_carveout for n in (0, Device(1))]

    Device(0).set_current()
    kernel = kernel_from(EMPTY, target="ptx", arch="compute_80")
    kernel.attributes.preferred_shared_memory_carveout = 25
    assert fake_driver.live() == ["library"]

    fake_driver.take_calls()
    launch(Device(1).create_stream(), ONE_THREAD, kernel)
    calls = fake_driver.take_calls()
    assert calls.index("cuKernelSetAttribute") < calls.index("cuLaunchKernelEx")
    assert carveouts() == [25, 25]
    assert [kernel.attributes[n].binary_version for n in (0, 1)] == [90, 80]

    kernel.attributes[1].preferred_shared_memory_carveout = "MaxShared"
    assert carveouts() == [25, 100]
    with Device(1):
        assert kernel.attributes.preferred_shared_memory_carveout == 100
    kernel.attributes.preferred_shared_memory_carveout = "MaxL1"
    assert carveouts() == [0, 0]


@on_fake_driver
def test_a_refused_setting_does_not_reach_later_devices():
    kernel = kernel_from(EMPTY, target="ptx", arch="compute_80")
    fake_driver.fail("cuKernelSetAttribute", 1)
    with pytest.raises(CUDAError, match="refused 25"):
        kernel.attributes.preferred_shared_memory_carveout = 25
    assert kernel.attributes[1].preferred_shared_memory_carveout == -1


@on_fake_driver
def test_parameters_are_read_once_and_each_device_opts_in():
    kernel = kernel_from('extern "C" __global__ void k(int) {}', target="ptx", arch="compute_80")
    for device in Device.get_all_devices() * 2:
        launch(device.create_stream(), LaunchConfig(1, None, 1, 100_000), kernel, 1)
    calls = fake_driver.take_calls()
    assert (calls.count("cuKernelGetParamInfo"), calls.count("cuKernelSetAttribute")) == (1, 2)


@pytest.mark.gpu
def test_fixed_attributes(device):
    source = """
    __constant__ int table[64];
    extern "C" __global__ void __launch_bounds__(128) k(int* x) {
      __shared__ volatile int shared[256];
      volatile int local[32];
      local[*x] = shared[*x] + table[*x];
      *x = local[1];
    }"""
    attributes = kernel_from(source).attributes
    expected = {
        "max_threads_per_block": 128,
        "shared_size_bytes": 1024,
        "const_size_bytes": 256,
        "local_size_bytes": 128,
        "ptx_version": int(device.arch),
        "binary_version": int(device.arch),
        "cache_mode_ca": False,
        "cluster_size_must_be_set": False,
    }
    assert {name: getattr(attributes, name) for name in expected} == expected
    assert 0 < attributes.num_regs < 64
    with pytest.raises(AttributeError, match="fixed"):
        attributes.num_regs = 1
    with pytest.raises(AttributeError):
        attributes.shared_memory_carveout = 1
    if libraries.driver_version() >= (13, 3):
        assert attributes.device_node_update_supported in (True, False)
    else:
        with pytest.raises(CUDAError, match=r"needs driver 13\.3"):
            _ = attributes.device_node_update_supported


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "value", "reads"),
    [
        ("max_dynamic_shared_size_bytes", 60000, 60000),
        ("required_cluster_width", 2, 2),
        ("required_cluster_height", 2, 2),
        ("required_cluster_depth", 2, 2),
        ("non_portable_cluster_size_allowed", True, True),
        ("cluster_scheduling_policy_preference", "SPREAD", 1),
    ],
)
def test_the_other_setters(device, name, value, reads):
    attributes = kernel_from(EMPTY).attributes
    setattr(attributes, name, value)
    assert getattr(attributes, name) == reads
    error = ValueError if name == "cluster_scheduling_policy_preference" else TypeError
    with pytest.raises(error, match=name):
        setattr(attributes, name, -1.5)


@pytest.mark.gpu
def test_occupancy(stream, device):
    occupancy, limits = kernel_from(EMPTY).occupancy, device.properties
    full = limits.max_threads_per_multiprocessor
    assert occupancy.max_active_blocks_per_multiprocessor(256, 0) == full // 256
    assert occupancy.max_active_blocks_per_multiprocessor(32, 10**6) == 0
    best = occupancy.max_potential_block_size(0, 256)
    assert best.max_block_size == 256
    assert best.min_grid_size == limits.multiprocessor_count * full // 256
    room = occupancy.available_dynamic_shared_memory_per_block(8, 32)
    assert 0 < room <= limits.max_shared_memory_per_multiprocessor // 8
    assert occupancy.max_active_blocks_per_multiprocessor(32, 60_000) >= 1
    if limits.cluster_launch:
        config = LaunchConfig(grid=64, cluster=2, block=128)
        assert occupancy.max_potential_cluster_size(config, stream=stream) == 8
        assert occupancy.max_active_clusters(config, stream=stream) >= 64


@pytest.mark.gpu
@pytest.mark.parametrize("given", ["value", "function", "pointer"])
def test_occupancy_with_shared_memory_that_depends_on_the_block(device, given):
    need = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_int)(lambda block: 10**7 * (block > 96))
    address = ctypes.cast(need, ctypes.c_void_p)
    by_block = {
        "value": driver.CUoccupancyB2DSize(address.value),
        "function": driver.CUoccupancyB2DSize(_ptr=address.value),
        "pointer": driver.CUoccupancyB2DSize(_ptr=ctypes.addressof(address)),
    }[given]
    assert kernel_from(EMPTY).occupancy.max_potential_block_size(by_block, 0).max_block_size <= 96


@pytest.mark.gpu
def test_occupancy_refuses_an_address_that_is_no_function(device):
    occupancy = kernel_from(EMPTY).occupancy
    for wrong in (driver.CUoccupancyB2DSize(id(occupancy)), driver.CUoccupancyB2DSize(_ptr=8)):
        with pytest.raises(ValueError, match="no function"):
            occupancy.max_potential_block_size(wrong, 0)
