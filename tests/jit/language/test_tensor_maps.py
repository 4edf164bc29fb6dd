"""Tensor maps as arguments: the object model's, and those that the launcher makes."""

import gc
import struct
import weakref

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit._targets.cpu.target import CpuTarget
from cuda.core.utils import StridedMemoryView
from support import fake_driver
from support.fake_driver import on_fake_driver

BOX = 8, 32
word = cuda.intrinsic("word", {"u8(tensor_map, i8)": "((u64*){arg0})[{arg1}]"}, pure=True)
# One thread copies a box, and waits for it.
load_box = cuda.intrinsic(
    "load_box",
    {"void(f4[:, ::1], tensor_map, i4, i4)": "load_box({arg0.data}, {arg1}, {arg2}, {arg3})"},
    source=r"""
    __device__ void load_box(float* tile, const void* map, int top, int left) {
      __shared__ unsigned long long barrier;
      unsigned at = __cvta_generic_to_shared(&barrier), to = __cvta_generic_to_shared(tile);
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async.shared::cta;"
                   "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 1024;"
                   "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                   " [%1], [%2, {%3, %4}], [%0];"
                   "{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], 0;"
                   " @!p bra again; }"
                   :: "r"(at), "r"(to), "l"(map), "r"(left), "r"(top) : "memory");
    }""",
)


@pytest.fixture
def hopper_on_host(monkeypatch):
    monkeypatch.setattr(cuda.config, "target", "cpu")
    monkeypatch.setattr(CpuTarget, "architecture", lambda self: (9, 0))


def described(a, out, transposed: cuda.Const[bool] = False):
    made = cuda.make_tensor_map(a, BOX, 128, transposed=transposed)
    cuda.make_tensor_map(a, (1, 4))  # Nothing reads this one.
    out[15] = bool(made) + bool(cuda.make_tensor_map(a, BOX, swizzle=128, transposed=transposed))
    if made:
        for i in range(15):
            out[i] = word(made, i)


def test_the_launcher_describes_an_array_or_declines(hopper_on_host):
    kernel, whole = (
        cuda.jit("void(f4[:, :], u8[::1], b1)")(described),
        cuda.device_array((40, 64), "f4"),
    )

    def describe(a, transposed=False):
        out = np.zeros(16, np.uint64)
        kernel[1, 1](a, out, transposed)
        if not out[15]:
            return None
        data, *fields = struct.unpack("<Q8I10Q", out[:15].tobytes())
        assert out[15] == 2 and data == a.__cuda_array_interface__["data"][0]
        assert fields[:5] == [2, 4, 128, 32, 8]
        return fields[8:10], fields[13:15]

    for _ in range(2):  # The second time they are kept.
        assert describe(whole) == ([64, 40], [4, 256])
        assert describe(whole[:30, :7]) == ([7, 30], [4, 256])
        assert describe(whole[1::2, 4:]) == ([60, 20], [4, 512])
        assert describe(whole[:1, :7]) == ([7, 1], [4, 32])
        assert describe(whole[:, :1]) == ([1, 40], [4, 256])
        odd = cuda.device_array((9, 7), "f4")
        for a in whole[:, 1:], whole[:, ::2], whole[::-1], whole[:0], odd:
            assert describe(a) is None
    for top in range(40):  # More than are kept.
        assert describe(whole[top:])[0] == [64, 40 - top]
    columns = cuda.device_array((64, 40), "f4", order="F")
    assert describe(columns) is None and describe(columns, True) == ([64, 40], [4, 256])
    assert all(len(found._compiled.maps) == 1 for found in kernel.overloads.values())


def fetch(a, out, top, left):
    tile = cuda.shared.array(BOX, np.float32, alignment=128)
    made = cuda.make_tensor_map(a, BOX)
    out[1, 0, 0] = bool(made)
    if made:
        load_box(tile, made, top, left)
    else:
        for i, j in np.ndindex(BOX):
            is_inside = top + i < a.shape[0] and left + j < a.shape[1]
            tile[i, j] = a[top + i, left + j] if is_inside else 0
    out[0] = tile


def fetch_by(descriptor, out, top, left):
    tile = cuda.shared.array(BOX, np.float32, alignment=128)
    load_box(tile, descriptor, top, left)
    out[0] = tile


def box_of(a, top, left):
    return np.pad(a, ((0, BOX[0]), (0, BOX[1])))[top : top + BOX[0], left : left + BOX[1]]


@pytest.mark.parametrize("width", [48, 47])
def test_a_box_is_the_same_with_a_map_and_without(target, width):
    a, out = np.arange(20 * width, dtype="f4").reshape(20, width), np.zeros((2, *BOX), "f4")
    cuda.jit(fetch)[1, 1](a, out, 16, 32)
    np.testing.assert_array_equal(out[0], box_of(a, 16, 32))
    has_maps = target == "cuda" and cuda.get_current_device().compute_capability >= (9, 0)
    assert out[1, 0, 0] == (has_maps and width == 48)


def descriptor_of(array):
    return StridedMemoryView.from_any_interface(array, stream_ptr=-1).as_tensor_map(BOX)


@pytest.mark.gpu
def test_a_descriptor_loads_a_box():
    if cuda.get_current_device().compute_capability < (9, 0):
        pytest.skip("tensor maps need compute capability 9.0")
    a, out = np.arange(20 * 48, dtype="f4").reshape(20, 48), np.zeros((1, *BOX), "f4")
    kernel, descriptor = cuda.jit(fetch_by), descriptor_of(cuda.to_device(a))
    kernel[1, 1](descriptor, out, 16, 32)
    np.testing.assert_array_equal(out[0], box_of(a, 16, 32))
    descriptor.replace_address(cuda.to_device(-a))
    kernel[1, 1](descriptor, out, 0, 4)
    np.testing.assert_array_equal(out[0], box_of(-a, 0, 4))


