"""What programs written for numba-cuda ask of a kernel: its code, its errors and its settings."""

import gc
import shutil

import numpy as np
import pytest

from cuda.core import CUDAError, ObjectCode
from cuda.core import jit as cuda
from cuda.core.utils import driver
from support import fake_driver
from support.fake_driver import on_fake_driver
from support.releases import IS_CUDA_12


def axpy(a, x, y):
    return a * x + y


def double(x):
    x[0] *= 2


def test_a_device_function_shows_its_ptx_and_no_sass(cpu):
    signature = (cuda.float64,) * 3
    function = cuda.jit(signature, device=True)(axpy)
    assert list(function.inspect_asm()) == [signature]
    assert ".func" in function.inspect_asm(signature)
    assert "fma.rn.f64" in function.inspect_asm(signature)
    assert "fma.rn.f64" not in cuda.jit(axpy, device=True, opt=False).inspect_asm(signature)
    for ask in (function.inspect_sass, function.get_regs_per_thread):
        with pytest.raises(RuntimeError, match="ask a kernel that calls it"):
            ask(signature)


@pytest.mark.skipif(not shutil.which("nvdisasm"), reason="needs nvdisasm")
def test_a_kernel_shows_its_sass(target):
    kernel = cuda.jit("void(f4[::1])", lineinfo=True)(double)
    (sass,) = kernel.inspect_sass().values()
    assert "EXIT" in sass
    assert "test_numbas_api.py" in sass
    if not IS_CUDA_12:  # CUDA 13's nvdisasm has no graph for an older cubin.
        assert kernel.inspect_sass_cfg("void(f4[::1])").startswith("digraph")


def misaligned():
    cuda.local.array(1, cuda.int8, alignment=3)


@pytest.mark.parametrize(
    ("action", "classes"),
    [
        ("cuda.jit(link=['a.cuh'])", (ValueError, RuntimeError)),
        ("cuda.jit('void(f4[:])', link=['missing.a'])(double)", (FileNotFoundError, CUDAError)),
        ("cuda.compile(axpy, 'f4(f4, f4, f4)', abi='x')", (ValueError, NotImplementedError)),
        ("cuda.compile(axpy, 'f4(f4, f4, f4)', output='x')", (ValueError, NotImplementedError)),
        ("cuda.jit(axpy, device=True)[1, 1](1, 2, 3)", (TypeError, RuntimeError)),
        ("cuda.jit(misaligned)[1, 1]()", (cuda.TypingError, ValueError)),
        ("cuda.jit(double).inspect_llvm()", (NotImplementedError,)),
    ],
)
def test_an_error_has_our_class_and_numbas(cpu, action, classes):
    with pytest.raises(classes) as caught:
        eval(action)
    assert all(isinstance(caught.value, each) for each in classes)


def test_a_shared_shape_from_the_block_is_refused_with_the_cure(cpu):
    def one_axis():
        cuda.shared.array(cuda.blockDim.x + 2, cuda.int8)

    def two_axes():
        cuda.shared.array((4, cuda.blockDim.y), cuda.int8)

    def whole():
        cuda.shared.array(cuda.blockDim, cuda.int8)

    for function in (one_axis, two_axes, whole):
        with pytest.raises(cuda.TypingError, match="Use dynamic shared memory"):
            cuda.jit(function)[1, 1]()


def test_debug_checks_a_tuples_index_and_print_shows_a_position(target, monkeypatch, capfd):
    monkeypatch.setattr(cuda.config, "CUDA_DEBUGINFO_DEFAULT", 1)

    @cuda.jit(inline=lambda *_: True)
    def pick(out, at):
        print(cuda.blockDim, cuda.threadIdx)
        out[0] = (10, 20)[at]

    out = np.zeros(1)
    pick[1, 1](out, -2)
    assert out[0] == 10
    assert capfd.readouterr().out == "(1, 1, 1) (0, 0, 0)\n"
    for at in (2, -3):
        with pytest.raises(IndexError, match="tuple index out of range"):
            pick[1, 1](out, at)


