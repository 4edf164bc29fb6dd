"""Clusters, cooperative launch and programmatic dependent launch, direct and in graphs."""

import functools

import numpy as np
import pytest

from cuda.core import CUDAError, Device, LaunchConfig, Program, launch
from cuda.core.graph import GraphDefinition
from support import ONE_THREAD
from support.fake_driver import fail, on_fake_driver
from support.graphs import after, building, ints, read

SOURCE = """
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
extern "C" {
// Each block reads the shared memory of the next one in its cluster.
__global__ void pass_around(int* out) {
  __shared__ int mine;
  auto cluster = cg::this_cluster();
  mine = blockIdx.x;
  cluster.sync();
  out[blockIdx.x] = *cluster.map_shared_rank(&mine, (cluster.block_rank() + 1) % cluster.size());
  cluster.sync();
}

// Every block sees the count only after all have added to it.
__global__ void count_all(int* out) {
  atomicAdd(out, 1);
  cg::this_grid().sync();
  out[1 + blockIdx.x] = *(volatile int*)out;
}

// Waits a bounded time for `follow` to start, and notes whether it did.
__global__ void lead(volatile int* state) {
  asm volatile("griddepcontrol.launch_dependents;");
  for (long long start = clock64(); !state[0] && clock64() - start < 400000000;) {}
  state[1] = state[0];
  state[2] = 7;
}

__global__ void follow(volatile int* state) {
  state[0] = 1;
  asm volatile("griddepcontrol.wait;" ::: "memory");
  state[3] = state[2];
}
}
"""
EARLY = LaunchConfig(grid=1, block=1, programmatic_stream_serialization=True)
gpu = pytest.mark.gpu
direct_or_captured = pytest.mark.parametrize("captured", [False, True], ids=["direct", "captured"])


@functools.cache
def module():
    return Program(SOURCE, "c++").compile("cubin")


@pytest.fixture
def hopper(device):
    if device.compute_capability < (9, 0):
        pytest.skip("needs compute capability 9.0")
    return module().get_kernel


def run(stream, captured, out, *launches):
    queue = building() if captured else stream
    for config, kernel in launches:
        launch(queue, config, kernel, out)
    return after(queue.end_building(), out, stream) if captured else read(out, stream)


def neighbours(clusters, size):
    return np.roll(np.arange(clusters * size).reshape(clusters, size), -1, axis=1).ravel().tolist()


@gpu
@direct_or_captured
@pytest.mark.parametrize("policy", [None, "SPREAD", "LOAD_BALANCING"])
def test_blocks_of_a_cluster_read_each_others_shared_memory(hopper, stream, captured, policy):
    config = LaunchConfig(grid=3, cluster=4, block=1, cluster_scheduling_policy_preference=policy)
    out = ints(stream, *[-1] * 12)
    assert run(stream, captured, out, (config, hopper("pass_around"))) == neighbours(3, 4)


@gpu
def test_a_cluster_of_more_than_eight_needs_the_kernel_to_allow_it(hopper, stream):
    config, out = LaunchConfig(grid=1, cluster=16, block=1), ints(stream, *[-1] * 16)
    kernel = hopper("pass_around")
    with pytest.raises(CUDAError, match="non_portable_cluster_size_allowed"):
        launch(stream, config, kernel, out)
    kernel.attributes.non_portable_cluster_size_allowed = True
    try:
        assert run(stream, False, out, (config, kernel)) == neighbours(1, 16)
    finally:
        kernel.attributes.non_portable_cluster_size_allowed = False


@gpu
def test_a_captured_cluster_is_changed_by_a_whole_update(hopper, stream):
    def capture(out):
        builder = building()
        launch(builder, LaunchConfig(grid=1, cluster=2, block=1), hopper("pass_around"), out)
        return builder.end_building()

    first, out = capture(ints(stream, 0, 0)), ints(stream, -1, -1)
    with pytest.raises(NotImplementedError, match=r"Graph\.update"):
        first.graph_definition.nodes().pop().update(args=[out])
    graph = first.complete()
    graph.update(capture(out))
    assert after(graph, out, stream) == [1, 0]


@gpu
@direct_or_captured
def test_a_cooperative_grid_synchronises(hopper, device, stream, captured):
    blocks = 2 * device.properties.multiprocessor_count
    config = LaunchConfig(grid=blocks, block=1, is_cooperative=True)
    out = ints(stream, *[0] * (blocks + 1))
    assert run(stream, captured, out, (config, hopper("count_all"))) == [blocks] * (blocks + 1)


@gpu
def test_a_cooperative_grid_that_cannot_fit_names_the_limit(hopper, device, stream):
    kernel = hopper("count_all")
    limit = kernel.occupancy.max_active_blocks_per_multiprocessor(256, 0)
    limit *= device.properties.multiprocessor_count
    config = LaunchConfig(grid=limit + 1, block=256, is_cooperative=True)
    with pytest.raises(ValueError, match=rf"cooperative launch \({limit}\)"):
        launch(stream, config, kernel, ints(stream, 0))


@gpu
@direct_or_captured
@pytest.mark.parametrize("early", [False, True])
def test_a_dependent_launch_starts_early_only_if_asked(hopper, stream, captured, early):
    lead, follow = hopper("lead"), hopper("follow")
    launch(stream, ONE_THREAD, follow, ints(stream, 0, 0, 0, 0))  # Loading it would serialise.
    launches = (ONE_THREAD, lead), (EARLY if early else ONE_THREAD, follow)
    assert run(stream, captured, ints(stream, 0, 0, 0, 0), *launches) == [1, early, 7, 7]


@gpu
def test_a_dependent_kernel_node_starts_early_until_its_edge_is_replaced(hopper, stream):
    state = ints(stream, 0, 0, 0, 0)
    lead = GraphDefinition().launch(ONE_THREAD, hopper("lead"), state)
    follow = lead.launch(EARLY, hopper("follow"), state)
    assert after(lead.graph, state, stream) == [1, 1, 7, 7]
    follow.pred.remove(lead)
    follow.pred.add(lead)
    state.fill(0, stream=stream)
    assert after(lead.graph, state, stream) == [1, 0, 7, 7]


@on_fake_driver
def test_a_device_without_clusters_says_what_they_need():
    older = Device(1)
    older.set_current()
    kernel = Program('extern "C" __global__ void k() {}', "c++").compile("cubin").get_kernel("k")
    fail("cuLaunchKernelEx", 912)
    with pytest.raises(CUDAError, match=r"compute capability 9\.0"):
        launch(older.create_stream(), LaunchConfig(grid=1, cluster=2, block=1), kernel)