@pytest.mark.parametrize(("function", "first"), [(fetch, "f4[:, ::1]"), (fetch_by, "tensor_map")])
def test_the_map_is_read_where_the_launch_put_it(function, first):
    ptx = cuda.compile_ptx(function, f"void({first}, f4[:, :, ::1], i4, i4)", cc=(9, 0))[0]
    assert ".align 64 .b8" in ptx and "cvta.param" in ptx and ".local" not in ptx


@on_fake_driver
def test_what_the_driver_is_given():
    a, out = cuda.device_array((20, 48), "f4"), cuda.device_array((2, *BOX), "f4")
    kernel = cuda.jit(fetch)
    *_, has_map, made = fake_driver.launch_made_by(kernel[1, 1], a, out, 0, 0).parameters
    descriptor = descriptor_of(a)
    by_descriptor = cuda.jit(fetch_by)
    for _ in range(2):  # The second is read in C.
        given = fake_driver.launch_made_by(by_descriptor[1, 1], descriptor, out, 0, 0)
        assert given.parameters[0] == descriptor._kernel_argument()[0]
    second = descriptor_of(a[4:])
    nested = cuda.jit(lambda n, pair, out: fetch_by(pair[1], out, n, pair[0]))
    for _ in range(2):
        found = fake_driver.launch_made_by(nested[1, 1], 3, (5, second), out).parameters
        assert [found[0][0], found[1][0], found[2]] == [3, 5, second._kernel_argument()[0]]
    # The object model makes the same, but for the promotion, which is byte 13.
    assert has_map == b"\1" and made[:13] + b"\0" + made[14:] == given.parameters[0]

    fake_driver.take_calls()
    kernel[1, 1](a, out, 0, 0)
    assert "cuTensorMapEncodeTiled" not in fake_driver.take_calls()
    fake_driver.fail("cuTensorMapEncodeTiled", 1)
    assert fake_driver.launch_made_by(kernel[1, 1], a[1:], out, 0, 0).parameters[-2] == b"\0"
    fake_driver.take_calls()
    with cuda.gpus[1]:  # It has no accelerator.
        kernel[1, 1](np.zeros((4, 4), "f4"), np.zeros((2, *BOX), "f4"), 0, 0)
    assert "cuTensorMapEncodeTiled" not in fake_driver.take_calls()


@on_fake_driver
def test_a_descriptor_is_ordered_as_its_array_is_and_then_let_go():
    a, out = cuda.device_array((20, 48), "f4"), cuda.device_array((2, *BOX), "f4")
    kernel, descriptor = cuda.jit(fetch_by), descriptor_of(a)
    cuda.jit(lambda a: a.fill(1))[1, 1, cuda.stream()](a)
    launch = kernel[1, 1, cuda.stream()]
    fake_driver.take_calls()
    launch(descriptor, np.zeros((1, *BOX), "f4"), 0, 0)
    assert "cuStreamWaitEvent" in fake_driver.take_calls()
    assert kernel.signatures[0][0] is cuda.typeof(descriptor) is cuda.types.tensor_map
    with pytest.raises(cuda.TypingError, match="must be an argument"):
        cuda.jit(lambda out: fetch_by(descriptor, out, 0, 0))[1, 1](out)  # noqa: F821
    remains = weakref.ref(descriptor)
    del descriptor
    gc.collect()
    assert remains() is None


def test_cpp_takes_a_map_as_a_pointer_and_may_write_its_array(hopper_on_host):
    source = 'extern "C" __device__ void mark(void* map) { **(float**)map = 7; }'
    mark = cuda.declare_device("mark", "void(voidptr)", link=cuda.CUSource(source), abi="c")
    a = np.zeros((2, 4), "f4")
    cuda.jit(lambda a: mark(cuda.make_tensor_map(a, (1, 4))))[1, 1](a)
    assert a[0, 0] == 7


def test_an_absent_array_has_no_map(hopper_on_host):
    @cuda.jit("void(optional(f4[::1]), b1[::1])")
    def kernel(a, out):
        out[0] = a is not None and bool(cuda.make_tensor_map(a, 4))

    out = np.zeros(1, bool)
    for a in np.zeros(8, "f4"), None:
        kernel[1, 1](a, out)
        assert out[0] == (a is not None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("a[1:], (8, 8)", "not a view"),
        ("a[:, 0], 8", "not a view"),
        ("a.T, (8, 8)", "not a view"),
        ("a, 8", "needs 2 extents from 1 to 256"),
        ("a, (257, 8)", "needs 2 extents from 1 to 256"),
        ("a, (8, 6)", "multiple of 16 bytes, and has 24"),
        ("a, (8, 16), 32", "up to the swizzle's 32, and has 64"),
        ("a, (8, 8), 48", "swizzle is one of"),
        ("a, (8, a.size)", "must be a constant"),
        ("z, 8", "numbers of 1, 2, 4 or 8 bytes"),
        ("3, 8", "expected an array"),
    ],
)
def test_refusals(call, message):
    text = f"def kernel(a, z):\n    cuda.make_tensor_map({call})"
    with pytest.raises(cuda.TypingError, match=message):
        cuda.compile_ptx(cuda.from_source(text, namespace={"cuda": cuda}), "(f4[::1, :], c16[:])")
