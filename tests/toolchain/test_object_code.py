import contextlib
import os
import pickle
import shutil
import struct
import subprocess

import numpy as np
import pytest
from cuda.bindings import driver
from hypothesis import given, settings
from hypothesis import strategies as st

from cuda.core import CUDAError, Kernel, Linker, ObjectCode, Program
from cuda.core._toolchain import images
from cuda.core._utils import libraries
from cuda.core._utils.cuda_utils import handle_return
from cuda.core.typing import ObjectCodeFormatType as Format
from support import download, in_child, run_for
from support.backends import force
from support.kernels import ARCH, CALLEE, CALLER, EMPTY
from support.releases import is_before, skip_before

VARIABLES = """
__constant__ int table[4];
__device__ int calls = 5;
__device__ char large[1 << 20];
extern "C" __global__ void k(int* out) {
  __shared__ volatile int scratch[4096];
  scratch[large[0]] = table[2];
  *out = scratch[0];
  ++calls;
}
"""


def fatbin_of(cubin):
    """Wrap a cubin for sm_90 as a fatbin with one plain entry."""
    padded = cubin + bytes(-len(cubin) % 8)
    entry = struct.pack(
        "<HHIQIIHHIIIQQQ", 2, 0x101, 64, len(padded), 0, 0, 8, 1, 90, 0, 0, 17, 0, 0
    )
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry) + len(padded)) + entry + padded


@pytest.fixture(scope="module")
def samples():
    program = Program(VARIABLES, "c++", {**ARCH, "relocatable_device_code": True})
    made = {kind: program.compile(kind).code for kind in ("cubin", "ptx", "ltoir")}
    return {**made, "fatbin": fatbin_of(made["cubin"]), "object": made["cubin"]}


def test_a_library_cut_inside_a_member_is_refused(samples, tmp_path):
    (tmp_path / "odd").write_bytes(b"odd")
    (tmp_path / "code").write_bytes(samples["cubin"])
    subprocess.run(["ar", "rcS", "made", "odd", "code"], cwd=tmp_path, check=True)
    code, accepted = (tmp_path / "made").read_bytes(), []
    for size in [*range(200), *range(200, len(code), 97), len(code) - 1, len(code)]:
        with contextlib.suppress(ValueError):
            accepted.append(len(images.check(images.Image(code[:size], Format.LIBRARY, "")).code))
    assert accepted == [8, 71, 72, len(code)]  # No member; the first, and padded; both.


