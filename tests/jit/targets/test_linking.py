import io

import numpy as np
import pytest

from cuda.core import CUDAError, Linker, ObjectCode, Program, launch
from cuda.core import jit as cuda
from cuda.core.jit import types
from support import ONE_THREAD, download, in_child, upload

TRIPLE = 'extern "C" __device__ int triple(float* out, float x) { *out = 3 * x; return 0; }'
CALLER = """
extern "C" __device__ float hypotenuse(float, float);
extern "C" __global__ void k(float* out) { *out = hypotenuse(3, 4); }
"""
triple = cuda.declare_device("triple", "float32(float32)")


def apply(x):
    x[0] = triple(x[0])


def hypotenuse(a, b):
    return (a * a + b * b) ** np.float32(0.5)


def run(**options):
    cuda.jit(**options)(apply)[1, 1](x := np.full(1, 5, "f4"))
    return x[0]


def test_source_is_linked_from_a_file_or_from_memory(target, tmp_path):
    file = tmp_path / "triple.cu"
    file.write_text("\ufeff" + TRIPLE, newline="\r\n")
    assert run(link=[str(file), file]) == 15
    assert run(link=[cuda.CUSource(io.StringIO(TRIPLE.replace("3", "4")))]) == 20


def test_a_declaration_brings_its_code_and_its_abi(target):
    source = cuda.CUSource('extern "C" __device__ long long next(long long x) { return x + 1; }')
    successor = cuda.declare_device("next", "int64(int64)", link=source, abi="c")

    @cuda.jit
    def kernel(x):
        x[0] = successor(x[0])

    kernel[1, 1](x := np.array([41]))
    assert x[0] == 42


def test_a_missing_definition_is_named(target):
    with pytest.raises((CUDAError, RuntimeError), match="triple"):
        run()
    with pytest.raises(FileNotFoundError, match=r"absent\.cu"):
        run(link=["absent.cu"])


def test_the_cpu_target_links_only_source(cpu):
    with pytest.raises(TypeError, match="only CUDA C"):
        run(link=[cuda.PTXSource(".version 8.0")])


def link_every_format(folder, formats):
    options = {"relocatable_device_code": True, "arch": f"sm_{cuda.gpus[0]._core.arch}"}
    (folder / "triple.cu").write_text(TRIPLE)
    assert run(link=[folder / "triple.cu"]) == 15
    for kind in formats:
        code = Program(TRIPLE, "c++", options).compile(kind)
        (folder / f"triple.{kind}").write_bytes(code.code)
        assert run(link=[code]) == run(link=[folder / f"triple.{kind}"]) == 15
    for options in {"lto": False}, {"debug": True}, {"fastmath": True, "max_registers": 32}:
        assert run(link=[folder / "triple.cu"], **options) == 15
    kernel = cuda.jit("void(f4[:])", link=[folder / "triple.cu"])(apply)
    assert kernel.report()[0].registers > 0
    return kernel


@pytest.mark.gpu
@in_child(CUDA_CORE_LINKER="nvjitlink")
def test_linking_with_nvjitlink(tmp_path):
    kernel = link_every_format(tmp_path, ["ptx", "cubin", "ltoir"])
    (optimised,) = kernel.inspect_lto_ptx().values()
    assert "call" not in optimised


@pytest.mark.gpu
@in_child(CUDA_CORE_LINKER="driver")
def test_linking_with_the_driver(tmp_path):
    link_every_format(tmp_path, ["ptx", "cubin"])
    with pytest.raises(CUDAError, match="lto=True needs nvJitLink"):
        run(link=[tmp_path / "triple.cu"], lto=True)


def test_compile_gives_each_output_and_the_result_type():
    ptx, result = cuda.compile(hypotenuse, "(f4, f4)", cc=(9, 0), abi_info={"abi_name": "h"})
    assert result is types.float32
    assert ".target sm_90" in ptx
    assert ".visible .func  (.param .b32 func_retval0) h(" in ptx
    assert cuda.compile(hypotenuse, "f8(f4, f4)", output="ltoir")[1] is types.float64
    assert cuda.compile(hypotenuse, "(f4, f4)", output="cubin")[0].startswith(b"\x7fELF")
    ptx, result = cuda.compile_ptx(apply, (types.float32[:],), cc=(9, 0, "a"), launch_bounds=64)
    assert result is types.void
    assert all(text in ptx for text in ("sm_90a", ".entry apply_kernel", ".maxntid 64"))