def test_settings_give_bounds_checks_headers_and_the_architecture(target, monkeypatch, tmp_path):
    (tmp_path / "three.h").write_text("#define THREE 3\n")
    monkeypatch.setattr(cuda.config, "CUDA_NVRTC_EXTRA_SEARCH_PATHS", f"/nowhere:{tmp_path}")
    monkeypatch.setattr(cuda.config, "BOUNDSCHECK", 1)
    monkeypatch.setattr(cuda.config, "CUDA_DEFAULT_PTX_CC", "8.0")
    source = cuda.CUSource('#include <three.h>\nextern "C" __device__ int three() {return THREE;}')
    three = cuda.declare_device("three", "int32()", source, abi="c")

    @cuda.jit
    def kernel(out):
        out[three()] = 1

    with pytest.raises(IndexError, match="index 3"):
        kernel[1, 1](np.zeros(3))
    assert ".target sm_80" in cuda.compile_ptx(double, "void(f4[:])")[0]


@on_fake_driver
def test_disabled_cuda_is_not_available():
    cuda.config.DISABLE_CUDA = 1
    assert not cuda.is_available()
    assert "DISABLE_CUDA" in cuda.cuda_error()
    for action in (cuda.synchronize, cuda.jit(lambda: None)[1, 1], lambda: cuda.device_array(1)):
        with pytest.raises(cuda.CudaSupportError, match="turned off"):
            action()


def test_nvrtcs_warnings_about_linked_code_are_passed_on():
    source = cuda.CUSource('extern "C" __device__ int one() { int idle; return 1; }', "one.cu")
    one = cuda.declare_device("one", "int32()", source, abi="c")
    with pytest.warns(UserWarning, match=r"(?s)about one\.cu.*idle"):
        cuda.compile_all(lambda: one(), "int32()", cache=False)


HOPPER_ONLY = """extern "C" __device__ int fence() {
    asm volatile("wgmma.fence.sync.aligned;");
    return 5;
}"""


def launch_what_needs_sm_90a():
    fence = cuda.declare_device("fence", "int32()", cuda.CUSource(HOPPER_ONLY), abi="c")

    @cuda.jit
    def kernel(out):
        out[0] = fence()

    out = np.zeros(1)
    kernel[1, 128](out)
    assert all(".target sm_90a" in ptx for ptx in kernel.inspect_asm().values())
    assert ".target sm_90\n" in cuda.jit(double).inspect_asm("void(f4[:])")
    return out[0]


@on_fake_driver
def test_code_that_needs_sm_90a_is_built_for_it():
    launch_what_needs_sm_90a()
    assert "cuLaunchKernelEx" in fake_driver.take_calls()


@pytest.mark.gpu
def test_code_that_needs_sm_90a_runs():
    if cuda.get_current_device().compute_capability != (9, 0):
        pytest.skip("needs Hopper")
    assert launch_what_needs_sm_90a() == 5


def reader_of_a_global(events):
    def set_up(code):
        assert isinstance(code, ObjectCode)
        address, size = driver.cuLibraryGetGlobal(code.handle, b"level")
        value = np.array([len(events) + 1], np.int32)
        driver.cuMemcpyAsync(address, value.ctypes.data, size, 0)
        driver.cuCtxSynchronize()
        events.append("setup")

    text = '__device__ int level; extern "C" __device__ int read() { return level; }'
    source = cuda.CUSource(text, "level.cu", set_up, lambda code: events.append("teardown"))
    read = cuda.declare_device("read", "int32()", source, abi="c")

    @cuda.jit
    def kernel(out):
        out[0] = read()

    return kernel


@pytest.mark.gpu
def test_a_setup_callback_runs_before_the_kernel_and_again_after_a_reset():
    events, out = [], np.zeros(1)
    kernel = reader_of_a_global(events)
    for expected in (1, 3):
        kernel[1, 1](out)
        assert out[0] == expected
        cuda.current_context().reset()


@on_fake_driver
def test_each_setup_has_one_teardown():
    events = []
    kernel, out = reader_of_a_global(events), cuda.device_array(1)
    kernel[1, 1](out)
    kernel[1, 1](out)
    cuda.current_context().deallocations.clear()
    assert events == ["setup"]
    cuda.close()
    kernel[1, 1](out)
    assert events == ["setup", "teardown", "setup"]
    del kernel
    gc.collect()
    assert events == ["setup", "teardown"] * 2


def test_the_cpu_target_refuses_module_callbacks(cpu):
    with pytest.raises(TypeError, match="module callbacks"):
        reader_of_a_global([])[1, 1](np.zeros(1))
    with pytest.raises(TypeError, match="callback is a function"):
        cuda.CUSource("", setup_callback=1)
