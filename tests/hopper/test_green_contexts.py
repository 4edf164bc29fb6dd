import gc
import weakref

import pytest
from cuda.bindings import driver

from cuda.core import (
    ContextOptions,
    CUDAError,
    LaunchConfig,
    SMResourceOptions,
    WorkqueueResourceOptions,
    launch,
)
from cuda.core._device_resources import _groups
from cuda.core._utils.cuda_utils import handle_return
from cuda.core._utils.features import has_cuda
from support import kernel_from
from support.graphs import after, ints, is_kept, is_released, read

gpu = pytest.mark.gpu
BLOCKS = 2048
MANY = LaunchConfig(grid=BLOCKS, block=1024)
WHERE = """
extern "C" __global__ void k(int* out) {
  asm("mov.u32 %0, %%smid;" : "=r"(out[blockIdx.x]));
  __nanosleep(20000);
}
"""


@pytest.fixture
def unit(device):
    """The size of a group that this device can split off, twice."""
    whole = device.resources.sm
    size = max(whole.min_partition_size, whole.coscheduled_alignment)
    if whole.sm_count < 2 * size:
        pytest.skip("needs a larger GPU")
    return size


def green(device, count):
    (group,), _ = device.resources.sm.split(SMResourceOptions(count=count))
    return device.create_context(ContextOptions([group]))


def multiprocessors_used(stream):
    out = ints(stream, *[-1] * BLOCKS)
    launch(stream, MANY, kernel_from(WHERE), out)
    return set(read(out, stream))


def test_one_value_stands_for_every_group():
    options = SMResourceOptions(count=(8, None), coscheduled_sm_count=4, backfill=[True, False])
    assert _groups(options) == [(8, 4, 0, True), (0, 4, 0, False)]
    assert _groups(SMResourceOptions()) == [(0, 0, 0, False)]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"count": -1}, ValueError, "count must be from 0"),
        ({"count": 2.5}, TypeError, "integer"),
        ({"count": []}, ValueError, "empty"),
        ({"count": 8, "backfill": [True]}, ValueError, "count is scalar"),
        ({"count": [8, 8], "coscheduled_sm_count": [2]}, ValueError, "length 1, expected 2"),
    ],
)
def test_bad_split_options(options, error, message):
    with pytest.raises(error, match=message):
        _groups(SMResourceOptions(**options))


@pytest.mark.parametrize("options", [{"sharing_scope": "all"}, {"concurrency_limit": 0}])
def test_bad_work_queue_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        WorkqueueResourceOptions(**options)


@gpu
def test_the_primary_context_has_the_whole_device(device, stream):
    count = device.properties.multiprocessor_count
    for owner in (device, device.context, stream, device.default_stream):
        assert owner.resources.sm.sm_count == count
    assert not device.context.is_green
    whole = device.resources.sm
    assert driver.CUdevResource(_ptr=whole.handle).sm.smCount == count
    assert whole.flags == 0


@gpu
def test_the_groups_of_a_split_run_on_different_multiprocessors(device, unit):
    whole = device.resources.sm
    groups, rest = whole.split(SMResourceOptions(count=[unit, unit]))
    assert [part.sm_count for part in (*groups, rest)] == [unit, unit, whole.sm_count - 2 * unit]
    contexts = [device.create_context({"resources": [group]}) for group in groups]
    assert all(context.is_green for context in contexts)
    assert not device.context.is_green
    streams = [context.create_stream() for context in contexts]
    assert [stream.context for stream in streams] == contexts
    assert streams[0].resources.sm.sm_count == unit
    first, second = map(multiprocessors_used, streams)
    assert len(first) == len(second) == unit
    assert not first & second


@gpu
def test_groups_of_one_split_can_be_combined_and_split_again(device, unit):
    groups, _ = device.resources.sm.split({"count": [unit, unit]})
    both = device.create_context(ContextOptions(groups))
    assert both.resources.sm.sm_count == 2 * unit
    (half,), _ = both.resources.sm.split({"count": unit})
    assert (
        len(multiprocessors_used(device.create_context({"resources": half}).create_stream()))
        == unit
    )


