import codecs
import io
import linecache
import pickle
import sys
import threading

import numpy as np
import pytest
from cuda.bindings import nvrtc, nvvm

from cuda.core import CUDAError, NVRTCError, Program, ProgramOptions
from cuda.core._utils import driver
from cuda.core._utils.cuda_utils import handle_return
from support import in_child, run_for
from support.kernels import ARCH, EMPTY, STORE
from support.releases import skip_before

SAVED_AS = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "final-nul": lambda text: text.encode() + b"\0",
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: ("// caf\xe9\n" + text).encode("latin-1"),
}
TEMPLATE = "template <int N> __global__ void k(int* out) { *out = N; }"
IR = """
target triple = "nvptx64-unknown-cuda"
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-\
f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
%s
!nvvmir.version = !{!9}
!9 = !{i32 2, i32 0}
"""
IR_KERNEL = (
    IR
    % """
declare float @helper(float)
define void @k(float* %out) {
  %value = call float @helper(float 16.0)
  store float %value, float* %out
  ret void
}
; LTO removes a kernel that is not marked as used.
@llvm.used = appending global [1 x i8*] [i8* bitcast (void (float*)* @k to i8*)],
  section "llvm.metadata"
!nvvm.annotations = !{!0}
!0 = !{void (float*)* @k, !"kernel", i32 1}
"""
)
IR_HELPER = (
    IR
    % """
declare float @__nv_sqrtf(float)
define float @helper(float %x) {
  %root = call float @__nv_sqrtf(float %x)
  ret float %root
}
"""
)
IR_OPTIONS = {"extra_sources": [("helper", IR_HELPER)], "use_libdevice": True}


def ptx(source, **options):
    return Program(source, "c++", {**ARCH, **options}).compile("ptx").code


@pytest.mark.parametrize(
    ("target", "mark"), [("ptx", b".entry k"), ("cubin", b"\x7fELF"), ("ltoir", b"\xedCN\x7f")]
)
@pytest.mark.parametrize("arch", ["sm_90", "compute_90"])
def test_each_target_gives_its_format(target, mark, arch):
    code = Program(EMPTY, "c++", ProgramOptions(arch=arch, name="unit")).compile(target)
    assert (code.code_type, code.name) == (target, "unit")
    assert mark in code.code


@pytest.mark.parametrize("target", ["ptx", "cubin"])
def test_the_lto_option_never_gives_empty_code(target):
    with pytest.warns(UserWarning, match="link_time_optimization"):
        code = Program(EMPTY, "c++", {**ARCH, "link_time_optimization": True}).compile(target)
    assert code == Program(EMPTY, "c++", ARCH).compile(target)


@in_child(CUDA_VISIBLE_DEVICES="")
def test_with_no_device_ptx_needs_no_arch_and_a_cubin_asks_for_one():
    assert b".target sm_75" in Program(EMPTY, "c++").compile("ptx").code
    with pytest.raises(CUDAError, match='arch="sm_90"'):
        Program(EMPTY, "c++").compile("cubin")


@in_child
def test_compiling_for_a_named_arch_does_not_start_the_driver():
    Program(Program(EMPTY, "c++", ARCH).compile("ptx").code, "ptx", ARCH).compile("cubin")
    assert not driver.is_started()
    with open("/proc/self/maps") as maps:
        assert "/dev/nvidia" not in maps.read()


def test_an_error_carries_the_status_and_the_log():
    with pytest.raises(NVRTCError, match=r"(?s)NVRTC_ERROR_COMPILATION.*undefined") as caught:
        ptx("__global__ void k() { nothing(); }", name="unit.cu")
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert error.status == nvrtc.nvrtcResult.NVRTC_ERROR_COMPILATION
        assert "unit.cu(1)" in error.log
        assert str(error) == str(caught.value)


