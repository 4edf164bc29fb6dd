import pickle

import numpy as np
import pytest

from cuda.core import CUDAError, LaunchConfig, launch
from support import ONE_THREAD, kernel_from, run_for
from support.kernels import EMPTY

DIMS = """
extern "C" __global__ void k(uint3* out) { out[0] = gridDim; out[1] = blockDim; }
"""
SHARED = """
extern "C" __global__ void k(int* out, int size) {
  __shared__ volatile char fixed[1024];
  extern __shared__ volatile char dynamic[];
  fixed[1023] = 3;
  dynamic[size - 1] = 4;
  *out = fixed[1023] + dynamic[size - 1];
}
"""


def test_fields_are_normalised_and_can_be_set():
    config = LaunchConfig(grid=np.int64(4), block=[2, np.uint8(3)])
    assert (config.grid, config.cluster, config.block) == ((4, 1, 1), None, (2, 3, 1))
    assert (config.shmem_size, config.priority, config.is_cooperative) == (0, 0, False)
    changes = {
        "grid": (1, 2, 3),
        "cluster": (2, 1, 1),
        "block": (4, 5, 6),
        "shmem_size": 64,
        "is_cooperative": True,
        "programmatic_stream_serialization": True,
        "cluster_scheduling_policy_preference": "SPREAD",
        "shared_memory_carveout": 50,
    }
    for name, value in changes.items():
        before = pickle.loads(pickle.dumps(config))
        assert (before, hash(before)) == (config, hash(config))
        setattr(config, name, value)
        assert getattr(config, name) == value
        assert f"{name}={value!r}" in repr(config)
        assert config != before
    assert config == LaunchConfig(**changes)


@pytest.mark.parametrize("value", [None, 0, -1, 2**31, 1.5, False, [], (1, 2, 3, 4), (1, 0), "1"])
def test_a_bad_extent_is_refused_and_changes_nothing(value):
    with pytest.raises(ValueError, match=r"LaunchConfig\.grid"):
        LaunchConfig(grid=value, block=1)
    config = LaunchConfig(grid=1, block=(7, 7))
    with pytest.raises(ValueError, match=r"LaunchConfig\.block"):
        config.block = value
    assert config.block == (7, 7, 1)


@pytest.mark.parametrize(
    "field",
    [{"shmem_size": -1}, {"shmem_size": 1.5}, {"cluster_scheduling_policy_preference": "spread"}],
)
def test_other_bad_fields(field):
    with pytest.raises(ValueError, match=next(iter(field))):
        LaunchConfig(grid=1, block=1, **field)


@pytest.mark.gpu
def test_the_kernel_sees_the_shape(stream, device):
    kernel = kernel_from(DIMS)
    config = LaunchConfig(grid=(np.int64(4), 3, 2), block=(5, 6, 7), priority=-1)
    assert run_for("u4", 6, stream, kernel, config=config).tolist() == [4, 3, 2, 5, 6, 7]
    if device.properties.cluster_launch:
        config = LaunchConfig(grid=3, cluster=2, block=1)
        assert run_for("u4", 6, stream, kernel, config=config)[0] == 6
    with pytest.raises(ValueError, match="priority"):
        LaunchConfig(grid=1, block=1, priority=-1000)


@pytest.mark.gpu
@pytest.mark.parametrize("kib", [47, 47.5, 48, 100])
def test_a_launch_opts_in_to_large_shared_memory(stream, kib):
    size = int(kib * 1024)
    config = LaunchConfig(grid=1, block=1, shmem_size=size)
    assert run_for("i4", 1, stream, kernel_from(SHARED), size, config=config) == 7


@pytest.mark.gpu
def test_one_byte_over_the_limit_names_the_limit(stream, device):
    kernel, limit = kernel_from(SHARED), device.properties.max_shared_memory_per_block_optin
    config = LaunchConfig(grid=1, block=1, shmem_size=limit - 1024 + 1)
    with pytest.raises(CUDAError, match=f"limit of {limit} bytes"):
        launch(stream, config, kernel, None, 1)
    config.shmem_size -= 1
    assert run_for("i4", 1, stream, kernel, config.shmem_size, config=config) == 7


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"grid": 1, "block": 2048}, "block has 2048 along x.*limit is 1024"),
        ({"grid": 1, "block": (64, 32)}, "2048 threads.*limit is 1024"),
        ({"grid": (1, 70000), "block": 1}, "grid has 70000 along y.*65535"),
        ({"grid": 10**6, "block": 1024, "is_cooperative": True}, "limit for a cooperative launch"),
        ({"grid": 2**30, "block": 1, "cluster": 4}, "grid times cluster"),
    ],
)
def test_a_refused_launch_names_the_limit(stream, config, message):
    kernel = kernel_from(EMPTY)
    with pytest.raises(ValueError, match=message):
        launch(stream, LaunchConfig(**config), kernel)
    launch(stream, ONE_THREAD, kernel)


@pytest.mark.gpu
def test_launch_checks_its_own_arguments(stream):
    kernel = kernel_from(EMPTY)
    for args in (None, ONE_THREAD, kernel), (stream, None, kernel), (stream, ONE_THREAD, None):
        with pytest.raises(TypeError):
            launch(*args)