def test_compile_passes_options_on():
    def divide(a, b):
        return a / b

    assert "div.rn.f32" in cuda.compile(divide, "(f4, f4)")[0]
    assert "div.approx.ftz.f32" in cuda.compile(divide, "(f4, f4)", fastmath=True)[0]
    assert "test_linking.py" in cuda.compile(divide, "(f4, f4)", lineinfo=True)[0]
    assert ".debug_info" in cuda.compile(divide, "(f4, f4)", debug=True, opt=False)[0]
    with pytest.raises(ValueError, match="output"):
        cuda.compile(divide, "(f4, f4)", output="sass")
    with pytest.raises(TypeError, match=r"\(9, 0\)"):
        cuda.compile(divide, "(f4, f4)", cc="sm_90")
    with pytest.raises(TypeError, match="abi_name"):
        cuda.compile(divide, "(f4, f4)", abi_info={"name": "d"})
    with pytest.warns(UserWarning, match="no carveout until it is loaded"):
        cuda.compile_ptx(apply, "(f4[:],)", shared_memory_carveout=50)


def test_compile_keeps_the_options_of_a_decorated_function():
    decorated = cuda.jit(fastmath=True, literals="weak", device=True)(lambda a: 1.5 / a)
    ptx, result = cuda.compile(decorated, "(f4,)", abi_info={"abi_name": "f"})
    assert result is types.float32 and "approx.ftz.f32" in ptx
    assert cuda.compile(decorated, "(f4,)", literals="strong")[1] is types.float64
    kernel = cuda.jit(launch_bounds=64, shared_memory_carveout=0)(apply)
    assert ".maxntid 64" in cuda.compile_ptx(kernel, "(f4[:],)")[0]


@in_child(CUDA_CORE_LINKER="nvjitlink", CUDA_VISIBLE_DEVICES="")
def test_a_kernel_is_linked_without_a_gpu():
    options = {"device": False, "cc": (9, 0), "link": [cuda.CUSource(TRIPLE)]}
    assert cuda.compile(apply, "(f4[:],)", output="cubin", **options)[0].startswith(b"\x7fELF")
    codes, _ = cuda.compile_all(apply, "(f4[:],)", **options)
    linker = Linker(*map(ObjectCode.from_ltoir, codes), options={"arch": "sm_90"})
    assert b".entry apply_kernel" in linker.link("ptx").code
    program = Program(TRIPLE, "c++", {"relocatable_device_code": True, "arch": "sm_90"})
    for in_memory in cuda.PTXSource, cuda.Cubin, cuda.LTOIR:
        options["link"] = in_memory(program.compile(in_memory.kind).code)
        cubin, _ = cuda.compile(apply, "(f4[:],)", output="cubin", **options)
        assert (b"triple" in cubin) == (in_memory is not cuda.LTOIR)  # Only that can be inlined.


@pytest.mark.gpu
@pytest.mark.parametrize("output", ["ptx", "ltoir", "cubin"])
def test_cuda_cpp_calls_a_compiled_function(stream, output):
    if output == "ltoir" and Linker.which_backend() == "driver":
        pytest.skip("the driver links no LTO-IR")
    code, _ = cuda.compile_for_current_device(hypotenuse, "f4(f4, f4)", output=output)
    caller = Program(CALLER, "c++", {"relocatable_device_code": True}).compile("ptx")
    linked = Linker(caller, getattr(ObjectCode, f"from_{output}")(code)).link("cubin")
    out = upload(np.zeros(1, "f4"), stream)
    launch(stream, ONE_THREAD, linked.get_kernel("k"), out)
    assert download(out, "f4", stream)[0] == pytest.approx(5)
