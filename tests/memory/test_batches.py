import numpy as np
import pytest

from cuda.core import LEGACY_DEFAULT_STREAM, PER_THREAD_DEFAULT_STREAM, Buffer, Host
from cuda.core.utils import (
    CopyOptions,
    MemcpyOverlapMode,
    MemcpySrcAccessOrder,
    copy_batch,
    prefetch_batch,
)
from support import download, upload

gpu = pytest.mark.gpu
ONE, TWO = Buffer.from_handle(8, 1), Buffer.from_handle(16, 2)
OVERLAP = CopyOptions(overlap_mode="prefer_overlap_with_compute")


def test_options_take_strings():
    assert CopyOptions("any").src_access_order is MemcpySrcAccessOrder.ANY
    assert OVERLAP.overlap_mode is MemcpyOverlapMode.PREFER_OVERLAP_WITH_COMPUTE
    with pytest.raises(ValueError, match="invalid src_access_order"):
        CopyOptions("soon")


@pytest.mark.parametrize(
    ("srcs", "dsts", "options", "error", "words"),
    [
        (ONE, ONE, None, TypeError, "sequence"),
        ([1], [ONE], None, TypeError, "Buffer"),
        ([], [], None, ValueError, "empty"),
        ([ONE], [ONE, ONE], None, ValueError, "length"),
        ([ONE, ONE], [ONE, TWO], None, ValueError, "index 1"),
        ([ONE], [ONE], [OVERLAP] * 2, ValueError, "length 2"),
        ([Buffer.__new__(Buffer)], [ONE], None, RuntimeError, "closed"),
    ],
)
def test_copy_batch_refuses(srcs, dsts, options, error, words):
    with pytest.raises(error, match=words):
        copy_batch(PER_THREAD_DEFAULT_STREAM, srcs, dsts, options=options)


@pytest.mark.parametrize(
    ("locations", "error"), [(0, TypeError), (None, ValueError), ([Host()] * 2, ValueError)]
)
def test_prefetch_batch_refuses(locations, error):
    with pytest.raises(error, match="location"):
        prefetch_batch(PER_THREAD_DEFAULT_STREAM, [ONE], locations)


@gpu
@pytest.mark.parametrize("options", [None, OVERLAP, [OVERLAP, OVERLAP, CopyOptions(), OVERLAP]])
@pytest.mark.parametrize("per_thread", [False, True])
def test_copy_batch(device, stream, options, per_thread):
    stream = PER_THREAD_DEFAULT_STREAM if per_thread else stream
    arrays = [np.arange(count, dtype=np.int32) + count for count in (0, 1000, 0, 7)]
    sources = [upload(array, stream) for array in arrays]
    targets = [device.allocate(array.nbytes, stream=stream) for array in arrays]
    copy_batch(stream, sources, targets, options=options)
    for target, array in zip(targets, arrays, strict=True):
        np.testing.assert_array_equal(download(target, np.int32, stream), array)


@gpu
def test_a_source_read_during_the_call_can_be_reused_at_once(device, stream):
    array = np.full(1 << 16, 3, np.int32)
    buffer = device.allocate(array.nbytes, stream=stream)
    buffer.copy_from(array, stream=stream, options=CopyOptions("during_api_call", Host(), device))
    array[:] = 4
    assert (download(buffer, np.int32, stream) == 3).all()


@gpu
def test_options_refuse_the_legacy_stream_and_other_types(device, stream):
    buffer = device.allocate(8, stream=stream)
    with pytest.raises(TypeError, match="LEGACY_DEFAULT_STREAM"):
        copy_batch(LEGACY_DEFAULT_STREAM, [buffer], [buffer])
    with pytest.raises(TypeError, match="LEGACY_DEFAULT_STREAM"):
        buffer.copy_from(bytes(8), stream=LEGACY_DEFAULT_STREAM, options=OVERLAP)
    with pytest.raises(TypeError, match="CopyOptions"):
        buffer.copy_from(bytes(8), stream=stream, options={})
    with pytest.raises(TypeError, match="src_location_hint"):
        buffer.copy_from(bytes(8), stream=stream, options=CopyOptions(src_location_hint=0))