def test_handle_return_unpacks_and_raises():
    from cuda.bindings import driver as cu
    from cuda.bindings import runtime

    success = cu.CUresult.CUDA_SUCCESS
    assert [handle_return((success, *rest)) for rest in ((), (1,), (1, 2))] == [None, 1, (1, 2)]
    with pytest.raises(CUDAError, match="CUDA_ERROR_INVALID_VALUE"):
        handle_return((cu.CUresult.CUDA_ERROR_INVALID_VALUE,))
    with pytest.raises(MemoryError, match="cudaErrorMemoryAllocation"):
        handle_return((runtime.cudaError_t.cudaErrorMemoryAllocation, None))
    with pytest.raises(NVRTCError, match="NVRTC_ERROR_INVALID_INPUT"):
        handle_return((nvrtc.nvrtcResult.NVRTC_ERROR_INVALID_INPUT,))


def test_warnings_go_to_the_logs():
    logs = io.StringIO()
    Program("__global__ void k() { int idle; }", "c++", ARCH).compile("ptx", logs=logs)
    assert "idle" in logs.getvalue()


def test_a_program_compiles_again_with_other_name_expressions():
    program = Program(TEMPLATE, "c++", ARCH)
    assert program.compile("ptx", ["k<1>"]).symbol_mapping == {"k<1>": b"_Z1kILi1EEvPi"}
    assert program.compile("cubin", [b"k<2>"]).symbol_mapping == {b"k<2>": b"_Z1kILi2EEvPi"}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_source_as_people_save_it(save, tmp_path):
    source = "#define VALUE \\\n 7 // seven\n" + STORE
    (tmp_path / "unit.cu").write_bytes(save(source))
    assert ptx(save(source)) == ptx(tmp_path / "unit.cu") == ptx(source)


def test_a_str_with_a_bom_and_a_final_nul():
    assert ptx("\ufeff" + EMPTY + "\0") == ptx(EMPTY)


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_headers_as_people_save_them(save, tmp_path):
    # Two headers share a name, and each must still be found from its own folder.
    folder = tmp_path / "d\xe9j\xe0 vu"
    (folder / "inner").mkdir(parents=True)
    (folder / "value.h").write_bytes(save('#pragma once\n#include "inner/outer.h"\n#define A 3\n'))
    (folder / "inner/outer.h").write_text('#include "value.h"\n')
    (folder / "inner/value.h").write_bytes(save("#define VALUE (A + 4)\n"))
    expected = ptx(STORE, define_macro=("VALUE", 7))
    assert ptx("#include <value.h>\n" + STORE, include_path=folder) == expected
    assert ptx(STORE, pre_include=folder / "value.h") == expected
    (folder / "unit.cu").write_text('#include "value.h"\n' + STORE)
    assert ptx(folder / "unit.cu") == expected


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_ptx_as_people_save_it(save):
    clean = ptx(EMPTY).decode()
    saved = save(clean).replace(b"\xe9", b"e")  # PTX must be ASCII.
    assert Program(saved, "ptx", ARCH).compile("cubin") == Program(clean, "ptx", ARCH).compile(
        "cubin"
    )


def test_a_nul_in_the_middle_is_refused(tmp_path):
    with pytest.raises(ValueError, match="NUL character on line 2"):
        Program("int a;\n\0int b;", "c++")
    (tmp_path / "bad.h").write_bytes(b"\0int b;")
    with pytest.raises(ValueError, match=r"bad\.h has a NUL"):
        ptx("#include <bad.h>", include_path=tmp_path)


@pytest.mark.parametrize(
    "header", ["cuda_fp16.h", "cuda_bf16.h", "cuda/std/type_traits", "cooperative_groups.h"]
)
def test_toolkit_headers_are_found(header):
    assert b".entry k" in ptx(f"#include <{header}>\n{EMPTY}")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Program(7, "c++"), TypeError, "code must be"),
        (lambda: Program(EMPTY, "python"), ValueError, "'c\\+\\+', 'ptx', 'nvvm'"),
        (lambda: Program(EMPTY, "c++", "fast"), TypeError, "ProgramOptions or a dict"),
        (lambda: Program(EMPTY, "c++", {"archh": "sm_90"}), TypeError, "archh"),
        (lambda: Program(EMPTY, "c++", {"arch": "90"}), ValueError, '"sm_90"'),
        (lambda: Program(EMPTY, "c++", ARCH).compile("fatbin"), ValueError, '"ptx", "cubin"'),
        (lambda: Program(EMPTY, "c++", ARCH).compile("ptx", "k"), TypeError, "sequence"),
        (lambda: Program(EMPTY, "c++", ARCH).compile("ptx", logs=1), TypeError, "write"),
        (lambda: Program(EMPTY, "c++", ARCH).compile("ptx", ["no<1>"]), NVRTCError, "undefined"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    ("code", "language", "backend"), [(EMPTY, "c++", "NVRTC"), (IR_HELPER, "nvvm", "NVVM")]
)
def test_handle_and_close(code, language, backend):
    program = Program(code, language, ARCH)
    assert (program.backend, program.is_closed) == (backend, False)
    assert int(program.handle) == int(program.handle) != 0
    program.close()
    program.close()
    assert (program.is_closed, int(program.handle)) == (True, 0)
    with pytest.raises(RuntimeError, match="closed"):
        program.compile("ptx")


