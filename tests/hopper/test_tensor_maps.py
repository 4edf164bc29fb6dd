import gc
import weakref

import ml_dtypes
import numpy as np
import pytest

from cuda.core import Buffer, TensorMapDescriptor, TensorMapDescriptorOptions
from cuda.core._tensor_map import (
    TensorMapDataType,
    TensorMapInterleave,
    TensorMapL2Promotion,
    TensorMapOOBFill,
    TensorMapSwizzle,
)
from cuda.core.utils import StridedMemoryView
from support import ROOT, kernel_from, run_for, run_python, upload

gpu = pytest.mark.gpu
VALUES = np.arange(32 * 64, dtype=np.float32).reshape(32, 64)
LOAD_TILE = r"""
struct alignas(64) Map { char opaque[128]; };

extern "C" __global__ void k(char* out, const __grid_constant__ Map map, int bytes, int y, int x) {
    __shared__ alignas(1024) char tile[4096];
    __shared__ unsigned long long barrier;
    unsigned to = __cvta_generic_to_shared(tile), at = __cvta_generic_to_shared(&barrier), done = 0;
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" :: "r"(at) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(at), "r"(bytes));
    asm volatile(
        "cp.async.bulk.tensor." RANK ".shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, " PLACE "], [%4];" :: "r"(to), "l"(&map), "r"(x), "r"(y), "r"(at) : "memory");
    for (auto start = clock64(); !done && clock64() - start < 1e9;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0;"
                     " selp.u32 %0, 1, 0, p; }" : "=r"(done) : "r"(at) : "memory");
    for (int i = 0; done && i < bytes; ++i) out[i] = tile[i];
}
"""
PLACES = {1: "{%2}", 2: "{%2, %3}", 3: "{%2, %3, %3}"}


def source_for(rank):
    return f'#define RANK "{rank}d"\n#define PLACE "{PLACES[rank]}"\n{LOAD_TILE}'


@pytest.fixture
def hopper(device):
    if device.compute_capability < (9, 0):
        pytest.skip("needs compute capability 9.0")


def view_of(array, stream):
    return StridedMemoryView.from_buffer(upload(array, stream), array.shape, dtype=array.dtype)


def load(tensor_map, like, stream, y=0, x=0):
    """Load the tile at (y, x), which has the shape and dtype of `like`."""
    kernel = kernel_from(source_for(like.ndim))
    tile = run_for(like.dtype, like.size, stream, kernel, tensor_map, like.nbytes, y, x)
    return tile.reshape(like.shape)


@gpu
@pytest.mark.parametrize("dtype", ["i1", "i2", "f2", ml_dtypes.bfloat16, "f4", "u4", "i8"])
def test_a_kernel_loads_a_tile(hopper, device, stream, dtype):
    values = (VALUES % 101).astype(dtype)
    tensor_map = view_of(values, stream).as_tensor_map((4, 16))
    expected = values[3:7, 16:32]
    assert load(tensor_map, expected, stream, 3, 16).tobytes() == expected.tobytes()
    assert tensor_map.device == device


@gpu
@pytest.mark.parametrize(
    ("shape", "cut", "box"),
    [
        ((2048,), np.s_[4:], (16,)),
        ((32, 64), np.s_[1::2, 8:40], (4, 8)),
        ((32, 64), np.s_[5:6, :7], (1, 4)),
        ((4, 8, 64), np.s_[1:, ::2], (2, 3, 4)),
    ],
)
def test_slices_of_each_rank(hopper, stream, shape, cut, box):
    whole = view_of(VALUES.reshape(shape), stream)
    tensor_map = whole.view(whole._layout[cut]).as_tensor_map(box)
    expected = VALUES.reshape(shape)[cut][tuple(map(slice, box))]
    np.testing.assert_array_equal(load(tensor_map, expected, stream), expected)


@gpu
@pytest.mark.parametrize(("fill", "value"), list(zip(TensorMapOOBFill, [0, np.nan], strict=True)))
def test_what_lies_outside_is_filled(hopper, stream, fill, value):
    options = TensorMapDescriptorOptions((4, 8), oob_fill=fill)
    expected = np.full((4, 8), value, np.float32)
    expected[:2, :4] = VALUES[30:, 60:]
    tensor_map = view_of(VALUES, stream).as_tensor_map(options=options)
    np.testing.assert_array_equal(load(tensor_map, expected, stream, 30, 60), expected)


@gpu
def test_element_strides_skip_rows(hopper, stream):
    tensor_map = view_of(VALUES, stream).as_tensor_map(
        (8, 4), element_strides=(2, 1), l2_promotion=TensorMapL2Promotion.L2_128B
    )
    np.testing.assert_array_equal(load(tensor_map, VALUES[:4, :4], stream), VALUES[:8:2, :4])


@gpu
def test_a_swizzle_shuffles_each_row(hopper, stream):
    swizzle = TensorMapSwizzle.SWIZZLE_128B
    tensor_map = view_of(VALUES, stream).as_tensor_map((8, 32), swizzle=swizzle)
    chunks = VALUES[:8, :32].reshape(8, 8, 4)
    expected = np.stack([chunks[row, np.arange(8) ^ row] for row in range(8)]).reshape(8, 32)
    np.testing.assert_array_equal(load(tensor_map, expected, stream), expected)


