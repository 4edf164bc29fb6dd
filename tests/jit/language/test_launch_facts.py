"""Kernels that take their block or their architecture as constants, or ask for shared memory."""

import numpy as np
import pytest

from cuda.core import jit as cuda
from support import fake_driver
from support.fake_driver import on_fake_driver

WORDS = 15_000  # Of 4 bytes: over 48 KiB, and within what every GPU has.


def reverse(x):
    tile = cuda.shared.array(cuda.block.size, x.dtype)
    rank = cuda.threadIdx.y * cuda.block.shape[0] + cuda.threadIdx.x
    tile[rank] = x[cuda.blockIdx.x * tile.size + rank]
    cuda.syncthreads()
    x[cuda.blockIdx.x * tile.size + rank] = tile[tile.size - 1 - rank]


@pytest.mark.parametrize("signature", [None, "void(i8[::1])"])
def test_each_shape_of_block_has_its_own_code(target, signature):
    kernel = cuda.jit(signature)(reverse)
    for block, size in (32, 32), ((4, 2), 8), (32, 32):
        x = np.arange(64)
        kernel[64 // size, block](x)
        assert x.tolist() == np.arange(64).reshape(-1, size)[:, ::-1].ravel().tolist()
    assert sum(map(len, kernel._specializations.values())) == 2
    assert "__launch_bounds__(8)" in kernel.inspect_cpp("(i8[::1],)")


def test_forall_has_a_block_too(target):
    kernel, x = cuda.jit(reverse).specialize(np.arange(1)), np.arange(512)
    kernel.forall(512)(x)
    assert x[0] == 255
    kernel.forall(512, 16)(x)
    assert x[0] == 240


def test_without_a_launch_the_block_is_the_bound():
    with pytest.raises(cuda.TypingError, match="launch the kernel first, or give it launch_bounds"):
        cuda.compile_ptx(reverse, "void(i8[::1])")
    assert "[768]" in cuda.compile_ptx(reverse, "void(i8[::1])", launch_bounds=96)[0]


fence = cuda.intrinsic("fence", {"void()": 'asm volatile("wgmma.fence.sync.aligned;")'})


def choose(out):
    if cuda.compute_capability == (9, 0):
        fence()
        out[0] = 900
    elif cuda.compute_capability >= (8, 0):
        out[0] = 800
    else:
        out[0] = cuda.local.array(cuda.compute_capability[0] + 1, np.int8).size


def test_code_is_chosen_by_architecture(target):
    out = np.zeros(1, np.int32)
    cuda.jit(choose)[1, 128](out)
    cc = cuda.get_current_device().compute_capability
    assert out[0] == (1 if target == "cpu" else 900 if cc == (9, 0) else 800 if cc[0] > 7 else 8)


@pytest.mark.parametrize(
    ("cc", "arch", "result"), [((7, 5), "75", 8), ((8, 9), "89", 800), ((9, 0), "90a", 900)]
)
def test_compile_chooses_by_the_architecture_that_it_is_given(cc, arch, result):
    ptx = cuda.compile_ptx(choose, "void(i4[::1])", cc=cc)[0]
    assert f".target sm_{arch}\n" in ptx and f" {result};" in ptx
    assert ("wgmma" in ptx) == (cc == (9, 0))


@on_fake_driver
def test_each_device_has_its_own_code():
    kernel = cuda.jit(["void(i4[::1])", "void(i8[::1])"])(choose)
    assert "cuInit" not in fake_driver.take_calls()
    for device in 0, 1, 0:
        with cuda.gpus[device]:
            kernel[1, 128](cuda.device_array(1, np.int32))
            assert ("wgmma" in kernel.inspect_asm("void(i4[::1])")) == (device == 0)


@cuda.jit(device=True)
def echo(value):
    one = cuda.shared.array(1, np.int8)
    if cuda.threadIdx.x == 0:
        one[0] = value
    cuda.syncthreads()
    return one[0]


def large(out):
    own = cuda.shared.array(WORDS, np.int32, alignment=1024)
    given = cuda.shared.array(0, np.int64)
    for i in range(cuda.threadIdx.x, WORDS, cuda.blockDim.x):
        own[i] = i
    for i in range(cuda.threadIdx.x, given.size, cuda.blockDim.x):
        given[i] = -1
    seven = echo(7)
    if cuda.threadIdx.x == 0:
        out[0], out[1], out[2], out[3] = own.sum(), given.sum(), seven, address(own) % 1024


address = cuda.intrinsic("address", {"u8(i4[::1])": "(unsigned long long){arg0.data}"})


@pytest.mark.parametrize("given", [0, 800])
def test_shared_arrays_over_48_kib(target, given):
    kernel, out = cuda.jit(large), np.zeros(4, np.int64)
    kernel[1, 64, 0, given](out)
    assert out.tolist() == [sum(range(WORDS)), -given // 8, 7, 0]
    assert 4 * WORDS < kernel.get_shared_mem_per_block("(i8[::1],)") <= 4 * WORDS + 2048


@on_fake_driver
def test_the_launch_asks_for_the_shared_memory():
    kernel, out = cuda.jit(large), cuda.device_array(4, np.int64)
    assert fake_driver.launch_made_by(kernel[1, 64, 0, 800], out).shared == 60_016 + 800
    assert fake_driver.launch_made_by(kernel.forall(64), out).shared == 60_016


def test_too_much_shared_memory_is_refused_at_the_largest_array():
    def kernel(out):
        small = cuda.shared.array(9, np.int8)
        big = cuda.shared.array(100_000, np.int16)
        small[out[0]] = big[out[1]] = 1

    cuda.compile_ptx(kernel, "void(i8[::1])", cc=(9, 0))
    with pytest.raises(cuda.TypingError, match=r"166912 on compute capability 8.0") as caught:
        cuda.compile_ptx(kernel, "void(i8[::1])", cc=(8, 0))
    assert "100_000" in str(caught.value)
    with pytest.raises(cuda.TypingError, match="only a kernel can ask for"):
        cuda.compile(kernel, "void(i8[::1])", cc=(9, 0))


def test_cpp_cannot_have_the_same_dynamic_memory():
    peek = cuda.intrinsic("peek", {"i4()": "mine[0]"}, source="extern __shared__ int mine[];")

    def kernel(out):
        cuda.shared.array(WORDS, np.int32)[out[0]] = peek()

    with pytest.raises(cuda.TypingError, match="declares one too"):
        cuda.compile_ptx(kernel, "void(i8[::1])")