@gpu
def test_no_count_takes_as_many_as_possible(device, unit):
    whole = device.resources.sm
    (group,), rest = whole.split(SMResourceOptions())
    assert group.sm_count > whole.sm_count // 2
    assert group.sm_count % whole.coscheduled_alignment == 0
    assert group.sm_count + rest.sm_count == whole.sm_count


@gpu
def test_backfill_allows_a_count_that_is_not_aligned(device, unit):
    (group,), _ = device.resources.sm.split(SMResourceOptions(count=unit + 2, backfill=True))
    assert group.sm_count == unit + 2


@gpu
def test_a_green_context_can_be_made_current(device, unit):
    primary, context = device.context, green(device, unit)
    assert device.set_current(context) == primary
    try:
        assert device.context == context
        assert device.default_stream.resources.sm.sm_count == unit
        assert len(multiprocessors_used(device.create_stream())) == unit
        device.sync()
        with pytest.raises(RuntimeError, match="while it is current"):
            context.close()
    finally:
        assert device.set_current(primary) == context
    with pytest.raises(ValueError, match="non-blocking"):
        context.create_stream({"nonblocking": False})
    context.close()
    assert not context.is_green


@gpu
def test_another_librarys_green_context_is_recognised(device, unit):
    (group,), _ = device.resources.sm.split({"count": unit})
    resource = driver.CUdevResource(_ptr=group.handle)
    description = handle_return(driver.cuDevResourceGenerateDesc([resource], 1))
    foreign = handle_return(driver.cuGreenCtxCreate(description, 0, 1))
    handle_return(driver.cuCtxPushCurrent(handle_return(driver.cuCtxFromGreenCtx(foreign))))
    try:
        context = device.default_stream.context
        assert context.is_green and context.resources.sm.sm_count == unit
    finally:
        driver.cuCtxPopCurrent()
        driver.cuGreenCtxDestroy(foreign)


@gpu
def test_streams_and_graphs_keep_their_green_context(device, stream, unit):
    context, out = green(device, unit), ints(stream, *[-1] * BLOCKS)
    alive, builder = weakref.ref(context._h), context.create_stream().create_graph_builder()
    context.close()
    with pytest.raises(RuntimeError, match="closed"):
        _ = context.resources
    launch(builder.begin_building(), MANY, kernel_from(WHERE), out)
    graph = builder.end_building().complete()
    del builder
    gc.collect()
    assert is_kept(alive)
    assert len(set(after(graph, out, stream))) == unit
    graph.close()
    assert is_released(alive)


@gpu
def test_bad_resources_are_refused(device, unit):
    whole = device.resources.sm
    (trial,), _ = whole.split({"count": unit}, dry_run=True)
    assert trial.sm_count == unit
    for options, error, message in (
        (None, ValueError, "at least one resource"),
        (ContextOptions([]), ValueError, "at least one resource"),
        (ContextOptions([unit]), TypeError, "SMResource"),
        (ContextOptions([trial]), ValueError, "dry-run"),
    ):
        with pytest.raises(error, match=message):
            device.create_context(options)
    for count in (whole.sm_count + unit, [unit] * whole.sm_count):
        with pytest.raises(CUDAError):
            whole.split({"count": count})


@gpu
def test_newer_features_work_or_name_the_release_that_they_need(device, unit):
    def unequal():
        groups, _ = device.resources.sm.split({"count": [unit, 2 * unit]})
        return [group.sm_count for group in groups] == [unit, 2 * unit]

    def coscheduled():
        (group,), _ = device.resources.sm.split({"count": unit, "coscheduled_sm_count": 2})
        return group.coscheduled_alignment == 2

    def queues():
        found = device.resources.workqueue
        found.configure(WorkqueueResourceOptions("green_ctx_balanced", 2))
        settings = found.sharing_scope, found.concurrency_limit, found.device
        return settings == ("green_ctx_balanced", 2, device)

    for feature in (unequal, coscheduled, queues):
        if has_cuda((13, 1)):
            assert feature()
        else:
            with pytest.raises(
                RuntimeError, match=r"needs CUDA 13\.1 or later, but .* CUDA 1[23]\."
            ):
                feature()