def test_lto_ir_that_is_cut_short_is_refused(samples, monkeypatch):
    force(monkeypatch, "nvjitlink")
    # LTO-IR does not tell its length, and nvJitLink 12 can crash on a part of it.
    is_checked = libraries.load("nvJitLink").version >= (13, 0)
    for code in (samples["ltoir"], samples["fatbin"]) if is_checked else (samples["fatbin"],):
        for size in range(0, len(code), len(code) // 20):
            with pytest.raises(CUDAError):
                Linker(ObjectCode.from_ltoir(code[:size]), options=ARCH).link("cubin")


@pytest.mark.parametrize("kind", list(Format))
def test_each_constructor_takes_bytes_and_paths(kind, tmp_path):
    make, file = getattr(ObjectCode, f"from_{kind}"), tmp_path / "code"
    file.write_bytes(b"content")
    codes = [make(x, name="n", symbol_mapping={"a": "b"}) for x in (b"content", file, str(file))]
    file.unlink()
    assert [code.code for code in codes] == [b"content", str(file), str(file)]
    for code in codes:
        copy = pickle.loads(pickle.dumps(code))
        assert (copy.code, copy.code_type, copy.name) == (b"content", kind, "n")
        assert copy.symbol_mapping == {"a": "b"}
        assert copy == codes[0] != make(b"other")
        assert hash(copy) == hash(codes[0])
        assert kind in repr(copy)


def test_bad_input(tmp_path):
    with pytest.raises(RuntimeError, match="cannot be made directly"):
        ObjectCode()
    with pytest.raises(TypeError, match="bytes or a path"):
        ObjectCode.from_cubin(7)
    with pytest.raises(FileNotFoundError):
        ObjectCode.from_cubin(tmp_path / "absent")
    with pytest.raises(CUDAError, match="no kernel 'other'"):
        Program(EMPTY, "c++", ARCH).compile("ptx").get_kernel("other")


def test_a_pickle_from_a_later_release_is_refused():
    restore, (version, *state) = ObjectCode.from_cubin(b"x").__reduce__()
    with pytest.raises(ValueError, match="upgrade"):
        restore(version + 1, *state)


@pytest.mark.parametrize("kind", ["cubin", "fatbin", "object"])
def test_a_binary_cut_anywhere_is_refused(samples, kind):
    code = samples[kind]
    images.check(images.Image(code, Format(kind), "whole"))
    for size in [*range(200), *range(200, len(code), 97), len(code) - 1]:
        with pytest.raises(ValueError, match=f"cut is not valid {kind}"):
            images.check(images.Image(code[:size], Format(kind), "cut"))


def test_ptx_cut_inside_a_kernel_is_refused(samples, monkeypatch):
    force(monkeypatch, "nvjitlink")
    code = samples["ptx"]
    for size in range(code.index(b".entry"), code.rindex(b"}"), 13):
        with pytest.raises(ValueError, match="cut short"):
            Linker(ObjectCode.from_ptx(code[:size]), options=ARCH).link("cubin")


NEAR_AN_END = st.integers(-1000, 99)  # A cubin's tables come last.


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from(list(Format)), st.lists(st.tuples(NEAR_AN_END, st.integers(0, 255))))
def test_a_damaged_header_is_taken_or_clearly_refused(samples, kind, damage):
    code = bytearray(
        samples.get(kind) or b"!<arch>\n" + b"%48s%-10d`\n" % (b"", 1000) + bytes(1000)
    )
    for position, byte in damage:
        code[position % len(code)] = byte
    image = images.Image(bytes(code), kind, "damaged")
    assert isinstance(images.parameter_bytes(image.code, b"k"), int | None)
    try:
        assert images.check(image) is image
    except ValueError as error:
        assert str(error).startswith(f"damaged is not valid {kind}: it")


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["cubin", "fatbin", "ptx"])
def test_the_driver_never_sees_an_image_that_is_cut_short(samples, kind, device):
    code = getattr(ObjectCode, f"from_{kind}")(samples[kind][: -len(samples[kind]) // 8])
    with pytest.raises(CUDAError, match="cut short"):
        code.get_kernel("k")


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["cubin", "ptx"])
def test_variables_are_buffers_that_keep_the_code_loaded(backend, stream, kind):
    code = Program(VARIABLES, "c++").compile(kind)
    table, calls, kernel = code.get_global("table"), code.get_global("calls"), code.get_kernel("k")
    with pytest.raises(CUDAError, match="no variable 'absent'"):
        code.get_global("absent")
    table.copy_from(np.array([1, 2, 3, 4], "i4"), stream=stream)
    assert run_for("i4", 1, stream, kernel) == 3
    del code, kernel
    assert (table.size, table.is_device_accessible) == (16, True)
    assert download(calls, "i4", stream) == 6


@pytest.mark.gpu
def test_handles_and_identity(device):
    code = Program(EMPTY, "c++").compile("cubin")
    kernel = code.get_kernel("k")
    assert kernel is code.get_kernel(b"k")
    twin = Kernel.from_handle(int(kernel.handle), code)
    assert (twin, hash(twin), twin.num_arguments) == (kernel, hash(kernel), 0)
    assert kernel != pickle.loads(pickle.dumps(code)).get_kernel("k")
    assert int(handle_return(driver.cuLibraryGetKernel(code.handle, b"k"))) == int(kernel.handle)
    assert int(handle_return(driver.cuModuleGetFunction(code.get_module(), b"k")))
    with pytest.raises(CUDAError, match=r"NOT_FOUND.*no kernel 'other'"):
        code.get_kernel("other")


@pytest.mark.gpu
def test_code_for_one_architecture_alone_loads(stream, device):
    source = 'extern "C" __global__ void k(int* x) { *x = 9; }'
    for target in ("ptx", "ltoir") if device.compute_capability >= (9, 0) else ():
        code = Program(source, "c++", {"arch": f"sm_{device.arch}a"}).compile(target)
        assert run_for("i4", 1, stream, code.get_kernel("k")) == 9


NVCC_FLAGS = {"fatbin": "-fatbin", "object": "-c", "library": "-lib"}


def linked_with_what_nvcc_makes(kind, arch, folder):
    """Return the cubin, or None once a linker that is too old for nvcc has said so."""
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path=f"{os.getenv('CUDA_HOME')}/bin")
    if nvcc is None:
        pytest.skip("needs nvcc")
    (folder / "callee.cu").write_text(CALLEE)
    command = [nvcc, f"-arch={arch}", "-rdc=true", NVCC_FLAGS[kind], "callee.cu", "-o", "made"]
    subprocess.run(command, cwd=folder, check=True)
    caller = Program(CALLER, "c++", {"arch": arch, "relocatable_device_code": True}).compile("ptx")
    units = caller, getattr(ObjectCode, f"from_{kind}")(folder / "made")
    is_old = Linker.which_backend() == "nvJitLink" and is_before("nvJitLink", 12, 5)
    if not is_old or b"release 12." in subprocess.check_output([nvcc, "--version"]):
        return Linker(*units, options={"arch": arch}).link("cubin")
    words = r"input 1 .* toolkit newer than nvJitLink 12\.4 .* --upgrade nvidia-nvjitlink-cu12"
    with pytest.raises(CUDAError, match=words):
        Linker(*units, options={"arch": arch})
    return None