@gpu
def test_replace_address_moves_what_the_map_keeps_alive(hopper, device, stream):
    first = view_of(VALUES, stream)
    tensor_map, watch = first.as_tensor_map((4, 8)), weakref.ref(first)
    del first
    for bad, words in [(VALUES, "device-accessible"), (device.allocate(64, stream=stream), "64 b")]:
        with pytest.raises(ValueError, match=words):
            tensor_map.replace_address(bad)
    gc.collect()
    assert watch() is not None
    tensor_map.replace_address(upload(-VALUES, stream))
    assert watch() is None
    np.testing.assert_array_equal(load(tensor_map, VALUES[:4, :8], stream), -VALUES[:4, :8])


@gpu
@pytest.mark.parametrize(
    ("layout", "arguments", "words"),
    [
        ({}, {"box_dim": (4,)}, "2 elements"),
        ({}, {"box_dim": (0, 8)}, r"box_dim\[0\]"),
        ({}, {"box_dim": (4, 257)}, r"box_dim\[1\]"),
        ({}, {"box_dim": (4, 3)}, "multiple of 16 bytes, not 12"),
        ({}, {"element_strides": (9, 1)}, "element_strides"),
        ({"shape": (1024, 1)}, {"data_type": np.float64}, "does not hold"),
        ({}, {"swizzle": TensorMapSwizzle.SWIZZLE_32B, "box_dim": (4, 16)}, "swizzle's 32"),
        ({}, {"interleave": TensorMapInterleave.INTERLEAVE_16B}, "3 axes"),
        ({"dtype": "i4"}, {"oob_fill": TensorMapOOBFill.NAN_REQUEST_ZERO_FMA}, "NaN"),
        ({"dtype": "c8"}, {}, "Unsupported dtype"),
        ({"strides": (1, 8)}, {}, "contiguous"),
        ({"strides": (17, 1)}, {}, "multiples of 16"),
        ({"shape": (1,) * 6}, {}, "rank"),
        ({"shape": (0, 16)}, {}, "empty"),
    ],
)
def test_refusals_name_the_rule(hopper, device, stream, layout, arguments, words):
    buffer = device.allocate(4096, stream=stream)
    view = StridedMemoryView.from_buffer(buffer, **{"shape": (8, 16), "dtype": "f4", **layout})
    with pytest.raises(ValueError, match=words):
        view.as_tensor_map(**{"box_dim": (4, 8), **arguments})


@gpu
@pytest.mark.parametrize("shape", [VALUES.shape, (32, 256)], ids=["elements", "bytes"])
def test_a_data_type_of_another_size(hopper, stream, shape):
    view = StridedMemoryView.from_buffer(upload(VALUES, stream), shape, dtype="u1")
    tensor_map = view.as_tensor_map((4, 8), data_type=np.float32)
    corner = np.pad(VALUES[30:, 60:], [(0, 2), (0, 4)])
    np.testing.assert_array_equal(load(tensor_map, corner, stream, 30, 60), corner)


@gpu
def test_a_wider_type_does_not_reach_past_the_buffer(hopper, stream):
    whole = upload(VALUES, stream)
    part = StridedMemoryView(Buffer.from_handle(whole.handle, 256, owner=whole), -1)
    tensor_map = part.as_tensor_map((8,), data_type=TensorMapDataType.FLOAT32)
    end = np.pad(VALUES[0, 60:], (0, 4))
    np.testing.assert_array_equal(load(tensor_map, end, stream, 0, 60), end)


@gpu
def test_bytes_need_alignment_and_a_data_type(hopper, device, stream):
    buffer = upload(VALUES, stream)
    view = StridedMemoryView.from_buffer(buffer, VALUES.shape, itemsize=4)
    tensor_map = view.as_tensor_map((4, 8), data_type=TensorMapDataType.FLOAT32)
    np.testing.assert_array_equal(load(tensor_map, VALUES[:4, :8], stream), VALUES[:4, :8])
    with pytest.raises(ValueError, match="data_type"):
        view.as_tensor_map((4, 8))
    with pytest.raises(ValueError, match="16-byte aligned"):
        tensor_map.replace_address(Buffer.from_handle(buffer.handle + 4, 64))


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"box_dim": 4},
        {"box_dim": (4.0, 8)},
        {"box_dim": (4, 8), "swizzle": 1},
        {"box_dim": (4, 8), "data_type": "no such type"},
        {"box_dim": (4, 8), "options": {"box_dim": (4, 8)}},
        {"options": 3},
    ],
)
def test_wrong_types_are_refused(arguments):
    with pytest.raises(TypeError):
        StridedMemoryView(VALUES, -1).as_tensor_map(**arguments)


def test_only_a_view_makes_a_map():
    with pytest.raises(RuntimeError, match="as_tensor_map"):
        TensorMapDescriptor()
    with pytest.raises(RuntimeError, match="as_tensor_map"):
        TensorMapDescriptor.__new__(TensorMapDescriptor).replace_address(VALUES)


@gpu
def test_the_example(hopper):
    assert "match" in run_python(ROOT / "examples/tensor_map_copy.py").stdout