def test_precompiled_headers(tmp_path):
    skip_before("NVRTC", 12, 8)
    (tmp_path / "value.h").write_text("#define VALUE 7\n")
    source = '#include "value.h"\n' + STORE
    options = {**ARCH, "include_path": tmp_path}
    program = Program(source, "c++", {**options, "create_pch": tmp_path / "unit.pch"})
    assert program.pch_status is None
    made = program.compile("ptx")
    assert program.pch_status == "created"
    logs = io.StringIO()
    using = Program(source, "c++", {**options, "use_pch": tmp_path / "unit.pch"})
    assert using.compile("ptx", logs=logs) == made
    assert "using precompiled header" in logs.getvalue()


def test_nvvm_takes_extra_modules_and_libdevice():
    program = Program(IR_KERNEL, "nvvm", {**ARCH, **IR_OPTIONS})
    code = program.compile("ptx").code
    assert b".entry k" in code
    assert b".extern" not in code
    assert program.compile("ltoir").code.startswith(b"\xedCN\x7f")


def test_an_nvvm_error_carries_the_status_and_the_log():
    with pytest.raises(CUDAError, match="NVVM_ERROR") as caught:
        Program("not IR", "nvvm", ARCH).compile("ptx")
    assert isinstance(caught.value, nvvm.nvvmError)
    assert caught.value.status != 0
    assert "parse" in caught.value.log


@pytest.mark.parametrize("stage", ["compile", "link"])
def test_other_threads_run_while_the_toolchain_works(stage):
    source = "".join(f"__global__ void k{n}(float* x) {{ *x = sinf(*x); }}" for n in range(20))
    program = Program(source, "c++", ARCH)
    if stage == "link":
        program = Program(program.compile("ptx").code, "ptx", {**ARCH, "no_cache": True})
    program.compile("cubin")
    worker = threading.Thread(target=program.compile, args=["cubin"])
    # With switching off, this thread runs again only if the worker lets go of the GIL itself.
    interval, places = sys.getswitchinterval(), set()
    sys.setswitchinterval(1000)
    try:
        worker.start()
        while worker.ident in (frames := sys._current_frames()):
            for frame in frames.values():  # An old nvJitLink works on a thread of its own.
                places.add(linecache.getline(frame.f_code.co_filename, frame.f_lineno))
            worker.join(0.001)
    finally:
        sys.setswitchinterval(interval)
    calls = ["nvrtcCompileProgram"] if stage == "compile" else ["add_data", "complete"]
    assert any(call in place for call in calls for place in places)


@pytest.mark.gpu
def test_a_name_expression_finds_its_kernel(stream):
    code = Program(TEMPLATE, "c++").compile("cubin", ["k<3>", "k<5>"])
    assert [run_for("i4", 1, stream, code.get_kernel(n))[0] for n in ("k<3>", b"k<5>")] == [3, 5]


@pytest.mark.gpu
@pytest.mark.parametrize("target", ["ptx", "ltoir"])
def test_nvvm_code_runs(stream, target):
    kernel = Program(IR_KERNEL, "nvvm", IR_OPTIONS).compile(target).get_kernel("k")
    assert run_for("f4", 1, stream, kernel) == np.float32(4)