@pytest.mark.parametrize("kind", NVCC_FLAGS)
def test_what_nvcc_makes_links_or_is_called_too_new(monkeypatch, tmp_path, kind):
    force(monkeypatch, "nvjitlink")
    if linked := linked_with_what_nvcc_makes(kind, "sm_90", tmp_path):
        assert ".text.twice" in images.elf_sections(linked.code)


@pytest.mark.gpu
@pytest.mark.parametrize("kind", NVCC_FLAGS)
def test_what_nvcc_makes_links_and_runs(backend, stream, device, tmp_path, kind):
    if linked := linked_with_what_nvcc_makes(kind, f"sm_{device.arch}", tmp_path):
        assert run_for("i4", 1, stream, linked.get_kernel("k"), 4) == 8


@pytest.mark.gpu
def test_ptx_too_old_for_any_linker_still_runs(backend, stream):
    ancient = """
    .version 2.3
    .target sm_20
    .address_size 64
    .entry k(.param .u64 out) {
      .reg .u64 %address;
      ld.param.u64 %address, [out];
      st.global.u32 [%address], 7;
    }"""
    assert run_for("i4", 1, stream, ObjectCode.from_ptx(ancient).get_kernel("k")) == 7


@pytest.mark.gpu
@in_child
def test_a_caller_that_took_the_handle_may_unload_it():
    cubin = Program(EMPTY, "c++").compile("cubin").code
    for _ in range(50):
        code, other = ObjectCode.from_cubin(cubin), ObjectCode.from_cubin(cubin)
        handle_return(driver.cuLibraryUnload(code.handle))
        kernel = other.get_kernel("k")  # Its library may now be where the first one was.
        del code
        assert kernel.num_arguments == 0


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_120"])
def test_the_size_of_the_parameters_is_read_from_the_cubin(arch):
    if arch == "sm_120":
        skip_before("NVRTC", 12, 8)
    source = """
    struct Large { char bytes[8000]; };
    extern "C" __global__ void k() {}
    extern "C" __global__ void k2(double, char) {}
    extern "C" __global__ void k3(Large, int) {}
    """
    cubin = Program(source, "c++", {"arch": arch}).compile("cubin").code
    sizes = [images.parameter_bytes(cubin, name) for name in (b"k", b"k2", b"k3", b"absent")]
    assert sizes == [0, 9, 8004, None]
